"""How a text table is written, and mending the rows that DuckDB would refuse or misread.

DuckDB splits the rows. It expects them well formed, and files that people save are not: a stray
quotation mark, a surplus separator, two kinds of line end. One regular expression passes the sound
rows, and only the others are taken apart here and written again.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from pan_profiler.corpus import limits
from pan_profiler.corpus.tables.table import SAMPLE_CHARACTERS
from pan_profiler.corpus.tables.text_files import with_line_feeds

SURPLUS_SEPARATOR = "\x1f"
"""Joins a row's cells past the last column into one."""

_SEPARATORS = "\t,;|"
_SNIFFED_ROWS = 200
_LINES_OF_A_QUERY = 50
"""A quoted query of more lines than this, which look like rows, is two stray quotation marks."""

_INSIDE_QUOTES = r'[^"]*+(?:""[^"]*+)*+'
_INSIDE_QUOTES_ON_A_LINE = r'[^"\r\n]*+(?:""[^"\r\n]*+)*+'
_WITH_BACKSLASHES = r'[^"\\]*+(?:\\[\s\S][^"\\]*+)*+'  # as Spark and MySQL escape a mark
_UNCLOSED = re.compile(rf' *"{_INSIDE_QUOTES}\Z')
_QUOTED_TAB_CELL = re.compile(rf'"(?<![^\t\r\n]")({_INSIDE_QUOTES})"(?![^\t\r\n])')
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class Record:
    """A row's cells, and where in the text it ends."""

    cells: list[str]
    end: int
    has_stray_quote: bool = False
    is_open: bool = False
    """A quotation mark is not closed yet, so more text could change the cells."""


@dataclass(frozen=True)
class Dialect:
    """A separator, and whether a quotation mark at the start of a cell quotes it."""

    separator: str
    quoted: bool

    def records(self, text: str) -> Iterator[Record]:
        """Each row of a sample."""
        position = 0
        while position < len(text):
            yield (record := self.record_at(text, position))
            position = record.end

    def record_at(self, text: str, position: int) -> Record:
        """The row that starts here. A quotation mark that is never closed is text."""
        cells, has_stray_quote, is_open = [], False, False
        while cell := self._cell.match(text, position):
            parts = cell.groupdict()
            if (inside := parts.get("quoted")) is not None:
                cells.append(inside.replace('""', '"'))
            elif (inside := parts.get("escaped")) is not None:
                cells.append(re.sub(r'\\(["\\])', r"\1", inside))
            else:
                cells.append(cell["plain"])
                if self.quoted and cell["plain"].lstrip(" ").startswith('"'):
                    has_stray_quote = True
                    is_open = is_open or bool(_UNCLOSED.match(text, position))
            position = cell.end()
            if cell["end"] != self.separator:
                break
        return Record(cells, position, has_stray_quote, is_open)

    def written(self, cells: Sequence[str]) -> str:
        """A well-formed row of these cells."""
        if self.quoted:
            cells = ['"' + cell.replace('"', '""') + '"' for cell in cells]
        return self.separator.join(cells) or self.separator  # DuckDB would not count a blank line

    @cached_property
    def _cell(self) -> re.Pattern[str]:
        separator = re.escape(self.separator)
        quoted = rf' *"(?:(?P<quoted>{_INSIDE_QUOTES})|(?P<escaped>{_WITH_BACKSLASHES}))" *|'
        plain = rf"(?P<plain>[^{separator}\r\n]*+)"
        return re.compile(rf"(?:{quoted * self.quoted}{plain})(?P<end>{separator}|\r\n|\r|\n|\Z)")


def likely_dialects(sample: str) -> list[Dialect]:
    """Each usual dialect. First is the one that cuts most rows alike, and a tab wins outright."""
    tabs = Dialect("\t", tabs_are_quoted(sample))
    dialects = [tabs, *(Dialect(separator, True) for separator in _SEPARATORS[1:])]
    lines = [
        line for line in _LINE_END.split(sample, _SNIFFED_ROWS)[:_SNIFFED_ROWS] if line.strip()
    ]
    if 2 * sum("\t" in line for line in lines) > len(lines):
        return dialects

    def agreement(dialect: Dialect) -> int:
        records = islice(dialect.records("\n".join(lines)), _SNIFFED_ROWS)
        widths = Counter(len(record.cells) for record in records)
        return max((count for width, count in widths.items() if width > 1), default=0)

    return sorted(dialects, key=agreement, reverse=True)


