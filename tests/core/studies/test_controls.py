import json
import random
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import permutations
from pathlib import Path
from threading import Thread
from unittest.mock import patch
from urllib.parse import parse_qs

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

from ipbp_core import InputError, study_controls
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.corpus.annotation import Tag
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.names import RANKINGS, SETS, SLICES
from ipbp_core.settings import Settings
from ipbp_core.studies.controls.result import overlap
from ipbp_core.studies.controls.substitutes import Forms, Strangers, is_installed
from ipbp_core.studies.controls.tally import CandidateValues, Schedule, credit
from ipbp_core.studies.controls.tasks import ControlTasks, real_instances
from tests import grammar
from tests.tiny_models import save_model

# The brackets nest, cross an empty node, and hold a mention in two parts. The tree is model-labelled.
COREF = """# newdoc id = {}
1\tthe\t_\tDET\t_\t_\t2\tdet\t_\tEntity=(e1-person-2
2\tbaker\t_\tNOUN\t_\t_\t5\tnsubj\t_\t_
3\tnear\t_\tADP\t_\t_\t4\tcase\t_\t_
4\triver\t_\tNOUN\t_\t_\t2\tnmod\t_\tSpaceAfter=No|Entity=(e2-place)e1)
5\tsaw\t_\tVERB\t_\t_\t0\troot\t_\t_
5.1\tshe\t_\tPRON\t_\t_\t_\t_\t5:nsubj\tEntity=(e1-person)
6\ther\t_\tPRON\t_\t_\t7\tnmod:poss\t_\tEntity=(e3-animal(e1-person-1)
7\then\t_\tNOUN\t_\t_\t5\tobj\t_\tEntity=e3)
8\tgreen\t_\tADJ\t_\t_\t10\tamod\t_\tEntity=(e2[1/2]-place)
9\tchased\t_\tVERB\t_\t_\t5\tconj\t_\t_
10\tmeadow\t_\tNOUN\t_\t_\t9\tobj\t_\tEntity=(e2[2/2]-place)
11\ther\t_\tPRON\t_\t_\t9\tobl\t_\tEntity=(e1)(e9-unclosed

"""


@pytest.fixture
def coref_file(tmp_path):
    (path := tmp_path / "coref.conllu").write_text("".join(map(COREF.format, range(4))))
    return path


def generated(path, relation="nsubj"):
    examples = read_treebank(path, Settings.read()).examples
    controls = ControlTasks(
        Forms(examples, "auto", Settings.read().wordnet),
        Strangers(examples, [each.words for each in examples]),
        None,
        0,
    )
    return [(each, x) for at, each in enumerate(examples) for x in controls.instances(each, at, relation, SETS)]


def test_a_mangled_entity_gives_no_link(coref_file):
    coref_file.write_text(COREF.replace("(e1-person-2", "a" * 900_000).replace("(e1)(e9", "(e7)(e9"))
    assert read_treebank(coref_file, Settings.read()).examples[0].entities == ((4, 10),)


def test_coreference_links_each_mentions_head_to_the_nearest_earlier_one(coref_file):
    examples = read_treebank(coref_file, Settings.read()).examples
    assert len({each.document for each in examples}) == 4
    links = list(real_instances(examples[0], 0, "coref"))
    assert sorted((x.governor, x.dependent) for x in links) == [(2, 6), (4, 10), (6, 11)]
    slices = {x.dependent: [SLICES[at] for at in x.slices] for x in links}
    assert slices[10] == ["under 20 words", "2 clauses", "distance over 5"]
    assert slices[11][2] == "distance 3 to 5"
    assert [[x.dependent for x in real_instances(examples[0], 0, name)] for name in ("nmod", "nmod:poss")] == [
        [4, 6],
        [6],
    ]


