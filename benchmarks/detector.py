"""Whom the flag `not_a_person` takes, among accounts and genres that it did not learn from."""

import csv
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import pan_profiler
from benchmarks import report
from pan_profiler.data import Texts
from pan_profiler.model.choice import choose
from pan_profiler.model.detector import Detector, bundled_detector
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import bundled_folder
from recipes import detector as recipe

_TWEETS = (5, 10, 50)
_OTHER_TWEETERS = ("pan17/en", "pan17/es", "pan15/en", "pan21/en")
_LEFT_OUT = ("bloggers", "essayists", "reviewers")
_MOST_AUTHORS, _BATCH, _REPEATS = 5_000, 100, 3


def tweets(data: Path) -> None:
    """The bundled model, from tables with no retweets."""
    held_out, bots = recipe.development_ids(data), recipe.bot_ids(data / "pan19" / "en")
    accounts = [author for author in recipe.read(data / "pan19" / "en") if author.id in held_out]
    groups = {
        "Bots of PAN 2019's development split": [a.texts for a in accounts if a.id in bots],
        "Its people": [a.texts for a in accounts if a.id not in bots],
    }
    groups |= {name: [a.texts for a in recipe.read(data / name, 600)] for name in _OTHER_TWEETERS}
    rows = []
    for name, authors in groups.items():
        lang = "es" if name.endswith("/es") else "en"
        flags = [_flags_from_table([texts[:count] for texts in authors], lang) for count in _TWEETS]
        rows.append([name, len(flags[0]), *(f"{np.mean(some):.3f}" for some in flags)])
    report.table("The share flagged, by the most tweets", ["", "Authors", *map(str, _TWEETS)], rows)
    searchers = _flags(data / "excite" / "excite-small.log", "en")
    print(f"\nOf Excite's {len(searchers)} users, {sum(searchers)} are flagged.")


def genres(data: Path) -> None:
    """A detector trained without each genre, on that genre."""
    accounts = recipe.training_accounts(data)
    rows = []
    for genre in _LEFT_OUT:
        detector = recipe.train([account for account in accounts if account.source != genre])
        for path in recipe.GENRES[genre]:
            authors = [author.texts for author in recipe.read(data / path, _MOST_AUTHORS)]
            firsts = [text for texts in authors for text in texts[:1]]
            forms = (authors, list(map(recipe.sentences, authors)), recipe.pooled(firsts))
            rows.append([path, *(_flagged(detector, form) for form in forms)])
    header = ["Corpus", "As they are", "A sentence a text", "Twelve authors' texts pooled"]
    report.table("The share flagged, with the genre left out of training", header, rows)

    kinds = ("organisation", "person")
    held_out = [account for account in accounts if account.source in kinds][::2]
    families = {account.family for account in held_out}
    detector = recipe.train([account for account in accounts if account.family not in families])
    for kind in kinds:
        share = _flagged(detector, [pool.texts for pool in held_out if pool.source == kind])
        print(f"Of held-out pools of twelve tweets, each by another {kind}, it flags {share}.")


def cost(data: Path) -> None:
    """The detector's processor time, beside that of `stack`'s scores."""
    authors = [author.texts for author in recipe.read(data / "pan17" / "en", 1_000)]
    model, detector = ModelFolder.open(bundled_folder()), bundled_detector("en")
    assert detector
    predictor = model.predictor(choose(model, "en", "stack"), "cpu")

    def seconds(work: Callable[[Sequence[Texts]], object]) -> Iterator[float]:
        for _ in range(_REPEATS):
            start = time.process_time()
            for first in range(0, len(authors), _BATCH):
                work(authors[first : first + _BATCH])
            yield time.process_time() - start

    ratio = min(seconds(detector.judge)) / min(seconds(predictor.members[0].scores))
    print(f"The detector takes {ratio:.1%} of the time in which stack scores the same authors.")


def _flagged(detector: Detector, authors: Sequence[Texts]) -> str:
    return f"{detector.judge(authors).flags.mean():.3f}"


def _flags_from_table(authors: Sequence[Texts], lang: str) -> list[bool]:
    with TemporaryDirectory() as folder:
        with (path := Path(folder) / "tweets.csv").open("w", encoding="utf-8", newline="") as file:
            rows = ((number, text) for number, texts in enumerate(authors) for text in texts)
            csv.writer(file).writerows([("author", "text"), *rows])
        return _flags(path, lang)


def _flags(path: Path, lang: str) -> list[bool]:
    predictions = pan_profiler.load().profile_corpus(path, lang=lang)
    return [prediction.flag == "not_a_person" for prediction in predictions]
