"""Query logs in every layout give the same authors as their clean twin."""

import csv
import gzip
import json
from datetime import datetime
from itertools import groupby

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pan_profiler.cells import MISSING
from pan_profiler.corpus import limits
from pan_profiler.corpus.tables import delimited, rows
from pan_profiler.errors import InputError
from tests.corpus.tables import as_csv, read
from tests.helpers import predictions, run, run_json, table, texts_of
from tests.invented import write

USERS = {"007": ["NULL", '"unclosed', "a, b; c", "nan"], "7": ["北京 天气", "=1+1", "<script>"]}
DAYS = [(1, 30), (2, 1), (2, 13), (11, 2)]
# Interleaved, and out of time order.
ROWS = [
    (user, datetime(2006, *DAYS[i], 9 + 2 * i, 5, 7), queries[i])
    for i in (2, 0, 3, 1)
    for user, queries in USERS.items()
    if i < len(queries)
]


def lines(template, header="", end="\n"):
    rows = (
        template.format(u=user, t=time, q=query, plus=query.replace(" ", "+"))
        for user, time, query in ROWS
    )
    return end.join(filter(None, [header, *rows])) + end


def with_header(**options):
    return as_csv([("user", "time", "query"), *ROWS], **options)


AOL = lines(
    "{u}\t{q}\t{t}\n{u}\t{q}\t{t}\t1\thttp://a.example\n{u}\t{q}\t{t}\t\t",
    "AnonID\tQuery\tQueryTime\tItemRank\tClickURL",
)
LAYOUTS = {
    "clean.tsv": lines("{u}\t{t}\t{q}", "user\ttime\tquery"),
    "aol.txt.gz": gzip.compress(AOL.encode()),
    "aol.txt": AOL + AOL,
    "excite.log": lines("{u}\t{t:%y%m%d%H%M%S}\t{q}\n{u}\t{t:%y%m%d%H%M%S}\t"),
    "no-break-spaces.tsv": lines("{u}\t{t}\t{q}", "user\ttime\tquery").replace("北京 ", "北京\xa0"),
    "comma.csv": with_header(),
    "semicolon.csv": "\ufeffSearches, by user\r\n\r\n"
    + with_header(delimiter=";").upper()[:17]
    + with_header(delimiter=";")[17:]
    + ";;\r\n",
    "all-quoted.tsv": with_header(delimiter="\t", quoting=csv.QUOTE_ALL),
    "unquoted.csv": lines("{u},{t},{q}", "User ID,Timestamp,Search Query", "\r"),
    "day-first.tsv": lines("{u}\t{t:%d/%m/%Y %H:%M}\t{q}", "user\ttime\tquery"),
    "month-first.tsv": lines("{u}\t{t:%m/%d/%y %I:%M:%S %p}\t{q}", "user\ttime\tquery"),
    "dotted.tsv": lines("{u}\t{t:%d.%m.%Y}\t{t:%H:%M}\t{q}", "user\tdate\ttime\tquery"),
    "named-month.tsv": lines("{u}\t{t:%b %d, %Y %H:%M}\t{q}", "user\ttime\tquery"),
    "zoned.tsv": lines("{u}\t{t:%Y-%m-%dT%H:%M:%S}+02:00\t{q}", "user\ttime\tquery"),
    "rows.jsonl": "".join(
        json.dumps({"q": q, "uid": u, "ts": t.timestamp()}) + "\n\n" for u, t, q in ROWS
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(tmp_path, name):
    path = write(tmp_path / "a [b]*" / name, LAYOUTS[name])
    assert texts_of(path) == texts_of(path.parent) == USERS


def test_parquet(tmp_path):
    with duckdb.connect() as db:
        db.execute("CREATE TABLE log (user_id TEXT, time TIMESTAMP, query TEXT)")
        db.executemany("INSERT INTO log VALUES (?, ?, ?)", ROWS)
        db.table("log").write_parquet(str(tmp_path / "it's [1].parquet"))
    assert texts_of(tmp_path) == USERS


def test_a_file_for_each_user(tmp_path):
    for user, queries in USERS.items():
        write(tmp_path / f"{user}.txt", "\ufeff" + "".join(f"{q}\r\n\r\n{q}\r\n" for q in queries))
    write(tmp_path / "truth.txt", "007:::F\n7:::M\n")
    assert texts_of(tmp_path) == USERS


def test_a_user_spread_over_files_of_different_layouts(tmp_path):
    write(tmp_path / "1.csv", as_csv([("user", "time", "query"), *ROWS[:3]]))
    write(tmp_path / "2.log", "".join(f"{u}\t{t:%y%m%d%H%M%S}\t{q}\n" for u, t, q in ROWS[3:]))
    assert texts_of(tmp_path) == USERS


def test_sogouq_needs_its_encoding(tmp_path):
    log = lines("{t:%H:%M:%S}\t{u}\t[{plus}]\t1 2\twww.a.example/").encode("gbk")
    write(tmp_path / "SogouQ.sample", log)
    assert "--encoding" in run("validate", "-i", tmp_path, status=1).stderr
    assert texts_of(tmp_path, encoding="gbk") == USERS | {"7": ["北京 天气", "=1 1", "<script>"]}


def test_sogou_profiles_hold_their_own_labels(tmp_path):
    codes = {"007": ["1", "2", "0"], "7": ["6", "1", "3"]}
    text = "".join(
        "\t".join([user, *codes[user], *queries]) + "\n" for user, queries in USERS.items()
    )
    path = write(tmp_path / "user_tag_query.TRAIN", text.encode("gb18030"))
    assert texts_of(path, encoding="gb18030") == USERS
    assert run_json("validate", "-i", path, "--encoding", "gb18030")["languages"]["und"][
        "traits"
    ] == {
        "age_group": {"0-18": 1, "51+": 1},
        "gender": {"female": 1, "male": 1},
        "education": {"university": 1},
    }


def test_a_log_without_a_header_needs_its_layout_unless_its_rows_fit_it(tmp_path):
    profiles = "".join("\t".join([user, *queries]) + "\n" for user, queries in USERS.items())
    logs = {
        "sogou-profiles": profiles,
        "excite": lines("{u}\t{t}\t{q}"),
        "aol": lines("{u}\t{q}\t{t:%d %b %Y %H:%M}"),
    }
    for layout, text in logs.items():
        with pytest.raises(InputError, match=f"--layout.*{layout}"):
            texts_of(path := write(tmp_path / "log.tsv", text))
        assert texts_of(path, layout=layout) == USERS
    assert run_json("validate", "-i", path, "--layout", "AOL")["account"]["texts"] == 7
    with pytest.raises(InputError, match="has a header"):
        texts_of(write(path, LAYOUTS["clean.tsv"]), layout="aol")
    assert texts_of(write(path, f"{'0A' * 16}\tx\ty\n")) == {"0A" * 16: ["x", "y"]}


@pytest.mark.parametrize("name", ["clean.tsv", "aol.txt", "excite.log", "dotted.tsv"])
def test_a_log_reads_the_same_in_bulk(tmp_path, monkeypatch, name):
    text = LAYOUTS[name].replace("\tnan", "\t nan ") + "\t\t\n"
    path = write(tmp_path / name, text)
    _, by_rows = read(path)
    monkeypatch.setattr(delimited, "BULK_CHARACTERS", 0)
    monkeypatch.setattr(rows.Extractor, "posts", None)
    texts, in_bulk = read(path)
    assert (texts, in_bulk.report) == (USERS, by_rows.report)


def test_a_large_parquet_log_is_read_in_bulk(tmp_path, monkeypatch):
    queries = "SELECT range % 2 AS user, ' q' || range AS query, -range AS time FROM range(10000)"
    duckdb.sql(queries).write_parquet(str(tmp_path / "log.parquet"))
    monkeypatch.setattr(rows.Extractor, "posts", None)
    assert texts_of(tmp_path)["1"] == [f"q{n}" for n in range(9_999, 0, -2)]


def test_the_hura_sample_has_a_user_a_line(tmp_path):
    text = "".join(f"{n}\t{'#TAB#'.join(queries)}\r\n" for n, queries in enumerate(USERS.values()))
    path = write(tmp_path / "log/sample.txt", text)
    assert texts_of(path) == {"1": USERS["007"], "2": USERS["7"]}
    run("train", "-i", path.parent, "-o", tmp_path / "m")
    run("predict", "-i", path, "-m", tmp_path / "m", "-o", tmp_path / "out")
    assert (
        run_json("evaluate", "-i", tmp_path / "out", "-t", path)["languages"]["und"]["predicted"]
        == 2
    )


def test_unknown_columns_can_be_named_or_numbered(tmp_path):
    path = write(tmp_path / "log.tsv", lines("{q}\t{u}\t{t}", "what\twho\twhen"))
    assert "--user-column" in run("validate", "-i", path, status=1).stderr
    assert texts_of(path, user_column="Who", query_column="what", time_column="when") == USERS
    assert texts_of(path, user_column="2", query_column="1", time_column="3") == USERS


def test_ambiguous_and_unknown_times_are_not_guessed(tmp_path):
    path = write(tmp_path / "log.csv", "user,time,query\na,01/02/2024,x\na,02/01/2024,y\n")
    with pytest.raises(InputError, match=r"line 2.*ambiguous.*--time-format"):
        texts_of(path)
    assert texts_of(path, time_format="%d/%m/%Y") == {"a": ["y", "x"]}
    with pytest.raises(InputError, match="line 3: 'soon'"):
        texts_of(write(path, "user,time,query\na,2024-01-01,x\na,soon,y\n"))


def test_every_row_is_accounted_for(model, tmp_path):
    path = write(tmp_path / "log.tsv", "user\tquery\na\tx\na\tx\n\tlost\nb\t\nstray\na\ty\na\tx\n")
    stderr = run("predict", "-i", path, "-m", model, "-o", tmp_path / "out").stderr
    assert "2 of the log's rows" in stderr
    assert "log.tsv, line 4" in stderr
    assert "7 rows hold 3 queries of 2 users. Left out were 1 empty row, and 1 repeat" in stderr
    assert "trained on tweets" in stderr
    assert predictions(tmp_path / "out").keys() == {"a", "b"}


def test_awkward_ids_are_distinct_users_inside_the_output(model, tmp_path):
    ids = [
        "007",
        "7",
        "../x",
        "a/b",
        "a_b",
        'a"<b',
        "x" * 300,
        "Bob",
        "bob",
        "NUL",
        "=1+1",
        "'q",
        "...",
        "北",
    ]
    path = write(tmp_path / "log.csv", as_csv([("user", "query"), *((id_, "the") for id_ in ids)]))
    output = tmp_path / "deep" / "out"
    run("predict", "-i", path, "-m", model, "-o", output, "--scores", tmp_path / "s.csv")
    assert predictions(output).keys() == set(ids)
    assert len({file.name.lower() for file in output.iterdir()}) == len(ids)
    assert list(output.parent.iterdir()) == [output]
    assert {"'=1+1", "''q", "007"} <= table(tmp_path / "s.csv").keys()
    truth = write(
        tmp_path / "labels.csv", as_csv([("user", "gender"), *((id_, "male") for id_ in ids)])
    )
    scores = run_json("evaluate", "-i", tmp_path / "s.csv", "-t", truth)
    assert scores["languages"]["en"]["predicted"] == len(ids)


@pytest.mark.parametrize("method", ["stack", "hura", "dan"])
def test_a_user_of_100000_queries_is_cut_to_the_latest(tmp_path, method):
    path = write(
        tmp_path / "log.tsv",
        "user\tquery\n" + "".join(f"a\tthe query {i}\n" for i in range(100_000)),
    )
    result = run("predict", "-i", path, "--lang", "en", "--method", method, "-o", tmp_path / "out")
    assert "only the latest is read" in result.stderr
    assert texts_of(path)["a"] == [
        f"the query {i}" for i in range(100_000 - limits.AUTHOR_TEXTS, 100_000)
    ]


CELLS = st.text("ab ,;|\"'\\é北#\0", min_size=1, max_size=6).map(str.strip).filter(bool)
IDS = CELLS.filter(lambda cell: cell not in MISSING)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(IDS, CELLS), min_size=1, max_size=8), st.sampled_from(",;|"), st.booleans()
)
def test_any_csv_reads_back(tmp_path_factory, pairs, separator, quote_all):
    quoting = csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL
    text = as_csv([("user", "query"), *pairs], delimiter=separator, quoting=quoting)
    expected = {
        user: [q for q, _ in groupby(q for u, q in pairs if u == user)] for user, _ in pairs
    }
    assert texts_of(write(tmp_path_factory.mktemp("log") / "log.csv", text)) == expected
