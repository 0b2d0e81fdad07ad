"""The names of every choice a user can make. Free of torch, so that `ipbp --help` is quick."""

from typing import Literal, get_args

PoolingName = Literal["refined", "joint", "ipbp", "ipbp-mixed"]
AgreementName = Literal["subject-verb", "determiner-noun", "adjective-noun"]
DecoderName = Literal["eisner", "mst"]
MeasureName = Literal["binary", "matched", "positive", "mixed", "beyond-position", "all"]
ComparedMeasure = Literal["binary", "matched", "positive"]
PiecesName = Literal["first", "last", "mean"]
ScoresName = Literal["raw", "centred"]
OrientationName = Literal["original", "transposed", "visible"]
MapOrientation = Literal["either", OrientationName]
CellDirection = Literal["original", "transposed"]
ShapeName = Literal["tiny", "roberta-base", "gpt2", "llama-1b", "llama-7b"]
PrecisionName = Literal["auto", "float32", "bfloat16"]
SplitName = Literal["auto", "lines", "spaces"]
DeviceName = Literal["auto", "cpu", "cuda", "mps"]

POOLINGS: tuple[PoolingName, ...] = get_args(PoolingName)
DECODERS: tuple[DecoderName, ...] = get_args(DecoderName)
MEASURES: tuple[MeasureName, ...] = get_args(MeasureName)
ORIENTATIONS: tuple[OrientationName, ...] = get_args(OrientationName)
CELL_DIRECTIONS: tuple[CellDirection, ...] = get_args(CellDirection)
MAP_ORIENTATIONS: tuple[MapOrientation, ...] = get_args(MapOrientation)
LOOKING: dict[MapOrientation, str] = {
    "original": "from the dependent to its governor",
    "transposed": "from the governor to its dependent",
    "either": "from the dependent or from the governor, whichever tells more",
    "visible": "from the later word to the earlier",
}
"""Which way a head looks under each orientation, for a sentence."""

DEFAULT_PROBE = "roberta-base"
DEFAULT_CAUSAL_PROBE = "gpt2"
DEFAULT_UD_RELEASE = "2.16"
DEFAULT_DECODER: DecoderName = "eisner"
DEFAULT_ALPHA = 0.5
"""The weight of `binary` in `mixed`; `positive` has the rest."""

MOST_REFINED_LABELS = 100
"""The grammar grows with the cube of their number, and the correction with the square."""
DOUBTFUL_BELOW = 0.8
"""An arc is marked as doubtful if the probability that its governor and label are both right is lower."""

EVERY_TREEBANK = "every"
RARE_BELOW = 20
"""A class with fewer examples has densities too rough to rank many heads by."""

UNTAGGED = "_"
NO_ARC = "no-arc"
ROOT_LABEL = "root"
ROOT_FORM = "ROOT"

RankingName = Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"]
ControlTaskName = Literal["rws", "rlm", "rand"]
SetName = Literal["real", "uncommon", "rws", "rlm", "rand"]
DirectionName = Literal["to-governor", "from-governor"]
FormsName = Literal["auto", "wordnet", "treebank"]

RANKINGS: tuple[RankingName, ...] = get_args(RankingName)
CONTROL_TASKS: tuple[ControlTaskName, ...] = get_args(ControlTaskName)
SETS: tuple[SetName, ...] = get_args(SetName)
RANKING_SETS: tuple[SetName, ...] = ("real", *CONTROL_TASKS)
HELD_OUT_SETS: tuple[SetName, ...] = ("real", "uncommon", "rws", "rlm")
SLICES = (
    *("under 20 words", "20 to 30 words", "over 30 words"),
    *("1 clause", "2 clauses", "3 or more clauses"),
    *("distance 1 or 2", "distance 3 to 5", "distance over 5"),
)

COREF = "coref"
ALL_RELATIONS = "all"

WordPair = tuple[int, int]
"""A dependent and its governor. Words count from 1, and 0 is ROOT."""

MeansOrigin = Literal["treebank", "samples"]
"""What the heads' mean outputs were taken over: the probe's treebank, or the sample sentences that come with IPBP."""

LONGEST_PREFIX = 100
"""The work for all of a sentence's prefixes grows with the fourth power of its length."""

STRONGEST_KEPT = 10
StrongEntry = tuple[int, int, int, float]
"""A sentence's index, a dependent, a governor and their score."""

PREFIXES = 4
"""How many are drawn from each sentence."""
