"""A model as a source of word-by-word attention scores.

transformers is imported only once a model is loaded: it takes seconds, and a probe's heatmap does not need it.
"""

from __future__ import annotations

import logging
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

import torch
from jaxtyping import Bool
from torch import Tensor

from ipbp_core.attention.alignment import Aligner, Alignment, PieceScores, piece_memberships
from ipbp_core.attention.capture import PassPlan, Recording, capture, take_over_attention
from ipbp_core.attention.traits import examine
from ipbp_core.compute.allocator import return_freed_memory
from ipbp_core.compute.context import Context
from ipbp_core.compute.devices import is_out_of_memory, own_defaults, when_out_of_memory
from ipbp_core.errors import CannotInterveneError, ModelError
from ipbp_core.model_record import ModelRecord
from ipbp_core.models.source import ModelSource, text_config
from ipbp_core.names import PiecesName

if TYPE_CHECKING:
    from ipbp_core.attention.patterns import PatternReader
    from ipbp_core.models.loaded import LoadedModel

logger = logging.getLogger(__name__)

Result = TypeVar("Result")
Model = TypeVar("Model", bound="AttentionModel")

_BATCH_PIECES = 1024
_BATCH_SCORES = 8_000_000
_SAMPLED_CHARACTERS = 50_000
_GPU_ROOM = 4.0
_GROUP_PAIRS = 12_000
_GROUP_SCORES = 48_000_000  # words of many pieces have few pairs and many scores
_GROUP_STATES = 48_000_000  # short sentences have few pairs and many hidden states
# Stored probes hold a fingerprint of this sentence: it must never change.
_CHECK_WORDS = ("The", "old", "ferry", "crossed", "the", "unfathomable", "river", "twice", ".")


