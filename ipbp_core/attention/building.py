"""Building a network from a folder or from a copy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    PreTrainedModel,
)
from transformers.utils import logging as transformers_logging

from ipbp_core.attention.capture import IMPLEMENTATION
from ipbp_core.attention.completeness import require_none_dropped, require_none_missing, warn_of_own_code
from ipbp_core.attention.copying import copy_network
from ipbp_core.attention.narrow import narrow_dtype, widen_in_use
from ipbp_core.errors import CannotInterveneError

_OTHER_TASKS = ("Classification", "QuestionAnswering", "MultipleChoice")
# The checkpoint's own dtype can be float16, in which some models' scores overflow.
_BUILDING: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False, "attn_implementation": "eager"}
_PLAIN_OUTPUT = {"use_cache": False, "output_attentions": False, "output_hidden_states": False, "return_dict": True}
# transformers changes process-wide state while it builds a model.
_loading = Lock()


@dataclass(frozen=True)
class Weights:
    """Where a network's trained weights are, and what is done to them."""

    folder: Path
    pickled: bool = False
    """Whether they are in `pytorch_model.bin`, which the user has then allowed."""
    adapt: Callable[[Any], None] | None = None
    """Merges an adapter into the network as transformers loaded it, before anything is cut off or packed."""
    may_stay_narrow: bool = False
    """Whether large weights that were saved in 16 bits may stay so, because the model may run in bfloat16."""


def read_config(folder: Path) -> Any:
    with exclusively():
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    config.use_cache = False
    return config


def choose_builder(name: str, config: Any, *, with_head: bool) -> Any:
    """The class that builds the model's encoder or decoder stack or, `with_head`, the whole language model."""
    return _language_model_builder(name, config) if with_head else AutoModel


def predicts_next(builder: Any) -> bool:
    return builder is AutoModelForCausalLM


def build_trained(name: str, builder: Any, config: Any, weights: Weights, device_map: str | None) -> Any:
    narrow = narrow_dtype(weights.folder) if weights.may_stay_narrow else None
    with exclusively():
        network, report = builder.from_pretrained(
            weights.folder,
            config=config,
            use_safetensors=not weights.pickled,
            weights_only=True,
            output_loading_info=True,
            device_map=device_map,
            **_BUILDING | {"dtype": narrow or torch.float32},
        )
        if builder is not AutoModel:
            _require_head_loaded(name, report, network.base_model_prefix)
        require_none_missing(name, network, report["missing_keys"])
        require_none_dropped(name, network, report["unexpected_keys"])
        warn_of_own_code(name, config)
        if weights.adapt:
            weights.adapt(network)
        if narrow:
            _take_exact_buffers(network, builder)
            widen_in_use(network)
        return _made_ready(network)


def _take_exact_buffers(network: Any, builder: Any) -> None:
    """Those that are computed and not saved, such as Gemma's scale for its embeddings, were rounded to 16 bits."""
    from accelerate import init_empty_weights

    with init_empty_weights(include_buffers=False):
        exact = builder.from_config(deepcopy(network.config), **_BUILDING)
    saved = network.state_dict().keys()
    for name, buffer in exact.named_buffers():
        if name not in saved:
            network.get_buffer(name).data = buffer


def build_untrained(builder: Any, config: Any, seed: int) -> Any:
    with exclusively():
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            network = builder.from_config(config, **_BUILDING)
        return _made_ready(network)


def build_from_copy(name: str, builder: Any, whole: Any, random_seed: int | None) -> Any:
    """Each use gets modules of its own to change, around the one copy of the weights."""
    with_head = builder is not AutoModel
    if with_head:
        heads = MODEL_FOR_CAUSAL_LM_MAPPING if predicts_next(builder) else MODEL_FOR_MASKED_LM_MAPPING
        if not isinstance(whole, needed := heads[type(whole.config)]):
            raise no_head(name, f"it was given as a {type(whole).__name__}, and not as a {needed.__name__}")
    if random_seed is None:
        with exclusively():
            network = _made_ready(copy_network(whole if with_head else whole.base_model, share_weights=True))
    else:
        network = build_untrained(builder, deepcopy(whole.config), random_seed)
    network.config.update(_PLAIN_OUTPUT)
    return network


def _made_ready(network: Any) -> Any:
    if isinstance(getattr(network, "encoder", None), PreTrainedModel) and hasattr(network, "decoder"):
        network = network.encoder
    network.set_attn_implementation(IMPLEMENTATION)
    return network.eval().requires_grad_(False)


def _language_model_builder(name: str, config: Any) -> Any:
    """A head for another task is refused even if the word embeddings could stand in: they were tuned for that task."""
    saved_as = (config.architectures or [""])[0]
    if saved_as.endswith(_OTHER_TASKS):
        raise no_head(name, f"it was saved as a {saved_as}")
    if not config.is_encoder_decoder:
        if type(config) in MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False):
            return AutoModelForMaskedLM
        if type(config) in MODEL_FOR_CAUSAL_LM_MAPPING:
            return AutoModelForCausalLM
    raise no_head(name, f"the stack that is probed in a {config.model_type} model does not predict words")


def _require_head_loaded(name: str, report: dict[str, Any], base: str) -> None:
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(f"{base}.")):
        raise no_head(name, f"its weights lack {missing[0]}, so its predictions would be random")


def no_head(name: str, cause: str) -> CannotInterveneError:
    return CannotInterveneError(
        f"{name} has no language-model head: {cause}. What a model uses is measured on its predictions, so choose a "
        "causal or masked language model that was saved with its head."
    )


@contextmanager
def exclusively() -> Iterator[None]:
    """One thread at a time in transformers, with no report on unused task heads and no progress bar."""
    with _loading:
        verbosity = transformers_logging.get_verbosity()
        had_bars = transformers_logging.is_progress_bar_enabled()
        transformers_logging.set_verbosity_error()
        transformers_logging.disable_progress_bar()
        try:
            yield
        finally:
            transformers_logging.set_verbosity(verbosity)
            if had_bars:
                transformers_logging.enable_progress_bar()
