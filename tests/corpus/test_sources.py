"""Today's sources, in every shape that they come in, give each author's own words once."""

import json
import re
import shutil
import zipfile

import pandas as pd
import pytest

from pan_profiler.corpus import limits
from pan_profiler.corpus.tables import text_files
from pan_profiler.corpus.tables.parquet import frame_to_file
from pan_profiler.errors import InputError
from tests.corpus.tables import as_csv, as_lines, opened, read, write_workbook
from tests.helpers import FIXTURES, run, run_json, table, texts_of
from tests.invented import write

CASES = FIXTURES / "exports"
MARA, TOBIN, YSOLDE = (f"did:plc:{(name * 6)[:24]}" for name in ("mara", "tobin", "ysolde"))


def three(*ids):
    return dict(zip(ids, (3, 2, 1), strict=True))


NAMES = three("mara", "tobin", "ysolde")
META = three(*(f"77000000000000{n}" for n in (1, 2, 3)))
# Each author's number of texts, and the rows left out.
EXPECTED = {
    "bluesky-author-feed/feed.json": ({MARA: 3}, {"retweets": 3}),
    "bluesky-jetstream/jetstream.jsonl": (three(MARA, TOBIN, YSOLDE), {"with no post": 7}),
    "convokit/corpus": (NAMES, {}),
    "convokit/corpus/utterances.jsonl": (NAMES, {}),
    "discord/general.json": (
        three(*(f"41000000000000000{n}" for n in (1, 2, 3))),
        {"notices": 2, "of bots": 1},
    ),
    "duplicate-posts/posts.csv": ({"ann": 3}, {"repeated": 3}),
    "mastodon-private/outbox.json": ({"https://m.s/users/a": 2}, {"sent in private": 1}),
    "mastodon-two-servers/statuses.jsonl": (
        {"https://a.social/@alice": 3, "https://b.social/@alice": 1},
        {"retweets": 1},
    ),
    "meta-content-library/posts.csv": (META, {}),
    "overlapping-downloads/posts.csv": (META, {"repeated": 2}),
    "r-escapes/tweets.csv": (three("6001", "6002", "6003"), {"retweets": 1}),
    "r-na/posts.csv": (
        {"ann": 0, "bob": 1},
        {"empty": 2, "with no author or the wrong number of fields": 2},
    ),
    "reddit-bots-quotes/RC.ndjson": (NAMES, {"of bots": 3}),
    "reddit-gdpr/comments.csv": ({"comments": 6}, {}),
    "reddit-thread/thread.json": (dict.fromkeys(["op", *"abcd"], 1), {}),
    "slack/export": (three("U0MARA001", "U0TOBIN02", "U0YSOLDE3"), {"notices": 4, "of bots": 1}),
    "takeout-folders/people": (dict.fromkeys(["ann", "john.doe", "john.smith"], 2), {}),
    "telegram/result.json": (
        three("user7001", "user7002", "user7003") | {"user7004": 1},
        {"empty": 1, "notices": 1, "retweets": 1},
    ),
    "x-long-posts/pages.jsonl": ({"7": 1}, {"retweets": 1, "with no post": 1}),
    "x-long-posts/archive": ({"42": 3}, {}),
    "youtube-data-tools/comments.csv": (
        three("UCMaraMaraMaraMaraMaraMa", "UCTobinTobinTobinTobinTo", "UCYsoldeYsoldeYsoldeYsol"),
        {},
    ),
    "zeeschuimer-one-post-each/posts.ndjson": ({str(5001 + n): 1 for n in range(6)}, {}),
}


def counts(texts):
    return {id_: len(each) for id_, each in texts.items()}


@pytest.mark.parametrize("case", EXPECTED)
def test_each_case_gives_what_it_expects(case):
    texts, told = read(CASES / case)
    assert (counts(texts), told.report.left_out) == EXPECTED[case]
    assert len(told.warnings) == (case == "r-na/posts.csv")


@pytest.mark.parametrize(
    "case", ["slack/export", "convokit/corpus", "takeout-folders/people", "x-long-posts/archive"]
)
def test_a_download_reads_the_same_as_a_zip(tmp_path, case):
    archive = shutil.make_archive(tmp_path / "download", "zip", CASES / case)
    assert counts(texts_of(tmp_path / archive)) == EXPECTED[case][0]


@pytest.mark.parametrize(
    ("case", "plain"),
    [
        ("r-escapes/tweets.csv", "plain.csv"),
        ("reddit-bots-quotes/RC.ndjson", "clean.ndjson"),
        ("youtube-data-tools/comments.csv", "plain.csv"),
    ],
)
def test_markup_gives_the_plain_text(case, plain):
    assert texts_of(CASES / case) == texts_of((CASES / case).with_name(plain))


