"""Errors that list a table's fields, so that the user can name the one that was not found."""

import re
from difflib import get_close_matches
from typing import Literal

from pan_profiler.corpus.options import LOG_LAYOUTS
from pan_profiler.corpus.tables.field_names import PERSON_WORDS
from pan_profiler.corpus.tables.headers import has_names
from pan_profiler.corpus.tables.table import (
    Grid,
    Keys,
    Table,
    is_number,
    is_prose,
    is_time,
    mostly,
    plain_name,
)
from pan_profiler.errors import InputError

_SHOWN_EXAMPLES, _SHOWN_CHARACTERS, _TRIED_ROWS = 20, 25, 20

Role = Literal["authors", "texts", "times"]


class MissingRoleError(InputError):
    """A table was opened, but its author or its text was not found."""


def missing_role(
    table: Table, problem: str, remedy: str, *roles: Role, wanted: str = ""
) -> MissingRoleError:
    """An error that lists the table's fields, with the likeliest for these roles first."""
    fields = [keys for keys in table.fields.values() if not table.holds(keys, dict)]
    if fields and all(len(keys) == 2 and keys[1].isdecimal() for keys in fields):
        return MissingRoleError(
            f"{table.path} holds a table column by column, as pandas saves one by default. Save it "
            "with orient='records'."
        )
    if isinstance(table, Grid) and not has_names(table):
        remedy += (
            " If the first row is no header, give columns by their numbers, or the layout of a "
            f"published log with --layout ({', '.join(LOG_LAYOUTS)})."
        )
    listing = field_listing(table, *roles, wanted=wanted)
    return MissingRoleError(f"{table.path}: {problem}. Its fields are {listing}. {remedy}")


def field_listing(table: Table, *roles: Role, wanted: str = "") -> str:
    """All of a table's fields, for a message. The first ones come with an example.

    A name that is close to `wanted` comes first, and then the likeliest fields for the roles.
    """
    fields = {
        table.name_of(keys): keys for keys in table.fields.values() if not table.holds(keys, dict)
    }
    close = get_close_matches(plain_name(wanted), map(plain_name, fields)) if wanted else []

    def rank(name: str) -> tuple[bool, int, int]:
        fit = max((_fit(table, fields[name], role) for role in roles), default=0)
        return plain_name(name) not in close, -fit, len(fields[name])

    shown = sorted(fields, key=rank)
    for place, name in enumerate(shown[:_SHOWN_EXAMPLES]):
        example = next(iter(table.values(fields[name])), "")[:_SHOWN_CHARACTERS]
        shown[place] = f"{name[: 3 * _SHOWN_CHARACTERS]} ({example!r})"
    return ", ".join(shown)


def _fit(table: Table, keys: Keys, role: Role) -> int:
    """How well a field would suit a role, from 0 up. It only orders the fields in a message."""
    name, values = plain_name(table.name_of(keys)), table.values(keys, _TRIED_ROWS)
    if not values:
        return 0
    if role == "texts":
        return 4 if mostly(is_prose, values) else 0
    if role == "times":
        return 4 if mostly(is_time, values) else 0
    if mostly(is_time, values) and not mostly(str.isdecimal, values):
        return 0
    names_person = re.search(PERSON_WORDS, name)
    names_one = re.search(f"(id|name|handle|login|nick|alias|{PERSON_WORDS})$", name)
    if names_person and names_one:
        return 5
    if names_one:
        return 3
    is_word = not (mostly(is_number, values) or mostly(is_prose, values) or "://" in values[0])
    return bool(names_person) + is_word
