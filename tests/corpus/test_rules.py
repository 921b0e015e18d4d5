"""The rules that every table passes, each on several shapes, and on files that it must not harm.

All the tables here are invented.
"""

import json
from datetime import date, datetime, timedelta
from itertools import cycle

import pandas as pd
import polars as pl
import pytest

from pan_profiler.corpus.tables import text_files
from pan_profiler.corpus.tables.parquet import frame_to_file
from pan_profiler.errors import InputError
from tests.corpus.tables import as_csv, as_lines, opened, read, write_workbook
from tests.helpers import FIXTURES, run, texts_of
from tests.invented import write

CASES = FIXTURES / "columns"
KINDS = ("csv", "semicolons", "tsv", "jsonl", "json", "parquet", "xlsx", "pandas", "polars")
SHED, BUS = "The shed roof leaks again", "Our bus was late this morning"
SOUP, BEES = "Leek soup for tea tonight", "The bees have swarmed at last"


def saved(folder, kind, header, rows):
    """A file that holds the rows in this kind of table."""
    rows = [tuple(row) for row in rows]
    header = header.split(",")
    records = [dict(zip(header, row, strict=True)) for row in rows]
    if kind in ("csv", "semicolons", "tsv"):
        separator = {"csv": ",", "semicolons": ";", "tsv": "\t"}[kind]
        return write(folder / "t.csv", as_csv([header, *rows], delimiter=separator))
    if kind in ("jsonl", "json"):
        text = as_lines(records) if kind == "jsonl" else json.dumps({"items": records})
        return write(folder / f"t.{kind}", text)
    if kind == "xlsx":
        return write_workbook(folder / "t.xlsx", posts=[header, *rows])
    if kind == "parquet":
        pd.DataFrame(records).to_parquet(folder / "t.parquet")
        return folder / "t.parquet"
    return frame_to_file((pd if kind == "pandas" else pl).DataFrame(records), folder)


def in_turns(shapes):
    """Parametrize a test by the names of `shapes`, each with the next kind of table."""
    return pytest.mark.parametrize(("shape", "kind"), list(zip(shapes, cycle(KINDS))))


def sentence(number):
    return f"Today I planted row number {number} with beans"


def counts(texts):
    return {id_: len(each) for id_, each in texts.items()}


def groups(path, by=(), per=None, **options):
    with opened(path, per_post=True, **options) as corpus:
        return corpus.posts.count(by, per)


# The cases that gave the rules

POSITIONS = {"wren_q": 3, "otto_v": 3}
READ = {
    "4cat-telegram/4cat-telegram.csv": ({}, {"101": 1, "104": 1}, {"retweets": 2, "of bots": 1}),
    "blank-handles/export.csv": ({}, {f"10005000000000{n}": 4 - n for n in (1, 2, 3)}, {}),
    "discord-notices/discord.csv": ({}, {"101": 1}, {"notices": 6}),
    "header-rows/survey.csv": (
        {"user_column": "ResponseId", "text_column": "Q2"},
        {f"R_made{n}up": 1 for n in range(3)},
        {"headers": 2},
    ),
    "html/posts.csv": ({"author_id": "wren"}, {"wren": 2}, {"retweets": 1}),
    "jetstream-v2/jetstream-v2.jsonl": ({}, {"did:plc:invented0": 2, "did:plc:invented1": 2}, {}),
    "position-as-id/comments.csv": ({}, POSITIONS, {}),
    "telegram-control/result.json": ({}, {"user1": 1, "user2": 1}, {}),
    "thread-text/comments.csv": (
        {"user_column": "user", "text_column": "comment"},
        {"wren_q": 2, "otto_v": 2, "sunny_p": 1, "hal_d": 1},
        {},
    ),
}
REFUSED = {
    "author-not-listed/export.csv": ({}, r"fields are extra_author_attributes\.id .*count_39"),
    "display-names/tweets.csv": ({}, "'Robin'.*'user_created'.*2011.*2019.*--user-column"),
    "keywords-as-text/export.csv": (
        {"encoding": "utf-16", "user_column": "Influencer"},
        "'Keywords'.*'Hit Sentence'.*--text-column",
    ),
    "thread-text/comments.csv": ({"user_column": "user"}, "'post_text'.*'comment'.*--text-column"),
}


@pytest.mark.parametrize("case", READ)
def test_each_case_gives_what_it_expects(case):
    options, *expected = READ[case]
    texts, told = read(CASES / case, **options)
    assert [counts(texts), told.report.left_out] == expected
    assert not told.warnings


