import json

import pytest

from ipbp_core import Probe


@pytest.mark.slow
def test_use_and_pairs_print_their_results_and_attach_them(ipbp, causal_probe, dev_file, pairs_file, tmp_path):
    causal_probe.save(folder := tmp_path / "probe")
    use = ("study", "use", "--train", dev_file, "--model", causal_probe.record.model.name, "--limit", 10)
    code, printed = ipbp(*use, "--json", "--attach", folder)
    assert (code, json.loads(printed)["values"]) == (0, Probe.load(folder).use_study().values)
    assert "| det | 1.2 |" in ipbp(*use, "--cell", "det:1.2")[1]
    assert "as in nsubj:4.3" in ipbp(*use, "--cell", "1.2")[0]

    code, printed = ipbp("study", "pairs", pairs_file, "--probe", folder, "--json", "--attach", folder)
    assert (code, json.loads(printed)["accuracy"]) == (0, Probe.load(folder).pairs_study().accuracy)
    assert {row["ranking"] for row in json.loads(printed)["rows"]} == {"attribution", "mi", "use", "random"}


def test_a_model_with_no_head_and_a_malformed_file_each_get_one_message(ipbp, tiny_bert, dev_file):
    assert "has no language-model head" in ipbp("study", "use", "--train", dev_file, "--model", tiny_bert)[0]
    assert "dev.conllu, line" in ipbp("study", "pairs", dev_file, "--probe", "tiny")[0]


def test_a_trial_displaces_a_fuller_study_only_when_asked_and_a_refit_keeps_it(ipbp, causal_probe, dev_file, tmp_path):
    causal_probe.save(folder := tmp_path / "probe")
    use = ("study", "use", "--train", dev_file, "--checks", 0, "--attach", folder)
    assert ipbp(*use, "--limit", 12)[0] == 0
    assert "--replace" in ipbp(*use, "--limit", 4)[0]
    refit = ("fit", dev_file, "--model", causal_probe.record.model.name, "--no-controls", "--out", folder)
    assert ipbp(*refit, "--overwrite")[0] == 0
    assert Probe.load(folder).use_study().train.sentences == 12
    assert ipbp(*use, "--limit", 4, "--replace")[0] == 0
    assert Probe.load(folder).use_study().train.sentences == 4
    assert "cannot be attached" in ipbp(*use, "--cell", "det:1.2")[0]


def test_a_study_of_another_model_is_refused_before_it_runs(ipbp, causal_probe, tiny_bert, dev_file, tmp_path):
    causal_probe.save(folder := tmp_path / "probe")
    code, printed = ipbp(
        "study", "baselines", "--train", dev_file, "--split", 0.2, "--model", tiny_bert, "--attach", folder
    )
    assert ("was fitted on" in code, printed) == (True, "")


def test_an_evaluation_on_a_copy_of_the_training_file_is_called_seen(ipbp, train_file, dev_file, tmp_path):
    (copy := tmp_path / "test.conllu").write_text(train_file.read_text())
    assert "seen sentences" in ipbp("evaluate", copy, "--probe", "tiny")[1]
    assert "seen sentences" not in ipbp("evaluate", dev_file, "--probe", "tiny")[1]
