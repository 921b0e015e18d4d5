"""A pretrained encoder, from the hub or a folder, as the arrays that a model keeps of it."""

import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from huggingface_hub import snapshot_download
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging as transformers_logging

from pan_profiler._util.arrays import Array
from pan_profiler.errors import ModelError
from pan_profiler.methods.encoder.network import (
    CONFIG,
    POOLINGS,
    TOKENIZER,
    USAGE,
    WEIGHTS,
    Usage,
    model_class,
)
from pan_profiler.methods.torch_runtime import seeded

_FILES = ["*.json", "*.txt", "*.model", "model*.safetensors", "README.md"]
"""Settings, vocabularies and weights. No code and no pickle is downloaded."""
_EXPORTS = ["onnx/*", "openvino/*"]
_UNUSED_LAYER = "pooler."
"""It follows the tokens' states, so a checkpoint may lack it."""
_MODULES = ("Transformer", "Pooling", "Normalize")
"""Those of sentence-transformers that can be followed. Only a vector's direction is used."""
_POOLING_SWITCHES = {
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_cls_token": "cls",
    "pooling_mode_lasttoken": "lasttoken",
}
_PROMPT_NAMES = ("classification", "Classification", "document", "passage", "corpus")
"""Where a model has no default prompt, the first of these that it has."""


def pretrained_arrays(name: str, prompt: str = "") -> dict[str, Array]:
    """The weights, configuration, tokenizer and usage of the folder or hub model of that name.

    `prompt` is the setting of that name. Raises `ModelError` if the model cannot be had, would need
    a pickle or its own code, or cannot be used as its files declare.
    """
    with _quiet_transformers(), seeded(0, torch.device("cpu")):
        folder = _folder_of(name)
        if not any(folder.glob("*.safetensors")) or not (folder / "config.json").is_file():
            raise ModelError(
                f"The encoder {name} lacks config.json or model.safetensors. Weights in other "
                "formats can run code, so they are not read."
            )
        try:
            usage = _declared_usage(folder, prompt)
            model, tokenizer = _load(folder)
        except Exception as error:  # its readers raise a dozen kinds, some as plain `Exception`
            raise ModelError(f"The encoder {name} cannot be used: {_reason(error)}") from error
    return {
        CONFIG: _packed(json.dumps(model.config.to_dict() | {"_name_or_path": ""}, sort_keys=True)),
        USAGE: _packed(json.dumps(asdict(usage))),
        TOKENIZER: _packed(tokenizer.backend_tokenizer.to_str()),
        **{WEIGHTS + key: _compact(tensor) for key, tensor in model.state_dict().items()},
    }


def _folder_of(name: str) -> Path:
    if name and (folder := Path(name).expanduser()).is_dir():
        return folder
    try:
        return Path(snapshot_download(name, allow_patterns=_FILES, ignore_patterns=_EXPORTS))
    except Exception as error:  # the hub's own, or those of whichever HTTP client it has
        raise ModelError(
            f"The encoder {name!r} is no folder, and the Hugging Face hub did not give it: "
            f"{_reason(error)}"
        ) from error


def _declared_usage(folder: Path, prompt: str) -> Usage:
    """What the files of sentence-transformers say, if the model has them."""
    modules = _settings(folder / "modules.json")
    paths = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if others := paths.keys() - set(_MODULES):
        raise ValueError(f"its modules.json adds a {min(others)} layer, which cannot be run here.")
    pooling = _settings(file := folder / paths.get("Pooling", "1_Pooling") / "config.json")
    if "Pooling" in paths and not pooling:
        raise ValueError(f"it lacks {file.relative_to(folder)}, which declares its pooling.")
    switched = [mode for switch, mode in _POOLING_SWITCHES.items() if pooling.get(switch)]
    modes = pooling.get("pooling_mode") or switched or "mean"
    mode = modes if isinstance(modes, str) else " and ".join(modes)
    if mode not in POOLINGS:
        raise ValueError(f"it pools by {mode}, and not by one of {', '.join(POOLINGS)}.")
    return Usage(
        mode,
        _chosen_prompt(folder, prompt),
        pooling.get("include_prompt", True),
        _settings(folder / "sentence_bert_config.json").get("do_lower_case", False),
    )


def _chosen_prompt(folder: Path, given: str) -> str:
    settings = _settings(folder / "config_sentence_transformers.json")
    prompts: dict[str, str] = settings.get("prompts") or {}
    if given:
        return "" if given.lower() == "none" else prompts.get(given, f"{given} ")
    if any(prompts.values()):
        for name in (settings.get("default_prompt_name"), *_PROMPT_NAMES):
            if name in prompts:
                return prompts[name]
        raise ValueError(
            "it has prompts, and none for documents. Give --set prompt=NAME, with one of "
            f"{', '.join(prompts)}, or --set prompt=none."
        )
    # The E5 models say so only there.
    if (card := folder / "README.md").is_file() and b'"query: "' in card.read_bytes():
        raise ValueError(
            "its README.md speaks of a prompt that its settings lack. Give --set prompt=query:, "
            "or --set prompt=none."
        )
    return ""


def _settings(path: Path) -> Any:
    return json.loads(path.read_bytes()) if path.is_file() else {}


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
    vocabularies = ["tokenizer.json", *tokenizer.vocab_files_names.values()]
    if not any((folder / file).is_file() for file in vocabularies):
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
