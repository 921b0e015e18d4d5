import random

import fasttext
import numpy as np
import pytest

import pan_profiler
from pan_profiler._util.arrays import load_arrays
from pan_profiler.embeddings.files import read_embeddings
from pan_profiler.embeddings.vectors import Embeddings, subword_buckets
from pan_profiler.errors import ModelError
from pan_profiler.model.manifest import bundled_folder, read_manifest
from tests import invented
from tests.helpers import run

KNOWN = ["hello", "a", "mañana", "مرحبا", "كيف", "😀", "👨‍👩‍👧", "#tag", "北"]
UNKNOWN = ["hellooo", "b", "مرحبتين", "😀😎", "naïve"]


@pytest.fixture(scope="module", params=[(3, 6), (1, 2)])
def trained(request, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("fasttext"), random.Random(0)
    lines = "".join(" ".join(rng.choices(KNOWN, k=8)) + "\n" for _ in range(200))
    shortest, longest = request.param
    path = str(invented.write(folder / "lines.txt", lines))
    model = fasttext.train_unsupervised(
        path, dim=9, bucket=997, minn=shortest, maxn=longest, thread=1, verbose=0
    )
    model.save_model(str(folder / "model.bin"))
    return model, folder / "model.bin"


def test_vectors_and_buckets_equal_fasttexts(trained):
    model, path = trained
    ours, words = read_embeddings(path), KNOWN + UNKNOWN
    vectors = ours.vectors(words)
    rows = model.get_input_matrix()
    means = [rows[model.get_subwords(word)[1]].mean(axis=0) for word in words]
    np.testing.assert_allclose(vectors, means, atol=1e-6)
    # This build of fastText scales what `get_word_vector` returns to unit length.
    units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(units, [model.get_word_vector(word) for word in words], atol=1e-5)
    buckets, offsets = subword_buckets(UNKNOWN, *ours.ngram_sizes, 997)
    for word, of_word in zip(UNKNOWN, np.split(buckets, offsets[1:-1]), strict=True):
        assert of_word.tolist() == (model.get_subwords(word)[1] - len(model.words)).tolist()


def test_quantized_vectors_stay_close(trained):
    exact = read_embeddings(trained[1])
    a, b = (
        e.vectors(KNOWN + UNKNOWN)
        for e in (exact, Embeddings.from_arrays(exact.quantized().arrays()))
    )
    assert (np.linalg.norm(a - b, axis=1) < 0.2 * np.linalg.norm(a, axis=1)).all()


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_cut_bin_is_named(trained, tmp_path, share):
    content = trained[1].read_bytes()
    with pytest.raises(ModelError, match=r"cut\.bin"):
        read_embeddings(invented.write(tmp_path / "cut.bin", content[: int(len(content) * share)]))


def test_a_cut_vec_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"cut\.vec.* 1 of 3"):
        read_embeddings(invented.write(tmp_path / "cut.vec", "3 2\na 1 2\n"))


@pytest.mark.parametrize("header", ["6 2\n", ""])
def test_a_model_keeps_the_given_vectors(corpus, tmp_path, header):
    rows = [
        f"{invented.marker(g, i)} {x} 1 \r\n"
        for g, x in [("female", -1), ("male", 1)]
        for i in range(3)
    ]
    vectors = invented.write(tmp_path / "words.vec", header + "".join(rows))
    options = ["--method", "subword-lr", "--embeddings", vectors]
    run("train", "-i", corpus, "-o", tmp_path / "m", *options)
    vectors.unlink()
    model = pan_profiler.load(tmp_path / "m")
    for gender in ("female", "male"):
        assert (
            model.profile(invented.texts_for([gender, "canada"], random.Random(0))).labels["gender"]
            == gender
        )


def test_no_word_of_fewer_than_five_authors_is_stored(tmp_path):
    authors = invented.people([("female", "male")])
    for number, (_, _, texts) in enumerate(authors):
        texts += ["@four " * 9] * (number < 4) + ["@five"] * (number < 5)
    folder = tmp_path / "m"
    small = invented.flags({"embeddings.dim": 8, "embeddings.buckets": 99})
    run(
        "train",
        "-i",
        invented.write_pan(tmp_path / "c", authors),
        "-o",
        folder,
        "--method",
        "subword-lr",
        *small,
    )
    words = Embeddings.from_arrays(load_arrays(folder / read_manifest(folder)[0].embeddings)).words
    assert "@five" in words
    assert "@four" not in words


def test_bundled_embeddings_place_an_unseen_word_by_its_ngrams():
    entry = next(e for e in read_manifest(bundled_folder()) if (e.lang, e.method) == ("en", "dan"))
    embeddings = Embeddings.from_arrays(load_arrays(bundled_folder() / entry.embeddings))
    assert "footballerish" not in embeddings.index
    vectors = embeddings.vectors(["footballerish", "football", "lipstick"])
    unseen, near, far = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert unseen @ near > unseen @ far + 0.2


def test_cached_embeddings_are_reused_only_for_the_same_threads_and_fasttext(
    corpus, tmp_path, monkeypatch
):
    def cached_after_training(jobs):
        small = invented.flags({"embeddings.dim": 8, "embeddings.buckets": 99})
        options = ["--method", "subword-lr", "--cache", tmp_path / "cache", "--jobs", jobs]
        run("train", "-i", corpus, "-o", tmp_path / "m", *options, *small)
        return len(list((tmp_path / "cache").glob("*.bin")))

    assert [cached_after_training(jobs) for jobs in (1, 1, 2)] == [1, 1, 2]
    monkeypatch.setattr("importlib.metadata.version", lambda name: "99")
    assert cached_after_training(1) == 3


def test_a_models_own_embeddings_are_reused_to_the_byte(corpus, tmp_path):
    entry = next(e for e in read_manifest(bundled_folder()) if (e.lang, e.method) == ("en", "dan"))
    given = bundled_folder() / entry.embeddings
    train = ["train", "-i", corpus, "-o", tmp_path / "m", "--method", "subword-lr", "--embeddings"]
    run(*train, given)
    assert (tmp_path / "m" / entry.embeddings).read_bytes() == given.read_bytes()
    assert "no embeddings" in run(*train, bundled_folder() / entry.weights, status=1).stderr
