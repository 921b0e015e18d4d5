from typing import TYPE_CHECKING

import click

from pan_profiler.cli.command import Command

if TYPE_CHECKING:
    from pan_profiler.model.folder import ModelFolder
    from pan_profiler.model.manifest import Entry


@click.command(cls=Command)
@click.argument("model", required=False)
@click.option("--settings", is_flag=True, help="Also list each method's settings.")
def info(model: str | None, settings: bool) -> None:
    """Describe a model folder, or list the bundled models and describe the default."""
    from pan_profiler.model.choice import find_model, named_models
    from pan_profiler.model.folder import ModelFolder
    from pan_profiler.model.manifest import format_version, read_manifest

    folder = ModelFolder.open(find_model(model))
    for entry in folder.entries:
        folder.check(entry)
    size = _size(folder, *(name for entry in folder.entries for name in entry.files))
    click.echo(f"{folder.path.resolve()}\nFormat version {format_version(folder.path)}, {size}")
    for entry in folder.entries:
        _describe(folder, entry)
        for single in (entry.members or [entry]) if settings else ():
            for name, value in single.config.items():
                shown = str(value).lower() if isinstance(value, bool) else value
                click.echo(f"  --set {name}={shown}")
    if model is None:
        click.echo("\nBundled models:\n  the default, described above")
        for name, path in named_models().items():
            entries = read_manifest(path)
            languages = ", ".join(dict.fromkeys(entry.lang for entry in entries))
            traits = ", ".join(dict.fromkeys(t.name for entry in entries for t in entry.traits))
            click.echo(f"  -m {name}: {traits} in {languages}. See `pan-profiler info {name}`.")


def _describe(folder: "ModelFolder", entry: "Entry") -> None:
    source = f"PAN {entry.edition}" if entry.edition else entry.trained_on
    size = _size(folder, entry.weights) if entry.weights else "a blend"
    if entry.embeddings:
        size += f" and {_size(folder, entry.embeddings)} of embeddings"
    click.echo(
        f"\n{entry.lang} {entry.method}: {entry.authors:,} authors ({source}), seed "
        f"{entry.seed}, {size}"
    )
    for trait in entry.traits:
        values = "{:g} to {:g}".format(*trait.range) if trait.range else ", ".join(trait.classes)
        click.echo(f"  {trait.name}: {values}")
    for corpus in entry.corpora:
        labels = ", ".join(corpus.traits)
        click.echo(f"  trained on {corpus.name} ({corpus.authors:,} authors; {labels})")
    if entry.balanced:
        click.echo("  balanced: every class counts the same")
    if not entry.calibration:
        click.echo("  not calibrated by length: train it again for intervals and every flag")


def _size(folder: "ModelFolder", *names: str) -> str:
    arrays = (array for name in set(names) for array in folder.arrays(name).values())
    return f"{sum(array.nbytes for array in arrays) / 1e6:.1f} MB"
