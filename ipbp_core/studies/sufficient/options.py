"""The options of the study of sufficient heads."""

from typing import Annotated, Literal

from pydantic import Field

from ipbp_core.frozen import Count
from ipbp_core.options import DEFAULT_DECODER, DEFAULT_HEAD_COUNTS, DecoderName
from ipbp_core.training.options import SampleOptions


class SufficientOptions(SampleOptions):
    sizes: Annotated[tuple[Count, ...], Field(min_length=1, max_length=50)] = DEFAULT_HEAD_COUNTS
    """The numbers of heads that are scored. A size beyond the probe's heads is left out."""
    decoder: DecoderName = DEFAULT_DECODER
    orientation: Literal["original", "visible"] = "original"
    """`visible` reads only the scores that a causal model's mask lets through."""
