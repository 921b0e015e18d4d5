"""What services, collectors and published logs write: where each keeps its author, text and time.

To read another export, add a row to `LAYOUTS`. In a path, `a|b` is the first of the two that is
filled in a row, and `a+b` is both.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pan_profiler.corpus import markup
from pan_profiler.data import Genre

# Why a row is left out. Each reads on from a number: "12 retweets".
RETWEETS = "retweets"
NOTICES = "notices"
BOTS = "of bots"
DIRECT = "sent in private"
QUOTED = "with only quoted lines"
DELETED_AUTHORS = "of deleted accounts"
DELETED_TEXTS = "with a deleted text"
NOT_POSTS = "with no post"
NOT_SEARCHES = "with no search"
UNUSABLE = "with no author or the wrong number of fields"
EMPTY = "empty"
REPEATED = "repeated"
HEADERS = "headers"

AUTHOR, TEXT = "<author>", "<text>"
"""In a `Mark`, these stand for whichever fields have the roles."""

DELETED = r"\[ ?(deleted|removed)( by [a-z ]+)? ?\]$"
_TRUE = r"(true|t|yes|y|1|1\.0|wahr|vrai|verdadero|rt|retweet|retweeted|repost)$"
# An id or an object, and no missing value. rtweet puts an `x` before its ids.
_FILLED = r"x?[1-9]|\{.{2}|\[.{2}|https?:|at:|did:|true$"
_NAMED = r"(?!(null|none|n/a|false|no|0|-|\[\])$)."


@dataclass(frozen=True)
class Mark:
    """A field's value that shows that a row is not the author's own words."""

    reason: str
    path: str
    pattern: str = _FILLED
    """It is matched at the value's start, in any case. JSON's `null` and `[]` are spelt so."""


@dataclass(frozen=True)
class Layout:
    """One shape of table."""

    name: str
    signature: str
    """The fields that a table must have, with spaces between. `/a` lies at the record's top."""
    authors: tuple[str, ...]
    """The candidates for the author, in order of preference. If the table has none of them, and no
    column with a usual name for authors, all its posts are those of the file's owner."""
    text: str
    time: str = ""
    post_id: str = ""
    roots: tuple[str, ...] = ("",)
    """Where in a record the posts may lie. Paths start there, or else in what holds it."""
    replies: tuple[str, ...] = ()
    """Where in a post there are more posts, to any depth."""
    marks: tuple[Mark, ...] = ()
    decode: Callable[[Any], tuple[str, int]] | None = None
    """Reads the service's own markup. It gives the plain text, and how many quotes it left out."""
    genre: Genre = "posts"
    is_json: bool | None = None
    """Set where the signature would also fit other tables: it is only JSON, or never."""
    files: str = ""
    """In a download of many files, the end of the path of those that hold the posts."""
    folder_column: str = ""
    """The column that the name of a file's folder gives."""
    row: tuple[str, ...] = ()
    """For a table with no header, the pattern of each cell. Its paths are columns' numbers."""
    joiner: str = ""
    """What stands between texts, if the row from the text's column on holds all of an author's."""
    codes: Mapping[str, tuple[str, Sequence[str]]] = field(default_factory=dict)
    """The traits that a published log holds: each one's column, and what its codes from 1 mean."""


POST_MARKS = (
    Mark(DELETED_AUTHORS, AUTHOR, DELETED),
    Mark(BOTS, AUTHOR, r"(AutoModerator|\S+-ModTeam)$"),
)
"""These hold in every table of posts."""

# Tools keep a service's names when they flatten its posts or pick a few columns. `retweeted` is
# not among them: it says that the reader has retweeted the tweet.
_REPOSTED = """retweeted_status retweeted_status.id retweeted_status.id_str retweeted_status_user_id
    referenced_tweets.retweeted.id referenced_posts.retweeted.id retweeted_user_id retweeted_id
    retweeted_tweet retweeted_tweet_id retweet_status_id reblog.id reblog.url fwd_from"""