def test_pieces_are_joined_and_long_posts_are_whole():
    whole = "I think the second shelf is the one that wobbles, ask @ysolde"
    assert texts_of(CASES / "telegram/result.json")["user7001"][1] == whole
    assert texts_of(CASES / "x-long-posts/pages.jsonl")["7"][0].endswith("THE END")
    endings = [text[-7:] for text in texts_of(CASES / "x-long-posts/archive")["42"]]
    assert endings == ["; sweet", "THE END", "mmunity"]
    assert [*texts_of(CASES / "mastodon-private/outbox.json").values()] == [["public", "mine"]]


def test_a_folder_of_text_files_is_a_log_unless_it_is_said_to_hold_posts():
    _, told = read(path := CASES / "txt-per-author/authors")
    assert (told.genre, "--genre posts" in told.summary) == ("queries", True)
    assert counts(texts_of(path, genre="posts")) == {"mara": 4, "tobin": 2, "ysolde": 1}


def test_quoted_lines_and_side_files_are_counted():
    assert "Quoted lines left out: 2." in read(CASES / "reddit-bots-quotes/RC.ndjson")[1].summary
    account = run_json("validate", "-i", CASES / "slack/export")["account"]
    assert (account["files"], account["passed_over"]) == (2, ["channels.json", "users.json"])
    assert "users.json" in run("validate", "-i", CASES / "slack/export").output


def test_reposts_and_forwards_are_kept_for_the_one_who_shared_them():
    feed = CASES / "bluesky-author-feed/feed.json"
    assert counts(texts_of(feed, keep_retweets=True)) == {MARA: 6}
    assert len(texts_of(CASES / "telegram/result.json", keep_retweets=True)["user7003"]) == 2


@pytest.mark.parametrize("name", ["t.csv", "a.txt"])
def test_reposts_are_marked_for_a_model_that_learnt_from_them(tmp_path, name):
    texts = ["x", "RT @b: " + "long " * 300 + "y", "z"]
    text = (
        as_csv([("user", "text"), *(("a", t) for t in texts)])
        if "csv" in name
        else "\n".join(texts)
    )
    for keep, places in ((False, (1,)), (True, ())):
        path = write(tmp_path / name, text)
        with opened(path, reposts=True, keep_retweets=keep, genre="posts") as corpus:
            author = corpus.languages["und"].read(0)
        assert (author.texts, author.reposts) == (texts, places)


def sky(text, did="a", **more):
    return {"uri": f"at://{text}", "author": {"did": did}, "record": {"text": text}, **more}


def telegram(number, text, **more):
    date = f"2026-03-01T10:00:0{number}"
    return {"id": 1, "type": "message", "date": date, "from_id": "a", "text": text, **more}


def discord(text, **more):
    author = {"id": "a", "isBot": False}
    return {
        "id": text,
        "type": "Default",
        "timestamp": None,
        "content": text,
        "author": author,
        **more,
    }


def slack(number, text, **more):
    return {"type": "message", "user": "a", "text": text, "ts": f"177235910{number}.0001", **more}


def toot(text, **more):
    return {"id": text, "content": text, "account": {"acct": "a", "url": "a"}, **more}


def youtube(text):
    return {"id": text, "snippet": {"authorChannelId": {"value": "a"}, "textOriginal": text}}


def reddit(text, **more):
    return {"author": "a", "body": text, "subreddit": "s", **more}


def said(text, **more):
    return {"user": "a", "text": text, **more}


