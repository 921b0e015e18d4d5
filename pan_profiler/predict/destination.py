"""Where a run's files go, whose form they take, and what they must not replace."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from pan_profiler._util.messages import some, warn
from pan_profiler._util.outputs import Kind, check_folder, check_output, is_replaceable
from pan_profiler.corpus import folders, json_lines
from pan_profiler.corpus.base import Corpus
from pan_profiler.data import Author
from pan_profiler.errors import InputError, UsageError
from pan_profiler.model.manifest import Entry
from pan_profiler.pan.editions import (
    JSON_LINES_ROWS,
    PLACEHOLDERS,
    Edition,
    EditionKey,
    edition_of,
)
from pan_profiler.pan.runs import JsonLinesWriter, RunWriter, XmlWriter, file_name
from pan_profiler.pan.xml_files import parse_xml
from pan_profiler.predict import score_table
from pan_profiler.traits import AGE, AGE_GROUP

_OUR_XML = re.compile(rb'<author id="[^"<]*"( [^\s="<>]+="[^"<]*")+/>\n')
_LARGEST_XML = 1 << 20


def _is_our_xml(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_OUR_XML.fullmatch(file.read(_LARGEST_XML)))


def _is_our_json_run(path: Path) -> bool:
    """A truth has the same name, so each line must have our spacing and our order of fields."""
    orders = [
        (layout.id_field, *edition.attributes, layout.probability_field)
        for edition, layout in JSON_LINES_ROWS
        if layout.run == path.name
    ]

    def is_ours(line: json_lines.Line) -> bool:
        record = json_lines.parse(line, "")
        return line.content == f"{json.dumps(record)}\n".encode() and any(
            list(record) == [name for name in order if name in record] for order in orders
        )

    return all(map(is_ours, json_lines.file_lines(path)))


PREDICTION = Kind("a prediction", (), _is_our_xml)
_JSON_RUN = Kind("a run", (), _is_our_json_run)


def check_request(
    source: Path, output: Path | None, scores: Path | None, force: bool = False
) -> None:
    """Refuse, before anything is read, outputs that are missing or would lose something."""
    folders.require(source)
    if output is None and scores is None:
        raise UsageError("Give -o for a run in PAN's form, --scores for one table, or both.")
    check_folder(output)
    if output and output.exists() and output.samefile(source):
        raise UsageError(
            f"{output} is the input itself, and predictions would replace its files. Give -o "
            "another folder."
        )
    check_table(scores, [source], force=force)


def check_table(scores: Path | None, inputs: Iterable[Path], *, force: bool = False) -> None:
    """Refuse a score table that cannot be written, or would replace an input or a user's file."""
    if scores and folders.is_truth(scores.name):
        raise UsageError(f"--scores {scores} would replace an input. Give another name.")
    check_output(scores, score_table.SCORE_TABLE, force=force, inputs=inputs)


def check_scores(corpus: Corpus, scores: Path | None) -> None:
    """Refuse a score table that the next run would read as part of its input."""
    if scores and not corpus.from_shared_task and scores.resolve().parent == corpus.path.resolve():
        raise UsageError(
            f"--scores {scores} would be read as part of the log. Put it outside {corpus.path}."
        )


def edition_for(corpus: Corpus, entry: Entry, asked: EditionKey | None) -> Edition | None:
    """The edition whose form the predictions take: the user's, the input's, or the model's.

    A model that predicts none of its traits is a `UsageError`.
    """
    if asked or corpus.edition:
        edition = edition_of(asked or corpus.edition, entry.traits)
        # A model of the user's own traits is not entering the task whose files these are.
        if edition and not (asked or entry.edition or _answered(edition, entry)):
            return None
    else:
        edition = edition_of(entry.edition, entry.traits) if corpus.from_shared_task else None
        if edition and edition.run_file:  # its evaluator would not know these authors
            return None
    if edition:
        _check_traits(edition, entry)
    return edition


def language_folder(output: Path, lang: str, corpus: Corpus, edition: Edition | None) -> Path:
    """Output mirrors the input, unless the edition says otherwise."""
    rule = edition.folders if edition else "either"
    folder = output / lang if rule == "always" or (corpus.nested and rule != "flat") else output
    if folder.exists() and (
        any(folder.samefile(place) for place in corpus.folders.values() if corpus.path.is_dir())
        or _holds_authors(folder)
    ):
        raise UsageError(
            f"{folder} holds authors' files, which predictions could replace. Give -o another "
            "folder."
        )
    if edition and edition.run_file and _holds_a_tasks_truth(folder, edition.run_file, corpus):
        raise UsageError(
            f"{folder} holds a corpus, whose truth has the same name as the run: "
            f"{edition.run_file}. Give -o another folder."
        )
    return folder


