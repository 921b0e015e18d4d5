"""Options that several commands take."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from pan_profiler.methods import METHODS, PRESETS
from pan_profiler.system import available_cores
from pan_profiler.text.tokenizers import TOKENIZERS

Callback = Callable[..., None]


class _Page(click.Path):
    """Only an HTML file, so that a slip of the hand replaces no input."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if Path(value).suffix.lower() not in (".html", ".htm"):
            self.fail(f"{value} must end in .html.", param, ctx)
        return super().convert(value, param, ctx)


PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, dir_okay=False)
PAGE = _Page(path_type=Path, dir_okay=False)
METHOD = click.Choice(list(METHODS), case_sensitive=False)

_MOST_DEFAULT_JOBS = 8


def _together(*options: Callable[[Callback], Callback]) -> Callable[[Callback], Callback]:
    def decorate(callback: Callback) -> Callback:
        for option in reversed(options):
            callback = option(callback)
        return callback

    return decorate


def parse_pairs(
    ctx: click.Context, param: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    pairs = {}
    for text in values:
        key, equals, value = text.partition("=")
        if not equals:
            raise click.BadParameter(f"{text!r} is not {param.metavar}.")
        pairs[key.strip().lower().replace("-", "_")] = value
    return pairs


def _model_or_bundled(ctx: click.Context, param: click.Parameter, value: str | None) -> Path:
    from pan_profiler.model.manifest import bundled_folder

    return Path(value) if value and value.lower() != "none" else bundled_folder()


def training(callback: Callback) -> Callback:
    """Adds what `train` and `crossval` share. `--tokenizer` becomes one of the `settings`."""

    @wraps(callback)
    def collected(tokenizer: str | None, settings: dict[str, str], **arguments: Any) -> None:
        callback(settings=settings | ({"tokenizer": tokenizer} if tokenizer else {}), **arguments)

    return _together(
        click.option(
            "-i", "--input", "corpus", type=PATH, required=True, help="A labelled corpus or log."
        ),
        click.option(
            "--method",
            "methods",
            type=METHOD,
            multiple=True,
            metavar="METHOD",
            help=f"Repeatable: {', '.join(METHODS)}.  [default: stack]",
        ),
        click.option(
            "--preset",
            type=click.Choice(PRESETS),
            default="default",
            help="The settings to start from.",
        ),
        click.option(
            "--set",
            "settings",
            multiple=True,
            metavar="KEY=VALUE",
            callback=parse_pairs,
            help="Change a setting. Repeatable.",
        ),
        click.option(
            "--embeddings", type=PATH, help="fastText's .bin or .vec, in place of training them."
        ),
        click.option(
            "--tokenizer",
            type=click.Choice(TOKENIZERS),
            help="For methods on words.  [default: tweet]",
        ),
        click.option(
            "--seed",
            type=click.IntRange(0, 2**31),
            default=0,
            metavar="N",
            help="Of all that is random.",
        ),
        truth_elsewhere,
        click.option(
            "--trait", "traits", multiple=True, metavar="NAME", help="Only this trait. Repeatable."
        ),
    )(collected)


truth_elsewhere = click.option("--truth", type=PATH, help="Labels kept outside the corpus.")
truth = click.option(
    "-t", "--truth", type=PATH, required=True, help="A truth file, or a corpus that has one."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."
)
model = click.option(
    "-m", "-r", "--model", metavar="FOLDER", callback=_model_or_bundled,
    help="A model folder. Without it, or with `none`, the bundled models.",
)  # fmt: skip
method = click.option(
    "--method",
    type=METHOD,
    metavar="METHOD",
    help="[default: the first of stack, hura, dan, ... that the model holds]",
)
hardware = _together(
    click.option(
        "--jobs",
        type=click.IntRange(1),
        default=lambda: min(available_cores(), _MOST_DEFAULT_JOBS),
        metavar="N",
        help=f"Cores to use.  [default: all, up to {_MOST_DEFAULT_JOBS}]",
    ),
    click.option(
        "--device",
        type=click.Choice(["auto", "cpu", "cuda"]),
        default="auto",
        show_default=True,
        help="Where networks run.",
    ),
)
