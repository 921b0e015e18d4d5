"""The mathematics of `stack`, on random matrices."""

import numpy as np
import pytest
from scipy import sparse

from pan_profiler.methods.stack import members


def test_the_solver_agrees_with_the_closed_form(monkeypatch):
    monkeypatch.setattr(members, "_TOLERANCE", 1e-6)
    rng, ridge = np.random.default_rng(0), 0.3
    values = (rng.random((50, 30)) < 0.3).astype(np.float32)
    squares, inverse_norms = rng.random((50, 2), np.float32), rng.random((30, 2), np.float32)
    targets = rng.random((30, 3), np.float32)
    training = np.stack([np.arange(30) % 3 > 0, np.ones(30)], axis=1).astype(np.float32)
    features = members.Features(np.arange(50), sparse.csr_array(values), counts=False)

    scores, weights, intercept = members.solve(
        features, squares, inverse_norms, targets, training, ridge
    )

    for fold, rows in enumerate(training.T.astype(bool)):
        design = values.T * np.sqrt(squares[:, fold]) * inverse_norms[:, [fold]]
        design -= design[rows].mean(axis=0)
        normal = design[rows].T @ design[rows] + ridge * np.eye(50)
        exact = design @ np.linalg.solve(normal, design[rows].T @ targets[rows])
        assert scores[:, fold] == pytest.approx(exact, abs=1e-3)
    assert values.T @ weights * inverse_norms[:, -1:] + intercept == pytest.approx(exact, abs=1e-3)
