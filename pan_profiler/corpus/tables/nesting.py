"""Fields nested in JSON: finding them in a sample, and the SQL that reaches them."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from pan_profiler.corpus.tables.database import quote
from pan_profiler.corpus.tables.table import SAMPLE_ROWS, Field, Keys

# Exports nest five or six deep. A sample with more paths than this has data in its keys.
_DEEPEST, _MOST_PATHS = 8, 3_000


def parse(text: str) -> object:
    """A JSON value with its numbers as they were written, or None if it is no JSON."""
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except (ValueError, RecursionError):
        return None


def nested_fields(name: str, column: int, samples: Iterable[object]) -> list[Field]:
    """The fields in a column of JSON values. What is a list anywhere is taken as one everywhere."""
    values: dict[tuple[str, ...], list[str]] = {}
    lists: set[tuple[str, ...]] = set()
    objects: set[tuple[str, ...]] = set()

    def visit(value: object, path: tuple[str, ...]) -> None:
        if path not in values and len(values) >= _MOST_PATHS:
            return
        seen = values.setdefault(path, [])
        if isinstance(value, list):
            lists.add(path)
        for item in value[:SAMPLE_ROWS] if isinstance(value, list) else [value]:
            if isinstance(item, dict | list):
                objects.add(path)
            elif item is not None and (text := str(item).strip()):
                seen.append(text)
            if isinstance(item, dict) and len(path) < _DEEPEST:
                for key, inner in item.items():
                    visit(inner, (*path, key))

    for sample in samples:
        visit(sample, ())

    def keys(path: tuple[str, ...]) -> Keys:
        outer: Keys = (*keys(path[:-1]), path[-1]) if path else ()
        return (*outer, None) if path in lists else outer

    return [
        Field(".".join((name, *path) if name else path), column, keys(path), seen, path in objects)
        for path, seen in values.items()
        if name or path
    ]


def select(rows: str, fields: Mapping[str, Field], spread: Field | None = None) -> str:
    """SQL that adds each field to `rows` as text, under its key in `fields`.

    There is a row for each element of the lists that `spread` lies in, with the fields of that
    element and of what holds it. A field in any other list gives its values joined by commas.
    """
    lists = spread.lists if spread else ()
    # For each JSON value that is parsed, the pointers to take from it: one parse serves them all.
    pointers: list[dict[str, list[str]]] = [defaultdict(list) for _ in range(len(lists) + 1)]

    def taken(column: int, keys: Keys, depth: int) -> str:
        source = f"element{depth}" if depth else f"c{column}"
        start = len(lists[depth - 1][1]) + 1 if depth else 0
        pointers[depth][source].append(_pointer(keys[start:]))
        return f"in_{source}[{len(pointers[depth][source])}]"

    def value(field: Field) -> str:
        if field.pattern:
            return f"regexp_extract(c{field.column}, {quote(field.pattern)}, 1)"
        if not field.keys:
            return f"c{field.column}"
        depth = sum(a == b for a, b in zip(field.lists, lists, strict=False))
        if depth == len(field.lists):
            return f"({taken(field.column, field.keys, depth)} ->> '$')"
        outer = field.lists[depth][1]
        return _joined(taken(field.column, outer, depth), field.keys[len(outer) + 1 :])

    elements = [taken(column, keys, depth) for depth, (column, keys) in enumerate(lists)]
    selected = [f"{value(field)} AS {name}" for name, field in fields.items()]
    for depth, sources in enumerate(pointers):
        if depth:
            rows = f"SELECT *, unnest({_each(elements[depth - 1])}) AS element{depth} FROM ({rows})"
        for source, wanted in sources.items():
            parts = f"try(json_extract({source}, [{', '.join(wanted)}]))"
            rows = f"SELECT *, {parts} AS in_{source} FROM ({rows})"
    return f"SELECT {', '.join(['*', *selected])} FROM ({rows})"


def _pointer(keys: Sequence[str | None]) -> str:
    steps = (key.replace("~", "~0").replace("/", "~1") for key in keys if key is not None)
    return quote("".join(f"/{step}" for step in steps))


def _each(value: str) -> str:
    """A list's elements. Anything else is a list of itself, so an empty list leaves its row."""
    return f"""CASE WHEN {value}::TEXT = '[]' THEN [NULL::JSON]
        WHEN starts_with({value}::TEXT, '[') THEN json_extract({value}, '$[*]')
        ELSE [{value}] END"""


def _joined(outer_list: str, keys: Keys) -> str:
    element = f"element_{len(keys)}"
    end = keys.index(None) if None in keys else len(keys)
    inner = f"json_extract({element}, {_pointer(keys[:end])})"
    text = _joined(inner, keys[end + 1 :]) if None in keys else f"({inner} ->> '$')"
    return f"array_to_string(list_transform({_each(outer_list)}, lambda {element}: {text}), ',')"