_REPOSTS = "rt retweet repost reskeet reblog forward forwarded"
_REFERENCE = r"(.*,)?re(tweet|post)ed|[^{]*\{[^{]*type['\"]: ?['\"]re(tweet|post)ed"
COLUMN_MARKS = (
    *(Mark(RETWEETS, path) for path in _REPOSTED.split()),
    *(Mark(RETWEETS, f"is_{name}", _TRUE) for name in _REPOSTS.split()),
    *(Mark(RETWEETS, f"{verb}ed_from", _NAMED) for verb in ("forward", "retweet", "repost")),
    Mark(DIRECT, "visibility", "direct$"),
    Mark(RETWEETS, "retweet", rf"(?!1){_TRUE}"),  # in some tables it is a count
    *(
        Mark(RETWEETS, f"referenced_{name}", _REFERENCE)
        for name in ("tweets", "posts", "tweets.type", "posts.type")
    ),
    *(
        Mark(RETWEETS, path, "(retweet|retweeted|repost)$")
        for path in ("type", "tweet_type", "post_type", "sourcetweet_type")
    ),
)
"""These hold in any table of posts that has the column."""

_TWEET_MARKS = (
    Mark(RETWEETS, "retweeted_status"),
    Mark(RETWEETS, "referenced_tweets.type|referenced_posts.type", _REFERENCE),
)
_DISCORD_DELETED = Mark(DELETED_AUTHORS, AUTHOR, "456226577798135808$")  # one id for them all
_DISCORD_NOTICES = (
    r"(Pinned a message|Joined the server|Started a thread|Started a call that lasted .*"
    r"|(Added|Removed) a recipient|Added .+ to the group|Removed .+ from the group|Left the group"
    r"|Changed the channel (name|icon))\.$|Changed the channel name: "
)
"""DiscordChatExporter's CSV has no column for a message's type, so its wording must tell."""
_NO_BLUESKY_POST = r"(?!app\.bsky\.feed\.post$)"
WHOLE_TEXT = "note_post.text|note_tweet.text|extended_tweet.full_text|full_text|text"
"""Twitter cuts a long post short in `text`, and has it whole in one of the others."""

# fmt: off
_X_V2 = Layout(
    "Twitter API v2", "author_id text id", ("author_id", "author.username"),
    WHOLE_TEXT, "created_at", "id", roots=("data",), marks=_TWEET_MARKS,
)
X_ARCHIVE = Layout(
    "X archive", "full_text id_str|id|created_at", (), "full_text", "created_at", "id_str|id",
    roots=("tweet", ""), files=r"(community-)?tweets?(-part\d+)?\.js",
)
SLACK = Layout(
    "Slack", "ts text|bot_id type|subtype|client_msg_id user|bot_id|subtype", ("user",), "text",
    "ts", "ts", roots=("", "messages"), decode=markup.from_slack,
    marks=(Mark(BOTS, "bot_id", "B"), Mark(BOTS, "subtype", "bot_message"),
           Mark(BOTS, "bot_profile"), Mark(BOTS, AUTHOR, "USLACKBOT$"),
           Mark(NOTICES, "subtype", r"(?!(\w+_broadcast|file_share|me_message|null|)$)")),
    files=r"\d{4}-\d\d-\d\d\.json", folder_column="channel",
)

