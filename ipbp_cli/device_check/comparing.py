"""A fit, parses and a use map on a device and on the CPU in float32: how far they differ, and how long each takes."""

import gc
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np

from ipbp_cli.device_check.made_up import save_made_up
from ipbp_cli.device_check.sentences import generated
from ipbp_core import study_use
from ipbp_core.compute.devices import Context
from ipbp_core.corpus.held_out import split_treebank
from ipbp_core.corpus.treebank import PathLike, Treebank, read_treebank
from ipbp_core.errors import CannotInterveneError, InputError
from ipbp_core.frozen import Frozen
from ipbp_core.names import PrecisionName, ShapeName
from ipbp_core.probe import Probe
from ipbp_core.settings import Settings

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# Rounding changes a tree only where two nearly tie, but it then changes several words at once.
_MOST_WORDS_CHANGED = {"float32": 1.0, "bfloat16": 4.0}
_MOST_INFORMATION_CHANGE = {"float32": 1e-3, "bfloat16": 1e-2}
_MOST_USE_CHANGE = 0.05
_GENERATED_HELD_OUT = 50
_USE_SENTENCES = 16
_USUAL_SHAPE: ShapeName = "roberta-base"


class Run(Frozen):
    device: str
    precision: str
    fit_seconds: float
    scoring_seconds: float
    """For parsing the held-out sentences and scoring their trees."""
    use_seconds: float | None
    uas: float
    las: float | None


class DeviceCheck(Frozen):
    reference: Run
    checked: Run
    words: int
    words_changed: float
    """Percent of held-out words whose governor or label differs."""
    information_change: float
    """The largest difference in normalised `binary` information, over heads and labels that are not rare."""
    use_change: float | None
    """The largest difference in the use map, as a share of its largest value. Null if the model has no such map."""
    agrees: bool


@dataclass(frozen=True)
class _Found:
    run: Run
    information: np.ndarray
    arcs: list[tuple[int, str]]
    use: np.ndarray | None


def check_device(
    treebank: Path | None,
    model: str | None,
    shape: ShapeName | None,
    device: str | None,
    precision: PrecisionName | None,
    limit: int,
) -> DeviceCheck:
    """With no treebank the sentences are generated, and with no model one is made up, so nothing is downloaded."""
    if shape and model:
        raise InputError("--shape makes up a model. Leave out --model, or the shape.")
    settings = Settings.read()
    name = Context.of(settings, device).device.type
    if treebank:
        train, held_out = split_treebank(treebank, 0.02)
    else:
        sentences = generated(limit + _GENERATED_HELD_OUT)
        train, held_out = (read_treebank(part, settings) for part in (sentences[:limit], sentences[limit:]))
    with TemporaryDirectory() as folder:
        if not model:
            words = (word for part in (train, held_out) for example in part.examples for word in example.words)
            save_made_up(shape or _USUAL_SHAPE, words, Path(folder))
        return _compare(train, held_out, model or folder, name, precision, limit)


def _compare(
    train: Treebank, held_out: Treebank, model: PathLike, device: str, precision: PrecisionName | None, limit: int
) -> DeviceCheck:
    # The device goes first, so that it fails early, and so that a cold start counts against it and not for it.
    checked = _run(train, held_out, model, device, precision, limit)
    exact = _run(train, held_out, model, "cpu", "float32", limit)
    changed = 100 * float(np.mean([one != other for one, other in zip(checked.arcs, exact.arcs, strict=True)]))
    moved = float(np.abs(checked.information - exact.information).max())
    use_change = None
    if checked.use is not None and exact.use is not None:
        use_change = round(float(np.abs(checked.use - exact.use).max() / np.abs(exact.use).max()), 6)
    return DeviceCheck(
        reference=exact.run,
        checked=checked.run,
        words=len(exact.arcs),
        words_changed=round(changed, 2),
        information_change=round(moved, 6),
        use_change=use_change,
        agrees=changed <= _MOST_WORDS_CHANGED[checked.run.precision]
        and moved <= _MOST_INFORMATION_CHANGE[checked.run.precision]
        and (use_change or 0) <= _MOST_USE_CHANGE,
    )


def _run(
    train: Treebank, held_out: Treebank, model: PathLike, device: str, precision: PrecisionName | None, limit: int
) -> _Found:
    probe, fit_seconds = _timed(
        lambda: Probe.fit(train, model, limit=limit, controls=False, device=device, precision=precision, progress=True)
    )
    found, scoring_seconds = _timed(lambda: probe.inspect(held_out, progress=True))
    probe.unload_model()
    use, use_seconds = _timed(lambda: _use_map(train, model, device))
    record = probe.record
    run = Run(
        device=device,
        precision=record.settings.precision,
        fit_seconds=fit_seconds,
        scoring_seconds=scoring_seconds,
        use_seconds=None if use is None else use_seconds,
        uas=found.evaluation.uas,
        las=found.evaluation.las,
    )
    values = np.array(probe.mutual_information().values, dtype=float)[[*(not x.rare for x in record.labels), True]]
    return _Found(run, np.nan_to_num(values), [(x.head, x.deprel) for y in found.sentences for x in y.predicted], use)


def _use_map(train: Treebank, model: PathLike, device: str) -> np.ndarray | None:
    try:
        return np.array(study_use(train, model, limit=_USE_SENTENCES, checks=0, device=device, progress=True).values)
    except CannotInterveneError as refusal:
        logger.warning("The use map is not checked. %s", refusal)
        return None


def _timed(work: Callable[[], Result]) -> tuple[Result, float]:
    gc.collect()  # an earlier step's model must be gone, since two large ones may not fit
    start = time.perf_counter()
    return work(), round(time.perf_counter() - start, 2)
