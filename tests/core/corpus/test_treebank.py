import pytest

from ipbp_core import InputError, Probe, check_treebank, split_treebank
from tests import grammar


def test_a_split_is_seeded_whole_and_keeps_a_repeated_sentence_on_one_side(dev_file):
    train, held_out = split_treebank([dev_file, dev_file], 0.25)
    assert (len(train.examples), len(held_out.examples)) == (60, 20)
    assert not {each.words for each in train.examples} & {each.words for each in held_out.examples}
    assert split_treebank([dev_file, dev_file], 0.25)[1] == held_out != split_treebank([dev_file] * 2, 0.25, seed=1)[1]
    with pytest.raises(InputError, match="between 0 and 1"):
        split_treebank(dev_file, 10)


@pytest.mark.parametrize(("sentences", "warned"), [(499, True), (500, False)])
def test_a_small_treebank_gets_a_warning(tmp_path, tiny_bert, caplog, sentences, warned):
    (path := tmp_path / "small.conllu").write_text(grammar.conllu(grammar.sentences(sentences)))
    Probe.fit(path, tiny_bert)
    assert (
        ("too small for a good probe" in caplog.text) == ("too small" in str(check_treebank(path).warnings)) == warned
    )
