"""Words to pieces, and piece-by-piece scores back to word-by-word scores."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import torch
from jaxtyping import Bool, Float, Int
from tokenizers import Encoding, Tokenizer
from torch import Tensor
from torch.nn.functional import embedding_bag

from ipbp_core.errors import InputError, quoted

_SENTENCEPIECE_SPACE = "▁"
_MANY_PIECES = 40


@dataclass(frozen=True)
class Alignment:
    """A sentence as the model sees it. `positions[0]` holds ROOT's piece and `positions[i]` word i's pieces."""

    ids: tuple[int, ...]
    positions: tuple[tuple[int, ...], ...]


class Aligner:
    """Tokenizes words joined by spaces, as in running text, and maps pieces to words by their offsets."""

    def __init__(
        self,
        tokenizer: Tokenizer,
        root_id: int,
        unknown_id: int,
        rows: int,
        *,
        spaces_in_words: bool = False,
        is_own: bool = False,
    ) -> None:
        """The model has embeddings for the first `rows` pieces. Unless the tokenizer `is_own`, it is copied."""
        # It is set up once: settings changed per call would race between threads.
        self._tokenizer = tokenizer if is_own else Tokenizer.from_str(tokenizer.to_str())
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # a typed "[MASK]" is an ordinary word
        self._root_id = root_id
        self._unknown_id = unknown_id
        self._rows = rows
        self._space_id = None if spaces_in_words else tokenizer.token_to_id(_SENTENCEPIECE_SPACE)

    def count(self, words: Sequence[str]) -> int:
        """The pieces of `align`, less any for words that the tokenizer drops. It is quicker than aligning."""
        added = self._tokenizer.encode(" ".join(words)).special_tokens_mask
        return len(added) + (added[:1] != [1])

    def pieces(self, words: Sequence[str]) -> list[tuple[str, ...]]:
        """Each word's pieces as text, without the tokenizer's marks for where a word starts or goes on."""
        alignment = self.align(words)
        marker = getattr(self._tokenizer.model, "continuing_subword_prefix", None) or ""

        def text(position: int) -> str:
            decoded: str = self._tokenizer.decode([alignment.ids[position]], skip_special_tokens=False).strip()
            return decoded.removeprefix(marker) or decoded or " "

        return [tuple(map(text, positions)) for positions in alignment.positions[1:]]

    def own_words(self, text: str, starts: Sequence[int] | None = None) -> Alignment:
        """A text exactly as it is written, in the words that the tokenizer itself finds, or those that `starts` gives.

        A piece that runs across such a start belongs to the word in which it begins.
        """
        ids, letters, own = self.as_written(text)
        words: dict[int, list[int]] = {}
        for position, (letter, word) in enumerate(zip(letters, own, strict=True)):
            if letter is not None and word is not None:
                words.setdefault(bisect_right(starts, letter) if starts else word, []).append(position)
        return Alignment(ids, ((0,), *map(tuple, words.values())))

    def as_written(self, text: str) -> tuple[tuple[int, ...], list[int | None], list[int | None]]:
        """A text's pieces, the index of each one's first letter, and the word that the tokenizer puts it in.

        A special token has neither. A piece that is only a space has the letter after it.
        """
        encoding = self._encode(text)
        opening = [] if encoding.special_tokens_mask[:1] == [1] else [self._root_id]
        words: list[int | None] = [*(None for _ in opening), *encoding.word_ids]
        letters = [
            None if word is None else start + (end > start and text[start] == " ")
            for word, (start, end) in zip(words, [*((0, 0) for _ in opening), *encoding.offsets], strict=True)
        ]
        return (*opening, *encoding.ids), letters, words

    def align(self, words: Sequence[str]) -> Alignment:
        encoding = self._encode(" ".join(words))
        starts = list(accumulate((len(word) + 1 for word in words), initial=0))[:-1]
        ends = [start + len(word) for start, word in zip(starts, words, strict=True)]

        # Each piece with the words that it overlaps: none for a bare space, several if it runs across one.
        opening: list[int] = []
        closing: list[int] = []
        body: list[tuple[int | None, range]] = []
        for piece, (start, end), added in zip(
            encoding.ids, encoding.offsets, encoding.special_tokens_mask, strict=True
        ):
            if added:
                (closing if body or opening else opening).append(piece)
            else:
                body += [(special, range(0)) for special in closing]
                closing = []
                body.append((piece, range(bisect_right(ends, start), bisect_left(starts, end) if end > start else 0)))

        ids = opening or [self._root_id]
        positions: list[list[int]] = [[] for _ in words]
        reached = 0
        for piece_id, covered in [*body, (None, range(len(words), len(words) + 1))]:
            if covered:
                # WordPiece drops invisible characters; a word made of them still needs a row of its own.
                for word in range(reached, covered.start):
                    positions[word].append(len(ids))
                    ids.append(self._unknown_id)
                reached = max(reached, covered.stop)
            if piece_id is not None:
                for word in covered:
                    positions[word].append(len(ids))
                ids.append(piece_id)
        # SentencePiece gives a bare space the offsets of the next letter, although it is no part of that word.
        own = ([at for at in word if ids[at] != self._space_id] or word for word in positions)
        return Alignment((*ids, *closing), ((0,), *map(tuple, own)))

    def _encode(self, text: str) -> Encoding:
        encoding = self._tokenizer.encode(text)
        if (last := max(encoding.ids, default=0)) >= self._rows:
            token = quoted(self._tokenizer.id_to_token(last) or "")
            raise InputError(
                f"The model's tokenizer has the token {token}, but the model has no embedding for it. Leave it out, "
                "or call resize_token_embeddings and save the model again."
            )
        return encoding


def piece_memberships(alignments: Sequence[Alignment], device: torch.device) -> list[Float[Tensor, "word piece"]]:
    """For each sentence, 1 where the piece is the word's. They go to the device together."""
    shapes = [(len(each.positions), len(each.ids)) for each in alignments]
    members = np.zeros((len(shapes), *np.max(shapes, 0)), np.float32)
    places = [
        (at, word, piece)
        for at, each in enumerate(alignments)
        for word, own in enumerate(each.positions)
        for piece in own
    ]
    members[tuple(np.array(places).T)] = 1
    moved = torch.from_numpy(members).to(device)
    return [moved[at, :words, :pieces] for at, (words, pieces) in enumerate(shapes)]


