"""Running a probe on a gold treebank."""

from collections.abc import Sequence
from itertools import compress

from ipbp_core.attention.scorer import describe, runnable
from ipbp_core.corpus.labels import spelled_as, warn_of_unknown_labels
from ipbp_core.corpus.matching import Matcher
from ipbp_core.corpus.treebank import Treebank, read_treebank
from ipbp_core.errors import counted
from ipbp_core.evaluation.accuracy import Marks, Outcome, score
from ipbp_core.evaluation.construction import ConstructionWords
from ipbp_core.evaluation.held_out import HeldOutPass, predict, score_model_free_controls
from ipbp_core.evaluation.seen import Overlap
from ipbp_core.evaluation.strongest import Strongest, both_ways
from ipbp_core.export.tables import figure
from ipbp_core.inference.runtime import Runtime
from ipbp_core.names import NO_ARC, DecoderName
from ipbp_core.options import EvaluateOptions
from ipbp_core.pooling.method import Method
from ipbp_core.record import (
    Accuracy,
    ProbeRecord,
    TreebankRecord,
)
from ipbp_core.results.evaluation import Evaluation
from ipbp_core.results.inspection import ANY_LABEL, Inspection, ScoredSentence


class Evaluator:
    """It reads and checks the treebank when it is made. Each evaluation is then one pass of the model."""

    def __init__(self, runtime: Runtime, options: EvaluateOptions) -> None:
        record = runtime.record
        self._runtime = runtime
        self._method = method = options.method(record)
        gold = read_treebank(options.treebank, runtime.context.settings, strict=options.strict, purpose="scoring")
        gold = spelled_as(gold, record.label_names)
        warn_of_unknown_labels(gold, record.label_names)
        _words_of(gold, options)  # a wrong pattern must not wait for the model
        self._parser = runtime.parser(method, options.decoder)
        self._scorer = runtime.scorer(layers=method.layers_needed, progress=options.progress)
        self._gold = runnable(gold, self._scorer.model, strict=options.strict)
        self._construction = _words_of(self._gold, options)
        self._overlap = Overlap.with_probe(self._gold, record, runtime.sentence_hashes)

    def evaluate(self, probe: str) -> Evaluation:
        return self._evaluation(probe, self._outcomes(()))

    def _outcomes(self, strongest: Sequence[Strongest]) -> list[Outcome]:
        found = predict(self._scorer, self._gold.examples, {0: self._parser}, "Evaluating", strongest=strongest)
        return found.outcomes(0)

    def _evaluation(self, probe: str, outcomes: Sequence[Outcome]) -> Evaluation:
        record = self._runtime.record
        method = self._method
        decoder = self._parser.decoder
        accuracy = score(outcomes, method.pooling, decoder)
        treebank = describe(self._gold)
        notes = list(self._overlap.notes)
        if unseen := self._on_unseen(outcomes):
            notes.append(
                f"On the {counted(unseen.sentences, 'sentence')} that the probe was not fitted on, UAS is "
                f"{figure(unseen.uas)} and LAS is {figure(unseen.las)}."
            )
        reasons = dict(accuracy.reasons)
        controls = score_model_free_controls(
            self._gold.examples, self._runtime.positions, [decoder], record.label_names
        )
        random = _recorded_random_weights(record, method, decoder, treebank)
        if isinstance(random, str):
            reasons["random-weights"] = random
        else:
            controls.append(random)
            if random.sentences < treebank.sentences:
                notes.append(f"The random-weights control was scored on a sample of {random.sentences:,} sentences.")
        more = {
            "probe": probe,
            "precision": self._scorer.model.precision,
            "treebank": treebank,
            "seen": self._overlap.seen,
            "seen_sentences": self._overlap.seen_sentences,
            "unseen": unseen,
            "controls": controls,
            "construction": self._construction and self._construction.score(Marks.of(outcomes)),
            "random_weights_sentences": record.controls and record.controls.random_weights_sentences,
            "reasons": reasons,
            "notes": (*notes, *record.notes_on(method.orientation_for(record))),
        }
        return self._runtime.marked(Evaluation.model_validate(dict(accuracy) | method.origin | more))

    def _on_unseen(self, outcomes: Sequence[Outcome]) -> Accuracy | None:
        fitted = self._overlap.fitted
        if fitted is None or fitted.all() or not fitted.any():
            return None
        return score(list(compress(outcomes, ~fitted)), self._method.pooling, self._parser.decoder)


def _words_of(gold: Treebank, options: EvaluateOptions) -> ConstructionWords | None:
    if not options.pattern:
        return None
    return ConstructionWords.find(Matcher(gold.examples, gold.name), options.pattern, options.scored)


def _recorded_random_weights(
    record: ProbeRecord, method: Method, decoder: DecoderName, treebank: TreebankRecord
) -> Accuracy | str:
    """That control is too costly to rerun. These are its scores if the record has them for this case, or why not."""
    held_out = record.under(method.orientation).held_out
    random = held_out.find(method.pooling, decoder, "random-weights") if held_out else None
    if not held_out or not random:
        return "This probe was fitted with --no-controls, by an earlier release, or with no room for a second model."
    if not method.is_as_fitted(record.settings.budget):
        return "They were scored only with all heads, and the default budget, alpha and orientation."
    if held_out.treebank.checksum != treebank.checksum:
        return (
            f"Not scored on these sentences. On {held_out.kind} sentences of {held_out.treebank.name} they get "
            f"{random.uas:.1f} UAS and {random.las:.1f} LAS."
        )
    return random


class Inspector(Evaluator):
    """It keeps the trees and the strongest pairs of the pass that it scores."""

    def inspect(self, probe: str, read: HeldOutPass | None = None) -> Inspection:
        """`read` is what the fit's own pass over these sentences gave, which then need no other."""
        examples = self._gold.examples
        model = self._runtime.applied_to or self._runtime.record.model
        strongest = read.strongest if read else both_ways(examples, model, self._scorer.kind)
        method = Method(self._method.pooling, orientation=self._method.orientation_for(self._runtime.record))
        outcomes = read.outcomes[method, self._parser.decoder] if read else self._outcomes(strongest)
        fitted = self._overlap.fitted
        seen = [None] * len(examples) if fitted is None else fitted.tolist()
        sentences = (
            ScoredSentence.of(number, example, outcome, seen=was_seen)
            for number, (example, outcome, was_seen) in enumerate(zip(examples, outcomes, seen, strict=True), 1)
        )
        return Inspection(
            evaluation=self._evaluation(probe, outcomes),
            model=model,
            sentences=tuple(sentences),
            strongest=strongest[0].entries(),
            strongest_visible=strongest[1].entries() if model.causal else None,
            strongest_transposed=None if model.causal else strongest[1].entries(),
            tags=tuple(example.tags for example in examples),
            entities=tuple(example.entities for example in examples),
            from_governor={} if model.causal else self._from_governor(),
        )

    def _from_governor(self) -> dict[str, tuple[int, ...]]:
        maps = self._runtime.maps
        gains = maps["transposed"].whole["binary"].bits - maps["original"].whole["binary"].bits
        names = (*self._runtime.record.label_names, NO_ARC, ANY_LABEL)
        rows = zip(names, [*gains, gains[:-1].sum(0)], strict=True)
        return {name: tuple((gain > 0).nonzero()[0].tolist()) for name, gain in rows}
