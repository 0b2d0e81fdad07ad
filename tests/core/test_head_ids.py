from types import SimpleNamespace

import numpy as np
import pytest

from ipbp_core import InputError
from ipbp_core.head_ids import Head, HeadSet

MODEL = SimpleNamespace(name="lab/model", layer_numbers=(0, 1, 2), total_layers=3, heads=12)
HYBRID = SimpleNamespace(name="lab/hybrid", layer_numbers=(3, 7), total_layers=9, heads=2)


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
        (None, "1-999", "no layer 999"),
        (None, "1-999999999", "not a layer or a range"),
        (None, "2-1", "not a layer or a range"),
        ("7", None, "'7' is not a head"),
        ([0.1], None, "'0.1' is not a head"),
        ([], "", "empty"),
    ],
)
def test_a_wrong_set_is_refused_with_its_cause(heads, layers, message):
    with pytest.raises(InputError, match=message):
        HeadSet.read(MODEL, heads, layers)


def test_a_hybrids_heads_have_their_layers_real_numbers():
    assert [str(Head.at(place, HYBRID)) for place in range(4)] == ["3.0", "3.1", "7.0", "7.1"]
    assert Head(7, 0).place(HYBRID) == 2
    assert HeadSet.read(HYBRID, "7.1", "0-5").places == (0, 1, 3)
    assert HeadSet.read(HYBRID, layers=range(4, 9)).heads == ((7, 0), (7, 1))


@pytest.mark.parametrize(
    ("heads", "layers", "named"),
    [("1.0", None, "layer 1"), (None, "3,5", "layer 5"), (None, "0-2", "layers 0 to 2"), (None, "3-9", "layer 9")],
)
def test_a_layer_that_does_not_attend_is_refused_with_those_that_do(heads, layers, named):
    with pytest.raises(InputError, match=f"no attention heads in {named}: .* attend: 3, 7"):
        HeadSet.read(HYBRID, heads, layers)
