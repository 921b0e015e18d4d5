"""Section 4 of Wu et al. (2019), on any labelled query log."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

import click
import numpy as np
from matplotlib.figure import Figure

from benchmarks import report
from pan_profiler._util.settings import flatten
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.evaluation.crossval import SystemScores, cross_validate, opened
from pan_profiler.evaluation.folds import SplitDesign
from pan_profiler.evaluation.measures import macro_f
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text.tokenizers import get_tokenizer
from pan_profiler.training.fitting import fit
from pan_profiler.training.recipe import Recipe, Resources, embeddings_for
from reproduce import common, published

METHODS = ("svm", "lr", "lasso", "fasttext", "cnn", "lstm", "han", "hura")
RATIOS = (0.1, 0.5, 1.0)
TEST_SHARE = 0.2
ABLATIONS = {
    "no attention": ("word_attention", "query_attention"),
    "word attention only": ("query_attention",),
    "query attention only": ("word_attention",),
    "no CNN": ("word_cnn", "query_cnn"),
    "word CNN only": ("query_cnn",),
    "query CNN only": ("word_cnn",),
}

_WORDS_SHOWN = 12


@click.command()
@click.argument("log", type=click.Path(path_type=Path))
@click.option("--repeats", type=click.IntRange(1), default=3)
@click.option("--paper-size", is_flag=True, help="Run HURA with --preset paper.")
@click.option("--encoding", default="utf-8")
@common.options
def main(
    log: Path,
    repeats: int,
    paper_size: bool,
    encoding: str,
    output: Path,
    cache: Path,
    jobs: int,
    quick: bool,
) -> None:
    """The data's statistics, Tables 2 and 3, Figures 5 to 7, and the words of section 4.4."""
    sizes, resources = common.QUICK if quick else {}, Resources(jobs=jobs, cache=cache)
    # For a fair comparison HURA gets the other networks' inputs and training, and no lexicon.
    like_baselines = {} if paper_size else flatten(common.recipe("han", "default").config)

    def hura(*switched_off: str) -> Recipe:
        preset = "paper" if paper_size else "default"
        return common.recipe(
            "hura", preset, like_baselines, sizes, dict.fromkeys(switched_off, False)
        )

    systems = {method: common.recipe(method, "default", sizes) for method in METHODS} | {
        "hura": hura()
    }
    ablations = {name: hura(*off) for name, off in ABLATIONS.items()} | {"hura": hura()}
    ratios = RATIOS[1:] if quick else RATIOS
    with opened(log, ReadOptions(encoding=encoding), cache) as labelled:
        (data,) = labelled.sets.values()
        _statistics(data)
        compared = cross_validate(
            labelled,
            systems,
            SplitDesign(repeats=repeats, ratios=ratios, test_share=TEST_SHARE),
            resources,
        )
        design = SplitDesign(repeats=repeats, test_share=TEST_SHARE)
        ablated = cross_validate(labelled, ablations, design, resources).results
        default = cross_validate(
            labelled, {"hura": common.recipe("hura", "default", sizes)}, design, resources
        ).results
        words = _attended_words(systems["hura"], data, resources)

    report.save(
        {"compared": compared.results, "ablated": ablated, "default": default}, output / "hura.json"
    )
    traits = [trait.name for trait in data.traits if not trait.numeric]
    for trait in traits:
        _table(compared.results, trait, ratios)
    rows = [[r.system, *(common.percent(r.measures[trait]) for trait in traits)] for r in ablated]
    rows.append(
        [
            "hura as shipped, with its lexicon",
            *(common.percent(default[0].measures[t]) for t in traits),
        ]
    )
    report.table("Figures 6 and 7: accuracy without each part", ["Model", *traits], rows)
    _figures(common.find(compared.results, "hura"), ablated, traits, output)
    report.table("Section 4.4: common words by their attention", ["Attention", "Words"], words)
    print(f"\nOne split, {TEST_SHARE:.0%} held out; repeats: {repeats}.", *compared.notes)


