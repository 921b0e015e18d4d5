"""Options that several commands take."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from pan_profiler._util import outputs
from pan_profiler._util.system import available_cores, check_device
from pan_profiler.api.choices import (
    EDITIONS,
    LOG_LAYOUTS,
    METHODS,
    PRESETS,
    TOKENIZERS,
    Genre,
    usual_name,
)
from pan_profiler.errors import UsageError

Callback = Callable[..., None]


class _Checked(click.ParamType):  # type: ignore[type-arg]
    """A name that the library checks, and spells in its usual way."""

    name = "text"

    def __init__(self, check: Callable[[str], str]) -> None:
        self._check = check

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> str:
        try:
            return self._check(value)
        except UsageError as error:
            self.fail(str(error), param, ctx)


PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, dir_okay=False)
METHOD = _Checked(usual_name)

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


def _model_or_none(ctx: click.Context, param: click.Parameter, value: str | None) -> str | None:
    """TIRA passes `none` where there is no earlier run."""
    return None if value and value.lower() == "none" else value


def training(callback: Callback) -> Callback:
    """Adds what `train` and `crossval` share. `--tokenizer` becomes one of the `settings`."""

    @wraps(callback)
    def collected(tokenizer: str | None, settings: dict[str, str], **arguments: Any) -> None:
        callback(settings=settings | ({"tokenizer": tokenizer} if tokenizer else {}), **arguments)

    return _together(
        click.option(
            "-i",
            "--input",
            "corpus",
            type=PATH,
            required=True,
            multiple=True,
            help="A corpus, a table of posts or a query log, with labels. Repeatable.",
        ),
        click.option(
            "--method",
            "methods",
            type=METHOD,
            multiple=True,
            metavar="METHOD",
            help=f"One of {', '.join(METHODS)}, or a blend such as stack+hura. Repeatable.  "
            "[default: stack]",
        ),
        click.option(
            "--preset",
            type=click.Choice(PRESETS),
            default="default",
            help="Start from our settings, or from those of the method's paper.",
        ),
        click.option(
            "--set",
            "settings",
            multiple=True,
            metavar="KEY=VALUE",
            callback=parse_pairs,
            help="Change a setting. `info --settings` lists them. Repeatable.",
        ),
        click.option(
            "--embeddings",
            type=PATH,
            help="Take word vectors from fastText's .bin or .vec, or from a model, and train none.",
        ),
        click.option(
            "--tokenizer",
            type=click.Choice(TOKENIZERS),
            help="How to split texts into words.  [default: tweet]",
        ),
        click.option(
            "--seed",
            type=click.IntRange(0, 2**31),
            default=0,
            metavar="N",
            help="The seed of all random choices.  [default: 0]",
        ),
        click.option(
            "--truth",
            type=PATH,
            multiple=True,
            help="A file of labels, if the corpus has none. Give one, or one for each -i.",
        ),
        click.option("--balanced", is_flag=True, help="Count every class the same, however rare."),
        click.option(
            "--trait",
            "traits",
            multiple=True,
            metavar="NAME[:class|:number]",
            help="Train only this trait, which may be a column of the input. Repeatable.",
        ),
    )(collected)


def drawings(callback: Callback) -> Callback:
    """Adds `--report`, `--figure` and `--force`, and checks both files before the work."""

    @wraps(callback)
    def checked(**arguments: Any) -> None:
        outputs.check_output(arguments["report"], outputs.PAGE, force=arguments["force"])
        outputs.check_output(arguments["figure"], outputs.FIGURE, force=arguments["force"])
        callback(**arguments)

    return _together(
        click.option("--report", type=FILE, help="Write an HTML page with all tables and plots."),
        click.option("--figure", type=FILE, help="Write the plots as one .svg, .pdf or .png."),
        force,
    )(checked)


truth_elsewhere = click.option(
    "--truth", type=PATH, help="A file of labels, if the corpus has none."
)
truth = click.option(
    "-t", "--truth", type=PATH, required=True, help="A file of labels, or a corpus that has one."
)
force = click.option("--force", is_flag=True, help="Replace a file that you wrote or edited.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print the whole result as JSON.")
scheduler = click.option(
    "--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers."
)
model = click.option(
    "-m",
    "-r",
    "--model",
    metavar="FOLDER",
    callback=_model_or_none,
    help="A model folder, or `general`.  [default: the bundled model of tweets]",
)
method = click.option(
    "--method",
    type=METHOD,
    metavar="METHOD",
    help="One of the model's methods, or a blend of them.  [default: stack, if the model has it]",
)
min_texts = click.option(
    "--min-texts",
    type=click.IntRange(0),
    default=1,
    metavar="N",
    help="Flag authors who have fewer texts.  [default: 1]",
)
hardware = _together(
    click.option(
        "--jobs",
        type=click.IntRange(1),
        default=lambda: min(available_cores(), _MOST_DEFAULT_JOBS),
        metavar="N",
        help=f"How many cores to use.  [default: all, up to {_MOST_DEFAULT_JOBS}]",
    ),
    click.option(
        "--device",
        type=_Checked(check_device),
        metavar="auto|cpu|cuda[:N]",
        default="auto",
        show_default=True,
        help="Where neural networks run.",
    ),
)


_READING_OPTIONS = (
    click.option(
        "--lang", metavar="CODE", help="Read only this language, or take the input to be in it."
    ),
    click.option(
        "--edition",
        type=click.Choice(list(map(str, EDITIONS)), case_sensitive=False),
        metavar="EDITION",
        help="PAN's edition, by its year or its name, such as 2017 or celebrity-2019.",
    ),
    click.option("--encoding", default="utf-8", show_default=True, help="The encoding of tables."),
    click.option(
        "--truth-encoding",
        metavar="TEXT",
        help="The encoding of the labels.  [default: --encoding]",
    ),
    click.option(
        "--layout",
        type=click.Choice(LOG_LAYOUTS, case_sensitive=False),
        help="The layout of a log that has no header and is not recognised.",
    ),
    click.option(
        "--author-id",
        metavar="ID",
        help="The id to give the author of a table that holds one person's posts.",
    ),
    click.option(
        "--user-column",
        metavar="COLUMN",
        help="The column of authors: its name, its number from 1, or a path such as user.id_str.",
    ),
    click.option("--text-column", metavar="COLUMN", help="The column of texts."),
    click.option(
        "--query-column", metavar="COLUMN", help="The column of texts, if they are search queries."
    ),
    click.option("--time-column", metavar="COLUMN", help="The column of dates and times."),
    click.option(
        "--time-format", metavar="FORMAT", help="How times are written, such as '%d/%m/%Y %H:%M'."
    ),
    click.option(
        "--genre",
        type=click.Choice(get_args(Genre), case_sensitive=False),
        help="What a table holds. Repeated queries are left out, and so are reposts.",
    ),
    click.option("--keep-retweets", is_flag=True, help="Read reposts and forwards too."),
    click.option(
        "--literal",
        multiple=True,
        metavar="VALUE",
        help="A real value that looks like a missing one, such as -99 or NA. Repeatable.",
    ),
)


def reading(callback: Callback) -> Callback:
    """Add the options for reading a corpus, and pass them as one dict of keywords, `options`."""

    @wraps(callback)
    def collected(**arguments: Any) -> None:
        from pan_profiler.api.arguments import Reading

        options = {name: arguments.pop(name) for name in Reading.__annotations__}
        options = {name: value for name, value in options.items() if value not in (None, ())}
        callback(options=options, **arguments)

    return _together(*_READING_OPTIONS)(collected)
