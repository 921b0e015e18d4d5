"""What a reader of `shares` must be told: its assumptions, and where it is weak."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pan_profiler._util.messages import count, some
from pan_profiler.errors import InputError
from pan_profiler.evaluation.groups import group_title
from pan_profiler.groups.group_shares import GroupShares
from pan_profiler.groups.share_authors import ScoredLanguage

_SMALL_GROUP = 30
"""With fewer authors, an estimate is often 0 or 1 by chance."""
_MANY_GROUPS = 20
"""From here on, one 95% interval of each class is expected to miss."""
_MOSTLY_FLAGGED = 0.5


def require_authors(result: GroupShares, languages: Sequence[ScoredLanguage]) -> None:
    """Refuse an input in which no author can be believed."""
    if not any(language.authors.ids for language in languages):
        flags = _listed(_all_flags(result))
        raise InputError(
            f"Every author is flagged ({flags}), so nothing can be estimated. Check --min-texts, "
            "and that the model is for the texts' language."
            if flags
            else "No author could be read, so nothing can be estimated."
        )


def add_notes(
    result: GroupShares,
    languages: Sequence[ScoredLanguage],
    labelled: Mapping[str, Mapping[str, int]],
) -> None:
    """Complete `result`. `labelled` counts the recalibrating authors, by trait and language."""
    plain = [name for name, counts in labelled.items() if not all(counts.values())]
    old = [
        language.lang
        for language in languages
        if language.predictor.calibration is None
        and any(counts.get(language.lang) == 0 for counts in labelled.values())
    ]
    if old:
        result.warnings.append(
            f"The model for {', '.join(old)} has no calibration by length, as it was saved in "
            "format 1. Shares of authors with little text may be far off, means are pulled "
            "towards the training set's, and the intervals are too narrow. Train it again, or "
            "give --truth."
        )
    result.warnings += _about_groups(result, languages)
    if plain:
        result.assumptions.append(
            f"For {' and '.join(plain)}, this assumes that your authors' text is like the training "
            "set's, and that only their mix differs. Another genre or period can bias the estimate "
            "beyond its interval: --truth, with some labelled authors of yours, corrects for that."
        )
    result.assumptions += [
        f"{name} is recalibrated on {count(authors, 'labelled author')} in {lang}. This assumes "
        "that they write like the others with their label, in every group."
        for name, counts in labelled.items()
        for lang, authors in counts.items()
        if authors
    ]
    if flags := _all_flags(result):
        result.assumptions.append(
            f"{count(flags.total(), 'flagged author')} left out ({_listed(flags)}). The figures "
            "are for the others only."
        )
    for name in labelled:
        classes = {t.classes for one in languages for t in one.predictor.traits if t.name == name}
        if len(classes) > 1:
            result.assumptions.append(
                f"The classes of {name} differ between languages. An author can have only their "
                "own language's; --by lang keeps the languages apart."
            )


def _about_groups(result: GroupShares, languages: Sequence[ScoredLanguage]) -> Iterator[str]:
    sizes: Counter[str] = Counter()
    for share in result.shares:
        sizes[share.group] = max(sizes[share.group], share.authors)
    if small := [group_title(group) for group, size in sizes.items() if size < _SMALL_GROUP]:
        yield (
            f"Groups with under {_SMALL_GROUP} authors: {some(small)}. Quote their intervals, "
            "and not their estimates."
        )
    if thinned := [
        group_title(group)
        for group, flags in result.left_out.items()
        if flags.total() > _MOSTLY_FLAGGED * (flags.total() + sizes[group])
    ]:
        yield f"Groups in which most authors are flagged and left out: {some(thinned)}."
    ranges = {t.name: t.range for one in languages for t in one.predictor.traits if t.range}
    for name, ends in ranges.items():
        if edge := [
            group_title(s.group) for s in result.shares if s.trait == name and s.share in ends
        ]:
            yield (
                f"The mean of {name} is at an end of the training set's range, and may lie beyond "
                f"it, in these groups: {some(edge)}."
            )
    if len(sizes) >= _MANY_GROUPS:
        yield (
            f"Each interval holds for its group alone. Among {len(sizes):,} groups, about one in "
            "twenty will miss, and the most extreme estimates are the likeliest to."
        )


def _all_flags(result: GroupShares) -> Counter[str]:
    return sum(result.left_out.values(), Counter())


def _listed(flags: Mapping[str, int]) -> str:
    return ", ".join(f"{flag}: {authors:,}" for flag, authors in sorted(flags.items()))
