"""What a user may choose for the study `prefixes`."""

from ipbp_core.declaration import option
from ipbp_core.frozen import Count
from ipbp_core.options import HeldOutOptions, PrecisionOptions


class PrefixOptions(PrecisionOptions, HeldOutOptions):
    """Learn to read a causal model's tree after each word. Once it is attached, `read` gives those trees."""

    controls: bool = option(True, "Untrained control")
    """Also fit and score the untrained model."""
    control_limit: Count = option(1000, "Sentences for the control")
    """Fit the untrained control on at most this many sentences, and score it on at most as many."""
