"""A model with its language-model head: what it is shown, and what it predicts."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np
import regex
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.attention.alignment import Alignment
from ipbp_core.attention.capture import (
    Attended,
    Cuts,
    HeadMeans,
    PassPlan,
    capture,
    keep_predicted_positions,
    listening,
)
from ipbp_core.attention.model import AttentionModel, load_as
from ipbp_core.attention.outputs import mean_outputs
from ipbp_core.attention.prompts import (
    Prompt,
    forked,
    forks_of,
    masked_prompt,
    next_piece_prompt,
    word_spans,
)
from ipbp_core.compute.context import Context
from ipbp_core.compute.devices import block_scale, when_out_of_memory
from ipbp_core.corpus.treebank import sample_treebank
from ipbp_core.errors import CannotInterveneError, ModelError, ProbeError
from ipbp_core.models.source import ModelSource
from ipbp_core.names import MeansOrigin, WordPair
from ipbp_core.pausing import pausing
from ipbp_core.text.words import UNSPACED, tokens_of

if TYPE_CHECKING:
    from ipbp_core.models.loaded import LoadedModel

_BATCH_LOGITS = 30_000_000
_LONGEST_FORK = 128
_FORK_TOLERANCE = 1e-3  # in nats


def _word_starts(text: str) -> list[int]:
    """A word is found by its first character, since the splitter can drop an invisible one from within it."""
    starts = []
    end = 0
    for token in tokens_of(text, "und"):
        starts.append(text.index(token.form[0], end))
        end = starts[-1] + len(token.form)
    return starts


def pieces_between(alignment: Alignment, pairs: Iterable[WordPair]) -> Bool[Tensor, "piece piece"]:
    """The scores between each pair's two words, both ways. A piece always keeps its score with itself."""
    between = torch.zeros(len(alignment.ids), len(alignment.ids), dtype=torch.bool)
    for one, other in pairs:
        between[torch.tensor(alignment.positions[one])[:, None], torch.tensor(alignment.positions[other])] = True
    return (between | between.T).fill_diagonal_(False)


def stacked(squares: Iterable[Bool[Tensor, "piece piece"]]) -> Bool[Tensor, "sentence piece piece"]:
    """Several sentences' tables, padded to the longest."""
    squares = list(squares)
    longest = max(map(len, squares))
    return torch.stack([torch.nn.functional.pad(each, (0, longest - len(each)) * 2) for each in squares])


@dataclass(frozen=True)
class Prediction:
    """One pass over some prompts. Their predicted positions lie end to end."""

    prompts: Sequence[Prompt]
    logits: Float[Tensor, "predicted vocabulary"]
    attended: Sequence[Attended]

    @property
    def sizes(self) -> list[int]:
        return [len(prompt.positions) for prompt in self.prompts]

    def log_probabilities(self) -> tuple[Float[Tensor, " predicted"], ...]:
        """For each prompt, the log probability of each true piece, in nats."""
        targets = torch.tensor(
            [piece for prompt in self.prompts for piece in prompt.targets], dtype=torch.long, device=self.logits.device
        )
        return torch.split(-torch.nn.functional.cross_entropy(self.logits, targets, reduction="none"), self.sizes)


