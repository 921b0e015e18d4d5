"""The table and the chart of `regress`."""

from collections.abc import Iterator

from pan_profiler._util.messages import count
from pan_profiler.groups.study import Findings
from pan_profiler.reports.charts import Axis, ForestPlot, ForestRow
from pan_profiler.reports.document import Block, Table


def blocks(findings: Findings) -> Iterator[Block]:
    """Each coefficient with its interval and p, beside the naive one."""
    fit = findings.fit
    yield Table(
        f"{findings.formula}: {fit.family}, {count(findings.authors, 'author')}, "
        f"{findings.labelled:,} labelled",
        ["term", "estimate", "95% interval", "p", "naive"],
        [
            [
                one.term,
                f"{one.estimate:.4g}",
                f"{one.low:.4g} to {one.high:.4g}",
                "<0.0001" if one.p < 1e-4 else f"{one.p:.4f}",
                "-" if one.naive is None else f"{one.naive:.4g}",
            ]
            for one in fit.coefficients
        ],
    )
    # The intercept is often far larger than the effects, and would squeeze them together.
    effects = [one for one in fit.coefficients if one.term != "Intercept"] or fit.coefficients
    yield ForestPlot(
        findings.formula,
        Axis("coefficient, in log-odds" if fit.family == "logistic" else "coefficient"),
        [ForestRow(one.term, one.estimate, (one.low, one.high), one.naive) for one in effects],
        null=0,
    )
    yield from findings.assumptions
