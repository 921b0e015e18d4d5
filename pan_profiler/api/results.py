"""The one kind of result: a data frame, its JSON, its warnings, and the blocks that show it."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from dataclasses import asdict, replace
from functools import wraps
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from pan_profiler._util.messages import collecting_warnings
from pan_profiler._util.outputs import FIGURE, PAGE, check_output, write_drawing
from pan_profiler.errors import UsageError
from pan_profiler.reports import charts
from pan_profiler.reports.charts import Chart
from pan_profiler.reports.document import Block, Remark, Signature, as_html, as_page, as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned", bound="Result")

_MOST_PANELS = 24
"""More would make a figure that no page can hold."""

_command_line: ContextVar[str | None] = ContextVar("command_line", default=None)


class Result:
    """What a function returns. `print` shows it as its command does, and a notebook as tables.

    Attributes:
        warnings: All that was warned of while it was made.
    """

    def __init__(
        self,
        frame: "DataFrame | list[dict[str, Any]]",
        json: Any,
        blocks: Iterable[Block],
        *,
        page: Callable[[], Iterable[Block]] | None = None,
        title: str = "",
        model: str = "",
    ) -> None:
        # `frame` may be its rows, so that a command which prints only `blocks` needs no pandas.
        # `page` gives a page's blocks if they are others. It is a function since they may be slow
        # to make, and is no lambda since a result can be pickled.
        self.warnings: Sequence[str] = ()
        self._frame, self._json, self._blocks = frame, json, list(blocks)
        self._page, self._title, self._signature = page, title, Signature(model=model)

    def to_frame(self) -> "DataFrame":
        """Return the result as a pandas data frame."""
        from pandas import DataFrame

        return DataFrame(self._frame, copy=True)

    def to_json(self) -> Any:
        """Return what the command's `--json` prints, as lists and dicts."""
        content = deepcopy(self._json)
        if isinstance(content, dict) and "warnings" in content:  # known only once it is made
            content["warnings"] = list(self.warnings)
        return content

    def __str__(self) -> str:
        return as_text(self._blocks)

    def _repr_html_(self) -> str:
        return as_html([*map(Remark, self.warnings), *self._blocks])

    def _page_blocks(self) -> Iterable[Block]:
        return self._page() if self._page else self._blocks

    def plot(self) -> "Figure":
        """Return the page's charts, or the first 24, as one Matplotlib figure.

        Raises:
            ProfilerError: There is nothing to draw.
        """
        if not (panels := [block for block in self._page_blocks() if isinstance(block, Chart)]):
            raise UsageError("This result has nothing to draw.")
        return charts.draw(panels[:_MOST_PANELS])

    def report(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a self-contained HTML page, as `--report` does.

        Args:
            path: An .html file.
            force: Replace a file that pan-profiler did not write.

        Raises:
            ProfilerError: The file cannot be written, or is someone else's.
        """
        blocks = [*map(Remark, self.warnings), *self._page_blocks()]
        write_page(Path(path), as_page(self._title, blocks, self._signature), force)

    def save_figure(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write `plot()` to a file, as `--figure` does.

        Args:
            path: A .svg, .pdf or .png file.
            force: Replace a file that pan-profiler did not write.

        Raises:
            ProfilerError: As `report`, or there is nothing to draw.
        """
        check_output(path := Path(path), FIGURE, force=force)
        content = charts.render(self.plot(), path.suffix.lower()[1:], str(self._signature))
        write_drawing(path, [content])


def write_page(path: Path, pieces: Iterable[str], force: bool) -> None:
    """The page replaces `path` only when it is whole, and if that loses nothing."""
    check_output(path, PAGE, force=force)
    write_drawing(path, (piece.encode(errors="replace") for piece in pieces))


def command(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """Give a public function's result its warnings, and the call or command line that made it."""

    @wraps(function)
    def recorded(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        with collecting_warnings() as warnings:
            result = function(*args, **kwargs)
        result.warnings = warnings
        call = _command_line.get() or _spelt_out(function, args, kwargs)
        result._signature = replace(result._signature, command=call)
        return result

    return recorded


@contextmanager
def typed_as(command_line: str) -> Iterator[None]:
    """Results made in this context name this command line, in place of their Python call."""
    token = _command_line.set(command_line)
    try:
        yield
    finally:
        _command_line.reset(token)


def _spelt_out(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> str:
    arguments = [*map(_shown, args), *(f"{name}={_shown(v)}" for name, v in kwargs.items())]
    return f"pan_profiler.{function.__qualname__}({', '.join(arguments)})"


def _shown(value: object) -> str:
    """An argument as it was typed. A data frame is only named, since it holds people's words."""
    if isinstance(value, str | PathLike):
        return repr(fspath(value))
    if type(value) in (list, tuple) and isinstance(value, Iterable):
        return f"[{', '.join(map(_shown, value))}]"
    if type(value) is dict and isinstance(value, dict):
        return "{" + ", ".join(f"{_shown(k)}: {_shown(v)}" for k, v in value.items()) + "}"
    return repr(value) if isinstance(value, int | float | None) else f"<{type(value).__name__}>"


def fields_as_json(result: object, *names: str) -> Any:
    """Some attributes, with every dataclass as a dict and every tuple as a list."""
    return json.loads(json.dumps({name: getattr(result, name) for name in names}, default=asdict))
