"""What services and collectors write: where each keeps its author, text and time.

To read another export, add a row to `EXPORTS`. Patterns are searched for by DuckDB.
"""

from dataclasses import dataclass

from pan_profiler.data import Genre

# Why a row is left out. Each reads on from a number: "12 retweets".
RETWEETS = "retweets"
DELETED_AUTHORS = "of deleted accounts"
DELETED_TEXTS = "with a deleted text"
NOT_POSTS = "with no post"
NOT_SEARCHES = "with no search"
UNUSABLE = "with no author or the wrong number of fields"
EMPTY = "empty"
REPEATED = "repeated"

AUTHOR, TEXT = "<author>", "<text>"
"""In a `Mark`, these stand for whichever fields were chosen."""

DELETED = r"(?i)^\s*\[ ?(deleted|removed)( by [a-z ]+)? ?\]\s*$"
_FILLED = r"(?i)^\s*([^fn0\s<\[{]|0\.?0*[1-9]|[\[{][^\]}])"  # not false, no, null, <NA>, 0 or []
_TRUE = r"(?i)^\s*(true|t|yes|y|wahr|vrai|verdadero)\s*$"


@dataclass(frozen=True)
class Mark:
    """What shows that a row is not the author's own words."""

    reason: str
    path: str
    pattern: str = _FILLED
    when_absent: bool = False
    """The row is left out if the pattern is not found."""


@dataclass(frozen=True)
class Export:
    """One layout. Of several paths for a role, the first that is there is taken."""

    name: str
    signature: tuple[str, ...]
    """The fields by which it is known. `a|b` is either."""
    author: tuple[str, ...]
    """Empty if the file is one person's and does not name them."""
    text: tuple[str, ...]
    """The first that is filled, in each row. `a+b` is both, on lines of their own."""
    time: tuple[str, ...] = ()
    """`a+b` is a date and a clock."""
    roots: tuple[str, ...] = ("",)
    """Where in a record the posts may lie. All other paths start there."""
    marks: tuple[Mark, ...] = ()
    rewrites: tuple[tuple[str, str], ...] = ()
    """Patterns in the text, and what replaces each."""
    genre: Genre = "posts"
    is_flat: bool = False
    """It is never JSON, which may have fields of the same names."""
    files: str = ""
    """In a download of many files, the end of the path of those that hold the posts."""
    owner: tuple[str, str] | None = None
    """The file beside them that names their author, and the field in it."""


POST_MARKS = (
    Mark(DELETED_AUTHORS, AUTHOR, DELETED),
    Mark(DELETED_TEXTS, TEXT, DELETED),
    Mark(RETWEETS, TEXT, r"^\s*RT @"),
)
"""These hold in every table of posts."""

# Tools keep a service's names for these when they flatten its posts or pick a few columns.
# `retweeted` is not among them: it says that the reader has retweeted the tweet.
COLUMN_MARKS = (
    *(
        Mark(RETWEETS, path)
        for path in (
            "retweeted_status", "retweeted_status.id", "retweeted_status.id_str",
            "retweeted_status_user_id", "referenced_tweets.retweeted.id", "retweeted_user_id",
            "retweeted_id", "retweeted_tweet", "retweeted_tweet_id", "retweet_status_id",
            "is_retweet", "reblog.id",
        )
    ),
    Mark(RETWEETS, "retweet", _TRUE),  # in some tables it is a count
    Mark(RETWEETS, "referenced_tweets[].type", "retweeted"),
    Mark(RETWEETS, "referenced_tweets", r"""^[^{]*\{[^{]*type['"]: ?['"]retweeted"""),
    *(
        Mark(RETWEETS, path, "(?i)^(retweet|retweeted|repost)$")
        for path in ("type", "tweet_type", "sourcetweet_type")
    ),
)  # fmt: skip
"""These hold in any table of posts that has the column."""

_TWEET_MARKS = (
    Mark(RETWEETS, "retweeted_status.id"),
    Mark(RETWEETS, "retweeted_status"),
    Mark(RETWEETS, "referenced_tweets[].type", "retweeted"),
)
_V2_TEXT = ("note_tweet.text", "text")
# Mastodon's HTML is only paragraphs, breaks and links. Entities are decoded with every text's.
_HTML = ((r"(?i)<br\s*/?>", "\n"), (r"(?i)</(p|li|blockquote|pre|h\d)>", "\n\n"), (r"<[^>]*>", ""))

EXPORTS = (
    Export(
        "twarc-csv",
        ("author_id|author.id", "text",
         "referenced_tweets.retweeted.id|retweeted_user_id|__twarc.url"),
        ("author_id", "author.id"), ("text",), ("created_at",),
        rewrites=((r"\\n", "\n"),), is_flat=True,
    ),
    Export(
        "Twitter API v2",
        ("author_id", "text", "id"),
        ("author_id",), _V2_TEXT, ("created_at",),
        roots=("data",), marks=_TWEET_MARKS,
    ),
    Export(
        "Twitter API v2",
        ("author_id", "text",
         "author.username|referenced_tweets|edit_history_tweet_ids|conversation_id|note_tweet"),
        ("author_id",), _V2_TEXT, ("created_at",),
        marks=_TWEET_MARKS,
    ),
    Export(
        "Twitter API v1.1",
        ("user.id_str|user.id", "text|full_text",
         "id_str|truncated|user.id_str|user.screen_name|retweeted_status|extended_tweet"),
        ("user.id_str", "user.id"), ("extended_tweet.full_text", "full_text", "text"),
        ("created_at",),
        roots=("", "statuses", "results", "tweets"), marks=_TWEET_MARKS,
    ),
    Export(
        "X archive",
        ("full_text", "id_str|id|created_at"),
        (), ("full_text",), ("created_at",),
        roots=("tweet", ""),
        files=r"tweets?(-part\d+)?\.js", owner=("account.js", "account.accountId"),
    ),
    Export(
        "twint",
        ("user_id", "tweet", "date", "time", "retweet"),
        ("user_id",), ("tweet",), ("date+time",),
        marks=(Mark(RETWEETS, "retweet"),),
    ),
    Export(
        "Reddit",
        ("author", "body|selftext", "created_utc|subreddit|selftext"),
        ("author",), ("body", "title+selftext"), ("created_utc", "created"),
        roots=("", "data", "data.children.data"),
    ),
    Export(
        "Mastodon outbox",
        ("actor", "type", "object"),
        ("actor",), ("object.content",), ("published",),
        roots=("orderedItems", ""),
        marks=(Mark(NOT_POSTS, "type", r"(?i)^\s*Create\s*$", when_absent=True),), rewrites=_HTML,
        files=r"outbox\.json",
    ),
    Export(
        "Mastodon API",
        ("account.acct", "content"),
        ("account.acct",), ("content",), ("created_at",),
        marks=(Mark(RETWEETS, "reblog"),), rewrites=_HTML,
    ),
    Export(
        "Google Takeout",
        ("header", "title", "time"),
        (), ("title",), ("time",),
        marks=(Mark(NOT_SEARCHES, TEXT, r"^Searched for[\s\pZ]", when_absent=True),),
        rewrites=((r"^Searched for[\s\pZ]", ""),), genre="queries",
        files=r"Search/My ?Activity\.json",
    ),
)  # fmt: skip
"""The first whose signature fits is taken."""
