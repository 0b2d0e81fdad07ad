"""The options of a sweep."""

from typing import Annotated

from pydantic import Field

from ipbp_core.training.options import FitOptions


class SweepOptions(FitOptions):
    pairs_limit: Annotated[int, Field(ge=2, lt=2**32)] | None = None
    """Score a random sample of this many minimal pairs from each file."""
    keep_probes: bool = False
    """Also keep each checkpoint's whole probe, which takes tens of megabytes."""
