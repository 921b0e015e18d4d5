"""Write a self-contained HTML page. Jinja escapes every value, and the page may fetch nothing."""

from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from pan_profiler._util.system import replacing
from pan_profiler.reports.tables import figure


def write_page(template: str, path: Path, **values: object) -> None:
    """Fill a template of `templates/`. The page replaces `path` only when it is whole."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = figure
    path.parent.mkdir(parents=True, exist_ok=True)
    with (
        replacing(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(
            environment.get_template(template).generate(version="", signature="", **values)
        )
