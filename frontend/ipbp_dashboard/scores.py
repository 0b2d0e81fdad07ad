"""Looking up held-out scores in a probe's record."""

from ipbp_dashboard.client import Json
from ipbp_dashboard.wording import CONTROLS


def find_score(record: Json, pooling: str | None, decoder: str, control: str | None = None) -> Json | None:
    scores: list[Json] = record["held_out"]["scores"] if record["held_out"] else []
    for score in scores:
        if score["control"] == control and score["pooling"] in (pooling, None) and score["decoder"] in (decoder, None):
            return score
    return None


def controls_of(record: Json, pooling: str, decoder: str) -> dict[str, Json | None]:
    """Each control's score under the same pooling and decoder, or None if the probe lacks it."""
    return {control: find_score(record, pooling, decoder, control) for control in CONTROLS}
