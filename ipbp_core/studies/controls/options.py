"""What a user may choose for the study `controls`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from ipbp_core.declaration import Inputs, Text, one_or_more, option
from ipbp_core.frozen import Count
from ipbp_core.names import (
    COREF,
    DirectionName,
    FormsName,
)
from ipbp_core.options import NeedsHeldOut


class ControlOptions(NeedsHeldOut):
    """Rankings of heads under control tasks, which tell syntax from memorised pairs of words."""

    limit: Count | None = option(None, "Sentences", main=True, blank="all")
    """Use a random sample of this many sentences to learn from, and as many to score on."""
    relations: Annotated[tuple[Text, ...], one_or_more, Field(min_length=1, max_length=200)] = option(
        ("nsubj", "obj", "nmod", "advmod", COREF), flag="--relation", main=True
    )
    """Labels of the treebank, `coref`, or `all` for every label."""
    coreference: Inputs | None = option(None, names="treebank", flag="--coref", blank="the treebank")
    """A treebank with CorefUD's annotation, from which `coref` is taken. Half of its documents are held out."""
    weight: Annotated[float, Field(ge=0, le=100)] = option(1.0, "λ")
    """The weight of the control tasks."""
    direction: DirectionName = "to-governor"
    """Whether a word is valued by its attention to the governor, or by the governor's to it."""
    forms: FormsName = "auto"
    """Where `rws` finds a word's other forms. `auto` is WordNet if it is installed and the treebank is English."""
    corpus: SkipJsonSchema[Path | None] = option(None, only="local", blank="the treebank")
    """Text or CoNLL-U that tells which pairs of words are uncommon."""
    languagetool: SkipJsonSchema[str | None] = option(None, only="local", blank="IPBP_LANGUAGETOOL")
    """A LanguageTool server's address, to confirm that the sentences of `rws` are ungrammatical."""
    treebank_samples: bool = True
    """Keep a few held-out sentences as examples. Otherwise they are built-in ones, so the result can be shared."""