SHAPES = {
    "bluesky-search.json": {"posts": [sky("x", embed={"record": sky("z", "b")}), sky("y")]},
    "bluesky-posts.jsonl": [sky("x"), sky("y"), sky("x")],
    "bluesky-pages.jsonl": [{"feed": [{"post": sky(t)}], "cursor": t} for t in "xy"]
    + [{"feed": []}],
    "bluesky-pinned.json": {
        "feed": [
            {"post": sky("x"), "reason": {"$type": "app.bsky.feed.defs#reasonPin"}},
            {"post": sky("y")},
            {"post": sky("x")},
        ]
    },
    "bluesky-thread.json": {"thread": {"post": sky("x"), "replies": [{"post": sky("y")}]}},
    "jetstream-after-many-likes.jsonl": [
        {"did": did, "commit": {"collection": f"app.bsky.feed.{kind}", "record": record}}
        for did, kind, record in [("b", "like", {})] * 1_001
        + [("a", "post", {"text": t}) for t in "xy"]
    ],
    "telegram-account.json": {
        "chats": {"list": [{"messages": []}, {"messages": [telegram(1, "x")]}]},
        "left_chats": {"list": [{"messages": [telegram(2, [{"type": "bold", "text": "y"}])]}]},
    },
    "telegram-quotes.json": {
        "messages": [
            telegram(1, [{"type": "blockquote", "text": "z"}, "\nx"]),
            telegram(2, "y"),
            telegram(3, "z", forwarded_from=None),
        ]
    },
    "discord-quotes.json": {"messages": [discord("> z\nx"), discord("y\n>>> z\nz", type="Reply")]},
    "discord.csv": "AuthorID,Author,Date,Content,Attachments,Reactions\n"
    + "".join(
        f"a,{n},2026-03-0{n}T10:00:00.000+00:00,{t},,\n"
        for n, t in enumerate(["x", "y", "Pinned a message."], 1)
    ),
    "slack-day.json": [
        slack(1, "&gt; z\n<https://z.example|x>"),
        slack(2, "y", subtype="thread_broadcast"),
        slack(3, "z", bot_id="B01"),
        slack(4, "z", subtype="channel_topic"),
    ],
    "mastodon.json": [
        toot("<blockquote><p>z</p><p>z</p></blockquote><p>x</p>"),
        toot("y", visibility="private"),
        toot("z", visibility="direct"),
    ],
    "outbox-for-followers.json": {
        "orderedItems": [
            {"type": "Create", "actor": "a", "to": to, "cc": [], "object": {"content": text}}
            for text, to in [
                ("x", ["https://m/a/followers"]),
                ("y", ["as:Public"]),
                ("z", ["https://m/b"]),
            ]
        ]
    },
    "meta.json": {"data": [{"id": t, "post_owner": {"id": "a"}, "text": t} for t in "xyx"]},
    "4cat.csv": "query,id,thread_id,author,author_id,body,timestamp\n"
    "q,1,1,A,a,x,1\nr,2,1,B,a,y,2\n",
    "youtube-api.json": {
        "items": [
            {"snippet": {"topLevelComment": youtube("x")}, "replies": {"comments": [youtube("y")]}}
        ]
    },
    "reddit-filler.jsonl": [reddit("x\n\n&amp;#x200B;"), reddit("&gt; z\n&gt;z\ny"), reddit("> z")],
    "reddit-nested.json": [reddit("x", replies=[reddit("y", replies=[])])],
    "reddit.csv": as_csv([("author", "body", "subreddit"), ("a", "> z\nx", "s"), ("a", "y", "s")]),
    "x-posts.jsonl": [
        {"id": 1, "author_id": "a", "text": "cut", "note_post": {"text": "x"}},
        {"id": 2, "author_id": "a", "text": "y", "referenced_posts": [{"type": "quoted"}]},
        {"id": 3, "author_id": "a", "text": "z", "referenced_posts": [{"type": "reposted"}]},
    ],
    "a-list-in-a-document.json": {"count": 2, "posts": [{"user": "a", "text": t} for t in "xy"]},
    "nested-replies.json": [{"user": "a", "text": "x", "replies": [{"user": "a", "text": "y"}]}],
    "keywords-beside-posts.csv": "author,keyword,body\na,p,x\na,q,y\n",
    "the-query-that-collected.csv": "user,query,text\na,p,x\na,p,y\n",
    "no-retweets.csv": "user,text,is_retweet\na,x,original\na,y,unknown\na,,-\nb,z,1\n",
    "blank-handles.csv": "user,user_id,text\n" + "n,a,\n" * 1_001 + "n,a,x\n,a,y\n",
    "rounded-beside-handles.csv": 'user_id,username,text\n9.06E+17,a,x\n"9,06E+17",a,y\n',
    "missing-authors.csv": "user,text\na,x\nNA,z\nnan,z\nNone,z\nAnonymous,z\na,NA\na,y\n",
    "a-channel-without-its-id.csv": "authorName,text,authorChannelId\na,x,UC1\na,y,\n",
    "very-wide.jsonl": [
        {**dict.fromkeys(map(str, range(3_100))), "user": "a", "text": t} for t in "xy"
    ],
    "printed-objects.csv": as_csv(
        [("did", "commit", "time_us")]
        + [("a", {"collection": "app.bsky.feed.post", "record": {"text": t}}, 1) for t in "xy"]
    ),
    "cut-short.csv": "user,text,full_text,note_tweet.text\na,cut,cut,x\na,y,,\n",
    "a-late-mark.jsonl": [{"user": "a", "text": t} for t in [""] * 1_001 + ["x", "y"]]
    + [{"user": "b", "text": "z", "is_retweet": True}],
    "downloaded-twice.csv": "tweet_id,user,time,text\n"
    + "".join(f"190000000000000001{n},a,{time},{'xy'[n]}\n" for time in (1, 2) for n in (0, 1)),
    "ids-of-threads.csv": "post_id,user,text\n1,a,x\n1,a,y\n1,a,y\n",
    "mixed-epochs.csv": "user,time,text\na,1772359300,y\na,1772359200000,x\n",
    "telegram-few-columns.csv": "from_id,type,text\na,message,x\nb,service,z\n"
    + as_csv([("a", "message", json.dumps([{"type": "bold", "text": "y"}]))]),
    "discord-few-fields.json": {
        "guild": {"id": "1"},
        "messages": [
            discord(text, type=kind, author={"id": "a"})
            for text, kind in [("x", "Default"), ("y", "Reply"), ("z", "GuildMemberJoin")]
        ],
    },
    "slack-app.json": [slack(1, "x"), slack(2, "y"), slack(3, "z", bot_profile={"id": "B1"})],
    "outbox-for-nobody.json": [
        {"type": "Create", "actor": "a", "to": [], "cc": cc, "object": {"content": text}}
        for text, cc in [("x", ["Public"]), ("y", ["as:Public"]), ("z", [])]
    ],
    "mastodon-context.json": {"ancestors": [toot("x")], "descendants": [toot("y")]},
    "mastodon-search.json": {"accounts": [], "statuses": [toot("x"), toot("y")]},
    "twitter-search.json": {"statuses": [{"user": {"id_str": "a"}, "text": t} for t in "xy"]},
    "youtube-threads.jsonl": [
        {"snippet": {"topLevelComment": youtube("x")}, "replies": {"comments": [youtube("y")]}}
    ],
    "printed-replies.csv": as_csv(
        [("user", "text", "replies"), ("a", "x", [{"user": "a", "text": "y", "replies": []}])]
    ),
    "a-persons-posts.jsonl": [{"user": "a", "posts": [{"text": t, "user_tags": 1} for t in "xy"]}],
    "a-title-of-names.csv": "user, text\nuser\ttext\na\tx\na\ty\n",
    "tiktok.jsonl": [
        {"source_platform": "tiktok.com", "data": {"id": t, "desc": t, "author": {"id": "a"}}}
        for t in "xyx"
    ],
    "youtube-flat.csv": "id,authorChannelId,textDisplay\n1,a,<b>x</b>\n2,a,y<br>\n",
    "crossposts.jsonl": [reddit("x"), reddit("y"), reddit("z", crosspost_parent="t3_1")],
    "rtweet.csv": "user_id,text,retweet_status_id\na,x,NA\na,y,NA\nb,z,x123\n",
    "marked.csv": "user,text,visibility,is_forward\na,x,,0\na,y,,0\na,z,direct,0\na,z,,1\n",
    "a-late-long-post.jsonl": [{"user": "a", "text": t} for t in [""] * 1_001 + ["x"]]
    + [{"user": "a", "text": "cut", "note_post": {"text": "y"}}]
    + [{"user": "b", "text": "z", "is_repost": True}],
    "late-replies.jsonl": [{"user": "a", "text": "", "replies": []}] * 1_001
    + [{"user": "a", "text": "x", "replies": [{"user": "a", "text": "y"}]}],
    "replies-in-pages.json": [
        {"User": "a", "Text": "x", "Comments": {"data": [{"User": "a", "Text": "y"}]}}
    ],
    "hidden-authors.csv": "user,text\nRedacted,z\n<REDACTED>,z\nDeleted User,z\n-,z\na,x\na,y\n",
    "missing-ids.csv": "tweet_id,user,text\nnan,a,x\nnan,a,y\n",
    "joined.csv": "\ufeffuser,text\na,x\n\ufeffuser,text\na,y\n",
    "the-same-text-twice.csv": "user,text,body\na,x,x\na,y,y\n",
    "replies-by-another-name.json": [
        said("x", childComments=[said("", childComments=[said("y")])], reply_to=said("z"))
    ],
    "replies-in-a-graph.json": [said("x", replies={"count": 1, "edges": [{"node": said("y")}]})],
    "wrapped-discord.json": {"data": [discord("x"), discord("y"), discord("z", type="Call")]},
    "wrapped-reddit.json": {"posts": [reddit("&gt; z\nx")], "comments": [reddit("y")]},
    "wrapped-telegram.json": {
        "chats": [
            {"messages": [telegram(1, "x"), telegram(2, ["y"]), telegram(3, "z", via_bot="@gif")]}
        ]
    },
    "reddit-old-mac.csv": 'author,body,subreddit\ra,"> z\rx",s\ra,y,s\r',
    "slack-from-r.csv": "type,subtype,user,text,ts\nmessage,NA,a,x,1\nmessage,NA,a,y,2\n",
    "youtube-names.csv": "id,authorName,text,isReply\n1,a,<b>x</b>,0\n2,a,y,0\n",
    "4cat-blank-ids.csv": "thread_id,author,author_id,body,timestamp\n1,a,7,x,1\n1,a,,y,2\n",
    "forwards.csv": "user,text,isRT,forwarded_from\na,x,0,\na,y,0,-\nb,z,1,\nb,z,0,Kit\n",
    "round-post-ids.csv": "tweet_id,user,text\n100,a,x\n2,a,y\n100,a,x\n",
    "spaces-after-commas.csv": 'user, text, n\na, "x", 1\na, y, 2\n',
}


