"""The method `encoder`: a linear head on the weighted mean of an author's texts' vectors.

Only the head is fitted, so the folds share the authors' vectors, and a cache may hold the texts'.
"""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np
from threadpoolctl import threadpool_limits

from pan_profiler._util import progress
from pan_profiler._util.arrays import Array, Floats
from pan_profiler._util.cache import touch_entry
from pan_profiler._util.settings import setting
from pan_profiler._util.system import require_packages
from pan_profiler.data import Texts
from pan_profiler.errors import ModelError, UsageError
from pan_profiler.methods.base import Context, HeldOut, Method, Scores, held_out_splits, to_scores
from pan_profiler.methods.training_set import TrainingSet
from pan_profiler.text.normalize import normalize, replace_urls

if TYPE_CHECKING:
    from pan_profiler.methods.encoder.network import TextEncoder
_CHARACTERS_AT_ONCE, _TEXTS_AT_ONCE = 400_000, 10_000
"""Enough to fill batches of each length, and little work to lose if a run is stopped."""

_WAIT_SECONDS = 120
"""For another process's write, which takes well under a second unless the disk is busy."""

DEFAULT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_MOST_TOKENS_A_WORD = 1.4
"""The default encoder cuts an English word into 1.1 tokens, and a Spanish one into 1.7."""
_SAMPLED_AUTHORS, _SAMPLED_WORDS = 50, 200
_MOST_HELD_OUT = 1_000
"""Authors. Their shortened texts must be encoded too, and more would add little."""

_RIDGES = np.geomspace(0.1, 1000, 9)
"""A number's penalty is chosen among these, by leaving out each author in turn."""
_MOST_STEPS = 1_000


@dataclass(frozen=True)
class Pooler:
    """Turns authors into vectors."""

    encoder: "TextEncoder"
    characters_per_author: int
    cache: Path | None

    def vectors(self, authors: Iterable[Texts]) -> Array:
        """(authors, width), of unit length. An author with no token gets zeros."""
        vectors = [np.empty((0, self.encoder.width))]
        for batch in self._batches(authors):
            distinct = list(dict.fromkeys(text for texts in batch for text in texts))
            rows, place = self._rows(distinct), {text: i for i, text in enumerate(distinct)}
            vectors += [_pooled(rows[[place[text] for text in texts]]) for texts in batch]
        return np.vstack(vectors)

    def read(self, texts: Texts) -> list[str]:
        """An author's latest texts, in one spelling and without URLs, which would be mere noise."""
        latest, room = [], self.characters_per_author
        for text in reversed(texts):
            if room <= 0:
                break
            latest.append(" ".join(replace_urls(normalize(text), " ").split())[-room:])
            room -= len(latest[-1])
        return latest

    def _rows(self, texts: Sequence[str]) -> Floats:
        if self.cache is None or not texts:
            return self.encoder.encode(texts)
        path = self.cache / f"encoder-{self.encoder.digest}.sqlite"
        return _cached_rows(path, texts, self.encoder.encode)

    def _batches(self, authors: Iterable[Texts]) -> Iterator[list[list[str]]]:
        batch, characters, count = [], 0, 0
        for texts in map(self.read, authors):
            batch.append(texts)
            characters, count = characters + sum(map(len, texts)), count + len(texts)
            if characters >= _CHARACTERS_AT_ONCE or count >= _TEXTS_AT_ONCE:
                yield batch
                batch, characters, count = [], 0, 0
        yield batch


def _pooled(rows: Floats) -> Array:
    """Each text's direction counts by the root of its length, so one long post does not rule."""
    vectors, tokens = rows[:, :-1].astype(np.float64), rows[:, -1]
    return _unit(np.sqrt(tokens) @ _unit(vectors))


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(min=1e-12))


def _cached_rows(
    path: Path, texts: Sequence[str], encode: Callable[[Sequence[str]], Floats]
) -> Floats:
    """A row for each of some texts, from the file or else from `encode`, which the file then keeps.

    The file holds each text's digest, and not the text. Several processes may share it.
    """
    keys = [hashlib.sha256(text.encode()).digest() for text in texts]
    touch_entry(path)
    try:
        with closing(sqlite3.connect(path, timeout=_WAIT_SECONDS)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, row BLOB)")
            rows = {
                key: row
                for key in keys
                for (row,) in database.execute("SELECT row FROM vectors WHERE key = ?", [key])
            }
            if new := {key: text for key, text in zip(keys, texts, strict=True) if key not in rows}:
                encoded = dict(
                    zip(new, map(np.ndarray.tobytes, encode([*new.values()])), strict=True)
                )
                with database:
                    database.executemany(
                        "INSERT OR IGNORE INTO vectors VALUES (?, ?)", encoded.items()
                    )
                rows |= encoded
    except sqlite3.Error as error:
        raise ModelError(
            f"The cache {path} cannot be used ({error}). Delete it, or give another --cache."
        ) from error
    return np.stack([np.frombuffer(rows[key], dtype=np.float32) for key in keys])


