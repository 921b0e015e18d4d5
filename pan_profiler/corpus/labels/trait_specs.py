"""Traits as users name them: a table's headers, and `--trait NAME[:class|:number]`."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from pan_profiler.data import Trait
from pan_profiler.errors import UsageError

AGE, AGE_GROUP = "age", "age_group"
"""An age in years, and the class that it falls in. Either can be derived from the other."""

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


def specs_of(traits: Iterable[Trait]) -> list[str]:
    """The `--trait` options that read labels as these traits of a model."""
    return [f"{trait.name}:{'number' if trait.numeric else 'class'}" for trait in traits]


def trait_columns(specs: Iterable[str]) -> tuple[str, ...]:
    """The columns that may hold these traits. A table need not have them all."""
    columns = [_split(spec)[0] for spec in specs]
    names = set(map(trait_name, columns))
    if not names.isdisjoint((AGE, AGE_GROUP)):
        columns += [name for name in (AGE, AGE_GROUP) if name not in names]
    return tuple(dict.fromkeys(columns))


def _split(spec: str) -> tuple[str, Kind | None]:
    """A header may hold a colon itself, so only a known kind is split off."""
    column, colon, suffix = spec.rpartition(":")
    kind = _KINDS.get(suffix.strip().lower()) if colon else None
    return (column.strip(), kind) if kind else (spec.strip(), None)
