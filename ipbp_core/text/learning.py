"""Learning a language's conventions: its sentences are written out, split again, and compared with the treebank.

Edits are chosen greedily from a sample of the sentences. A treebank without `SpaceAfter=No` teaches cuts,
contractions and the words that hold a space, but no other joins.
"""

import heapq
import random
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, takewhile

import regex

from ipbp_core.corpus.annotation import Token, text_of
from ipbp_core.corpus.given import CONTROL
from ipbp_core.corpus.treebank import Example
from ipbp_core.languages import UNDETERMINED
from ipbp_core.text.conventions import (
    LONGEST_FORM,
    MOST_EDITS,
    MOST_FORMS,
    MOST_PARTS,
    MOST_PLAIN,
    Between,
    Contraction,
    Conventions,
    Edit,
    Inside,
    Outcome,
    as_previous,
    folded,
    place_after,
    places_inside,
)
from ipbp_core.text.words import UNSPACED, tokens_of

Seen = Mapping[tuple[Inside | Between, Outcome], int]
"""How often each place had each outcome in the treebank."""

_SEVERAL = 3
_OFTEN = 4
_RARELY = 0.2
_SHORT_WORD = regex.compile(rf"[\p{{L}}--{UNSPACED}]{{2,3}}", regex.V1)
_LETTERS = regex.compile(r"[\p{L}\p{M}\u200c]+")

_MOST_TOKENS = 50_000
_FORMS_NEEDED_ABOVE = 0.01
"""The list of forms is much of the stored size, so it is kept only if the breaker misses this share of tokens."""

Tokens = Sequence[Token]


def _choose_edits(seen: Seen) -> list[Edit]:
    """Take the edit that mends most places less those that it spoils, apply it, and repeat."""
    table = _Table(seen)
    edits: list[Edit] = []
    while len(edits) < MOST_EDITS and (edit := table.best()):
        table.apply(edit)
        edits.append(edit)
    return edits


class _Table:
    """For each context, how many of its places should have each outcome, and how many are right so far."""

    def __init__(self, seen: Seen) -> None:
        self._words = ["".join(place.sides) for place, _ in seen]
        self._wanted = [outcome for _, outcome in seen]
        self._counts = list(seen.values())
        self._current: list[Outcome] = ["join" if isinstance(place, Inside) else "tokens" for place, _ in seen]
        self._contexts = [place.contexts() for place, _ in seen]
        # Only a context with a wrong place can start an edit, or one that an edit has since made wrong.
        self._places: defaultdict[str, list[int]] = defaultdict(list)
        for index, contexts in enumerate(self._contexts):
            for context in contexts:
                self._places[context].append(index)
        self._totals: dict[str, Counter[Outcome]] = {}
        self._right: dict[str, int] = {}
        self._queue: list[tuple[int, int, str, Outcome]] = []
        self._offer([index for index, now in enumerate(self._current) if now != self._wanted[index]])

    def best(self) -> Edit | None:
        while self._queue:
            loss, rank, context, outcome = heapq.heappop(self._queue)
            is_current = -loss == self._totals[context][outcome] - self._right[context]
            if is_current and self._has_evidence(edit := Edit(context, outcome, -loss), names_word=not rank):
                return edit
        return None

    def _has_evidence(self, edit: Edit, *, names_word: bool) -> bool:
        """An edit that generalises must mend several different words, and one that names its word must do so often."""
        places = self._places[edit.context]
        mended = {self._words[at] for at in places if self._current[at] != self._wanted[at] == edit.outcome}
        if names_word:
            # Once is enough to keep a word whole, or in a script with no capitals, where a cut is seldom a misprint.
            is_safe = all(
                _LETTERS.fullmatch(word) and (edit.outcome == "join" or not word.islower()) for word in mended
            )
            return is_safe or edit.gain >= _OFTEN
        # A short word often looks like two by chance, so it counts only for its own prefix and size.
        counted = [word for word in mended if edit.context.startswith("T ") or not _SHORT_WORD.fullmatch(word)]
        return len(counted) >= _SEVERAL and edit.gain > 1

    def apply(self, edit: Edit) -> None:
        changed = [index for index in self._places[edit.context] if self._current[index] != edit.outcome]
        for index in changed:
            mended = (edit.outcome == self._wanted[index]) - (self._current[index] == self._wanted[index])
            self._current[index] = edit.outcome
            for context in self._contexts[index]:
                if context in self._right:
                    self._right[context] += mended * self._counts[index]
        self._offer(changed)

    def _offer(self, indices: list[int]) -> None:
        """Queue the edits that these places' contexts now allow. Of equal gains, the most specific comes first."""
        ranks = {context: rank for index in indices for rank, context in enumerate(self._contexts[index])}
        for context, rank in ranks.items():
            if context not in self._totals:
                self._count(context)
            outcome, total = self._totals[context].most_common(1)[0]
            gain = total - self._right[context]
            if gain > 0:
                heapq.heappush(self._queue, (-gain, rank, context, outcome))

    def _count(self, context: str) -> None:
        self._totals[context] = Counter()
        self._right[context] = 0
        for index in self._places[context]:
            self._totals[context][self._wanted[index]] += self._counts[index]
            if self._current[index] == self._wanted[index]:
                self._right[context] += self._counts[index]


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
        edits=tuple(_choose_edits(seen)),
        contractions=_contractions(sentences),
        forms=tuple(sorted(common)),
        plain=_plain_words(sentences),
    )


def _plain_words(sentences: Sequence[Tokens]) -> tuple[str, ...]:
    """The commonest words that seldom have a capital, or a full stop after them, inside a sentence."""
    plain: Counter[str] = Counter()
    other: Counter[str] = Counter()
    for tokens in sentences:
        for index, (form, _, _) in enumerate(tokens):
            stopped = form.endswith(".") or (index + 3 < len(tokens) and tokens[index + 1].form == ".")
            is_name = index and not form.islower() and tokens[index - 1].form[0].isalnum()
            (other if stopped or is_name else plain)[folded(form.removesuffix("."))] += 1
    in_lower_case = {form for tokens in sentences for form, _, _ in tokens if form.islower() and form.isalpha()}
    found = [form for form, count in plain.most_common() if count > 1 and other[form] <= _RARELY * count]
    return tuple(sorted([form for form in found if form in in_lower_case and _is_plain(form)][:MOST_PLAIN]))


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
            # An abbreviation gives up its full stop at a sentence's end, which says nothing of other places.
            if place.tail != "." or index + 2 < len(found):
                yield place, boundaries.get(start + offset, "join")
        start += len(token.form)
        if (has_spacing or token.spaced) and index + 2 < len(found):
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
