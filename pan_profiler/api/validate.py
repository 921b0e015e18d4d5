"""`validate`: what is in a corpus, and what is wrong with it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Unpack

from pan_profiler._util.scratch import scratch_folder
from pan_profiler.api.arguments import Input, Reading, as_file
from pan_profiler.api.results import Result, command
from pan_profiler.corpus.base import Source
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.evaluation.validation import Findings, examine
from pan_profiler.reports.document import Block, as_html
from pan_profiler.reports.validate import display, summary

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(repr=False)
class Validation(Findings, Result):
    """What `validate` found.

    Attributes:
        errors: What would stop training, leave an author without a prediction, or get the run
            rejected.
        warnings: All else that may not be as expected.
        edition: PAN's edition, if the corpus is of one.
        accepted: Whether the run passed the checks, or None if no run was given.
        checked: What was checked of the run.
        official: Whether those checks are a public evaluator's.
    """

    def to_frame(self) -> "DataFrame":
        """Return a row for each language.

        The columns are `lang`, `authors` and `labelled`; `texts:least`, `texts:median` and
        `texts:most`; and `TRAIT:CLASS` with each class's count, or `TRAIT:least`, `TRAIT:mean` and
        `TRAIT:most` for a number.
        """
        from pandas import DataFrame

        return DataFrame(
            {"lang": lang, "authors": language.authors, "labelled": language.labelled}
            | {
                f"{name}:{key}": value
                for name, values in {"texts": language.texts, **language.traits}.items()
                for key, value in values.items()
            }
            for lang, language in self.languages.items()
        )

    def to_json(self) -> dict[str, Any]:
        """Return what `validate --json` prints."""
        items = list(asdict(self).items())
        items.insert([key for key, _ in items].index("accepted"), ("warnings", list(self.warnings)))
        return dict(items)

    def _summary(self) -> Iterable[Block]:
        return summary(self, self.warnings)

    def _repr_html_(self) -> str:
        return as_html(display(self, self.warnings))


@command
def validate(
    corpus: Input,
    *,
    truth: Input | None = None,
    predictions: Input | None = None,
    **reading: Unpack[Reading],
) -> Validation:
    """Read every author and label of a corpus, and say what is in it and what is wrong with it.

    Args:
        corpus: A PAN corpus, a table of posts or a query log, as a path or a data frame.
        truth: Labels kept outside the corpus, as a path or a data frame.
        predictions: A run on the corpus, to check as well, as a path or a data frame.
        **reading: How to read the corpus: the command line's options of the same names.

    Returns:
        What was found. Faults are in its `errors`, and are not raised.

    Raises:
        ProfilerError: The corpus cannot be opened at all.
    """
    with scratch_folder() as scratch:
        labels, run = (
            None if one is None else as_file(one, scratch) for one in (truth, predictions)
        )
        source = Source(as_file(corpus, scratch), ReadOptions(**reading), scratch, labels)
        return Validation(**vars(examine(source, run)))
