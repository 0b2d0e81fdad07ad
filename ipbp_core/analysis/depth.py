"""Whether relations higher in the tree are read from later layers."""

from collections.abc import Sequence

import numpy as np
from pydantic import computed_field

from ipbp_core.analysis.maps import head_map
from ipbp_core.evaluation import correlation
from ipbp_core.evaluation.bootstrap import Bootstrap, Interval, Verdict, interval, verdict
from ipbp_core.export.tables import figure, p_value
from ipbp_core.frozen import Frozen
from ipbp_core.model_record import ModelRecord
from ipbp_core.names import DEFAULT_DECODER, LOOKING, MapOrientation
from ipbp_core.record import Accuracy, LabelRecord
from ipbp_core.tables.measures import Information
from ipbp_core.tables.probe_data import ProbeData
from ipbp_core.tabular import Rows, Tabular

_BEST = 10
_SIGNIFICANT = 0.05
_ANSWERS = {
    "held": "Yes: relations higher in the tree sit in later layers here.",
    "failed": "No: relations higher in the tree sit in earlier layers here.",
    "not shown": "This probe does not show that relations higher in the tree sit in later layers, or in earlier ones.",
}


class DepthPoint(Frozen):
    label: str
    count: int
    rare: bool
    depth: float
    """Its dependents' mean height in the training trees, in arcs."""
    layer: float
    """The mean layer, weighted by `positive` mutual information."""
    best_predicted: bool
    """Among the ten labels, rare ones apart, that the paper's pooling names best when the gold governor is given."""


class Correlation(Frozen):
    over: str
    """`best-predicted` or `all`."""
    labels: int
    pearson_r: float | None = None
    pearson_p: float | None = None
    pearson_interval: Interval | None = None
    """95%, by bootstrap over labels."""
    spearman_rho: float | None = None
    spearman_p: float | None = None
    spearman_interval: Interval | None = None
    leave_one_out: tuple[float, float] | None = None
    """The range of Pearson's r when each label in turn is left out."""
    reason: str | None = None
    """Why figures are null."""


class Depth(Frozen, Tabular):
    orientation: MapOrientation = "original"
    """The baseline study, which repeats the paper, has a depth of its own under `original`."""
    points: tuple[DepthPoint, ...]
    correlations: tuple[Correlation, ...]
    notes: tuple[str, ...] = ()

    @computed_field  # type: ignore[prop-decorator]
    @property
    def verdict(self) -> Verdict:
        """This judges the claim that higher relations sit in later layers, by Pearson's r over the ten best labels."""
        best = self.correlations[0]
        # With ten points the bootstrap is too sure of itself, so the exact test must agree.
        significant = best.pearson_p is not None and best.pearson_p < _SIGNIFICANT
        return verdict([best.pearson_interval if significant else None])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        """This gives the verdict in words, with the figures that decide it."""
        best, every = self.correlations
        if best.pearson_r is None:
            return f"There is no verdict, since it rests on the best labels of held-out sentences. {best.reason}"
        figures = (
            f"Over the {best.labels} labels that are predicted best, "
            f"r = {figure(best.pearson_r, best.pearson_interval, 2)} and {p_value(best.pearson_p)}."
        )
        if self.verdict != "not shown" and every.pearson_p is not None and every.pearson_p >= _SIGNIFICANT:
            return (
                f"Over all {every.labels} labels no trend is shown, with r = {figure(every.pearson_r, None, 2)}. The "
                f"paper’s test takes only a few labels, and by that test its claim {self.verdict}. {figures}"
            )
        return f"{_ANSWERS[self.verdict]} {figures}"

    def _rows(self) -> Rows:
        return (dict(point) | {"orientation": self.orientation} for point in self.points)

    def _notes(self) -> list[str]:
        correlations = [
            f"Over {each.over} labels, Pearson's r between depth and layer is "
            f"{figure(each.pearson_r, each.pearson_interval, 2)}."
            for each in self.correlations
            if each.pearson_r is not None
        ]
        return [*correlations, f"Each head is read as it looks {LOOKING[self.orientation]}.", *self.notes]


def depth_of(data: ProbeData, orientation: MapOrientation | None) -> Depth:
    """The layers come from this orientation's map. So do the best-predicted labels, where trees were scored in it."""
    record = data.record
    orientation = record.table_orientation(orientation)
    held_out = record.under("original" if orientation == "either" else orientation).held_out
    accuracy = held_out.find("ipbp", DEFAULT_DECODER) if held_out else None
    positive = head_map(data, "positive", orientation).measure
    depth = layer_against_depth(record.labels, record.model, positive, accuracy)
    return depth.model_copy(update={"orientation": orientation, "notes": record.notes_on(orientation)})


def layer_against_depth(
    labels: Sequence[LabelRecord], model: ModelRecord, positive: Information, accuracy: Accuracy | None
) -> Depth:
    """`accuracy` is that of the paper's pooling, and decides which labels are the best predicted."""
    by_layer = positive.bits.astype(float).reshape(len(labels), model.layers, -1).sum(-1)
    best = _best_predicted(labels, accuracy)
    points = tuple(
        DepthPoint(
            label=label.name,
            count=label.count,
            rare=label.rare,
            depth=label.height,
            layer=float(np.average(model.layer_numbers, weights=bits)),
            best_predicted=label.name in best,
        )
        for label, bits in zip(labels, by_layer, strict=True)
        if bits.sum() > 0
    )
    chosen = [point for point in points if point.best_predicted]
    correlations = (correlate("best-predicted", chosen), correlate("all", points))
    return Depth(points=points, correlations=correlations)


def _best_predicted(labels: Sequence[LabelRecord], accuracy: Accuracy | None) -> set[str]:
    common = {label.name for label in labels if not label.rare}
    rows = [row for row in accuracy.by_label if row.name in common] if accuracy else []
    return {row.name for row in sorted(rows, key=lambda row: -(row.label_accuracy or 0))[:_BEST]}


def correlate(over: str, points: Sequence[DepthPoint]) -> Correlation:
    from scipy import stats  # slow to import, and the first heatmap does not need it

    values = np.array([(point.depth, point.layer) for point in points])

    def varies(rows: np.ndarray) -> bool:
        return len(rows) >= 3 and bool((np.ptp(rows, axis=0) > 1e-9).all())

    if not varies(values):
        reason = "A correlation needs at least three labels that differ in depth and in layer."
        return Correlation(over=over, labels=len(points), reason=reason)
    pearson = stats.pearsonr(*values.T)
    spearman = stats.spearmanr(*values.T)
    subsets = [np.delete(values, index, 0) for index in range(len(values))]
    without = [np.corrcoef(subset.T)[0, 1] for subset in subsets] if all(map(varies, subsets)) else None
    resampled = Bootstrap(len(values)).resampled(values).swapaxes(1, 2)
    return Correlation(
        over=over,
        labels=len(points),
        pearson_interval=interval(correlation.pearson(resampled)[:, 0, 1], 3),
        spearman_interval=interval(correlation.spearman(resampled)[:, 0, 1], 3),
        pearson_r=pearson.statistic,
        pearson_p=pearson.pvalue,
        spearman_rho=spearman.statistic,
        spearman_p=spearman.pvalue,
        leave_one_out=(min(without), max(without)) if without else None,
        reason=None if without else "Leaving one label out leaves too little to correlate.",
    )
