"""What services and collectors write gives the right authors, with their own words alone."""

import json
import shutil
import zipfile

import pytest

from pan_profiler.corpus.labels import read_truth
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError
from pan_profiler.text.normalize import normalize
from tests.corpus.tables import as_csv, as_lines, read
from tests.helpers import FIXTURES, run, run_json, table, texts_of
from tests.invented import write

CASES = FIXTURES / "exports"
FERN, SOUP = "Repotted the fern and it already looks smug", "Soup for tea & an early night"
TYRES, FOG = "New tyres on the bike at last", "Fog on the estuary this morning"
BUS, FESTIVAL = "The number nine bus is late again", "Our harbour festival opens on Friday"
SHED = (
    "Spent the whole afternoon sorting the shed, found three trowels, a kite and a tin of buttons, "
    "and still no sign of the thing I went in for, which was the ladder"
)
TWEETS = {"101": [FERN, SOUP], "202": [TYRES, FOG]}
SENTIMENT = {"mirabelquoss": [BUS, FERN], "tobinwrack": [TYRES, FOG]}
EXPECTED = {
    "aol-per-user/logs": {"7001": ["fern care", "bus times"], "7002": ["bike tyres", "leek soup"]},
    "float-ids/tweets.csv": {"mirabelquoss": [FERN], "tobinwrack": [TYRES, FOG], "quillfen": [BUS]},
    "google-takeout/MyActivity.json": {"MyActivity": ["fern care", "bus times"]},
    "kaggle-gender/gender.csv": {
        "mirabelquoss": [FERN, BUS], "tobinwrack": [TYRES], "portofnarn": [FESTIVAL],
        "quillfen": [FOG],
    },
    "mastodon-outbox/outbox.json": {"https://social.example/users/mirabelquoss": [FERN, SOUP]},
    "reddit-deleted/RC_sample.ndjson": {"mirabelquoss": [FERN, SOUP], "tobinwrack": [TYRES]},
    "sentiment140/no-date.csv": SENTIMENT,
    "sentiment140/no-header.csv": SENTIMENT,
    "sentiment140/with-header.csv": SENTIMENT,
    "twarc-csv-retweets/tweets.csv": TWEETS | {"202": ["New tyres on the bike\nat last", FOG]},
    "twarc2-flat/flat.jsonl": TWEETS,
    "twarc2-pages/pages.jsonl": TWEETS,
    "twarc2-pages/stream.jsonl": TWEETS,
    "twitter-v1-stream/stream.jsonl": TWEETS | {"202": [TYRES, SHED]},
    "x-archive": {"101": [FERN, SOUP, BUS]},
}  # fmt: skip


@pytest.mark.parametrize("case", EXPECTED)
def test_each_case_gives_what_it_expects(case):
    texts = texts_of(CASES / case, encoding="latin1" if "kaggle" in case else "utf-8")
    assert {id_: [*map(normalize, each)] for id_, each in texts.items()} == EXPECTED[case]


def tweet(user, text, **more):
    return {"id_str": "1", "user": {"id": user, "id_str": str(user)}, "text": text, **more}


def toot(content, kind="Create"):
    return {"type": kind, "actor": "a", "object": {"content": content}}


OTHER_SHAPES = {
    "search.json": json.dumps(
        {"statuses": [tweet("a", "x"), tweet("a", "y"), tweet("b", "z", retweeted_status=1)]},
        indent=1,
    ),
    "rare-fields-after-the-sample.jsonl": as_lines(
        [tweet("a", "")] * 1_001
        + [tweet("a", "x"), tweet("a", "cut", extended_tweet={"full_text": "y"})]
        + [tweet("b", "z", retweeted_status={"id": 1})]
    ),
    "half-an-emoji.json": json.dumps([tweet("a", "x\ud83d"), tweet("a", "y")]),
    "pages-of-tweets.jsonl": as_lines([[tweet("a", "x")], [tweet("a", "y")]]),
    "a-post-a-line.json": '{"data": [\n{"id": 1, "author_id": "a", "text": "x"},\n'
    '{"id": 2, "author_id": "a", "text": "y"}\n]}',
    "empty-pages.jsonl": as_lines([
        {"meta": {"result_count": 0}},
        {"data": {"id": 1, "author_id": "a", "text": "x"}},
        {"data": [{"id": 2, "author_id": "a", "text": "cut", "note_tweet": {"text": "y"}}]},
    ]),
    "submissions-and-comments.jsonl": as_lines([
        {"author": "a", "title": "x", "selftext": "[removed]", "created_utc": 1},
        {"author": "a", "body": "y", "created_utc": "2"},
        {"author": "b", "title": "[deleted by user]", "selftext": "[deleted]", "created_utc": 3},
    ]),
    "toots.json": json.dumps({"orderedItems": [toot("<p><span>x</span></p>"), toot("y<br>")]}),
    "twint.csv": as_csv([
        ("id", "date", "time", "user_id", "username", "tweet", "retweet"),
        (1, "2020-01-01", "11:00:00", "a", "n", "y", False),
        (2, "2020-01-01", "10:00:00", "a", "n", "x", False),
        (3, "2020-01-01", "12:00:00", "b", "m", "z", True),
    ]),
    "rtweet.csv": "status_id,screen_name,text,is_retweet\n1,a,x,FALSE\n2,a,y,NA\n3,b,z,TRUE\n",
    "counts-are-no-marks.csv": "user,text,retweet,retweeted\na,x,3,true\na,y,1,true\n",
    "id-of-the-tweet.csv": "id,screen_name,text\n1,a,x\n2,a,y\n",
    "id-of-the-account.csv": "id,text\na,x\na,y\n",
    "user-object.jsonl": as_lines(
        {"user": {"id": "a", "followers": n}, "body": text} for n, text in enumerate("xy")
    ),
    "user-object-in-a-cell.csv": as_csv(
        [("user", "text"), *((json.dumps({"id": "a", "n": text}), text) for text in "xy")]
    ),
    "user-object-from-pandas.csv": as_csv(
        [("id", "user", "text"), *((text, {"id": "a", "n": text}, text) for text in "xy")]
    ),
    "row-names-from-r.csv": '"user","text"\n"1","a","x"\n"2","a","y"\n"3","b","RT @a: x"\n',
    "lists-of-texts.jsonl": as_lines([{"id": "a", "texts": ["x", None, "y"]}]),
    "deleted.csv": "author,comment\na,x\n[deleted],z\na,[removed]\na,y\n",
}  # fmt: skip


