"""What a transformer's attention heads know about syntax.

The names below are the public interface. Every submodule is internal and may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ipbp_core.errors import InputError, IpbpError, LimitError, ModelError, NotFoundError, ProbeError, StorageError

if TYPE_CHECKING:
    from ipbp_core.corpus.report import check_treebank
    from ipbp_core.corpus.treebank import split_treebank
    from ipbp_core.probe import Probe
    from ipbp_core.store.kept import delete_probe, delete_treebank, list_probes, list_treebanks
    from ipbp_core.studies.baselines.study import study_baselines
    from ipbp_core.studies.controls.study import study_controls
    from ipbp_core.studies.use.study import study_use
    from ipbp_core.sweeps.run import sweep

__all__ = [
    "InputError",
    "IpbpError",
    "LimitError",
    "ModelError",
    "NotFoundError",
    "Probe",
    "ProbeError",
    "StorageError",
    "check_treebank",
    "delete_probe",
    "delete_treebank",
    "list_probes",
    "list_treebanks",
    "split_treebank",
    "study_baselines",
    "study_controls",
    "study_use",
    "sweep",
]

# Imported on first use, since `ipbp --help` must not wait for torch.
_LAZY = {
    "Probe": "probe",
    "check_treebank": "corpus.report",
    "delete_probe": "store.kept",
    "delete_treebank": "store.kept",
    "list_probes": "store.kept",
    "list_treebanks": "store.kept",
    "split_treebank": "corpus.treebank",
    "study_baselines": "studies.baselines.study",
    "study_controls": "studies.controls.study",
    "study_use": "studies.use.study",
    "sweep": "sweeps.run",
}


def __getattr__(name: str) -> Any:
    if name in _LAZY:
        return getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
