"""An author's habits. All the texts are invented."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pan_profiler.text.habits import HABITS, Samples, sample_texts

TEXTS = [
    "@ann are you coming?",
    "Rain at 10:15 https://a.example/1",
    "RAIN at 11:40 https://a.example/2",
    "so  tired\nof this #monday",
]


def habits(*authors):
    return Samples.of([sample_texts(texts, 32) for texts in authors]).habits()


def test_habits_are_shares_of_texts_and_words():
    found = dict(zip(HABITS, habits(TEXTS)[0], strict=True))
    expected = {
        "log of texts": np.log(4),
        "mean log length": np.log([4, 4, 4, 5]).mean(),
        "distinct texts": 3 / 4,
        "distinct words": 13 / 17,
        "texts with link": 2 / 4,
        "texts with line_break": 1 / 4,
        "texts with question": 1 / 4,
        "texts starting with handle": 1 / 4,
        "texts ending with hashtag": 1 / 4,
        "words with number": 2 / 17,
    }
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_masking_links_handles_and_hashtags_changes_no_habit():
    masked = [
        "#USER# are you coming?",
        "Rain at 10:15 #URL#",
        "RAIN at 11:40 HTTPURL",
        "so  tired\nof this #HASHTAG#",
    ]
    np.testing.assert_allclose(*habits(TEXTS, masked))


def test_a_sample_is_spread_over_all_the_texts_and_has_no_blank_one():
    assert sample_texts([*map(str, range(100))], 4) == [b"0", b"25", b"50", b"75"]
    assert sample_texts([" \n", "a" * 999, "\ud800"], 4) == [b"a" * 280, b"?"]


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.lists(st.text("a@#1 \n\0é😀.", max_size=12), max_size=5), max_size=4))
def test_an_authors_habits_do_not_depend_on_the_others(authors):
    authors = [TEXTS, *(texts for texts in authors if sample_texts(texts, 32))]
    together = habits(*authors)
    assert np.isfinite(together).all()
    np.testing.assert_allclose(together, np.vstack(list(map(habits, authors))), atol=1e-6)
