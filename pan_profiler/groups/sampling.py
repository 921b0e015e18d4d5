"""The design of a sample: who is drawn, with what probability, and how a sheet records that.

This is sampling with permanent random numbers (Ohlsson, 1995). Each author has a random number, a
hash of the seed and their id, and each group has a cut-off. An author is drawn if their number is
under the highest of their groups' cut-offs. So a larger draw holds a smaller one, and whoever knows
the cut-offs can tell exactly who should be in a sheet, even after the input has changed.

A sample grows in waves, each of which raises some cut-offs. Its rows are in the order in which they
would come in if a wave raised all its cut-offs evenly. The first rows are therefore a sample of
the same kind, only smaller, and a labeller may stop early.
"""

import base64
import hashlib
import json
import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Self

from pan_profiler._util.messages import count, some
from pan_profiler.data import Period
from pan_profiler.errors import InputError, UsageError
from pan_profiler.groups.population import Key

Memberships = Mapping[str, Sequence[Key]]
"""By id, the groups of every author who can be drawn. One with no dated post is in no period."""
GroupsOf = Callable[[Sequence[str], Period | None], Memberships]
"""Gives the memberships for some columns `by` and a period `per`."""

_NO_GROUP: Key = ("",)
"""Stands for the group of an author who is in none, as one with no dated post is."""

FORMAT_VERSION = 1
_NUMBERS = 10**12
"""How many different random numbers there are."""
_LARGE_STRATUM = 10
"""A stratum in which this many authors are expected to be drawn is as good as never missed."""
_LONGEST_RECORD = 32_000
"""An Excel cell holds 32,767 characters."""
_LARGEST_DESIGN = 2**24
"""In bytes, once it is unpacked."""
_RECORD = re.compile(
    r"order=(?P<order>\d+)/\d+ random=(?P<number>\S+) p=(?P<probability>\S+) "
    r"cutoffs=(?P<cutoffs>\S+) seed=\d+ authors=\d+ v(?P<version>\d+)=(?P<design>\S+)"
)


@dataclass(frozen=True)
class Wave:
    """One draw or extension: how it grouped the authors, and each group's cut-off."""

    by: tuple[str, ...]
    per: Period | None
    cutoffs: Mapping[Key, float]
    default: float = 0
    """The cut-off of a group that the input did not have at the time."""
    part: float = 1
    """How far the cut-offs were raised, if the labeller stopped early and deleted the last rows."""

    def raised(self, cutoff: float, groups: Sequence[Key]) -> float:
        """An author's cut-off after this wave, given the one before it."""
        highest = max(self.cutoffs.get(key, self.default) for key in groups or [_NO_GROUP])
        if highest <= cutoff:
            return cutoff
        return highest if self.part == 1 else cutoff + self.part * (highest - cutoff)


@dataclass(frozen=True)
class Design:
    """How a sample was drawn."""

    seed: int
    waves: tuple[Wave, ...] = ()
    rows: int = 0
    """How many authors were drawn."""
    population: int = 0
    """How many they were drawn from."""
    digest: str = ""
    """A hash of the population's ids, which shows whether an input still has the same authors."""
    ancestors: tuple[str, ...] = ()
    """The `fingerprint` of each design that this one extends."""
    traits: tuple[str, ...] = ()
    """The columns that the sheet was given for labels."""

    @cached_property
    def packed(self) -> str:
        """The design as one word, which no spreadsheet changes: JSON, zlib and then Base64."""
        waves = [vars(wave) | {"cutoffs": list(wave.cutoffs.items())} for wave in self.waves]
        fields = asdict(replace(self, waves=())) | {"waves": waves}
        return base64.b64encode(zlib.compress(json.dumps(fields).encode(), 9), b"._").decode()

    @classmethod
    def unpacked(cls, word: str) -> Self:
        """The inverse of `packed`. A damaged word is a `ValueError`."""
        try:
            packed = base64.b64decode(word, b"._", validate=True)
            fields = json.loads(zlib.decompressobj().decompress(packed, _LARGEST_DESIGN))
            fields["waves"] = [
                Wave(tuple(w["by"]), w["per"], _as_dict(w["cutoffs"]), w["default"], w["part"])
                for w in fields["waves"]
            ]
            for name in ("waves", "ancestors", "traits"):
                fields[name] = tuple(fields[name])
            return cls(**fields)
        except (zlib.error, KeyError, TypeError) as error:
            raise ValueError(word) from error

    @cached_property
    def fingerprint(self) -> str:
        """A short name, which two sheets share if they are of the same draw."""
        cutoffs = [(w.by, w.per, sorted(w.cutoffs.items()), w.part) for w in self.waves]
        return _digest([json.dumps([self.seed, self.digest, self.ancestors, cutoffs])])


