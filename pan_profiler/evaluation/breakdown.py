"""Find the column of `evaluate --by`, in the run or in the truth, and group the authors by it."""

from collections.abc import Mapping, Sequence

from pan_profiler._util.arrays import Array
from pan_profiler._util.messages import some
from pan_profiler.corpus.labels.cells import to_number
from pan_profiler.corpus.labels.finding import Truth
from pan_profiler.corpus.labels.trait_specs import trait_name
from pan_profiler.corpus.labels.truth_file import TruthFile
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.labels import read_label_sheet
from pan_profiler.errors import InputError, UsageError
from pan_profiler.evaluation.groups import rows_by_group, rows_by_text_count
from pan_profiler.evaluation.matching import Match
from pan_profiler.predict import score_table
from pan_profiler.predict.score_table import KEPT


def break_down(
    column: str, matched: Match, truth: Truth, options: ReadOptions
) -> dict[str, dict[str, Array]]:
    """By language and group, the rows of the matched authors.

    A name is first a trait of the truth, then a column of the score table, then any other column
    of the truth's table. So no group is made of predicted labels, which would flatter the run.
    """
    groups = {}
    for lang, ids in matched.ids.items():
        file = truth.of(lang) or matched.files[lang]
        rows = matched.attributes[lang]
        key = _key_in_run(column, rows)
        if (values := _true_labels(column, file, ids)) is not None:
            groups[lang] = rows_by_group(values, column)
        elif key == score_table.TEXT_COUNT:
            groups[lang] = rows_of_text_counts(rows)
        elif key:
            groups[lang] = rows_by_group([row.get(key, "").strip() for row in rows], column)
        elif (values := _truth_column(column, file, ids, options)) is not None:
            groups[lang] = rows_by_group(values, column)
    if not groups:
        raise UsageError(
            f"--by {column}: neither the run nor the truth has values in such a column. n_texts, "
            "flag and kept columns need a table from `predict --scores`, the last with --keep."
        )
    return groups


def rows_of_text_counts(rows: Sequence[Mapping[str, str]]) -> dict[str, Array]:
    """Groups by the number of texts, from a score table's rows."""
    return rows_by_text_count(to_number(row.get(score_table.TEXT_COUNT, "")) for row in rows)


def _key_in_run(column: str, rows: Sequence[Mapping[str, str]]) -> str | None:
    keys = {key for row in rows for key in row}
    if score_table.TEXT_COUNT in keys:
        keys.add(score_table.FLAG)  # its cells may all be empty
    name = column.strip().lower()
    spellings = [f"_{name.lstrip('_')}", KEPT + name]
    spellings += [name] if name.startswith(KEPT) or name == "lang" else []
    return next((key for key in spellings if key in keys), None)


def _true_labels(column: str, file: TruthFile, ids: Sequence[str]) -> list[str] | None:
    name = trait_name(column)
    if column.startswith("_") or name not in {trait.name for trait in file.traits}:
        return None
    labels = (file.labels.get(id_, {}).get(name, "") for id_ in ids)
    return [label if isinstance(label, str) else f"{label:.15g}" for label in labels]


def _truth_column(
    column: str, file: TruthFile, ids: Sequence[str], options: ReadOptions
) -> list[str] | None:
    if not file.unread:  # PAN's own truth has no other columns
        return None
    sheet = read_label_sheet(file.path, options, [column])
    if not sheet.names:
        return None
    values: dict[str, str] = {}
    if varying := {r.id for r in sheet.rows if values.setdefault(r.id, r.cells[0]) != r.cells[0]}:
        raise InputError(
            f"{file.path}: --by needs one value of {column} for each author, and some have "
            f"several: {some(varying)}."
        )
    return [values.get(id_, "") for id_ in ids]
