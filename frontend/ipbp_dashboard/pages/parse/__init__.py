"""The Parse page has a module for its frame and one for each panel under the trees."""

from ipbp_dashboard.pages.parse.page import PATH, TITLE, layout, register

__all__ = ["PATH", "TITLE", "layout", "register"]