@pytest.mark.parametrize("case", REFUSED)
def test_each_refusal_says_what_was_seen(case):
    options, cause = REFUSED[case]
    with pytest.raises(InputError, match=cause):
        texts_of(CASES / case, **options)


def test_the_cases_keep_the_authors_own_words():
    html = texts_of(CASES / "html/posts.csv", author_id="wren")["wren"]
    assert html[1] == "Our bus now stops outside the bakery\nHas anyone tried the new swimming pool"
    plain = texts_of(CASES / "plain-text-with-brackets/ytdt.csv").values()
    assert sorted(plain) == [["<insert joke here> so good"], ["a<b and then c>d holds"], ["plain"]]
    assert texts_of(CASES / "quoted-lines/comments.csv")["otto_v"][0].startswith("Mine")
    assert texts_of(CASES / "quoted-tweet/day.json")["41"][1].endswith("/otto/status/5")
    assert groups(CASES / "telegram-zone/result.json", per="month").keys() == {("2026-03",)}


# The text is not the author's


def threads(number, size=3, people=7):
    return [
        (
            f"u{(thread + place) % people}",
            f"Who can help with question {thread} please",
            sentence(n),
        )
        for thread in range(number)
        for place in range(size)
        for n in [thread * size + place]
    ]


NOT_THEIRS = {
    "a thread's text": ("author,body,reply_body", threads(2)),
    "one thread": ("username,text,answer", threads(1, size=5)),
    "an article": ("user_id,content,remark", threads(4)),
    "a layout's own column": ("author,selftext,comment", threads(3)),
    "a search": ("author,search_term,snippet", [(u, "beans", t) for u, _, t in threads(2)]),
    "keywords of each hit": (
        "user,keyword,extract",
        [(u, t[-9:-3] + t[27], t) for u, _, t in threads(2)],
    ),
    "a kind of post": ("user,post,words", [("a", "photo", sentence(n)) for n in range(4)]),
    "no spaces": (
        "user,text,留言",
        [(u, q, f"今天我在花园里种了{t[27]}排豆子") for u, q, t in threads(2)],
    ),
    "short comments": ("user,text,reply", [(u, q, f"nice work{t[27]}") for u, q, t in threads(2)]),
    "sorted by author": ("user,text,reply", sorted(threads(1_500, people=40))),
}


@in_turns(NOT_THEIRS)
def test_texts_that_are_not_the_authors_are_refused(tmp_path, shape, kind):
    header, rows = NOT_THEIRS[shape]
    path, (_, taken, better) = saved(tmp_path, kind, header, rows), header.split(",")
    with pytest.raises(InputError, match=f"{taken}' .* while '(items.)?{better}'.*--text-column"):
        texts_of(path, keep_retweets=True)
    prefix = "items." if kind == "json" else ""
    assert texts_of(path, text_column=prefix + better)[rows[0][0]][0] == rows[0][2]
    assert texts_of(path, text_column=prefix + taken)[rows[0][0]][0] == rows[0][1]


def test_a_column_that_says_one_thing_is_refused(tmp_path):
    rows = [(f"u{n % 9}", "This post is unavailable" if n else SHED) for n in range(30)]
    with pytest.raises(InputError, match=r"same in nearly every row.*'This post is unavailable'"):
        texts_of(saved(tmp_path, "csv", "user,text", rows))


def test_one_file_of_a_folder_may_hold_the_wrong_texts(tmp_path):
    write(tmp_path / "1.csv", as_csv([("user", "text"), *(("a", sentence(n)) for n in range(50))]))
    write(tmp_path / "2.csv", as_csv([("user", "text", "reply"), *threads(2)]))
    with pytest.raises(InputError, match="'reply'"):
        texts_of(tmp_path)


ANSWERS = [(f"u{n % 8}", ("yes", "thanks", "no")[n % 3], n) for n in range(48)]
SHARED = {
    "short answers": ("user,text,likes", ANSWERS),
    "their questions": (
        "user,text,topic",
        [(u, t, f"Would you plant row {n // 8} again") for u, t, n in ANSWERS],
    ),
    "what each says of themselves": (
        "user,text,blurb",
        [(u, t, f"Keeps hens and signs as {u}") for u, t, _ in ANSWERS],
    ),
    "a biography": ("user,text,bio", [(f"u{n}", t, sentence(n)) for _, t, n in ANSWERS]),
    "what they answer": ("user,text,parent_text", [(u, t, sentence(n)) for u, t, n in ANSWERS]),
    "dates in words": (
        "user,text,seen",
        [(u, t, f"Mon Apr 06 22:{n:02}:45 PDT 2009") for u, t, n in ANSWERS],
    ),
    "a petition": (
        "user,text,cleaned",
        [(u, sentence(t), sentence(t).lower()) for u, t, _ in ANSWERS],
    ),
    "a bot": ("user,text,time", [("bot", SHED, f"2026-03-01 10:{n:02}") for n in range(48)]),
    "a log": ("user,query,clicked_title", [(f"u{n}", t, sentence(n)) for _, t, n in ANSWERS]),
}


