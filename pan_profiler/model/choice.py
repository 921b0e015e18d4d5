"""Which of a model's entries serves which of a corpus's languages."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote

from pan_profiler.corpus.base import Corpus
from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import ModelError, UsageError
from pan_profiler.methods import METHODS
from pan_profiler.model.manifest import Entry, bundled_folder

logger = logging.getLogger(__name__)


@dataclass
class Choice:
    entries: dict[str, Entry] = field(default_factory=dict)
    """By the corpus's language."""
    refusals: dict[str, str] = field(default_factory=dict)


def choose(folder: Path, entries: Sequence[Entry], lang: str, method: str | None) -> Entry:
    """The entry of the named method, or of the most accurate one."""
    languages = sorted({entry.lang for entry in entries})
    if lang == UNDETERMINED and len(languages) > 1 and lang not in languages:
        raise UsageError(
            f"The input names no language, and the model has {', '.join(languages)}. Give --lang."
        )
    if len(languages) == 1 and UNDETERMINED in (lang, *languages):
        lang = languages[0]
    held = {entry.method: entry for entry in entries if entry.lang == lang}
    for name in [method] if method else METHODS:
        if name in held:
            return held[name]
    bundled = folder.resolve() == bundled_folder()
    target = "MODEL" if bundled else quote(str(folder))
    raise ModelError(
        f"{folder} has no {f'{method} ' if method else ''}model for {lang}. Train one with "
        f"`pan-profiler train -i CORPUS -o {target} --lang {lang}"
        f"{f' --method {method}' if method else ''}`"
        f"{', where MODEL may be a copy of that folder, and pass -m MODEL' if bundled else ''}."
    )


def choose_all(
    folder: Path, entries: Sequence[Entry], corpus: Corpus, method: str | None
) -> Choice:
    choice = Choice()
    for lang in corpus.languages:
        try:
            choice.entries[lang] = choose(folder, entries, lang, method)
        except ModelError as error:
            choice.refusals[lang] = str(error)
    if not choice.entries:
        raise ModelError(" ".join(choice.refusals.values()))
    if corpus.genre == "queries" and any(e.trained_on == "posts" for e in choice.entries.values()):
        logger.warning(
            "The model was trained on tweets or posts, and this is a query log. Expect poor "
            "predictions; train on labelled users of the log if you can."
        )
    return choice


def output_language(lang: str, entry: Entry) -> str:
    return entry.lang if lang == UNDETERMINED else lang
