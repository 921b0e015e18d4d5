"""pandas, imported when it is first used and not when a module names it.

Reading a large table is an estimate's peak of memory, and comes before any frame is made. pandas
would add some 50 MB to that peak.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__all__ = ["pd", "with_none"]


class _Pandas:
    def __getattr__(self, name: str) -> Any:
        return getattr(import_module("pandas"), name)


if TYPE_CHECKING:
    import pandas as pd
else:
    pd = _Pandas()


def with_none(table: "pd.DataFrame") -> "pd.DataFrame":
    """The table as Python's own values, with None for an empty cell."""
    return table.astype(object).where(table.notna(), None)
