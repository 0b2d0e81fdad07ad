"""Small model-labelled treebanks with lemmas and features, from which minimal pairs can be made."""

from itertools import product

_FEATURES = {
    "sg": "Number=Sing",
    "pl": "Number=Plur",
    "m": "Gender=Masc",
    "f": "Gender=Fem",
    "fin": "Person=3|VerbForm=Fin",
    "part": "VerbForm=Part",
    "typo": "Typo=Yes",
}


def conllu(*sentences):
    """A word is `form/lemma/UPOS/features/head/label`, and `+` ends one that no space follows."""

    def row(number, word):
        form, lemma, upos, features, head, label = word.removesuffix("+").split("/")
        feats = "|".join(sorted(_FEATURES[each] for each in features.split(".") if each)) or "_"
        misc = "SpaceAfter=No" if word.endswith("+") else "_"
        return f"{number}\t{form}\t{lemma}\t{upos}\t_\t{feats}\t{head}\t{label}\t_\t{misc}\n"

    return "".join("".join(row(*each) for each in enumerate(words.split(), 1)) + "\n" for words in sentences)


def _clause(noun, verb, number):
    this, ending = ("this", "") if number == "sg" else ("these", "s")
    return (
        f"{this}/this/DET/{number}/2/det {noun}{ending}/{noun}/NOUN/{number}/3/nsubj "
        f"{verb}{'' if ending else 's'}/{verb}/VERB/{number}.fin/0/root ././PUNCT//3/punct"
    )


PLAIN = conllu(*(_clause(*each) for each in product(("owl", "hen", "baker"), ("nap", "sing"), ("sg", "pl"))))
"""Twelve sentences such as `these owls nap .`, each of which gives a pair for its verb and one for its determiner."""
