"""Large invented logs and corpora, for measuring scale. Their text is pseudo-words.

python -m benchmarks.synthetic log FILE ROWS USERS
python -m benchmarks.synthetic corpus FOLDER AUTHORS
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

from pan_profiler.corpus.tables import database

_VOCABULARY = 200_000
_SYLLABLES = [
    c + v for c in ("", "th", "st", *"bcdfghlmnprstw") for v in ("er", "in", "an", *"aeiou")
]
_TWEETS, _WORDS_A_TWEET = 100, 15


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
            tweets = (f"<document><![CDATA[{' '.join(own)}]]></document>\n" for own in words[ranks])
            content = f'<author lang="en"><documents>\n{"".join(tweets)}</documents></author>\n'
            (folder / f"{id_}.xml").write_text(content)
            print(
                id_,
                rng.choice(["female", "male"]),
                rng.choice(["canada", "ireland"]),
                sep=":::",
                file=truth,
            )


def write_log(path: Path, rows: int, users: int, seed: int = 0) -> None:
    """AOL's layout. Users are interleaved and unevenly active, and a third of the rows are clicks
    that repeat a query. A name that ends in .gz is gzipped."""

    def chance(salt: str) -> str:
        return f"(hash(event, '{salt}', {seed}) % 1000003 / 1000003)"

    picks = ", ".join(f"words[({_VOCABULARY} ** {chance(str(i))})::INT]" for i in range(5))
    with database.connect(path) as db:
        db.execute("SET preserve_insertion_order = false")
        db.execute(
            "SET VARIABLE words = string_split(?, ' ')",
            [" ".join(_vocabulary(np.random.default_rng(seed)))],
        )
        db.execute(
            f"""COPY (
                SELECT CASE WHEN event < {users} THEN event
                            ELSE floor({users} * {chance("user")} ** 2)::BIGINT END AS AnonID,
                    array_to_string([{picks.replace("words", "getvariable('words')")}]
                        [:1 + floor(5 * {chance("length")})::INT], ' ') AS Query,
                    TIMESTAMP '2006-03-01'
                        + to_seconds(floor(7948800 * {chance("time")})) AS QueryTime,
                    CASE WHEN n % 3 > 0 THEN 1 + n % 10 END AS ItemRank,
                    CASE WHEN n % 3 > 0 THEN 'http://site' || n % 9973 || '.example' END AS ClickURL
                FROM (SELECT n, n * 2 // 3 AS event FROM range({rows}) AS numbers(n))
            ) TO {database.quote(str(path))} (FORMAT csv, DELIMITER '\t', HEADER)"""
        )


if __name__ == "__main__":
    kind, place, *numbers = sys.argv[1:]
    (write_log if kind == "log" else write_corpus)(Path(place), *map(int, numbers))
