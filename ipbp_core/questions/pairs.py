"""The two sets of word pairs that a question sets against each other. Finding them needs no model."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from ipbp_core.corpus.groups import Grouping, deal
from ipbp_core.corpus.matching import Matcher
from ipbp_core.corpus.pattern import Pattern
from ipbp_core.corpus.treebank import Treebank, read_treebank
from ipbp_core.errors import InputError, LimitError, counted
from ipbp_core.estimation.contrast import LookAlikes, PairIndex, owners_of
from ipbp_core.names import RARE_BELOW
from ipbp_core.options import AskOptions
from ipbp_core.questions.marked import read_marked
from ipbp_core.settings import Settings
from ipbp_core.text.sentences import Languages
from ipbp_core.training.preparing import sample

_MOST_PAIRS = 30_000


class Searched:
    """Some sentences, with what every question about them needs."""

    def __init__(self, treebank: Treebank) -> None:
        self.treebank = treebank
        self.examples = treebank.examples
        self.index = PairIndex(self.examples)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.examples, self.treebank.name)

    @cached_property
    def grouping(self) -> Grouping:
        return deal(self.examples)

    @cached_property
    def look_alikes(self) -> LookAlikes:
        return LookAlikes(self.examples, owners_of(self.examples))


@lru_cache(maxsize=2)
def _searched(whole: Treebank, limit: int | None, seed: int, most_words: int) -> Searched:
    """Its sample is that of a fit with the same limit and seed."""
    if not (kept := [example for example in whole.examples if len(example.words) <= most_words]):
        raise LimitError(f"Every sentence of {whole.name} has over {most_words:,} words, which IPBP_MAX_WORDS allows.")
    skipped = whole.skipped + len(whole.examples) - len(kept)
    return Searched(Treebank(whole.name, tuple(sample(kept, limit, seed)), skipped))


class WordPairs(NamedTuple):
    places: Int[np.ndarray, "pair column"]
    """Each pair's sentence, its first word and its second. Any other words of its match follow."""
    weights: Float[np.ndarray, " pair"]

    @classmethod
    def of(cls, places: np.ndarray) -> "WordPairs":
        return cls(places.astype(np.int64), np.ones(len(places)))

    @property
    def size(self) -> int:
        return len(self.weights)

    def among(self, chosen: np.ndarray) -> "WordPairs":
        return WordPairs(self.places[chosen], self.weights[chosen])

    def keys(self) -> Int[np.ndarray, " pair"]:
        keys: np.ndarray = self.places[:, :3] @ [1 << 40, 1 << 20, 1]
        return keys


