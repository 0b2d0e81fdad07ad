"""What a probe holds in memory to work on sentences: its model and its poolings, each built on first use."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from threading import Lock
from typing import TypeVar

from ipbp_core.attention.held import HeldModel
from ipbp_core.attention.language_model import LanguageModel
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.context import Context, choose_precision
from ipbp_core.corpus.sentence import Sentence, refuse_long
from ipbp_core.decoding.parser import Parser, Tagging
from ipbp_core.errors import require_choice
from ipbp_core.estimation.stored import estimates_of
from ipbp_core.model_record import FromModel, ModelRecord
from ipbp_core.models.source import ModelSource
from ipbp_core.names import DECODERS, DecoderName, PrecisionName
from ipbp_core.pausing import pausing
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.method import Method
from ipbp_core.pooling.protocol import ExplainedPooling
from ipbp_core.scores import AttentionScores
from ipbp_core.tables.probe_data import ProbeData

Result = TypeVar("Result", bound=FromModel)

_KEPT_POOLINGS = 8


class Runtime:
    """Safe to share between threads."""

    def __init__(self, data: ProbeData, context: Context, source: ModelSource, precision: PrecisionName | None) -> None:
        self.record = data.record
        self.positions = data.positions
        self.sentence_hashes = data.sentence_hashes
        self.context = context
        self.estimates = estimates_of(data)
        self.maps = data.maps
        source = replace(source, spaces_in_words=data.record.settings.spaces_in_words)
        self.held = HeldModel(source, context, precision, data.head_means)
        self.precision = choose_precision(precision, context.settings, "float32")
        self.is_applied = source.other_weights
        views = {"original": self.estimates, "visible": self.estimates.visible}
        self._taggings = {name: Tagging.of(own, context.device) for name, own in views.items() if own}
        self._poolings: dict[tuple[Method, str], ExplainedPooling] = {}
        self._lock = Lock()

    def for_files(self) -> "Runtime":
        """The same model and poolings, in the precision that long work has."""
        other = copy(self)
        other.precision = self.held.stated or "auto"
        return other

    @property
    def applied_to(self) -> ModelRecord | None:
        return self.held.applied_to

    def marked(self, result: Result) -> Result:
        """The result of a model that has been run, with the checkpoint that it was if the probe is applied to one."""
        return result.model_copy(update={"applied_to": self.applied_to}) if self.applied_to else result

    def unload(self) -> None:
        with self._lock:
            self._poolings.clear()
        self.held.unload()

    def scorer(
        self, sentences: Sequence[Sentence] = (), *, layers: int | None = None, progress: bool = False
    ) -> Scorer:
        """The model, once it is known to take all of `sentences` whole."""
        refuse_long(sentences, self.context.settings.too_many_words)
        model = self.held.reader(self.precision)
        refuse_long(sentences, model.too_long)
        settings = self.record.settings
        return Scorer(model, settings.pieces, settings.scores, progress, layers, ignores_mask=settings.ignores_mask)

    def language_model(self) -> LanguageModel:
        return self.held.language_model()

    def scores_of(self, sentence: Sentence, layers: int | None = None) -> AttentionScores:
        return next(self.scorer([sentence], layers=layers)([sentence.words]))[1][0]

    def weights_of(self, sentence: Sentence, layers: int | None = None) -> AttentionScores:
        model = self.scorer([sentence]).model
        return model.scores([sentence.words], layers, weights=True)[0].weights_by_word()

    def patterns(self, sentence: Sentence) -> PatternReader:
        model = self.scorer([sentence]).model
        with self._lock, pausing(None):
            model.patterns = model.patterns or PatternReader(model)
        return model.patterns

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

    def pooling(self, method: Method) -> ExplainedPooling:
        method = method.for_probe(self.record)
        key = (method, precision := self.scorer().model.precision)
        with self._lock:
            pooling = self._poolings.pop(key, None) or make_pooling(
                self.estimates, method, self.context.device, precision
            )
            self._poolings[key] = pooling
            if len(self._poolings) > _KEPT_POOLINGS:  # the default pooling of all heads stays
                del self._poolings[next(x for x in self._poolings if x[0].pooling != self.record.pooling or x[0].heads)]
            return pooling
