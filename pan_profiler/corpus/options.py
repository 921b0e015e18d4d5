"""The user's options for reading a corpus."""

import re
from dataclasses import dataclass
from typing import get_args

from pan_profiler.corpus.pan.editions import EditionKey, parse_edition
from pan_profiler.data import Genre
from pan_profiler.errors import UsageError

LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8})?")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a corpus, where that cannot be recognised from the files."""

    lang: str | None = None
    edition: EditionKey | None = None
    encoding: str = "utf-8"
    user_column: str | None = None
    query_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    genre: Genre | None = None
    keep_retweets: bool = False
    text_column: str | None = None

    @property
    def text_option(self) -> str | None:
        """The column of texts, under either of its two options."""
        return self.text_column or self.query_column

    def __post_init__(self) -> None:
        if self.edition is not None:
            object.__setattr__(self, "edition", parse_edition(self.edition))
        if self.genre not in (None, *get_args(Genre)):
            raise UsageError(f"{self.genre!r} is no genre: give posts or queries.")
        if self.text_column and self.query_column not in (None, self.text_column):
            raise UsageError("text_column and query_column name the same thing. Give one.")
        if self.lang is not None:
            object.__setattr__(self, "lang", self.lang.strip().lower().replace("_", "-"))
            if not LANGUAGE_CODE.fullmatch(self.lang):
                raise UsageError(f"{self.lang!r} is no language code: give one like en or pt.")
        try:
            "".encode(self.encoding)
        except LookupError as error:
            raise UsageError(
                f"{self.encoding!r} is no text encoding: give one like utf-8, gbk or cp1252."
            ) from error