def check_run(writer: RunWriter, ids: Iterable[str], force: bool) -> None:
    """Refuse a run that cannot be written, or would replace a file that we did not write."""
    folder = writer.folder
    check_folder(folder)
    if isinstance(writer, JsonLinesWriter):
        check_output(folder / writer.layout.run, _JSON_RUN, force=force)
    elif folder.is_dir():
        files = (file for file in folder.iterdir() if folders.is_xml(file.name))
        theirs = {file.name.lower() for file in files if not is_replaceable(file, PREDICTION)}
        for id_ in ids if theirs else ():
            if (name := file_name(Author(id_, "", ()))).lower() in theirs:
                check_output(folder / name, PREDICTION, force=force)


def drop_superseded(writer: RunWriter, ids: Iterable[str], since_ns: int) -> None:
    """Remove an earlier run's predictions of authors who got none in this one."""
    for id_ in ids if isinstance(writer, XmlWriter) else ():
        path = writer.folder / file_name(Author(id_, "", ()))
        if is_replaceable(path, PREDICTION) and path.stat().st_mtime_ns < since_ns:
            path.unlink()


def stale_files(output: Path, since_ns: int) -> Iterator[str]:
    """Predictions in `output` that this run did not write."""
    for folder in (output, *folders.language_folders(output).values()):
        for entry in _xml_files(folder):
            if entry.stat().st_mtime_ns < since_ns:
                yield entry.path


def _answered(edition: Edition, entry: Entry) -> set[str]:
    """The edition's traits that the model predicts. An age in years gives its group."""
    predicted = {trait.name for trait in entry.traits}
    predicted |= {AGE_GROUP for trait in entry.traits if trait.name == AGE and trait.numeric}
    return {trait.name for trait in edition.traits} & predicted


def _check_traits(edition: Edition, entry: Entry) -> None:
    due, answered = {trait.name: trait for trait in edition.traits}, _answered(edition, entry)
    if not answered:
        raise UsageError(
            f"The model predicts {', '.join(sorted(trait.name for trait in entry.traits))}, and "
            f"{edition.name} asks for {', '.join(sorted(due))}. Train on that edition's corpus."
        )
    if lacking := sorted(due.keys() - answered - PLACEHOLDERS.keys()):
        warn(f"{edition.name} also asks for {', '.join(lacking)}, which the model lacks.")
    for trait in entry.traits:
        listed = due.get(trait.name, trait).classes
        is_open = edition.open_classes and trait.name == edition.traits[-1].name
        if not is_open and (unlisted := set(trait.classes).difference(listed)):
            if len(unlisted) == len(trait.classes) and edition.key != entry.edition:
                raise UsageError(
                    f"{edition.name} has none of the model's classes of {trait.name}, so every "
                    "answer would count as wrong. Train on that edition's corpus, or leave out "
                    "--edition."
                )
            warn(
                f"The model has classes of {trait.name} that {edition.name} has not: "
                f"{some(unlisted)}."
            )


def _holds_a_tasks_truth(folder: Path, name: str, corpus: Corpus) -> bool:
    """Whether a file of this name in `folder` would be taken for the truth of an input there."""
    pairs = [pair for _, layout in JSON_LINES_ROWS for pair in layout.files.items()]
    inputs = {source for source, truth in pairs if truth == name}
    if not inputs or not folder.is_dir():
        return False
    present = {file.lower() for file in folders.listing(folder)[0]}
    beside_input = corpus.edition is not None and folder.samefile(corpus.path.parent)
    return beside_input or not inputs.isdisjoint(present)


def _xml_files(folder: Path) -> Iterable[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        yield from (entry for entry in entries if folders.is_xml(entry.name) and entry.is_file())


def _holds_authors(folder: Path) -> bool:
    """A prediction is a few hundred bytes, so the largest file tells."""
    largest = max(_xml_files(folder), key=lambda entry: entry.stat().st_size, default=None)
    try:
        root = None if largest is None else parse_xml(Path(largest.path), repair=True)
    except InputError:
        return False
    return root is not None and root.tag == "author" and len(root) > 0
