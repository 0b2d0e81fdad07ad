"""A tree that a user hands in, to be exported as a parse is."""

from collections.abc import Collection, Sequence

from ipbp_core.corpus.given_words import checked_forms, from_tokens
from ipbp_core.corpus.sentence import Tree, is_right_to_left, tree_defect
from ipbp_core.corpus.tokens import Token
from ipbp_core.corpus.writing import write_conllu
from ipbp_core.errors import InputError
from ipbp_core.export.latex import latex_tree, to_latex
from ipbp_core.export.svg import to_svg
from ipbp_core.export.trees import draw_tree
from ipbp_core.frozen import Frozen
from ipbp_core.inference.parses import Arc, MultiwordToken
from ipbp_core.settings import Settings


class GivenTree(Frozen):
    words: tuple[Arc, ...]
    tokens: tuple[MultiwordToken, ...]
    marked: frozenset[int]
    """Ids of the words whose arcs stand out in the drawing."""
    caption: str
    right_to_left: bool
    conllu: str
    """The words' rows, with no tree."""

    @classmethod
    def of(
        cls,
        words: Sequence[Arc],
        tokens: Sequence[MultiwordToken],
        marked: Collection[int],
        caption: str,
        settings: Settings,
    ) -> "GivenTree":
        forms = [word.form for word in words]
        sentence = from_tokens(_written(checked_forms(forms), tokens), 1, settings)
        if defect := tree_defect([word.head for word in words]):
            raise InputError(f"These words are not a tree: {defect}.")
        if not all(word.deprel.strip() and word.deprel.isprintable() for word in words):
            raise InputError("A label is blank, or holds a tab, a line break or a control character. Mend it.")
        return cls(
            words=tuple(words),
            tokens=tuple(tokens),
            marked=frozenset(marked),
            caption=caption,
            right_to_left=is_right_to_left(forms),
            conllu=sentence.conllu,
        )

    def to_svg(self) -> str:
        drawing = draw_tree(self.words, right_to_left=self.right_to_left, marked=self.marked, tokens=self.tokens)
        return to_svg([drawing], self.caption)

    def to_latex(self) -> str:
        return to_latex([latex_tree(self.words, right_to_left=self.right_to_left, tokens=self.tokens)], self.caption)

    def to_conllu(self) -> str:
        tree = Tree(tuple(word.head for word in self.words), tuple(word.deprel for word in self.words))
        caption = " ".join(self.caption.split())
        return write_conllu([(f"# origin = {caption}\n{self.conllu}" if caption else self.conllu, tree)])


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
