"""Carrying out a pass's plan inside the model's attention.

The plan is held in a context variable and no weight is ever changed, so passes that share a model cannot affect each
other.
"""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

import torch
from jaxtyping import Float, Int
from torch import Tensor
from torch.overrides import TorchFunctionMode
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import eager_mask

from ipbp_core.attention.plans import Attended, PassPlan
from ipbp_core.pausing import pause

IMPLEMENTATION = "ipbp"

Access = Literal["interface", "biased mask", "softmax"]
"""How a network's scores are read: through `AttentionInterface`; through it, with a bias for each key that the network
hands over inside its mask, as Falcon does with ALiBi; or at the input of its own softmax, where nothing can be changed.
"""


class _AllLayersSeen(Exception):  # noqa: N818 (a signal, not an error)
    """Ends a forward pass: nothing after the last recorded layer is needed."""


@dataclass
class Recording:
    """What a pass gave, with layers in the order of their calls."""

    scores: list[Float[Tensor, "sentence head piece piece"]] = field(default_factory=list)
    """Scaled query-key products with any position bias, before the mask and the softmax."""
    attended: list[Attended] = field(default_factory=list)
    result: Any = None
    """What the network returned, unless the pass was stopped."""


@dataclass
class _Pass:
    plan: PassPlan
    device: torch.device
    """The scores of layers that are spread over several devices are gathered on this one."""
    access: Access = "interface"
    recording: Recording = field(default_factory=Recording)
    layer: int = 0

    def see_scores(self, scores: Tensor) -> None:
        if self.plan.record != "nothing":
            self.recording.scores.append(scores.detach().to(self.device, torch.float32))
        if self.plan.record == "scores" and self.layer + 1 == self.plan.stop_after:
            raise _AllLayersSeen

    def end_layer(self, attended: Attended) -> None:
        if self.plan.record == "attention":
            self.recording.attended.append(attended)
        if self.plan.watch:
            self.plan.watch(self.layer, attended)
        self.layer += 1
        if self.layer == self.plan.stop_after:
            raise _AllLayersSeen
        pause()

    def cut(self, logits: Float[Tensor, "sentence head piece piece"]) -> Tensor:
        if not (cuts := self.plan.cuts):
            return logits
        chosen = cuts.heads[:, self.layer, :, None, None] & cuts.pairs[:, None]
        return logits.masked_fill(chosen.to(logits.device), -torch.inf)

    def switch_off(self, outputs: Float[Tensor, "sentence head piece value"]) -> Tensor:
        if not (off := self.plan.off):
            return outputs
        after_first = torch.arange(outputs.shape[2], device=outputs.device) > 0
        chosen = off.heads[:, self.layer, :, None].to(outputs.device) & after_first
        return torch.where(chosen[..., None], off.means[self.layer, :, None].to(outputs), outputs)


_current: ContextVar[_Pass | None] = ContextVar("ipbp_pass", default=None)


def _planned_attention(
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
    current = _current.get() or _Pass(PassPlan("nothing"), query.device)
    groups = query.shape[1] // key.shape[1]
    if groups > 1:
        key = key.repeat_interleave(groups, 1)
        value = value.repeat_interleave(groups, 1)
    scores = (query @ key.transpose(2, 3)).mul_(query.shape[-1] ** -0.5 if scaling is None else scaling)
    if softcap is not None:
        scores = torch.tanh(scores / softcap) * softcap
    if position_bias is not None:
        scores = scores + position_bias
    if current.access == "biased mask" and attention_mask is not None:
        current.see_scores(scores + _key_bias(attention_mask[..., : key.shape[2]]))
    else:
        current.see_scores(scores)

    logits = current.cut(scores if attention_mask is None else scores + attention_mask[..., : key.shape[2]])
    if s_aux is not None:  # learnt attention sinks take a share of each row and carry no value
        logits = torch.cat([logits, s_aux.view(1, -1, 1, 1).expand(*logits.shape[:3], 1)], -1)
    weights = logits.softmax(-1, dtype=torch.float32).to(value.dtype)[..., : key.shape[2]]
    if current.plan.gradients and not weights.requires_grad:  # the model is frozen, so the graph starts here
        weights.requires_grad_()
    outputs = weights @ value
    passed_on = current.switch_off(outputs)
    current.end_layer(Attended(weights, value, outputs))
    return passed_on.transpose(1, 2).contiguous(), weights


def _key_bias(mask: Float[Tensor, "sentence head piece piece"]) -> Float[Tensor, "sentence head 1 piece"]:
    """Any query that may see a key shows that key's bias. No query sees the padding, whose scores are never read."""
    return mask.amax(2, keepdim=True)


AttentionInterface.register(IMPLEMENTATION, _planned_attention)
# Without a mask function under the same name, padding and causal masks are silently dropped.
AttentionMaskInterface.register(IMPLEMENTATION, eager_mask)


class _SoftmaxInputs(TorchFunctionMode):
    """Records what enters each attention softmax, for encoders that bypass `AttentionInterface`."""

    def __init__(self, current: _Pass, pieces: int) -> None:
        super().__init__()
        self._current = current
        self._square = (pieces, pieces)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if getattr(func, "__name__", "") == "softmax" and args[0].dim() == 4 and args[0].shape[2:] == self._square:
            self._current.see_scores(args[0])
            self._current.end_layer(Attended(result))
        return result


def keep_predicted_positions(_: torch.nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """A hook for the map onto the vocabulary, which takes a third of a small model's time and most of its memory."""
    current = _current.get()
    if current is None or current.plan.predict_at is None:
        return inputs
    return (inputs[0][current.plan.predict_at.to(inputs[0].device)][None], *inputs[1:])


def capture(
    network: torch.nn.Module,
    ids: Int[Tensor, "sentence piece"],
    mask: Int[Tensor, "sentence piece"],
    plan: PassPlan,
    *,
    access: Access = "interface",
) -> Recording:
    """Run the network under the plan."""
    current = _Pass(plan, ids.device, access)
    at_softmax = access == "softmax"
    wanted = {"output_hidden_states": True} if plan.hidden else {}
    token = _current.set(None if at_softmax else current)
    try:
        with (
            torch.set_grad_enabled(plan.gradients),
            _SoftmaxInputs(current, ids.shape[1]) if at_softmax else nullcontext(),
            suppress(_AllLayersSeen),
        ):
            current.recording.result = network(input_ids=ids, attention_mask=mask, **wanted)
    finally:
        _current.reset(token)
    return current.recording
