"""PAN folders and truth files, as people have them."""

import shutil
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pan_profiler.corpus import limits
from pan_profiler.corpus.labels import read_truth
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError
from tests.helpers import PROFILER, contents, predictions, run, table, texts_of
from tests.invented import author_xml, write

TEXTS = ["señor café", "two\nlines"]
CLEAN = author_xml(TEXTS, lang="en")
BOMB = (
    '<!DOCTYPE author [<!ENTITY e0 "ha">'
    + "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(12))
    + "]><author><document>&e12;</document></author>"
)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>' + CLEAN).encode("latin-1"),
        ('\n<?xml version="1.0"?>' + CLEAN).encode(),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("<![CDATA[señor café]]>", "se&#241;or<!-- c --> caf&#xD800;é\t\t").encode(),
        CLEAN.replace("café", "ca\0fé").encode(),
    ],
    ids=["bom", "utf-16", "latin-1", "blank line", "crlf", "references", "nul"],
)
def test_xml_variants_read_like_the_clean_file(tmp_path, content):
    write(tmp_path / "a.xml", content)
    assert texts_of(tmp_path) == {"a": TEXTS}


def test_escaped_ampersands_are_ampersands(model, tmp_path):
    write(tmp_path / "c/a.xml", author_xml(["we &amp; the"]))
    write(tmp_path / "c/b.xml", author_xml(["we & the"]))
    run("predict", "-i", tmp_path / "c", "-m", model, "--scores", tmp_path / "s.csv")
    a, b = table(tmp_path / "s.csv").values()
    # The escaped text is a little longer, and calibration goes by length.
    for column in (name for name in a if ":" in name):
        assert float(a[column]) == pytest.approx(float(b[column]), abs=1e-4)


def test_litter_is_ignored_and_a_wrapper_folder_entered(model, corpus, tmp_path):
    run("predict", "-i", corpus, "-m", model, "-o", tmp_path / "clean")
    inner = shutil.copytree(corpus, tmp_path / "zip" / "pan17-training")
    for name in (
        ".DS_Store",
        "README.txt",
        "__MACOSX/._a.xml",
        "pan17-training/en/._x.xml",
        "pan17-training/en/README.txt",
    ):
        write(tmp_path / "zip" / name, b"\0\1")
    (inner / "en/s1n000.xml").rename(inner / "en/s1n000.XML")
    run("predict", "-i", tmp_path / "zip", "-m", model, "-o", tmp_path / "littered")
    assert contents(tmp_path / "littered") == contents(tmp_path / "clean")
    assert "12/12" in run("evaluate", "-i", tmp_path / "littered", "-t", tmp_path / "zip").stdout


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("<author>\n<documents>\n<document>cut", "line 3"),
        ("", "line 1"),
        ("<html/>", "<author>"),
        (BOMB, "entit"),
        ("<author>" + "<a>" * 100 + "</a>" * 100 + "</author>", "nested"),
        ("<author>" + "<a>" * 100_000, "depth"),
        ("<author>" + "<a/>" * limits.XML_TAGS + "</author>", "tags"),
        (author_xml(["x" * (limits.TEXT_CHARACTERS + 1)]), "characters"),
    ],
    ids=["cut", "empty", "other root", "bomb", "deep", "very deep", "tags", "long text"],
)
def test_a_bad_file_is_named_and_the_others_predicted(model, corpus, tmp_path, content, reason):
    write(corpus / "en/bad.xml", content)
    result = run("predict", "-i", corpus, "-m", model, "-o", tmp_path / "out", status=3)
    assert reason in next(line for line in result.stderr.splitlines() if "bad.xml" in line)
    assert len(predictions(tmp_path / "out")) == 12


def test_an_external_entity_is_not_read(tmp_path):
    secret = write(tmp_path / "secret.txt", "secret")
    doctype = f'<!DOCTYPE author [<!ENTITY x SYSTEM "{secret.as_uri()}">]>'
    write(tmp_path / "c/a.xml", doctype + "<author><document>&x;</document></author>")
    with pytest.raises(InputError, match="never expanded"):
        texts_of(tmp_path / "c")


@pytest.mark.skipif(sys.platform != "linux", reason="uses ulimit -v")
def test_a_gigabyte_and_a_bomb_are_refused_within_two_gigabytes(corpus, tmp_path):
    write(corpus / "en/bomb.xml", BOMB)
    with write(corpus / "en/huge.xml", "<author>").open("ab") as file:
        file.truncate(2**30)
    command = [*PROFILER, "predict", "-i", corpus, "-o", tmp_path / "out"]
    done = subprocess.run(
        ["sh", "-c", 'ulimit -v 2000000; exec "$@"', "-", *command], capture_output=True, text=True
    )
    assert done.returncode == 3, done.stderr
    assert "bomb.xml" in done.stderr
    assert "huge.xml has 1,024 MiB" in done.stderr
    assert len(predictions(tmp_path / "out")) == 12


