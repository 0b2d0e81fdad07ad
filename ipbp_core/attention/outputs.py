"""Each head's mean output over some sentences, which is what the head gives when it is switched off."""

from collections.abc import Sequence

import torch
from jaxtyping import Bool
from torch import Tensor

from ipbp_core.attention.capture import HeadMeans, PassPlan, Recording, listening
from ipbp_core.attention.model import AttentionModel
from ipbp_core.compute.passes import State


def after_first(is_piece: Bool[Tensor, "sentence piece"]) -> Bool[Tensor, "sentence 1 piece 1"]:
    """The positions at which a head that is off gives its mean: all but each sentence's first."""
    return (is_piece & (torch.arange(is_piece.shape[1], device=is_piece.device) > 0))[:, None, :, None]


class OutputSums:
    """The heads' outputs, summed layer by layer. They stay on the CPU, since not every device has float64."""

    def __init__(self) -> None:
        self._sums: State = {}
        """The count of positions, and each layer's sums under its index. Their sizes are not known before a pass."""

    def add(self, recording: Recording, is_piece: Bool[Tensor, "sentence piece"]) -> None:
        counted = after_first(is_piece)
        sums = {
            str(index): layer.outputs.where(counted.to(layer.outputs.device), 0).sum((0, 2))
            for index, layer in enumerate(recording.attended)
            if layer.outputs is not None
        }
        self._add(sums | {"positions": counted.sum()})

    def merge(self, other: "OutputSums") -> None:
        self._add(other.state())

    def _add(self, sums: State) -> None:
        self._sums = self._sums | {name: x.cpu().double() + self._sums.get(name, 0) for name, x in sums.items()}

    def state(self) -> State:
        return self._sums

    def restore(self, state: State) -> None:
        self._sums = dict(state)

    def means(self) -> HeadMeans:
        """There are none for a model that is read at its softmax, whose heads cannot be switched off either."""
        return tuple((self._sums[str(x)] / self._sums["positions"]).float() for x in range(len(self._sums) - 1))


def mean_outputs(model: AttentionModel, sentences: Sequence[Sequence[str]]) -> HeadMeans:
    """From a pass of their own. Of a sentence that is too long for the model, the start counts."""
    ids = [model.align(words).ids[: model.max_pieces] for words in sentences]
    sums = OutputSums()
    with listening(sums.add):
        for batch in model.batches(dict(enumerate(map(len, ids)))):
            model.run([ids[index] for index in batch], PassPlan("attention", stop_after=model.layers))
    return sums.means()