@dataclass(frozen=True)
class EncoderConfig:
    """Which encoder is used, and how much it reads."""

    encoder: str = DEFAULT_ENCODER
    """A folder, or a model's name on the Hugging Face hub. Only training reads it."""
    max_tokens: int = setting(128, least=8)
    """A longer text is read in even chunks. Most sentence encoders were trained at this length."""
    characters_per_author: int = setting(50_000, least=1)
    """The latest are kept."""
    prompt: str = ""
    """In place of the prompt that the encoder declares: another's name, a text, or `none`."""
    check_language: bool = True
    """Refuse to train the default encoder on texts that seem not to be English."""


class Encoder(Method[EncoderConfig]):
    """Its arrays hold the whole pretrained encoder, beside the heads."""

    presets = {"default": EncoderConfig()}
    trains_with = ("torch", "transformers")

    @classmethod
    def fit(cls, config: EncoderConfig, data: TrainingSet, context: Context) -> Self:
        return cls.fit_with_folds(config, data, context)[0]

    @classmethod
    def fit_with_folds(
        cls, config: EncoderConfig, data: TrainingSet, context: Context
    ) -> tuple[Self, Iterator[HeldOut]]:
        require_packages("The method encoder", *cls.trains_with)
        from pan_profiler.methods.encoder.pretrained import pretrained_arrays

        arrays = pretrained_arrays(config.encoder, config.prompt)
        method = cls(config, data.traits, arrays, context)
        if config.check_language and config.encoder == DEFAULT_ENCODER:
            method._require_english(data)
        # The scratch folder goes with the training, so the method itself must not rely on it.
        pooler = replace(method._pooler, cache=context.cache or data.scratch)
        vectors = pooler.vectors(progress.track(data, "Encoding authors", len(data)))
        method.arrays |= _fit_heads(vectors, data, context.threads)

        def held_out() -> Iterator[HeldOut]:
            for kept, held in held_out_splits(data, context.seed, _MOST_HELD_OUT):
                heads = _fit_heads(vectors[kept], data.subset(kept), context.threads)
                without = replace(method, arrays=method.arrays | heads)
                without._pooler = pooler
                yield HeldOut(held, without)

        return method, held_out()

    def scores(self, authors: Sequence[Texts]) -> Scores:
        vectors = self._pooler.vectors(authors)
        return [
            to_scores(self._head(vectors, number), trait)
            for number, trait in enumerate(self.traits)
        ]

    def _head(self, vectors: Array, number: int) -> Array:
        """An author with no token is put at the centre, where the head gives its prior."""
        centred = (vectors - self.arrays["centre"]) * vectors.any(axis=1, keepdims=True)
        return np.asarray(
            centred @ self.arrays[f"{number}.weights"] + self.arrays[f"{number}.bias"]
        )

    @cached_property
    def _pooler(self) -> Pooler:
        require_packages("The method encoder", *self.trains_with)
        from pan_profiler.methods.encoder.network import TextEncoder

        config, context = self.config, self.context
        encoder = TextEncoder(self.arrays, config.max_tokens, context.device, context.threads)
        return Pooler(encoder, config.characters_per_author, context.cache)

    def _require_english(self, data: TrainingSet) -> None:
        words: list[str] = []
        for index in range(0, len(data), 1 + len(data) // _SAMPLED_AUTHORS):
            chunks = " ".join(self._pooler.read(data[index])).split()
            words += islice(filter(str.isalpha, chunks), _SAMPLED_WORDS)
        if len(self._pooler.encoder.token_ids(" ".join(words))) > _MOST_TOKENS_A_WORD * len(words):
            raise UsageError(
                "The default encoder knows English only, and these texts seem to be in another "
                f"language. Give --set encoder={_MULTILINGUAL_ENCODER}. If they are English, give "
                "--set check_language=false."
            )


def _fit_heads(vectors: Array, data: TrainingSet, threads: int) -> dict[str, Array]:
    """The vectors' `centre`, and each trait's `weights` and `bias` for vectors less that centre."""
    from sklearn.linear_model import LogisticRegression, RidgeCV

    has_tokens = vectors.any(axis=1, keepdims=True)
    centre = vectors.sum(axis=0) / max(has_tokens.sum(), 1)
    centred = (vectors - centre) * has_tokens
    # Encoders differ greatly in how far apart they put authors, and the penalty must suit them all.
    spread = max(float(np.sqrt((centred**2).sum(axis=1).mean())), 1e-3)
    arrays = {"centre": centre}
    for number, trait in enumerate(data.traits):
        known, labels = data.labelled(number)
        if len(known) < 2:  # one number, and nothing to leave out
            weights, bias = np.zeros((len(centre), 1)), labels.astype(float)
        else:
            # The default penalty for classes suits vectors whose mean square length is one.
            head = RidgeCV(_RIDGES) if trait.numeric else LogisticRegression(max_iter=_MOST_STEPS)
            with threadpool_limits(threads):
                head.fit(centred[known] / spread, labels, sample_weight=data.weights[known, number])
            weights, bias = np.atleast_2d(head.coef_).T / spread, np.atleast_1d(head.intercept_)
        if len(bias) < trait.width:  # two classes share one column
            weights, bias = np.hstack([-weights, weights]) / 2, np.hstack([-bias, bias]) / 2
        arrays |= {f"{number}.weights": weights, f"{number}.bias": bias}
    return arrays
