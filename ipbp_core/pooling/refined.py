"""Refined pooling: the joint densities' odds, then a linear correction, then the counted grammar of labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import torch
from jaxtyping import Float, Int
from torch import Tensor

from ipbp_core.compute.devices import for_float64
from ipbp_core.estimation.correction import Contest
from ipbp_core.estimation.estimates import Refinement
from ipbp_core.estimation.features import ReadSentence
from ipbp_core.estimation.grammar import lifts, lifts_of_each
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.pooling.arcs import Arcs
from ipbp_core.pooling.bands import Band, log_sum
from ipbp_core.pooling.grammar import grammar_messages
from ipbp_core.pooling.joint import FAR_GOVERNORS, NEAR_GOVERNORS, JointPooling
from ipbp_core.pooling.protocol import IMPOSSIBLE, as_table
from ipbp_core.scores import ArcScores, AttentionScores, Pairs, View
from ipbp_core.tables.layout import BANDS, NO_ARC_KINDS, ROOT_BAND

_LEAST_FAR_GOVERNORS = 6
_WORDS_PER_FAR_GOVERNOR = 5
_INPUT_FLOOR = -4
_SOFT_FLOOR = -12
_LEAST_SHARE = 1e-3
_GRAMMAR_POWER = 0.25
_RIVALS = 6
_RIVAL_MARGIN = 6
_LARGEST = 1e4  # float16 can hold it


@dataclass(frozen=True)
class Scored:
    """What the densities make of a batch's arcs."""

    arcs: Arcs
    vectors: Float[Tensor, "arc feature"]
    odds: Float[Tensor, "arc component"]
    """Of each label and each kind of no-arc against all no-arcs, as tempered logs."""
    dialects: Int[Tensor, " node"] | None = None

    @property
    def cells(self) -> Int[Tensor, " arc"]:
        """As `Correction.by_cell` numbers them."""
        return (
            self.arcs.bands if self.dialects is None else BANDS * self.dialects[self.arcs.dependents] + self.arcs.bands
        )


