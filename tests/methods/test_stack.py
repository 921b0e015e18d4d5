"""`stack` as it trains on a large corpus, here on invented authors with `small_corpus` off."""

import json
import random
from itertools import islice

import numpy as np
import pytest

from pan_profiler import ProfilerClassifier, load
from tests.helpers import FIXTURES

COMMON = ["weather", "dinner", "station", "music", "garden", "holiday"]


def by_frequency(label, rng):
    """Everyone uses every word, so only counts tell the classes apart."""
    return [*COMMON, "tea", "coffee", *[label] * rng.randint(8, 12)]


def by_presence(label, rng):
    """The telling word comes once, among others repeated at random."""
    return [label, *(word for word in COMMON for _ in range(rng.choice([1, 200])))]


@pytest.mark.parametrize("words", [by_frequency, by_presence])
def test_stack_learns_from_counts_and_from_presence(words):
    rng, labels = random.Random(0), ["tea", "coffee"] * 40
    authors = [[f"x {word} x" for word in words(label, rng)] for label in labels]
    model = ProfilerClassifier(settings={"small_corpus": 0}).fit(authors[:60], labels[:60])
    assert model.predict(authors[60:]).tolist() == labels[60:]


def noise(count, rng):
    """Authors of made-up words, which a model can memorise but which say nothing of anyone else."""
    words = ["".join(rng.choices("abcdefghijklmnop", k=6)) for _ in range(2000)]
    return [[" ".join(rng.choices(words, k=8)) for _ in range(5)] for _ in range(count)]


@pytest.mark.parametrize("small_corpus", [0, 500])
def test_labels_that_text_cannot_predict_give_chance(small_corpus):
    """If a fold's labels reached its own scores, the blend would learn to trust the members."""
    authors = noise(300, random.Random(0))
    model = ProfilerClassifier(settings={"small_corpus": small_corpus})
    model.fit(authors[:200], ["tea", "coffee"] * 100)
    assert np.abs(model.predict_proba(authors[200:]) - 0.5).mean() < 0.1


def test_a_released_model_on_presence_scores_as_it_did():
    model = load(folder := FIXTURES / "model-v1-presence")
    for case in json.loads((folder / "expected.json").read_bytes()):
        prediction = model.profile(case["texts"])
        scores = prediction.probabilities["drink"] | prediction.probabilities["team"]
        scores["mood"] = prediction.labels["mood"]
        assert scores == pytest.approx(case["scores"], abs=1e-5)


def with_habit(label, rng):
    """As many words and posts for all. Only how evenly the words are spread differs."""
    words = iter(" ".join(noise(1, rng)[0]).split())
    lengths = [8] * 5 if label == "steady" else [2, 2, 2, 2, 32]
    return [" ".join(islice(words, length)) for length in lengths]


@pytest.mark.parametrize("small_corpus", [0, 500])
def test_habits_tell_what_no_ngram_does(small_corpus):
    rng, labels = random.Random(0), ["steady", "varied"] * 60
    authors = [with_habit(label, rng) for label in labels]
    accuracy = {
        habits: ProfilerClassifier(settings={"small_corpus": small_corpus, "habits": habits})
        .fit(authors[:80], labels[:80])
        .score(authors[80:], labels[80:])
        for habits in (False, True)
    }
    assert accuracy[False] < 0.75
    assert accuracy[True] > 0.9
