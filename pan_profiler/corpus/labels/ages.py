"""Moved."""

from pan_profiler.corpus.traits import AGE_GROUPS, age_group_of

GROUPS, group_of = AGE_GROUPS, age_group_of
