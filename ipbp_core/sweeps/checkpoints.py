"""Which checkpoints a sweep takes, and in what order. Every other model in a run's folder is named as left out."""

import logging
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ipbp_core.errors import InputError, ModelError, first_few, quoted
from ipbp_core.models.files import ADAPTER_CONFIG, CONFIG, locate
from ipbp_core.models.source import REVISION, TRAINERS_FOLDER, ModelSource, is_hub_name, read_hub_name

logger = logging.getLogger(__name__)

_DEEPEST = 4
_MOST_NAMED = 20
_FLAGS = re.ASCII | re.IGNORECASE
_REVISION = re.compile(rf"({REVISION})(?:=(\d{{1,15}}))?", re.ASCII)
_NUMBER = r"[-_=]?(?P<digits>\d{1,15}(?:\.\d{1,6}(?=[kmb]))?)(?P<factor>[kmb]?)(?![a-z0-9]|\.\d)"
_STEP = re.compile(
    rf"(?:(?:checkpoint[-_]|global[-_]?)?steps?|checkpoint|ckpt|chck|chkpt|iter(?:ation)?|^(?=\d+$)){_NUMBER}", _FLAGS
)
_EPOCH = re.compile(rf"epoch{_NUMBER}", _FLAGS)
_FACTORS = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}
_WEIGHTS = re.compile(r"(?!optimizer|scheduler|scaler|rng_state).*\.(ckpt|pth?|gguf|h5)|.*model.*\.(safetensors|bin)")
_EXPORT = "Load each in the code that trained it, and export it with save_pretrained to a folder such as checkpoint-500"
_BY_EPOCHS = "The folders are named by epochs, so each step here is the number of an epoch."


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """A folder's path within its run, or a revision."""
    source: ModelSource
    step: int | None
    """It is None for a revision that neither has a step in its name nor was given one."""
    stage: str = ""
    """What its name has before the step. Steps often start again in each stage, so they order only one stage."""
    files: tuple[str, ...] = ()
    """The name, size and time of each file in its folder, which show whether it has been written again."""


class _Folder(NamedTuple):
    path: PurePosixPath
    """From the run's folder."""
    has_config: bool
    weights: list[str]

    @property
    def is_model(self) -> bool:
        return self.has_config and bool(self.weights)


class _Numbered(NamedTuple):
    folder: _Folder
    top: PurePosixPath
    """The folder whose name has the number. The model can lie below it, as in `global_step_100/actor/huggingface`."""
    stage: str
    step: int


def find_checkpoints(subject: ModelSource, revisions: Sequence[str] | None) -> tuple[list[Checkpoint], list[str]]:
    """They come with notes for the result. `subject` names a run's folder or, with `revisions`, a Hub's model."""
    if revisions is None:
        return _in_run(subject)
    listed = ",".join(revisions).split(",")
    return _of_revisions(subject, [each.strip() for each in listed if each.strip()]), []


def _in_run(subject: ModelSource) -> tuple[list[Checkpoint], list[str]]:
    run = Path(subject.name)
    if not os.path.isdir(run) or not os.access(run, os.R_OK | os.X_OK):
        remedy = _EXPORT if _WEIGHTS.fullmatch(run.name) else "Give the run's folder"
        raise InputError(f"{quoted(str(run), 200)} is not a folder that can be read. {remedy}.")
    notes: list[str] = []
    folders = list(_folders(run, notes))
    by_steps = _series(run, folders, _STEP)
    if not (series := by_steps or _series(run, folders, _EPOCH)):
        raise InputError(f"{run} holds no folder with a name like checkpoint-500. {_remedy(run, folders)}.")
    notes += [] if by_steps else [_BY_EPOCHS]
    notes += _left_out(run, folders, series)
    for note in notes:
        logger.warning(note)
    found = []
    for each in series:
        folder = run / each.folder.path
        source = replace(subject, name=str(folder))
        found.append(Checkpoint(str(each.top), source, each.step, each.stage, _files_in(folder)))
    return found, notes


def _folders(run: Path, notes: list[str]) -> Iterator[_Folder]:
    """Those that hold a model or a part of one, and those that a trainer has begun. `notes` gets the unreadable."""

    def unreadable(error: OSError) -> None:
        notes.append(f"{error.filename} is left out, because it cannot be read: {error.strerror}.")

    for folder, inner, files in os.walk(run, onerror=unreadable, followlinks=True):
        path = PurePosixPath(*Path(folder).relative_to(run).parts)
        inner[:] = sorted(name for name in inner if not name.startswith(".") and len(path.parts) < _DEEPEST)
        has_config = CONFIG in files or ADAPTER_CONFIG in files
        weights = sorted(name for name in files if _WEIGHTS.fullmatch(name) and not name.startswith("."))
        if has_config or weights or TRAINERS_FOLDER.fullmatch(str(path)):
            yield _Folder(path, has_config, weights)


