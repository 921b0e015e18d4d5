"""The method `encoder`, beyond what holds for every method."""

import json
import shutil

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

import pan_profiler
from pan_profiler._util.arrays import load_arrays
from pan_profiler.errors import ModelError
from pan_profiler.methods.encoder.method import DEFAULT_ENCODER
from pan_profiler.methods.encoder.network import USAGE, TextEncoder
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


def declare(folder, pooling, modules=("Transformer", "Pooling", "Normalize"), **settings):
    """Add the files that sentence-transformers saves."""
    listed = [{"type": f"sentence_transformers.models.{m}", "path": f"x_{m}"} for m in modules]
    invented.write(folder / "modules.json", json.dumps(listed))
    invented.write(folder / "config_sentence_transformers.json", json.dumps(settings))
    if pooling:
        invented.write(folder / "x_Pooling" / "config.json", json.dumps(pooling))


MEAN = {"pooling_mode_mean_tokens": True}
PROMPTS = {"query": "today we ", "passage": "really "}


@pytest.mark.parametrize(
    ("pooling", "settings", "given", "prompt", "pool"),
    [
        ({"pooling_mode_cls_token": True}, {}, "", "", lambda s: s[0]),
        ({"pooling_mode": "lasttoken"}, {}, "", "", lambda s: s[-1]),
        ({"pooling_mode": ["max"]}, {}, "", "", lambda s: s.max(0)),
        ({"pooling_mode": "weightedmean"}, {}, "", "", lambda s: np.arange(1, 6) @ s / 15),
        (MEAN, {"prompts": PROMPTS}, "", "really ", lambda s: s.mean(0)),
        (MEAN, {"prompts": PROMPTS}, "query", "today we ", lambda s: s.mean(0)),
        (MEAN, {"prompts": PROMPTS}, "none", "", lambda s: s.mean(0)),
        (MEAN, {}, "again", "again ", lambda s: s.mean(0)),
        (
            MEAN | {"include_prompt": False},
            {"prompts": PROMPTS, "default_prompt_name": "query"},
            "",
            "today we ",
            lambda s: s[3:].mean(0),
        ),
    ],
)
def test_an_encoder_is_used_as_its_files_declare(tiny, pooling, settings, given, prompt, pool):
    declare(tiny, pooling, **settings)
    tokens = transformers.AutoTokenizer.from_pretrained(tiny)(prompt + "we saw the")
    with torch.no_grad():
        model = transformers.AutoModel.from_pretrained(tiny).eval()
        states = model(torch.tensor([tokens["input_ids"]]))[0][0].numpy()
    encoder = TextEncoder(pretrained_arrays(str(tiny), given), 512, "cpu", 1)
    vector, empty = encoder.encode(["we saw the", ""])
    np.testing.assert_allclose(vector, [*pool(states), 3], atol=5e-3)
    assert not empty.any()


def test_a_saved_model_keeps_its_pooling_and_one_saved_with_none_takes_the_mean(
    corpus, tiny, tmp_path
):
    by_mean = TextEncoder(pretrained_arrays(str(tiny)), 128, "cpu", 1).encode(["we saw"])
    declare(tiny, {"pooling_mode": "max"}, prompts=PROMPTS)
    declared = TextEncoder(pretrained_arrays(str(tiny)), 128, "cpu", 1).encode(["we saw"])
    train(corpus, tmp_path / "m", tiny)
    shutil.rmtree(tiny)
    saved = load_arrays(next((tmp_path / "m").glob("*/encoder-*")))
    assert not np.allclose(declared, by_mean, atol=0.01)
    np.testing.assert_allclose(TextEncoder(saved, 128, "cpu", 1).encode(["we saw"]), declared)
    del saved[USAGE]
    np.testing.assert_allclose(TextEncoder(saved, 128, "cpu", 1).encode(["we saw"]), by_mean)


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
        (lambda folder: declare(folder, MEAN, ["Pooling", "Dense"]), "adds a Dense layer"),
        (lambda folder: declare(folder, None), "which declares its pooling"),
        (lambda folder: declare(folder, MEAN | {"pooling_mode_max_tokens": True}), "mean and max"),
        (lambda folder: declare(folder, MEAN, prompts={"query": "we "}), "prompt=NAME"),
        (lambda folder: (folder / "README.md").write_text('Put "query: " first'), "prompt=query:"),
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
    spanish = posts.read_text().replace("I think about", "Siempre estoy pensando en aquellos")
    spanish = invented.write(tmp_path / "spanish.csv", spanish)
    refused = train(spanish, tmp_path / "m", DEFAULT_ENCODER, "--trait", "job", status=2)
    assert "English only" in refused.stderr
    train(posts, tmp_path / "m", DEFAULT_ENCODER, "--trait", "job")
    model = pan_profiler.load(tmp_path / "m")
    unseen = ["Frying garlic with rice", "The yacht left port"]
    assert [model.profile(text).labels["job"] for text in unseen] == ["cook", "sailor"]