LAYOUTS = (
    Layout(
        "Bluesky Jetstream", "did commit.collection|time_us", ("did",), "commit.record.text",
        "commit.record.createdAt", "commit.rkey",
        marks=(Mark(NOT_POSTS, "commit.collection", _NO_BLUESKY_POST),
               Mark(NOT_POSTS, "commit.operation", "delete")),
    ),
    Layout(
        "Bluesky Jetstream", "payload.did payload.collection|payload.seq", ("payload.did",),
        "payload.record.text", "payload.record.createdAt", "payload.rkey",
        marks=(Mark(NOT_POSTS, "payload.collection", _NO_BLUESKY_POST),
               Mark(NOT_POSTS, "payload.operation", "delete")),
    ),
    Layout(
        "Bluesky API", "post.author.did post.record.text", ("reason.by.did|post.author.did",),
        "post.record.text", "reason.indexedAt|post.record.createdAt", "post.uri",
        roots=("feed", "thread", ""), replies=("replies",),
        marks=(Mark(RETWEETS, "reason.$type", ".*#reasonRepost$"), Mark(RETWEETS, "reason.by.did")),
    ),
    Layout(
        "Bluesky API", "author.did record.text", ("author.did",), "record.text",
        "record.createdAt", "uri", roots=("posts", ""),
    ),
    Layout(
        "Telegram", "text from_id|actor_id type|forwarded_from", ("from_id",), "text", "date", "id",
        roots=("messages", "chats.list.messages", "left_chats.list.messages", ""),
        marks=(Mark(NOTICES, "type", "service$"), Mark(BOTS, "via_bot", "@"),
               Mark(RETWEETS, "forwarded_from", ".")),
        decode=markup.from_telegram, files=r"result\.json",
    ),
    Layout(
        "Discord", "author.id content timestamp|author.isBot "
        "author.isBot|author.discriminator|channel_id|/guild.id",
        ("author.id",), "content", "timestamp", "id", roots=("messages", ""),
        marks=(Mark(BOTS, "author.isBot|author.bot", _TRUE), _DISCORD_DELETED,
               Mark(NOTICES, "type", "(?!(Default|Reply|0|19|)$)"),
               Mark(RETWEETS, "forwardedMessage")),
        decode=markup.from_discord,
    ),
    Layout(
        "Discord", "AuthorID Author Date Content Attachments|Reactions", ("AuthorID", "Author"),
        "Content", "Date", is_json=False, decode=markup.from_discord,
        marks=(_DISCORD_DELETED, Mark(NOTICES, TEXT, f"(?-i:{_DISCORD_NOTICES})")),
    ),
    SLACK,
    Layout(
        "ConvoKit", "id speaker|user text conversation_id|root reply-to|timestamp",
        ("speaker.id|speaker|user",), "text", "timestamp", "id", is_json=True,
        files=r"utterances\.jsonl?",
    ),
    Layout(
        "Meta Content Library", "post_owner.id text", ("post_owner.id", "post_owner.username"),
        "text", "creation_time", "id",
    ),
    Layout(
        "4CAT", "thread_id body timestamp author_id|author_is_bot|timestamp_forwarded_from",
        ("author_id", "author"), "body", "timestamp", "id",
        marks=(Mark(BOTS, "author_is_bot", _TRUE), Mark(RETWEETS, "timestamp_forwarded_from")),
    ),
    Layout(
        "YouTube Data Tools", "text|textDisplay authorChannelId|authorChannelUrl|isReply "
        "authorChannelId|authorChannelUrl|authorName",
        ("authorChannelId.value|authorChannelId|authorChannelUrl", "authorName"),
        "text|textDisplay", "publishedAt", "id",
    ),
    Layout(
        "YouTube API", "snippet.authorChannelId.value snippet.textOriginal",
        ("snippet.authorChannelId.value",), "snippet.textOriginal", "snippet.publishedAt", "id",
        roots=("items.snippet.topLevelComment", "items.replies.comments", "items",
               "snippet.topLevelComment", "replies.comments", ""),
    ),
    Layout(
        "Zeeschuimer", "source_platform data.user.pk data.caption|data.caption.text",
        ("data.user.pk",), "data.caption.text", "data.taken_at", "data.id",
    ),
    Layout(
        "Zeeschuimer", "source_platform data.author.id data.desc", ("data.author.id",),
        "data.desc", "data.createTime", "data.id",
    ),
    Layout(
        "twarc-csv", "author_id text referenced_tweets.retweeted.id|retweeted_user_id|__twarc.url",
        ("author_id", "author.username"), WHOLE_TEXT, "created_at", "id", is_json=False,
        decode=lambda text: (text.replace("\\n", "\n"), 0),
    ),
    _X_V2,
    replace(
        _X_V2, roots=("",), signature="author_id text author.username|referenced_tweets|note_tweet"
        "|edit_history_tweet_ids|referenced_posts|note_post|edit_history_post_ids|conversation_id",
    ),
    Layout(
        "Twitter API v1.1", "user.id_str|user.id text|full_text "
        "id_str|truncated|user.id_str|user.screen_name|retweeted_status|extended_tweet",
        ("user.id_str|user.id", "user.screen_name"), WHOLE_TEXT,
        "created_at", "id_str|id", roots=("", "statuses", "tweets"), marks=_TWEET_MARKS,
    ),
    X_ARCHIVE,
    Layout("twint", "user_id tweet date time retweet", ("user_id", "username"), "tweet",
           "date+time", "id"),
    Layout("Sentiment140", "user text query sentiment|polarity|target", ("user",), "text", "date"),
    Layout(
        "Reddit", "author body|selftext created_utc|subreddit|selftext|link_id", ("author",),
        "body|title+selftext", "created_utc|created", "id",
        roots=("", "data", "data.children.data"),
        replies=("replies.data.children.data", "replies", "comments"), decode=markup.from_reddit,
        marks=(Mark(RETWEETS, "crosspost_parent", "t3_"),),
    ),
    Layout(
        "Reddit's download", "id permalink date subreddit gildings|ip body", (), "title+body",
        "date", "permalink", decode=markup.from_reddit, files=r"(comments|posts)\.csv",
    ),
    Layout(
        "Mastodon outbox", "actor type object", ("actor",), "object.content", "published", "id",
        roots=("orderedItems", ""), files=r"outbox\.json",
        marks=(Mark(NOT_POSTS, "type", "(?!Create$)"),
               Mark(DIRECT, "to+cc|object.to+object.cc",
                    r"(?!null$|(.*[#:, ])?Public\b|.*/followers\b).")),
    ),
    Layout(
        "Mastodon API", "account.url|account.acct account.acct|account.username content",
        ("account.url", "account.acct", "account.id"), "content|reblog.content", "created_at",
        "uri|id", roots=("", "statuses", "ancestors", "descendants"),
        marks=(Mark(DIRECT, "visibility", "direct$"), Mark(RETWEETS, "reblog")),
    ),
    Layout(
        "Google Takeout", "header title time", (), "title", "time", genre="queries",
        marks=(Mark(NOT_SEARCHES, TEXT, r"(?!Searched for\s)"),),
        decode=lambda text: (text[len("Searched for") :], 0), files=r"Search/My ?Activity\.json",
    ),
)
"""The first whose signature fits is taken."""

