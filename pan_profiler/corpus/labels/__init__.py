"""Labels: where they are kept, and what their cells mean."""

from pan_profiler.corpus.labels.finding import NoTruthError, json_truths, read_truth, truth_of
from pan_profiler.corpus.labels.ids import respellings
from pan_profiler.corpus.labels.joining import join_truths
from pan_profiler.corpus.labels.truth import Truth, TruthFile, observed

__all__ = [
    "NoTruthError",
    "Truth",
    "TruthFile",
    "join_truths",
    "json_truths",
    "observed",
    "read_truth",
    "respellings",
    "truth_of",
]
