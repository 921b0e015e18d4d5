"""CSV and TSV as people save them: any usual separator, titles above the header, quoted or not.

Python's `csv` parses the rows. One that it refuses is cut up here, with its stray mark as text.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise, repeat

from pan_profiler._util.messages import count, warn
from pan_profiler.corpus import limits
from pan_profiler.corpus.tables.database import csv_piece, quote, trimmed
from pan_profiler.corpus.tables.table import (
    SAMPLE_CHARACTERS,
    SAMPLE_ROWS,
    Batch,
    Bulk,
    Grid,
    HeaderTest,
)
from pan_profiler.corpus.tables.text_files import TextFile, with_line_feeds
from pan_profiler.errors import InputError

TITLE_ROWS = 30
"""How many rows may stand above the header."""
BULK_CHARACTERS = 2**16
"""A shorter block is parsed in less time than DuckDB needs to start."""

_Rows = Iterator[tuple[int, list[str]]]

_SEPARATORS = "\t,;|"
_HEAD_CHARACTERS = 2**18
_LONGEST_MEAN_LINE = 500
_INSIDE = r'[^"]*+(?:""[^"]*+)*+'
_WITH_BACKSLASHES = r'[^"\\]*+(?:\\[\s\S][^"\\]*+)*+'  # as Spark and MySQL escape a mark
_QUOTED_TAB_CELL = re.compile(rf'"(?<![^\t\r\n]")({_INSIDE})"(?![^\t\r\n])')
_ODD_SPACES = "\t\v\f\x1c\x1d\x1e\x1f\0"
_WIDE_SPACE = re.compile("[\x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]")


@dataclass
class _Parser:
    """Parses a file's blocks in turn."""

    separator: str
    line: int = 1
    quoted: bool | None = None
    """Whether quotation marks quote cells. With tabs, that is None until a mark is met."""
    bare_na: bool = False
    """The writer quotes all its strings, as R does, so a bare `NA` is a missing value."""
    query_width: int = 0
    """In a query log, the number of columns."""
    rest: str = ""
    """What the last block left for the next: it may end within a quoted cell."""
    first_stray: int = 0
    strays: int = 0

    def quotes(self, text: str) -> bool:
        """Whether a quotation mark in this text may quote a cell."""
        if self.quoted is None and '"' in text:
            self.quoted = self.separator != "\t" or _quotes_tabs(text, not self.query_width)
        return bool(self.quoted) and '"' in text

    def rows(self, block: str, is_last: bool, most: int = -1) -> _Rows:
        """Each whole row, blank or not, with its line. What follows them is left in `rest`."""
        text = self.rest + block
        if self.quotes(text) or self.bare_na:
            return self._quoted_rows(text, is_last, most)
        *lines, self.rest = with_line_feeds(text).split("\n", most)
        if self.rest and len(lines) != most:  # the last line has no end
            lines, self.rest = [*lines, self.rest], ""
        first, self.line = self.line, self.line + len(lines)
        return enumerate(map(str.split, lines, repeat(self.separator)), first)

    def _quoted_rows(self, text: str, is_last: bool, most: int) -> _Rows:
        stream, start = io.StringIO(text, newline=""), 0
        reader = csv.reader(stream, delimiter=self.separator, strict=True)
        has_padding = f'{self.separator} "' in text
        while start < len(text) and most:
            lines, callers_limit = reader.line_num, csv.field_size_limit(limits.LINE_CHARACTERS)
            try:
                cells: list[str] | None = next(reader)
            except csv.Error:
                if not is_last and len(text) - start < limits.LINE_CHARACTERS:
                    break
                cells = None
            finally:
                csv.field_size_limit(callers_limit)
            lines, end = reader.line_num - lines, stream.tell()
            if lines > 2 and cells and self._are_rows(text[start:end]):
                cells = text[start:end].partition("\n")[0].split(self.separator)
                lines, end = 1, stream.seek(start + len(self.separator.join(cells)) + 1)
            elif (
                cells is None
                or (self.bare_na and "NA" in cells)
                or (has_padding and any(map(str.startswith, cells, repeat(' "'))))
            ):
                cells, end = self._cut(text, start)
                lines = with_line_feeds(text[start : stream.seek(end)]).count("\n")
            yield self.line, cells
            self.line, start, most = self.line + lines, end, most - 1
        self.rest = text[start:]

    def _are_rows(self, record: str) -> bool:
        """Whether a query of several lines is really the rows between two stray marks."""
        if not self.query_width:
            return False
        fit = [line.count(self.separator) == self.query_width - 1 for line in record.split("\n")]
        return fit[0] and sum(fit) > max(2, len(fit) / 2)

    def _cut(self, text: str, position: int) -> tuple[list[str], int]:
        """The row that starts here, and its end. A quotation mark that never closes is text."""
        cells = []
        while cell := self._cell.match(text, position):
            if cell["quoted"] is not None:
                cells.append(cell["quoted"].replace('""', '"'))
            elif cell["escaped"] is not None:
                cells.append(re.sub(r'\\(["\\])', r"\1", cell["escaped"]))
            else:
                cells.append("" if self.bare_na and cell["plain"] == "NA" else cell["plain"])
                if cell["plain"].lstrip(" ").startswith('"'):
                    self.strays, self.first_stray = self.strays + 1, self.first_stray or self.line
            position = cell.end()
            if cell["end"] != self.separator:
                break
        return cells, position

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        separator = re.escape(self.separator)
        return re.compile(
            rf'(?: *+"(?:(?P<quoted>{_INSIDE})|(?P<escaped>{_WITH_BACKSLASHES}))" *+'
            rf"|(?P<plain>[^{separator}\r\n]*+))(?P<end>{separator}|\r\n|\r|\n|\Z)"
        )


