"""A few French sentences with multiword tokens. Their trees are model-labelled."""

from ipbp_core.corpus.annotation import Token, token_rows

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
        rows = [row.split("\t") for row in token_rows(tokens(sentence))]
        for row in rows:
            if row[0].isdigit():
                row[6:8] = ("0", "root") if row[0] == "1" else ("1", "dep")
        blocks.append("".join("\t".join(row) + "\n" for row in rows))
    path.write_bytes(("\n".join(blocks) + "\n").encode())
    return path