@in_turns(SHARED)
def test_shared_texts_alone_are_no_fault(tmp_path, shape, kind):
    assert read(saved(tmp_path, kind, *SHARED[shape]))[1].report.texts == 48


@pytest.mark.parametrize("options", [{}, {"keep_retweets": True}, {"reposts": True}])
def test_reposts_are_no_shared_texts(tmp_path, options):
    rows = [(f"u{n}", f"RT @a: {SHED}" if n > 3 else sentence(n), sentence(-n)) for n in range(40)]
    texts, _ = read(saved(tmp_path, "csv", "user,text,link_title", rows), **options)
    assert len(texts) == (40 if options else 4)


# Repeats

IDS = {
    "comment_id": [("a", 1, SHED), ("a", 1, BUS), ("a", 1, SHED)],
    "tweet_id": [("a", "1900000000000000001", text) for text in (SHED, BUS, SHED)],
    "status_id": [("a", 2, SHED), ("a", 2, BUS)],
    "id": [("a", "1_1", SHED), ("a", "1_1", BUS)],
    "message_id": [("a", "6.5873E+17", SHED), ("a", "6.5873E+17", BUS)],
}


@in_turns(IDS)
def test_different_texts_are_never_repeats_by_an_id(tmp_path, shape, kind):
    assert texts_of(saved(tmp_path, kind, f"user,{shape},text", IDS[shape])) == {"a": [SHED, BUS]}


def test_a_place_in_two_threads_is_two_posts(tmp_path):
    rows = [("a", 1, thread, "thanks") for thread in ("t1", "t2", "t1")]
    assert counts(texts_of(saved(tmp_path, "csv", "user,comment_id,url,text", rows))) == {"a": 2}


def test_a_layouts_own_id_knows_an_edited_post(tmp_path):
    rows = [("a", "k1", 1772359200, text) for text in ("The shed", SHED)]
    assert texts_of(saved(tmp_path, "jsonl", "author,id,created_utc,body", rows)) == {"a": [SHED]}


MOMENTS = {
    "ISO": ("2026-03-01T10:00:00Z", "2026-03-02T10:00:00Z"),
    "minutes": ("2026-03-01 10:00", "2026-03-01 10:01"),
    "a true midnight": ("2026-03-01 00:00:00", "2026-03-01 01:00:00"),
    "seconds": (1772359200, 1772359201),
    "milliseconds": (1772359200123, 1772359200124),
    "ambiguous": ("01/02/2026 10:00", "02/01/2026 10:00"),
    "cells of dates": (datetime(2026, 3, 1, 10), datetime(2026, 3, 1, 11)),
    "unreadable": ("25 juin 2026 10:00", "26 juin 2026 10:00"),
    "a spreadsheet's days": (46094.42014, 46094.5),
    "digits": ("20260301100000", "20260301100001"),
}


@in_turns(MOMENTS)
def test_a_row_for_each_topic_is_one_post_in_all_its_groups(tmp_path, shape, kind):
    first, second = MOMENTS[shape]
    rows = [
        (1, "a", first, SHED, "north", "roofs"),
        (2, "a", first, SHED, "north", "rain"),
        (3, "a", second, SHED, "north", "rain"),
        (4, "b", first, SHED, "south", "rain"),
        (5, "a", first, SHED, "north", "rain"),
    ]
    path = saved(tmp_path, kind, "id,user,created_at,text,region,topic", rows)
    with opened(path, columns=["region", "topic"], per_post=True) as corpus:
        assert (corpus.report.texts, corpus.report.left_out) == (3, {"repeated": 2})
        assert corpus.posts.count() == {(): {"a": 2, "b": 1}}
        assert corpus.posts.count(["region"]) == {("north",): {"a": 2}, ("south",): {"b": 1}}
        assert corpus.posts.count(["topic"]) == {("rain",): {"a": 2, "b": 1}, ("roofs",): {"a": 1}}


