"""The networks against their papers."""

import numpy as np
import pytest

import pan_profiler
from pan_profiler._util.settings import flatten
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import bundled_folder, read_manifest
from pan_profiler.training.recipe import make_recipes
from tests import invented
from tests.helpers import EXAMPLES, run, texts_of

TEXTS = ["we saw the unknownword", "today", f"a {invented.marker('male', 1)} again", "near some"]
TINY = {
    "embeddings.dim": 12,
    "embeddings.epochs": 2,
    "training.epochs": 3,
    "training.min_steps": 0,
    "training.learning_rate": 0.02,
}


def fitted(corpus, folder, method, preset, settings):
    pan_profiler.train(
        corpus, folder, method=method, preset=preset, settings=TINY | settings, traits=["variety"]
    )
    return ModelFolder.open(folder).predictor(read_manifest(folder)[0], "cpu").members[0]


def softmax(values):
    return np.exp(values) / np.exp(values).sum()


def hura_by_hand(method, texts):
    weights = {
        name.removeprefix("network0."): array.astype(float) for name, array in method.arrays.items()
    }

    def convolve(rows, name):  # equations 1 and 5
        if f"{name}.filters.weight" not in weights:
            return rows
        padded = np.pad(rows, [(1, 1), (0, 0)])
        windows = np.array([padded[i : i + 3].ravel() for i in range(len(rows))])
        return np.maximum(
            windows @ weights[f"{name}.filters.weight"].T + weights[f"{name}.filters.bias"], 0
        )

    def attention(rows, name):  # equations 2 and 3, or 6 and 7
        if f"{name}.score.0.weight" not in weights:
            return np.full(len(rows), 1 / len(rows))
        hidden = np.tanh(
            rows @ weights[f"{name}.score.0.weight"].T + weights[f"{name}.score.0.bias"]
        )
        return softmax(hidden @ weights[f"{name}.score.2.weight"][0])

    queries = []
    for words in map(str.split, texts):
        changes = weights["vectors.changes"][[method.embeddings.index.get(w, -1) for w in words]]
        contexts = convolve(method.embeddings.vectors(words) + changes, "word_cnn")
        queries.append(attention(contexts, "word_attention") @ contexts)  # equation 4
    contexts = convolve(np.array(queries), "query_cnn")
    alphas = attention(contexts, "query_attention")
    user = alphas @ contexts  # equation 8
    return softmax(
        weights["classifier.weight"] @ user + weights["classifier.bias"]
    ), alphas  # equation 9


@pytest.mark.parametrize(
    "off", [None, "word_cnn", "word_attention", "query_cnn", "query_attention"]
)
def test_hura_computes_equations_1_to_9(corpus, tmp_path, off):
    settings = {"filters": 7, "attention_units": 5} | ({off: False} if off else {})
    method = fitted(corpus, tmp_path / "m", "hura", "paper", settings)
    assert not any(f".{off}." in name for name in method.arrays)
    assert np.abs(method.arrays["network0.vectors.changes"]).max() > 0
    probabilities, alphas = hura_by_hand(method, TEXTS)
    np.testing.assert_allclose(
        method.scores([["we made"], TEXTS, ["the"]])[0][1], probabilities, atol=1e-5
    )
    np.testing.assert_allclose(
        [text.weight for text in method.explain(TEXTS)[0].texts], alphas, atol=1e-5
    )
    assert_torch_agrees(method, [["we made"], [" "], TEXTS])


def assert_torch_agrees(method, authors):
    """The network that is trained, and that a GPU runs, is the one that NumPy runs."""
    for batch in method.batches(authors):
        for ours, torchs in zip(method.outputs(batch), method.torch_outputs(batch), strict=True):
            np.testing.assert_allclose(ours, torchs, atol=2e-5)


@pytest.mark.parametrize("method", ["dan", "hura"])
def test_numpy_and_torch_agree_on_the_bundled_networks(method):
    folder = ModelFolder.open(bundled_folder())
    entry = next(e for e in folder.entries if (e.lang, e.method) == ("en", method))
    authors = [*texts_of(EXAMPLES / "tweets" / "en").values(), TEXTS * 900, ["so long " * 300]]
    assert_torch_agrees(folder.predictor(entry, "cpu").members[0], authors)


