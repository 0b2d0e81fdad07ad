"""A model together with the way that one probe reads its scores, and the sentences that it can take."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ipbp_core.attention.alignment import PieceScores
from ipbp_core.attention.model import AttentionModel
from ipbp_core.compute.passes import Resumable, steps
from ipbp_core.corpus.treebank import Treebank, count_words, report_skipped
from ipbp_core.errors import LimitError
from ipbp_core.names import PiecesName, ScoresName
from ipbp_core.record import TreebankRecord
from ipbp_core.scores import AttentionScores, Batch, centred


@dataclass(frozen=True)
class Scorer:
    model: AttentionModel
    pieces: PiecesName
    kind: ScoresName
    progress: bool = False
    layers: int | None = None
    """The model stops after this many layers, and the scores hold only their heads."""
    weights: bool = False
    """Whether a sweep also keeps the attention weights."""
    hidden: bool = False
    """Whether a sweep also keeps the input embeddings and the hidden states. The model then runs to its end."""
    ignores_mask: bool = False
    """Whether words get scores that the mask hides, as the settings of a stored probe can ask."""

    def read(self, captured: PieceScores) -> AttentionScores:
        scores = captured.by_word(self.pieces, ignoring_mask=self.ignores_mask)
        return centred(scores) if self.kind == "centred" else scores

    def groups(self, sentences: Sequence[Sequence[str]], what: str, *kept: Resumable) -> Iterator[list[int]]:
        """Groups of sentences of like length, by their indices. `kept` is what the caller accumulates from them."""
        groups = list(self.model.groups(sentences, hidden=self.hidden))
        words = [sum(len(sentences[index]) for index in group) for group in groups]
        for step in steps(
            what, words, kept, (*self.model.identity, self.model.precision == "float32"), show=self.progress
        ):
            yield groups[step]

    def sweep(
        self, sentences: Sequence[Sequence[str]], what: str, *kept: Resumable
    ) -> Iterator[tuple[list[int], list[PieceScores]]]:
        """Each of the `groups`, with its scores."""
        for group in self.groups(sentences, what, *kept):
            chosen = [sentences[index] for index in group]
            yield group, self.model.scores(chosen, self.layers, weights=self.weights, hidden=self.hidden)

    def __call__(self, sentences: Sequence[Sequence[str]], what: str = "", *kept: Resumable) -> Iterator[Batch]:
        for indices, captured in self.sweep(sentences, what, *kept):
            yield indices, list(map(self.read, captured))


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
