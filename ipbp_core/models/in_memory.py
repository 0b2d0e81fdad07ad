"""A model that the caller has loaded. IPBP changes a model's mode, attention and precision, so it runs only copies."""

from collections import OrderedDict
from copy import deepcopy
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import Module, Parameter
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForMaskedLM,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from ipbp_core.errors import InputError, ModelError
from ipbp_core.models.network import build_untrained, no_head
from ipbp_core.models.source import IN_MEMORY, ModelCopy, text_config
from ipbp_core.models.tokenizer import fast_tokenizer

_HOOKS = ("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks")
_ACCELERATE = ("_hf_hook", "_old_forward", "hf_device_map")
_WITH_HEAD = {
    AutoModelForCausalLM: MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoModelForImageTextToText: MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoModelForMaskedLM: MODEL_FOR_MASKED_LM_MAPPING,
}
_PLAIN_OUTPUT = {"use_cache": False, "output_attentions": False, "output_hidden_states": False, "return_dict": True}


def copy_model(model: Any, tokenizer: Any, *, as_built_in: bool) -> ModelCopy:
    """The weights are copied too, so that a probe does not change when the caller goes on training."""
    if not isinstance(model, PreTrainedModel):
        raise InputError(
            f"A {type(model).__name__} is not a model of transformers. Give a name, a folder or a PreTrainedModel. "
            "If it wraps one, as a pipeline or a compiled model does, give the model inside it. For a PEFT model, give "
            "its adapter's folder, or what merge_and_unload returns."
        )
    name = model.name_or_path or f"{type(model).__name__}{IN_MEMORY}"
    _require_plain_weights(name, model)
    _require_tokenizer(name, tokenizer)
    tokenizer = fast_tokenizer(name, tokenizer)
    altered = [place or "the model itself" for place, module in model.named_modules() if _is_altered(module)]
    if altered and not as_built_in:
        raise ModelError(
            f"{name} has hooks or replaced methods, the first on {altered[0]}, and IPBP cannot run them. Remove them, "
            "or give as_built_in=True to probe the model without them."
        )
    try:
        return ModelCopy(name, _copy_network(model, share_weights=False), deepcopy(tokenizer))
    except (TypeError, RuntimeError) as error:
        raise ModelError(f"{name} cannot be copied ({error}). Save it, and give its folder.") from error


def build_from_copy(name: str, builder: Any, whole: Any, random_seed: int | None) -> Any:
    """Each use gets modules of its own to change, around the one copy of the weights."""
    with_head = builder is not AutoModel
    if with_head and not isinstance(whole, needed := _WITH_HEAD[builder][type(whole.config)]):
        raise no_head(name, f"it was given as a {type(whole).__name__}, and not as a {needed.__name__}")
    if random_seed is None:
        network = _copy_network(whole if with_head else whole.base_model, share_weights=True)
    else:
        network = build_untrained(builder, deepcopy(whole.config), random_seed)
    network.config.update(_PLAIN_OUTPUT)
    text_config(network.config).update(_PLAIN_OUTPUT)
    return network


@torch.inference_mode(False)  # weights that are made in that mode can pass no gradient
def _copy_network(network: Module, *, share_weights: bool) -> Any:
    """Frozen, in float32 on the CPU, and with no hook or replaced method of the caller's."""
    copies: dict[int, Any] = {}  # deepcopy takes these in place of the objects with these ids
    for module in network.modules():
        held = [*module.parameters(recurse=False), *module.buffers(recurse=False), *vars(module).values()]
        for tensor in held:
            if isinstance(tensor, Tensor) and id(tensor) not in copies:
                copies[id(tensor)] = _copy_tensor(tensor, share=share_weights)
        for hooks in (getattr(module, kind) for kind in _HOOKS):
            copies[id(hooks)] = OrderedDict((key, hook) for key, hook in hooks.items() if _is_transformers(hook))
        copies |= {id(vars(module)[name]): None for name in _additions(module)}
    copy = deepcopy(network, copies)
    for module in network.modules():
        for name in _additions(module):
            del vars(copies[id(module)])[name]
    return copy.eval()


def _copy_tensor(tensor: Tensor, *, share: bool) -> Tensor:
    dtype = torch.float32 if tensor.is_floating_point() else tensor.dtype
    values = tensor.detach().to("cpu", dtype, copy=not share)
    return Parameter(values, requires_grad=False) if isinstance(tensor, Parameter) else values


def _additions(module: Module) -> list[str]:
    """A method that was replaced on one module is bound to that module, so a copy's would run or move the original."""
    return [name for name in vars(module) if name in _ACCELERATE or _replaces_method(module, name)]


def _replaces_method(module: Module, name: str) -> bool:
    return callable(vars(module)[name]) and callable(getattr(type(module), name, None))


def _is_altered(module: Module) -> bool:
    """Whether a hook or a replaced method of the caller's can change what the module computes."""
    if not all(map(_is_transformers, [*module._forward_pre_hooks.values(), *module._forward_hooks.values()])):
        return True
    own = vars(module)
    if "_old_forward" in own:  # accelerate's wrapper only moves tensors, but it can wrap a replacement or be replaced
        is_original = getattr(own["_old_forward"], "__func__", None) is type(module).forward
        return not (is_original and (isinstance(module.forward, partial) or module.forward == own["_old_forward"]))
    return bool(_additions(module)) and "hf_device_map" not in own


def _is_transformers(hook: object) -> bool:
    """transformers gathers hidden states with hooks, which it installs only once."""
    return str(getattr(hook, "__module__", "")).startswith("transformers.")


def _require_plain_weights(name: str, model: Any) -> None:
    if getattr(model, "is_quantized", False) or not all(each.is_floating_point() for each in model.parameters()):
        raise ModelError(f"{name} is quantized, and IPBP reads only floating-point weights. Load it unquantized.")
    if any(type(each).__module__.startswith("peft.") for each in model.modules()):
        raise ModelError(
            f"{name} holds a PEFT adapter that is not merged. Save the adapter and give its folder, so that the probe "
            "records it, or give what merge_and_unload returns."
        )
    if any(each.is_meta for each in model.parameters()):
        raise ModelError(f"Some weights of {name} are offloaded or were never loaded. Give its name or its folder.")


def _require_tokenizer(name: str, tokenizer: Any) -> None:
    if tokenizer is None:
        raise InputError(f"{name} is given as a loaded model, so give its tokenizer too, as tokenizer=.")
    if not isinstance(tokenizer, PreTrainedTokenizerBase):
        raise InputError(
            f"A {type(tokenizer).__name__} is not a fast tokenizer of transformers, which aligning words needs. Give "
            "what AutoTokenizer.from_pretrained returns."
        )
