"""Where authors go when no language is named."""

import random
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from benchmarks import report
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import Texts
from pan_profiler.model.vocabulary import Vocabulary
from pan_profiler.predict.languages import LanguageIdentifier

_LANGUAGES = ("en", "es", "ar")
_LENGTHS = (1, 3, 10, 100)


def run(data: Path) -> None:
    """The vocabularies come from every other author of PAN 2017, and the rest are sorted."""
    pan17 = {lang: list(texts_by_id(data / "pan17" / lang).values()) for lang in _LANGUAGES}
    identify = LanguageIdentifier({lang: Vocabulary.of(pan17[lang][::2]) for lang in _LANGUAGES})

    def row(name: str, due: str | None, authors: Collection[Texts]) -> list[str]:
        shares = []
        for length in _LENGTHS:
            rng, outcomes = random.Random(0), Counter[bool]()
            for texts in authors:
                drawn = rng.sample(texts, min(length, len(texts)))
                lang = identify(drawn)
                outcomes[lang == due if due else identify.vocabularies[lang].is_foreign(drawn)] += 1
            shares.append(f"{outcomes[True] / len(authors):.3f}")
        return [name, f"{len(authors):,}", *shares]

    rows = [row(f"`pan17/{lang}`", lang, pan17[lang][1::2]) for lang in _LANGUAGES]
    for lang in ("en", "es"):
        accounts = texts_by_id(folder := data / "pan19" / lang)
        for kind in ("human", "bot"):
            authors = [accounts[id_] for id_ in ids_labelled(folder, kind)]
            rows.append(row(f"`pan19/{lang}`, {kind}s", lang, authors))
    rows.append(row("`excite`", "en", texts_by_id(data / "excite").values()))
    header: Sequence[str] = ["Authors", "Number", *map(str, _LENGTHS)]
    report.table("The share sent to their corpus's language, by the most texts read", header, rows)
    others = (f"pan15/{lang}" for lang in ("it", "nl"))
    rows = [row(f"`{name}`", None, texts_by_id(data / name).values()) for name in others]
    report.table("The share flagged, in languages that the model lacks", header, rows)


def texts_by_id(path: Path) -> dict[str, Texts]:
    """The authors of a corpus of one language."""
    with scratch_folder() as scratch:
        (authors,) = open_corpus(Source(path, ReadOptions(), scratch)).languages.values()
        return {author.id: author.texts for author in map(authors.read, range(len(authors)))}


def ids_labelled(folder: Path, kind: str) -> list[str]:
    """The ids of PAN 2019's accounts that are `human`, or `bot`."""
    lines = (line.split(":::") for line in (folder / "truth.txt").read_text("utf-8").splitlines())
    return [id_ for id_, label, *_ in lines if label == kind]
