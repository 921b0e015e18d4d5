"""The cache is private, keeps to its size, and removes nothing but its own entries."""

import os
import stat
import sys

import pytest

import pan_profiler
from pan_profiler._util.cache import SIZE_VARIABLE, default_folder, is_cached, open_cache
from tests import invented
from tests.helpers import run, run_json, start, wait_until
from tests.invented import write

THEIRS = ("embeddings-2020.bin", "fold-1.safetensors", "notes.txt", "pan-profiler-notes/a.txt")


def entry(folder, number, size=1_000):
    """A fold that was last used `number` seconds into 1970."""
    path = write(folder / f"fold-{number:024x}.safetensors", b"x" * size)
    os.utime(path, (number, number))
    return path


def train(corpus, folder, *options):
    method = ("--method", "subword-lr", *invented.flags(invented.SMALL))
    return run("train", "-i", corpus, "-o", folder / "model", "--jobs", 1, *method, *options)


@pytest.mark.skipif(sys.platform == "win32", reason="reads permissions")
def test_only_its_owner_can_read_the_cache(corpus, tmp_path):
    default_folder().mkdir(0o755)
    run("crossval", "-i", corpus, "--folds", 2, "--jobs", 1)
    train(corpus, tmp_path, "--cache", tmp_path / "given")
    for folder, kind in [(default_folder(), "fold"), (tmp_path / "given", "embeddings")]:
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        found = {(p.name.split("-")[0], stat.S_IMODE(p.stat().st_mode)) for p in folder.iterdir()}
        assert found == {(kind, 0o600)}


def test_a_run_ends_by_dropping_the_oldest_entries(corpus, tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    used, *others = (entry(folder, number) for number in range(1, 5))
    too_large, theirs = entry(folder, 5, 9_000), [write(folder / n, "x" * 9_000) for n in THEIRS]
    assert is_cached(used)
    monkeypatch.setenv(SIZE_VARIABLE, "0.0000025")
    pan_profiler.train(corpus, tmp_path / "model", cache=folder)
    assert {p for p in folder.rglob("*") if p.is_file()} == {used, others[-1], *theirs}
    assert not too_large.exists()


def test_clearing_spares_other_files_and_a_run_in_progress(tmp_path):
    old, theirs = entry(tmp_path, 1), [write(tmp_path / name, "x") for name in THEIRS]
    assert run_json("cache", tmp_path)["kinds"][0] == {"kind": "folds", "files": 1, "bytes": 1_000}
    with open_cache(tmp_path) as scratch:
        assert is_cached(in_use := entry(tmp_path, 2))
        assert "a run is using" in pan_profiler.cache(tmp_path, clear=True).warnings[0]
        assert (old.exists(), in_use.exists(), scratch.exists()) == (False, True, True)
    assert "Removed 1 file" in run("cache", tmp_path, "--clear").stdout
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(theirs)


def test_clearing_removes_the_texts_that_a_killed_run_left(corpus):
    process = start("crossval", "-i", corpus, "--folds", 2, "--repeats", 999, "--jobs", 1)
    try:
        wait_until(lambda: any(default_folder().glob("fold-*")), process)
    finally:
        process.kill()
        process.communicate()
    assert any(path.is_dir() for path in default_folder().iterdir())
    run("cache", "--clear")
    assert not any(default_folder().iterdir())


def test_a_size_that_is_no_number_is_refused(monkeypatch):
    monkeypatch.setenv(SIZE_VARIABLE, "5GB")
    assert SIZE_VARIABLE in run("cache", status=2).stderr
