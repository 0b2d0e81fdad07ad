"""A study as a probe stores it."""

from typing import TypeVar

from pydantic import ValidationError

from ipbp_core.errors import NotFoundError, ProbeError
from ipbp_core.options import StudyName
from ipbp_core.studies.baselines.result import BaselineStudy
from ipbp_core.studies.controls.view import ControlStudy

Study = BaselineStudy | ControlStudy
Kind = TypeVar("Kind", BaselineStudy, ControlStudy)


def decode(kind: type[Kind], stored: dict[StudyName, bytes], probe: str) -> Kind:
    name: StudyName = kind.model_fields["study"].default
    remedy = f"Run `ipbp study {name}` on its model, with --attach."
    if name not in stored:
        raise NotFoundError(f"The probe {probe} has no study of {name}. {remedy}")
    try:
        study = kind.model_validate_json(stored[name])
        study.to_markdown()  # it finds a table that lacks a row
        return study
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
    except (LookupError, ValueError):
        cause = "its tables do not fit each other"
    raise ProbeError(f"The study of {name} in the probe {probe} is damaged, or from a later IPBP ({cause}). {remedy}")