@dataclass
class DelimitedTable(Grid):
    """Rows of text cells."""

    file: TextFile
    separator: str
    header: Sequence[str]
    titles: int
    """How many rows stand above the header."""
    quotes_strings: bool = False
    """The writer puts a string `NA` in quotation marks, as R does. The parser blanks a bare one."""

    def __post_init__(self) -> None:
        self.path, self.kind = self.file.path, "TSV" if self.separator == "\t" else "CSV"
        self.na_is_missing = not self.quotes_strings

    @property
    def shape(self) -> object:
        """See `Table.shape`."""
        return super().shape, self.separator, self.quotes_strings

    def batches(self, columns: Collection[int] | None = None) -> Iterator[Batch]:
        """See `Table.batches`. A row may be shorter or longer than the header."""
        parser = self._parser(0)
        for block, is_last in self._blocks(parser, None if columns else SAMPLE_CHARACTERS):
            yield from self._batched(parser.rows(block, is_last))
        if parser.strays and columns:
            warn(
                f"In {count(parser.strays, 'cell')} of {self.path}, a quotation mark opens the "
                f"cell and does not close it, so it was read as text. The first is on line "
                f"{parser.first_stray}."
            )

    def log_batches(self, columns: Collection[int]) -> Iterator[Batch | Bulk]:
        """See `Table.log_batches`."""
        parser = self._parser(len(self.header))
        for block, is_last in self._blocks(parser, None):
            is_plain = len(block) > BULK_CHARACTERS and not (parser.rest or parser.quotes(block))
            if is_plain and (bulk := self._bulk(with_line_feeds(block), parser)):
                yield bulk
            else:
                yield from self._batched(parser.rows(block, is_last))

    def _parser(self, query_width: int) -> _Parser:
        quoted = self.quotes_strings or None
        return _Parser(self.separator, 1, quoted, self.quotes_strings, query_width)

    def _blocks(self, parser: _Parser, size: int | None) -> Iterator[tuple[str, bool]]:
        """The text below the header, and whether each block is the last."""
        above = self.titles + self.has_header
        for block, following in pairwise(chain(self.file.blocks(size), [""])):
            if above:
                above -= len([*parser.rows(block, not following, above)])
                block = ""
                if not above:  # the header has passed, and what is left of this block is data
                    block, parser.rest = parser.rest, ""
            yield block, not following

    def _batched(self, rows: _Rows) -> Iterator[Batch]:
        """Without blank rows, and without the header, which comes again where files were joined."""
        doubtful = {"", *self.header}

        def is_data(line: int, cells: list[str]) -> bool:
            cells = _stripped(cells)
            is_header = self.has_header and sorted(cells) == sorted(self.header)
            if is_header and cells != self.header:
                raise InputError(
                    f"{self.path}, line {line}, is the header again, in another order. Put the "
                    "files that were joined here into one folder, and give that."
                )
            return any(cells) and not is_header

        while batch := [*islice(rows, SAMPLE_ROWS)]:
            yield [
                (line, cells)
                for line, cells in batch
                if (cells and cells[0].strip() not in doubtful) or is_data(line, cells)
            ]

    def _bulk(self, block: str, parser: _Parser) -> Bulk | None:
        """The block for DuckDB, if it would be cut into the same cells as here."""
        width, separator = len(self.header), self.separator.encode()
        text = block.encode()
        wanted = {*separator, *b"\n", *_ODD_SPACES.encode()}
        marks = text.translate(None, bytes(set(range(256)) - wanted))
        lines = marks.count(b"\n")
        if (
            marks.translate(None, separator + b"\n")
            or separator * width in marks
            or b"\n\n" in b"\n" + marks
            or len(text) > _LONGEST_MEAN_LINE * lines
            or ("<" in block and "<U+" in block)
            or (not block.isascii() and _WIDE_SPACE.search(block))
        ):
            return None
        cells = [f"c{column}" for column in range(width)]
        names = zip(cells, self.header, strict=True)
        is_no_header = " OR ".join(f"{c} IS DISTINCT FROM {quote(name)}" for c, name in names)
        # No cell is a line feed, so only an absent cell is NULL.
        dialect = f"""delim = {quote(self.separator)}, quote = '', escape = '', new_line = '\\n',
            null_padding = true, nullstr = chr(10)"""
        sql = f"""FROM (SELECT {parser.line - 1} + row_number() OVER () AS line,
                {", ".join(f"{trimmed(cell)} AS {cell}" for cell in cells)}
            FROM {csv_piece(text, dict.fromkeys(cells, "TEXT"), dialect)})
            WHERE ({" OR ".join(f"{cell} <> ''" for cell in cells)})
                AND ({is_no_header if self.has_header else "true"})"""
        parser.line += lines
        return Bulk(sql, text)


