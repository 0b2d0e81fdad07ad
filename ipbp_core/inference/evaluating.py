"""A probe on a gold treebank: its scores beside the controls, and what it made of each sentence."""

from ipbp_core.attention.runnable import describe, runnable
from ipbp_core.corpus.treebank import Files, read_treebank
from ipbp_core.errors import require_choice
from ipbp_core.evaluation.accuracy import Outcome, score
from ipbp_core.evaluation.held_out import predict, score_model_free_controls
from ipbp_core.evaluation.strongest import Strongest
from ipbp_core.inference.inspection import Inspection, ScoredSentence
from ipbp_core.inference.results import Evaluation
from ipbp_core.inference.runtime import Runtime
from ipbp_core.options import DECODERS, DecoderName
from ipbp_core.pooling.choice import Method


class Trial:
    """Each of its two methods makes one pass of the model."""

    def __init__(
        self, runtime: Runtime, treebank: Files, method: Method, decoder: DecoderName, *, strict: bool, progress: bool
    ) -> None:
        require_choice("decoder", decoder, DECODERS)
        self._runtime, self._method, self._decoder = runtime, method, decoder
        gold = read_treebank(treebank, runtime.context.settings, strict=strict)
        self._scorer = runtime.scorer(progress=progress)
        self._gold = runnable(gold, self._scorer.model, strict=strict)

    def evaluate(self, probe: str) -> Evaluation:
        return self._evaluation(probe, self._outcomes(None))

    def inspect(self, probe: str) -> Inspection:
        examples, model = self._gold.examples, self._runtime.record.model
        strongest = Strongest(examples, model.layers * model.heads)
        outcomes = self._outcomes(strongest)
        sentences = (ScoredSentence.of(at, *pair) for at, pair in enumerate(zip(examples, outcomes, strict=True), 1))
        evaluation = self._evaluation(probe, outcomes)
        return Inspection(evaluation=evaluation, model=model, sentences=tuple(sentences), strongest=strongest.entries())

    def _outcomes(self, strongest: Strongest | None) -> list[Outcome]:
        record, name, examples = self._runtime.record, self._method.pooling, self._gold.examples
        poolings, labels = {name: self._runtime.pooling(self._method)}, record.label_names
        found = predict(
            self._scorer, examples, poolings, [self._decoder], labels, record.temperature, "Evaluating", strongest
        )
        return found.outcomes((name, self._decoder))

    def _evaluation(self, probe: str, outcomes: list[Outcome]) -> Evaluation:
        record, positions = self._runtime.record, self._runtime.positions
        controls = score_model_free_controls(self._gold.examples, positions, [self._decoder], record.label_names)
        accuracy, precision = score(outcomes, self._method.pooling, self._decoder), self._scorer.model.precision
        return Evaluation.beside_controls(
            accuracy, controls, describe(self._gold), probe, record, self._method, precision
        )
