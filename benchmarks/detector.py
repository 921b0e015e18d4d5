"""Whom the flag `not_a_person` takes, among accounts and genres that it did not learn from."""

import csv
import time
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import pan_profiler
from benchmarks import report
from pan_profiler.data import Texts
from pan_profiler.model.choice import choose
from pan_profiler.model.detector import LANGUAGES, Detector, bundled_detector
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import bundled_folder
from recipes import detector as recipe

_TWEETS = (5, 10, 50)
_NOT_KNOWN_PEOPLE = ("pan20/en", "pan20/es", "more-genres/press.csv")
"""No label says that these are people. The first two are mostly news feeds."""
_NEVER_JUDGED = ("essays", "reviews", "moments", "shops", "parliament")
"""These authors' texts are too few or too long for a verdict, unless they are cut into sentences.
The corpora are left out together, which saves four trainings."""
_MOST_AUTHORS, _BATCH, _REPEATS = 5_000, 100, 3


def tweets(data: Path) -> None:
    """The bundled model, on accounts that it has not seen, from tables with no retweets."""
    held_out, bots = recipe.development_ids(data), recipe.bot_ids(data / "pan19" / "en")
    accounts = [author for author in recipe.read(data / "pan19" / "en") if author.id in held_out]
    groups = {
        "Bots of PAN 2019's development split": [a.texts for a in accounts if a.id in bots],
        "Its people": [a.texts for a in accounts if a.id not in bots],
    }
    groups |= {
        name: [author.texts for author in recipe.read(data / name)] for name in _NOT_KNOWN_PEOPLE
    }
    rows = []
    for name, authors in groups.items():
        lang = "es" if name.endswith("/es") else "en"
        flags = [_flags_from_table([texts[:count] for texts in authors], lang) for count in _TWEETS]
        rows.append([name, len(flags[0]), *(f"{np.mean(some):.3f}" for some in flags)])
    report.table("The share flagged, by the most texts", ["", "Authors", *map(str, _TWEETS)], rows)


def corpora(data: Path) -> None:
    """Each corpus, by a detector that had it neither in its training nor in its thresholds."""
    examples = recipe.Examples.of(recipe.training_accounts(data))
    held_out, bots = recipe.development_ids(data), recipe.bot_ids(data / "pan19" / "en")
    accounts = [author for author in recipe.read(data / "pan19" / "en") if author.id in held_out]
    unseen_bots = [account.texts[: _TWEETS[-1]] for account in accounts if account.id in bots]

    @cache
    def trained_without(left_out: tuple[str, ...]) -> Detector:
        return recipe.train(examples.without(left_out))

    def rows() -> Iterator[list[object]]:
        for corpus, groups in _people(data):
            detector = trained_without(_NEVER_JUDGED if corpus in _NEVER_JUDGED else (corpus,))
            found = _flagged(detector, unseen_bots)
            for name, authors in groups.items():
                judged = np.isfinite(detector.judge(authors).probabilities).mean()
                forms = (
                    authors,
                    [texts[: _TWEETS[-1]] for texts in authors],
                    list(map(recipe.sentences, authors)),
                )
                shares = (_flagged(detector, form) for form in forms)
                yield [name, len(authors), f"{judged:.3f}", *shares, found]

    header = ["Corpus", "Authors", "Judged", "Flagged", "At 50 texts", "A sentence a text"]
    report.table("With the corpus left out", [*header, "Development bots flagged"], rows())


def _people(data: Path) -> Iterator[tuple[str, dict[str, list[Texts]]]]:
    """Each corpus that the detector learns from, with the authors of each of its parts."""
    pan19 = {}
    for lang in LANGUAGES:
        folder = data / "pan19" / lang
        bots = recipe.bot_ids(folder)
        pan19[f"pan19/{lang}"] = [a.texts for a in recipe.read(folder) if a.id not in bots]
    yield "pan19", pan19
    for corpus, paths in (recipe.TWEETERS | recipe.WRITERS).items():
        parts = {path: recipe.read(data / path, _MOST_AUTHORS) for path in paths}
        yield corpus, {path: [author.texts for author in part] for path, part in parts.items()}
    timelines = recipe.read(data / recipe.TIMELINES, columns=["kind"])
    kinds = {
        f"timelines: {kind}": [a.texts for a in timelines if a.columns["kind"] == kind]
        for kind in ("person", "organisation")
    }
    yield "timelines", kinds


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
