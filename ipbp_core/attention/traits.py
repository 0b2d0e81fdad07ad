"""What a few short passes show about a network: how its scores are read, and what may be assumed of them."""

from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import torch
from jaxtyping import Int
from torch import Tensor

from ipbp_core.attention.capture import Access, Attended, Edit, PassPlan, Recording, capture
from ipbp_core.errors import ModelError, counted
from ipbp_core.models.source import text_config

_WEIGHT_TOLERANCE = 1e-4
_PADDING_TOLERANCE = 1e-4  # of a table's largest entry; rounding gives about a hundredth of this
_PLAN = PassPlan("attention")


@dataclass(frozen=True)
class Traits:
    access: Access
    layer_numbers: tuple[int, ...]
    """Those of the layers that attend."""
    total_layers: int
    heads: int
    units: int
    """The size of a hidden state."""
    causal: bool
    ignores_padding: bool
    """If it does not, only sentences of the same length can share a batch."""
    fingerprint: tuple[float, ...]
    """Each layer's root-mean-square score on a fixed sentence: it changes with the weights or the tokenizer."""


def examine(
    name: str, network: Any, ids: Int[Tensor, "1 piece"], padding: int, *, with_mask_bias: bool = True
) -> Traits:
    """It names no architecture. Without `with_mask_bias`, a position bias inside the mask stays out of the scores."""
    access: Access = "interface"
    recording = _record(network, ids, access)
    if not recording.scores:
        access = "softmax"
        recording = _record(network, ids, access)
    layers = recording.scores
    if not layers:
        raise _unsupported(name, "it has no attention whose unmasked scores IPBP can read")
    if any(x.shape != (*layers[0].shape[:2], ids.shape[1], ids.shape[1]) for x in layers):
        raise _unsupported(name, "IPBP needs a score for every pair of pieces, from equally many heads in each layer")
    total = getattr(text_config(network.config), "num_hidden_layers", len(layers))
    numbers = tuple(range(total)) if len(layers) == total else _attending(network, ids, access, total)
    if len(numbers) != len(layers):
        raise _unsupported(
            name, f"it attends {counted(len(layers), 'time')} in its {total} layers, and IPBP cannot tell in which"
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
        layer_numbers=numbers,
        total_layers=total,
        heads=layers[0].shape[1],
        units=recording.result[0].shape[-1],
        causal=causal,
        ignores_padding=_ignores_padding(network, ids, padding, access),
        fingerprint=tuple(float(layer.square().mean().sqrt()) for layer in recording.scores),
    )


def _record(network: torch.nn.Module, ids: Int[Tensor, "1 piece"], access: Access) -> Recording:
    return capture(network, ids, torch.ones_like(ids), _PLAN, access=access)


class _LayerWatch(Edit):
    """Changes nothing. It notes which member of a list of modules was entered last whenever the network attends."""

    def __init__(self) -> None:
        self.entered = -1
        self.numbers: list[int] = []

    def enter(self, number: int, *_: object) -> None:
        self.entered = number

    def after_softmax(self, layer: int, attended: Attended) -> Attended:
        self.numbers.append(self.entered)
        return attended


def _attending(network: torch.nn.Module, ids: Int[Tensor, "1 piece"], access: Access, total: int) -> tuple[int, ...]:
    """The numbers of the layers that attend in a hybrid model. It is empty if they cannot be told.

    Other lists, such as a vision tower's or one of experts, can be as long as that of the layers. The layers are the
    list in which each attention falls to a later member than the one before.
    """
    lists = [each for each in network.modules() if isinstance(each, torch.nn.ModuleList) and len(each) == total]
    watches = [_LayerWatch() for _ in lists]
    hooks = [
        member.register_forward_pre_hook(partial(watch.enter, number))
        for members, watch in zip(lists, watches, strict=True)
        for number, member in enumerate(members)
    ]
    try:
        capture(network, ids, torch.ones_like(ids), PassPlan("nothing", edits=watches), access=access)
    finally:
        for hook in hooks:
            hook.remove()
    rising = (x.numbers for x in watches if all(one < other for one, other in pairwise([-1, *x.numbers])))
    numbers = tuple(next(rising, ()))
    # A layer that attends with a softmax of its own must not pass for one that does not attend.
    return numbers if len(_record(network, ids, "softmax").scores) <= len(numbers) else ()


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
