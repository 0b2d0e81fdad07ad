"""A network as transformers builds it from a folder, and the checks that it is the model that was saved."""

import logging
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn.utils import parametrize
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForMaskedLM,
)
from transformers.pytorch_utils import Conv1D
from transformers.utils import logging as transformers_logging

from ipbp_core.errors import CannotInterveneError, ModelError, counted, quoted
from ipbp_core.models.source import text_config

logger = logging.getLogger(__name__)

NEXT_WORD_BUILDERS = (AutoModelForCausalLM, AutoModelForImageTextToText)
"""transformers lists some multimodal wrappers around a causal model, such as Mistral 3, only under the second."""

_OTHER_TASKS = ("Classification", "QuestionAnswering", "MultipleChoice")
# The checkpoint's own dtype can be float16, in which some models' scores overflow.
_BUILDING: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False, "attn_implementation": "eager"}
_LARGE_BYTES = 2_000_000_000
_DEQUANTISED = {"fp8": "FP8", "mxfp8": "MXFP8", "mxfp4": "MXFP4"}
_METHOD_NAMES = {"gptq": "GPTQ", "awq": "AWQ"}
_NARROW = {"BF16": torch.bfloat16, "F16": torch.float16}
# Older checkpoints hold masks and tables that are now computed. Nothing in them was learnt.
_COMPUTED = (
    ".attn.bias",
    ".attention.bias",
    ".masked_bias",
    ".causal_mask",
    ".inv_freq",
    ".position_ids",
    ".token_type_ids",
    ".embed_positions",
    "._float_tensor",
    ".version",
)

_loading = Lock()


@contextmanager
def exclusively() -> Iterator[None]:
    """One thread at a time in transformers, which changes process-wide state while it loads.

    Its report on unused task heads and its progress bars are held back meanwhile.
    """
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


def read_config(folder: Path) -> Any:
    with exclusively():
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    config.use_cache = text_config(config).use_cache = False
    return config


def refuse_own_code(name: str, part: str, auto_map: object) -> None:
    """`part` is the model or its tokenizer, for which transformers would take its own class in silence."""
    if auto_map:
        raise ModelError(
            f"{name} names code of its own for its {part} in auto_map, and IPBP never runs such code. If the built-in "
            f"{part} of transformers computes the same, add --as-built-in, or as_built_in=True in Python, to probe "
            "that one."
        )


def ask_to_dequantise(name: str, config: Any, *, refuse_others: bool) -> str | None:
    """The format that the weights will be expanded from as they load, if they are in one that can be.

    Left to itself, transformers would run such weights through kernels that it downloads.
    """
    settings = getattr(config, "quantization_config", None) or getattr(text_config(config), "quantization_config", None)
    if not settings:
        return None
    is_bitsandbytes = settings.get("load_in_4bit") or settings.get("load_in_8bit")
    method = "bitsandbytes" if is_bitsandbytes else str(settings.get("quant_method") or "")
    if method in _DEQUANTISED:
        settings["dequantize"] = True
    elif refuse_others:
        named = quoted(_METHOD_NAMES.get(method, method)) if method else "a method that it does not name"
        raise ModelError(
            f"{name} is quantised with {named}, and of the quantised formats IPBP reads only "
            f"{', '.join(_DEQUANTISED.values())}. Give the model that it was made from."
        )
    return _DEQUANTISED.get(method)


def choose_builder(name: str, config: Any, *, with_head: bool) -> Any:
    """The class that builds the model's encoder or decoder stack or, `with_head`, the whole language model.

    A head for another task is refused even if the word embeddings could stand in: they were tuned for that task.
    """
    if not with_head:
        return AutoModel
    saved_as = (config.architectures or [""])[0]
    if saved_as.endswith(_OTHER_TASKS):
        raise no_head(name, f"it was saved as a {saved_as}")
    if not config.is_encoder_decoder:
        if type(config) in MODEL_FOR_MASKED_LM_MAPPING and not getattr(config, "is_decoder", False):
            return AutoModelForMaskedLM
        if type(config) in MODEL_FOR_CAUSAL_LM_MAPPING:
            return AutoModelForCausalLM
        if type(config) in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING:
            return AutoModelForImageTextToText
    raise no_head(name, f"the stack that is probed in a {config.model_type} model does not predict words")


