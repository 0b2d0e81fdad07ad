"""Probes as someone else may have written them."""

import hashlib
import io
import json
import zipfile
from dataclasses import replace
from pathlib import Path

from safetensors.torch import load as load_tensors
from safetensors.torch import save

from ipbp_core import Probe
from ipbp_core.store.packing import packed, plain, unpacked
from ipbp_core.tables.probe_data import arrays_of_maps


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def write_files(folder, files):
    folder.mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def with_record(files, /, **changes):
    """A dict changes only the fields that it names."""
    record = json.loads(files["probe.json"])
    record |= {name: record[name] | value if isinstance(value, dict) else value for name, value in changes.items()}
    return files | {"probe.json": json.dumps(record).encode()}


def with_file(files, name, content):
    """Under a checksum that matches."""
    return with_record(files | {name: content}, files={name: hashlib.sha256(content).hexdigest()})


def changed(array, change):
    """`change` takes a tensor of torch and gives one."""
    [result] = unpacked(save({"": change(load_tensors(plain({"": array}))[""]).contiguous()})).values()
    return result


def with_tensor(files, tensor, change):
    name = next(name for name in files if name.endswith(".safetensors") and tensor in unpacked(files[name]))
    tensors = unpacked(files[name])
    return with_file(files, name, packed(tensors | {tensor: changed(tensors[tensor], change)}))


def write_older_probe(folder):
    """A probe from before refined pooling, tags and `matched`. It finds its model with no stand-in for the Hub."""
    formats = Path(__file__).parent / "formats"
    files = files_of(formats / "version-2" / "home" / "probes" / "kept")
    return write_files(folder, with_record(files, model={"name": str(formats / "model"), "revision": None}))


def without_visible_scores(files):
    """As a release before them wrote a causal model's probe."""
    return with_record(files, visible=None, pooling="joint", tagset=None)


def without_targets(probe):
    """As from a fit that did not gather where attention goes."""
    arrays = {name: each for name, each in probe._data.arrays.items() if not name.startswith("targets.")}
    return Probe(probe.id, replace(probe._data, arrays=arrays), probe._context)


def with_maps(data, maps):
    old = arrays_of_maps(data.maps)
    arrays = {name: each for name, each in data.arrays.items() if name not in old}
    return replace(data, arrays=arrays | arrays_of_maps(maps))
