"""Tracing a minimal pair: which head, at which word, reads which word, and how much of the margin that carries.

A head's output at position i is Σ_j A(i, j)·v(j), so its attribution splits exactly into the flows
A(i, j)·⟨∂margin/∂output(i), v(j) − m⟩, where m is its mean output. One backward pass gives them all. The margin is that
of the first word at which the two sentences differ.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate

import torch
from jaxtyping import Float, Int
from pydantic import TypeAdapter
from torch import Tensor
from torch.nn.functional import one_hot
from torch.nn.utils.rnn import pad_sequence

from ipbp_core.attention.capture import Edit, FlowsOff, shares_of
from ipbp_core.attention.language_model import LanguageModel
from ipbp_core.attention.prompts import Prompt, shared_start
from ipbp_core.corpus.annotation import read_tokens, text_of
from ipbp_core.corpus.sentence import Sentence, refuse_long
from ipbp_core.errors import InputError, LimitError, quoted
from ipbp_core.head_ids import Head
from ipbp_core.inference.interventions import changed_log_probabilities, margin, output_gradients
from ipbp_core.options import FlowId, TraceOptions
from ipbp_core.results.trace import Flow, Trace

_DIGITS = 6
_MOST_PIECES = 512
"""Over all of a pair's prompts. A trace holds heads × pieces² flows, and an encoder has a prompt for each piece."""

_SAMPLE_MEANS = (
    "Flows are measured from each head's mean output over the few sample sentences that come with IPBP, since the "
    "probe holds no means for this model. A new fit on the model keeps those of its treebank."
)

PlacedFlow = tuple[int, int, int]
"""A head's place, the word at which it reads, and the word that it reads."""


_FLOWS = TypeAdapter(tuple[Flow, ...])


@dataclass(frozen=True)
class _Pieces:
    """A sentence as it is written, in the model's pieces."""

    words: tuple[str, ...]
    ids: tuple[int, ...]
    owners: tuple[int, ...]
    """The word in which each piece begins, or 0 for a special token. Of a multiword token, that is its first word."""
    written: dict[int, str]
    """The text from each token's first word up to the next token."""

    @classmethod
    def of(cls, sentence: Sentence, model: LanguageModel) -> _Pieces:
        refuse_long([sentence], model.too_long)
        tokens = read_tokens(sentence.conllu, sentence.words)
        texts = [f"{token.form} " if token.spaced else token.form for token in tokens]
        starts = list(accumulate(map(len, texts), initial=0))[:-1]
        numbers = list(accumulate((len(token.words) for token in tokens), initial=1))[:-1]
        ids, letters = model.letters(text_of(tokens))
        owners = tuple(0 if at is None else numbers[bisect_right(starts, at) - 1] for at in letters)
        return cls(sentence.words, ids, owners, dict(zip(numbers, texts, strict=True)))

    def word_start(self, position: int) -> int:
        owner = self.owners[position] if position < len(self.owners) else 0
        return self.owners.index(owner) if owner else position

    def word_end(self, position: int) -> int:
        """Where the next word's pieces start. Past the last word, it is `position` itself."""
        owner = self.owners[position] if position < len(self.owners) else 0
        return position + self.owners[position:].count(owner) if owner else position

    def text(self, start: int, end: int) -> str:
        """That of the words which these pieces cover."""
        beyond = (self.owners[end] if end < len(self.owners) else 0) or len(self.words) + 1
        return "".join(text for word, text in self.written.items() if self.owners[start] <= word < beyond).strip()


@dataclass(frozen=True)
class Question:
    """A prompt, and how its predictions enter a pair's margin."""

    prompt: Prompt
    signs: tuple[float, ...]
    owners: tuple[int, ...]
    """The word at each of its positions."""


