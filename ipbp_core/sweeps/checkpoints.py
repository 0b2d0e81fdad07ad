"""Which checkpoints a sweep takes, and in what order."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ipbp_core.errors import InputError, quoted
from ipbp_core.models.source import REVISION, ModelSource, is_hub_name, read_hub_name

logger = logging.getLogger(__name__)

_FOLDER = re.compile(r"(?:checkpoint|step|global_step)[-_]?(\d{1,15})", re.ASCII)
_REVISION = re.compile(rf"({REVISION})(?:=(\d{{1,15}}))?", re.ASCII)
_STEP_IN_NAME = re.compile(r"(.*?)(?:step|checkpoint|ckpt|iter)[-_]?(\d{1,12})([km]?)(?:[-_].*)?", re.ASCII | re.I)
_FACTORS = {"": 1, "k": 1000, "m": 1_000_000}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """A folder's name within its run, or a revision."""
    source: ModelSource
    step: int | None
    """It is None for a revision that neither has a step in its name nor was given one."""
    stage: str = ""
    """What its name has before the step. Steps often start again in each stage, so they order only one stage."""
    files: tuple[str, ...] = ()
    """The name, size and time of each file in its folder, which show whether it has been written again."""


def find_checkpoints(subject: ModelSource, revisions: Sequence[str] | None) -> list[Checkpoint]:
    """`subject` names a run's folder or, with `revisions`, a model on Hugging Face."""
    if revisions is None:
        return _in_run(subject)
    listed = ",".join(revisions).split(",")
    return _of_revisions(subject, [each.strip() for each in listed if each.strip()])


def _in_run(subject: ModelSource) -> list[Checkpoint]:
    run = Path(subject.name)
    try:
        folders = sorted(path for path in run.iterdir() if path.is_dir())
    except (OSError, ValueError):
        raise InputError(f"{quoted(str(run), 200)} is not a folder that can be read. Give the run's folder.") from None
    found = []
    for folder in folders:
        if number := _FOLDER.fullmatch(folder.name):
            source = replace(subject, name=str(folder))
            found.append(Checkpoint(folder.name, source, int(number[1]), files=_files_in(folder)))
        elif folder.name.startswith("checkpoint"):
            logger.warning("%s is left out, because its name has no step. Name it as in checkpoint-500.", folder)
    if not found:
        remedy = "the folder above it" if _FOLDER.fullmatch(run.name) else "the folder that holds a run's checkpoints"
        raise InputError(f"{run} holds no folder with a name like checkpoint-500. Give {remedy}.")
    for step, times in Counter(each.step for each in found).items():
        if times > 1:
            names = " and ".join(each.name for each in found if each.step == step)
            raise InputError(f"In {run}, {names} have the same step. Move all but one of them away.")
    return sorted(found, key=lambda each: each.step or 0)


def _files_in(folder: Path) -> tuple[str, ...]:
    """Only the model's own files count, since a trainer's state is often deleted later to make room."""
    try:
        files = (path for pattern in ("*config.json", "*.safetensors", "*model*.bin") for path in folder.glob(pattern))
        return tuple(f"{path.name} {path.stat().st_size} {int(path.stat().st_mtime)}" for path in sorted(files))
    except OSError:
        return ()  # loading it will give the cause


def _of_revisions(subject: ModelSource, revisions: Sequence[str]) -> list[Checkpoint]:
    if not is_hub_name(subject.name) or read_hub_name(subject.name) != (subject.name, None):
        raise InputError(
            f"Revisions need the plain name of a model on Hugging Face, and {quoted(subject.name)} is not one. "
            "For a folder of checkpoints, give it as the run."
        )
    found = [_of_revision(subject, each) for each in revisions]
    if not found:
        raise InputError("No revision was given. Name some, as in step1000,step2000.")
    for name, times in Counter(each.name for each in found).items():
        if times > 1:
            raise InputError(f"The revision {name} is given {times} times. Give each once.")
    return found


def _of_revision(subject: ModelSource, given: str) -> Checkpoint:
    parts = _REVISION.fullmatch(given)
    if not parts:
        raise InputError(
            f"{quoted(given)} is not a revision. Give a commit, branch or tag, and if need be its step, as in "
            "main=143000."
        )
    name, step = parts.groups()
    source = replace(subject, revision=name)
    if step is not None:
        return Checkpoint(name, source, int(step))
    if named := _STEP_IN_NAME.fullmatch(name):
        return Checkpoint(name, source, int(named[2]) * _FACTORS[named[3].lower()], stage=named[1])
    return Checkpoint(name, source, None)
