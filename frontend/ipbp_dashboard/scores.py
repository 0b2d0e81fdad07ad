"""These look up held-out scores in what the API returns."""

from ipbp_dashboard.api_types import Accuracy, MethodRow, ProbeDetail
from ipbp_dashboard.choices import Metric
from ipbp_dashboard.wording import CONTROLS


def find_score(record: ProbeDetail, pooling: str | None, decoder: str, control: str | None = None) -> Accuracy | None:
    scores = record["held_out"]["scores"] if record["held_out"] else []
    for score in scores:
        if score["control"] == control and score["pooling"] in (pooling, None) and score["decoder"] in (decoder, None):
            return score
    return None


def control_scores(record: ProbeDetail, pooling: str, decoder: str) -> dict[str, Accuracy | None]:
    """Each control maps to its score under the same pooling and decoder, or to None if the probe lacks it."""
    return {control: find_score(record, pooling, decoder, control) for control in CONTROLS}


def interval_of(score: Accuracy | MethodRow, metric: Metric) -> tuple[float, float] | None:
    return score["uas_interval"] if metric == "uas" else score["las_interval"]


def confusion_labels(score: Accuracy) -> tuple[list[str], list[str]]:
    """List the gold labels, most frequent first, and the predicted ones, which add any that are never gold."""
    gold = [row["name"] for row in score["by_label"]]
    predicted = {label for row in score["confusion"].values() for label in row}
    return gold, gold + sorted(predicted - set(gold))
