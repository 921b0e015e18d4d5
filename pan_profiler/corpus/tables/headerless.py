"""The published tables that have no header, known by what their columns hold."""

import re
from dataclasses import replace

from pan_profiler.corpus.tables.columns import TIME
from pan_profiler.corpus.tables.delimited import DelimitedTable, filled
from pan_profiler.corpus.tables.dialect import SURPLUS_SEPARATOR
from pan_profiler.corpus.tables.layout import Layout

_HURA_JOINER = "#TAB#"
_CLOCK = re.compile(r"\d\d?:\d\d:\d\d")
_TWEET_TIME = re.compile(r"\w{3} \w{3} \d\d? \d\d:\d\d:\d\d \S+ \d{4}")
_SOGOU_ID = re.compile(r"[0-9A-Fa-f]{32}")
_SOGOU_CODES = {
    "age_group": ("0-18", "19-23", "24-30", "31-40", "41-50", "51+"),
    "gender": ("male", "female"),
    "education": (
        "doctorate", "master", "university", "high school", "middle school", "primary",
    ),
}  # fmt: skip
_JUDGED_ROWS = 200
_SHARE_THAT_FITS = 0.75  # real logs have some broken rows


def published_layout(table: DelimitedTable, line_prefix: str) -> Layout | None:
    """The layout of a table whose first row is no header. `line_prefix` starts a made-up id."""
    rows = [row for row in table.sample[:_JUDGED_ROWS] if filled(row)]
    if not rows or len(rows[0]) < 2:
        return None
    widths = {len(row) for row in rows}

    def holds(column: int, pattern: re.Pattern[str] | str) -> bool:
        fits = [len(row) > column and bool(re.fullmatch(pattern, row[column])) for row in rows]
        return fits[0] and sum(fits) >= _SHARE_THAT_FITS * len(fits)

    def log(name: str, width: int, author: int | None, text: int, *times: int) -> Layout:
        numbered = replace(table, has_header=False, width=width)
        numbered.notes, columns = table.notes, numbered.columns
        return Layout(
            numbered, name, "queries", None if author is None else columns[author],
            [[columns[text]]], [columns[time] for time in times],
        )  # fmt: skip

    if max(widths) == 2 and any(_HURA_JOINER in row[-1] for row in rows):
        layout = log("HURA sample", 2, None, 1)
        codes = {"label": (layout.table.columns[0], ())}
        return replace(
            layout, owner=line_prefix, numbers_authors=True, joiner=_HURA_JOINER, codes=codes
        )
    if holds(0, _CLOCK) and holds(2, r"\[.*\]"):
        rewrites = ((r"^ *\[(.*)\] *$", r"\1"), (r"\+", " "))
        return replace(log("SogouQ", max(*widths, 4), 1, 2, 0), rewrites=rewrites)
    if holds(1, TIME) and len(rows[0]) <= 3:
        return log("Excite", 3, 0, 2, 1)
    if holds(2, TIME) and max(widths) <= 5:
        return log("AOL", 5, 0, 1, 2)
    if min(widths) <= 6 <= len(rows[0]) and (holds(2, _TWEET_TIME) or holds(3, "NO_QUERY")):
        return replace(log("Sentiment140", 6, 4, 5, 2), genre="posts")
    coded = dict(enumerate(_SOGOU_CODES.items(), 1))
    if all(holds(column, f"[0-{len(meanings)}]") for column, (_, meanings) in coded.items()):
        layout = log("Sogou profiles", 5, 0, 4)
        fields = layout.table.columns
        traits = {name: (fields[column], meanings) for column, (name, meanings) in coded.items()}
        return replace(layout, joiner=SURPLUS_SEPARATOR, codes=traits)
    is_a_line_each = len({row[0] for row in rows}) == len(rows) and table.dialect.separator == "\t"
    if is_a_line_each and (len(widths) > 1 or holds(0, _SOGOU_ID)):
        return replace(log("Sogou profiles", 2, 0, 1), joiner=SURPLUS_SEPARATOR)
    return None