def _statistics(data: TrainingSet) -> None:
    tokenize = get_tokenizer("tweet")
    queries, words = np.sum(
        [(len(queries), sum(len(tokenize(q)) for q in queries)) for queries in data], axis=0
    )
    rows = [
        ["Users", f"{len(data):,}"],
        ["Queries a user", f"{queries / len(data):.1f}"],
        ["Words a query", f"{words / queries:.2f}"],
    ]
    for number, trait in enumerate(data.traits):
        labels = data.labelled(number)[1]
        rows += (
            [f"{trait.name}: {c}", f"{(labels == i).sum():,}"] for i, c in enumerate(trait.classes)
        )
    report.table("The data", ["Statistic", "Value"], rows)


def _table(results: Sequence[SystemScores], trait: str, ratios: Sequence[float]) -> None:
    rows = []
    for method in METHODS:
        by_ratio = [common.find(results, method, ratio).measures for ratio in ratios]
        paper = published.HURA_ACCURACY.get(trait, {}).get(method, ())
        scores = (
            common.percent(measures[name])
            for measures in by_ratio
            for name in (trait, macro_f(trait))
        )
        rows.append([method, *scores, " / ".join(f"{x:.1f}" for x in paper) or "-"])
    columns = [f"{ratio:.0%} {name}" for ratio in ratios for name in ("accuracy", "macro-F")]
    report.table(f"Tables 2 and 3: {trait}", ["Method", *columns, "Paper's accuracy"], rows)


def _figures(
    full: SystemScores, ablated: Sequence[SystemScores], traits: Sequence[str], output: Path
) -> None:
    figure = Figure(figsize=(4.5 * len(traits), 6), layout="constrained")
    for (top, bottom), trait in zip(
        figure.subplots(2, len(traits), squeeze=False).T, traits, strict=True
    ):
        matrix = full.confusion[trait]
        counts = np.array([list(row.values()) for row in matrix.values()])
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        top.imshow(shares, cmap="Blues", vmin=0, vmax=1.3)
        for (row, column), share in np.ndenumerate(shares):
            top.text(column, row, f"{share:.2f}", ha="center", va="center")
        top.set_xticks(range(len(matrix)), list(matrix), parse_math=False)
        top.set_yticks(range(len(matrix)), list(matrix), parse_math=False)
        top.set(title=f"Confusion: {trait}", xlabel="Predicted", ylabel="True")
        rows = (
            [name, *(f"{share:.2f}" for share in row)]
            for name, row in zip(matrix, shares, strict=True)
        )
        report.table(f"Figure 5: {trait}, as shares of each true class", ["True", *matrix], rows)

        summaries = [result.measures[trait] for result in ablated]
        bottom.errorbar(
            [100 * s.mean for s in summaries],
            [r.system for r in ablated],
            xerr=[100 * (s.deviation or 0) for s in summaries],
            fmt="o",
            capsize=3,
        )
        bottom.set(title=f"Ablations: {trait}", xlabel="Accuracy (%)")
    figure.savefig(output / "hura.png", dpi=100)


def _attended_words(recipe: Recipe, data: TrainingSet, resources: Resources) -> list[list[str]]:
    """Ranked by a word's mean weight in test users' queries, against an even share of each."""
    training, test = map(data.subset, data.split(TEST_SHARE, resources.seed))
    method = fit(recipe, training, embeddings_for(recipe, training, resources), resources).members[
        0
    ]
    weights, users = defaultdict(list), defaultdict(set)
    for user, texts in enumerate(test):
        for text in method.explain(texts)[0].texts:
            for word, weight in text.pieces:
                weights[word].append(weight * len(text.pieces))
                users[word].add(user)
    shared = [
        word for word, ids in users.items() if len(ids) >= max(len(test) / 20, 2) and word.isalpha()
    ]
    ranked = sorted(shared, key=lambda word: -fmean(weights[word]))
    return [
        ["most", ", ".join(ranked[:_WORDS_SHOWN])],
        ["least", ", ".join(ranked[::-1][:_WORDS_SHOWN])],
    ]


if __name__ == "__main__":
    main()
