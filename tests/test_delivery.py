"""The TIRA scripts and the wheel."""

import os
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.helpers import EXAMPLES, ROOT, contents, predictions


def test_tiras_scripts_need_no_home_and_write_nothing_to_the_input(corpus, tmp_path):
    before = contents(corpus)
    for path in (corpus, *corpus.rglob("*")):
        path.chmod(0o555)

    def script(name, output, **variables):
        (tmp_path / output).mkdir()
        (tmp_path / output / ".tracking-results.yml").touch()
        search = f"{Path(sys.executable).parent}:{os.defpath}"
        environment = {"PATH": search, "HOME": "/nonexistent", "TIRA_OUTPUT_DIR": tmp_path / output}
        subprocess.run(
            ["sh", "-c", f"'{ROOT}/tira/{name}.sh'"],
            env=environment | variables,
            cwd="/",
            check=True,
        )
        return tmp_path / output

    assert (
        len(predictions(script("predict", "bundled", inputDataset=corpus, inputRun="none"))) == 12
    )
    model = script("train", "a model", TIRA_INPUT_DATASET=corpus)
    run = script("predict", "run", inputDataset=corpus, inputRun=model)
    scores = script("evaluate", "scores", inputDataset=corpus, inputRun=run)
    assert 'key:"both" \n\tvalue:"1.0000"' in (scores / "evaluation.prototext").read_text()
    assert contents(corpus) == before
    for path in (corpus, *corpus.rglob("*")):
        path.chmod(0o755)


def test_the_wheel_is_complete_in_itself(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "pan_profiler/py.typed" in wheel.namelist()
        wheel.extractall(site := tmp_path / "site")

    def installed(*arguments):
        return subprocess.check_output(
            [sys.executable, "-m", "pan_profiler", *arguments], cwd=site, text=True
        )

    assert str(site / "pan_profiler" / "models") in installed("info")
    assert "12 authors" in installed("explain", "-i", EXAMPLES / "tweets", "-o", "page.html")


@pytest.mark.parametrize(
    ("system", "machine", "python", "without_wheel"),
    [
        ("linux", "x86_64", "3.11", set()),
        ("linux", "aarch64", "3.14", set()),
        ("darwin", "arm64", "3.13", set()),
        ("win32", "AMD64", "3.12", set()),
        ("darwin", "x86_64", "3.12", {"torch"}),
        ("linux", "x86_64", "3.16", {"torch"}),
        ("win32", "ARM64", "3.13", {"torch", "fasttext-community"}),
    ],
)
def test_a_package_is_required_only_where_it_has_a_wheel(system, machine, python, without_wheel):
    platform = {"sys_platform": system, "platform_machine": machine, "python_version": python}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    requirements = map(Requirement, project["dependencies"])
    required = {r.name for r in requirements if not r.marker or r.marker.evaluate(platform)}
    assert {"torch", "fasttext-community"} - required == without_wheel
