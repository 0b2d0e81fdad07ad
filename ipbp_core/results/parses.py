"""What parsing returns, and its exports, which also serve trees that a user hands in."""

from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Protocol, Self

from pydantic import Field, computed_field

from ipbp_core.corpus.annotation import Token
from ipbp_core.corpus.conllu import Annotated, with_metadata, write_conllu
from ipbp_core.corpus.given import checked_forms, from_tokens
from ipbp_core.corpus.sentence import Tree, is_right_to_left, tree_defect
from ipbp_core.errors import InputError, LimitError
from ipbp_core.export.comments import commented_conllu, one_line
from ipbp_core.export.latex import to_latex
from ipbp_core.export.svg import Drawing, to_svg
from ipbp_core.export.trees import draw_tree, label_of
from ipbp_core.frozen import Frozen
from ipbp_core.names import DecoderName, PoolingName
from ipbp_core.record import Origin
from ipbp_core.settings import Settings
from ipbp_core.tabular import Rows

_SHOWN_TREES = 10


class Attachment(Frozen):
    head: int
    """The governor's id, as in CoNLL-U; 0 is ROOT."""
    deprel: str
    probability: float | None
    """Of this governor, summed over all of the decoder's trees. It is null under settings that were not calibrated."""


class Form(Frozen):
    id: int
    form: str


class Word(Attachment, Form):
    label_probability: float | None = None
    """That the governor and the label are both right. It is null if that was not calibrated."""
    upos: str | None = None
    """The tag that came with the input, or else the probe's. It is null if there is neither."""
    subtype: str | None = None
    """The label's, such as `pass` for `nsubj:pass`. CoNLL-U writes the two together."""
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
    label_probability: float | None = Field(default=None, ge=0, le=1)
    upos: str | None = None
    subtype: str | None = None


class MultiwordToken(Frozen):
    """Several words that are written as one, as French `du` is `de le`. In CoNLL-U it is the range `first-last`."""

    first: int = Field(ge=1)
    last: int = Field(ge=2)
    form: str

    @classmethod
    def among(cls, written: Sequence[Token]) -> tuple[Self, ...]:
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
    set_aside: str = ""
    """The number and the mark that stood before it on a handout, as `(3) a. *`. They are not among its words."""
    source: str = Field(default="", exclude=True, repr=False)


class Parse(Origin):
    """The trees of a text, and how they were read."""

    sentences: tuple[ParsedSentence, ...]
    pooling: PoolingName
    decoder: DecoderName
    notes: tuple[str, ...]
    """Reasons to trust these trees less."""
    suggested_probe: str | None = None
    """If this probe was not fitted on the text's language, the id of one that was."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def origin(self) -> str:
        """The probe and its settings in one line, which every export carries beside the notes."""
        return super().origin

    def to_conllu(self) -> str:
        return whole_conllu([_annotated(each.source, each.words) for each in self.sentences], self.origin, self.notes)

    def to_svg(self) -> str:
        return to_svg(list(map(_drawing, self.sentences)), f"IPBP, {self.origin}", self.notes)

    def to_latex(self) -> str:
        """For the tikz-dependency package."""
        return to_latex(self.sentences, f"IPBP, {self.origin}", self.notes)

    def _rows(self) -> Rows:
        origin = {"probe": self.probe, "pooling": self.pooling, "orientation": self.orientation}
        for number, sentence in enumerate(self.sentences, 1):
            for word in sentence.words:
                other = dict(word.runner_up) if word.runner_up else dict.fromkeys(Attachment.model_fields)
                yield (
                    {"sentence": number}
                    | {name: getattr(word, name) for name in ("id", "form", "head", "deprel", "probability", "pieces")}
                    | {f"runner_up_{name}": value for name, value in other.items()}
                    | origin
                    | {name: getattr(word, name) for name in ("label_probability", "upos", "subtype")}
                )

    def _notes(self) -> tuple[str, ...]:
        return self.notes

    def _picture(self) -> str:
        shown = self.sentences[:_SHOWN_TREES]
        part = f": the first {len(shown)} of {len(self.sentences):,} trees" if shown != self.sentences else ""
        return to_svg(list(map(_drawing, shown)), f"IPBP, {self.origin}{part}", self.notes)


class GivenSentence(Protocol):
    @property
    def words(self) -> Sequence[Arc]: ...
    @property
    def multiword_tokens(self) -> Sequence[MultiwordToken]: ...
    @property
    def no_space_after(self) -> Collection[int]: ...
    @property
    def marked(self) -> Collection[int]: ...


class GivenTree(Frozen):
    words: tuple[Arc, ...]
    multiword_tokens: tuple[MultiwordToken, ...]
    marked: frozenset[int]
    """Ids of the words whose arcs stand out in the drawing."""
    right_to_left: bool
    conllu: str
    """The words' rows, with no tree."""

    @classmethod
    def of(cls, given: GivenSentence, number: int, settings: Settings) -> "GivenTree":
        words = given.words
        forms = [word.form for word in words]
        tokens = _spaced(_written(checked_forms(forms), given.multiword_tokens), given.no_space_after)
        sentence = from_tokens(tokens, number, settings)
        if defect := tree_defect([word.head for word in words]):
            raise InputError(f"These words are not a tree: {defect}.")
        cells = [cell for word in words for cell in (word.deprel, word.subtype, word.upos) if cell is not None]
        if not all(cell.strip() and cell.isprintable() for cell in cells):
            raise InputError("A label or a tag is blank, or holds a tab, a line break or a control character. Mend it.")
        return cls(
            words=tuple(words),
            multiword_tokens=tuple(given.multiword_tokens),
            marked=frozenset(given.marked),
            right_to_left=is_right_to_left(forms),
            conllu=sentence.conllu,
        )


