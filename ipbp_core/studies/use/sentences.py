"""What is predicted and what is cut in each sentence: its arcs by label, and pairs that match them."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ipbp_core.attention.alignment import Alignment
from ipbp_core.attention.prompts import Prompt, WordPair, masked_prompt, next_piece_prompt
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example

if TYPE_CHECKING:
    from ipbp_core.attention.language_model import LanguageModel

_MASKED_SHARE = 0.15


@dataclass(frozen=True)
class CutSentence:
    """Labels are given by their index."""

    seed: int
    """It follows from the words, so that nothing random depends on what else is studied."""
    words: int
    alignment: Alignment
    prompt: Prompt
    arcs: dict[int, list[WordPair]]
    matched: dict[int, list[WordPair]]

    @classmethod
    def of(cls, example: Example, labels: Sequence[str], model: LanguageModel, seed: int) -> CutSentence:
        rng = random.Random(repr((seed, example.words)))
        own_seed = rng.getrandbits(62)
        alignment = model.align(example.words)
        prompt = next_piece_prompt(alignment) if model.causal else _with_words_masked(alignment, model.mask_id, rng)
        by_label: dict[str, list[WordPair]] = {}
        for word, (governor, label) in enumerate(zip(example.tree.governors, example.tree.labels, strict=True), 1):
            by_label.setdefault(label, []).append((word, governor))
        matched = {label: matched_pairs(arcs, example.tree, rng) for label, arcs in by_label.items()}
        return cls(
            own_seed,
            len(example.words),
            alignment,
            prompt,
            {index: by_label[label] for index, label in enumerate(labels) if label in by_label},
            {index: matched[label] for index, label in enumerate(labels) if matched.get(label)},
        )


def _with_words_masked(alignment: Alignment, mask_id: int, rng: random.Random) -> Prompt:
    words = alignment.positions[1:]
    chosen = rng.sample(words, max(1, round(_MASKED_SHARE * len(words))))
    hidden = {position for word in chosen for position in word}
    return masked_prompt(alignment, hidden, hidden, mask_id)


def matched_pairs(arcs: Sequence[WordPair], tree: Tree, rng: random.Random) -> list[WordPair]:
    """For each arc, another pair at the same signed offset that is not an arc either way, if there is one left.

    The arc to ROOT has no offset, so it is matched by another word with ROOT.
    """
    words = range(1, len(tree.governors) + 1)
    taken = {frozenset(pair) for pair in enumerate(tree.governors, 1)}
    found = []
    for dependent, governor in arcs:
        offset = governor - dependent
        offered = [(x, x + offset) for x in words if x + offset in words] if governor else [(x, 0) for x in words]
        if free := [pair for pair in offered if frozenset(pair) not in taken]:
            found.append(rng.choice(free))
            taken.add(frozenset(found[-1]))
    return found