@dataclass(frozen=True)
class Unit:
    """An author who was drawn."""

    id: str
    number: float
    """Their permanent random number."""
    cutoffs: tuple[float, ...]
    """Their cut-off after each wave."""
    probability: float
    """Their inclusion probability, if the whole sample is labelled."""

    @property
    def position(self) -> tuple[int, float]:
        """The wave that drew them, and how much of its rise in their cut-off that took."""
        steps = enumerate(pairwise((0.0, *self.cutoffs)))
        return next(
            (wave, (self.number - before) / (after - before))
            for wave, (before, after) in steps
            if self.number < after
        )

    def probability_at(self, position: tuple[int, float]) -> float:
        """Their inclusion probability, if the labelling stopped at this position."""
        wave, part = position
        before, after = (0.0, *self.cutoffs)[wave : wave + 2]
        return self.probability * (before + part * (after - before)) / self.cutoffs[-1]


@dataclass(frozen=True)
class Record:
    """What one row of a sheet says of the draw."""

    design: Design
    order: int
    """The row's place in the sample, from 1. It is 0 for a row that the sample does not take."""
    unit: Unit

    def __str__(self) -> str:
        design, unit = self.design, self.unit
        text = (
            f"order={self.order:0{len(str(design.rows))}}/{design.rows} random={unit.number!r} "
            f"p={unit.probability!r} cutoffs={'/'.join(map(repr, unit.cutoffs))} "
            f"seed={design.seed} authors={design.population} v{FORMAT_VERSION}={design.packed}"
        )
        if len(text) > _LONGEST_RECORD:
            raise UsageError(
                "There are too many groups for a sheet to record. Give --by a column with fewer "
                "values, or --per a longer period."
            )
        return text

    @classmethod
    def of_spare(cls, design: Design, id_: str) -> Self:
        """The record of a row that is kept for its label, and that the sample does not take."""
        return cls(design, 0, Unit(id_, random_number(design.seed, id_), (0.0,), 0.0))

    @classmethod
    def parse(cls, id_: str, text: str) -> Self:
        """The record in an author's row. A `ValueError` says why it is none, or is not theirs."""
        found = _RECORD.fullmatch(text)
        if found and int(found["version"]) > FORMAT_VERSION:
            raise ValueError("was written by a later version of pan-profiler. Upgrade to that one.")
        try:
            if not found:
                raise ValueError(text)
            design, cutoffs = _unpacked(found["design"]), map(float, found["cutoffs"].split("/"))
            unit = Unit(id_, float(found["number"]), tuple(cutoffs), float(found["probability"]))
        except ValueError:
            raise ValueError("is not as `sample` wrote it. Copy it from the first sheet.") from None
        if unit.number != random_number(design.seed, id_):
            raise ValueError(
                "was written for another author, so the ids were changed or were sorted apart "
                "from their rows. Put back the ids that `sample` wrote."
            )
        return cls(design, int(found["order"]), unit)


_unpacked = lru_cache(maxsize=8)(Design.unpacked)


def _as_dict(cutoffs: Iterable[tuple[list[str], float]]) -> dict[Key, float]:
    return {tuple(key): cutoff for key, cutoff in cutoffs}


def _digest(words: Iterable[str]) -> str:
    return hashlib.sha256(json.dumps(sorted(words)).encode()).hexdigest()[:12]


def random_number(seed: int, id_: str) -> float:
    """An author's permanent random number, from 0 up to 1. Stored sheets depend on it."""
    digest = hashlib.sha256(f"sample:{seed}:{id_}".encode(errors="replace")).digest()
    return int.from_bytes(digest[:8]) % _NUMBERS / _NUMBERS


