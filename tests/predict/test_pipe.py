"""Lines of JSON on stdin and stdout."""

import json
import subprocess

import pytest
from click.testing import CliRunner

import pan_profiler
from pan_profiler.cli import main
from pan_profiler.corpus import limits
from tests.helpers import run, start, table

PIPE = ("predict", "-i", "-", "--scores", "-")


def answers(lines, *arguments, status=0):
    result = CliRunner().invoke(main, [*PIPE, *map(str, arguments)], lines, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_each_line_is_answered_before_the_next_is_sent():
    model = pan_profiler.load()
    with start(*PIPE, stdin=subprocess.PIPE) as process:
        for id_, lang, texts in [(7, "EN-gb", ["RT @a: so\nit goes"] * 2), ("b", "es", ["hola"])]:
            print(
                json.dumps({"id": id_, "texts": texts, "lang": lang}),
                file=process.stdin,
                flush=True,
            )
            answer, expected = json.loads(process.stdout.readline()), model.profile(texts, lang)
            assert (answer["id"], answer["lang"]) == (str(id_), lang[:2].lower())
            assert (answer["variety"], answer["n_texts"]) == (
                expected.labels["variety"],
                len(texts),
            )
            assert answer["gender:male"] == round(expected.probabilities["gender"]["male"], 6)
        assert process.communicate()[0] == ""
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"{", "not JSON"),
        (b"\xff", "not utf-8"),
        (b"[" * 100_000, "not JSON"),
        (b"[]", "no JSON object"),
        (b'{"texts": []}', "no id"),
        (b'{"id": {"name": "a"}, "texts": []}', "no id"),
        (b'{"id": "a", "text": "one"}', "no texts"),
        (b'{"id": "a", "texts": [{"text": "one"}]}', "no texts"),
        (b'{"id": "a", "texts": [], "lang": "pt"}', "no model for pt"),
        (b'{"id": "a", "texts": ["' + b"a" * 500_000 + b'"]}', "past the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_line_gets_an_error_and_the_next_an_answer(model, line, cause, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 200_000)
    good = b'{"id": "b", "texts": ["we saw", null], "town": "Cork"}'
    bad, answer = answers(line + b"\n\r\n" + good, "-m", model, "--keep", "town", status=3)
    assert cause in bad["error"]
    assert (answer["id"], answer["n_texts"], answer["input:town"]) == ("b", 1, "Cork")


def test_a_files_scores_on_stdout_are_its_tables_rows(model, corpus, tmp_path):
    run("predict", "-i", corpus, "-m", model, "--scores", tmp_path / "s.csv")
    lines = run("predict", "-i", corpus, "-m", model, "--scores", "-").stdout.splitlines()
    rows = [{name: str(cell) for name, cell in json.loads(line).items()} for line in lines]
    assert rows == list(table(tmp_path / "s.csv").values())


def test_stdin_goes_only_with_stdout(tmp_path):
    assert "--scores -" in run("predict", "-i", "-", "-o", tmp_path, status=2).stderr