def test_each_control_changes_only_what_it_should(derived_file, coref_file):
    rules, made = {}, Counter()
    for example, instance in generated(derived_file) + generated(coref_file, "coref"):
        made[instance.set] += 1
        governor, target = instance.governor, instance.dependent
        changed = [at for at, pair in enumerate(zip(example.words, instance.words, strict=True), 1) if len({*pair}) > 1]
        assert governor != target
        if instance.set == "real":
            real = instance
        elif instance.set in ("rws", "uncommon"):
            [word] = changed
            assert (governor, target) == (real.governor, real.dependent)
            assert word in ((governor, target) if instance.set == "rws" else (target,))
            tags = [grammar.TAGS.get(words[word - 1]) for words in (example.words, instance.words)]
            assert (tags[0] == tags[1]) == (instance.set == "uncommon")
        else:
            assert not changed
        if instance.set == "rlm":
            assert example.tree.governors[target - 1] != governor
            assert example.tree.governors[governor - 1] != target
            assert not any({governor, target} <= set(heads) for heads in example.entities)
        if instance.set == "rand":
            assert rules.setdefault((instance.words[governor - 1], governor, len(instance.words)), target) == target
    assert min(made[name] for name in SETS) > 20


def test_an_uncommon_word_shares_under_five_sentences_with_the_governor(derived_file):
    corpus = [["saw", noun] for noun in grammar.TAGS for _ in range(4 if noun == "owl" else 5)]
    strangers, tag = Strangers(read_treebank(derived_file, Settings.read()).examples, corpus), Tag("_", "NOUN", "_")
    assert {strangers.draw("fox", tag, "Saw", random.Random(seed)) for seed in range(9)} == {"owl"}
    assert strangers.draw("owl", tag, "saw", random.Random(0)) is None


@pytest.mark.slow
def test_forms_come_from_wordnet_where_it_is_installed_and_else_from_stems(derived_file, monkeypatch):
    examples = read_treebank(derived_file, Settings.read()).examples
    stems = Forms(examples, "auto", Settings.read().wordnet)
    assert (stems.source, stems.of("painted", Tag("_", "VERB", "_"))) == ("treebank", ["painter"])
    with pytest.raises(InputError, match="IPBP_WORDNET"):
        Forms(examples, "wordnet", Settings.read().wordnet)
    if not is_installed(Path("/usr/share/wordnet")):
        pytest.skip("WordNet is not installed. On Debian it is wordnet-base.")
    monkeypatch.delenv("IPBP_WORDNET")
    forms = Forms(examples, "wordnet", Settings.read().wordnet)
    assert "decision" in forms.of("Decided", Tag("decide", "VERB", "_"))
    assert forms.of("happily", Tag("happily", "ADV", "_")) == ["happy"]
    assert "offer" not in forms.of("offers", Tag("offer", "VERB", "_"))
    foreign = [each.__class__(("Fluss",), each.tree, tags=(Tag("Fluss", "NOUN", "_"),)) for each in examples]
    assert Forms(foreign, "auto", Settings.read().wordnet).source == "treebank"


@pytest.mark.parametrize("values", [[5, 5, 5, 5, 5], [9, 8, 1, 1, 1], [1, 2, 3, 4, 5], [3, 3, 7, 3, 0], [1, 1]])
def test_ties_give_no_credit_beyond_chance(values):
    orders = [sorted(order, key=lambda at: -values[at]) for order in permutations(range(len(values)))]
    for target in range(len(values)):
        assert credit(torch.tensor(values), target) == pytest.approx(np.mean([target in x[:3] for x in orders]))


def test_overlap_counts_the_shared_top_heads():
    one, other = np.random.default_rng(0).random((2, 30))
    expected = [100 * len({*np.argsort(-one)[:k]} & {*np.argsort(-other)[:k]}) / k for k in range(1, 31)]
    np.testing.assert_allclose(overlap(one, other), expected)


