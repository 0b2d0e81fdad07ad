"""What a user may choose for the study `score`."""

from ipbp_core.declaration import option
from ipbp_core.frozen import Count
from ipbp_core.options import PairFileOptions, PrecisionOptions


class ScoreOptions(PrecisionOptions, PairFileOptions):
    """How often a language model prefers the good sentence of a minimal pair, and whether that beats chance."""

    limit: Count | None = option(None, "Pairs from each file", main=True, blank="all")
    """Use a random sample of this many pairs from each file."""
