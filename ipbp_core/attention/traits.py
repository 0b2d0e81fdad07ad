"""What a few short passes show about a network: how its scores are read, and what may be assumed of them."""

from dataclasses import dataclass

import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.attention.capture import Access, PassPlan, Recording, capture
from ipbp_core.errors import ModelError

_WEIGHT_TOLERANCE = 1e-4
_PADDING_TOLERANCE = 1e-4  # of a table's largest entry; rounding gives about a hundredth of this
_PLAN = PassPlan("attention")


@dataclass(frozen=True)
class Traits:
    access: Access
    layers: int
    heads: int
    units: int
    """The size of a hidden state."""
    causal: bool
    ignores_padding: bool
    """If it does not, only sentences of the same length can share a batch."""
    fingerprint: tuple[float, ...]
    """Each layer's root-mean-square score on a fixed sentence: it changes with the weights or the tokenizer."""


def examine(
    name: str, network: torch.nn.Module, ids: Int[Tensor, "1 piece"], padding: int, *, with_mask_bias: bool = True
) -> Traits:
    """It names no architecture. Without `with_mask_bias`, a position bias inside the mask stays out of the scores."""
    access: Access = "interface"
    recording = _record(network, ids, access)
    if not recording.scores:
        access = "softmax"
        recording = _record(network, ids, access)
    layers = recording.scores
    expected = getattr(network.config, "num_hidden_layers", len(layers))
    square = (ids.shape[1],) * 2
    if not layers or len(layers) != expected or any(x.shape != (*layers[0].shape[:2], *square) for x in layers):
        raise _unsupported(
            name,
            f"IPBP needs unmasked scores from the same number of heads in each of its {expected} layers, and could "
            f"read {len(layers)} layers",
        )
    # A mask makes weights exactly zero, so this needs no tolerance. Comparing two passes would: a mixture of experts
    # rounds earlier words differently when a later word changes.
    causal = not any(layer.weights.triu(1).any() for layer in recording.attended)
    if causal and access == "softmax":
        raise _unsupported(name, "it is causal, and its scores can be read only after those of later words are masked")
    if with_mask_bias and not _scores_give_weights(recording):
        access = "biased mask"
        recording = _record(network, ids, access)
        if not _scores_give_weights(recording):
            raise _unsupported(name, "its attention mask holds a bias that IPBP cannot tell apart from the mask")
    return Traits(
        access=access,
        layers=len(layers),
        heads=layers[0].shape[1],
        units=recording.result[0].shape[-1],
        causal=causal,
        ignores_padding=_ignores_padding(network, ids, padding, access),
        fingerprint=tuple(float(layer.square().mean().sqrt()) for layer in recording.scores),
    )


def _record(network: torch.nn.Module, ids: Int[Tensor, "1 piece"], access: Access) -> Recording:
    return capture(network, ids, torch.ones_like(ids), _PLAN, access=access)


def _unsupported(name: str, cause: str) -> ModelError:
    return ModelError(f"{name} is not supported: {cause}.")


def _scores_give_weights(recording: Recording) -> bool:
    """Whether nothing but a mask, and perhaps a sink that takes a share of each row, stands between the two."""
    for scores, layer in zip(recording.scores, recording.attended, strict=True):
        weights = layer.weights.to(scores)
        implied = scores.masked_fill(weights == 0, -torch.inf).softmax(-1) * weights.sum(-1, keepdim=True)
        if ((implied - weights).abs() > _WEIGHT_TOLERANCE).any():
            return False
    return True


def _ignores_padding(network: torch.nn.Module, ids: Int[Tensor, "1 piece"], padding: int, access: Access) -> bool:
    """A convolution along the sentence, as in ConvBERT, reads the padding whatever the mask says."""
    kept = max(1, ids.shape[1] // 2)
    is_word = torch.arange(ids.shape[1], device=ids.device)[None] < kept
    alone = _record(network, ids[:, :kept], access)
    padded = capture(network, ids.where(is_word, padding), is_word.long(), _PLAN, access=access)
    tables = [(one, other[..., :kept, :kept]) for one, other in zip(alone.scores, padded.scores, strict=True)]
    tables.append((alone.result[0], padded.result[0][:, :kept]))
    return all((one - other).abs().max() <= _PADDING_TOLERANCE * one.abs().max() for one, other in tables)
