"""`evaluation.prototext`, as TIRA reads it."""

from collections.abc import Iterable
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

from pan_profiler._util.system import write_whole
from pan_profiler.corpus.pan.editions import Edition

# The evaluators of XML runs are in Java, and those of JSON Lines runs in Python.
_JAVA_BLOCK = 'measure{{\n\tkey:"{}" \n\tvalue:"{}"\n}}\n'
_PYTHON_BLOCK = 'measure{{\n  key: "{}"\n  value: "{}"\n}}\n'


def four_decimals(value: float) -> str:
    """As the official evaluators round: a tie goes up, so 1/32 is 0.0313."""
    return str(Decimal(repr(float(value))).quantize(Decimal("0.0001"), ROUND_HALF_UP))


def write_prototext(
    measures: Iterable[tuple[str, str]], folder: Path, edition: Edition | None = None
) -> None:
    """Write the keys and values in the layout of the edition's evaluator."""
    block = _PYTHON_BLOCK if edition and edition.json_lines else _JAVA_BLOCK
    blocks = (block.format(key, value) for key, value in measures)
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "evaluation.prototext", "".join(blocks))
