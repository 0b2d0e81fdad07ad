import hashlib
import random
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest

from ipbp_core import Probe
from ipbp_core.compute.context import Context
from ipbp_core.corpus.hashes import hash_sentences
from ipbp_core.corpus.sentence import Tree
from ipbp_core.corpus.treebank import Example, read_treebank
from ipbp_core.evaluation.seen import Overlap
from ipbp_core.results.inspection import Inspection
from ipbp_core.settings import Settings
from tests import grammar


def words(tree):
    return tuple(row[0] for row in tree)


TRAIN = grammar.sentences(300)
KNOWN = set(map(words, TRAIN))
NEW = [tree for tree in grammar.sentences(150, seed=7) if words(tree) not in KNOWN]


@pytest.fixture
def write(tmp_path):
    def written(trees, name="other.conllu", encoding="utf-8", newline="\n"):
        (tmp_path / name).write_text(grammar.conllu(trees), encoding=encoding, newline=newline)
        return tmp_path / name

    return written


def without_hashes(probe):
    return Probe("older", replace(probe._data, sentence_hashes=None), Context.of(Settings.read()))


def test_a_hash_is_of_the_letters_alone():
    def hashed(*forms):
        return hash_sentences([Example(forms, Tree((), ()))]).tobytes()

    assert hashed("Café", "can", "not") == hashlib.sha256("Cafécannot".encode()).digest()[:8]
    assert hashed(unicodedata.normalize("NFD", "Café"), "cannot") == hashed("Café", "can", "not")


@pytest.mark.parametrize(
    ("trees", "how"),
    [
        (TRAIN, {"name": "en_toy-ud-test.conllu"}),
        (random.Random(0).sample(TRAIN, 300), {"encoding": "utf-16", "newline": "\r\n"}),
        (TRAIN[100:105], {}),
        ([[(form, head, label.split(":")[0]) for form, head, label in tree] for tree in TRAIN[:50]], {}),
    ],
    ids=["renamed", "reordered and re-encoded", "partial", "relabelled"],
)
def test_a_copy_of_the_training_file_is_seen(stored_probe, write, trees, how):
    scores = stored_probe.evaluate(write(trees, **how))
    assert (scores.seen, scores.seen_sentences, scores.unseen) == (True, len(trees), None)
    assert "seen sentences" in scores.notes[0]
    assert "seen sentences" in scores._repr_html_()
    assert all(row["seen"] for row in scores.to_records())


def test_other_sentences_are_held_out_whatever_their_file_is_called_and_though_a_few_recur(probe, write):
    scores = probe.evaluate(write(NEW, "train.conllu"))
    assert (scores.seen, scores.seen_sentences, scores.notes) == (False, 0, ())
    scores = probe.evaluate(write([*NEW, *TRAIN[:4]]))
    assert (scores.seen, scores.seen_sentences) == (False, 4)


def test_a_mixed_file_is_seen_and_its_new_sentences_are_scored_apart(probe, write):
    inspection = probe.inspect(write([*NEW[:60], *TRAIN[:20]]), pooling="ipbp")
    alone = probe.evaluate(write(NEW[:60]), pooling="ipbp")
    unseen = inspection.evaluation.unseen
    assert (inspection.seen, inspection.seen_sentences) == (True, 20)
    assert (unseen.sentences, unseen.uas, unseen.las) == (60, alone.uas, alone.las)
    assert [each.seen for each in inspection.sentences] == [False] * 60 + [True] * 20
    assert ["seen" in inspection.sentences[at].to_svg() for at in (0, -1)] == [False, True]
    assert "seen sentences" in inspection.find().notes[0]
    assert Inspection.model_validate_json(inspection.model_dump_json()) == inspection


def test_a_small_seen_treebank_does_not_hide_behind_a_large_new_one(probe, write):
    assert probe.evaluate([write(NEW, "new.conllu"), write(TRAIN[:5], "old.conllu")]).seen


@pytest.mark.parametrize("sample", [{"limit": 12, "seed": 3}, {"words_each": 100}])
def test_a_probe_of_a_small_sample_knows_the_whole_file(tiny_bert, train_file, write, sample):
    probe = Probe.fit(train_file, tiny_bert, controls=False, **sample)
    scores = probe.evaluate(write(TRAIN[::-1]))
    assert scores.seen
    assert probe.record.treebank.sentences <= scores.seen_sentences < 30
    older = without_hashes(probe).evaluate(write(TRAIN))
    assert (older.seen, older.seen_sentences) == (True, scores.seen_sentences)


def test_a_fit_that_is_scored_on_its_training_file_says_so(probe, tiny_bert, write, dev_file, caplog):
    record = Probe.fit(write(TRAIN[:40], "a.conllu"), tiny_bert, held_out=write(TRAIN[:40], "b.conllu")).record
    assert (record.held_out.seen, record.held_out.seen_sentences) == (True, 40)
    assert "seen sentences" in caplog.text
    assert "held-out" not in " ".join(record._notes())
    assert all(row["seen"] for row in record.to_records())
    recurring = sum(words(tree) in KNOWN for tree in grammar.sentences(40, seed=1))
    assert (probe.record.held_out.seen, probe.record.held_out.seen_sentences) == (False, recurring)


def test_a_probe_with_no_hashes_knows_its_file_by_the_checksum_or_says_that_it_cannot_tell(probe, write):
    older = without_hashes(probe)
    for trees in (TRAIN, [*TRAIN, *NEW[:9]], [*NEW[:9], *TRAIN]):
        scores = older.evaluate(write(trees))
        assert (scores.seen, scores.seen_sentences) == (True, 300)
    scores = older.evaluate(write(NEW))
    assert (scores.seen, scores.seen_sentences) == (False, None)
    assert "refit" in scores.notes[0]


@pytest.mark.parametrize(
    ("version", "name", "files"),
    [(1, "kept", ["train"]), (2, "kept", ["train"]), (2, "causal", ["train", "tr_toy-ud-train"])],
)
def test_the_probes_of_earlier_releases_know_their_training_files(version, name, files):
    home = Path(__file__).parents[2] / "formats" / f"version-{version}" / "home"
    record = Probe.load(home / "probes" / name).record

    def overlap(*ids):
        gold = read_treebank([home / "treebanks" / each / "treebank.conllu" for each in ids], Settings.read())
        return Overlap.with_probe(gold, record, None)

    assert (overlap(*files).seen, overlap(*files).seen_sentences) == (True, record.treebank.sentences)
    assert not overlap("dev").seen
