"""A model with its language-model head: what it is shown, and what it predicts."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from threading import Lock
from typing import TYPE_CHECKING, Literal

import regex
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.attention.alignment import Alignment
from ipbp_core.attention.capture import Attended, HeadMeans, PassPlan, capture, keep_predicted_positions, listening
from ipbp_core.attention.model import AttentionModel, load_as
from ipbp_core.attention.outputs import mean_outputs
from ipbp_core.attention.precision import pack_weights
from ipbp_core.compute.devices import Context, block_scale, when_out_of_memory
from ipbp_core.corpus.treebank import sample_treebank
from ipbp_core.errors import CannotInterveneError, ModelError, ProbeError
from ipbp_core.models.source import ModelSource
from ipbp_core.pausing import pausing
from ipbp_core.text.words import UNSPACED, tokens_of

if TYPE_CHECKING:
    from ipbp_core.models.loaded import LoadedModel

_BATCH_LOGITS = 30_000_000

WordPair = tuple[int, int]
"""A dependent and its governor. Words count from 1, and 0 is ROOT."""

MeansOrigin = Literal["treebank", "samples"]
"""What the heads' mean outputs were taken over: the probe's treebank, or the sample sentences that come with IPBP."""


@dataclass(frozen=True)
class Prompt:
    ids: tuple[int, ...]
    positions: tuple[int, ...]
    """Where predictions are read. They rise, unless one is read twice."""
    targets: tuple[int, ...]
    """The true piece for each of those positions."""

    def with_targets_of(self, other: Prompt) -> Prompt:
        return Prompt(self.ids, self.positions + other.positions, self.targets + other.targets)


def shared_start(one: Sequence[int], other: Sequence[int]) -> int:
    """How many pieces the two start with alike."""
    differing = (at for at, (own, theirs) in enumerate(zip(one, other, strict=False)) if own != theirs)
    return next(differing, min(len(one), len(other)))


def word_spans(alignment: Alignment) -> list[range]:
    """Each word's positions. A piece that is only a space counts with the word after it, so no piece is left out."""
    return [range(before[-1] + 1, own[-1] + 1) for before, own in pairwise(alignment.positions)]


def _word_starts(text: str) -> list[int]:
    """A word is found by its first character, since the splitter can drop an invisible one from within it."""
    starts = []
    end = 0
    for token in tokens_of(text, "und"):
        starts.append(text.index(token.form[0], end))
        end = starts[-1] + len(token.form)
    return starts


def next_piece_prompt(alignment: Alignment) -> Prompt:
    """A causal model predicts every piece from those before it."""
    last = alignment.positions[-1][-1]
    return Prompt(alignment.ids, tuple(range(last)), alignment.ids[1 : last + 1])


def masked_prompt(ids: Sequence[int], hidden: Collection[int], predicted: Iterable[int], mask_id: int) -> Prompt:
    shown = tuple(mask_id if position in hidden else piece for position, piece in enumerate(ids))
    positions = tuple(sorted(predicted))
    return Prompt(shown, positions, tuple(ids[position] for position in positions))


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
    """A copy apart from the one that scores are read from, since gradients cannot pass that one's packed weights.

    It stays in float32, and is safe to share between threads.
    """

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
        self._packing = Lock()
        self._is_packed = False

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

    def give_up_gradients(self) -> None:
        """Pack its weights, which can halve the time of a pass. Only a copy that no other work shares may do so."""
        if not self.placed:
            pack_weights(self._whole)

    def speed_up_predictions(self) -> None:
        """Pack its weights for the passes that need no gradients. It takes as much memory again, and is done once."""
        with self._packing:
            if not (self.placed or self._is_packed):
                pack_weights(self._whole, keep_gradients=True)
                self._is_packed = True

    def batch_size(self, pieces: int) -> int:
        """A backward pass keeps every layer's activations, so batches are half as large as for reading scores."""
        size = super().batch_size(pieces) // 2
        if self.causal:  # it predicts at every position
            size = min(size, _BATCH_LOGITS * block_scale(self.device) // (pieces * self._vocabulary))
        return max(1, size)

    def prompt_batches(self, prompts: Sequence[Prompt]) -> Iterator[list[int]]:
        return self.batches({index: len(prompt.ids) for index, prompt in enumerate(prompts)})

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
        wanted = torch.zeros(ids.shape, dtype=torch.bool)
        for row, prompt in zip(wanted, prompts, strict=True):
            row[list(prompt.positions)] = True
        no_room = ModelError(f"The {self.device.type} device has no room to run {self.name}. Use the cpu.")
        with when_out_of_memory(no_room):
            recording = capture(self._whole, ids, mask, replace(plan, predict_at=wanted), access=self.access)
        with torch.set_grad_enabled(plan.gradients):
            logits = recording.result.logits.flatten(0, 1).to(self.device)
            if any(len(set(prompt.positions)) < len(prompt.positions) for prompt in prompts):
                rows = wanted.flatten().cumsum(0).view(wanted.shape) - 1
                logits = logits[[int(row[at]) for row, x in zip(rows, prompts, strict=True) for at in x.positions]]
        if not logits.detach().sum().isfinite():
            raise ModelError(f"{self.name} gave predictions that are not finite. Its weights may be damaged.")
        return Prediction(prompts, logits, recording.attended)


@torch.inference_mode(False)  # weights that are made in that mode can pass no gradient
def load_language_model(source: ModelSource, context: Context, means: HeadMeans = ()) -> LanguageModel:
    """`means` are those of a probe that was fitted on this model, if it has any."""
    model = load_as(LanguageModel, source, context, with_head=True)
    if means:
        model.take_means(means)
    return model
