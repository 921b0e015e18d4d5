"""The method `encoder`, beyond what holds for every method."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import pan_profiler
from pan_profiler.errors import ModelError
from pan_profiler.methods.encoder.method import DEFAULT_ENCODER
from pan_profiler.methods.encoder.network import TextEncoder
from pan_profiler.methods.encoder.pretrained import pretrained_arrays
from tests import invented
from tests.helpers import contents, run
from tests.tiny_encoder import write_tiny_encoder


@pytest.fixture
def tiny(tmp_path):
    return write_tiny_encoder(tmp_path / "My Encoder")


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches an encoder."""
    texts, encode = [], TextEncoder.encode
    monkeypatch.setattr(
        TextEncoder, "encode", lambda self, batch: texts.extend(batch) or encode(self, batch)
    )
    return texts


def train(corpus, folder, encoder, *options, method="encoder", status=0):
    options = ["--method", method, "--set", f"encoder={encoder}", "--jobs", 1, *options]
    return run("train", "-i", corpus, "-o", folder, *options, status=status)


def test_vectors_are_the_mean_states_that_transformers_gives(tiny):
    model = transformers.AutoModel.from_pretrained(tiny).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny)

    def plain(text):
        with torch.no_grad():
            return model(**tokenizer(text, return_tensors="pt"))[0][0].mean(dim=0).numpy()

    encoder = TextEncoder(pretrained_arrays(str(tiny)), 512, "cpu", 1)
    short, empty, long = encoder.encode(["we saw the", "", "we " * 40 + "saw " * 40])
    np.testing.assert_allclose(short, [*plain("we saw the"), 3], atol=5e-3)
    assert not empty.any()
    halves = (plain("we " * 40) + plain("saw " * 40)) / 2  # it has 66 positions
    np.testing.assert_allclose(long, [*halves, 80], atol=5e-3)
    assert tokenizer.sep_token_id not in encoder.token_ids("a [SEP] a")


def test_a_blend_is_complete_without_its_encoder_and_leaves_torch_alone(corpus, tiny, tmp_path):
    state, verbosity = torch.get_rng_state(), transformers.logging.get_verbosity()
    train(corpus, tmp_path / "m", tiny, method="stack+encoder")
    shutil.rmtree(tiny)
    model = pan_profiler.load(tmp_path / "m", method="stack+encoder")
    _, labels, texts = invented.people([("male",), ("ireland",)], count=1, seed=5)[0]
    assert tuple(model.profile(texts).labels.values()) == labels
    assert torch.equal(torch.get_rng_state(), state)
    assert transformers.logging.get_verbosity() == verbosity


def test_each_text_is_encoded_once_until_the_encoder_changes(corpus, tiny, tmp_path, encoded):
    cache = ["--cache", tmp_path / "cache"]
    options = ["--method", "encoder", "--set", f"encoder={tiny}", "--folds", 2, "--jobs", 1]
    run("crossval", "-i", corpus, *options, *cache)
    train(corpus, tmp_path / "m", tiny, *cache)
    assert len(encoded) == len(set(encoded)) > 100
    assert encoded[0].encode() not in b"".join(contents(tmp_path / "cache").values())

    write_tiny_encoder(tiny, seed=1)
    train(corpus, tmp_path / "m", tiny, *cache)
    assert len(encoded) == 2 * len(set(encoded))

    for file in (tmp_path / "cache").glob("*.sqlite"):
        file.write_text("damaged" * 100)
    assert "Delete it" in train(corpus, tmp_path / "m", tiny, *cache, status=1).stderr


def test_only_an_authors_latest_characters_are_read(corpus, tiny, tmp_path, encoded):
    train(corpus, tmp_path / "m", tiny, "--set", "characters_per_author=12")
    encoded.clear()
    pan_profiler.load(tmp_path / "m").profile(["old", "we saw the", "today http://a.example/b"])
    assert encoded == ["today", "saw the"]


def as_pickle(folder):
    torch.save(load_file(folder / "model.safetensors"), folder / "pytorch_model.bin")
    (folder / "model.safetensors").unlink()


def with_code(folder):
    (folder / "custom.py").write_text(f"open({str(folder / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = {"AutoConfig": "custom.Config", "AutoModel": "custom.Model"}
    (folder / "config.json").write_text(json.dumps(config))


def without_a_layer(folder):
    weights = load_file(folder / "model.safetensors")
    kept = {name: tensor.clone() for name, tensor in weights.items() if "query" not in name}
    save_file(kept, folder / "model.safetensors")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (as_pickle, "lacks config.json or model.safetensors"),
        (with_code, "code of its own"),
        (without_a_layer, "weights lack"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer"),
        (lambda folder: (folder / "model.safetensors").write_text("cut"), "cannot be used"),
        (shutil.rmtree, "is no folder"),
    ],
)
def test_an_unfit_encoder_is_refused_with_the_cause(corpus, tiny, tmp_path, spoil, cause):
    spoil(tiny)
    assert cause in train(corpus, tmp_path / "m", tiny, status=1).stderr
    assert not (tiny / "ran").exists()
    assert not (tmp_path / "m").exists()


def test_the_default_encoder_knows_words_that_training_never_showed(tmp_path):
    try:
        pretrained_arrays(DEFAULT_ENCODER)
    except ModelError as error:
        if "is no folder" not in str(error):
            raise
        pytest.skip("the hub cannot be reached")
    topics = {
        "cook": ["soup", "bread", "onions", "an oven", "pasta", "butter", "dinner", "cake"],
        "sailor": ["boats", "harbours", "the sea", "anchors", "sails", "tides", "ships", "waves"],
    }
    rows = [f"{job}{w},{job},I think about {w}\n" for job, words in topics.items() for w in words]
    posts = invented.write(tmp_path / "posts.csv", "author,job,text\n" + "".join(rows))
    result = train(posts, tmp_path / "m", DEFAULT_ENCODER, "--trait", "job")
    assert "English only" not in result.stderr
    model = pan_profiler.load(tmp_path / "m")
    unseen = ["Frying garlic with rice", "The yacht left port"]
    assert [model.profile(text).labels["job"] for text in unseen] == ["cook", "sailor"]
