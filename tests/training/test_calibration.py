"""Probabilities and intervals hold for authors who wrote little, on invented noisy corpora."""

import random

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import pan_profiler
from pan_profiler import ProfilerClassifier
from pan_profiler._util.penalised_regression import PenalisedRegression, Prior
from pan_profiler.model.calibration import truncations
from pan_profiler.model.folder import ModelFolder
from tests import invented
from tests.helpers import run, table

WORDS = [invented.marker("word", number) for number in range(400)]


def noisy_author(rng, drink, age, texts):
    """A word in twenty leans to the drink, and one in ten to the age. The rest say nothing."""

    def word():
        if (chance := rng.random()) < 0.05:
            return invented.marker(drink if rng.random() < 0.8 else "either", rng.randrange(8))
        if chance < 0.07:
            return invented.marker(rng.choice(["tea", "coffee"]), rng.randrange(8))
        if chance < 0.17:
            return invented.marker(f"age{round(rng.gauss(age, 12) / 10)}", 0)
        return rng.choice(WORDS)

    return [" ".join(word() for _ in range(rng.randint(4, 12))) for _ in range(texts)]


def people(count, texts, seed, tea_share=0.5):
    rng = random.Random(seed)
    labels = [
        ("tea" if n < tea_share * count else "coffee", round(rng.uniform(20, 60), 1))
        for n in range(count)
    ]
    return [(f"u{n}", *row, noisy_author(rng, *row, texts)) for n, row in enumerate(labels)]


def write(folder, authors):
    rows = "".join(f"{id_}\t{text}\n" for id_, _, _, texts in authors for text in texts)
    invented.write(folder / "log.tsv", "user\ttext\n" + rows)
    truth = "".join(f"{id_}\t{drink}\t{years}\n" for id_, drink, years, _ in authors)
    invented.write(folder / "truth.tsv", "user\tdrink\tyears\n" + truth)
    return folder


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("noisy")
    return pan_profiler.train(write(folder / "corpus", people(500, 30, seed=0)), folder / "model")


@pytest.mark.parametrize("texts", [1, 4, 30])
def test_probabilities_and_intervals_hold_at_every_length(trained, tmp_path, texts):
    authors = people(1200, texts, seed=texts)
    by_id = {p.id: p for p in trained.profile_corpus(write(tmp_path, authors))}
    predictions = [by_id[id_] for id_, *_ in authors]
    tea = np.array([p.probabilities["drink"]["tea"] for p in predictions])
    is_tea = np.array([drink == "tea" for _, drink, _, _ in authors])
    assert tea.mean() == pytest.approx(0.5, abs=0.05)
    assert np.maximum(tea, 1 - tea).mean() == pytest.approx(
        ((tea > 0.5) == is_tea).mean(), abs=0.05
    )

    low, high = np.transpose([p.intervals["years"] for p in predictions])
    years = np.array([years for _, _, years, _ in authors])
    assert ((low <= years) & (years <= high)).mean() == pytest.approx(0.8, abs=0.06)
    assert (high - low).mean() < (34 if texts < 30 else 16)


def in_another_genre(texts, rng):
    """The same signs, in posts that are full of handles and of words that the model never saw."""
    slang = [invented.marker("slang", number) for number in range(30)]
    return [f"@{rng.choice(slang)} {text} {' '.join(rng.sample(slang, 4))} #tag" for text in texts]


def test_an_unfamiliar_author_gets_the_same_label_with_less_confidence(trained):
    rng, authors = random.Random(0), [texts for *_, texts in people(60, 30, seed=7)]
    folder = ModelFolder.open(trained.path)
    predictor = folder.predictor(folder.entries[0])

    def changes(authors):
        """To confidence, to a number's distance from the mean, and to the width of its interval."""
        raw, figures = predictor.raw_scores(authors), []
        for scores in (raw, raw.in_distribution()):
            drink, years = predictor.calibrated(scores)
            widths = np.diff(predictor.intervals(1, years[:, 0], scores))
            figures.append([drink.max(axis=1).mean(), np.abs(years - 40).mean(), widths.mean()])
            assert (drink.argmax(axis=1) == predictor.calibrated(raw)[0].argmax(axis=1)).all()
        return np.subtract(*figures)

    assert (np.abs(changes(authors)) < [0.003, 0.5, 2]).all()
    confidence, distance, width = changes([in_another_genre(texts, rng) for texts in authors])
    assert confidence < -0.01
    assert distance < -2
    assert width > 10


