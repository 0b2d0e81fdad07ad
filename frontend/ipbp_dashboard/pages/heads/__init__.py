"""The Heads page."""

from ipbp_dashboard.pages.heads.page import PATH, TITLE, layout, register

__all__ = ["PATH", "TITLE", "layout", "register"]
