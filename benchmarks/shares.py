"""`shares` with labels, on real authors whom the model has not seen.

Each draw labels other authors of one file. Coverage is of the file's own share or mean, and errors
are compared with those of the labelled authors alone, on the same draws.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks import report
from benchmarks.labelled_files import LabelledFile, labelled_file, scored_corpus
from pan_profiler._util.arrays import Array
from pan_profiler.data import FLAG, ID, LANG, PROBABILITY, TEXT_COUNT, VERIFIED
from pan_profiler.errors import InputError
from pan_profiler.groups.population import Grouping
from pan_profiler.groups.shares import LiveModel, estimate_shares
from pan_profiler.predict.population import AuthorArrays, model_scores
from pan_profiler.training.cross_fitting import cross_fitted_scores

_LABELS, _OWN_LABELS = 200, 100
_DRAWS, _OWN_DRAWS, _DRAWS_BY_CLASS = 400, 60, 20
_CORPORA = ("pan17", "blogs", "essays", "press", "parliament")
_SPLITS = {"pan17": "variety", "blogs": "industry"}
_CLASS = {"gender": "female", "party": "Democrat"}
"""The class whose share is measured."""
_FIGURES = ["Coverage", "Width", "Error", "Ratio"]

Trial = tuple[bool, float, float, float]
"""Whether the interval holds the truth, its width, the error, and the error of the labels alone."""


def run(data: Path, cache: Path) -> None:
    """Print the tables of `docs/groups.md` for labelled samples."""
    logging.getLogger("pan_profiler").setLevel(logging.ERROR)  # a warning would repeat in each draw
    files = {name: labelled_file(name, data, cache) for name in _CORPORA}
    rows = [[name, *row] for name, file in files.items() for row in _random_labels(file)]
    report.table(f"{_DRAWS} draws of {_LABELS} labels", ["Corpus", "Trait", *_FIGURES], rows)
    header = ["Case", *_FIGURES]
    report.table("Another tool's labels of gender, on blogs", header, _other_tools(files["blogs"]))
    rows = [row for name, by in _SPLITS.items() for row in _by_group(files[name], by)]
    report.table("Groups, differences and weights", header, rows)
    rows = [row for name in ("blogs", "press") for row in _blank_rows(name, files[name])]
    report.table("A third of the rows blank", header, rows)
    rows = [_by_class(name, files[name], data, cache) for name in ("pan17", "blogs", "essays")]
    report.table("100 women and 100 men, as by-class", ["Corpus", *_FIGURES], rows)
    report.table("Refusals", ["Labels", "Refused", "Draws"], _refusals(files["pan17"]))


def _values(file: LabelledFile, trait: str) -> Array:
    labels = file.truth[trait]
    return np.asarray(labels == _CLASS[trait] if trait in _CLASS else labels, float)


def _estimates(
    file: LabelledFile,
    labels: pd.DataFrame,
    traits: Sequence[str],
    grouping: Grouping | None = None,
    model: LiveModel | None = None,
) -> pd.DataFrame:
    """The rows of the numbers, and of the classes that are measured."""
    three = file.scores, labels, file.columns
    table = estimate_shares(*three, traits, grouping or Grouping(), model=model)[0]
    return table[table["class"].isna() | table["class"].isin(_CLASS.values())]


def _trial(figures: Sequence[float], true: float, alone: float) -> Trial:
    value, low, high = figures
    return low <= true <= high, high - low, abs(value - true), abs(alone - true)


def _figures(row: "pd.Series") -> list[float]:
    return [row["share"], row["low"], row["high"]]


def _cells(trials: Sequence[Trial]) -> list[str]:
    coverage, width, error, alone = np.mean(trials, axis=0)
    return [f"{coverage:.3f}", f"{width:.3f}", f"{error:.3f}", f"{error / alone:.2f}"]


def _random_labels(file: LabelledFile, draws: int = _DRAWS) -> Iterator[list[str]]:
    rng, trials = np.random.default_rng(0), defaultdict(list)
    for _ in range(draws):
        rows = file.draw(rng, _LABELS)
        for _, row in _estimates(file, file.labels(rows, file.traits), file.traits).iterrows():
            values = _values(file, row["trait"])
            trials[row["trait"]].append(_trial(_figures(row), values.mean(), values[rows].mean()))
    return ([trait, *_cells(own)] for trait, own in trials.items())


def _other_tools(file: LabelledFile) -> Iterator[list[str]]:
    """The tool is simulated: it gives each author's true gender with a set probability."""
    is_woman, rng = _values(file, "gender") > 0, np.random.default_rng(1)
    for case, accuracy in {"Right 9 times in 10": 0.9, "Random": 0.5, "Reversed": 0.1}.items():
        said = np.where(is_woman ^ (rng.random(len(file)) > accuracy), "female", "male")
        scores = file.scores[[ID, LANG, TEXT_COUNT, FLAG]].assign(gender=said)
        ((_, *cells),) = _random_labels(replace(file, scores=scores), 2 * _DRAWS)
        yield [case, *cells]