class AttentionModel:
    """Safe to share between threads."""

    def __init__(self, loaded: LoadedModel, context: Context) -> None:
        self.source = loaded.source
        self.name = loaded.source.name
        self._adapter = loaded.adapter
        self._tokenizer_place = loaded.tokenizer_place
        self._dequantised = loaded.dequantised
        self.device = device = context.device
        self._settings = context.settings
        self.placed = loaded.placed
        self.architecture: str = loaded.network.config.model_type
        self.precision = "float32"
        self._room = 1.0 if device.type == "cpu" else _GPU_ROOM
        """The batch budgets' factor, which is halved whenever memory runs out."""
        expected = self.source.expected
        self._ignores_mask_bias = expected is not None and expected.ignores_mask_bias
        label = f"{self.name} ({self.architecture})"
        try:
            with when_out_of_memory(self._no_room()):
                self.network = loaded.network if self.placed else loaded.network.to(device)
                self._whole = self.network
                """With its head, if it has one."""
                take_over_attention(self.network)
                self._read_tokenizer(loaded)
                self.check_ids = self.align(_CHECK_WORDS).ids[: self.max_pieces]
                ids = torch.tensor([self.check_ids], device=device)
                traits = examine(label, self.network, ids, self._padding, with_mask_bias=not self._ignores_mask_bias)
        except (RuntimeError, ValueError, TypeError, IndexError, AttributeError) as error:
            raise ModelError(f"{label} does not run on text alone: {error}") from error
        self.parameters = sum(each.numel() for each in self.network.parameters())
        self.access = traits.access
        self.layers = len(traits.layer_numbers)
        """How many layers attend."""
        self.layer_numbers, self.total_layers = traits.layer_numbers, traits.total_layers
        if expected and expected.total_layers == expected.layers == self.layers:
            # A probe's heads keep their names, even if it counted only the layers of a hybrid model that attend.
            self.layer_numbers, self.total_layers = expected.layer_numbers, expected.total_layers
        self._state_size = traits.units * traits.total_layers
        self.heads = traits.heads
        self.causal = traits.causal
        self.ignores_padding = traits.ignores_padding
        self.fingerprint = traits.fingerprint
        self.patterns: PatternReader | None = None
        """It is made when it is first needed, and goes with the model."""

    def _no_room(self) -> ModelError:
        remedy = "Set IPBP_DEVICE_MAP=auto" if self.device.type == "cuda" else "Choose a smaller model"
        if self.source.random_seed is not None:
            remedy = "Leave out the random-weights control"
        return ModelError(f"The {self.device.type} device has no room for {self.name}. {remedy}.")

    def _read_tokenizer(self, loaded: LoadedModel) -> None:
        # A model that a probe was already fitted on still runs, and only a sentence with such a token is refused.
        if self.source.expected is None:
            loaded.require_embeddings()
        tokenizer, special = loaded.tokenizer, loaded.special_piece
        root = loaded.root_piece
        if root is None:
            raise ModelError(f"{self.name}'s tokenizer has no special token that could stand for ROOT.")
        unknown = special("unk")
        self._aligner = Aligner(
            tokenizer.backend_tokenizer,
            root,
            root if unknown is None else unknown,
            loaded.rows,
            spaces_in_words=self.source.spaces_in_words,
            is_own=self.source.copy is None,
        )
        self.root_token: str = tokenizer.convert_ids_to_tokens(self.align(_CHECK_WORDS).ids[0])
        self._padding = special("pad") or 0
        self.has_mask_token = special("mask") is not None
        self.mask_id = root if (mask := special("mask", "unk")) is None else mask
        self.mask_token: str = tokenizer.convert_ids_to_tokens(self.mask_id)
        # XLNet has no limit, and says so with −1.
        limits = (tokenizer.model_max_length, self._positions(), self._settings.max_pieces)
        self.max_pieces: int = min(limit for limit in limits if limit > 0)

    def _positions(self) -> int:
        config = text_config(self.network.config)
        positions: int = getattr(config, "max_position_embeddings", None) or self._settings.max_pieces
        # RoBERTa's family numbers positions from just after the padding index.
        table = getattr(getattr(self.network, "embeddings", None), "position_embeddings", None)
        padding = getattr(table, "padding_idx", None)
        return positions if padding is None else positions - int(padding) - 1

    @property
    def record(self) -> ModelRecord:
        return ModelRecord(
            name=self.name,
            revision=self.source.revision,
            architecture=self.architecture,
            layers=self.layers,
            layer_numbers=self.layer_numbers,
            total_layers=self.total_layers,
            heads=self.heads,
            causal=self.causal,
            fingerprint=self.fingerprint,
            adapter=self._adapter,
            tokenizer=self._tokenizer_place,
            ignores_mask_bias=self._ignores_mask_bias,
            root_token=self.root_token,
            dequantised=self._dequantised,
        )

    @property
    def identity(self) -> tuple[float | str, ...]:
        """Saved work is taken up again only by a model with the same."""
        return (*self.fingerprint, self._adapter.checksum) if self._adapter else self.fingerprint

    @property
    def usual_pieces(self) -> PiecesName:
        """In a causal model only a word's last piece has seen the whole word."""
        return "last" if self.causal else "mean"

    @contextmanager
    def trying_bfloat16(self) -> Iterator[None]:
        """Within it the model computes as it would in bfloat16, and its weights stay as they are."""
        from ipbp_core.models.network import round_experts_in_use

        if not self.placed:
            round_experts_in_use(self.network)
        self.precision = "bfloat16"
        try:
            yield
        finally:
            self.precision = "float32"

    def fix_precision(self, precision: str) -> None:
        """Round and lay out the linear maps once, and not for every batch. It cannot be undone."""
        from ipbp_core.models.network import settle_maps
        from ipbp_core.models.packing import pack_weights

        self.precision = precision
        if self.placed:
            return
        settle_maps(self.network, torch.bfloat16 if precision == "bfloat16" else torch.float32)
        pack_weights(self._whole, are_shared=self.source.copy is not None)
        return_freed_memory()

    def within_memory(
        self, run: Callable[[Sequence[Sequence[int]]], list[Result]], batch: Sequence[Sequence[int]]
    ) -> list[Result]:
        """If the device runs out of memory, the batch is halved, and so are all later ones."""
        try:
            return run(batch)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            if len(batch) == 1:
                raise self.too_much(batch[0]) from None
        # Only past the handler are the failed pass's tensors freed.
        half = len(batch) // 2
        self._room *= min(1, half / self.batch_size(max(map(len, batch))))
        return self.within_memory(run, batch[:half]) + self.within_memory(run, batch[half:])

    def too_much(self, ids: Sequence[int]) -> ModelError:
        return ModelError(
            f"One sentence of {len(ids)} pieces is too much for the {self.device.type} device's memory. "
            "Lower IPBP_MAX_PIECES, or use the cpu."
        )

    def align(self, words: Sequence[str]) -> Alignment:
        return self._aligner.align(words)

    def count(self, words: Sequence[str]) -> int:
        return self._aligner.count(words)

    def pieces(self, words: Sequence[str]) -> list[tuple[str, ...]]:
        return self._aligner.pieces(words)

    def too_long(self, words: Sequence[str]) -> str | None:
        """Why the sentence cannot be run whole, if it cannot."""
        if reason := self._settings.too_many_words(words):
            return reason
        setter = "IPBP_MAX_PIECES" if self.max_pieces == self._settings.max_pieces else self.name
        if sum(map(len, words)) > _SAMPLED_CHARACTERS:  # to tokenize a megabyte takes seconds
            pieces = self._aligner.count([" ".join(words)[:_SAMPLED_CHARACTERS]])
            if pieces > 2 * self.max_pieces:
                return f"its start alone has {pieces:,} subword pieces, and {setter} allows {self.max_pieces:,}"
        # Aligning adds at most a piece for each word, so most sentences need only be counted.
        roomy = self._aligner.count(words) + len(words) <= self.max_pieces
        if not roomy and (pieces := len(self.align(words).ids)) > self.max_pieces:
            return f"it has {pieces:,} subword pieces, and {setter} allows {self.max_pieces:,}"
        return None

    def groups(self, sentences: Sequence[Sequence[str]], *, hidden: bool = False) -> Iterator[list[int]]:
        """Indices, shortest sentence first, in runs of whole batches with enough pairs for large matrix products."""
        group: list[int] = []
        pieces = dict(enumerate(map(self._aligner.count, sentences)))
        for batch in self.batches(pieces):
            group += batch
            scores = sum(pieces[index] ** 2 for index in group) * self.layers * self.heads
            states = sum(pieces[index] for index in group) * self._state_size if hidden else 0
            pairs = sum(len(sentences[index]) ** 2 for index in group)
            if scores >= _GROUP_SCORES or states >= _GROUP_STATES or pairs >= _GROUP_PAIRS:
                yield group
                group = []
        if group:
            yield group

    def scores(
        self,
        sentences: Sequence[Sequence[str]],
        layers: int | None = None,
        *,
        weights: bool = False,
        hidden: bool = False,
    ) -> list[PieceScores]:
        """With `layers`, the model stops before the layer of that number, whether or not all before it attend."""
        last = None if hidden else bisect_left(self.layer_numbers, layers or self.total_layers)
        plan = PassPlan("attention" if weights else "scores", stop_after=last, hidden=hidden)
        alignments = list(map(self.align, sentences))
        found: dict[int, PieceScores] = {}
        for batch in self.batches({index: len(alignment.ids) for index, alignment in enumerate(alignments)}):
            own = [alignments[index] for index in batch]
            tables = self.within_memory(partial(self.piece_tables, plan=plan), [alignment.ids for alignment in own])
            for index, table, members in zip(batch, tables, piece_memberships(own, self.device), strict=True):
                found[index] = PieceScores(members=members, causal=self.causal, **table)
        return [found[index] for index in range(len(sentences))]

    def batch_size(self, pieces: int) -> int:
        """How many sentences of this length are within the budgets for pieces and for scores; at least one."""
        return max(
            1, int(self._room * min(_BATCH_PIECES / pieces, _BATCH_SCORES / (pieces**2 * self.layers * self.heads)))
        )

    def batches(self, lengths: dict[int, int], size: Callable[[int], int] | None = None) -> Iterator[list[int]]:
        """Indices in groups of like length, or of the very same length if padding would change the scores."""
        size = size or self.batch_size
        batch: list[int] = []
        for index in sorted(lengths, key=lengths.__getitem__):
            needs_padding = bool(batch) and lengths[index] > lengths[batch[0]]
            if len(batch) >= size(lengths[index]) or (needs_padding and not self.ignores_padding):
                yield batch
                batch = []
            batch.append(index)
        if batch:
            yield batch

    def padded(self, batch: Sequence[Sequence[int]]) -> tuple[Tensor, Tensor]:
        """The ids and the attention mask."""
        longest = max(map(len, batch))
        assert self.ignores_padding or min(map(len, batch)) == longest
        ids = torch.tensor([[*row, *[self._padding] * (longest - len(row))] for row in batch], device=self.device)
        return ids, self._is_piece(batch).long()

    def _is_piece(self, batch: Sequence[Sequence[int]]) -> Bool[Tensor, "sentence piece"]:
        lengths = list(map(len, batch))
        return torch.arange(max(lengths), device=self.device) < torch.tensor(lengths, device=self.device)[:, None]

    def run(self, batch: Sequence[Sequence[int]], plan: PassPlan) -> Recording:
        with self._computing():
            return capture(self.network, *self.padded(batch), plan, access=self.access)

    @contextmanager
    def _computing(self) -> Iterator[None]:
        """The linear maps run in the model's precision, and norms and sums stay in float32."""
        with own_defaults(), torch.autocast(self.device.type, torch.bfloat16, self.precision == "bfloat16"):
            yield

    def piece_tables(self, batch: Sequence[Sequence[int]], plan: PassPlan) -> list[dict[str, Tensor]]:
        """For each sentence, the tensors of its `PieceScores` that the plan gives, by their names."""
        return self.tables_of(batch, plan, self.run(batch, plan))

    def tables_of(
        self, batch: Sequence[Sequence[int]], plan: PassPlan, recording: Recording
    ) -> list[dict[str, Tensor]]:
        squares = {"scores": torch.cat(recording.scores, 1)}
        if recording.attended:
            squares["weights"] = torch.cat([x.weights.to(self.device, torch.float32) for x in recording.attended], 1)
        if (beyond := self.beyond_window(batch, recording)) is not None:
            squares["beyond_window"] = beyond
        sizes = list(map(len, batch))
        found = [{name: x[at, :, :size, :size] for name, x in squares.items()} for at, size in enumerate(sizes)]
        if not torch.stack([tables["scores"].sum() for tables in found]).isfinite().all():
            raise ModelError(f"{self.name} gave scores that are not finite. Its weights may be damaged.")
        if plan.hidden:
            embed: torch.nn.Module = self.network.get_input_embeddings()
            embeddings = embed(self.padded(batch)[0]).detach().to(self.device, torch.float32)
            hidden = torch.stack([x.to(self.device, torch.float32) for x in recording.result.hidden_states[1:]], 1)
            for at, size in enumerate(sizes):
                found[at] |= {"embeddings": embeddings[at, :size], "hidden": hidden[at, :, :size]}
        return found

    def beyond_window(
        self, batch: Sequence[Sequence[int]], recording: Recording
    ) -> Bool[Tensor, "sentence layer piece piece"] | None:
        """The pairs that the model's own masks hid, other than padding and later keys. None if there are none."""
        is_piece = self._is_piece(batch)
        pairs = is_piece[:, :, None] & is_piece[:, None]
        hidden = recording.hidden_by_masks(pairs.tril() if self.causal else pairs)
        return hidden if hidden.any() else None


