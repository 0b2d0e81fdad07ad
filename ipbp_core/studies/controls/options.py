"""The control study's options."""

from typing import Annotated

from pydantic import Field

from ipbp_core.options import DEFAULT_RELATIONS, DirectionName, FormsName
from ipbp_core.training.options import SampleOptions


class ControlOptions(SampleOptions):
    relations: tuple[str, ...] = DEFAULT_RELATIONS
    """Labels of the treebank, `coref`, or `all` for every label."""
    weight: Annotated[float, Field(ge=0, le=100)] = 1.0
    """λ, the weight of the control tasks."""
    direction: DirectionName = "to-governor"
    forms: FormsName = "auto"
    treebank_samples: bool = True
    """If false, the sample sentences are built-in ones, so the result holds none of the treebank's."""
