"""Changing the model on one sentence, or on a minimal pair, and seeing what its predictions do."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.attention.alignment import Alignment
from ipbp_core.attention.capture import Cuts, Edit, HeadsOff, PassPlan
from ipbp_core.attention.language_model import LanguageModel, pieces_between
from ipbp_core.attention.outputs import after_first
from ipbp_core.attention.prompts import Prompt, shared_start, word_spans
from ipbp_core.corpus.sentence import Sentence, refuse_long
from ipbp_core.errors import InputError
from ipbp_core.head_ids import Head, HeadSet
from ipbp_core.inference.given import Change
from ipbp_core.names import MeansOrigin, WordPair
from ipbp_core.results.interventions import Attribution, Intervention, WordChange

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
    model: LanguageModel, prompts: Sequence[Prompt], weights: Sequence[Signs]
) -> tuple[list[float], Float[Tensor, "layer head"]]:
    """Each prompt's weighted log probability, and the derivative of their sum F with respect to each head's gate.

    A gate g takes a head's output o to m + g·(o − m), where m is its mean. At g = 1 the derivative is
    Σ ∂F/∂o · (o − m), over every position but each prompt's first, which is left alone when a head is off.
    """
    found: dict[int, float] = {}
    slopes = torch.zeros(model.layers, model.heads, dtype=torch.float64)
    for batch in model.prompt_batches(prompts, gradients=True):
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


def margin_prompts(model: LanguageModel, good: Alignment, bad: Alignment) -> tuple[list[Prompt], list[Signs]]:
    """The prompts that score a pair, and the signs with which each enters its margin.

    What the two sentences have in common is run once: their start in a causal model, and in an encoder the copy in
    which the word that differs is masked.
    """
    if model.causal:  # what the two start with is as likely in one as in the other
        ends = [each.positions[-1][-1] for each in (good, bad)]
        start = min(shared_start(good.ids, bad.ids), *ends)
        of_good, of_bad = (
            model.span_prompts(x.ids, range(start, end + 1)) for x, end in zip((good, bad), ends, strict=True)
        )
    else:
        of_good, of_bad = map(model.scoring_prompts, (good, bad))
    prompts = list(of_good)
    signs: list[Signs] = [1.0] * len(prompts)
    by_ids = {prompt.ids: at for at, prompt in enumerate(prompts)}
    for prompt in of_bad:
        at = 0 if model.causal else by_ids.pop(prompt.ids, None)
        if at is not None and (both := model.joined(prompts[at], prompt)):
            signs[at] = (1.0,) * len(prompts[at].positions) + (-1.0,) * len(prompt.positions)
            prompts[at] = both
        else:
            prompts.append(prompt)
            signs.append(-1.0)
    return prompts, signs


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


def aligned(model: LanguageModel, sentence: str | Sentence, side: str) -> Alignment:
    if isinstance(sentence, Sentence):
        refuse_long([sentence], model.too_long)
        return model.align(sentence.words)
    if reason := model.cannot_score(sentence):
        raise InputError(f"The {side} sentence cannot be scored: {reason}.")
    return model.align_text(sentence)


def _rounded(value: float | Tensor) -> float:
    return round(float(value), _DIGITS)
