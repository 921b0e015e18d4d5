"""Show which texts and words drove predictions."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from pan_profiler._util.scratch import scratch_folder
from pan_profiler.api.arguments import Input, Place, Reading, as_source
from pan_profiler.api.model import Model, chosen_model
from pan_profiler.api.results import Result, command, write_page
from pan_profiler.data import Prediction
from pan_profiler.predict.explanation import explanations, plan_explanations
from pan_profiler.predict.report import RunReport
from pan_profiler.reports.document import Block, Remark, Signature, as_html
from pan_profiler.reports.explanation import ShownAuthors

if TYPE_CHECKING:
    from pandas import DataFrame

_COLUMNS = ("id", "lang", "flag", "trait", "label", "number", "weight", "signed", "text", "word")


class Explanations(Result):
    """Some authors' predictions, and for each trait their weightiest texts.

    It keeps 30 texts for each author and trait, and as few as 5 if there are hundreds of authors.

    Attributes:
        predictions: Each author's `Prediction`.
        failures: Why any authors were left out.
    """

    def __init__(self, shown: ShownAuthors, report: RunReport, model: str) -> None:
        self.predictions: list[Prediction] = [prediction for prediction, _ in shown.authors]
        self.failures = report.failures
        self._shown, self._report, self._signature = shown, report, Signature(model=model)

    def to_frame(self) -> "DataFrame":
        """Return a row for each author, trait and text, with the weightiest text first.

        The columns are `id`, `lang`, `flag`, `trait` and `label`; the text's `number` from 1, and
        its `weight`; whether that is `signed`, for or against the label, or is attention; the
        `text` as the model read it, and its weightiest `word`. An author with no text has a row
        for each trait.
        """
        from pandas import DataFrame

        frame = DataFrame(self._rows(), columns=_COLUMNS)
        return frame.astype({"number": "Int64", "weight": float, "signed": "boolean"})

    def to_json(self) -> list[dict[str, Any]]:
        """Return each author's prediction, with its `evidence` down to the words' weights."""
        return [
            asdict(prediction) | {"evidence": list(map(asdict, shown))}
            for prediction, shown in self._shown.authors
        ]

    def report(self, path: Place, *, force: bool = False) -> None:
        """Write the self-contained HTML page of `pan-profiler explain`.

        Args:
            path: An .html file.
            force: Replace a file that pan-profiler did not write.

        Raises:
            ProfilerError: The file cannot be written, or is someone else's.
        """
        methods = " and ".join(sorted(set(self._report.methods.values())))
        write_page(Path(path), self._shown.page(methods, self.warnings, self._signature), force)

    def _summary(self) -> Iterator[Block]:
        yield self._report.describe("explained")

    def _repr_html_(self) -> str:
        return as_html([*map(Remark, self.warnings), *self._summary(), *self._shown.excerpt()])

    def _rows(self) -> Iterator[tuple[object, ...]]:
        for prediction, shown in self._shown.authors:
            author = (prediction.id, prediction.lang, prediction.flag)
            for trait, label in prediction.labels.items():
                texts: list[tuple[object, ...]] = [
                    (text.place, text.weight, evidence.signed, text.words, text.weightiest_word)
                    for evidence in shown
                    if trait in evidence.traits
                    for text in evidence.texts
                ]
                for text in texts or [(None,) * 5]:
                    yield *author, trait, label, *text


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
