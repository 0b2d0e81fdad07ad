"""Models and tokenizers, by name, from a folder or from a copy. No remote code is loaded and nothing is unpickled."""

import json
import logging
import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError

from ipbp_core.attention import building
from ipbp_core.attention.downloading import download_into, download_small_files
from ipbp_core.attention.source import IN_MEMORY, ModelSource
from ipbp_core.attention.tokenizer_files import read_tokenizer
from ipbp_core.errors import CannotInterveneError, ModelError, quoted
from ipbp_core.record import AdapterRecord, ModelPlace

logger = logging.getLogger(__name__)

_FULL_NAMES = {
    "roberta-base": "FacebookAI/roberta-base",
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "gpt2": "openai-community/gpt2",
}
_WHOLE = "model.safetensors"
_INDEX = "model.safetensors.index.json"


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
    adapter: AdapterRecord | None = None

    @property
    def tokenizer_place(self) -> ModelPlace | None:
        source = self.source
        return ModelPlace(name=source.tokenizer, revision=None) if source.tokenizer else None


def load_network(source: ModelSource, *, device_map: str | None = None, with_head: bool = False) -> LoadedModel:
    """The model's encoder or decoder stack or, `with_head`, the whole language model."""
    folder = Path(source.name).expanduser()
    local = bool(source.name) and os.path.isdir(folder)
    name = str(folder.resolve()) if local else _FULL_NAMES.get(source.name, source.name)
    if source.copy:
        builder = building.choose_builder(name, source.copy.network.config, with_head=with_head)
        network = building.build_from_copy(name, builder, source.copy.network, source.random_seed)
        named = replace(source, name=name)
        return LoadedModel(named, network, source.copy.tokenizer, False, building.predicts_next(builder))
    if name.endswith(IN_MEMORY) and not local:
        raise ModelError(
            f"This probe was fitted on a {name}, which has no name or folder to be loaded from. Give it to Probe.load "
            "as model=, with its tokenizer, or save both with save_pretrained and give that folder as the model."
        )

    def load(folder: Path, *, download: bool = False) -> LoadedModel:
        if (folder / "adapter_config.json").exists():
            raise ModelError(f"{name} holds a PEFT adapter, which IPBP does not apply.")
        config = building.read_config(folder)
        tokenizer = read_tokenizer(name, folder)
        builder = building.choose_builder(name, config, with_head=with_head)
        if source.random_seed is None:
            weights = _weight_files(name, folder, config)
            if download:  # only now, so that a model which is refused costs no large download
                download_into(folder, name, weights)
            network = building.build_trained(name, builder, config, building.Weights(folder), device_map)
        else:
            network = building.build_untrained(builder, config, source.random_seed)
        found = replace(source, name=name, revision=None if local else folder.name)
        return LoadedModel(found, network, tokenizer, bool(device_map), building.predicts_next(builder))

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


def _weight_files(name: str, folder: Path, config: Any) -> list[str]:
    """Though asked for safetensors, transformers loads any file that a config or an index of shards names."""
    named = getattr(config, "transformers_weights", None) or (_INDEX if (folder / _INDEX).is_file() else _WHOLE)
    files = [named]
    if named.endswith(".safetensors.index.json") and (folder / named).is_file():
        files = list(json.loads((folder / named).read_bytes())["weight_map"].values())
    if not all(file.endswith(".safetensors") and ".." not in file and not Path(file).is_absolute() for file in files):
        raise ModelError(f"{name} names weights that are not safetensors of its own, and IPBP reads no pickles.")
    return sorted(set(files))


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
