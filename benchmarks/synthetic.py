"""Large invented logs and corpora, for measuring scale. Their text is pseudo-words.

python -m benchmarks.synthetic log FILE ROWS USERS
python -m benchmarks.synthetic corpus FOLDER AUTHORS
python -m benchmarks.synthetic posts FILE MEGABYTES CHARACTERS
"""

import gzip
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from pan_profiler._util.arrays import Array

_VOCABULARY = 200_000
_SYLLABLES = [
    c + v for c in ("", "th", "st", *"bcdfghlmnprstw") for v in ("er", "in", "an", *"aeiou")
]
_TWEETS, _WORDS_A_TWEET = 100, 15
_LOG_SECONDS = 92 * 86_400  # AOL's log covers three months
_EVENTS_AT_ONCE = 200_000
_STOCK_WORDS, _POSTS_A_USER = 2_000_000, 10


def _vocabulary(rng: np.random.Generator) -> list[str]:
    """The frequent words, which come first, are the short ones."""
    sizes = 1 + np.log10(np.arange(1, _VOCABULARY + 1)).astype(int) // 2
    syllables = rng.choice(_SYLLABLES, sizes.sum()).tolist()
    return ["".join(syllables[a:b]) for a, b in pairwise([0, *np.cumsum(sizes)])]


def write_corpus(folder: Path, authors: int, seed: int = 0) -> None:
    """A flat PAN 2017 folder in English: 100 tweets an author, Zipfian words, random labels."""
    rng = np.random.default_rng(seed)
    words = np.array(_vocabulary(rng), dtype=object)
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "truth.txt").open("w") as truth:
        for _ in range(authors):
            id_ = rng.bytes(16).hex()
            ranks = (_VOCABULARY ** rng.random((_TWEETS, _WORDS_A_TWEET))).astype(int) - 1
            tweets = (f"<document><![CDATA[{' '.join(row)}]]></document>\n" for row in words[ranks])
            content = f'<author lang="en"><documents>\n{"".join(tweets)}</documents></author>\n'
            (folder / f"{id_}.xml").write_text(content)
            print(
                id_,
                rng.choice(["female", "male"]),
                rng.choice(["canada", "ireland"]),
                sep=":::",
                file=truth,
            )


def write_log(path: Path, rows: int, users: int, seed: int = 0, grouped: bool = False) -> None:
    """AOL's layout. A name that ends in .gz is gzipped.

    Users are unevenly active, and a third of the rows are clicks that repeat a query. Unless
    `grouped`, users are interleaved and times are in no order.
    """
    rng = np.random.default_rng(seed)
    words = np.array(_vocabulary(rng), dtype=object)
    sites = np.array(
        ["\t", *(f"{1 + n % 10}\thttp://site{n}.example" for n in range(9973))], object
    )
    events = rows * 2 // 3
    authors = (users * rng.random(events) ** 2).astype(np.int32)
    authors[:users] = np.arange(users)
    seconds = rng.integers(_LOG_SECONDS, size=events, dtype=np.int32)
    if grouped:
        order = np.lexsort((seconds, authors))
        authors, seconds = authors[order], seconds[order]
    # The lowest level of compression, since the highest would take most of the time.
    with gzip.open(path, "wt", 1) if path.suffix == ".gz" else path.open("w") as file:
        file.write("AnonID\tQuery\tQueryTime\tItemRank\tClickURL\n")
        for first in range(0, events, _EVENTS_AT_ONCE):
            part = slice(first, first + _EVENTS_AT_ONCE)
            times = (np.datetime64("2006-03-01T00:00:00") + seconds[part]).astype(str).tolist()
            queries = _texts(rng, words, rng.integers(1, 6, len(times)))
            clicks = sites[rng.integers(len(sites), size=len(times))]
            for number, (user, query, time, click) in enumerate(
                zip(authors[part].tolist(), queries, times, clicks, strict=True)
            ):
                row = f"{user}\t{query}\t{time.replace('T', ' ')}\t"
                file.write(f"{row}{click}\n" if number % 2 else f"{row}\t\n{row}{click}\n")


def write_posts(path: Path, megabytes: int, characters: int, seed: int = 0) -> None:
    """A CSV of posts of this many characters, with line breaks, quotes and interleaved users."""
    rng = np.random.default_rng(seed)
    words = np.array(_vocabulary(rng), dtype=object)
    words[[5, 50, 500]] = "so,", "end.\n", '"café"'
    stock = " ".join(_texts(rng, words, np.array([_STOCK_WORDS])))
    posts = megabytes * 10**6 // characters
    users = rng.integers(1 + posts // _POSTS_A_USER, size=posts).tolist()
    starts = rng.integers(len(stock) - characters, size=posts).tolist()
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("user,text\n")
        for user, start in zip(users, starts, strict=True):
            post = stock[start : start + characters].replace('"', '""')
            file.write(f'{user},"{post}"\n')


def _texts(rng: np.random.Generator, words: Array, lengths: Array) -> list[str]:
    """Texts of so many Zipfian words each."""
    chosen = words[(_VOCABULARY ** rng.random(lengths.sum())).astype(int) - 1].tolist()
    return [" ".join(chosen[a:b]) for a, b in pairwise([0, *np.cumsum(lengths).tolist()])]


if __name__ == "__main__":
    kind, place, *numbers = sys.argv[1:]
    writers: dict[str, Callable[..., None]] = {
        "log": write_log, "corpus": write_corpus, "posts": write_posts,
    }  # fmt: skip
    writers[kind](Path(place), *map(int, numbers))
