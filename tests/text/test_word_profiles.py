"""Word profiles, on invented words."""

import random

import numpy as np
import pytest

from pan_profiler.text.word_profiles import WordProfiles, shifts
from tests import invented

WORDS = [invented.marker("word", number) for number in range(100)]
EVEN, TILTED = np.full(100, 0.01), np.repeat([0.016, 0.004], 50)


def authors(count, rates, length=100, seed=0):
    rng = random.Random(seed)
    return [[" ".join(rng.choices(WORDS, rates, k=length))] for _ in range(count)]


def profiles_of(*corpora):
    texts = [author for corpus in corpora for author in corpus]
    corpus = np.repeat(range(len(corpora)), list(map(len, corpora)))
    targets = np.where(corpus == 0, 0, np.nan)[:, None]
    return WordProfiles.of(texts, corpus, targets)


def distances(profiles, group):
    moved = shifts(profiles.count(group), np.ones(len(group)), profiles.frequencies)
    return np.linalg.norm(moved, axis=1)


@pytest.mark.parametrize(("count", "length"), [(500, 100), (300, 8), (30, 100)])
def test_the_distance_is_hellingers_however_little_a_group_wrote(tmp_path, count, length):
    profiles = profiles_of(authors(600, EVEN), authors(500, TILTED))
    far, near = distances(profiles, authors(count, TILTED, length, seed=1))
    assert far == pytest.approx(np.linalg.norm(np.sqrt(EVEN) - np.sqrt(TILTED)), abs=0.04)
    assert near < 0.06
    assert profiles.labelled.tolist() == [[600], [0]]


def test_a_word_needs_five_authors():
    corpus = [["common rare " * 50]] * 4 + [["Common"]]
    profiles = WordProfiles.from_arrays(profiles_of(corpus).arrays())
    counts = profiles.count([["common COMMON rare"], [], ["rare"] * 400])
    assert counts.tolist() == [[2, 1], [0, 0], [0, 255]]
    assert WordProfiles.from_arrays({}) is None
