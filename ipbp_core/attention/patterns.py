"""Attention after the softmax: as weights, as Kobayashi's norms, and with a word masked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.attention.alignment import Alignment, PieceScores, piece_shares
from ipbp_core.attention.capture import Attended, Edit, PassPlan
from ipbp_core.attention.model import AttentionModel
from ipbp_core.compute.devices import for_float64, when_out_of_memory
from ipbp_core.errors import ModelError


@dataclass(frozen=True)
class Pattern:
    """One pass over one sentence."""

    scores: Float[Tensor, "head piece piece"]
    rows: Float[Tensor, "kind head piece piece"]
    """The weights α, then if the model allows the norms ‖α·f(x)‖. In both, each query's row sums to 1."""
    causal: bool
    beyond_window: Bool[Tensor, "layer piece piece"] | None

    def piece_scores(self, members: Float[Tensor, "word piece"]) -> PieceScores:
        return PieceScores(self.scores, members, causal=self.causal, beyond_window=self.beyond_window)

    def between_words(
        self, members: Float[Tensor, "word piece"], word: int, *, toward: bool
    ) -> Float[Tensor, "kind head word"]:
        """Each word's attention to `word`, or `word`'s to each: summed over keys' pieces, averaged over queries'."""
        shares = piece_shares(members)
        return self.rows @ members[word] @ shares.T if toward else shares[word] @ self.rows @ members.T


class PatternReader:
    def __init__(self, model: AttentionModel) -> None:
        self.model = model
        self.projections = _output_projections(model)
        """Each layer's `[head, value, hidden]`: f(x) is a head's value vector times its slice. None if not found."""
        # With W' = QR, the norm of vW is that of Rv, and R is as small as one head.
        self._factors = self.projections and [_triangle(each.mT) for each in self.projections]

    def masked(self, alignment: Alignment, word: int) -> tuple[int, ...]:
        hidden = alignment.positions[word]
        return tuple(self.model.mask_id if at in hidden else piece for at, piece in enumerate(alignment.ids))

    def run(self, batch: Sequence[Sequence[int]]) -> list[Pattern]:
        model = self.model
        if model.ignores_padding:
            return model.within_memory(self._run, batch)
        found: dict[int, Pattern] = {}
        for alike in model.batches(dict(enumerate(map(len, batch)))):
            found |= zip(alike, model.within_memory(self._run, [batch[index] for index in alike]), strict=True)
        return [found[index] for index in range(len(batch))]

    def _run(self, batch: Sequence[Sequence[int]]) -> list[Pattern]:
        model = self.model
        recording = model.run(batch, PassPlan("attention", stop_after=model.layers))
        scores = torch.cat(recording.scores, 1)
        rows = torch.cat([self._rows(index, layer) for index, layer in enumerate(recording.attended)], 2)
        beyond = model.beyond_window(batch, recording)
        found = []
        for at, size in enumerate(map(len, batch)):
            own = (at, ..., slice(size), slice(size))
            found.append(Pattern(scores[own], rows[own], model.causal, None if beyond is None else beyond[own]))
        self._require_finite(torch.stack([each.rows.sum() for each in found]))
        return found

    def _rows(self, index: int, layer: Attended) -> Float[Tensor, "sentence kind head piece piece"]:
        kinds = [layer.weights]
        if self._factors and layer.values is not None:
            norms = layer.weights * (layer.values @ self._factors[index].mT).norm(dim=-1)[:, :, None]
            kinds.append(norms.div_(norms.sum(-1, keepdim=True).clamp(min=1e-30)))
        return torch.stack(kinds, 1).to(self.model.device, torch.float32)

    def _require_finite(self, values: Tensor) -> None:
        if not values.isfinite().all():
            raise ModelError(f"{self.model.name} gave attention that is not finite. Its weights may be damaged.")

    def movement(
        self, plain: Pattern, masked: Pattern, members: Float[Tensor, "word piece"], word: int
    ) -> Float[Tensor, "kind head word"]:
        """How far each word's row moves when `word` is masked: total variation, averaged over its pieces."""
        return self._by_word(_variation(plain.rows, masked.rows), members, word)

    def movement_by_layer(
        self, alignment: Alignment, members: Float[Tensor, "word piece"], word: int
    ) -> Float[Tensor, "kind head word"]:
        """This gives the same as `movement`, with the patterns of only one layer in memory at a time."""
        variations = _Variations(self._rows)
        plan = PassPlan("nothing", stop_after=self.model.layers, edits=[variations])
        with when_out_of_memory(self.model.too_much(alignment.ids)):
            self.model.run([alignment.ids, self.masked(alignment, word)], plan)
        moved = torch.cat(variations.layers, 1)
        self._require_finite(moved)
        return self._by_word(moved, members, word)

    def _by_word(self, moved: Float[Tensor, "kind head piece"], members: Tensor, word: int) -> Tensor:
        if self.model.causal:  # earlier words cannot move, and rounding must not break their tie
            moved = moved * (members[word].cumsum(0) > 0)
        return moved @ piece_shares(members).T


