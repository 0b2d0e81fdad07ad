"""The same fit on a device and on the CPU in float32: how far they differ, and how long each takes."""

import time

import numpy as np

from ipbp_core.compute.context import Context
from ipbp_core.corpus.treebank import Files, PathLike, split_treebank
from ipbp_core.frozen import Frozen
from ipbp_core.options import PrecisionName
from ipbp_core.probe import Probe
from ipbp_core.settings import Settings

# Rounding changes a tree only where two nearly tie, but it then changes several words at once.
_MOST_WORDS_CHANGED = {"float32": 1.0, "bfloat16": 4.0}
_MOST_INFORMATION_CHANGE = {"float32": 1e-3, "bfloat16": 1e-2}


class Run(Frozen):
    device: str
    precision: str
    fit_seconds: float
    scoring_seconds: float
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
    agrees: bool


def check_device(
    treebank: Files, model: PathLike, device: str | None, precision: PrecisionName | None, limit: int
) -> DeviceCheck:
    name = Context.of(Settings.read(), device).device.type
    train, held_out = split_treebank(treebank, 0.02)

    def run(device: str, precision: PrecisionName | None) -> tuple[Run, np.ndarray, list[tuple[int, str]]]:
        start = time.perf_counter()
        probe = Probe.fit(train, model, limit=limit, device=device, precision=precision, progress=True)
        fitted = time.perf_counter()
        found = probe.inspect(held_out, progress=True)
        record = probe.record
        timed = Run(
            device=device,
            precision=record.settings.precision,
            fit_seconds=round(fitted - start, 2),
            scoring_seconds=round(time.perf_counter() - fitted, 2),
            uas=found.evaluation.uas,
            las=found.evaluation.las,
        )
        values = np.array(probe.mutual_information().values, dtype=float)[[*(not x.rare for x in record.labels), True]]
        return timed, np.nan_to_num(values), [(x.head, x.deprel) for each in found.sentences for x in each.predicted]

    # The device goes first, so that it fails early, and so that a cold start counts against it and not for it.
    (checked, information, arcs) = run(name, precision)
    (reference, exact, exact_arcs) = run("cpu", "float32")
    changed = 100 * float(np.mean([one != other for one, other in zip(arcs, exact_arcs, strict=True)]))
    moved = float(np.abs(information - exact).max())
    return DeviceCheck(
        reference=reference,
        checked=checked,
        words=len(arcs),
        words_changed=round(changed, 2),
        information_change=round(moved, 6),
        agrees=changed <= _MOST_WORDS_CHANGED[checked.precision]
        and moved <= _MOST_INFORMATION_CHANGE[checked.precision],
    )