def select(design: Design, population: Collection[str], groups_of: GroupsOf) -> list[Unit]:
    """The authors of a population whom a design draws, in the order of the sheet.

    Those who share a cut-off are a stratum, and the drawn ones are a simple random sample of it.
    Its sampling fraction is a more precise probability than the cut-off, but is biased if the
    stratum might have been missed. So fractions are used if all strata are large, and for a group
    that overlaps with no other and drew a fixed number, whose cut-off is its next member's number.
    """
    if not design.waves:
        return []
    memberships = [groups_of(wave.by, wave.per) for wave in design.waves]
    are_apart = all(map(_are_apart, memberships))
    alike = defaultdict(list)
    for id_ in population:
        alike[tuple(tuple(groups.get(id_, ())) for groups in memberships)].append(id_)
    units, sizes, fixed = [], Counter[float](), set()
    for groups_by_wave, ids in alike.items():
        cutoffs = [0.0]
        for wave, groups in zip(design.waves, groups_by_wave, strict=True):
            cutoffs.append(wave.raised(cutoffs[-1], groups))
        cutoff = cutoffs[-1]
        sizes[cutoff] += len(ids)
        for id_ in ids:
            if (number := random_number(design.seed, id_)) < cutoff:
                units.append(Unit(id_, number, tuple(cutoffs[1:]), cutoff))
            elif number == cutoff and are_apart:
                fixed.add(cutoff)
    are_large = all(cut == 1 or cut * size >= _LARGE_STRATUM for cut, size in sizes.items())
    probabilities = {
        cutoff: drawn / sizes[cutoff] if are_large or cutoff in fixed else cutoff
        for cutoff, drawn in Counter(unit.probability for unit in units).items()
    }
    units = [replace(unit, probability=probabilities[unit.probability]) for unit in units]
    return sorted(units, key=lambda unit: (unit.position, unit.id))