_SOGOU_CODES = {
    "age_group": ("2", ("0-18", "19-23", "24-30", "31-40", "41-50", "51+")),
    "gender": ("3", ("male", "female")),
    "education": ("4", ("doctorate", "master", "university", "high school", "middle school",
                        "primary")),
}
_ANY, MORE = "(?s:.*)", "..."
"""`MORE` ends the patterns of a row that may have any number of further cells."""
_TWEET_TIME = r"\w{3} \w{3} \d\d? \d\d:\d\d:\d\d \S+ \d{4}"

HEADERLESS = {
    "hura": [Layout(
        "HURA sample", "", (), "2", genre="queries", row=(r"\S+", ".*#TAB#.*"), joiner="#TAB#",
        codes={"label": ("1", ())},
    )],
    "sogouq": [Layout(
        "SogouQ", "", ("2",), "3", "1", genre="queries",
        row=(r"\d\d:\d\d:\d\d", r"\w+", r"\[.*\]", MORE),
        decode=lambda text: (re.sub(r"^\[(.*)\]$", r"\1", text).replace("+", " "), 0),
    )],
    "excite": [Layout(
        "Excite", "", ("1",), "3", "2", genre="queries",
        row=(r"\w+", r"\d\d[01]\d[0-3]\d[0-2]\d[0-5]\d[0-5]\d", _ANY),
    )],
    "aol": [Layout(
        "AOL", "", ("1",), "2", "3", genre="queries",
        row=(r"\d+", _ANY, r"2006-\d\d-\d\d \d\d:\d\d:\d\d", r"\d*", r"(\w+://.*)?"),
    )],
    "sentiment140": [Layout(
        "Sentiment140", "", ("5",), "6", "3",
        row=("[024]", r"\d+", _TWEET_TIME, _ANY, r"\w+", _ANY),
    )],
    "sogou-profiles": [
        Layout(
            "Sogou profiles", "", ("1",), "5", genre="queries", joiner="\t", codes=_SOGOU_CODES,
            row=(r"\w+", "[0-6]", "[0-2]", "[0-6]", r".*\D.*", MORE),
        ),
        Layout(
            "Sogou profiles", "", ("1",), "2", genre="queries", joiner="\t",
            row=("[0-9A-F]{32}", r".*\D.*", MORE),
        ),
    ],
}
"""By the names that `--layout` takes. It gives the first whose rows fit, or else the last."""
# fmt: on
