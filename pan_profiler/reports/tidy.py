"""A table of estimates as a CSV file, with the names that R's broom gives its columns."""

from __future__ import annotations

import csv
import re
from pathlib import Path

from pan_profiler._util.late_pandas import pd, with_none
from pan_profiler._util.outputs import Kind, writing
from pan_profiler.predict.score_table import as_spreadsheet_text

_RENAMED = {
    "share": "estimate",
    "std_error": "std.error",
    "p": "p.value",
    "low": "conf.low",
    "high": "conf.high",
    "difference_low": "difference.conf.low",
    "difference_high": "difference.conf.high",
}
_OF_A_REGRESSION = [
    "term", "estimate", "std.error", "statistic", "p.value", "conf.low", "conf.high",
    "labels_only", "naive",
]  # fmt: skip
_OF_SHARES = re.compile(
    r"group,(.*,)?trait,class,estimate,conf\.low,conf\.high,counted,authors,labelled,basis,left_out"
    r"(,difference,difference\.conf\.low,difference\.conf\.high)?,blank"
)


def write_tidy(estimates: pd.DataFrame, path: Path | None) -> None:
    """Write the frame of `shares` or `regress`, whole or not at all, if there is a path."""
    if path is None:
        return
    table = estimates.rename(columns=_RENAMED)
    if "std.error" in table:
        table = table.assign(statistic=table["estimate"] / table["std.error"])[_OF_A_REGRESSION]
    else:  # the columns that make up a group's name stand beside it
        own = table.columns.get_loc("blank")
        table = table.iloc[:, [0, *range(own + 1, table.shape[1]), *range(1, own + 1)]]
    rows = with_none(table).to_numpy().tolist()
    with (
        writing(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace", newline="") as file,
    ):
        csv.writer(file).writerows(map(as_spreadsheet_text, row) for row in [table.columns, *rows])


def _is_ours(path: Path) -> bool:
    """A table to which someone has added a column is theirs."""
    with path.open(encoding="utf-8", newline="") as file:
        header = file.readline().rstrip("\r\n")
    return header == ",".join(_OF_A_REGRESSION) or bool(_OF_SHARES.fullmatch(header))


TABLE_OF_ESTIMATES = Kind("a table of estimates", (".csv",), _is_ours)
