"""A study as a probe stores it."""

from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from ipbp_core.errors import InputError, NotFoundError, ProbeError
from ipbp_core.estimation.estimates import ProbeData
from ipbp_core.settings import Settings
from ipbp_core.store import codec
from ipbp_core.studies.result import OneProbeResult, StudyResult

Result = TypeVar("Result", bound=StudyResult)


def with_study(data: ProbeData, study: StudyResult) -> ProbeData:
    """The probe with this study in place of any of its kind."""
    if not data.record.model.same_as(study.model):
        raise InputError(
            f"The study is of {study.model.name}, and this probe's model, {data.record.model.name}, gives other "
            "scores. Attach it to a probe of the same model."
        )
    if isinstance(study, OneProbeResult):
        require_same_probe(study.probe_checksum, data)
    if not study.is_whole:
        raise InputError("This result covers only a part of a study, so it cannot be attached. Run the whole study.")
    return replace(data, studies=data.studies | {study.study: study.model_dump_json().encode()})


def require_same_probe(checksum: str, data: ProbeData) -> None:
    if checksum != data.checksum:
        raise InputError(
            "This study holds for one probe, and not for every probe of its model. Attach it to the probe that it "
            "studies, or run it on this one."
        )


def attach_in_place(study: StudyResult, probe: Path, settings: Settings) -> None:
    """Add the study to a stored probe's folder or archive."""
    codec.write(with_study(codec.read(probe, settings), study), probe, overwrite=True)


def read_study(kind: type[Result], data: ProbeData, probe: str) -> Result:
    name: str = kind.model_fields["study"].default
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
