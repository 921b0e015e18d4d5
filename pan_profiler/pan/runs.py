"""Read a run into a score table, from an XML file for each author or from one JSON Lines file."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from pan_profiler._util.messages import some
from pan_profiler.corpus import folders, json_lines
from pan_profiler.data import UNDETERMINED
from pan_profiler.errors import InputError
from pan_profiler.pan.editions import JSON_LINES_ROWS, Edition, JsonLines
from pan_profiler.pan.json_lines import read_by_id
from pan_profiler.pan.xml_files import parse_xml

_Entry = tuple[str, str, dict[str, str]]
"""A prediction's language, the place where it was found, and its attributes."""


@dataclass(frozen=True)
class Run:
    """Someone's predictions, in any form, as a score table of text."""

    path: Path
    table: pd.DataFrame
    """Indexed by language and id. A cell that a prediction does not have is missing."""
    nested: bool = False
    """It was read from `<lang>/` folders."""
    is_table: bool = False
    strays: Sequence[str] = ()
    """What lies among the predictions and is none, with the reason."""
    file: Path | None = None
    """The JSON Lines file that it was read from, if it is in an edition's one file."""
    rejections: Sequence[str] = ()
    """What in that file the official evaluator would crash on."""

    @classmethod
    def of_table(cls, path: Path, table: pd.DataFrame) -> Self:
        """The run in a score table. Rows that have no id are no predictions."""
        cells = table.reindex(columns=["lang", "id"]).astype(object).fillna("")
        cells = cells[cells["id"] != ""]
        places = [f"{path}, row {row + 1}," for row in cells.index]
        index = _index(path, cells["lang"], cells["id"], places)
        filled = table.loc[cells.index].dropna(axis=1, how="all")
        return cls(path, filled.set_axis(index), is_table=True)

    @property
    def languages(self) -> list[str]:
        """In the order in which they first come."""
        return list(self.table.index.unique(0))

    @property
    def hints(self) -> set[str]:
        """Its languages and genres, which help to recognise the edition."""
        firsts = self.table.groupby(level=0).head(1)
        return {*self.languages, *(genre.lower() for genre in filled_cells(firsts, "type"))}

    def renamed(self, new_ids: Mapping[str, str]) -> Self:
        """With some authors under other ids."""
        if not new_ids:
            return self
        languages, old_ids = zip(*self.table.index, strict=True)
        ids = [new_ids.get(id_, id_) for id_ in old_ids]
        table = self.table.set_axis(_index(self.path, languages, ids, places=old_ids))
        return replace(self, table=table.assign(id=table.index.get_level_values(1)))

    def in_languages(self, languages: Sequence[str]) -> pd.DataFrame:
        """The predictions by id. Of an author who is in two of the languages, the last counts."""
        declared = self.table.index.get_level_values(0)
        places = np.concatenate([np.flatnonzero(declared == lang) for lang in languages])
        rows = self.table.take(places).droplevel(0)
        return rows[~rows.index.duplicated(keep="last")]


def filled_cells(table: pd.DataFrame, column: str) -> list[str]:
    """The cells of a column that are not missing. There are none if the table lacks it."""
    return list(table[column].dropna()) if column in table else []


def _index(
    path: Path,
    languages: Iterable[str],
    ids: Iterable[str],
    places: Iterable[str],
    strays: Sequence[str] = (),
) -> pd.MultiIndex:
    """Each prediction's language and id. There must be some, and an author may have only one."""
    found: dict[tuple[str, str], str] = {}
    for lang, id_, place in zip(languages, ids, places, strict=True):
        if (first := found.setdefault((lang.strip().lower() or UNDETERMINED, id_), place)) != place:
            raise InputError(f"{first} and {place} both predict {id_!r}. Remove one.")
    if not found:
        raise InputError(" ".join([f"{path} holds no predictions.", *strays[:1]]))
    # Left to itself, pandas would keep the ids in Arrow, which refuses half a surrogate pair.
    levels = zip(*found, strict=True)
    return pd.MultiIndex.from_arrays([pd.Index(level, dtype=object) for level in levels])


