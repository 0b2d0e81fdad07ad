"""What a probe holds in memory to work on sentences: its model and its poolings, each built on first use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from threading import Lock, RLock
from typing import TypeVar

from ipbp_core.attention.language_model import LanguageModel, load_language_model
from ipbp_core.attention.model import AttentionModel, load_model
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.attention.precision import settle_precision
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.devices import Context, choose_precision
from ipbp_core.corpus.sentence import Sentence, refuse_long
from ipbp_core.corpus.treebank import sample_treebank
from ipbp_core.decoding.parser import Parser, Tagging
from ipbp_core.errors import CannotInterveneError, require_choice
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.model_record import FromModel, ModelRecord
from ipbp_core.models.source import ModelSource
from ipbp_core.names import DECODERS, DecoderName, PrecisionName
from ipbp_core.pausing import pausing
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.protocol import ExplainedPooling
from ipbp_core.scores import AttentionScores

Result = TypeVar("Result", bound=FromModel)

_KEPT_POOLINGS = 8


class Runtime:
    """Safe to share between threads."""

    def __init__(
        self, data: ProbeData, context: Context, source: ModelSource | None, precision: PrecisionName | None
    ) -> None:
        self.record = data.record
        self.positions = data.positions
        self.sentence_hashes = data.sentence_hashes
        self.context = context
        self.estimates = data.estimates
        self.maps = data.maps
        self._precision = choose_precision(precision, context.settings)
        source = source or ModelSource.recorded(data.record.model)
        self._given = replace(source, spaces_in_words=data.record.settings.spaces_in_words)
        self.source = self._given
        self.model: AttentionModel | None = None
        self._language_model: LanguageModel | str | None = None
        """The model, or the reason why it was refused."""
        self.is_applied = source.other_weights
        self.head_means = () if self.is_applied else data.head_means
        """Another checkpoint's heads have other means."""
        self.applied_to: ModelRecord | None = None
        """The other checkpoint that the probe is applied to, once that has been loaded."""
        self._patterns: PatternReader | None = None
        self._poolings: dict[Method, ExplainedPooling] = {}
        self._lock = RLock()
        self._loading_language_model = Lock()  # it has its own, so that parsing does not wait for it

    def marked(self, result: Result) -> Result:
        """The result of a model that has been run, with the checkpoint that it was if the probe is applied to one."""
        return result.model_copy(update={"applied_to": self.applied_to}) if self.applied_to else result

    def unload(self) -> None:
        with self._lock:
            self.source = self._given
            self.model = None
            self._language_model = None
            self._patterns = None
            self._poolings = {}

    def scorer(
        self, sentences: Sequence[Sentence] = (), *, layers: int | None = None, progress: bool = False
    ) -> Scorer:
        """The model, once it is known to take all of `sentences` whole."""
        refuse_long(sentences, self.context.settings.too_many_words)
        with self._lock:
            model = self.model = self.model or self._load()
        refuse_long(sentences, model.too_long)
        settings = self.record.settings
        return Scorer(model, settings.pieces, settings.scores, progress, layers, ignores_mask=settings.ignores_mask)

    def _load(self) -> AttentionModel:
        model = load_model(self.source, self.context, self._precision)
        self._keep_to(model)
        settle_precision(model, self._precision, [each.words for each in sample_treebank().examples])
        return model

    def _keep_to(self, model: AttentionModel) -> None:
        """The second copy must be this very model, though a branch may move or a folder be written again."""
        if self.source.other_weights:
            self.applied_to = model.record
        self.source = replace(model.source, expected=self.applied_to or self.record.model, other_weights=False)

    def language_model(self) -> LanguageModel:
        """A second copy of the model, with its head. The first is packed or rounded, which stops gradients."""
        with self._loading_language_model:
            if self._language_model is None:
                try:
                    self._language_model = load_language_model(self.source, self.context, self.head_means)
                    self._keep_to(self._language_model)
                except CannotInterveneError as refusal:  # finding that out can take a whole load
                    self._language_model = str(refusal)
            found = self._language_model
        if isinstance(found, str):
            raise CannotInterveneError(found)
        return found

    def scores_of(self, sentence: Sentence, layers: int | None = None) -> AttentionScores:
        return next(self.scorer([sentence], layers=layers)([sentence.words]))[1][0]

    def weights_of(self, sentence: Sentence, layers: int | None = None) -> AttentionScores:
        model = self.scorer([sentence]).model
        return model.scores([sentence.words], layers, weights=True)[0].weights_by_word()

    def patterns(self, sentence: Sentence) -> PatternReader:
        model = self.scorer([sentence]).model
        with self._lock, pausing(None):
            reader = self._patterns = self._patterns or PatternReader(model)
        return reader

    def parser(self, method: Method, decoder: DecoderName) -> Parser:
        """It gives probabilities only under settings that the fit calibrated, and tags only if it reads all heads."""
        require_choice("decoder", decoder, DECODERS)
        record = self.record
        orientation = method.orientation_for(record)
        tagging = None if method.heads else self._taggings["visible" if orientation == "visible" else "original"]
        parser = Parser(self.pooling(method), record.label_names, decoder, tagging=tagging)
        if not method.is_as_fitted(record.settings.budget):
            return parser
        return parser.heated(record.under(orientation).temperature(method.pooling, decoder))

    @cached_property
    def _taggings(self) -> dict[str, Tagging | None]:
        views = {"original": self.estimates, "visible": self.estimates.visible}
        return {name: Tagging.of(own, self.context.device) for name, own in views.items() if own}

    def pooling(self, method: Method) -> ExplainedPooling:
        method = method.for_probe(self.record)
        precision = self.scorer().model.precision
        with self._lock:
            pooling = self._poolings.pop(method, None) or make_pooling(
                self.estimates, method, self.context.device, precision
            )
            self._poolings[method] = pooling
            if len(self._poolings) > _KEPT_POOLINGS:  # the default pooling of all heads stays
                del self._poolings[next(x for x in self._poolings if x.pooling != self.record.pooling or x.heads)]
            return pooling
