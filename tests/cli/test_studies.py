import json

from ipbp_core import Probe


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
