"""Each edition, on an invented corpus in its layout, with no option but the paths."""

import re
from dataclasses import dataclass, field

import pytest

from tests.helpers import contents, predictions, run, run_json
from tests.invented import author_xml, people, write, write_truth

GENDERS, AGES = ("female", "male"), ("18-24", "65-xx")
PERSONALITY = "extroverted stable agreeable conscientious open"


@dataclass
class Layout:
    year: int
    classes: list
    attributes: str
    keys: str
    file: str = "en/{id}.xml"
    truth: str = "en/truth.txt"
    output: str = "en"
    root: dict = field(default_factory=lambda: {"lang": "en"})
    tags: tuple = ("documents", "document")
    html: bool = False

    def write(self, folder, seed=0, leak=lambda labels: labels):
        authors = people(self.classes, count=32, seed=seed)
        if self.year == 2019:
            authors = [
                (i, ("bot" if given[0] == "bot" else "human", *given), t) for i, given, t in authors
            ]
        for id_, labels, texts in authors:
            leaked = leak(labels)
            root = {name: value.format(*leaked, id=id_) for name, value in self.root.items()}
            shown = [f"<p>{text}<br/></p>" for text in texts] if self.html else texts
            write(folder / self.file.format(*leaked, id=id_), author_xml(shown, *self.tags, **root))
        if self.truth:
            write_truth(folder / self.truth, authors)
        return folder


FLAT = {"file": "{id}.xml", "truth": "truth.txt", "output": ""}
LEAKY = {"gender": "{0}", "age_group": "{1}"}
LAYOUTS = [
    Layout(2013, [GENDERS, ("10s", "30s")], "lang age_group gender", "lang gender age both",
           "en/{id}_en_{1}_{0}.xml", "", "", {"lang": "en", **LEAKY},
           ("conversations", "conversation"), True),
    Layout(2014, [("FEMALE", "MALE"), AGES], "type lang age_group gender",
           "genre language instances instancesDone age gender both",
           root={"type": "review", "lang": "EN", **LEAKY}, html=True, **FLAT),
    Layout(2015, [("F", "M"), ("18-24", "50-XX"), ("-0.5", "0.5"), *[("0.1",)] * 4],
           f"type lang age_group gender {PERSONALITY}",
           f"lang gender age both {PERSONALITY} RMSE GLOBAL",
           root={"id": "{id}", "lang": "en"}, tags=("", "document"), **FLAT),
    Layout(2016, [("FEMALE", "MALE"), AGES], "type lang age_group gender", "lang gender age both",
           root={"type": "twitter", "lang": "en", **LEAKY}, html=True, **FLAT),
    Layout(2016, [("FEMALE", "MALE"), ("XX-XX",)], "type lang age_group gender", "lang gender",
           root={"lang": "nl"}, html=True, **FLAT),
    Layout(2017, [GENDERS, ("canada", "new zealand")], "lang variety gender",
           "lang gender variety both"),
    Layout(2018, [GENDERS], "lang gender_txt gender_comb", "lang gender_txt gender_img gender_comb",
           "en/text/{id}.xml", "en/en.txt"),
    Layout(2019, [("bot", *GENDERS)], "lang type gender", "lang type gender", truth="en.txt"),
    Layout(2020, [("0", "1")], "lang type", "lang type"),
    Layout(2021, [("0", "1")], "lang type", "lang type", root={"lang": "en", "class": "{0}"}),
    Layout(2022, [("I", "NI")], "lang type", "lang type", "{id}.xml", "truth.txt"),
]  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS, ids=lambda layout: layout.year)
def test_train_predict_evaluate_and_crossval(tmp_path, layout):
    model, output = tmp_path / "model", tmp_path / "out"
    trained = run("train", "-i", layout.write(tmp_path / "train"), "-o", model)
    assert ("could be from PAN" in trained.stderr) == (layout.year in (2014, 2016, 2020, 2021))
    test = layout.write(tmp_path / "test", seed=1)
    run("predict", "-i", test, "-m", model, "-o", output)
    assert (output / layout.output / "s1n000.xml").exists()
    first = predictions(output)["s1n000"]
    assert list(first) == ["id", *layout.attributes.split()]
    assert first.get("gender", "female") in ("female", "bot")

    result = run_json("evaluate", "-i", output, "-t", test, "-o", tmp_path / "scores")
    # 2020 and 2021 differ in nothing that is written or scored.
    assert result["edition"] == (2021 if layout.year == 2020 else layout.year)
    assert result["mean"] > 0.95
    assert result["warnings"] == []
    prototext = (tmp_path / "scores/evaluation.prototext").read_text()
    assert re.findall('key:"(.*?)"', prototext) == layout.keys.split()
    assert run_json("validate", "-i", test, "--predictions", output)["accepted"]
    assert len(run_json("crossval", "-i", test, "--folds", 2, "--jobs", 1)["results"]) == 1


@pytest.mark.parametrize(
    "layout", [LAYOUTS[i] for i in (0, 1, 3, 9)], ids=lambda layout: layout.year
)
def test_leaked_labels_change_no_prediction(tmp_path, layout):
    run("train", "-i", layout.write(tmp_path / "train"), "-o", tmp_path / "model")
    leaks = {
        "true": lambda given: given,
        "hidden": lambda given: ["xxx"] * 2,
        "false": lambda given: [c[-1] for c in layout.classes],
    }
    for name, leak in leaks.items():
        test, output = layout.write(tmp_path / name, 1, leak), tmp_path / f"out-{name}"
        run(
            "predict",
            "-i",
            test,
            "-m",
            tmp_path / "model",
            "-o",
            output,
            "--scores",
            output / "s.csv",
        )
        assert contents(output) == contents(tmp_path / "out-true")


def test_edition_overrides_what_the_model_recorded(model, tmp_path):
    test = LAYOUTS[6].write(tmp_path / "test")
    run("predict", "-i", test, "-m", model, "-o", tmp_path / "out", "--edition", 2018)
    assert run_json("evaluate", "-i", tmp_path / "out", "-t", test)["ranking"] == 1
    refused = run(
        "predict", "-i", test, "-m", model, "-o", tmp_path / "x", "--edition", 2022, status=2
    )
    assert "asks for type" in refused.stderr


def test_2014_takes_genre_and_language_from_the_path(tmp_path):
    test = LAYOUTS[1].write(tmp_path / "pan14-english-reviews")
    write(
        tmp_path / "run/a.xml", '<author id="s0n000" lang="en" age_group="18-24" gender="female"/>'
    )
    assert dict(run_json("evaluate", "-i", tmp_path / "run", "-t", test)["official"]) == {
        "genre": "reviews", "language": "english", "instances": "32", "instancesDone": "1",
        "age": "0.0313", "gender": "0.0313", "both": "0.0313",
    }  # fmt: skip
