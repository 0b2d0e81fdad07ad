"""A figure's rows, once the CSV that the dashboard's own script writes for it has been read back with pandas."""

import io
import json
import shutil
import subprocess
from functools import cache
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

# This clicks a chart's CSV button in Node. One object stands in for every element that `export.js` looks at.
_CLICK = """
const fs = require("node:fs");
const layout = { meta: { columns: fs.readFileSync(0, "utf8"), settings: {} } };
const element = { dataset: { export: "csv" }, layout, _fullData: [{}] };
element.closest = element.querySelector = () => element;
Object.assign(globalThis, {
    window: globalThis,
    location: {},
    document: { getElementById: () => element, querySelector: () => element, querySelectorAll: () => [] },
    ipbp: {
        path: () => "/",
        save: async (blob) => process.stdout.write(Buffer.from(await blob.arrayBuffer())),
        fail: (error) => { throw error; },
    },
    addEventListener: (_, listener) => listener({ target: element }),
});
require(process.argv[1]);
"""


def read_csv(content):
    """By default pandas would take a word such as “null” for a missing value."""
    return pd.read_csv(io.BytesIO(content), keep_default_na=False, na_values=[""])


def rows_of(figure):
    """The figure is read as the JSON that a browser would get. This fails unless its CSV has the very same rows."""
    columns = _checked_columns(json.loads(figure.to_json())["layout"]["meta"]["columns"])
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def table(figure, *columns):
    return [tuple(row[name] for name in columns) for row in rows_of(figure)]


def cells(labels, values):
    """Lists `[label][layer][head]` as (label, layer, head, value)."""
    return [
        (label, layer, head, value)
        for label, layers in zip(labels, values, strict=True)
        for layer, of_layer in enumerate(layers)
        for head, value in enumerate(of_layer)
    ]


@cache
def _checked_columns(carried):
    spread = {x["name"]: [value for value in x["values"] for _ in range(x["repeat"])] for x in json.loads(carried)}
    length = max(map(len, spread.values()), default=0)
    columns = {name: values * (length // len(values)) for name, values in spread.items()}
    frame = read_csv(_written(carried))
    assert ([name for name in frame if not name.startswith("setting: ")], len(frame)) == (list(columns), length)
    for name, values in columns.items():
        if any(isinstance(value, str) for value in values):
            # Text must come back as that text: a head's name such as 0.10 would not.
            texts = ["" if value is None else str(value) for value in values]
            assert frame[name].fillna("").astype(str).tolist() == texts, f"pandas misreads the column {name}."
        else:
            assert not len(frame) or frame[name].dtype.kind in "ifb", name
            np.testing.assert_allclose(frame[name], np.array(values, dtype=float), rtol=1e-8, err_msg=name)
    return columns


def _written(carried):
    if not (node := shutil.which("node")):
        pytest.skip("Node.js is not installed.")
    script = files("ipbp_dashboard").joinpath("assets/export.js")
    return subprocess.run(
        [node, "-e", _CLICK, script], input=carried.encode(), stdout=subprocess.PIPE, check=True
    ).stdout
