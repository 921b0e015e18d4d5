"""The values that options take, for the command line's parser. Nothing here is slow to import."""

from typing import get_args

from pan_profiler.corpus.options import LOG_LAYOUTS
from pan_profiler.data import Family, Genre, Period
from pan_profiler.methods import METHODS, PRESETS, usual_name
from pan_profiler.pan.editions import KEYS as EDITIONS
from pan_profiler.text.tokenizers import TOKENIZERS

FAMILIES, PERIODS = get_args(Family), get_args(Period)

__all__ = [
    "EDITIONS",
    "FAMILIES",
    "LOG_LAYOUTS",
    "METHODS",
    "PERIODS",
    "PRESETS",
    "TOKENIZERS",
    "Genre",
    "usual_name",
]
