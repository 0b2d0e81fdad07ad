"""How the pages write numbers, heads and users' text, and the cautions that several of them share."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from ipbp_dashboard.api.types import ModelRecord

NO_CONTROLS = "This probe was fitted without controls"
CAUTION = (
    "Every pooling is estimated from gold trees. A probe shows what can be read from attention scores, "
    "not what the model uses."
)
LEFT_OUT = "The other heads are left out of the probe. They are not switched off, so the model stays as it is."
LOOKS = {"original": "the dependent looks at its governor", "transposed": "the governor looks at its dependent"}
ARROWS: dict[str, Literal["▲", "▼"]] = {"original": "▲", "transposed": "▼"}
"""A head looks up the tree or down it."""
_LONGEST_QUOTED = 40
_LEAST_WRITTEN_OUT = 1e-6
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def head_name(layer: int, head: int) -> str:
    return f"{layer}.{head}"


def head_names(model: ModelRecord) -> list[str]:
    return [head_name(layer, head) for layer in model["layer_numbers"] for head in range(model["heads"])]


def head_at(place: int, layers: Sequence[int], heads: int) -> tuple[int, int]:
    """A list of all heads runs layer by layer, over the `layers` that attend."""
    return layers[place // heads], place % heads


def model_shape(model: ModelRecord) -> str:
    layers = model["layer_numbers"]
    if len(layers) == model["total_layers"]:
        return f"{counted(len(layers), 'layer')} of {counted(model['heads'], 'head')}, counted from 0"
    return (
        f"{counted(model['heads'], 'head')} in each layer that attends ({', '.join(map(str, layers))}), counted from 0"
    )


def head_place(name: str) -> tuple[int, int]:
    layer, head = name.split(".")
    return int(layer), int(head)


def format_number(value: float | None, digits: int = 1, *, signed: bool = False) -> str:
    if value is None:
        return "–"
    sign = "+" if signed else ""
    return format(value, f"{sign}z.{digits}f").replace("-", "−")


def quoted(text: str) -> str:
    """Users' text is cut short in a message, since it can be of any length."""
    return f"“{text[:_LONGEST_QUOTED]}…”" if len(text) > _LONGEST_QUOTED else f"“{text}”"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def treebank_name(name: str) -> str:
    """A treebank that was read from several files is named after them all, which can take many lines."""
    files = name.split(" + ")
    return name if len(files) == 1 else f"{len(files)} treebanks"


def format_nats(value: float | None) -> str:
    """Use spans many powers of ten, so it is written to three significant digits."""
    if value is None or np.isnan(value):
        return "–"
    if value == 0:
        return "0"
    if abs(value) >= _LEAST_WRITTEN_OUT:
        return np.format_float_positional(value, precision=3, fractional=False, trim="-").replace("-", "−")
    digits, exponent = f"{value:.2e}".split("e")
    return f"{digits.replace('-', '−')}×{power_of_ten(int(exponent))}"


def power_of_ten(exponent: int) -> str:
    return "10" + str(exponent).translate(_RAISED)
