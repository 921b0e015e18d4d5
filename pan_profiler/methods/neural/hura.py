"""HURA: hierarchical user representation with attention (Wu et al., WSDM 2019), section 3.

`networks.HuraNetwork` is what torch trains. This module runs the trained weights.
"""

from collections.abc import Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

import numpy as np

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.data import Evidence, Texts, WeightedText
from pan_profiler.embeddings.skipgram import HURA_PAPER_EMBEDDINGS
from pan_profiler.methods.neural.config import HuraConfig, ReadingConfig, Schedule
from pan_profiler.methods.neural.numpy_layers import (
    NumpyConvolution,
    Packed,
    Weights,
    attention,
    blas_threads,
    linear,
    weighted_sum,
)
from pan_profiler.methods.neural.sequence import SequenceMethod, group_by_size
from pan_profiler.text.tokenizers import get_tokenizer

if TYPE_CHECKING:
    import torch

_ROWS_AT_ONCE = 4_000
"""Few enough that their states stay in the processor's cache from one layer to the next."""

PAPER = HuraConfig(
    per_trait=True,
    # The paper gives no learning rate and no bound on epochs. This is RMSProp's usual rate.
    training=Schedule("rmsprop", 0.001, one_cycle=False, epochs=100, batch_size=100, holdout=0.1),
    embeddings=HURA_PAPER_EMBEDDINGS,
    reading=ReadingConfig(),
    standardize=False,
    fine_tune=True,
    lexicon=False,
    filters=300,
    attention_units=300,
    vector_dropout=0.2,
    dropout=0.2,
)


class Hura(SequenceMethod[HuraConfig]):
    """A CNN with attention over words makes a text's vector, and another makes the author's."""

    presets = {"default": HuraConfig(), "paper": PAPER}
    words_at_once = 150_000

    def network(self, outputs: range) -> "torch.nn.Module":
        import torch

        from pan_profiler.methods.neural.networks import HuraNetwork

        network = HuraNetwork(self.config, self.word_vectors(), len(outputs))
        if self.config.lexicon and 2 * len(outputs) < self.config.filters:
            network.start_from(torch.eye(network.vectors.width)[self.embeddings.dim :][outputs])
        return network

    def outputs(self, batch: Packed) -> list[Floats]:
        return [self._attend(batch, weights)[0] for weights in self.weights]

    def explain(self, texts: Texts, chosen: Sequence[int] = ()) -> list[Evidence]:
        """The attention, which is the same whichever classes were chosen."""
        (batch,) = self.batches([texts])
        tokens = list(chain.from_iterable(map(get_tokenizer(self.config.tokenizer), texts)))
        tokens = tokens[len(tokens) - len(batch.words) :]
        evidence = []
        for weights, group in zip(self.weights, self.groups, strict=True):
            with blas_threads(self.context.threads):
                _, word_shares, text_shares = self._attend(batch, weights)
            words = zip(tokens, word_shares.tolist(), strict=True)
            shown = [
                WeightedText(share, list(islice(words, length)))
                for share, length in zip(
                    text_shares.tolist(), batch.text_lengths.tolist(), strict=True
                )
            ]
            evidence.append(Evidence(tuple(self.traits[i].name for i in group), shown))
        return evidence

    def _attend(self, batch: Packed, weights: Weights) -> tuple[Floats, Floats, Floats]:
        """Logits (authors, outputs), and the attention on (words,) and on (texts,)."""
        vectors = batch.vectors
        if (changes := weights.get("vectors.changes")) is not None:
            vectors = vectors + changes.take(batch.known, axis=0, mode="clip")
        texts, word_shares = self._summarise(  # equations 1 to 4
            "word", weights, vectors, batch.words, batch.lexical, batch.text_lengths
        )
        authors, text_shares = self._summarise(  # equations 5 to 8
            "query", weights, texts, np.arange(len(texts)), texts[:, :0], batch.author_lengths
        )
        return linear(authors, weights, "classifier"), word_shares, text_shares  # equation 9

    def _summarise(
        self,
        level: str,
        weights: Weights,
        table: Floats,
        places: Array,
        extra: Floats,
        lengths: Array,
    ) -> tuple[Floats, Floats]:
        """A vector for each group of the rows `table[places]` beside `extra`, and the attention."""
        cnn = None
        if f"{level}_cnn.filters.bias" in weights:
            cnn = NumpyConvolution(weights, f"{level}_cnn", self.config.window, table)
        starts = np.append(0, np.cumsum(lengths))
        vectors, shares = [], []
        for groups in group_by_size(lengths, _ROWS_AT_ONCE):
            rows, sizes = slice(starts[groups.start], starts[groups.stop]), lengths[groups]
            if cnn is None:
                states = np.hstack([table[places[rows]], extra[rows]])
            else:
                states = cnn(places[rows], extra[rows], sizes)
            shares.append(attention(states, sizes, weights, f"{level}_attention"))
            vectors.append(weighted_sum(states, shares[-1], sizes))
        return np.vstack(vectors), np.concatenate(shares)
