"""Moved."""

from pan_profiler.corpus.editions import *  # noqa: F403
