"""Peak memory of a fit on a random model with 1,024 heads, the shape of the paper's.

    python benchmarks/many_heads.py TREEBANK [--limit N]

The model is narrow, so nearly all of the memory is the probe's.
"""

import argparse
import json
import tempfile
from pathlib import Path

import torch
from bare import peak_gb
from transformers import AutoTokenizer, LlamaConfig, LlamaModel

from ipbp_core import Probe


def save_wide_model(folder: Path) -> Path:
    tokenizer = AutoTokenizer.from_pretrained("openai-community/gpt2")
    shape = {"num_hidden_layers": 32, "num_attention_heads": 32, "hidden_size": 64, "intermediate_size": 64}
    torch.manual_seed(0)
    LlamaModel(LlamaConfig(vocab_size=len(tokenizer), initializer_range=0.2, **shape)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("treebank")
    parser.add_argument("--limit", type=int, default=600)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        probe = Probe.fit(
            arguments.treebank,
            save_wide_model(Path(folder)),
            limit=arguments.limit,
            controls=True,
            control_limit=20,
            device="cpu",
            progress=True,
        )
        probe.save(Path(folder, "probe"))
        stored = sum(path.stat().st_size for path in Path(folder, "probe").iterdir())
    result = {
        "heads": probe.record.model.layers * probe.record.model.heads,
        "sentences": probe.record.treebank.sentences,
        "labels": len(probe.record.labels),
        "peak_gb": peak_gb(),
        "stored_mb": round(stored / 1e6, 1),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
