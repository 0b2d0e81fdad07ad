"""A sentence's whole tables as numpy arrays, unrounded, for a user's own analysis."""

import logging

import numpy as np
from jaxtyping import Float

from ipbp_core.corpus.sentence import Sentence
from ipbp_core.inference.parsing import cautions
from ipbp_core.inference.runtime import Runtime
from ipbp_core.options import DecoderName
from ipbp_core.pooling.method import Method

logger = logging.getLogger(__name__)


def all_heads(runtime: Runtime, sentence: Sentence, *, weights: bool) -> Float[np.ndarray, "layer head query key"]:
    by_pair = runtime.weights_of(sentence) if weights else runtime.scores_of(sentence)
    by_head = by_pair.permute(2, 0, 1).unflatten(0, (runtime.record.model.layers, -1))
    return np.ascontiguousarray(by_head.cpu().numpy())


def arc_probabilities(
    runtime: Runtime, sentence: Sentence, method: Method, decoder: DecoderName
) -> Float[np.ndarray, "dependent governor"]:
    """An array has no place for a parse's notes, so they are logged."""
    parser = runtime.parser(method, decoder)
    [decoded] = parser.parse([runtime.scores_of(sentence, method.layers_needed)])
    assert decoded.marginals is not None  # a probe's parser always has a temperature
    for note in cautions([sentence], runtime.record, method, decoder):
        logger.warning("%s", note)
    return decoded.marginals
