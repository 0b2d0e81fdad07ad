"""PEFT adapters: reading one, and merging it into its base's weights through peft."""

import hashlib
import json
import logging
import warnings
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from peft import PEFT_TYPE_TO_CONFIG_MAPPING, PeftConfig, PeftModel, set_peft_model_state_dict
from peft.mapping import PEFT_TYPE_TO_PREFIX_MAPPING
from safetensors.torch import load_file
from torch import Tensor
from transformers import PreTrainedModel

from ipbp_core.errors import IpbpError, ModelError, quoted
from ipbp_core.models.files import ADAPTER_CONFIG, Place
from ipbp_core.models.network import no_head

logger = logging.getLogger(__name__)

_WRAPPER = "base_model.model."
_OTHER_TASKS = ("SEQ_CLS", "TOKEN_CLS", "QUESTION_ANS")
_ADD_MODULES = ("ADAPTION_PROMPT", "XLORA", "POLY")
# These initialisations change the base's weights, at random or by what they saw of the training data.
_UNREPEATABLE = ("pissa_niter_", "corda", "astra", "lora_ga")
# These settings say where and by what an adapter was saved, and change nothing that it computes.
_PROVENANCE = ("base_model_name_or_path", "revision", "peft_version", "inference_mode", "auto_mapping")


@dataclass(frozen=True)
class AdapterSettings:
    name: str
    written: dict[str, Any]
    """What `adapter_config.json` holds."""
    config: Any

    @classmethod
    def read(cls, place: Place) -> "AdapterSettings":
        """An adapter that is not a change of weights is refused."""
        try:
            written = json.loads((place.folder / ADAPTER_CONFIG).read_bytes())
        except ValueError as error:
            raise ModelError(f"{ADAPTER_CONFIG} in {place.name} is not JSON: {error}.") from None
        method = written.get("peft_type") if isinstance(written, dict) else None
        if not isinstance(method, str) or method not in PEFT_TYPE_TO_CONFIG_MAPPING:
            raise ModelError(
                f"{ADAPTER_CONFIG} in {place.name} has no peft_type that peft knows: it has {quoted(str(method))}."
            )
        with warnings.catch_warnings(action="ignore"):
            config = PeftConfig.from_peft_type(**deepcopy(written))
        if unknown := sorted(key for key, value in written.items() if value and not hasattr(config, key)):
            logger.warning(
                "The adapter %s sets %s, which this version of peft ignores. If that changes what it computes, upgrade "
                "peft, or merge it where it was trained.",
                place.name,
                ", ".join(unknown),
            )
        if config.is_prompt_learning or method in _ADD_MODULES or written.get("layer_replication"):
            raise ModelError(
                f"{place.name} is a {method} adapter that adds prompts or modules to its base, so it cannot be merged "
                "into the base's weights. IPBP probes adapters that can, such as LoRA, DoRA and IA3."
            )
        return cls(place.name, written, config)

    @property
    def method(self) -> str:
        return str(self.written["peft_type"])

    def with_weights(self, file: Path) -> "Adapter":
        stored = torch.load(file, "cpu", weights_only=True) if file.suffix == ".bin" else load_file(file)
        if not stored:
            raise ModelError(f"{file.name} in {self.name} holds no weights. Save the adapter again.")
        return Adapter(self, {key.removeprefix(_WRAPPER): value for key, value in stored.items()})

    def require_base_known(self) -> None:
        if str(start := self.written.get("init_lora_weights")).startswith(_UNREPEATABLE):
            raise ModelError(
                f"{self.name} was initialised with {quoted(str(start))}, which changed its base in a way that cannot "
                "be repeated. Where it was trained, convert it to a plain LoRA adapter by giving peft's "
                "save_pretrained the argument path_initial_model_for_weight_conversion, or save the merged model."
            )

    def require_head_kept(self) -> None:
        if (task := self.written.get("task_type")) in _OTHER_TASKS:
            raise no_head(self.name, f"it is an adapter for the task {task}")


