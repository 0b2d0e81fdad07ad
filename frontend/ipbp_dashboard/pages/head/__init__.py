"""The page of one head."""

from ipbp_dashboard.pages.head.page import PATH, TITLE, layout, register

__all__ = ["PATH", "TITLE", "layout", "register"]