def test_a_memorising_head_falls_under_the_controls_and_a_syntactic_head_stays(tiny_bert, train_file, derived_file):
    """Head 0 knows which stems go together, whatever their form. Head 1 sees only true subjects, and misses some."""
    subjects = {
        (x.words, x.governor): x.dependent
        for path in (train_file, derived_file)
        for _, x in generated(path)
        if x.set == "real"
    }
    noise, made = torch.Generator().manual_seed(0), Schedule.__init__

    def remember(self, instances, reader):
        made(self, instances, reader)
        self.instances = instances

    def planted(self, *_, **__):
        for index, instance in enumerate(self.instances):
            words, governor = instance.words, instance.governor
            values = torch.randn(8, len(words) + 1, generator=noise)
            stems = {stem[:4] for stem in grammar.NOUNS}
            values[0, [at for at, word in enumerate(words, 1) if word[:4] in stems]] += 9
            if (words, governor) in subjects and index % 7:
                values[1, subjects[words, governor]] += 9
            others = [at for at in range(1, len(words) + 1) if at != governor]
            yield CandidateValues([index], dict.fromkeys(RANKINGS, values[:, others] / 4))

    with patch.object(Schedule, "__init__", remember), patch.object(Schedule, "run", planted):
        study = study_controls([train_file, derived_file], derived_file, tiny_bert, relations=["nsubj"])
    assert study.ranking("nsubj", []).probes[0].order[:2] == [0, 1]
    for ranking in study.ranking("nsubj", ["rws", "rlm"]).probes:
        assert ranking.order[0] == 1
        assert ranking.scores[0] < 0.7 * ranking.real[0] < ranking.real[0]
    assert study.ranking("nsubj", ["rws"]).probes[0].scores[0] < 5


def test_one_masked_pass_serves_every_relation_and_both_probes(tiny_bert, coref_file):
    runs, run = [], PatternReader.run

    def counted(self, batch):
        runs.extend(batch)
        return run(self, batch)

    with patch.object(PatternReader, "run", counted):
        study = study_controls(coref_file, coref_file, tiny_bert, relations=["nsubj", "obj", "conj"], limit=1)
    # Four instances have two governors. Ranking takes the sentence and two masks; scoring, two more for each swap.
    swapped = sum(each.instances for each in study.coverage if each.set == "uncommon")
    assert (len(runs), swapped) == (3 + 3 + 2 * 4, 4)


def test_the_tables_and_any_later_ranking_follow_from_the_heads_figures(control_study):
    study = control_study
    assert (study.probes, study.relations) == (RANKINGS, ("nsubj", "obj", "nmod"))
    assert len({row.condition for row in study.rows}) == 8
    rows = {(x.probe, x.condition, x.relation, x.set): x for x in study.rows}
    scores = []
    for figures in (each for each in study.heads if each.relation == "obj"):
        train = {name: np.array(values) for name, values in figures.train.items()}
        scores.append((train["real"] - (train["rws"] + train["rand"]) / 2).round(6))
        best = np.argsort(-scores[-1], kind="stable")[:5]
        row = rows[figures.probe, "rws+rand", "obj", "uncommon"]
        assert row.acc_at_3 == pytest.approx(np.array(figures.held_out["uncommon"])[best].mean(), abs=0.011)
        assert row.interval[0] <= row.acc_at_3 <= row.interval[1]
        assert row.change == pytest.approx(
            row.acc_at_3 - rows[figures.probe, "none", "obj", "uncommon"].acc_at_3, abs=0.02
        )
    view = study.ranking("obj", ["rand", "rws"])
    np.testing.assert_allclose([each.scores for each in view.probes], scores)
    np.testing.assert_allclose(view.agreement, spearmanr(scores, axis=1).statistic, atol=1e-3)
    assert study.ranking("obj", ["rlm"], 0).probes[0].order == view.probes[0].uncontrolled_order
    matrices = [study.ranking(relation).agreement for relation in study.relations]
    [both] = [each for each in study.agreement if each.condition == "rws+rlm"]
    np.testing.assert_allclose(both.matrix, np.mean(matrices, 0), atol=2e-3)


