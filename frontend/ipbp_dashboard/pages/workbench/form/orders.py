"""This turns the filled form into the order that the API takes."""

from typing import Any

from ipbp_dashboard.api.client import ApiError
from ipbp_dashboard.pages.workbench.form.table import (
    FIELDS,
    NO_FILE,
    NO_SPLIT,
    OTHER_SHARE,
    Form,
    shown_fields,
    uses_probe,
)
from ipbp_dashboard.ui.wording import quoted

_STEERING = ("subject", "checkpoints", "applied")
"""These only decide which other fields are shown."""
_CHECKPOINT = ("model", "revision", "tokenizer", "base")
_FURTHER = {"more_treebanks": "treebank", "more_pair_files": "pair_file"}


class FieldError(ApiError):
    def __init__(self, message: str, field: str) -> None:
        super().__init__(message)
        self.field = field


def order_of(form: Form, probe: str) -> dict[str, Any]:
    values = _read(form)
    _join_further(values)
    if "held_out" in values:
        _hold_out(values, form["kind"])
    if values.get("coreference") == NO_FILE:
        del values["coreference"]
    order = {FIELDS[name].option or name: value for name, value in values.items() if name not in _STEERING}
    if "applied" in values:
        order["apply_to"] = {name: order.pop(name) for name in _CHECKPOINT if name in order}
    if uses_probe(form):
        order["probe"] = probe
    return {"kind": form["kind"], **order}


def option_titles(form: Form) -> dict[str, str]:
    """The browser puts these in place of the options that a refusal names."""
    return {field.option or field.name: field.title for field in reversed(shown_fields(form))}


def _read(form: Form) -> dict[str, Any]:
    values = {}
    for field in shown_fields(form):
        try:
            value = field.read(form[field.name])
        except ApiError as error:
            raise FieldError(str(error), field.name) from None
        if value is not None:
            values[field.name] = value
    return values


def _join_further(values: dict[str, Any]) -> None:
    for further, first in _FURTHER.items():
        if others := values.pop(further, None):
            if values[first] in others:
                raise FieldError(f"{quoted(values[first])} is chosen twice. Take it out of the further ones.", further)
            values[first] = [values[first], *others]


def _hold_out(values: dict[str, Any], kind: str) -> None:
    """One control chooses between a share of the treebank, another treebank, and nothing."""
    chosen = values.pop("held_out")
    if chosen == NO_SPLIT:
        if kind in ("baselines", "controls"):
            raise FieldError("This study scores on held-out sentences. Choose a share or a treebank.", "held_out")
    elif chosen == OTHER_SHARE:
        values["split"] = round(values["split"] / 100, 12)
    elif chosen.endswith(" share"):
        values["split"] = float(chosen.split()[0])
    else:
        values["held_out"] = chosen
