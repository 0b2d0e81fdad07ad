"""A model together with the way that one probe reads its scores."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from ipbp_core.corpus.treebank import Example, Treebank, report_skipped
from ipbp_core.errors import LimitError, ModelError
from ipbp_core.options import PiecesName, ScoresName
from ipbp_core.progress import tracked
from ipbp_core.record import ModelRecord, TreebankRecord
from ipbp_core.scores import AttentionScores, centred

if TYPE_CHECKING:
    from ipbp_core.attention.model import AttentionModel

_FINGERPRINT_TOLERANCE = 2e-3  # well above the rounding that differs between devices


def load_model(
    name: str, device: torch.device, *, revision: str | None = None, random_seed: int | None = None
) -> AttentionModel:
    # transformers takes seconds to import, and a probe's heatmap does not need it.
    from ipbp_core.attention.loading import load_checkpoint
    from ipbp_core.attention.model import AttentionModel

    return AttentionModel(load_checkpoint(name, revision=revision, random_seed=random_seed), device)


def load_probed_model(record: ModelRecord, name: str | None, device: torch.device) -> AttentionModel:
    """The model that a probe was fitted on, from `name` if that is given. Any other model is refused."""

    def matches(model: AttentionModel) -> bool:
        return (model.heads, model.layers) == (record.heads, len(record.fingerprint)) and all(
            math.isclose(now, then, rel_tol=_FINGERPRINT_TOLERANCE)
            for now, then in zip(model.fingerprint, record.fingerprint, strict=True)
        )

    model = load_model(name or record.name, device)
    if not matches(model) and not name and record.revision not in (None, model.revision):
        model = load_model(record.name, device, revision=record.revision)
    if not matches(model):
        raise ModelError(
            f"This probe was fitted on {record.name}, and {model.name} as it is now gives other scores: its weights "
            "or its tokenizer differ. Use the original model, or fit a probe on this one."
        )
    return model


@dataclass(frozen=True)
class Scorer:
    model: AttentionModel
    pieces: PiecesName
    kind: ScoresName
    progress: bool = False

    def __call__(self, sentences: Sequence[Sequence[str]], what: str = "") -> Iterator[tuple[int, AttentionScores]]:
        """Each sentence's index and scores, not in order."""
        scored = self.model.scores(sentences, self.pieces)
        for index, scores in tracked(scored, what, len(sentences), show=self.progress):
            yield index, centred(scores) if self.kind == "centred" else scores

    def of_examples(self, examples: Sequence[Example], what: str) -> Iterator[tuple[int, AttentionScores]]:
        return self([example.words for example in examples], what)


def runnable(treebank: Treebank, model: AttentionModel, *, strict: bool) -> Treebank:
    """The treebank less the sentences that the model cannot take whole, which are named and counted."""
    reasons = [model.too_long(example.words) for example in treebank.examples]
    kept = tuple(example for example, reason in zip(treebank.examples, reasons, strict=True) if not reason)
    faults = [
        f"{example.place}: {reason}" for example, reason in zip(treebank.examples, reasons, strict=True) if reason
    ]
    if not kept:
        raise LimitError(f"Every sentence of {treebank.name} is too long. The first: {faults[0]}.")
    report_skipped(faults, strict=strict)
    return Treebank(treebank.name, kept, treebank.skipped + len(faults))


def describe(treebank: Treebank) -> TreebankRecord:
    return TreebankRecord(
        name=treebank.name,
        checksum=treebank.checksum,
        sentences=len(treebank.examples),
        words=sum(len(example.words) for example in treebank.examples),
        skipped=treebank.skipped,
    )
