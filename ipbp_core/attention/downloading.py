"""A model's files from Hugging Face, each by its name.

`snapshot_download` would first list the repository's tree, which some mirrors do not serve.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from huggingface_hub import HfApi, hf_hub_download
from huggingface_hub.errors import RemoteEntryNotFoundError

from ipbp_core.errors import ModelError

_SMALL_FILES = (".json", ".txt", ".model", ".spm", ".tiktoken")
# A cached folder is found by these, so they come last, and a download that is cut off is not taken for a whole one.
_LAST = {"tokenizer.json": 1, "adapter_config.json": 2, "config.json": 3}


def download_small_files(name: str, revision: str | None) -> tuple[Path, frozenset[str]]:
    """The folder of the configuration and the tokenizer, which is named after the commit, and every file's name."""
    listed = frozenset(each.rfilename for each in HfApi().model_info(name, revision=revision).siblings or ())
    small = (file for file in listed if file.endswith(_SMALL_FILES) and "/" not in file)
    files = sorted(small, key=lambda file: (_LAST.get(file, 0), file))
    if not files:
        raise ModelError(f"{name} has no config.json, so it is not a model that transformers can load.")
    # The first download records which commit the revision is, and the others keep to that commit.
    folder = Path(hf_hub_download(name, files[0], revision=revision)).parent
    download_into(folder, name, files[1:])
    return folder, listed


def download_into(folder: Path, name: str, files: Iterable[str]) -> None:
    """A file that the model does not have is left for loading to report."""
    for file in files:
        with suppress(RemoteEntryNotFoundError):
            hf_hub_download(name, file, revision=folder.name)
