"""A question's answer against the model's own attention, and the cache that it is read from."""

import codecs
import json

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon
from scipy.special import log_softmax
from scipy.stats import norm, spearmanr

from ipbp_core import InputError, LimitError, Probe
from ipbp_core.attention.model import AttentionModel
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.questions import cache
from ipbp_core.settings import Settings
from tests import grammar
from tests.servers import as_json
from tests.tiny_models import save_model

SUBJECTS, OBJECTS = (f"pattern {{ V -[{label}]-> N }}" for label in ("nsubj", "obj"))
SIBLINGS = "pattern { V -[nsubj]-> S; V -[obj]-> O }"


@pytest.fixture(scope="module")
def examples(train_file):
    return read_treebank(train_file, Settings()).examples


@pytest.fixture
def passes(monkeypatch):
    """The sentences that the model is run on."""
    run, scores = [], AttentionModel.scores
    monkeypatch.setattr(AttentionModel, "scores", lambda self, batch: run.extend(batch) or scores(self, batch))
    return run


def log_weights(probe, words):
    scores = probe.attention(words).astype(float)
    return log_softmax(np.where(np.tri(len(words) + 1), scores, -np.inf) if probe.record.model.causal else scores, -1)


def dense_divergence(one, other):
    width = np.sqrt(np.mean([(x.std(ddof=1) * len(x) ** -0.2) ** 2 for x in (one, other)]))
    both = np.concatenate([one, other])
    points = np.linspace(both.min() - 4 * width, both.max() + 4 * width, 400)[:, None]
    return jensenshannon(*(norm.pdf(points, x, width).mean(1) for x in (one, other)), base=2) ** 2


@pytest.mark.slow
@pytest.mark.parametrize("fixture", ["probe", "causal_probe"])
def test_the_answer_is_the_dense_estimate_from_the_models_own_attention(request, fixture, train_file, examples):
    probe = request.getfixturevalue(fixture)
    causal = probe.record.model.causal
    read = {"nsubj": [], "obj": []}
    for example in examples:
        table = log_weights(probe, example.words)
        for word, (verb, label) in enumerate(zip(example.tree.governors, example.tree.labels, strict=True), 1):
            ways = [(max(word, verb), min(word, verb))] if causal else [(word, verb), (verb, word)]
            read.get(label, []).append([table[:, :, query, key] for query, key in ways])
    subjects, objects = (np.array(each) for each in read.values())
    expected = np.zeros(subjects.shape[1:])
    for cell in np.ndindex(expected.shape):
        expected[cell] = dense_divergence(subjects[:, *cell], objects[:, *cell])

    answer = probe.ask(train_file, SUBJECTS, "N,V", against=OBJECTS, head="1.2")
    assert (answer.matches, answer.contrasts) == (len(subjects), len(objects))
    np.testing.assert_allclose(answer.values, expected.max(0), atol=0.02)
    assert np.ptp(expected.max(0)) > 0.1
    assert np.array(answer.errors).min() > 0
    if causal:
        assert answer.directions is None
    else:
        clear = np.ptp(expected, axis=0) > 0.03
        assert (np.array(answer.directions) == "transposed")[clear].tolist() == (expected.argmax(0) == 1)[
            clear
        ].tolist()
        one_way = probe.ask(train_file, SUBJECTS, ("V", "N"), against=OBJECTS, orientation="transposed")
        np.testing.assert_allclose(one_way.values, expected[0], atol=0.02)

    chosen = answer.chosen
    own = [np.exp(each[:, int(chosen.direction == "transposed"), 1, 2]) for each in (subjects, objects)]
    np.testing.assert_allclose([x.weight for x in chosen.highest], np.sort(own[0])[::-1][:6], rtol=0.005)
    np.testing.assert_allclose([x.weight for x in chosen.lowest], np.sort(own[0])[:6], rtol=0.005)
    np.testing.assert_allclose(chosen.medians, [np.quantile(x, 0.5, method="inverted_cdf") for x in own], rtol=0.005)
    means = np.trapezoid(np.array(chosen.densities) * chosen.grid, chosen.grid)
    np.testing.assert_allclose(means, [np.log(x).mean() for x in own], atol=0.03 * np.ptp(chosen.grid))


def test_a_question_for_one_label_agrees_with_its_matched_row(tiny_bert, tmp_path):
    """The toy grammar's arcs have few look-alikes, so each sentence is followed by a second clause."""
    trees = grammar.sentences(400)
    joined = [
        [*one, *((form, head + len(one) if head else 1, label if head else "dep") for form, head, label in other)]
        for one, other in zip(trees[::2], trees[1::2], strict=True)
    ]
    (file := tmp_path / "joined.conllu").write_text(grammar.conllu(joined))
    probe = Probe.fit(file, tiny_bert, controls=False)
    table = probe.mutual_information("matched")
    common = [row for row, label in enumerate(table.labels) if label not in table.rare]
    assert len(common) >= 4
    asked, stored = [], []
    for row in common:
        answer = probe.ask(file, f"pattern {{ G -[1={table.labels[row]}]-> D }}", "D,G")
        assert (answer.coverage, answer.contrasts) == (pytest.approx(table.coverage[row]), table.contrasts[row])
        asked.append(answer.values)
        stored.append(table.values[row])
    assert spearmanr(np.ravel(asked), np.ravel(stored)).statistic >= 0.9