@pytest.mark.parametrize(("trait", "reaches"), [("age", True), ("years", False)])
def test_only_an_ages_interval_reaches_old_age_and_only_in_another_genre(tmp_path, trait, reaches):
    rng, authors = random.Random(0), people(150, 12, seed=4)
    posts = pd.DataFrame(
        {"user": id_, trait: round(18 + years / 6), "text": text}
        for id_, _, years, texts in authors
        for text in texts
    )
    model = pan_profiler.train(posts, tmp_path, lang="en", traits=[f"{trait}:number"])
    at_home = [texts for *_, texts in people(21, 12, seed=5)]
    away = [in_another_genre(texts, rng) for texts in at_home]
    highs = [
        np.median([model.profile(texts).intervals[trait][1] for texts in genre])
        for genre in (at_home, away)
    ]
    assert highs[0] < 31
    assert highs[1] > 60 if reaches else highs[1] <= posts[trait].max()


def test_an_answer_does_not_depend_on_who_else_is_in_the_file(trained, tmp_path):
    rng = random.Random(1)
    authors = [(*row, in_another_genre(texts, rng)) for *row, texts in people(3, 9, seed=8)]
    crowd = [(f"other{id_}", *rest) for id_, *rest in people(40, 20, seed=9)]
    alone, among = (
        {p.id: p for p in trained.profile_corpus(write(tmp_path / str(len(file)), file))}["u0"]
        for file in (authors[:1], crowd + authors)
    )
    assert alone.probabilities["drink"] == pytest.approx(among.probabilities["drink"], abs=1e-6)
    assert alone.intervals["years"] == pytest.approx(among.intervals["years"], abs=1e-4)


def test_repeating_a_text_adds_no_confidence(trained):
    text = f"{invented.marker('tea', 1)} {WORDS[0]} {WORDS[1]}"
    once, often = (trained.profile([text] * n).probabilities["drink"]["tea"] for n in (1, 200))
    assert often == pytest.approx(once, abs=0.1)


def test_balanced_training_recalls_a_rare_class(tmp_path):
    corpus = write(tmp_path / "corpus", people(400, 5, seed=1, tea_share=0.08))
    unseen = write(tmp_path / "unseen", people(200, 5, seed=2, tea_share=1))
    recalls = []
    for flags in ([], ["--balanced"]):
        run("train", "-i", corpus, "-o", tmp_path / "m", "--trait", "drink", *flags)
        run("predict", "-i", unseen, "-m", tmp_path / "m", "--scores", tmp_path / "s.csv")
        recalls.append(np.mean([r["drink"] == "tea" for r in table(tmp_path / "s.csv").values()]))
    assert recalls[0] + 0.2 < recalls[1]
    assert recalls[1] > 0.55
    assert "balanced" in run("info", tmp_path / "m").stdout


def test_shuffled_labels_give_no_confidence():
    authors = [texts for *_, texts in people(400, 10, seed=3)]
    labels = np.random.default_rng(0).permutation(["a", "b"] * 150)
    for method in ("stack", "svm"):
        chances = ProfilerClassifier(method).fit(authors[:300], labels).predict_proba(authors[300:])
        assert chances.max(axis=1).mean() < 0.6


def test_the_regression_is_logistic_regression():
    rng, count = np.random.default_rng(0), 4000
    log_odds = rng.normal(size=(count, 2))
    labels = rng.random(count) < 1 / (1 + np.exp(-(log_odds @ [1.5, 0.4] - 0.7)))
    evidence = np.stack([-log_odds / 2, log_odds / 2], axis=1)
    goals, ones = np.eye(2)[labels.astype(int)], np.ones(count)
    regression = PenalisedRegression(evidence, ones[:, None], goals, ones, np.zeros(2))
    (fitted,) = regression.solve(Prior(np.zeros(4), np.eye(4) / 1e4, np.full(4, -np.inf)))

    reference = LogisticRegression(C=1e6, tol=1e-8).fit(log_odds, labels)
    np.testing.assert_allclose(fitted[:2], reference.coef_[0], atol=1e-3)
    assert fitted[3] - fitted[2] == pytest.approx(reference.intercept_[0], abs=1e-3)


def test_a_few_long_posts_are_shortened_too():
    posts = [" ".join(random.Random(seed).choices(WORDS, k=900)) for seed in range(2)]
    draws = [list(truncations(posts, random.Random(seed))) for seed in range(5)]
    versions = [version for draw in draws for version in draw[1:]]
    lengths = [sum(map(len, version)) for version in versions]
    assert all(draw[0] == posts for draw in draws)
    assert all(min(sum(map(len, version)) for version in draw) < 200 for draw in draws)
    assert 2000 < max(lengths) < sum(map(len, posts))
    assert all(any(text in post for post in posts) for version in versions for text in version)


def test_real_short_authors_are_not_outvoted_by_truncated_long_ones():
    """Who writes little drinks tea, and no word tells it."""
    rng, labels = random.Random(0), ["tea", "coffee", "coffee"] * 50
    lengths = [rng.randint(1, 3) if label == "tea" else 60 for label in labels]
    authors = [[" ".join(rng.choices(WORDS, k=8)) for _ in range(count)] for count in lengths]
    model = ProfilerClassifier("svm").fit(authors[:120], labels[:120])
    assert model.score(authors[120:], labels[120:]) > 0.9