@pytest.mark.parametrize("name", SHAPES)
def test_other_shapes_of_the_same_kinds(tmp_path, name):
    save = {"csv": str, "json": json.dumps, "jsonl": as_lines}[name.split(".")[1]]
    assert texts_of(write(tmp_path / name, save(SHAPES[name]))) == {"a": ["x", "y"]}


@pytest.mark.parametrize("flatten", [pd.DataFrame, pd.json_normalize])
@pytest.mark.parametrize("case", ["telegram/result.json", "discord/general.json"])
def test_an_export_reads_the_same_from_a_data_frame(tmp_path, case, flatten):
    frame = flatten(json.loads((CASES / case).read_text())["messages"])
    assert texts_of(frame_to_file(frame, tmp_path)) == texts_of(CASES / case)


@pytest.mark.parametrize("case", ["meta-content-library/posts.csv", "reddit-gdpr/comments.csv"])
def test_an_export_reads_the_same_saved_another_way(tmp_path, case):
    frame = pd.read_csv(CASES / case, dtype=str).rename(columns=str.upper)
    text = f"Collected in March{';' * 5}\r\n\r\n" + frame.to_csv(
        sep=";", index=False, lineterminator="\r\n"
    )
    assert texts_of(write(tmp_path / case, text)) == texts_of(CASES / case)


