"""Which of a model's entries serves a language."""

from shlex import quote

from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import ModelError, UsageError
from pan_profiler.methods import METHODS
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import Entry, bundled_folder


def choose(model: ModelFolder, lang: str, method: str | None) -> Entry:
    """The entry of the named method, or else of the first in `METHODS` that the model holds."""
    languages = model.languages
    if lang == UNDETERMINED and len(languages) > 1 and lang not in languages:
        raise UsageError(
            f"The input names no language, and the model has {', '.join(languages)}. Give --lang."
        )
    if len(languages) == 1 and UNDETERMINED in (lang, *languages):
        lang = languages[0]
    held = {entry.method: entry for entry in model.entries if entry.lang == lang}
    for name in [method] if method else METHODS:
        if name in held:
            return held[name]
    bundled = model.path.resolve() == bundled_folder()
    target = "MODEL" if bundled else quote(str(model.path))
    raise ModelError(
        f"{model.path} has no {f'{method} ' if method else ''}model for {lang}. Train one with "
        f"`pan-profiler train -i CORPUS -o {target} --lang {lang}"
        f"{f' --method {method}' if method else ''}`"
        f"{', where MODEL may be a copy of that folder, and pass -m MODEL' if bundled else ''}."
    )