def no_head(name: str, cause: str) -> CannotInterveneError:
    return CannotInterveneError(
        f"{name} has no language-model head: {cause}. What a model uses is measured on its predictions, so choose a "
        "causal or masked language model that was saved with its head."
    )


def build_trained(
    name: str,
    builder: Any,
    config: Any,
    folder: Path,
    *,
    pickled: bool,
    adapt: Callable[[Any], None] | None,
    narrow: bool,
    device_map: str | None,
) -> Any:
    """`adapt` merges an adapter. With `narrow`, large weights saved in 16 bits stay so until `settle_maps`."""
    saved_dtype = _narrow_dtype(folder) if narrow and not (pickled or adapt or device_map) else None
    with exclusively():
        network, report = builder.from_pretrained(
            folder,
            config=config,
            use_safetensors=not pickled,
            weights_only=True,
            output_loading_info=True,
            device_map=device_map,
            use_kernels=False,  # on a GPU it would download code and run it
            **_BUILDING | {"dtype": saved_dtype or torch.float32},
        )
        if builder is not AutoModel:
            _require_head_loaded(name, network, report["missing_keys"])
        _require_none_missing(name, network, report["missing_keys"])
        _require_none_dropped(name, network, report["unexpected_keys"])
        if adapt:
            _require_none_offloaded(name, network)
            adapt(network)
        if saved_dtype:
            _take_exact_buffers(network, builder)
            _widen_in_use(network)
    return network


def build_untrained(builder: Any, config: Any, seed: int, dtype: torch.dtype = torch.float32) -> Any:
    with exclusively(), torch.random.fork_rng(devices=[]), torch.device("cpu"):
        torch.default_generator.manual_seed(seed)  # torch.manual_seed would also reseed the caller's GPUs
        return builder.from_config(config, **_BUILDING | {"dtype": dtype})


def _require_head_loaded(name: str, network: Any, keys: Collection[str]) -> None:
    if missing := sorted(key for key in keys if not key.startswith(f"{network.base_model_prefix}.")):
        raise no_head(name, f"its weights lack {missing[0]}, so its predictions would be random")


def _require_none_offloaded(name: str, network: Any) -> None:
    """An offloaded layer gets its saved weights back for every pass, so whatever is merged into it is lost."""
    if offloaded := [key for key, weight in network.named_parameters() if weight.is_meta]:
        raise ModelError(
            f"The adapter cannot be merged into {name}, because IPBP_DEVICE_MAP found no room on the GPUs for "
            f"{counted(len(offloaded), 'weight')}, such as {offloaded[0]}. Merge it with peft's merge_and_unload, "
            "save that model and give its folder, or use the cpu."
        )


def _require_none_missing(name: str, network: Any, keys: Collection[str]) -> None:
    if missing := sorted(key for key in keys if not key.startswith(_parts_not_run(network))):
        raise ModelError(
            f"{name} lacks {len(missing)} of the weights that its architecture needs, such as {missing[0]}. "
            "They would be random, so it is not probed. Check that the weights match config.json."
        )


def _require_none_dropped(name: str, network: Any, keys: Collection[str]) -> None:
    """Unused weights inside the layers are refused, and those of a task's head pass in silence.

    Between the two, as in the embeddings, published models often hold harmless leftovers, so those get a warning.
    """
    stack = network.base_model
    parts = tuple(f"{part}." for part, _ in stack.named_children())
    layers = tuple(f"{place}." for place, module in stack.named_modules() if isinstance(module, torch.nn.ModuleList))
    within = (key.removeprefix(f"{network.base_model_prefix}.") for key in keys)
    ignored = _parts_not_run(stack) + _extra_predictors(text_config(network.config), layers)
    dropped = sorted(key for key in within if not key.startswith(ignored) and not key.endswith(_COMPUTED))
    architecture = network.config.model_type
    if in_layers := [key for key in dropped if key.startswith(layers)]:
        raise ModelError(
            f"{name} has {counted(len(in_layers), 'weight')} in its layers that the {architecture} architecture of "
            f"transformers has no place for, such as {in_layers[0]}. It would run as another model than the one that "
            "was trained, so it is not probed. Check that the weights match config.json."
        )
    if around := [key for key in dropped if key.startswith(parts)]:
        logger.warning(
            "The %s architecture of transformers leaves out %s of %s, such as %s. If the model was trained to use "
            "such weights, its scores here are not its own.",
            *(architecture, counted(len(around), "weight"), name, around[0]),
        )