@dataclass(frozen=True)
class PairSets:
    searched: Searched
    names: tuple[str, ...]
    """Of the words of `asked`, with the pair's two first."""
    asked: WordPairs
    others: WordPairs | None
    """What they are told from, if the user says."""
    seed: int
    notes: tuple[str, ...]

    @classmethod
    def of(cls, options: AskOptions, settings: Settings, languages: Languages) -> "PairSets":
        found = _by_marks(options, settings, languages) if options.pattern is None else _by_patterns(options, settings)
        if found.others is None or not (shared := np.isin(found.others.keys(), found.asked.keys())).any():
            return found
        note = f"The second set leaves out {counted(int(shared.sum()), 'pair')} that the first has too."
        return replace(found, others=found.others.among(~shared), notes=(*found.notes, note))

    @cached_property
    def contrast(self) -> tuple[WordPairs, WordPairs]:
        """The two sets as they are measured."""
        random = np.random.default_rng(self.seed)

        def bounded(pairs: WordPairs) -> WordPairs:
            return pairs.among(np.sort(random.choice(pairs.size, min(pairs.size, _MOST_PAIRS), replace=False)))

        first = bounded(self.asked)
        return self._matched(first, random) if self.others is None else (first, bounded(self.others))

    def _matched(self, first: WordPairs, random: np.random.Generator) -> tuple[WordPairs, WordPairs]:
        """Pairs are numbered with ROOT as their second word, so the columns are turned if it can be the first."""
        index, asked = self.searched.index, self.asked.places[:, :3]
        turned = [0, 1, 2] if asked[:, 1].all() else [0, 2, 1]
        if not asked[:, turned[1]].all():
            raise InputError(f"Both {self.names[0]} and {self.names[1]} can be ROOT. Give one of them [form].")
        both_ways = np.concatenate([asked, asked[:, [0, 2, 1]]])
        alike = self.searched.look_alikes.apart_from(index.numbers(*both_ways[both_ways[:, 1] > 0].T))
        one, other = alike.matched(index.numbers(*first.places[:, turned].T), random)
        return (
            WordPairs(index.places(one.numbers)[:, turned], one.weights),
            WordPairs(index.places(other.numbers)[:, turned], other.weights),
        )

    @property
    def coverage(self) -> float | None:
        if self.others is not None:
            return None
        return round(float(self.contrast[0].weights.sum()) / min(self.asked.size, _MOST_PAIRS), 4)

    def require_enough(self, first: WordPairs, second: WordPairs) -> None:
        """Of the two sets, or of what is left of them."""
        name, needed = self.searched.treebank.name, f"and an answer needs {RARE_BELOW}"
        if self.others is None and self.asked.size >= RARE_BELOW > min(second.size, round(first.weights.sum())):
            raise InputError(
                f"These pairs have only {counted(second.size, 'look-alike')} in {name}, {needed}. Compare them with "
                "a second set of your own, or give more sentences."
            )
        if (size := self.asked.size if self.others is None else first.size) < RARE_BELOW:
            raise InputError(
                f"There are too few matches: {name} has {counted(size, 'such pair')}, {needed}. Ask more widely, or "
                "give more sentences."
            )
        if second.size < RARE_BELOW:
            raise InputError(
                f"There are too few matches to compare with: the second set has {counted(second.size, 'pair')} of its "
                f"own in {name}, {needed}. Widen it, or give more sentences."
            )

    def remarks(self) -> list[str]:
        """What a reader must know beside the answer."""
        notes, searched = list(self.notes), self.searched
        if skipped := searched.treebank.skipped:
            notes.append(f"This leaves out {counted(skipped, 'faulty or overlong sentence')}.")
        if max(self.asked.size, self.others.size if self.others else 0) > _MOST_PAIRS:
            notes.append(f"A set is measured on a random {_MOST_PAIRS:,} of its pairs.")
        if self.others is None:
            if searched.look_alikes.untagged:
                notes.append("These sentences have no UPOS tags, so look-alikes are matched on their offset alone.")
        elif self.others.size:
            one, other = (np.abs(x.places[:, 1] - x.places[:, 2]).mean() for x in (self.asked, self.others))
            notes.append(
                "The two sets are not matched, so a head may tell them apart by distance or word class. Their words "
                f"stand {one:.1f} and {other:.1f} places apart on average."
            )
        return notes


def _by_patterns(options: AskOptions, settings: Settings) -> PairSets:
    texts = {"pattern": options.pattern, "second pattern": options.against}
    patterns = [Pattern.read(text, called) for called, text in texts.items() if text is not None]
    if len(patterns[0].names) < 2:
        raise InputError("The pattern names one word, and a question is about two. Add one, as in V -[obj]-> O.")
    pair = patterns[0].pair(options.pair or patterns[0].names[:2])
    patterns[-1].pair(pair)
    assert options.treebank is not None
    whole = read_treebank(options.treebank, settings, strict=options.strict, purpose="scoring")
    searched = _searched(whole, options.limit, options.seed, settings.max_words)
    names = (*pair, *(name for name in patterns[0].names if name not in pair))
    first, *second = found = [searched.matcher.find(each).required().distinct(*pair) for each in patterns]
    asked = WordPairs.of(np.stack([first.sentences, *map(first.of, names)], 1))
    others = next((WordPairs.of(np.stack([x.sentences, *map(x.of, pair)], 1)) for x in second), None)
    return PairSets(searched, names, asked, others, options.seed, tuple(note for x in found for note in x.notes))


def _by_marks(options: AskOptions, settings: Settings, languages: Languages) -> PairSets:
    marked = read_marked(options.marked, settings, languages)
    asked, *others = map(WordPairs.of, marked.sets)
    notes = ("A is the earlier marked word, and B is the later.", *marked.notes)
    return PairSets(Searched(marked.treebank), ("A", "B"), asked, next(iter(others), None), options.seed, notes)
