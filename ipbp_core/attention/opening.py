"""Opening a model. transformers is imported late: it takes seconds, and a probe's heatmap does not need it."""

from __future__ import annotations

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import torch

from ipbp_core.compute.devices import Context
from ipbp_core.errors import CannotInterveneError, InputError, ModelError
from ipbp_core.models.source import ModelLike as ModelLike
from ipbp_core.models.source import ModelSource
from ipbp_core.models.source import NameOrFolder as NameOrFolder
from ipbp_core.models.source import given_source as given_source
from ipbp_core.models.source import probes_source as probes_source
from ipbp_core.record import ModelRecord

if TYPE_CHECKING:
    from ipbp_core.attention.language_model import LanguageModel
    from ipbp_core.attention.model import AttentionModel
    from ipbp_core.attention.patterns import PatternReader

logger = logging.getLogger(__name__)

Model = TypeVar("Model", bound="AttentionModel")


def load_model(source: ModelSource, context: Context, precision: str = "float32") -> AttentionModel:
    """`precision` is the one that is wanted. Unless it is float32, settle the precision before using the model."""
    from ipbp_core.attention.model import AttentionModel
    from ipbp_core.models.loading import load_network

    def load(source: ModelSource) -> AttentionModel:
        spread = _device_map(source, context)
        loaded = load_network(source, context.settings, device_map=spread, narrow=precision != "float32")
        return AttentionModel(loaded, context)

    return _as_expected(source, load)


@torch.inference_mode(False)  # weights that are made in that mode can pass no gradient
def load_language_model(source: ModelSource, context: Context) -> LanguageModel:
    from ipbp_core.attention.language_model import LanguageModel
    from ipbp_core.models.loading import load_network

    def load(source: ModelSource) -> LanguageModel:
        loaded = load_network(source, context.settings, device_map=_device_map(source, context), with_head=True)
        return LanguageModel(loaded, context)

    return _as_expected(source, load)


def _device_map(source: ModelSource, context: Context) -> str | None:
    return context.settings.device_map if context.device.type != "cpu" and source.random_seed is None else None


def _as_expected(source: ModelSource, load: Callable[[ModelSource], Model]) -> Model:
    expected = source.expected
    if expected is None:
        return load(source)
    try:
        model = load(source)
    except CannotInterveneError:
        raise
    except ModelError:
        if stand_in := _at_usual_revision(source, expected, load):
            return stand_in
        raise
    if source.other_weights:
        _require_same_shape(expected, model.record)
    elif not expected.same_as(model.record):
        difference = _difference(expected, model.record, in_memory=source.copy is not None)
        raise ModelError(
            f"This probe was fitted on {expected}, and {difference} Use the original model, or fit a probe on this "
            "one. To read another checkpoint with this probe on purpose, use --apply-to or `apply_to`."
        )
    return model


def _at_usual_revision(
    source: ModelSource, expected: ModelRecord, load: Callable[[ModelSource], Model]
) -> Model | None:
    """A recorded commit can be out of reach while the cache has another that differs only in its README."""
    if source.from_record and source.revision:
        with suppress(ModelError):
            model = load(replace(source, revision=None))
            if expected.same_as(model.record):
                logger.warning(
                    "%s cannot be loaded, so %s is taken, which has the same fingerprint.", expected, model.record
                )
                return model
    return None


def _difference(expected: ModelRecord, found: ModelRecord, *, in_memory: bool) -> str:
    if expected.adapter and not found.adapter:
        return f"{found} is a model without that adapter."
    if found.adapter and not expected.adapter:
        return f"{found} is an adapter, which that was not."
    if expected.adapter_checksum != found.adapter_checksum:
        return f"{found} as it is now is another adapter: its weights or its settings differ."
    rounding = " Loading a model in bfloat16 can be enough for that." if in_memory else ""
    return f"{found} as it is now gives other scores: its weights or its tokenizer differ.{rounding}"


def _require_same_shape(fitted: ModelRecord, other: ModelRecord) -> None:
    if _shape(fitted) != _shape(other):
        raise InputError(
            f"A probe can be applied only to another checkpoint of its architecture. It was fitted on "
            f"{_shape(fitted)}, and {other} is {_shape(other)}. Fit a probe on that model."
        )


def _shape(model: ModelRecord) -> str:
    kind = "a causal" if model.causal else "a bidirectional"
    return f"{kind} {model.architecture} model of {model.layers} × {model.heads} heads"


def pattern_reader(model: AttentionModel) -> PatternReader:
    from ipbp_core.attention.patterns import PatternReader

    return PatternReader(model)
