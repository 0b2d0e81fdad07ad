"""F1 of words and of sentence boundaries against gold ones, for two splits of the same text."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from ipbp_core.corpus.annotation import Token

Tokens = Sequence[Token]


def word_f1(gold: Sequence[Tokens], found: Sequence[Tokens]) -> float:
    """In percent, as in the CoNLL 2018 shared task: words match by their place, or in a multiword token by form."""
    right = 0
    for one, other in _stretches(_flat(gold), _flat(found)):
        if any(token.parts for token in (*one, *other)):
            right += _common_subsequence(_words(one), _words(other))
        else:
            right += len(one) == len(other) == 1
    return 200 * right / (len(_words(_flat(gold))) + len(_words(_flat(found))))


def boundary_f1(gold: Sequence[Tokens], found: Sequence[Tokens]) -> float:
    """In percent, over the places where a sentence ends."""
    one, other = (set(accumulate(sum(map(_size, tokens)) for tokens in each)) for each in (gold, found))
    return 200 * len(one & other) / (len(one) + len(other))


def _flat(sentences: Iterable[Tokens]) -> list[Token]:
    return [token for tokens in sentences for token in tokens]


def _words(tokens: Tokens) -> list[str]:
    return [word.lower() for token in tokens for word in token.words]


def _size(token: Token) -> int:
    """Spaces and invisible characters do not count, since splitting may drop them."""
    return sum(character.isprintable() and not character.isspace() for character in token.form)


def _stretches(gold: Tokens, found: Tokens) -> Iterator[tuple[Tokens, Tokens]]:
    """The two sides' tokens between each two places where both have a boundary."""
    one, other = ({end: count for count, end in enumerate(accumulate(map(_size, each)), 1)} for each in (gold, found))
    if max(one) != max(other):
        raise ValueError("The two splits are not of the same text.")
    starts = (0, 0)
    for end in sorted(one.keys() & other.keys()):
        yield gold[starts[0] : one[end]], found[starts[1] : other[end]]
        starts = (one[end], other[end])


def _common_subsequence(one: Sequence[str], other: Sequence[str]) -> int:
    lengths = [0] * (len(other) + 1)
    for word in one:
        previous = lengths.copy()
        for index, candidate in enumerate(other):
            lengths[index + 1] = previous[index] + 1 if word == candidate else max(previous[index + 1], lengths[index])
    return lengths[-1]