@pytest.mark.parametrize("name", OTHER_SHAPES)
def test_other_shapes_of_the_same_kinds(tmp_path, name):
    assert texts_of(write(tmp_path / name, OTHER_SHAPES[name])) == {"a": ["x", "y"]}


def test_a_large_outbox_is_read_whole(tmp_path):
    toots = [toot(f"<p>{n}</p>") | {"signature": "x" * 1_000} for n in range(2_500)]
    path = write(tmp_path / "outbox.json", json.dumps({"orderedItems": toots}))
    assert texts_of(path) == {"a": [str(n) for n in range(2_500)]}


def test_a_submission_is_its_title_and_its_text(tmp_path):
    path = write(tmp_path / "RS.csv", "author,title,selftext\na,Sheds,Which one?\n")
    assert texts_of(path) == {"a": ["Sheds\nWhich one?"]}


def test_downloads_are_read_as_they_come(tmp_path):
    for participant in ("p1", "p2"):
        history = (CASES / "google-takeout/MyActivity.json").read_text()
        write(
            tmp_path / "takeout" / participant / "Takeout/My Activity/Search/MyActivity.json",
            history,
        )
        write(
            tmp_path / "takeout" / participant / "Takeout/My Activity/Maps/MyActivity.json", history
        )
    assert texts_of(tmp_path / "takeout") == {p: ["fern care", "bus times"] for p in ("p1", "p2")}

    shutil.copytree(CASES / "x-archive/data", tmp_path / "x/data")
    write(tmp_path / "x/Your archive.html", "<html>")
    write(tmp_path / "x/assets/js/runtime.js", "function(){}")
    assert [*texts_of(tmp_path / shutil.make_archive(tmp_path / "x", "zip", tmp_path / "x"))] == [
        "101"
    ]

    with zipfile.ZipFile(tmp_path / "mastodon.zip", "w") as archive:
        archive.write(CASES / "mastodon-outbox/outbox.json", "outbox.json")
        archive.writestr("likes.json", '{"orderedItems": ["https://other.example/1"]}')
    assert read(tmp_path / "mastodon.zip")[1].report.texts == 2


def test_what_was_read_is_said(model, tmp_path):
    path = CASES / "twitter-v1-stream/stream.jsonl"
    stderr = run("predict", "-i", path, "-m", model, "--scores", tmp_path / "s.csv").stderr
    (line,) = (line for line in stderr.splitlines() if line.startswith("Read "))
    for part in ("4 posts of 2 authors", "v1.1", "user.id_str", "created_at", "1 retweet"):
        assert part in line
    assert "query log" not in stderr
    assert table(tmp_path / "s.csv").keys() == {"101", "202"}
    account = run_json("validate", "-i", path)["account"]
    assert (account["rows"], account["left_out"]) == (7, {"with no post": 2, "retweets": 1})
    assert "left out: 1 retweet" in run("validate", "-i", path).stdout


def test_retweets_can_be_kept(tmp_path):
    texts = texts_of(CASES / "twarc-csv-retweets/tweets.csv", keep_retweets=True)
    assert texts["101"][-1] == FESTIVAL
    with pytest.raises(InputError, match=r"1 retweet.*--keep-retweets"):
        texts_of(write(tmp_path / "t.csv", "user,text\na,RT @b: x\n"))


def test_paths_reach_into_objects_and_lists(tmp_path):
    users = [{"who": {"nick": "a"}, "posts": [{"w": "y", "at": 2}, {"w": "x", "at": 1}]}]
    path = write(tmp_path / "t.json", json.dumps({"users": users}))
    paths = {"text_column": "users[].posts[].w", "time_column": "users.posts.at"}
    assert texts_of(path, user_column="users[].who.nick", **paths) == {"a": ["x", "y"]}
    with pytest.raises(InputError, match=r"'users\.who' does not hold one id.*users\.who\.nick"):
        texts_of(path, user_column="users.who", **paths)


def test_labels_in_the_kaggle_table():
    path = CASES / "kaggle-gender/gender.csv"
    labels = read_truth(path, ReadOptions(encoding="latin1"), traits=["gender"]).of("en").labels
    assert {id_: each["gender"] for id_, each in labels.items() if each} == {
        "mirabelquoss": "female", "tobinwrack": "male", "portofnarn": "brand",
    }  # fmt: skip
