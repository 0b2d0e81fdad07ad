"""The `ipbp` command, and the dashboard in a notebook."""

from ipbp_cli.notebook import show_dashboard

__all__ = ["show_dashboard"]
