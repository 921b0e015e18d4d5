"""`stack` as it trains on a large corpus, here on invented authors with `small_corpus` off."""

import random

import pytest

from pan_profiler import ProfilerClassifier

COMMON = ["weather", "dinner", "station", "music", "garden", "holiday"]


def by_frequency(label, rng):
    """Everyone uses every word, so only counts tell the classes apart."""
    return [*COMMON, "tea", "coffee", *[label] * rng.randint(8, 12)]


def by_presence(label, rng):
    """The telling word comes once, among others repeated at random."""
    return [label, *(word for word in COMMON for _ in range(rng.choice([1, 200])))]


@pytest.mark.parametrize("words", [by_frequency, by_presence])
def test_stack_takes_counts_or_presence_as_the_corpus_needs(words):
    rng, labels = random.Random(0), ["tea", "coffee"] * 40
    authors = [[f"x {word} x" for word in words(label, rng)] for label in labels]
    model = ProfilerClassifier(settings={"small_corpus": 0}).fit(authors[:60], labels[:60])
    assert model.predict(authors[60:]).tolist() == labels[60:]

    once, often = model.predict_proba([authors[0] + ["x tea x"] * n for n in (1, 50)])
    assert (once != pytest.approx(often)) == (words is by_frequency)