@pytest.mark.parametrize("name", ["reddit-nested.json", "nested-replies.json"])
def test_nested_replies_are_read_from_a_data_frame(tmp_path, name):
    assert texts_of(frame_to_file(pd.DataFrame(SHAPES[name]), tmp_path)) == {"a": ["x", "y"]}


def test_a_layout_holds_wherever_the_options_point(tmp_path):
    repost = {"post": sky("z", "b"), "reason": {"$type": "app.bsky.feed.defs#reasonRepost"}}
    path = write(tmp_path / "t.json", json.dumps({"got": {"feed": [{"post": sky("x")}, repost]}}))
    assert texts_of(path, text_column="got.feed.post.record.text") == {"a": ["x"]}


def test_an_emoji_that_r_wrote_as_bytes_is_the_emoji(tmp_path):
    spelt = ["<f0><U+009F><U+0098><U+0082>", "<ed><U+00A0><U+00BD><ed><U+00B8><U+0082>"]
    path = write(tmp_path / "t.csv", as_csv([("user", "text"), *(("a", t) for t in spelt)]))
    assert texts_of(path) == {"a": ["\U0001f602"] * 2}


def test_small_parquet_files_keep_their_own_columns_and_faults(tmp_path):
    folder = tmp_path / "a [b]*"
    folder.mkdir()
    frames = [{"user": ["a"], "text": ["x"]}, {"text": ["y", "z"], "user": ["a", None]}]
    frames += [{"user": ["b"], "text": ["z"], "is_retweet": [True]}, {"user": ["a"], "text": ["w"]}]
    for number, columns in enumerate(frames):
        pd.DataFrame(columns).to_parquet(folder / f"{number}.parquet")
    texts, told = read(folder)
    assert texts == {"a": ["x", "y", "w"]}
    assert "1.parquet, row 2" in told.warnings[0]
    write(folder / "4.parquet", "cut")
    with pytest.raises(InputError, match=r"4\.parquet cannot"):
        texts_of(folder)


def test_a_zip_may_have_windows_separators(tmp_path):
    with zipfile.ZipFile(tmp_path / "t.zip", "w") as archive:
        archive.writestr("garden\\2026-03-01.json", json.dumps([slack(1, "x")]))
        archive.writestr("D01AB\\2026-03-01.json", json.dumps([slack(2, "z")]))
    assert texts_of(tmp_path / "t.zip") == {"a": ["x"]}


def test_namesakes_are_told_apart_by_their_ids(tmp_path):
    path = write(tmp_path / "t.csv", "author,author_id,text\nSam,1,x\nSam,2,y\n")
    texts, told = read(path)
    assert (texts, told.report.readings[0].author) == ({"1": ["x"], "2": ["y"]}, "author_id")
    assert [*texts_of(write(path, '"user","text"\n"NA","x"\nNA,"y"\n'))] == ["NA"]


def test_files_are_joined_on_the_column_of_authors_that_they_share(tmp_path):
    write(tmp_path / "1.csv", "author,author_id,text\nSam,a,x\n")
    write(tmp_path / "2.csv", "author_id,text\na,y\n")
    assert texts_of(tmp_path) == {"a": ["x", "y"]}


def test_the_id_of_a_post_is_not_taken_for_its_author():
    with pytest.raises(InputError, match="'id' is the post's id"):
        texts_of(CASES / "meta-content-library/posts.csv", user_column="id")


def test_a_sheet_may_have_no_header(tmp_path):
    path = write_workbook(tmp_path / "t.xlsx", posts=[("a", "x"), ("a", "y")])
    assert texts_of(path, user_column="1", text_column="2") == {"a": ["x", "y"]}


def test_naming_an_exports_own_text_changes_nothing():
    path = CASES / "telegram/result.json"
    assert texts_of(path, text_column="messages.text") == texts_of(path)
    path = CASES / "x-long-posts/pages.jsonl"
    assert texts_of(path, text_column="data.text") == texts_of(path)


def test_a_very_wide_table_is_read(tmp_path):
    rows = [(*range(16_000), *cells) for cells in [("user", "text"), ("a", "x"), ("a", "y")]]
    assert texts_of(write(tmp_path / "t.csv", as_csv(rows))) == {"a": ["x", "y"]}


