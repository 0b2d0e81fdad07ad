"""Moved."""

from ipbp_core.store.files import pack as pack
from ipbp_core.store.files import unpack as unpack
