"""Finding a model's files in a folder, in Hugging Face's cache or on Hugging Face, or saying why there are none."""

import json
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from huggingface_hub import HfApi, constants, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)
from huggingface_hub.file_download import repo_folder_name

from ipbp_core.errors import InputError, IpbpError, ModelError, counted, quoted
from ipbp_core.model_record import ModelPlace
from ipbp_core.models.source import REVISION, read_hub_name

logger = logging.getLogger(__name__)

CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"

# Each is in the order in which transformers looks for them.
_SAFE = ("model.safetensors", "model.safetensors.index.json")
_PICKLED = ("pytorch_model.bin", "pytorch_model.bin.index.json")
_ADAPTER = ("adapter_model.safetensors", "adapter_model.bin")

_WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".h5")
_SMALL_SUFFIXES = (".json", ".txt", ".model", ".spm", ".tiktoken")
# A cached folder is found by these, so they come last, and a download that is cut off is not taken for a whole one.
_LAST = {"tokenizer.json": 1, ADAPTER_CONFIG: 2, CONFIG: 3}
_POINTER = b"version https://git-lfs"
_FULL_NAMES = {
    "roberta-base": "FacebookAI/roberta-base",
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "gpt2": "openai-community/gpt2",
}
_COMMIT = re.compile(r"[0-9a-f]{40}")


class UnreachableError(ModelError):
    """Hugging Face gave no answer in time, or said that it is busy or broken."""


@dataclass(frozen=True)
class Place:
    name: str
    """A folder's full path, or a repository's name."""
    folder: Path
    commit: str | None
    """None for a folder of the user's."""
    files: frozenset[str]
    """The names of its files, which may not all be downloaded yet."""
    from_cache: bool = False
    """Whether `files` are only those that the cache has."""

    @property
    def record(self) -> ModelPlace:
        return ModelPlace(name=self.name, revision=self.commit)

    @property
    def has_weights(self) -> bool:
        """Whether it holds a whole model, and not only an adapter or a configuration."""
        return CONFIG in self.files and not self.files.isdisjoint(_SAFE + _PICKLED)

    def fetch(self, files: list[str]) -> None:
        """Download those of these files of weights that are not here yet, and check that all of them are."""
        if self.commit:
            with self.explained():
                _download(self.folder, self.name, [each for each in files if not (self.folder / each).exists()])
        if missing := [file for file in files if not (self.folder / file).is_file()]:
            raise ModelError(f"{self.name} lacks {missing[0]}, which should hold weights. Copy or save it again.")
        self.refuse_pointers(files)

    def refuse_pointers(self, files: Iterable[str]) -> None:
        for file in files:
            with (self.folder / file).open("rb") as opened:
                if opened.read(len(_POINTER)) == _POINTER:
                    raise ModelError(
                        f"{file} in {self.name} is a Git LFS pointer, and not the file itself. Run `git lfs pull` in "
                        "that folder, or give the model's name on Hugging Face."
                    )

    def in_full(self) -> "Place":
        """The same commit, with the small files that the cache lacked."""
        return _from_hub(self.name, self.commit) if self.from_cache else self

    def explained(self) -> AbstractContextManager[None]:
        """Whatever fails within it is raised as an error that names this place."""
        return _explained(self.name, local=self.commit is None)


def full_name(name: str) -> str:
    folder = Path(name).expanduser()
    return str(folder.resolve()) if name and os.path.isdir(folder) else _FULL_NAMES.get(name, name)


def in_folder(folder: Path) -> Place:
    try:
        return Place(str(folder), folder, None, frozenset(each.name for each in folder.iterdir() if each.is_file()))
    except OSError as error:
        raise ModelError(f"The folder {folder} cannot be read: {error.strerror}.") from None


