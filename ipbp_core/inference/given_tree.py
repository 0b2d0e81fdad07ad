"""Trees that a user hands in, to be exported as a parse is."""

from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Protocol

from ipbp_core.corpus.given_words import checked_forms, from_tokens
from ipbp_core.corpus.sentence import Tree, is_right_to_left, tree_defect
from ipbp_core.corpus.tokens import Token
from ipbp_core.corpus.writing import write_conllu
from ipbp_core.errors import InputError, LimitError
from ipbp_core.export.latex import to_latex
from ipbp_core.export.svg import to_svg
from ipbp_core.export.trees import draw_tree
from ipbp_core.frozen import Frozen
from ipbp_core.inference.parses import Arc, MultiwordToken
from ipbp_core.settings import Settings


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
        if not all(word.deprel.strip() and word.deprel.isprintable() for word in words):
            raise InputError("A label is blank, or holds a tab, a line break or a control character. Mend it.")
        return cls(
            words=tuple(words),
            multiword_tokens=tuple(given.multiword_tokens),
            marked=frozenset(given.marked),
            right_to_left=is_right_to_left(forms),
            conllu=sentence.conllu,
        )

    @property
    def tree(self) -> Tree:
        return Tree(tuple(word.head for word in self.words), tuple(word.deprel for word in self.words))


class GivenTrees(Frozen):
    """The trees of one file."""

    trees: tuple[GivenTree, ...]
    caption: str

    @classmethod
    def of(cls, given: Sequence[GivenSentence], first_number: int, caption: str, settings: Settings) -> "GivenTrees":
        trees = []
        for number, each in enumerate(given, first_number):
            try:
                trees.append(GivenTree.of(each, number, settings))
            except InputError as error:
                if len(given) == 1 or isinstance(error, LimitError):  # which names its sentence
                    raise
                raise InputError(f"Sentence {number}: {error}") from None
        return cls(trees=tuple(trees), caption=caption)

    def to_svg(self) -> str:
        drawings = [
            draw_tree(each.words, right_to_left=each.right_to_left, marked=each.marked, tokens=each.multiword_tokens)
            for each in self.trees
        ]
        return to_svg(drawings, self.caption)

    def to_latex(self) -> str:
        return to_latex(self.trees, self.caption)

    def to_conllu(self) -> str:
        caption = " ".join(self.caption.split())
        origin = f"# origin = {caption}\n" if caption else ""
        return write_conllu([(origin + each.conllu, each.tree) for each in self.trees])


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
