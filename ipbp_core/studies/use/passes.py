"""The use study's two passes: one estimates every cell from gradients, and one really cuts some cells.

With G the gradient of log p(y) with respect to a head's weights A, and A′ the weights after a cut, δ = Σ G·(A′ − A) is
the change in log p(y) to first order. For y drawn from the model's own predictions, KL is about half the mean of δ².
An encoder predicts a random 15% of each sentence's words, masked together.
"""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.attention.alignment import Alignment
from ipbp_core.attention.capture import Cuts, PassPlan
from ipbp_core.attention.language_model import LanguageModel, Prediction, pieces_between, stacked
from ipbp_core.attention.prompts import Prompt, masked_prompt, next_piece_prompt
from ipbp_core.compute.passes import Accumulator, expect, steps
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example
from ipbp_core.evaluation.bootstrap import Bootstrap
from ipbp_core.names import WordPair

_MASKED_SHARE = 0.15

_LARGEST_EXPONENT = 80.0
_ROUNDING = 1e-5  # how far a row of weights can fall short of 1 through rounding alone


@dataclass(frozen=True)
class CutSentence:
    """Labels are given by their index."""

    seed: int
    """It follows from the words, so that nothing random depends on what else is studied."""
    words: int
    alignment: Alignment
    prompt: Prompt
    arcs: dict[int, list[WordPair]]
    matched: dict[int, list[WordPair]]

    @classmethod
    def of(
        cls,
        example: Example,
        labels: Sequence[str],
        model: LanguageModel,
        seed: int,
        pairs: list[WordPair] | None = None,
    ) -> CutSentence:
        """`pairs` are cut in place of the tree's arcs, under the only label."""
        rng = random.Random(repr((seed, example.words)))
        own_seed = rng.getrandbits(62)
        alignment = model.align(example.words)
        prompt = next_piece_prompt(alignment) if model.causal else _with_words_masked(alignment, model.mask_id, rng)
        by_label: dict[str, list[WordPair]] = {}
        for word, (governor, label) in enumerate(zip(example.tree.governors, example.tree.labels, strict=True), 1):
            by_label.setdefault(label, []).append((word, governor))
        by_label = {labels[0]: pairs} if pairs else by_label
        matched = {label: matched_pairs(arcs, example.tree, rng) for label, arcs in by_label.items()}
        return cls(
            own_seed,
            len(example.words),
            alignment,
            prompt,
            {index: by_label[label] for index, label in enumerate(labels) if label in by_label},
            {index: matched[label] for index, label in enumerate(labels) if matched.get(label)},
        )


def _with_words_masked(alignment: Alignment, mask_id: int, rng: random.Random) -> Prompt:
    words = alignment.positions[1:]
    chosen = rng.sample(words, max(1, round(_MASKED_SHARE * len(words))))
    hidden = {position for word in chosen for position in word}
    return masked_prompt(alignment.ids, hidden, hidden, mask_id)


def matched_pairs(arcs: Sequence[WordPair], tree: Tree, rng: random.Random) -> list[WordPair]:
    """For each arc, another pair at the same signed offset that is not an arc either way, if there is one left.

    The arc to ROOT has no offset, so it is matched by another word with ROOT.
    """
    words = range(1, len(tree.governors) + 1)
    taken = {frozenset(pair) for pair in (*enumerate(tree.governors, 1), *arcs)}
    found = []
    for dependent, governor in arcs:
        offset = governor - dependent
        offered = [(x, x + offset) for x in words if x + offset in words] if governor else [(x, 0) for x in words]
        if free := [pair for pair in offered if frozenset(pair) not in taken]:
            found.append(rng.choice(free))
            taken.add(frozenset(found[-1]))
    return found


