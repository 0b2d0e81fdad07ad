"""These look up held-out scores in what the API returns."""

from ipbp_dashboard.api_types import Accuracy, HeldOut, MethodRow, ProbeDetail
from ipbp_dashboard.choices import Metric
from ipbp_dashboard.wording import CONTROLS


def held_out_under(record: ProbeDetail, orientation: str | None) -> HeldOut | None:
    """A fit does not score the transposed orientation."""
    if orientation == "visible":
        visible = record.get("visible")
        return visible["held_out"] if visible else None
    return None if orientation == "transposed" else record["held_out"]


def find_score(held_out: HeldOut, pooling: str | None, decoder: str, control: str | None = None) -> Accuracy | None:
    for score in held_out["scores"]:
        if score["control"] == control and score["pooling"] in (pooling, None) and score["decoder"] in (decoder, None):
            return score
    return None


def control_scores(held_out: HeldOut, pooling: str, decoder: str) -> dict[str, Accuracy | None]:
    """Each control maps to its score under the same pooling and decoder, or to None if the probe lacks it."""
    return {control: find_score(held_out, pooling, decoder, control) for control in CONTROLS}


def interval_of(score: Accuracy | MethodRow, metric: Metric) -> tuple[float, float] | None:
    return score["uas_interval"] if metric == "uas" else score["las_interval"]


def confusion_labels(score: Accuracy) -> tuple[list[str], list[str]]:
    """List the gold labels, most frequent first, and the predicted ones, which add any that are never gold."""
    gold = [row["name"] for row in score["by_label"]]
    predicted = {label for row in score["confusion"].values() for label in row}
    return gold, gold + sorted(predicted - set(gold))
