"""What a user may choose for the study `sufficient`."""

from typing import Annotated, Literal

from pydantic import Field

from ipbp_core.declaration import option
from ipbp_core.frozen import Count
from ipbp_core.options import DecoderOptions, SampleOptions


class SufficientOptions(DecoderOptions, SampleOptions):
    """A probe's accuracy with few of its heads and by layer, with no refit. The treebank only scores."""

    sizes: Annotated[tuple[Count, ...], Field(min_length=1, max_length=50)] = option(
        (1, 2, 4, 8, 16, 32, 64), flag="--size"
    )
    """The numbers of heads that are scored. A size beyond the probe's heads is left out."""
    orientation: Literal["original", "visible"] | None = option(None, blank="the probe's")
    """`visible` reads only the scores that a causal model's mask lets through, and is its default."""
