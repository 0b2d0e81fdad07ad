"""Moved."""

from ipbp_core.store.files import CONVENTIONS_FILE as CONVENTIONS_FILE
from ipbp_core.store.files import RECORD_FILE as RECORD_FILE
