"""Section 4 of Franco-Salvador et al. (2017), on PAN 2017."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import click
import numpy as np
from matplotlib.figure import Figure

from benchmarks import report
from pan_profiler._util.settings import changed, flatten
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.embeddings.skipgram import EmbeddingConfig
from pan_profiler.embeddings.vectors import Embeddings
from pan_profiler.evaluation.crossval import SystemScores, cross_validate, opened
from pan_profiler.evaluation.folds import SplitDesign
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.training.fitting import fit
from pan_profiler.training.recipe import Recipe, Resources, embeddings_for
from reproduce import common, published

TRAITS = ("variety", "gender")
BASELINES = ("random", "bow-forest", "skipgram-lr", "subword-lr")
DEPTHS = range(6)

# An epoch over single tweets has a hundred times the steps of one over authors.
_TWEET_EPOCHS = 1
_TWEET_FOLDS = 3

Results = Mapping[str, Sequence[SystemScores]]


@click.command()
@click.argument("corpus", type=common.FOLDER)
@click.option(
    "--test", type=common.FOLDER, help="The official test set with its truth, for Table 3."
)
@click.option("--full-size", default="", help="Languages whose embeddings have the paper's size.")
@click.option(
    "--subwords", type=common.FOLDER, help="A model of CORPUS, whose embeddings are reused."
)
@click.option("--folds", type=click.IntRange(2), default=10)
@common.options
def main(
    corpus: Path,
    test: Path | None,
    folds: int,
    full_size: str,
    subwords: Path | None,
    output: Path,
    cache: Path,
    jobs: int,
    quick: bool,
) -> None:
    """Figure 2, Table 2, the comparison of section 4.1 and, given a test set, Table 3."""
    design, afresh = SplitDesign(folds=2 if quick else folds), Resources(jobs=jobs, cache=cache)
    results, by_tweet, tested = {}, [], []
    with opened(corpus, ReadOptions(edition=2017), cache) as labelled:
        for lang, data in labelled.sets.items():
            systems = _systems(lang in full_size.split(",") and not quick, quick)
            reused = subwords and next(subwords.glob(f"{lang}/embeddings-*"), None)
            resources, one = (
                replace(afresh, embeddings=reused),
                replace(labelled, sets={lang: data}),
            )
            whole_words = {"skipgram-lr": systems.pop("skipgram-lr")}
            experiment = cross_validate(one, whole_words, design, afresh)
            results[lang] = [
                *experiment.results,
                *cross_validate(one, systems, design, resources).results,
            ]
            best = {trait: _best_depth(results[lang], trait) for trait in TRAITS}
            embeddings = embeddings_for(systems["dan 0"], data, resources)
            for trait, name in best.items():
                alone = _one_trait(data, trait)
                summed = _sum_of_tweets(systems[name], alone, design, embeddings, resources)
                joined = common.find(results[lang], name).measures[trait].runs[: len(summed)]
                by_tweet.append(
                    [
                        lang,
                        trait,
                        *(f"{100 * np.mean(np.array(x, float)):.1f}" for x in (joined, summed)),
                    ]
                )
            if test:
                recipes = {trait: systems[name] for trait, name in best.items()}
                tested += _table_3(recipes, data, test, lang, embeddings, resources)

    report.save(results, output / "dan.json")
    _figure_2(results, output / "dan-depth.png")
    _table_2(results)
    title = f"Section 4.1: accuracy on the first {min(_TWEET_FOLDS, design.folds)} folds"
    report.table(
        title, ["Language", "Trait", "Tweets joined", "Each classified, then summed"], by_tweet
    )
    if test:
        report.table("Table 3: the test set", ["Language", "Measure", "Ours", "Paper"], tested)
    print(f"\n{design.folds} folds.", *experiment.notes)


def _systems(full_size: bool, quick: bool) -> dict[str, Recipe]:
    default_size = {f"embeddings.{k}": v for k, v in flatten(EmbeddingConfig()).items()}

    def make(method: str, **changes: object) -> Recipe:
        no_ngrams = {"embeddings.buckets": 0} if method == "skipgram-lr" else {}
        return common.recipe(
            method,
            "paper",
            {} if full_size else default_size,
            common.QUICK if quick else {},
            no_ngrams,
            changes,
        )

    return {m: make(m) for m in BASELINES} | {f"dan {n}": make("dan", layers=n) for n in DEPTHS}


def _best_depth(results: Sequence[SystemScores], trait: str) -> str:
    return max(
        (f"dan {n}" for n in DEPTHS),
        key=lambda name: common.find(results, name).measures[trait].mean,
    )


def _one_trait(data: TrainingSet, name: str) -> TrainingSet:
    column = [trait.name for trait in data.traits].index(name)
    return replace(data, traits=(data.traits[column],), targets=data.targets[:, [column]])


def _sum_of_tweets(
    recipe: Recipe,
    data: TrainingSet,
    design: SplitDesign,
    embeddings: Embeddings | None,
    resources: Resources,
) -> list[float]:
    """Accuracies when each tweet is an instance, and an author's probabilities are summed."""
    authors = list(data)
    owner = np.repeat(np.arange(len(authors)), list(map(len, authors)))
    source = [[tweet] for tweet in chain.from_iterable(authors)]
    tweets = TrainingSet(
        source, np.arange(len(source)), data.traits, data.targets[owner], data.scratch
    )
    recipe = replace(recipe, config=changed(recipe.config, {"training.epochs": _TWEET_EPOCHS}))
    accuracies = []
    for split in islice(design.splits(data, 1, resources.seed), _TWEET_FOLDS):
        held = np.isin(owner, split.test)
        predictor = fit(recipe, tweets.subset(np.flatnonzero(~held)), embeddings, resources)
        sums = np.zeros((len(authors), data.traits[0].width))
        np.add.at(sums, owner[held], predictor.scores(list(tweets.subset(np.flatnonzero(held))))[0])
        accuracies.append(float(np.mean((sums.argmax(axis=1) == data.targets[:, 0])[split.test])))
    return accuracies