def test_a_post_is_one_in_two_files_that_spell_its_time_differently(tmp_path):
    long = SHED * 30
    write(tmp_path / "1.csv", f"user,date,time,text\na,2026-03-01,10:00:00,{long}\n")
    write(tmp_path / "2.jsonl", as_lines([{"user": "a", "time": 1772359200, "text": long}]))
    assert texts_of(tmp_path) == {"a": [long]}


@pytest.mark.parametrize(
    ("header", "spelling"),
    [
        ("date,posted_time", "2026-03-01 {}"),
        ("date,sent_time", "{}"),
        ("post_date,post_time", "{}"),
    ],
)
def test_a_time_of_day_is_found_beside_a_date(tmp_path, header, spelling):
    rows = [("a", "2026-03-01", spelling.format(c), SHED) for c in ("10:00", "10:00", "11:00")]
    path = saved(tmp_path, "csv", f"user,{header},text", rows)
    assert groups(path, per="day") == {("2026-03-01",): {"a": 2}}


def test_copies_by_id_and_by_time_are_one_post(tmp_path):
    rows = [
        (id_, "a", "2026-03-01 10:00", SHED, topic) for id_, topic in zip("122", "xyz", strict=True)
    ]
    path = saved(tmp_path, "csv", "id,user,time,text,topic", rows)
    assert groups(path, ["topic"], columns=["topic"]) == {(t,): {"a": 1} for t in "xyz"}
    assert groups(path) == {(): {"a": 1}}


DAYS = {
    "a date": "2026-03-01",
    "its midnight": "2026-03-01 00:00:00",
    "a local midnight": "2026-03-01T00:00:00+01:00",
    "its seconds": 1772323200,
    "a clock with no day": "10:00",
    "a column of dates": date(2026, 3, 1),
    "a cell of a date": datetime(2026, 3, 1),
    "twelve at night": "3/21/2026 12:00:00 AM",
    "a rank": 7,
}


@in_turns(DAYS)
def test_the_same_words_on_one_day_are_two_posts(tmp_path, shape, kind):
    rows = [("a", DAYS[shape], "thanks")] * 2
    assert counts(texts_of(saved(tmp_path, kind, "user,date,text", rows))) == {"a": 2}


# Markup and quotes

MARKED_UP = {
    "paragraphs": (
        ["<p>One</p><p>two &amp; three</p>", "<p>I <3 it</p>"],
        ["One\n\ntwo & three", "I <3 it"],
    ),
    "breaks in a few": (
        ["One<br />\r\ntwo", *["It&#39;s fine"] * 2, *"abcdefg"],
        ["One\n\ntwo", *["It's fine"] * 2, *"abcdefg"],
    ),
    "paragraphs never closed": (["&gt; theirs<p>Mine<p><i>too</i>", "x"], ["Mine\n\ntoo", "x"]),
    "quotes within quotes": (
        ["<blockquote>a<blockquote>b</blockquote>c</blockquote>Mine"],
        ["Mine"],
    ),
    "a forum's quote": (
        ['<aside class="quote"><div>ann:</div><p>b</p></aside><p>Mine</p>'],
        ["Mine"],
    ),
    "a repost": (
        ['<div>RT <a href="/b">@b</a> theirs</div>', "<div>Mine<style>p {}</style></div>"],
        ["Mine"],
    ),
    "a service's own tags": (['<p><x-emoji id="3">Hi</x-emoji> <sigh></p>'], ["Hi <sigh>"]),
    "highlights": (
        ["My <em>beans</em> grew", "No <em>beans</em> yet"],
        ["My beans grew", "No beans yet"],
    ),
    "lines": (
        ["> theirs\r\n>\r\n>> older\r\nMine", "&gt; theirs\nToo", "> only theirs"],
        ["Mine", "Too"],
    ),
    "other quotes": (
        ["[quote=b][quote]c[/quote]d[/quote] Mine", "Yes QT @b no\nno", "> b\nRT @c: d"],
        ["Mine", "Yes"],
    ),
}


@in_turns(MARKED_UP)
def test_markup_and_quotes_are_no_words(tmp_path, shape, kind):
    texts, expected = MARKED_UP[shape]
    path = saved(tmp_path, kind, "who,said", [("a", text) for text in texts])
    prefix = "items." if kind == "json" else ""
    assert texts_of(path, user_column=f"{prefix}who", text_column=f"{prefix}said") == {
        "a": expected
    }


