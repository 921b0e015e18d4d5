"""Text tables as people save them: any common separator, gzipped or not, quoted or not."""

import csv
import gzip
import re
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from pan_profiler.corpus import limits
from pan_profiler.errors import InputError

USER_NAMES = (
    "user", "userid", "anonid", "uid", "author", "authorid", "username", "visitorid", "clientid",
    "id",
)  # fmt: skip

TITLE_LINES = 30

_SEPARATORS = "\t,;|"
_BLOCK = 2**21
_SAMPLE_LINES = 200
_LINES_IN_A_FIELD = 50
_QUOTED_TAB_FIELD = re.compile(r'"(?:[^"]|"")*"')


def blocks(path: Path, encoding: str, size: int = _BLOCK) -> Iterator[str]:
    """The file in pieces of whole lines, without a BOM or each piece's last line break."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            block = file.read(size).removeprefix("\ufeff")
            while block:
                rest = file.readline(limits.LINE_CHARACTERS)
                if len(rest) == limits.LINE_CHARACTERS:
                    raise InputError(
                        f"{path} has a line past the limit of {limits.LINE_CHARACTERS:,} "
                        "characters. Split it."
                    )
                yield (block + rest).removesuffix("\n")
                block = file.read(size)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text. Name its encoding with --encoding, such as gb18030, "
            "cp1252 or utf-16."
        ) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is cut short or is not gzip ({error}). Copy it again.") from error


def lines(path: Path, encoding: str) -> Iterator[str]:
    for block in blocks(path, encoding, 2**16):
        yield from block.split("\n")


def head(path: Path, encoding: str) -> list[str]:
    return list(islice(lines(path, encoding), _SAMPLE_LINES))


def plain_name(name: str) -> str:
    """A column's name without its case, spaces and punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def find_column(header: Sequence[str], names: Iterable[str]) -> int | None:
    """The column of the first of `names` that the header has."""
    plain = [plain_name(cell) for cell in header]
    return next((plain.index(name) for name in map(plain_name, names) if name in plain), None)


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoted: bool

    def rows(self, source: Iterable[str]) -> Iterator[list[str]]:
        """A row for every line. A field that spans lines leaves empty rows, to keep the count."""
        source = iter(source)
        ahead: deque[str] = deque()
        while (line := ahead.popleft() if ahead else next(source, None)) is not None:
            if not self.quoted or '"' not in line:
                yield line.split(self.separator)
                continue
            ahead.extend(islice(source, _LINES_IN_A_FIELD - len(ahead)))
            reader = csv.reader(
                (f"{part.rstrip(' ')}\n" for parts in ([line], ahead) for part in parts),
                delimiter=self.separator,
                skipinitialspace=True,
                strict=True,
            )
            try:
                row = next(reader)
            except csv.Error:  # a quotation mark that never closes is text
                yield line.split(self.separator)
                continue
            yield row
            for _ in range(reader.line_num - 1):
                ahead.popleft()
                yield []


def sniff(sample: Sequence[str]) -> Dialect:
    """The separator that cuts most lines into the same number of fields. A tab wins outright."""
    sample = [line for line in sample if line.strip()]
    if 2 * sum("\t" in line for line in sample) > len(sample):
        return Dialect("\t", _tabs_are_quoted(sample))

    def agreement(separator: str) -> int:
        widths = Counter(map(len, Dialect(separator, True).rows(sample)))
        return max((count for width, count in widths.items() if width > 1), default=0)

    return Dialect(max(_SEPARATORS, key=agreement), True)


def with_header(sample: Sequence[str], is_header: Callable[[list[str]], bool]) -> Dialect:
    """A dialect under which an early row is the header, or else the likeliest one.

    A short table's titles, or commas in its text, can outvote the true separator.
    """
    likely = sniff(sample)
    others = [Dialect("\t", _tabs_are_quoted(sample)), *(Dialect(s, True) for s in ",;|")]
    for dialect in (likely, *others):
        if any(filled(row) > 1 and is_header(row) for row in dialect.rows(sample[:TITLE_LINES])):
            return dialect
    return likely


def _tabs_are_quoted(sample: Sequence[str]) -> bool:
    """Between tabs a quotation mark is text, unless the writer evidently quotes its fields."""
    rows = [line.split("\t") for line in sample if "\t" in line]
    marked = [field for row in rows for field in row if '"' in field]
    return all(row[0].startswith('"') for row in rows[:2]) or (
        all(map(_QUOTED_TAB_FIELD.fullmatch, marked)) and any('""' in f[1:-1] for f in marked)
    )


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)
