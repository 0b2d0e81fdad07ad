"""Reading the heads' own scores or weights on one sentence."""

import numpy as np
from jaxtyping import Float

from ipbp_core.corpus.sentence import Sentence
from ipbp_core.head_ids import Head
from ipbp_core.inference.runtime import Runtime
from ipbp_core.names import ROOT_FORM
from ipbp_core.results.head_scores import HeadScores


def read_head(runtime: Runtime, sentence: Sentence, head: Head, *, weights: bool) -> HeadScores:
    record = runtime.record
    place = head.place(record.model)
    read = runtime.weights_of if weights else runtime.scores_of
    table = read(sentence, head.layer + 1)[..., place]
    return HeadScores(
        layer=head.layer,
        head=head.head,
        words=(ROOT_FORM, *sentence.words),
        scores=table.cpu().double().round(decimals=4).tolist(),
        kind="weights" if weights else record.settings.scores,
        causal=record.model.causal,
    )


def all_heads(runtime: Runtime, sentence: Sentence, *, weights: bool) -> Float[np.ndarray, "layer head query key"]:
    by_pair = runtime.weights_of(sentence) if weights else runtime.scores_of(sentence)
    by_head = by_pair.permute(2, 0, 1).unflatten(0, (runtime.record.model.layers, -1))
    return np.ascontiguousarray(by_head.cpu().numpy())
