"""Moved."""

from pan_profiler.corpus.traits import *  # noqa: F403
