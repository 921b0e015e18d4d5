"""A pretrained encoder, from the hub or a folder, as the arrays that a model keeps of it."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import snapshot_download
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging as transformers_logging

from pan_profiler._util.arrays import Array
from pan_profiler.errors import ModelError
from pan_profiler.methods.encoder.network import CONFIG, TOKENIZER, WEIGHTS, model_class
from pan_profiler.methods.torch_runtime import seeded

_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors"]
"""Settings, vocabularies and weights. No code and no pickle is downloaded."""
_UNUSED_LAYER = "pooler."
"""It follows the tokens' states, so a checkpoint may lack it."""


def pretrained_arrays(name: str) -> dict[str, Array]:
    """The weights, configuration and tokenizer of the folder or hub model of that name.

    Raises `ModelError` if it cannot be had, or would need a pickle or the model's own code.
    """
    with _quiet_transformers(), seeded(0, torch.device("cpu")):
        folder = _folder_of(name)
        if not any(folder.glob("*.safetensors")) or not (folder / "config.json").is_file():
            raise ModelError(
                f"The encoder {name} lacks config.json or model.safetensors. Weights in other "
                "formats can run code, so they are not read."
            )
        try:
            model, tokenizer = _load(folder)
        except Exception as error:  # its readers raise a dozen kinds, some as plain `Exception`
            raise ModelError(f"The encoder {name} cannot be used: {_reason(error)}") from error
    return {
        CONFIG: _packed(json.dumps(model.config.to_dict() | {"_name_or_path": ""}, sort_keys=True)),
        TOKENIZER: _packed(tokenizer.backend_tokenizer.to_str()),
        **{WEIGHTS + key: _compact(tensor) for key, tensor in model.state_dict().items()},
    }


def _folder_of(name: str) -> Path:
    if name and (folder := Path(name).expanduser()).is_dir():
        return folder
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns="*/*"))
    except Exception as error:  # the hub's own, or those of whichever HTTP client it has
        raise ModelError(
            f"The encoder {name!r} is no folder, and the Hugging Face hub did not give it: "
            f"{_reason(error)}"
        ) from error


def _load(folder: Path) -> tuple[Any, Any]:
    safely: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    config = AutoConfig.from_pretrained(folder, **safely)
    if getattr(config, "auto_map", {}).get("AutoModel"):
        raise ValueError("it needs code of its own, which is never run.")
    if getattr(config, "quantization_config", None):
        raise ValueError("it is quantized. Give the model that it was made from.")
    model, report = model_class(config).from_pretrained(
        folder,
        config=config,
        use_safetensors=True,
        dtype=torch.float32,
        attn_implementation="eager",
        output_loading_info=True,
        **safely,
    )
    # transformers makes up what a folder lacks: random weights, or an empty vocabulary.
    if absent := [key for key in report["missing_keys"] if not key.startswith(_UNUSED_LAYER)]:
        raise ValueError(f"its weights lack {min(absent)}.")
    tokenizer: Any = AutoTokenizer.from_pretrained(folder, **safely)
    if not any((folder / file).is_file() for file in tokenizer.vocab_files_names.values()) and not (
        (folder / "tokenizer.json").is_file()
    ):
        raise ValueError("it has no tokenizer.json.")
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        raise ValueError("its tokenizer has more tokens than its weights.")
    return model, tokenizer


def _reason(error: Exception) -> str:
    if "trust_remote_code" in str(error):
        return "it needs code of its own, which is never run."
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _packed(text: str) -> Array:
    return np.frombuffer(text.encode(), dtype=np.uint8)


def _compact(tensor: torch.Tensor) -> Array:
    """In half precision where that can hold it, which halves the model's size."""
    fits = tensor.is_floating_point() and bool(tensor.half().isfinite().all())
    return (tensor.half() if fits else tensor).numpy()


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """It draws its own progress bars, and reports the layers that are left out on purpose."""
    with ExitStack() as stack:
        stack.callback(transformers_logging.set_verbosity, transformers_logging.get_verbosity())
        transformers_logging.set_verbosity(logging.ERROR)
        if transformers_logging.is_progress_bar_enabled():
            stack.callback(transformers_logging.enable_progress_bar)
            transformers_logging.disable_progress_bar()
        yield
