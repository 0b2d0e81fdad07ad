"""Running a sweep: find its checkpoints, measure those that are new, and keep the result current as it goes."""

import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from tqdm.auto import tqdm

from ipbp_core.compute.devices import Context, choose_precision
from ipbp_core.corpus.minimal_pairs import named_apart, read_paradigm
from ipbp_core.corpus.treebank import Files, PathLike, Treebank
from ipbp_core.errors import InputError, ModelError, counted
from ipbp_core.models.source import ModelSource
from ipbp_core.options import PiecesName, PrecisionName, ScoresName
from ipbp_core.settings import Settings
from ipbp_core.store.file_names import RECORD_FILE
from ipbp_core.store.folders import write_folder
from ipbp_core.sweeps.assembling import assemble
from ipbp_core.sweeps.checkpoints import Checkpoint, find_checkpoints, subject_name
from ipbp_core.sweeps.folder import claimed
from ipbp_core.sweeps.measuring import Material, Measured, Measurement, SweepOptions, in_turn, on_workers
from ipbp_core.sweeps.result import Sweep, checkpoint_folder, with_tables
from ipbp_core.training.cluster import connected
from ipbp_core.training.preparing import read_both

logger = logging.getLogger(__name__)


def sweep(
    treebank: Files,
    out: PathLike,
    *,
    run: PathLike | None = None,
    model: str | None = None,
    revisions: str | Sequence[str] | None = None,
    tokenizer: PathLike | None = None,
    base: PathLike | None = None,
    allow_pickle: bool = False,
    held_out: Files | None = None,
    pairs: PathLike | Sequence[PathLike] = (),
    pairs_limit: int | None = None,
    keep_probes: bool = False,
    limit: int | None = None,
    pieces: PiecesName | Literal["auto"] = "auto",
    scores: ScoresName | Literal["auto"] = "auto",
    subtypes: bool = False,
    controls: bool = False,
    control_limit: int | None = None,
    words_each: int | None = None,
    strict: bool = False,
    seed: int = 0,
    language: str | None = None,
    licence: str | None = None,
    credit: str | None = None,
    device: str | None = None,
    precision: PrecisionName | None = None,
    scheduler: str | None = None,
    progress: bool = False,
) -> Sweep:
    """Fit a probe on every checkpoint of a run, on the same sentences. The other arguments are those of `Probe.fit`.

    Args:
        out: The sweep's folder. If it holds an earlier part of the same sweep, only what is new is measured.
        run: A folder that holds folders with names like `checkpoint-500`.
        model, revisions: Or a Hugging Face model and its revisions. One with no step in its name can be given one,
            as in `main=143000`.
        pairs: Files of minimal pairs, on which each checkpoint's own predictions are scored.
        pairs_limit: Score a random sample of this many pairs from each file.
        keep_probes: Also keep each whole probe, in the folder `probes` within `out`.
        scheduler: The address of a dask.distributed scheduler, whose workers each take whole checkpoints.
    """
    options = SweepOptions.checked(
        pairs_limit=pairs_limit,
        keep_probes=keep_probes,
        limit=limit,
        pieces=pieces,
        scores=scores,
        subtypes=subtypes,
        controls=controls,
        control_limit=control_limit,
        words_each=words_each,
        strict=strict,
        seed=seed,
        language=language,
        licence=licence,
        credit=credit,
        precision=precision or None,
    )
    name = subject_name(run, model, revisions)
    subject = ModelSource(name, tokenizer=_place(tokenizer), base=_place(base), allow_pickle=allow_pickle)
    checkpoints = find_checkpoints(subject, revisions)
    context = Context.of(Settings.read(), device, progress=progress)
    files = [pairs] if isinstance(pairs, str | os.PathLike) else pairs
    paradigms = named_apart([read_paradigm(file, context.settings) for file in files])
    material = Material(*read_both(treebank, held_out, options, context), paradigms, options)
    folder = Path(out).expanduser().resolve()

    def probe_folder(checkpoint: str) -> Path:
        return folder / "probes" / checkpoint_folder(folder, checkpoint).name

    with connected(scheduler) as cluster:
        return run_sweep(subject, checkpoints, material, folder, probe_folder, context, cluster)


def _place(given: PathLike | None) -> str | None:
    """A folder is named in full, so that a sweep can be taken up again from anywhere."""
    if given is None:
        return None
    folder = os.path.expanduser(given)
    return os.path.realpath(folder) if os.path.isdir(folder) else str(given)


def conditions(subject: ModelSource, material: Material, settings: Settings) -> dict[str, Any]:
    """These are all that could change a checkpoint's row. A message names the one that differs."""
    options = material.options
    if options.pairs_limit and not material.paradigms:
        raise InputError("A limit on minimal pairs was given without a file of them. Give the file too.")
    paradigms = ", ".join(f"{each.name} (checksum {each.checksum[:12]})" for each in material.paradigms)
    return {
        "run or model": subject.name,
        "tokenizer": subject.tokenizer,
        "base": subject.base,
        "treebank": _identified(material.train),
        "held-out treebank": _identified(material.held_out) if material.held_out else None,
        "file of pairs": paradigms or None,
        **options.model_dump(exclude={"keep_probes", "strict", "language", "licence", "credit"}),
        "precision": choose_precision(options.precision, settings),
    }


def _identified(treebank: Treebank) -> str:
    return f"one of {counted(len(treebank.examples), 'sentence')} with the checksum {treebank.checksum[:12]}"


def run_sweep(
    subject: ModelSource,
    checkpoints: Sequence[Checkpoint],
    material: Material,
    out: Path,
    probe_folder: Callable[[str], Path],
    context: Context,
    cluster: Any = None,
) -> Sweep:
    """`probe_folder` says where a checkpoint's whole probe goes, if those are kept."""
    asked = conditions(subject, material, context.settings)

    def is_finished(checkpoint: Checkpoint, earlier: Measurement | None) -> bool:
        if earlier is None or earlier.files != checkpoint.files:
            return False
        return not material.options.keep_probes or (probe_folder(checkpoint.name) / RECORD_FILE).exists()

    with claimed(out) as folder:
        listed = folder.extend_plan(asked, checkpoints).checkpoints
        measurements = {each.name: found for each in listed if (found := folder.measurement(each.name))}
        waiting = [each for each in checkpoints if not is_finished(each, measurements.get(each.name))]
        finished = len(checkpoints) - len(waiting)
        failures: dict[str, str] = {}

        def publish() -> Sweep:
            result = assemble(out.name, subject.name, listed, measurements, failures)
            folder.publish(result)
            return result

        outcomes = on_workers(cluster, waiting, material) if cluster else in_turn(waiting, finished, material, context)
        with tqdm(desc="Checkpoints", total=len(checkpoints), initial=finished, disable=not context.progress) as bar:
            for checkpoint, outcome in outcomes:
                if isinstance(outcome, Measured):
                    if outcome.probe:
                        write_folder(probe_folder(checkpoint.name), outcome.probe, overwrite=True)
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