def cut_batch(
    model: LanguageModel, sentences: Sequence[CutSentence], cells: Sequence[tuple[int, int]]
) -> Float[Tensor, "sentence cell"]:
    """KL(intact ‖ cut) in nats, summed over predicted positions. A cell is a label's index and a head's place."""
    found = torch.zeros(len(sentences), len(cells), dtype=torch.float64)
    intact = model.predict([each.prompt for each in sentences], PassPlan("nothing"))
    logits = intact.logits.split(intact.sizes)
    probabilities = intact.logits.softmax(-1).split(intact.sizes)
    work = [
        (at, cell) for at, each in enumerate(sentences) for cell, (label, _) in enumerate(cells) if label in each.arcs
    ]
    for batch in model.prompt_batches([sentences[at].prompt for at, _ in work], gradients=True):
        chosen = [work[index] for index in batch]
        cuts = Cuts(
            torch.stack([model.head_mask([cells[cell][1]]) for _, cell in chosen]),
            stacked(pieces_between(sentences[at].alignment, sentences[at].arcs[cells[cell][0]]) for at, cell in chosen),
        )
        changed = model.predict([sentences[at].prompt for at, _ in chosen], PassPlan("nothing", edits=[cuts]))
        for (at, cell), after in zip(chosen, changed.logits.split(changed.sizes), strict=True):
            found[at, cell] = _divergence(probabilities[at], after - logits[at])
    return found


def _divergence(probabilities: Float[Tensor, "position vocabulary"], shift: Tensor) -> float:
    """KL = log E[exp(d)] for the logits' shift d less its mean. In this form, a small shift survives float32."""
    shift = (shift - (probabilities * shift).sum(-1, keepdim=True)).clamp_(max=_LARGEST_EXPONENT)
    return float((probabilities * (shift.expm1() - shift)).sum(-1).log1p().sum())


@torch.inference_mode(False)
def estimate_batch(
    model: LanguageModel, sentences: Sequence[CutSentence], labels: int, draws: int
) -> Float[Tensor, "sentence side label head"]:
    """The estimated KL in nats when all of a label's arcs (side 0) or matched pairs (side 1) are cut in one head."""
    estimates = torch.zeros(len(sentences), 2, labels, model.layers * model.heads, dtype=torch.float64)
    with torch.enable_grad():
        prediction = model.predict([each.prompt for each in sentences], PassPlan("attention", gradients=True))
    weights = [layer.weights for layer in prediction.attended]
    probabilities = prediction.logits.detach().softmax(-1)
    all_weights = torch.cat([each.detach().to(model.device) for each in weights], 1)
    cuts = [_CutRows(each, own) for each, own in zip(sentences, all_weights, strict=True)]
    for drawn in _draw(prediction, probabilities, sentences, draws).T:
        # The gradient of log p(y) with respect to the logits is y's indicator less the probabilities.
        slope = probabilities.neg().scatter_add_(1, drawn[:, None], torch.ones_like(probabilities[:, :1]))
        by_layer = torch.autograd.grad(prediction.logits, weights, slope, retain_graph=True)
        gradients = torch.cat([each.to(model.device) for each in by_layer], 1)
        for estimate, cut, own in zip(estimates, cuts, gradients, strict=True):
            estimate[cut.sides, cut.labels] += cut.changes(own).cpu().double().square() / (2 * draws)
    return estimates


def _draw(
    prediction: Prediction, probabilities: Tensor, sentences: Sequence[CutSentence], draws: int
) -> Float[Tensor, "predicted draw"]:
    uniform = torch.cat(
        [
            torch.rand(size, draws, generator=torch.Generator().manual_seed(sentence.seed))
            for size, sentence in zip(prediction.sizes, sentences, strict=True)
        ]
    )
    cumulative = probabilities.cumsum(-1)
    drawn = torch.searchsorted(cumulative, uniform.to(cumulative.device) * cumulative[:, -1:])
    return drawn.clamp(max=probabilities.shape[1] - 1)


