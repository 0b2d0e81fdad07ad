"""Moved to `capture`."""

from ipbp_core.attention.capture import Cuts as Cuts
from ipbp_core.attention.capture import PassPlan as PassPlan
