"""What a user may choose for the study `baselines`."""

from ipbp_core.declaration import option
from ipbp_core.options import DecoderOptions, NeedsHeldOut, TrainingOptions, VotingOptions


class BaselineOptions(DecoderOptions, VotingOptions, NeedsHeldOut, TrainingOptions):
    """The IPBP paper's baselines, variants and analyses, beside four rival probes."""

    random_weights: bool = option(True, "Untrained control")
    """Add the untrained model's rows, which take a second set of forward passes."""
