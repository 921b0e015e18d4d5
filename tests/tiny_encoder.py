"""An invented encoder with random weights, saved as transformers saves a real one."""

import string

from tests import invented

_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
_PIECES = [*string.ascii_lowercase, *_SYLLABLES]


def write_tiny_encoder(folder, seed=0):
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    words = dict.fromkeys([*special, *invented.FILLER, *_PIECES, *(f"##{p}" for p in _PIECES)])
    BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(folder)
    config = BertConfig(
        vocab_size=len(words),
        hidden_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=16,
        max_position_embeddings=66,
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        BertModel(config).save_pretrained(folder)
    return folder
