"""These tables say which fields the job form has, and which of them each kind of job shows.

A test compares them with the OpenAPI document, so an option that is added to an order must be added here.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ipbp_dashboard.pages.workbench.form.fields import (
    Amount,
    Cells,
    Choice,
    Counts,
    Field,
    File,
    Files,
    Flag,
    Revision,
    Typed,
    Words,
)
from ipbp_dashboard.ui.choices import DECODERS, ORIENTATIONS, POOLINGS

Form = Mapping[str, Any]
"""This holds the value of each control by its field's name, and the kind of job under `kind`."""

NO_SPLIT = "no split"
OTHER_SHARE = "other share"
NO_FILE = "no file"
_SPLITS = {
    "0.1 share": "10% of its sentences",
    "0.2 share": "20% of its sentences",
    OTHER_SHARE: "Another share",
    NO_SPLIT: "None",
}
_PIECES = {"auto": "Automatic", "mean": "Mean", "first": "First", "last": "Last"}
_SCORES = {"auto": "Automatic", "raw": "Raw", "centred": "Centred"}
_PRECISIONS = {"default": "The server’s", "auto": "Automatic", "float32": "float32", "bfloat16": "bfloat16"}
_ORIENTATIONS = {"original": ORIENTATIONS["original"], "visible": f"{ORIENTATIONS['visible']}, if causal"}
_PAIR_ORIENTATIONS = {"default": "Visible if possible", **ORIENTATIONS, "transposed": "Transposed"}
_SUBJECTS = {"probe": "The chosen probe’s", "other": "Another model"}
_CHECKPOINTS = {"run": "A run’s folder", "revisions": "A model’s revisions"}
_DIRECTIONS = {"to-governor": "To the governor", "from-governor": "From the governor"}
_FORMS = {"auto": "Automatic", "wordnet": "WordNet", "treebank": "The treebank"}
_TEXT_SPLITS = {"auto": "Automatic", "lines": "A sentence on each line", "spaces": "Lines, split only at spaces"}
_INHERITED = "the treebank’s"