def piece_shares(members: Float[Tensor, "word piece"]) -> Float[Tensor, "word piece"]:
    """The weights that average over each word's pieces."""
    return members / members.sum(1, keepdim=True)


def _word_means(table: Float[Tensor, "a piece b"], members: Float[Tensor, "word piece"]) -> Float[Tensor, "a word b"]:
    """Its work grows with the square of a sentence's length. That of a product with `members` grows with the cube."""
    words, pieces = members.nonzero().T
    each = torch.arange(len(table))[:, None]
    rows = (pieces + each * table.shape[1]).flatten()
    starts = (torch.searchsorted(words, torch.arange(len(members))) + each * len(words)).flatten()
    shares = (1 / members.sum(1))[words].repeat(len(table))
    means = embedding_bag(rows, table.flatten(0, 1), starts, mode="sum", per_sample_weights=shares)
    return means.view(len(table), len(members), -1)


@dataclass(frozen=True)
class PieceScores:
    """One sentence's scores as the model made them, to be read at the level of words in any way."""

    scores: Float[Tensor, "head piece piece"]
    members: Float[Tensor, "word piece"]
    weights: Float[Tensor, "head piece piece"] | None = None
    """After the mask and the softmax. A pass keeps them only when it is asked to."""
    embeddings: Float[Tensor, "piece unit"] | None = None
    """Each piece's row of the input embeddings, which holds neither position nor context. It comes with `hidden`."""
    hidden: Float[Tensor, "layer piece unit"] | None = None
    """What each layer gives out, whether or not it attends. A pass keeps it only when it is asked to."""
    causal: bool = False
    beyond_window: Bool[Tensor, "layer piece piece"] | None = None
    """The pairs that a layer's sliding window hides, apart from a causal model's later keys. None if it hides none."""

    def by_word(self, how: str, *, ignoring_mask: bool = False) -> Float[Tensor, "query key head"]:
        """Reduce both piece axes to words by their `first` piece, their `last`, or the `mean`.

        No score that the mask hides enters that of a pair of words which the model lets attend: `mean` takes only the
        pairs of pieces that it shows. A pair beyond a sliding window gets the mean of its query's visible scores, which
        is 0 once the row is centred. A causal model's scores for later words stay as they are, for the orientations
        that read them.
        """
        table = self._reduced(self.scores, how)
        if ignoring_mask or (self.beyond_window is None and not (self.causal and how == "mean")):
            return table
        shown = (
            torch.ones_like(self.scores[:1], dtype=torch.bool) if self.beyond_window is None else ~self.beyond_window
        )
        shown = shown.tril() if self.causal else shown
        heads = len(self.scores) // len(shown)
        shares = self._reduced(shown.to(table), how).repeat_interleave(heads, 2)
        sums = self._reduced(self.scores.where(shown.repeat_interleave(heads, 0), 0), how)
        words = torch.arange(len(table), device=table.device)
        is_later = (words > words[:, None])[..., None] & self.causal
        is_visible = (shares > 0) & ~is_later
        visible = (sums / shares).where(is_visible, 0)
        row_means = visible.sum(1, keepdim=True) / is_visible.sum(1, keepdim=True)
        return table.where(is_later, visible.where(is_visible, row_means))

    def _reduced(self, table: Float[Tensor, "head piece piece"], how: str) -> Float[Tensor, "query key head"]:
        members = self.members
        if how == "mean" and members.is_cpu and members.shape[1] > _MANY_PIECES:
            by_query = _word_means(table, members)
            return _word_means(by_query.flatten(1).T.contiguous().view(*by_query.shape[1:], -1), members)
        if how == "mean":
            shares = piece_shares(members)
            return (shares @ (table @ shares.T)).permute(1, 2, 0).contiguous()
        chosen = self._chosen(how)
        return table.permute(1, 2, 0)[chosen[:, None], chosen].contiguous()

    def states_by_word(self, states: Float[Tensor, "... piece unit"], how: str) -> Float[Tensor, "... word unit"]:
        """Reduce embeddings or hidden states to ROOT and the words, as `by_word` reduces scores."""
        if how == "mean":
            return piece_shares(self.members) @ states
        return states.index_select(-2, self._chosen(how))

    def _chosen(self, how: str) -> Int[Tensor, " word"]:
        return (self.members if how == "first" else self.members.cumsum(1)).argmax(1)  # the first of equal values

    def weights_by_word(self) -> Float[Tensor, "query key head"]:
        """Summed over a key's pieces and averaged over a query's. What a row lacks of 1 went to no word or ROOT."""
        assert self.weights is not None
        return (piece_shares(self.members) @ self.weights @ self.members.T).permute(1, 2, 0).contiguous()
