"""A language model of a well-known shape with random weights, which can be made with no network."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, PreTrainedTokenizerFast

from ipbp_core.models.network import build_untrained, choose_builder, exclusively
from ipbp_core.names import ShapeName

_SPECIAL = {"unk_token": "<unk>", "pad_token": "<pad>", "bos_token": "<s>", "mask_token": "<mask>"}


def _llama(units: int, layers: int, heads: int, key_heads: int, inner: int) -> dict[str, Any]:
    return {
        "model_type": "llama",
        "hidden_size": units,
        "num_hidden_layers": layers,
        "num_attention_heads": heads,
        "num_key_value_heads": key_heads,
        "intermediate_size": inner,
    }


# What is not named is transformers' default for the architecture.
_SHAPES: dict[ShapeName, dict[str, Any]] = {
    "tiny": _llama(64, 2, 4, 2, 128) | {"vocab_size": 256, "initializer_range": 0.1},
    "roberta-base": {"model_type": "roberta"},
    "gpt2": {"model_type": "gpt2"},
    "llama-1b": _llama(2048, 22, 32, 4, 5632),
    "llama-7b": _llama(4096, 32, 32, 32, 11008),
}


def save_made_up(shape: ShapeName, words: Iterable[str], folder: Path) -> None:
    """Each of the words is one piece. The weights are saved in bfloat16, as large models are published."""
    pieces = [*_SPECIAL.values(), *sorted(set(words) - set(_SPECIAL.values()))]
    tokenizer = Tokenizer(models.WordLevel({piece: at for at, piece in enumerate(pieces)}, _SPECIAL["unk_token"]))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    config = AutoConfig.for_model(**_SHAPES[shape])
    config.vocab_size = max(config.vocab_size, len(pieces))
    network = build_untrained(choose_builder(shape, config, with_head=True), config, 0, torch.bfloat16)
    with exclusively():
        network.save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, **_SPECIAL).save_pretrained(folder)
