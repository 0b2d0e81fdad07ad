"""Moved."""

from ipbp_core.store.catalog import delete_probe as delete_probe
from ipbp_core.store.catalog import list_probes as list_probes
from ipbp_core.store.shelves import delete_treebank as delete_treebank
from ipbp_core.store.shelves import list_treebanks as list_treebanks
