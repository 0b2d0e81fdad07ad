"""Reading word by word: each word's surprisal, and the tree of each prefix.

Surprisal is that of the text as it is written. The trees come from the words with spaces between them, as in a parse,
so that no piece holds a part of a later word.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from jaxtyping import Float

from ipbp_core.attention.alignment import PieceScores, piece_memberships
from ipbp_core.attention.language_model import LanguageModel
from ipbp_core.attention.prompts import Prompt
from ipbp_core.compute.passes import steps
from ipbp_core.corpus.annotation import Token, read_tokens, text_of
from ipbp_core.corpus.sentence import Tree, is_right_to_left, refuse_long
from ipbp_core.decoding.prefixes import PrefixParser, probabilities_of, stated
from ipbp_core.errors import InputError, LimitError
from ipbp_core.estimation.prefixes import waits
from ipbp_core.inference.given import Passage, require_causal
from ipbp_core.inference.parsing import text_notes
from ipbp_core.inference.runtime import Runtime
from ipbp_core.model_record import applied_note
from ipbp_core.names import LONGEST_PREFIX
from ipbp_core.results.reading import (
    PrefixArc,
    Prefixes,
    Reading,
    ReadText,
    ReadWord,
)
from ipbp_core.scores import AttentionScores

_DIGITS = 4


@dataclass(frozen=True)
class Trees:
    """What the study of prefixes gives to a reading."""

    parser: PrefixParser
    accuracy: str


def read(probe: str, runtime: Runtime, passages: Sequence[Passage], trees: Trees | None, *, progress: bool) -> Reading:
    require_causal(runtime.record.model)
    sentences = [sentence for passage in passages for sentence in passage.sentences]
    surprisals, found = _read(runtime.language_model(), passages, trees.parser if trees else None, progress=progress)
    notes = text_notes(sentences, runtime.record, None)
    if not trees:
        notes.append(
            f"The probe {probe} has no study of prefixes, so there is surprisal but no tree. To add it, run "
            "`ipbp study prefixes TREEBANK --attach PROBE`."
        )
    elif any(len(each.words) > LONGEST_PREFIX for each in sentences):
        notes.append(f"A sentence has trees only for its first {LONGEST_PREFIX} words, and surprisal for all.")
    columns = [passage.columns for passage in passages for _ in passage.sentences]
    texts = []
    for index, (sentence, own) in enumerate(zip(sentences, surprisals, strict=True)):
        prefixes, moved = found.get(index, ((), []))
        words = [
            ReadWord(id=at + 1, form=form, surprisal=bits, pieces=pieces, moved=moved[at] if at < len(moved) else None)
            for at, (form, (bits, pieces)) in enumerate(zip(sentence.words, own, strict=True))
        ]
        backward = is_right_to_left(sentence.words)
        texts.append(ReadText(words=tuple(words), prefixes=prefixes, right_to_left=backward, columns=columns[index]))
    applied = [applied_note(runtime.record.model, runtime.applied_to)] if runtime.applied_to else []
    accuracy = trees.accuracy if trees else None
    return runtime.marked(Reading(sentences=tuple(texts), probe=probe, accuracy=accuracy, notes=(*applied, *notes)))


def _read(
    model: LanguageModel, passages: Sequence[Passage], parser: PrefixParser | None, *, progress: bool
) -> tuple[list[list[tuple[float, int]]], dict[int, tuple[Prefixes, list[float]]]]:
    """For each sentence, its words' bits and numbers of pieces, and what `_prefixes` gives.

    The written texts and the spaced words share their batches, and the same pieces are run only once.
    """
    written = [as_written(model, each) for each in passages]
    sentences = [sentence for passage in passages for sentence in passage.sentences]
    spaced = [model.align(each.words[:LONGEST_PREFIX]) for each in sentences if parser]
    with_ids: defaultdict[tuple[int, ...], list[int]] = defaultdict(list)
    for index, alignment in enumerate(spaced):
        with_ids[alignment.ids].append(index)
    prompts = list(({ids: Prompt(ids, (), ()) for ids in with_ids} | {x.ids: x for x, _ in written}).values())
    batches = [[prompts[at] for at in batch] for batch in model.prompt_batches(prompts)]
    nats, found = {}, {}
    for step in steps("Reading", [sum(len(x.ids) for x in each) for each in batches], (), (), show=progress):
        prediction, tables = model.predict_with_scores(batches[step])
        for prompt, own, table in zip(batches[step], prediction.log_probabilities(), tables, strict=True):
            nats[prompt.ids] = own.tolist()
            for index in with_ids[prompt.ids]:
                assert parser
                [members] = piece_memberships([spaced[index]], model.device)
                scores = PieceScores(members=members, causal=True, **table).by_word(parser.estimates.pieces)
                found[index] = _prefixes(parser, scores)
    surprisals = []
    for passage, (prompt, owners) in zip(passages, written, strict=True):
        size = sum(len(each.words) for each in passage.sentences)
        bits = np.bincount(owners, nats[prompt.ids], size) / -math.log(2) + 0.0
        words = zip(bits.round(_DIGITS + 2).tolist(), np.bincount(owners, None, size).tolist(), strict=True)
        surprisals += [[next(words) for _ in sentence.words] for sentence in passage.sentences]
    return surprisals, found


def as_written(model: LanguageModel, passage: Passage) -> tuple[Prompt, list[int]]:
    """The prompt that predicts each piece, and the index of the word in which each begins.

    Of a multiword token that is its first word. The token that stands for ROOT comes before the first piece.
    """
    refuse_long(passage.sentences, model.too_long)
    tokens: list[Token] = [x for each in passage.sentences for x in read_tokens(each.conllu, each.words)]
    starts = list(accumulate((len(token.form) + token.spaced for token in tokens), initial=0))[:-1]
    first_words = list(accumulate((len(token.words) for token in tokens), initial=0))
    ids, letters = model.letters(text_of(tokens))
    own = {position: letter for position, letter in enumerate(letters) if letter is not None}
    place = passage.sentences[0].place
    if not own:
        raise InputError(f"{place} cannot be read: the model's tokenizer keeps nothing of it.")
    if len(ids) > model.max_pieces:
        raise LimitError(
            f"{place} is too long: it has {len(ids):,} subword pieces, and {model.max_pieces:,} are allowed. "
            "Shorten it."
        )
    prompt = Prompt(ids, tuple(at - 1 for at in own), tuple(ids[at] for at in own))
    return prompt, [first_words[bisect_right(starts, letter) - 1] for letter in own.values()]


def _prefixes(parser: PrefixParser, scores: AttentionScores) -> tuple[Prefixes, list[float]]:
    """Each prefix's tree, and how far its last word moved the probabilities."""
    viewed = parser.estimates.view(scores)
    found = parser.parse([viewed[:size, :size] for size in range(2, len(viewed) + 1)])
    tables = probabilities_of(found, parser.estimates.temperature)
    prefixes: list[tuple[PrefixArc, ...]] = [()]
    for prefix, table in zip(found, tables, strict=True):
        prefixes.append(_arcs(prefix.tree, stated(prefix.tree, table), prefixes[-1]))
    return tuple(prefixes[1:]), [0.0, *map(_moved, tables, tables[1:])]


def _arcs(tree: Tree, probabilities: Float[np.ndarray, " word"], before: Sequence[PrefixArc]) -> tuple[PrefixArc, ...]:
    def is_revised(at: int, head: int | None, label: str) -> bool:
        if at == len(before):
            return False
        was = before[at]
        return head not in (None, len(tree.labels)) if was.head is None else (head, label) != (was.head, was.deprel)

    heads = [None if waiting else governor for governor, waiting in zip(tree.governors, waits(tree), strict=True)]
    arcs = zip(heads, tree.labels, probabilities.round(_DIGITS).tolist(), strict=True)
    return tuple(
        PrefixArc(head=head, deprel=label, probability=probability, revised=is_revised(at, head, label))
        for at, (head, label, probability) in enumerate(arcs)
    )


def _moved(before: Float[np.ndarray, "word choice"], after: Float[np.ndarray, "word choice"]) -> float:
    """To wait was to choose the new word or a later one."""
    same_choices = np.hstack([after[:-1, :-2], after[:-1, -2:].sum(1, keepdims=True)])
    return round(float(np.abs(same_choices - before).sum() / 2), _DIGITS)
