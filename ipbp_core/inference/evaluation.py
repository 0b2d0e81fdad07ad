"""A probe on a gold treebank: its scores beside the controls."""

from collections.abc import Sequence
from itertools import compress

from ipbp_core.attention.scorer import describe, runnable
from ipbp_core.corpus.labels import spelled_as, warn_of_unknown_labels
from ipbp_core.corpus.matching import Matcher
from ipbp_core.corpus.treebank import Treebank, read_treebank
from ipbp_core.errors import counted
from ipbp_core.evaluation.accuracy import Marks, Outcome, score
from ipbp_core.evaluation.construction import Construction, ConstructionWords
from ipbp_core.evaluation.held_out import predict, score_model_free_controls
from ipbp_core.evaluation.seen import Overlap
from ipbp_core.evaluation.strongest import Strongest
from ipbp_core.export.tables import figure
from ipbp_core.inference.runtime import Runtime
from ipbp_core.names import DecoderName
from ipbp_core.options import EvaluateOptions
from ipbp_core.pooling.method import Method
from ipbp_core.record import (
    Accuracy,
    Origin,
    ProbeRecord,
    TreebankRecord,
    accuracy_row,
)
from ipbp_core.tabular import Rows


class Evaluation(Accuracy, Origin):
    treebank: TreebankRecord
    seen: bool = False
    """Whether these sentences are training text, by their content. Their scores must then not be called held out."""
    seen_sentences: int | None = None
    """How many of them the probe was fitted on; null if it cannot tell. Any two parts of a treebank share a few."""
    unseen: Accuracy | None = None
    """The scores on the other sentences alone; null unless there are some of each kind."""
    controls: tuple[Accuracy, ...]
    """Scored on the same sentences, or random weights on a sample of them. If those are missing, `reasons` says why."""
    random_weights_sentences: int | None
    """How many training sentences the random-weights control had; null if the probe has none."""
    construction: Construction | None = None
    """The scores on the words that a `pattern` finds; null if none was given."""
    notes: tuple[str, ...] = ()
    """What a reader must know beside the scores."""

    def _rows(self) -> Rows:
        """The probe, and then each control. How the probe was read does not apply to the controls."""
        scored = {"treebank": self.treebank.name, "seen": self.seen, "seen_sentences": self.seen_sentences}
        origin = {name: getattr(self, name) for name in Origin.model_fields if name != "applied_to"}
        yield accuracy_row(self) | scored | origin
        for control in self.controls:
            yield accuracy_row(control) | scored | dict.fromkeys(origin) | {"probe": self.probe}

    def _notes(self) -> list[str]:
        reasons = (f"{name}: {reason}" for name, reason in self.reasons.items())
        construction = [self.construction.summary, *self.construction.notes] if self.construction else []
        return ["Attachment scores, in percent.", *construction, *self.notes, *reasons]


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

    def _evaluation(self, probe: str, outcomes: list[Outcome]) -> Evaluation:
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
