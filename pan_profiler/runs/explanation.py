"""Explain some authors' predictions on one HTML page."""

import logging
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from pan_profiler import progress
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.errors import InputError, UsageError
from pan_profiler.methods import EXPLAINING_METHODS
from pan_profiler.model.choice import choose_all, output_language
from pan_profiler.model.manifest import read_manifest
from pan_profiler.model.predictor import Predictor
from pan_profiler.reports.pages import Explanation, write_explanations
from pan_profiler.runs.batch import Outcome, read_authors
from pan_profiler.runs.prediction import RunReport
from pan_profiler.wording import some

logger = logging.getLogger(__name__)

MOST_AUTHORS = 1_000


def explain(
    source: Path,
    page: Path,
    model: Path,
    options: ReadOptions,
    method: str | None,
    ids: Collection[str],
) -> RunReport:
    entries = read_manifest(model)
    with TemporaryDirectory(prefix="pan-profiler-") as scratch:
        corpus = open_corpus(Source(source, options, Path(scratch)))
        for note in corpus.notes:
            logger.warning("%s", note)
        choice = choose_all(model, entries, corpus, method)
        methods = {entry.method for entry in choice.entries.values()}
        if mute := methods - set(EXPLAINING_METHODS):
            raise UsageError(
                f"{min(mute)} cannot explain a prediction. Use {' or '.join(EXPLAINING_METHODS)}."
            )
        wanted, room, chosen = set(ids), len(ids) or MOST_AUTHORS, {}
        for lang in choice.entries:
            authors = corpus.languages[lang]
            rows = (row for row, id_ in enumerate(authors.ids()) if not wanted or id_ in wanted)
            chosen[lang] = authors.select(list(islice(rows, None if wanted else room)))
            room -= len(chosen[lang])
        count = sum(map(len, chosen.values()))
        if absent := wanted.difference(*(authors.ids() for authors in chosen.values())):
            raise InputError(
                f"{source} has no such author in the model's languages: {some(absent)}."
            )
        if not wanted and count < sum(len(corpus.languages[lang]) for lang in chosen):
            logger.warning(
                "Only the first %d authors are explained. Name others with --author.", count
            )

        report = RunReport(failures=[] if wanted else list(choice.refusals.values()))
        for refusal in report.failures:
            logger.warning("%s", refusal)

        def explanations() -> Iterator[Explanation]:
            for lang, authors in chosen.items():
                predictor = Predictor.load(model, choice.entries[lang], "cpu")
                for index in range(len(authors)):
                    outcome = Outcome(output_language(lang, choice.entries[lang]))
                    for author in read_authors(authors.select([index]), outcome.lang, outcome):
                        evidence = predictor.method.explain(author.texts) if author.texts else []
                        outcome.predicted += 1
                        yield Explanation(predictor.predict([author])[0], evidence)
                    report.methods[outcome.lang] = choice.entries[lang].method
                    report.add(outcome)

        tracked = progress.track(explanations(), "Explaining authors", count)
        write_explanations(tracked, " and ".join(sorted(methods)), page)
    report.finish()
    return report
