"""The table of studies. Job orders, routes and the reading of results are all made from it."""

from ipbp_core.studies.baselines.order import BaselinesOrder
from ipbp_core.studies.baselines.result import BaselineStudy
from ipbp_core.studies.controls.order import ControlsOrder
from ipbp_core.studies.controls.result import ControlStudy
from ipbp_core.studies.kind import StudyKind
from ipbp_core.studies.pairs.order import PairsOrder
from ipbp_core.studies.pairs.result import PairsStudy
from ipbp_core.studies.sufficient.order import SufficientOrder
from ipbp_core.studies.sufficient.result import SufficientStudy
from ipbp_core.studies.use.order import UseOrder
from ipbp_core.studies.use.result import UseStudy

STUDIES = {
    kind.name: kind
    for kind in (
        StudyKind("The IPBP paper's study", BaselinesOrder, BaselineStudy),
        StudyKind("The control-task study", ControlsOrder, ControlStudy),
        StudyKind("How far the predictions move when a label's arcs are cut in a head", UseOrder, UseStudy),
        StudyKind("Accuracy on minimal pairs as heads are switched off", PairsOrder, PairsStudy),
        StudyKind("Accuracy with few heads, and by layer", SufficientOrder, SufficientStudy),
    )
}
