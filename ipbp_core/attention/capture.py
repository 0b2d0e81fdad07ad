"""One forward pass: a plan of what it records and edits, and the attention that carries the plan out.

The plan is held in a context variable and no weight is ever changed, so passes that share a model cannot affect each
other.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import torch
from jaxtyping import Bool, Float, Int
from torch import Tensor
from torch.overrides import TorchFunctionMode

from ipbp_core.pausing import pause

_IMPLEMENTATION = "ipbp"
_MASKED = -9_000  # a mask adds at most −10,000 to a score that it hides

Access = Literal["interface", "biased mask", "softmax"]
"""How a network's scores are read: through `AttentionInterface`; through it, with a bias for each key that the network
hands over inside its mask, as Falcon does with ALiBi; or at the input of its own softmax, where nothing can be changed.
"""

HeadMeans = tuple[Float[Tensor, "head value"], ...]
"""Each head's mean output, for each layer that attends. The size of a value can differ from layer to layer."""


@dataclass(frozen=True)
class Attended:
    """What follows one layer's softmax. A model that is read at its softmax gives only the weights."""

    weights: Float[Tensor, "sentence head piece piece"]
    values: Float[Tensor, "sentence head piece value"] | None = None
    outputs: Float[Tensor, "sentence head piece value"] | None = None


def shares_of(weights: Float[Tensor, "... query key"]) -> Float[Tensor, "... query key"]:
    """The weights, with each row summing to 1: what a learnt attention sink took counts with the first position."""
    return torch.cat([1 - weights[..., 1:].sum(-1, keepdim=True), weights[..., 1:]], -1)


class Edit:
    """What a pass does to each layer's tensors. A subclass overrides the step that it changes or watches."""

    def before_softmax(self, layer: int, logits: Float[Tensor, "sentence head piece piece"]) -> Tensor:
        """`logits` are the scores with the mask added."""
        return logits

    def after_softmax(self, layer: int, attended: Attended) -> Attended:
        """The model goes on with the outputs of what this returns."""
        return attended


@dataclass(frozen=True)
class Cuts(Edit):
    """In the chosen heads, the scores of the chosen pairs become −∞."""

    heads: Bool[Tensor, "sentence layer head"]
    pairs: Bool[Tensor, "sentence piece piece"]

    def before_softmax(self, layer: int, logits: Float[Tensor, "sentence head piece piece"]) -> Tensor:
        chosen = self.heads[:, layer, :, None, None] & self.pairs[:, None]
        return logits.masked_fill(chosen.to(logits.device), -torch.inf)


@dataclass(frozen=True)
class HeadsOff(Edit):
    """A head that is off gives its mean output at every position but the first."""

    heads: Bool[Tensor, "sentence layer head"]
    means: HeadMeans

    def after_softmax(self, layer: int, attended: Attended) -> Attended:
        outputs = attended.outputs
        assert outputs is not None
        after_first = torch.arange(outputs.shape[2], device=outputs.device) > 0
        chosen = self.heads[:, layer, :, None].to(outputs.device) & after_first
        return replace(
            attended, outputs=torch.where(chosen[..., None], self.means[layer][:, None].to(outputs), outputs)
        )


@dataclass(frozen=True)
class FlowsOff(Edit):
    """Where a chosen query reads a chosen key, it gets the head's mean output in place of that key's value."""

    flows: Bool[Tensor, "sentence layer head piece piece"]
    means: HeadMeans

    def after_softmax(self, layer: int, attended: Attended) -> Attended:
        weights, values, outputs = attended.weights, attended.values, attended.outputs
        assert values is not None
        assert outputs is not None
        chosen = self.flows[:, layer].to(outputs.device)
        filled = (shares_of(weights) * chosen).sum(-1, keepdim=True) * self.means[layer][:, None].to(outputs)
        return replace(attended, outputs=outputs - (weights * chosen) @ values + filled)


@dataclass(frozen=True)
class PassPlan:
    record: Literal["nothing", "scores", "attention"] = "scores"
    """`attention` is the scores and all that follows them in a head: weights, values and outputs."""
    stop_after: int | None = None
    """The pass ends once this many layers are recorded."""
    hidden: bool = False
    """Whether the result holds every layer's hidden states. A pass that is stopped has no result."""
    edits: Sequence[Edit] = ()
    """Each is applied in turn to every layer. What is recorded of a layer comes before `after_softmax`."""
    predict_at: Bool[Tensor, "sentence piece"] | None = None
    """The only positions that a language-model head is run on."""
    positions: Int[Tensor, "sentence piece"] | None = None
    """The place that the model is told each piece has, if that is not its place in the row."""
    gradients: bool = False
    """Whether the result can be differentiated with respect to the recorded weights and outputs."""


