"""Learning a language's conventions: its sentences are written out, split again, and compared with the treebank."""

import random
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

from ipbp_core.corpus.given_words import CONTROL
from ipbp_core.corpus.splitting.choosing import choose_edits
from ipbp_core.corpus.splitting.contexts import Between, Inside, as_previous, folded, place_after, places_inside
from ipbp_core.corpus.splitting.conventions import (
    LONGEST_FORM,
    MOST_FORMS,
    MOST_PARTS,
    Contraction,
    Conventions,
    Outcome,
)
from ipbp_core.corpus.splitting.tokenizing import tokens_of
from ipbp_core.corpus.tokens import Token, text_of
from ipbp_core.corpus.treebank import Example
from ipbp_core.languages import UNDETERMINED

_MOST_TOKENS = 50_000
_FORMS_NEEDED_ABOVE = 0.04
"""The list of forms is most of the stored size, so it is kept only if the breaker misses this share of tokens."""

Tokens = Sequence[Token]


def learn_conventions(examples: Sequence[Example], languages: Mapping[str, str | None]) -> dict[str, Conventions]:
    """The conventions of each language. `languages` gives its code for each `Example.treebank`."""
    sentences: defaultdict[str, list[Tokens]] = defaultdict(list)
    for example in examples:
        sentences[languages[example.treebank] or UNDETERMINED].append(example.tokens)
    return {language: learn(own, language) for language, own in sentences.items()}


def learn(sentences: Sequence[Tokens], language: str) -> Conventions:
    compared = [(gold, found) for gold in _sample(sentences) if (found := _split_again(gold, language))]
    counts = Counter(word for gold, _ in compared for word in _forms(gold))
    common = dict(counts.most_common(MOST_FORMS)) if _missed(compared) > _FORMS_NEEDED_ABOVE else {}
    seen: Counter[tuple[Inside | Between, Outcome]] = Counter()
    for index, (gold, found) in enumerate(compared):
        # In a text another sentence follows, and an edit must not rely on seeing where this one ends.
        running = [*found[:-1], found[-1]._replace(spaced=gold[-1].spaced), compared[index - 1][1][0]]
        seen.update(_places(gold, running, _KnownElsewhere(common, Counter(_forms(gold)))))
    return Conventions(
        edits=tuple(choose_edits(seen)), contractions=_contractions(sentences), forms=tuple(sorted(common))
    )


@dataclass(frozen=True)
class _KnownElsewhere:
    """The forms of the other sentences. A sentence's own are all known, which those of new text will not be."""

    everywhere: Mapping[str, int]
    here: Counter[str]

    def __contains__(self, form: object) -> bool:
        return isinstance(form, str) and form in self.everywhere and self.everywhere[form] > self.here[form]


def _sample(sentences: Sequence[Tokens]) -> list[Tokens]:
    order = random.Random(0).sample(sentences, len(sentences))
    return [each for each, total in zip(order, accumulate(map(len, order)), strict=True) if total <= _MOST_TOKENS]


def _split_again(gold: Tokens, language: str) -> Tokens:
    """Nothing if the breaker dropped a character, since the two could then not be compared place by place."""
    found = tokens_of(" ".join(text_of(gold).split()), language)
    return found if _letters(found) == _letters(gold) else ()


def _letters(tokens: Tokens) -> str:
    return "".join(token.form for token in tokens).replace(" ", "")


def _is_plain(form: str) -> bool:
    return len(form) <= LONGEST_FORM and form.split() == [form] and not CONTROL.search(form)


def _forms(tokens: Tokens) -> list[str]:
    return [form for token in tokens for word in token.words if _is_plain(form := folded(word))]


def _missed(compared: Sequence[tuple[Tokens, Tokens]]) -> float:
    wrong = sum(len(_boundaries(gold).keys() ^ _boundaries(found).keys()) for gold, found in compared)
    return wrong / max(1, sum(len(gold) for gold, _ in compared))


def _boundaries(tokens: Tokens) -> dict[int, Outcome]:
    """By the number of characters before them, spaces aside."""
    boundaries: dict[int, Outcome] = {}
    start = 0
    for token in tokens:
        boundaries |= dict.fromkeys((start + offset for offset in _seams(token)), "words")
        start += len(token.form.replace(" ", ""))
        boundaries[start] = "tokens"
    return boundaries


def _seams(token: Token) -> set[int]:
    """Where a multiword token's words meet, as far as they can be peeled off its two ends as they are written."""
    size = len(token.form)
    heads = accumulate(token.parts[:-1])
    tails = accumulate(reversed(token.parts[1:]), lambda tail, word: word + tail)
    seams = {len(head) for head in takewhile(token.form.startswith, heads)}
    seams |= {size - len(tail) for tail in takewhile(token.form.endswith, tails)}
    return seams - {0, size}


def _places(gold: Tokens, found: Tokens, known: Container[str]) -> Iterator[tuple[Inside | Between, Outcome]]:
    """The last of the tokens that were found belongs to the next sentence."""
    boundaries = _boundaries(gold)
    # Some files put a space after every word. They would teach that whatever touches is one word.
    has_spacing = not all(token.spaced for token in gold)
    start = 0
    for index, token in enumerate(found[:-1]):
        for offset, place in places_inside(token.form, known):
            yield place, boundaries.get(start + offset, "join")
        start += len(token.form)
        if has_spacing and index + 2 < len(found):
            yield place_after(found, index, known), boundaries.get(start, "join")


def _contractions(sentences: Sequence[Tokens]) -> dict[str, Contraction]:
    """The forms that are most often a multiword token whose words are spelt otherwise."""
    readings: defaultdict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    whole_after: defaultdict[str, Counter[str]] = defaultdict(Counter)
    candidates = {folded(token.form) for tokens in sentences for token in tokens if token.parts}
    for tokens in sentences:
        for previous, token in zip([Token(""), *tokens], tokens, strict=False):
            if (form := folded(token.form)) in candidates:
                readings[form][tuple(map(folded, token.words))] += 1
                whole_after[form][as_previous(previous.form)] += -1 if token.parts else 1
    found = {}
    for form, own in sorted(readings.items(), key=lambda item: -item[1].total()):
        words, count = own.most_common(1)[0]
        if "".join(words) != form and 1 < len(words) <= MOST_PARTS and all(map(_is_plain, [form, *words])):
            whole = (previous for previous, lead in whole_after[form].most_common(MOST_FORMS) if lead > 0)
            found[form] = Contraction(words=words, count=count, whole_after=tuple(whole))
    return dict(list(found.items())[:MOST_FORMS])