@dataclass(frozen=True)
class TracedPair:
    """What the model is asked in order to choose between the good word and the bad one, in the good sentence."""

    words: tuple[str, ...]
    word: int
    compared: tuple[str, str]
    questions: tuple[Question, ...]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, good_sentence: Sentence, bad_sentence: Sentence, model: LanguageModel) -> TracedPair:
        good, bad = _Pieces.of(good_sentence, model), _Pieces.of(bad_sentence, model)
        start, good_end, bad_end, notes = _first_difference(good, bad, causal=model.causal)
        word = good.owners[start]
        # The bad word takes the good one's place, so what follows it in the bad sentence plays no part.
        swapped = (*good.ids[:start], *bad.ids[start:bad_end], *good.ids[good_end:])
        own = (min(word + at - bad.owners[start], len(good.words)) for at in bad.owners[start:bad_end])
        swapped_owners = (*good.owners[:start], *own, *good.owners[good_end:])
        # An encoder sees the pieces with which both words end. With the "n't" of "hasn't" masked too, it often guesses.
        ending = shared_start(good.ids[start + 1 : good_end][::-1], bad.ids[start + 1 : bad_end][::-1])
        shown = 0 if model.causal else ending
        sides = ((good.ids, good.owners, good_end - shown, 1.0), (swapped, swapped_owners, bad_end - shown, -1.0))
        asked = [
            Question(prompt, (sign,) * len(prompt.positions), owners[: len(prompt.ids)])
            for ids, owners, end, sign in sides
            for prompt in model.span_prompts(ids, range(start, end))
        ]
        compared = (good.text(start, good_end), bad.text(start, bad_end))
        if swapped != bad.ids:
            notes.append(f"The sentences also differ after {quoted(compared[0])}. Only their first difference counts.")
        if model.causal and start == 1:
            notes.append(
                "The sentences differ at their first word, which a causal model predicts before it has read any. "
                "Let them start alike, and differ at the word that has to agree."
            )
        pair = cls(good.words, word, compared, _merged(asked, causal=model.causal), tuple(notes))
        if pair.pieces > _MOST_PIECES:
            raise LimitError(
                f"Tracing this pair would send {pair.pieces:,} subword pieces through the model, and {_MOST_PIECES} "
                "are allowed. Shorten the sentences, or the word at which they differ."
            )
        return pair

    @property
    def pieces(self) -> int:
        return sum(len(each.prompt.ids) for each in self.questions)

    def readings(self, *, causal: bool) -> set[tuple[int, int]]:
        """Each query and key that a flow can have."""
        return {
            (query, key)
            for owners in {each.owners for each in self.questions}
            for position, query in enumerate(owners[1:], 2)
            for key in (owners[:position] if causal else owners)
        }


def _first_difference(good: _Pieces, bad: _Pieces, *, causal: bool) -> tuple[int, int, int, list[str]]:
    """The position at which the first word that differs starts, where it ends in each sentence, and any notes."""
    if good.ids == bad.ids:
        cause = "" if good.words == bad.words else " to the model's tokenizer"
        raise InputError(f"The two sentences are the same{cause}, so there is nothing to trace. Change one word.")
    differs = shared_start(good.ids, bad.ids)
    start = min(good.word_start(differs), bad.word_start(differs))
    good_end, bad_end = good.word_end(start), bad.word_end(start)
    if start in (good_end, bad_end):
        raise InputError(
            "One sentence ends where the other goes on, so there are no two words to compare. End both with a full "
            "stop, or change one word."
        )
    if not causal or differs < min(good_end, bad_end):
        return start, good_end, bad_end, []
    # A word is always likelier than the same pieces with more after them, whatever the model knows.
    shorter, longer = sorted((good.text(start, good_end), bad.text(start, bad_end)), key=len)
    cause = f"The pieces of {quoted(longer)} start with those of {quoted(shorter)}"
    if good.word_end(good_end) == good_end or bad.word_end(bad_end) == bad_end:
        return start, good_end, bad_end, [f"{cause}, which is therefore always the likelier. Add a word after each."]
    return start, good.word_end(good_end), bad.word_end(bad_end), [f"{cause}, so the margin takes in the next word."]


def _merged(questions: Sequence[Question], *, causal: bool) -> tuple[Question, ...]:
    """A question joins another whose prompt shows all that its own does. Words of one piece then need one prompt."""
    kept: list[Question] = []
    for each in sorted(questions, key=lambda each: -len(each.prompt.ids)):
        ids = each.prompt.ids
        for index, other in enumerate(kept):
            if other.prompt.ids[: len(ids) if causal else None] == ids:
                kept[index] = Question(
                    other.prompt.with_targets_of(each.prompt), other.signs + each.signs, other.owners
                )
                break
        else:
            kept.append(each)
    return tuple(kept)


def _owners(questions: Sequence[Question]) -> Int[Tensor, "sentence piece"]:
    """Padding counts as ROOT. It is never read, and nothing depends on what it reads."""
    return pad_sequence([torch.tensor(each.owners) for each in questions], batch_first=True)


def flows_of(
    model: LanguageModel, pairs: Sequence[TracedPair]
) -> Iterator[tuple[int, float, Float[Tensor, "head query key"]]]:
    """For each question, its pair's index and what it adds to that pair's margin and flows. Heads go by their place."""
    asked = [(index, each) for index, pair in enumerate(pairs) for each in pair.questions]
    for batch in model.prompt_batches([each.prompt for _, each in asked], gradients=True):
        questions = [asked[at][1] for at in batch]
        margins, layers = output_gradients(model, [x.prompt for x in questions], [x.signs for x in questions])
        keys = one_hot(_owners(questions), 1 + max(len(pairs[asked[at][0]].words) for at in batch)).float()[:, None]
        queries = keys[:, :, 1:].mT  # the first position is left alone, as it is when a head is off
        by_layer = []
        for (weights, values, _, gradient), mean in zip(layers, model.means(), strict=True):
            by_piece = weights * (gradient @ values.mT) - shares_of(weights) * (
                gradient @ mean[:, :, None].to(gradient)
            )
            by_layer.append(queries @ by_piece[:, :, 1:].cpu() @ keys)
        for at, own, table in zip(batch, margins, torch.cat(by_layer, 1), strict=True):
            size = 1 + len(pairs[asked[at][0]].words)
            yield asked[at][0], own, table[:, :size, :size]


