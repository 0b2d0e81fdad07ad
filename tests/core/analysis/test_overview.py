"""The overview of a probe's heads, against its own tables and scipy's ranks."""

from copy import deepcopy
from itertools import product

import numpy as np
import pytest
from scipy.stats import rankdata

from ipbp_core import Probe
from ipbp_core.analysis.overview import TOO_FEW_EXAMPLES, clustered
from tests import grammar
from tests.servers import as_json, client, problem
from tests.stored import write_older_probe


def ranks(table):
    return rankdata(-np.ravel(table), "max").reshape(np.shape(table))


def test_the_standouts_and_the_sentences_come_from_the_tables():
    probe = Probe.load("roberta-base")
    found = probe.overview()
    mi, beyond, use = probe.mutual_information(), probe.mutual_information("beyond-position"), probe.use_study()
    arcs = sum(label.count for label in probe.record.labels)
    common = [label.name for label in probe.record.labels if label.count >= arcs / 100 and label.name != "root"]
    assert list(found.common_labels) == common

    expected, turned = [], 0
    for label in common:
        shares = np.array(mi.values[mi.labels.index(label)])
        head = np.unravel_index(shares.argmax(), shares.shape)
        by_order = ranks(beyond.values[beyond.labels.index(label)])[head]
        turned += mi.directions[mi.labels.index(label)][head[0]][head[1]] == "transposed"
        expected.append((shares.max(), label, *head, by_order, ranks(use.values[use.labels.index(label)])[head]))
    expected.sort(reverse=True)
    assert [
        (x.share, x.label, x.layer, x.head, x.rank_beyond_position, x.rank_by_use) for x in found.standouts
    ] == expected

    share, label, layer, head, _, by_use = expected[0]
    leaders, directions, *_, used = found.findings
    median = np.median(mi.values[mi.labels.index(label)])
    assert leaders.startswith(f"Head {layer}.{head} stands out most: as it looks from the governor to its dependent")
    assert f"removes {share:.0%} of the uncertainty about whether two words are linked by `{label}`" in leaders
    assert f"median head removes {median:.0%}" in leaders
    assert f"from the governor to its dependent for {turned} of {len(common)} labels" in directions
    assert used.startswith(f"For {sum(x[5] <= 14 for x in expected)} of {len(common)} labels")
    assert f"rank {by_use} by use for `{label}`" in used

    means = np.mean([mi.values[mi.labels.index(label)] for label in common], 0)
    assert [means[head] for head in found.strongest_first] == pytest.approx(sorted(means.ravel(), reverse=True))
    assert sorted(found.clustered) == list(np.ndindex(12, 12))
    assert client().get("/probes/roberta-base/overview").json() == as_json(found)


def planted(probe, matched):
    """Head 0.1 leads `det` from the governor, tied with 1.0, and 1.2 leads `obj`. `matched` is in bits."""
    rows = {label: row for row, label in enumerate(probe.record.label_names)}
    data = deepcopy(probe._data)
    wanted = {"binary": {("det", 1): 0.6, ("det", 4): 0.59, ("obj", 6): 0.4}, "matched": matched}
    for orientation, name in product(("original", "transposed"), wanted):
        measure = data.maps[orientation].whole[name]
        measure.entropy.fill(1)
        for part in (measure.bits, measure.noise, measure.deviations):
            part.fill(0)
        measure.deviations[0, :, 4] = 0.02
        for (label, place), share in wanted[name].items():
            measure.bits[rows[label], place] = share * ((label == "det") == (orientation == "transposed"))
        if name == "matched":
            measure.contrasts.fill(100)
            measure.coverage.fill(1)
            measure.coverage[rows["det"]] = 0.3
    return Probe("planted", data, probe._context)


def test_it_says_who_is_tied_and_who_survives_matched(probe):
    found = planted(probe, {("det", 1): 0.01, ("det", 7): 0.3, ("obj", 6): 0.2}).overview()
    assert [(x.label, x.direction, x.tied, x.survives, x.rank_matched, x.matched_leader) for x in found.standouts] == [
        ("det", "transposed", ((1, 0),), False, 2, (1, 3)),
        ("obj", "original", (), True, 1, (1, 2)),
    ]
    said = " ".join(found.findings)
    assert "The strongest that does is head 1.2’s for `obj`, with 40%." in found.findings[0]
    assert "For `det`, head 0.1 is tied with 1.0:" in said
    assert "survives it for 1 of 2 labels: 1.2 for `obj`." in said
    assert "for `det`, 0.1 has rank 2 in this test and 1.3 leads" in said
    assert (said.count("`det` (30%)"), said.count("runs of neighbouring"), "refit" in said) == (1, 1, False)
    assert "no head stands out" in " ".join(planted(probe, {}).overview().findings)


def test_under_matched_it_speaks_in_bits(probe):
    found = planted(probe, {("det", 7): 0.3}).overview("matched")
    assert (found.unit, [(x.label, x.layer, x.head, x.survives) for x in found.standouts]) == (
        "bits",
        [("det", 1, 3, None)],
    )
    assert "it has 0.30 bits for telling `det` arcs from look-alikes" in found.findings[0]
    assert "%" not in found.findings[0]
    assert "under 0.05 bits" in planted(probe, {}).overview("matched").findings[0]


def test_it_says_what_is_not_known(tmp_path):
    older = Probe.load(write_older_probe(tmp_path / "older")).overview()
    assert "`matched`, and needs a refit" in older.findings[-1]
    french = Probe.load("xlm-roberta-base").overview(treebank="fr")
    assert any(each.startswith("This probe has no use study") for each in french.findings)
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
