"""What the library tells its user beside a result, and the phrases that messages share.

Every warning goes through `warn`. It is logged, and the public function that is running hands it
to its result.
"""

import logging
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from heapq import nsmallest

from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import with_frames_named

_logger = logging.getLogger("pan_profiler")
_collectors: ContextVar[tuple[tuple[list[str], set[str]], ...]] = ContextVar("warned", default=())
"""Each collector keeps its warnings in a list, and in a set that quickly finds a repeated one."""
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
    """The first few, and how many more there are: `'a', 'b', 'c' and 9 more`."""
    shown = list(map(repr, nsmallest(most, items)))
    if len(items) > most:
        shown.append(f"{len(items) - most:,} more")
    return joined(shown) or "none"


def joined(words: Iterable[str], conjunction: str = "and") -> str:
    """`a`, `a and b`, `a, b and c`."""
    *others, last = list(words) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def in_language(lang: str, text: str) -> str:
    """`en: text`. If the input states no language, it is the text alone, as a sentence."""
    if lang != UNDETERMINED:
        return f"{lang}: {text}"
    return text[:1].upper() + text[1:]


def language_name(lang: str) -> str:
    """A language's code, or words in place of the code that stands for none."""
    return "no stated language" if lang == UNDETERMINED else lang


def title_in(lang: str, *parts: str) -> str:
    """A title such as `en, stack, gender`, without the language if the input states none."""
    return ", ".join(parts if lang == UNDETERMINED else (lang, *parts))


def on_one_line(text: str) -> str:
    """Spell out the line breaks and control codes that a value from a user's file may hold."""
    return "".join(repr(c)[1:-1] if _is_control(c) else c for c in text)


def _is_control(c: str) -> bool:
    return c < " " or "\x7f" <= c <= "\x9f" or "\ud800" <= c <= "\udfff" or c in "\ufffe\uffff"