PLAIN = [
    "Use <b> for bold, and <br> for a break",
    "<p> starts a paragraph",
    "Is it <b>this</b> or <strong>that</strong>?",
    'I typed <a href="x">link</a> and it broke',
    "a<b and c>d",
    ">_< not again",
    ">.< ouch\n>:( grr",
    "> _ < sorry",
    ">>> onwards",
    "5 > 3, and [quote] is a tag",
    "The QT was fine, QT@home",
]


@pytest.mark.parametrize("header", ["user,text,n", "author,body,subreddit"])
def test_posts_that_only_look_like_markup_stay(tmp_path, header):
    plain = [text for text in PLAIN if "subreddit" not in header or ">>>" not in text]
    assert texts_of(saved(tmp_path, "csv", header, [("a", t, "s") for t in plain])) == {"a": plain}


def test_html_that_starts_late_is_found(tmp_path):
    rows = [("a", sentence(n)) for n in range(1_500)] + [("b", "<p>Mine</p>")] * 100
    assert set(texts_of(saved(tmp_path, "csv", "user,text", rows))["b"]) == {"Mine"}


def test_what_a_rule_leaves_out_is_counted(tmp_path):
    rows = [("a", "> b\n> c\nMine"), ("a", "> d"), ("a", "RT @b: x QT @c y"), ("a", "No QT @b yes")]
    summary = read(saved(tmp_path, "csv", "user,text", rows))[1].summary
    assert "1 retweet, 1 with only quoted lines. Quoted lines left out: 4." in summary


def test_queries_keep_their_marks(tmp_path):
    queries = ["> html", "<p>tag</p>", "x QT @b"]
    assert texts_of(saved(tmp_path, "csv", "user,query", [("a", q) for q in queries])) == {
        "a": queries
    }


def test_a_file_for_each_author_loses_its_quotes_too(tmp_path):
    path = write(tmp_path / "a.txt", "> theirs\nMine QT @b theirs\n>_<\n")
    assert texts_of(path, genre="posts") == {"a": ["Mine", ">_<"]}


# Two people are one

ACCOUNTS = {
    "account_created_at": ("2011-02-03", "2019-08-21"),
    "member_id": (17, 23),
    "instance": ("a.example", "b.example"),
    "profile_url": ("https://a.example/u/1", "https://a.example/u/2"),
    "joined": ("March 2011", "May 2019"),
    "server": ("a.example", "b.example"),
    "author_created_utc": (1296727200, 1566408600),
    "facebook_id": ("100050000000001", "100050000000002"),
    "extra_author_attributes.id": ("tw:11", "tw:12"),
}


@in_turns(ACCOUNTS)
def test_namesakes_are_not_merged(tmp_path, shape, kind):
    first, second = ACCOUNTS[shape]
    rows = [("Robin", first, SHED), ("Robin", second, BUS), ("Robin", first, SOUP)]
    path = saved(tmp_path, kind, f"author,{shape},text", rows)
    with pytest.raises(InputError, match=f"'Robin'.*{shape}' is both.*--user-column"):
        texts_of(path)
    assert counts(texts_of(path, user_column="author")) == {"Robin": 3}


def test_namesakes_are_found_far_apart_and_in_nested_fields(tmp_path):
    def post(name, year, text):
        return {"user": {"screen_name": name, "created_at": f"{year}-01-01"}, "body": text}

    posts = [post(f"u{n % 50}", 2011, sentence(n)) for n in range(2_500)]
    write(tmp_path / "1.jsonl", as_lines(posts))
    assert len(texts_of(tmp_path)) == 50
    write(tmp_path / "2.jsonl", as_lines([post("u7", 2019, SHED)]))
    with pytest.raises(InputError, match=r"'u7'.*'user\.created_at'"):
        texts_of(tmp_path)


MAY_DIFFER = {
    "user_location": ("Leeds", "Perth", "Cork", "Hull"),
    "user_followers": (10, 11, 12, 13),
    "in_reply_to_user_id": (1, 2, 3, 3),
    "domain": ("a.example", "b.example", "a.example", "c.example"),
    "server": ("Choir", "Garden", "Choir", "Choir"),
    "facebook_id": ("9001", "9002", "9003", "9004"),
    "user_created": ("2011-02-03", "NA", "2019-08-21", ""),
    "profile_image_url": ("https://a/1", "https://a/2", "https://a/3", "https://a/3"),
    "instance": (1, 2, 3, 4),
    "channel_id": ("C1", "C2", "C1", "C1"),
    "post_author_id": ("p1", "p2", "p1", "p3"),
}


