"""A model with its language-model head, whose predictions show what an intervention changes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from ipbp_core.attention.alignment import Alignment
from ipbp_core.attention.capture import capture, keep_predicted_positions
from ipbp_core.attention.model import AttentionModel
from ipbp_core.attention.plans import Attended, PassPlan
from ipbp_core.attention.prompts import Prompt, next_piece_prompt, pseudo_likelihood_prompts
from ipbp_core.compute.devices import Context, block_scale, is_out_of_memory
from ipbp_core.errors import CannotInterveneError, ModelError
from ipbp_core.models.loading import LoadedModel
from ipbp_core.models.network import no_head

_BATCH_LOGITS = 30_000_000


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
            [piece for prompt in self.prompts for piece in prompt.targets], device=self.logits.device
        )
        return torch.split(-torch.nn.functional.cross_entropy(self.logits, targets, reduction="none"), self.sizes)


class LanguageModel(AttentionModel):
    """It stays in float32 and unpacked, since gradients must flow through it. It is safe to share between threads."""

    def __init__(self, loaded: LoadedModel, context: Context) -> None:
        super().__init__(replace(loaded, network=loaded.network.base_model), context)
        try:
            self._whole = loaded.network if self.placed else loaded.network.to(self.device)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise self._no_room() from None
        if self.access == "softmax":
            raise CannotInterveneError(
                f"The attention of {self.name} ({self.architecture}) can be read but not changed, because "
                "transformers gives no way into it. Choose a model of another family."
            )
        if self.causal != loaded.predicts_next:
            raise no_head(self.name, "the head that its architecture offers was made for another attention mask")
        if not self.causal and not self.has_mask_token:
            raise CannotInterveneError(f"{self.name} is an encoder with no mask token, so it cannot predict a word.")
        output_map = self._whole.get_output_embeddings()
        output_map.register_forward_pre_hook(keep_predicted_positions)
        self._vocabulary: int = output_map.weight.shape[0]
        check = self.predict([Prompt(self.check_ids, (1,), (0,))], PassPlan("attention"))
        sizes = {layer.outputs.shape[-1] for layer in check.attended if layer.outputs is not None}
        if len(check.logits) != 1 or len(check.attended) != self.layers or len(sizes) != 1:
            raise CannotInterveneError(f"IPBP cannot read the predictions of {self.name} ({self.architecture}).")
        self.value_size: int = sizes.pop()

    def align_text(self, text: str) -> Alignment:
        return self._aligner.own_words(text)

    def cannot_score(self, text: str) -> str | None:
        """Why a text as it is written has no log probability, if it has none."""
        if reason := self.too_long(text.split()):
            return reason
        return None if len(self.align_text(text).positions) > 1 else "the model's tokenizer keeps nothing of it"

    def scoring_prompts(self, alignment: Alignment) -> list[Prompt]:
        """Between them, they predict each of the sentence's pieces once, in order."""
        return [next_piece_prompt(alignment)] if self.causal else pseudo_likelihood_prompts(alignment, self.mask_id)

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

    def predict(self, prompts: Sequence[Prompt], plan: PassPlan) -> Prediction:
        ids, mask = self.padded([prompt.ids for prompt in prompts])
        wanted = torch.zeros(ids.shape, dtype=torch.bool)
        for row, prompt in zip(wanted, prompts, strict=True):
            row[list(prompt.positions)] = True
        try:
            recording = capture(self._whole, ids, mask, replace(plan, predict_at=wanted), access=self.access)
        except RuntimeError as error:
            if not is_out_of_memory(error):
                raise
            raise ModelError(f"The {self.device.type} device has no room to run {self.name}. Use the cpu.") from None
        with torch.set_grad_enabled(plan.gradients):
            logits = recording.result.logits.flatten(0, 1).to(self.device)
        if not logits.detach().sum().isfinite():
            raise ModelError(f"{self.name} gave predictions that are not finite. Its weights may be damaged.")
        return Prediction(prompts, logits, recording.attended)
