"""A probe on a gold treebank: its scores beside the controls, and what it made of each sentence."""

from collections.abc import Sequence

from ipbp_core.attention.runnable import describe, runnable
from ipbp_core.corpus.labels import spelled_as, warn_of_unknown_labels
from ipbp_core.corpus.treebank import Files, read_treebank
from ipbp_core.evaluation.accuracy import Outcome, score
from ipbp_core.evaluation.held_out import predict, score_model_free_controls
from ipbp_core.evaluation.strongest import Strongest
from ipbp_core.inference.evaluation_result import Evaluation
from ipbp_core.inference.inspection import Inspection, ScoredSentence
from ipbp_core.inference.runtime import Runtime
from ipbp_core.options import DecoderName
from ipbp_core.pooling.method import Method
from ipbp_core.scores import View


class Evaluator:
    """Each of its two public methods makes one pass of the model."""

    def __init__(
        self, runtime: Runtime, treebank: Files, method: Method, decoder: DecoderName, *, strict: bool, progress: bool
    ) -> None:
        self._runtime = runtime
        self._method = method
        runtime.record.require_orientation(method.orientation)
        gold = read_treebank(treebank, runtime.context.settings, strict=strict, purpose="scoring")
        gold = spelled_as(gold, runtime.record.label_names)
        warn_of_unknown_labels(gold, runtime.record.label_names)
        self._parser = runtime.parser(method, decoder)
        self._scorer = runtime.scorer(layers=method.layers_needed, progress=progress)
        self._gold = runnable(gold, self._scorer.model, strict=strict)

    def evaluate(self, probe: str) -> Evaluation:
        return self._evaluation(probe, self._outcomes(()))

    def inspect(self, probe: str) -> Inspection:
        examples = self._gold.examples
        model = self._runtime.applied_to or self._runtime.record.model
        views = [View(), View("visible", self._scorer.kind == "centred")] if model.causal else [View()]
        strongest = [Strongest(examples, model.layers * model.heads, view) for view in views]
        outcomes = self._outcomes(strongest)
        sentences = (ScoredSentence.of(at, *pair) for at, pair in enumerate(zip(examples, outcomes, strict=True), 1))
        return Inspection(
            evaluation=self._evaluation(probe, outcomes),
            model=model,
            sentences=tuple(sentences),
            strongest=strongest[0].entries(),
            strongest_visible=strongest[1].entries() if model.causal else None,
        )

    def _outcomes(self, strongest: Sequence[Strongest]) -> list[Outcome]:
        found = predict(self._scorer, self._gold.examples, {0: self._parser}, "Evaluating", strongest=strongest)
        return found.outcomes(0)

    def _evaluation(self, probe: str, outcomes: list[Outcome]) -> Evaluation:
        record = self._runtime.record
        decoder = self._parser.decoder
        evaluation = Evaluation.beside_controls(
            score(outcomes, self._method.pooling, decoder),
            score_model_free_controls(self._gold.examples, self._runtime.positions, [decoder], record.label_names),
            describe(self._gold),
            probe,
            record,
            self._method,
            self._scorer.model.precision,
        )
        return self._runtime.marked(evaluation)
