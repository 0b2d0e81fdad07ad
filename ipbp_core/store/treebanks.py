"""Moved."""

from ipbp_core.store.shelves import *  # noqa: F403
