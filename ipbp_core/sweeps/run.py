"""Running a sweep: find its checkpoints, measure those that are new, and keep the result current as it goes."""

import hashlib
import json
import logging
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath
from typing import Any, Self, get_args

from tqdm.auto import tqdm

from ipbp_core.compute.context import Context, choose_precision
from ipbp_core.compute.devices import own_defaults
from ipbp_core.corpus.minimal_pairs import read_paradigms
from ipbp_core.corpus.treebank import PathLike, Treebank
from ipbp_core.declaration import with_keywords
from ipbp_core.errors import InputError, ModelError, StorageError, counted
from ipbp_core.models.source import ModelSource
from ipbp_core.options import PartsOptions, SweepIntoOptions, SweepOptions
from ipbp_core.settings import Settings
from ipbp_core.store.files import RECORD_FILE, write_files
from ipbp_core.store.shelves import free_id
from ipbp_core.sweeps.assembling import assemble
from ipbp_core.sweeps.checkpoints import Checkpoint, find_checkpoints, has_moved
from ipbp_core.sweeps.folder import SweepFolder, claimed, user_sweeps
from ipbp_core.sweeps.measurement import Measured, Measurement
from ipbp_core.sweeps.measuring import Material, in_turn, on_workers
from ipbp_core.sweeps.result import Sweep, SweepMeasure, checkpoint_folder, with_tables
from ipbp_core.training.cluster import connected
from ipbp_core.training.preparing import read_both

logger = logging.getLogger(__name__)

_LONGEST_STEM = 24
_NO_CONDITIONS = {
    *("keep_probes", "strict", "language", "licence", "credit", "out", "as_built_in"),  # these change no row
    *("treebank", "held_out", "split", "pairs", "run", "model", "revisions", "tokenizer", "base"),  # known by content
}


@dataclass(frozen=True)
class SweepPlan:
    """The checkpoints that a sweep takes, and what each is given."""

    subject: ModelSource
    checkpoints: Sequence[Checkpoint]
    material: Material
    context: Context
    notes: Sequence[str]
    """They name the models and the pairs that are left out."""

    @classmethod
    def of(cls, options: SweepOptions) -> Self:
        name = str(options.model) if options.run is None else os.path.realpath(os.path.expanduser(options.run))
        parts = PartsOptions.among(options)
        parts |= {"tokenizer": _place(options.tokenizer), "base": _place(options.base)}
        subject = ModelSource(name, **parts)
        checkpoints, notes = find_checkpoints(subject, options.revisions)
        context = Context.of(options.settings or Settings.read(), options.device, progress=options.progress)
        paradigms = read_paradigms(options.pairs or (), context.settings, options.sides())
        notes += [note for paradigm in paradigms for note in paradigm.notes]
        train, held_out = read_both(*options.parts(context.settings), options, context)
        return cls(subject, checkpoints, Material(train, held_out, paradigms, options.without_inputs()), context, notes)

    @property
    def conditions(self) -> dict[str, Any]:
        """These are all that could change a checkpoint's row. A message names the one that differs."""
        material = self.material
        options = material.options
        paradigms = ", ".join(f"{each.name} (checksum {each.checksum[:12]})" for each in material.paradigms)
        return {
            "run or model": self.subject.name,
            "tokenizer": self.subject.tokenizer,
            "base": self.subject.base,
            "treebank": _identified(material.train),
            "held-out treebank": _identified(material.held_out) if material.held_out else None,
            "file of pairs": paradigms or None,
            **options.model_dump(mode="json", exclude=_NO_CONDITIONS),
            "precision": choose_precision(options.precision, self.context.settings),
        }

    def resuming(self, folder: SweepFolder) -> Self:
        """This plan as it goes on in a folder, which must have been begun under the same conditions, if at all.

        Controls and a precision that were left to the default are those that it was begun with.
        """
        if not (begun := folder.begun()):
            return self
        options = self.material.options
        # An option that was added after the folder was begun was at its default then.
        defaults = type(options).model_construct().model_dump(mode="json", exclude=_NO_CONDITIONS)
        earlier = defaults | begun.conditions
        if options.controls is None:
            options = options.model_copy(update={"controls": earlier["controls"]})
        if not (options.precision or self.context.settings.precision):
            options = options.model_copy(update={"precision": earlier["precision"]})
        plan = replace(self, material=replace(self.material, options=options))
        for name, value in plan.conditions.items():
            if (before := earlier.get(name)) != value:
                raise InputError(
                    f"{folder.path} holds a sweep whose {name} was {_shown(before)}, and now it is {_shown(value)}. "
                    "Their rows cannot be compared, so give the same as before, or choose a new folder."
                )
        return plan

    def folder_in(self, home: Path) -> Path:
        """The folder under `IPBP_HOME` that was given to a sweep under these conditions, or else a new one."""
        stem = free_id(PurePath(self.subject.name).name[:_LONGEST_STEM], (), "sweep")
        digest = hashlib.sha256(
            json.dumps([self.conditions, get_args(SweepMeasure)], sort_keys=True).encode()
        ).hexdigest()
        new = user_sweeps(home) / f"{stem}-{digest[:8]}"
        # The digest tells only new folders apart, since it changes whenever an option or a measure is added.
        for path in (new, *sorted(user_sweeps(home).glob(f"{stem}-{'[0-9a-f]' * 8}"))):
            with suppress(InputError, StorageError):
                if (folder := SweepFolder(path)).begun():
                    self.resuming(folder)
                    if not any(each.is_outdated for each in folder.measurements().values()):
                        return path
        return new