_MAIN: tuple[Field, ...] = (
    Choice("subject", "Study of", options=_SUBJECTS, main=True, width=200),
    Choice("checkpoints", "Checkpoints", options=_CHECKPOINTS, main=True, width=200),
    Typed(
        "run",
        "Run: a folder on the server",
        blank="It holds checkpoint-500, checkpoint-1000…",
        missing="Give the full path of a run’s folder on the server.",
        main=True,
        width=360,
    ),
    Flag("applied", "Apply the probe, unchanged, to another checkpoint of its architecture", main=True),
    Typed(
        "model",
        "Model: a Hugging Face name, or a folder on the server",
        blank="FacebookAI/xlm-roberta-base",
        missing="Name a model, such as FacebookAI/xlm-roberta-base.",
        main=True,
        width=410,
    ),
    Words(
        "revisions",
        "Revisions",
        most=500,
        blank="step1000 step2000 main=143000",
        missing="Name the revisions, such as step1000 step2000.",
        main=True,
        width=410,
    ),
    File(
        "treebank",
        "Treebank",
        resource="treebanks",
        missing="Choose a treebank. If you have none, upload or fetch one first.",
        main=True,
        width=200,
    ),
    File(
        "held_out",
        "Held out, to score on",
        resource="treebanks",
        others=_SPLITS,
        missing="Choose what to hold out.",
        main=True,
        width=200,
    ),
    Amount("split", "Share held out, in %", least=0.001, most=99.999, whole=False, default="5", main=True),
    File(
        "pair_file",
        "File of pairs",
        resource="pairs",
        missing="Choose a file of pairs. If you have none, upload one first.",
        option="pairs",
        main=True,
        width=200,
    ),
    File(
        "text",
        "Text",
        resource="texts",
        missing="Choose a text. If you have none, upload one first.",
        main=True,
        width=200,
    ),
    Choice("text_split", "Sentences and words", options=_TEXT_SPLITS, option="split", main=True, width=240),
    Typed("text_language", "Language", blank="told from the text", option="language", main=True),
    Words("label", "Label, or one for each file", default="nsubj", blank="nsubj", main=True, width=200),
    Amount("limit", "Sentences", least=1, blank="all", main=True, width=110),
    Amount("pair_limit", "Pairs", least=2, blank="all", option="limit", main=True, width=110),
    Choice("pooling", "Pooling", options=POOLINGS, main=True, width=140),
    Choice("orientation", "Orientation", options=_ORIENTATIONS, main=True, width=220),
    Typed("name", "Name to save it under", blank="automatic", main=True, width=200),
    Words("relations", "Relations", blank="nsubj obj nmod advmod coref", main=True, width=260),
    Files("pair_files", "Minimal pairs to score", resource="pairs", option="pairs", main=True, width=200),
    Amount("pairs_limit", "Pairs from each file", least=2, blank="all", main=True),
    Flag("controls", "Random-weights and noise controls", main=True),
    Amount("control_limit", "Random weights’ sample", least=1, blank="all sentences", main=True),
)
_MORE: tuple[Field, ...] = (
    Revision("revision", "Revision", blank="the latest"),
    Typed("tokenizer", "Tokenizer", blank="the model’s own", width=200),
    Typed("base", "An adapter’s base", blank="the one that it names", width=200),
    Files("more_treebanks", "Further treebanks", resource="treebanks", option="treebank", width=200),
    Files("more_pair_files", "Further files of pairs", resource="pairs", option="pairs", width=200),
    Amount("words_each", "Words of each treebank", least=1, blank="all"),
    Amount("seed", "Seed", blank="0", width=110),
    Choice("pieces", "Subword pieces", options=_PIECES, width=130),
    Choice("scores", "Scores", options=_SCORES, width=130),
    Choice("precision", "Precision", options=_PRECISIONS, width=140),
    Choice("decoder", "Decoder", options=DECODERS),
    Amount("head_budget", "Head budget", blank="automatic", option="budget", width=110),
    Amount("alpha", "Alpha", most=1, whole=False, blank="0.5", width=110),
    Amount("weight", "λ, the controls’ weight", most=100, whole=False, blank="1"),
    Choice("direction", "Attention", options=_DIRECTIONS, width=180),
    Choice("forms", "Word forms from", options=_FORMS),
    File(
        "coreference",
        "Treebank with coreference",
        resource="treebanks",
        others={NO_FILE: "No separate one"},
        missing="Choose a treebank with coreference, or “No separate one”.",
        width=200,
    ),
    Amount("draws", "Draws of words", least=1, most=100, blank="4", width=110),
    Amount("checks", "Cells to check by cutting", most=1000, blank="24"),
    Cells("cells", "Cut only these cells", most=1000, blank="as in nsubj@7.9 obj@6.2", width=220),
    Counts("sizes_off", "Heads to switch off", most=50, blank="2 5 10 20", option="sizes"),
    Counts("sizes", "Numbers of heads", most=50, blank="1 2 4 8 16 32 64"),
    Choice("pair_orientation", "Orientation", options=_PAIR_ORIENTATIONS, option="orientation", width=190),
    Typed("language", "Language", blank=_INHERITED),
    Typed("licence", "Licence", blank=_INHERITED),
    Typed("credit", "Credit", blank=_INHERITED, width=200),
    Flag("transposed", "The governor is the query", option="orientation", gives="transposed"),
    Flag("subtypes", "Keep subtypes"),
    Flag("trained_only", "Leave out the untrained model", option="random_weights", gives=False),
    Flag("own_samples", "Keep no sentence of the treebank", option="treebank_samples", gives=False),
    Flag("keep_probes", "Keep each checkpoint’s whole probe"),
    Flag("strict", "Stop at a faulty sentence"),
)
FIELDS = {field.name: field for field in (*_MAIN, *_MORE)}


@dataclass(frozen=True)
class Kind:
    title: str
    hint: str
    fields: tuple[str, ...]