def tabs_are_quoted(text: str, commas_count: bool = False) -> bool:
    """Between tabs a quotation mark is text, unless the writer evidently quotes its cells.

    It does if it quotes the start of every row, or if the cells that need their marks outnumber
    the marks that quote no cell. With `commas_count`, a comma is such a need, as it is for Excel.
    """
    if '"' not in text:
        return False
    rows = [line for line in _LINE_END.split(text, _SNIFFED_ROWS)[:_SNIFFED_ROWS] if "\t" in line]
    if rows and all(row.startswith('"') for row in rows[:2]):
        return True
    outside_and_inside = _QUOTED_TAB_CELL.split(text)
    cells = outside_and_inside[1::2]
    strays = sum(part.count('"') for part in outside_and_inside[::2])
    if len(text) >= SAMPLE_CHARACTERS and (start := outside_and_inside[-1].find('\t"')) >= 0:
        # The text was cut, perhaps within a cell.
        unclosed = _UNCLOSED.match(outside_and_inside[-1], start + 1)
        if unclosed and _needs_quotes(unclosed[0][1:].rstrip("\r\n")):
            cells.append(unclosed[0][1:])
            strays -= unclosed[0].count('"')
    if commas_count and cells and not strays and all("," in cell for cell in cells):
        return True
    return sum(map(_needs_quotes, cells)) > strays


def _needs_quotes(cell: str) -> bool:
    """Lines that all hold a tab prove nothing: they may be rows between two stray marks."""
    first, *others = _LINE_END.split(cell)
    return '""' in cell or (any("\t" not in line for line in others) if others else "\t" in first)


@dataclass(frozen=True)
class Piece:
    """Whole, well-formed rows, each with at most one cell past the table's width."""

    text: str
    dialect: Dialect
    line_end: str
    first_line: int


@dataclass
class Mender:
    """Turns a file's blocks of lines into pieces that DuckDB reads rightly."""

    separator: str
    width: int
    quoted: bool | None
    """None until the first quotation mark is met, in a table of tabs."""
    one_line_texts: bool
    stray_quotes: int = field(default=0, init=False)
    """How many rows had a quotation mark that opens a cell and does not close it."""
    first_stray_line: int = field(default=0, init=False)

    def pieces(self, blocks: Iterable[str]) -> Iterator[Piece]:
        """A piece for each block. A row that runs on into the next block waits for it."""
        waiting, line = "", 1
        blocks = iter(blocks)
        block = next(blocks, None)
        while block is not None:
            following = next(blocks, None)
            piece, waiting = self._mend(waiting + block, line, is_last=following is None)
            if piece.text:
                yield piece
            line, block = line + piece.text.count("\n"), following

    def _mend(self, text: str, line: int, is_last: bool) -> tuple[Piece, str]:
        has_quotes = '"' in text
        if has_quotes and self.quoted is None:
            self.quoted = tabs_are_quoted(text, commas_count=not self.one_line_texts)
        dialect = Dialect(self.separator, has_quotes and bool(self.quoted))
        if not dialect.quoted:
            text = with_line_feeds(text)
            if self._is_sound_unquoted(text):
                return Piece(text, dialect, "\n", line), ""
        line_end = "\r\n" if _ends_in_crlf(dialect, text) else "\n"
        sound_rows = self._sound_rows(dialect, line_end)
        parts, position = [], 0
        while (sound := sound_rows.match(text, position)) is not None:
            parts.append(sound[0])
            if (position := sound.end()) == len(text):
                break
            record = dialect.record_at(text, position)
            if record.is_open and not is_last and len(text) - position < limits.LINE_CHARACTERS:
                break
            if self.one_line_texts and self._spans_rows(text[position : record.end]):
                record = Dialect(self.separator, False).record_at(text, position)
            if record.has_stray_quote:
                self.stray_quotes += 1
                self.first_stray_line = self.first_stray_line or line + "".join(parts).count("\n")
            cells = record.cells[: self.width]
            if surplus := record.cells[self.width :]:
                cells.append(SURPLUS_SEPARATOR.join(surplus))
            parts.append(dialect.written(cells) + line_end)
            position = record.end
        return Piece("".join(parts), dialect, line_end, line), text[position:]

    def _is_sound_unquoted(self, text: str) -> bool:
        """Whether no row is blank or too wide. It is three times as quick as `_sound_rows`."""
        separator = self.separator.encode()
        marks = text.encode().translate(None, bytes(set(range(256)) - {*separator, *b"\n"}))
        has_blank = text.startswith("\n") or (b"\n\n" in marks and "\n\n" in text)
        return not has_blank and separator * (self.width + 1) not in marks

    def _sound_rows(self, dialect: Dialect, line_end: str) -> re.Pattern[str]:
        separator = re.escape(self.separator)
        cell = rf"[^{separator}\r\n]*+"
        if dialect.quoted:
            inside = _INSIDE_QUOTES_ON_A_LINE if self.one_line_texts else _INSIDE_QUOTES
            cell = rf'(?:"{inside}"|(?! *"){cell})'
        return re.compile(
            rf"(?:(?![\r\n]){cell}(?:{separator}{cell}){{0,{self.width}}}+{line_end})*+"
        )

    def _spans_rows(self, record: str) -> bool:
        if record.count("\n") <= _LINES_OF_A_QUERY:
            return False
        are_rows = [line.count(self.separator) == self.width - 1 for line in record.split("\n")]
        return are_rows[0] and 2 * sum(are_rows) > len(are_rows)


def _ends_in_crlf(dialect: Dialect, text: str) -> bool:
    """Whether the first row does. DuckDB takes one kind of line end from a file."""
    return text.endswith("\r\n", 0, dialect.record_at(text, 0).end)
