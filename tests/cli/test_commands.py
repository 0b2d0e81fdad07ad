import io
import json
import socket
import subprocess
import sys
from xml.etree import ElementTree

import conllu
import pytest
from udtools.udeval import evaluate, load_conllu

from ipbp_core import Probe
from tests import grammar


@pytest.mark.slow
@pytest.mark.parametrize("pooling", ["refined", "ipbp"])
def test_the_official_scorer_agrees_with_evaluate(ipbp, dev_file, pooling):
    ours = json.loads(ipbp("evaluate", dev_file, "--probe", "tiny", "--pooling", pooling, "--json")[1])
    _, parsed = ipbp("parse", "--input", dev_file, "--probe", "tiny", "--pooling", pooling)
    official = evaluate(*(load_conllu(io.StringIO(text), "file", {}) for text in (dev_file.read_text(), parsed)))
    assert (ours["uas"], ours["las"]) == (round(100 * official["UAS"].f1, 2), round(100 * official["LAS"].f1, 2))
    assert ours["words"] == official["Words"].gold_total


def test_parse_prints_each_format(ipbp, tmp_path):
    arguments = ("parse", "The fox\tsaw  a hen. It ran.", "--probe", "tiny")
    assert [each.metadata["text"] for each in conllu.parse(ipbp(*arguments)[1])] == ["The fox saw a hen.", "It ran."]
    assert json.loads(ipbp(*arguments, "--format", "json", "--decoder", "mst")[1])["decoder"] == "mst"
    assert "pooling refined, decoder eisner" in "".join(
        ElementTree.fromstring(ipbp(*arguments, "--format", "svg")[1]).itertext()
    )
    (tmp_path / "bare.conllu").write_text(grammar.conllu([[("Frogs", "_", "_"), ("leap", "_", "_")]]))
    [parsed] = conllu.parse(ipbp("parse", "--input", tmp_path / "bare.conllu", "--probe", "tiny")[1])
    assert sorted(word["head"] > 0 for word in parsed) == [False, True]


def test_trace_prints_the_largest_flows_with_the_names_that_switch_them_off(ipbp, causal_probe, tmp_path):
    causal_probe.save(tmp_path / "causal")
    pair = ("the fox saw a hen", "the fox saw a fox")
    arguments = ("trace", *pair, "--probe", tmp_path / "causal")
    name, figure = next(line for line in ipbp(*arguments)[1].splitlines() if line.count(":") == 2).split()[-2:]
    expected = Probe.load(tmp_path / "causal").trace(*pair, off=name)
    assert float(figure) == pytest.approx(max((x.value for x in expected.flows if x.key), key=abs), abs=1e-3)
    assert json.loads(ipbp(*arguments, "--off", name, "--json")[1]) == expected.model_dump(mode="json")
    assert "are the same" in ipbp("trace", pair[0], pair[0], *arguments[3:])[0]


def test_fit_saves_a_probe_that_is_listed_and_scored(ipbp, tiny_bert, train_file, dev_file, tmp_path, monkeypatch):
    monkeypatch.setenv("IPBP_HOME", str(tmp_path))
    code, report = ipbp(
        "fit", train_file, dev_file, "--model", tiny_bert, "--out", tmp_path / "probes/[mine]", "--limit", 50
    )
    assert code == 0
    assert "control: position" in report
    (tmp_path / "probes/broken").mkdir()
    assert "[mine]" in ipbp("probes")[1]
    assert list(json.loads(ipbp("probes", "--json")[1])["unreadable"]) == ["broken"]
    assert "control: random-weights" in report


def test_mistakes_end_in_one_message(ipbp, train_file, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for arguments, message in [
            (["parse"], "either a text"),
            (["parse", " "], "blank"),
            (["parse", "a " * 301], "301 words"),
            (["parse", "a", "--probe", "nothing"], "no probe 'nothing'"),
            (["parse", "--input", tmp_path], "Cannot read"),
            (["evaluate", tmp_path / "none.conllu", "--probe", "tiny"], "No such file"),
            (["fit", train_file, "--model", "unused", "--out", train_file], "is a file"),
            (["fit", train_file, "--model", tmp_path, "--out", tmp_path / "out"], "not a model"),
            (["serve", "--port", taken.getsockname()[1]], "Cannot listen"),
        ]:
            code, out = ipbp(*arguments)
            assert code.startswith("Error: ")
            assert message in code
            assert not out


@pytest.mark.parametrize(
    ("program", "unwanted"),
    [
        ("import ipbp_cli.main, ipbp_cli.reports, ipbp_cli.serving, ipbp_dashboard.app, ipbp_dashboard.proxy", "torch"),
        ("from ipbp_core import Probe; Probe.load().mutual_information()", "transformers"),
    ],
)
@pytest.mark.slow
def test_heavy_libraries_are_not_imported_before_they_are_needed(program, unwanted):
    check = f"{program}; import sys; print({unwanted!r} in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"


@pytest.mark.slow
def test_a_study_prints_json_writes_every_format_and_joins_a_probe(ipbp, probe, tiny_bert, dev_file, tmp_path):
    probe_folder, out = tmp_path / "mine", tmp_path / "results"
    Probe.load("tiny").save(probe_folder)
    common = ("--train", dev_file, "--eval", dev_file, "--model", tiny_bert, "--limit", 10, "--out", out)
    for study, fields in (
        ("baselines", {"method", "uas", "las", "uuas", "note"}),
        ("controls", {"probe", "condition", "relation", "set", "acc_at_3"}),
    ):
        code, printed = ipbp("study", study, *common, "--json", "--attach", probe_folder)
        assert (code, fields <= set(json.loads(printed)["rows"][0])) == (0, True)
        assert (out / f"{study}.json").read_text() == printed == (probe_folder / f"{study}.json").read_text() + "\n"
        assert fields <= set((out / f"{study}.csv").read_text().split("\n")[0].split(","))
        assert (out / f"{study}.md").read_text().startswith("# ")
    assert "--overwrite" in ipbp("study", "controls", *common)[0]
    assert "part of IPBP" in ipbp("study", "controls", *common, "--overwrite", "--attach", "gpt2")[0]
