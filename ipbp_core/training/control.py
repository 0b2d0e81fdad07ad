"""The random-weights control: the same architecture with untrained weights, fitted and scored in the same way."""

from __future__ import annotations

import gc
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import psutil
import torch

from ipbp_core.attention.model import AttentionModel, load_model
from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.allocator import return_freed_memory
from ipbp_core.compute.context import Context, choose_precision
from ipbp_core.compute.devices import is_out_of_memory
from ipbp_core.corpus.treebank import Example
from ipbp_core.errors import InputError, ModelError, counted
from ipbp_core.evaluation.held_out import predict
from ipbp_core.models.source import ModelSource
from ipbp_core.options import FitOptions, TrainingOptions
from ipbp_core.training.accumulating import settle
from ipbp_core.training.assessment import Outcomes, all_parsers
from ipbp_core.training.preparing import sample, shuffled
from ipbp_core.training.refining import gather

logger = logging.getLogger(__name__)

# On EWT an untrained roberta-base gets 46 UAS from 100 sentences, 52 from 400 and 59 from 3,000, where position alone
# gets 30. Scored on 200 sentences, that figure is known to within 3 points.
SMALL_FITTED = 400
SMALL_SCORED = 200
_WORKING_BYTES = 1_000_000_000
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Twin:
    """The same architecture with untrained weights, to be read in the same way. It does not hold the trained model."""

    source: ModelSource
    options: TrainingOptions
    parameters: int | None
    """None if the trained model is spread over devices, which leaves no room for a second."""

    @classmethod
    def of(cls, real: Scorer, options: TrainingOptions) -> Twin:
        model = real.model
        return cls(
            replace(model.source, random_seed=options.seed, expected=None),
            options.model_copy(update={"pieces": real.pieces, "scores": real.kind}),
            None if model.placed else model.parameters,
        )


@dataclass(frozen=True)
class Control:
    """The sentences that the untrained model is fitted and scored on."""

    train: Sequence[Example]
    tested: Sequence[Example]
    notes: tuple[str, ...]

    @classmethod
    def plan(
        cls, train: Sequence[Example], tested: Sequence[Example], model: AttentionModel, options: FitOptions
    ) -> Control | None:
        """Call it before the long pass, since it refuses a control that was asked for and cannot run."""
        if options.controls is False or not tested:
            return None
        if options.controls:
            require_room_for_untrained(model)
        small = not (options.controls or options.control_limit)
        fitted = sample(train, SMALL_FITTED if small else options.control_limit, options.seed)
        scored = sample(tested, SMALL_SCORED if small else None, options.seed)
        if not small or (len(fitted), len(scored)) == (len(train), len(tested)):
            return cls(fitted, scored, ())
        note = (
            f"The random-weights control is a small one: it was fitted on {counted(len(fitted), 'sentence')} of "
            f"{len(train):,}, and scored on {len(scored):,} of {len(tested):,}. An untrained model gains from more "
            "sentences too, and --controls gives it all of them."
        )
        return cls(fitted, scored, (note,))

    def run(
        self, twin: Twin, labels: Sequence[str], options: FitOptions, context: Context, cluster: Any
    ) -> tuple[Outcomes, tuple[str, ...]]:
        """Its outcomes and notes. One that nobody asked for must not cost a finished fit, so it may be left out."""
        if options.controls:
            return self._outcomes(twin, labels, options, context, cluster), self.notes
        if not (reason := _why_no_room(twin)):
            try:
                return self._outcomes(twin, labels, options, context, cluster), self.notes
            except (ModelError, RuntimeError, MemoryError) as error:
                if not isinstance(error, ModelError) and not is_out_of_memory(error):
                    raise
                reason = str(error) if isinstance(error, ModelError) else "It ran out of memory."
        logger.warning(note := f"The random-weights control was left out. {reason}")
        return {}, (note,)

    def _outcomes(
        self, twin: Twin, labels: Sequence[str], options: FitOptions, context: Context, cluster: Any
    ) -> Outcomes:
        gc.collect()
        return_freed_memory()
        model, training = untrained(twin, context)
        settle(model, choose_precision(options.precision, context.settings), self.train)
        order = shuffled(self.train, options.seed)
        gathered = gather(order, labels, model, training, context, what="Random weights", cluster=cluster)
        scorer, parsers = gathered.scorer, all_parsers(gathered.estimates(), model, labels)
        del gathered
        return predict(scorer, self.tested, parsers, "Scoring random weights").all_outcomes()


def require_room_for_untrained(model: AttentionModel) -> None:
    """Call it before the long pass."""
    if model.placed:
        raise InputError(
            "The random-weights control needs a second model, which IPBP_DEVICE_MAP cannot place. Leave it out."
        )


def untrained(twin: Twin, context: Context) -> tuple[AttentionModel, TrainingOptions]:
    return load_model(twin.source, context), twin.options


def _why_no_room(twin: Twin) -> str | None:
    """Main memory is checked beforehand, since running out of it ends the process with no error to catch."""
    if twin.parameters is None:
        return "It needs a second model, which IPBP_DEVICE_MAP cannot place."
    needed = twin.parameters * torch.float32.itemsize + _WORKING_BYTES
    free = psutil.virtual_memory().available
    with suppress(OSError, ValueError):  # outside a container the file is missing, or says "max"
        free = min(free, int(_CONTAINER_LIMIT.read_text()) - psutil.Process().memory_info().rss)
    if needed > free:
        return f"Its second model needs {needed / 1e9:.1f} GB of memory, and {max(free, 0) / 1e9:.1f} GB is free."
    return None
