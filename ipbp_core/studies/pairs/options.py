"""What a user may choose for the study `pairs`."""

from __future__ import annotations

from typing import Annotated

from pydantic import BeforeValidator, Field

from ipbp_core.declaration import Text, one_or_more, option
from ipbp_core.frozen import Count
from ipbp_core.options import MapOptions, PairCount, PairFileOptions


class PairsOptions(MapOptions, PairFileOptions):
    """Accuracy on minimal pairs as heads are switched off in the order of attribution, information and use.

    It also finds which heads read which words, by those words' places in the tree.
    """

    label: Annotated[tuple[Text, ...], BeforeValidator(one_or_more.func, str | list[str])] = option(
        ("nsubj",), main=True
    )
    """The label whose information and use rank the heads. Give one, or one for each file."""
    limit: PairCount | None = option(None, "Pairs from each file", main=True, blank="all")
    """Use a random sample of this many pairs from each file. Half rank the heads, and half are scored."""
    sizes: Annotated[tuple[Count, ...], Field(min_length=1, max_length=50)] = option((2, 5, 10, 20), flag="--size")
    """How many heads, and how many flows, are switched off. A size beyond the model's heads is left out."""
