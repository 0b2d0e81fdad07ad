"""The Workbench page has a module for its frame and one for each of its cards."""

from ipbp_dashboard.pages.workbench.page import PATH, TITLE, layout, register

__all__ = ["PATH", "TITLE", "layout", "register"]