class RefinedPooling(JointPooling):
    """A label's score is its log probability among all of the word's governors and labels."""

    def __init__(
        self, densities: JointDensities, refinement: Refinement, device: torch.device, dtype: torch.dtype, view: View
    ) -> None:
        labels = refinement.transitions.shape[1]
        super().__init__(densities, labels, device, dtype, view)
        self.explanation += " The correction's view of the other arcs, and the grammar's, are held as they are."
        self._reader = densities.features.to(device)
        self._device = device = for_float64(device)
        # Joint pooling's own temperature is within 10% of this for every bundled model, and the correction rescales it.
        self._temperature = densities.features.size**0.5
        correction = refinement.correction
        self._correction = correction and (float(correction.scale), correction.by_cell().to(device))
        dialects = refinement.dialects
        self._dialect_of = dialects and dialects.discriminant.to(self._whitening.device)
        self._dialects = len(dialects.transitions) if dialects else 1
        grammar = lifts_of_each(dialects.transitions) if dialects else lifts(refinement.transitions)
        self._grammar = (grammar**_GRAMMAR_POWER).to(device)
        is_root = torch.arange(labels) == refinement.root
        self._allowed = ((torch.arange(BANDS) == ROOT_BAND)[:, None] == is_root).to(device)

    def arc_scores(self, batch: Sequence[AttentionScores]) -> list[ArcScores]:
        return self.of_sentences(list(map(self._read, batch)))

    def of_sentences(self, sentences: Sequence[ReadSentence]) -> list[ArcScores]:
        """For a caller that has already read the sentences with this pooling's features."""
        pairs = list(map(self._likeliest, sentences))
        scores = self._refined(self._scored(sentences, pairs)).to(self._whitening.device)
        words = [len(each.words) - 1 for each in sentences]
        return list(map(as_table, scores.split([len(each.governors) for each in pairs]), pairs, words))

    def arc(self, scores: AttentionScores, dependent: int, governor: int) -> Float[Tensor, " label"]:
        return self._refined(self._with_arc(scores, dependent, governor))[0].to(scores.device)

    def over_labels(self, arcs: Float[Tensor, "... label"]) -> Float[Tensor, "..."]:
        """Uncorrected evidence is spread too evenly over labels, and its sum would favour arcs that fit many badly."""
        return log_sum(arcs) if self._correction else arcs.amax(-1)

    def _read(self, scores: AttentionScores) -> ReadSentence:
        return self._reader.read(self._view(scores))

    def _likeliest(self, sentence: ReadSentence) -> Pairs:
        words = len(sentence.words) - 1
        far = min(max(_LEAST_FAR_GOVERNORS, words // _WORDS_PER_FAR_GOVERNOR), FAR_GOVERNORS)
        return (
            self._shortlist(sentence, far) if words > NEAR_GOVERNORS + far else Pairs.of(words, sentence.words.device)
        )

    def _with_arc(self, scores: AttentionScores, dependent: int, governor: int) -> Scored:
        """This arc, and then the rest of the sentence's shortlist."""
        sentence = self._read(scores)
        pairs = self._likeliest(sentence)
        ends = torch.stack([pairs.dependents, pairs.governors], 1)
        wanted = ends.new_tensor([[dependent, governor]])
        ends = torch.cat([wanted, ends[(ends != wanted).any(1)]])
        return self._scored([sentence], [Pairs(*ends.T)])

    def _scored(self, sentences: Sequence[ReadSentence], pairs: Sequence[Pairs]) -> Scored:
        arcs = Arcs.of(pairs, [len(each.words) - 1 for each in sentences], self._device)
        vectors = torch.cat(list(map(ReadSentence.vectors, sentences, pairs)))
        odds = self._by_band(Band.component_odds, self._labels + len(NO_ARC_KINDS), vectors, arcs.bands)
        dialects = None
        if self._dialect_of:
            evidence = self._dialect_of(torch.stack([each.descriptions[1:].mean(0) for each in sentences]))
            dialects = self._by_node(evidence.argmax(1), sentences)
        return Scored(arcs, vectors.to(self._device), odds.to(self._device) / self._temperature, dialects)

    def _by_node(self, values: Int[Tensor, " sentence"], sentences: Sequence[ReadSentence]) -> Int[Tensor, " node"]:
        sizes = torch.tensor([len(each.words) for each in sentences], device=self._device)
        return values.to(self._device).repeat_interleave(sizes)

    def _refined(self, scored: Scored) -> Float[Tensor, "arc label"]:
        scores = self._corrected(scored)
        arcs = scored.arcs
        return arcs.log_shares(scores + grammar_messages(arcs, arcs.shares(scores), self._grammar, scored.dialects))

    def _corrected(self, scored: Scored) -> Float[Tensor, "arc label"]:
        bands = scored.arcs.bands
        scores = self._evidence(scored.odds)
        if self._correction:
            scale, weights = self._correction
            inputs = torch.cat([*self._own_inputs(scored.vectors, scored.odds), *self._other_inputs(scored)], 1)
            scores = scale * scores
            cells = scored.cells
            by_cell = cells.argsort(stable=True).split(cells.bincount().tolist())
            for rows, matrix in zip(by_cell, weights, strict=False):
                if len(rows):
                    scores.index_add_(0, rows, inputs.index_select(0, rows) @ matrix)
        return scores.masked_fill(~self._allowed[bands], IMPOSSIBLE)

    def _evidence(self, odds: Float[Tensor, "arc component"]) -> Float[Tensor, "arc label"]:
        """Very low odds keep their order, but one gross error among them cannot steer the correction."""
        own = odds[:, : self._labels]
        return own.clamp(min=_SOFT_FLOOR) - (_SOFT_FLOOR - own).clamp(min=0).log1p()

    def _own_inputs(self, vectors: Tensor, odds: Tensor) -> list[Tensor]:
        evidence = self._evidence(odds)
        return [vectors, odds.clamp(min=_INPUT_FLOOR), evidence.softmax(1), log_sum(evidence)[:, None]]

    def _other_inputs(self, scored: Scored) -> list[Tensor]:
        """Those that depend on the sentence's other arcs, and the constant."""
        shares = self._shares(scored)
        share = shares.sum(1, keepdim=True)
        return [share, (share + _LEAST_SHARE).log(), *scored.arcs.surroundings(shares), torch.ones_like(share)]

    def _shares(self, scored: Scored) -> Float[Tensor, "arc label"]:
        arcs = scored.arcs
        return arcs.shares(self._evidence(scored.odds).masked_fill(~self._allowed[arcs.bands], IMPOSSIBLE))

    def _scorer_of(self, scores: AttentionScores, pair: Pairs) -> Callable[[Tensor], Tensor]:
        scored = self._with_arc(scores, int(pair.dependents), int(pair.governors))
        band, cell = int(pair.bands), int(scored.cells[0])

        def moving(vectors: Tensor) -> Tensor:
            odds = self._bands[band].component_odds(vectors @ self._whitening.T).to(self._device) / self._temperature
            if not self._correction:
                return self._evidence(odds)
            scale, weights = self._correction
            inputs = torch.cat(self._own_inputs(vectors.to(self._device), odds), 1)
            return scale * self._evidence(odds) + inputs @ weights[cell, : inputs.shape[1]]

        held = self._refined(scored)[0] - moving(scored.vectors[:1].to(scores.device))
        return lambda vectors: moving(vectors) + held

    def contest(
        self, batch: Sequence[AttentionScores], gold: Int[Tensor, "2 word"], dialects: Sequence[int] = ()
    ) -> Contest:
        """What a correction is fitted on, given the governors and labels of words that the densities have not seen.

        A word whose gold arc is not among its likeliest is left out. To add that arc would teach that unlikely arcs
        are right. `dialects` has each sentence's treebank.
        """
        sentences = list(map(self._read, batch))
        pairs = list(map(self._likeliest, sentences))
        scored = self._scored(sentences, pairs)
        if dialects:
            scored = replace(scored, dialects=self._by_node(torch.tensor(dialects), sentences))
        arcs, cells = scored.arcs, scored.cells
        words = arcs.dependents.unique(return_inverse=True)[1]
        governors, labels = gold.to(self._device)[:, words]
        is_gold = torch.cat([each.governors for each in pairs]).to(self._device) == governors

        odds = log_sum(self._evidence(scored.odds))
        order = odds.argsort(descending=True, stable=True)
        order = order[words[order].argsort(stable=True)]
        firsts = torch.searchsorted(words[order], words[order])
        is_near = odds[order] > odds[order[firsts]] - _RIVAL_MARGIN
        rows = order[is_near & (torch.arange(len(order), device=self._device) - firsts < _RIVALS)]
        rows = rows[torch.isin(words[rows], words[rows[is_gold[rows]]])]
        rows = rows[cells[rows].argsort(stable=True)]

        inputs = [*self._own_inputs(scored.vectors, scored.odds), *self._other_inputs(scored)]
        right = is_gold[rows].nonzero()[:, 0]
        parts = (
            torch.cat([each[rows] for each in inputs], 1).clamp(-_LARGEST, _LARGEST).half(),
            self._evidence(scored.odds[rows]).half(),
            self._allowed.repeat(self._dialects, 1),
            cells[rows].bincount(minlength=self._dialects * len(self._allowed)),
            words[rows].unique(return_inverse=True)[1],
            torch.stack([right, labels[rows][right]]),
        )
        return Contest(*(each.cpu() for each in parts))
