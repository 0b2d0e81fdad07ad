"""What parsing returns, and its exports."""

from pydantic import Field

from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.writing import write_conllu
from ipbp_core.export.latex import latex_tree, to_latex
from ipbp_core.export.svg import draw_note, to_svg
from ipbp_core.export.trees import draw_tree
from ipbp_core.frozen import Frozen
from ipbp_core.options import DecoderName, PoolingName
from ipbp_core.record import Origin
from ipbp_core.tabular import Rows, Tabular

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


class ParsedSentence(Frozen):
    words: tuple[Word, ...]
    """In logical order, whatever the script's direction."""
    right_to_left: bool
    source: str = Field(default="", exclude=True, repr=False)


class Parse(Origin, Tabular):
    """The trees of a text, and how they were read."""

    sentences: tuple[ParsedSentence, ...]
    pooling: PoolingName
    decoder: DecoderName
    notes: tuple[str, ...]
    """Reasons to trust these trees less."""

    def to_conllu(self) -> str:
        trees = (Tree(*zip(*((x.head, x.deprel) for x in each.words), strict=True)) for each in self.sentences)
        return write_conllu([(each.source, tree) for each, tree in zip(self.sentences, trees, strict=True)])

    def to_svg(self) -> str:
        drawings = [draw_tree(each.words, right_to_left=each.right_to_left) for each in self.sentences]
        return to_svg(drawings, f"IPBP, {self.origin}")

    def to_latex(self) -> str:
        """For the tikz-dependency package."""
        trees = [latex_tree(each.words, right_to_left=each.right_to_left) for each in self.sentences]
        return to_latex(trees, f"IPBP, {self.origin}")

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
        drawings = [draw_tree(each.words, right_to_left=each.right_to_left) for each in shown]
        part = f": the first {len(shown)} of {len(self.sentences):,} trees" if shown != self.sentences else ""
        return to_svg([*drawings, *map(draw_note, self.notes)], f"IPBP, {self.origin}{part}")
