"""What every command shares: warnings on stderr, errors as sentences, and the exit status."""

import io
import logging
import sys
import traceback
from collections.abc import Iterator, Sized
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from pan_profiler import progress
from pan_profiler.errors import ProfilerError, UsageError

FAILED, WRONG_USAGE, PARTLY_DONE, INTERRUPTED = 1, 2, 3, 130


class Command(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params.append(
            click.Option(["--verbose"], is_flag=True, help="Show an error's traceback.")
        )

    def invoke(self, ctx: click.Context) -> Any:
        verbose = ctx.params.pop("verbose") or ctx.find_root().params.get("verbose")
        try:
            with _reporting():
                return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except (ProfilerError, OSError, MemoryError, KeyboardInterrupt) as error:
            if verbose:
                traceback.print_exc()
            message, status = _describe(error)
            click.echo(" ".join([message, *getattr(error, "__notes__", ())]), err=True)
            ctx.exit(status)


def exit_if_partial(failures: Sized) -> None:
    if len(failures):
        click.echo("Some authors were left out. Each is named above, with the reason.", err=True)
        click.get_current_context().exit(PARTLY_DONE)


def _describe(error: BaseException) -> tuple[str, int]:
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted.", INTERRUPTED
    if isinstance(error, MemoryError):
        return "Error: Out of memory. Try fewer --jobs, or smaller settings.", FAILED
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"Error: {place}{error.strerror or error}.", FAILED
    return f"Error: {error}", WRONG_USAGE if isinstance(error, UsageError) else FAILED


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr)


@contextmanager
def _reporting() -> Iterator[None]:
    logger, handler = logging.getLogger("pan_profiler"), _Stderr()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # labels that the terminal cannot show
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        stack.callback(logger.removeHandler, handler)
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        if sys.stderr.isatty():
            from pan_profiler.cli.bars import Bars

            stack.enter_context(progress.shown_by(Bars().task))
        yield
