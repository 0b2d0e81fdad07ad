"""Finding the files of a model, an adapter or a tokenizer: in a folder, in Hugging Face's cache, or on Hugging Face."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from huggingface_hub import try_to_load_from_cache

from ipbp_core.attention import failures
from ipbp_core.attention.downloading import download_into, download_small_files
from ipbp_core.attention.source import REVISION, read_hub_name
from ipbp_core.errors import InputError, IpbpError, ModelError, quoted
from ipbp_core.record import ModelPlace

CONFIG = "config.json"
ADAPTER_CONFIG = "adapter_config.json"

_FULL_NAMES = {
    "roberta-base": "FacebookAI/roberta-base",
    "bert-base-uncased": "google-bert/bert-base-uncased",
    "gpt2": "openai-community/gpt2",
}
_COMMIT = re.compile(r"[0-9a-f]{40}")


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

    def fetch(self, files: Iterable[str]) -> None:
        if self.commit:
            with self.explained():
                download_into(self.folder, self.name, [each for each in files if not (self.folder / each).exists()])

    def in_full(self) -> "Place":
        """The same commit, with the small files that the cache lacked."""
        return _from_hub(self.name, self.commit) if self.from_cache else self

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Whatever fails within it is raised as an error that names this place."""
        try:
            yield
        except IpbpError:
            raise
        except Exception as error:  # transformers raises many types for one cause
            raise failures.explain(self.name, error, local=self.commit is None) from error


def full_name(name: str) -> str:
    folder = Path(name).expanduser()
    return str(folder.resolve()) if name and os.path.isdir(folder) else _FULL_NAMES.get(name, name)


def in_folder(folder: Path) -> Place:
    try:
        return Place(str(folder), folder, None, _files_in(folder))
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
    failures.refuse_file(path)
    if not (named := read_hub_name(text)):
        raise failures.no_such_model(text)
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
    except failures.UnreachableError:
        if cached:
            return cached
        raise


def _from_cache(name: str, revision: str | None) -> Place | None:
    for file in (CONFIG, ADAPTER_CONFIG, "tokenizer_config.json", "tokenizer.json"):
        try:
            found = try_to_load_from_cache(name, file, revision=revision)
        except (OSError, ValueError):  # asking Hugging Face then tells what is wrong with the name
            return None
        if isinstance(found, str):
            folder = Path(found).parent
            return replace(in_folder(folder), name=name, commit=folder.name, from_cache=True)
    return None


def _from_hub(name: str, revision: str | None) -> Place:
    try:
        folder, files = download_small_files(name, revision)
    except IpbpError:
        raise
    except Exception as error:
        raise failures.explain(name, error, local=False, revision=revision) from error
    return Place(name, folder, folder.name, files)


def _files_in(folder: Path) -> frozenset[str]:
    return frozenset(each.name for each in folder.iterdir() if each.is_file())
