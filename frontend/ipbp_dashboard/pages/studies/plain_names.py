"""A study's stored sentences name methods and controls as the command does. The pages use their own titles."""

import re
from collections.abc import Mapping

from ipbp_dashboard.wording import METHODS, RANKINGS

BASELINE_NAMES = {
    **METHODS,
    "ipbp": "the paper’s pooling",
    "transposed": "transposed",
    "UAS less ipbp's": "UAS difference from the paper’s pooling",
    "joint less hidden-joint": "Joint pooling on attention, less joint pooling on hidden states",
    "p = 0.000": "p < 0.001",
}
CONTROL_NAMES = {
    "rws+rlm": "word substitution and label matching",
    "rws": "word substitution",
    "rlm": "label matching",
    "rand": "the random rule",
    "under none": "with no control",
    "leave-one-out probes": "leave-one-out rankings",
    "mi": RANKINGS["mi"],
}
_VARIANTS = {
    "pieces=first": "A word’s first piece",
    "pieces=last": "A word’s last piece",
    "pieces=mean": "The mean of a word’s pieces",
    "scores=raw": "Uncentred scores",
    "scores=centred": "Centred scores",
}


def with_titles(text: str, names: Mapping[str, str]) -> str:
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(rf"(?<![\w'-])({longest_first})(?![\w-])", lambda found: names[found[0]], text)


def method_title(method: str) -> str:
    """A variant of the paper's pooling is stored under its setting, such as `alpha=0.25`."""
    return METHODS.get(method) or _VARIANTS.get(method) or method.replace("alpha=", "Mixed, with alpha ")
