"""Finding a pattern's matches in trees.

All sentences are searched at once. A table of partial matches gains one word at a time, by the join that gives the
fewest rows. A join's size is known before it is made, so a pattern that asks too much is refused before it is tried.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import permutations
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from jaxtyping import Bool, Int

from ipbp_core.corpus.annotation import Tag
from ipbp_core.corpus.pattern import (
    ENTITY,
    LABEL,
    LABEL_PARTS,
    Agreement,
    Block,
    Condition,
    Distance,
    Edge,
    Node,
    Pattern,
    PatternError,
    Relation,
    Value,
)
from ipbp_core.corpus.treebank import Example
from ipbp_core.errors import InputError, LimitError, first_few, quoted
from ipbp_core.pausing import pause

MOST_STEPS = 60_000_000
"""A step is one word of one partial match, tried or checked."""
_EXPRESSION_SECONDS = 2.0
_NO_TAG = Tag("_", "_", "_")
_NAMED_VALUES = 18

Places = Int[np.ndarray, " row"]
"""Words by their place among all the words, where each sentence starts with its ROOT."""


@dataclass(frozen=True)
class Matches:
    """In the order of their sentences, and then of their words."""

    pattern: Pattern
    treebank: str
    sentences: Int[np.ndarray, " match"]
    """Indices into the sentences that were searched."""
    words: Int[np.ndarray, "match name"]
    """For each of the pattern's `names`. Words count from 1, and 0 is ROOT."""
    notes: tuple[str, ...]
    """What the pattern names and the treebank lacks, which may be a slip."""

    def __len__(self) -> int:
        return len(self.sentences)

    def __iter__(self) -> Iterator[tuple[int, dict[str, int]]]:
        """Each match's sentence, and its words by name."""
        for sentence, words in zip(self.sentences, self.words, strict=True):
            yield int(sentence), dict(zip(self.pattern.names, words.tolist(), strict=True))

    def distinct(self, *names: str) -> "Matches":
        """The first match for each different choice of these words."""
        keys = self.sentences.astype(np.int64)
        for name in names:
            keys = np.unique(keys * (self.words.max(initial=0) + 1) + self.of(name), return_inverse=True)[1]
        first = np.unique(keys, return_index=True)[1]
        return Matches(self.pattern, self.treebank, self.sentences[first], self.words[first], self.notes)

    def of(self, name: str) -> Int[np.ndarray, " match"]:
        self.pattern.require_name(name)
        return self.words[:, self.pattern.names.index(name)]

    def required(self) -> "Matches":
        """These, if there are any."""
        if not len(self):
            nothing = f"The {self.pattern.called} matches nothing in {self.treebank}."
            raise InputError(" ".join([nothing, *self.notes, "Take out a clause, or search another treebank."]))
        return self


class _Column(NamedTuple):
    """One feature of all words."""

    values: list[str]
    """Each once. The first is empty, and stands for a word without the feature."""
    codes: Int[np.ndarray, " place"]

    @classmethod
    def of(cls, values: Sequence[str]) -> "_Column":
        codes = {value: code for code, value in enumerate(dict.fromkeys(["", *values]))}
        return cls(list(codes), np.fromiter(map(codes.__getitem__, values), np.int32, len(values)))

    def recoded(self, values: Sequence[str]) -> "_Column":
        """With another value in the place of each."""
        new = _Column.of(values)
        return _Column(new.values, new.codes[self.codes])


