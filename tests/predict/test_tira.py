"""The commands in the manual's table for TIRA, run as each of TIRA's runners would run them."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.helpers import ROOT, predictions, run
from tests.invented import write, write_pan17

MANUAL = (ROOT / "docs/editions.md").read_text(encoding="utf-8")
COMMANDS = dict(
    re.findall(r"^\| ([A-Z][a-z ]+) \| `((?:/tira/|pan-profiler ).*?)` \|", MANUAL, re.M)
)
# An image has its own PATH. PYTHONPATH makes the program this checkout's, wherever it is installed.
IMAGE = {"PATH": f"{Path(sys.executable).parent}:{os.defpath}", "PYTHONPATH": str(ROOT)}


def shell(command, variables):
    done = subprocess.run(
        ["sh", "-c", command], env=IMAGE | variables, cwd="/", capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stderr


def by_variables(command, **variables):
    write(variables["outputDir"] / ".tracking-results.yml", "")
    return shell(command.replace("/tira/", f"'{ROOT}'/tira/"), variables)


def by_replacement(command, **values):
    assert "inputRun" in command, "the local runner maps its mounts only for such a command"
    for name, value in values.items():
        command = command.replace(f"${name}", str(value))
    return shell(f'sh -c "{command}"', {})


def measures(folder):
    (file,) = folder.glob("*.prototext")
    return re.findall(r'key: ?"(.*)" ?\n\s*value: ?"(.*)"', file.read_text())


def test_the_documented_commands_train_predict_and_evaluate(tmp_path):
    corpus = write_pan17(tmp_path / "corpus", languages=("en", "pt"))
    model, output, scores = (tmp_path / name for name in ("model", "run", "scores"))
    by_variables(COMMANDS["Training"], inputDataset=corpus, outputDir=model)
    by_variables(COMMANDS["Software"], inputDataset=corpus, inputRun=model, outputDir=output)
    by_replacement(COMMANDS["Evaluator"], inputDataset=corpus, inputRun=output, outputDir=scores)
    keys = [f"{lang}_{key}" for lang in ("en", "pt") for key in ("gender", "variety", "both")]
    assert measures(scores) == [("ranking", "0.5000"), *((key, "1.0000") for key in keys)]

    machine = tmp_path / "machine"
    by_replacement(
        COMMANDS["Virtual machine"], inputDataset=corpus, inputRun=model, outputDir=machine
    )
    assert predictions(machine) == predictions(output)


def test_the_steps_to_a_submission_leave_the_tree_clean_with_the_model_in_it(tmp_path):
    """TIRA's client refuses untracked files. It is not run here, nor are the slow steps."""
    blocks = re.findall(
        r"^```sh\n(.*?)^```", (ROOT / "docs/tira.md").read_text(encoding="utf-8"), re.M | re.S
    )
    last = next(number for number, block in enumerate(blocks) if "tira-cli" in block)
    first = max(n for n, block in enumerate(blocks[:last]) if block.startswith("corpus="))
    skipped = r"^(tira-cli|make image|pan-profiler crossval) .*"
    steps = re.sub(skipped, "", "".join(blocks[first : last + 1]), flags=re.M)
    shutil.copy(ROOT / ".gitignore", tmp_path)
    shutil.copytree(ROOT / "examples/tweets", tmp_path / "examples/tweets")
    write(tmp_path / "models/model.json", "the bundled model")
    clone = "git init; git config user.name A; git config user.email a@example.org; git add ."
    shell(f"set -e; cd '{tmp_path}'; {clone}; git commit -m Start\n{steps}", {})

    git = ["git", "-C", tmp_path]
    assert subprocess.check_output([*git, "status", "--porcelain"], text=True) == ""
    assert "models/en/stack-" in subprocess.check_output([*git, "ls-files"], text=True)


@pytest.mark.parametrize("option", ["-m ", "--model="])
def test_the_script_takes_a_model_of_the_users_without_a_warning(model, corpus, tmp_path, option):
    command = f"{COMMANDS['Software']} {option}'{model}'"
    assert (
        by_variables(command, inputDataset=corpus, inputRun="gone", outputDir=tmp_path / "o") == ""
    )
    assert len(predictions(tmp_path / "o")) == 12


def test_unique_keys_hold_no_word_that_tira_splits_at(tmp_path):
    truth = write(tmp_path / "truth.csv", "user,market value\na,high\nb,low\n")
    table = write(tmp_path / "run.csv", "id,lang,market_value\na,en,high\nb,en,high\n")
    run("evaluate", "-i", table, "-t", truth, "-o", tmp_path, "--unique-keys")
    assert measures(tmp_path) == [
        ("ranking", "0.5000"), ("en_market_val", "0.5000"), ("en_market_val_macro_F", "0.3333"),
    ]  # fmt: skip