class _Variations(Edit):
    """Changes nothing. It notes how far the rows of a batch's two sentences differ in each layer."""

    def __init__(self, rows: Callable[[int, Attended], Tensor]) -> None:
        self._rows = rows
        self.layers: list[Float[Tensor, "kind head piece"]] = []

    def after_softmax(self, layer: int, attended: Attended) -> Attended:
        self.layers.append(_variation(*self._rows(layer, attended)))
        return attended


def _variation(one: Tensor, other: Tensor) -> Tensor:
    return (one - other).abs_().sum(-1) / 2


def _triangle(matrices: Tensor) -> Tensor:
    """The R of each matrix's QR factorisation. Older versions of torch have none for MPS."""
    factors: Tensor = torch.linalg.qr(matrices.to(for_float64(matrices.device)), mode="r").R
    return factors.to(matrices.device)


def _output_projections(model: AttentionModel) -> list[Tensor] | None:
    """Found by what they are given, not by name: each is the linear map whose input is its layer's attention output."""
    if model.access == "softmax":
        return None
    calls: list[tuple[torch.nn.Module, Tensor]] = []
    maps = [each for each in model.network.modules() if getattr(_weight_held(each), "ndim", 0) == 2]

    def note(module: torch.nn.Module, inputs: tuple[object, ...]) -> None:
        if inputs and isinstance(inputs[0], Tensor):  # the table of positions in Pegasus and Marian is given a shape
            calls.append((module, inputs[0]))

    # Another thread's passes may be recorded too, but they cannot match this one's outputs.
    hooks = [each.register_forward_pre_hook(note) for each in maps]
    try:
        layers = model.run([model.check_ids], PassPlan("attention")).attended
    finally:
        for hook in hooks:
            hook.remove()
    found = [_projection(layer, calls) for layer in layers]
    return None if any(each is None for each in found) else [each for each in found if each is not None]


def _weight_held(module: torch.nn.Module) -> object:
    return module.packed if hasattr(module, "packed") else getattr(module, "weight", None)


def _projection(layer: Attended, calls: Sequence[tuple[torch.nn.Module, Tensor]]) -> Tensor | None:
    if layer.outputs is None:
        return None
    output = layer.outputs.transpose(1, 2).flatten(2)
    for module, given in calls:
        if (
            given.shape == output.shape
            and given.dtype == output.dtype
            and torch.allclose(given.to(output), output, atol=1e-6)
        ):
            if (weight := cast(Tensor, module.weight)).is_meta:  # accelerate keeps it off the device
                return None
            # torch's Linear stores [output, input], and GPT-2's Conv1D the reverse.
            matrix = weight.T if isinstance(module, torch.nn.Linear) else weight
            return matrix.to(output).reshape(layer.outputs.shape[1], -1, matrix.shape[1])
    return None