class Matcher:
    """Some sentences, ready to be searched by any number of patterns and threads."""

    def __init__(self, examples: Sequence[Example], name: str = "the treebank") -> None:
        self.name = name
        self._examples = examples
        sizes = [len(example.words) + 1 for example in examples]
        self.roots = np.cumsum([0, *sizes], dtype=np.int32)[:-1]
        self.sentence_of = np.repeat(np.arange(len(examples), dtype=np.int32), sizes)
        self.places = np.arange(len(self.sentence_of), dtype=np.int32)
        governors = np.array([each for example in examples for each in (0, *example.tree.governors)], np.int32)
        self.governors = governors + self.roots[self.sentence_of]
        """A ROOT is its own."""
        self.is_word = self.governors != self.places
        self._columns: dict[str, _Column] = {}

    def find(self, pattern: Pattern) -> Matches:
        """If there is none because the sentences lack a feature or a value that it needs, that is a `PatternError`."""
        search = _Search(self, pattern)
        table = search.extended(_Table(np.arange(len(self.roots)), self.sentence_of[self.roots], {}), pattern.wanted)
        for block in pattern.filters:
            numbered = table._replace(origins=np.arange(len(table.origins)))
            table = table.among(np.isin(numbered.origins, search.extended(numbered, block).origins) != block.negated)
        if not len(table.origins) and search.needed:
            raise search.needed[0]
        words = np.stack([table.words[name] - self.roots[table.sentences] for name in pattern.names], 1)
        order = np.lexsort([*words.T[::-1], table.sentences])
        return Matches(pattern, self.name, table.sentences[order], words[order], tuple(dict.fromkeys(search.notes)))

    def column(self, feature: str) -> _Column:
        if feature not in self._columns:
            column = self._column(feature)
            if len(column.values) == 1:  # or names that nothing has would fill the memory
                return column
            self._columns[feature] = column
        return self._columns[feature]

    def _column(self, feature: str) -> _Column:
        if feature == "form":
            return _Column.of([form for example in self._examples for form in ("", *example.words)])
        if feature == LABEL:
            return _Column.of([label for example in self._examples for label in ("", *example.tree.labels)])
        if feature in LABEL_PARTS:
            labels = self.column(LABEL)
            return labels.recoded([_parts_of(label)[LABEL_PARTS.index(feature)] for label in labels.values])
        if feature == ENTITY:
            return _Column.of([ENTITY if x else "" for x in np.isin(self.places, self.coreferent // len(self.places))])
        if feature in ("lemma", "upos"):
            given = _Column.of([getattr(tag, feature) for tag in self._tags])
            return given.recoded(["" if value == "_" else normalize("NFC", value) for value in given.values])
        cells, features = self._features
        return cells.recoded([each.get(feature, "") for each in features])

    @cached_property
    def _tags(self) -> list[Tag]:
        return [tag for x in self._examples for tag in (_NO_TAG, *(x.tags or [_NO_TAG] * len(x.words)))]

    @cached_property
    def _features(self) -> tuple[_Column, list[dict[str, str]]]:
        """The cells of FEATS, and what each holds. Grew writes `Number[psor]` as `Number__psor`."""
        cells = _Column.of([tag.features for tag in self._tags])
        parted = ([part.partition("=") for part in cell.split("|")] for cell in cells.values)
        return cells, [{x.replace("[", "__").rstrip("]"): value for x, _, value in each if value} for each in parted]

    def feature_names(self) -> list[str]:
        own = [name for name in ("form", "lemma", "upos", ENTITY) if len(self.column(name).values) > 1]
        return [*own, *sorted(set().union(*self._features[1]))]

    @cached_property
    def coreferent(self) -> Int[np.ndarray, " pair"]:
        """Words that head two mentions of one entity, each pair as one number. A word can head several entities."""
        numbers = [
            (root + one) * len(self.places) + root + other
            for root, example in zip(self.roots.tolist(), self._examples, strict=True)
            for heads in example.entities
            for one, other in permutations(heads, 2)
        ]
        return np.array(numbers, np.int64)


def _parts_of(label: str) -> tuple[str, str, str]:
    surface, _, deep = label.partition("@")
    base, _, subtype = surface.partition(":")
    return base, subtype, deep


class _Table(NamedTuple):
    """Partial matches."""

    origins: Int[np.ndarray, " row"]
    """The row of the first table that each grew from."""
    sentences: Int[np.ndarray, " row"]
    words: dict[str, Places]

    def among(self, rows: np.ndarray) -> "_Table":
        return _Table(self.origins[rows], self.sentences[rows], {name: x[rows] for name, x in self.words.items()})


class _Join(NamedTuple):
    """One way to give every row one more word: each candidate whose key is the row's."""

    name: str
    candidates: Places
    their_keys: np.ndarray
    row_keys: np.ndarray
    sizes: Int[np.ndarray, " row"]

    def made(self, table: _Table) -> _Table:
        order = np.argsort(self.their_keys, kind="stable")
        shifts = np.searchsorted(self.their_keys[order], self.row_keys) - (self.sizes.cumsum() - self.sizes)
        grown = table.among(np.arange(len(self.sizes), dtype=np.int32).repeat(self.sizes))
        new = self.candidates[order][shifts.repeat(self.sizes) + np.arange(len(grown.origins))]
        return grown._replace(words=grown.words | {self.name: new})


class _Search:
    def __init__(self, trees: Matcher, pattern: Pattern) -> None:
        self._trees = trees
        self._called = pattern.called
        self._steps = 0
        self._seconds = _EXPRESSION_SECONDS
        self.notes: list[str] = []
        self.needed: list[PatternError] = []
        """What the sentences lack, and a match must have."""

    def _spend(self, steps: int) -> None:
        pause()
        self._steps += steps
        if self._steps > MOST_STEPS:
            raise LimitError(
                f"The {self._called} would take too long on {self._trees.name}: it needs over {MOST_STEPS:,} steps. "
                "Tie its words to each other with arcs, or narrow them down with features."
            )

    def extended(self, table: _Table, block: Block) -> _Table:
        """Every way in which a row can take the block's words, and meet all of its clauses."""
        trees = self._trees
        governing = {x.first for x in block.relations if isinstance(x, Edge) and not x.remote}
        governing |= {node.name for node in block.nodes if node.by_dependent}
        allowed = {name: trees.is_word | (name in governing) for name in block.names}
        for node in block.nodes:
            fitting = self._fitting(node, needed=not block.negated)
            if node.name in allowed:
                allowed[node.name] &= fitting
            else:
                self._spend(len(table.origins))
                table = table.among(fitting[table.words[node.name]])
        for condition in (each for x in block.relations if isinstance(x, Agreement) for each in x.features):
            self._meeting(condition, needed=not block.negated)

        waiting = list(block.relations)
        while True:
            for relation in [x for x in waiting if {x.first, x.second} <= table.words.keys()]:
                waiting.remove(relation)
                self._spend(len(table.origins))
                table = table.among(self._holds(relation, table.words[relation.first], table.words[relation.second]))
            if not allowed:
                return table
            joins = (each for name, mask in allowed.items() for each in self._joins(table, name, mask, waiting))
            join = min(joins, key=lambda each: int(each.sizes.sum()))
            self._spend(int(join.sizes.sum()) * (len(table.words) + 2))
            del allowed[join.name]
            others, table = list(table.words), join.made(table)
            new = table.words[join.name]
            apart = [trees.sentence_of[new] == table.sentences, *(new != table.words[name] for name in others)]
            table = table.among(np.all(apart, axis=0))

    def _joins(self, table: _Table, name: str, mask: np.ndarray, waiting: Sequence[Relation]) -> Iterator[_Join]:
        trees = self._trees
        candidates = trees.places[mask]
        keys = [(trees.sentence_of[candidates], table.sentences)]
        for relation in waiting:
            is_first = name == relation.first
            other = table.words.get(relation.second if is_first else relation.first)
            if other is None or name not in (relation.first, relation.second):
                continue
            if isinstance(relation, Edge) and not relation.remote:
                keys.append((candidates, trees.governors[other]) if is_first else (trees.governors[candidates], other))
            elif isinstance(relation, Distance) and relation.signed and relation.least == relation.most:
                place = other - relation.least if is_first else other + relation.least
                keys.append((candidates, place.clip(0, len(mask) - 1)))
        for theirs, own in keys:
            self._spend(len(own))
            yield _Join(name, candidates, theirs, own, np.bincount(theirs, minlength=len(mask))[own])

    def _holds(self, relation: Relation, first: Places, second: Places) -> Bool[np.ndarray, " row"]:
        trees = self._trees
        if isinstance(relation, Distance):
            distance = second - first if relation.signed else abs(second - first)
            holds = (relation.least <= distance) & (distance <= relation.most)
        elif isinstance(relation, Edge):
            above = trees.governors[second]
            holds = above == first
            while relation.remote and trees.is_word[above].any():
                self._spend(len(above) // 4)
                above = trees.governors[above]
                holds |= above == first
        else:
            one, other = (trees.column(condition.feature) for condition in relation.features)
            if relation.features[0].feature == ENTITY:
                equal = np.isin(first.astype(np.int64) * len(trees.places) + second, trees.coreferent)
                equal |= first == second
            else:
                codes = {value: code for code, value in enumerate(one.values)}
                equal = one.codes[first] == np.array([codes.get(x, -1) for x in other.values])[other.codes[second]]
            holds = (one.codes[first] > 0) & (other.codes[second] > 0) & (equal != relation.negated)
        return np.asarray(holds)

    def _fitting(self, node: Node, *, needed: bool) -> Bool[np.ndarray, " place"]:
        trees = self._trees
        fitting = np.zeros(len(trees.places), bool)
        for choice in node.choices:
            met = [self._meeting(condition, needed=needed and len(node.choices) == 1) for condition in choice]
            fitting |= np.all(met, axis=0)
        return np.isin(trees.places, trees.governors[fitting & trees.is_word]) if node.by_dependent else fitting

    def _meeting(self, condition: Condition, *, needed: bool) -> Bool[np.ndarray, " place"]:
        column = self._trees.column(condition.feature)
        present = np.arange(len(column.values)) > 0
        if not present.any():
            lack = PatternError(condition.spot, self._no_feature(condition.feature))
            self._lacks(lack, needed=needed and bool(condition.values or not condition.negated))
        if not condition.values:
            return np.take(present != condition.negated, column.codes)
        named = [self._named(value, column.values) & present for value in condition.values]
        for value, found in zip(condition.values, named, strict=True):
            if present.any() and not found.any():
                lack = PatternError(value.spot, self._no_value(condition.feature, value, column))
                self._lacks(lack, needed=needed and not condition.negated and not np.any(named))
        return np.take(present & (np.any(named, axis=0) != condition.negated), column.codes)

    def _named(self, value: Value, values: Sequence[str]) -> Bool[np.ndarray, " value"]:
        if value.expression is None:
            return np.array([each == value.text for each in values])
        end = time.thread_time() + self._seconds
        found = []
        try:
            for each in values:
                self._seconds = end - time.thread_time()
                if self._seconds <= 0:
                    raise TimeoutError
                found.append(bool(value.expression.fullmatch(each, timeout=self._seconds)))
        except TimeoutError:
            raise PatternError(value.spot, "this regular expression takes too long. Write a simpler one.") from None
        return np.array(found)

    def _lacks(self, lack: PatternError, *, needed: bool) -> None:
        self.notes.append(str(lack))
        if needed:
            self.needed.append(lack)

    def _no_feature(self, feature: str) -> str:
        name = self._trees.name
        if feature == ENTITY:
            return f"{name} marks no coreference. That needs Entity= in its last column, as GUM and CorefUD have."
        if feature.lower() == "xpos":
            return "a pattern cannot read xpos. Use upos and the features instead."
        if feature in (LABEL, *LABEL_PARTS):
            return f"no label in {name} has that part."
        known = self._trees.feature_names()
        return f"{name} has no feature {feature}. {_advice(feature, known) or f'It has {first_few(known, 40)}.'}"

    def _no_value(self, feature: str, value: Value, column: _Column) -> str:
        name, known = self._trees.name, column.values[1:]
        what = "the label" if feature in (LABEL, *LABEL_PARTS) else feature
        if feature == LABEL and any(label.startswith(f"{value.text}:") for label in known):
            return f"{name} has {value.text} only with a subtype. Write 1={value.text} to take any."
        few = f"It has {', '.join(sorted(known))}." if len(known) <= _NAMED_VALUES else ""
        advice = "" if feature in ("form", "lemma") else _advice(value.text, known) or few
        return f"no word in {name} has {what} {quoted(value.text)}. {advice}".strip()


def _advice(given: str, known: Sequence[str]) -> str:
    by_lower_case = {each.lower(): each for each in known}
    close = get_close_matches(given.lower(), by_lower_case, 1, 0.75)
    return f"Did you mean {by_lower_case[close[0]]}?" if close else ""
