"""Every result gives records and shows itself."""

import csv
import inspect
import io
from typing import get_args, get_type_hints
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
from IPython.core.formatters import DisplayFormatter
from markdown_it import MarkdownIt

import ipbp_core
from ipbp_core import Probe, check_treebank, list_probes, list_treebanks, split_treebank, study_use
from ipbp_core.inference.parsing import Parsing
from ipbp_core.inference.work import Work
from ipbp_core.questions.question import Question
from ipbp_core.tabular import Tabular
from tests import agreement, grammar
from tests.servers import add, client

MARKUP = "<b>&amp;"
WORDS = ["the", MARKUP, "saw", "a", "hen"]
PARTS = ("Fitted", "HeldOut", "Accuracy", "Temperature", "Head")  # which a method picks out of a record or a result
STEPS = ("Sentence", "Parsing", "ParsedSentence", "Question", "Work")  # for a server, which schedules the model
LATE = {each.__name__: each for each in (Parsing, Question, Work)}  # `Probe` names them without importing them


def our_classes(hint):
    if inspect.isclass(hint) and hint.__module__.startswith("ipbp_core"):
        return [hint]
    return [each for argument in get_args(hint) for each in our_classes(argument)]


def public_results():
    """The classes that the exported functions return, and those that their methods return in turn."""
    waiting = [getattr(ipbp_core, name) for name in ipbp_core.__all__]
    found = set()
    while waiting:
        value = waiting.pop()
        if inspect.isfunction(value):
            returned = set(our_classes(get_type_hints(value, localns=LATE).get("return"))) - found
            found |= returned
            waiting += returned
        elif inspect.isclass(value):
            for name in [name for name in dir(value) if not name.startswith("_")]:
                member = inspect.getattr_static(value, name)
                if value is Probe:
                    member = getattr(member, "fget", None) or getattr(member, "__func__", member)
                if inspect.isfunction(member) and member.__module__.startswith("ipbp_core"):
                    waiting.append(member)
    return {each for each in found if each.__name__ not in (*PARTS, *STEPS, "StudyResult")}


@pytest.fixture(scope="module")
def results(tmp_path_factory, causal_probe, baseline_study, control_study, pairs_file, swept):
    """One of every kind, by its class's name. The words, a label and the treebank's name hold markup."""
    folder = tmp_path_factory.mktemp("results")
    gold = folder / f"{MARKUP}.conllu"
    gold.write_text(grammar.conllu(grammar.sentences(12)).replace("\tfox\t", f"\t{MARKUP}\t").replace("amod", MARKUP))
    causal_probe.save(folder / "copy")
    probe = Probe.load(folder / "copy")
    probe.attach(study_use(gold, probe.record.model.name, checks=0, draws=1))
    inspection = probe.inspect(gold)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("IPBP_HOME", str(folder / "home"))
        add(client(), gold.read_bytes(), gold.name)
        lists = [list_probes(), list_treebanks()]
    found = [
        *lists,
        probe,
        probe.record,
        probe.mutual_information(),
        probe.overview(),
        probe.density(1, 2, "det"),
        probe.head(1, 2),
        probe.depth(),
        probe.compare(causal_probe),
        probe.parse(WORDS),
        probe.read(WORDS),
        probe.head_scores(WORDS, 1, 2),
        probe.explain(WORDS, 1, 2),
        probe.mask(WORDS, 2),
        probe.intervene(WORDS, off="1.2"),
        probe.attribute("the fox saw", "fox the saw"),
        probe.trace("the fox saw", "the fox found"),
        probe.ask(gold, "pattern { G -> D }", against="pattern { D -> G }"),
        probe.question(gold, "pattern { G -> D }").preview(),
        probe.use_study(),
        probe.read_against_used(),
        probe.score_pairs(pairs_file),
        ipbp_core.make_pairs(io.StringIO(agreement.PLAIN.replace("owl", MARKUP)), agreement="subject-verb"),
        probe.study_pairs(pairs_file, limit=4, sizes=[2]),
        probe.study_sufficient(gold, limit=2, sizes=[2]),
        baseline_study,
        control_study,
        control_study.ranking(control_study.relations[0]),
        swept,
        swept.mutual_information(),
        swept.head(1, 2),
        inspection,
        inspection.evaluation,
        inspection.find(word=MARKUP),
        inspection.pairs(1, 2)[0],
        check_treebank(gold),
        split_treebank(gold)[0],
    ]
    return {type(each).__name__: each for each in found}


