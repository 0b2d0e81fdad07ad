"""Keeping studies with a probe: which ones hold for it, and which of two gives way. None is ever deleted."""

import dataclasses
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from ipbp_core.errors import InputError, NotFoundError, ProbeError
from ipbp_core.frozen import Frozen
from ipbp_core.model_record import ModelRecord
from ipbp_core.settings import Settings
from ipbp_core.store import codec
from ipbp_core.store.catalog import decode_record
from ipbp_core.store.files import Draft, check_target, editing, studies_among
from ipbp_core.studies.result import OneProbeResult, StudyResult
from ipbp_core.tables.probe_data import ProbeData

Result = TypeVar("Result", bound=StudyResult)


class _Subject(Frozen):
    """What a stored study of any kind is about."""

    model: ModelRecord
    probe_checksum: str | None = None


def read_study(kind: type[Result], data: ProbeData, probe: str) -> Result:
    name = _name(kind)
    remedy = f"Run `ipbp study {name}` on its model, with --attach."
    if name not in data.studies:
        raise NotFoundError(f"The probe {probe} has no study of {name}. {remedy}")
    try:
        study = kind.model_validate_json(data.studies[name])
        study.to_markdown()  # it finds a table that lacks a row
        return study
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except (LookupError, ValueError):
        cause = "its tables do not fit each other"
    raise ProbeError(f"The study of {name} in the probe {probe} is damaged, or from a later IPBP ({cause}). {remedy}")


def with_study(data: ProbeData, study: StudyResult, *, replace: bool = False) -> ProbeData:
    """The probe with this study in place of any of its kind. Only with `replace` does a fuller one give way."""
    _require_subject(data, study.model, study.probe_checksum if isinstance(study, OneProbeResult) else None)
    if not study.is_whole:
        raise InputError("This result covers only a part of a study, so it cannot be attached. Run the whole study.")
    name = study.study
    if not replace and study.extent < (fuller := _extent(type(study), data.studies.get(name))):
        raise InputError(
            f"This study of {name} rests on {study.extent:,} sentences or pairs, and the one that is attached on "
            f"{fuller:,}, so that one stays. To attach the smaller one, give --replace, or replace=True."
        )
    return dataclasses.replace(
        data,
        studies=data.studies | {name: study.as_attached().model_dump_json().encode()},
        replacing=data.replacing | {name} if replace else data.replacing - {name},
    )


def require_attachable(path: Path, settings: Settings, *, model: ModelRecord) -> None:
    """Before a long run, refuse a stored probe that could not take a study of this model."""
    check_target(path, overwrite=True)
    _require_subject(codec.read(path, settings), model, None)


def attach_in_place(study: StudyResult, path: Path, settings: Settings, *, replace: bool = False) -> None:
    """Add a study to the probe that a folder or archive holds at this moment. The probe's other files stay."""
    with editing(path, overwrite=True) as draft:
        if not draft.files:
            raise NotFoundError(f"The probe in {path} has been deleted, so the study cannot be attached to it.")
        data = with_study(codec.read(path, settings), study, replace=replace)
        draft.put_study(study.study, data.studies[study.study])


def save_probe(data: ProbeData, path: Path, kinds: Iterable[type[StudyResult]], *, overwrite: bool) -> ProbeData:
    """Store a probe, and keep the studies at `path` that hold for it. The result knows that it is stored there.

    If the probe came from `path` and another fit has been saved there since, that fit stays. It gets the studies that
    have been attached to this one in the meantime.
    """
    files = codec.encode(data)
    fit_id = decode_record(files, path).fit_id
    seen = data.seen_at.get(path.resolve())
    new = {name: content for name, content in data.studies.items() if content != (seen or {}).get(name)}
    by_name = {_name(kind): kind for kind in kinds}
    with editing(path, overwrite=overwrite) as draft:
        stored_id = _fit_id_in(draft)
        if seen is not None and stored_id not in (None, fit_id):
            kept = _newer_fit(draft, with_studies=bool(new))
        else:
            kept = data
            draft.put_fit(files)
            if stored_id != fit_id:
                _withdraw_stale(draft, data)
            draft.files = files | draft.files  # with any of its studies that are no longer there
        for name, content in new.items():
            _offer(draft, kept, name, content, None if name in data.replacing else by_name.get(name))
    return dataclasses.replace(data, fit_id=fit_id, seen_at={**data.seen_at, path.resolve(): data.studies})


def _withdraw_stale(draft: Draft, fit: ProbeData) -> None:
    for name, content in studies_among(draft.files).items():
        if not _holds(content, fit):
            draft.withdraw_study(name, "does not hold for the new fit")


def _offer(draft: Draft, fit: ProbeData, name: str, content: bytes, kind: type[StudyResult] | None) -> None:
    """Store a study or set it aside. With no `kind` to measure it by, even a fuller one gives way to it."""
    stored = studies_among(draft.files).get(name)
    if content == stored:
        return
    if not _holds(content, fit):
        draft.set_aside(name, content, f"This study of {name} does not hold for the stored fit")
    elif kind and _extent(kind, content) < _extent(kind, stored):
        draft.set_aside(name, content, f"This study of {name} is smaller than the stored one, which stays")
    else:
        draft.put_study(name, content)


def _fit_id_in(draft: Draft) -> str | None:
    """It is None if no readable probe is there."""
    with suppress(ProbeError):
        return decode_record(draft.files, draft.path).fit_id
    return None


def _newer_fit(draft: Draft, *, with_studies: bool) -> ProbeData:
    refitted = f"Another fit has been saved to {draft.path} since this probe was there"
    if not with_studies:
        raise ProbeError(f"{refitted}, and saving would undo that. Save this one elsewhere, or delete that one first.")
    draft.notes.append(f"{refitted}. That fit stays, and only the newly attached studies were saved.")
    return codec.decode(draft.files, draft.path)


def _require_subject(data: ProbeData, model: ModelRecord, checksum: str | None) -> None:
    if not data.record.model.same_as(model):
        raise InputError(
            f"The study is of {model.name}, and this probe's model, {data.record.model.name}, gives other "
            "scores. Attach it to a probe of the same model."
        )
    if checksum is not None and checksum != data.checksum:
        raise InputError(
            "This study holds for one probe, and not for every probe of its model. Attach it to the probe that it "
            "studies, or run it on this one."
        )


def _holds(content: bytes, data: ProbeData) -> bool:
    with suppress(ValidationError, InputError):
        subject = _Subject.model_validate_json(content)
        _require_subject(data, subject.model, subject.probe_checksum)
        return True
    return False


def _extent(kind: type[StudyResult], content: bytes | None) -> int:
    """A study that is absent or cannot be read stands in nobody's way."""
    with suppress(LookupError, ValueError):
        return kind.model_validate_json(content).extent if content else 0
    return 0


def _name(kind: type[StudyResult]) -> str:
    name: str = kind.model_fields["study"].default
    return name
