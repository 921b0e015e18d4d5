"""The nouns that every layer shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Texts = Sequence[str]
Label = str | float
Labels = Mapping[str, Label]
Genre = Literal["posts", "queries"]

UNDETERMINED = "und"


@dataclass(frozen=True)
class Author:
    """Someone's tweets, posts or queries, oldest first. Methods are given `texts` alone."""

    id: str
    lang: str
    texts: Texts
    genre: str = ""
    has_case_twin: bool = False
    """Another author's id differs from this one only in letter case."""
    was_cut: bool = False
    """Older texts were left out, to stay within the limits."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The author's value in each column of the input that was asked for, or "" if it has none."""


@dataclass(frozen=True)
class Trait:
    """What is predicted: one of some classes, or a number within a range."""

    name: str
    classes: tuple[str, ...] = ()
    range: tuple[float, float] | None = None

    @property
    def numeric(self) -> bool:
        return self.range is not None

    @property
    def width(self) -> int:
        """How many scores a method gives for this trait."""
        return 1 if self.numeric else len(self.classes)


@dataclass(frozen=True)
class Prediction:
    """An author's label for each trait, and for traits with classes, each class's probability."""

    id: str
    lang: str
    labels: dict[str, Label]
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class WeightedText:
    """A text's weight in a prediction, and its pieces, each with a weight within the text."""

    weight: float
    pieces: Sequence[tuple[str, float]]


@dataclass(frozen=True)
class Evidence:
    """What a model leaned on for some traits of one author."""

    traits: tuple[str, ...]
    texts: Sequence[WeightedText]
    signed: bool = False
    """Weights count for or against the label. Otherwise they are attention, and sum to one."""