def test_an_author_with_no_language_does_not_stop_the_others(tmp_path):
    rows = "user,lang,text\na,en,the garden\nb,es,el huerto\nc,qme,https://t.co/x\n"
    run("predict", "-i", write(tmp_path / "t.csv", rows), "--scores", tmp_path / "s.csv")
    languages = {id_: row["lang"] for id_, row in table(tmp_path / "s.csv").items()}
    assert (languages["a"], languages["b"]) == ("en", "es")


def test_a_document_too_large_to_parse_at_once_is_read_in_parts(tmp_path, monkeypatch):
    chats = [
        {"name": name, "messages": [telegram(n, f"{name}{n}", from_id=name) for n in range(9)]}
        for name in "ab"
    ]
    path = write(tmp_path / "result.json", json.dumps({"about": "us", "chats": {"list": chats}}))
    monkeypatch.setattr(limits, "LINE_CHARACTERS", 300)
    monkeypatch.setattr(text_files, "BLOCK_CHARACTERS", 50)
    assert texts_of(path) == {name: [f"{name}{n}" for n in range(9)] for name in "ab"}
    with opened(path, columns=["name"]) as corpus:
        assert corpus.languages["und"].read(1).columns == {"name": "b"}
    with pytest.raises(InputError, match="cut short"):
        texts_of(write(path, path.read_text()[:-200]))


def test_side_files_do_not_refuse_a_folder(tmp_path):
    tweets = [{"id": 1, "author_id": "a", "text": "x", "conversation_id": 1}]
    write(tmp_path / "r/data_1.json", json.dumps(tweets))
    write(
        tmp_path / "r/users_1.json",
        json.dumps({"users": [{"id": "b"}], "tweets": [{"author_id": "b", "text": "z"}]}),
    )
    write(tmp_path / "r/query", "#allotment lang:en\n")
    write(tmp_path / "r/session.RData", b"\x1f\x8b\xff")
    texts, told = read(tmp_path / "r")
    assert (texts, len(told.report.passed_over)) == ({"a": ["x"]}, 3)
    assert "'query'" in told.warnings[0]
    write(tmp_path / "r/more.csv", "writer,text\nb,y\n")
    with pytest.raises(InputError, match=r"more\.csv: no column of authors"):
        texts_of(tmp_path / "r")


def test_a_part_that_has_lost_its_header_is_no_side_file(tmp_path):
    write(tmp_path / "1.csv", "user,date,text\na,2026-03-01,x\n")
    write(tmp_path / "sums.csv", "forum,2026-01,2026-02,2026-03\ngarden,0,0,1\n")
    assert texts_of(tmp_path) == {"a": ["x"]}
    write(tmp_path / "2.csv", "a,2026-03-02,y\n")
    with pytest.raises(InputError, match=r"2\.csv: no column"):
        texts_of(tmp_path)


def test_a_slack_export_keeps_its_channels_and_not_its_direct_messages(tmp_path):
    bot = {"type": "message", "bot_id": "B1", "ts": "1"}
    days = {
        "alerts": [bot],
        "garden": [slack(1, "x")],
        "hr": [slack(2, "y")],
        "D01AB": [slack(3, "z")],
    }
    for channel, messages in days.items():
        write(tmp_path / channel / "2026-03-01.json", json.dumps(messages))
    with opened(tmp_path, columns=["channel"], per_post=True) as corpus:
        assert corpus.posts.count(["channel"]) == {("garden",): {"a": 1}, ("hr",): {"a": 1}}
        assert len(corpus.report.passed_over) == 1


def test_known_exports_are_found_in_subfolders(tmp_path):
    for folder, text in (("one/deeper", "x"), ("two", "y")):
        write(tmp_path / folder / "chat.json", json.dumps({"messages": [discord(text)]}))
    assert texts_of(tmp_path) == {"a": ["x", "y"]}


def test_a_download_that_was_renamed_is_read_beside_the_others(tmp_path):
    for number, name in enumerate(["one/result.json", "two/garden.json"]):
        write(tmp_path / name, json.dumps({"messages": [telegram(number, "xy"[number])]}))
    assert texts_of(tmp_path) == {"a": ["x", "y"]}


def test_peoples_histories_are_neither_merged_nor_lost(tmp_path):
    def histories(folder, *names):
        for name in names:
            search = {"header": "Search", "title": f"Searched for {name}", "time": "2026-03-01"}
            write(tmp_path / folder / name, json.dumps([search]))
        return counts(texts_of(tmp_path / folder))

    assert histories("1", "g/a.json", "g/b.json", "c/c.json") == {"g/a": 1, "g/b": 1, "c": 1}
    products = ("a/Search/MyActivity.json", "a/Maps/MyActivity.json")
    assert histories("2", *products, "b/MyActivity.json") == {"a": 1, "b": 1}


def test_a_side_file_does_not_refuse_a_file_for_each_author(tmp_path):
    for name in "abc":
        write(tmp_path / f"{name}.txt", "x\n")
    write(tmp_path / "about.json", '{"year": 2026}')
    assert counts(texts_of(tmp_path)) == dict.fromkeys("abc", 1)


