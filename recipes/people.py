"""Tables of people from the corpora that cannot be trained on as they are.

`python -m recipes.people DATA FOLDER` writes them, for `make model-general`.
"""

import csv
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.feature_extraction.text import TfidfVectorizer

from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import RETWEET_PREFIX
from pan_profiler.training.labelled import open_labelled

Row = tuple[str, str, str, str]
"""An author, their gender, their age, and a text."""

_TELLING_LENGTH = 30
"""Strangers seldom write the same text of so many characters."""
_NAME = re.compile(r"[@#]\w+")
_MOST_USERS = 40
"""A handle or a hashtag that more accounts use says nothing of whose they are."""
_ONE_TIMELINE, _ONE_PERSON = 0.02, 0.04
"""Mean cosines, within PAN 2019 and between editions. The first gives groups of ten. Above the
second, the nearest earlier author nearly always has the same gender."""
_FEWEST_ACCOUNTS = 4
"""A smaller group may be a stray part of another."""
_MOST_TEXTS = 150
"""Of a joined author, who would otherwise have far more text than any other."""


def write_tables(data: Path, folder: Path) -> None:
    """Write each table that `folder` lacks."""
    folder.mkdir(parents=True, exist_ok=True)
    tables = {
        "pan19-en": _tweeters(data, "en"),
        "pan19-es": _tweeters(data, "es"),
        "accounts": _persons(data / "genres/accounts.csv"),
        "moments": _cohorts(data / "genres/moments.csv"),
    }
    for name, rows in tables.items():
        if not (path := folder / f"{name}.csv").exists():
            everything = [("author", "gender", "age", "text"), *rows]
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(everything)


def _tweeters(data: Path, lang: str) -> Iterator[Row]:
    """PAN 2019's people, each once and with no retweets, less those of an earlier edition.

    That corpus cuts a person's timeline into as many as ten accounts, which share no tweet. They
    are joined again by the rare handles and hashtags that they have in common.
    """
    earlier = [
        texts for edition in ("pan15", "pan17") for *_, texts in _accounts(data / edition, lang)
    ]
    accounts = [account for account in _accounts(data / "pan19", lang) if account[1] != "bot"]
    ids, genders, timelines = zip(*accounts, strict=True)
    vectorizer = TfidfVectorizer(
        analyzer=lambda texts: set(_NAME.findall(" ".join(texts).lower())), max_df=_MOST_USERS
    )
    vectors = vectorizer.fit_transform([*timelines, *earlier])
    similarity = (vectors[: len(ids)] @ vectors.T).toarray()
    among, to_earlier = np.hsplit(similarity, [len(ids)])
    owners = AgglomerativeClustering(
        None, metric="precomputed", linkage="average", distance_threshold=1 - _ONE_TIMELINE
    ).fit_predict(1 - among * np.equal.outer(genders, genders))
    known = {text for texts in earlier for text in texts if len(text) >= _TELLING_LENGTH}
    for owner in np.unique(owners):
        rows = np.flatnonzero(owners == owner)
        texts = [text for row in rows for text in timelines[row]]
        is_new = to_earlier[rows].mean(axis=0).max() < _ONE_PERSON and known.isdisjoint(texts)
        if is_new and len(rows) >= _FEWEST_ACCOUNTS:
            yield from ((ids[rows[0]], genders[rows[0]], "", text) for text in _some(texts))


def _accounts(corpus: Path, lang: str) -> Iterator[tuple[str, str, list[str]]]:
    """Each account's id, gender and own tweets."""
    with TemporaryDirectory() as scratch:
        labelled = open_labelled(corpus / lang, ReadOptions(lang), Path(scratch), traits=["gender"])
        data = labelled.sets[lang]
        for row, label in zip(*data.labelled(0), strict=True):
            own = [
                text for text in map(str.strip, data[row]) if not text.startswith(RETWEET_PREFIX)
            ]
            yield data.ids[row], data.traits[0].classes[label], own


def _some(texts: Sequence[str]) -> list[str]:
    return random.Random(0).sample(texts, min(len(texts), _MOST_TEXTS))


def _persons(path: Path) -> Iterator[Row]:
    """The accounts that are no organisation's."""
    for row in _rows(path):
        if row["kind"] == "person":
            yield row["author"], row["gender"], "", row["text"]


def _cohorts(path: Path) -> Iterator[Row]:
    """One author for each gender and age.

    A writer has many rows, which nothing else links. Joined so, their rows stay in one fold, and
    they count once towards the five authors who must use an n-gram.
    """
    cohorts = defaultdict(list)
    for row in _rows(path):
        if row["age"]:
            cohorts[row["gender"], row["age"]].append(row["text"])
    for (gender, age), texts in sorted(cohorts.items()):
        yield from ((f"{gender}-{age}", gender, age, text) for text in _some(texts))


def _rows(path: Path) -> Iterator[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file)


if __name__ == "__main__":
    write_tables(*map(Path, sys.argv[1:]))