@dataclass(frozen=True)
class Adapter:
    settings: AdapterSettings
    tensors: dict[str, Tensor]
    """By their names within the model that the adapter was trained on."""

    def checksum(self) -> str:
        """It does not depend on the file's format, or on the order in which peft happened to write a set."""
        settings = {
            key: sorted(value) if key.endswith("_modules") and isinstance(value, list) else value
            for key, value in self.settings.written.items()
            if key not in _PROVENANCE
        }
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
        for key in sorted(self.tensors):
            digest.update(key.encode())
            digest.update(self.tensors[key].detach().contiguous().flatten().view(torch.uint8).numpy().data)
        return digest.hexdigest()

    def merge_into(self, network: Any) -> None:
        """`network` is the base's bare stack, or its whole language model. Every weight must find its place."""
        try:
            with torch.random.fork_rng(devices=[]), warnings.catch_warnings(action="ignore"):
                self._merge_into(network)
        except IpbpError:
            raise
        except Exception as error:  # peft raises many types for one cause
            raise self._misfit(" ".join(str(error).split())[:300]) from error

    def _merge_into(self, network: Any) -> None:
        target, tensors = self._as_trained(network)
        _fit_vocabulary(network, target, tensors)
        config = deepcopy(self.settings.config)
        config.inference_mode = True
        wrapped = PeftModel(target, config)
        report = set_peft_model_state_dict(wrapped, {_WRAPPER + key: value for key, value in tensors.items()})
        own = PEFT_TYPE_TO_PREFIX_MAPPING[config.peft_type]
        # Some of a model's classes have a pooler and some have none. It comes after all attention.
        if missing := [key for key in report.missing_keys if own in key and ".pooler." not in key]:
            raise self._misfit(f"it has no weights for {missing[0].removeprefix(_WRAPPER)}")
        if unplaced := [key for key in report.unexpected_keys if ".pooler." not in key]:
            raise self._misfit(f"the base has no place for {unplaced[0].removeprefix(_WRAPPER)}")
        wrapped.merge_and_unload(safe_merge=True)

    def _as_trained(self, network: Any) -> tuple[Any, dict[str, Tensor]]:
        """The network under the names that the adapter was trained with, and the adapter's weights that concern it."""
        stack = network.base_model
        prefix = f"{network.base_model_prefix}."
        within = {key: value for key, value in self.tensors.items() if key.startswith(prefix)}
        if not within:
            # It was trained on a bare stack, or on a model such as T5, whose head lies beside its layers.
            return stack, {key: value for key, value in self.tensors.items() if not key.startswith("lm_head.")}
        return (_Headless(stack), within) if stack is network else (network, self.tensors)

    def _misfit(self, cause: str) -> ModelError:
        return ModelError(
            f"The adapter {self.settings.name} cannot be merged into its base: {cause.rstrip('.')}. Check that the "
            "base is the one that it was trained on."
        )


class _Headless(PreTrainedModel):  # type: ignore[misc]
    """A stack as it lies within a model that has a head, so that the names and patterns in an adapter match it."""

    def __init__(self, stack: Any) -> None:
        super().__init__(deepcopy(stack.config))
        self.base_model_prefix = stack.base_model_prefix
        setattr(self, stack.base_model_prefix, stack)

    def get_input_embeddings(self) -> Any:
        return self.base_model.get_input_embeddings()


def _fit_vocabulary(network: Any, target: Any, tensors: dict[str, Tensor]) -> None:
    """Make room for tokens that were added in training, and part the head from the embeddings that it shares.

    An adapter changes those two one by one, so merging into a shared matrix would change the other too.
    """
    embeddings = network.get_input_embeddings()
    path = next(name for name, module in target.named_modules() if module is embeddings)
    saved = tensors.get(f"{path}.weight", tensors.get(f"{path}.base_layer.weight"))
    if saved is not None and len(saved) != len(embeddings.weight):
        network.resize_token_embeddings(len(saved), mean_resizing=False)
    head = network.get_output_embeddings()
    if head is not None and head.weight is network.get_input_embeddings().weight:
        head.weight = torch.nn.Parameter(head.weight.detach().clone())
