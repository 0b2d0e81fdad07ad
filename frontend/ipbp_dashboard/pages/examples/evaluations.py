"""These say which sentences a job has kept, and how they were parsed."""

from collections.abc import Mapping
from dataclasses import dataclass

from dash import html

from ipbp_dashboard.api.client import Api
from ipbp_dashboard.api.types import Evaluation, Job, ModelRecord
from ipbp_dashboard.ui import components as ui
from ipbp_dashboard.ui.choices import CONTROLS, DECODERS, POOLINGS, method_name, orientation_name
from ipbp_dashboard.ui.jobs import applied_to, inputs_of
from ipbp_dashboard.ui.scores import scored_sentences
from ipbp_dashboard.ui.wording import format_number

_SETTINGS = ("budget", "alpha", "heads", "layers")


@dataclass(frozen=True)
class Kept:
    """A finished job, and the scores of the sentences that it has kept."""

    job: Job
    result: Evaluation

    @classmethod
    def of(cls, api: Api, job: Job) -> "Kept":
        return cls(job, api.evaluation(job["id"]))

    def answers(self, method: Mapping[str, str]) -> bool:
        """Say whether the page may open on it unasked. `method` may name a pooling and a decoder."""
        used = {"pooling": self.result["pooling"], "decoder": self.result["decoder"]}
        is_wanted = all(method.get(name, value) == value for name, value in used.items())
        return is_wanted and is_plain(self.job) and not self.result["seen"]

    @property
    def name(self) -> str:
        job, result = self.job, self.result
        if job["kind"] == "fit":
            return f"{'Seen' if result['seen'] else 'Held out'} in the fit: {result['treebank']['name']}"
        parts = [
            inputs_of(job),
            POOLINGS[result["pooling"] or "joint"].lower(),
            DECODERS[result["decoder"] or "eisner"],
        ]
        if result["orientation"] != "original":
            parts.append(str(result["orientation"]))
        if checkpoint := applied_to(job):
            parts.insert(0, f"Applied to {checkpoint}")
        seen = "Seen: " if result["seen"] else ""
        return seen + ", ".join([*parts, *_settings(job), job["created"][:10]])

    @property
    def origin(self) -> str:
        """This goes into the exports of a predicted tree."""
        result = self.result
        method = {"pooling": result["pooling"], "decoder": result["decoder"], "orientation": result["orientation"]}
        parts = [f"probe {probe_name(self.job)}", *(f"{name} {value}" for name, value in method.items())]
        if checkpoint := applied_to(self.job):
            parts.append(f"applied to another checkpoint: {checkpoint[-200:]}")
        return ", ".join([*parts, *_settings(self.job)])


def is_plain(job: Job) -> bool:
    """Say whether it scores the whole probe, on its own model, with its pooling's usual settings."""
    return not applied_to(job) and not _settings(job)


def _settings(job: Job) -> list[str]:
    given = {name: value for name in _SETTINGS if (value := job["request"].get(name)) is not None}
    return [f"only some {name}" if name in ("heads", "layers") else f"{name} {value}" for name, value in given.items()]


def other_orientation(result: Evaluation, wanted: str) -> html.P | None:
    if wanted == result["orientation"]:
        return None
    return ui.note(
        f"This evaluation parsed with {orientation_name(str(result['orientation']))}, so its trees and errors differ "
        f"from those that Parse and Accuracy show for {orientation_name(wanted)}.",
        "warning",
    )


def summary(kept: Kept, *, causal: bool) -> str:
    result = kept.result
    treebank = result["treebank"]
    controls = ", ".join(
        f"{CONTROLS[each['control']].lower()} {format_number(each['uas'])}"
        for each in result["controls"]
        if each["control"]
    )
    parts = [scored_sentences(treebank["sentences"], treebank["name"], result), *_settings(kept.job)]
    if checkpoint := result.get("applied_to"):
        parts.append(f"applied to another checkpoint: {_checkpoint_name(checkpoint)}")
    if result["pooling"] and result["decoder"]:
        parts.append(method_name(result["pooling"], result["decoder"]))
    if causal or result["orientation"] in ("visible", "transposed"):
        parts.append(f"parsed with {orientation_name(str(result['orientation']))}")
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
    """A job's order still names its probe after that fit has been replaced or deleted."""
    order = job["request"]
    ordered = order["name"] if order["kind"] == "fit" else order.get("probe")
    return job["probe"] or f"{ordered} (since replaced or deleted)"


def _checkpoint_name(model: ModelRecord) -> str:
    return f"{model['name']}@{model['revision'][:7]}" if model["revision"] else model["name"]
