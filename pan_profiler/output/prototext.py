"""`evaluation.prototext`, as TIRA reads it."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from pan_profiler.system import write_whole


def four_decimals(value: float) -> str:
    """As the official evaluators round: a tie goes up, so 1/32 is 0.0313."""
    return str(Decimal(repr(float(value))).quantize(Decimal("0.0001"), ROUND_HALF_UP))


def write_prototext(measures: Iterable[tuple[str, str]], folder: Path) -> None:
    blocks = (f'measure{{\n\tkey:"{key}" \n\tvalue:"{value}"\n}}\n' for key, value in measures)
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "evaluation.prototext", "".join(blocks))
