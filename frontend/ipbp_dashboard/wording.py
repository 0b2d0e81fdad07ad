"""The pages take their names for each choice from here, with the cautions that several of them share."""

from ipbp_dashboard.api_types import HeldOut, Job, ProbeDetail

POOLINGS = {"joint": "Joint", "ipbp": "Paper’s", "ipbp-mixed": "Paper’s, mixed"}
DECODERS = {"eisner": "Eisner", "mst": "Spanning tree"}
ORIENTATIONS = {"visible": "Visible scores", "original": "As in the paper"}
WORD_SPLITS = {"auto": "Automatic", "lines": "By lines", "spaces": "At spaces"}
CONTROLS = {"random-weights": "Random weights", "position": "Position only", "next-word": "Next word"}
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
RIVALS = {
    "structural": "Hewitt and Manning’s (2019) map of hidden states under which distances are those in the tree.",
    "hidden-joint": "Joint pooling on the two words’ hidden states, in place of attention scores.",
    "word-identity": "Joint pooling on the two words’ input embeddings, which know nothing of their context.",
    "head-ensemble": "The mean attention weights of a few heads for each label, after Limisiewicz et al. (2020).",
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
    "beyond-position": (
        "Beyond position",
        "whether a pair has the label, once the words’ distance and order are known",
    ),
    "positive": ("Positive", "whether an arc has this label or another"),
    "mixed": ("Mixed", "the label, as the mean of the binary and positive measures"),
    "all": ("All labels", "a pair’s class, over all labels at once"),
}

NO_CONTROLS = "This probe was fitted without --controls"
CAUTION = (
    "Every pooling is estimated from gold trees. A probe shows what can be read from attention scores, "
    "not what the model uses."
)
LEFT_OUT = "The other heads are left out of the probe. They are not switched off, so the model stays as it is."
CAUSAL = "This model is causal: a mask hides each word’s scores for later words, so the model never uses them."
VISIBLE_OR_HIDDEN = (
    "Visible scores avoid those, by taking the later word of each pair as the query (the word that attends). "
    "The paper’s orientation takes the dependent, and so reads hidden scores too."
)
NEEDS_REFIT = (
    "This probe reads hidden scores too, so the heads shown may not be those that the model uses. It needs a refit "
    "to read only the visible scores."
)
_LONGEST_QUOTED = 40


def head_name(layer: int, head: int) -> str:
    return f"{layer}.{head}"


def head_place(name: str) -> tuple[int, int]:
    layer, head = name.split(".")
    return int(layer), int(head)


def method_name(pooling: str, decoder: str) -> str:
    return f"{POOLINGS[pooling]} pooling · {DECODERS[decoder]} decoder"


def orientation_name(orientation: str | None) -> str:
    """The name fits into a sentence. The API gives no orientation for joint pooling in the paper's."""
    names = {"visible": "visible scores", "transposed": "transposed scores"}
    return names.get(orientation or "", "the paper’s orientation")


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


def inputs_of(job: Job) -> str:
    """A job names one text, or one or several treebanks or files of pairs."""
    order = job["request"]
    if order["kind"] == "parse":
        return order["text"]
    named = order["pairs"] if order["kind"] == "pairs" else order["treebank"]
    return named if isinstance(named, str) else " + ".join(named)


def applied_to(job: Job) -> str | None:
    """Name the other checkpoint that an evaluation applies its probe to, if it does."""
    order = job["request"]
    if order["kind"] != "evaluate" or not (checkpoint := order.get("apply_to")):
        return None
    return "@".join(filter(None, [checkpoint["model"], checkpoint.get("revision")]))


def held_out_name(held_out: HeldOut) -> str:
    source = "held back from" if held_out["from_training"] else "of"
    several = held_out.get("treebanks")
    name = f"{len(several)} treebanks" if several else held_out["treebank"]["name"]
    return f"{held_out['treebank']['sentences']:,} sentences {source} {name}"


def weaker_control(record: ProbeDetail) -> str:
    """Warn if the random-weights control had fewer sentences than the probe, and otherwise say nothing."""
    total = record["treebank"]["sentences"]
    if not record["controls"] or (fitted := record["controls"]["random_weights_sentences"]) >= 0.9 * total:
        return ""
    return f" Random weights were fitted on {fitted:,} of the probe’s {total:,} sentences, so they may be low."
