"""Open a model, predict with it, explain its predictions and describe it."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TextIO, TypeVar, Unpack

from pan_profiler._util.messages import warn
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import check_device, cores_for
from pan_profiler.api.arguments import (
    Input,
    Place,
    Reading,
    as_file,
    as_names,
    as_path,
    as_source,
)
from pan_profiler.api.results import Result, command, write_page
from pan_profiler.corpus.base import given_author
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.parquet import frame_like, is_frame
from pan_profiler.data import UNDETERMINED, Prediction
from pan_profiler.errors import UsageError
from pan_profiler.model.choice import find_model, named_models
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import format_version
from pan_profiler.predict import writing
from pan_profiler.predict.explanation import explanations, plan_explanations
from pan_profiler.predict.loop import RunReport
from pan_profiler.predict.pipe import Pipe, predict_author
from pan_profiler.predict.plan import ChosenModel, Hardware, open_plan
from pan_profiler.reports.document import Remark, as_html
from pan_profiler.reports.model import ShownAuthors, model_summary

if TYPE_CHECKING:
    pass

Frame = TypeVar("Frame")


class RunSummary(Result, list[str]):
    """What a run did. As a list, it holds why any authors were left out.

    Its frame has a row for each language: `lang`, `method` and the `authors` predicted.
    """

    def __init__(self, report: RunReport) -> None:
        rows = report.rows()
        as_json = {"languages": rows, "flags": dict(report.flags), "failures": report.failures}
        super().__init__(rows, as_json, [report.describe("predicted")], title="Run")
        self.extend(report.failures)


class Model:
    """A model folder. Get one from `load` or `train`.

    It keeps working as it was opened, even if its folder is then retrained. Authors who get no
    prediction are warned of, and the rest are still predicted.

    Attributes:
        path: The folder.
    """

    def __init__(self, path: Place, method: str | None = None, device: str = "auto") -> None:
        self.path = Path(path).resolve()
        self._chosen = ChosenModel(ModelFolder.open(self.path), method, check_device(device))

    def __repr__(self) -> str:
        return f"<Model {self.path}: {', '.join(self.languages)}>"

    @property
    def languages(self) -> list[str]:
        """The codes of the languages that it predicts."""
        return self._chosen.folder.languages

    def profile(
        self, texts: Iterable[str] | str, lang: str | None = None, *, min_texts: int = 1
    ) -> Prediction:
        """Predict one author.

        Args:
            texts: The author's texts, oldest first, which are taken as they are. A single string
                holds a text on each line.
            lang: Their language. Without it, the model's language that they write in.
            min_texts: With fewer texts, the prediction is flagged `few_texts`.

        Raises:
            ProfilerError: The model lacks the language or the method, or is damaged.

        Example:
            >>> load().profile(["Grand soft day in Galway"], lang="en").labels["variety"]
            'ireland'
        """
        author = given_author(texts, ReadOptions(lang).lang or UNDETERMINED)
        _, batch = predict_author(self._chosen, author, min_texts)
        if not author.texts:
            warn("The author has no text, so the prediction is the prior.")
        return batch.predictions[0]

    def profile_corpus(
        self,
        corpus: Input,
        *,
        keep: Sequence[str] = (),
        min_texts: int = 1,
        **reading: Unpack[Reading],
    ) -> Iterator[Prediction]:
        """Yield each author's prediction, reading a batch at a time.

        Args:
            corpus: A file or folder that `pan-profiler predict` reads, or a data frame of posts.
            keep: Columns of the input to put in `Prediction.columns`.
            min_texts: An author with fewer texts is flagged `few_texts`.
            reading: The options for reading, such as `lang="en"` or `user_column="handle"`.

        Raises:
            ProfilerError: The input cannot be read, or the model has none of its languages.
        """
        with scratch_folder() as scratch:
            source = as_source(corpus, scratch, keep, reading)
            plan = open_plan(source, self._chosen.folder, self._chosen.method, min_texts)
            yield from plan.predictions(Hardware(device=self._chosen.device))

    def predict(
        self,
        table: Frame,
        *,
        keep: Sequence[str] = (),
        min_texts: int = 1,
        **reading: Unpack[Reading],
    ) -> Frame:
        """Predict the authors of a data frame that has a post in each row.

        Args:
            table: A table of pandas, Polars or Arrow. The other arguments are `profile_corpus`'s.

        Returns:
            A table of the same kind, with a row an author and the columns of `--scores`. It
            can stand as a run in `evaluate` and `compare`.

        Raises:
            ProfilerError: As `profile_corpus`, or `table` is no data frame.
        """
        if not is_frame(table):
            raise UsageError(
                "Model.predict takes a data frame. For a file call profile_corpus or write_run, "
                "and for one author's texts call profile."
            )
        with scratch_folder() as scratch:
            source = as_source(table, scratch, keep, reading)
            plan = open_plan(source, self._chosen.folder, self._chosen.method, min_texts)
            scores = plan.score_table(source.columns)
            predictions = plan.predictions(Hardware(device=self._chosen.device))
            columns = scores.by_column(map(scores.row, predictions))
        answers: Frame = frame_like(table, columns)
        return answers

    @command
    def write_run(
        self,
        corpus: Input,
        output: Place | None = None,
        *,
        scores: Place | TextIO | None = None,
        keep: Sequence[str] = (),
        min_texts: int = 1,
        resume: bool = False,
        force: bool = False,
        jobs: int = 1,
        scheduler: str | None = None,
        **reading: Unpack[Reading],
    ) -> RunSummary:
        """Predict a whole corpus into files, as `pan-profiler predict` does.

        Args:
            corpus: A file or folder, or a data frame of posts.
            output: The folder for a run in PAN's form.
            scores: A .csv, .parquet or .jsonl file for the score table. An open text file, such
                as `sys.stdout`, gets JSON Lines.
            keep: Columns of the input to carry into the score table.
            min_texts: An author with fewer texts is flagged `few_texts`.
            resume: Finish an interrupted run.
            force: Replace files that pan-profiler did not write.
            jobs: The cores to use, or -1 for all.
            scheduler: The address of a Dask scheduler, whose workers then predict.
            reading: The options for reading, such as `lang="en"`.

        Returns:
            A list of why any authors were left out, which also counts those predicted.

        Raises:
            ProfilerError: No author could be predicted, or an output cannot be written or would
                replace an input or someone else's file.
        """
        with scratch_folder() as scratch:
            staged = scratch / "scores.jsonl"
            request = writing.RunRequest(
                as_file(corpus, scratch),
                self._chosen,
                as_path(output),
                as_path(scores) if isinstance(scores, str | PathLike | None) else staged,
                ReadOptions(**reading),
                Hardware(cores_for(jobs), self._chosen.device, scheduler),
                resume,
                as_names(keep),
                min_texts,
                force,
            )
            report = writing.write_run(request)
            if not isinstance(scores, str | PathLike | None):
                with staged.open(encoding="utf-8") as lines:
                    scores.writelines(lines)
        return RunSummary(report)

    @command
    def pipe(
        self,
        authors: BinaryIO,
        scores: TextIO,
        *,
        keep: Sequence[str] = (),
        min_texts: int = 1,
        **reading: Unpack[Reading],
    ) -> RunSummary:
        """Answer each line of JSON before reading the next, as `predict -i - --scores -` does.

        Args:
            authors: A binary stream of lines such as `{"id": "a", "texts": ["one", "two"]}`.
            scores: A text stream, which gets a row of the score table for each line, or else its
                `id` and an `error`.
            keep: Other fields of the lines to carry into the answers.
            min_texts: An author with fewer texts is flagged `few_texts`.
            reading: Of the options for reading, `lang` and `encoding` apply.

        Returns:
            A list of why any lines were not answered, which also counts those that were.
        """
        pipe = Pipe(self._chosen, ReadOptions(**reading), as_names(keep), min_texts)
        for answer in pipe.answers(authors):
            print(json.dumps(answer), file=scores, flush=True)
        return RunSummary(pipe.report)


def load(path: Place | None = None, *, method: str | None = None, device: str = "auto") -> Model:
    """Open a model.

    Args:
        path: A model folder, or `"general"`. Without it, the default bundled model.
        method: A method or a blend such as `"stack+hura"`. Without it, the first of `stack`,
            `hura`, `dan` and the others that the model holds.
        device: Where networks run: `auto`, `cpu`, `cuda` or `cuda:N`.

    Raises:
        ProfilerError: The folder is no model, is damaged, or was saved by a newer release.

    Example:
        >>> load().languages
        ['ar', 'en', 'es']
    """
    return Model(find_model(path), method, device)


def chosen_model(
    model: Model | Place | None, method: str | None = None, device: str | None = None
) -> ChosenModel:
    """What a function's `model` stands for. `method` and `device` override an opened model's."""
    chosen = (model if isinstance(model, Model) else load(model))._chosen
    return ChosenModel(
        chosen.folder, method or chosen.method, check_device(device or chosen.device)
    )


class Explanations(Result):
    """Some authors' predictions, and for each trait their weightiest texts.

    It keeps 30 texts for each author and trait, and as few as 5 if there are hundreds of authors.

    Its frame has a row for each author, trait and text, with the weightiest text first. The
    columns are `id`, `lang`, `flag`, `trait` and `label`; the text's `number` from 1, and its
    `weight`; whether that is `signed`, for or against the label, or is attention; the `text` as
    the model read it, and its weightiest `word`. An author with no text has a row for each trait.

    Attributes:
        predictions: Each author's `Prediction`.
        failures: Why any authors were left out.
    """

    def __init__(self, shown: ShownAuthors, report: RunReport, model: str) -> None:
        as_json = [
            asdict(prediction) | {"evidence": list(map(asdict, evidence))}
            for prediction, evidence in shown.authors
        ]
        super().__init__(shown.frame(), as_json, [report.describe("explained")], model=model)
        self.predictions: list[Prediction] = [prediction for prediction, _ in shown.authors]
        self.failures = report.failures
        self._shown, self._methods = shown, " and ".join(sorted(set(report.methods.values())))

    def report(self, path: Place, *, force: bool = False) -> None:
        """Write the self-contained HTML page of `pan-profiler explain`.

        Args:
            path: An .html file.
            force: Replace a file that pan-profiler did not write.

        Raises:
            ProfilerError: The file cannot be written, or is someone else's.
        """
        write_page(
            Path(path), self._shown.page(self._methods, self.warnings, self._signature), force
        )

    def _repr_html_(self) -> str:
        return as_html([*map(Remark, self.warnings), *self._blocks, *self._shown.excerpt()])


@command
def explain(
    corpus: Input,
    model: Model | Place | None = None,
    *,
    method: str | None = None,
    authors: Iterable[str | int] | str | int = (),
    **reading: Unpack[Reading],
) -> Explanations:
    """Find the texts and words that drove predictions, as `pan-profiler explain` does.

    `stack` gives each text's and word's part in its linear scores. `hura` gives its attention (Wu
    et al., "Neural Demographic Prediction using Search Query", WSDM 2019). Neither proves a cause.

    Args:
        corpus: A file, folder or data frame of posts.
        model: An opened model, or what `load` takes.
        method: `stack`, `hura`, or a blend that has one of them.
        authors: The ids of the authors to explain. Without any, the first 1,000.
        reading: The options for reading, such as `lang="en"`.

    Returns:
        The explanations. Their `report(path)` writes the page.

    Raises:
        ProfilerError: The input cannot be read or lacks an author, or the method cannot explain.
    """
    chosen = chosen_model(model, method)
    named = authors if isinstance(authors, Iterable) and not isinstance(authors, str) else [authors]
    ids = list(map(str, named))
    with scratch_folder() as scratch:
        plan = plan_explanations(as_source(corpus, scratch, (), reading), chosen, ids)
        report = plan.start_report()
        shown = ShownAuthors.of(explanations(plan, report), plan.author_count)
    return Explanations(shown, report, chosen.describe())


@command
def info(model: Model | Place | None = None, *, settings: bool = False) -> Result:
    """Describe a model, as `pan-profiler info` does, and check all its files.

    Args:
        model: A model, its folder, or `"general"`. Without it, the default bundled model is
            described, and the others are listed.
        settings: Also print each method's settings.

    Returns:
        A description, whose frame has a row for each language, method and trait.

    Raises:
        ProfilerError: The folder is no model, is damaged, or was saved by a newer release.
    """
    folder = chosen_model(model).folder
    for entry in folder.entries:
        folder.check(entry)
    others = named_models() if model is None else {}
    version = format_version(folder.path)
    rows = [
        {
            "lang": entry.lang,
            "method": entry.method,
            "trait": trait.name,
            "classes": trait.classes,
            "range": trait.range,
            "authors": entry.authors,
            "corpora": [corpus.name for corpus in entry.corpora if trait.name in corpus.traits],
        }
        for entry in folder.entries
        for trait in entry.traits
    ]
    entries = [asdict(entry) for entry in folder.entries]
    as_json = {"path": str(folder.path), "format_version": version, "entries": entries}
    return Result(rows, as_json, model_summary(folder, version, settings, others), title="Model")
