"""Moved."""

from pan_profiler.corpus.pan.runs import *  # noqa: F403
