"""Keeps an `IPBP_HOME` as this version writes it, with what the server says of it: python -m tests.formats.keep NAME

Run it when a stored format changes. A home that has been kept is never written again.
"""

import gzip
import json
import shutil
import sys
import tempfile
from pathlib import Path

from ipbp_core.names import MEASURES
from tests import grammar
from tests.hub import CAUSAL, MISSPELT, MODEL, hub
from tests.references import save_language_model
from tests.servers import COMMAND, add, serving, start, wait
from tests.tiny_models import save_model

HERE = Path(__file__).parent
MODEL_FOLDER = HERE / "model"
CAUSAL_FOLDER = HERE / "causal"
ANSWERS = "answers.json.gz"
_POOLINGS = ("refined", "joint", "ipbp", "ipbp-mixed")
_TEXT = "the old fox saw her hen near a river ."


def _fill(api):
    """A job of every kind and in every state. The last two are still to be done."""
    add(api, grammar.conllu([grammar.DERIVED, *grammar.sentences(120)]), "train.conllu")
    add(api, grammar.conllu(grammar.sentences(500, seed=3)), "larger.conllu")  # enough for a correction
    add(api, grammar.conllu(grammar.sentences(12, seed=1)), "dev.conllu")
    add(api, grammar.conllu(map(grammar.mirrored, grammar.sentences(60, seed=2))), "tr_toy-ud-train.conllu")
    pairs = "".join(f"{good},{bad}\n" for good, bad in [("good", "bad"), *grammar.pairs(8)])
    api.post("/pairs", files={"file": ("swapped.csv", pairs)}).raise_for_status()
    splits = {"treebank": "train", "held_out": "dev"}
    for order in (
        {"kind": "fit", "model": MODEL, "name": "kept", "controls": True, "language": "English", **splits},
        {"kind": "evaluate", "probe": "kept", "treebank": "dev", "pooling": "ipbp"},
        {"kind": "baselines", "probe": "kept", **splits},
        {"kind": "controls", "probe": "kept", "relations": ["nsubj", "obj"], **splits},
        {"kind": "sufficient", "probe": "kept", "treebank": "dev"},
        {
            "kind": "fit",
            "model": CAUSAL,
            "name": "causal",
            "treebank": ["larger", "tr_toy-ud-train"],
            "held_out": "dev",
        },
        {"kind": "fit", "model": MODEL, "name": "larger", "treebank": "larger", "held_out": "dev", "controls": False},
        {"kind": "use", "probe": "causal", "treebank": "dev", "checks": 2},
        {"kind": "pairs", "probe": "causal", "pairs": "swapped", "sizes": [1, 2]},
    ):
        assert wait(api, start(api, **order))["state"] == "done"
    assert wait(api, start(api, kind="fit", model=MISSPELT, **splits))["state"] == "failed"
    api.post(f"/jobs/{start(api, kind='fit', model=MODEL, **splits)}/cancel")
    answers = [
        {"path": path, "body": body, "answer": ask(api, path, body)} for path, body in _questions(api.get("/jobs"))
    ]
    running = start(api, kind="fit", model=MODEL, name="was-running", **splits)
    start(api, kind="fit", model=MODEL, name="was-queued", **splits)
    wait(api, running, lambda job: job["state"] == "running")
    return answers


def _questions(jobs):
    paths = ["/treebanks/train", "/treebanks/dev", "/probes/kept", "/probes/kept/density?layer=1&head=2&label=obj"]
    paths += [f"/probes/kept/{part}" for part in ("depth", "baselines", "controls", "sufficient", "heads/1/2")]
    paths += [f"/probes/causal/{part}" for part in ("use", "pairs", "mi?orientation=visible", "mi?treebank=tr_toy")]
    paths += ["/probes/causal", "/pairs"]
    paths += [f"/probes/kept/mi?measure={name}" for name in MEASURES]
    for job in jobs.json()["jobs"]:
        parts = ["", "/result"] if job["has_result"] else [""]
        parts += ["/sentences", "/pairs?layer=1&head=2"] * (job["has_result"] and job["kind"] in ("fit", "evaluate"))
        paths += [f"/jobs/{job['id']}{part}" for part in parts]
    parses = [("/parse", {"probe": "kept", "text": _TEXT, "pooling": pooling}) for pooling in _POOLINGS]
    parses += [("/parse", {"probe": "causal", "text": _TEXT, "orientation": "visible"})]
    parses += [("/parse", {"probe": "larger", "text": _TEXT})]
    return [*((path, None) for path in paths), *parses]


def ask(api, path, body):
    response = api.post(path, json=body) if body else api.get(path)
    assert response.status_code == 200, f"{path}: {response.text}"
    return response.json()


def main(name):
    (kept := HERE / name).mkdir()
    if not MODEL_FOLDER.exists():
        save_model(MODEL_FOLDER, "bert")
    if not CAUSAL_FOLDER.exists():
        save_language_model(CAUSAL_FOLDER, "gpt2")
    with tempfile.TemporaryDirectory() as folder, hub(MODEL_FOLDER, Path(folder, "cache"), CAUSAL_FOLDER) as stand_in:
        with serving(
            home := Path(folder, "home"), environment=stand_in.environment, preload=False, program=COMMAND
        ) as server:
            answers = _fill(server.api)
        shutil.copytree(home, kept / "home", ignore=shutil.ignore_patterns("*.lock"))
    (kept / ANSWERS).write_bytes(gzip.compress(json.dumps(answers).encode(), mtime=0))


if __name__ == "__main__":
    main(sys.argv[1])
