"""What parsing returns, and its exports."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Self

from pydantic import Field

from ipbp_core.corpus import tokens
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.writing import write_conllu
from ipbp_core.export.latex import to_latex
from ipbp_core.export.svg import Drawing, draw_note, to_svg
from ipbp_core.export.trees import draw_tree
from ipbp_core.frozen import Frozen
from ipbp_core.options import DecoderName, PoolingName
from ipbp_core.record import Origin
from ipbp_core.tabular import Rows

_SHOWN_TREES = 10


class Attachment(Frozen):
    head: int
    """The governor's id, as in CoNLL-U; 0 is ROOT."""
    deprel: str
    probability: float
    """Of this governor, summed over all of the decoder's trees. It says nothing about the label."""


class Token(Frozen):
    id: int
    form: str


class Word(Attachment, Token):
    pieces: tuple[str, ...]
    """As the model's tokenizer cut it. U+FFFD stands for a piece that is only part of a character."""
    runner_up: Attachment | None
    """The likeliest other governor; null in a sentence of one word, which has no other."""


class Arc(Frozen):
    """A word in a tree that may be gold, which has no probabilities."""

    form: str
    head: int = Field(ge=0)
    deprel: str
    probability: float | None = Field(default=None, ge=0, le=1)


class MultiwordToken(Frozen):
    """Several words that are written as one, as French `du` is `de le`. In CoNLL-U it is the range `first-last`."""

    first: int = Field(ge=1)
    last: int = Field(ge=2)
    form: str

    @classmethod
    def among(cls, written: Sequence[tokens.Token]) -> tuple[Self, ...]:
        lasts = accumulate(len(token.words) for token in written)
        return tuple(
            cls(first=last - len(token.parts) + 1, last=last, form=token.form)
            for token, last in zip(written, lasts, strict=True)
            if token.parts
        )


class ParsedSentence(Frozen):
    words: tuple[Word, ...]
    """In logical order, whatever the script's direction."""
    right_to_left: bool
    multiword_tokens: tuple[MultiwordToken, ...] = ()
    no_space_after: tuple[int, ...] = ()
    """The ids of the words that no space follows. A multiword token is named by its last word."""
    language: str | None = None
    """The ISO 639 code of the language that it was read as; null if that could not be told."""
    source: str = Field(default="", exclude=True, repr=False)


def _drawing(sentence: ParsedSentence) -> Drawing:
    return draw_tree(sentence.words, right_to_left=sentence.right_to_left, tokens=sentence.multiword_tokens)


class Parse(Origin):
    """The trees of a text, and how they were read."""

    sentences: tuple[ParsedSentence, ...]
    pooling: PoolingName
    decoder: DecoderName
    notes: tuple[str, ...]
    """Reasons to trust these trees less."""
    suggested_probe: str | None = None
    """If this probe was not fitted on the text's language, the id of one that was."""

    def to_conllu(self) -> str:
        trees = (Tree(*zip(*((x.head, x.deprel) for x in each.words), strict=True)) for each in self.sentences)
        return write_conllu([(each.source, tree) for each, tree in zip(self.sentences, trees, strict=True)])

    def to_svg(self) -> str:
        drawings = list(map(_drawing, self.sentences))
        return to_svg(drawings, f"IPBP, {self.origin}")

    def to_latex(self) -> str:
        """For the tikz-dependency package."""
        return to_latex(self.sentences, f"IPBP, {self.origin}")

    def _rows(self) -> Rows:
        for number, sentence in enumerate(self.sentences, 1):
            for word in sentence.words:
                other = dict(word.runner_up) if word.runner_up else dict.fromkeys(Attachment.model_fields)
                yield (
                    {"sentence": number}
                    | {name: getattr(word, name) for name in ("id", "form", "head", "deprel", "probability", "pieces")}
                    | {f"runner_up_{name}": value for name, value in other.items()}
                )

    def _notes(self) -> tuple[str, ...]:
        return self.notes

    def _picture(self) -> str:
        shown = self.sentences[:_SHOWN_TREES]
        drawings = list(map(_drawing, shown))
        part = f": the first {len(shown)} of {len(self.sentences):,} trees" if shown != self.sentences else ""
        return to_svg([*drawings, *map(draw_note, self.notes)], f"IPBP, {self.origin}{part}")
