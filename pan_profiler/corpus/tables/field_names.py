"""The names by which tables call their authors, texts, times and ids."""

from pan_profiler.corpus.tables.layouts import COLUMN_MARKS, LAYOUTS, WHOLE_TEXT
from pan_profiler.corpus.tables.table import plain_name


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Each list is in order of preference, and spelt as `plain_name` gives it.
AUTHOR_NAMES = _names(
    """user userid anonid uid author authorid username visitorid clientid useridstr screenname
    userscreenname authorusername authorhandle userhandle handle accountid account fromuserid
    fromuser twitteruserid twitterid participantid participant respondentid reviewerid senderid
    speaker speakerid fromid authordid userpk authorchannelid authorname"""
)
SERVICE_ID_NAMES = _names("facebookid instagramid tiktokid youtubeid")  # an account's, or a post's
LANGUAGE_NAMES = _names("lang language tweetlang tweetlanguage langs")
CLEAR_POST_NAMES = _names(
    "fulltext text tweet tweettext texts posttext rawcontent textoriginal body"
)
QUERY_NAMES = _names("query querytext querystring searchquery searchterm searchterms")
CLEAR_NAMES = (*CLEAR_POST_NAMES, *QUERY_NAMES)
# A table may have these for something else, beside its texts.
VAGUE_POST_NAMES = _names(
    "content message post comment commenttext reviewtext review tweets posts caption selftext"
)
VAGUE_QUERY_NAMES = _names("search keywords keyword q")
TEXT_NAMES = {*CLEAR_NAMES, *VAGUE_POST_NAMES, *VAGUE_QUERY_NAMES}
QUERY_TIME_NAMES = _names(
    "querytime timestamp datetime time searchtime eventtime createdat ts date"
)
POST_TIME_NAMES = QUERY_TIME_NAMES + _names(
    """createdutc tweetcreated tweetcreatedat createdtime createtime creationtime postedat
    publishedat published postdate created"""
)
VAGUE_TIME_NAMES = _names("postcreated posted sent") + tuple(
    name
    for event in _names(
        "comment message tweet posted sent published publish pub created creation post"
    )
    for unit in _names("timestamp datetime at on time date")
    for name in (event + unit, unit + event)
)
UTC_TIME_NAMES = tuple(
    name
    for time in (*POST_TIME_NAMES, "")
    for mark in _names("utc gmt unix unixtime unixtimestamp epoch")
    for name in (time + mark, mark + time)
)
POST_ID_NAMES = _names("tweetid statusid commentid")
VAGUE_POST_ID_NAMES = _names("messageid postid idstr id uri")  # perhaps a thread's, or a row's
THREAD_NAMES = _names("threadid linkid conversationid postid videoid chatid thread permalink url")
LISTS_OF_POSTS = _names("posts messages comments chats data items results records rows")
ID_KEYS = _names("id_str id user_id did pk uid username screen_name acct handle")
REPLY_NAMES = _names("replies comments children kids answers responses")
HEADER_AUTHORS = {*AUTHOR_NAMES, "id", "name"} | {
    plain_name(path) for layout in LAYOUTS for each in layout.authors for path in each.split("|")
}
TELLING_NAMES = {*TEXT_NAMES, *REPLY_NAMES, *LANGUAGE_NAMES} | {
    plain_name(path.partition(".")[0])
    for path in (*WHOLE_TEXT.split("|"), *(mark.path for mark in COLUMN_MARKS))
}
"""A field of such a name changes how a table is read, however late it first comes."""
PERSON_WORDS = (
    "user|author|account|profile|member|sender|poster|commenter|creator|writer|speaker|reviewer"
    "|actor|person|owner|participant|respondent|customer|blogger|influencer|from"
)
"""The words by which a column's name refers to a person or an account."""
