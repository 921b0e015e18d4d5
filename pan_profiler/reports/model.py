"""What is shown of a model: the texts that drove its predictions, and what its folder holds."""

import base64
import hashlib
from bisect import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from pan_profiler._util.messages import language_name
from pan_profiler.data import UNDETERMINED, Evidence, Label, Prediction, WeightedText
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import Entry, read_manifest
from pan_profiler.predict.explanation import Explanation
from pan_profiler.reports.document import Block, Heading, Signature, Table, filled
from pan_profiler.text.word_profiles import WordProfiles

if TYPE_CHECKING:
    from pandas import DataFrame

CAUTION = (
    "Attention and weights show where the model looked, and prove no cause. A prediction is a "
    "guess, and must not decide anything about a person."
)

_COLUMNS = ("id", "lang", "flag", "trait", "label", "number", "weight", "signed", "text", "word")
_MOST_TEXTS, _FEWEST_TEXTS, _TEXTS_A_PAGE = 30, 5, 2_000
"""For each trait. Authors share the page's texts, which keeps it small enough to send by mail."""
_MOST_PIECES = 80
"""Of a longer text, the stretch with most weight is shown."""
_LEVELS = 4
# Attention sums to one in each text, so a word is judged against an even share of it.
_TIMES_AN_EVEN_SHARE = (0.75, 1.1, 1.3, 1.6)
_AUTHORS_DISPLAYED, _TEXTS_DISPLAYED = 5, 3
"""In a notebook."""


@dataclass(frozen=True)
class ShownText:
    """A text, or the weightiest stretch of a long one."""

    place: int
    """In the author's order, from 1."""
    weight: float
    stretches: Sequence[tuple[str, float, int]]
    """Words, their weight, and its level. Neighbours of no level are one stretch."""

    @property
    def words(self) -> str:
        """The text as the model read it."""
        return " ".join(words for words, _, _ in self.stretches)

    @property
    def weightiest_word(self) -> str:
        """The word that did most for the text's weight, if any stands out."""
        sign = -1 if self.weight < 0 else 1
        marked = [(sign * weight, word) for word, weight, level in self.stretches if level]
        return max(marked, default=(0, ""))[1]


@dataclass(frozen=True)
class ShownEvidence:
    """The weightiest texts for some traits, of the `text_count` that the model read."""

    traits: Sequence[str]
    signed: bool
    text_count: int
    texts: Sequence[ShownText]