def locate(text: str, revision: str | None, is_whole: Callable[[Place], bool]) -> Place:
    """A cached copy goes first if it `is_whole`, so that what was fetched once opens quickly and with no network.

    A branch or tag that is asked for by name can have moved, so it is looked up if Hugging Face can be reached.
    """
    if revision is not None and not re.fullmatch(REVISION, revision, re.ASCII):
        raise InputError(f"{quoted(revision)} is not a revision. Give a commit, a branch or a tag.")
    path = os.path.expanduser(text)
    if os.path.isdir(path):
        if revision:
            raise ModelError(
                f"{text} is a folder, and only a model on Hugging Face has revisions. Leave out {revision}."
            )
        return in_folder(Path(path).resolve())
    # A file with no suffix is passed over, since it may only happen to be named like a model.
    if (file := Path(path)).suffix and os.path.isfile(file):
        kind = "a file of weights" if file.suffix in _WEIGHT_SUFFIXES else "a file"
        raise ModelError(
            f"{path} is {kind}. Give the folder that save_pretrained wrote, which may be {file.absolute().parent}."
        )
    if not (named := read_hub_name(text)):
        raise _no_such_model(text)
    name, own_revision = named
    if revision and own_revision and revision != own_revision:
        raise InputError(f"Two revisions of {name} are named, {own_revision} and {revision}. Give one.")
    name = _FULL_NAMES.get(name, name)
    revision = revision or own_revision
    cached = _from_cache(name, revision)
    if cached and not is_whole(cached):
        cached = None
    if cached and (revision is None or _COMMIT.fullmatch(revision)):
        return cached
    try:
        return _from_hub(name, revision)
    except UnreachableError:
        if cached:
            return cached
        if revision is None and (pinned := _cached_by_commit(name, is_whole)):
            logger.warning("Hugging Face cannot say which commit is the newest, so %s is taken.", pinned.record)
            return pinned
        raise


def locate_model(text: str, revision: str | None, *, allow_pickle: bool) -> Place:
    """The place of a model or of an adapter. A cached copy counts only if it has weights that may be read."""

    def is_whole(place: Place) -> bool:
        readable = replace(place, files=frozenset(each for each in place.files if allow_pickle or ".bin" not in each))
        return not readable.files.isdisjoint(_ADAPTER) if ADAPTER_CONFIG in place.files else readable.has_weights

    place = locate(text, revision, is_whole)
    if place.files.isdisjoint((CONFIG, ADAPTER_CONFIG)):
        raise _not_a_model(place.name, place.folder)
    return place


def _from_cache(name: str, revision: str | None) -> Place | None:
    for file in (CONFIG, ADAPTER_CONFIG, "tokenizer_config.json", "tokenizer.json"):
        try:
            found = try_to_load_from_cache(name, file, revision=revision)
        except (OSError, ValueError):  # asking Hugging Face then tells what is wrong with the name
            return None
        if isinstance(found, str):
            return _in_snapshot(name, Path(found).parent)
    return None


def _cached_by_commit(name: str, is_whole: Callable[[Place], bool]) -> Place | None:
    """A probe downloads its model by commit, and the cache then does not know which branch that commit is on.

    A copy that was downloaded as another branch or tag, such as an early checkpoint, is never taken for the model.
    """
    repository = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=name, repo_type="model"))
    named = {ref.read_text().strip() for ref in repository.glob("refs/**/*") if ref.is_file()}
    folders = (each for each in sorted(repository.glob("snapshots/*")) if _COMMIT.fullmatch(each.name))
    places = list(filter(is_whole, (_in_snapshot(name, each) for each in folders if each.name not in named)))
    if len(places) > 1:
        raise UnreachableError(
            f"Hugging Face cannot be reached, and the local cache has {len(places)} commits of {name}. Choose one with "
            f"--revision, or as `revision`: {', '.join(each.folder.name for each in places)}."
        )
    return places[0] if places else None


def _in_snapshot(name: str, folder: Path) -> Place:
    return replace(in_folder(folder), name=name, commit=folder.name, from_cache=True)


