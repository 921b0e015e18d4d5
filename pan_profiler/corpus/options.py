"""The user's options for reading a corpus."""

import re
from dataclasses import dataclass

from pan_profiler.data import Genre
from pan_profiler.errors import UsageError

LANGUAGE_CODE = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8})?")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a corpus, where that cannot be recognised from the files."""

    lang: str | None = None
    edition: int | None = None
    encoding: str = "utf-8"
    user_column: str | None = None
    query_column: str | None = None
    time_column: str | None = None
    time_format: str | None = None
    genre: Genre | None = None
    keep_retweets: bool = False

    def __post_init__(self) -> None:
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
