"""The table and the chart of `regress`."""

from collections.abc import Iterator, Sequence

import pandas as pd

from pan_profiler._util.messages import count
from pan_profiler.reports.charts import Axis, ForestPlot, ForestRow
from pan_profiler.reports.document import Block, Table


def blocks(table: pd.DataFrame, formula: str, assumptions: Sequence[str]) -> Iterator[Block]:
    """Each coefficient with its interval and p, beside the naive one."""
    facts, coefficients = table.attrs, list(table.itertuples())
    yield Table(
        f"{formula}: {facts['family']}, {count(facts['authors'], 'author')}, "
        f"{facts['labelled']:,} labelled",
        ["term", "estimate", "95% interval", "p", "naive"],
        [
            [
                one.term,
                f"{one.estimate:.4g}",
                f"{one.low:.4g} to {one.high:.4g}",
                "<0.0001" if one.p < 1e-4 else f"{one.p:.4f}",
                "-" if pd.isna(one.naive) else f"{one.naive:.4g}",
            ]
            for one in coefficients
        ],
    )
    # The intercept is often far larger than the effects, and would squeeze them together.
    effects = [one for one in coefficients if one.term != "Intercept"] or coefficients
    yield ForestPlot(
        formula,
        Axis("coefficient, in log-odds" if facts["family"] == "logistic" else "coefficient"),
        [ForestRow(one.term, one.estimate, (one.low, one.high), one.naive) for one in effects],
        null=0,
    )
    yield from assumptions
