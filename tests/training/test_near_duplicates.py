"""People who recur under two ids, in invented posts whose labels are coin flips."""

import random

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pan_profiler
from pan_profiler.data import Trait
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.training.near_duplicates import count_near_duplicates, find_clusters, fingerprint
from tests.invented import marker

WORDS = [marker("noise", number) for number in range(600)]


def posts(seed, count=10):
    rng = random.Random(seed)
    return [" ".join(rng.choices(WORDS, k=10)) for _ in range(count)]


def clusters_among(*authors):
    return count_near_duplicates(find_clusters([fingerprint(texts) for texts in authors]))


def merged(people=60, seed=0):
    """Two downloads, which have eight of each person's twelve posts in common."""
    rng = random.Random(seed)
    return pd.DataFrame(
        {"author": f"{download}-{person}", "text": text, "coin": coin}
        for person, coin in enumerate(rng.choices(["heads", "tails"], k=people))
        for download in (0, 2)
        for text in posts(1000 * seed + person, 12)[download : download + 10]
    )


OWN = posts(0)
QUOTE = "the early bird may get the worm, but the second mouse gets the cheese"


@pytest.mark.parametrize(
    "other",
    [
        OWN[::-1],
        OWN[:5] + posts(1, 5),
        OWN[:1],
        OWN + posts(1, 90),
        [f" {text.upper().replace(' ', '  ')}!" for text in OWN],
    ],
    ids=["reordered", "half", "contained", "containing", "respelt"],
)
def test_near_duplicates(other):
    assert clusters_among(OWN, posts(2), other) == 2


@pytest.mark.parametrize(
    "authors",
    [
        [["good morning"]] * 2,
        [["google"]] * 50,
        [["good morning", "thank you", "lol", "google"]] * 3,
        [[QUOTE]] * 50,
        [[QUOTE, *posts(1)], [QUOTE, *posts(2)]],
        [OWN, OWN[:3] + posts(1, 7)],
        [["\N{GRINNING FACE}", "..."], ["!!!"], []],
    ],
)
def test_strangers(authors):
    assert clusters_among(*authors) == 0


def test_many_near_copies_are_one_group():
    copies = [random.Random(seed).sample(OWN, 9) for seed in range(40)]
    groups = find_clusters([fingerprint(texts) for texts in [*copies, posts(1)]])
    assert np.bincount(groups).tolist() == [40, 1]


def test_one_who_only_quotes_does_not_chain_those_who_quote_too():
    assert clusters_among([QUOTE], *([QUOTE, *posts(seed)] for seed in range(5))) == 2


def test_a_short_match_counts_only_in_a_corpus_of_near_duplicates():
    people, short = [posts(seed) for seed in range(20)], [["cork ferry"]] * 2
    assert clusters_among(*people, *short) == 0
    assert clusters_among(*people, *people, *short) == 42


def training_set(twins):
    rows = np.arange(len(twins))
    traits = (Trait("coin", ("heads", "tails")),)
    return TrainingSet([], rows, traits, rows[:, None] % 2.0, None, clusters=np.array(twins))


@given(
    st.lists(st.integers(0, 12), min_size=2, max_size=40), st.floats(0.05, 0.5), st.integers(0, 9)
)
def test_no_split_parts_near_duplicates(twins, share, seed):
    data = training_set([*twins, 13])
    assert len({*zip(data.clusters, data.folds(4, seed), strict=True)}) == len({*data.clusters})
    rest, held = (set(data.clusters[rows]) for rows in data.split(share, seed))
    assert rest
    assert held
    assert rest.isdisjoint(held)


def test_folds_stay_stratified_and_only_near_duplicates_move():
    plain, paired = training_set(range(80)), training_set([*range(20), *range(60)])
    folds = paired.folds(4, 0)
    assert folds[40:].tolist() == plain.folds(4, 0)[40:].tolist()
    assert np.ptp(np.bincount(2 * folds + np.arange(80) % 2)) <= 2


@pytest.mark.parametrize("design", [{"folds": 3}, {"split": 0.5}])
def test_crossval_keeps_near_duplicates_together_and_counts_them(design):
    result = pan_profiler.crossval(merged(), traits=["coin"], lang="en", no_cache=True, **design)
    coin = result.results[0].traits["coin"]
    assert coin.accuracy < 0.68
    assert result.to_json()["twins"] == {"en": 120}
    assert "120 authors are near-duplicates, in 60 clusters" in str(result)
    low, high = coin.accuracy_interval
    assert high - low == pytest.approx(1.96 / np.sqrt(coin.authors / 2), rel=0.15)


@pytest.mark.parametrize("method", ["stack", "svm"])
def test_near_duplicates_do_not_make_a_model_confident(tmp_path, method):
    model = pan_profiler.train(merged(), tmp_path / "m", method=method, traits=["coin"], lang="en")
    heads = model.predict(merged(20, seed=1))["coin:heads"]
    assert abs(heads - 0.5).mean() < 0.12


def test_one_id_in_two_corpora_stays_in_one_fold():
    first = merged(6).query("author < '2'")
    second = first.assign(text=posts(99, len(first)))
    options = {"traits": ["coin"], "lang": "en", "method": "random", "no_cache": True}
    assert pan_profiler.crossval([first, second], folds=2, **options).twins == {"en": 12}
    with pytest.raises(pan_profiler.ProfilerError, match="or 6 with near-duplicates as one"):
        pan_profiler.crossval([first, second], folds=7, **options)


def timelines(accounts, parts):
    """Each account, cut into parts that share no post. It has friends of its own."""
    rng = random.Random(0)
    return pd.DataFrame(
        {
            "author": f"{account}-{part}",
            "text": f"{text} @friend{account}x{rng.randrange(20)}",
            "coin": coin,
        }
        for account, coin in enumerate(rng.choices(["heads", "tails"], k=len(accounts)))
        for part in range(parts if accounts[account] else 1)
        for text in posts(100 * account + part, 30)
    )


@pytest.mark.parametrize(
    ("accounts", "twins"), [([True] * 70, 210), ([True] * 10 + [False] * 150, 0)]
)
def test_the_parts_of_a_timeline_stay_in_one_fold_where_most_authors_are_such(accounts, twins):
    options = {"traits": ["coin"], "lang": "en", "folds": 3, "no_cache": True}
    result = pan_profiler.crossval(timelines(accounts, 3), **options)
    assert result.twins == {"en": twins}
    assert result.results[0].measures["coin"].mean < 0.7
