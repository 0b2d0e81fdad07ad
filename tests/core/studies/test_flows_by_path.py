import json
import random
from collections import defaultdict

import numpy as np
import pytest

from ipbp_core.corpus.sentence import Tree
from ipbp_core.head_ids import Head
from ipbp_core.studies.pairs.flows import in_words, paths_from
from ipbp_core.studies.pairs.result import PairsStudy
from tests import grammar


def test_a_subject_has_one_path_from_a_main_verb_an_auxiliary_and_a_copula():
    noun_phrase = ("det", "nsubj", "case", "nmod")  # the owl in barns …
    hunts = paths_from(5, Tree((2, 5, 4, 2, 0, 5), (*noun_phrase, "root", "obj")))
    assert hunts == [("nsubj", "det"), ("nsubj",), ("nsubj", "nmod", "case"), ("nsubj", "nmod"), (), ("obj",)]
    for label in ("aux", "aux:pass", "cop"):
        assert paths_from(5, Tree((2, 6, 4, 2, 6, 0), (*noun_phrase, label, "root"))) == [*hunts[:5], ("predicate",)]
    mice = paths_from(6, Tree((2, 5, 4, 2, 0, 5), (*noun_phrase, "root", "obj")))
    assert (mice[1], mice[4]) == (("governor", "nsubj"), ("governor",))
    told = in_words(Head(7, 4), hunts[3], hunts[2])
    assert told == "7.4 reads the subject’s preposition, at the subject’s modifying noun"


def test_flows_are_summed_by_path_on_one_half_and_switched_off_on_the_other(language_model, tmp_path):
    probe = language_model.probe
    sentences = dict.fromkeys(" ".join(form for form, _, _ in rows) for rows in grammar.sentences(16, seed=2))
    pairs = [(good, f"{good.rsplit(' ', 2)[0]} the .") for good in sentences]  # the last word differs
    (path := tmp_path / "pairs.tsv").write_text("".join(f"{good}\t{bad}\n" for good, bad in pairs))
    study = probe.study_pairs(path, limit=10, sizes=[1, 8], seed=3)
    chosen = random.Random(3).sample(pairs, 10)

    def by_path(good, bad):
        trace, words = probe.trace(good, bad), probe.parse(good, split="lines").sentences[0].words
        paths = paths_from(trace.word, Tree([x.head for x in words], [x.deprel for x in words]))
        between_words = (x for x in trace.flows if x.query and x.key)
        return {x: (x.layer, x.head, paths[x.query - 1], paths[x.key - 1]) for x in between_words}

    means = defaultdict(float)
    for pair in chosen[:5]:
        for flow, name in by_path(*pair).items():
            means[name] += flow.value / 5
    found = study.paradigms[0].flows
    best = [(x.layer, x.head, x.query, x.key) for x in found.best]
    assert best == sorted(means, key=means.get, reverse=True)[:20]
    assert [x.value for x in found.best] == pytest.approx([means[name] for name in best], abs=1e-4)

    def figures(off):
        traces = [probe.trace(*x, off=[flow for flow, name in by_path(*x).items() if name in off]) for x in chosen[5:]]
        margins = np.array([x.margin if x.margin_off is None else x.margin_off for x in traces])
        return 100 * (margins > 0).mean(), margins.mean()

    assert (found.accuracy, found.margin) == pytest.approx(figures([]), abs=1e-3)
    for check in found.checks:
        assert (check.accuracy, check.margin) == pytest.approx(figures(best[: check.k]), abs=1e-3)
    assert len({found.margin, found.checks[1].margin, found.checks[1].random_margin}) == 3
    assert found.best[0].sentence in study.to_markdown()
    assert found.summary in study.findings()[2]


def test_a_study_without_flows_opens_and_pairs_that_have_none_are_left_out(causal_probe, tmp_path):
    untraceable = "".join(f"the {noun} saw\tthe {noun} saw a hen\n" for noun in grammar.NOUNS)
    (path := tmp_path / "pairs.tsv").write_text(untraceable)
    study = causal_probe.study_pairs(path, sizes=[1])
    assert study.paradigms[0].flows is None
    stored = json.loads(study.model_dump_json())
    del stored["paradigms"][0]["flows"]
    assert PairsStudy.model_validate(stored).to_markdown() == study.to_markdown()

    path.write_text(untraceable + "".join(f"the {x} saw a hen\tthe {x} found a hen\n" for x in grammar.NOUNS))
    flows = causal_probe.study_pairs(path, sizes=[1]).paradigms[0].flows
    assert flows.ranked_on + flows.scored_on == len(grammar.NOUNS)