def _table(path: Path, entries: Sequence[_Entry], strays: Sequence[str] = ()) -> pd.DataFrame:
    languages, places, rows = zip(*entries, strict=True) if entries else ((), (), ())
    index = _index(path, languages, (row["id"] for row in rows), places, strays)
    return pd.DataFrame(list(rows), index=index, dtype=object)


def read_pan_run(path: Path, edition: Edition | None) -> Run | None:
    """The run at `path`, or None for a file that is no edition's.

    Of a folder with a file for each subtask, `edition`'s is read.
    """
    if json_run := _json_run(path, edition):
        return _read_json(path, *json_run)
    if path.is_file():
        return None
    subfolders = folders.language_folders(path)
    nested = bool(subfolders) and not any(map(folders.is_xml, folders.listing(path)[0]))
    places = subfolders.items() if nested else [("", path)]
    strays: list[str] = []
    entries = [entry for lang, folder in places for entry in _files(folder, lang, strays)]
    if not entries and edition and edition.run_file:
        raise InputError(f"{path} holds no {edition.run_file}, which is a run of {edition.name}.")
    return Run(path, _table(path, entries, strays), nested, strays=strays)


def _files(folder: Path, lang: str, strays: list[str]) -> Iterator[_Entry]:
    for path in sorted(folder.iterdir()):
        try:
            if path.name.startswith(".") or not path.is_file():
                raise InputError(f"{path} is no prediction.")
            root = parse_xml(path)
            if root.get("id") is None or len(root):
                raise InputError(f"{path} is no prediction: an empty <author> with an id.")
        except InputError as error:
            strays.append(str(error))
        else:
            attributes = {str(name): str(value) for name, value in root.items()}
            yield lang or attributes.get("lang", ""), str(path), attributes


def _json_run(path: Path, edition: Edition | None) -> tuple[Path, Edition, JsonLines] | None:
    """The edition's run file that `path` is or holds, and its row."""
    due = [row for row in JSON_LINES_ROWS if row[0] == edition]
    if path.is_file():
        rows = due or [row for row in JSON_LINES_ROWS if row[1].run == path.name.lower()]
        is_json = path.suffix.lower() in json_lines.SUFFIXES
        is_score_table = any("lang" in record for record in json_lines.first_records(path))
        is_named = any(layout.run == path.name.lower() for _, layout in rows)
        return (path, *rows[0]) if rows and is_json and (is_named or not is_score_table) else None
    names = {name.lower(): name for name in folders.listing(path)[0]}
    if not due and (any(map(folders.is_xml, names)) or folders.language_folders(path)):
        return None
    present = {row[1].run: row for row in due or JSON_LINES_ROWS[::-1] if row[1].run in names}
    if len(present) > 1:
        raise InputError(f"{path} holds the runs {', '.join(sorted(present))}. Give one of them.")
    return next(((path / names[name], *row) for name, row in present.items()), None)


def _read_json(path: Path, file: Path, edition: Edition, layout: JsonLines) -> Run:
    by_id, mistyped = read_by_id(file, layout)
    if not by_id:
        raise InputError(f"{file} holds no predictions.")
    predictions = {
        id_: {
            name: value if isinstance(value, str) else json.dumps(value)
            for name, value in record.items()
            if value is not None and name not in (layout.id_field, layout.probability_field)
        }
        | {"id": id_}
        for id_, (_, record) in by_id.items()
    }
    entries = [(edition.languages[0], id_, row) for id_, row in predictions.items()]
    rejections = []
    if mistyped:
        given, due = ("strings", "integers") if layout.id_type is int else ("numbers", "strings")
        rejections.append(
            f"{file} has ids that are {given}, where {due} are due: {some(mistyped)}. They are "
            "matched here; the official evaluator would crash on them."
        )
    return Run(path, _table(path, entries), file=file, rejections=rejections)
