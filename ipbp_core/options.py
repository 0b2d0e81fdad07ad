"""The names of every choice a user can make. Free of torch, so that `ipbp --help` is quick."""

from typing import Literal, get_args

PoolingName = Literal["joint", "ipbp", "ipbp-mixed"]
DecoderName = Literal["eisner", "mst"]
MeasureName = Literal["binary", "positive", "mixed", "beyond-position", "all"]
PiecesName = Literal["first", "last", "mean"]
ScoresName = Literal["raw", "centred"]
DeviceName = Literal["auto", "cpu", "cuda", "mps"]

POOLINGS: tuple[PoolingName, ...] = get_args(PoolingName)
DECODERS: tuple[DecoderName, ...] = get_args(DecoderName)
MEASURES: tuple[MeasureName, ...] = get_args(MeasureName)

DEFAULT_PROBE = "roberta-base"
DEFAULT_POOLING: PoolingName = "joint"
DEFAULT_DECODER: DecoderName = "eisner"

NO_ARC = "no-arc"
ROOT_LABEL = "root"
ROOT_FORM = "ROOT"
