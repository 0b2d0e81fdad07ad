"""Models and tokenizers, by name, from a folder or from a copy. No remote code is loaded and nothing is unpickled."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import Any

import torch
from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_MASKED_LM_MAPPING,
    AutoConfig,
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForMaskedLM,
    AutoTokenizer,
)
from transformers.utils import logging as transformers_logging

from ipbp_core.attention.capture import IMPLEMENTATION
from ipbp_core.attention.copying import copy_network
from ipbp_core.attention.downloading import download_into, download_small_files
from ipbp_core.attention.source import IN_MEMORY, ModelCopy, ModelSource
from ipbp_core.errors import CannotInterveneError, ModelError, quoted

logger = logging.getLogger(__name__)

_FULL_NAMES = {
    "roberta-base": "FacebookAI/roberta-base",
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "gpt2": "openai-community/gpt2",
}
_WHOLE = "model.safetensors"
_INDEX = "model.safetensors.index.json"
_OTHER_TASKS = ("Classification", "QuestionAnswering", "MultipleChoice")
# The checkpoint's own dtype can be float16, in which some models' scores overflow.
_BUILDING: dict[str, Any] = {"dtype": torch.float32, "trust_remote_code": False, "attn_implementation": "eager"}
_PLAIN_OUTPUT = {"use_cache": False, "output_attentions": False, "output_hidden_states": False, "return_dict": True}
# transformers changes process-wide state while it builds a model.
_loading = Lock()


@dataclass(frozen=True)
class LoadedModel:
    source: ModelSource
    """With the full name or path, and the very commit that was loaded."""
    network: Any
    tokenizer: Any
    placed: bool
    """Whether a device map has put it on its devices."""
    predicts_next: bool
    """Whether it was built with the head of a causal language model."""


def load_network(source: ModelSource, *, device_map: str | None = None, with_head: bool = False) -> LoadedModel:
    """The model's encoder or decoder stack or, `with_head`, the whole language model."""
    folder = Path(source.name).expanduser()
    local = bool(source.name) and os.path.isdir(folder)
    name = str(folder.resolve()) if local else _FULL_NAMES.get(source.name, source.name)
    if source.copy:
        return _from_copy(replace(source, name=name), source.copy, with_head=with_head)
    if name.endswith(IN_MEMORY) and not local:
        raise ModelError(
            f"This probe was fitted on a {name}, which has no name or folder to be loaded from. Give it to Probe.load "
            "as model=, with its tokenizer, or save both with save_pretrained and give that folder as the model."
        )

    def load(folder: Path, *, download: bool = False) -> LoadedModel:
        with _loading, _quiet():
            config, tokenizer = _load_small_files(name, folder)
            builder = _language_model_builder(name, config) if with_head else AutoModel
        if source.random_seed is None:
            weights = _weight_files(name, folder, config)
            if download:  # only now, so that a model which is refused costs no large download
                download_into(folder, name, weights)
        with _loading, _quiet():
            network = _build(name, folder, builder, config, source.random_seed, device_map)
        found = replace(source, name=name, revision=None if local else folder.name)
        return LoadedModel(found, network, tokenizer, bool(device_map), builder is AutoModelForCausalLM)

    # transformers is only ever given a folder. Given the name of a model with no safetensors weights, it would ask an
    # outside service to convert them, which opens a pull request on the model's repository.
    try:
        if local:
            return load(folder.resolve())
        # The cache goes first, so that a model fetched once opens quickly and with no network.
        if isinstance(cached := try_to_load_from_cache(name, "config.json", revision=source.revision), str):
            try:
                return load(Path(cached).parent)
            except CannotInterveneError:
                raise
            except Exception:
                logger.debug("The cached copy of %s does not load, so it is fetched.", name, exc_info=True)
        return load(download_small_files(name, source.revision), download=True)
    except ModelError:
        raise
    except Exception as error:  # transformers raises many types for one cause
        raise ModelError(_explain(name, error, local=local)) from error


def _from_copy(source: ModelSource, copy: ModelCopy, *, with_head: bool) -> LoadedModel:
    """Each use gets modules of its own to change, around the one copy of the weights."""
    whole = copy.network
    builder = _language_model_builder(source.name, whole.config) if with_head else AutoModel
    if with_head:
        heads = MODEL_FOR_CAUSAL_LM_MAPPING if builder is AutoModelForCausalLM else MODEL_FOR_MASKED_LM_MAPPING
        if not isinstance(whole, needed := heads[type(whole.config)]):
            raise no_head(source.name, f"it was given as a {type(whole).__name__}, and not as a {needed.__name__}")
    with _loading, _quiet():
        if source.random_seed is None:
            network = copy_network(whole if with_head else whole.base_model, share_weights=True)
        else:
            network = _untrained(builder, deepcopy(whole.config), source.random_seed)
        network = _made_ready(network)
    network.config.update(_PLAIN_OUTPUT)
    return LoadedModel(source, network, copy.tokenizer, False, builder is AutoModelForCausalLM)