def test_the_loss_is_equation_10_over_the_labels_that_exist():
    import torch

    from pan_profiler.data import Trait
    from pan_profiler.methods.neural.training_loop import loss_of

    logits = np.random.default_rng(0).normal(size=(3, 3))
    by_hand = -np.log(softmax(logits[0])[2]) - 4 * np.log(softmax(logits[2])[0])
    targets, weights = torch.tensor([[2.0], [np.nan], [0.0]]), torch.tensor([[1.0], [1.0], [4.0]])
    loss = loss_of(torch.tensor(logits), targets, weights, [Trait("t", ("a", "b", "c"))])
    assert 3 * loss.item() == pytest.approx(by_hand, rel=1e-5)


def test_the_papers_dan_is_an_average_then_relu_layers(corpus, tmp_path):
    method = fitted(corpus, tmp_path / "m", "dan", "paper", {"embeddings.buckets": 300})
    hidden = method.embeddings.vectors(" ".join(TEXTS * 2 + ["the"]).split()).mean(axis=0)
    for layer in (0, 3, 6):
        hidden = (
            method.arrays[f"network0.{layer}.weight"] @ hidden
            + method.arrays[f"network0.{layer}.bias"]
        )
        assert len(hidden) == (3 if layer == 6 else 12)
        hidden = hidden if layer == 6 else np.maximum(hidden, 0)
    np.testing.assert_allclose(
        method.scores([TEXTS * 2 + ["The"]])[0][0], softmax(hidden), atol=1e-5
    )


@pytest.mark.parametrize(
    ("method", "given"),
    [
        (
            "dan",
            {
                "embeddings.dim": 300,
                "embeddings.window": 10,
                "embeddings.negatives": 20,
                "embeddings.epochs": 15,
                "embeddings.buckets": 2_000_000,
                "embeddings.min_n": 3,
                "embeddings.max_n": 6,
                "training.learning_rate": 0.001,
                "training.epochs": 100,
                "training.weight_decay": 0,
                "dropout": 0,
                "layers": 2,
                "per_trait": True,
            },
        ),
        (
            "hura",
            {
                "embeddings.dim": 200,
                "embeddings.buckets": 0,
                "fine_tune": True,
                "filters": 300,
                "window": 3,
                "attention_units": 300,
                "dropout": 0.2,
                "vector_dropout": 0.2,
                "training.optimizer": "rmsprop",
                "training.batch_size": 100,
                "lexicon": False,
                "training.holdout": 0.1,
                "training.patience": 3,
                "per_trait": True,
            },
        ),
    ],
)
def test_the_paper_presets_hold_the_papers_settings(method, given):
    assert given.items() <= flatten(make_recipes([method], "paper")[0].config).items()


def test_the_nltk_tokenizer_is_recorded_and_used(corpus, tmp_path, cache):
    flags = (
        "--method",
        "dan",
        "--tokenizer",
        "nltk",
        "--cache",
        cache,
        *invented.flags(invented.SMALL | {"training.min_steps": 0}),
    )
    run("train", "-i", corpus, "-o", tmp_path / "m", *flags)
    assert "tokenizer=nltk" in run("info", tmp_path / "m", "--settings").stdout
    fitted = ModelFolder.open(tmp_path / "m").predictor(read_manifest(tmp_path / "m")[0]).members[0]
    joined, apart = fitted.scores([["the 👍🏽🇳🇿 AT&T"], ["the 👍🏽 🇳🇿 AT & T"]])[0]
    assert joined == pytest.approx(apart, abs=1e-7)


@pytest.mark.parametrize("method", ["stack", "hura"])
def test_explanations_cover_every_word_with_weights_that_make_sense(tmp_path, cache, method):
    corpus = invented.write_pan(tmp_path / "c", invented.people([("female", "male")], count=40))
    settings = invented.SMALL | {"training.epochs": 2} if method == "hura" else {}
    pan_profiler.train(corpus, tmp_path / "m", method=method, settings=settings)
    fitted = ModelFolder.open(tmp_path / "m").predictor(read_manifest(tmp_path / "m")[0]).members[0]
    telling = invented.marker("male", 0)
    (evidence,) = fitted.explain(["we saw the", f"today really {telling} near some", "made a"])
    assert [len(text.pieces) for text in evidence.texts] == [3, 5, 2]
    if method == "hura":
        assert sum(text.weight for text in evidence.texts) == pytest.approx(1)
        assert [sum(w for _, w in text.pieces) for text in evidence.texts] == pytest.approx([1] * 3)
    else:
        assert max((w, word) for text in evidence.texts for word, w in text.pieces)[1] == telling
