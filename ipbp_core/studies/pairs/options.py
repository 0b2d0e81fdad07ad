"""The options of the study of minimal pairs."""

from typing import Annotated

from pydantic import Field

from ipbp_core.frozen import Count
from ipbp_core.options import DEFAULT_PAIRS_LABEL, DEFAULT_SIZES, OrientationName
from ipbp_core.training.options import SampleOptions


class PairsOptions(SampleOptions):
    limit: Annotated[int, Field(ge=2, lt=2**32)] | None = None
    """Use a random sample of this many pairs from each file."""
    label: str | tuple[str, ...] = DEFAULT_PAIRS_LABEL
    """The label whose information and use rank the heads; or a list with one for each file."""
    sizes: Annotated[tuple[Count, ...], Field(min_length=1, max_length=50)] = DEFAULT_SIZES
    """How many heads are switched off. A size beyond the model's heads is left out."""
    orientation: OrientationName | None = None
    """Of the information. By default it is `visible` if the probe has that, and otherwise `original`."""
