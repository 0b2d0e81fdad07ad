"""A probe's files: `probe.json`, its safetensors files and any studies."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import torch
from pydantic import Field, TypeAdapter, ValidationError
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from ipbp_core.corpus.hashes import SentenceHashes
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.languages import LanguageCode
from ipbp_core.record import FORMAT_VERSION
from ipbp_core.settings import Settings
from ipbp_core.store.archives import check_archive_path, unpack, write_archive
from ipbp_core.store.catalog import StoredRecord, damaged, decode_record, read_files
from ipbp_core.store.file_names import (
    ARCHIVE_SUFFIX,
    CONVENTIONS_FILE,
    RECORD_FILE,
    SENTENCES_FILE,
    study_file,
    study_in,
)
from ipbp_core.store.folders import check_destination, write_folder
from ipbp_core.store.parts import assemble, defect, parts_by_file
from ipbp_core.text.conventions import Conventions

_BY_LANGUAGE = TypeAdapter(Annotated[dict[LanguageCode, Conventions], Field(fail_fast=True)])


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
    files = {
        name: save({key: tensor for part in parts for key, tensor in part.tensors(data).items()})
        for name, parts in parts_by_file(data.record).items()
    }
    if data.conventions:
        files[CONVENTIONS_FILE] = _BY_LANGUAGE.dump_json(data.conventions)
    if data.sentence_hashes:
        files[SENTENCES_FILE] = save({name: torch.tensor(x) for name, x in vars(data.sentence_hashes).items()})
    stored = data.record.model_dump(mode="json") | {"format_version": FORMAT_VERSION}
    stored["files"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    # One field a line: the file stays readable, without a line for each of thousands of figures.
    lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in stored.items())
    files[RECORD_FILE] = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    return files | {study_file(name): content for name, content in data.studies.items()}


def decode(files: Mapping[str, bytes], folder: object) -> ProbeData:
    stored = decode_record(files, folder)
    tensors: dict[str, Tensor] = {}
    for name in parts_by_file(stored.record):
        tensors |= _tensors(name, files, stored, folder)
    for upgrade in stored.upgrades:
        tensors = upgrade.tensors(tensors)
    if cause := defect(stored.record, tensors):
        raise damaged(folder, cause)
    studies = {study: content for file, content in files.items() if (study := study_in(file))}
    return replace(
        assemble(stored.record, tensors, studies),
        conventions=_conventions(files, stored, folder),
        sentence_hashes=_sentence_hashes(files, stored, folder),
    )


def _verified(name: str, files: Mapping[str, bytes], stored: StoredRecord, folder: object) -> bytes:
    if name not in files:
        raise damaged(folder, f"{name} is missing")
    if hashlib.sha256(files[name]).hexdigest() != stored.checksums.get(name):
        raise damaged(folder, f"{name} does not match its checksum")
    return files[name]


def _conventions(files: Mapping[str, bytes], stored: StoredRecord, folder: object) -> dict[str, Conventions]:
    if CONVENTIONS_FILE not in stored.checksums:
        return {}
    try:
        return _BY_LANGUAGE.validate_json(_verified(CONVENTIONS_FILE, files, stored, folder))
    except ValidationError as error:
        raise damaged(folder, f"{CONVENTIONS_FILE} cannot be read ({error.errors()[0]['msg']})") from None


def _tensors(name: str, files: Mapping[str, bytes], stored: StoredRecord, folder: object) -> dict[str, Tensor]:
    content = _verified(name, files, stored, folder)
    try:
        return load(content)
    except (SafetensorError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise damaged(folder, f"{name} cannot be read ({error})") from None


def _sentence_hashes(files: Mapping[str, bytes], stored: StoredRecord, folder: object) -> SentenceHashes | None:
    if SENTENCES_FILE not in stored.checksums:
        return None
    tensors = _tensors(SENTENCES_FILE, files, stored, folder)
    if set(tensors) != {"fitted", "passed_over"} or any(
        (x.ndim, x.dtype) != (1, torch.int64) for x in tensors.values()
    ):
        raise damaged(folder, f"{SENTENCES_FILE} does not hold two lists of hashes")
    return SentenceHashes(**{name: x.numpy() for name, x in tensors.items()})