def open_delimited(file: TextFile, is_header: HeaderTest) -> DelimitedTable | None:
    """The table under the first row that passes for a header, or None if the file is blank.

    Every separator is tried, since titles, or commas in the texts, can outvote the true one.
    """
    text = next(file.blocks(_HEAD_CHARACTERS), "")
    if not text.strip():
        return None
    lines = with_line_feeds(text).split("\n", 3 * TITLE_ROWS)[: 3 * TITLE_ROWS]
    top = "\n".join(lines[:TITLE_ROWS])
    separators = [each for each in _SEPARATORS if each in top] or [","]
    first = [each for each in separators if each in lines[0]]
    if len(first) == 1 and first[0] in "".join(lines[1:2]) and is_header(lines[0].split(first[0])):
        separators = first  # the usual case, which spares each of many files the search
    tried = {
        each: [(n, _stripped(cells)) for n, cells in _Parser(each).rows(text, True, TITLE_ROWS)]
        for each in separators
    }

    def agreement(separator: str) -> float:
        widths = Counter(len(cells) for _, cells in tried[separator] if len(cells) > 1)
        is_tabbed = separator == "\t" and 2 * widths.total() > len(tried[separator])
        # Texts seldom hold tabs, so tabs in most rows beat any other separator.
        return TITLE_ROWS + 1 if is_tabbed else max(widths.values(), default=0)

    if len(separators) > 1:
        separators.sort(key=agreement, reverse=True)
    found = ((s, header_row([row for _, row in tried[s]], is_header)) for s in separators)
    separator, titles = next((pair for pair in found if pair[1] is not None), (separators[0], None))
    numbers, rows_above = zip(*tried[separator], strict=True)
    titles = widest_row(rows_above) if titles is None else titles
    header, below = rows_above[titles], [row for row in rows_above[titles + 1 :] if any(row)]
    if len(header) > limits.COLUMNS:
        raise InputError(f"{file.path} is past the limit of {limits.COLUMNS:,} columns.")
    written = lines[min(numbers[titles], len(lines)) - 1]
    is_quoted = written.startswith('"') and written.rstrip().endswith('"')
    # R's `write.table` numbers the rows, in a first column that has no cell in the header.
    has_row_names = bool(below) and all(
        row[0].isdecimal() and len(row) == len(header) + 1 and row[-1] for row in below
    )
    if has_row_names and (is_quoted or [row[0] for row in below[:3]] == ["1", "2", "3"]):
        header = ["", *header]
    quotes_na = (
        re.search(f'(?m)(^|[{separator}])"NA"([{separator}\r]|$)', text) if '"NA"' in text else None
    )
    return DelimitedTable(file, separator, header, titles, is_quoted or bool(quotes_na))


