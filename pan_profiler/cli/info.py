from pathlib import Path

import click

from pan_profiler.cli import options as shared
from pan_profiler.cli.command import Command


@click.command(cls=Command)
@click.argument("model", type=shared.PATH, required=False)
@click.option("--settings", is_flag=True, help="Also list each method's settings.")
def info(model: Path | None, settings: bool) -> None:
    """Describe a model folder, or the bundled one."""
    from pan_profiler.model.folder import ModelFolder
    from pan_profiler.model.manifest import FORMAT_VERSION, bundled_folder

    folder = model or bundled_folder()
    opened = ModelFolder.open(folder)
    entries = opened.entries
    for entry in entries:
        opened.check(entry)
    sizes = {
        name: sum(array.nbytes for array in opened.arrays(name).values()) / 1e6
        for entry in entries
        for name in entry.files
    }
    click.echo(f"{folder.resolve()}\nFormat version {FORMAT_VERSION}, {sum(sizes.values()):.1f} MB")
    for entry in entries:
        source = f"PAN {entry.edition}" if entry.edition else entry.trained_on
        size = f"{sizes[entry.weights]:.1f} MB"
        if entry.embeddings:
            size += f" and {sizes[entry.embeddings]:.1f} MB of embeddings"
        click.echo(
            f"\n{entry.lang} {entry.method}: {entry.authors:,} authors ({source}), seed "
            f"{entry.seed}, {size}"
        )
        for trait in entry.traits:
            values = (
                "{:g} to {:g}".format(*trait.range) if trait.range else ", ".join(trait.classes)
            )
            click.echo(f"  {trait.name}: {values}")
        for name, value in entry.config.items() if settings else ():
            click.echo(f"  --set {name}={str(value).lower()}")
