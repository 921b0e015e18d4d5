"""PAN's author profiling tasks, a row each. Reading, writing and scoring all consult this table."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pan_profiler.data import Trait
from pan_profiler.errors import UsageError

EditionKey = int | str
"""A year, or a name such as `celebrity-2019`."""

JOINT, RMSE, GLOBAL, MEAN = "joint", "RMSE", "GLOBAL", "mean accuracy"

GENRES = ("blog", "review", "socialmedia", "twitter")


@dataclass(frozen=True)
class F1Rule:
    """How a task that ranks by F1 computes it."""

    traits: Mapping[str, str] = field(hash=False)
    """The trait that each official key scores."""
    average: Literal["macro", "of means"] = "macro"
    """`macro` is the mean F1 of the classes that are true or predicted. `of means` is the
    harmonic mean of the true classes' mean precision and mean recall."""
    scale: int = 1
    overall: str | None = None
    """The key of the harmonic mean over the traits."""
    window: Callable[[float], tuple[float, float]] | None = None
    """For a number, the least and the greatest prediction that count as a hit on a true value."""
    skips_unpredicted: bool = False
    """An author with no prediction is left out of the score, and does not count as wrong."""


@dataclass(frozen=True)
class JsonLines:
    """A task whose input, truth and run are each one JSON Lines file."""

    files: Mapping[str, str] = field(hash=False)
    """Each name of an input, with its truth's. One to train on comes before one to test on."""
    run: str
    id_field: str
    id_type: type[int] | type[str]
    text_field: str
    repeated_id: Literal["first", "last"]
    """Which of two lines with one id the evaluator takes."""
    crashes_on: Literal["unknown id", "missing id"]
    probability_field: str | None = None
    extra_input: str | None = None
    """A file that comes with the training set, and is not the task's input."""


