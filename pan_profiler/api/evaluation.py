"""Score runs, compare them, and cross-validate."""

from typing import Unpack

from pan_profiler._util.scratch import scratch_folder
from pan_profiler.api.arguments import Input, Reading, as_file
from pan_profiler.corpus.options import ReadOptions
from pan_profiler.evaluation import evaluate as evaluation
from pan_profiler.evaluation.evaluate import Evaluation


def evaluate(
    predictions: Input, truth: Input, *, by: str | None = None, **reading: Unpack[Reading]
) -> Evaluation:
    """Score predictions, as `pan-profiler evaluate` does.

    Args:
        predictions: A run's folder, a score table, or what `Model.predict` returned.
        truth: A truth file, a corpus that has one, or a data frame with the labels.
        by: Also score each value of this column, such as `n_texts`.
        reading: The options for reading the truth.

    Returns:
        An object with the fields of `evaluate --json`, such as `ranking` and `languages`.

    Raises:
        ProfilerError: Either cannot be read, or they have no author in common.
    """
    with scratch_folder() as scratch:
        run, labels = as_file(predictions, scratch), as_file(truth, scratch)
        return evaluation.evaluate(run, labels, ReadOptions(**reading), by)