@with_keywords("treebank", "out")
@own_defaults()
def sweep(options: SweepIntoOptions) -> Sweep:
    """Fit a probe on every checkpoint of a training run, on the same sentences."""
    plan = SweepPlan.of(options)
    folder = options.out.expanduser().resolve()

    def probe_folder(checkpoint: str) -> Path:
        return folder / "probes" / checkpoint_folder(folder, checkpoint).name

    with connected(options.scheduler) as cluster:
        return run_sweep(plan, folder, probe_folder, cluster)


def _place(given: PathLike | None) -> str | None:
    """A folder is named in full, so that a sweep can be taken up again from anywhere."""
    if given is None:
        return None
    folder = os.path.expanduser(given)
    return os.path.realpath(folder) if os.path.isdir(folder) else str(given)


def _shown(condition: Any) -> str:
    return "not given" if condition is None else str(condition)


def _identified(treebank: Treebank) -> str:
    return f"one of {counted(len(treebank.examples), 'sentence')} with the checksum {treebank.checksum[:12]}"


def run_sweep(plan: SweepPlan, out: Path, probe_folder: Callable[[str], Path], cluster: Any = None) -> Sweep:
    """`probe_folder` says where a checkpoint's whole probe goes, if those are kept."""
    checkpoints = plan.checkpoints
    context = plan.context

    def is_finished(checkpoint: Checkpoint, earlier: Measurement | None) -> bool:
        if earlier is None or earlier.files != checkpoint.files or has_moved(checkpoint, earlier.record.model.revision):
            return False
        return not plan.material.options.keep_probes or (probe_folder(checkpoint.name) / RECORD_FILE).exists()

    with claimed(out) as folder:
        plan = plan.resuming(folder)
        material = plan.material
        measurements = folder.measurements()
        waiting = [each for each in checkpoints if not is_finished(each, measurements.get(each.name))]
        if waiting and any(each.is_outdated for each in measurements.values()):
            raise InputError(
                f"{out} holds a sweep that an earlier release measured, in another way and with no correction for "
                f"bias, so a new row for {waiting[0].name} could not be compared with its rows. It stays as it is. "
                "Choose a new folder, where every checkpoint is measured again."
            )
        listed = folder.extend_plan(plan.conditions, checkpoints).checkpoints
        # A folder that never gave a row yields its step to the one that is taken now.
        taken = {(each.stage, each.step) for each in checkpoints if each.step is not None}
        names = {*measurements, *(each.name for each in checkpoints)}
        listed = tuple(each for each in listed if each.name in names or (each.stage, each.step) not in taken)
        finished = len(checkpoints) - len(waiting)
        failures: dict[str, str] = {}

        def publish() -> Sweep:
            result = assemble(out.name, plan.subject.name, listed, measurements, failures, plan.notes)
            folder.publish(result)
            return result

        outcomes = on_workers(cluster, waiting, material) if cluster else in_turn(waiting, finished, material, context)
        with tqdm(desc="Checkpoints", total=len(checkpoints), initial=finished, disable=not context.progress) as bar:
            for checkpoint, outcome in outcomes:
                if isinstance(outcome, Measured):
                    if outcome.probe:
                        write_files(probe_folder(checkpoint.name), outcome.probe, overwrite=True)
                    folder.keep(checkpoint.name, outcome)
                    measurements[checkpoint.name] = outcome.measurement
                else:
                    logger.warning("%s could not be measured, and the sweep goes on. %s", checkpoint.name, outcome)
                    failures[checkpoint.name] = outcome
                if measurements:
                    publish()
                bar.update()
        if not measurements:
            name, cause = next(iter(failures.items()))
            raise ModelError(f"No checkpoint could be measured. The first, {name}: {cause}")
        return with_tables(publish(), out)
