"""The baseline study's options."""

from typing import Annotated

from pydantic import Field

from ipbp_core.frozen import Natural
from ipbp_core.options import DEFAULT_ALPHA, DEFAULT_DECODER, DecoderName
from ipbp_core.training.options import TrainingOptions


class BaselineOptions(TrainingOptions):
    budget: Natural | None = None
    alpha: Annotated[float, Field(ge=0, le=1)] = DEFAULT_ALPHA
    decoder: DecoderName = DEFAULT_DECODER
    random_weights: bool = True
    """Add the untrained model's rows, which take a second set of forward passes."""
