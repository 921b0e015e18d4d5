"""Long work reports how far it is. Nothing is shown unless the command line installs a display."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")
Advance = Callable[[float], None]
Display = Callable[[str, float | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


@contextmanager
def shown_by(display: Display) -> Iterator[None]:
    """Show the tasks that start in this context with `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def task(name: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """A piece of work of `total` steps. Call what it yields with each number of steps done."""
    display = _display.get()
    return display(name, total) if display else nullcontext(lambda steps: None)


def track(items: Iterable[Item], name: str, total: float | None = None) -> Iterator[Item]:
    """The items, as a task with a step for each."""
    with task(name, total) as advance:
        for item in items:
            yield item
            advance(1)
