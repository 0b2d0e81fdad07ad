"""A probe's files: `probe.json`, two safetensors files and any studies. Tensor names here are the stored format."""

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from ipbp_core.estimation.densities import Densities
from ipbp_core.estimation.estimates import SELECTING_MEASURES, Estimates, SingleHeads
from ipbp_core.estimation.features import Features
from ipbp_core.estimation.histograms import Grid
from ipbp_core.estimation.information import Information
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.estimation.probe_data import ProbeData
from ipbp_core.options import MEASURES, MeasureName
from ipbp_core.settings import Settings
from ipbp_core.store.archives import check_archive_path, unpack, write_archive
from ipbp_core.store.catalog import damaged, decode_record, read_files
from ipbp_core.store.file_names import ARCHIVE_SUFFIX, DENSITIES_FILE, JOINT_FILE, RECORD_FILE, study_file, study_in
from ipbp_core.store.folders import check_destination, write_folder
from ipbp_core.store.integrity import defect

_TRANSPOSED = "transposed."


def check_target(path: Path, *, overwrite: bool) -> None:
    """Refuse a folder or archive that a probe cannot be saved to. Call it before a long fit, too."""
    (check_archive_path if _is_archive(path) else check_destination)(path, overwrite=overwrite)


def write(data: ProbeData, path: Path, *, overwrite: bool) -> None:
    (write_archive if _is_archive(path) else write_folder)(path, encode(data), overwrite=overwrite)


def read(path: Path, settings: Settings) -> ProbeData:
    return decode(unpack(path, str(path), settings.max_file_bytes) if _is_archive(path) else read_files(path), path)


def _is_archive(path: Path) -> bool:
    return path.suffix == ARCHIVE_SUFFIX and not os.path.isdir(path)


def encode(data: ProbeData) -> dict[str, bytes]:
    estimates = data.estimates
    densities = {"positions": data.positions}
    for prefix, heads in (("", estimates), (_TRANSPOSED, estimates.transposed)):
        densities |= _named(f"{prefix}densities", heads.densities) | _named(f"{prefix}grid", heads.densities.grid)
        for name, measure in heads.information.items():
            densities |= _named(f"{prefix}information.{name}", measure)
    for name, measure in (estimates.noise or {}).items():
        densities |= _named(f"noise.{name}", measure)
    joint = _named("joint", estimates.joint) | _named("features", estimates.joint.features)

    files = {DENSITIES_FILE: save(densities), JOINT_FILE: save(joint)}
    stored = data.record.model_dump(mode="json")
    stored["files"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    # One field a line: the file stays readable, without a line for each of thousands of figures.
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
    files[RECORD_FILE] = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    return files | {study_file(name): content for name, content in data.studies.items()}


def decode(files: Mapping[str, bytes], folder: object) -> ProbeData:
    record, checksums = decode_record(files, folder)
    tensors: dict[str, Tensor] = {}
    for name in (DENSITIES_FILE, JOINT_FILE):
        if name not in files:
            raise damaged(folder, f"{name} is missing")
        if hashlib.sha256(files[name]).hexdigest() != checksums.get(name):
            raise damaged(folder, f"{name} does not match its checksum")
        try:
            tensors |= load(files[name])
        except (SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise damaged(folder, f"{name} cannot be read ({error})") from None
    if cause := defect(record, tensors):
        raise damaged(folder, cause)

    def fields(prefix: str) -> dict[str, Any]:
        return {key.rpartition(".")[2]: value for key, value in tensors.items() if key.rpartition(".")[0] == prefix}

    def measures(group: str, names: Sequence[MeasureName] = MEASURES) -> dict[MeasureName, Information]:
        return {name: Information(**fields(f"{group}.{name}")) for name in names}

    def densities(prefix: str) -> Densities:
        return Densities(Grid(**fields(f"{prefix}grid")), **fields(f"{prefix}densities"))

    studies = {study: content for file, content in files.items() if (study := study_in(file))}
    estimates = Estimates(
        densities(""),
        measures("information"),
        SingleHeads(densities(_TRANSPOSED), measures(f"{_TRANSPOSED}information", SELECTING_MEASURES)),
        measures("noise") if fields("noise.all") else None,
        JointDensities(Features(**fields("features")), **fields("joint")),
    )
    return ProbeData(record, estimates, tensors["positions"], studies)


def _named(prefix: str, value: object) -> dict[str, Tensor]:
    tensors = {name: part for name, part in vars(value).items() if isinstance(part, Tensor)}
    return {f"{prefix}.{name}": tensor.contiguous().clone() for name, tensor in tensors.items()}