def test_a_post_that_is_json_is_a_text_like_the_others(tmp_path):
    texts = ["a first post", '{"key": 1}', "a last post"]
    path = write(tmp_path / "t.csv", as_csv([("user", "text"), *(("a", t) for t in texts)]))
    assert texts_of(path) == {"a": texts}


def test_each_persons_download_is_one_author(tmp_path):
    comments = (CASES / "reddit-gdpr/comments.csv").read_text()
    for person in ("all/a.b", "all/a.c"):
        write(tmp_path / person / "comments.csv", comments)
        write(
            tmp_path / person / "posts.csv",
            "id,permalink,date,ip,subreddit,gildings,title,url,body\n1,p,,,s,0,T,,B\n",
        )
        write(tmp_path / person / "chat_history.csv", "message_id,username,message\n1,other,z\n")
    assert counts(texts_of(tmp_path / "all")) == {"a.b": 7, "a.c": 7}
    assert texts_of(tmp_path / "all/a.b", author_id="me")["me"][-1] == "T\nB"


def test_author_id_names_the_one_person_of_a_file(tmp_path):
    path = write(tmp_path / "t.csv", "id,text\n1,x\n2,y\n")
    assert [*run_json("validate", "-i", path, "--author-id", "me")["account"]["readings"]]
    assert texts_of(path, author_id="me") == {"me": ["x", "y"]}
    assert texts_of(write(path, "Text\nx, and more\n"), author_id="me") == {"me": ["x, and more"]}
    with pytest.raises(InputError, match="several authors in 'user'"):
        texts_of(write(path, "user,text\na,x\nb,y\n"), author_id="me")


REFUSED = {
    "4cat-redacted/dataset.csv": "'REDACTED': it was anonymised",
    "label-and-text-only/tweets.csv": "no column of authors",
    "rounded-ids/posts.csv": r"rounded, as to 9\.06E\+17",
    "whatsapp/chat.txt": "WhatsApp.*no table",
}
WRITTEN = {
    "ids.csv": ("id,text\n1,x\n2,y\n1,x\n2,y\n", "'id' may be the id of a post"),
    "ids-and-names.csv": ("id,name,text\n1,Sam,x\n2,Sam,y\n", "'id' may be the id of a post"),
    "threads.csv": ("id,writer,text\n1,a,x\n1,b,y\n", "'id' may be the id of a post or a thread"),
    "flags.csv": ("author,text\ntrue,x\nfalse,y\n", "no column of authors"),
    "unknown.csv": (
        "Nr.,Wer,Was\n1,a,x\n2,b,y\n",
        r"authors or of texts.*Wer \('a'\), Was \('x'\)",
    ),
    "unknown.tsv": ("who\twhat\twhen\na\tx\t1\nb\ty\n", "authors or of texts"),
    "unknown.jsonl": (as_lines([{"m": {"w": "a"}, "e": [{"s": "x"}]}] * 2), r"m\.w \('a'\), e\.s"),
    "two-texts.csv": ("user,post,comment\na,x,y\n", "may be in post or in comment"),
    "two-authors.csv": (
        "user,screen_name,text\nSam,s1,x\nSam,s2,y\n",
        "'user' or in 'screen_name'",
    ),
    "text-and-body.csv": ("user,text,body\na,x,y\n", "may be in text or in body"),
    "one-name-twice.csv": ("user,text,text\na,x,y\n", "may be in text or in text"),
    "a-late-text.jsonl": (
        as_lines([{"user": "a", "text": "x"}] * 1_001 + [{"user": "a", "body": "y"}]),
        "may be in body or in text",
    ),
    "other-replies.jsonl": (
        as_lines([{"user": "a", "text": "x", "comments": [{"user": "b", "body": "y"}]}]),
        r"in text or in comments\.body",
    ),
    "a-chats-name.json": ('{"name": "Garden", "messages": [{"text": "x"}]}', "no column of auth"),
    "a-videos-id.json": ('{"id": "v", "comments": [{"text": "x"}]}', "'id' may be the id"),
    "a-threads-author.json": (
        '{"author": "a", "comments": [{"by": "b", "text": "x"}]}',
        r"no column of authors.*comments\.by",
    ),
    "a-chats-id.json": ('{"id": 5, "messages": [{"id": 1, "from": "a", "text": "x"}]}', "'id' may"),
    "a-channels-name.csv": ("name,sender,text\ngarden,a,x\ngarden,b,y\n", "no column of authors"),
    "masked.csv": ("user,text\n***,x\n***,y\n", "anonymised"),
    "dated.txt": ("2026-03-01 10:00:00 Ann: x\n2026-03-01 10:01:00 Kit: y\n", "a chat"),
    "reddits-names.csv": ("name,body\nt1_a,x\nt1_b,y\n", "no column of authors"),
    "joined.csv": ("user,text\na,x\ntext,user\ny,a\n", "line 3, is the header again"),
    "discord.txt": ("====\nGuild: g\nChannel: c\n====\n[3/1/2026 10:00 AM] a\nx\n", "a chat"),
    "irc.txt": ("[10:00] <a> x\n[10:01] <b> y\n", "a chat"),
    "late-rounding.csv": ("user,text\n" + "1,x\n" * 1_001 + "9.06e+17,y\n", "rounded"),
    "zeros.csv": ("user,text\n906123456789012000,x\n", "rounded"),
    "survey.dta": (b"<stata_dta>\xff", "no table that can be read.*CSV"),
    "MyActivity.html": ("<html></html>", "no table that can be read.*JSON"),
    "Posts.xml": ('<posts><row Id="1" Body="x"/></posts>', "no table that can be read.*CSV"),
}


