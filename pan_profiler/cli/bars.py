"""Progress bars on a terminal, with the rate and the time left."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console
from rich.text import Text

from pan_profiler._util.progress import Advance

_SECONDS_OF_HISTORY = 600
"""The time left is estimated from the steps of this period, and one step may take minutes."""


class _Rate(bars.ProgressColumn):
    def render(self, task: bars.Task) -> Text:
        count = f"{task.completed:,.0f}" + (f"/{task.total:,.0f}" if task.total else "")
        return Text(f"{count}, {task.speed:,.1f}/s" if task.speed else "")


class Bars:
    """Shown only while a task runs, so that results are printed on a clean terminal."""

    def __init__(self) -> None:
        self._display = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            _Rate(),
            bars.TimeElapsedColumn(),
            bars.TimeRemainingColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            speed_estimate_period=_SECONDS_OF_HISTORY,
        )

    @contextmanager
    def task(self, name: str, total: float | None) -> Iterator[Advance]:
        """A `progress.Display`."""
        task = self._display.add_task(name, total=total)
        self._display.start()
        try:
            yield lambda steps: self._display.advance(task, steps)
        finally:
            self._display.remove_task(task)
            if not self._display.tasks:
                self._display.stop()