@dataclass(frozen=True)
class ShownAuthors:
    """All that is kept of the explanations, which is what a page has room for."""

    authors: Sequence[tuple[Prediction, Sequence[ShownEvidence]]]
    is_shortened: bool
    """So many authors share the page that each has fewer texts."""

    @classmethod
    def of(cls, explanations: Iterable[Explanation], author_count: int) -> "ShownAuthors":
        """Read `explanations` once."""
        most = min(max(_TEXTS_A_PAGE // max(author_count, 1), _FEWEST_TEXTS), _MOST_TEXTS)
        authors = [
            (one.prediction, [_shown(each, most) for each in one.evidence if each.texts])
            for one in explanations
        ]
        return cls(authors, most < _MOST_TEXTS)

    def page(self, method: str, warnings: Sequence[str], signature: Signature) -> Iterator[str]:
        """The pieces of the page."""
        script = (files(__package__) / "templates" / "search.js").read_text(encoding="utf-8")
        return filled(
            "explanation.html",
            authors=self.authors,
            traits=list(dict.fromkeys(name for one, _ in self.authors for name in one.labels)),
            method=method,
            caution=CAUTION,
            warnings=warnings,
            signature=signature,
            is_signed=any(evidence.signed for _, shown in self.authors for evidence in shown),
            is_shortened=self.is_shortened,
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )

    def frame(self) -> "DataFrame":
        """A row for each author, trait and text. A trait with no text to show has one row."""
        from pandas import DataFrame

        rows = []
        for prediction, shown in self.authors:
            for trait, label in prediction.labels.items():
                texts: list[tuple[object, ...]] = [
                    (text.place, text.weight, evidence.signed, text.words, text.weightiest_word)
                    for evidence in shown
                    if trait in evidence.traits
                    for text in evidence.texts
                ]
                start = (prediction.id, prediction.lang, prediction.flag, trait, label)
                rows += [(*start, *text) for text in texts or [(None,) * 5]]
        types = {"number": "Int64", "weight": float, "signed": "boolean"}
        return DataFrame(rows, columns=_COLUMNS).astype(types)

    def excerpt(self) -> Iterator[Block]:
        """The first authors' few weightiest texts."""
        yield CAUTION
        for prediction, shown in self.authors[:_AUTHORS_DISPLAYED]:
            about = ", ".join(filter(None, [language_name(prediction.lang), prediction.flag]))
            yield Heading(f"{prediction.id} ({about})", 3)
            for evidence in shown:
                caption = ", ".join(f"{t}: {_label(prediction.labels[t])}" for t in evidence.traits)
                form = "+.3f" if evidence.signed else ".3f"
                rows = [
                    (text.words, text.weightiest_word, format(text.weight, form))
                    for text in evidence.texts[:_TEXTS_DISPLAYED]
                ]
                header = ("text", "weightiest word", "weight" if evidence.signed else "attention")
                yield Table(caption, header, rows, text_columns=2)
        if len(self.authors) > _AUTHORS_DISPLAYED:
            yield f"These are the first {_AUTHORS_DISPLAYED} authors. to_frame() has them all."


def _label(label: Label) -> str:
    return label if isinstance(label, str) else f"{label:.3f}"


def _shown(evidence: Evidence, most: int) -> ShownEvidence:
    ranked = sorted(enumerate(evidence.texts, 1), key=lambda item: -abs(item[1].weight))[:most]
    strongest = max((abs(weight) for _, text in ranked for _, weight in text.pieces), default=0)
    texts = []
    for place, text in ranked:
        pieces = [
            (piece, weight, round(_LEVELS * weight / (strongest or 1)))
            if evidence.signed
            else (piece, weight, bisect(_TIMES_AN_EVEN_SHARE, weight * len(text.pieces)))
            for piece, weight in _weightiest_stretch(text)
        ]
        stretches: list[tuple[str, float, int]] = []
        for is_marked, group in groupby(pieces, key=lambda piece: piece[2] != 0):
            run = list(group)
            stretches += run if is_marked else [(" ".join(piece for piece, _, _ in run), 0, 0)]
        texts.append(ShownText(place, text.weight, stretches))
    return ShownEvidence(evidence.traits, evidence.signed, len(evidence.texts), texts)


def _weightiest_stretch(text: WeightedText) -> Sequence[tuple[str, float]]:
    pieces, gap = text.pieces, [("…", 0.0)]
    if len(pieces) <= _MOST_PIECES:
        return pieces
    starts = [*range(0, len(pieces) - _MOST_PIECES, _MOST_PIECES // 4), len(pieces) - _MOST_PIECES]
    start = max(starts, key=lambda at: sum(abs(w) for _, w in pieces[at : at + _MOST_PIECES]))
    end = start + _MOST_PIECES
    return [*(gap if start > 0 else []), *pieces[start:end], *(gap if end < len(pieces) else [])]


def model_summary(
    folder: ModelFolder, format_version: int, with_settings: bool, others: Mapping[str, Path]
) -> Iterator[Block]:
    """What `info` prints: each entry of a folder, and then a line for each of the `others`."""
    size = _size(folder, *(name for entry in folder.entries for name in entry.files))
    yield f"{folder.path}\nFormat version {format_version}, {size}"
    # A language's methods were usually trained alike, and then their details stand once.
    alike: dict[tuple[str, ...], list[str]] = {}
    for entry in folder.entries:
        title, *details = _entry_lines(folder, entry, with_settings)
        alike.setdefault((entry.lang, *details), []).append(title)
    for (_, *details), titles in alike.items():
        yield "\n  ".join(["\n".join(titles), *details])
    if others:
        lines = (_one_line(name, path) for name, path in others.items())
        yield "\n  ".join(["Bundled models:", "the default, described above", *lines])


def entry_name(entry: Entry) -> str:
    """Such as `en stack`, or the method alone if it was trained on no stated language."""
    return entry.method if entry.lang == UNDETERMINED else f"{entry.lang} {entry.method}"


def _entry_lines(folder: ModelFolder, entry: Entry, with_settings: bool) -> Iterator[str]:
    source = f"PAN {entry.edition}" if entry.edition else entry.trained_on
    size = _size(folder, entry.weights) if entry.weights else "a blend"
    if entry.embeddings:
        size += f" and {_size(folder, entry.embeddings)} of embeddings"
    yield (f"{entry_name(entry)}: {entry.authors:,} authors ({source}), seed {entry.seed}, {size}")
    for trait in entry.traits:
        values = "{:g} to {:g}".format(*trait.range) if trait.range else ", ".join(trait.classes)
        yield f"{trait.name}: {values}"
    for corpus in entry.corpora:
        yield f"trained on {corpus.name} ({corpus.authors:,} authors; {', '.join(corpus.traits)})"
    if entry.balanced:
        yield "balanced: every class counts the same"
    if entry.retweets:
        yield "learnt from retweets, so it reads a table's reposts too"
    if entry.detector:
        yield f"flags bots and organisations, with the bundled detector for {entry.detector}"
    if not entry.calibration:
        yield "not calibrated by length: train it again for intervals and every flag"
    elif not WordProfiles.from_arrays(folder.arrays(entry.calibration)):
        yield "does not allow for text unlike its training text: train it again for that"
    if with_settings:
        for member in entry.members or [entry]:
            for name, value in member.config.items():
                yield f"--set {name}={str(value).lower() if isinstance(value, bool) else value}"


def _size(folder: ModelFolder, *names: str) -> str:
    arrays = (array for name in set(names) for array in folder.arrays(name).values())
    return f"{sum(array.nbytes for array in arrays) / 1e6:.1f} MB"


def _one_line(name: str, path: Path) -> str:
    entries = read_manifest(path)
    languages = ", ".join(dict.fromkeys(entry.lang for entry in entries))
    traits = ", ".join(dict.fromkeys(trait.name for entry in entries for trait in entry.traits))
    return f"-m {name}: {traits} in {languages}. See `pan-profiler info {name}`."
