"""A probe's files: `probe.json` and two safetensors files. Tensor names here are the stored format."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxtyping import Int
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from ipbp_core.catalog import RECORD_FILE, damaged, read_record
from ipbp_core.destination import DENSITIES_FILE, JOINT_FILE, write_folder
from ipbp_core.estimation.densities import Densities
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.estimation.features import Features
from ipbp_core.estimation.histograms import BINS, Grid
from ipbp_core.estimation.information import Information
from ipbp_core.estimation.joint import JointDensities
from ipbp_core.options import MEASURES, ROOT_LABEL, MeasureName
from ipbp_core.record import ProbeRecord


@dataclass(frozen=True)
class Contents:
    record: ProbeRecord
    estimates: Estimates
    positions: Int[Tensor, "place cls"]
    """The counts of the position-only control."""


def write(contents: Contents, folder: Path, *, overwrite: bool) -> None:
    estimates = contents.estimates
    densities = _named("densities", estimates.densities) | _named("grid", estimates.densities.grid)
    densities["positions"] = contents.positions
    for group, measures in (("information", estimates.information), ("noise", estimates.noise or {})):
        for name, measure in measures.items():
            densities |= _named(f"{group}.{name}", measure)
    joint = _named("joint", estimates.joint) | _named("features", estimates.joint.features)

    files = {DENSITIES_FILE: save(densities), JOINT_FILE: save(joint)}
    stored = contents.record.model_dump(mode="json")
    stored["files"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    # One field a line: the file stays readable, without a line for each of thousands of figures.
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
    files[RECORD_FILE] = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    write_folder(folder, files, overwrite=overwrite)


def read(folder: Path) -> Contents:
    record, checksums = read_record(folder)
    tensors: dict[str, Tensor] = {}
    for name in (DENSITIES_FILE, JOINT_FILE):
        try:
            content = (folder / name).read_bytes()
            if hashlib.sha256(content).hexdigest() != checksums.get(name):
                raise damaged(folder, f"{name} does not match its checksum")
            tensors |= load(content)
        except (OSError, SafetensorError) as error:
            raise damaged(folder, f"{name} cannot be read ({error})") from None

    def fields(prefix: str) -> dict[str, Any]:
        return {key.rpartition(".")[2]: value for key, value in tensors.items() if key.rpartition(".")[0] == prefix}

    def measures(group: str) -> dict[MeasureName, Information]:
        return {name: Information(**fields(f"{group}.{name}")) for name in MEASURES}

    try:
        estimates = Estimates(
            Densities(Grid(**fields("grid")), **fields("densities")),
            measures("information"),
            measures("noise") if fields("noise.all") else None,
            JointDensities(Features(**fields("features")), **fields("joint")),
        )
        contents = Contents(record, estimates, tensors["positions"])
    except (TypeError, KeyError):
        raise damaged(folder, "its files do not hold the expected tensors") from None
    shape = (len(record.labels) + 1, record.model.layers * record.model.heads, BINS)
    if estimates.densities.log_mass.shape != shape or ROOT_LABEL not in record.label_names:
        raise damaged(folder, f"the labels and heads in {RECORD_FILE} do not match its densities")
    return contents


def _named(prefix: str, value: object) -> dict[str, Tensor]:
    tensors = {name: field for name, field in vars(value).items() if isinstance(field, Tensor)}
    return {f"{prefix}.{name}": tensor.contiguous().clone() for name, tensor in tensors.items()}
