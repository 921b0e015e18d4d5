"""Open a model, and predict with it."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar, Unpack

from pan_profiler._util.runtime import check_device
from pan_profiler._util.scratch import scratch_folder
from pan_profiler._util.system import cores_for
from pan_profiler.api.arguments import (
    Input,
    Place,
    Reading,
    as_file,
    as_names,
    as_path,
    as_source,
)
from pan_profiler.corpus.authors import ListedAuthors, given_author
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.corpus.tables.frames import frame_like, is_frame
from pan_profiler.data import UNDETERMINED, Prediction
from pan_profiler.errors import UsageError
from pan_profiler.model.choice import choose, find_model, nearest_language
from pan_profiler.model.folder import ModelFolder
from pan_profiler.model.manifest import Entry
from pan_profiler.predict import writing
from pan_profiler.predict.loop import predict_authors
from pan_profiler.predict.plan import ChosenModel, Hardware, make_plan, output_language

logger = logging.getLogger(__name__)

Frame = TypeVar("Frame")


class Model:
    """A model folder. Get one from `load` or `train`.

    It keeps working as it was opened, even if its folder is then retrained. Authors who get no
    prediction are logged as warnings, and the rest are still predicted.

    Attributes:
        path: The folder.
    """

    def __init__(self, path: Place, method: str | None = None, device: str = "auto") -> None:
        self.path = Path(path).resolve()
        self._method, self._device = method, check_device(device)
        self._folder = ModelFolder.open(self.path)
        self._entries: dict[str, Entry] = {}

    def __repr__(self) -> str:
        return f"<Model {self.path}: {', '.join(self.languages)}>"

    @property
    def languages(self) -> list[str]:
        """The codes of the languages that it predicts."""
        return self._folder.languages

    def profile(
        self, texts: Iterable[str] | str, lang: str | None = None, *, min_texts: int = 1
    ) -> Prediction:
        """Predict one author.

        Args:
            texts: The author's texts, oldest first, which are taken as they are. A single string
                holds a text on each line.
            lang: Their language. A model of one language needs none.
            min_texts: With fewer texts, the prediction is flagged `few_texts`.

        Raises:
            ProfilerError: The model lacks the language or the method, or is damaged.

        Example:
            >>> load().profile(["Grand soft day in Galway"], lang="en").labels["variety"]
            'ireland'
        """
        lang = nearest_language(self._folder, ReadOptions(lang).lang or UNDETERMINED)
        if lang not in self._entries:
            self._entries[lang] = choose(self._folder, lang, self._method)
        entry = self._entries[lang]
        author = given_author(texts, output_language(lang, entry))
        if not author.texts:
            logger.warning("The author has no text, so the prediction is the prior.")
        predictor = self._folder.predictor(entry, self._device)
        (batch,) = predict_authors(predictor, ListedAuthors(author.lang, [author]), min_texts)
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
            plan = make_plan(source, self._folder, self._method, min_texts)
            yield from plan.predictions(Hardware(device=self._device))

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
            A table of the same kind, with a row an author and the columns of `--scores`.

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
            plan = make_plan(source, self._folder, self._method, min_texts)
            scores = plan.score_table(source.columns)
            columns = scores.by_column(plan.predictions(Hardware(device=self._device)))
        answers: Frame = frame_like(table, columns)
        return answers

    def write_run(
        self,
        corpus: Input,
        output: Place | None = None,
        *,
        scores: Place | None = None,
        jobs: int = 1,
        keep: Sequence[str] = (),
        min_texts: int = 1,
        **reading: Unpack[Reading],
    ) -> list[str]:
        """Write what `pan-profiler predict` does.

        Args:
            corpus: As for `profile_corpus`, like `keep`, `min_texts` and `reading`.
            output: The folder for a run in PAN's form.
            scores: A .csv, .parquet or .jsonl file for the score table.
            jobs: The cores to use, or -1 for all.

        Returns:
            Why any authors were left out.

        Raises:
            ProfilerError: No author could be predicted, or an output would replace an input.
        """
        with scratch_folder() as scratch:
            request = writing.Request(
                as_file(corpus, scratch), self._folder, as_path(output), as_path(scores),
                ReadOptions(**reading), self._method, Hardware(cores_for(jobs), self._device),
                keep=as_names(keep), min_texts=min_texts,
            )  # fmt: skip
            return writing.write_run(request).failures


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
    opened = model if isinstance(model, Model) else load(model)
    return ChosenModel(
        opened._folder, method or opened._method, check_device(device or opened._device)
    )
