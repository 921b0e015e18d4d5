"""An encoder rebuilt from a model's arrays. It needs no network connection and no other file."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from tokenizers import Tokenizer

from pan_profiler._util.arrays import Array, Floats
from pan_profiler.errors import ModelError
from pan_profiler.methods.torch_runtime import resolve_device, using_threads

CONFIG, TOKENIZER, WEIGHTS = "encoder_config", "encoder_tokenizer", "encoder."
USAGE = "encoder_usage"

_TOKENS_AT_ONCE = 1_024
"""On a CPU, larger batches fall out of the cache and are no quicker."""
_TOKENS_AT_ONCE_ON_GPU = 16_384
_RESERVED_POSITIONS = 2
"""RoBERTa's family numbers its positions from two."""


POOLINGS: dict[str, Callable[[Array, Array], Array]] = {
    "mean": lambda states, places: states.mean(axis=1),
    "mean_sqrt_len_tokens": lambda states, places: states.mean(axis=1) * len(places) ** 0.5,
    "weightedmean": lambda states, places: np.average(states, axis=1, weights=places),
    "max": lambda states, places: states.max(axis=1),
    "cls": lambda states, places: states[:, 0],
    "lasttoken": lambda states, places: states[:, -1],
}
"""Under sentence-transformers' names. `states` are (texts, tokens, width), and `places` number
those tokens from one."""


@dataclass(frozen=True)
class Usage:
    """How an encoder is meant to be used. The defaults serve a model that declares nothing."""

    pooling: str = "mean"
    prompt: str = ""
    pools_prompt: bool = True
    lower_case: bool = False


def model_class(config: Any) -> Any:
    """The auto class that gives a configuration's token states, without any decoder."""
    if type(config) in transformers.MODEL_FOR_TEXT_ENCODING_MAPPING:
        return transformers.AutoModelForTextEncoding
    if getattr(config, "is_encoder_decoder", False):
        raise ValueError("it is an encoder with a decoder. Name an encoder alone.")
    return transformers.AutoModel


class TextEncoder:
    """Gives each text the pooled last states of its tokens. A long text is read in chunks."""

    def __init__(
        self, arrays: Mapping[str, Array], max_tokens: int, device: str, threads: int
    ) -> None:
        self.arrays = {name: array for name, array in arrays.items() if name.startswith("encoder")}
        self._device, self._threads = resolve_device(device), threads
        settings = json.loads(arrays[CONFIG].tobytes())
        # An `attn_implementation` can name a kernel on the hub, which is code.
        self._config = transformers.AutoConfig.for_model(
            **{key: value for key, value in settings.items() if "_implementation" not in key}
        )
        self._tokenizer = Tokenizer.from_str(arrays[TOKENIZER].tobytes().decode())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a user's "[SEP]" is only text

        framed = self._tokenizer.encode("a")
        inner = [i for i, special in enumerate(framed.special_tokens_mask) if not special]
        self._opening, self._closing = framed.ids[: inner[0]], framed.ids[inner[-1] + 1 :]
        self._usage = Usage(**json.loads(arrays[USAGE].tobytes())) if USAGE in arrays else Usage()
        self._prompt_ids = self.token_ids(self._usage.prompt.rstrip())
        self._opening += self._prompt_ids
        if positions := getattr(self._config, "max_position_embeddings", None):
            max_tokens = min(max_tokens, positions - _RESERVED_POSITIONS)
        self._chunk_length = max_tokens - len(self._opening) - len(self._closing)
        if self._chunk_length < 1:
            raise ModelError("The encoder's prompt leaves no room for a text. Raise max_tokens.")

    @property
    def width(self) -> int:
        """The size of a vector."""
        return int(self._config.hidden_size)

    @cached_property
    def digest(self) -> str:
        """A digest of all that decides the vectors, this file's code included."""
        libraries = [version(name) for name in ("torch", "transformers", "tokenizers")]
        digest = hashlib.sha256(repr([libraries, self._chunk_length, self._device.type]).encode())
        digest.update(Path(__file__).read_bytes())
        for name, array in sorted(self.arrays.items()):
            digest.update(name.encode() + array.tobytes())
        return digest.hexdigest()[:24]

    def token_ids(self, text: str) -> list[int]:
        """A text's tokens, without those that frame each chunk."""
        text = text.lower() if self._usage.lower_case else text
        return list(self._tokenizer.encode(text, add_special_tokens=False).ids)

    def encode(self, texts: Sequence[str]) -> Floats:
        """(texts, width + 1): a text's vector, then its count of tokens. Zeros if it has none."""
        rows = np.zeros((len(texts), self.width + 1), dtype=np.float32)
        # Only chunks of one length run together, so there is no padding to sway a vector.
        by_length: dict[int, list[tuple[int, list[int]]]] = defaultdict(list)
        for row, text in enumerate(texts):
            # They are cut together, since the prompt's last space may belong to the first word.
            ids = self.token_ids(text and self._usage.prompt + text)[len(self._prompt_ids) :]
            rows[row, -1] = len(ids)
            chunks = -(-len(ids) // self._chunk_length)
            for number in range(chunks):
                chunk = ids[len(ids) * number // chunks : len(ids) * (number + 1) // chunks]
                by_length[len(chunk)].append((row, [*self._opening, *chunk, *self._closing]))

        at_once = _TOKENS_AT_ONCE if self._device.type == "cpu" else _TOKENS_AT_ONCE_ON_GPU
        for length, same_length in sorted(by_length.items()):
            step = max(at_once // len(same_length[0][1]), 1)
            for start in range(0, len(same_length), step):
                owners, batch = zip(*same_length[start : start + step], strict=True)
                np.add.at(rows[:, :-1], list(owners), self._pooled_states(batch) * length)
        rows[:, :-1] /= np.maximum(rows[:, -1:], 1)
        return rows

    def _pooled_states(self, chunks: Sequence[list[int]]) -> Floats:
        model = self._model
        with using_threads(self._threads), torch.inference_mode():
            ids = torch.tensor(chunks, device=self._device)
            states = model(input_ids=ids, attention_mask=torch.ones_like(ids), return_dict=True)
        skipped = len(self._opening) if self._prompt_ids and not self._usage.pools_prompt else 0
        pooled = states.last_hidden_state[:, skipped:].cpu().numpy()
        return POOLINGS[self._usage.pooling](pooled, np.arange(skipped, len(chunks[0])) + 1)

    @cached_property
    def _model(self) -> Any:
        with using_threads(self._threads), torch.random.fork_rng(devices=[]):
            model = model_class(self._config).from_config(
                self._config, trust_remote_code=False, dtype=torch.float32
            )
            weights = {
                name.removeprefix(WEIGHTS): torch.tensor(array)
                for name, array in self.arrays.items()
                if name.startswith(WEIGHTS)
            }
            try:
                model.load_state_dict(weights)
            except RuntimeError as error:
                raise ModelError(
                    "This version of transformers builds the model's encoder differently. Install "
                    f"{self._config.transformers_version}, which saved it, or train again."
                ) from error
        return model.to(self._device).eval()
