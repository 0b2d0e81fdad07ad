"""The public `Probe`."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any, Literal

import numpy as np

from ipbp_core.analysis import depth, heads
from ipbp_core.analysis.comparison import ComparedMeasure, Comparison, compare
from ipbp_core.analysis.head_profile import HeadProfile, head_profile
from ipbp_core.analysis.overview import Overview, survey
from ipbp_core.analysis.use import ReadAgainstUsed, misfit, read_against_used
from ipbp_core.attention.opening import ModelLike, NameOrFolder, given_source, probes_source
from ipbp_core.compute.devices import Context
from ipbp_core.corpus.given import Words, from_words
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.corpus.treebank import Files, PathLike
from ipbp_core.errors import InputError, NotFoundError, ProbeError, require_range
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.head_ids import Head, HeadLike, HeadSet, HeadsLike, LayersLike
from ipbp_core.inference import interventions
from ipbp_core.inference import parsing as arrays
from ipbp_core.inference.evaluation import Evaluation, Evaluator, Inspection
from ipbp_core.inference.explanation import Explanation, explain_arc, require_arc
from ipbp_core.inference.head_scores import HeadScores, read_head
from ipbp_core.inference.masking import Masking, mask_word
from ipbp_core.inference.parses import Parse
from ipbp_core.inference.parsing import Parsing, unfitted_languages
from ipbp_core.inference.runtime import Runtime
from ipbp_core.languages import stated_language
from ipbp_core.models.source import ModelSource
from ipbp_core.options import (
    DEFAULT_DECODER,
    DEFAULT_HEAD_COUNTS,
    DEFAULT_PAIRS_LABEL,
    DEFAULT_POOLING,
    DEFAULT_PROBE,
    DEFAULT_SIZES,
    DecoderName,
    MeasureName,
    OrientationName,
    PiecesName,
    PoolingName,
    PrecisionName,
    ScoresName,
    SplitName,
)
from ipbp_core.pooling.method import Method
from ipbp_core.record import ProbeRecord
from ipbp_core.settings import Settings
from ipbp_core.store import catalog, codec
from ipbp_core.studies.baselines.result import BaselineStudy
from ipbp_core.studies.controls.result import ControlStudy
from ipbp_core.studies.pairs.result import PairsStudy
from ipbp_core.studies.pairs.study import PairsOptions, run_pairs
from ipbp_core.studies.result import StudyResult
from ipbp_core.studies.stored import Result, read_study, require_same_probe, with_study
from ipbp_core.studies.sufficient.result import SufficientStudy
from ipbp_core.studies.sufficient.study import SufficientOptions, run_sufficient
from ipbp_core.studies.use.result import UseStudy
from ipbp_core.tabular import Rows, Tabular
from ipbp_core.text.language import load_identifier
from ipbp_core.text.sentences import Languages, read_sentences, sentences_of
from ipbp_core.training.cluster import connected
from ipbp_core.training.fitting import fit
from ipbp_core.training.options import FitOptions
from ipbp_core.training.preparing import read_both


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

    @classmethod
    def load(
        cls,
        probe: PathLike = DEFAULT_PROBE,
        *,
        device: str | None = None,
        precision: PrecisionName | None = None,
        model: ModelLike | None = None,
        tokenizer: object = None,
        revision: str | None = None,
        base: NameOrFolder | None = None,
        allow_pickle: bool = False,
    ) -> "Probe":
        """Open a probe by id, folder or `.zip` archive.

        Args:
            model: Where its model is, if that has moved; or the model itself, as in `fit`.
            tokenizer, base: Where those are, if they have moved. A `model` that is loaded needs a loaded tokenizer.
            revision: That of `model`. Without `model`, the recorded one is loaded.
            allow_pickle: As in `fit`. It is needed every time, since no stored probe can grant it.
        """
        settings = Settings.read()
        probe_id, folder = catalog.locate(probe, settings.home)
        data = codec.read(folder, settings)
        source = probes_source(
            data.record.model, model, tokenizer, revision=revision, base=base, allow_pickle=allow_pickle
        )
        return cls(probe_id, data, Context.of(settings, device), source, precision)

    @classmethod
    def fit(
        cls,
        treebank: Files,
        model: ModelLike,
        *,
        tokenizer: object = None,
        revision: str | None = None,
        base: NameOrFolder | None = None,
        allow_pickle: bool = False,
        held_out: Files | None = None,
        limit: int | None = None,
        pieces: PiecesName | Literal["auto"] = "auto",
        scores: ScoresName | Literal["auto"] = "auto",
        subtypes: bool = False,
        controls: bool | None = None,
        control_limit: int | None = None,
        words_each: int | None = None,
        strict: bool = False,
        seed: int = 0,
        language: str | None = None,
        licence: str | None = None,
        credit: str | None = None,
        device: str | None = None,
        precision: PrecisionName | None = None,
        scheduler: str | None = None,
        progress: bool = False,
    ) -> "Probe":
        """Fit a probe on CoNLL-U files or on gold sentences in memory.

        Args:
            model: A Hugging Face model's name or a folder, either of which may be a PEFT adapter; or a model of
                transformers that is already loaded. That is copied, so later changes to it do not reach the probe.
            tokenizer: A name or a folder. By default the model's own is taken, then its parent folder's, then an
                adapter's base's. A `model` that is already loaded needs a loaded one.
            revision: A commit, branch or tag on Hugging Face.
            base: An adapter's base, if that is not where the adapter says.
            allow_pickle: Read weights that are only in `.bin` files, through torch's weights-only loader.
            held_out: Files to score it on. Without them, it is scored on held-back training sentences.
            limit: Use a random sample of this many sentences.
            pieces: How a word's pieces are pooled. `auto` is `mean` for encoders and `last` for causal models.
            scores: `centred` removes each row's mean. `auto` does so only for a model whose rows drift.
            subtypes: Keep `nmod:poss` apart from `nmod`.
            controls: Add the random-weights and shuffled-label controls, which about double the time.
            control_limit: Fit the random-weights control on a sample of this many sentences.
            words_each: Take about this many words from each treebank, so that none outweighs the others.
            strict: Stop at a faulty sentence, which is otherwise skipped with a warning.
            language, licence, credit: The treebank's, kept in the record.
            precision: `auto` is bfloat16 if the device has it and the model's scores survive it. By default
                `IPBP_PRECISION`, or float32.
            scheduler: The address of a dask.distributed scheduler, whose workers then run the model.
        """
        options = FitOptions.checked(
            limit=limit,
            pieces=pieces,
            scores=scores,
            subtypes=subtypes,
            strict=strict,
            seed=seed,
            controls=controls,
            control_limit=control_limit,
            words_each=words_each,
            language=language,
            licence=licence,
            credit=credit,
            precision=precision or None,
        )
        context = Context.of(Settings.read(), device, progress=progress)
        train, tested = read_both(treebank, held_out, options, context)  # a faulty file must not wait for a scheduler
        source = given_source(model, tokenizer, revision=revision, base=base, allow_pickle=allow_pickle)
        if scheduler and source.copy:
            raise InputError("A scheduler's workers load the model themselves. Give its name or its folder.")
        with connected(scheduler) as cluster:
            return fit_probe(train, tested, source, options, context, cluster)

    def apply_to(
        self,
        model: ModelLike,
        *,
        tokenizer: object = None,
        revision: str | None = None,
        base: NameOrFolder | None = None,
        allow_pickle: bool = False,
    ) -> "Probe":
        """This probe, frozen, reading another checkpoint of its architecture. The arguments are as in `fit`.

        Every result for which it runs that checkpoint names it in `applied_to`. The stored tables, such as mutual
        information, remain those of the model that the probe was fitted on.
        """
        source = given_source(model, tokenizer, revision=revision, base=base, allow_pickle=allow_pickle)
        return applied(self, source)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the probe's folder, or one archive if the name ends in `.zip`. The name becomes the probe's id.

        It is written whole or not at all, and what holds anything but a probe is never replaced.
        """
        path = Path(path).expanduser()
        codec.write(self._data, path, overwrite=overwrite)
        self.id = catalog.locate(path, self._settings.home)[0]

    def load_model(self) -> None:
        """Load the model now, downloading it if need be, so that the first sentence does not wait for it."""
        self._runtime.pooling(Method(DEFAULT_POOLING))
        load_identifier()

    def unload_model(self) -> None:
        """Free the model's memory. It is loaded again when next needed, so the copy of a loaded model stays."""
        self._runtime.unload()

    def mutual_information(
        self,
        measure: MeasureName = "binary",
        *,
        normalized: bool = True,
        orientation: OrientationName = "original",
        treebank: str | None = None,
    ) -> heads.MutualInformation:
        """How much each head's score tells about each label. For `orientation`, see `parse`.

        For a probe that was fitted on several treebanks, `treebank` names one, or its language. With `every`, a head
        gets its lowest value in any of them, which shows the heads that carry a label in all.
        """
        return heads.mutual_information(
            self.id, self._data, measure, orientation, normalized=normalized, treebank=treebank
        )

    def density(self, layer: int, head: int, label: str, *, orientation: OrientationName = "original") -> heads.Density:
        """One head's score densities for a label and for everything else, and the label's posterior."""
        return heads.density(self._data, layer, head, label, orientation)

    def head(
        self, layer: int | HeadLike, head: int | None = None, *, orientation: OrientationName = "original"
    ) -> HeadProfile:
        """One head's labels, its use, where its attention goes, the heads most like it, and a sentence on it.

        Name it as `head(7, 9)` or as `head("7.9")`.
        """
        named = Head.read(layer if head is None else (layer, head))
        return head_profile(self.id, self._data, named, orientation, self._use_or_why_not())

    def overview(
        self, measure: MeasureName = "binary", *, orientation: OrientationName = "original", treebank: str | None = None
    ) -> Overview:
        """Which heads stand out in `mutual_information`, for which common labels, and whether the model uses them."""
        return survey(self.id, self._data, measure, orientation, treebank, self._use_or_why_not())

    def _use_or_why_not(self) -> UseStudy | str:
        try:
            use = self.use_study()
        except (NotFoundError, ProbeError) as error:
            return str(error)
        return misfit(use, self.record) or use

    def depth(self) -> depth.Depth:
        """Each label's depth in the tree against the layer that it is read from."""
        record = self.record
        positive = self._data.estimates.information["positive"]
        accuracy = record.held_out.find("ipbp", DEFAULT_DECODER) if record.held_out else None
        return depth.layer_against_depth(record.labels, record.model.layers, positive, accuracy)

    def attach(self, study: StudyResult) -> None:
        """Keep a study of this probe's model with the probe, in place of any of its kind. `save` stores it."""
        with self._lock:
            self._data = with_study(self._data, study)

    def baseline_study(self) -> BaselineStudy:
        """The attached result of `study_baselines`."""
        return read_study(BaselineStudy, self._data, self.id)

    def control_study(self) -> ControlStudy:
        """The attached result of `study_controls`."""
        return read_study(ControlStudy, self._data, self.id)

    def use_study(self) -> UseStudy:
        """The attached result of `study_use`."""
        return read_study(UseStudy, self._data, self.id)

    def pairs_study(self) -> PairsStudy:
        """The attached result of `study_pairs`."""
        return read_study(PairsStudy, self._data, self.id)

    def sufficient_study(self) -> SufficientStudy:
        """The attached result of `study_sufficient`."""
        return read_study(SufficientStudy, self._data, self.id)

    def read_against_used(self, *, orientation: OrientationName = "original") -> ReadAgainstUsed:
        """How far each label's `binary` information agrees, over the heads, with the attached use map."""
        information = self.mutual_information("binary", normalized=False, orientation=orientation)
        return read_against_used(information, self.use_study())

    def study_pairs(
        self,
        files: PathLike | Sequence[PathLike],
        *,
        label: str | Sequence[str] = DEFAULT_PAIRS_LABEL,
        limit: int | None = None,
        sizes: Sequence[int] = DEFAULT_SIZES,
        orientation: OrientationName | None = None,
        strict: bool = False,
        seed: int = 0,
        progress: bool = False,
    ) -> PairsStudy:
        """Accuracy on minimal pairs as heads are switched off in the order of attribution, information and use.

        Args:
            files: BLiMP's JSON Lines, or CSV or TSV with the columns good and bad. Each is studied by itself.
            label: The label whose information and use rank the heads, or one for each file.
            limit: Use a random sample of this many pairs from each file. Half rank the heads, and half are scored.
            sizes: How many heads are switched off.
            orientation: Of the information; by default `visible` if the probe has it.
        """
        options = PairsOptions.checked(
            label=label, limit=limit, sizes=sizes, orientation=orientation, strict=strict, seed=seed
        )
        self._require_own_model()
        named = [files] if isinstance(files, str | os.PathLike) else files
        context = replace(self._runtime.context, progress=progress)
        return run_pairs(named, self._data, self._runtime.source, options, context)

    def study_sufficient(
        self,
        treebank: Files,
        *,
        limit: int | None = None,
        sizes: Sequence[int] = DEFAULT_HEAD_COUNTS,
        decoder: DecoderName = DEFAULT_DECODER,
        orientation: Literal["original", "visible"] = "original",
        strict: bool = False,
        seed: int = 0,
        progress: bool = False,
    ) -> SufficientStudy:
        """The greedy order of heads, and accuracy by number of heads and by layer. It holds for this probe alone.

        Args:
            treebank: Gold trees that the probe was not fitted on. They only score, and no order is chosen by them.
            limit: Score a random sample of this many sentences.
            sizes: The numbers of heads that are scored.
        """
        options = SufficientOptions.checked(
            limit=limit, sizes=sizes, decoder=decoder, orientation=orientation, strict=strict, seed=seed
        )
        self._require_own_model()
        return run_sufficient(treebank, self._data, self._runtime, options, progress=progress)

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

    def parse(
        self,
        text: str | Words | Iterable[Words],
        *,
        split: SplitName = "auto",
        language: str | None = None,
        pooling: PoolingName = DEFAULT_POOLING,
        decoder: DecoderName = DEFAULT_DECODER,
        budget: int | None = None,
        alpha: float | None = None,
        orientation: OrientationName | None = None,
        heads: HeadsLike | None = None,
        layers: LayersLike | None = None,
    ) -> Parse:
        """The trees of a text, of one sentence given as a list of words, of a list of such lists, or of spaCy `Doc`s.

        Args:
            split: `auto` finds sentences and words by the language's conventions. With `lines`, each line is a
                sentence. With `spaces`, it is too, and only white space separates words.
            language: Its name or code, such as `French` or `fr`. By default it is told from the text.
            budget: For `ipbp` and `ipbp-mixed`, how many (class, head) pairs vote, besides each class's top five.
            alpha: For `ipbp-mixed`, the weight of `binary` information against `positive`.
            orientation: Which word of a pair is the query. `original` takes the dependent. For a causal model,
                `visible` takes the later word, and so reads only scores that the mask lets through. For `ipbp` and
                `ipbp-mixed`, `transposed` takes the governor.
            heads, layers: Read only these heads, as in `"7.9,8.10"`, and all heads of these layers, as in `"0-5"`.
                The rest are left out of the probe, but are not switched off in the model.
        """
        sentences = sentences_of(text, self._settings, split, languages=languages_for(self, language))
        method = Method(pooling, budget, alpha, orientation, self._subset(heads, layers))
        return self._parsing(sentences, method, decoder).whole()

    def parse_file(
        self,
        path: PathLike,
        *,
        split: SplitName = "auto",
        language: str | None = None,
        pooling: PoolingName = DEFAULT_POOLING,
        decoder: DecoderName = DEFAULT_DECODER,
        budget: int | None = None,
        alpha: float | None = None,
        orientation: OrientationName | None = None,
        heads: HeadsLike | None = None,
        layers: LayersLike | None = None,
        progress: bool = False,
    ) -> Parse:
        """The trees of a file of plain text or CoNLL-U. CoNLL-U keeps its words, comments and other columns."""
        method = Method(pooling, budget, alpha, orientation, self._subset(heads, layers))
        sentences = read_sentences(Path(path), self._settings, split, languages_for(self, language))
        return self._parsing(sentences, method, decoder).whole(progress=progress)

    def _parsing(self, sentences: Sequence[Sentence], method: Method, decoder: DecoderName) -> Parsing:
        unfitted = unfitted_languages(sentences, self.record)
        other = catalog.probe_fitted_on(unfitted, self._settings.home) if unfitted else None
        return Parsing(self.id, self._runtime, sentences, method, decoder, other)

    def head_scores(self, words: Words, layer: int, head: int, *, weights: bool = False) -> HeadScores:
        """One head's word-by-word scores for a sentence or, with `weights`, its attention after the softmax."""
        sentence = from_words(words, self._settings)
        return self._runtime.marked(read_head(self._runtime, sentence, Head(layer, head), weights=weights))

    def attention(self, words: Words, *, weights: bool = False) -> np.ndarray:
        """What `head_scores` gives, for all heads, as `[layer, head, query, key]`. Query and key 0 are ROOT."""
        return arrays.all_heads(self._runtime, from_words(words, self._settings), weights=weights)

    def arc_probabilities(
        self,
        words: Words,
        *,
        pooling: PoolingName = DEFAULT_POOLING,
        decoder: DecoderName = DEFAULT_DECODER,
        budget: int | None = None,
        alpha: float | None = None,
        orientation: OrientationName | None = None,
        heads: HeadsLike | None = None,
        layers: LayersLike | None = None,
    ) -> np.ndarray:
        """Every arc's probability as in `parse`, at `[dependent - 1, governor]`. Governor 0 is ROOT."""
        method = Method(pooling, budget, alpha, orientation, self._subset(heads, layers))
        return arrays.arc_probabilities(self._runtime, from_words(words, self._settings), method, decoder)

    def mask(self, words: Words, word: int) -> Masking:
        """How far every word's attention moves, in every head, when one word is masked. Words count from 1."""
        sentence = from_words(words, self._settings)
        require_range("word to mask", word, 1, len(sentence.words))
        return self._runtime.marked(mask_word(self._runtime.patterns(sentence), sentence.words, word))

    def explain(
        self,
        words: Words,
        dependent: int,
        governor: int,
        *,
        pooling: PoolingName = DEFAULT_POOLING,
        budget: int | None = None,
        alpha: float | None = None,
        orientation: OrientationName | None = None,
        heads: HeadsLike | None = None,
        layers: LayersLike | None = None,
    ) -> Explanation:
        """The heads that speak for and against one arc. Words count from 1, and governor 0 is ROOT."""
        sentence = from_words(words, self._settings)
        method = Method(pooling, budget, alpha, orientation, self._subset(heads, layers))
        require_arc(len(sentence.words), dependent, governor)
        explained = self._runtime.pooling(method)
        scores = self._runtime.scores_of(sentence, method.layers_needed)
        return self._runtime.marked(explain_arc(scores, dependent, governor, pooling, explained, self.record))

    def evaluate(
        self,
        treebank: Files,
        *,
        pooling: PoolingName = DEFAULT_POOLING,
        decoder: DecoderName = DEFAULT_DECODER,
        budget: int | None = None,
        alpha: float | None = None,
        orientation: OrientationName | None = None,
        heads: HeadsLike | None = None,
        layers: LayersLike | None = None,
        strict: bool = False,
        progress: bool = False,
    ) -> Evaluation:
        """Attachment scores on gold trees, beside the controls on the same sentences."""
        method = Method(pooling, budget, alpha, orientation, self._subset(heads, layers))
        return Evaluator(self._runtime, treebank, method, decoder, strict=strict, progress=progress).evaluate(self.id)

    def inspect(
        self,
        treebank: Files,
        *,
        pooling: PoolingName = DEFAULT_POOLING,
        decoder: DecoderName = DEFAULT_DECODER,
        orientation: OrientationName | None = None,
        strict: bool = False,
        progress: bool = False,
    ) -> Inspection:
        """As `evaluate`, and keep every sentence's two trees and each head's strongest pairs, to search them."""
        evaluator = Evaluator(
            self._runtime, treebank, Method(pooling, orientation=orientation), decoder, strict=strict, progress=progress
        )
        return evaluator.inspect(self.id)

    def compare(
        self, other: "Probe", *, measure: ComparedMeasure = "binary", pooling: PoolingName = DEFAULT_POOLING
    ) -> Comparison:
        """Information by head and by relative depth, and held-out accuracy. Differences are `other` less this one."""
        return compare((self.id, other.id), (self._data, other._data), measure, pooling)

    def _require_own_model(self) -> None:
        if self._runtime.is_applied:
            raise InputError("A study needs a probe's own model. Fit a probe on this checkpoint, and study that.")

    def _subset(self, heads: HeadsLike | None, layers: LayersLike | None) -> HeadSet | None:
        return None if heads is None and layers is None else HeadSet.read(self.record.model, heads, layers)


