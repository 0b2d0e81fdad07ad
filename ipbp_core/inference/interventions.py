"""Changing the model on one sentence, or on a minimal pair, and seeing what its predictions do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.attention.alignment import Alignment
from ipbp_core.attention.capture import Cuts, Edit, HeadsOff, PassPlan
from ipbp_core.attention.language_model import (
    LanguageModel,
    MeansOrigin,
    Prompt,
    WordPair,
    pieces_between,
    shared_start,
    word_spans,
)
from ipbp_core.attention.outputs import after_first
from ipbp_core.corpus.given import Words, from_words
from ipbp_core.corpus.minimal_pairs import tidy_sentence
from ipbp_core.corpus.sentence import Sentence, refuse_long
from ipbp_core.errors import InputError, quoted
from ipbp_core.frozen import Frozen
from ipbp_core.head_ids import Head, HeadSet, HeadsLike, ModelShape, listed_heads
from ipbp_core.inference.explanation import require_arc
from ipbp_core.model_record import FromModel
from ipbp_core.settings import Settings
from ipbp_core.tabular import Rows

_DIGITS = 5
_MOST_NOTED = 3

Signs = float | tuple[float, ...]
"""With which weight a prompt's log probabilities enter a margin: one for all of them, or one for each."""

MEANS_NOTES: dict[MeansOrigin, str] = {
    "treebank": "A head that is off gives its mean output over the treebank that the probe was fitted on.",
    "samples": (
        "A head that is off gives its mean output over the few sample sentences that come with IPBP, since the probe "
        "holds no means for this model. A new fit on the model keeps those of its treebank."
    ),
}


class WordChange(Frozen):
    """A word's log probability in nats: given the words before it in a causal model, and all others in an encoder."""

    form: str
    before: float
    after: float


class Intervention(FromModel):
    words: tuple[WordChange, ...]
    means: MeansOrigin | None
    """A head that is off gives its mean output over the probe's `treebank`, or over IPBP's `samples` if the probe
    holds no means for this model. Null if no head is off."""
    instead: tuple[WordPair, ...] = ()
    """A causal model predicts a word at the word before it, so a cut cannot affect the later of its own two words.
    These cuts can, and `notes` explains them."""
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        return ({"word": number} | dict(word) for number, word in enumerate(self.words, 1))

    def _notes(self) -> list[str]:
        return ["Each word's log probability in nats, before and after the change.", *self.notes]


class Attribution(FromModel):
    margin: float
    """log p(good) − log p(bad) in nats, with every head on. An encoder gives pseudo-log-likelihoods."""
    margin_off: float | None
    """The same with the heads in `off` switched off; null if none was named."""
    values: list[list[float]]
    """`[layer][head]`: how much of the margin, to first order, would be lost if that head alone were off."""
    layer_numbers: tuple[int, ...]
    """The layer of each row of `values`. In a hybrid model only some layers attend, and only they have a row."""
    best: tuple[Head, ...]
    """The ten heads with the highest values, highest first."""
    means: MeansOrigin
    """A head that is off gives its mean output over the probe's `treebank`, or over IPBP's `samples` if the probe
    holds no means for this model."""
    notes: tuple[str, ...]

    def _rows(self) -> Rows:
        """The highest value comes first."""
        margins = {"margin": self.margin, "margin_off": self.margin_off}
        layers = zip(self.layer_numbers, self.values, strict=True)
        cells = [(layer, head, value) for layer, row in layers for head, value in enumerate(row)]
        cells.sort(key=lambda cell: -cell[2])
        return ({"layer": layer, "head": head, "value": value} | margins for layer, head, value in cells)

    def _notes(self) -> list[str]:
        value = "A head's value is how much of the margin, in nats, would be lost if that head alone were off."
        return [value, *self.notes]


@dataclass(frozen=True)
class Change:
    """Heads to switch off, and pairs of words to cut in some heads or in all."""

    off: HeadSet | None
    cut: tuple[WordPair, ...]
    cut_in: HeadSet | None

    @classmethod
    def read(
        cls,
        model: ModelShape,
        words: int,
        off: HeadsLike | None,
        cut: Iterable[Sequence[int]] | None,
        heads: HeadsLike | None,
    ) -> Change:
        pairs = tuple(_word_pair(pair, words) for pair in (() if cut is None else cut))
        switched_off = heads_off(model, off)
        if not switched_off and not pairs:
            raise InputError("There is nothing to change. Name heads to switch off, or pairs of words to cut.")
        if heads is not None and not pairs:
            raise InputError("`heads` says in which heads pairs are cut, and none was given. To switch off, use `off`.")
        return cls(off=switched_off, cut=pairs, cut_in=None if heads is None else HeadSet.read(model, heads))


def heads_off(model: ModelShape, off: HeadsLike | None) -> HeadSet | None:
    """An empty list switches nothing off."""
    named = [] if off is None else list(listed_heads(off))
    return HeadSet.read(model, named) if named else None


