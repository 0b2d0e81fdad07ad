"""One model for reading scores and for intervening, loaded when it is first needed."""

import gc
from collections.abc import Sequence
from dataclasses import replace
from threading import RLock

import numpy as np
import torch

from ipbp_core.attention.language_model import LanguageModel, load_language_model
from ipbp_core.attention.model import AttentionModel, load_model
from ipbp_core.attention.precision import has_bfloat16, settle_precision
from ipbp_core.compute.allocator import return_freed_memory
from ipbp_core.compute.context import Context
from ipbp_core.corpus.treebank import sample_treebank
from ipbp_core.errors import CannotInterveneError
from ipbp_core.model_record import ModelRecord
from ipbp_core.models.source import ModelSource
from ipbp_core.names import PrecisionName
from ipbp_core.pausing import pausing


class HeldModel:
    """When a call needs the language-model head or another precision, the model is let go and loaded again.

    Interventions need float32. So if the user has asked to read in bfloat16, a float32 copy is held beside that one.
    It is safe to share between threads.
    """

    def __init__(
        self, source: ModelSource, context: Context, stated: PrecisionName | None, means: Sequence[np.ndarray] = ()
    ) -> None:
        """`means` are the heads' mean outputs that a probe kept, which hold only for its own model."""
        self.source = self._given = source
        self.stated = stated or context.settings.precision
        self.applied_to: ModelRecord | None = None
        """The other checkpoint that a probe is applied to, once that has been loaded."""
        self.loaded: dict[str, AttentionModel] = {}
        """By precision."""
        self._context = context
        self._means = () if source.other_weights else means
        self._refusal: str | None = None
        self._auto: str | None = None
        """What `auto` has come to for this model."""
        self._lock = RLock()

    def unload(self) -> None:
        with self._lock:
            self.source, self.loaded, self._refusal, self._auto = self._given, {}, None, None
        _free()

    def keep(self, model: AttentionModel, wanted: PrecisionName) -> None:
        """Any later load must give this very model, though a branch may move or a folder be written again."""
        if self.source.other_weights:
            self.applied_to = model.record
        expected = self.applied_to or self.source.expected or model.record
        self.source = replace(model.source, expected=expected, other_weights=False)
        self.loaded[model.precision] = model
        if wanted == "auto":
            self._auto = model.precision

    def reader(self, wanted: PrecisionName) -> AttentionModel:
        with self._lock:
            return self.loaded.get(self._resolved(wanted)) or self._load(wanted, with_head=False)

    def language_model(self, wanted: PrecisionName = "float32") -> LanguageModel:
        with self._lock:
            if self._refusal:  # finding that out can take a whole load
                raise CannotInterveneError(self._refusal)
            if isinstance(model := self.loaded.get(self._resolved(wanted)), LanguageModel):
                return model
            del model
            try:
                model = self._load(wanted, with_head=True)
            except CannotInterveneError as refusal:
                self._refusal = str(refusal)
                raise
            assert isinstance(model, LanguageModel)
            return model

    def _resolved(self, wanted: PrecisionName) -> str:
        if wanted != "auto":
            return wanted
        return self._auto or ("bfloat16" if has_bfloat16(self._context.device) else "float32")

    @torch.inference_mode(False)  # weights that are made in that mode can pass no gradient
    def _load(self, wanted: PrecisionName, *, with_head: bool) -> AttentionModel:
        precision = self._resolved(wanted)
        if self.loaded:
            self.loaded = {name: x for name, x in self.loaded.items() if self.stated and name != precision}
            _free()
        with pausing(None):
            model = (load_language_model if with_head else load_model)(self.source, self._context, precision)
            if isinstance(model, LanguageModel) and self._means:
                model.take_means(tuple(map(torch.from_numpy, self._means)))
            pilot = [] if precision == "float32" else [each.words for each in sample_treebank().examples]
            settle_precision(model, wanted if pilot else "float32", pilot)
        self.keep(model, wanted)
        return model


def _free() -> None:
    gc.collect()  # a network refers to itself
    return_freed_memory()