def _series(run: Path, folders: Sequence[_Folder], pattern: re.Pattern[str]) -> list[_Numbered]:
    """One folder for each step, in training order. One that a trainer has begun counts, so that its fault is told."""
    loadable = (each for each in folders if each.has_config or TRAINERS_FOLDER.fullmatch(str(each.path)))
    found = [numbered for each in loadable if (numbered := _numbered(each, pattern))]
    depth = min((len(each.top.parts) for each in found), default=0)
    found = [each for each in found if len(each.top.parts) == depth]
    if len(runs := sorted({each.top.parent for each in found})) > 1:
        raise InputError(f"{run} holds {len(runs):,} runs, such as {runs[0]} and {runs[1]}. Give one run's folder.")
    found = _in_one_stage_if_possible(found)
    several = len({each.stage for each in found} - {""}) > 1
    chosen: dict[tuple[str, int], _Numbered] = {}
    for each in sorted(found, key=_preference):
        chosen.setdefault((each.stage if several else "", each.step), each)
    return [chosen[key] for key in sorted(chosen, key=lambda key: (_naturally(key[0]), key[1]))]


def _numbered(folder: _Folder, pattern: re.Pattern[str]) -> _Numbered | None:
    for depth, name in enumerate(folder.path.parts, 1):
        if named := pattern.search(name):
            return _Numbered(folder, PurePosixPath(*folder.path.parts[:depth]), name[: named.start()], _number(named))
    return None


def _number(named: re.Match[str]) -> int:
    return int(Decimal(named["digits"]) * _FACTORS[named["factor"].lower()])


def _in_one_stage_if_possible(found: list[_Numbered]) -> list[_Numbered]:
    """An epoch before the step, as in `epoch=1-step=200`, starts no stage if the steps go on rising."""
    ordered = sorted({(_naturally(each.stage), each.step) for each in found})
    if all(one < other for (_, one), (_, other) in pairwise(ordered)):
        return [each._replace(stage=_EPOCH.sub("", each.stage)) for each in found]
    return found


def _naturally(name: str) -> tuple[str | int, ...]:
    """By this, `seed_2` comes before `seed_10`."""
    return tuple(int(part) if at % 2 else part for at, part in enumerate(re.split("([0-9]+)", name)))


def _preference(each: _Numbered) -> tuple[bool, bool, int, int, str]:
    """Of the folders of one step, a whole model goes first, and then the plainest name."""
    folder = each.folder
    return not folder.is_model, not folder.has_config, len(folder.path.parts), len(each.top.name), str(folder.path)


def _left_out(run: Path, folders: Sequence[_Folder], series: Sequence[_Numbered]) -> list[str]:
    """A link to a checkpoint is no other model, and nor is the trainer's own state within a checkpoint."""
    swept = {os.path.realpath(run / each.folder.path) for each in series}
    tops = {Path(os.path.realpath(run / each.top)) for each in series}
    unnumbered: list[str] = []
    beside: list[str] = []
    foreign: list[str] = []
    for folder in folders:
        if (real := os.path.realpath(run / folder.path)) in swept:
            continue
        if folder.is_model:
            name = str(folder.path) if folder.path.parts else "the model in the run's own folder"
            (beside if _numbered(folder, _STEP) or _is_within(real, tops) else unnumbered).append(name)
        elif not _is_within(real, tops):
            foreign += [str(folder.path / file) for file in folder.weights]
    causes = (
        (unnumbered, "having no step in its name", "To sweep one, link or rename it to a name like checkpoint-500"),
        (beside, "sharing a step or belonging to another run", "To sweep those, put them in a folder of their own"),
        (foreign, "not being a model that transformers can load", _EXPORT),
    )
    return [f"Left out for {cause}: {_listed(names)}. {remedy}." for names, cause, remedy in causes if names]


def _is_within(folder: str, tops: set[Path]) -> bool:
    return not tops.isdisjoint((Path(folder), *Path(folder).parents))


def _remedy(run: Path, folders: Sequence[_Folder]) -> str:
    models = [str(each.path) for each in folders if each.is_model]
    if "." in models or (not models and TRAINERS_FOLDER.fullmatch(run.name)):
        return "It is one checkpoint, so give the folder above it, or fit a probe on this one"
    if models:
        return f"Its models have no step in their names: {_listed(models)}. Link or rename them"
    if files := [str(each.path / file) for each in folders for file in each.weights]:
        return f"It has weights that transformers cannot load: {_listed(files)}. {_EXPORT}"
    return "Give the folder that holds a run's checkpoints"


def _listed(names: Sequence[str]) -> str:
    return first_few(sorted(names, key=_naturally), _MOST_NAMED)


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
    if named := _STEP.search(name):
        return Checkpoint(name, source, _number(named), stage=name[: named.start()])
    return Checkpoint(name, source, None)


def has_moved(checkpoint: Checkpoint, commit: str | None) -> bool:
    """Whether a branch or tag now names another commit than this one. One that is gone keeps its row."""
    if (revision := checkpoint.source.revision) is None:
        return False
    try:
        return locate(checkpoint.source.name, revision, lambda _: True).commit != commit
    except ModelError as error:
        logger.warning("%s keeps its row, since it is not known whether it has moved. %s", checkpoint.name, error)
        return False
