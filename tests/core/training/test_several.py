"""A fit on several treebanks."""

import json

import numpy as np
import pytest

from ipbp_core import InputError, Probe
from ipbp_core.corpus.treebank import balanced, by_treebank, count_words, read_treebank
from ipbp_core.settings import Settings
from ipbp_core.training import accumulating
from tests import grammar
from tests.servers import as_json, client, problem


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return grammar.write_two_languages(tmp_path_factory.mktemp("several"))


@pytest.fixture(scope="module")
def fitted(files, tiny_bert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted") / "several"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(accumulating, "_PILOT_SENTENCES", 30)  # so that every stage of the pass gets sentences
        Probe.fit(files["train"], tiny_bert, held_out=files["dev"], controls=True, control_limit=30).save(folder)
    return Probe.load(folder)


def table(probe, treebank=None, measure="binary", orientation=None):
    found = probe.mutual_information(measure, treebank=treebank, orientation=orientation)
    return dict(zip(found.labels, np.array(found.values, dtype=float), strict=True))


def test_files_of_one_ud_treebank_count_as_one(fitted):
    found = [(each.name, each.language, each.sentences) for each in fitted.record.treebanks]
    assert found == [("en_toy", "en", 150), ("tr_toy", "tr", 100)]
    assert sum(each.words for each in fitted.record.treebanks) == fitted.record.treebank.words


@pytest.mark.parametrize("measure", ["binary", "positive", "mixed", "all"])
def test_a_treebanks_information_is_that_of_a_fit_on_it_alone(fitted, alone, measure):
    found = table(fitted, "Turkish", measure)
    for label, expected in table(alone, measure=measure).items():
        np.testing.assert_allclose(found[label], expected, atol=0.01, rtol=0.02, err_msg=label)  # their grids differ


@pytest.fixture(scope="module")
def alone(files, tiny_bert):
    return Probe.fit(files["train"][-1], tiny_bert)


def test_every_gives_the_lowest_value_and_none_for_a_label_that_one_treebank_lacks(fitted):
    lowest = []
    for way in ("original", "transposed"):
        english, turkish, every = (table(fitted, name, orientation=way) for name in ("en_toy", "tr_toy", "every"))
        assert not np.allclose(english["obj"], turkish["obj"], atol=0.01)
        np.testing.assert_array_equal(every["obj"], np.minimum(english["obj"], turkish["obj"]))
        lowest.append(every["obj"])
    every = table(fitted, "every")
    np.testing.assert_array_equal(every["obj"], np.maximum(*lowest))
    assert np.isnan([turkish["det"], every["det"]]).all()
    result = fitted.mutual_information(treebank="every")
    counted = dict(zip(result.labels, result.treebanks_counted, strict=True))
    assert (counted["obj"], counted["det"], result.noise_floor) == (2, 0, None)
    assert np.min(result.errors[result.labels.index("obj")]) > 0
    assert "Fewer than two" in result.reasons["det"]
    best = result.best[result.labels.index("obj")][0]
    assert every["obj"][best.layer, best.head] == every["obj"].max()
    assert "every" in result.to_csv().splitlines()[1]


def test_a_treebanks_scores_are_those_of_an_evaluation_on_it(fitted, files):
    held_out = fitted.record.held_out
    for part, file in zip(held_out.treebanks, files["dev"], strict=True):
        expected = fitted.evaluate(file)
        found = held_out.model_copy(update={"scores": part.scores})
        own = found.find("refined", "eisner")
        assert (own.uas, own.las, own.by_label) == (expected.uas, expected.las, expected.by_label)
        assert found.find("refined", "eisner", "random-weights").words == expected.words
        assert found.find(None, "eisner", "position").uas == next(
            each.uas for each in expected.controls if each.control == "position"
        )


def test_a_wrong_choice_says_what_there_is(fitted, alone):
    with pytest.raises(InputError, match=r"no treebank 'fr'.*en_toy, tr_toy"):
        fitted.mutual_information(treebank="fr")
    with pytest.raises(InputError, match="not kept for each treebank"):
        fitted.mutual_information("beyond-position", treebank="en")
    with pytest.raises(InputError, match="A fit on several"):
        alone.mutual_information(treebank="tr_toy")


def test_balancing_takes_the_words_asked_for_and_a_treebanks_sample_is_its_own(files):
    whole, turkish = (read_treebank(each, Settings.read()) for each in (files["train"], files["train"][-1]))
    examples = balanced(whole, 300, 0).examples
    parts = [[examples[index] for index in indices] for indices in by_treebank(examples).values()]
    for part in parts:
        assert 300 <= count_words(part) < 300 + max(len(each.words) for each in part)
    assert [each.words for each in parts[1]] == [each.words for each in balanced(turkish, 300, 0).examples]
    assert balanced(whole, 10**6, 0) == whole


def test_the_command_balances_and_rest_gives_one_treebank(ipbp, own_home, files, tiny_bert):
    out = own_home / "probes" / "two"
    printed = ipbp("fit", *files["train"], "--model", tiny_bert, "--words-each", 400, "--split", 0.1, "--out", out)[1]
    assert "By treebank" in printed
    record = json.loads((out / "probe.json").read_text())
    assert [400 <= each["words"] < 420 for each in record["treebanks"]] == [True, True]
    api = client()
    expected = as_json(Probe.load(out).mutual_information(treebank="tr_toy"))
    assert api.get("/probes/two/mi?treebank=tr").json() == expected
    assert "no treebank" in problem(api.get("/probes/two/mi?treebank=x"), 422)