every_result = pytest.mark.parametrize("name", sorted(each.__name__ for each in public_results()))


def views(result):
    """What Jupyter would be sent, less the plain text."""
    shown, _ = DisplayFormatter().format(result, exclude=["text/plain"])
    return shown


def test_every_public_result_is_tabular():
    found = public_results()
    assert {"Parse", "UseStudy", "Found", "Ranking", "Treebank", "ProbeRecord"} <= {each.__name__ for each in found}
    assert [each for each in found if not issubclass(each, Tabular) or inspect.isabstract(each)] == []


@every_result
def test_records_are_flat_and_pandas_takes_them(results, name):
    records = results[name].to_records()
    assert {tuple(record) for record in records} == {tuple(records[0])}
    assert {type(value) for record in records for value in record.values()} <= {str, int, float, bool, type(None)}
    assert pandas.DataFrame(records).shape == (len(records), len(records[0]))
    if hasattr(results[name], "to_csv"):
        rows = list(csv.DictReader(io.StringIO(results[name].to_csv())))
        assert (len(rows), list(rows[0])) == (len(records), list(records[0]))


@every_result
def test_jupyter_gets_one_view_in_which_text_stays_text(results, name):
    [(kind, view)] = views(results[name]).items()
    if kind == "text/markdown":
        view = f"<div>{MarkdownIt().enable('table').render(view)}</div>"
    assert not [each for each in ElementTree.fromstring(view).iter() if each.tag.rpartition("}")[2] == "b"]
    if name in ("Parse", "HeadScores", "Masking", "Intervention", "Found", "Evaluation", "TreebankReport", "UseStudy"):
        assert MARKUP in "".join(ElementTree.fromstring(view).itertext())


def test_records_hold_the_result_s_own_figures(results):
    def table(name):
        return pandas.DataFrame(results[name].to_records())

    words = results["Parse"].sentences[0].words
    assert table("Parse")[["form", "head", "runner_up_head"]].to_numpy().tolist() == [
        [word.form, word.head, word.runner_up.head] for word in words
    ]
    scores = table("HeadScores").pivot(index="query", columns="key", values="value")
    np.testing.assert_array_equal(scores, results["HeadScores"].scores)
    moved = table("Masking").set_index(["layer", "head", "word"]).attention
    assert moved[1, 2, 4] == results["Masking"].attention[1][2][3] > 0

    evaluation = table("Evaluation")
    assert evaluation.control[1:3].tolist() == ["next-word", "position"]
    assert (evaluation.uas_low[0], evaluation.uas_high[0]) == results["Evaluation"].uas_interval
    by_word = table("Inspection")
    assert 100 * (by_word["head"] == by_word.gold_head).mean() == pytest.approx(evaluation.uas[0], abs=0.01)

    best = results["Ranking"].to_records()[0]
    assert 4 * best["layer"] + best["head"] == results["Ranking"].probes[0].order[0]
    assert best["score"] == max(results["Ranking"].probes[0].scores)


def test_heads_in_a_record_can_be_given_back(results):
    heads = results["PairsStudy"].to_records()[0]["heads"]
    assert set(results["Probe"].parse(WORDS, heads=heads).heads) == set(results["PairsStudy"].rows[0].heads)
    assert f"[{heads.replace(',', ' ')}]" in results["PairsStudy"].to_csv()


def test_a_large_result_shows_a_part_and_says_so(probe, results):
    [trees] = views(probe.parse("the fox saw a hen . " * 12)).values()
    assert "the first 10 of 12 trees" in trees
    assert trees.count(">hen<") == 10

    wide = results["HeadScores"].model_copy(update={"words": ("a",) * 200, "scores": [[0.5] * 200] * 200})
    shown = views(wide)["text/html"]
    assert "the first 40 of 40,000 rows" in shown
    assert len(shown) < 10_000


def test_probes_of_unlike_models_give_records_by_depth(probe, causal_probe):
    comparison = probe.compare(causal_probe)
    last = comparison.to_records()[-1]
    assert (last["label"], last["layer"], last["best"]) == (comparison.labels[-1], 1, comparison.depth[1].best[-1][1])
    assert "differ in architecture" in views(comparison)["image/svg+xml"]
