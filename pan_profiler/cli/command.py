"""What every command shares: how it prints its result, its warnings and errors, and its status."""

import io
import json
import logging
import shlex
import sys
import traceback
from collections.abc import Iterator, Sized
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import click

from pan_profiler._util import progress
from pan_profiler._util.workers import head_start
from pan_profiler.api.results import Result, typed_as
from pan_profiler.errors import ProfilerError, UsageError

_FILES_A_JOB = 200
FAILED, WRONG_USAGE, PARTLY_DONE, INTERRUPTED = 1, 2, 3, 130

_TYPED = "pan_profiler.command_line"
_READING = "Options for reading files, which most files do not need"


class OrderedCommands(click.Group):
    """Lists its commands in the order in which they were given, so the main ones come first."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


class Command(click.Command):
    """A command that reports errors as sentences, and refuses two values for one option."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.short_help = (self.help or "").partition("\n\n")[0]  # or click would cut it short
        self.params.append(
            click.Option(["--verbose"], is_flag=True, help="Show an error's traceback.")
        )

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """List the command's own options first, and those for reading files after them."""
        from pan_profiler.api.arguments import Reading

        sections: dict[str, list[tuple[str, str]]] = {"Options": [], _READING: []}
        for param in self.get_params(ctx):
            if record := param.get_help_record(ctx):
                is_for_reading = param.name in Reading.__annotations__
                sections[_READING if is_for_reading else "Options"].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        ctx.meta[_TYPED] = shlex.join(["pan-profiler", str(ctx.info_name), *typed])
        rest = super().parse_args(ctx, args)
        for name, values in self._repeated(typed).items():
            if len(distinct := dict.fromkeys(values)) > 1:
                given = " and ".join(map(repr, distinct))
                ctx.fail(f"{name} takes one value, and was given {given}.")
        return rest

    def _repeated(self, args: list[str]) -> dict[str, tuple[str, ...]]:
        """All values of the options that take one. click keeps the last, so this parses again."""
        options = [param for param in self.params if isinstance(param, click.Option)]
        copies: list[click.Parameter] = [
            click.Option([*option.opts, f"option{number}"], multiple=True, is_flag=option.is_flag)
            for number, option in enumerate(options)
        ]
        given = click.Command(None, params=copies).make_context(None, args, resilient_parsing=True)
        return {
            option.opts[0]: given.params[f"option{number}"] or ()
            for number, option in enumerate(options)
            if not (option.multiple or option.is_flag)
        }

    def invoke(self, ctx: click.Context) -> Any:
        verbose = ctx.params.pop("verbose") or ctx.find_root().params.get("verbose")
        try:
            with _reporting(), typed_as(ctx.meta[_TYPED]):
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
    """End with status 3 if any author was left out."""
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


def print_result(result: Result, as_json: bool = False) -> None:
    """Print a result for a program or for a person."""
    click.echo(json.dumps(result.to_json(), indent=1) if as_json else str(result))


def save_drawings(result: Result, report: Path | None, figure: Path | None) -> None:
    """Write the page and the figure that were asked for. `options.drawings` has checked both."""
    if report:
        result.report(report, force=True)
    if figure:
        result.save_figure(figure, force=True)


def start_workers_early(source: Path, jobs: int) -> None:
    """A large PAN corpus is sure to need workers, which can then start beside this process."""
    enough = _FILES_A_JOB * jobs
    files = chain(source.glob("*.xml"), source.glob("*/*.xml"))
    if jobs > 1 and len(list(islice(files, enough))) == enough:
        modules = ["pan_profiler.predict.writing"]
        click.get_current_context().with_resource(head_start(jobs - 1, modules))