@dataclass(frozen=True)
class Edition:
    """One task. Subtasks share a key, and their classes tell them apart."""

    key: EditionKey
    languages: tuple[str, ...]
    """In the order of the official evaluator's output."""
    traits: tuple[Trait, ...]
    """In the order of a truth line."""
    attributes: tuple[str, ...]
    """Of a prediction, after `id`, in order."""
    keys: tuple[str, ...]
    """Of `evaluation.prototext`, for each language, in order."""
    sources: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What an attribute holds, where that is not the trait of its own name."""
    judged: Mapping[str, str] = field(default_factory=dict, hash=False)
    """Attributes that the evaluator scores against a trait of another name."""
    ranking: str = JOINT
    """The measure that ranks the entrants."""
    ranks_all_languages: bool = False
    """A language that was not entered counts as zero."""
    f1: F1Rule | None = None
    """Present if the task ranks by F1. A model then decides for that measure."""
    json_lines: JsonLines | None = None
    """Absent if the task has an XML file for each author."""
    folders: Literal["flat", "either", "languages", "always"] = "either"
    """`flat` and `always` fix the output's layout. The other two mirror the input's, and
    `languages` adds that the official evaluator finds a run only in `<lang>/` folders."""
    html: bool = False
    open_classes: bool = False
    """The last trait may have classes that the task did not."""
    default_genre: str = ""
    hints: tuple[str, ...] = ()
    """A genre, language or root attribute that tells this edition from one with the same truth."""
    official: bool = True
    """A public evaluator confirms `keys`."""

    @property
    def name(self) -> str:
        """What messages call it: `PAN 2017`, `PAN celebrity-2019`."""
        return f"PAN {self.key}"

    @property
    def run_file(self) -> str | None:
        """The name of the one file that holds a run, or None if each author gets an XML file."""
        return self.json_lines.run if self.json_lines else None


_GENDER = Trait("gender", ("female", "male"))
_AGE = Trait("age_group", ("18-24", "25-34", "35-49", "50-64", "65-xx"))
_PERSONALITY = ("extroverted", "stable", "agreeable", "conscientious", "open")
_VARIETY = Trait(
    "variety",
    (
        "egypt", "gulf", "levantine", "maghrebi",
        "australia", "canada", "great britain", "ireland", "new zealand", "united states",
        "argentina", "chile", "colombia", "mexico", "peru", "spain", "venezuela",
        "brazil", "portugal",
    ),
)  # fmt: skip
_SPREADER = Trait("type", ("0", "1"))
_OCCUPATIONS = (
    "sports", "performer", "creator", "politics", "manager", "science", "professional", "religious",
)  # fmt: skip


def _birth_year_window(year: float) -> tuple[float, float]:
    """The older the celebrity, the wider: 1990 accepts 1986 to 1993."""
    margin = (2028 - year) / 10
    return year - math.ceil(margin), year + math.floor(margin)


def _celebrity(year: int, traits: tuple[Trait, ...], feeds: str, extra: str | None) -> Edition:
    names = tuple(trait.name for trait in traits)
    scored = {"f1_gender": "gender", "f1_occupation": "occupation", "f1_fame": "fame"}
    scored = {key: name for key, name in scored.items() if name in names} | {"f1_age": "birthyear"}
    return Edition(
        f"celebrity-{year}",
        ("en",),
        traits,
        attributes=names,
        keys=("c_rank", *scored),
        ranking="c_rank",
        folders="flat",
        f1=F1Rule(
            scored, "of means", overall="c_rank", window=_birth_year_window, skips_unpredicted=True
        ),
        json_lines=JsonLines(
            {feeds: "labels.ndjson"},
            "labels.ndjson",
            "id",
            int,
            "text",
            repeated_id="last",
            crashes_on="unknown id",
            extra_input=extra,
        ),
    )


def _influencers(subtask: int, *classes: str) -> Edition:
    key = f"subtask{subtask}"
    files = {
        "train_text.json": "train_truth.json",
        "input.json": "test_truth.json",
        "test_text.json": "test_truth.json",
    }
    return Edition(
        2023,
        ("en",),
        (Trait("class", classes),),
        attributes=("class",),
        keys=(key,),
        ranking=key,
        folders="flat",
        f1=F1Rule({key: "class"}, scale=100),
        json_lines=JsonLines(
            files,
            f"{key}.json",
            "twitter user id",
            str,
            "texts",
            repeated_id="first",
            crashes_on="missing id",
            probability_field="probability",
        ),
    )


ROWS = (
    Edition(
        2013, ("en", "es"), (_GENDER, Trait("age_group", ("10s", "20s", "30s"))),
        attributes=("lang", "age_group", "gender"),
        keys=("lang", "gender", "age", "both"),
        folders="flat", html=True, official=False,
    ),
    Edition(
        2014, ("en", "es"), (_GENDER, _AGE),
        attributes=("type", "lang", "age_group", "gender"),
        keys=("genre", "language", "instances", "instancesDone", "age", "gender", "both"),
        sources={"type": "genre"}, html=True, default_genre="blog",
    ),
    Edition(
        2015, ("en", "es", "it", "nl"),
        (
            _GENDER, Trait("age_group", ("18-24", "25-34", "35-49", "50-xx")),
            *(Trait(name, range=(-0.5, 0.5)) for name in _PERSONALITY),
        ),
        attributes=("type", "lang", "age_group", "gender", *_PERSONALITY),
        keys=("lang", "gender", "age", "both", *_PERSONALITY, RMSE, GLOBAL),
        sources={"type": "genre"}, ranking=GLOBAL, default_genre="twitter",
    ),
    Edition(
        2016, ("en", "es", "nl"), (_GENDER, _AGE),
        attributes=("type", "lang", "age_group", "gender"),
        keys=("lang", "gender", "age", "both"),
        sources={"type": "genre"}, html=True, default_genre="twitter", hints=("twitter", "nl"),
    ),
    Edition(
        2017, ("es", "en", "pt", "ar"), (_GENDER, _VARIETY),
        attributes=("lang", "variety", "gender"),
        keys=("lang", "gender", "variety", "both"),
        folders="languages", ranks_all_languages=True, open_classes=True,
    ),
    Edition(
        2018, ("es", "en", "ar"), (_GENDER,),
        attributes=("lang", "gender_txt", "gender_comb"),
        keys=("lang", "gender_txt", "gender_img", "gender_comb"),
        sources={"gender_txt": "gender", "gender_comb": "gender"},
        judged={"gender_txt": "gender", "gender_img": "gender", "gender_comb": "gender"},
        ranking="gender_comb", folders="languages",
    ),
    Edition(
        2019, ("es", "en"),
        (Trait("type", ("bot", "human")), Trait("gender", ("bot", "female", "male"))),
        attributes=("lang", "type", "gender"),
        keys=("lang", "type", "gender"),
        ranking=MEAN, folders="languages", official=False,
    ),
    Edition(
        2020, ("es", "en"), (_SPREADER,),
        attributes=("lang", "type"), keys=("lang", "type"),
        ranking="type", folders="languages", official=False,
    ),
    Edition(
        2021, ("es", "en"), (_SPREADER,),
        attributes=("lang", "type"), keys=("lang", "type"),
        ranking="type", folders="languages", hints=("class",),
    ),
    Edition(
        2022, ("en",), (Trait("type", ("I", "NI")),),
        attributes=("lang", "type"), keys=("lang", "type"),
        ranking="type", folders="always",
    ),
    Edition(
        2022, ("en",), (Trait("type", ("AGAINST", "INFAVOR")),),
        attributes=("lang", "type"), keys=("lang", "type", "macro_f1"),
        ranking="macro_f1", f1=F1Rule({"macro_f1": "type"}), folders="always", official=False,
    ),
    _influencers(1, "no influencer", "nano", "micro", "macro", "mega"),
    _influencers(2, "technical information", "price update", "trading matters", "gaming", "other"),
    _influencers(3, "subjective opinion", "financial information", "advertising", "announcement"),
    _celebrity(
        2019,
        (
            Trait("fame", ("rising", "star", "superstar")), Trait("occupation", _OCCUPATIONS),
            Trait("gender", ("female", "male", "nonbinary")),
            Trait("birthyear", range=(1940, 2012)),
        ),
        "feeds.ndjson", None,
    ),
    _celebrity(
        2020,
        (Trait("occupation", _OCCUPATIONS[:4]), _GENDER, Trait("birthyear", range=(1940, 1999))),
        "follower-feeds.ndjson", "celebrity-feeds.ndjson",
    ),
)  # fmt: skip

JSON_LINES_ROWS = tuple((edition, edition.json_lines) for edition in ROWS if edition.json_lines)
KEYS = tuple(dict.fromkeys(edition.key for edition in ROWS))


PLACEHOLDERS = {"age_group": "XX-XX"}
"""What PAN writes for a trait that a language's task leaves out."""


def parse_edition(text: EditionKey) -> EditionKey:
    """The key that a year or a name stands for, or a `UsageError` that lists the keys."""
    for key in KEYS:
        if str(key) == str(text).strip().lower():
            return key
    raise UsageError(f"There is no edition {text}: give one of {', '.join(map(str, KEYS))}.")


def subtasks_of(key: EditionKey) -> list[Edition]:
    """The rows that share a key. Most keys have one."""
    return [edition for edition in ROWS if edition.key == parse_edition(key)]


def edition_of(key: EditionKey | None, traits: Iterable[Trait] = ()) -> Edition | None:
    """The row of `key`. Of several subtasks, it is the one with most of the classes of `traits`."""
    if key is None:
        return None
    classes = {name for trait in traits for name in trait.classes}
    return max(subtasks_of(key), key=lambda edition: shared_classes(edition, classes))


def shared_classes(edition: Edition, labels: Collection[str]) -> int:
    """How many of the edition's classes are among `labels`, in any letter case."""
    labels = {label.lower() for label in labels}
    return sum(name.lower() in labels for trait in edition.traits for name in trait.classes)
