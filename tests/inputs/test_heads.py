"""A wrong choice of heads gets the same clear message in Python, from the command and over REST."""

import pytest

from ipbp_core import InputError
from tests.servers import WORDS, client, post, problem

# The option, its value as text and as JSON, and the message. The model has 2 layers of 4 heads.
WRONG = [
    ("heads", "0.1,1.4", [[0, 1], [1, 4]], "There is no head 4: in {} they run from 0 to 3."),
    ("heads", "2.0", [[2, 0]], "There is no layer 2: in {} they run from 0 to 1."),
    ("layers", "0-2", [0, 1, 2], "There is no layer 2: in {} they run from 0 to 1."),
    ("heads", "", [], "The set of heads is empty. Name at least one head or layer."),
    ("layers", "", [], "The set of heads is empty. Name at least one head or layer."),
]


@pytest.fixture(scope="module")
def api(probe):
    return client()


@pytest.mark.parametrize(("option", "text", "listed", "message"), WRONG)
def test_every_entrance_names_the_fault(probe, ipbp, api, dev_file, option, text, listed, message):
    message = message.format(probe.record.model.name)
    for call, arguments in [
        (probe.parse, [WORDS]),
        (probe.parse_file, [dev_file]),
        (probe.evaluate, [dev_file]),
        (probe.explain, [WORDS, 1, 2]),
        (probe.arc_probabilities, [WORDS]),
    ]:
        for value in (text, listed):
            with pytest.raises(InputError) as refusal:
                call(*arguments, **{option: value})
            assert str(refusal.value) == message
    for command in (("parse", " ".join(WORDS)), ("evaluate", dev_file)):
        status, printed = ipbp(*command, "--probe", "tiny", f"--{option}", text)
        assert (message in status, printed) == (True, "")
    for route, body in (("/parse", {}), ("/explain", {"dependent": 1, "governor": 2})):
        assert problem(post(api, route, words=WORDS, **body, **{option: listed}), 422) == message


def test_one_layer_may_be_a_number(probe):
    assert probe.parse(WORDS, layers=0) == probe.parse(WORDS, layers="0")
    with pytest.raises(InputError, match="There is no layer 2"):
        probe.parse(WORDS, layers=2)
    with pytest.raises(InputError, match="'-1' is not a layer"):
        probe.parse(WORDS, layers=-1)
