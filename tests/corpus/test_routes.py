"""The same author gets the same numbers by every route, and a new route takes one class."""

import io
import json

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner

import pan_profiler
from pan_profiler.cli import main
from pan_profiler.corpus import formats
from pan_profiler.corpus.base import Corpus, Format, ListedAuthors, Row, Sheet
from pan_profiler.data import Author
from pan_profiler.errors import InputError, UsageError
from tests import invented
from tests.corpus.tables import as_csv, as_lines, write_workbook
from tests.helpers import predictions, run, run_json, texts_of
from tests.invented import write

AWKWARD = [
    "RT @them: we saw",
    'two\nlines,  "quoted" &amp;\ttabbed',
    "again",
    "again",
    " a\xa0b\u2003",
]


def probabilities_by_route(model, xml, folder):
    """For each route, every author's probabilities in one list."""
    authors = texts_of(xml)
    frame = pd.DataFrame(
        [(id_, text) for id_, texts in authors.items() for text in texts], columns=["user", "text"]
    )
    frame.to_parquet(folder / "t.parquet")
    rows = [tuple(frame.columns), *map(tuple, frame.to_numpy())]
    tables = {
        "CSV": write(folder / "t.csv", as_csv(rows)),
        "JSON Lines": write(folder / "t.jsonl", as_lines(frame.to_dict("records"))),
        "Parquet": folder / "t.parquet",
        "Excel": write_workbook(folder / "t.xlsx", posts=rows),
        "pandas": frame,
        "Polars": pl.DataFrame(frame.to_dict("list")),
        "Arrow": pa.table(frame.to_dict("list")),
    }

    def flat(by_id):
        return [p for id_ in authors for trait in by_id[id_].values() for p in trait.values()]

    routes = {
        name: flat({
            each.id: each.probabilities
            for each in model.profile_corpus(given, lang="en", keep_retweets=True)
        })
        for name, given in {"XML": xml, **tables}.items()
    }  # fmt: skip
    profiles = {id_: model.profile(texts, "en").probabilities for id_, texts in authors.items()}
    piped = CliRunner().invoke(
        main,
        ["predict", "-i", "-", "--scores", "-", "-m", str(model.path), "--lang", "en"],
        as_lines({"id": id_, "texts": texts} for id_, texts in authors.items()),
    )
    answers = {answer["id"]: answer for answer in map(json.loads, io.StringIO(piped.stdout))}
    pipe = [
        answers[id_][f"{trait}:{name}"]
        for id_ in authors
        for trait, classes in profiles[id_].items()
        for name in classes
    ]
    return routes | {"profile": flat(profiles), "pipe": pipe}


def test_every_route_gives_the_same_probabilities(model, tmp_path):
    for id_, _, texts in invented.people([["female", "male"]], count=4):
        write(tmp_path / f"en/{id_}.xml", invented.author_xml([*texts[:2], *AWKWARD]))
    routes = probabilities_by_route(pan_profiler.load(model), tmp_path / "en", tmp_path)
    assert len(set(routes["XML"])) > 4
    assert routes == dict.fromkeys(routes, pytest.approx(routes["XML"], abs=1e-6))


@pytest.mark.real
def test_every_route_agrees_on_400_pan_authors(real, tmp_path):
    for path in sorted((real("pan17") / "en").glob("*.xml"))[:400]:
        write(tmp_path / "en" / path.name, path.read_bytes())
    routes = probabilities_by_route(pan_profiler.load(), tmp_path / "en", tmp_path)
    assert routes == dict.fromkeys(routes, pytest.approx(routes["XML"], abs=1e-6))


def test_profile_skips_missing_texts_and_refuses_a_table(model):
    opened = pan_profiler.load(model)
    expected = opened.profile(["we saw"])
    for texts in (["we saw", None, float("nan"), pd.NA], pa.array(["we saw", None])):
        assert opened.profile(texts) == expected
    columns = {"user": ["a"], "text": ["we saw"]}
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns)):
        with pytest.raises(UsageError, match=r"Model\.predict"):
            opened.profile(frame)


def test_a_frame_may_hold_missing_values_and_lists(model):
    frame = pd.DataFrame({"user": [1, 1, None, 2], "text": ["the", None, "lost", "a"]})
    nested = pl.DataFrame({"user": [{"id": 1}, {"id": 2}], "texts": [["the", None], ["a"]]})
    first, second = (
        list(pan_profiler.load(model).profile_corpus(table)) for table in (frame, nested)
    )
    assert [each.id for each in first] == ["1", "2"]
    assert first == second


def test_a_message_does_not_show_a_frames_scratch_file():
    frame = pd.DataFrame({"user": ["a", None], "text": ["x", "y"]})
    assert any(
        "is the data frame, row 2." in each for each in pan_profiler.validate(frame).warnings
    )
    with pytest.raises(InputError, match=r"^The data frame: no column of authors"):
        pan_profiler.validate(frame[["text"]])


class Diary(Format):
    """An invented format: `id gender: text / text` on each line of a `.diary` file."""

    def recognises(self, source):
        return source.path.suffix == ".diary"

    def open(self, source):
        entries = [line.split(": ") for line in source.path.read_text().splitlines()]
        authors = [Author(who.split()[0], "en", texts.split(" / ")) for who, texts in entries]
        rows = [Row(n, who.split()[0], who.split()[1:]) for n, (who, _) in enumerate(entries, 1)]
        return Corpus(
            source.path, "Diary", "posts", {"en": ListedAuthors("en", authors)},
            labels=lambda: {"en": Sheet(source.path, rows, ["gender"])},
        )  # fmt: skip


def test_a_new_format_takes_one_class_and_one_registry_line(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "FORMATS", {"diary": Diary(), **formats.FORMATS})
    people = invented.people([["female", "male"]])
    lines = (f"{id_} {gender}: {' / '.join(texts)}\n" for id_, (gender,), texts in people)
    path, model = write(tmp_path / "year.diary", "".join(lines)), tmp_path / "model"

    report = run_json("validate", "-i", path)
    assert (report["layout"], report["languages"]["en"]["labelled"]) == ("Diary", len(people))
    run("train", "-i", path, "-o", model)
    run("predict", "-i", path, "-m", model, "-o", tmp_path / "run")
    genders = {id_: each["gender"] for id_, each in predictions(tmp_path / "run").items()}
    assert genders == {id_: gender for id_, (gender,), _ in people}
    run("explain", "-i", path, "-m", model, "-o", tmp_path / "why.html")
    assert people[0][0] in (tmp_path / "why.html").read_text()