_MODEL = ("model", "revision", "tokenizer", "base")
_TREEBANKS = ("treebank", "more_treebanks", "strict")
_SAMPLE = (*_TREEBANKS, "limit", "seed")
_HELD_OUT = ("held_out", "split")
_TRAINING = (*_SAMPLE, *_HELD_OUT, "pieces", "scores", "subtypes")
_FITTING = (*_TRAINING, "controls", "control_limit", "words_each", "precision", "language", "licence", "credit")
_SWEPT = ("checkpoints", "run", "model", "revisions", "tokenizer", "base")
_CONTROL_TASKS = ("relations", "weight", "direction", "forms", "coreference", "own_samples")

KINDS = {
    "fit": Kind("Fit", "This makes a new probe of a model, or of an adapter.", (*_MODEL, *_FITTING, "name")),
    "evaluate": Kind(
        "Evaluate",
        "This scores the probe and keeps each sentence’s tree for Examples. Choose a treebank that the probe was not "
        "fitted on.",
        (*_TREEBANKS, "pooling", "decoder", "orientation", "transposed", "applied", *_MODEL),
    ),
    "parse": Kind(
        "Parse",
        "This parses a whole text, and gives its trees as a CoNLL-U file.",
        ("text", "text_split", "text_language", "pooling", "decoder", "orientation", "transposed"),
    ),
    "baselines": Kind(
        "Baselines",
        "This scores other ways of reading heads on the same sentences.",
        ("subject", *_MODEL, *_TRAINING, "head_budget", "alpha", "decoder", "trained_only"),
    ),
    "controls": Kind(
        "Controls",
        "This tests whether heads encode a relation, or have memorised pairs of words.",
        ("subject", *_MODEL, *_SAMPLE, *_HELD_OUT, *_CONTROL_TASKS),
    ),
    "use": Kind(
        "Use",
        "This maps how much the model relies on each head for each label. A few hundred sentences are enough, and "
        "take some minutes on a CPU.",
        ("subject", *_MODEL, *_SAMPLE, "subtypes", "draws", "checks", "cells"),
    ),
    "pairs": Kind(
        "Pairs",
        "This switches heads off and scores the pairs again. It compares the heads that carry the pairs with those "
        "that are most readable, and most used, for the label.",
        ("pair_file", "more_pair_files", "label", "pair_limit", "seed", "sizes_off", "pair_orientation", "strict"),
    ),
    "sufficient": Kind(
        "Few heads",
        "This scores the probe with only a few of its heads, and with each layer. Choose a treebank that the probe "
        "was not fitted on.",
        (*_SAMPLE, "decoder", "orientation", "sizes"),
    ),
    "sweep": Kind(
        "Sweep",
        "This fits each checkpoint of a training run on the same sentences, for the Training page. Run it again to "
        "add new checkpoints.",
        (*_SWEPT, *_FITTING, "pair_files", "pairs_limit", "keep_probes"),
    ),
}


def names_model(form: Form) -> bool:
    """Say whether the job runs a model that the form names, and not the chosen probe's."""
    fields = KINDS[form["kind"]].fields
    if "applied" in fields:
        return bool(form["applied"])
    if "subject" in fields:
        return bool(form["subject"] == "other")
    return "model" in fields


def uses_probe(form: Form) -> bool:
    return form["kind"] == "evaluate" or not names_model(form)


def _is_of_run(form: Form) -> bool:
    return bool(form["kind"] == "sweep" and form["checkpoints"] == "run")


# A field that would have no effect is not shown.
_ONLY_IF: dict[str, Callable[[Form], Any]] = {
    **dict.fromkeys(_MODEL, names_model),
    "model": lambda form: names_model(form) and not _is_of_run(form),
    "run": _is_of_run,
    "revisions": lambda form: not _is_of_run(form),
    "split": lambda form: form["held_out"] == OTHER_SHARE,
    "control_limit": lambda form: form["controls"],
    "pairs_limit": lambda form: form["pair_files"],
    "transposed": lambda form: form["pooling"] != "joint" and form["orientation"] == "original",
    "subtypes": lambda form: form["kind"] != "use" or names_model(form),
    "checks": lambda form: not (form["cells"] or "").strip(),
}


def shown_fields(form: Form) -> list[Field]:
    """These are the fields that the form shows, in its order. No other goes into the job's order."""
    names = KINDS[form["kind"]].fields
    return [field for name, field in FIELDS.items() if name in names and _ONLY_IF.get(name, bool)(form)]
