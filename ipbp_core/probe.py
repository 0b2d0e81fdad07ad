"""The public `Probe`. What runs its model is imported when a method first needs it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from ipbp_core import inference
from ipbp_core.analysis import heads
from ipbp_core.compute.context import Context, methods_with_torch, with_torch
from ipbp_core.corpus.files import open_text
from ipbp_core.corpus.given import Words, from_words
from ipbp_core.corpus.minimal_pairs import Pairs
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.corpus.stimuli import stimuli_in
from ipbp_core.corpus.treebank import Files, PathLike
from ipbp_core.declaration import with_keywords
from ipbp_core.errors import InputError, require_range
from ipbp_core.head_ids import Head, HeadsLike
from ipbp_core.inference.given import Change, Passage, heads_off, pair_sentence, traced_sentences
from ipbp_core.options import (
    AskOptions,
    EvaluateOptions,
    ModelFitOptions,
    ParseOptions,
    PoolingOptions,
    ReadFileOptions,
    ReadOptions,
    TextOptions,
    TraceOptions,
    TreeOptions,
)
from ipbp_core.pooling.method import Method
from ipbp_core.questions.results import Answer
from ipbp_core.results.evaluation import Evaluation
from ipbp_core.results.explanation import Explanation
from ipbp_core.results.head_scores import HeadScores
from ipbp_core.results.inspection import Inspection
from ipbp_core.results.interventions import Attribution, Intervention
from ipbp_core.results.masking import Masking
from ipbp_core.results.parses import Parse
from ipbp_core.results.reading import Reading
from ipbp_core.results.trace import Trace
from ipbp_core.settings import Settings
from ipbp_core.store import catalog
from ipbp_core.stored_probe import StoredProbe
from ipbp_core.studies.pairs.result import PairsStudy
from ipbp_core.studies.prefixes.result import PrefixStudy
from ipbp_core.studies.result import StudyResult
from ipbp_core.studies.score.result import ScoreStudy
from ipbp_core.studies.stored import read_study
from ipbp_core.studies.sufficient.result import SufficientStudy
from ipbp_core.studies.table import ProbeSubject, study_named
from ipbp_core.text.language import load_identifier
from ipbp_core.text.sentences import read_sentences

if TYPE_CHECKING:
    from ipbp_core.inference.parsing import Parsing
    from ipbp_core.inference.runtime import Runtime
    from ipbp_core.inference.work import Work
    from ipbp_core.questions.question import Question


@methods_with_torch
class Probe(StoredProbe):
    """What one model's attention heads tell about one treebank's syntax. Get one from `load` or `fit`.

    Mutual information, densities and depth need no model. It is loaded when a sentence first needs it.
    A probe is safe to share between threads.
    """

    @property
    def _runtime(self) -> "Runtime":
        with self._lock:
            if not self._runtimes:
                self._runtimes.append(
                    inference.runtime.Runtime(self._data, self._context, self._source, self._precision)
                )
            return self._runtimes[0]

    def work(self) -> "Work":
        """It counts the pieces that a call would send through the model, for a caller that must bound them."""
        return inference.work.Work(self._runtime)

    @classmethod
    @with_keywords("treebank", "model")
    def fit(cls, options: ModelFitOptions) -> "Probe":
        """Fit a probe on a model and a treebank."""
        return fit_probe(options)[0]

    def load_model(self, *, for_interventions: bool = False) -> None:
        """Load the model now, downloading it if need be, so that the first sentence does not wait for it.

        For interventions it is loaded with its language-model head, and then serves for reading too.
        """
        if for_interventions:
            self._runtime.language_model()
        else:
            self._runtime.pooling(Method(self.record.pooling))
            load_identifier()

    def unload_model(self) -> None:
        """Free the model's memory. It is loaded again when next needed, so the copy of a loaded model stays."""
        self._runtime.unload()

    @with_keywords("treebank", "pattern", "pair")
    def ask(self, options: AskOptions) -> Answer:
        """How well each head tells the pairs of words that a pattern finds from their look-alikes, or from others.

        The model reads a treebank once. Its scores are kept in `IPBP_HOME/cache`, so further questions are quick.
        """
        question: Question = self.question(**dict(options))
        return question.answer()

    @with_keywords("treebank", "pattern", "pair")
    def question(self, options: AskOptions) -> "Question":
        """The first half of `ask`, which needs no model. Its `preview()` counts and shows the pairs."""
        from ipbp_core.questions.question import Question

        return Question(self.id, self._runtime.for_files(), self._languages(None), options)

    def study(self, name: str, **options: Any) -> StudyResult:
        """Run a study on this probe, with that study's options. `attach` keeps the result with the probe."""
        study = study_named(name)
        chosen = study.options.checked(**options)
        if self.is_applied:
            raise InputError("A study needs a probe's own model. Fit a probe on this checkpoint, and study that.")
        context = replace(self._context, progress=bool(options.get("progress")))
        return study.run(ProbeSubject(self._runtime.held, context, self._data, self._runtime), chosen)

    def score_pairs(self, files: Pairs, **options: Any) -> ScoreStudy:
        """Run the study `score`, which gives the model's report card on files of minimal pairs."""
        return cast(ScoreStudy, self.study("score", pairs=files, **options))

    def study_pairs(self, files: Pairs, **options: Any) -> PairsStudy:
        """Run the study `pairs` on files of minimal pairs."""
        return cast(PairsStudy, self.study("pairs", pairs=files, **options))

    def study_sufficient(self, treebank: Files, **options: Any) -> SufficientStudy:
        """Run the study `sufficient` on gold trees that the probe was not fitted on."""
        return cast(SufficientStudy, self.study("sufficient", treebank=treebank, **options))

    def intervene(
        self,
        words: Words,
        *,
        off: HeadsLike | None = None,
        cut: Iterable[Sequence[int]] | None = None,
        heads: HeadsLike | None = None,
    ) -> Intervention:
        """Each word's log probability before and after a change in the model itself.

        Args:
            off: Heads to switch off, as in `"7.9,8.10"` or `[(7, 9), (8, 10)]`.
            cut: Pairs `(dependent, governor)` whose words may not attend to each other. Words count from 1.
            heads: The heads in which the pairs are cut; by default all.
        """
        sentence = from_words(words, self._settings)
        change = Change.read(self.record.model, len(sentence.words), off, cut, heads)
        return self._runtime.marked(inference.interventions.intervene(self._runtime.language_model(), sentence, change))

    def attribute(self, good: str | Words, bad: str | Words, *, off: HeadsLike | None = None) -> Attribution:
        """The margin of a good sentence over a bad one, and each head's share in it.

        A text is scored as it is written, and a list of words as those words with spaces between them. With `off`,
        the margin is also found with those heads switched off.
        """
        one = pair_sentence(good, "good", self._settings)
        other = pair_sentence(bad, "bad", self._settings)
        switched_off = heads_off(self.record.model, off)
        return self._runtime.marked(
            inference.interventions.attribute(self._runtime.language_model(), one, other, switched_off)
        )

    @with_keywords()
    def trace(self, good: str | Words, bad: str | Words, options: TraceOptions) -> Trace:
        """Which head, at which word, reads which word, and how much that adds to a good word's margin over a bad one.

        The margin is taken at the first word where the two sentences differ. A text is scored as it is written, and
        has the words that `parse` finds in it.
        """
        one, other = traced_sentences(good, bad, self._settings, self._languages(None))
        return self._runtime.marked(inference.flows.trace(self.id, self._runtime.language_model(), one, other, options))

    @with_keywords()
    def parse(self, text: str | Words | Iterable[Words], options: ParseOptions) -> Parse:
        """The trees of a text, of a sentence given as a list of words, of a list of such lists, or of spaCy `Doc`s."""
        sentences = self.sentences(text, **TextOptions.among(options))
        return self.parsing(sentences, **TreeOptions.among(options)).whole(progress=options.progress)

    @with_keywords()
    def parse_file(self, path: PathLike, options: ParseOptions) -> Parse:
        """The trees of a file of plain text or CoNLL-U. CoNLL-U keeps its words, comments and other columns."""
        sentences = read_sentences(Path(path), self._settings, options.split, self._languages(options.language))
        return self.parsing(sentences, is_file=True, **TreeOptions.among(options)).whole(progress=options.progress)

    @with_keywords()
    def parsing(self, sentences: Sequence[Sentence], is_file: bool = False, *, options: TreeOptions) -> "Parsing":
        """The second half of `parse` or `parse_file`, up to where the model would run, for a caller's own batches."""
        runtime = self._runtime.for_files() if is_file else self._runtime
        unfitted = inference.parsing.unfitted_languages(sentences, self.record)
        languages = inference.parsing.languages_of(sentences)
        other = catalog.probe_fitted_on(unfitted, languages, self._settings.home) if unfitted else None
        return inference.parsing.Parsing(
            self.id, runtime, sentences, options.method(self.record), options.decoder, other
        )

    @with_keywords()
    def read(self, text: str | Words | Iterable[Words], options: ReadOptions) -> Reading:
        """Each word's surprisal in a causal model, and the tree of each prefix. Each sentence is read by itself.

        It takes what `parse` takes. The trees need the study `prefixes`.
        """
        sentences = self.sentences(text, **TextOptions.among(options))
        return self.reading([Passage([each]) for each in sentences], progress=options.progress)

    @with_keywords()
    def read_file(self, path: PathLike, options: ReadFileOptions) -> Reading:
        """As `read`, for plain text, CoNLL-U or a table of stimuli, whose columns are kept.

        The sentences of one row are predicted as one text, so the first can be the context of the second.
        """
        with open_text(Path(path), self._settings.max_file_bytes) as file:
            if stimuli := stimuli_in(file, options.column):
                languages = self._languages(options.language)
                passages = [Passage.of(each, self._settings, options.split, languages) for each in stimuli]
            else:
                passages = [Passage([each]) for each in self.sentences(file, **TextOptions.among(options))]
        return self.reading(passages, progress=options.progress)

    def reading(self, passages: Sequence[Passage], *, progress: bool = False) -> Reading:
        """The second half of `read`, for a caller that has checked the sentences."""
        from ipbp_core.studies.prefixes.study import for_reading

        with self._lock:
            if self._prefixes is None and "prefixes" in self._data.studies:
                study = read_study(PrefixStudy, self._data, self.id)
                self._prefixes = for_reading(study, self.record.model, self._context)
        return inference.reading.read(self.id, self._runtime, passages, self._prefixes, progress=progress)

    def head_scores(self, words: Words, layer: int, head: int, *, weights: bool = False) -> HeadScores:
        """One head's word-by-word scores for a sentence or, with `weights`, its attention after the softmax."""
        sentence = from_words(words, self._settings)
        return self._runtime.marked(
            inference.head_scores.read_head(self._runtime, sentence, Head(layer, head), weights=weights)
        )

    def attention(self, words: Words, *, weights: bool = False) -> np.ndarray:
        """What `head_scores` gives, for all heads, as `[layer, head, query, key]`. Query and key 0 are ROOT."""
        return inference.head_scores.all_heads(self._runtime, from_words(words, self._settings), weights=weights)

    @with_keywords()
    def arc_probabilities(self, words: Words, options: TreeOptions) -> np.ndarray | None:
        """Every arc's probability as in `parse`, at `[dependent - 1, governor]`, or None. Governor 0 is ROOT."""
        method = options.method(self.record)
        return inference.parsing.arc_probabilities(
            self._runtime, from_words(words, self._settings), method, options.decoder
        )

    def mask(self, words: Words, word: int) -> Masking:
        """How far every word's attention moves, in every head, when one word is masked. Words count from 1."""
        sentence = from_words(words, self._settings)
        require_range("word to mask", word, 1, len(sentence.words))
        return self._runtime.marked(inference.masking.mask_word(self._runtime.patterns(sentence), sentence.words, word))

    @with_keywords()
    def explain(self, words: Words, dependent: int, governor: int, options: PoolingOptions) -> Explanation:
        """The heads that speak for and against one arc. Words count from 1, and governor 0 is ROOT."""
        sentence = from_words(words, self._settings)
        method = options.method(self.record)
        orientation = method.orientation_for(self.record) if self.record.model.causal else None
        mapped = partial(heads.best_for_label, self._data, orientation)
        return inference.explanation.explain(self._runtime, sentence, dependent, governor, method, mapped)

    @with_keywords("treebank")
    def evaluate(self, options: EvaluateOptions) -> Evaluation:
        """Attachment scores on gold trees, beside the controls on the same sentences."""
        return inference.evaluation.Evaluator(self._runtime.for_files(), options).evaluate(self.id)

    @with_keywords("treebank")
    def inspect(self, options: EvaluateOptions) -> Inspection:
        """As `evaluate`, and keep every sentence's two trees and each head's strongest pairs, to search them."""
        return inference.evaluation.Inspector(self._runtime.for_files(), options).inspect(self.id)


