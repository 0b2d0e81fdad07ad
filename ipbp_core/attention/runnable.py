"""A treebank as far as a model can take it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ipbp_core.corpus.treebank import Treebank, count_words, report_skipped
from ipbp_core.errors import LimitError
from ipbp_core.record import TreebankRecord

if TYPE_CHECKING:
    from ipbp_core.attention.model import AttentionModel


def runnable(treebank: Treebank, model: AttentionModel, *, strict: bool) -> Treebank:
    """The treebank less the sentences that the model cannot take whole, which are named and counted."""
    kept = []
    faults = []
    for example in treebank.examples:
        if reason := model.too_long(example.words):
            faults.append(f"{example.place}: {reason}")
        else:
            kept.append(example)
    if not kept:
        raise LimitError(f"Every sentence of {treebank.name} is too long. The first: {faults[0]}.")
    report_skipped(faults, len(faults), strict=strict)
    return Treebank(treebank.name, tuple(kept), treebank.skipped + len(faults))


def describe(treebank: Treebank) -> TreebankRecord:
    return TreebankRecord(
        name=treebank.name,
        checksum=treebank.checksum,
        sentences=len(treebank.examples),
        words=count_words(treebank.examples),
        skipped=treebank.skipped,
    )
