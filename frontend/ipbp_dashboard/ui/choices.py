"""The choices that several pages offer: the values that the API takes for each, and what the pages call them."""

from typing import Literal

from babel import Locale

from ipbp_dashboard.api.types import ProbeDetail

Pooling = Literal["refined", "joint", "ipbp", "ipbp-mixed"]
Decoder = Literal["eisner", "mst"]
Orientation = Literal["original", "transposed", "visible"]
PaperOrientation = Literal["original", "transposed"]
ChosenOrientation = Literal["original", "visible"] | None
"""None leaves it to the server, and puts nothing in an address."""
MapOrientation = Literal["either", "transposed"] | ChosenOrientation
"""Maps of single heads can also read an encoder's heads in both directions. Trees never do."""
PoolingOrientation = Literal["default"] | ChosenOrientation
"""A page that offers several poolings offers `default` too, since the default depends on the pooling."""
WordSplit = Literal["auto", "lines", "spaces"]
Metric = Literal["uas", "las"]
AttentionKind = Literal["attention", "norm"]
InstanceSet = Literal["real", "uncommon", "rws", "rlm", "rand"]

_NAMES: dict[str, str] = dict(Locale("en").languages)
COMMON = sorted((code for code in _NAMES if len(code) == 2), key=_NAMES.__getitem__)
"""Those with a code of two letters, in the order of their names."""

POOLINGS = {"refined": "Refined", "joint": "Joint", "ipbp": "Paper’s", "ipbp-mixed": "Paper’s, mixed"}
PAPERS = ("ipbp", "ipbp-mixed")
"""These poolings choose heads within a budget, and keep the paper's orientation by default."""
DECODERS = {"eisner": "Eisner", "mst": "Spanning tree"}
ORIENTATIONS = {"visible": "Visible scores", "original": "As in the paper"}
DIRECTIONS = {"either": "Either way", "original": "▲ To the governor", "transposed": "▼ To the dependent"}
WORD_SPLITS = {"auto": "Automatic", "lines": "By lines", "spaces": "At spaces"}
CONTROLS = {"random-weights": "Untrained model", "position": "Position only", "next-word": "Next word"}
LABEL_SETS = {"common": "Common", "all": "All"}
METRICS = {"uas": "UAS: governor", "las": "LAS: governor and label"}
METHODS = {
    "probeless": "Probeless",
    "iou": "IoU",
    "lasso": "Lasso",
    "ridge": "Ridge",
    "elasticnet": "ElasticNet",
    "v-information": "V-information",
    "raw": "Raw scores",
    "ipbp": "Paper’s",
    "ipbp-mixed": "Paper’s, mixed",
    "transposed": "Transposed",
    "arc-only": "Arcs only",
    "joint": "Joint",
    "structural": "Structural probe",
    "hidden-joint": "Joint, hidden states",
    "word-identity": "Joint, word identity",
    "head-ensemble": "Head ensembles",
    "random-weights-joint": "Untrained, joint",
    "random-weights-ipbp": "Untrained, paper’s",
    **CONTROLS,
}
RANKINGS = {
    "attention": "Attention",
    "norm": "Norm",
    "leave-one-out": "Leave one out",
    "leave-one-out-norm": "Leave one out, norm",
    "mi": "MI",
}
MEASURES = {
    "binary": ("Binary", "whether a pair of words has the label"),
    "matched": ("Matched", "whether a pair of words is a real arc or a look-alike"),
    "beyond-position": (
        "Beyond position",
        "whether a pair has the label, once the words’ distance and order are known",
    ),
    "positive": ("Positive", "whether an arc has this label or another"),
    "mixed": ("Mixed", "the label, as the mean of the binary and positive measures"),
    "all": ("All labels", "a pair’s class, over all labels at once"),
}
FIRST_MEASURES = {"binary": "Arcs against all pairs (binary)", "matched": "Arcs against look-alikes (matched)"}
MEASURE_TITLES = {name: FIRST_MEASURES.get(name, title) for name, (title, _) in MEASURES.items()}


def language_name(code: str) -> str:
    return _NAMES.get(code, code)


def poolings_of(record: ProbeDetail) -> dict[str, str]:
    """Those that this probe has. Its default comes first."""
    return {name: title for name, title in POOLINGS.items() if name != "refined" or record["pooling"] == name}


def method_name(pooling: str, decoder: str) -> str:
    return f"{POOLINGS[pooling]} pooling · {DECODERS[decoder]} decoder"


def orientation_name(orientation: str) -> str:
    """The name fits into a sentence."""
    names = {"visible": "visible scores", "transposed": "transposed scores", "either": "both directions"}
    return names.get(orientation, "the paper’s orientation")
