"""Which ids of two files are one author's."""

from collections import Counter
from collections.abc import Collection, Iterable


def respellings(given: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """The known spelling of each given id that is known only in another letter case.

    Many tools lower the case of handles. An id that could be either of two authors is left out.
    """
    given, known = set(given), set(known)
    if not (strange := _by_folded_case(given - known)):
        return {}
    unmatched = _by_folded_case(known - given)
    return {id_: unmatched[folded] for folded, id_ in strange.items() if folded in unmatched}


def _by_folded_case(ids: Collection[str]) -> dict[str, str]:
    """Those ids that differ from the others in more than letter case."""
    counts = Counter(map(str.casefold, ids))
    return {id_.casefold(): id_ for id_ in ids if counts[id_.casefold()] == 1}
