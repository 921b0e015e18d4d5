"""The registry of input formats, and opening whatever the user points at."""

from dataclasses import replace

from pan_profiler.corpus import archives, folders
from pan_profiler.corpus.base import Corpus, Format, Source
from pan_profiler.corpus.tables.format import TableFormat
from pan_profiler.errors import InputError, NoColumnError
from pan_profiler.pan.json_lines import JsonLinesFormat
from pan_profiler.pan.xml_files import PanFormat

# The first that recognises an input opens it, so the most particular come first.
FORMATS: dict[str, Format] = {
    "pan-json-lines": JsonLinesFormat(),
    "pan": PanFormat(),
    "table": TableFormat(),
}


def open_corpus(source: Source) -> Corpus:
    """Open an input with the first format that recognises it, or raise an `InputError`."""
    folders.require(source.path)
    path = folders.unwrap(archives.unpack(source.path, source.scratch))
    source = replace(source, path=path)
    for input_format in FORMATS.values():
        if input_format.recognises(source):
            corpus = input_format.open(source)
            if absent := [name for name in source.columns if name not in corpus.columns]:
                raise NoColumnError(
                    f"{path} has no column {absent[0]!r}: a {corpus.layout} has no columns.",
                    absent[0],
                )
            return corpus
    if folders.holds_predictions(path):
        raise InputError(f"{path} holds predictions, and no texts. Give the corpus itself.")
    subfolders = folders.listing(path)[1]
    hint = f" Give one of its folders: {', '.join(subfolders[:8])}." if subfolders else ""
    raise InputError(
        f"{path} holds no authors, and no table that can be read.{hint} {archives.KINDS_READ}"
    )
