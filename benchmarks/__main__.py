"""The benchmarks by name. The manual names one beside each of its figures."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from benchmarks import (
    accuracy,
    celebrity,
    detector,
    encoder,
    flags,
    general,
    group_bots,
    groups,
    languages,
    lengths,
    near_duplicates,
    pan19,
    plot,
    reading,
    regression,
    scale,
    shares,
    shares_cost,
    sheets,
    speed,
    stages,
    training,
)
from pan_profiler._util.system import available_cores
from pan_profiler.training.recipe import Resources


@dataclass(frozen=True)
class _Options:
    data: Path
    work: Path
    cache: Path
    jobs: int
    share: float


def _contest(name: str, given: _Options) -> None:
    accuracy.run(name, given.data, given.work, Resources(jobs=given.jobs, cache=given.cache))


_PARTS: dict[str, Callable[[_Options], None]] = {
    **{name: partial(_contest, name) for name in accuracy.CONTESTS},
    "lengths": lambda given: lengths.run(given.data, given.cache),
    "flags": lambda given: flags.run(given.data, given.cache),
    "detector": lambda given: detector.tweets(given.data),
    "detector-corpora": lambda given: detector.corpora(given.data),
    "detector-cost": lambda given: detector.cost(given.data),
    "languages": lambda given: languages.run(given.data),
    "pan19": lambda given: pan19.run(given.data, given.work, given.jobs),
    "near-duplicates": lambda given: near_duplicates.accuracy(
        given.data, Resources(jobs=given.jobs, cache=given.cache)
    ),
    "near-duplicates-cost": lambda given: near_duplicates.cost(given.data),
    "groups": lambda given: groups.run(given.data, given.cache),
    "groups-lengths": lambda given: groups.lengths(given.data, given.cache),
    "groups-bots": lambda given: group_bots.run(given.data, given.cache),
    "shares": lambda given: shares.run(given.data, given.cache),
    "shares-own-trait": lambda given: shares.own_trait(given.data),
    "shares-saved": lambda given: shares_cost.saved(given.data, given.work),
    "shares-cost": lambda given: shares_cost.run(given.data, given.work, given.share),
    "shares-months": lambda given: shares_cost.months(given.data),
    "sheets": lambda given: sheets.run(given.data),
    "regress": lambda given: regression.run(given.data, given.cache),
    "general": lambda given: general.at_home(given.data, given.cache),
    "general-lead": lambda given: general.lead(given.data, given.cache),
    "genres": lambda given: general.away(given.data, given.cache),
    "encoder": lambda given: encoder.run(given.data, given.cache, given.jobs),
    "celebrity": lambda given: celebrity.run(given.data, given.work),
    "speed": lambda given: speed.run(given.data, given.work),
    "stages": lambda given: stages.run(given.data, given.work),
    "training": lambda given: training.tweets(given.data, given.work),
    "training-networks": lambda given: training.networks(given.data, given.work),
    "training-many-blogs": lambda given: training.many_blogs(given.data, given.work),
    "training-million": lambda given: training.million(given.data, given.work, given.share),
    "scale": lambda given: scale.corpora(given.work),
    "aol": lambda given: scale.log(given.work, given.share),
    "reading-logs": lambda given: reading.logs(given.work, given.share),
    "reading-shapes": lambda given: reading.shapes(given.work),
    "reading-posts": lambda given: reading.long_posts(given.work, given.share),
    "plot": lambda given: plot.run(given.work),
}
_AGAINST_PEERS = (*accuracy.CONTESTS, "training", "speed", "plot")
_FOLDER = click.Path(path_type=Path, file_okay=False)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option("--data", type=_FOLDER, default="data", help="Holds the corpora, each in a folder.")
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
    for folder in (work, cache):
        folder.mkdir(parents=True, exist_ok=True)
    for part in parts or _AGAINST_PEERS:
        _PARTS[part](_Options(data, work, cache, jobs, share))


if __name__ == "__main__":
    main()