def _figure_2(results: Results, path: Path) -> None:
    figure, rows = Figure(figsize=(8, 3), layout="constrained"), []
    for axes, trait in zip(figure.subplots(1, 2), TRAITS, strict=True):
        for (lang, in_lang), marker in zip(results.items(), "os^D", strict=False):
            means = [100 * common.find(in_lang, f"dan {n}").measures[trait].mean for n in DEPTHS]
            axes.plot(DEPTHS, means, marker=marker, label=lang)
            rows.append([trait, lang, *(f"{mean:.1f}" for mean in means)])
        axes.set(title=trait, xlabel="Hidden layers", ylabel="Accuracy (%)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=110)
    report.table(
        "Figure 2: accuracy by hidden layers", ["Trait", "Language", *map(str, DEPTHS)], rows
    )


def _table_2(results: Results) -> None:
    rows = []
    for trait in TRAITS:
        for method in (*BASELINES, "dan"):
            rows.append([trait, method])
            for lang, in_lang in results.items():
                name = _best_depth(in_lang, trait) if method == "dan" else method
                depth = f", depth {name.split()[1]}" if method == "dan" else ""
                ours = common.percent(common.find(in_lang, name).measures[trait])
                rows[-1].append(f"{ours}{depth} ({published.dan_crossval(trait, method, lang)})")
    report.table(
        "Table 2: cross-validation, and the paper's in brackets",
        ["Trait", "Method", *results],
        rows,
    )


def _table_3(
    recipes: Mapping[str, Recipe],
    data: TrainingSet,
    test: Path,
    lang: str,
    embeddings: Embeddings | None,
    resources: Resources,
) -> list[list[object]]:
    right = {}
    with opened(test, ReadOptions(lang, 2017), resources.cache) as labelled:
        for name, recipe in recipes.items():
            training, held = _one_trait(data, name), _one_trait(labelled.sets[lang], name)
            (scores,) = fit(recipe, training, embeddings, resources).scores(list(held))
            guesses = np.array(training.traits[0].classes)[scores.argmax(axis=1)]
            right[name] = (
                guesses == np.array(held.traits[0].classes)[held.targets[:, 0].astype(int)]
            )
    right["joint"] = np.all(list(right.values()), axis=0)
    return [
        [lang, k, f"{100 * v.mean():.1f}", published.dan_test(k, lang)] for k, v in right.items()
    ]


if __name__ == "__main__":
    main()
