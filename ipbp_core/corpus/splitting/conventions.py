"""What a treebank teaches about splitting one language. It is stored with a probe, and holds no sentence."""

from functools import cached_property
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from ipbp_core.frozen import Count, Frozen

MOST_EDITS = 1500
MOST_FORMS = 2500
LONGEST_FORM = 40
MOST_PARTS = 8

Outcome = Literal["join", "tokens", "words"]
"""What two neighbouring characters belong to: one word, two tokens, or two words of one multiword token."""

Form = Annotated[str, Field(pattern=r"^[^\s\x00-\x1f\x7f-\x9f]+$", max_length=LONGEST_FORM)]


class Edit(NamedTuple):
    context: Annotated[str, Field(max_length=8 * LONGEST_FORM)]
    """As `contexts.py` writes it."""
    outcome: Outcome
    gain: Count
    """How many more places of the treebank it mended than it spoilt."""


class Contraction(Frozen):
    """A multiword token that is not its words written together."""

    words: tuple[Form, ...] = Field(min_length=2, max_length=MOST_PARTS)
    count: Count
    whole_after: tuple[str, ...] = Field((), max_length=MOST_FORMS)
    """The tokens after which it is mostly one word, as French `des` is after `avec`."""


class Conventions(Frozen):
    edits: tuple[Edit, ...] = Field((), max_length=MOST_EDITS)
    """Where several apply, the last one holds."""
    contractions: dict[Form, Contraction] = Field(default_factory=dict, max_length=MOST_FORMS)
    """By their form in lower case."""
    forms: tuple[Form, ...] = Field((), max_length=MOST_FORMS)
    """The commonest words, in lower case, for edits that ask whether a part of a token is a word by itself."""

    @cached_property
    def ranked_edits(self) -> dict[str, tuple[int, Outcome]]:
        return {edit.context: (rank, edit.outcome) for rank, edit in enumerate(self.edits)}

    @cached_property
    def known(self) -> frozenset[str]:
        return frozenset(self.forms)
