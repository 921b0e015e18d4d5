"""Writing invented tables, and opening them."""

import csv
import io
import json
from contextlib import contextmanager
from dataclasses import fields
from types import SimpleNamespace

from pan_profiler._util.messages import collecting_warnings
from pan_profiler._util.scratch import scratch_folder
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.formats import open_corpus
from pan_profiler.corpus.options import ReadOptions


def as_csv(rows, **options):
    csv.writer(text := io.StringIO(), **options).writerows(rows)
    return text.getvalue()


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write_workbook(path, **sheets):
    import openpyxl

    workbook = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


@contextmanager
def opened(path, **keywords):
    """The corpus. The keywords are those of `Source` and of `ReadOptions`."""
    names = keywords.keys() & {field.name for field in fields(Source)}
    wanted = {name: keywords.pop(name) for name in names}
    with scratch_folder() as scratch:
        yield open_corpus(Source(path, ReadOptions(**keywords), scratch, **wanted))


def read(path, **options):
    """Each author's texts, and what the user is told: the account, the summary and the warnings."""
    with collecting_warnings() as warnings, opened(path, **options) as corpus:
        authors = (each.read(i) for each in corpus.languages.values() for i in range(len(each)))
        told = SimpleNamespace(**vars(corpus), warnings=warnings)
        return {author.id: list(author.texts) for author in authors}, told
