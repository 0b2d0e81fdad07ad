"""How many pieces a call will send through the model, which a server bounds and queues its requests by.

Words would not do, since a line of Chinese is one word between spaces, and hundreds of pieces.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ipbp_core.attention.prompts import Prompt
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.inference.flows import TracedPair
from ipbp_core.inference.given import Passage
from ipbp_core.inference.interventions import aligned, margin_prompts
from ipbp_core.inference.reading import as_written
from ipbp_core.inference.runtime import Runtime
from ipbp_core.names import LONGEST_PREFIX


@dataclass(frozen=True)
class Work:
    """Each count needs the model's tokenizer, and refuses a sentence that is too long for the model."""

    _runtime: Runtime

    def of_scores(self, sentence: Sentence) -> int:
        return self._runtime.scorer([sentence]).model.count(sentence.words)

    def of_predictions(self, sentence: Sentence) -> int:
        model = self._runtime.language_model()
        return _pieces(model.scoring_prompts(aligned(model, sentence, "")))

    def of_pair(self, good: str | Sentence, bad: str | Sentence) -> int:
        model = self._runtime.language_model()
        return _pieces(margin_prompts(model, aligned(model, good, "good"), aligned(model, bad, "bad"))[0])

    def of_reading(self, passages: Sequence[Passage]) -> int:
        """It is as if there were trees, for which a text is run again if spaces between its words change its pieces."""
        model = self._runtime.language_model()
        spaced = {model.align(x.words[:LONGEST_PREFIX]).ids for each in passages for x in each.sentences}
        return sum(map(len, spaced | {as_written(model, each)[0].ids for each in passages}))

    def of_trace(self, good: Sentence, bad: Sentence) -> int:
        return TracedPair.of(good, bad, self._runtime.language_model()).pieces


def _pieces(prompts: Sequence[Prompt]) -> int:
    return sum(len(each.ids) for each in prompts)