def _parts_not_run(network: Any) -> tuple[str, ...]:
    """A saved `T5EncoderModel` is built with a decoder, although its configuration says that it has none."""
    has_encoder = hasattr(network, "encoder")
    return ("pooler", "decoder") if has_encoder and hasattr(network, "decoder") else ("pooler",)


def _extra_predictors(config: Any, layers: tuple[str, ...]) -> tuple[str, ...]:
    """Some models number their heads for predicting several tokens as further layers."""
    extra = range(getattr(config, "num_nextn_predict_layers", None) or 0)
    return tuple(f"{place}{config.num_hidden_layers + number}." for place in layers for number in extra)


def _narrow_dtype(folder: Path) -> torch.dtype | None:
    """The 16-bit type of all the folder's weights, if they take 2 GB or more and have one."""
    files = list(folder.glob("*.safetensors"))
    if sum(file.stat().st_size for file in files) < _LARGE_BYTES:
        return None
    kinds = set()
    for file in files:
        with safe_open(file, "pt") as tensors:
            kinds |= {each.get_dtype() for each in map(tensors.get_slice, tensors.keys())}
    floats = [kind for kind in kinds if "F" in kind]
    return _NARROW.get(floats[0]) if len(floats) == 1 else None


def _take_exact_buffers(network: Any, builder: Any) -> None:
    """Those that are computed and not saved, such as Gemma's scale for its embeddings, were rounded to 16 bits."""
    from accelerate import init_empty_weights

    with init_empty_weights(include_buffers=False):
        exact = builder.from_config(deepcopy(network.config), **_BUILDING)
    saved = network.state_dict().keys()
    for name, buffer in exact.named_buffers():
        if name not in saved:
            network.get_buffer(name).data = buffer


class _InUse(torch.nn.Module):
    """Gives a weight the precision of the pass that uses it. Autocast alone passes over the products of experts."""

    def forward(self, weight: Tensor) -> Tensor:
        return weight.to(torch.bfloat16 if torch.is_autocast_enabled(weight.device.type) else torch.float32)


def _is_converted_in_use(module: Any, name: str) -> bool:
    return parametrize.is_parametrized(module, name) and isinstance(module.parametrizations[name][0], _InUse)


def _expert_weights(module: Any) -> list[str]:
    """The names of those of its weights that stack one matrix for each expert."""
    own = dict(module.named_parameters(recurse=False))
    if parametrize.is_parametrized(module):
        own |= {name: each.original for name, each in module.parametrizations.items() if isinstance(each[0], _InUse)}
    return [name for name, x in own.items() if x.ndim == 3 and len(x) == getattr(module, "num_experts", None)]


def _map_weights(module: Any) -> list[str]:
    return ["weight"] if isinstance(module, torch.nn.Linear | Conv1D) else _expert_weights(module)


def _widen_in_use(network: Any) -> None:
    """Everything but the weights of linear maps and of experts becomes float32 for good."""
    for module in list(network.modules()):
        maps = _map_weights(module)
        for name, tensor in (*module.named_parameters(recurse=False), *module.named_buffers(recurse=False)):
            if tensor.is_floating_point() and name not in maps:
                tensor.data = tensor.data.float()
        for name in maps:
            parametrize.register_parametrization(module, name, _InUse(), unsafe=True)


def round_experts_in_use(network: Any) -> None:
    """Until `settle_maps`, experts compute in bfloat16 under autocast, as linear maps do."""
    for module in list(network.modules()):
        for name in _expert_weights(module):
            if not _is_converted_in_use(module, name):
                parametrize.register_parametrization(module, name, _InUse(), unsafe=True)


def settle_maps(network: Any, dtype: torch.dtype, *, without: Any = None) -> None:
    """Give every linear map and every stack of experts its final type, one at a time. `without` is a part to leave."""
    left = set(without.modules() if without else ())
    for module in [each for each in network.modules() if each not in left]:
        for name in _map_weights(module):
            if _is_converted_in_use(module, name):
                parametrize.remove_parametrizations(module, name, leave_parametrized=False)
        if isinstance(module, torch.nn.Linear | Conv1D):
            module.to(dtype)
        for weight in map(module.get_parameter, _expert_weights(module)):
            weight.data = weight.data.to(dtype)