class _AllLayersSeen(Exception):  # noqa: N818 (a signal, not an error)
    """Ends a forward pass: nothing after the last recorded layer is needed."""


@dataclass
class Recording:
    """What a pass gave, with layers in the order of their calls."""

    scores: list[Float[Tensor, "sentence head piece piece"]] = field(default_factory=list)
    """Scaled query-key products with any position bias, before the mask and the softmax."""
    masks: list[Float[Tensor, "sentence head piece piece"] | None] = field(default_factory=list)
    """What the model added to those scores. An axis along which it is the same has size 1."""
    attended: list[Attended] = field(default_factory=list)
    result: Any = None
    """What the network returned, unless the pass was stopped."""

    def hidden_by_masks(
        self, pairs: Bool[Tensor, "sentence piece piece"]
    ) -> Bool[Tensor, "sentence layer piece piece"]:
        """Those of `pairs` whose scores each layer's mask hides."""
        none = torch.zeros_like(pairs)
        return torch.stack([none if x is None else pairs & (x < _MASKED).any(1).to(pairs) for x in self.masks], 1)


@dataclass
class _Pass:
    plan: PassPlan
    device: torch.device
    """The scores of layers that are spread over several devices are gathered on this one."""
    access: Access = "interface"
    recording: Recording = field(default_factory=Recording)
    layer: int = 0

    def see_scores(self, scores: Tensor, mask: Tensor | None = None) -> None:
        if self.plan.record != "nothing":
            self.recording.scores.append(scores.detach().to(self.device, torch.float32))
            self.recording.masks.append(mask)
        if self.plan.record == "scores" and self.layer + 1 == self.plan.stop_after:
            raise _AllLayersSeen

    def end_layer(self, attended: Attended) -> Attended:
        if self.plan.record == "attention":
            self.recording.attended.append(attended)
        for edit in self.plan.edits:
            attended = edit.after_softmax(self.layer, attended)
        self.layer += 1
        if self.layer == self.plan.stop_after:
            raise _AllLayersSeen
        pause()
        return attended


Listener = Callable[[Recording, Bool[Tensor, "sentence piece"]], None]
"""It is given what a pass recorded, and which of its positions are not padding."""

_current: ContextVar[_Pass | None] = ContextVar("ipbp_pass", default=None)
_listener: ContextVar[Listener | None] = ContextVar("ipbp_listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Every pass that this thread finishes within the block is also shown to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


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
    mask = None if attention_mask is None else attention_mask[..., : key.shape[2]]
    logits = scores if mask is None else scores + mask
    if current.access == "biased mask" and mask is not None:
        # Any query that may see a key shows that key's bias. No query sees the padding, whose scores are never read.
        scores = scores + mask.amax(2, keepdim=True)
    current.see_scores(scores, mask)
    for edit in current.plan.edits:
        logits = edit.before_softmax(current.layer, logits)
    if s_aux is not None:  # learnt attention sinks take a share of each row and carry no value
        logits = torch.cat([logits, s_aux.view(1, -1, 1, 1).expand(*logits.shape[:3], 1)], -1)
    weights = logits.softmax(-1, dtype=torch.float32).to(value.dtype)[..., : key.shape[2]]
    if current.plan.gradients and not weights.requires_grad:  # the model is frozen, so the graph starts here
        weights.requires_grad_()
    outputs = current.end_layer(Attended(weights, value, weights @ value)).outputs
    assert outputs is not None
    return outputs.transpose(1, 2).contiguous(), weights


def take_over_attention(network: Any) -> None:
    """From now on the network's attention follows the plan of the pass that it is in."""
    from transformers import AttentionInterface, AttentionMaskInterface
    from transformers.masking_utils import eager_mask

    from ipbp_core.models.network import exclusively

    with exclusively():
        AttentionInterface.register(_IMPLEMENTATION, _planned_attention)
        # Without a mask function under the same name, padding and causal masks are silently dropped.
        AttentionMaskInterface.register(_IMPLEMENTATION, eager_mask)
        network.set_attn_implementation(_IMPLEMENTATION)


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
    wanted: dict[str, Any] = {"output_hidden_states": True} if plan.hidden else {}
    if plan.positions is not None:
        wanted["position_ids"] = plan.positions.to(ids.device)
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
    if listener := _listener.get():
        listener(current.recording, mask.bool())
    return current.recording
