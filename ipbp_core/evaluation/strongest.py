"""For every class and head, the pairs of words with the highest scores."""

from collections.abc import Sequence

import torch

from ipbp_core.compute.passes import InPlace, State
from ipbp_core.corpus.treebank import Example
from ipbp_core.estimation.classes import pair_classes
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import NO_ARC, STRONGEST_KEPT, ScoresName, StrongEntry
from ipbp_core.scores import TRANSPOSED, Batch, Pairs, View, pair_scores


class Strongest(InPlace):
    """Classes are the examples' own labels without subtypes. A word's score for ROOT counts only if it is the root."""

    def __init__(self, examples: Sequence[Example], heads: int, view: View) -> None:
        self._view = view
        self._trees = [example.tree.without_subtypes() for example in examples]
        self._labels = sorted({label for tree in self._trees for label in tree.labels})
        self._scores = torch.full((len(self._labels) + 1, STRONGEST_KEPT, heads), -torch.inf)
        self._places = torch.zeros(*self._scores.shape, 3, dtype=torch.int64)

    def update(self, batch: Batch) -> None:
        parts = []
        for index, scores in zip(*batch, strict=True):
            pairs = Pairs.of(len(scores) - 1)
            places = torch.stack([torch.full_like(pairs.governors, index), pairs.dependents, pairs.governors], 1)
            parts.append(
                (pair_scores(self._view(scores)), places, pair_classes(self._trees[index], pairs, self._labels))
            )
        scores, places, classes = map(torch.cat, zip(*parts, strict=True))
        scores = scores.cpu()
        counted = (classes < len(self._labels)) | (places[:, 2] > 0)
        heads = torch.arange(scores.shape[1])
        for cls in classes[counted].unique().tolist():
            chosen = counted & (classes == cls)
            self._scores[cls], rows = torch.cat([self._scores[cls], scores[chosen]]).topk(STRONGEST_KEPT, 0)
            old = self._places[cls][rows.clamp(max=STRONGEST_KEPT - 1), heads]
            new = places[chosen][(rows - STRONGEST_KEPT).clamp(min=0)]
            self._places[cls] = torch.where(rows[..., None] < STRONGEST_KEPT, old, new)

    def entries(self) -> dict[str, list[list[StrongEntry]]]:
        """By class, then head, highest first."""
        scores = self._scores.mT.double().round(decimals=3).tolist()
        places = self._places.transpose(1, 2).tolist()
        return {
            name: [
                [(*place, score) for place, score in zip(*head, strict=True) if score > -torch.inf]
                for head in zip(places[cls], scores[cls], strict=True)
            ]
            for cls, name in enumerate([*self._labels, NO_ARC])
        }

    def state(self) -> State:
        return {"scores": self._scores, "places": self._places}


def both_ways(examples: Sequence[Example], model: ModelRecord, kind: ScoresName) -> list[Strongest]:
    """For the paper's orientation, and then for a causal model's visible scores or an encoder's transposed ones."""
    views = [View(), View("visible", kind == "centred") if model.causal else TRANSPOSED]
    return [Strongest(examples, model.layers * model.heads, view) for view in views]
