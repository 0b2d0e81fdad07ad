"""Time the estimated use map, `POST /attribute` and `POST /trace` against one plain pass with the language-model head.

The plain model is transformers' own, in float32, on the same inputs. It predicts at every position.
"""

import argparse
import json
import tempfile
import time
from collections.abc import Callable, Sequence
from statistics import median
from typing import Any
from unittest.mock import patch

import httpx
import psutil
import torch
from bare import peak_gb
from servers import server
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM, AutoTokenizer

from ipbp_core import Probe, study_use
from ipbp_core.attention.capture import PassPlan
from ipbp_core.attention.language_model import LanguageModel, Prediction
from ipbp_core.attention.prompts import Prompt

PAIR = {
    "good": "The ferry that the children wait for crosses the river.",
    "bad": "The ferry that the children wait for cross the river.",
}
REQUESTS = 9


class PlainModel:
    def __init__(self, name: str, *, causal: bool) -> None:
        before = psutil.Process().memory_info().rss
        builder = AutoModelForCausalLM if causal else AutoModelForMaskedLM
        self._network = builder.from_pretrained(name, dtype=torch.float32).eval()
        self.seconds([[1] * 8])  # the first pass reads the weights from disk
        self.own_gb = (psutil.Process().memory_info().rss - before) / 1e9

    def seconds(self, batch: Sequence[Sequence[int]]) -> float:
        ids = torch.nn.utils.rnn.pad_sequence(list(map(torch.tensor, batch)), True, -1)
        start = time.perf_counter()
        with torch.inference_mode():
            self._network(input_ids=ids.clamp(min=1), attention_mask=(ids >= 0).long(), use_cache=False)
        return time.perf_counter() - start


def watching(work: Callable[[], object], see: Callable[[list[Sequence[int]]], object]) -> None:
    """Do the work, and show each batch of it that needs gradients to `see` first."""
    predict = LanguageModel.predict

    def seen_first(model: LanguageModel, prompts: Sequence[Prompt], plan: PassPlan) -> Prediction:
        if plan.gradients:
            see([prompt.ids for prompt in prompts])
        return predict(model, prompts, plan)

    with patch.object(LanguageModel, "predict", seen_first):
        work()


def whole_map(plain: PlainModel, model: str, treebank: str, limit: int) -> dict[str, Any]:
    """The time runs from the first batch to the result, so it leaves out reading the treebank and loading."""
    starts: list[float] = []
    plain_seconds: list[float] = []

    def see(batch: list[Sequence[int]]) -> None:
        starts.append(time.perf_counter())
        plain_seconds.append(plain.seconds(batch))

    watching(lambda: study_use(treebank, model, limit=limit, checks=0, device="cpu"), see)
    seconds = time.perf_counter() - starts[0] - sum(plain_seconds)
    return {
        "map_seconds": round(seconds, 1),
        "map_ratio": round(seconds / sum(plain_seconds), 2),
        "peak_gb": round(peak_gb() - plain.own_gb, 2),
    }


def requests(plain: PlainModel, probe: Probe) -> dict[str, Any]:
    """Requests and plain passes take turns, with a pause in which the other process's threads go to sleep.

    `/attribute` is set against a pass over its own prompts, and `/trace` against one over the two sentences.
    """
    prompts: list[list[Sequence[int]]] = []
    watching(lambda: probe.attribute(**PAIR), prompts.append)
    tokenizer = AutoTokenizer.from_pretrained(probe.record.model.name)
    found: dict[str, Any] = {}
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict("os.environ", IPBP_PRELOAD="false"),
        server(home) as (address, _),
        httpx.Client(base_url=address, trust_env=False, timeout=None) as client,
    ):
        for route, batches in {"attribute": prompts, "trace": [tokenizer([*PAIR.values()])["input_ids"]]}.items():
            served = []
            ratios = []
            for _ in range(1 + REQUESTS):
                time.sleep(0.1)
                start = time.perf_counter()
                client.post(f"/api/v1/{route}", json=PAIR | {"probe": probe.id}).raise_for_status()
                served.append(time.perf_counter() - start)
                time.sleep(0.1)
                ratios.append(round(served[-1] / sum(map(plain.seconds, batches)), 2))
            # The first request loads the model.
            found |= {f"{route}_seconds": round(median(served[1:]), 2), f"{route}_ratios": ratios[1:]}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebank")
    parser.add_argument("--probe", default="gpt2", help="a bundled probe")
    parser.add_argument("--limit", type=int, default=200)
    given = parser.parse_args()
    probe = Probe.load(given.probe, device="cpu")
    model = probe.record.model
    plain = PlainModel(model.name, causal=model.causal)
    print(json.dumps(whole_map(plain, model.name, given.treebank, given.limit) | requests(plain, probe), indent=2))


if __name__ == "__main__":
    main()
