"""The Examples page has a module for its views, one that describes evaluations, and one that starts the first."""

from ipbp_dashboard.pages.examples.page import PATH, TITLE, layout, register

__all__ = ["PATH", "TITLE", "layout", "register"]
