"""Traits as users write them: headers, `--trait NAME[:class|:number]` and ages."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from pan_profiler.data import Trait
from pan_profiler.errors import UsageError

AGE, AGE_GROUP = "age", "age_group"
"""An age in years, and the class that it falls in. Either can be derived from the other."""

AGE_GROUPS = ("xx-17", "18-24", "25-34", "35-49", "50-64", "65-xx")
"""What an undeclared age in years is binned into (HURA, Table 1)."""

OLDEST = 125
"""Nobody has lived longer, so a greater number is a year of birth or a mistake."""

_YOUNGEST_USER = 13
"""The least age that most services allow, which closes a group such as `xx-17`."""
_OPEN_GROUP_YEARS = 14
"""A group such as `50-xx` is taken to be as wide as `50-64`, so that the two agree."""

_SPAN = re.compile(r"(\d{1,3}|xx)\s*(?:[-\u2013\u2014_]|to)\s*(\d{1,3}|xx)")
_OPEN_ABOVE = re.compile(r"(\d{1,3})\s*\+")
_DECADE = re.compile(r"([1-9]0)s")

Kind = Literal["class", "number"]
_KINDS: dict[str, Kind] = {"class": "class", "number": "number"}

# Python takes these for letters or digits, and XML 1.0 (section 2.3) allows none in a name.
_NOT_IN_XML_NAMES = re.compile("[\xaa-\xbe\u2190-\u2bff]")


@dataclass(frozen=True)
class TraitSpec:
    """A trait that the user asked for, and its kind if they declared one."""

    name: str
    kind: Kind | None = None

    def is_met_by(self, trait: str) -> bool:
        """Whether a trait of this name answers the request. Either age stands for both."""
        return trait == self.name or {trait, self.name} == {AGE, AGE_GROUP}


def trait_name(header: str) -> str:
    """A header as a name that can stand as an XML attribute: `Nº hijos` is `no_hijos`."""
    plain = _NOT_IN_XML_NAMES.sub(lambda odd: unicodedata.normalize("NFKC", odd[0]), header)
    name = re.sub(r"[\W_]+", "_", _NOT_IN_XML_NAMES.sub("_", plain).lower()).strip("_")
    return f"_{name}" if name[:1].isdigit() else name


def parse_traits(specs: Iterable[str]) -> list[TraitSpec]:
    """Read `--trait` options. One trait declared as both kinds is a `UsageError`."""
    kinds: dict[str, Kind | None] = {}
    for spec in specs:
        column, kind = _split(spec)
        name = trait_name(column)
        if not name:
            raise UsageError(f"--trait {spec!r} names no trait. Give NAME[:class|:number].")
        if kind and kinds.get(name) not in (None, kind):
            raise UsageError(f"--trait makes {name} both a class and a number. Keep one.")
        kinds[name] = kind or kinds.get(name)
    return [TraitSpec(name, kind) for name, kind in kinds.items()]


def trait_columns(specs: Iterable[str]) -> tuple[str, ...]:
    """The columns that may hold these traits. A table need not have them all."""
    columns = [_split(spec)[0] for spec in specs]
    names = set(map(trait_name, columns))
    if not names.isdisjoint((AGE, AGE_GROUP)):
        columns += [name for name in (AGE, AGE_GROUP) if name not in names]
    return tuple(dict.fromkeys(columns))


def age_span(group: str) -> tuple[float, float] | None:
    """The first and last year of a group such as `18-24`, `50-xx`, `65+` or `20s`, or None."""
    text = group.strip().lower()
    if decade := _DECADE.fullmatch(text):
        return int(decade[1]), int(decade[1]) + 9
    if above := _OPEN_ABOVE.fullmatch(text):
        return int(above[1]), math.inf
    if not (ends := _SPAN.fullmatch(text)) or ends[1] == ends[2] == "xx":
        return None
    first = 0 if ends[1] == "xx" else int(ends[1])
    last = math.inf if ends[2] == "xx" else int(ends[2])
    return (first, last) if first <= last else None


def representative_age(group: str) -> float | None:
    """The age that stands for a group: 21 for `18-24`, and 57 for `50-64` or `50-xx`."""
    if (span := age_span(group)) is None:
        return None
    first, last = span
    if last >= _YOUNGEST_USER:
        first = max(first, _YOUNGEST_USER)
    return (first + (first + _OPEN_GROUP_YEARS if math.isinf(last) else last)) / 2


def age_group_of(years: float, groups: Iterable[str] = AGE_GROUPS) -> str | None:
    """The group that holds an age, or else the nearest. None if `groups` are no age groups."""
    completed = math.floor(years)
    spans = {group: span for group in groups if (span := age_span(group))}
    return min(
        spans,
        key=lambda group: max(spans[group][0] - completed, completed - spans[group][1], 0),
        default=None,
    )


def _split(spec: str) -> tuple[str, Kind | None]:
    """A header may hold a colon itself, so only a known kind is split off."""
    column, colon, suffix = spec.rpartition(":")
    kind = _KINDS.get(suffix.strip().lower()) if colon else None
    return (column.strip(), kind) if kind else (spec.strip(), None)


def merged(traits: Sequence[Trait]) -> Trait:
    """One trait of several languages, with all their classes or the whole of their range."""
    if len({trait.numeric for trait in traits}) > 1:
        raise UsageError(f"{traits[0].name} is a number in only some languages. Give --lang.")
    classes = tuple(dict.fromkeys(label for trait in traits for label in trait.classes))
    ends = [end for trait in traits for end in trait.range or ()]
    return Trait(traits[0].name, classes, (min(ends), max(ends)) if ends else None)


def chosen_traits(known: Sequence[Trait], asked: Sequence[str]) -> list[Trait]:
    """Those of a model's traits that `--trait` picks, or all, each merged over its languages."""
    names = list(dict.fromkeys(trait.name for trait in known))
    chosen = []
    for spec in parse_traits(asked):
        met = [spec.name] if spec.name in names else list(filter(spec.is_met_by, names))
        if not met:
            raise UsageError(f"The model has no trait {spec.name}. It has {', '.join(names)}.")
        chosen += met
    return [merged([t for t in known if t.name == name]) for name in dict.fromkeys(chosen or names)]
