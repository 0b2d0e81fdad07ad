"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal, TypedDict

import typer

from ipbp_core.options import DecoderName, DeviceName, OrientationName, PoolingName, PrecisionName

ProbeOption = Annotated[str, typer.Option(help="A probe's id, folder or .zip file.")]
Model = Annotated[str, typer.Option(help="A Hugging Face model's name or folder. It may be a PEFT adapter.")]
MovedModel = Annotated[str | None, typer.Option(help="Where the probe's model is, if it has moved.")]
ApplyTo = Annotated[
    str | None, typer.Option(help="Apply the probe, unchanged, to this other checkpoint of its architecture.")
]
Revision = Annotated[str | None, typer.Option(help="The model's commit, branch or tag on Hugging Face.")]
Tokenizer = Annotated[
    str | None,
    typer.Option(help="A name or folder to take the tokenizer from.", show_default="the model's own or its parent's"),
]
Base = Annotated[str | None, typer.Option(help="An adapter's base.", show_default="the one that the adapter names")]
AllowPickle = Annotated[
    bool, typer.Option("--allow-pickle", help="Read weights from pytorch_model.bin, if you trust them.")
]
Pooling = Annotated[PoolingName, typer.Option(help="How heads are combined. ipbp is the paper's way.")]
Decoder = Annotated[DecoderName, typer.Option(help="mst allows crossing arcs.")]
Budget = Annotated[
    int | None,
    typer.Option(min=0, help="(Class, head) pairs that vote in the paper's pooling.", show_default="281 for 144 heads"),
]
Alpha = Annotated[
    float | None,
    typer.Option(help="The weight of binary against positive information in ipbp-mixed.", show_default="0.5"),
]
Orientation = Annotated[
    OrientationName | None,
    typer.Option(
        help="visible reads only the scores that a causal model's mask lets through. transposed takes the governor as "
        "the query in the paper's pooling.",
        show_default="original",
    ),
]
Heads = Annotated[str | None, typer.Option(help="Read only these heads, as in 7.9,8.10.", show_default="all")]
Layers = Annotated[str | None, typer.Option(help="Read only the heads of these layers, as in 0-5.", show_default="all")]
Treebanks = Annotated[
    list[Path],
    typer.Argument(metavar="TREEBANK...", help="CoNLL-U files to fit on, or treebanks' folders or archives."),
]
HeldOutFiles = Annotated[
    list[Path] | None,
    typer.Option(
        "--eval", help="A CoNLL-U file to score on.", show_default="a folder's dev split, or held-back sentences"
    ),
]
HeldOutShare = Annotated[float | None, typer.Option(help="Score on this share of the sentences, such as 0.1.")]
Limit = Annotated[int | None, typer.Option(min=1, help="Use a random sample of this many sentences.")]
Controls = Annotated[bool, typer.Option("--controls", help="Add the random-weights and shuffled-label controls.")]
ControlLimit = Annotated[int | None, typer.Option(min=1, help="Fit the random-weights control on this many sentences.")]
WordsEach = Annotated[
    int | None, typer.Option(min=1, help="Take about this many words from each treebank, to balance them.")
]
Language = Annotated[str | None, typer.Option(help="The treebank's language, for the record.")]
Licence = Annotated[str | None, typer.Option(help="The treebank's licence, for the record.")]
Credit = Annotated[str | None, typer.Option(help="Who made the treebank, for the record.")]
Pieces = Annotated[
    Literal["auto", "first", "last", "mean"], typer.Option(help="How a word's subword pieces are pooled.")
]
Scores = Annotated[Literal["auto", "raw", "centred"], typer.Option(help="centred removes each row's mean.")]
Subtypes = Annotated[bool, typer.Option("--subtypes", help="Keep nmod:poss apart from nmod.")]
Seed = Annotated[int, typer.Option(min=0, help="For everything that is random.")]
Device = Annotated[DeviceName | None, typer.Option(help="Where to compute.", show_default="IPBP_DEVICE or auto")]
Precision = Annotated[
    PrecisionName | None,
    typer.Option(help="auto takes bfloat16 where it is quick and safe.", show_default="IPBP_PRECISION or float32"),
]
Strict = Annotated[bool, typer.Option("--strict", help="Stop at a faulty sentence instead of skipping it.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class ModelOptions(TypedDict):
    """What says more about a model than its name does, as the core's functions take it."""

    revision: str | None
    tokenizer: str | None
    base: str | None
    allow_pickle: bool
