"""An option is declared once, and every entrance takes it from there."""

import inspect
import json
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import typer

import ipbp_core
from ipbp_cli.main import app
from ipbp_cli.studies import study_command
from ipbp_core import InputError, Probe
from ipbp_core.report.maps import maps_of
from ipbp_core.studies.table import STUDIES
from tests.servers import add, as_json, client, finished, post, problem

TOY_PROGRAM = """
import json, sys
from ipbp_cli.main import app
from ipbp_core import Probe
from tests.servers import add, client, finished

treebank, model, out = sys.argv[1:]
flags = ["--model", model, "--no-controls", "--toy-credit", "command", "--out", out]
app(["fit", treebank, *flags], standalone_mode=False)
api = client()
add(api, open(treebank).read())
finished(api, kind="fit", treebank="trees", model=model, controls=False, toy_credit="job", name="by-job")
probes = [Probe.fit(treebank, model, controls=False, toy_credit="python"), Probe.load(out), Probe.load("by-job")]
field = api.get("/openapi.json").json()["components"]["schemas"]["FitOrder"]["properties"]["toy_credit"]
print(json.dumps([[each.record.credit for each in probes], field["description"], field["default"]]))
"""


def edit(path, old, new):
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))


@pytest.mark.slow
def test_a_toy_fit_option_needs_only_its_declaration_and_its_logic(own_home, tiny_bert, dev_file):
    core = own_home / "changed" / "ipbp_core"
    shutil.copytree(Path(ipbp_core.__file__).parent, core, ignore=shutil.ignore_patterns("*.safetensors"))
    declaration = '    toy_credit: str = "nobody"\n    """Whom to thank."""\n'
    edit(core / "options.py", "    words_each:", declaration + "    words_each:")
    edit(core / "training" / "fitting.py", "credit=options.credit", "credit=options.toy_credit")
    paths = [core.parent, Path(__file__).parents[1], *filter(None, [os.environ.get("PYTHONPATH")])]
    printed = subprocess.check_output(
        [sys.executable, "-P", "-c", TOY_PROGRAM, dev_file, tiny_bert, own_home / "by-command"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))},
    )
    assert json.loads(printed.splitlines()[-1]) == [["python", "command", "job"], "Whom to thank.", "nobody"]


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("fit", Probe.fit),
        ("ask", Probe.ask),
        ("evaluate", Probe.inspect),
        ("parse", Probe.parse_file),
        ("sweep", ipbp_core.sweep),
    ],
)
def test_python_the_command_and_a_job_have_the_same_options_and_defaults(name, function):
    fields = client().get("/openapi.json").json()["components"]["schemas"][f"{name.title()}Order"]["properties"]
    keywords = inspect.signature(function).parameters
    flags = {each.name: each for each in typer.main.get_command(app).commands[name].params}
    local = {"self", "path", "out", "progress", "settings", "device", "scheduler", "allow_pickle", "good", "bad"}
    assert keywords.keys() - local == fields.keys() - {"kind", "name", "probe", "apply_to", "text"}
    for key in keywords.keys() - local:
        default = keywords[key].default
        assert fields[key].get("default") == (None if default is inspect.Parameter.empty else default), key
        assert " ".join(fields[key]["description"].split()) == flags[key].help, key


def test_every_flag_of_a_study_has_help():
    for study in STUDIES.values():
        assert all(each.help for each in study_command(study).params)


def test_a_wrong_option_is_named(probe, dev_file):
    for call, message in [
        (lambda: probe.parse("a", alpha=7), "option alpha is 7"),
        (lambda: probe.parse("a", layers="0-999999999"), "not a layer"),
        (lambda: probe.study("nothing"), "Choose from: use"),
        (lambda: probe.study_sufficient(dev_file, size=3), "no option size"),
        (lambda: probe.study("sufficient"), "treebank is needed"),
        (lambda: ipbp_core.study_model("pairs", "some/model"), "needs a probe"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_job_reads_with_the_heads_and_budget_that_python_does(own_home, dev_file):
    api = client()
    add(api, dev_file.read_bytes(), dev_file.name)
    options = {"pooling": "ipbp-mixed", "budget": 3, "alpha": 0.2, "heads": "1.0,1.1", "layers": [0]}
    job = finished(api, kind="evaluate", probe="tiny", treebank="dev", **options)
    result = api.get(f"/jobs/{job}/result").json()
    assert result == as_json(Probe.load("tiny").evaluate(dev_file, **options))
    assert result["uas"] != Probe.load("tiny").evaluate(dev_file, pooling="ipbp-mixed").uas


def test_every_route_refuses_a_query_parameter_that_it_does_not_know(own_home):
    api = client()
    for path, operations in api.get("/openapi.json").json()["paths"].items():
        for method in operations:
            address = path.removeprefix("/api/v1").format(id="tiny", other="tiny", layer=0, head=0)
            assert "no query parameter 'upos'" in problem(api.request(method, f"{address}?upos=VERB"), 422), address
    assert api.get("/probes/tiny/mi?measure=positive&normalized=false&format=csv").is_success


def test_gpt2_has_one_default_table_at_every_entrance(ipbp):
    probe, api = Probe.load("gpt2"), client()
    visible, hidden = (probe.mutual_information(orientation=each) for each in ("visible", "original"))
    assert probe.mutual_information() == visible != hidden
    assert api.get("/probes/gpt2/mi").json() == as_json(visible)
    for route in ("overview", "depth", "heads/4/3", "density?layer=4&head=3&label=nsubj", "use/comparison"):
        joined = f"{route}{'&' if '?' in route else '?'}orientation"
        default, same, other = (
            api.get(f"/probes/gpt2/{x}").json() for x in (route, f"{joined}=visible", f"{joined}=original")
        )
        assert default == same != other, route
    report = ipbp("report", "gpt2")[1]
    assert report == api.get("/probes/gpt2/report").text
    for orientation, shown in (("visible", True), ("original", False)):
        probe.mutual_information = partial(Probe.mutual_information, probe, orientation=orientation)
        assert (maps_of(probe, probe.overview(orientation=orientation))[0].svg in report) == shown


def test_a_causal_probe_parses_from_visible_scores_at_every_entrance(ipbp, causal_probe, own_home, dev_file):
    causal_probe.save(own_home / "probes" / "causal")
    api, text = client(), "the fox saw the hen"
    expected = as_json(Probe.load("causal").parse(text, orientation="visible"))
    assert (
        as_json(Probe.load("causal").parse(text)) == post(api, "/parse", probe="causal", text=text).json() == expected
    )
    assert json.loads(ipbp("parse", text, "--probe", "causal", "--format", "json")[1]) == expected
    add(api, dev_file.read_bytes())
    evaluation = finished(api, kind="evaluate", probe="causal", treebank="trees")
    few = finished(api, kind="sufficient", probe="causal", treebank="trees", limit=5, sizes=[1])
    assert api.get(f"/jobs/{evaluation}/result").json()["orientation"] == "visible"
    assert api.get(f"/jobs/{few}/result").json()["settings"]["orientation"] == "visible"
