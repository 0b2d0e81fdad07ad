import csv
import io
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
import torch
from scipy import stats

from ipbp_core import InputError, NotFoundError, Probe, ProbeError, study_baselines
from ipbp_core.attention.model import AttentionModel
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example
from ipbp_core.decoding.trees import Candidates
from ipbp_core.estimation.classes import pair_classes
from ipbp_core.estimation.estimates import Estimates
from ipbp_core.estimation.statistics import Plan, Statistics
from ipbp_core.evaluation.accuracy import Marks, Outcome
from ipbp_core.evaluation.bootstrap import Bootstrap, interval, verdict
from ipbp_core.export.tables import csv_table, markdown_table
from ipbp_core.pooling.choice import make_pooling
from ipbp_core.pooling.method import Method
from ipbp_core.scores import Pairs, pair_scores
from ipbp_core.studies.baselines.importances import (
    ArcOnlyPooling,
    RawPooling,
    Reservoir,
    _Networks,
    by_importance,
    intersection_over_union,
    linear_weights,
    probeless,
    v_information,
)
from ipbp_core.studies.baselines.result import compare_directions
from tests import grammar
from tests.core.planted import LABELS, observations
from tests.formats.keep import HERE
from tests.tiny_models import save_model

CPU = torch.device("cpu")
SELECTIONS = ["probeless", "iou", "lasso", "ridge", "elasticnet", "v-information"]
RIVALS = ["structural", "hidden-joint", "word-identity", "head-ensemble"]


def gather(data):
    statistics = Statistics(Plan.from_pilot(data, LABELS))
    statistics.update(data)
    return statistics


def flat(data):
    classes = [pair_classes(tree, Pairs.of(len(tree.labels)), LABELS) for _, tree in data]
    return torch.cat([pair_scores(scores) for scores, _ in data]), torch.cat(classes)


def right_trees(pooling, data):
    scores, gold = zip(*data, strict=True)
    trees = [each.best_tree("eisner") for each in Candidates.read(scores, pooling, LABELS)]
    return np.mean([found.governors == tree.governors for found, tree in zip(trees, gold, strict=True)])


@pytest.fixture(scope="module")
def data():
    return observations(400, heads=24)


@pytest.fixture(scope="module")
def statistics(data):
    return gather(data)


@pytest.fixture(scope="module")
def importances(data, statistics):
    reservoir = Reservoir(len(LABELS) + 1, 24, seed=0, pairs=12_000)
    reservoir.update(*flat(data))
    return linear_weights(reservoir, 0, CPU) | {
        "probeless": probeless(statistics.original.histograms),
        "iou": intersection_over_union(statistics.original.histograms),
        "v-information": v_information(reservoir, 0, CPU),
    }


@pytest.mark.parametrize("name", SELECTIONS)
def test_each_selection_finds_the_planted_heads_and_their_trees(statistics, importances, name):
    assert importances[name].ranking[: len(LABELS)].argmax(1).tolist() == list(range(len(LABELS)))
    pooling = by_importance(Estimates.of(statistics).densities, importances[name], 20, CPU)
    assert right_trees(pooling, observations(30, heads=24, seed=1)) >= 0.7


def test_probeless_and_iou_from_counts_equal_their_formulas_on_the_samples(data, importances):
    scores, classes = (part.numpy() for part in flat(data))
    members = classes == np.arange(len(LABELS) + 1)[:, None]
    means = np.stack([scores[row].mean(0) for row in members])
    np.testing.assert_allclose(importances["probeless"].ranking, np.abs(means[:, None] - means).sum(1), atol=1e-3)
    salient = scores > np.percentile(scores, 99.5, axis=0)
    expected = [(salient & row[:, None]).sum(0) / (salient | row[:, None]).sum(0) for row in members]
    np.testing.assert_allclose(importances["iou"].ranking, expected, atol=0.012)


def test_the_linear_family_follows_autograd_on_the_papers_loss():
    scores, classes = torch.randn(200, 3, generator=torch.Generator().manual_seed(0)), torch.arange(200) % 2
    scores[:, 0] += classes
    reservoir = Reservoir(2, 3, seed=0)
    reservoir.update(scores, classes)
    scores, classes = reservoir.sample()
    scores = (scores - scores.mean(0)) / scores.std(0, correction=0)
    with patch.dict("ipbp_core.studies.baselines.importances._PENALTIES", {"elasticnet": (0.02, 0.3)}):
        found = linear_weights(reservoir, 5, CPU)
    matrix, bias = torch.zeros(2, 3, requires_grad=True), torch.full((2,), 100.5 / 200).log().requires_grad_()
    optimiser, generator = torch.optim.AdamW([matrix, bias], lr=1e-3), torch.Generator().manual_seed(5)
    for rows in (rows for _ in range(12) for rows in torch.randperm(200, generator=generator).split(4)):
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(scores[rows] @ matrix.T + bias, classes[rows])
        (loss + 0.02 * matrix.abs().sum() + 0.3 * matrix.square().sum()).backward()
        optimiser.step()
    torch.testing.assert_close(found["elasticnet"].ranking, matrix.detach().abs(), atol=2e-3, rtol=0)
    assert found["ridge"].ranking[0, 0] > found["elasticnet"].ranking[0, 0] + 0.02


