"""The Use page has a module for its frame and one for each of its parts."""

from ipbp_dashboard.pages.use.page import PATH, TITLE, layout, register

__all__ = ["PATH", "TITLE", "layout", "register"]
