"""The overview of a probe's heads, against its own tables and scipy's ranks."""

import numpy as np
import pytest
from scipy.stats import rankdata

from ipbp_core import Probe
from ipbp_core.analysis.overview import TOO_FEW_EXAMPLES, clustered
from tests import grammar
from tests.servers import as_json, client, problem


def ranks(table):
    return rankdata(-np.ravel(table), "max").reshape(np.shape(table))


def test_the_standouts_and_the_sentences_come_from_the_tables():
    probe = Probe.load("roberta-base")
    found = probe.overview()
    mi, beyond, use = probe.mutual_information(), probe.mutual_information("beyond-position"), probe.use_study()
    arcs = sum(label.count for label in probe.record.labels)
    common = [label.name for label in probe.record.labels if label.count >= arcs / 100 and label.name != "root"]
    assert list(found.common_labels) == common

    expected = []
    for label in common:
        shares = np.array(mi.values[mi.labels.index(label)])
        head = np.unravel_index(shares.argmax(), shares.shape)
        by_order = ranks(beyond.values[beyond.labels.index(label)])[head]
        expected.append((shares.max(), label, *head, by_order, ranks(use.values[use.labels.index(label)])[head]))
    expected.sort(reverse=True)
    assert [
        (x.share, x.label, x.layer, x.head, x.rank_beyond_position, x.rank_by_use) for x in found.standouts
    ] == expected

    share, label, layer, head, _, by_use = expected[0]
    leaders, word_order, used = found.findings
    median = np.median(mi.values[mi.labels.index(label)])
    assert f"Head {layer}.{head} stands out most: it removes {share:.0%} of the uncertainty about `{label}`" in leaders
    assert f"median head removes {median:.0%}" in leaders
    assert word_order.startswith(f"For {sum(x[4] <= 14 for x in expected)} of {len(common)} labels")
    assert used.startswith(f"For {sum(x[5] <= 14 for x in expected)} of {len(common)} labels")
    assert "top 14 of 144" in word_order
    assert f"rank {by_use} by use for `{label}`" in used

    means = np.mean([mi.values[mi.labels.index(label)] for label in common], 0)
    assert [means[head] for head in found.strongest_first] == pytest.approx(sorted(means.ravel(), reverse=True))
    assert sorted(found.clustered) == list(np.ndindex(12, 12))
    assert client().get("/probes/roberta-base/overview").json() == as_json(found)


def test_it_says_what_is_not_known():
    french = Probe.load("xlm-roberta-base").overview(treebank="fr")
    assert french.findings[-1].startswith("This probe has no use study")
    assert "ipbp study use" in french.reasons["use"]
    assert {(each.rank_by_use, each.rank_beyond_position) for each in french.standouts} == {(None, None)}
    causal = Probe.load("gpt2")
    told = [" ".join(causal.overview(orientation=each).findings) for each in ("original", "visible")]
    assert ["mask hides" in each for each in told] == [True, False]
    assert "is not causal" in problem(client().get("/probes/roberta-base/overview?orientation=visible"), 422)


def test_no_head_is_named_on_too_few_examples_or_within_noise(tiny_bert, tmp_path):
    (tmp_path / "few.conllu").write_text(grammar.conllu(grammar.sentences(8)))
    found = Probe.fit(tmp_path / "few.conllu", tiny_bert).overview()
    assert (found.common_labels, found.standouts, found.findings) == ((), (), (TOO_FEW_EXAMPLES,))

    probe = Probe.load("roberta-base")
    binary = probe._data.maps["original"].whole["binary"]
    binary.noise[:] = binary.entropy
    found = probe.overview()
    assert found.standouts == ()
    assert found.findings[0].startswith("No head stands out")


def test_clustering_puts_planted_groups_together_and_the_strongest_first():
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat([0, 1, 2], 10))
    profiles = np.array([[0.02, 0, 0], [0.02, 0.4, 0.4], [0, 0, 0]])  # the first group is only good at a weak label
    table = profiles[groups].T * rng.uniform(0.9, 1, (3, 30))
    assert groups[clustered(table)].tolist() == [1] * 10 + [0] * 10 + [2] * 10
    assert clustered(np.zeros((3, 1))) == [0]
