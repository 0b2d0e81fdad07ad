"""Writes what each bundled probe makes of the first screen's sentence. Run it with `make examples`."""

import json
from pathlib import Path

import numpy as np

from ipbp_core import Probe, list_probes
from ipbp_dashboard.pages.heads import sentence
from ipbp_dashboard.ui.wording import head_name

FOLDER = Path(sentence.__file__).with_name("stored")


def example_of(probe: Probe) -> sentence.Stored:
    words = probe.parse(sentence.EXAMPLE).sentences[0].words
    weights = np.rint(1000 * probe.attention([word.form for word in words], weights=True)).astype(int)
    return sentence.Stored(
        words=[json.loads(word.model_dump_json()) for word in words],
        weights={
            head_name(layer, head): table.tolist()
            for layer, tables in zip(probe.record.model.layer_numbers, weights, strict=True)
            for head, table in enumerate(tables)
        },
    )


if __name__ == "__main__":
    for name in (each.id for each in list_probes().probes if each.bundled):
        example = example_of(Probe.load(name, precision="float32"))
        (FOLDER / f"{name}.json").write_text(json.dumps(example, separators=(",", ":")) + "\n")
