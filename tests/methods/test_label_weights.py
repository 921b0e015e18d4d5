"""Where the text says nothing, the labels that weigh more win."""

import numpy as np
import pytest

from pan_profiler._util.settings import changed
from pan_profiler.data import Trait
from pan_profiler.embeddings.files import read_embeddings
from pan_profiler.methods import method_class
from pan_profiler.methods.base import Context
from pan_profiler.methods.training_set import TrainingSet
from tests import invented

TRAITS = (Trait("drink", ("tea", "coffee")), Trait("mood", range=(0, 1)))


@pytest.mark.parametrize(
    "method", ["dan", "hura", "fasttext", "svm", "lr", "lasso", "bow-forest", "subword-lr"]
)
def test_each_trait_follows_its_own_weights(method, tmp_path):
    labels = np.arange(40) % 2
    weights = np.stack([0.2 + 1.6 * labels, 1.8 - 1.6 * labels], axis=1)
    targets = np.stack([labels, labels], axis=1).astype(float)
    data = TrainingSet([["the day"]] * 40, np.arange(40), TRAITS, targets, tmp_path, weights)
    vectors = read_embeddings(invented.write(tmp_path / "w.vec", "the 1 0\nday 0 1\n"))
    kind = method_class(method)
    config = changed(kind.presets["default"], {"training.learning_rate": 0.02})

    drink, mood = kind.fit(config, data, Context(vectors)).scores([["the day"]])

    assert drink[0, 1] > 0.6
    assert mood[0, 0] < 0.3
