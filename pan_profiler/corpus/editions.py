"""PAN's author profiling tasks, a row each. Reading, writing and scoring all consult this table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from pan_profiler.data import Trait
from pan_profiler.errors import UsageError

JOINT, RMSE, GLOBAL, MEAN = "joint", "RMSE", "GLOBAL", "mean accuracy"

GENRES = ("blog", "review", "socialmedia", "twitter")
LANGUAGE_NAMES = {
    "arabic": "ar", "dutch": "nl", "english": "en", "italian": "it", "portuguese": "pt",
    "spanish": "es",
}  # fmt: skip


@dataclass(frozen=True)
class Edition:
    year: int
    languages: tuple[str, ...]
    """In the order of the official evaluator's output."""
    traits: tuple[Trait, ...]
    """In the order of a truth line."""
    attributes: tuple[str, ...]
    """Of a prediction, after `id`, in order."""
    keys: tuple[str, ...]
    """Of `evaluation.prototext`, for each language, in order."""
    sources: Mapping[str, str] = field(default_factory=dict)
    """What an attribute holds, where that is not the trait of its own name."""
    judged: Mapping[str, str] = field(default_factory=dict)
    """Attributes that the evaluator scores against a trait of another name."""
    ranking: str = JOINT
    ranks_all_languages: bool = False
    """A language that was not entered counts as zero."""
    folders: Literal["flat", "either", "languages", "always"] = "either"
    """`flat` and `always` fix the output's layout. The other two mirror the input's, and
    `languages` adds that the official evaluator finds a run only in `<lang>/` folders."""
    html: bool = False
    open_classes: bool = False
    """The last trait may have classes that the task did not."""
    default_genre: str = ""
    signs: tuple[str, ...] = ()
    """A genre, language or root attribute that tells this edition from one with the same truth."""
    official: bool = True
    """A public evaluator confirms `keys`."""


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

_TABLE = (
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
        sources={"type": "genre"}, html=True, default_genre="twitter", signs=("twitter", "nl"),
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
        ranking="type", folders="languages", signs=("class",),
    ),
    Edition(
        2022, ("en",), (Trait("type", ("I", "NI")),),
        attributes=("lang", "type"), keys=("lang", "type"),
        ranking="type", folders="always",
    ),
)  # fmt: skip

EDITIONS = {edition.year: edition for edition in _TABLE}

PLACEHOLDERS = {"age_group": "XX-XX"}
"""What PAN writes for a trait that a language's task leaves out."""


def edition_of(year: int | None) -> Edition | None:
    if year is not None and year not in EDITIONS:
        raise UsageError(f"There is no edition {year}: give {min(EDITIONS)} to {max(EDITIONS)}.")
    return None if year is None else EDITIONS[year]
