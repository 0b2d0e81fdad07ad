import pytest

from ipbp_core import Probe, check_treebank
from tests import grammar


@pytest.mark.slow
@pytest.mark.parametrize(("sentences", "warned"), [(499, True), (500, False)])
def test_a_small_treebank_gets_a_warning(tmp_path, tiny_bert, caplog, sentences, warned):
    (path := tmp_path / "small.conllu").write_text(grammar.conllu(grammar.sentences(sentences)))
    Probe.fit(path, tiny_bert, controls=False)
    assert (
        ("too small for a good probe" in caplog.text) == ("too small" in str(check_treebank(path).warnings)) == warned
    )
