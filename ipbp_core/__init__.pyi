from .analysis.made_pairs import make_pairs
from .corpus.held_out import split_treebank
from .corpus.report import check_treebank
from .errors import InputError, IpbpError, LimitError, ModelError, NotFoundError, ProbeError, StorageError
from .probe import Probe
from .report.document import html_report
from .store.catalog import delete_probe, list_probes
from .store.holds import HeldError
from .store.shelves import delete_treebank, list_treebanks
from .stored_probe import compare_probes
from .studies.of_model import study_baselines, study_controls, study_model, study_use
from .sweeps.run import sweep

__all__ = [
    "HeldError",
    "InputError",
    "IpbpError",
    "LimitError",
    "ModelError",
    "NotFoundError",
    "Probe",
    "ProbeError",
    "StorageError",
    "check_treebank",
    "compare_probes",
    "delete_probe",
    "delete_treebank",
    "html_report",
    "list_probes",
    "list_treebanks",
    "make_pairs",
    "split_treebank",
    "study_baselines",
    "study_controls",
    "study_model",
    "study_use",
    "sweep",
]
