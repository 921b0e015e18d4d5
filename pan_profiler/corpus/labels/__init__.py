"""Labels: where they are kept, and what their cells mean."""

from pan_profiler.corpus.labels.finding import NoTruthError, json_truths, read_truth, truth_of
from pan_profiler.corpus.labels.joining import join_truths
from pan_profiler.corpus.labels.sheets import GUARD, guarded
from pan_profiler.corpus.labels.truth import CHANCE, RESERVED, TEXTS, Truth, TruthFile, observed

__all__ = [
    "CHANCE",
    "GUARD",
    "RESERVED",
    "TEXTS",
    "NoTruthError",
    "Truth",
    "TruthFile",
    "guarded",
    "join_truths",
    "json_truths",
    "observed",
    "read_truth",
    "truth_of",
]