def _word_pair(given: Sequence[int], words: int) -> WordPair:
    numbers = list(given) if isinstance(given, Iterable) else []
    if len(numbers) != 2 or not all(isinstance(number, Integral) for number in numbers):
        raise InputError(f"{quoted(str(given))} is not a pair of words. Give each as [dependent, governor].")
    require_arc(words, *numbers)
    return int(numbers[0]), int(numbers[1])


def intervene(model: LanguageModel, sentence: Sentence, change: Change) -> Intervention:
    refuse_long([sentence], model.too_long)
    alignment = model.align(sentence.words)
    prompts = model.scoring_prompts(alignment)
    before = changed_log_probabilities(model, prompts)

    every_head = range(model.layers * model.heads)
    cut_in = model.head_mask(change.cut_in.places if change.cut_in else every_head)
    off = [model.head_mask(change.off.places)] * len(prompts) if change.off else []
    cuts = Cuts(cut_in[None], pieces_between(alignment, change.cut)[None])
    after = changed_log_probabilities(model, prompts, off, lambda _: [cuts])

    sizes = list(map(len, word_spans(alignment)))
    by_word = (torch.cat(each).split(sizes) for each in (before, after))
    late = [_too_late(pair, sentence.words, sizes) for pair in dict.fromkeys(change.cut)] if model.causal else []
    notes = [each.note for each in late[:_MOST_NOTED]]
    if change.cut and not (late and all(each.is_idle for each in late)):
        notes += _idle_cut(change, is_unchanged=all(map(torch.equal, before, after)))
    return Intervention(
        words=tuple(
            WordChange(form=form, before=_rounded(one.sum()), after=_rounded(other.sum()))
            for form, one, other in zip(sentence.words, *by_word, strict=True)
        ),
        means=model.means_origin if off else None,
        instead=tuple(each.instead for each in late if each.instead),
        notes=(*notes, *([MEANS_NOTES[model.means_origin]] if off else [])),
    )


class _LateCut(NamedTuple):
    note: str
    instead: WordPair | None
    is_idle: bool
    """Whether it can change no prediction at all."""


def _too_late(pair: WordPair, words: Sequence[str], sizes: Sequence[int]) -> _LateCut:
    """Why a cut in a causal model misses the later of its two words. `sizes` are the words' numbers of pieces."""
    earlier, later = sorted(pair)
    names = ["ROOT", *(f"“{word}”" for word in words)]
    is_whole = sizes[later - 1] == 1
    is_idle = is_whole and later == len(words)
    missed = names[later] if is_whole else f"the first piece of {names[later]}"
    cut = f"Cutting {names[later]} from {names[earlier]} cannot change"
    cause = f"the model predicts {missed} at {names[later - 1]}, before it reads it"
    if is_idle:
        note = f"{cut} any prediction: no word follows, and {cause}."
    else:
        note = f"{cut} how likely {missed} is, since {cause}."
    if earlier == later - 1:
        return _LateCut(f"{note} No cut can, since the two are neighbours.", None, is_idle)
    remedy = f"The cut that can is between {names[later - 1]} and {names[earlier]}, words {later - 1} and {earlier}."
    return _LateCut(f"{note} {remedy}", (later - 1, earlier), is_idle)


def _idle_cut(change: Change, *, is_unchanged: bool) -> Iterator[str]:
    if change.off and change.cut_in and set(change.cut_in) <= set(change.off):
        yield "The cut adds nothing, since the heads that it is made in are off. Switch them on, or cut in others."
    elif is_unchanged:
        yield (
            "The cut changed no prediction. The two words do not attend to each other there in the first place, as "
            "happens beyond a sliding window. Cut in other heads, or between words that are closer."
        )


def pair_sentence(given: str | Words, side: str, settings: Settings) -> str | Sentence:
    """One sentence of a minimal pair: a text, which is scored as it is written, or a list of words."""
    if not isinstance(given, str):
        return from_words(given, settings)
    if not (text := tidy_sentence(given)):
        raise InputError(f"The {side} sentence is blank. Type a sentence.")
    refuse_long([_by_spaces(text, side)], settings.too_many_words)
    return text


def attribute(model: LanguageModel, good: str | Sentence, bad: str | Sentence, off: HeadSet | None) -> Attribution:
    prompts, signs = margin_prompts(model, aligned(model, good, "good"), aligned(model, bad, "bad"))
    intact, slopes = gate_slopes(model, prompts, signs)
    margin_off = None
    if off:
        masks = [model.head_mask(off.places)] * len(prompts)
        margin_off = _rounded(margin(changed_log_probabilities(model, prompts, masks), signs))
    return Attribution(
        margin=_rounded(sum(intact)),
        margin_off=margin_off,
        values=slopes.round(decimals=_DIGITS).tolist(),
        layer_numbers=model.layer_numbers,
        best=tuple(Head.at(place, model) for place in slopes.flatten().argsort(descending=True)[:10].tolist()),
        means=model.means_origin,
        notes=(MEANS_NOTES[model.means_origin],),
    )