def test_the_v_information_networks_blockwise_gradients_are_autograds():
    generator = torch.Generator().manual_seed(0)
    networks = _Networks(40, torch.full((30,), 0.1), generator)
    scores, weights = torch.randn(500, 40, generator=generator), torch.rand(500, generator=generator)
    targets = torch.nn.functional.one_hot(torch.arange(500) % 30).float()
    losses = torch.nn.functional.binary_cross_entropy_with_logits
    loss = losses(networks(scores), targets.T.expand(40, -1, -1), weights, reduction="sum")
    expected = torch.autograd.grad(loss, list(networks.parameters()))
    networks.backward(scores, targets, weights)
    for parameter, gradient in zip(networks.parameters(), expected, strict=True):
        torch.testing.assert_close(parameter.grad, gradient, atol=1e-3, rtol=1e-3)


def test_the_reservoir_is_bounded_uniform_and_keeps_every_rare_pair():
    reservoir = Reservoir(3, 1, seed=0, pairs=4000)
    values = torch.arange(100_000.0)
    classes = torch.where(values % 1000 == 0, 0, torch.where(values % 10 == 1, 1, 2))
    for rows in torch.arange(100_000).split(7000):
        reservoir.update(values[rows, None], classes[rows])
    kept, kinds = reservoir.sample()
    assert (reservoir.seen.tolist(), kinds.bincount().tolist()) == ([100, 10_000, 89_900], [100, 1000, 2000])
    assert torch.equal(classes[kept[:, 0].long()], kinds)
    assert len(kept.unique()) == len(kept)
    assert stats.kstest(kept[kinds == 2, 0].numpy() / 100_000, "uniform").pvalue > 0.01


def test_raw_pooling_puts_the_row_softmax_in_the_papers_equations(statistics):
    bits = Estimates.of(statistics).information["binary"].bits
    [(scores, _)] = observations(1, heads=24, seed=2)
    softmax, top = scores.softmax(1)[2, 4].numpy(), torch.from_numpy(bits).topk(8)
    means = np.array([stats.gmean(softmax[heads], weights=weights) for weights, heads in zip(*top, strict=True)])
    expected = np.log(means / (1 - means) * np.prod(1 - means))[:-1]
    np.testing.assert_allclose(RawPooling(bits, CPU).arc_scores([scores])[0][1, 4], expected, atol=1e-4)
    assert right_trees(RawPooling(bits, CPU), observations(30, heads=24, seed=1)) >= 0.5


def test_arc_only_finds_arcs_that_one_head_marks_whatever_their_label():
    def merged(count, seed):
        return [
            (torch.cat([x[..., :9].amax(-1, True), x[..., 9:]], -1), tree) for x, tree in observations(count, seed=seed)
        ]

    assert right_trees(ArcOnlyPooling(gather(merged(300, 0)).original.histograms, 8, CPU), merged(30, 1)) >= 0.8


def test_only_the_transposed_reading_finds_heads_whose_governor_is_the_query():
    train, test = ([(x.transpose(0, 1), tree) for x, tree in observations(n, seed=n)] for n in (400, 30))
    estimates = Estimates.of(gather(train))
    original, transposed = (make_pooling(estimates, Method("ipbp", orientation=x), CPU) for x in (None, "transposed"))
    assert right_trees(transposed, test) >= 0.8
    assert right_trees(original, test) <= 0.1
    scores, tree = test[0]
    assert transposed.head_effects(scores, 1, tree.governors[0], LABELS.index(tree.labels[0])).max() > 1