class LanguageModel(AttentionModel):
    """Scores are read from it too, so a model is held once. It is safe to share between threads."""

    def __init__(self, loaded: LoadedModel, context: Context) -> None:
        super().__init__(replace(loaded, network=loaded.network.base_model), context)
        with when_out_of_memory(self._no_room()):
            self._whole = loaded.network if self.placed else loaded.network.to(self.device)
        if self.access == "softmax":
            raise CannotInterveneError(
                f"The attention of {self.name} ({self.architecture}) can be read but not changed, because "
                "transformers gives no way into it. Choose a model of another family."
            )
        if self.causal != loaded.predicts_next:
            raise CannotInterveneError(
                f"{self.name} has no language-model head: the head that its architecture offers was made for another "
                "attention mask. Choose a causal or masked language model."
            )
        if not self.causal and not self.has_mask_token:
            raise CannotInterveneError(f"{self.name} is an encoder with no mask token, so it cannot predict a word.")
        output_map = self._whole.get_output_embeddings()
        output_map.register_forward_pre_hook(keep_predicted_positions)
        self._vocabulary: int = output_map.weight.shape[0]
        check = self.predict([Prompt(self.check_ids, (1,), (0,))], PassPlan("attention"))
        self._value_sizes = [layer.outputs.shape[-1] for layer in check.attended if layer.outputs is not None]
        if len(check.logits) != 1 or len(self._value_sizes) != self.layers:
            raise CannotInterveneError(f"IPBP cannot read the predictions of {self.name} ({self.architecture}).")
        self.means_origin: MeansOrigin = "samples"
        self._means: HeadMeans = ()
        self._finding_means = Lock()

    def fix_precision(self, precision: str) -> None:
        """The map onto the vocabulary stays in float32. In bfloat16, GPT-2's logits would move in steps of 0.5."""
        from ipbp_core.models.network import settle_maps

        if precision != "float32":
            _ = self._can_fork  # while the model is still exact
        if not self.placed:
            settle_maps(self._whole, torch.float32, without=self.network)
        super().fix_precision(precision)
        output_map = self._whole.get_output_embeddings()
        output_map.forward = partial(_in_float32, output_map.forward)

    def take_means(self, means: HeadMeans) -> None:
        """Use those that a fit of this very model kept."""
        if [layer.shape[-1] for layer in means] != self._value_sizes:
            raise ProbeError(
                f"The probe's mean outputs do not have the size of the heads of {self.name}. Fit it again."
            )
        self._means, self.means_origin = means, "treebank"

    def means(self) -> HeadMeans:
        """What each head gives when it is off.

        They never come from the sentence that is scored, or a causal model would learn of its later words.
        """
        with self._finding_means, pausing(None):
            self._means = self._means or mean_outputs(self, [each.words for each in sample_treebank().examples])
            return self._means

    @property
    def identity_with_means(self) -> tuple[float | str, ...]:
        """A probe can be fitted again while a job is stopped, and work saved under other means must not be taken up."""
        return (*self.identity, *(float(layer.norm()) for layer in self.means()))

    def align_text(self, text: str) -> Alignment:
        """A tokenizer finds no words where there are no spaces, so there they are those of IPBP's own splitter."""
        return self._aligner.own_words(text, _word_starts(text) if regex.search(UNSPACED, text) else None)

    def letters(self, text: str) -> tuple[tuple[int, ...], list[int | None]]:
        """A text's pieces, and the index of each one's first letter. A special token has none."""
        return self._aligner.as_written(text)[:2]

    def cannot_score(self, text: str) -> str | None:
        """Why a text as it is written has no log probability, if it has none."""
        if reason := self.too_long(text.split()):
            return reason
        return None if len(self.align_text(text).positions) > 1 else "the model's tokenizer keeps nothing of it"

    def scoring_prompts(self, alignment: Alignment) -> list[Prompt]:
        """Between them, they predict each of the sentence's pieces once, in order."""
        if self.causal:
            return [next_piece_prompt(alignment)]
        return [prompt for span in word_spans(alignment) for prompt in self.span_prompts(alignment.ids, span)]

    def span_prompts(self, ids: tuple[int, ...], span: range) -> list[Prompt]:
        """Between them, they predict each piece of the span once, in order.

        A causal model is shown no more than it needs. An encoder predicts each piece in turn, with that piece and the
        later ones of the span masked.
        """
        if self.causal:
            return [Prompt(ids[: span[-1]], tuple(at - 1 for at in span), ids[span.start : span.stop])]
        return [masked_prompt(ids, range(at, span.stop), [at], self.mask_id) for at in span]

    def joined(self, one: Prompt, other: Prompt) -> Prompt | None:
        """One prompt that predicts what these two do, if the model can take one."""
        if one.ids == other.ids:
            return one.with_targets_of(other)
        if not self.causal:
            return None
        both = forked(one, other)
        return both if not both.fork or (len(both.ids) <= self._longest_fork and self._can_fork) else None

    @property
    def _longest_fork(self) -> int:
        return min(_LONGEST_FORK, self.max_pieces)

    @cached_property
    def _can_fork(self) -> bool:
        """It cannot if anything but attention mixes its pieces, or if it counts their places along the row.

        A trial shows that, but for a sliding window, which only a long row meets.
        """
        ids = self.check_ids
        endings = (ids, (*ids[:2], *ids[:2:-1]))
        apart = [Prompt(own, tuple(range(1, len(own) - 1)), own[2:]) for own in endings]
        long = [(ids * self._longest_fork)[: self._longest_fork]]
        if not self.causal or len(forked(*apart).ids) > self._longest_fork:
            return False
        with pausing(None), suppress(RuntimeError, TypeError, ValueError):
            found = [self.predict([x], PassPlan("nothing")).log_probabilities()[0] for x in (*apart, forked(*apart))]
            is_same = (torch.cat(found[:2]) - found[2]).abs().max() <= _FORK_TOLERANCE
            return bool(is_same) and self.beyond_window(long, self.run(long, PassPlan())) is None
        return False

    def prompt_batches(self, prompts: Sequence[Prompt], *, gradients: bool = False) -> Iterator[list[int]]:
        """A backward pass keeps every layer's activations, so its batches are half as large."""
        predicted = max((len(each.positions) / len(each.ids) for each in prompts), default=0)

        def size(pieces: int) -> int:
            logits = _BATCH_LOGITS * block_scale(self.device) / max(1, predicted * pieces * self._vocabulary)
            return max(1, min(self.batch_size(pieces) // (1 + gradients), int(logits)))

        return self.batches({index: len(prompt.ids) for index, prompt in enumerate(prompts)}, size)

    def head_mask(self, places: Sequence[int]) -> Bool[Tensor, "layer head"]:
        chosen = torch.zeros(self.layers * self.heads, dtype=torch.bool)
        chosen[list(places)] = True
        return chosen.view(self.layers, self.heads)

    def predict_with_scores(self, prompts: Sequence[Prompt]) -> tuple[Prediction, list[dict[str, Tensor]]]:
        """The same pass also gives each prompt's `piece_tables`."""
        plan, recordings = PassPlan("scores"), []
        with listening(lambda recording, _: recordings.append(recording)):
            prediction = self.predict(prompts, plan)
        return prediction, self.tables_of([prompt.ids for prompt in prompts], plan, recordings[0])

    def predict(self, prompts: Sequence[Prompt], plan: PassPlan) -> Prediction:
        ids, mask = self.padded([prompt.ids for prompt in prompts])
        places = np.array([row * ids.shape[1] + at for row, x in enumerate(prompts) for at in x.positions], np.int64)
        distinct, order = np.unique(places, return_inverse=True)
        wanted = torch.zeros(ids.numel(), dtype=torch.bool).index_fill_(0, torch.from_numpy(distinct), True)
        plan = replace(plan, predict_at=wanted.view(ids.shape))
        if any(each.fork for each in prompts):
            positions, hidden = forks_of(prompts)
            every_head = torch.ones(1, self.layers, 1, dtype=torch.bool)
            plan = replace(plan, positions=positions, edits=[Cuts(every_head, hidden), *plan.edits])
        no_room = ModelError(f"The {self.device.type} device has no room to run {self.name}. Use the cpu.")
        with when_out_of_memory(no_room), self._computing():
            recording = capture(self._whole, ids, mask, plan, access=self.access)
        with torch.set_grad_enabled(plan.gradients):
            logits = recording.result.logits.flatten(0, 1).to(self.device)
            if not np.array_equal(distinct, places):
                logits = logits[torch.from_numpy(order)]
        if not logits.detach().sum().isfinite():
            raise ModelError(f"{self.name} gave predictions that are not finite. Its weights may be damaged.")
        return Prediction(prompts, logits, recording.attended)


def _in_float32(forward: Callable[[Tensor], Tensor], given: Tensor) -> Tensor:
    with torch.autocast(given.device.type, enabled=False):
        return forward(given.float())


def load_language_model(source: ModelSource, context: Context, precision: str = "float32") -> LanguageModel:
    """As `load_model`, with the language-model head."""
    return load_as(LanguageModel, source, context, with_head=True, narrow=precision != "float32")
