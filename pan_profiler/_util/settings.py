"""Frozen config dataclasses, changed by dotted names as `--set embeddings.dim=300` gives them."""

import math
from collections.abc import Mapping
from dataclasses import Field, field, fields, is_dataclass, replace
from typing import Any, TypeVar

from pan_profiler.errors import UsageError

Config = TypeVar("Config")
Value = TypeVar("Value")

_BOOLEANS = {
    **dict.fromkeys(("true", "yes", "on", "1"), True),
    **dict.fromkeys(("false", "no", "off", "0"), False),
}


def setting(
    default: Value, *, least: float = 0, most: float = math.inf, among: tuple[str, ...] = ()
) -> Value:
    """A field with bounds or choices.

    A plain numeric field takes any value from zero up, and a plain `str` field takes any text.
    """
    return field(default=default, metadata={"least": least, "most": most, "among": among})


def flatten(config: Any) -> dict[str, Any]:
    """A config's values by their dotted names."""
    flat: dict[str, Any] = {}
    for item in fields(config):
        value = getattr(config, item.name)
        if is_dataclass(value):
            flat |= {f"{item.name}.{name}": inner for name, inner in flatten(value).items()}
        else:
            flat[item.name] = value
    return flat


def changed(config: Config, changes: Mapping[str, object], prefix: str = "") -> Config:
    """`config` with those of `changes` that it has a field for, parsed and checked."""
    updates: dict[str, object] = {}
    for item in fields(config):  # type: ignore[arg-type]
        name, value = prefix + item.name, getattr(config, item.name)
        if is_dataclass(value):
            updates[item.name] = changed(value, changes, f"{name}.")
        elif name in changes:
            updates[item.name] = _parse(name, str(changes[name]).strip(), item)
    return replace(config, **updates)  # type: ignore[type-var]


def _parse(name: str, text: str, item: Field[Any]) -> object:
    among = item.metadata.get("among")
    if item.type is str and not among:
        return text
    text = text.lower()
    if item.type is bool:
        if text not in _BOOLEANS:
            raise UsageError(f"The setting {name} must be true or false, not {text!r}.")
        return _BOOLEANS[text]
    if among:
        if text not in among:
            raise UsageError(f"The setting {name} must be one of {', '.join(among)}, not {text!r}.")
        return text
    least, most = item.metadata.get("least", 0), item.metadata.get("most", math.inf)
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    whole = item.type is int
    if not (math.isfinite(number) and least <= number <= most and not (whole and number % 1)):
        kind = "a whole number" if whole else "a number"
        bounds = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise UsageError(f"The setting {name} must be {kind} {bounds}, not {text!r}.")
    return int(number) if whole else number
