"""Tables of posts: every text is read back, however the table was saved."""

import csv
import gzip
import json
import random
import shutil
import sys
import zipfile
from datetime import datetime

import pandas as pd
import pytest

from pan_profiler._util.messages import collecting_warnings
from pan_profiler.corpus import archives, limits
from pan_profiler.corpus.tables import text_files
from pan_profiler.errors import InputError
from tests.corpus.tables import as_csv, as_lines, opened, read, write_workbook
from tests.helpers import EXAMPLES, run, run_json, table, texts_of
from tests.invented import write

POSTS = {"007": ["same", "same", 'two\nlines, "quoted"'], "7": ["a;b\tc|d", "北京\xa0=1"]}
HEADER = ("user", "created_at", "text")
ROWS = [
    (user, datetime(2024, 1, 13 + i, 9), texts[i])
    for i in (2, 0, 1)
    for user, texts in POSTS.items()
    if i < len(texts)
]
RECORDS = [dict(zip(HEADER, map(str, row), strict=True)) for row in ROWS]
CLEAN = as_csv([HEADER, *ROWS])


def zstd(text):
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    return packer.compress(text.encode()) + packer.flush()


SAVED = {
    "clean.csv": CLEAN,
    "semicolons.csv": "\ufeffsep=;\r\nPosts, 2024;;\r\n\r\n"
    + as_csv([map(str.upper, HEADER), *ROWS, ("", "", "")], delimiter=";"),
    "tabs.tsv": as_csv([HEADER, *ROWS], delimiter="\t", lineterminator="\n"),
    "all-quoted.txt": as_csv([HEADER, *ROWS], delimiter="|", quoting=csv.QUOTE_ALL),
    "old-mac.csv": as_csv([HEADER, *ROWS], lineterminator="\r", quoting=csv.QUOTE_ALL),
    "joined.csv": as_csv([HEADER, *ROWS[:2]]) + as_csv([HEADER, *ROWS[2:]], lineterminator="\n"),
    "backslashes.csv": as_csv(
        [HEADER, *ROWS], doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL
    ),
    "packed.CSV.gz": gzip.compress(CLEAN.encode()),
    "packed.zst": zstd(as_lines(RECORDS)),
    "lines.jsonl": "\ufeff" + as_lines(RECORDS).replace("\n", "\r\n\r\n"),
    "array.json": json.dumps(RECORDS, indent=2),
    "array.json.gz": gzip.compress(json.dumps(RECORDS).encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_saved_another_way_reads_the_same(tmp_path, name):
    texts, corpus = read(write(tmp_path / "it's [1]*" / name, SAVED[name]))
    assert (texts, corpus.genre, corpus.warnings) == (POSTS, "posts", [])


def test_a_workbook_is_read_from_the_sheet_that_has_posts(tmp_path):
    posts = [["Our posts"], [], HEADER, *((int(u) if u == "7" else u, *rest) for u, *rest in ROWS)]
    texts, corpus = read(write_workbook(tmp_path / "t.xlsx", about=[("by", "us")], posts=posts))
    assert texts == POSTS
    assert "not 'about'" in corpus.warnings[0]


@pytest.mark.parametrize("seed", range(12))
def test_random_tables_read_back(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    atoms = [
        "a",
        "word ",
        "é",
        "北",
        "\n",
        "\r\n",
        '"',
        '""',
        ",",
        ";",
        "\t",
        "|",
        "\\",
        "'",
        "\x1e",
    ]

    def text():
        length = rng.choice([1, 3, 10, 10, 200, 200, 2_000, 150_000 if seed % 4 == 0 else 30])
        return "".join(rng.choices(atoms, k=length)).strip() or "x"

    rows = [(f"u{rng.randrange(5)}", text(), rng.randrange(9)) for _ in range(rng.randint(1, 25))]
    order = [0, 1, 2] if seed % 2 else [2, 0, 1]
    frame = pd.DataFrame(rows, columns=["user", "text", "likes"]).iloc[:, order]
    separator, quoting = ",\t;"[seed % 3], rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
    if seed % 4 == 1 and separator != "\t":  # so that rows run on from one piece into the next
        monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", 3_000)
    expected = {user: [text for u, text, _ in rows if u == user] for user, _, _ in rows}

    frame.to_csv(tmp_path / "pandas.csv", sep=separator, quoting=quoting, index=seed % 2 == 0)
    written = as_csv([frame.columns, *frame.to_numpy()], delimiter=separator, quoting=quoting)
    assert texts_of(tmp_path / "pandas.csv") == expected
    assert texts_of(write(tmp_path / "python.csv", written)) == expected


@pytest.mark.parametrize("column", ["text", "query"])
@pytest.mark.parametrize("separator", ",\t")
def test_a_quoted_text_of_any_length_is_one_text(tmp_path, separator, column):
    texts = ["\n".join(f"line {n}, and more" for n in range(300)), '"x" ' * 50_000 + "end"]
    rows = [("user", column), *(("a", text) for text in texts)]
    path = write(tmp_path / "t.csv", as_csv(rows, delimiter=separator))
    assert texts_of(path, genre="posts") == {"a": texts}
    assert texts_of(path, genre="queries") == {"a": [text.replace("\n", " ") for text in texts]}


@pytest.mark.parametrize("separator", ",\t")
def test_two_stray_quotation_marks_in_a_log_swallow_no_rows(tmp_path, separator):
    queries = ['"unclosed', *(f"q{n}" for n in range(80)), 'floppy 5"']
    rows = [("user", "query"), *(("a", query) for query in queries)]
    path = write(tmp_path / "log.csv", "".join(separator.join(row) + "\n" for row in rows))
    assert texts_of(path) == {"a": queries}


def test_lost_and_doubtful_rows_are_named_by_their_line(tmp_path):
    path = write(tmp_path / "t.csv", 'user,text,n\na,"x\ny",1\n\na,stray, comma,2\na,"cut,3\n')
    texts, corpus = read(path)
    assert texts == {"a": ["x\ny", '"cut']}
    assert ["line 6" in corpus.warnings[0], "line 5" in corpus.warnings[1]] == [True, True]
    texts, corpus = read(write(tmp_path / "t.jsonl", as_lines(RECORDS) + '{"user": "7", "te'))
    assert texts == POSTS
    assert "line 6" in corpus.warnings[0]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("cut.json", json.dumps(RECORDS)[:-20], "cut short"),
        ("titled.json", "Posts\n" + json.dumps(RECORDS, indent=1), "no title"),
        ("columns.json", pd.DataFrame(RECORDS).to_json(), "orient='records'"),
        ("cut.zst", zstd(CLEAN)[:-9], "cut short"),
        ("cut.xlsx", "PK", "cut short"),
        ("cut.zip", "PK", "cut short"),
        ("old.xls", "x", r"save it as CSV or \.xlsx"),
        ("wide.csv", CLEAN.encode("utf-16"), "--encoding"),
        ("columns.csv", "user,text" + "," * 16_384, "16,384 columns"),
        ("header.csv", "user,text\n", "no user's rows"),
    ],
    ids=lambda value: value[:10] if isinstance(value, str) else "",
)
def test_a_table_that_cannot_be_read_gets_its_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        texts_of(write(tmp_path / name, content))


def test_the_genre_follows_the_column_unless_it_is_given(tmp_path):
    rows = [("a", "x"), ("a", "x"), ("a", "RT @b: y")]
    posts, queries = {"a": ["x", "x"]}, {"a": ["x", "RT @b: y"]}
    path = write(tmp_path / "t.csv", as_csv([("user", "text"), *rows]))
    assert (texts_of(path), texts_of(path, genre="queries")) == (posts, queries)
    assert run_json("validate", "-i", path, "--query-column", "text")["kind"] == "posts"
    write(path, as_csv([("user", "what"), *rows]))
    assert (texts_of(path, text_column="what"), texts_of(path, query_column="2")) == (
        posts,
        queries,
    )
    both = run("validate", "-i", path, "--text-column", "gone", "--query-column", "what", status=2)
    assert "name the same thing" in both.stderr


TIMES = {
    "minutes with a century": ["199912312359", "200601311010", "200602011259", "200612312359"],
    "no century": ["991231235959", "000101000001", "060102030405", "231231235959"],
    "zone names": ["Mon Apr 06 23:30:00 CEST 2009", "Mon Apr 06 21:40:00 UTC 2009",
                   "Mon Apr 06 14:50:00 PDT 2009", "2009-04-06 18:00:00 EDT"],
    "offsets": ["06/Apr/2009:23:00:00 +0530", "Mon, 06 Apr 2009 18:00:00 GMT",
                "Mon Apr 06 2009 20:00:00 GMT+0100 (BST)", "2009-04-06T15:00:00.5-05:00"],
    "words": ["March 1st, 2021 at 12:05 AM", "11:00 AM - 1 Mar 2021", "2021-03-01\xa01:00\u202fPM",
              "2-Sept-21"],
}  # fmt: skip


@pytest.mark.parametrize("kind", TIMES)
def test_times_give_the_right_order(tmp_path, kind):
    rows = [("a", TIMES[kind][i], f"q{i}") for i in (3, 1, 0, 2)]
    path = write(tmp_path / "t.csv", as_csv([("user", "time", "query"), *rows]))
    assert texts_of(path) == {"a": ["q0", "q1", "q2", "q3"]}


def test_posts_are_read_whatever_their_dates(tmp_path):
    dates = "user,date,text\na,25 juin 2004,z\na,2 May 2004,y\na,1 May 2004,x\n"
    texts, corpus = read(path := write(tmp_path / "t.csv", dates))
    assert texts == {"a": ["x", "y", "z"]}
    assert corpus.warnings[0].startswith("1 date could not be read")
    texts, corpus = read(write(path, "user,date,text\na,02/01/2024,x\na,01/02/2024,y\n"))
    assert texts == {"a": ["x", "y"]}
    assert "ambiguous" in corpus.warnings[0]


def test_a_log_reads_the_same_grouped_or_not(tmp_path):
    long = "long " * 1_000
    rows = [(u, 100 + t, q) for u in "cAab" for t, q in enumerate(["x", "x", "", long, long, "x"])]
    shuffled = random.Random(0).sample(rows, len(rows))
    for order in (rows, sorted(rows, key=lambda row: (row[0], -row[1])), shuffled):
        texts = texts_of(write(tmp_path / "t.csv", as_csv([("user", "time", "query"), *order])))
        assert list(texts.items()) == [(user, ["x", long.strip(), "x"]) for user in "Aabc"]


def test_long_texts_do_not_fill_the_database(tmp_path, monkeypatch):
    from pan_profiler.corpus.tables import database

    monkeypatch.setitem(database._SETTINGS, "memory_limit", "60MB")
    monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", 2**22)
    rows = "".join(f"{n % 3},{n} {'x' * 200_000}\n" for n in range(400))
    with opened(write(tmp_path / "t.csv", f"user,text\n{rows}")) as corpus:
        author = corpus.languages["und"].read(0)
    assert author.was_cut
    assert [text.split()[0] for text in author.texts] == [str(n) for n in range(375, 400, 3)]


def test_long_texts_read_back_from_parquet_and_json(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", 20_000)
    texts = [f'{n} "é",\r\n' * 2_000 + "end" for n in range(4)]
    frame = pd.DataFrame({"user": [{"id": "a"}] * 4 + [None], "text": [*texts, "lost"]})
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_json(tmp_path / "t.json", orient="records", indent=1)
    for name, place in (("t.parquet", "row 5"), ("t.json", "record 5")):
        read_back, corpus = read(tmp_path / name)
        assert read_back == {"a": texts}
        assert place in corpus.warnings[0]


def test_columns_travel_with_the_author(model, tmp_path):
    rows = "user,Group,text\na,,the\na,red,the\nb,blue,the\nb,green,the\nb,green,the\nc,,the\n"
    command = ("predict", "-i", write(tmp_path / "t.csv", rows), "-m", model, "--scores")
    assert "'b'" in run(*command, tmp_path / "s.csv", "--keep", "group").stderr
    kept = {id_: row["input:group"] for id_, row in table(tmp_path / "s.csv").items()}
    assert kept == {"a": "red", "b": "green", "c": ""}
    assert "Group" in run(*command, tmp_path / "s.csv", "--keep", "team", status=1).stderr


def test_a_lang_column_sends_each_author_to_the_language_of_most_posts(tmp_path):
    langs = {
        "a": "es en-GB EN und und und",
        "b": "pt_BR",
        "c": "pt-PT",
        "d": "fr fr en",
        "e": "qme",
    }
    rows = [(user, lang, "x") for user, each in langs.items() for lang in each.split()]
    path = write(tmp_path / "t.csv", as_csv([("user", "lang", "text"), *rows]))

    def languages(known, **options):
        with opened(path, languages=known, **options) as corpus:
            return {lang: "".join(authors.ids()) for lang, authors in corpus.languages.items()}

    assert languages(["en", "es", "pt", "pt-br"]) == {
        "en": "a", "pt-br": "b", "pt": "c", "fr": "d", "und": "e",
    }  # fmt: skip
    assert languages(["en", "es"], lang="es") == {"es": "abcde"}
    assert languages(["en"]) == {"und": "abcde"}


def test_our_own_output_beside_the_input_is_not_read(model, tmp_path):
    log = shutil.copy(EXAMPLES / "queries/log.tsv", tmp_path)
    expected = texts_of(tmp_path)
    run("predict", "-i", log, "-m", model, "-o", tmp_path, "--scores", tmp_path / "users.csv")
    run("predict", "-i", log, "-m", model, "--scores", tmp_path / "users.parquet")
    assert texts_of(tmp_path) == expected
    (tmp_path / "log.tsv").unlink()
    assert "holds predictions" in run("validate", "-i", tmp_path, status=1).stderr


def test_a_zip_reads_as_its_folder(tmp_path):
    archive = shutil.make_archive(tmp_path / "pan", "zip", EXAMPLES, "tweets")
    unpacked = run_json("validate", "-i", EXAMPLES / "tweets")
    assert run_json("validate", "-i", archive)["languages"] == unpacked["languages"]


def test_a_zip_stays_in_its_scratch_folder_and_within_the_limits(tmp_path, monkeypatch):
    with zipfile.ZipFile(path := tmp_path / "t.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("../../../escaped.csv", CLEAN + "\n" * 1_000)
    assert texts_of(path) == POSTS
    archives.unpack(path, scratch := tmp_path / "scratch")
    assert [scratch in file.parents for file in tmp_path.rglob("*.csv")] == [True]
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 1_000)
    with pytest.raises(InputError, match="past the limit"):
        texts_of(path)


@pytest.mark.real
def test_the_blogs_are_read_as_they_are(real):
    with collecting_warnings() as warnings, opened(real("blogs") / "posts.csv") as corpus:
        assert (corpus.report.authors, corpus.report.texts) == (16_660, 137_810)
    assert "dates could not be read" in warnings[0]
