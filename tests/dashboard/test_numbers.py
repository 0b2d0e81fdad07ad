import pytest

from ipbp_dashboard.ui.address import Query
from ipbp_dashboard.ui.numbers import Number, NumberError

COUNT = Number("count", "Sentences", least=1, most=1000, blank="all")
SHARE = Number("share", "Alpha", most=1, whole=False)


def test_a_number_is_read_exactly_as_it_was_typed():
    assert [COUNT.read(text) for text in (" 20 ", "20.0", "1e3", "", None)] == [20, 20, 1000, None, None]
    assert type(COUNT.read("20.0")) is int
    assert [SHARE.read(text) for text in ("0.75", ".125", "1", "0")] == [0.75, 0.125, 1, 0]


@pytest.mark.parametrize("text", ["-5", "0", "50.5", "1001", "1,000", "1_0", "nan", "inf", "1e999", "٣", "ten"])
def test_any_other_text_is_refused_with_the_range(text):
    with pytest.raises(NumberError) as refusal:
        COUNT.read(text)
    assert str(refusal.value) == f"Sentences is “{text}”. Give a whole number from 1 to 1000, or leave it empty."


def test_a_box_that_needs_a_number_may_not_be_empty():
    with pytest.raises(NumberError, match=r"Alpha is empty\. Give a number from 0 to 1\."):
        SHARE.read(" ")


def test_an_address_says_which_of_its_values_were_set_aside():
    query = Query("?label=coref&unit=bits&layer=12&head=3&show=noise,dots&compare=yes&measure=")
    assert query.choice("unit", ["share", "bits"]) == "bits"
    assert query.choice("measure", ["binary"]) == "binary"
    assert query.index("head", 12) == 3
    assert query.remarks == []
    assert query.choice("label", ["det", "obj"], "obj") == "obj"
    assert query.index("layer", 12) is None
    assert query.several("show", ["noise", "selected"]) == ["noise"]
    assert not query.flag("compare")
    for remark, value in zip(query.remarks, ("coref", "12", "dots", "yes"), strict=True):
        assert f"“{value}”" in remark
