"""The forms that a treebank has for its words, and a sentence with one word in another form."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, pairwise

from ipbp_core.corpus.annotation import Tag, Token, text_of
from ipbp_core.corpus.treebank import Example

Features = Mapping[str, frozenset[str]]
"""A word can have several values of one feature, as in `Gender=Fem,Masc`."""

_INHERENT = ("Person", "Gender", "Number")
"""A word gets these from the one that it agrees with, and no other reading of the sentence can change them."""
_LOST_IN_PLURAL = ("Gender", "Animacy")
"""Many languages mark these only in some numbers or cases."""
SLIP = 1 / 25
"""A reading that has a smaller share of a form's uses is taken for a slip of the writer's or the annotator's."""


@lru_cache(maxsize=1 << 14)
def features_of(tag: Tag) -> Features:
    """Grew writes `Number[psor]` as `Number__psor`. Treebanks leave out that a noun is of the third person."""
    parts = (part.partition("=") for part in tag.features.split("|"))
    own = {name.replace("[", "__").rstrip("]"): frozenset(value.split(",")) for name, _, value in parts if value}
    return {"Person": frozenset("3")} | own if tag.upos in ("NOUN", "PROPN") else own


def folded(form: str) -> str:
    return form.replace("İ", "i").lower()


def spelling(form: str) -> str:
    """What the ways of writing one form have in common, as German `gross` and `groß` do."""
    return folded(form).casefold().replace("ё", "е")


class Lexicon:
    def __init__(self, examples: Sequence[Example]) -> None:
        self._readings: defaultdict[str, Counter[Tag]] = defaultdict(Counter)
        self._forms: defaultdict[tuple[str, str], Counter[tuple[str, Tag]]] = defaultdict(Counter)
        self._contracted: set[tuple[str, ...]] = set()
        self._elided_before: set[tuple[str, str]] = set()
        self._seen_before: set[tuple[str, str]] = set()
        for example in examples:
            forms = list(map(folded, example.words))
            apart = _standing_apart(example.tokens)
            for word, (form, tag) in enumerate(zip(forms, example.tags, strict=True), 1):
                self._readings[spelling(form)][tag] += 1
                if word in apart and not _is_elided(form):
                    self._forms[tag.lemma, tag.upos][form, tag] += 1
            for (form, following), tag in zip(pairwise(forms), example.tags, strict=False):
                self._seen_before.add((form, following[0]))
                if _is_elided(form):
                    self._elided_before.add((tag.lemma, following[0]))
            joined = (x for x in example.tokens if x.parts and x.form != "".join(x.parts))
            self._contracted.update(tuple(map(folded, token.parts)) for token in joined)

    def other_forms(self, tag: Tag, feature: str, partner: Features) -> dict[str, str]:
        """For each other value of the feature, the commonest form with this lemma, word class and other features.

        If none has them all, a form may lack a gender, as plurals do. Where it is the word itself that lacks one, the
        form may have that of its `partner`.
        """
        own = features_of(tag)
        exact: dict[str, str] = {}
        near: dict[str, str] = {}
        for (form, other), _ in self._forms[tag.lemma, tag.upos].most_common() if tag.lemma != "_" else ():
            theirs = features_of(other)
            values = theirs.get(feature, ())
            differing = {name for name in (*own, *theirs) if own.get(name) != theirs.get(name)} - {feature}
            unmarked = {x for x in _LOST_IN_PLURAL if x not in theirs or (x not in own and theirs[x] == partner.get(x))}
            if len(values) == 1 and values != own[feature] and differing <= unmarked:
                (near if differing else exact).setdefault(min(values), form)
        return near | exact

    def can_have(self, form: str, upos: str, feature: str, value: str, beside: Features) -> bool:
        """Whether the treebank reads the form with this value, in a person, gender and number that suit `beside`."""
        uses = {tag: count for tag, count in self._readings[spelling(form)].items() if _same_class(tag.upos, upos)}
        inherent = [name for name in _INHERENT if name != feature and name in beside]
        suiting = {
            tag: count
            for tag, count in uses.items()
            if feature in (own := features_of(tag))
            and all(own.get(name, beside[name]) & beside[name] for name in inherent)
        }
        having = sum(count for tag, count in suiting.items() if value in features_of(tag)[feature])
        return having > SLIP * sum(suiting.values())

    def with_form(self, example: Example, word: int, form: str) -> str | None:
        """The text with another form for a word, or None if it would have to be written together with a neighbour.

        French `ne est` and `de les` are wrong whatever they agree with, so they would make any model right.
        """
        if (at := _standing_apart(example.tokens).get(word)) is None:
            return None
        forms = [folded(each) for each in example.words]
        forms[word - 1] = folded(form)
        for first in range(max(word - 2, 0), min(word, len(forms) - 1)):
            left, right = forms[first : first + 2]
            elides = (example.tags[first].lemma, right[0]) in self._elided_before
            if (left, right) in self._contracted or (elides and (left, right[0]) not in self._seen_before):
                return None
        tokens = list(example.tokens)
        tokens[at] = tokens[at]._replace(form=form)
        return text_of(tokens)


def _is_elided(form: str) -> bool:
    return form.endswith(("'", "’")) and form[0].isalpha()


def _same_class(one: str, other: str) -> bool:
    return one == other or {one, other} in ({"VERB", "AUX"}, {"NOUN", "PROPN"})


def _standing_apart(tokens: Sequence[Token]) -> dict[int, int]:
    """For each word that is written by itself, the index of its token. Marks may touch it, but no other word."""
    touching = set(_touching(tokens))
    words = accumulate(len(token.words) for token in tokens)
    return {word: at for at, word in enumerate(words) if not tokens[at].parts and at not in touching}


def _touching(tokens: Sequence[Token]) -> Iterator[int]:
    for at, (left, right) in enumerate(pairwise(tokens)):
        if not left.spaced and all(x.form == "-" or any(map(str.isalnum, x.form)) for x in (left, right)):
            yield from (at, at + 1)


def cased_like(old: str, new: str) -> str:
    """What the two start with is kept as it was written, since Turkish capitals follow other rules."""
    if len(old) > 1 and old.isupper():
        return new.upper()
    kept = next(size for size in range(len(old), -1, -1) if folded(old[:size]) == new[:size])
    return old[:kept] + new[kept:] if kept or not old[0].isupper() else new.capitalize()