class _CutRows:
    """Only the rows of weights in which something is cut can change, so each cut keeps just its A′ − A in those."""

    def __init__(self, sentence: CutSentence, padded: Float[Tensor, "head piece piece"]) -> None:
        cuts = [
            (side, label, pieces_between(sentence.alignment, pairs))
            for side, by_label in enumerate((sentence.arcs, sentence.matched))
            for label, pairs in by_label.items()
        ]
        self.sides = [side for side, _, _ in cuts]
        self.labels = [label for _, label, _ in cuts]
        between: Bool[Tensor, "cut piece piece"] = torch.stack([pieces for _, _, pieces in cuts]).to(padded.device)
        self._pieces = between.shape[1]
        self._cuts, self._rows = between.any(2).nonzero().T
        before = padded[:, self._rows, : self._pieces]
        removed = between[self._cuts, self._rows]
        kept = before.masked_fill(removed, 0)
        # A learnt attention sink takes the rest of a row, and is not cut.
        sink = 1 - before.sum(-1, keepdim=True)
        left = (kept.sum(-1, keepdim=True) + sink.masked_fill(sink < _ROUNDING, 0)).clamp(min=1e-30)
        # What is cut goes to the rest in proportion. Written so, a tiny cut is not lost to rounding.
        cut = before - kept
        self._change = kept / left * cut.sum(-1, keepdim=True) - cut

    def changes(self, gradients: Float[Tensor, "head piece piece"]) -> Float[Tensor, "cut head"]:
        by_row = (gradients[:, self._rows, : self._pieces] * self._change).sum(-1).T
        return by_row.new_zeros(len(self.labels), by_row.shape[1]).index_add_(0, self._cuts, by_row)


class UsePasses:
    """Figures are in nats for each pair cut. Their first axis holds the observed value, and then the resamples'."""

    def __init__(
        self, model: LanguageModel, sentences: Sequence[CutSentence], labels: int, seed: int, *, progress: bool
    ) -> None:
        self._model = model
        self._sentences = sentences
        self._labels = labels
        self._progress = progress
        self._times = Bootstrap(len(sentences), seed).times
        counts = [
            [[len(side.get(label, ())) for label in range(labels)] for side in (each.arcs, each.matched)]
            for each in sentences
        ]
        self._pairs: Float[np.ndarray, "resample side label"] = np.tensordot(self._times, np.array(counts, float), 1)
        self.arcs = self._pairs[0, 0].astype(int)
        self._expected_cutting = 0

    def estimate(self, draws: int, cells_to_come: int) -> tuple[Float[np.ndarray, "resample label head"], np.ndarray]:
        """The estimates for the arcs, and for the pairs that match them."""
        work = [each.words * (1 + draws) if each.arcs else 0 for each in self._sentences]
        # The cells to cut are not chosen yet, so each is taken to be of an average label.
        self._expected_cutting = sum(x.words * cells_to_come * len(x.arcs) // self._labels for x in self._sentences)
        expect(sum(work) + self._expected_cutting)
        shape = (2, self._labels, self._model.layers * self._model.heads)
        sums = self._sum("Estimating", work, shape, partial(estimate_batch, labels=self._labels, draws=draws))
        with np.errstate(invalid="ignore"):
            means = sums / self._pairs[..., None]
        return means[:, 0], means[:, 1]

    def cut(self, cells: Sequence[tuple[int, int]]) -> Float[np.ndarray, "resample cell"]:
        """The real values of cells, each given as a label's index and a head's place."""
        work = [each.words * sum(label in each.arcs for label, _ in cells) for each in self._sentences]
        expect(sum(work) - self._expected_cutting)
        sums = self._sum("Cutting", work, (len(cells),), partial(cut_batch, cells=cells))
        with np.errstate(invalid="ignore"):
            means: np.ndarray = sums / self._pairs[:, 0, [label for label, _ in cells]]
        return means

    def _sum(
        self,
        what: str,
        work: Sequence[int],
        shape: Sequence[int],
        measure: Callable[[LanguageModel, Sequence[CutSentence]], Tensor],
    ) -> np.ndarray:
        """A sentence with no work adds nothing, and is not run."""
        model = self._model
        lengths = {index: len(each.prompt.ids) for index, each in enumerate(self._sentences) if work[index]}
        batches = list(model.batches(lengths))
        total = Accumulator(torch.zeros(len(self._times), *shape, dtype=torch.float64))
        sizes = [sum(work[index] for index in batch) for batch in batches]
        for step in steps(what, sizes, [total], model.identity, show=self._progress):
            measured = measure(model, [self._sentences[index] for index in batches[step]])
            total.tensor += torch.tensordot(torch.from_numpy(self._times[:, batches[step]]).double(), measured, 1)
        return total.tensor.numpy()