def test_the_paired_interval_agrees_with_scipy_and_is_narrower_than_either_methods():
    random = np.random.default_rng(0)
    sentences = np.repeat(np.arange(300), random.integers(2, 20, 300))
    one = random.random(len(sentences)) < random.random(300)[sentences]
    other = one | (random.random(len(sentences)) < 0.05)
    bootstrap = Bootstrap(300)
    low, high = interval(bootstrap.percent(other, sentences) - bootstrap.percent(one, sentences))
    sums = [np.bincount(sentences, x) for x in (other.astype(int) - one, None)]
    expected = stats.bootstrap(sums, lambda a, n: 100 * a.sum() / n.sum(), paired=True, method="percentile", rng=0)
    assert (low, high) == pytest.approx(expected.confidence_interval, abs=0.1)
    assert high - low < np.ptp(interval(bootstrap.percent(one, sentences))) / 3


def test_direction_counts_the_labels_that_transposing_favours():
    gold = Tree((2, 0, 2), ("nsubj", "root", "obj"))

    def marks(*labels):
        return Marks.of([Outcome(gold, Tree(gold.governors, labels), labels)] * 30)

    train = [Example(("a", "b", "c"), gold)]
    found = compare_directions(train, marks("x", "root", "obj"), marks("nsubj", "root", "x"), Bootstrap(30))
    assert [point.label for point in found.points if point.look_ahead] == ["nsubj"]
    assert (found.look_ahead_original, found.look_ahead_transposed, found.advantage) == (0, 1, 150)


@pytest.mark.parametrize(
    ("intervals", "expected"),
    [
        ([(1, 2), (3, 4)], "held"),
        ([(1, 2), (-1, 4)], "not shown"),
        ([(1, 2), None], "not shown"),
        ([(1, 2), (-2, -1)], "failed"),
    ],
)
def test_a_claim_holds_only_if_every_interval_is_on_its_side(intervals, expected):
    assert verdict(intervals) == expected
    assert verdict([each and (-each[1], -each[0]) for each in intervals], -1) == expected


def test_the_studys_rows_are_what_a_fitted_probe_scores(baseline_study, probe, dev_file):
    rows = {row.method: row for row in baseline_study.rows}
    assert list(rows)[:12] == [*SELECTIONS, "raw", "ipbp", "ipbp-mixed", "transposed", "arc-only", "joint"]
    assert (rows["arc-only"].las, rows["arc-only"].reason) == (None, "This method predicts no labels.")
    assert rows["random-weights-ipbp"].uas != rows["ipbp"].uas
    [point] = [x for x in baseline_study.budget_curve if (x.method, x.budget) == ("ipbp", 64)]
    [positive] = [row for row in baseline_study.variants if row.method == "alpha=0"]
    for row, settings in [
        (rows["ipbp"], {"pooling": "ipbp"}),
        (rows["transposed"], {"pooling": "ipbp", "orientation": "transposed"}),
        (point, {"pooling": "ipbp", "budget": 64}),
        (positive, {"pooling": "ipbp-mixed", "alpha": 0}),
    ]:
        scored = probe.evaluate(dev_file, **settings)
        # The two pilots are different samples, so the grids differ a little.
        assert (row.uas, row.las) == pytest.approx((scored.uas, scored.las), abs=1.2)


def test_every_row_has_uuas_and_the_rivals_are_judged_against(baseline_study, dev_file):
    rows = {row.method: row for row in baseline_study.rows}
    assert [name for name, row in rows.items() if row.kind == "rival"] == RIVALS
    assert all(
        row.uuas_interval[0] <= row.uuas <= row.uuas_interval[1] for row in (*rows.values(), *baseline_study.variants)
    )
    arcs = [
        abs(word - governor)
        for tree in grammar.sentences(40, seed=1)
        for word, (_, governor, label) in enumerate(tree, 1)
        if label not in ("root", "punct")
    ]
    assert rows["next-word"].uuas == pytest.approx(100 * arcs.count(1) / len(arcs), abs=0.01)
    assert rows["structural"].las is None
    assert min(rows[name].uas for name in ("hidden-joint", "word-identity")) > rows["position"].uas + 10
    claims = {claim.claim: claim for claim in baseline_study.claims}
    for name, rival in {"raw": "raw scores", "head-ensemble": "a few heads' averaged attention"}.items():
        claim = claims[f"Posteriors beat {rival}."]
        assert claim.verdict == verdict([rows[name].uas_difference_interval], -1)
        assert f"{name} {rows[name].uas_difference:+.1f}" in claim.evidence.replace("−", "-")
    assert "| structural | Layer " in baseline_study.to_markdown()


@pytest.mark.slow
def test_nothing_of_a_rival_is_chosen_on_the_scored_sentences(tmp_path, tiny_bert, dev_file):
    """A sentence gets the same tree whatever else is scored, so the parts' right words add up to the whole's."""
    sentences, right = grammar.sentences(12, seed=3), []
    for part in (sentences[:4], sentences[4:], sentences):
        (path := tmp_path / "scored.conllu").write_text(grammar.conllu(part))
        rows = study_baselines(dev_file, path, tiny_bert, random_weights=False).rows
        right.append([round(row.uas * sum(map(len, part)) / 100) for row in rows if row.kind == "rival"])
    assert np.add(*right[:2]).tolist() == right[2]


