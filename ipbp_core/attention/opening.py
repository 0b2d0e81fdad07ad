"""Opening a model. transformers is imported late: it takes seconds, and a probe's heatmap does not need it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import torch

from ipbp_core.attention.source import ModelCopy, ModelSource
from ipbp_core.compute.context import Context
from ipbp_core.errors import InputError, ModelError

if TYPE_CHECKING:
    from ipbp_core.attention.language_model import LanguageModel
    from ipbp_core.attention.model import AttentionModel
    from ipbp_core.attention.patterns import PatternReader

Model = TypeVar("Model", bound="AttentionModel")

ModelLike = str | os.PathLike[str] | torch.nn.Module
"""A Hugging Face model's name, a folder, or a model of transformers that is already loaded."""


def given_model(model: ModelLike, tokenizer: object) -> str | ModelCopy:
    """A public function's `model` and `tokenizer`, as a name or as a copy that later changes to them do not reach."""
    if isinstance(model, str | os.PathLike):
        if tokenizer is not None:
            raise InputError(f"{model} is loaded with its own tokenizer. To use another, give a loaded model too.")
        return str(model)
    from ipbp_core.attention.copying import copy_model

    return copy_model(model, tokenizer)


def given_source(model: ModelLike, tokenizer: object) -> ModelSource:
    given = given_model(model, tokenizer)
    return ModelSource(given.name, copy=given) if isinstance(given, ModelCopy) else ModelSource(given)


def load_model(source: ModelSource, context: Context) -> AttentionModel:
    from ipbp_core.attention.loading import load_network
    from ipbp_core.attention.model import AttentionModel

    def load(source: ModelSource) -> AttentionModel:
        return AttentionModel(load_network(source, device_map=_device_map(source, context)), context)

    return _as_expected(source, load)


@torch.inference_mode(False)  # weights that are made in that mode can pass no gradient
def load_language_model(source: ModelSource, context: Context) -> LanguageModel:
    from ipbp_core.attention.language_model import LanguageModel
    from ipbp_core.attention.loading import load_network

    def load(source: ModelSource) -> LanguageModel:
        return LanguageModel(load_network(source, device_map=_device_map(source, context), with_head=True), context)

    return _as_expected(source, load)


def _device_map(source: ModelSource, context: Context) -> str | None:
    return context.settings.device_map if context.device.type != "cpu" and source.random_seed is None else None


def _as_expected(source: ModelSource, load: Callable[[ModelSource], Model]) -> Model:
    """If a Hugging Face model has changed since a probe was fitted on it, the recorded revision is tried."""
    model = load(source)
    expected = source.expected
    if expected is None or expected.same_as(model.record):
        return model
    if expected.revision not in (None, model.record.revision):
        model = load(replace(source, revision=expected.revision))
    if not expected.same_as(model.record):
        rounding = " Loading a model in bfloat16 can be enough for that." if source.copy else ""
        raise ModelError(
            f"This probe was fitted on {expected.name}, and {model.name} as it is now gives other scores: its weights "
            f"or its tokenizer differ.{rounding} Use the original model, or fit a probe on this one."
        )
    return model


def pattern_reader(model: AttentionModel) -> PatternReader:
    from ipbp_core.attention.patterns import PatternReader

    return PatternReader(model)
