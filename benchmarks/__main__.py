from collections.abc import Callable
from pathlib import Path

import click

from benchmarks import accuracy, celebrity, plot, reading, scale, speed, stages, training
from pan_profiler.system import available_cores
from pan_profiler.training.recipe import Resources

_AGAINST_PEERS = (*accuracy.CONTESTS, "training", "speed", "plot")
_TIMINGS: dict[str, Callable[[Path, Path], None]] = {
    "celebrity": celebrity.run,
    "speed": speed.run,
    "stages": stages.run,
    "training": training.tweets,
    "training-networks": training.networks,
    "training-blogs": training.blogs,
    "training-many-blogs": training.many_blogs,
}
_TABLES: dict[str, Callable[[Path, float], None]] = {
    "aol": scale.log,
    "reading-logs": reading.logs,
    "reading-posts": reading.long_posts,
}
_FOLDER = click.Path(path_type=Path, file_okay=False)


@click.command()
@click.argument(
    "parts", nargs=-1, type=click.Choice([*accuracy.CONTESTS, *_TIMINGS, *_TABLES, "plot", "scale"])
)
@click.option("--data", type=_FOLDER, default="data", help="Holds pan17, pan15 and blog-log.")
@click.option(
    "--work", type=_FOLDER, default="build/benchmarks", help="For results and synthetic data."
)
@click.option(
    "--cache", type=_FOLDER, default="build/cache", help="For embeddings and finished folds."
)
@click.option(
    "--jobs", type=click.IntRange(1), default=available_cores(), help="For the accuracy parts."
)
@click.option(
    "--share", type=click.FloatRange(0, min_open=True), default=1, help="Of the tables' full size."
)
def main(
    parts: tuple[str, ...], data: Path, work: Path, cache: Path, jobs: int, share: float
) -> None:
    """Run some benchmarks, or all those against a peer. Run nothing else meanwhile."""
    work.mkdir(parents=True, exist_ok=True)
    resources = Resources(jobs=jobs, cache=cache)
    for part in parts or _AGAINST_PEERS:
        if part in accuracy.CONTESTS:
            accuracy.run(part, data, work, resources)
        elif part in _TIMINGS:
            _TIMINGS[part](data, work)
        elif part in _TABLES:
            _TABLES[part](work, share)
        else:
            {"plot": plot.run, "scale": scale.corpora}[part](work)


if __name__ == "__main__":
    main()