def test_a_study_that_was_stored_before_the_rivals_opens_and_says_so():
    study = Probe.load(HERE / "version-1" / "home" / "probes" / "kept").baseline_study()
    assert {row.uuas for row in study.rows} == {None}
    assert "before there were rivals" in study.to_markdown()
    assert len(study.to_csv().splitlines()) == 1 + len(study.rows) + len(study.variants)


@pytest.mark.slow
def test_the_methods_share_one_pass_and_a_seed_repeats_the_study(tmp_path, derived_file, dev_file):
    model, passes, run = save_model(tmp_path, "gpt2"), Counter(), AttentionModel.piece_tables

    def counted(self, batch, plan):
        passes["sentences"] += len(batch)
        return run(self, batch, plan)

    def study(**options):
        return study_baselines(derived_file, dev_file, model, limit=30, random_weights=False, **options)

    with patch.object(AttentionModel, "piece_tables", counted):
        first = study()
    assert passes["sentences"] == 30 + 40
    assert first == study()
    assert first.rows != study(seed=1).rows
    variant = next(row for row in first.variants if row.method == "pieces=first")
    alone = next(row for row in study(pieces="first").rows if row.method == "ipbp")
    assert (variant.uas, variant.las) == (alone.uas, alone.las)


def test_one_sentence_gives_nulls_with_reasons(tmp_path, tiny_bert):
    (path := tmp_path / "one.conllu").write_text(grammar.conllu([[("fox", 2, "=1|<b>"), ("saw", 0, "root")]]))
    study = study_baselines(path, path, tiny_bert)
    assert all(row.uas_interval is None and "two sentences" in row.reason for row in study.rows)
    assert {claim.verdict for claim in study.claims} == {"not shown"}
    assert r"=1\|\<b\>" in study.to_markdown()


def test_a_users_text_stays_text_in_tables():
    [row] = csv.DictReader(io.StringIO(csv_table([{"a": "=1+1", "b": -1.5, "c": " @x", "x_interval": (1, 2)}])))
    assert row == {"a": "'=1+1", "b": "-1.5", "c": "' @x", "x_low": "1", "x_high": "2"}
    assert markdown_table(["a|b"], [["*x*\n[y]"]]) == "| a\\|b |\n|---|\n| \\*x\\* \\[y\\] |"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"budget": 5}, "takes no budget"),
        ({"pooling": "ipbp", "alpha": 0.2}, "ipbp-mixed"),
        ({"pooling": "ipbp-mixed", "alpha": float("nan")}, "from 0 to 1"),
        ({"pooling": "ipbp", "budget": -1}, r"budget is -1\. Give a whole number that is at least 0\.$"),
        ({"pooling": "ipbp", "budget": 1.5}, "Give a whole number"),
        ({"pooling": "ipbp", "budget": 2**40}, "at least 0 and below 4,294,967,296"),
        ({"pooling": "ipbp", "orientation": "sideways"}, "transposed"),
    ],
)
def test_a_setting_that_does_not_fit_the_pooling_is_refused(probe, settings, message):
    with pytest.raises(InputError, match=message):
        probe.parse("the fox saw a hen", **settings)


def test_a_parse_names_its_settings_and_says_when_they_are_uncalibrated(probe):
    usual, other = (probe.parse("the fox saw a hen", pooling="ipbp-mixed", alpha=alpha) for alpha in (0.5, 0.1))
    assert other.origin.endswith("budget 16, alpha 0.1, orientation original, precision float32")
    assert ["default settings" in " ".join(each.notes) for each in (usual, other)] == [False, True]


def test_a_study_is_stored_with_its_own_models_probe_only(studied, baseline_study, probe, tmp_path):
    stored = Probe.load(studied / "probes" / "studied")
    assert stored.baseline_study() == baseline_study
    with pytest.raises(NotFoundError, match="--attach"):
        probe.baseline_study()
    with pytest.raises(InputError, match="same model"):
        Probe.load("gpt2").attach(baseline_study)
    stored.save(tmp_path / "copy")
    (tmp_path / "copy" / "baselines.json").write_text("{")
    damaged = Probe.load(tmp_path / "copy")
    assert damaged.control_study() == stored.control_study()
    with pytest.raises(ProbeError, match="damaged"):
        damaged.baseline_study()
