"""Turning a probe into its files, and checked files back into a probe."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError
from safetensors import SafetensorError

from ipbp_core.corpus.hashes import SentenceHashes
from ipbp_core.errors import LimitError
from ipbp_core.languages import LanguageCode
from ipbp_core.model_record import ModelRecord
from ipbp_core.record import FORMAT_VERSION
from ipbp_core.settings import Settings
from ipbp_core.store.catalog import decode_record, fit_id_of
from ipbp_core.store.files import (
    CONVENTIONS_FILE,
    MEANS_FILE,
    RECORD_FILE,
    SENTENCES_FILE,
    damaged,
    read_files,
    studies_among,
    study_file,
)
from ipbp_core.store.integrity import array_files, defect, shapes_by_file
from ipbp_core.store.migrations import migrate_arrays
from ipbp_core.store.packing import packed, plain, unpacked
from ipbp_core.tables.probe_data import ProbeData
from ipbp_core.text.conventions import Conventions

_BY_LANGUAGE = TypeAdapter(Annotated[dict[LanguageCode, Conventions], Field(fail_fast=True)])


def read(path: Path, settings: Settings) -> ProbeData:
    """The probe in a folder or an archive."""
    data = decode(read_files(path, settings), path, None if path.is_dir() else settings.max_file_bytes)
    return replace(data, seen_at={path.resolve(): data.studies})


def encode(data: ProbeData) -> dict[str, bytes]:
    by_file = shapes_by_file(data.record, data.arrays)
    files = {name: packed({key: data.arrays[key] for key in own}) for name, own in by_file.items()}
    if data.conventions:
        files[CONVENTIONS_FILE] = _BY_LANGUAGE.dump_json(data.conventions)
    if data.sentence_hashes:
        files[SENTENCES_FILE] = plain(vars(data.sentence_hashes))
    if data.head_means:
        files[MEANS_FILE] = plain({str(index): layer for index, layer in enumerate(data.head_means)})
    stored = data.record.model_dump(mode="json") | {"format_version": FORMAT_VERSION}
    stored["files"] = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    stored["fit_id"] = data.fit_id or fit_id_of(stored)
    # One field a line: the file stays readable, without a line for each of thousands of figures.
    lines = (f"  {json.dumps(key)}: {json.dumps(value, separators=(',', ':'))}" for key, value in stored.items())
    files[RECORD_FILE] = ("{\n" + ",\n".join(lines) + "\n}\n").encode()
    return files | {study_file(name): content for name, content in data.studies.items()}


def decode(files: Mapping[str, bytes], where: object, limit: int | None = None) -> ProbeData:
    """`where` names the files' folder or archive in messages. `limit` is the most bytes that a file may unpack to."""
    stored = decode_record(files, where)
    checked = _CheckedFiles(files, stored.checksums, where, limit)
    arrays = migrate_arrays({key: x for name in array_files(stored.record) for key, x in checked.arrays(name).items()})
    if cause := defect(stored.record, arrays):
        raise damaged(where, cause)
    return ProbeData(
        stored.record,
        arrays,
        studies_among(files),
        conventions=checked.conventions(),
        sentence_hashes=checked.sentence_hashes(),
        head_means=checked.head_means(stored.record.model),
        fit_id=stored.fit_id,
    )


@dataclass(frozen=True)
class _CheckedFiles:
    """Each file must match its checksum. An optional one belongs to the probe only if it has a checksum."""

    files: Mapping[str, bytes]
    checksums: Mapping[str, object]
    where: object
    limit: int | None

    def content(self, name: str) -> bytes:
        if name not in self.files:
            raise damaged(self.where, f"{name} is missing")
        if hashlib.sha256(self.files[name]).hexdigest() != self.checksums.get(name):
            raise damaged(self.where, f"{name} does not match its checksum")
        return self.files[name]

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        try:
            return unpacked(self.content(name), self.limit)
        except LimitError:
            raise
        except (SafetensorError, KeyError, ValueError, TypeError, IndexError, RuntimeError, zlib.error) as error:
            raise damaged(self.where, f"{name} cannot be read ({error})") from None

    def conventions(self) -> dict[str, Conventions]:
        if CONVENTIONS_FILE not in self.checksums:
            return {}
        try:
            return _BY_LANGUAGE.validate_json(self.content(CONVENTIONS_FILE))
        except ValidationError as error:
            raise damaged(self.where, f"{CONVENTIONS_FILE} cannot be read ({error.errors()[0]['msg']})") from None

    def head_means(self, model: ModelRecord) -> tuple[np.ndarray, ...]:
        if MEANS_FILE not in self.checksums:
            return ()
        arrays = self.arrays(MEANS_FILE)
        expected = {str(index): ((model.heads,), "float32") for index in range(model.layers)}
        if {name: (x.shape[:-1], x.dtype.name) for name, x in arrays.items()} != expected:
            raise damaged(self.where, f"{MEANS_FILE} does not hold a mean output for each of the model's heads")
        if not all(np.isfinite(x).all() for x in arrays.values()):
            raise damaged(self.where, f"{MEANS_FILE} holds an impossible value")
        return tuple(arrays[name] for name in expected)

    def sentence_hashes(self) -> SentenceHashes | None:
        if SENTENCES_FILE not in self.checksums:
            return None
        arrays = self.arrays(SENTENCES_FILE)
        expected = {field.name: (1, "int64") for field in fields(SentenceHashes)}
        if {name: (x.ndim, x.dtype.name) for name, x in arrays.items()} != expected:
            raise damaged(self.where, f"{SENTENCES_FILE} does not hold two lists of hashes")
        return SentenceHashes(**arrays)