def gate_slopes(
    model: LanguageModel, prompts: Sequence[Prompt], weights: Sequence[float]
) -> tuple[list[float], Float[Tensor, "layer head"]]:
    """Each prompt's weighted log probability, and the derivative of their sum F with respect to each head's gate.

    A gate g takes a head's output o to m + g·(o − m), where m is its mean. At g = 1 the derivative is
    Σ ∂F/∂o · (o − m), over every position but each prompt's first, which is left alone when a head is off.
    """
    found: dict[int, float] = {}
    slopes = torch.zeros(model.layers, model.heads, dtype=torch.float64)
    for batch in model.prompt_batches(prompts):
        figures, layers = output_gradients(model, [prompts[at] for at in batch], [weights[at] for at in batch])
        found |= zip(batch, figures, strict=True)
        lengths = torch.tensor([len(prompts[at].ids) for at in batch])
        counted = after_first(torch.arange(int(lengths.max())) < lengths[:, None])
        for row, (_, _, outputs, gradient), mean in zip(slopes, layers, model.means(), strict=True):
            row.add_((gradient.cpu().double() * (outputs.cpu() - mean[:, None])).where(counted, 0).sum((0, 2, 3)))
    return [found[index] for index in range(len(prompts))], slopes


class LayerGradient(NamedTuple):
    """One layer's tensors, and the gradient of a margin with respect to its heads' outputs."""

    weights: Float[Tensor, "sentence head piece piece"]
    values: Float[Tensor, "sentence head piece value"]
    outputs: Float[Tensor, "sentence head piece value"]
    gradient: Float[Tensor, "sentence head piece value"]


@torch.inference_mode(False)
def output_gradients(
    model: LanguageModel, prompts: Sequence[Prompt], signs: Sequence[Signs]
) -> tuple[list[float], list[LayerGradient]]:
    """One pass forward and one backward. It gives what each prompt adds to the margin, and each layer's gradient."""
    with torch.enable_grad():
        prediction = model.predict(prompts, PassPlan("attention", gradients=True))
        found = prediction.log_probabilities()
        figure = torch.stack([(each * each.new_tensor(sign)).sum() for sign, each in zip(signs, found, strict=True)])
        gradients = torch.autograd.grad(figure.sum(), [x.outputs for x in prediction.attended if x.outputs is not None])
    layers = [
        LayerGradient(each.weights.detach(), each.values.detach(), each.outputs.detach(), gradient)
        for each, gradient in zip(prediction.attended, gradients, strict=True)
        if each.values is not None and each.outputs is not None
    ]
    return [margin([each.detach().cpu()], [sign]) for each, sign in zip(found, signs, strict=True)], layers


def margin_prompts(model: LanguageModel, good: Alignment, bad: Alignment) -> tuple[list[Prompt], list[float]]:
    """The prompts that score a pair, and the sign with which each enters its margin."""
    if model.causal:  # what the two start with is as likely in one as in the other
        ends = [each.positions[-1][-1] for each in (good, bad)]
        start = min(shared_start(good.ids, bad.ids), *ends)
        of_good, of_bad = (
            model.span_prompts(x.ids, range(start, end + 1)) for x, end in zip((good, bad), ends, strict=True)
        )
    else:
        of_good, of_bad = map(model.scoring_prompts, (good, bad))
    return [*of_good, *of_bad], [1.0] * len(of_good) + [-1.0] * len(of_bad)


def margin(log_probabilities: Sequence[Tensor], signs: Sequence[Signs]) -> float:
    pairs = zip(signs, log_probabilities, strict=True)
    return sum(float((each.double() * each.new_tensor(sign)).sum()) for sign, each in pairs)


def changed_log_probabilities(
    model: LanguageModel,
    prompts: Sequence[Prompt],
    off: Sequence[Bool[Tensor, "layer head"]] = (),
    edits: Callable[[Sequence[int]], Sequence[Edit]] = lambda _: (),
) -> list[Tensor]:
    """Each prompt's log probabilities with its own heads off, if `off` is given.

    `edits` gives any further ones for a batch, from its prompts' indices.
    """
    found: dict[int, Tensor] = {}
    for batch in model.prompt_batches(prompts):
        switched = [HeadsOff(torch.stack([off[index] for index in batch]), model.means())] if off else []
        plan = PassPlan("nothing", edits=[*switched, *edits(batch)])
        prediction = model.predict([prompts[index] for index in batch], plan)
        found |= zip(batch, (each.cpu() for each in prediction.log_probabilities()), strict=True)
    return [found[index] for index in range(len(prompts))]


def _by_spaces(text: str, side: str) -> Sentence:
    return Sentence(tuple(text.split()), place=f"The {side} sentence")


def aligned(model: LanguageModel, sentence: str | Sentence, side: str) -> Alignment:
    if isinstance(sentence, Sentence):
        refuse_long([sentence], model.too_long)
        return model.align(sentence.words)
    if reason := model.cannot_score(sentence):
        raise InputError(f"The {side} sentence cannot be scored: {reason}.")
    return model.align_text(sentence)


def _rounded(value: float | Tensor) -> float:
    return round(float(value), _DIGITS)
