"""Moved."""

from pan_profiler.corpus.base import *  # noqa: F403