@in_turns(MAY_DIFFER)
def test_what_may_differ_for_one_person(tmp_path, shape, kind):
    rows = zip("aabb", MAY_DIFFER[shape], (SHED, BUS, SOUP, BEES), strict=True)
    assert counts(texts_of(saved(tmp_path, kind, f"author,{shape},text", rows))) == {"a": 2, "b": 2}


@pytest.mark.parametrize("column", ["created", "uuid", "domain", "post_author_id"])
def test_one_persons_posts_may_each_have_their_own_value(tmp_path, column):
    rows = [("a", f"2026-03-0{n} 10:00", f"x{n}.example", sentence(n)) for n in range(1, 5)]
    assert counts(texts_of(saved(tmp_path, "csv", f"user,date,{column},text", rows))) == {"a": 4}


# People are dropped

STAND_INS = {
    "page_id": ("501", "501", "502", "503"),
    "display_name": ("Ann Lee", "Ann Lee", "Kit Oak", "Bo Fen"),
    "profile_url": ("https://a/1", "https://a/1", "https://a/2", "https://a/3"),
    "Kennung": ("k-17a", "k-17a", "k-18b", "k-19c"),
    "Member No": (17, 17, 18, 19),
    "owner": ("ann", "ann", "kit", "bo"),
    "Page Name": ("Ann's", "Ann's", "Kit's", "Bo's"),
}


@in_turns(STAND_INS)
def test_people_with_a_blank_handle_are_not_dropped(tmp_path, shape, kind):
    handles = ("ann", "ann", "N/A" if kind == "tsv" else None, None)
    rows = zip(handles, STAND_INS[shape], (SHED, BUS, SOUP, BEES), strict=True)
    path = saved(tmp_path, kind, f"username,{shape},text", rows)
    with pytest.raises(InputError, match=f"no author in.*{shape}' is.* 2 in all.*--user-column"):
        texts_of(path)
    assert len(texts_of(path, user_column=shape)) == 3
    texts, told = read(path, user_column="username")
    assert (counts(texts), len(told.warnings)) == ({"ann": 2}, 1)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_a_blank_handle_is_found_late(tmp_path, kind):
    rows = [(f"u{n % 90}", f"m{n % 90}", sentence(n)) for n in range(2_500)] + [("", "m99", SHED)]
    with pytest.raises(InputError, match=r"250[12], has a text.*'member_ref' is 'm99'"):
        texts_of(saved(tmp_path, kind, "handle,member_ref,text", rows))


def test_two_columns_that_are_each_incomplete_are_refused(tmp_path):
    rows = [("1", "ann", SHED), ("2", "", BUS), ("", "kit", SOUP)]
    with pytest.raises(InputError, match="'username' is 'kit'"):
        texts_of(saved(tmp_path, "csv", "user_id,username,text", rows))
    rows = [("1", "ann", SHED), ("1", "annie", BUS), ("", "kit", SOUP)]
    with pytest.raises(InputError, match="'1' in the first goes with several"):
        texts_of(saved(tmp_path, "csv", "user_id,username,text", rows))


def test_rows_that_nothing_else_could_name_are_a_warning(tmp_path):
    header = "id,user,thread_id,forum_name,city,followers,in_reply_to_user,user_name2,url,text"
    rows = [
        (f"p00{n}", user, f"t00{n % 2}", "garden", city, 1000 + len(city), "b", "", f"/p/{n}", SHED)
        for n, (user, city) in enumerate([("a", "Leeds")] * 2 + [("b", "Cork"), ("", "Swansea")])
    ]
    texts, told = read(saved(tmp_path, "csv", header, rows))
    assert (counts(texts), len(told.warnings)) == ({"a": 2, "b": 1}, 1)


# Headers as authors

BELOW = [("p1", "2026-03-01", "31", SHED), ("p2", "2026-03-02", "45", BUS), ("p3", "", "27", SOUP)]
HEADERS = {
    "questions": [("Who are you?", "When did you write?", "How old are you?", "Tell us more.")],
    "types": [("string", "datetime", "integer", "string")],
    "another language": [("Kennung", "Datum", "Alter", "Beitrag")],
    "three of them": [
        ("Id", "Day", "Age", "Answer"),
        ("-", "UTC", "years", "free"),
        ("V1", "V2", "V3", "V4"),
    ],
    "one label": [("Participant code", "", "Your age in years", "What happened this week")],
    "codes": [
        ("Id", "Day", "Age", "Answer"),
        tuple(json.dumps({"ImportId": f"Q{n}"}) for n in range(4)),
    ],
    "a blank author": [("", "Date written", "Age", "Open-Ended Response")],
}