@with_torch
def fit_probe(
    options: ModelFitOptions, *, with_strongest: bool = False
) -> tuple[Probe, Callable[[str], Inspection] | None]:
    """`with_strongest`, there is also a function from the probe's id to the inspection of any held-out sentences.

    It uses the pass that the fit has made over them.
    """
    from ipbp_core.training.cluster import connected
    from ipbp_core.training.fitting import fit
    from ipbp_core.training.preparing import read_both

    context = Context.of(options.settings or Settings.read(), options.device, progress=options.progress)
    # A faulty file must not wait for a scheduler.
    train, held_out = read_both(*options.parts(context.settings), options, context)
    source = options.source()
    if options.scheduler and source.copy:
        raise InputError("A scheduler's workers load the model themselves. Give its name or its folder.")
    with connected(options.scheduler) as cluster:
        found = fit(train, held_out, source, options, context, cluster, with_strongest=with_strongest)
    probe = Probe("unsaved", found.data, context, found.source, options.precision)
    runtime = probe._runtime.for_files()
    if found.model:
        runtime.held.keep(found.model, runtime.precision)
    if not found.held_out.strongest:
        return probe, None
    scored = EvaluateOptions.checked(treebank=held_out, strict=options.strict)
    return probe, lambda probe_id: inference.evaluation.Inspector(runtime, scored).inspect(probe_id, found.held_out)
