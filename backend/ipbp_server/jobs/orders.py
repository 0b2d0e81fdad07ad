"""Every kind of job's order: a fit, an evaluation, a parse, a sweep, or any study in the core's table."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Literal, Self, TypeAlias

from pydantic import Field, TypeAdapter, model_validator

from ipbp_core.frozen import Options
from ipbp_core.options import DEFAULT_DECODER, DEFAULT_POOLING, DecoderName, OrientationName, PoolingName, SplitName
from ipbp_core.pooling.method import Method
from ipbp_core.store.orders import ModelChoice, Needs, OnTreebanks, Order, Text, WithHeldOut
from ipbp_core.studies.kind import StudyOrder
from ipbp_core.studies.kinds import STUDIES
from ipbp_core.sweeps.order import SweepOrder
from ipbp_core.training.options import FitOptions


class FitOrder(Order, WithHeldOut, ModelChoice, FitOptions):
    """As `Probe.fit`. With `held_out` or `split`, the held-out sentences can then be browsed."""

    kind: Literal["fit"]
    name: Text | None = None
    """The new probe's id; by default made from the model's and the treebank's."""
    language: Text | None = None
    """By default the treebank's own, as are `licence` and `credit`."""
    licence: Text | None = None
    credit: Text | None = None

    @property
    def needs(self) -> Needs:
        return Needs(treebanks=self.treebank_ids, models=(self.source,))


class _WithProbe(Options):
    probe: Text
    pooling: PoolingName = DEFAULT_POOLING
    decoder: DecoderName = DEFAULT_DECODER
    orientation: OrientationName | None = None

    @model_validator(mode="after")
    def _fits_pooling(self) -> Self:
        Method(self.pooling, orientation=self.orientation)
        return self


class EvaluateOrder(Order, _WithProbe, OnTreebanks):
    """As `Probe.inspect`."""

    kind: Literal["evaluate"]
    apply_to: ModelChoice | None = None
    """Another checkpoint of the probe's architecture, to run in place of the model that it was fitted on."""

    @property
    def needs(self) -> Needs:
        models = (self.apply_to.source,) if self.apply_to else ()
        return Needs(treebanks=self.treebank_ids, probe=self.probe, models=models)


class ParseOrder(Order, _WithProbe):
    """As `Probe.parse_file`. Its result is a CoNLL-U file."""

    kind: Literal["parse"]
    text: Text
    """An uploaded text's id."""
    split: SplitName = "auto"
    language: Text | None = None

    @property
    def needs(self) -> Needs:
        return Needs(texts=(self.text,), probe=self.probe)


if TYPE_CHECKING:
    AnyOrder: TypeAlias = FitOrder | EvaluateOrder | ParseOrder | SweepOrder | StudyOrder
else:
    _ORDERS = (FitOrder, EvaluateOrder, ParseOrder, SweepOrder, *(kind.order for kind in STUDIES.values()))
    AnyOrder = Annotated[reduce(or_, _ORDERS), Field(discriminator="kind")]

ORDERS: TypeAdapter[AnyOrder] = TypeAdapter(AnyOrder)