def draw(
    design: Design,
    population: Collection[str],
    groups_of: GroupsOf,
    size: int | None,
    by: Sequence[str] = (),
    per: Period | None = None,
    *,
    only: Collection[Key] = (),
    held: Collection[str] = (),
) -> tuple[Design, list[Unit]]:
    """Start a sample or extend one, and return its design and its authors.

    Args:
        design: The design so far. A new sample's has a seed and no wave.
        population: The ids of the authors who can be drawn.
        groups_of: Gives their groups.
        size: How many authors the sheet is to have. With None, the design is only brought up to
            date with a population that has changed.
        by: The columns whose groups share the sample equally, as far as their sizes allow.
        per: The period that splits those groups further.
        only: The only groups to add authors to.
        held: The authors who are in the sheet already, whether or not the design takes them.
    """
    taken = {*held, *(unit.id for unit in select(design, population, groups_of))}
    if size is not None and size < len(taken):
        raise UsageError(
            f"The sheet has {count(len(held), 'author')}, and needs {len(taken) - len(held):,} "
            f"more to be a sample of this input. Give -n {len(taken)} or more, or leave -n out."
        )
    earlier = (*design.ancestors, design.fingerprint) if design.waves else ()
    if size is not None and size > len(taken):
        memberships, groups = groups_of(by, per), defaultdict(list)
        numbers = {id_: random_number(design.seed, id_) for id_ in population}
        for id_ in sorted(population, key=numbers.__getitem__):
            for key in memberships.get(id_) or [_NO_GROUP]:
                if not only or key in only:
                    groups[key].append(id_)
        rate, cutoffs, quota = min(size / len(population), 1), {}, 0
        if per and (undated := groups.pop(_NO_GROUP, None)):
            # No period's estimate uses them, so they are drawn at no more than the overall rate.
            quota = min(size * len(undated) // len(population), size - len(taken))
            taken.update(undated[:quota])
            cutoffs[_NO_GROUP] = numbers[undated[quota]] if quota < len(undated) else 1.0
        crosses = any((w.by or w.per) and (w.by, w.per) != (tuple(by), per) for w in design.waves)
        takes_turns = _are_apart(memberships) and not crosses and size - quota >= len(groups)
        cutoffs |= _equal_shares(groups, numbers, taken, size, takes_turns)
        wave = Wave(tuple(by), per, cutoffs, default=0 if design.waves else rate)
        design = replace(design, waves=(*design.waves, wave))
    units = select(design, population, groups_of)
    facts: dict[str, Any] = {"population": len(population), "digest": _digest(population)}
    return replace(design, rows=len(units), ancestors=earlier, **facts), units


def _are_apart(memberships: Memberships) -> bool:
    return all(len(keys) < 2 for keys in memberships.values())


def _equal_shares(
    groups: Mapping[Key, Sequence[str]],
    numbers: Mapping[str, float],
    taken: set[str],
    size: int,
    takes_turns: bool,
) -> dict[Key, float]:
    """The cut-offs at which the groups have equal shares, and `taken` has grown to `size`.

    With `takes_turns`, the groups take turns, the largest first, and each takes its members by
    their random numbers. That would bias the probabilities if the groups overlapped, and would give
    some no chance at all if they outnumbered the rows. A member's turn then comes at the rank that
    their number has on average, so the shares are equal on average (sequential Poisson sampling).
    """
    turns = sorted(
        (rank if takes_turns else numbers[id_] * len(ids), -len(ids), key, id_)
        for key, ids in groups.items()
        for rank, id_ in enumerate(ids[: size + 1])
    )
    reached = Counter[Key]()
    for turn, _, key, id_ in turns:
        if id_ not in taken and len(taken) == size:
            if takes_turns:
                break
            just_below = turn * (1 - 1e-9)
            return {
                key: min(float(f"{just_below / len(ids):.11g}"), 1) for key, ids in groups.items()
            }
        taken.add(id_)
        reached[key] += 1
    return {
        key: numbers[ids[reached[key]]] if reached[key] < len(ids) else 1.0
        for key, ids in groups.items()
    }


def latest(designs: Sequence[Design]) -> Design:
    """Of the designs of some rows, the one that is, or extends, those of the most rows."""
    rows = Counter(design.fingerprint for design in designs)
    distinct = {design.fingerprint: design for design in designs}.values()
    return max(distinct, key=lambda one: sum(rows[name] for name in _lineage(one)))


def _lineage(design: Design) -> set[str]:
    return {design.fingerprint, *design.ancestors}


def as_left(records: Sequence[Record]) -> Design:
    """The design of a sheet that is to be extended. If its last rows are gone, it ends sooner."""
    design = latest([record.design for record in records])
    own = [record for record in records if record.design.fingerprint == design.fingerprint]
    last = max(own, key=lambda record: record.order)
    if not 0 < last.order < design.rows:
        return design
    wave, part = last.unit.position
    part = min(design.waves[wave].part * part * (1 + 1e-9), 1)  # so that the last row is within it
    waves = (*design.waves[:wave], replace(design.waves[wave], part=part))
    return replace(design, waves=waves, ancestors=(*design.ancestors, design.fingerprint))


class NotTheSampleError(InputError):
    """A sheet's rows are not those of its draw. The message continues the sheet's name."""


def design_of(records: Sequence[Record]) -> Design:
    """The design that all of some rows belong to, or a `NotTheSampleError`."""
    if foreign := foreign_ids(records):
        raise NotTheSampleError(f"has rows of another draw: {some(foreign)}.")
    return latest([record.design for record in records])


def foreign_ids(records: Sequence[Record]) -> set[str]:
    """The authors of those rows that are not of the same draw as the latest design."""
    lineage = _lineage(latest([record.design for record in records]))
    return {one.unit.id for one in records if one.design.fingerprint not in lineage}


def verify(
    records: Sequence[Record],
    listed: Collection[str],
    labelled: Collection[str],
    population: Collection[str],
    groups_of: GroupsOf,
) -> tuple[dict[str, float], int]:
    """Check a sheet against the input, and find the rows to use.

    The sample ends with the last row that was labelled, and an author who has left the input is no
    part of it. If the input has the authors that it had, the rows' own records are enough, and the
    groups are not asked for.

    Args:
        records: Those of all the coders' rows.
        listed: The authors who have a row.
        labelled: Those of them whose row was filled in.
        population: The authors of the input who can be drawn.
        groups_of: Gives their groups.

    Returns:
        By id, the inclusion probability of each row to use; and the size of the whole draw.

    Raises:
        NotTheSampleError: Rows are of another draw, or the design takes authors who have no row.
    """
    design = design_of(records)
    own = [record for record in records if record.design.fingerprint == design.fingerprint]
    is_unchanged = design.digest == _digest(population)
    if is_unchanged and {record.unit.id for record in own}.issuperset(listed):
        units, size = {record.order: record.unit for record in own if record.order}, design.rows
    else:  # The input has changed, or some coder's rows are of an earlier wave.
        drawn = select(design, population, groups_of)
        units = {order: unit for order, unit in enumerate(drawn, 1) if unit.id in listed}
        size = len(drawn)
    last = max((order for order, unit in units.items() if unit.id in labelled), default=0)
    used = [unit for order, unit in sorted(units.items()) if order <= last]
    if len(used) < last:
        lacking = count(size - len(units), "author")
        if is_unchanged:
            raise NotTheSampleError(
                f"lacks {lacking} of the {size:,} who were drawn. Rows that are hard to label must "
                "stay in it, blank, and every coder's part must be given."
            )
        raise NotTheSampleError(
            f"lacks {lacking} whom its draw takes from this input. The input has changed: it had "
            f"{count(design.population, 'author')} with text, and has {len(population):,}."
        )
    if last in (0, size):
        return {unit.id: unit.probability for unit in used}, size
    return {unit.id: unit.probability_at(used[-1].position) for unit in used}, size
