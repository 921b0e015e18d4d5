"""Moved."""

from pan_profiler.corpus.labels.truth import *  # noqa: F403
