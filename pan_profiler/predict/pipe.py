"""One author at a time: from a call, or from lines of JSON, so that a process can stay warm."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, BinaryIO

from pan_profiler.corpus import json_lines
from pan_profiler.corpus.base import ListedAuthors, given_author
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.data import UNDETERMINED, Author
from pan_profiler.errors import InputError, ProfilerError
from pan_profiler.model.manifest import Entry
from pan_profiler.predict.loop import PredictedBatch, RunReport, predict_authors
from pan_profiler.predict.plan import ChosenModel, output_language
from pan_profiler.predict.score_table import ScoreTable

_FORM = 'A line is an object such as {"id": "a", "texts": ["one", "two"], "lang": "en"}.'


def predict_author(
    model: ChosenModel, author: Author, min_texts: int
) -> tuple[Entry, PredictedBatch]:
    """The entry that serves the author's language, and a batch of that one author."""
    lang = model.language_of(author)
    entry = model.entry(lang)
    predictor = model.folder.predictor(entry, model.device)
    authors = ListedAuthors(output_language(lang, entry), [author])
    (batch,) = predict_authors(predictor, authors, min_texts)
    return entry, batch


@dataclass
class Pipe:
    """A model that answers a stream of authors."""

    model: ChosenModel
    options: ReadOptions
    keep: Sequence[str] = ()
    min_texts: int = 1
    report: RunReport = field(default_factory=RunReport)

    def answers(self, stream: BinaryIO) -> Iterator[dict[str, Any]]:
        """For each line that is not blank, a row of the score table, or else `id` and `error`."""
        if self.options.lang:  # a model that cannot serve is refused before anything is read
            self.model.folder.predictor(self.model.entry(self.options.lang), self.model.device)
        for line in json_lines.lines(stream):
            record: dict[str, Any] = {}
            try:
                record = json_lines.parse(line, "The line", self.options.encoding)
                entry, batch = predict_author(self.model, self._author(record), self.min_texts)
            except ProfilerError as error:
                self.report.fail(f"Line {line.number}: {error}")
                yield {"id": _scalar(record.get("id")), "error": str(error)}
            else:
                self.report.methods[batch.tally.lang] = entry.method
                self.report.add(batch.tally)
                table = ScoreTable.for_traits(entry.traits, self.keep)
                yield dict(zip(table.header, table.row(batch.predictions[0]), strict=True))
        self.report.finish()

    def _author(self, record: dict[str, Any]) -> Author:
        id_, texts = _scalar(record.get("id")), record.get("texts")
        if not id_:
            raise InputError(f"The line has no id that is a string or a number. {_FORM}")
        if not (isinstance(texts, list) and all(isinstance(t, str | None) for t in texts)):
            raise InputError(f"The line has no texts that are a list of strings. {_FORM}")
        named = ReadOptions(_scalar(record.get("lang")) or None).lang
        lang = named or self.options.lang or UNDETERMINED
        columns = {name: _scalar(record.get(name)) or "" for name in self.keep}
        return replace(given_author(list(filter(None, texts)), lang), id=id_, columns=columns)


def _scalar(value: object) -> str | None:
    if isinstance(value, str):
        return value
    return json.dumps(value) if isinstance(value, int | float) else None
