"""These look up held-out scores in what the API returns."""

from collections.abc import Mapping

from ipbp_dashboard.api.types import (
    Accuracy,
    CurvePoint,
    HeldOut,
    LayerPoint,
    MethodRow,
    ProbeDetail,
    ReferencePoint,
    StepAccuracy,
)
from ipbp_dashboard.ui.choices import (
    CONTROLS,
    Metric,
)
from ipbp_dashboard.ui.wording import counted, treebank_name


def held_out_under(record: ProbeDetail, orientation: str) -> HeldOut | None:
    """A fit does not score the transposed orientation."""
    if orientation == "visible":
        visible = record.get("visible")
        return visible["held_out"] if visible else None
    return None if orientation == "transposed" else record["held_out"]


def part_of(whole: HeldOut, treebank: str) -> HeldOut:
    """The scores on one of several treebanks, or the whole if it has none of that name."""
    for each in whole.get("treebanks", []):
        if each["name"] == treebank:
            [first, *_] = each["scores"]
            own = whole["treebank"].copy()
            own.update({"name": treebank, "sentences": first["sentences"], "words": first["words"]})
            return {**whole, "treebank": own, "treebanks": [], "scores": each["scores"]}
    return whole


def find_score(held_out: HeldOut, pooling: str | None, decoder: str, control: str | None = None) -> Accuracy | None:
    for score in held_out["scores"]:
        if score["control"] == control and score["pooling"] in (pooling, None) and score["decoder"] in (decoder, None):
            return score
    return None


def control_scores(held_out: HeldOut, pooling: str, decoder: str) -> dict[str, Accuracy | None]:
    """Each control maps to its score under the same pooling and decoder, or to None if the probe lacks it."""
    return {control: find_score(held_out, pooling, decoder, control) for control in CONTROLS}


def interval_of(
    score: Accuracy | MethodRow | StepAccuracy | CurvePoint | LayerPoint | ReferencePoint, metric: Metric
) -> tuple[float, float] | None:
    return score["uas_interval"] if metric == "uas" else score["las_interval"]


def scored_sentences(count: int, treebank: str, scores: Mapping[str, object]) -> str:
    """`scores` is any result that may say whether its sentences were seen in the fit, or held back from it."""
    treebank = treebank_name(treebank)
    if scores.get("seen"):
        return f"{counted(count, 'seen sentence')} of {treebank}"
    return f"{counted(count, 'sentence')} {'held back from' if scores.get('from_training') else 'of'} {treebank}"


def held_out_name(held_out: HeldOut) -> str:
    several = held_out.get("treebanks")
    name = f"{len(several)} treebanks" if several else held_out["treebank"]["name"]
    return scored_sentences(held_out["treebank"]["sentences"], name, held_out)


def weaker_control(record: ProbeDetail) -> str:
    """Warn if the untrained control had fewer sentences than the probe, and otherwise say nothing."""
    total = record["treebank"]["sentences"]
    if not record["controls"] or (fitted := record["controls"]["random_weights_sentences"]) >= 0.9 * total:
        return ""
    return f" The untrained model’s probe had only {fitted:,} of the {total:,} sentences, so its score may be low."
