"""A page's controls hold these values. mypy checks that each is one that the API takes, or a key that it gives."""

from typing import Literal

Pooling = Literal["joint", "ipbp", "ipbp-mixed"]
Decoder = Literal["eisner", "mst"]
Orientation = Literal["original", "transposed", "visible"]
PaperOrientation = Literal["original", "transposed"]
ChosenOrientation = Literal["visible", "original"] | None
"""It is None for a probe with no visible scores, which leaves nothing to choose and nothing to put in an address."""
WordSplit = Literal["auto", "lines", "spaces"]
Metric = Literal["uas", "las"]
AttentionKind = Literal["attention", "norm"]
InstanceSet = Literal["real", "uncommon", "rws", "rlm", "rand"]