@pytest.mark.parametrize(
    ("shape", "kind"),
    list(
        zip(
            HEADERS,
            ("csv", "xlsx", "pandas", "jsonl", "semicolons", "json", "parquet"),
            strict=True,
        )
    ),
)
def test_further_headers_are_no_authors(tmp_path, shape, kind):
    texts, told = read(saved(tmp_path, kind, "user,date,age,text", [*HEADERS[shape], *BELOW]))
    assert texts == {"p1": [SHED], "p2": [BUS], "p3": [SOUP]}
    assert (told.report.left_out, told.warnings) == ({"headers": len(HEADERS[shape])}, [])


def test_each_file_of_a_survey_has_its_headers(tmp_path):
    def wave(rows):
        rows = [*HEADERS["questions"], *rows]
        return as_csv([("", "user", "date", "age", "text"), *((n, *r) for n, r in enumerate(rows))])

    write(tmp_path / "1.csv", wave(BELOW[:2]) + wave(BELOW[2:]))
    write(
        tmp_path / "2.csv", wave(BELOW[:2]).replace("Who are", "Who were").replace("03-0", "04-0")
    )
    assert counts(texts_of(tmp_path)) == {"p1": 2, "p2": 2, "p3": 1}


@pytest.mark.parametrize(
    "first",
    [
        ("NA", "NA"),
        ("unknown", "prefer not to say"),
        ("yesterday", "31"),
        ("", "forty"),
        ("", "25 or so"),
    ],
)
def test_a_first_row_with_odd_values_is_a_post(tmp_path, first):
    path = saved(tmp_path, "csv", "user,date,age,text", [("p0", *first, BEES), *BELOW])
    assert texts_of(path)["p0"] == [BEES]


def test_a_short_first_answer_is_no_header(tmp_path):
    rows = [("ann", "lobby", "thanks"), ("bo", "4", "Yes"), ("kit", "9", SHED)]
    assert texts_of(saved(tmp_path, "csv", "user,room,text", rows))["ann"] == ["thanks"]


# A refusal shows the remedy


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_the_likeliest_fields_come_first_and_all_are_listed(tmp_path, kind):
    names = [*(f"metric{n}" for n in range(150)), "wording", "posted_by_login"]
    path = saved(tmp_path, kind, ",".join(names), [(*range(150), SHED, "ann")] * 2)
    with pytest.raises(
        InputError, match=r"fields are wording \('The.*\), posted_by_login"
    ) as error:
        texts_of(path)
    assert all(name in str(error.value) for name in names)
    with pytest.raises(InputError, match="fields are posted_by_login"):
        texts_of(path, text_column="wording")
    with pytest.raises(InputError, match="fields are wording"):
        texts_of(path, text_column="wordnig")


# Layouts and times


@pytest.mark.parametrize(
    ("name", "utc"),
    [
        ("unix_timestamp", 1774990800),
        ("date_utc", "2026-03-31 21:00:00"),
        ("created_at", "2026-03-31T21:00:00Z"),
        ("published", 1774990800000),
    ],
)
def test_a_time_in_utc_wins_over_a_local_one(tmp_path, name, utc):
    path = saved(
        tmp_path, "csv", f"user,timestamp,{name},text", [("a", "2026-04-01 08:00", utc, SHED)]
    )
    assert groups(path, per="month").keys() == {("2026-03",)}
    assert groups(path, per="month", time_column="timestamp").keys() == {("2026-04",)}


def test_another_moment_in_utc_does_not_win(tmp_path):
    rows = [("a", "2026-04-01 08:00", "2011-03-31T21:00:00Z", 1774990800, SHED)]
    path = saved(tmp_path, "csv", "user,timestamp,created,retrieved_utc,text", rows)
    assert groups(path, per="month").keys() == {("2026-04",)}


@pytest.mark.parametrize("size", [7, 8, 9, 10, 1_000])
def test_telegrams_escapes_are_read_wherever_a_block_ends(tmp_path, monkeypatch, size):
    monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", size)
    path = write(tmp_path / "t.json", r'[{"user": "a", "text": "a\x1Db\\x1Dc\\\x02d\x1D\x1De"}]')
    assert texts_of(path) == {"a": ["a\x1db\\x1Dc\\\x02d\x1d\x1de"]}


