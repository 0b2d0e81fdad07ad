"""A toy grammar that makes treebanks of any size. Its trees are generated, not annotated."""

import random

TEXT = "the old fox saw a hen near the river ."
NOUNS = ["fox", "hen", "owl", "river", "baker", "lantern", "meadow", "pilot"]
VERBS = ["saw", "chased", "found", "painted"]
ADJECTIVES = ["old", "quiet", "green"]
PREPOSITIONS = ["near", "under", "behind"]
# One sentence whose words share stems with the others' in another part of speech, for the word-substitution control.
DERIVED = [("painter", 2, "nsubj"), ("piloted", 0, "root"), ("chaser", 2, "obj"), ("baked", 2, "xcomp")]
TAGS = (
    dict.fromkeys([*NOUNS, "painter", "chaser"], "NOUN")
    | dict.fromkeys([*VERBS, "piloted", "baked"], "VERB")
    | dict.fromkeys(ADJECTIVES, "ADJ")
)


def _noun_phrase(rng, label):
    """A node is (form, label, left dependents, right dependents)."""
    left = [(rng.choice(["the", "a"]), "det", [], [])] if rng.random() < 0.7 else [("her", "nmod:poss", [], [])]
    left += [(rng.choice(ADJECTIVES), "amod", [], []) for _ in range(rng.choice([0, 0, 1, 2]))]
    if label == "obl":
        left.insert(0, (rng.choice(PREPOSITIONS), "case", [], []))
    return rng.choice(NOUNS), label, left, []


def _flatten(node, parent):
    words = [word for child in node[2] for word in _flatten(child, node)]
    return [*words, (node, parent), *(word for child in node[3] for word in _flatten(child, node))]


def sentence(rng):
    """Rows of (form, governor, label)."""
    right = [_noun_phrase(rng, label) for label, chance in (("obj", 0.8), ("obl", 0.5)) if rng.random() < chance]
    words = _flatten((rng.choice(VERBS), "root", [_noun_phrase(rng, "nsubj")], [*right, (".", "punct", [], [])]), None)
    number = {id(node): index for index, (node, _) in enumerate(words, 1)}
    return [(node[0], number.get(id(parent), 0), node[1]) for node, parent in words]


def sentences(count, seed=0):
    rng = random.Random(seed)
    return [sentence(rng) for _ in range(count)]


def conllu(trees):
    def row(i, form, head, label):
        return f"{i}\t{form}\t_\t{TAGS.get(form, 'X')}\t_\t_\t{head}\t{label}\t_\t_\n"

    return "".join("".join(row(i, *word) for i, word in enumerate(rows, 1)) + "\n" for rows in trees)


def pairs(count):
    """Different sentences, each beside itself with its first two words swapped."""
    distinct = list(dict.fromkeys(tuple(row[0] for row in rows) for rows in sentences(2 * count, seed=2)))
    return [(" ".join(words), " ".join([words[1], words[0], *words[2:]])) for words in distinct[:count]]


def mirrored(tree):
    """The words from last to first, and with no determiners."""
    kept = [at for at, row in enumerate(tree, 1) if row[2] != "det"][::-1]
    return [(form, head and kept.index(head) + 1, label) for form, head, label in (tree[at - 1] for at in kept)]


def write_two_languages(folder):
    """The files to fit on and to score on. The second language is the first one mirrored."""
    trees = {
        "en_toy-ud-train-a": sentences(90),
        "en_toy-ud-train-b": sentences(60, seed=2),
        "tr_toy-ud-train": map(mirrored, sentences(100, seed=3)),
        "en_toy-ud-dev": sentences(15, seed=4),
        "tr_toy-ud-dev": map(mirrored, sentences(10, seed=5)),
    }
    for name, own in trees.items():
        (folder / f"{name}.conllu").write_text(conllu(list(own)))
    return {part: [folder / f"{name}.conllu" for name in trees if part in name] for part in ("train", "dev")}