def _load_small_files(name: str, folder: Path) -> tuple[Any, Any]:
    """The configuration and the tokenizer."""
    if (folder / "adapter_config.json").exists():
        raise ModelError(
            f"{name} holds a PEFT adapter, which IPBP does not apply. Merge it into its base model with peft's "
            "merge_and_unload, save the result and the tokenizer to a new folder, and give that folder."
        )
    config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ModelError(f"{name} has no fast tokenizer, which aligning words needs. Add a tokenizer.json to it.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ModelError(f"{name} has no tokenizer files. Save its tokenizer beside it with save_pretrained.")
    config.use_cache = False
    return config, tokenizer


def _build(name: str, folder: Path, builder: Any, config: Any, random_seed: int | None, device_map: str | None) -> Any:
    if random_seed is not None:
        return _made_ready(_untrained(builder, config, random_seed))
    if device_map and not find_spec("accelerate"):
        raise ModelError("IPBP_DEVICE_MAP needs accelerate. Install IPBP with its extra `large-models`.")
    network, report = builder.from_pretrained(
        folder, config=config, use_safetensors=True, output_loading_info=True, device_map=device_map, **_BUILDING
    )
    if builder is not AutoModel:
        _require_head_loaded(name, report, network.base_model_prefix)
    _require_loaded(name, report, has_decoder=config.is_encoder_decoder)
    return _made_ready(network)


def _untrained(builder: Any, config: Any, seed: int) -> Any:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return builder.from_config(config, **_BUILDING)


def _made_ready(network: Any) -> Any:
    if hasattr(network, "decoder") and hasattr(network, "encoder"):
        network = network.encoder
    network.set_attn_implementation(IMPLEMENTATION)
    return network.eval().requires_grad_(False)


def _weight_files(name: str, folder: Path, config: Any) -> list[str]:
    """Though asked for safetensors, transformers loads any file that a config or an index of shards names."""
    named = getattr(config, "transformers_weights", None) or (_INDEX if (folder / _INDEX).is_file() else _WHOLE)
    files = [named]
    if named.endswith(".safetensors.index.json") and (folder / named).is_file():
        files = list(json.loads((folder / named).read_bytes())["weight_map"].values())
    if not all(file.endswith(".safetensors") and ".." not in file and not Path(file).is_absolute() for file in files):
        raise ModelError(f"{name} names weights that are not safetensors of its own, and IPBP reads no pickles.")
    return sorted(set(files))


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


def _require_loaded(name: str, report: dict[str, Any], *, has_decoder: bool) -> None:
    unused = ("pooler", "decoder") if has_decoder else ("pooler",)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
        raise ModelError(
            f"{name} lacks {len(missing)} of the weights that its architecture needs, such as {missing[0]}. "
            "They would be random, so it is not probed. Check that the weights match config.json."
        )


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the report on unused task heads, and the progress of reading weights."""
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


def _explain(name: str, error: BaseException, *, local: bool) -> str:
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__
    detail = str(error).strip().split("\n")[0]
    if any(isinstance(cause, GatedRepoError) for cause in causes):
        return f"{name} is a gated model. Accept its terms at huggingface.co/{name}, then sign in with `hf auth login`."
    if "custom code" in str(error):
        return (
            f"{name} needs code from its own repository, which IPBP never runs. Choose a model built into transformers."
        )
    if "safetensors" in detail and "file named" in detail:
        return (
            f"{name} has no safetensors weights, and IPBP reads no pickles. If you trust it, load it with "
            "transformers, save it and its tokenizer to a folder with save_pretrained, and give that folder."
        )
    if "No space left" in " ".join(map(str, causes)):
        return f"The disk has no room to download {name}. Make room, or set HF_HOME to a folder on another disk."
    if local:
        return f"The folder {name} is not a model that transformers can load: {detail}"
    # transformers reports a refusal as a lost connection, so the status is read from the cause.
    statuses = {getattr(getattr(cause, "response", None), "status_code", None) for cause in causes}
    if 403 in statuses:
        return (
            f"Hugging Face, or a proxy on the way, refused access to {quoted(name)} (403). "
            "Check the spelling, and that your token and your network allow this model."
        )
    if any(isinstance(cause, RepositoryNotFoundError | HFValidationError) for cause in causes):
        return (
            f"No model is called {quoted(name)}, on Hugging Face or as a folder here. "
            "Check the spelling; for a private model, sign in with `hf auth login`."
        )
    if constants.HF_HUB_OFFLINE or "connect" in " ".join(map(str, causes)).lower():
        return (
            f"{name} is not in the local cache, and Hugging Face cannot be reached. "
            "Connect to the network and unset HF_HUB_OFFLINE, or give a folder that holds the model."
        )
    return f"Cannot load the model {quoted(name)}: {detail}"