@pytest.mark.parametrize("name", [*REFUSED, *WRITTEN])
def test_a_refusal_names_its_cause_and_guesses_no_option(tmp_path, name):
    content, cause = WRITTEN.get(name) or (None, REFUSED[name])
    with pytest.raises(InputError, match=cause) as refusal:
        texts_of(write(tmp_path / name, content) if content else CASES / name)
    advice = re.findall(
        r"--(?:user-column|text-column|time-column|author-id) (\w+)", str(refusal.value)
    )
    assert {*advice} <= {"and", "or", "is"}


def test_rounded_ids_are_refused_in_every_kind_of_table(tmp_path):
    rows = [("user_id", "text"), (9.06123456789012e17, "x"), (7, "y")]
    pd.DataFrame(rows[1:], columns=rows[0]).to_parquet(tmp_path / "t.parquet")
    lines = write(
        tmp_path / "t.jsonl", as_lines(dict(zip(rows[0], row, strict=True)) for row in rows[1:])
    )
    for path in (lines, tmp_path / "t.parquet", write_workbook(tmp_path / "t.xlsx", posts=rows)):
        with pytest.raises(InputError, match=r"rounded, as to 9\.06"):
            texts_of(path, user_column="user_id")


def test_a_download_of_web_pages_is_told_which_kinds_are_read(tmp_path):
    write(tmp_path / "Takeout/My Activity/Search/MyActivity.html", "<html></html>")
    archive = shutil.make_archive(tmp_path / "takeout", "zip", tmp_path, "Takeout")
    for path in (tmp_path / "Takeout", tmp_path / archive):
        with pytest.raises(InputError, match=r"no table that can be read.*JSON"):
            texts_of(path)


POSTS = """user,forum,score,date,text
a,choir,1,2025-12-31T23:30:00-02:00,x
a,garden,2,2026-04-01,y
a,garden,6,,y
b,choir,NA,2025-12-29,z
b,garden,9,2025-12-29,RT @a: y
"""


def test_a_post_keeps_its_columns_and_its_time(tmp_path):
    path = write(tmp_path / "t.csv", POSTS)
    with opened(path, columns=["forum", "score"], per_post=True) as corpus:
        posts = corpus.posts
        assert posts.count() == {(): {"a": 3, "b": 1}}
        assert posts.count(["forum"]) == {("choir",): {"a": 1, "b": 1}, ("garden",): {"a": 2}}
        assert [*posts.count(["forum"], "year")] == [
            ("choir", "2025"),
            ("choir", "2026"),
            ("garden", ""),
            ("garden", "2026"),
        ]
        periods = {
            per: [key for (key,) in posts.count(per=per)]
            for per in ("day", "week", "month", "quarter")
        }
        assert periods == {
            "day": ["", "2025-12-29", "2026-01-01", "2026-04-01"],
            "week": ["", "2026-W01", "2026-W14"],
            "month": ["", "2025-12", "2026-01", "2026-04"],
            "quarter": ["", "2025-Q4", "2026-Q1", "2026-Q2"],
        }
        assert posts.per_author("score") == {"a": 3}
        with pytest.raises(InputError, match=r"'forum' holds words.*'a'"):
            posts.per_author("forum")


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (("01/02/2024", "01/03/2024"), "ambiguous"),
        (("1", "2"), "no dates"),
        (("10:00", ""), "no dates"),
    ],
)
def test_periods_need_dates_that_are_certain(tmp_path, times, cause):
    path = write(
        tmp_path / "t.csv", as_csv([("user", "time", "text"), *(("a", t, "x") for t in times)])
    )
    with opened(path, per_post=True) as corpus, pytest.raises(InputError, match=cause):
        corpus.posts.count(per="month")


@pytest.mark.real
def test_each_months_bloggers_are_those_that_pandas_counts(real):
    frame = pd.read_csv(real("blogs") / "posts.csv", usecols=["author", "date"], dtype=str)
    months = pd.to_datetime(frame.date, format="%d %B %Y", errors="coerce").dt.strftime("%Y-%m")
    with opened(real("blogs") / "posts.csv", per_post=True) as corpus:
        counted = {month: {*ids} for (month,), ids in corpus.posts.count(per="month").items()}
    assert counted == frame.groupby(months.fillna("")).author.agg(set).to_dict()
