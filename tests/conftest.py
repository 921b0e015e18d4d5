import os
import shutil
import tarfile

import pytest
from hypothesis import settings

from tests import invented
from tests.helpers import ROOT, contents, run

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")

# Tests run side by side, where spinning threads would starve each other.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("embeddings")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """`stack` for English, trained on an invented PAN 2017 corpus."""
    folder = tmp_path_factory.mktemp("trained")
    run("train", "-i", invented.write_pan17(folder / "corpus"), "-o", folder / "model")
    shutil.rmtree(folder / "corpus")
    return folder / "model"


@pytest.fixture
def corpus(tmp_path):
    """Other authors than `model` was trained on."""
    return invented.write_pan17(tmp_path / "corpus", count=12, seed=1)


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """Unpacks a real corpus by name, or skips the test."""
    folder = tmp_path_factory.mktemp("real")

    def unpack(name):
        archive = ROOT.parent / "shared" / "data" / f"{name}.tar.xz"
        if not archive.exists():
            pytest.skip(f"the corpus {name} is not here")
        if not (folder / name).exists():
            with tarfile.open(archive) as file:
                file.extractall(folder, filter="data")
        return folder / name

    return unpack


@pytest.fixture
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if executable is None:
        assert not os.environ.get("CI"), "CI must install Chromium"
        pytest.skip("Chromium is not installed")
    from playwright.sync_api import sync_playwright

    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
    with sync_playwright() as playwright:
        yield (
            launched := playwright.chromium.launch(
                executable_path=executable, args=quiet, chromium_sandbox=not is_root
            )
        )
        launched.close()


@pytest.fixture(scope="session")
def long_run(model, tmp_path_factory):
    """A log of several batches, and what an unbroken run writes."""
    folder = tmp_path_factory.mktemp("long")
    log = invented.write_log(folder / "log", count=4_100)
    run(
        "predict",
        "-i",
        log,
        "-m",
        model,
        "-o",
        folder / "out",
        "--scores",
        folder / "out/s.csv",
        "--jobs",
        1,
    )
    return log, contents(folder / "out")
