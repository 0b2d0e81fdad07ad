"""The public functions that list and delete what is kept under `IPBP_HOME`."""

from ipbp_core.settings import Settings
from ipbp_core.store import catalog
from ipbp_core.store.catalog import ProbeList
from ipbp_core.store.treebanks import TreebankList, TreebankStore


def list_probes() -> ProbeList:
    """The bundled probes and those in `IPBP_HOME/probes`. `Probe.load` takes their ids."""
    return catalog.list_probes(Settings.read().home)


def delete_probe(probe_id: str) -> None:
    """Delete a probe from `IPBP_HOME/probes`, with its studies. The id is never read as a path."""
    catalog.delete_own(probe_id, Settings.read().home)


def list_treebanks() -> TreebankList:
    """The treebanks in `IPBP_HOME/treebanks`, each with its counts and its faults."""
    return TreebankStore(Settings.read()).listing()


def delete_treebank(treebank_id: str) -> None:
    """Delete a treebank from `IPBP_HOME/treebanks`. Probes that were fitted on it stay."""
    TreebankStore(Settings.read()).delete(treebank_id)
