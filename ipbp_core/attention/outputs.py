"""Each head's mean output over some prompts, and how much its departures from that mean add to a figure."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from ipbp_core.attention.capture import PassPlan
from ipbp_core.attention.language_model import LanguageModel, Prompt
from ipbp_core.compute.passes import State


class OutputSums:
    """Sums over every position but each prompt's first, which is left alone when a head is off.

    With a gate g that takes a head's output o to m + g·(o − m), the derivative of a figure F at g = 1 is
    Σ ∂F/∂o · (o − m). That is Σ ∂F/∂o · o − (Σ ∂F/∂o) · m, so the pass that finds the mean m gives it too.
    """

    @torch.inference_mode(False)
    def __init__(self, model: LanguageModel) -> None:
        self._model = model
        shape = (model.layers, model.heads, model.value_size)
        self._positions = torch.zeros((), dtype=torch.float64)
        self._outputs = torch.zeros(shape, dtype=torch.float64)
        self._slopes = torch.zeros(shape, dtype=torch.float64)
        self._products = torch.zeros(shape, dtype=torch.float64)

    def add(self, prompts: Sequence[Prompt], weights: Sequence[float] | None = None) -> list[Tensor]:
        """Run the prompts intact, and give each one's log probabilities.

        With `weights`, F is the weighted sum of the prompts' log probabilities, and its slopes are added too.
        """
        found: dict[int, Tensor] = {}
        for batch in self._model.prompt_batches(prompts):
            own_weights = None if weights is None else [weights[index] for index in batch]
            found |= zip(batch, self._add_batch([prompts[index] for index in batch], own_weights), strict=True)
        return [found[index] for index in range(len(prompts))]

    @torch.inference_mode(False)
    def _add_batch(self, prompts: Sequence[Prompt], weights: Sequence[float] | None) -> list[Tensor]:
        with torch.set_grad_enabled(weights is not None):
            prediction = self._model.predict(prompts, PassPlan("attention", gradients=weights is not None))
            log_probabilities = prediction.log_probabilities()
            outputs = [layer.outputs for layer in prediction.attended if layer.outputs is not None]
            slopes = None
            if weights is not None:
                figure = torch.stack([w * each.sum() for w, each in zip(weights, log_probabilities, strict=True)])
                slopes = torch.autograd.grad(figure.sum(), outputs)

        positions = torch.arange(outputs[0].shape[2])
        counted = (positions > 0) & (positions < torch.tensor([len(prompt.ids) for prompt in prompts])[:, None])

        def at_counted(values: Float[Tensor, "sentence head piece value"]) -> Float[Tensor, "position head value"]:
            return values.detach().cpu().transpose(1, 2)[counted].double()

        self._positions += counted.sum()
        for layer, output in enumerate(map(at_counted, outputs)):
            self._outputs[layer] += output.sum(0)
            if slopes:
                slope = at_counted(slopes[layer])
                self._slopes[layer] += slope.sum(0)
                self._products[layer] += (slope * output).sum(0)
        return [each.detach().cpu() for each in log_probabilities]

    @property
    def means(self) -> Float[Tensor, "layer head value"]:
        return (self._outputs / self._positions).float()

    @property
    def attribution(self) -> Float[Tensor, "layer head"]:
        """The derivative of F with respect to each head's gate."""
        return (self._products - self._slopes * self._outputs / self._positions).sum(-1)

    def state(self) -> State:
        return {
            "positions": self._positions,
            "outputs": self._outputs,
            "slopes": self._slopes,
            "products": self._products,
        }

    def restore(self, state: State) -> None:
        for name, tensor in self.state().items():
            tensor.copy_(state[name])
