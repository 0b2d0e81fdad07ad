"""Record every head's scaled query-key products, before the mask and the softmax."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.overrides import TorchFunctionMode
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

IMPLEMENTATION = "ipbp"


class _AllLayersSeen(Exception):  # noqa: N818 (a signal, not an error)
    """Ends a forward pass: nothing after the last layer's scores is needed."""


@dataclass(frozen=True)
class Attended:
    """One layer's attention. `values` is None for a model that is read at its softmax."""

    scores: Float[Tensor, "sentence head piece piece"]
    weights: Float[Tensor, "sentence head piece piece"]
    values: Float[Tensor, "sentence head piece value"] | None


@dataclass
class _Sink:
    wanted: int | None
    device: torch.device
    """Layers spread over several devices are gathered on this one."""
    attended: list[Attended] | None = None
    """If it is a list, what follows each layer's softmax is recorded too."""
    layers: list[Tensor] = field(default_factory=list)

    def add(self, scores: Tensor) -> None:
        self.layers.append(scores.to(self.device, torch.float32))
        if self.attended is None and len(self.layers) == self.wanted:
            raise _AllLayersSeen

    def add_weights(self, weights: Tensor, values: Tensor | None) -> None:
        if self.attended is not None:
            self.attended.append(
                Attended(self.layers[-1], weights.to(self.device), values if values is None else values.to(self.device))
            )
            if len(self.attended) == self.wanted:
                raise _AllLayersSeen


_sink: ContextVar[_Sink | None] = ContextVar("ipbp_sink", default=None)


def _recording_attention(
    module: torch.nn.Module, query: Tensor, key: Tensor, value: Tensor, *more: Any, **named: Any
) -> tuple[Tensor, Tensor]:
    """Attention itself is cheap, so it is in float32 even where the layers around it are not."""
    with torch.autocast(query.device.type, enabled=False):
        query, key, value = (x.to(torch.float32, memory_format=torch.contiguous_format) for x in (query, key, value))
        return _attend(query, key, value, *more, **named)


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: Tensor | None,
    scaling: float | None = None,
    softcap: float | None = None,
    position_bias: Tensor | None = None,
    s_aux: Tensor | None = None,
    **_: Any,
) -> tuple[Tensor, Tensor]:
    groups = query.shape[1] // key.shape[1]
    if groups > 1:
        key, value = key.repeat_interleave(groups, 1), value.repeat_interleave(groups, 1)
    scores = query @ key.transpose(2, 3) * (query.shape[-1] ** -0.5 if scaling is None else scaling)
    if softcap is not None:
        scores = torch.tanh(scores / softcap) * softcap
    if position_bias is not None:
        scores = scores + position_bias
    if (sink := _sink.get()) is not None:
        sink.add(scores)

    logits = scores if attention_mask is None else scores + attention_mask[..., : key.shape[2]]
    if s_aux is not None:  # learnt attention sinks take a share of each row and carry no value
        logits = torch.cat([logits, s_aux.view(1, -1, 1, 1).expand(*logits.shape[:3], 1)], -1)
    weights = logits.softmax(-1, dtype=torch.float32).to(value.dtype)[..., : key.shape[2]]
    if sink is not None:
        sink.add_weights(weights, value)
    return (weights @ value).transpose(1, 2).contiguous(), weights


AttentionInterface.register(IMPLEMENTATION, _recording_attention)
# Without a mask function under the same name, padding and causal masks are silently dropped.
AttentionMaskInterface.register(IMPLEMENTATION, eager_mask)


class _SoftmaxInputs(TorchFunctionMode):
    """Records what enters each attention softmax, for encoders that bypass `AttentionInterface`."""

    def __init__(self, sink: _Sink, pieces: int) -> None:
        super().__init__()
        self._sink = sink
        self._square = (pieces, pieces)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "") == "softmax" and args[0].dim() == 4 and args[0].shape[2:] == self._square:
            self._sink.add(args[0])
            self._sink.add_weights(result, None)
        return result


def capture(
    network: torch.nn.Module,
    ids: Int[Tensor, "sentence piece"],
    mask: Int[Tensor, "sentence piece"],
    *,
    layers: int | None = None,
    at_softmax: bool = False,
) -> list[Float[Tensor, "sentence head piece piece"]]:
    """Each layer's scores in call order. With `layers`, the pass stops once that many are recorded."""
    return _run(network, ids, mask, _Sink(layers, ids.device), at_softmax=at_softmax).layers


def capture_attended(
    network: torch.nn.Module, ids: Tensor, mask: Tensor, *, layers: int | None = None, at_softmax: bool = False
) -> list[Attended]:
    """As `capture`, with each layer's weights and value vectors."""
    return _run(network, ids, mask, _Sink(layers, ids.device, []), at_softmax=at_softmax).attended or []


def _run(network: torch.nn.Module, ids: Tensor, mask: Tensor, sink: _Sink, *, at_softmax: bool) -> _Sink:
    token = _sink.set(None if at_softmax else sink)
    try:
        with (
            torch.no_grad(),
            _SoftmaxInputs(sink, ids.shape[1]) if at_softmax else nullcontext(),
            suppress(_AllLayersSeen),
        ):
            network(input_ids=ids, attention_mask=mask)
    finally:
        _sink.reset(token)
    return sink