def _from_hub(name: str, revision: str | None) -> Place:
    """Only the configuration and the tokenizer are downloaded.

    They are fetched one by one, since `snapshot_download` needs a listing of the tree, which some mirrors lack.
    """
    with _explained(name, local=False, revision=revision):
        about = HfApi().model_info(name, revision=revision, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        listed = frozenset(each.rfilename for each in about.siblings or ())
        small = (file for file in listed if file.endswith(_SMALL_SUFFIXES) and "/" not in file)
        if not (files := sorted(small, key=lambda file: (_LAST.get(file, 0), file))):
            raise _no_config(name)
        # The first download records which commit the revision is, and the others keep to that commit.
        folder = Path(hf_hub_download(name, files[0], revision=revision)).parent
        _download(folder, name, files[1:])
    return Place(name, folder, folder.name, listed)


def _download(folder: Path, name: str, files: Iterable[str]) -> None:
    """A file that the model does not have is left for loading to report."""
    for file in files:
        with suppress(RemoteEntryNotFoundError):
            hf_hub_download(name, file, revision=folder.name)


def fetch_weights(place: Place, named_by_config: str | None, *, allow_pickle: bool) -> bool:
    """Download and check them, and tell whether they are pickled.

    Though asked for safetensors, transformers loads any file that a config or an index of shards names.
    """
    first = named_by_config or next((each for each in _SAFE + _PICKLED if each in place.files), None)
    if first is None:
        raise ModelError(f"{place.name} has no weights that IPBP reads: neither {_SAFE[0]} nor {_PICKLED[0]}.")
    pickled = first in _PICKLED
    if pickled and not allow_pickle:
        raise _pickled(place)
    files = [first]
    if first.endswith(".index.json") and first in place.files:
        files = sorted(set(json.loads((place.folder / first).read_bytes())["weight_map"].values()))
    suffix = ".bin" if pickled else ".safetensors"
    if not all(file.endswith(suffix) and ".." not in file and not Path(file).is_absolute() for file in files):
        raise ModelError(
            f"{place.name} names weights that are not {suffix} files of its own, and IPBP reads no pickles under "
            "other names."
        )
    place.fetch(files)
    return pickled


def fetch_adapter_weights(place: Place, *, allow_pickle: bool) -> Path:
    file = next((each for each in _ADAPTER if each in place.files), None)
    if file is None:
        raise ModelError(f"{place.name} has a PEFT adapter's settings, but not its weights, {_ADAPTER[0]}.")
    if file.endswith(".bin") and not allow_pickle:
        raise _pickled(place)
    place.fetch([file])
    return place.folder / file


@contextmanager
def without_adapter(place: Place) -> Iterator[Path]:
    """A folder with the model alone. transformers would load an adapter that lies beside it, unchecked and unmerged."""
    if not (place.folder / ADAPTER_CONFIG).exists():
        yield place.folder
        return
    with TemporaryDirectory() as view:
        for each in place.folder.iterdir():
            if each.name != ADAPTER_CONFIG:
                Path(view, each.name).symlink_to(each)
        yield Path(view)


@contextmanager
def _explained(name: str, *, local: bool, revision: str | None = None) -> Iterator[None]:
    try:
        yield
    except IpbpError:
        raise
    except Exception as error:  # transformers raises many types for one cause
        raise _explain(name, error, local=local, revision=revision) from error


def _explain(name: str, error: BaseException, *, local: bool, revision: str | None) -> ModelError:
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
        return _no_such_model(name)
    kinds = " ".join(type(cause).__name__ for cause in causes)
    wanted = f"{name} at revision {revision}" if revision else name
    failing = [status for status in statuses if isinstance(status, int) and (status == 429 or status >= 500)]
    if failing or "Timeout" in kinds:
        trouble = f"is busy or out of order ({failing[0]})" if failing else "does not answer in time"
        return UnreachableError(
            f"{wanted} is not in the local cache, and Hugging Face {trouble}. Try again later, or give a folder that "
            "holds the model."
        )
    if "connect" in f"{said} {kinds}".lower() or (constants.HF_HUB_OFFLINE and "offline" in f"{said} {kinds}".lower()):
        return UnreachableError(
            f"{wanted} is not in the local cache, and Hugging Face cannot be reached. "
            "Connect to the network and unset HF_HUB_OFFLINE, or give a folder that holds the model."
        )
    return ModelError(f"Cannot load the model {quoted(name)}: {detail}")


def _no_such_model(name: str) -> ModelError:
    if re.match(r"\w+://", name):
        return ModelError(
            f"{quoted(name)} is not the address of a model's page on huggingface.co. Give the model's name, as in "
            "FacebookAI/roberta-base, or download the model and give its folder."
        )
    return ModelError(
        f"No model is called {quoted(name)}, on Hugging Face or as a folder here. "
        "Check the spelling; for a private model, sign in with `hf auth login`."
    )


def _not_a_model(name: str, folder: Path) -> ModelError:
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
    return _no_config(name)


def _no_config(name: str) -> ModelError:
    return ModelError(f"{name} has no config.json, so it is not a model that transformers can load.")


def _pickled(place: Place) -> ModelError:
    return ModelError(
        f"{place.name} has only pickled weights (.bin), and IPBP reads no pickles unless it is told to. If you trust "
        "them, add --allow-pickle, or allow_pickle=True in Python. A server needs IPBP_ALLOW_PICKLE=1."
    )
