"""A relation's instances in a treebank, and their counterparts under each control task."""

import random
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from ipbp_core.corpus.sentence import base_label
from ipbp_core.corpus.treebank import Example
from ipbp_core.names import COREF, SetName
from ipbp_core.studies.controls.substitutes import Forms, GrammarChecker, Strangers

_CLAUSES = {"ccomp", "xcomp", "csubj", "advcl", "acl", "parataxis"}
_OFFSETS = (-5, -4, -3, -2, -1, 1, 2, 3, 4, 5)
_CHECKED_FORMS = 4


@dataclass(frozen=True, slots=True)
class Instance:
    """Words count from 1. Under `rlm` and `rand`, `dependent` is the control's target."""

    relation: str
    set: SetName
    sentence: int
    words: tuple[str, ...]
    governor: int
    dependent: int
    slices: tuple[int, int, int]
    """The real instance's length, clauses and distance, as indices into `SLICES`."""


def real_instances(example: Example, sentence: int, relation: str) -> Iterator[Instance]:
    """A relation with no subtype takes in all its subtypes."""
    tree = example.tree
    if relation == COREF:
        pairs = [pair for heads in example.entities for pair in pairwise(heads)]
    else:
        arcs = enumerate(zip(tree.governors, tree.labels, strict=True), 1)
        pairs = [(head, word) for word, (head, label) in arcs if head and relation in (label, base_label(label))]
    # A sentence has one clause, and one more for each clausal arc or conjoined verb.
    clauses = 1 + sum(
        label in _CLAUSES or (label == "conj" and tag.upos in ("VERB", "AUX"))
        for label, tag in zip(tree.without_subtypes().labels, example.tags, strict=True)
    )
    for governor, dependent in pairs:
        length = bisect_left((19, 30), len(example.words))
        distance = bisect_left((2, 5), abs(governor - dependent))
        slices = (length, 3 + bisect_left((1, 2), clauses), 6 + distance)
        yield Instance(relation, "real", sentence, example.words, governor, dependent, slices)


@dataclass(frozen=True)
class ControlTasks:
    forms: Forms
    strangers: Strangers
    checker: GrammarChecker | None
    seed: int

    def instances(self, example: Example, sentence: int, relation: str, sets: Sequence[SetName]) -> Iterator[Instance]:
        """Each real instance, followed by those of its counterparts in `sets` that can be made."""
        makers = {"rws": self._rws, "rlm": self._rlm, "rand": self._rand, "uncommon": self._uncommon}
        for real in real_instances(example, sentence, relation):
            yield real
            for name in sets:
                # Seeded by the instance, so that its controls do not depend on what else is studied.
                rng = random.Random(repr((self.seed, name, real.words, real.governor, real.dependent)))
                if name != "real" and (made := makers[name](real, example, rng)):
                    yield replace(made, set=name)

    def _rws(self, real: Instance, example: Example, rng: random.Random) -> Instance | None:
        """The governor or the dependent becomes a form of itself in another part of speech."""
        choices: list[Instance] = []
        for word in rng.sample([real.governor, real.dependent], 2):
            forms = self.forms.of(real.words[word - 1], example.tags[word - 1])
            choices += [
                _with_word(real, word, form) for form in rng.sample(forms, min(len(forms), _CHECKED_FORMS // 2))
            ]
        return next(
            (each for each in choices if not self.checker or self.checker.worsens(real.words, each.words)), None
        )

    def _rlm(self, real: Instance, example: Example, rng: random.Random) -> Instance | None:
        """The dependent becomes a random word that has no arc or coreference link with the governor."""
        governors = example.tree.governors
        linked = {real.governor, governors[real.governor - 1]}
        linked |= {word for heads in example.entities if real.governor in heads for word in heads}
        free = [word for word, head in enumerate(governors, 1) if head != real.governor and word not in linked]
        return replace(real, dependent=rng.choice(free)) if free else None

    def _rand(self, real: Instance, example: Example, rng: random.Random) -> Instance | None:
        """Each governor's word type has one fixed rule: the first word, the last, or an offset that wraps around."""
        of_type = random.Random(repr((self.seed, real.words[real.governor - 1].lower())))
        others = [word for word in range(1, len(real.words) + 1) if word != real.governor]
        offset = of_type.choice(_OFFSETS)
        place = of_type.choice([0, -1, real.governor - 1 + offset - (offset > 0)])
        return replace(real, dependent=others[place % len(others)])

    def _uncommon(self, real: Instance, example: Example, rng: random.Random) -> Instance | None:
        """The dependent becomes a word of its kind that is seldom seen with the governor."""
        word = real.dependent - 1
        governor = real.words[real.governor - 1]
        other = self.strangers.draw(real.words[word], example.tags[word], governor, rng)
        return _with_word(real, real.dependent, other) if other else None


def _with_word(instance: Instance, word: int, form: str) -> Instance:
    old = instance.words[word - 1]
    if old[:1].isupper() and (word == 1 or len(old) > 1):
        form = form[:1].upper() + form[1:]
    return replace(instance, words=(*instance.words[: word - 1], form, *instance.words[word:]))
