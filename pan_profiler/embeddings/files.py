"""Embeddings from a file: a model folder's own, or fastText's `.bin` or `.vec`.

fastText's are read with NumPy, because fastText loads a cut file silently.
"""

import mmap
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np

from pan_profiler._util.arrays import load_arrays
from pan_profiler.embeddings.vectors import Embeddings, VectorTable
from pan_profiler.errors import ModelError

_MAGIC = 793712314
_END_OF_LINE = "</s>"
_HEADER = struct.Struct("<2i12id")  # magic and version, then the training arguments
_DICTIONARY = struct.Struct("<3i2q")  # entries, words, labels, tokens, pruned n-grams
_MATRIX = struct.Struct("<?2q")  # quantized, rows, columns
_AFTER_WORD = 10  # its terminator, count and kind
_KINDS = "Give fastText's .bin or .vec, or a model folder's LANG/embeddings-*.safetensors."


def read_embeddings(path: Path) -> Embeddings:
    """Read a file of the kind that its suffix names. Raises `ModelError` if it is not one."""
    if not path.is_file():
        raise ModelError(f"{path} is not a file. {_KINDS}")
    if path.suffix.lower() == ".safetensors":
        try:
            return Embeddings.from_arrays(load_arrays(path))
        except KeyError as error:
            raise ModelError(f"{path} holds no embeddings. {_KINDS}") from error
    try:
        return _read_bin(path) if path.suffix.lower() == ".bin" else _read_vec(path)
    except (ValueError, struct.error) as error:
        raise ModelError(
            f"{path} is cut short or is not fastText's .bin or .vec ({error}). Copy it again."
        ) from error


def _read_bin(path: Path) -> Embeddings:
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    magic, _, dim, *_, buckets, shortest, longest, _, _ = _HEADER.unpack_from(data)
    if magic != _MAGIC:
        raise ValueError("wrong signature")
    entries, size, _, _, pruned = _DICTIONARY.unpack_from(data, _HEADER.size)
    at, words = _HEADER.size + _DICTIONARY.size, []
    for _ in range(entries):
        if (end := data.find(b"\0", at)) < 0:
            raise ValueError("the word list ends early")
        words.append(data[at:end].decode(errors="replace"))
        at = end + _AFTER_WORD
    at += 8 * max(pruned, 0)
    matrices = []
    for _ in ("input", "output"):
        quantized, rows, columns = _MATRIX.unpack_from(data, at)
        if quantized:
            raise ModelError(f"{path} is quantized. Give the .bin that it was made from.")
        values = np.frombuffer(data, "<f4", rows * columns, at + _MATRIX.size)
        matrices.append(values.reshape(rows, columns))
        at += _MATRIX.size + values.nbytes

    whole_words = matrices[0][:size]
    ngrams = matrices[0][size : size + buckets * (longest > 0)].reshape(-1, dim)
    raw = Embeddings(
        words[:size], VectorTable(whole_words), VectorTable(ngrams), (shortest, longest)
    )
    sums, counts = raw.ngram_sums(raw.words)
    sums += whole_words
    sums /= counts + 1
    return replace(raw, word_vectors=VectorTable(sums)).pruned(
        [w != _END_OF_LINE for w in raw.words]
    )


def _read_vec(path: Path) -> Embeddings:
    words, vectors, promised = [], [], None
    with path.open(encoding="utf-8-sig", newline="\n") as file:
        for number, line in enumerate(file, 1):
            word, _, rest = line.rstrip().partition(" ")
            if number == 1 and word.isdecimal() and rest.isdecimal():
                promised = int(word)
            elif rest:
                words.append(word)
                vectors.append(np.array(rest.split(), dtype=np.float32))
                if len(vectors[-1]) != len(vectors[0]) or not np.isfinite(vectors[-1]).all():
                    raise ValueError(f"line {number} does not hold {len(vectors[0])} numbers")
    if not words or promised not in (None, len(words)):
        raise ValueError(f"it holds {len(words)} of {promised or 'no'} words")
    matrix = np.stack(vectors)
    return Embeddings(words, VectorTable(matrix), VectorTable(matrix[:0]))
