"""The report's parts, put into its template."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ipbp_core.analysis.use import UseMap, misfit
from ipbp_core.corpus.treebank import too_small
from ipbp_core.errors import NotFoundError, ProbeError, counted
from ipbp_core.export.tables import figure
from ipbp_core.languages import language_name
from ipbp_core.names import MapOrientation
from ipbp_core.probe import Probe
from ipbp_core.record import UNCALIBRATED, ProbeRecord, TreebankRecord, package_version
from ipbp_core.report import accuracy, maps
from ipbp_core.report.own import OwnResult, entry_of
from ipbp_core.studies.result import Claim, settings_text
from ipbp_core.studies.table import STUDIES

_NOT_SHOWN = re.compile("[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")


@dataclass(frozen=True)
class _Section:
    """What the report says of one study."""

    findings: Sequence[str] = ()
    claims: Sequence[Claim] = ()
    unreadable: str | None = None


def html_report(probe: Probe, *results: OwnResult, orientation: MapOrientation | None = None) -> str:
    """A probe's maps, accuracy and studies as one HTML page, with any results of its `ask`, `trace` and `parse`.

    It needs no model, and holds no script and no sentence of a treebank. `orientation` is that of the maps of heads.
    """
    own = [entry_of(each, probe) for each in results]
    record = probe.record
    overview = probe.overview(orientation=orientation)
    studies = _studies(probe, orientation)
    covered = {*studies, STUDIES["score"].title} if STUDIES["pairs"].title in studies else studies  # it has a card too
    page = _templates.get_template("report.html").render(
        id=probe.id,
        record=record,
        cautions=_cautions(record),
        overview=overview,
        maps=maps.maps_of(probe, overview),
        scores=accuracy.tables_of(record),
        studies=studies,
        own=own,
        not_run=[study.title for study in STUDIES.values() if study.title not in covered],
        provenance=_facts(record),
        version=package_version(),
    )
    return _NOT_SHOWN.sub("\ufffd", page)


def _cautions(record: ProbeRecord) -> list[str]:
    """These bear on the whole report, so they stand above its first figures."""
    fitted = record.under()
    notes = [too_small(record.treebank.sentences), None if fitted.temperatures else UNCALIBRATED]
    return [*filter(None, notes), *(fitted.held_out.notes if fitted.held_out else ())]


def _studies(probe: Probe, orientation: MapOrientation | None) -> dict[str, _Section]:
    """By title, in the order of the table of studies."""
    sections = {}
    for name, study in STUDIES.items():
        try:
            result = probe.attached(name)
        except NotFoundError:
            continue
        except ProbeError as error:
            sections[study.title] = _Section(unreadable=str(error))
            continue
        findings = result.findings()
        if isinstance(result, UseMap):  # it is about a model, so it cannot set itself beside a probe
            compared = misfit(result, probe.record) or probe.read_against_used(orientation=orientation).summary
            findings = [*findings, compared]
        sections[study.title] = _Section(findings, getattr(result, "claims", ()))
    return sections


def _facts(record: ProbeRecord) -> dict[str, str]:
    """What the record does not know is left out."""
    model = record.model
    adapter = model.adapter
    layer = "attending layer" if model.layers < model.total_layers else "layer"
    facts = {
        "Model": model.name,
        "Revision": model.revision,
        "Architecture": f"{model.architecture}, {'causal' if model.causal else 'bidirectional'}, with "
        f"{counted(model.layers, layer)} of {counted(model.heads, 'head')}",
        "Adapter": adapter and f"{adapter.method}, merged into {adapter.base.in_full}. SHA-256 {adapter.checksum}",
        "Tokenizer": model.tokenizer and model.tokenizer.in_full,
        "How the model was read": " ".join(record.treatment),
        "Fitted on": _treebank(record.treebank),
        "Scored on": record.held_out and _treebank(record.held_out.treebank),
        "Language": record.language or ", ".join(sorted(map(language_name, record.languages))),
        "Credit": record.credit,
        "Licence": record.licence,
        "Settings": settings_text(record.settings),
        "Default orientation": f"{record.map_orientation} for maps, and {record.orientation} for trees",
        "Fitted with": f"IPBP {record.package_version}",
    }
    return {name: str(value) for name, value in facts.items() if value}


def _treebank(treebank: TreebankRecord) -> str:
    return (
        f"{treebank.name}: {counted(treebank.sentences, 'sentence')} with {counted(treebank.words, 'word')}, and "
        f"{treebank.skipped:,} skipped. SHA-256 {treebank.checksum}"
    )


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