def open_probe(probe_id: str, settings: Settings) -> Probe:
    """By its id alone, which is never read as a path."""
    return Probe(probe_id, codec.read(catalog.folder_of(probe_id, settings.home), settings), Context.of(settings))


def fit_probe(
    train: Files,
    held_out: Files | None,
    source: ModelSource,
    options: FitOptions,
    context: Context,
    cluster: Any = None,
) -> Probe:
    """As `Probe.fit`, under the settings of `context`. The probe keeps the model that it was fitted on."""
    data, model = fit(train, held_out, source, options, context, cluster)
    probe = Probe("unsaved", data, context, replace(model.source, expected=model.record), options.precision)
    probe._runtime.model = model
    return probe


def applied(probe: Probe, source: ModelSource) -> Probe:
    """As `Probe.apply_to`."""
    other = source.under_probe_of(probe.record.model)
    return Probe(probe.id, probe._data, probe._runtime.context, other, probe._precision)


def parsing_of(
    probe: Probe,
    sentences: Sequence[Sentence],
    decoder: DecoderName,
    *,
    heads: HeadsLike | None = None,
    layers: LayersLike | None = None,
    **pooling: Any,
) -> Parsing:
    """As `Probe.parse`, up to the point where the model would run."""
    return probe._parsing(sentences, Method(**pooling, heads=probe._subset(heads, layers)), decoder)


def load_for_interventions(probe: Probe) -> None:
    probe._runtime.language_model()


def languages_for(probe: Probe, stated: str | None) -> Languages:
    own = probe.record.languages
    return Languages(own, probe._data.conventions, stated_language(stated, own))


def require_same_fit(studied: Probe, target: Probe) -> None:
    """Refuse a target that could not take a study which holds for `studied` alone."""
    require_same_probe(studied._data.checksum, target._data)


def require_own_model(probe: Probe, source: ModelSource) -> None:
    """Load the model, and refuse it unless it is the one that the probe was fitted on."""
    own = replace(source, expected=probe.record.model)
    Runtime(probe._data, probe._runtime.context, own, None).scorer()


def attached_study(probe: Probe, kind: type[Result]) -> Result:
    """The probe's study of any kind in the table."""
    return read_study(kind, probe._data, probe.id)