def test_jetstreams_other_events_are_no_posts(tmp_path):
    events = [
        {"did": "b", "seq": 1, "identity": {}},
        {"did": "b", "seq": 2, "collection": "app.bsky.feed.like", "operation": "create"},
        {"did": "b", "seq": 3, "collection": "app.bsky.feed.post", "operation": "delete"},
        {"did": "a", "seq": 4, "collection": "app.bsky.feed.post", "record": {"text": SHED}},
    ]
    path = write(tmp_path / "t.jsonl", as_lines({"$type": "message", "payload": e} for e in events))
    texts, told = read(path)
    assert (texts, told.report.left_out) == ({"a": [SHED]}, {"with no post": 3})


def test_slacks_private_channels_are_counted(tmp_path):
    for second, channel in enumerate(("garden", "board")):
        message = {"type": "message", "user": "a", "text": channel, "ts": f"177235910{second}.1"}
        write(tmp_path / channel / "2026-03-01.json", json.dumps([message]))
    write(tmp_path / "channels.json", '[{"id": "C1", "name": "garden", "is_private": false}]')
    write(tmp_path / "groups.json", '[{"id": "G1", "name": "board"}]')
    sentence = "This includes 1 post from 1 private channel: 'board'."
    assert sentence in read(tmp_path)[1].summary
    assert sentence in run("validate", "-i", tmp_path).stdout


def dated(tmp_path, times):
    rows = [(f"u{n % 40}", time, sentence(n)) for n, time in enumerate(times)]
    return saved(tmp_path, "csv", "user,date,text", rows)


def posts_a_year(path):
    return {year: sum(posts.values()) for (year,), posts in groups(path, per="year").items()}


@pytest.mark.parametrize("posts", [30, 1_060])
@pytest.mark.parametrize(
    ("spelling", "slip"),
    [
        ("%d/%m/%y", "29/02/26"),
        ("%d.%m.%y %H:%M", "32.01.26 10:00"),
        ("%m/%d/%y", "04/31/26"),
        ("%Y%m%d", "20260229"),
        ("%Y%m%d%H%M", "202602291010"),
        ("%Y%m%d%H%M%S", "20260229101010"),
    ],
)
def test_one_impossible_date_does_not_decide_how_the_others_are_read(
    tmp_path, spelling, slip, posts
):
    days = [datetime(2026, 1, 1, 9) + timedelta(days=n * 11 % 365) for n in range(posts)]
    path = dated(tmp_path, [slip, *(day.strftime(spelling) for day in days)])
    assert posts_a_year(path) == {"": 1, "2026": posts}
    assert read(path)[1].warnings[0].startswith("1 date could not be read")


def test_one_slip_does_not_take_the_century_from_twelve_digits(tmp_path):
    times = [f"2006{month:02}{day:02}1010" for month in (1, 2) for day in range(1, 13)]
    assert posts_a_year(dated(tmp_path, [*times, "200600011010"] + times * 2))["2006"] == 72


@pytest.mark.parametrize(
    "times",
    [
        [f"{1 + n % 12:02}/{1 + n % 5:02}/2026" for n in range(300)] + ["02/13/2026"],
        [f"26/{1 + n % 12:02}/{1 + n % 28:02}" for n in range(20)] + ["26/02/30"],
        [f"{year:02}/03/01" for year in range(1, 20)],
    ],
    ids=["a day and a month swapped", "the year first", "the first of a month"],
)
def test_a_slip_does_not_settle_dates_that_are_ambiguous(tmp_path, times):
    with pytest.raises(InputError, match=r"ambiguous.*--time-format"):
        posts_a_year(dated(tmp_path, times))


def test_a_spreadsheets_count_of_days_is_a_date_and_a_rank_is_not(tmp_path):
    path = dated(tmp_path, [46082, 46112.999, 46113])
    assert [*groups(path, per="day")] == [("2026-03-01",), ("2026-03-31",), ("2026-04-01",)]
    with pytest.raises(InputError, match="no dates"):
        groups(dated(tmp_path, [1, 46082]), per="day")


def test_one_odd_clock_does_not_cost_the_others_their_dates(tmp_path):
    rows = [("a", "2026-03-01", clock, SHED) for clock in ("noon", "10:00", "11:00")]
    assert posts_a_year(saved(tmp_path, "csv", "user,date,time,text", rows)) == {"": 1, "2026": 2}
