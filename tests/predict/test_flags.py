"""The score table says when not to believe a prediction."""

import random

import pan_profiler
from tests import invented
from tests.helpers import FIXTURES, predictions, run, table

RNG = random.Random(0)
NATIVE = invented.texts_for(["male", "canada"], RNG)
FOREIGN = [" ".join(invented.marker("foreign", RNG.random()) for _ in range(6)) for _ in range(9)]


def test_each_flag_is_written_and_counted_and_everyone_gets_a_label(model, tmp_path):
    texts = {"a": NATIVE, "b": [], "c": NATIVE[:2], "d": FOREIGN, "e": ["zzyzx", "@a", "#b"]}
    corpus = invented.write_pan(tmp_path / "c", [(id_, ["male"], t) for id_, t in texts.items()])
    outputs = ("-o", tmp_path / "out", "--scores", tmp_path / "s.csv")
    stderr = run("predict", "-i", corpus, "-m", model, *outputs, "--min-texts", 3).stderr

    rows = table(tmp_path / "s.csv")
    assert [(row["n_texts"], row["flag"]) for row in rows.values()] == [
        ("12", ""), ("0", "no_text"), ("2", "few_texts"), ("9", "other_language"), ("3", ""),
    ]  # fmt: skip
    assert all(f"({flag})" in stderr for flag in ("no_text", "few_texts", "other_language"))
    assert all(author["gender"] for author in predictions(tmp_path / "out").values())
    assert predictions(tmp_path / "out").keys() == rows.keys()


def test_new_columns_follow_the_released_ones_and_give_way_to_a_trait(tmp_path):
    log = invented.write_log(tmp_path / "log")
    invented.write(log / "truth.tsv", (log / "truth.tsv").read_text().replace("team", "flag"))
    run("train", "-i", log, "-o", tmp_path / "m")
    run("predict", "-i", log, "-m", tmp_path / "m", "--scores", tmp_path / "s.csv")
    row = table(tmp_path / "s.csv")["s0n000"]
    assert " ".join(row) == (
        "id lang gender gender:female gender:male flag flag:blue flag:green flag:red mood "
        "n_texts _flag mood:low mood:high"
    )
    assert float(row["mood:low"]) <= float(row["mood"]) <= float(row["mood:high"])
    assert (row["flag"], row["_flag"]) == ("red", "")


def test_a_format_1_model_gives_the_flags_that_need_no_calibration():
    model = pan_profiler.load(FIXTURES / "model-v1")
    assert model.profile(NATIVE, min_texts=13).flag == "few_texts"
    assert (model.profile(FOREIGN).flag, model.profile(FOREIGN).intervals) == ("", {})


def test_two_values_for_one_option_are_refused(model, corpus, tmp_path):
    command = ("predict", "-i", corpus, "-m", model, "-r", model, "-o", tmp_path / "o")
    assert "-i takes one value" in run(*command, "-i", "other", status=2).stderr
    assert not (tmp_path / "o").exists()
    run(*command)