def test_an_author_with_no_text_gets_the_prior_and_a_warning(model, tmp_path):
    write(tmp_path / "c/none.xml", author_xml([]))
    write(tmp_path / "c/blank.xml", author_xml(["", " \t"]))
    result = run("predict", "-i", tmp_path / "c", "-m", model, "--scores", tmp_path / "s.csv")
    assert "no text get the model's prior: 'blank' and 'none'." in result.stderr
    for id_ in ("none", "blank"):
        assert table(tmp_path / "s.csv")[id_]["variety:canada"] == "0.333333"


def test_html_in_documents_is_read_as_its_visible_text(tmp_path):
    html = (
        "<p>caf&eacute; <b>op</b>en</p><script>x()</script>late<br/>1 < 2" + "<div>" * 500 + "end"
    )
    write(tmp_path / "a.xml", author_xml([html], type="blog"))
    write(tmp_path / "b.xml", author_xml(["a <b> tweet"]))
    assert texts_of(tmp_path) == {"a": ["café open late 1 < 2 end"], "b": ["a <b> tweet"]}


def labels(path):
    (file,) = read_truth(path, ReadOptions()).files.values()
    return file.labels


@given(
    st.sampled_from(["", "\ufeff"]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n \n"]),
    st.sampled_from(["female", "FEMALE", "F", "f"]),
    st.sampled_from(["", " ", "\t "]),
    st.booleans(),
)
def test_truth_variants_read_like_the_clean_file(tmp_path_factory, bom, end, female, space, final):
    rows = [["a", female, "Great Britain"], ["b", "male", "canada"]]
    text = (
        bom
        + end.join(":::".join(space + cell + space for cell in row) for row in rows)
        + end * final
    )
    assert labels(write(tmp_path_factory.mktemp("t") / "truth.txt", text)) == {
        "a": {"gender": "female", "variety": "great britain"},
        "b": {"gender": "male", "variety": "canada"},
    }


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("s1n000:::female", "2 fields"),
        ("s1n000:::male:::canada", "other labels than line 1"),
        ("ghost:::male:::canada", "has no texts"),
        ("s1n000:::mael:::canada", "not one of female, male"),
    ],
)
def test_a_wrong_truth_line_is_named(corpus, tmp_path, line, reason):
    with (corpus / "en/truth.txt").open("a") as file:
        print(line, file=file)
    result = run("train", "-i", corpus, "-o", tmp_path / "m", status=1)
    assert "truth.txt, line 13" in result.stderr
    assert reason in result.stderr
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    "text",
    [
        "user,gender,age,Risk Score\n007,female,17,0.5\n7,male,65,\nx,,34,-1\n",
        "user,gender,age,Risk Score\n007,Ｆemale.,17,０．５\n7,male\0,65,NaN\nx,NA,34,-1\ny,,,\n",
        "\ufeffOur panel, 2024\n\nUSER;GENDER;AGE;RISK SCORE\r\n"
        "007;F;17;0,5\r\n;;;\r\n7;M;65;\r\nx;;34;-1",
        'Gender\tuser_id\tage\trisk-score\t\n"female"\t"007"\t17.0\t0.50\t\nmale\t7\t65\n\tx\t34\t-1\n'.replace(
            '"', ""
        ),
        'sep=|\n"who"|"gender"|"age"|"risk score"\n'
        '"007"|"female"|"17"|"0.5"\n7 | male | 65 |\nx||34|-1\n',
    ],
)
def test_truth_tables(tmp_path, text):
    assert labels(write(tmp_path / "truth.csv", text)) == {
        "007": {"gender": "female", "age_group": "xx-17", "risk_score": 0.5},
        "7": {"gender": "male", "age_group": "65-xx"},
        "x": {"age_group": "25-34", "risk_score": -1},
    }


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("user,age\na,30\nb,40\nc,old\n", "line 4.*age in years"),
        ("user,gender\na,male\nb,male,x\nc,male\n", "line 3.*more cells"),
        ("user,gender\na,male\n,male\nc,male\n", "line 3.*nothing in the column 'user'"),
        ("a,male\nb,female\nc,male\n", "no header"),
        ("user,lang\na,x\n", "cannot name a trait"),
    ],
)
def test_a_wrong_truth_table_is_explained(tmp_path, text, reason):
    with pytest.raises(InputError, match=reason):
        labels(write(tmp_path / "truth.csv", text))