def header_row(rows: Sequence[Sequence[str]], is_header: HeaderTest) -> int | None:
    """The first row that passes the test, unless it is data whose cells happen to be names."""
    if _width(rows[0]) > 1 and is_header(rows[0]):
        return 0
    for number, row in sorted(enumerate(rows), key=lambda pair: _width(pair[1]) < 2):
        below = [len(other) for other in rows[number + 1 :] if any(other)]
        is_title = _width(row) < 2 and len(below) > 1 and min(below) == max(below) > len(row)
        if is_title or not is_header(row):
            continue
        is_among_rows = any(_width(above) >= _width(row) for above in rows[:number]) and any(
            other != row and any(a and a == b for a, b in zip(row, other, strict=False))
            for other in rows[1:]
        )
        if not is_among_rows:
            return number
    return None


def widest_row(rows: Sequence[Sequence[str]]) -> int:
    """The first row that is no title: it has several cells, if most rows do."""
    widths = [_width(row) for row in rows]
    least = 2 if 2 * sum(width > 1 for width in widths) >= sum(map(bool, widths)) else 1
    return next((number for number, width in enumerate(widths) if width >= least), 0)


def _width(row: Sequence[str]) -> int:
    return sum(map(bool, row))


def _stripped(cells: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in cells]


def _quotes_tabs(text: str, commas_count: bool) -> bool:
    """Between tabs a quotation mark is text, unless the writer evidently quotes its cells.

    It does if the first rows start with a mark, or if the cells that need their marks outnumber
    the marks that quote no cell. With `commas_count`, a comma is such a need, as it is for Excel.
    """
    rows = [line for line in text[:_HEAD_CHARACTERS].splitlines()[:TITLE_ROWS] if "\t" in line]
    if rows and all(row.startswith('"') for row in rows[:2]):
        return True

    def needs_marks(cell: str) -> bool:
        # Lines that all hold a tab prove nothing: they may be rows between two stray marks.
        first, *others = with_line_feeds(cell).split("\n")
        if '""' in cell:
            return True
        return any("\t" not in line for line in others) if others else "\t" in first

    parts = _QUOTED_TAB_CELL.split(text)
    if len(text) >= _HEAD_CHARACTERS and (cut := re.search(rf'\t"({_INSIDE})\Z', parts[-1])):
        parts[-1:] = parts[-1][: cut.start()], cut[1].rstrip("\r\n")  # the block ends in this cell
    cells, strays = parts[1::2], sum(part.count('"') for part in parts[::2])
    if commas_count and cells and not strays and all("," in cell for cell in cells):
        return True
    return sum(map(needs_marks, cells)) > strays