def test_what_cannot_be_studied_gets_a_message_and_the_rest_runs(tmp_path, dev_file, caplog):
    (path := tmp_path / "untagged.conllu").write_text(dev_file.read_text().replace("NOUN", "_").replace("VERB", "_"))
    study = study_controls(
        path, path, save_model(tmp_path / "model", "gpt2"), relations=["obj", "iobj", "coref", "root"]
    )
    assert study.relations == ("obj",)
    assert "no instance" in study.skipped["iobj"]
    assert "Entity=" in study.skipped["coref"]
    for words in ("no mask token", "causal", "No word could be substituted", "Entity=", "'iobj'"):
        assert words in caplog.text
        assert words in study.to_markdown()
    for row in study.rows:
        undefined = "rws" in row.condition or row.condition == "all" or row.set in ("rws", "uncommon")
        assert (row.acc_at_3 is None) == undefined == bool(row.reason)
    with pytest.raises(InputError, match="Turn that control off"):
        study.ranking("obj")
    with pytest.raises(InputError, match="no instance"):
        study_controls(path, path, tmp_path / "model", relations=["iobj"])


def test_a_model_with_no_norms_and_a_coreference_file_split_by_document(tmp_path, dev_file, coref_file):
    model = save_model(tmp_path / "model", "mpnet")
    nouns = ("meadow", "river", "pilot", "owl")  # copies of one document would stay on one side
    coref_file.write_text("".join(COREF.format(noun).replace("meadow", noun) for noun in nouns))
    study = study_controls(dev_file, dev_file, model, coreference=coref_file, limit=5, treebank_samples=False)
    assert study.probes == ("attention", "leave-one-out", "mi")
    assert [x.instances for x in study.coverage if (x.relation, x.set) == ("coref", "real")] == [6, 6]
    assert {sample.relation for sample in study.samples} == set(study.relations)
    assert not {"fox", "hen", "baker"} & {word for x in study.samples if x.set == "real" for word in x.words}
    assert "newdoc" in study_controls(dev_file, dev_file, model, coreference=dev_file, limit=5).skipped["coref"]


def test_a_languagetool_server_keeps_only_the_substitutions_that_it_faults(tiny_bert, derived_file, control_study):
    class Checker(BaseHTTPRequestHandler):
        def do_POST(self):
            text = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["text"][0]
            kinds = ["grammar"] * text.count("painter") + ["misspelling"] * text.count("chaser")
            self.send_response(200 if self.path == "/v2/check" else 404)
            self.end_headers()
            self.wfile.write(json.dumps({"matches": [{"rule": {"issueType": kind}} for kind in kinds]}).encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Checker) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        study = study_controls(derived_file, derived_file, tiny_bert, relations=["nsubj"], languagetool=address)
        with pytest.raises(InputError, match="does not answer as a LanguageTool"):
            study_controls(derived_file, derived_file, tiny_bert, languagetool=f"{address}/elsewhere")
        server.shutdown()
    assert (study.settings.grammar_checked, control_study.settings.grammar_checked) == (True, False)
    assert {x.instances for x in study.coverage if x.set == "rws"} == {derived_file.read_text().count("painted")}


def test_a_relation_that_lacks_a_control_is_in_no_mean(tiny_bert, derived_file, tmp_path):
    (extra := tmp_path / "fixed.conllu").write_text(
        grammar.conllu(
            [
                [
                    (word, int(word != "of"), "root" if word == "of" else "fixed")
                    for word in ["of", "a", "b", "c", "d", "e"]
                ]
            ]
        )
    )
    files = [derived_file, extra]
    alone, both = (study_controls(files, files, tiny_bert, relations=x) for x in (["nsubj"], ["nsubj", "fixed"]))
    assert "leave out fixed" in both.notes[-1]
    assert [each.rho for each in both.agreement] == pytest.approx([each.rho for each in alone.agreement], abs=0.01)
    assert [each.rho for each in both.robustness] == pytest.approx([each.rho for each in alone.robustness], abs=0.01)
