"""The nouns that every layer shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Texts = Sequence[str]
Label = str | float
Labels = Mapping[str, Label]
Genre = Literal["posts", "queries"]
Flag = Literal["", "no_text", "few_texts", "other_language", "not_a_person"]

Family = Literal["linear", "logistic", "poisson"]
Period = Literal["day", "week", "month", "quarter", "year"]

UNDETERMINED = "und"

# The columns of the tables that pass between the steps, which `groups/tables.py` describes. No
# trait's name is an underscore and a letter, so these cannot be taken for traits.
ID, LANG = "id", "lang"
TEXT_COUNT, CHARACTERS, FLAG = "_n_texts", "_characters", "_flag"
NON_PERSON, PROBABILITY, VERIFIED = "_non_person", "_inclusion_probability", "_verified"
FIXED_SIZE = "_fixed_size"
ANSWERED = "{}:answered"
"""Names the column that says whether a trait's cell was filled in, if only with `unsure`."""
PERIOD, POSTS, WEIGHT = "_period", "_posts", "_weight"
KEPT = "input:"
"""Starts the name of a column that was kept from the input."""
RETWEET_PREFIX = "RT @"
"""A text that starts with this is a retweet."""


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
    reposts: tuple[int, ...] = ()
    """The places in `texts` of a table's reposts, if they were kept only for a model's sake."""

    @property
    def own_texts(self) -> Texts:
        """The texts, without those reposts."""
        if not self.reposts:
            return self.texts
        reposts = set(self.reposts)
        return [text for place, text in enumerate(self.texts) if place not in reposts]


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
    """What is predicted for one author, and how far to believe it.

    Attributes:
        id: The author's id, or "" for texts given to `Model.profile`.
        lang: The author's language.
        labels: For each trait, a class or a number.
        probabilities: For each trait with classes, each class's probability.
        n_texts: How many texts were read.
        flag: Empty, or why not to believe it: `no_text`, `few_texts`, `other_language` or
            `not_a_person`.
        intervals: For each number, the two ends of its 80% interval.
        columns: The author's values in the input's columns that were kept.
        not_a_person: The chance that it is a bot or an organisation, among accounts of which half
            are. None if the model has no detector, or there is too little text to tell.
    """

    id: str
    lang: str
    labels: dict[str, Label]
    probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    n_texts: int = 0
    flag: Flag = ""
    intervals: dict[str, tuple[float, float]] = field(default_factory=dict)
    columns: dict[str, str] = field(default_factory=dict)
    not_a_person: float | None = None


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
