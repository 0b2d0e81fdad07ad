"""The public `Probe`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Lock
from typing import Any, cast

import numpy as np

from ipbp_core.analysis import depth, heads
from ipbp_core.analysis.comparison.assembling import compare
from ipbp_core.analysis.comparison.result import Comparison
from ipbp_core.analysis.head_profile import HeadProfile, head_profile
from ipbp_core.analysis.overview import Overview, survey
from ipbp_core.analysis.use import ReadAgainstUsed, misfit, read_against_used
from ipbp_core.compute.devices import Context, choose_precision, methods_with_own_defaults, own_defaults
from ipbp_core.corpus.files import TextFile, open_text
from ipbp_core.corpus.given import Words, from_words
from ipbp_core.corpus.minimal_pairs import Pairs
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.corpus.stimuli import stimuli_in
from ipbp_core.corpus.treebank import Files, PathLike
from ipbp_core.declaration import with_keywords
from ipbp_core.errors import InputError, NotFoundError, ProbeError, require_range
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.head_ids import Head, HeadLike, HeadsLike
from ipbp_core.inference import flows, interventions
from ipbp_core.inference.evaluation import Evaluation, Evaluator
from ipbp_core.inference.explanation import Explanation, explain
from ipbp_core.inference.head_scores import HeadScores, read_head
from ipbp_core.inference.inspection import Inspection, Inspector
from ipbp_core.inference.masking import Masking, mask_word
from ipbp_core.inference.parses import Parse
from ipbp_core.inference.parsing import Parsing, all_heads, arc_probabilities, languages_of, unfitted_languages
from ipbp_core.inference.reading import Passage, Reading, Trees, read
from ipbp_core.inference.runtime import Runtime
from ipbp_core.inference.work import Work
from ipbp_core.languages import stated_language
from ipbp_core.models.source import ModelSource, probes_source
from ipbp_core.names import DEFAULT_PROBE, PrecisionName
from ipbp_core.options import (
    AskOptions,
    CompareOptions,
    EvaluateOptions,
    HeadOptions,
    InformationOptions,
    LoadOptions,
    MapOptions,
    ModelFitOptions,
    ModelOptions,
    MovedModelOptions,
    OverviewOptions,
    ParseOptions,
    PoolingOptions,
    ReadFileOptions,
    ReadOptions,
    TextOptions,
    TraceOptions,
    TreeOptions,
)
from ipbp_core.pooling.method import Method
from ipbp_core.questions.question import Question
from ipbp_core.questions.results import Answer
from ipbp_core.record import ProbeRecord
from ipbp_core.settings import Settings
from ipbp_core.store import catalog, codec
from ipbp_core.studies.baselines.result import BaselineStudy
from ipbp_core.studies.controls.result import ControlStudy
from ipbp_core.studies.pairs.result import PairsStudy
from ipbp_core.studies.prefixes import PrefixStudy
from ipbp_core.studies.result import StudyResult
from ipbp_core.studies.score import ScoreStudy
from ipbp_core.studies.stored import read_study, save_probe, with_study
from ipbp_core.studies.sufficient.result import SufficientStudy
from ipbp_core.studies.table import STUDIES, ProbeSubject, study_named
from ipbp_core.studies.use.result import UseStudy
from ipbp_core.tabular import Rows, Tabular
from ipbp_core.text.language import load_identifier
from ipbp_core.text.sentences import Languages, read_sentences, sentences_in, sentences_of
from ipbp_core.training.cluster import connected
from ipbp_core.training.fitting import fit
from ipbp_core.training.preparing import read_both


@methods_with_own_defaults
class Probe(Tabular):
    """What one model's attention heads tell about one treebank's syntax. Get one from `load` or `fit`.

    Mutual information, densities and depth need no model. It is loaded when a sentence first needs it.
    A probe is safe to share between threads.
    """

    def __init__(
        self,
        probe_id: str,
        data: ProbeData,
        context: Context,
        source: ModelSource | None = None,
        precision: PrecisionName | None = None,
    ) -> None:
        self.id = probe_id
        self._data = data
        self._runtime = Runtime(data, context, source, precision)
        self._precision = precision
        self._settings = context.settings
        self._lock = Lock()
        self._prefixes: Trees | None = None

    def __repr__(self) -> str:
        applied = f", applied to {self._runtime.source.name}" if self._runtime.is_applied else ""
        return f"<Probe {self.id}: {self.record.model.name} on {self.record.treebank.name}{applied}>"

    def _rows(self) -> Rows:
        return self.record._rows()

    def _notes(self) -> Sequence[str]:
        return self.record._notes()

    @property
    def record(self) -> ProbeRecord:
        """Provenance, labels, held-out scores and controls."""
        return self._data.record

    @property
    def is_applied(self) -> bool:
        """Whether it reads another checkpoint than the one that it was fitted on."""
        return self._runtime.is_applied

    @property
    def work(self) -> Work:
        """It counts the pieces that a call would send through the model, for a caller that must bound them."""
        return Work(self._runtime)

    @property
    def fit_id(self) -> str | None:
        """What tells this fit from any other, whatever its name and its studies. It is None until it is saved."""
        return self._data.fit_id

    @classmethod
    @with_keywords()
    def load(cls, probe: PathLike = DEFAULT_PROBE, *, options: LoadOptions) -> "Probe":
        """Open a probe by id, folder or `.zip` archive. Name its model, tokenizer or base only if that has moved."""
        settings = options.settings or Settings.read()
        probe_id, folder = catalog.locate(probe, settings.home)
        data = codec.read(folder, settings)
        source = probes_source(data.record.model, **MovedModelOptions.among(options))
        return cls(probe_id, data, Context.of(settings, options.device), source, options.precision)

    @classmethod
    @with_keywords("treebank", "model")
    def fit(cls, options: ModelFitOptions) -> "Probe":
        """Fit a probe on a model and a treebank."""
        context = Context.of(options.settings or Settings.read(), options.device, progress=options.progress)
        # A faulty file must not wait for a scheduler.
        train, held_out = read_both(*options.parts(context.settings), options, context)
        source = options.source()
        if options.scheduler and source.copy:
            raise InputError("A scheduler's workers load the model themselves. Give its name or its folder.")
        with connected(options.scheduler) as cluster:
            data, source, model = fit(train, held_out, source, options, context, cluster)
        probe = cls("unsaved", data, context, source, options.precision)
        probe._runtime.model = model
        return probe

    @with_keywords("model")
    def apply_to(self, options: ModelOptions) -> "Probe":
        """This probe, frozen, reading another checkpoint of its architecture.

        Every result for which it runs that checkpoint names it in `applied_to`. The stored tables, such as mutual
        information, remain those of the model that the probe was fitted on.
        """
        other = options.source().under_probe_of(self.record.model)
        return Probe(self.id, self._data, self._runtime.context, other, self._precision)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the probe's folder, or one archive if the name ends in `.zip`. The name becomes the probe's id.

        It is written whole or not at all, and what holds anything but a probe is never replaced. Of a probe that is
        overwritten, the studies that still hold stay attached, and the others are set aside in its folder.
        """
        path = Path(path).expanduser()
        with self._lock:
            self._data = save_probe(self._data, path, (each.result for each in STUDIES.values()), overwrite=overwrite)
        self.id = catalog.locate(path, self._settings.home)[0]

    def load_model(self, *, for_interventions: bool = False) -> None:
        """Load the model now, downloading it if need be, so that the first sentence does not wait for it.

        Interventions use a second copy, which has the language-model head.
        """
        if for_interventions:
            self._runtime.language_model()
        else:
            self._runtime.pooling(Method(self.record.pooling))
            load_identifier()

    def unload_model(self) -> None:
        """Free the model's memory. It is loaded again when next needed, so the copy of a loaded model stays."""
        self._runtime.unload()

    @with_keywords("measure")
    def mutual_information(self, options: InformationOptions) -> heads.MutualInformation:
        """How much each head's score tells about each label."""
        return heads.mutual_information(
            self.id,
            self._data,
            options.measure,
            options.orientation,
            normalized=options.normalized,
            treebank=options.treebank,
        )

    @with_keywords()
    def density(self, layer: int, head: int, label: str, options: MapOptions) -> heads.Density:
        """One head's score densities for a label and for everything else, and the label's posterior."""
        return heads.density(self._data, layer, head, label, options.orientation)

    @with_keywords()
    def head(self, layer: int | HeadLike, head: int | None = None, *, options: HeadOptions) -> HeadProfile:
        """One head's labels, its use, where its attention goes, the heads most like it, and a sentence on it.

        Name it as `head(7, 9)` or as `head("7.9")`.
        """
        named = Head.read(layer if head is None else (layer, head))
        use = self._use_or_why_not()
        return head_profile(self.id, self._data, named, options.orientation, use, treebank=options.treebank)

    @with_keywords("measure")
    def overview(self, options: OverviewOptions) -> Overview:
        """Which heads stand out in `mutual_information`, for which common labels, and whether the model uses them."""
        use = self._use_or_why_not()
        return survey(self.id, self._data, options.measure, options.orientation, options.treebank, use)

    def _use_or_why_not(self) -> UseStudy | str:
        try:
            use = self.use_study()
        except (NotFoundError, ProbeError) as error:
            return str(error)
        return misfit(use, self.record) or use

    @with_keywords()
    def depth(self, options: MapOptions) -> depth.Depth:
        """Each label's depth in the tree against the layer that it is read from."""
        return depth.depth_of(self._data, options.orientation)

    @with_keywords()
    def read_against_used(self, options: MapOptions) -> ReadAgainstUsed:
        """How far each label's `binary` information agrees, over the heads, with the attached use map."""
        information = self.mutual_information("binary", normalized=False, orientation=options.orientation)
        return read_against_used(self.record, information, self.use_study())

    @with_keywords("treebank", "pattern", "pair")
    def ask(self, options: AskOptions) -> Answer:
        """How well each head tells the pairs of words that a pattern finds from their look-alikes, or from others.

        The model reads a treebank once. Its scores are kept in `IPBP_HOME/cache`, so further questions are quick.
        """
        question: Question = self.question(**dict(options))
        return question.answer()

    @with_keywords("treebank", "pattern", "pair")
    def question(self, options: AskOptions) -> Question:
        """The first half of `ask`, which needs no model. Its `preview()` counts and shows the pairs."""
        precision = choose_precision(self._precision, self._settings)
        return Question(self.id, self._runtime, precision, self._languages(None), options)

    def study(self, name: str, **options: Any) -> StudyResult:
        """Run a study on this probe, with that study's options. `attach` keeps the result with the probe."""
        study = study_named(name)
        chosen = study.options.checked(**options)
        if self._runtime.is_applied:
            raise InputError("A study needs a probe's own model. Fit a probe on this checkpoint, and study that.")
        context = replace(self._runtime.context, progress=bool(options.get("progress")))
        return study.run(ProbeSubject(self._runtime.source, context, self._data, self._runtime), chosen)

    def score_pairs(self, files: Pairs, **options: Any) -> ScoreStudy:
        """Run the study `score`, which gives the model's report card on files of minimal pairs."""
        return cast(ScoreStudy, self.study("score", pairs=files, **options))

    def study_pairs(self, files: Pairs, **options: Any) -> PairsStudy:
        """Run the study `pairs` on files of minimal pairs."""
        return cast(PairsStudy, self.study("pairs", pairs=files, **options))

    def study_sufficient(self, treebank: Files, **options: Any) -> SufficientStudy:
        """Run the study `sufficient` on gold trees that the probe was not fitted on."""
        return cast(SufficientStudy, self.study("sufficient", treebank=treebank, **options))

    def attach(self, study: StudyResult, *, replace: bool = False) -> None:
        """Keep a study of this probe's model with the probe, in place of any of its kind. `save` stores it.

        Only with `replace` does it take the place of one that rests on more sentences.
        """
        with self._lock:
            self._data = with_study(self._data, study, replace=replace)
            self._prefixes = None

    def attached(self, name: str) -> StudyResult:
        """The attached result of a study."""
        return read_study(study_named(name).result, self._data, self.id)

    def baseline_study(self) -> BaselineStudy:
        """The attached result of the study `baselines`."""
        return read_study(BaselineStudy, self._data, self.id)

    def control_study(self) -> ControlStudy:
        """The attached result of the study `controls`."""
        return read_study(ControlStudy, self._data, self.id)

    def use_study(self) -> UseStudy:
        """The attached result of the study `use`."""
        return read_study(UseStudy, self._data, self.id)

    def pairs_study(self) -> PairsStudy:
        """The attached result of the study `pairs`."""
        return read_study(PairsStudy, self._data, self.id)

    def sufficient_study(self) -> SufficientStudy:
        """The attached result of the study `sufficient`."""
        return read_study(SufficientStudy, self._data, self.id)

    def intervene(
        self,
        words: Words,
        *,
        off: HeadsLike | None = None,
        cut: Iterable[Sequence[int]] | None = None,
        heads: HeadsLike | None = None,
    ) -> interventions.Intervention:
        """Each word's log probability before and after a change in the model itself.

        Args:
            off: Heads to switch off, as in `"7.9,8.10"` or `[(7, 9), (8, 10)]`.
            cut: Pairs `(dependent, governor)` whose words may not attend to each other. Words count from 1.
            heads: The heads in which the pairs are cut; by default all.
        """
        sentence = from_words(words, self._settings)
        change = interventions.Change.read(self.record.model, len(sentence.words), off, cut, heads)
        return self._runtime.marked(interventions.intervene(self._runtime.language_model(), sentence, change))

    def attribute(
        self, good: str | Words, bad: str | Words, *, off: HeadsLike | None = None
    ) -> interventions.Attribution:
        """The margin of a good sentence over a bad one, and each head's share in it.

        A text is scored as it is written, and a list of words as those words with spaces between them. With `off`,
        the margin is also found with those heads switched off.
        """
        one = interventions.pair_sentence(good, "good", self._settings)
        other = interventions.pair_sentence(bad, "bad", self._settings)
        switched_off = interventions.heads_off(self.record.model, off)
        return self._runtime.marked(interventions.attribute(self._runtime.language_model(), one, other, switched_off))

    @with_keywords()
    def trace(self, good: str | Words, bad: str | Words, options: TraceOptions) -> flows.Trace:
        """Which head, at which word, reads which word, and how much that adds to a good word's margin over a bad one.

        The margin is taken at the first word where the two sentences differ. A text is scored as it is written, and
        has the words that `parse` finds in it.
        """
        one, other = flows.traced_sentences(good, bad, self._settings, self._languages(None))
        return self._runtime.marked(flows.trace(self.id, self._runtime.language_model(), one, other, options))

    @with_keywords()
    def parse(self, text: str | Words | Iterable[Words], options: ParseOptions) -> Parse:
        """The trees of a text, of a sentence given as a list of words, of a list of such lists, or of spaCy `Doc`s."""
        sentences = self.sentences(text, **TextOptions.among(options))
        return self.parsing(sentences, **TreeOptions.among(options)).whole(progress=options.progress)

    @with_keywords()
    def parse_file(self, path: PathLike, options: ParseOptions) -> Parse:
        """The trees of a file of plain text or CoNLL-U. CoNLL-U keeps its words, comments and other columns."""
        sentences = read_sentences(Path(path), self._settings, options.split, self._languages(options.language))
        return self.parsing(sentences, **TreeOptions.among(options)).whole(progress=options.progress)

    @with_keywords()
    def sentences(
        self, text: str | Words | Iterable[Words] | TextFile, most: int | None = None, *, options: TextOptions
    ) -> list[Sentence]:
        """The first half of `parse`: the sentences and words of a text, or an error if there are over `most`."""
        languages = self._languages(options.language)
        if isinstance(text, TextFile):
            return sentences_in(text, self._settings, options.split, languages)
        return sentences_of(text, self._settings, options.split, most, languages)

    @with_keywords()
    def parsing(self, sentences: Sequence[Sentence], options: TreeOptions) -> Parsing:
        """The second half of `parse`, up to where the model would run, for a caller that makes its own batches."""
        unfitted = unfitted_languages(sentences, self.record)
        other = catalog.probe_fitted_on(unfitted, languages_of(sentences), self._settings.home) if unfitted else None
        return Parsing(self.id, self._runtime, sentences, options.method(self.record), options.decoder, other)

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
        with self._lock:
            if self._prefixes is None and "prefixes" in self._data.studies:
                study = read_study(PrefixStudy, self._data, self.id)
                self._prefixes = study.for_reading(self.record.model, self._runtime.context)
        return read(self.id, self._runtime, passages, self._prefixes, progress=progress)

    def _languages(self, stated: str | None) -> Languages:
        own = self.record.languages
        return Languages(own, self._data.conventions, stated_language(stated, own))

    def head_scores(self, words: Words, layer: int, head: int, *, weights: bool = False) -> HeadScores:
        """One head's word-by-word scores for a sentence or, with `weights`, its attention after the softmax."""
        sentence = from_words(words, self._settings)
        return self._runtime.marked(read_head(self._runtime, sentence, Head(layer, head), weights=weights))

    def attention(self, words: Words, *, weights: bool = False) -> np.ndarray:
        """What `head_scores` gives, for all heads, as `[layer, head, query, key]`. Query and key 0 are ROOT."""
        return all_heads(self._runtime, from_words(words, self._settings), weights=weights)

    @with_keywords()
    def arc_probabilities(self, words: Words, options: TreeOptions) -> np.ndarray | None:
        """Every arc's probability as in `parse`, at `[dependent - 1, governor]`, or None. Governor 0 is ROOT."""
        method = options.method(self.record)
        return arc_probabilities(self._runtime, from_words(words, self._settings), method, options.decoder)

    def mask(self, words: Words, word: int) -> Masking:
        """How far every word's attention moves, in every head, when one word is masked. Words count from 1."""
        sentence = from_words(words, self._settings)
        require_range("word to mask", word, 1, len(sentence.words))
        return self._runtime.marked(mask_word(self._runtime.patterns(sentence), sentence.words, word))

    @with_keywords()
    def explain(self, words: Words, dependent: int, governor: int, options: PoolingOptions) -> Explanation:
        """The heads that speak for and against one arc. Words count from 1, and governor 0 is ROOT."""
        sentence = from_words(words, self._settings)
        method = options.method(self.record)
        orientation = method.orientation_for(self.record) if self.record.model.causal else None
        mapped = partial(heads.best_for_label, self._data, orientation)
        return explain(self._runtime, sentence, dependent, governor, method, mapped)

    @with_keywords("treebank")
    def evaluate(self, options: EvaluateOptions) -> Evaluation:
        """Attachment scores on gold trees, beside the controls on the same sentences."""
        return Evaluator(self._runtime, options).evaluate(self.id)

    @with_keywords("treebank")
    def inspect(self, options: EvaluateOptions) -> Inspection:
        """As `evaluate`, and keep every sentence's two trees and each head's strongest pairs, to search them."""
        return Inspector(self._runtime, options).inspect(self.id)

    @with_keywords()
    def compare(self, other: "Probe", options: CompareOptions) -> Comparison:
        """`compare_probes` for two. Its table is `other` less this one by head, or for unrelated models by depth."""
        found = compare_probes([self, other], **dict(options))
        return found if options.table else found.as_change()


@own_defaults()
@with_keywords()
def compare_probes(probes: Iterable[Probe | PathLike], options: CompareOptions) -> Comparison:
    """Two or more probes of any architectures side by side: their maps, best heads and accuracy.

    Each is a `Probe`, or what `Probe.load` takes. Models that share an origin are also compared head by head.
    """
    listed = [probes] if isinstance(probes, str | Path | Probe) else probes
    opened = (each if isinstance(each, Probe) else Probe.load(each, device="cpu") for each in listed)
    return compare([(each.id, each._data) for each in opened], options)
