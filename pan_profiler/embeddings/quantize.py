"""Matrices stored in 8 or 4 bits a value, with one scale a row."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pan_profiler._util.arrays import Array, Floats

_ROWS_AT_ONCE = 20_000
# With 16 levels, clipping the largest few values loses less than spacing the levels out for them.
_FOUR_BIT_STEP = 0.335
_FOUR_BIT_MIDDLE = 7.5


@dataclass(frozen=True)
class Table:
    """`values` is float32, int8, or uint8 with two values a byte."""

    values: Array
    scales: Floats | None = None

    def __len__(self) -> int:
        return len(self.values)

    def rows(self, index: Array | slice, width: int) -> Floats:
        """Some rows in float32. `width` is the matrix's, which a packed row may round up."""
        values = self.values[index]
        if self.scales is None:
            return np.asarray(values, dtype=np.float32)
        if values.dtype == np.uint8:
            rows = np.hstack([values & 15, values >> 4])[:, :width].astype(np.float32)
            rows -= _FOUR_BIT_MIDDLE
        else:
            rows = values.astype(np.float32)
        rows *= self.scales[index, None]
        return rows

    def arrays(self, name: str) -> dict[str, Array]:
        return {name: self.values} | (
            {} if self.scales is None else {f"{name}.scales": self.scales}
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], name: str) -> "Table":
        return cls(arrays[name], arrays.get(f"{name}.scales"))


def quantize(matrix: Floats, bits: int) -> Table:
    encode = {8: _eight_bits, 4: _four_bits}[bits]
    starts = range(0, max(len(matrix), 1), _ROWS_AT_ONCE)
    values, scales = zip(*(encode(matrix[i : i + _ROWS_AT_ONCE]) for i in starts), strict=True)
    return Table(np.concatenate(values), np.concatenate(scales))


def _eight_bits(matrix: Floats) -> tuple[Array, Floats]:
    scales = np.maximum(np.abs(matrix).max(axis=1) / 127, 1e-30)
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


def _four_bits(matrix: Floats) -> tuple[Array, Floats]:
    scales = np.maximum(np.sqrt((matrix**2).mean(axis=1)) * _FOUR_BIT_STEP, 1e-30)
    levels = np.clip(np.floor(matrix / scales[:, None]) + 8, 0, 15).astype(np.uint8)
    low, high = np.hsplit(np.pad(levels, [(0, 0), (0, matrix.shape[1] % 2)]), 2)
    return low | (high << 4), scales
