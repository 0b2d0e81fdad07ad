"""Every kind of job's order: a fit, an evaluation, a sweep, or any study in the core's table."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Annotated, Literal, Self, TypeAlias

from pydantic import Field, TypeAdapter, model_validator

from ipbp_core.options import DEFAULT_DECODER, DEFAULT_POOLING, DecoderName, OrientationName, PoolingName
from ipbp_core.pooling.method import Method
from ipbp_core.store.orders import ModelChoice, Needs, OnTreebanks, Order, Text, WithHeldOut
from ipbp_core.studies.kind import StudyOrder
from ipbp_core.studies.kinds import STUDIES
from ipbp_core.studies.sweep.order import SweepOrder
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


class EvaluateOrder(Order, OnTreebanks):
    """As `Probe.inspect`."""

    kind: Literal["evaluate"]
    probe: Text
    apply_to: ModelChoice | None = None
    """Another checkpoint of the probe's architecture, to run in place of the model that it was fitted on."""
    pooling: PoolingName = DEFAULT_POOLING
    decoder: DecoderName = DEFAULT_DECODER
    orientation: OrientationName | None = None

    @model_validator(mode="after")
    def _fits_pooling(self) -> Self:
        Method(self.pooling, orientation=self.orientation)
        return self

    @property
    def needs(self) -> Needs:
        models = (self.apply_to.source,) if self.apply_to else ()
        return Needs(treebanks=self.treebank_ids, probe=self.probe, models=models)


if TYPE_CHECKING:
    AnyOrder: TypeAlias = FitOrder | EvaluateOrder | SweepOrder | StudyOrder
else:
    _ORDERS = (FitOrder, EvaluateOrder, SweepOrder, *(kind.order for kind in STUDIES.values()))
    AnyOrder = Annotated[reduce(or_, _ORDERS), Field(discriminator="kind")]

ORDERS: TypeAdapter[AnyOrder] = TypeAdapter(AnyOrder)