def test_look_alikes_have_the_same_tags_and_offset_and_are_never_the_pairs_themselves(probe, train_file, examples):
    question = probe.question(train_file, SIBLINGS, "S,O")
    asked, others = (
        {(each.place, *each.pair) for page in range(300) for each in getattr(question.preview(page), name)}
        for name in ("shown", "shown_contrasts")
    )
    assert len(others) >= 20
    assert not asked & others
    by_place = {example.place: example for example in examples}
    for place, first, second in others:
        assert [by_place[place].tags[word - 1].upos for word in (first, second)] == ["NOUN", "NOUN"]
        assert first < second


def test_root_can_be_either_word_of_the_pair(probe, dev_file):
    one, other = (probe.ask(dev_file, "pattern { G -> D }", pair) for pair in ("D,G", "G,D"))
    assert one.values == other.values
    assert (np.array(one.directions) != np.array(other.directions))[np.array(one.values) > 0].all()


def test_pairs_that_both_patterns_find_count_only_in_the_first(probe, train_file):
    wider = probe.ask(train_file, SUBJECTS, against="pattern { V -[nsubj|obj]-> N }")
    assert wider.values == probe.ask(train_file, SUBJECTS, against=OBJECTS).values
    assert "leaves out 300 pairs" in wider.notes[0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"pattern": "pattern { V -[obl]-> N; N [form=fox] }"}, r"too few matches: dev.conllu has \d such pair"),
        ({"pattern": SUBJECTS}, "only 0 look-alikes"),
        ({"pattern": SUBJECTS, "against": SUBJECTS}, "the second set has 0 pairs of its own"),
        ({"pattern": "pattern { V -[nsubj]-> N; V << N }"}, "matches nothing in dev.conllu"),
        ({"pattern": "pattern { V -> N; N [Case=Nom] }"}, "column 22 of the pattern: dev.conllu has no feature Case"),
        ({"pattern": "pattern { A[]; B[]; C[]; D[]; E[]; F[]; G[]; H[] }"}, "would take too long"),
        ({"pattern": SUBJECTS, "against": "pattern { V -> }"}, "column 16 of the second pattern"),
        ({"pattern": SUBJECTS, "against": SIBLINGS}, "second pattern has no word called 'N'"),
        ({"pattern": SUBJECTS, "pair": "N"}, "two different words"),
        ({"pattern": "pattern { V [] }"}, "names one word"),
        ({"pattern": SUBJECTS, "head": "9.9"}, "no layer 9"),
        ({"pattern": SUBJECTS, "orientation": "visible"}, "not causal"),
        ({"pattern": "pattern { V -> N; N [xpos=NN] }"}, "cannot read xpos"),
        ({}, "a treebank and a `pattern`"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused_before_the_model_runs(own_home, dev_file, passes, options, said):
    with pytest.raises(InputError, match=said):
        Probe.load("tiny").ask(dev_file, **options)
    assert passes == []


def test_scores_outlast_the_process_and_only_lost_parts_are_read_again(own_home, dev_file, passes, monkeypatch):
    monkeypatch.setattr(cache, "_PART_SCORES", 10_000)
    first = Probe.load("tiny").ask(dev_file, SUBJECTS, against=OBJECTS)
    assert len(passes) == 40
    files = sorted((own_home / "cache").iterdir())
    assert len(files) > 2
    passes.clear()
    again = Probe.load("tiny", model="/no/such/model")
    assert again.ask(dev_file, SUBJECTS, against=OBJECTS) == first
    files[0].write_bytes(files[0].read_bytes()[:-10])
    files[1].unlink()
    assert not again.question(dev_file, SUBJECTS).is_read
    assert Probe.load("tiny").ask(dev_file, SUBJECTS, against=OBJECTS) == first
    assert 0 < len(passes) < 40


def test_another_model_or_way_of_reading_has_scores_of_its_own(own_home, tiny_bert, dev_file, tmp_path):
    probe = Probe.load("tiny")
    own = probe.ask(dev_file, SUBJECTS, against=OBJECTS)
    assert not Probe.fit(dev_file, tiny_bert, pieces="last", controls=False).question(dev_file, SUBJECTS).is_read
    applied = probe.apply_to(save_model(tmp_path / "other", "bert", seed=5)).ask(dev_file, SUBJECTS, against=OBJECTS)
    assert applied.applied_to
    assert applied.values != own.values


def test_the_cache_keeps_within_its_bound_and_drops_what_was_used_longest_ago(own_home, train_file, monkeypatch):
    def question(seed, limit=40):
        return Probe.load("tiny").question(train_file, SUBJECTS, against=OBJECTS, limit=limit, seed=seed)

    question(0).answer()
    [size] = (file.stat().st_size for file in (own_home / "cache").iterdir())
    monkeypatch.setenv("IPBP_MAX_CACHE_BYTES", str(bound := int(2.5 * size)))
    for seed in (1, 0, 2):
        question(seed).answer()
    assert sum(file.stat().st_size for file in (own_home / "cache").iterdir()) <= bound
    assert [question(seed).is_read for seed in range(3)] == [True, False, True]
    with pytest.raises(LimitError, match=r"limit of about \d+ sentences") as refusal:
        question(0, None).answer()
    question(0, int(str(refusal.value).split()[-2])).answer()


def test_sentences_with_too_many_pieces_are_left_out_and_named(probe, dev_file, tmp_path):
    long = grammar.conllu([[("." * 2000, 2, "nsubj"), ("saw", 0, "root")]])
    (file := tmp_path / "long.conllu").write_text(long + dev_file.read_text())
    answer, without = (probe.ask(each, SUBJECTS, against=OBJECTS) for each in (file, dev_file))
    assert any("long.conllu, line 1" in note for note in answer.notes)
    assert answer.chosen.medians == without.chosen.medians
    assert [x.words for x in answer.chosen.highest] == [x.words for x in without.chosen.highest]
    with pytest.raises(InputError, match="no room"):
        probe.ask(file, SUBJECTS, against=OBJECTS, strict=True)


def marked(tree, label):
    [(word, verb)] = [(at, head) for at, (_, head, own) in enumerate(tree, 1) if own == label]
    return " ".join(f"[{form}]" if at in (word, verb) else form for at, (form, _, _) in enumerate(tree, 1))


@pytest.fixture(scope="module")
def trees():
    return [tree for tree in dict.fromkeys(map(tuple, grammar.sentences(80))) if "obj" in [row[2] for row in tree]]


def test_marked_sentences_give_what_a_treebank_of_them_does(causal_probe, trees, tmp_path):
    (tmp_path / "trees.conllu").write_text(grammar.conllu(trees))
    expected = causal_probe.ask(tmp_path / "trees.conllu", SUBJECTS, "N,V", against=OBJECTS)
    answer = causal_probe.ask(marked=[f"{marked(tree, 'nsubj')}\t{marked(tree, 'obj')}" for tree in trees])
    assert (answer.values, answer.errors) == (expected.values, expected.errors)
    alone = causal_probe.ask(marked=[marked(tree, "nsubj") for tree in trees])
    assert alone.matches == len(trees)
    assert any("offset alone" in note for note in alone.notes)


LINES = ["Yesterday, the [owl] didn't [hunt]", 'Later, "the" [hens], it seems, [hid]']
QUOTED = ['"' + line.replace('"', '""') + '"' for line in LINES]


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(LINES).encode(),
        codecs.BOM_UTF8 + "\r\n\r\n".join(LINES).encode(),
        "\r\n".join(["sentence", *QUOTED]).encode("utf-16"),
        f"item,sentence\n1,{QUOTED[0]}\n2,{QUOTED[1]}\n,\n".encode(),
        f"item;sentence;list\n1;{LINES[0]};a\n2;{QUOTED[1]};b\n".encode(),
        f"(1) a. {LINES[0]}\n(1) b. *{LINES[1]}\n{LINES[0]}".encode(),
        "\n".join(json.dumps({"id": 1, "text": line}) for line in LINES).encode(),
    ],
)
def test_a_file_of_marked_sentences_is_read_however_it_was_saved(probe, tmp_path, content):
    (tmp_path / "stimuli.txt").write_bytes(content)
    preview = probe.question(marked=tmp_path / "stimuli.txt").preview()
    assert sorted(each.marked for each in preview.shown) == [
        'Later , " the " [hens] , it seems , [hid]',
        "Yesterday , the [owl] did n't [hunt]",
    ]
    assert preview.matches == 2


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (["The owl hunts."], "has no marked word"),
        (["The [owl] [hunts].", "The hen hides."], "line 2: .* has 0 marked words"),
        (["The [owl] [hunts] [mice]."], "line 1: .* has 3 marked words"),
        (["The [owl] [hunts] [mice."], "bracket that marks no word"),
        (["[a] [b]\t[c] [d]\t[e] [f]"], "in 3 columns"),
    ],
)
def test_a_faulty_mark_is_named_by_its_line(probe, lines, said):
    with pytest.raises(InputError, match=said):
        probe.ask(marked=lines)


def test_the_command_gives_pythons_answer_and_points_to_a_mistake(ipbp, stored_probe, train_file):
    asked = ("ask", train_file, "--probe", "tiny", "--pattern")
    expected = stored_probe.ask(train_file, SIBLINGS, "O,S", limit=200)
    code, out = ipbp(*asked, SIBLINGS, "--pair", "O,S", "--limit", 200, "--json")
    assert (code, json.loads(out)) == (0, as_json(expected))
    for name in ("markdown", "csv", "svg"):
        out = ipbp(*asked, SIBLINGS, "--pair", "O,S", "--limit", 200, "--format", name)[1]
        assert out.strip() == getattr(expected, f"to_{name}")().strip()
    assert ipbp(*asked, "pattern {\nV -[nsbj]-> S }")[0].endswith("mean nsubj?\n    V -[nsbj]-> S }\n        ^^^^")
