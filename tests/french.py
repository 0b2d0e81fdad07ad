"""A few French sentences with multiword tokens. Their trees are model-labelled."""

from ipbp_core.corpus.annotation import Token, token_rows
from ipbp_core.corpus.conllu import write_conllu
from ipbp_core.corpus.rows import is_word, written
from ipbp_core.corpus.sentence import Tree

# `du=de+le` is a multiword token, and `~` marks a token with no space after it.
FRENCH = [
    "Le chat du=de+le voisin dort~ .",
    "Elle parle du=de+le jardin au=à+le facteur~ .",
    "Il vient du=de+le marché avec du pain~ .",
    "Son porte-clés tombe du=de+le toit~ .",
    "Un arc-en-ciel brille~ .",
    "Le sous-sol est froid~ .",
]
TEXT = "Le chat du voisin parle au facteur."


def tokens(sentence):
    found = []
    for each in sentence.split():
        form, _, parts = each.removesuffix("~").partition("=")
        found.append(Token(form, not each.endswith("~"), tuple(parts.split("+")) if parts else ()))
    return found


def treebank(path, sentences):
    """Every word hangs from the first."""
    blocks = []
    for sentence in sentences:
        rows = token_rows(tokens(sentence))
        others = sum(map(is_word, rows)) - 1
        blocks.append((written([], rows), Tree((0, *[1] * others), ("root", *["dep"] * others))))
    path.write_bytes(write_conllu(blocks).encode())
    return path
