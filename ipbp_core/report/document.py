"""The report's parts, put into its template."""

import re

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ipbp_core.errors import counted
from ipbp_core.export.tables import figure
from ipbp_core.options import OrientationName
from ipbp_core.probe import Probe
from ipbp_core.record import package_version
from ipbp_core.report import accuracy, maps, provenance, verdicts

_NOT_SHOWN = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


def html_report(probe: Probe) -> str:
    """It needs no model, and holds no script and no sentence of a treebank. A probe always gives the same bytes."""
    record = probe.record
    orientation: OrientationName = "visible" if record.visible else "original"
    overview = probe.overview(orientation=orientation)
    studies = verdicts.studies_of(probe, orientation)
    page = _templates.get_template("report.html").render(
        id=probe.id,
        record=record,
        overview=overview,
        maps=maps.maps_of(probe, overview),
        scores=accuracy.tables_of(record),
        studies=studies,
        provenance=provenance.facts_of(record),
        version=package_version(),
    )
    return _NOT_SHOWN.sub("\ufffd", page)


def _with_code(text: str) -> Markup:
    """The core's sentences have labels and commands between backticks."""
    parts = re.split(r"`([^`]+)`", text)
    return Markup().join(Markup("<code>{}</code>").format(part) if at % 2 else part for at, part in enumerate(parts))


_templates = Environment(
    loader=PackageLoader(__package__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {"with_code": _with_code, "figure": figure, "counted": counted}