def load_model(source: ModelSource, context: Context, precision: str = "float32") -> AttentionModel:
    """`precision` is the one that is wanted. Unless it is float32, settle the precision before using the model."""
    return load_as(AttentionModel, source, context, narrow=precision != "float32")


def load_as(
    kind: type[Model], source: ModelSource, context: Context, *, with_head: bool = False, narrow: bool = False
) -> Model:
    """A model that is not the one that the source expects is refused."""
    from ipbp_core.models.loaded import load_network

    may_spread = context.device.type != "cpu" and source.random_seed is None
    device_map = context.settings.device_map if may_spread else None

    @own_defaults()
    def load(source: ModelSource) -> Model:
        loaded = load_network(source, context.settings, device_map=device_map, with_head=with_head, narrow=narrow)
        return kind(loaded, context)

    try:
        model = load(source)
    except ModelError as error:
        if isinstance(error, CannotInterveneError) or not (stand_in := _at_usual_revision(source, load)):
            raise
        return stand_in
    source.require_expected(model.record)
    return model


def _at_usual_revision(source: ModelSource, load: Callable[[ModelSource], Model]) -> Model | None:
    """A recorded commit can be out of reach while the cache has another that differs only in its README."""
    if (expected := source.expected) and source.from_record and source.revision:
        with suppress(ModelError):
            model = load(replace(source, revision=None))
            if expected.same_as(model.record):
                logger.warning(
                    "%s cannot be loaded, so %s is taken, which has the same fingerprint.", expected, model.record
                )
                return model
    return None
