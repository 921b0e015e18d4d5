"""What the library tells its user beside a result, and the phrases that messages share.

Every warning goes through `warn`. It is logged, and the public function that is running hands it
to its result.
"""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from heapq import nsmallest

from pan_profiler.errors import with_frames_named

_logger = logging.getLogger("pan_profiler")
_collectors: ContextVar[tuple[tuple[list[str], set[str]], ...]] = ContextVar("warned", default=())
"""Each holds its warnings in order, and as a set, since there may be one for every author."""
_prefix: ContextVar[str] = ContextVar("prefix", default="")


def warn(message: str) -> None:
    """Say that something may not be as the user expects. One call says each thing once."""
    message, collectors = with_frames_named(_prefix.get() + message), _collectors.get()
    if not (collectors and message in collectors[0][1]):
        _logger.warning("%s", message)
    for collected, seen in collectors:
        if message not in seen:
            seen.add(message)
            collected.append(message)


def inform(message: str) -> None:
    """Say what is being done. The command line shows it, and no result keeps it."""
    _logger.info("%s", message)


@contextmanager
def collecting_warnings() -> Iterator[list[str]]:
    """Yield a list that gains each warning given in this context."""
    collected: list[str] = []
    token = _collectors.set((*_collectors.get(), (collected, set())))
    try:
        yield collected
    finally:
        _collectors.reset(token)


@contextmanager
def warnings_about(name: str) -> Iterator[None]:
    """Start each warning in this context with the name of what it is about."""
    token = _prefix.set(f"{name}: ")
    try:
        yield
    finally:
        _prefix.reset(token)


def count(number: int, noun: str) -> str:
    """`1 author`, `3,600 authors`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: Collection[str], most: int = 3) -> str:
    """How many there are, and the first few: `12 ('a', 'b', 'c', ...)`."""
    shown = ", ".join(map(repr, nsmallest(most, items)))
    return f"{len(items):,} ({shown}{', ...' if len(items) > most else ''})"


def on_one_line(text: str) -> str:
    """Spell out the line breaks and control codes that a value from a user's file may hold."""
    return "".join(repr(c)[1:-1] if _is_control(c) else c for c in text)


def _is_control(c: str) -> bool:
    return c < " " or "\x7f" <= c <= "\x9f" or "\ud800" <= c <= "\udfff" or c in "\ufffe\uffff"
