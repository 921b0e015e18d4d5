"""Coverage and bias of estimates from sheets that were extended, stopped early or drawn by month.

The labels are the bloggers' own, and are used with no model, so that only the design is tested.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import report
from pan_profiler._util.messages import collecting_warnings
from pan_profiler.data import (
    ANSWERED,
    CHARACTERS,
    FLAG,
    ID,
    KEPT,
    LANG,
    NON_PERSON,
    PROBABILITY,
    TEXT_COUNT,
    VERIFIED,
    Period,
)
from pan_profiler.groups import sampling
from pan_profiler.groups.population import Grouping
from pan_profiler.groups.sampling import Design, Memberships, Record, Unit
from pan_profiler.groups.shares import estimate_shares

DRAWS = 600
_TRAITS = ("gender", "age")
_LARGEST_INDUSTRIES = 4
_MONTH = "2004-05"


@dataclass(frozen=True)
class Bloggers:
    """Each one's labels and industry, and the months in which they posted."""

    authors: pd.DataFrame
    industries: Memberships
    months: Memberships

    @classmethod
    def read(cls, data: Path) -> "Bloggers":
        """The smaller industries are one group."""
        posts = pd.read_csv(data / "blogs/posts.csv", dtype={"author": str}).dropna(subset="text")
        authors = posts.groupby("author")[[*_TRAITS, "industry"]].first().astype({"age": float})
        largest = authors.industry.value_counts().index[:_LARGEST_INDUSTRIES]
        authors["industry"] = authors.industry.where(authors.industry.isin(largest), "other")
        dates = pd.to_datetime(posts.date, format="%d %B %Y", errors="coerce")
        months = dates.dt.strftime("%Y-%m").dropna().groupby(posts.author).unique()
        return cls(
            authors,
            {id_: [(industry,)] for id_, industry in authors.industry.items()},
            {id_: [(month,) for month in own] for id_, own in months.items()},
        )

    def groups_of(self, by: Sequence[str], per: Period | None) -> Memberships:
        """See `sampling.GroupsOf`."""
        return self.months if per else self.industries if by else {}

    def rows_to_use(self, design: Design, units: Sequence[Unit], labelled: int) -> dict[str, float]:
        """The probabilities that `shares` finds for a sheet whose first rows are labelled."""
        records = [Record(design, order, unit) for order, unit in enumerate(units, 1)]
        ids = [unit.id for unit in units]
        everyone = self.authors.index.tolist()
        return sampling.verify(records, set(ids), set(ids[:labelled]), everyone, self.groups_of)[0]


def _simple(bloggers: Bloggers, seed: int) -> dict[str, float]:
    """The control. All the sheets of one seed share their random numbers, and so their luck."""
    drawn = sampling.draw(Design(seed), bloggers.authors.index.tolist(), bloggers.groups_of, 160)
    return bloggers.rows_to_use(*drawn, labelled=160)


def _extended_twice(bloggers: Bloggers, seed: int) -> dict[str, float]:
    """The quarter who join later are the oldest, so the first draw says little of them."""
    by_age = bloggers.authors.sort_values("age", kind="stable").index.tolist()
    early = by_age[: len(by_age) * 3 // 4]
    draw = partial(sampling.draw, groups_of=bloggers.groups_of)
    design, units = draw(Design(seed), early, size=120)
    design, units = draw(
        design, early, size=170, by=["industry"], only={("Technology",)}, held=_ids(units)
    )
    design, units = draw(design, by_age, size=None, held=_ids(units))
    return bloggers.rows_to_use(design, units, len(units))


def _stopped_halfway(bloggers: Bloggers, seed: int) -> dict[str, float]:
    everyone = bloggers.authors.index.tolist()
    drawn = sampling.draw(Design(seed), everyone, bloggers.groups_of, 400, ["industry"])
    return bloggers.rows_to_use(*drawn, labelled=200)


def _by_month(bloggers: Bloggers, seed: int) -> dict[str, float]:
    everyone = bloggers.authors.index.tolist()
    drawn = sampling.draw(Design(seed), everyone, bloggers.groups_of, 600, per="month")
    return bloggers.rows_to_use(*drawn, labelled=600)


def _ids(units: Collection[Unit]) -> set[str]:
    return {unit.id for unit in units}


_SHEETS: dict[str, tuple[Callable[[Bloggers, int], dict[str, float]], str]] = {
    "A simple random sample": (_simple, "Student"),
    "Extended for one industry, and after growth": (_extended_twice, "Technology"),
    "By industry, stopped halfway": (_stopped_halfway, "Technology"),
    "By month": (_by_month, _MONTH),
}
"""How each sheet is made, and the one group that is estimated beside all the bloggers."""


def run(data: Path, draws: int = DRAWS) -> None:
    """Print each kind of sheet's coverage of the file's own values, and its bias."""
    bloggers, rows = Bloggers.read(data), []
    authors = bloggers.authors
    scores = pd.DataFrame({ID: authors.index, LANG: "en", TEXT_COUNT: 1, CHARACTERS: 1, FLAG: ""})
    for name, (sheet, group) in _SHEETS.items():
        memberships = bloggers.months if group == _MONTH else bloggers.industries
        members = {"all": authors.index.tolist()}
        members[group] = [id_ for id_, keys in memberships.items() if (group,) in keys]
        pairs = [(id_, key) for key, ids in members.items() for id_ in ids]
        columns = pd.DataFrame(pairs, columns=[ID, KEPT + "group"])
        tables = [
            _estimates(authors, scores, columns, sheet(bloggers, seed)) for seed in range(draws)
        ]
        for (key, trait), found in pd.concat(tables).groupby(["group", "trait"], sort=False):
            labels = authors.loc[members[key], trait]
            true = (labels == "female").mean() if trait == "gender" else labels.mean()
            coverage = ((found.low <= true) & (true <= found.high)).mean()
            error = found.share.std() / np.sqrt(draws)
            bias = f"{found.share.mean() - true:+.4f} ± {error:.4f}"
            figures = f"{found.labelled.mean():.0f}", f"{true:.3f}", f"{coverage:.3f}", bias
            rows.append([name, key, trait, *figures])
    header = ["Sheet", "Group", "Trait", "Labels", "Truth", "Coverage", "Bias ± standard error"]
    report.table(f"{len(authors):,} bloggers, {draws:,} draws", header, rows)


def _estimates(
    authors: pd.DataFrame,
    scores: pd.DataFrame,
    columns: pd.DataFrame,
    probabilities: dict[str, float],
) -> pd.DataFrame:
    """Each group's share of women and its mean age."""
    facts = {LANG: "en", NON_PERSON: False, VERIFIED: True, PROBABILITY: pd.Series(probabilities)}
    facts |= {ANSWERED.format(trait): True for trait in _TRAITS}
    labels = authors.loc[list(probabilities), list(_TRAITS)].assign(**facts)
    with collecting_warnings():
        table, _ = estimate_shares(scores, labels, columns, _TRAITS, Grouping(["group"]))
    return table[table["class"] != "male"]
