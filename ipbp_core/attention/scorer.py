"""A model together with the way that one probe reads its scores."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import torch

from ipbp_core.attention.precision import settle_precision
from ipbp_core.compute.passes import Resumable, steps
from ipbp_core.corpus.treebank import SAMPLES, Treebank, count_words, read_treebank, report_skipped
from ipbp_core.errors import LimitError, ModelError
from ipbp_core.options import PiecesName, PrecisionName, ScoresName
from ipbp_core.record import ModelRecord, TreebankRecord
from ipbp_core.scores import AttentionScores, Batch, centred
from ipbp_core.settings import Settings

if TYPE_CHECKING:
    from ipbp_core.attention.alignment import PieceScores
    from ipbp_core.attention.model import AttentionModel
    from ipbp_core.attention.patterns import PatternReader


def load_model(
    name: str, device: torch.device, *, revision: str | None = None, random_seed: int | None = None
) -> AttentionModel:
    # transformers takes seconds to import, and a probe's heatmap does not need it.
    from ipbp_core.attention.loading import load_network
    from ipbp_core.attention.model import AttentionModel

    device_map = Settings.read().device_map if device.type != "cpu" and random_seed is None else None
    return AttentionModel(load_network(name, revision=revision, random_seed=random_seed, device_map=device_map), device)


def pattern_reader(model: AttentionModel) -> PatternReader:
    from ipbp_core.attention.patterns import PatternReader

    return PatternReader(model)


def load_probed_model(
    record: ModelRecord, name: str | None, device: torch.device, precision: PrecisionName
) -> AttentionModel:
    """The model that a probe was fitted on, from `name` if that is given. Any other model is refused."""
    model = load_model(name or record.name, device)
    if not record.same_as(describe_model(model)) and not name and record.revision not in (None, model.revision):
        model = load_model(record.name, device, revision=record.revision)
    if not record.same_as(describe_model(model)):
        raise ModelError(
            f"This probe was fitted on {record.name}, and {model.name} as it is now gives other scores: its weights "
            "or its tokenizer differ. Use the original model, or fit a probe on this one."
        )
    settle_precision(model, precision, [each.words for each in read_treebank(SAMPLES).examples])
    return model


@dataclass(frozen=True)
class Scorer:
    model: AttentionModel
    pieces: PiecesName
    kind: ScoresName
    progress: bool = False

    def read(self, captured: PieceScores) -> AttentionScores:
        scores = captured.by_word(self.pieces)
        return centred(scores) if self.kind == "centred" else scores

    def sweep(
        self, sentences: Sequence[Sequence[str]], what: str, *kept: Resumable
    ) -> Iterator[tuple[list[int], list[PieceScores]]]:
        """Groups of sentences of like length, by their indices. `kept` is what the caller accumulates from them."""
        groups = list(self.model.groups(sentences))
        words = [sum(len(sentences[index]) for index in group) for group in groups]
        for step in steps(
            what, words, kept, (*self.model.fingerprint, self.model.precision == "float32"), show=self.progress
        ):
            yield groups[step], self.model.scores([sentences[index] for index in groups[step]])

    def __call__(self, sentences: Sequence[Sequence[str]], what: str = "", *kept: Resumable) -> Iterator[Batch]:
        for indices, captured in self.sweep(sentences, what, *kept):
            yield indices, list(map(self.read, captured))


def runnable(treebank: Treebank, model: AttentionModel, *, strict: bool) -> Treebank:
    """The treebank less the sentences that the model cannot take whole, which are named and counted."""
    reasons = [model.too_long(example.words) for example in treebank.examples]
    kept = tuple(example for example, reason in zip(treebank.examples, reasons, strict=True) if not reason)
    faults = [
        f"{example.place}: {reason}" for example, reason in zip(treebank.examples, reasons, strict=True) if reason
    ]
    if not kept:
        raise LimitError(f"Every sentence of {treebank.name} is too long. The first: {faults[0]}.")
    report_skipped(faults, len(faults), strict=strict)
    return Treebank(treebank.name, kept, treebank.skipped + len(faults))


def describe_model(model: AttentionModel) -> ModelRecord:
    return ModelRecord(**{field: getattr(model, field) for field in ModelRecord.model_fields})


def describe(treebank: Treebank) -> TreebankRecord:
    return TreebankRecord(
        name=treebank.name,
        checksum=treebank.checksum,
        sentences=len(treebank.examples),
        words=count_words(treebank.examples),
        skipped=treebank.skipped,
    )
