"""Which files hold a model's weights. Pickled ones are read only if the user allows it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from ipbp_core.attention.failures import refuse_pointers
from ipbp_core.attention.places import ADAPTER_CONFIG, CONFIG, Place
from ipbp_core.errors import ModelError

# Each is in the order in which transformers looks for them.
_SAFE = ("model.safetensors", "model.safetensors.index.json")
_PICKLED = ("pytorch_model.bin", "pytorch_model.bin.index.json")
_ADAPTER = ("adapter_model.safetensors", "adapter_model.bin")


def has_weights(place: Place) -> bool:
    """Whether it holds a whole model, and not only an adapter or a configuration."""
    return CONFIG in place.files and not place.files.isdisjoint(_SAFE + _PICKLED)


def is_whole(place: Place, *, allow_pickle: bool) -> bool:
    """Whether a cached copy has weights that may be read."""
    readable = {each for each in place.files if allow_pickle or ".bin" not in each}
    if ADAPTER_CONFIG in readable:
        return not readable.isdisjoint(_ADAPTER)
    return CONFIG in readable and not readable.isdisjoint(_SAFE + _PICKLED)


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
    _fetch(place, files)
    return pickled


def fetch_adapter_weights(place: Place, *, allow_pickle: bool) -> Path:
    file = next((each for each in _ADAPTER if each in place.files), None)
    if file is None:
        raise ModelError(f"{place.name} has a PEFT adapter's settings, but not its weights, {_ADAPTER[0]}.")
    if file.endswith(".bin") and not allow_pickle:
        raise _pickled(place)
    _fetch(place, [file])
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


def _fetch(place: Place, files: list[str]) -> None:
    place.fetch(files)
    if missing := [file for file in files if not (place.folder / file).is_file()]:
        raise ModelError(f"{place.name} lacks {missing[0]}, which should hold weights. Copy or save it again.")
    refuse_pointers(place.name, [place.folder / file for file in files])


def _pickled(place: Place) -> ModelError:
    return ModelError(
        f"{place.name} has only pickled weights (.bin), and IPBP reads no pickles unless it is told to. If you trust "
        "them, add --allow-pickle, or allow_pickle=True in Python. A server needs IPBP_ALLOW_PICKLE=1."
    )
