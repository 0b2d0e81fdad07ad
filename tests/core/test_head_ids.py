from types import SimpleNamespace

import numpy as np
import pytest

from ipbp_core import InputError
from ipbp_core.head_ids import Head, HeadSet

MODEL = SimpleNamespace(name="lab/model", layers=3, heads=12)


def test_heads_run_layer_by_layer_and_a_tenth_head_is_not_the_first():
    in_order = [(layer, head) for layer in range(3) for head in range(12)]
    assert [Head.at(place, MODEL) for place in range(36)] == in_order
    assert [Head.read(f"{layer}.{head}").place(MODEL) for layer, head in in_order] == list(range(36))
    assert str(Head.read("0.10")) == "0.10"


def test_a_set_joins_heads_and_layers_however_they_are_written():
    expected = (1, *range(12, 36))
    assert HeadSet.read(MODEL, "2.3, 0.1,0.1", "1-2").places == expected
    assert HeadSet.read(MODEL, np.array([[0, 1]]), range(1, 3)).places == expected


@pytest.mark.parametrize(
    ("heads", "layers", "message"),
    [
        ("0.12", None, "no head 12: in lab/model they run from 0 to 11"),
        ([(-1, 0)], None, "no layer -1"),
        (None, "1-999999999", "no layer 999999999"),
        (None, "2-1", "not a layer or a range"),
        ("7", None, "'7' is not a head"),
        ([0.1], None, "'0.1' is not a head"),
        ([], "", "empty"),
    ],
)
def test_a_wrong_set_is_refused_with_its_cause(heads, layers, message):
    with pytest.raises(InputError, match=message):
        HeadSet.read(MODEL, heads, layers)
