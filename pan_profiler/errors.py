"""The library's errors. Each message is a sentence that names the file and, if any, the remedy."""

import re

FRAME_FILE = "data frame.parquet"
"""A data frame is read as a Parquet file of this name, in a scratch folder."""

_FRAME_PATH = re.compile(rf"(?<!\S)\S*{re.escape(FRAME_FILE)}")


def with_frames_named(message: str) -> str:
    """A message that calls a data frame so, and not by the path of its scratch file."""
    return _FRAME_PATH.sub(lambda path: f"{'t' if path.start() else 'T'}he data frame", message)


class ProfilerError(Exception):
    """Anything that the user can put right: bad input, a bad setting, a damaged model."""

    def __str__(self) -> str:
        return with_frames_named(super().__str__())


class InputError(ProfilerError):
    """A corpus, truth file or run cannot be read as it is."""


class NoColumnError(InputError):
    """An input lacks a column that was asked for."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


class ModelError(ProfilerError):
    """A model or embeddings file is missing, damaged or not fit for the request."""


class DamagedFileError(ModelError):
    """A file of a model is not as it was saved."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} is damaged: missing, changed, cut short, or a Git LFS pointer. Copy "
            "the model again, or run `git lfs pull`."
        )


class TrainingError(ProfilerError):
    """Training cannot give a model from this data with these settings."""


class UsageError(ProfilerError):
    """The request itself is wrong: an unknown setting, or options that contradict each other."""
