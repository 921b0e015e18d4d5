"""Labels as a format or a truth file gives them, before they are interpreted."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Row:
    line: int
    id: str
    cells: Sequence[str]


@dataclass(frozen=True)
class Sheet:
    """A truth file's cells, not yet interpreted."""

    path: Path
    rows: Sequence[Row]
    names: Sequence[str] | None = None
    """PAN's files have no header: the edition names their fields."""
    unread_columns: Sequence[str] = ()
    """The table's other columns, if only some were asked for."""