def margins_without(model: LanguageModel, cases: Sequence[tuple[TracedPair, Sequence[PlacedFlow]]]) -> list[float]:
    """Each pair's margin with its flows switched off."""
    asked = [(each, off) for pair, off in cases for each in pair.questions]
    prompts = [each.prompt for each, _ in asked]
    found = iter(changed_log_probabilities(model, prompts, edits=partial(_switched_off, model, asked)))
    return [margin([next(found) for _ in pair.questions], [x.signs for x in pair.questions]) for pair, _ in cases]


def _switched_off(
    model: LanguageModel, asked: Sequence[tuple[Question, Sequence[PlacedFlow]]], batch: Sequence[int]
) -> list[Edit]:
    owners = _owners([asked[at][0] for at in batch])
    tables = []
    for own, at in zip(owners, batch, strict=True):
        places, queries, keys = torch.tensor(asked[at][1], dtype=torch.long).view(-1, 3).T
        words = 1 + int(torch.cat([own, queries, keys]).max())
        by_word = torch.zeros(model.layers * model.heads, words, words, dtype=torch.bool)
        by_word[places, queries, keys] = True
        tables.append(by_word[:, own[:, None], own])
    chosen = torch.stack(tables)
    chosen[:, :, 0] = False
    return [FlowsOff(chosen.unflatten(1, (model.layers, model.heads)), model.means())]


def trace(probe: str, model: LanguageModel, good: Sentence, bad: Sentence, options: TraceOptions) -> Trace:
    pair = TracedPair.of(good, bad, model)
    readings = pair.readings(causal=model.causal) if options.off else set()
    off = [_placed(each, pair, readings, model) for each in dict.fromkeys(options.off)]
    _, margins, tables = zip(*flows_of(model, [pair]), strict=True)
    table = torch.stack(tables).sum(0)
    flows, omitted = _largest(table, options.limit, model)
    return Trace(
        probe=probe,
        margin=round(sum(margins), _DIGITS),
        margin_off=round(margins_without(model, [(pair, off)])[0], _DIGITS) if off else None,
        words=pair.words,
        word=pair.word,
        compared=pair.compared,
        flows=flows,
        omitted=omitted,
        attribution=table.sum((1, 2)).double().view(model.layers, -1).round(decimals=_DIGITS).tolist(),
        layer_numbers=model.layer_numbers,
        means=model.means_origin,
        notes=(*pair.notes, *([_SAMPLE_MEANS] if model.means_origin == "samples" else [])),
    )


def _placed(flow: FlowId, pair: TracedPair, readings: set[tuple[int, int]], model: LanguageModel) -> PlacedFlow:
    """A flow that cannot affect the margin is refused, with the one that can."""
    place = Head(flow.layer, flow.head).place(model)
    if (flow.query, flow.key) in readings:
        return place, flow.query, flow.key
    last = max((query for query, _ in readings), default=0)
    remedy = ""
    if max(flow.query, flow.key) > len(pair.words):
        cause = f"the good sentence has {len(pair.words)} words"
    elif model.causal and flow.query > last:
        at = quoted(pair.words[last - 1]) if last else "ROOT"
        cause = f"{quoted(pair.compared[0])} is predicted at {at}, and nothing after that is read"
        if (last, flow.key) in readings:
            remedy = f" To keep word {flow.key} from it, switch off {flow.model_copy(update={'query': last})}."
    elif model.causal and flow.key > flow.query:
        cause = "a causal model reads no later word"
    else:
        cause = "one of its two words has no piece of its own that takes part"
    raise InputError(f"The flow {flow} cannot affect the margin: {cause}.{remedy}")


def _largest(table: Float[Tensor, "head query key"], limit: int, model: LanguageModel) -> tuple[tuple[Flow, ...], int]:
    """Up to `limit` flows that are farthest from 0, and how many others do not round to 0."""
    sizes = table.flatten().abs()
    count = int((sizes > 0.5 * 10**-_DIGITS).sum())
    chosen = sizes.topk(min(limit, count), sorted=False).indices.sort().values
    values, order = table.flatten()[chosen].sort(descending=True, stable=True)
    words = table.shape[1]
    cells = chosen[order]
    places, queries, keys = cells // words**2, cells // words % words, cells % words
    layers = torch.tensor(model.layer_numbers)[places // model.heads]
    columns = (layers, places % model.heads, queries, keys, values.double().round(decimals=_DIGITS))
    rows = [
        {"layer": layer, "head": head, "query": query, "key": key, "value": value}
        for layer, head, query, key, value in zip(*(each.tolist() for each in columns), strict=True)
    ]
    return _FLOWS.validate_python(rows), count - len(rows)
