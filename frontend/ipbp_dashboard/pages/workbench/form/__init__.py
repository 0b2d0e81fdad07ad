"""The form that starts a job has a module for its card, its kinds of field, its table of fields and its orders."""

from ipbp_dashboard.pages.workbench.form.card import layout, register

__all__ = ["layout", "register"]
