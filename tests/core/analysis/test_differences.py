"""Paired errors on scores whose truth is known, and the test of a shared origin. Each head is another draw."""

import zlib
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from scipy import stats

from ipbp_core import Probe
from ipbp_core.analysis.comparison.differences import kinship, paired
from ipbp_core.analysis.criteria import caveats
from ipbp_core.model_record import AdapterRecord, ModelPlace
from ipbp_core.tables.measures import Measure
from tests.core.estimation.test_maps import mapped, on_arcs, treebank

HEADS = 96
ROWS = ([0, 1], [0, 1])


def model(examples, number, *, gain=0.0):
    """Models share most of each sentence's noise and each document's shift, and have a little noise of their own."""

    def drawn(key, *shape):
        return torch.randn(*shape, generator=torch.Generator().manual_seed(zlib.crc32(key.encode())))

    arcs = on_arcs(lambda x: {"a": 2 + gain + 0.5 * drawn(x.document, HEADS), "b": 1.5})

    def signal(example, table):
        table.mul_(0.2).add_(drawn(example.words[0], *table.shape))
        arcs(example, table)

    maps = mapped(examples, signal, HEADS, seed=number)[0]
    return [maps[way].whole["binary"] for way in ("original", "transposed")]


@pytest.fixture(scope="module")
def examples():
    return treebank(1000, per_document=5)


@pytest.fixture(scope="module")
def base(examples):
    return model(examples[:500], 0)


@pytest.mark.slow
@pytest.mark.parametrize("start", [0, 250, 500], ids=["same", "overlapping", "disjoint"])
def test_the_error_is_the_spread_of_differences_that_are_truly_zero(examples, base, start):
    found = paired(base, model(examples[start : start + 500], 1), ROWS)
    difference = found.second - found.first
    ratio = np.linalg.norm(difference) / np.linalg.norm(found.error)
    assert 0.75 < ratio < 1.25
    assert 0 < (abs(difference) > stats.t.ppf(0.975, 15) * found.error).mean() < 0.1
    assert (abs(difference) > found.threshold * found.error).sum() <= 1  # one table in twenty has one by chance
    assert found.threshold == pytest.approx(stats.t.isf(0.025 / (2 * HEADS), 15))


@pytest.mark.slow
def test_pairing_finds_a_change_that_separate_errors_miss_and_only_where_it_is(examples, base):
    tuned = model(examples[:500], 1, gain=0.25)
    found = paired(base, tuned, ROWS)
    beyond = found.second - found.first > found.threshold * found.error
    apart = np.hypot(*(x[0].errors[1, :2].astype(float) for x in (base, tuned)))
    assert beyond[0].mean() > 0.8
    assert (found.second - found.first > found.threshold * apart)[0].mean() < 0.1
    assert beyond[1].mean() < 0.05


def test_a_head_that_turns_round_has_changed_although_its_better_direction_tells_as_much(base):
    found = paired(base, base[::-1], ROWS)
    assert (abs(found.second - found.first) > found.threshold * found.error).all()


def test_few_groups_raise_the_threshold_and_a_probe_without_errors_gives_none(base):
    few = [replace(x, groups=np.full_like(x.groups, 4)) for x in base]
    assert paired(base, few, ROWS).threshold == pytest.approx(stats.t.isf(0.025 / (2 * HEADS), 3))
    for lacking in ([Measure(x.bits, x.entropy) for x in base], [replace(x, groups=x.groups // 16) for x in base]):
        assert paired(base, lacking, ROWS)[3:] == paired(lacking, base, ROWS)[3:] == (None, None)


@pytest.fixture(scope="module")
def bundled():
    return [Probe.load(name)._data for name in ("roberta-base", "bert-base-uncased", "gpt2", "xlm-roberta-base")]


def disguised(data, like, **model):
    own = data.record.model.model_copy(update={"architecture": like.record.model.architecture, **model})
    return replace(data, record=data.record.model_copy(update={"model": own}))


def related(one, other):
    labels = [x for x in one.record.label_names if x in other.record.label_names and x not in caveats(one.record)]
    return kinship(one, other, labels)


def test_real_models_that_were_trained_apart_are_told_apart_by_their_maps(bundled):
    for one, other in combinations(bundled, 2):
        shared, reason = related(one, disguised(other, one))
        assert (shared, "same architecture and size" in reason) == (False, True), reason


def adapter(base):
    return {"adapter": AdapterRecord(base=ModelPlace(name=base, revision=None), method="LORA", checksum="0")}


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        ({"name": "/run/checkpoint-0"}, {"name": "/run/checkpoint-500"}, "checkpoints"),
        ({"name": "/run/checkpoint-0"}, {"name": "/run"}, "checkpoints"),
        ({"name": "a/b", "revision": "1"}, {"name": "a/b", "revision": "2"}, "checkpoints"),
        ({"name": "/base"}, {"name": "/lora", **adapter("/base")}, "adapter of the other"),
        ({"name": "/one", **adapter("/base")}, {"name": "/two", **adapter("/base")}, "adapters of one base"),
        ({"name": "/one", **adapter("/base")}, {"name": "/two", **adapter("/other")}, None),
        ({"name": "/one/checkpoint-5"}, {"name": "/two/checkpoint-5"}, None),
        ({"name": "/models/one"}, {"name": "/models/two"}, None),
        ({"name": "/written-again"}, {"name": "/written-again"}, None),
    ],
)
def test_records_show_an_origin_even_where_the_maps_have_nothing_in_common(bundled, first, second, reason):
    one, other = (
        disguised(data, bundled[0], **{"revision": None, **given})
        for data, given in zip(bundled, (first, second), strict=False)
    )
    for found in (related(one, other), related(other, one)):
        assert found.shared == bool(reason)
        assert (reason or "neither their records nor their maps") in found.reason
