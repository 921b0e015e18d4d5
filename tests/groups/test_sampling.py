"""The design of a sample, on invented ids and groups."""

from collections import Counter

import numpy as np
import pytest

from pan_profiler.groups import sampling
from pan_profiler.groups.sampling import Design, Record

IDS = [f"u{number}" for number in range(120)]
GROUPS = {
    "apart": {id_: [("a" if n < 80 else "b" if n < 110 else "c",)] for n, id_ in enumerate(IDS)},
    "months": {
        id_: [(str(month),) for month in range(4) if n % (month + 2) == 0] or [("4",)]
        for n, id_ in enumerate(IDS)
    },
    "threads": {id_: [(str(n % 50),), (f"topic {n % 7}",)] for n, id_ in enumerate(IDS)},
}
DRAWS = 400


def groups_of(by, per):
    return GROUPS[by[0]] if by else dict.fromkeys(IDS, ((),))


def used_rows(design, units, population, labelled):
    records = [Record(design, order, unit) for order, unit in enumerate(units, 1)]
    ids = [unit.id for unit in units]
    return sampling.verify(records, ids, ids[:labelled], population, groups_of)[0]


def drawn(seed, by, labelled=None):
    return used_rows(*sampling.draw(Design(seed), IDS, groups_of, 40, by), IDS, labelled)


def extended(seed, by, labelled=None):
    """Drawn from two thirds of the authors, extended for one group, and then for them all."""
    first = [id_ for number, id_ in enumerate(IDS) if number % 3]
    design, units = sampling.draw(Design(seed), first, groups_of, 16, by)
    for population, size, only in ((first, 22, {("b",)}), (IDS, 60, ())):
        held = [unit.id for unit in units]
        design, units = sampling.draw(
            design, population, groups_of, size, ["apart"], only=only, held=held
        )
        assert set(held) <= {unit.id for unit in units}
    return used_rows(design, units, IDS, labelled)


@pytest.mark.parametrize(
    ("sample", "by", "labelled"),
    [
        (drawn, ["months"], None),
        (drawn, ["threads"], None),
        (drawn, ["apart"], 20),
        (drawn, ["months"], 20),
        (extended, [], None),
        (extended, ["months"], 50),
    ],
)
def test_weighed_by_their_probabilities_the_rows_stand_for_every_author_once(sample, by, labelled):
    weights = np.zeros((DRAWS, len(IDS)))
    for seed in range(DRAWS):
        probabilities = sample(seed, by, labelled)
        weights[seed] = [1 / probabilities.get(id_, np.inf) for id_ in IDS]
    weights *= len(IDS) / weights.sum(axis=1, keepdims=True)
    errors = weights.std(axis=0) / np.sqrt(DRAWS)
    assert (abs(weights.mean(axis=0) - 1) < 4 * errors + 0.03).all()
    for group in ("a", "b", "c"):
        members = [GROUPS["apart"][id_] == [(group,)] for id_ in IDS]
        assert weights[:, members].mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("by", [[], ["apart"], ["months"], ["threads"]])
def test_a_draw_has_the_size_that_is_asked_for_and_holds_a_smaller_one(by):
    samples = [sampling.draw(Design(1), IDS, groups_of, size, by)[1] for size in (1, 7, 30, 120)]
    assert list(map(len, samples)) == [1, 7, 30, 120]
    assert {unit.id for unit in samples[1]} < {unit.id for unit in samples[2]}
    assert {unit.probability for unit in samples[3]} == {1}


def test_groups_that_do_not_overlap_have_their_exact_sampling_fractions():
    assert Counter(drawn(0, ["apart"]).values()) == {15 / 80: 15, 15 / 30: 15, 1: 10}


def test_the_random_numbers_are_those_of_the_stored_sheets():
    assert sampling.random_number(0, "user001") == 0.822324813097
    assert sampling.random_number(7, "zoë") == 0.909625646896
