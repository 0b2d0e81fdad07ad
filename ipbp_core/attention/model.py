"""A model as a source of word-by-word attention scores."""

from collections.abc import Iterator, Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.attention.alignment import Aligner, Alignment, pool_pieces
from ipbp_core.attention.capture import capture
from ipbp_core.attention.loading import Checkpoint
from ipbp_core.errors import ModelError
from ipbp_core.options import PiecesName
from ipbp_core.scores import AttentionScores
from ipbp_core.settings import Settings

_BATCH_PIECES = 1024
_BATCH_SCORES = 40_000_000
_SORTING_WINDOW = 4096
# Stored probes hold a fingerprint of this sentence: it must never change.
_CHECK_WORDS = ("The", "old", "ferry", "crossed", "the", "unfathomable", "river", "twice", ".")


class AttentionModel:
    """Safe to share between threads."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device) -> None:
        self.name, self.revision, self.device = checkpoint.name, checkpoint.revision, device
        self.network = checkpoint.network.to(device)
        self.architecture: str = self.network.config.model_type
        self._settings = Settings.read()
        tokenizer = checkpoint.tokenizer
        root = _first_id(tokenizer, "bos", "cls", "eos", "pad")
        if root is None:
            raise ModelError(f"{self.name}'s tokenizer has no special token that could stand for ROOT.")
        unknown = _first_id(tokenizer, "unk")
        self._aligner = Aligner(tokenizer.backend_tokenizer, root, root if unknown is None else unknown)
        self._padding = _first_id(tokenizer, "pad") or 0
        self.max_pieces = min(tokenizer.model_max_length, self._positions(), self._settings.max_pieces)
        try:
            self._inspect()
        except (RuntimeError, ValueError, TypeError, IndexError, AttributeError) as error:
            raise ModelError(f"{self.name} ({self.architecture}) does not run on text alone: {error}") from error

    def _positions(self) -> int:
        positions: int = getattr(self.network.config, "max_position_embeddings", None) or self._settings.max_pieces
        # RoBERTa's family numbers positions from just after the padding index.
        table = getattr(getattr(self.network, "embeddings", None), "position_embeddings", None)
        padding = getattr(table, "padding_idx", None)
        return positions if padding is None else positions - int(padding) - 1

    def _inspect(self) -> None:
        """Run one sentence to learn how scores are captured, their shape, and whether the model is causal."""
        ids = torch.tensor([self.align(_CHECK_WORDS).ids[: self.max_pieces]], device=self.device)
        mask = torch.ones_like(ids)
        changed = torch.cat([ids[:, :-1], ids[:, -2:-1]], 1)
        with torch.no_grad():
            before, after = (self.network(input_ids=x, attention_mask=mask)[0][0, :-1] for x in (ids, changed))
        self.causal = bool((before - after).abs().max() <= 1e-6 * before.abs().max())

        layers = capture(self.network, ids, mask)
        self._at_softmax = not layers
        if self._at_softmax and not self.causal:
            layers = capture(self.network, ids, mask, at_softmax=True)
        expected = getattr(self.network.config, "num_hidden_layers", len(layers))
        square = (ids.shape[1],) * 2
        if not layers or len(layers) != expected or any(x.shape != (*layers[0].shape[:2], *square) for x in layers):
            raise ModelError(
                f"{self.name} ({self.architecture}) is not supported: IPBP needs unmasked scores from the same "
                f"number of heads in each of its {expected} layers, and could read {len(layers)} layers."
            )
        self.layers, self.heads = len(layers), layers[0].shape[1]
        self.fingerprint = tuple(float(layer.square().mean().sqrt()) for layer in layers)
        """Each layer's root-mean-square score on a fixed sentence: it changes with the weights or the tokenizer."""

    def align(self, words: Sequence[str]) -> Alignment:
        return self._aligner.align(words)

    def too_long(self, words: Sequence[str]) -> str | None:
        """Why the sentence cannot be run whole, if it cannot."""
        if reason := self._settings.too_many_words(words):
            return reason
        if (pieces := len(self.align(words).ids)) > self.max_pieces:
            setter = "IPBP_MAX_PIECES" if self.max_pieces == self._settings.max_pieces else self.name
            return f"it has {pieces:,} subword pieces, and {setter} allows {self.max_pieces:,}"
        return None

    def scores(self, sentences: Sequence[Sequence[str]], pieces: PiecesName) -> Iterator[tuple[int, AttentionScores]]:
        """Each sentence's index and scores. They are batched by length, so they do not come in order."""
        for start in range(0, len(sentences), _SORTING_WINDOW):
            window = {i: self.align(words) for i, words in enumerate(sentences[start : start + _SORTING_WINDOW], start)}
            for batch in self.batches({index: len(alignment.ids) for index, alignment in window.items()}):
                captured = self.piece_scores([window[index].ids for index in batch])
                for index, scores in zip(batch, captured, strict=True):
                    yield index, pool_pieces(scores, window[index], pieces)

    def batches(self, lengths: dict[int, int]) -> Iterator[list[int]]:
        """Indices in groups of like length, each within the budgets for pieces and for scores."""
        batch: list[int] = []
        for index in sorted(lengths, key=lengths.__getitem__):
            padded = (len(batch) + 1) * lengths[index]
            if batch and (padded > _BATCH_PIECES or padded * lengths[index] * self.layers * self.heads > _BATCH_SCORES):
                yield batch
                batch = []
            batch.append(index)
        if batch:
            yield batch

    def piece_scores(self, batch: Sequence[Sequence[int]]) -> list[Float[Tensor, "head piece piece"]]:
        longest = max(map(len, batch))
        ids = torch.tensor([[*row, *[self._padding] * (longest - len(row))] for row in batch], device=self.device)
        lengths = torch.tensor([len(row) for row in batch], device=self.device)
        mask = (torch.arange(longest, device=self.device) < lengths[:, None]).long()
        scores = torch.cat(capture(self.network, ids, mask, layers=self.layers, at_softmax=self._at_softmax), 1)
        unpadded = [sentence[:, : len(row), : len(row)] for sentence, row in zip(scores, batch, strict=True)]
        if not torch.stack([sentence.sum() for sentence in unpadded]).isfinite().all():
            raise ModelError(f"{self.name} gave scores that are not finite. Its weights may be damaged.")
        return unpadded


def _first_id(tokenizer: object, *kinds: str) -> int | None:
    return next((i for kind in kinds if (i := getattr(tokenizer, f"{kind}_token_id")) is not None), None)
