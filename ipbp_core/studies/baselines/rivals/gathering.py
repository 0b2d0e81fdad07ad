"""What the four rivals gather from the training pass, and the parsers that they make of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jaxtyping import Float
from torch import Tensor

from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import Composite, Resumable, announce
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example, count_words
from ipbp_core.decoding.parser import Parser
from ipbp_core.estimation.statistics import Plan
from ipbp_core.evaluation.held_out import Reader
from ipbp_core.names import DecoderName, PiecesName
from ipbp_core.studies.baselines.rivals.ensemble import HeadEnsembles, among_words
from ipbp_core.studies.baselines.rivals.sample import Kept, Sample
from ipbp_core.studies.baselines.rivals.states import StateStatistics
from ipbp_core.studies.baselines.rivals.structural import DECODER, DistanceProbe, best_layer

if TYPE_CHECKING:
    from ipbp_core.attention.alignment import PieceScores

_SEARCH_SENTENCES = 400
_STRUCTURAL_NUMBERS = 160_000_000
_ENSEMBLE_NUMBERS = 60_000_000


@dataclass(frozen=True)
class Inputs:
    """What each rival reads of a sentence. The first row is ROOT's."""

    pieces: PiecesName
    layer: int

    def hidden(self, captured: PieceScores) -> Float[Tensor, "word unit"]:
        assert captured.hidden is not None
        return captured.states_by_word(captured.hidden[self.layer], self.pieces)

    def embeddings(self, captured: PieceScores) -> Float[Tensor, "word unit"]:
        """No piece has seen the others, so a word is their mean in every model."""
        assert captured.embeddings is not None
        return captured.states_by_word(captured.embeddings, "mean")

    def weights(self, captured: PieceScores) -> Float[Tensor, "query key head"]:
        return among_words(captured.weights_by_word())


@dataclass(frozen=True)
class Rival:
    parser: Parser
    reader: Reader
    note: str
    """What it was fitted on, and what was chosen for it."""


class RivalStatistics(Composite):
    """Its scorer must keep the weights and the hidden states. The pilot fixes the layer that is read."""

    def __init__(self, train: Sequence[Example], labels: Sequence[str], seed: int) -> None:
        self._train = train
        self._labels = labels
        self._seed = seed

    def start(self, scorer: Scorer, pilot: Sequence[tuple[PieceScores, Tree]], plan: Plan) -> None:
        announce("Choosing the rivals' layer")
        model = scorer.model
        searched = pilot[:: -(-len(pilot) // _SEARCH_SENTENCES)]

        def at_layer(layer: int) -> list[Kept]:
            return [(Inputs(scorer.pieces, layer).hidden(each), tree) for each, tree in searched]

        self._device = model.device
        layer = best_layer(at_layer, model.total_layers, self._labels, self._seed, model.device)
        self._inputs = Inputs(scorer.pieces, layer)
        self._size = plan.original.features.size
        self._hidden = StateStatistics(self._labels, self._size, model.device)
        self._embeddings = StateStatistics(self._labels, self._size, model.device)
        states = (count_words(self._train) + len(self._train)) * self._inputs.hidden(pilot[0][0]).shape[1]
        self._structural = Sample(self._labels, _STRUCTURAL_NUMBERS / states)
        weights = sum((len(example.words) + 1) ** 2 for example in self._train) * model.layers * model.heads
        self._ensemble = Sample(self._labels, _ENSEMBLE_NUMBERS / weights)

    def update(self, batch: Sequence[tuple[PieceScores, Tree]]) -> None:
        hidden = [(self._inputs.hidden(each), tree) for each, tree in batch]
        self._hidden.update(hidden)
        self._embeddings.update([(self._inputs.embeddings(each), tree) for each, tree in batch])
        for states, tree in hidden:
            self._structural.offer(states, tree)
        for each, tree in batch:
            self._ensemble.offer(self._inputs.weights(each), tree)

    def fit(self, decoder: DecoderName) -> dict[str, Rival]:
        inputs = self._inputs
        labels = self._labels
        probe = DistanceProbe.train(self._structural.sentences, len(labels), self._seed, self._device)
        ensembles = HeadEnsembles.fit(self._ensemble.sentences, labels, decoder, self._device)
        return {
            "structural": Rival(
                Parser(probe, labels, DECODER),
                inputs.hidden,
                f"Layer {inputs.layer}; rank {probe.matrix.shape[1]}; {self._part(self._structural)}.",
            ),
            "hidden-joint": Rival(
                Parser(self._hidden.pooling(), labels, decoder),
                inputs.hidden,
                f"Layer {inputs.layer}; {self._vector(self._hidden)}.",
            ),
            "word-identity": Rival(
                Parser(self._embeddings.pooling(), labels, decoder),
                inputs.embeddings,
                f"Input embeddings; {self._vector(self._embeddings)}.",
            ),
            "head-ensemble": Rival(
                Parser(ensembles, labels, decoder),
                inputs.weights,
                f"{ensembles.labels_used} of {len(labels)} labels; {self._part(self._ensemble)}.",
            ),
        }

    def _part(self, sample: Sample) -> str:
        kept = len(sample.sentences)
        if kept == len(self._train):
            return "all training sentences"
        return f"{kept:,} of {len(self._train):,} training sentences"

    def _vector(self, statistics: StateStatistics) -> str:
        return f"{statistics.features().size} numbers a pair, where joint has {self._size}; all training sentences"

    def _parts(self) -> dict[str, Resumable]:
        return {
            "hidden": self._hidden,
            "embeddings": self._embeddings,
            "structural": self._structural,
            "ensemble": self._ensemble,
        }
