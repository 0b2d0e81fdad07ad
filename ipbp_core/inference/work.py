"""How many pieces a call will send through the model, which a server bounds and queues its requests by.

Words would not do, since a line of Chinese is one word between spaces, and hundreds of pieces.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ipbp_core.corpus.sentence import Sentence
from ipbp_core.inference.flows import TracedPair
from ipbp_core.inference.interventions import aligned
from ipbp_core.inference.runtime import Runtime


@dataclass(frozen=True)
class Work:
    """Each count needs the model's tokenizer, and refuses a sentence that is too long for the model."""

    _runtime: Runtime

    def of_scores(self, sentence: Sentence) -> int:
        return self._runtime.scorer([sentence]).model.count(sentence.words)

    def of_predictions(self, sentence: str | Sentence, side: str = "") -> int:
        """An encoder runs a sentence once for each piece."""
        model = self._runtime.language_model()
        alignment = aligned(model, sentence, side)
        return len(alignment.ids) * (1 if model.causal else sum(map(len, alignment.positions[1:])))

    def of_reading(self, sentences: Sequence[Sentence]) -> int:
        model = self._runtime.language_model()
        return sum(model.count(each.words) for each in sentences)

    def of_trace(self, good: Sentence, bad: Sentence) -> int:
        return TracedPair.of(good, bad, self._runtime.language_model()).pieces