def _by_group(file: LabelledFile, by: str) -> Iterator[list[str]]:
    """Women's share in each group, its difference from the first, and their share of the posts."""
    rng, trials = np.random.default_rng(0), defaultdict(list)
    values, groups = _values(file, "gender"), file.truth[by].to_numpy()
    posts, reference = file.scores[TEXT_COUNT].to_numpy(), groups[0]
    true = pd.Series(values).groupby(groups).mean()
    for _ in range(_DRAWS // 2):
        labels = file.labels(rows := file.draw(rng, _LABELS), ["gender"])
        alone = pd.Series(values[rows]).groupby(groups[rows]).mean()
        table = _estimates(file, labels, ["gender"], Grouping([by], versus=reference))
        for name, row in table.set_index("group").iterrows():
            trials[f"Each {by}"].append(_trial(_figures(row), true[name], alone[name]))
            if name != reference:
                figures = row[["difference", "difference_low", "difference_high"]].tolist()
                gaps = (means[name] - means[reference] for means in (true, alone))
                trials[f"`--versus` one {by}"].append(_trial(figures, *gaps))
        if np.ptp(posts) > posts.mean():
            row = _estimates(file, labels, ["gender"], Grouping(weight="n_texts")).iloc[0]
            means = (np.average(values[own], weights=posts[own]) for own in (slice(None), rows))
            trials["`--weight n_texts`"].append(_trial(_figures(row), *means))
    return ([case, *_cells(own)] for case, own in trials.items())


def _blank_rows(name: str, file: LabelledFile) -> Iterator[list[str]]:
    """Each man is 50 times as likely to be left blank as each woman."""
    rng, values, trials = np.random.default_rng(0), _values(file, "gender"), []
    for _ in range(_DRAWS):
        labels = file.labels(rows := file.draw(rng, _LABELS), ["gender"])
        odds = np.where(values[rows], 1, 50)
        blank = rng.choice(_LABELS, _LABELS // 3, replace=False, p=odds / odds.sum())
        labels.loc[labels.index[blank], "gender"] = np.nan
        row = _estimates(file, labels, ["gender"]).iloc[0]
        trials.append(_trial(_figures(row), values.mean(), np.delete(values[rows], blank).mean()))
    yield [f"`{name}`", *_cells(trials)]


def _thinned(file: LabelledFile, women: float, rng: np.random.Generator) -> LabelledFile:
    """The file with only so many of one gender that women have this share."""
    sides = [np.flatnonzero(_values(file, "gender") == side) for side in (1, 0)]
    size = min(len(sides[0]) / women, len(sides[1]) / (1 - women))
    counts = round(size * women), round(size * (1 - women))
    kept = [rng.permutation(rows)[:count] for rows, count in zip(sides, counts, strict=True)]
    return file.take(np.sort(np.concatenate(kept)))


def _half_and_half(file: LabelledFile, rng: np.random.Generator) -> pd.DataFrame:
    sides = [np.flatnonzero(_values(file, "gender") == side) for side in (1, 0)]
    rows = np.concatenate([rng.permutation(side)[: _LABELS // 2] for side in sides])
    return file.labels(rows, ["gender"]).drop(columns=[PROBABILITY, VERIFIED])


def _by_class(name: str, whole: LabelledFile, data: Path, cache: Path) -> list[str]:
    corpus, rng, trials = scored_corpus(name, data, cache), np.random.default_rng(0), []
    for women in (0.2, 0.4, 0.6, 0.8):
        file = _thinned(whole, women, rng)
        texts = [corpus.texts[row] for row in file.rows]
        arrays = AuthorArrays.of(corpus.predictor, texts, corpus.raw.take(file.rows))
        model = LiveModel({"gender": [model_scores(corpus.predictor, 0, arrays, "en")]}, True)
        for _ in range(_DRAWS_BY_CLASS):
            row = _estimates(file, _half_and_half(file, rng), ["gender"], model=model).iloc[0]
            trials.append(_trial(_figures(row), _values(file, "gender").mean(), 0.5))
    return [f"`{name}`", *_cells(trials)]


def _refusals(whole: LabelledFile) -> Iterator[list[object]]:
    """How often labels that record no draw are refused, among tweeters who are 20% women."""
    rng = np.random.default_rng(0)
    file = _thinned(whole, 0.2, rng)

    def random_sample() -> pd.DataFrame:
        labels = file.labels(file.draw(rng, _LABELS), ["gender"])
        return labels.drop(columns=[PROBABILITY, VERIFIED])

    cases: list[tuple[str, Callable[[], pd.DataFrame], int]] = [
        ("100 women and 100 men", lambda: _half_and_half(file, rng), _DRAWS // 2),
        ("A simple random sample", random_sample, 5 * _DRAWS // 2),
    ]
    for case, draw, draws in cases:
        refused = 0
        for _ in range(draws):
            try:
                _estimates(file, draw(), ["gender"])
            except InputError:
                refused += 1
        yield [case, refused, draws]


def own_trait(data: Path) -> None:
    """The share of Democrats in Congress, learnt from the labels with no model."""
    logging.getLogger("pan_profiler").setLevel(logging.ERROR)
    by_author = pd.read_csv(data / "more-genres/press.csv").groupby("author")
    texts, truth = by_author["text"].agg(list), by_author[["party", "chamber"]].first()
    authors = pd.DataFrame({ID: texts.index, LANG: "en", TEXT_COUNT: 1, FLAG: ""})
    file = LabelledFile(authors, truth.reset_index(drop=True), np.arange(len(authors)))
    values, rows_of = _values(file, "party"), []
    designs = {"Simple": np.zeros(len(file)), "`--by chamber`": truth["chamber"].to_numpy()}
    for design, strata in designs.items():
        rng, trials = np.random.default_rng(0), []
        members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        size = _OWN_LABELS // len(members)
        probabilities = np.repeat([size / len(own) for own in members], size)
        for _ in range(_OWN_DRAWS):
            rows = np.concatenate([rng.choice(own, size, replace=False) for own in members])
            given = file.truth["party"].where(file.truth.index.isin(rows))
            with TemporaryDirectory() as scratch:
                learnt = cross_fitted_scores(
                    list(texts.index), given, lambda ids: map(texts.get, ids), Path(scratch)
                )
            labels = file.labels(rows, ["party"], probabilities)
            row = _estimates(replace(file, scores=authors.join(learnt)), labels, ["party"]).iloc[0]
            alone = np.average(values[rows], weights=1 / probabilities)
            trials.append(_trial(_figures(row), values.mean(), alone))
        rows_of.append([design, *_cells(trials)])
    report.table(f"press: {_OWN_DRAWS} draws of {_OWN_LABELS} labels", ["Draw", *_FIGURES], rows_of)
