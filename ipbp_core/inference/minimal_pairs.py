"""Scoring files of minimal pairs with a language model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from jaxtyping import Float

from ipbp_core.attention.prompts import Prompt
from ipbp_core.compute.passes import Accumulator, expect, steps
from ipbp_core.corpus.minimal_pairs import MinimalPair, Paradigm
from ipbp_core.corpus.treebank import report_skipped
from ipbp_core.errors import InputError
from ipbp_core.inference.interventions import Signs, changed_log_probabilities, margin, margin_prompts
from ipbp_core.results.report_card import FileScore

if TYPE_CHECKING:
    from ipbp_core.attention.language_model import LanguageModel

_STEP_PIECES = 6000


@dataclass(frozen=True)
class PromptedPair:
    prompts: list[Prompt]
    signs: list[Signs]

    @classmethod
    def of(cls, pair: MinimalPair, model: LanguageModel) -> PromptedPair:
        return cls(*margin_prompts(model, model.align_text(pair.good), model.align_text(pair.bad)))

    @property
    def pieces(self) -> int:
        return sum(len(prompt.ids) for prompt in self.prompts)


def scorable(paradigm: Paradigm, model: LanguageModel, *, strict: bool) -> Paradigm:
    """The file's pairs less those that the model cannot score or tell apart, which are named and counted."""
    pairs = []
    faults = list(paradigm.doubted) if strict else []  # otherwise the reader has told of these
    for pair in paradigm.pairs:
        if reason := model.cannot_score(pair.good) or model.cannot_score(pair.bad):
            faults.append(f"{pair.place}: {reason}")
        elif model.align_text(pair.good).ids == model.align_text(pair.bad).ids:
            faults.append(f"{pair.place}: the model's tokenizer makes its two sentences the same")
        else:
            pairs.append(pair)
    report_skipped(faults, len(faults), strict=strict)
    if not pairs:
        raise InputError(f"{model.name} can score no pair of {paradigm.name}. The first: {faults[0]}.")
    return replace(paradigm, pairs=tuple(pairs), skipped=paradigm.skipped + len(faults))


def intact_margins(
    model: LanguageModel, pairs: Sequence[PromptedPair], *, progress: bool
) -> Float[np.ndarray, " pair"]:
    """By how many nats the unchanged model prefers each good sentence to its bad one."""
    margins = Accumulator(torch.zeros(len(pairs), dtype=torch.float64))
    groups = step_groups([pair.pieces for pair in pairs])
    work = [sum(pairs[index].pieces for index in group) for group in groups]
    for step in steps("Scoring minimal pairs", work, [margins], (*model.identity, model.precision), show=progress):
        prompts = [prompt for index in groups[step] for prompt in pairs[index].prompts]
        found = iter(changed_log_probabilities(model, prompts))
        for index in groups[step]:
            signs = pairs[index].signs
            margins.tensor[index] = margin([next(found) for _ in signs], signs)
    return margins.tensor.numpy()


def step_groups(pieces: Sequence[int]) -> list[list[int]]:
    """Indices, shortest first, in groups that each fill a few batches."""
    order = np.argsort(pieces, kind="stable")
    group_of = np.cumsum(np.array(pieces)[order]) // _STEP_PIECES
    return [order[group_of == group].tolist() for group in np.unique(group_of)]


def score_files(
    model: LanguageModel, paradigms: Sequence[Paradigm], limit: int | None, seed: int, *, progress: bool
) -> list[FileScore]:
    """Each paradigm must be `scorable`. An encoder's prompts are large, so only one file's are held at a time."""
    samples = [paradigm.sample(limit, seed) for paradigm in paradigms]
    expect(sum(PromptedPair.of(pair, model).pieces for sample in samples for pair in sample))
    files = []
    for paradigm, sample in zip(paradigms, samples, strict=True):
        margins = intact_margins(model, [PromptedPair.of(pair, model) for pair in sample], progress=progress)
        files.append(FileScore.of(paradigm, dict(zip(sample, margins, strict=True))))
    return files