class GivenTrees(Frozen):
    """The trees of one file."""

    trees: tuple[GivenTree, ...]
    caption: str
    origin: str
    """That of the parse which gave these trees, if one did."""
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        given: Sequence[GivenSentence],
        first_number: int,
        caption: str,
        settings: Settings,
        *,
        origin: str = "",
        notes: Sequence[str] = (),
    ) -> "GivenTrees":
        trees = []
        for number, each in enumerate(given, first_number):
            try:
                trees.append(GivenTree.of(each, number, settings))
            except InputError as error:
                if len(given) == 1 or isinstance(error, LimitError):  # which names its sentence
                    raise
                raise InputError(f"Sentence {number}: {error}") from None
        return cls(trees=tuple(trees), caption=caption, origin=origin, notes=tuple(notes))

    @property
    def _full_caption(self) -> str:
        return "; ".join(filter(None, [self.caption, self.origin and f"IPBP, {self.origin}"]))

    def to_svg(self) -> str:
        drawings = [
            draw_tree(each.words, right_to_left=each.right_to_left, marked=each.marked, tokens=each.multiword_tokens)
            for each in self.trees
        ]
        return to_svg(drawings, self._full_caption, self.notes)

    def to_latex(self) -> str:
        return to_latex(self.trees, self._full_caption, self.notes)

    def to_conllu(self) -> str:
        comment = f"# origin = {caption}\n" if (caption := one_line(self.caption)) else ""
        sentences = [_annotated(comment + each.conllu, each.words) for each in self.trees]
        return whole_conllu(sentences, self.origin, self.notes)


def whole_conllu(sentences: Sequence[Annotated], origin: str, notes: Sequence[str]) -> str:
    return commented_conllu(write_conllu(with_metadata(sentences)), origin, notes)


def _annotated(conllu: str, words: Sequence[Word] | Sequence[Arc]) -> Annotated:
    tree = Tree(tuple(word.head for word in words), tuple(map(label_of, words)))
    return Annotated(conllu, tree, [word.upos for word in words])


def _drawing(sentence: ParsedSentence) -> Drawing:
    return draw_tree(sentence.words, right_to_left=sentence.right_to_left, tokens=sentence.multiword_tokens)


def _spaced(tokens: Sequence[Token], no_space_after: Collection[int]) -> list[Token]:
    lasts = list(accumulate(len(token.words) for token in tokens))
    if strays := set(no_space_after).difference(lasts):
        raise InputError(
            f"no_space_after names word {min(strays)}, and no token ends there. Name words from 1 to {lasts[-1]}, and "
            "a multiword token by its last word."
        )
    return [token._replace(spaced=last not in no_space_after) for token, last in zip(tokens, lasts, strict=True)]


def _written(forms: Sequence[str], ranges: Sequence[MultiwordToken]) -> list[Token]:
    tokens: list[Token] = []
    covered = 0
    for each, form in zip(ranges, checked_forms([each.form for each in ranges]), strict=True):
        if not covered < each.first < each.last <= len(forms):
            raise InputError(
                f"The multiword token {each.first}-{each.last} does not fit these {len(forms)} words. Give tokens in "
                "order, each over two words or more, with no overlap."
            )
        tokens += map(Token, forms[covered : each.first - 1])
        tokens.append(Token(form, parts=tuple(forms[each.first - 1 : each.last])))
        covered = each.last
    return [*tokens, *map(Token, forms[covered:])]
