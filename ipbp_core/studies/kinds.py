"""The table of studies. Job orders, routes and the reading of results are all made from it."""

from ipbp_core.studies.baselines.order import BaselinesOrder
from ipbp_core.studies.baselines.result import BaselineStudy
from ipbp_core.studies.controls.order import ControlsOrder
from ipbp_core.studies.controls.view import ControlStudy
from ipbp_core.studies.kind import StudyKind

STUDIES = {
    kind.name: kind
    for kind in (
        StudyKind("The IPBP paper's study", BaselinesOrder, BaselineStudy),
        StudyKind("The control-task study", ControlsOrder, ControlStudy),
    )
}
