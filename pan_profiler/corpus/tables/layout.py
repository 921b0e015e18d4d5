"""A table with its roles assigned, and the SQL that gives each row's author, text and time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pan_profiler.corpus.account import Reading
from pan_profiler.corpus.tables import exports, nesting
from pan_profiler.corpus.tables.database import quote, stripped, trimmed
from pan_profiler.corpus.tables.delimited import DelimitedTable
from pan_profiler.corpus.tables.dialect import SURPLUS_SEPARATOR
from pan_profiler.corpus.tables.exports import Mark
from pan_profiler.corpus.tables.table import Field, Table, Texts
from pan_profiler.data import Genre


@dataclass(frozen=True)
class Layout:
    """How to read one table."""

    table: Table
    name: str
    """The export's or the published log's, or empty."""
    genre: Genre
    author: Field | None
    texts: Sequence[Sequence[Field]]
    """Alternatives, of which each row gives the first that is filled. Each joins its fields."""
    times: Sequence[Field] = ()
    """One field, or a date's and a clock's."""
    owner: str = ""
    """Without `author`, the author of every row."""
    numbers_authors: bool = False
    """Each line is another author, whose id is `owner` and the line's number."""
    marks: Sequence[tuple[Mark, Field | None]] = ()
    """Each with its field, unless it is about the author or the text."""
    rewrites: Sequence[tuple[str, str]] = ()
    joiner: str = ""
    """What stands between texts, if the last column holds all of an author's."""
    codes: Mapping[str, tuple[Field, Sequence[str]]] = field(default_factory=dict)
    """The traits that a published log holds: each one's field, and what its codes from 1 mean."""
    notes: Sequence[str] = ()

    @property
    def text(self) -> Field:
        """The text's main field. There is a row for each of its values."""
        fields = [field for parts in self.texts for field in parts]
        return max(fields, key=lambda field: len(field.values))

    def pieces(self, folder: Path) -> Iterator[str]:
        """The table's pieces, for `rows`."""
        return self.table.pieces(folder, Texts(self.text, self.genre == "queries"))

    def reading(self) -> Reading:
        """What to tell the user of it."""
        texts = (" + ".join(field.name for field in parts) for parts in self.texts)
        owner = "the line's number" if self.numbers_authors else f"the file's owner, {self.owner}"
        return Reading(
            f"{self.name} ({self.table.kind})" if self.name else self.table.kind,
            self.author.name if self.author else owner,
            " or ".join(texts),
            " + ".join(field.name for field in self.times) or None,
        )

    def rows(self, piece: str, carried: Mapping[str, Field]) -> str:
        """SQL for a piece's `line, id, text, time, left_out`, and the `carried` fields by key.

        `left_out` is the reason, or NULL. `id` is NULL if the row belongs to nobody.
        """
        aliases: dict[Field, str] = {}

        def cell(field: Field) -> str:
            return aliases.setdefault(field, f"field{len(aliases)}")

        author, text = self._author(cell(self.author) if self.author else None), self._text(cell)
        times = ", ".join(trimmed(cell(field)) for field in self.times)
        time = f"concat_ws(' ', {times})" if len(self.times) > 1 else times or "NULL::TEXT"
        kept = "".join(f", {stripped(cell(field))} AS {key}" for key, field in carried.items())
        reasons = []
        for mark, marked in self.marks:
            value = cell(marked) if marked else "author" if mark.path == exports.AUTHOR else "raw"
            matches = f"coalesce(regexp_matches({value}, {quote(mark.pattern)}), false)"
            reasons.append(f"WHEN {'NOT ' * mark.when_absent}{matches} THEN {quote(mark.reason)}")
        if self.genre == "posts" and self.text.keys:
            # A stream's notices are sound records, with neither an author nor a text.
            is_notice = f"author IS NULL AND raw IS NULL AND json_valid(c{self.text.column})"
            reasons.append(f"WHEN {is_notice} THEN {quote(exports.NOT_POSTS)}")

        rows = nesting.select(piece, {alias: field for field, alias in aliases.items()}, self.text)
        rows = f"""SELECT *, {author} AS author, {text} AS raw, nullif({time}, '') AS time
            FROM ({rows})"""
        rows = f"""SELECT *, {self._cleaned("coalesce(raw, '')")} AS cleaned, CASE
            WHEN {self._is_malformed()} THEN {quote(exports.UNUSABLE)} {" ".join(reasons)}
            WHEN author IS NULL THEN {quote(exports.UNUSABLE)} END AS reason FROM ({rows})"""
        nobody = f"reason IN ({quote(exports.UNUSABLE)}, {quote(exports.DELETED_AUTHORS)})"
        return f"""SELECT line, CASE WHEN {nobody} THEN NULL ELSE author END AS id,
            {stripped("cleaned")} AS text, time, reason AS left_out{kept} FROM ({rows})"""

    @property
    def _takes_surplus(self) -> bool:
        """The text is the last column, so a separator after its start is part of it."""
        table = self.table
        is_last = isinstance(table, DelimitedTable) and self.text.column == table.width - 1
        return is_last and not self.text.keys

    def _author(self, cell: str | None) -> str:
        if self.author is None or cell is None:
            return quote(self.owner) + " || line" * self.numbers_authors
        if self.author.keys:  # an object is no id, even if the sample had none there
            cell = f"CASE WHEN NOT starts_with({cell}, '{{\"') THEN {cell} END"
        return f"nullif({trimmed(cell)}, '')"

    def _text(self, cell: Callable[[Field], str]) -> str:
        def filled(field: Field) -> str:
            return f"nullif({cell(field)}, '')"

        def joined(parts: Sequence[Field]) -> str:
            present = (
                f"CASE WHEN NOT regexp_matches({cell(part)}, {quote(exports.DELETED)}) "
                f"THEN {filled(part)} END"
                for part in parts
            )
            whole = f"nullif(concat_ws(chr(10), {', '.join(present)}), '')"
            return f"{whole}, {filled(parts[0])}"

        if len(self.texts) > 1 or len(self.texts[0]) > 1:
            options = (
                joined(parts) if len(parts) > 1 else filled(parts[0]) for parts in self.texts
            )
            return f"coalesce({', '.join(options)}, {cell(self.text)})"
        text, between = cell(self.text), quote(SURPLUS_SEPARATOR)
        if self.joiner:
            texts = f"concat_ws({between}, coalesce({text}, ''), surplus)"
            return f"unnest(string_split({texts}, {quote(self.joiner)}))"
        if isinstance(self.table, DelimitedTable) and self._takes_surplus:
            separator = quote(self.table.dialect.separator)
            whole = f"{text} || {separator} || replace(surplus, {between}, {separator})"
            return f"""CASE WHEN surplus IS NULL OR trim(surplus, {between}) = '' THEN {text}
                ELSE rtrim({whole}, {separator}) END"""
        return text

    def _is_malformed(self) -> str:
        """A row that ends before its text, or in which a stray separator has shifted the cells."""
        if not isinstance(self.table, DelimitedTable):
            return "false"
        is_short = f"c{self.text.column} IS NULL AND time IS NULL AND {not self.joiner}"
        if self._takes_surplus or not self.table.has_header:
            return is_short
        return f"({is_short}) OR trim(surplus, {quote(' ' + SURPLUS_SEPARATOR)}) <> ''"

    def _cleaned(self, text: str) -> str:
        for pattern, replacement in self.rewrites:
            text = f"regexp_replace({text}, {quote(pattern)}, {quote(replacement)}, 'g')"
        if self.genre == "posts":
            return text
        text = f"replace({text}, chr(160), ' ')"
        if not isinstance(self.table, DelimitedTable):
            return text
        return f"""CASE WHEN contains(raw, chr(10)) OR contains(raw, chr(13))
            THEN regexp_replace({text}, '\\r\\n?|\\n', ' ', 'g') ELSE {text} END"""
