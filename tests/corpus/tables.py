"""Writing invented tables, and opening them."""

import csv
import io
import json
from contextlib import contextmanager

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
def opened(path, columns=(), languages=(), **options):
    with scratch_folder() as scratch:
        yield open_corpus(
            Source(path, ReadOptions(**options), scratch, columns=columns, languages=languages)
        )


def read(path, **options):
    """Each author's texts, and the corpus for its notes and its account."""
    with opened(path, **options) as corpus:
        authors = (each.read(i) for each in corpus.languages.values() for i in range(len(each)))
        return {author.id: list(author.texts) for author in authors}, corpus
