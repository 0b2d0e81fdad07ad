"""Putting the overview together from what the probe stores. No model is needed."""

import numpy as np

from ipbp_core.analysis.heads import MutualInformation, mutual_information
from ipbp_core.analysis.one_head.labels import caveats, rank_of
from ipbp_core.analysis.one_head.summary import LEAST_INFORMATION
from ipbp_core.analysis.overview import findings, orders
from ipbp_core.analysis.overview.result import Overview, Standout
from ipbp_core.analysis.use import UseMap
from ipbp_core.estimation.probe_data import ProbeData
from ipbp_core.head_ids import Head
from ipbp_core.options import MeasureName, OrientationName

_NO_USE = "This probe has no use study that can be read, so whether the model relies on these heads is not known."
_NEVER_STUDIED = "This probe has no use study, so whether the model relies on these heads is not known."


def survey(
    probe: str,
    data: ProbeData,
    measure: MeasureName,
    orientation: OrientationName,
    treebank: str | None,
    use: UseMap | str,
) -> Overview:
    """`use` is the probe's use map, or the reason why it has none."""
    model = data.record.model
    information = mutual_information(probe, data, measure, orientation, normalized=True, treebank=treebank)
    left_out = caveats(data.record)
    common = tuple(label for label in data.record.label_names if label not in left_out)

    standouts: list[Standout] = []
    if measure == "all":
        sentences = findings.over_all_labels(information)
    elif not any(label not in information.reasons for label in common):
        sentences = [findings.TOO_FEW_EXAMPLES]
    else:
        beyond = None
        if measure == "binary" and information.ranked_beside:
            beyond = mutual_information(probe, data, "beyond-position", orientation, normalized=False)
        found = (_standout(label, information, beyond, use) for label in common)
        standouts = sorted(filter(None, found), key=lambda each: -each.share)
        no_use = _NO_USE if "use" in data.studies else _NEVER_STUDIED
        sentences = findings.by_label(standouts, model.layers * model.heads, no_use if isinstance(use, str) else None)

    table = np.nan_to_num(np.array(information.values, dtype=float)).reshape(len(information.labels), -1)
    if common and measure != "all":
        table = table[[information.labels.index(label) for label in common]]
    return Overview(
        probe=probe,
        measure=measure,
        orientation=orientation,
        treebank=information.treebank,
        common_labels=common,
        standouts=tuple(standouts),
        findings=(*sentences, *findings.hidden_scores(information)),
        strongest_first=tuple(Head.at(place, model) for place in orders.strongest_first(table)),
        clustered=tuple(Head.at(place, model) for place in orders.clustered(table)),
        reasons={"use": use} if isinstance(use, str) else {},
    )


def _standout(
    label: str, information: MutualInformation, beyond: MutualInformation | None, use: UseMap | str
) -> Standout | None:
    if label in information.reasons:
        return None
    row = information.labels.index(label)
    shares = np.array(information.values[row], dtype=float)
    head = Head(information.best[row][0].layer, information.best[row][0].head)
    floor = information.noise_floor[row] if information.noise_floor else None
    if shares[head] < LEAST_INFORMATION or shares[head] <= (floor or 0):
        return None
    used = None
    if isinstance(use, UseMap) and label in use.labels:
        used = rank_of(np.array(use.values[use.labels.index(label)]), head)
    return Standout(
        label=label,
        layer=head.layer,
        head=head.head,
        share=shares[head],
        median_share=round(float(np.median(shares)), 9),
        rank_beyond_position=rank_of(np.array(beyond.values[row]), head) if beyond else None,
        rank_by_use=used,
    )
