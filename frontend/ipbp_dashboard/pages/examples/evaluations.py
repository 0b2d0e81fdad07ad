"""These say which sentences a job has kept, and how they were parsed."""

from dash import html

from ipbp_dashboard.api.types import Evaluation, Job, ModelRecord
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.choices import CONTROLS, DECODERS, POOLINGS, ChosenOrientation, method_name, orientation_name
from ipbp_dashboard.ui.jobs import applied_to, inputs_of
from ipbp_dashboard.ui.wording import format_number


def other_orientation(result: Evaluation, wanted: ChosenOrientation) -> html.P | None:
    used = result["orientation"] or "original"
    if wanted in (None, used):
        return None
    return ui.note(
        f"This evaluation parsed with {orientation_name(used)}, so its trees and errors differ from those that Parse "
        f"and Accuracy show for {orientation_name(wanted)}.",
        "warning",
    )


def orientation_of(job: Job) -> str:
    """A fit keeps the sentences of the paper's orientation."""
    order = job["request"]
    if order["kind"] == "evaluate":
        return order.get("orientation") or "original"
    return "original"


def method_of(job: Job) -> dict[str, str]:
    """A fit keeps the sentences of the default pooling and decoder."""
    order = job["request"]
    if order["kind"] == "evaluate":
        return {"pooling": order["pooling"], "decoder": order["decoder"]}
    return {"pooling": "joint", "decoder": "eisner"}


def job_name(job: Job) -> str:
    order = job["request"]
    if order["kind"] == "fit":
        return f"Held out in the fit: {order['held_out'] or format(100 * (order['split'] or 0), 'g') + '%'}"
    method = method_of(job)
    parts = [inputs_of(job), POOLINGS[method["pooling"]].lower(), DECODERS[method["decoder"]]]
    if (orientation := orientation_of(job)) != "original":
        parts.append(orientation)
    if checkpoint := applied_to(job):
        parts.insert(0, f"Applied to {checkpoint}")
    return ", ".join([*parts, job["created"][:10]])


def summary(result: Evaluation, *, causal: bool) -> str:
    treebank = result["treebank"]
    controls = ", ".join(
        f"{CONTROLS[each['control']].lower()} {format_number(each['uas'])}"
        for each in result["controls"]
        if each["control"]
    )
    parts = [f"{treebank['sentences']:,} sentences of {treebank['name']}"]
    if checkpoint := result.get("applied_to"):
        parts.append(f"applied to another checkpoint: {_checkpoint_name(checkpoint)}")
    if result["pooling"] and result["decoder"]:
        parts.append(method_name(result["pooling"], result["decoder"]))
    if causal or result["orientation"] in ("visible", "transposed"):
        parts.append(f"parsed with {orientation_name(result['orientation'])}")
    parts.append(
        f"UAS {format_number(result['uas'])}, LAS {format_number(result['las'])} (UAS of the controls: {controls})"
    )
    return " · ".join(parts)


def applied_note(result: Evaluation) -> html.P | None:
    if not (checkpoint := result.get("applied_to")):
        return None
    return ui.note(
        f"The probe was applied, unchanged, to another checkpoint: {_checkpoint_name(checkpoint)}. These trees and "
        "scores are that checkpoint’s, as read by a probe that was not fitted on it.",
        "warning",
    )


def probe_name(job: Job) -> str:
    """A job's order still names its probe after that has been deleted."""
    order = job["request"]
    ordered = order["name"] if order["kind"] == "fit" else order.get("probe")
    return job["probe"] or f"{ordered} (deleted)"


def origin_of(job: Job) -> str:
    """This goes into the exports of a predicted tree."""
    checkpoint = applied_to(job)
    applied = f", applied to another checkpoint: {checkpoint[-200:]}" if checkpoint else ""
    return f"probe {probe_name(job)}{applied}"


def _checkpoint_name(model: ModelRecord) -> str:
    return f"{model['name']}@{model['revision'][:7]}" if model["revision"] else model["name"]
