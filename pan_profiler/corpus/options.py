"""The user's options for reading a corpus."""

import re
from collections.abc import Sequence
from dataclasses import InitVar, dataclass
from functools import partial
from typing import get_args

from pan_profiler.data import Genre
from pan_profiler.errors import UsageError
from pan_profiler.pan.editions import EditionKey, parse_edition

LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8})?")
LANGUAGE_NAMES = {
    "arabic": "ar",
    "dutch": "nl",
    "english": "en",
    "italian": "it",
    "portuguese": "pt",
    "spanish": "es",
}

LOG_LAYOUTS = ("aol", "excite", "hura", "sentiment140", "sogou-profiles", "sogouq")
"""The published tables that have no header."""


@dataclass(frozen=True)
class ReadOptions:
    """How to read a corpus, where that cannot be recognised from the files."""

    lang: str | None = None
    edition: EditionKey | None = None
    encoding: str = "utf-8"
    truth_encoding: str = ""
    """It is `encoding` unless it is given."""
    layout: str | None = None
    author_id: str | None = None
    user_column: str | None = None
    text_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    genre: Genre | None = None
    keep_retweets: bool = False
    literal: Sequence[str] = ()
    """Cells that are real values, although they look like missing ones, as -99 and NA do."""
    default_genre: Genre = "posts"
    """What `text_column` holds if neither `genre` nor the column's name says."""
    query_column: InitVar[str | None] = None
    """Sets `text_column`, with queries as the default genre."""

    def __post_init__(self, query_column: str | None) -> None:
        settle = partial(object.__setattr__, self)
        if query_column:
            if self.text_column not in (None, query_column):
                raise UsageError("--text-column and --query-column name the same thing. Give one.")
            settle("text_column", query_column)
            settle("default_genre", "queries")
        if self.edition is not None:
            settle("edition", parse_edition(self.edition))
        if self.genre not in (None, *get_args(Genre)):
            raise UsageError(f"{self.genre!r} is no genre: give posts or queries.")
        if self.layout not in (None, *LOG_LAYOUTS):
            raise UsageError(f"{self.layout!r} is no layout: give one of {', '.join(LOG_LAYOUTS)}.")
        if self.author_id is not None:
            settle("author_id", str(self.author_id).strip())
            if self.user_column or not self.author_id:
                raise UsageError("--author-id takes an id, and cannot go with --user-column.")
        if self.lang is not None:
            settle("lang", self.lang.strip().lower().replace("_", "-"))
            if not LANGUAGE_CODE.fullmatch(self.lang):
                raise UsageError(f"{self.lang!r} is no language code: give one like en or pt.")
        values = [self.literal] if isinstance(self.literal, str | int | float) else self.literal
        settle("literal", tuple(str(value).strip() for value in values or ()))
        settle("truth_encoding", self.truth_encoding or self.encoding)
        for encoding in (self.encoding, self.truth_encoding):
            try:
                "".encode(encoding)
            except LookupError as error:
                raise UsageError(
                    f"{encoding!r} is no text encoding: give one like utf-8, gbk or cp1252."
                ) from error
