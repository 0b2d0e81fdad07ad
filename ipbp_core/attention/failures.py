"""Saying why something is not a model that can be loaded, and what to give instead."""

import os
import re
from pathlib import Path

from huggingface_hub import constants
from huggingface_hub.errors import GatedRepoError, HFValidationError, RepositoryNotFoundError, RevisionNotFoundError

from ipbp_core.errors import ModelError, counted, quoted

_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".h5")
_POINTER = b"version https://git-lfs"


class UnreachableError(ModelError):
    """Hugging Face gave no answer."""


def no_such_model(name: str) -> ModelError:
    if re.match(r"\w+://", name):
        return ModelError(
            f"{quoted(name)} is not the address of a model's page on huggingface.co. Give the model's name, as in "
            "FacebookAI/roberta-base, or download the model and give its folder."
        )
    return ModelError(
        f"No model is called {quoted(name)}, on Hugging Face or as a folder here. "
        "Check the spelling; for a private model, sign in with `hf auth login`."
    )


def refuse_file(path: str) -> None:
    """A file with no suffix is passed over, since it may only happen to be named like a model."""
    file = Path(path)
    if file.suffix and os.path.isfile(file):
        kind = "a file of weights" if file.suffix in _WEIGHTS else "a file"
        raise ModelError(
            f"{path} is {kind}. Give the folder that save_pretrained wrote, which may be {file.absolute().parent}."
        )


def refuse_pointers(name: str, files: list[Path]) -> None:
    for file in files:
        with file.open("rb") as opened:
            if opened.read(len(_POINTER)) == _POINTER:
                raise ModelError(
                    f"{file.name} in {name} is a Git LFS pointer, and not the file itself. Run `git lfs pull` in that "
                    "folder, or give the model's name on Hugging Face."
                )


def not_a_model(name: str, folder: Path) -> ModelError:
    """For a place that has no configuration."""
    if folder.name.startswith("models--") and (folder / "snapshots").is_dir():
        repository = folder.name.removeprefix("models--").replace("--", "/")
        return ModelError(
            f"{name} is where Hugging Face's cache keeps {repository}. Give that name, or one of the folders in "
            f"{folder / 'snapshots'}."
        )
    inner = {each.parent for pattern in ("*/config.json", "*/adapter_config.json") for each in folder.glob(pattern)}
    if inner:
        last = max(inner, key=lambda each: (len(each.name), each.name))  # checkpoint-1000 comes after checkpoint-500
        return ModelError(
            f"{name} is not a model, but a folder of {counted(len(inner), 'checkpoint')}. Give one, such as {last}, "
            "or study them all with `ipbp sweep --run`."
        )
    return ModelError(f"{name} has no config.json, so it is not a model that transformers can load.")


def explain(name: str, error: BaseException, *, local: bool, revision: str | None = None) -> ModelError:
    causes: list[BaseException] = []
    cause: BaseException | None = error
    while cause is not None and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__
    said = " ".join(map(str, causes))
    detail = str(error).strip().split("\n")[0]
    if any(isinstance(cause, GatedRepoError) for cause in causes):
        return ModelError(
            f"{name} is a gated model. Accept its terms at huggingface.co/{name}, then sign in with `hf auth login`."
        )
    if "custom code" in str(error):
        return ModelError(
            f"{name} needs code from its own repository, which IPBP never runs. Choose a model built into transformers."
        )
    if "Weights only load failed" in said:
        return ModelError(
            f"The pickled weights of {name} are damaged or hold more than tensors, so torch's weights-only loader "
            "refuses them. IPBP loads a pickle in no other way."
        )
    if "No space left" in said:
        return ModelError(f"The disk has no room to download {name}. Make room, or set HF_HOME to another disk.")
    if local:
        return ModelError(f"The folder {name} is not a model that transformers can load: {detail}")
    if revision and any(isinstance(cause, RevisionNotFoundError) for cause in causes):
        return ModelError(
            f"{name} has no revision {quoted(revision)}. Its branches and tags are at huggingface.co/{name}/tree/main."
        )
    # transformers reports a refusal as a lost connection, so the status is read from the cause.
    statuses = {getattr(getattr(cause, "response", None), "status_code", None) for cause in causes}
    if 403 in statuses:
        return ModelError(
            f"Hugging Face, or a proxy on the way, refused access to {quoted(name)} (403). "
            "Check the spelling, and that your token and your network allow this model."
        )
    if any(isinstance(cause, RepositoryNotFoundError | HFValidationError) for cause in causes):
        return no_such_model(name)
    kinds = " ".join(type(cause).__name__ for cause in causes)
    if "connect" in f"{said} {kinds}".lower() or (constants.HF_HUB_OFFLINE and "offline" in f"{said} {kinds}".lower()):
        wanted = f"{name} at revision {revision}" if revision else name
        return UnreachableError(
            f"{wanted} is not in the local cache, and Hugging Face cannot be reached. "
            "Connect to the network and unset HF_HUB_OFFLINE, or give a folder that holds the model."
        )
    return ModelError(f"Cannot load the model {quoted(name)}: {detail}")
