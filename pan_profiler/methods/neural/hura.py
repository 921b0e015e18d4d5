"""HURA: hierarchical user representation with attention (Wu et al., WSDM 2019), section 3."""

from dataclasses import dataclass
from itertools import chain, islice

import torch
from torch import Tensor, nn

from pan_profiler.data import Evidence, Texts, WeightedText
from pan_profiler.embeddings.config import HURA_PAPER_EMBEDDINGS
from pan_profiler.methods.neural.layers import (
    Attention,
    Convolution,
    Words,
    WordVectors,
    weighted_sum,
)
from pan_profiler.methods.neural.packing import Packed, Reading
from pan_profiler.methods.neural.sequence import SequenceConfig, SequenceMethod
from pan_profiler.methods.neural.training_loop import Schedule
from pan_profiler.methods.torch_runtime import using_threads
from pan_profiler.settings import setting
from pan_profiler.text.tokenizers import get_tokenizer


@dataclass(frozen=True)
class HuraConfig(SequenceConfig):
    filters: int = setting(64, least=1)
    window: int = setting(3, least=1)
    attention_units: int = setting(32, least=1)
    vector_dropout: float = setting(0.0, most=0.99)
    """Dropout on the word vectors and the word CNN. `dropout` is that after the query CNN."""
    word_cnn: bool = True
    word_attention: bool = True
    query_cnn: bool = True
    query_attention: bool = True


PAPER = HuraConfig(
    per_trait=True,
    # The paper gives no learning rate and no bound on epochs. This is RMSProp's usual rate.
    training=Schedule("rmsprop", 0.001, one_cycle=False, epochs=100, batch_size=100, holdout=0.1),
    embeddings=HURA_PAPER_EMBEDDINGS,
    reading=Reading(),
    standardize=False,
    fine_tune=True,
    lexicon=False,
    filters=300,
    attention_units=300,
    vector_dropout=0.2,
    dropout=0.2,
)


class HuraNetwork(nn.Module):
    def __init__(self, config: HuraConfig, vectors: WordVectors, outputs: int) -> None:
        super().__init__()
        filters, window, units = config.filters, config.window, config.attention_units
        text_width = filters if config.word_cnn else vectors.width
        author_width = filters if config.query_cnn else text_width
        self.vectors = vectors
        self.word_cnn = Convolution(vectors.width, filters, window) if config.word_cnn else None
        self.word_attention = Attention(text_width, units * config.word_attention)
        self.query_cnn = Convolution(text_width, filters, window) if config.query_cnn else None
        self.query_attention = Attention(author_width, units * config.query_attention)
        self.classifier = nn.Linear(author_width, outputs)
        self.vector_dropout = nn.Dropout(config.vector_dropout)
        self.dropout = nn.Dropout(config.dropout)

    @torch.no_grad()
    def start_from(self, selector: Tensor) -> None:
        """Set initial weights so that the logits are the mean of some dimensions of the words.

        `selector` is (outputs, word width). Each CNN spends two filters on a dimension, because
        ReLU passes only one sign. Training then starts from the lexicon's accuracy.
        """
        count = len(selector)
        for cnn in filter(None, [self.word_cnn, self.query_cnn]):
            weights = cnn.filters.weight.unflatten(1, (cnn.window, -1))
            weights[2 * count :] *= (selector == 0).all(dim=0)
            weights[: 2 * count] = cnn.filters.bias[: 2 * count] = 0
            weights[: 2 * count, cnn.window // 2] = torch.cat([selector, -selector])
            identity = torch.eye(len(weights))
            selector = identity[:count] - identity[count : 2 * count]
        self.classifier.weight.copy_(selector)
        for attention in (self.word_attention, self.query_attention):
            if attention.score is not None:
                nn.init.zeros_(attention.score.get_parameter("2.weight"))

    def forward(self, batch: Packed) -> Tensor:
        return self.attend(batch)[0]

    def attend(self, batch: Packed) -> tuple[Tensor, Tensor, Tensor]:
        """Logits (authors, outputs), and the attention on (words,) and on (texts,)."""
        vectors = self.vectors(batch)
        if self.training and self.vector_dropout.p:
            vectors = Words.of(self.vector_dropout(vectors.rows()))
        if self.word_cnn is None:
            words = vectors.rows()
        else:
            words = self.vector_dropout(self.word_cnn(vectors, batch.texts))  # equation 1
        word_weights = self.word_attention(words, batch.texts)  # equations 2 and 3
        texts = weighted_sum(words, word_weights, batch.texts)  # equation 4
        if self.query_cnn is not None:
            texts = self.dropout(self.query_cnn(Words.of(texts), batch.authors))  # equation 5
        text_weights = self.query_attention(texts, batch.authors)  # equations 6 and 7
        authors = weighted_sum(texts, text_weights, batch.authors)  # equation 8
        return self.classifier(authors), word_weights, text_weights  # equation 9, before softmax


class Hura(SequenceMethod[HuraConfig]):
    presets = {"default": HuraConfig(), "paper": PAPER}

    def network(self, outputs: range) -> nn.Module:
        network = HuraNetwork(self.config, self.word_vectors(), len(outputs))
        if self.config.lexicon and 2 * len(outputs) < self.config.filters:
            network.start_from(torch.eye(network.vectors.width)[self.embeddings.dim :][outputs])
        return network

    def explain(self, texts: Texts) -> list[Evidence]:
        ((batch,),) = self.batches([texts])
        tokens = list(chain.from_iterable(map(get_tokenizer(self.config.tokenizer), texts)))
        tokens = tokens[len(tokens) - len(batch.words) :]
        evidence = []
        for network, group in zip(self.networks, self.groups, strict=True):
            assert isinstance(network, HuraNetwork)
            with using_threads(self.context.threads), torch.inference_mode():
                _, word_weights, text_weights = network.attend(batch)
            words = zip(tokens, word_weights.tolist(), strict=True)
            shown = [
                WeightedText(weight, list(islice(words, length)))
                for weight, length in zip(
                    text_weights.tolist(), batch.texts.lengths.tolist(), strict=True
                )
            ]
            evidence.append(Evidence(tuple(self.traits[i].name for i in group), shown))
        return evidence
