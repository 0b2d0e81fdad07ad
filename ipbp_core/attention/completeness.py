"""Whether the network that transformers built is the model that was saved. transformers itself only logs a report."""

import logging
from collections.abc import Collection
from typing import Any

import torch

from ipbp_core.errors import ModelError, counted

logger = logging.getLogger(__name__)

# Older checkpoints hold masks and tables that are now computed. Nothing in them was learnt.
_COMPUTED = (
    ".attn.bias",
    ".attention.bias",
    ".masked_bias",
    ".causal_mask",
    ".inv_freq",
    ".position_ids",
    ".token_type_ids",
    ".embed_positions",
    "._float_tensor",
    ".version",
)


def require_none_missing(name: str, network: Any, keys: Collection[str]) -> None:
    if missing := sorted(key for key in keys if not key.startswith(_parts_not_run(network))):
        raise ModelError(
            f"{name} lacks {len(missing)} of the weights that its architecture needs, such as {missing[0]}. "
            "They would be random, so it is not probed. Check that the weights match config.json."
        )


def require_none_dropped(name: str, network: Any, keys: Collection[str]) -> None:
    """Unused weights inside the layers are refused, and those of a task's head pass in silence.

    Between the two, as in the embeddings, published models often hold harmless leftovers, so those get a warning.
    """
    stack = network.base_model
    parts = tuple(f"{part}." for part, _ in stack.named_children())
    layers = tuple(f"{place}." for place, module in stack.named_modules() if isinstance(module, torch.nn.ModuleList))
    within = (key.removeprefix(f"{network.base_model_prefix}.") for key in keys)
    ignored = _parts_not_run(stack) + _extra_predictors(network.config, layers)
    dropped = sorted(key for key in within if not key.startswith(ignored) and not key.endswith(_COMPUTED))
    architecture = network.config.model_type
    if in_layers := [key for key in dropped if key.startswith(layers)]:
        raise ModelError(
            f"{name} has {counted(len(in_layers), 'weight')} in its layers that the {architecture} architecture of "
            f"transformers has no place for, such as {in_layers[0]}. It would run as another model than the one that "
            "was trained, so it is not probed. Check that the weights match config.json."
        )
    if around := [key for key in dropped if key.startswith(parts)]:
        logger.warning(
            "The %s architecture of transformers leaves out %s of %s, such as %s. If the model was trained to use "
            "such weights, its scores here are not its own.",
            *(architecture, counted(len(around), "weight"), name, around[0]),
        )


def warn_of_own_code(name: str, config: Any) -> None:
    if getattr(config, "auto_map", None):
        logger.warning(
            "%s names code of its own in auto_map, which IPBP never runs. It is probed as the %s architecture of "
            "transformers, so its scores are wrong if that code computes anything differently.",
            *(name, config.model_type),
        )


def _parts_not_run(network: Any) -> tuple[str, ...]:
    """A saved `T5EncoderModel` is built with a decoder, although its configuration says that it has none."""
    has_encoder = hasattr(network, "encoder")
    return ("pooler", "decoder") if has_encoder and hasattr(network, "decoder") else ("pooler",)


def _extra_predictors(config: Any, layers: tuple[str, ...]) -> tuple[str, ...]:
    """Some models number their heads for predicting several tokens as further layers."""
    extra = range(getattr(config, "num_nextn_predict_layers", None) or 0)
    return tuple(f"{place}{config.num_hidden_layers + number}." for place in layers for number in extra)
