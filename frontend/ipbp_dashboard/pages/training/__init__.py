"""The Training page shows how syntax changes over the checkpoints of a run."""

from ipbp_dashboard.pages.training.page import PATH, TITLE, layout, register

__all__ = ["PATH", "TITLE", "layout", "register"]
