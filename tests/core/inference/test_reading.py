"""Reading word by word, against plain transformers and enumerated trees."""

import base64
import csv
import io
import json
import math
import shutil
from itertools import product
from xml.etree import ElementTree

import numpy as np
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from ipbp_core import InputError, LimitError, Probe, ProbeError
from ipbp_core.decoding.prefixes import choices, probabilities_of
from ipbp_core.store.packing import packed, unpacked
from tests import grammar
from tests.servers import as_json, client, post, problem
from tests.stored import changed

TEXT = "The old fox, I think, didn't see a café."


@pytest.fixture(scope="module")
def reader(reading_home):
    return Probe.load(reading_home / "probes" / "reader")


def plain_bits(folder, text):
    """Each piece's surprisal, and where the piece ends in the text."""
    tokenizer, network = AutoTokenizer.from_pretrained(folder), AutoModelForCausalLM.from_pretrained(folder).eval()
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
    ids = torch.tensor([tokenizer.bos_token_id, *encoded["input_ids"]])
    with torch.no_grad():
        nats = torch.nn.functional.cross_entropy(network(ids[None]).logits[0, :-1], ids[1:], reduction="none")
    return (nats / math.log(2)).numpy(), np.array([start for start, _ in encoded["offset_mapping"]])


def assert_plain(words, folder, text):
    bits, starts = plain_bits(folder, text)
    ends = [0]
    for word in words:
        ends.append(text.index(word.form, ends[-1]) + len(word.form))
    owners = np.searchsorted(ends[1:], starts, side="right")  # a space goes with the word after it
    assert [word.surprisal for word in words] == pytest.approx(np.bincount(owners, bits), abs=1e-3)
    assert [word.pieces for word in words] == np.bincount(owners).tolist()


def test_surprisal_is_that_of_plain_transformers_on_the_text_as_written(language_model):
    probe = language_model.probe
    if not probe.record.model.causal:
        with pytest.raises(InputError, match=r"is an encoder.*gpt2"):
            probe.read(TEXT)
        return
    reading = probe.read(f"{TEXT} A hen ran.")
    assert [word.form for word in reading.sentences[0].words][7:9] == ["did", "n't"]
    for sentence, text in zip(reading.sentences, (TEXT, "A hen ran."), strict=True):
        assert_plain(sentence.words, language_model.folder, text)
        assert sentence.prefixes == ()
    assert "ipbp study prefixes" in reading.notes[-1]
    assert_plain(probe.read(["the", "fox", "."]).sentences[0].words, language_model.folder, "the fox .")


def test_a_piece_that_runs_into_the_next_word_counts_with_the_word_where_it_begins(reader):
    rows = [("1", "the", "_"), ("2", "f", "SpaceAfter=No"), ("3", "ox", "_"), ("4", "saw", "_")]
    conllu = "".join(f"{at}\t{form}" + "\t_" * 7 + f"\t{misc}\n" for at, form, misc in rows)
    [sentence] = reader.read(conllu).sentences
    whole = [word.surprisal for word in reader.read("the fox saw").sentences[0].words]
    assert [word.surprisal for word in sentence.words] == [*whole[:2], 0, whole[2]]
    assert sentence.words[2].pieces == 0
    assert len(sentence.prefixes) == 4


@pytest.mark.parametrize("kept", [1, 5, 13, 19])
def test_nothing_depends_on_a_later_word(reader, kept):
    words = [row[0] for rows in grammar.sentences(4, seed=7) for row in rows]
    assert len(words) > 26
    whole, *others = reader.read([words, words[:kept], [*words[:kept], "zebras", *words[::-1]]]).sentences
    for other in others:
        for one, same in zip([whole.words, *whole.prefixes], [other.words, *other.prefixes[:kept]], strict=False):
            assert [dict(x) for x in same[:kept]] == [pytest.approx(dict(x), abs=2e-3) for x in one[:kept]]
    assert others[1].prefixes[kept] != whole.prefixes[kept]


def test_words_wait_for_their_governors_and_then_get_them(reader):
    [sentence] = reader.read("the old fox saw a hen .").sentences
    heads = [[arc.head for arc in prefix] for prefix in sentence.prefixes]
    assert heads[:5] == [[None], [None, None], [3, 3, None], [3, 3, 4, 0], [3, 3, 4, 0, None]]
    assert [arc.deprel for arc in sentence.prefixes[2]] == ["det", "amod", "nsubj"]
    assert not any(arc.revised for prefix in sentence.prefixes for arc in prefix)
    assert max(word.moved for word in sentence.words) < 0.5


def test_an_arc_is_revised_if_the_new_word_overturns_it(reader):
    found = set()
    for sentence in reader.read([[row[0] for row in rows[::-1]] for rows in grammar.sentences(8)]).sentences:
        for before, after, word in zip(sentence.prefixes, sentence.prefixes[1:], sentence.words[1:], strict=False):
            assert sum(arc.head == 0 for arc in after) <= 1
            for was, now in zip(before, after, strict=False):
                expected = was.head is None and now.head in (None, word.id)
                assert now.revised != (expected or (was.head, was.deprel) == (now.head, now.deprel))
                assert was.head != now.head or word.moved >= abs(was.probability - now.probability) - 1e-3 or expected
                found.add(now.revised)
    assert found == {True, False}


def test_trees_and_probabilities_are_those_of_all_projective_forests(reader):
    reader.read("the")
    parser = reader._prefixes.parser
    torch.manual_seed(0)
    words, temperature = 4, 3.0
    [prefix] = parser.parse([torch.randn(words + 1, words + 1, 8)])
    scores = prefix.candidates.scores[:words, [*range(1, words + 1), -1]]

    def is_forest(heads):
        spans = [sorted(arc) for arc in enumerate(heads)]
        tops = list(range(words))
        for _ in heads:
            tops = [heads[at] if at < words else at for at in tops]
        return set(tops) == {words} and not any(a < c < b < d for a, b in spans for c, d in spans)

    forests = list(filter(is_forest, product(range(words + 1), repeat=words)))
    totals = np.array([scores[range(words), each].sum() for each in forests])
    weights = np.exp((totals - totals.max()) / temperature)
    expected = sum(weight * np.eye(words + 1)[list(each)] for weight, each in zip(weights, forests, strict=True))
    [table] = probabilities_of([prefix], temperature)
    assert np.c_[table[:, 1:-1], table[:, 0] + table[:, -1]] == pytest.approx(expected / weights.sum(), abs=1e-6)
    assert [(each or words + 1) - 1 for each in choices(prefix.tree)] == list(forests[totals.argmax()])


def test_a_long_sentence_has_trees_for_its_start_and_says_so(reader, monkeypatch):
    monkeypatch.setattr("ipbp_core.inference.reading.LONGEST_PREFIX", 3)
    reading = reader.read(grammar.TEXT)
    assert [len(reading.sentences[0].prefixes), len(reading.sentences[0].words)] == [3, 10]
    assert "only for its first 3 words" in reading.notes[-1]
    assert [row["deprel"] for row in reading.to_records()][2:4] == ["nsubj", None]
    assert reading.to_svg().count('class="step"') == 10


def test_a_picture_has_each_step_and_keeps_text_as_text(reader):
    reading = reader.read(["the", "<b>&", "saw"])
    steps = ElementTree.fromstring(reading.to_svg()).findall(".//*[@class='step']")
    places = [[(each.text, each.get("x")) for each in step.findall("*[@class='read']")] for step in steps]
    assert [form for form, _ in places[2]] == ["the", "<b>&", "saw"]
    assert places[:2] == [places[2][:1], places[2][:2]]
    heights = [float(bar.get("height")) for bar in steps[2].findall("*[@class='surprisal']")]
    bits = np.array([word.surprisal for word in reading.sentences[0].words])
    assert heights == pytest.approx(bits * heights[1] / bits[1], abs=0.2)
    assert reading.to_svg(2).count('class="step"') == 1
    with pytest.raises(InputError, match="step is 4"):
        reading.to_svg(4)


def test_the_study_scores_prefixes_beside_the_untrained_model(reader, dev_file):
    study = reader.attached("prefixes")
    scores = {(each.weights, each.scored): each for each in study.scores}
    assert scores["trained", "newest"].words == 4 * study.held_out.sentences
    assert scores["untrained", "newest"].words == 4 * 20
    assert scores["trained", "all"].uas > max(85, scores["untrained", "all"].uas)
    assert scores["trained", "all"].calibration_error < 0.06
    assert "visible.correction.weights" in unpacked(base64.b64decode(study.tensors))
    assert study.summary == reader.read("the").accuracy


def test_the_study_is_a_file_of_its_own_and_outlasts_a_refit(ipbp, reading_home, reader, dev_file, tmp_path):
    folder = shutil.copytree(reading_home / "probes" / "plain", tmp_path / "probe")
    before = {file.name: file.stat().st_mtime_ns for file in folder.iterdir()}
    assert not ipbp("study", "prefixes", dev_file, "--attach", folder, "--no-controls", "--precision", "float32")[0]
    assert {x.name: x.stat().st_mtime_ns for x in folder.iterdir() if x.name != "prefixes.study.json"} == before
    first = Probe.load(folder).read(grammar.TEXT)
    Probe.fit(dev_file, reader.record.model.name, limit=5, controls=False).save(folder, overwrite=True)
    assert Probe.load(folder).read(grammar.TEXT) == first
    assert len(first.sentences[0].prefixes) == 10
    assert "is an encoder" in ipbp("study", "prefixes", dev_file, "--probe", "tiny")[0]


def changed_tensors(study, name, change):
    tensors = unpacked(base64.b64decode(study["tensors"]))
    return {"tensors": base64.b64encode(packed(tensors | {name: changed(tensors[name], change)})).decode()}


@pytest.mark.parametrize(
    "damage",
    [
        lambda study: {"tensors": study["tensors"][:-2000]},
        lambda study: {"labels": study["labels"][1:]},
        lambda study: {"model": study["model"] | {"fingerprint": [9, 9]}},
        lambda study: changed_tensors(study, "visible.features.heads", lambda x: x + 8),
        lambda study: changed_tensors(study, "visible.joint.means", lambda x: x * math.nan),
    ],
)
def test_a_damaged_study_is_named_and_leaves_the_probe_usable(reading_home, tmp_path, damage):
    file = shutil.copytree(reading_home / "probes" / "reader", tmp_path / "probe") / "prefixes.study.json"
    study = json.loads(file.read_text())
    file.write_text(json.dumps(study | damage(study)))
    probe = Probe.load(file.parent)
    with pytest.raises(ProbeError, match=r"study of prefixes.*ipbp study prefixes"):
        probe.read("the fox")
    assert probe.mutual_information().labels


def test_stimuli_give_a_row_for_each_word_with_their_own_columns(ipbp, reading_home, reader, tmp_path):
    file, second = tmp_path / "items.csv", "The owl slept. The hen, too."
    file.write_text(f'item,form,contrast,Sentence\n01,=A1,-0.50,the fox saw\n02,,0.50,"{second}"\n')
    code, out = ipbp("read", "--input", file, "--probe", reading_home / "probes" / "reader")
    rows = list(csv.DictReader(io.StringIO(out)))
    assert not code
    assert list(rows[0].values())[:7] == ["01", "'=A1", "-0.50", "the fox saw", "1", "1", "the"]
    assert [(x["item"], x["sentence_id"]) for x in rows] == [("01", "1")] * 3 + [("02", "2")] * 4 + [("02", "3")] * 5
    fox = {name: rows[1][name] for name in ("ipbp_form", "head", "waiting", "final_head", "final_deprel")}
    assert list(fox.values()) == ["fox", "", "1", "3", "nsubj"]
    reading = reader.read_file(file)
    assert [float(row["surprisal"]) for row in rows] == [row["surprisal"] for row in reading.to_records()]
    assert_plain([word for each in reading.sentences[1:] for word in each.words], reader.record.model.name, second)
    file.write_text(f"item,sentence\n1,{' '.join(['The owl slept.'] * 40)}\n")
    with pytest.raises(LimitError, match=r"items\.csv, line 2 is too long"):
        reader.read_file(file)


def test_python_the_command_and_the_route_agree(ipbp, reading_home, reader):
    api, expected = client(home=reading_home), reader.read(TEXT)
    command = ("read", TEXT, "--probe", reading_home / "probes" / "reader")
    assert post(api, "/read", probe="reader", text=TEXT).json() == as_json(expected)
    assert json.loads(ipbp(*command, "--format", "json")[1]) == as_json(expected)
    assert post(api, "/read?format=csv", probe="reader", text=TEXT).text == expected.to_csv()
    assert post(api, "/read?format=svg&step=2", probe="reader", text=TEXT).text == expected.to_svg(2)
    assert f"{expected.sentences[0].words[2].surprisal:.2f}" in ipbp(*command)[1]
    assert "is an encoder" in ipbp("read", TEXT, "--probe", "tiny")[0]


def test_a_request_is_refused_before_its_model_is_loaded(reading_home):
    api = client(home=reading_home, max_request_words=19)
    assert "is an encoder" in problem(post(api, "/read", probe="roberta-base", text=TEXT), 422)
    assert "20 words" in problem(post(api, "/read", probe="reader", text=grammar.TEXT), 422)
    assert "202,000 words" in problem(post(api, "/read", probe="reader", sentences=[["a"] * 100] * 40), 422)
    assert api.get("/health").json()["models"] == {}


@pytest.mark.real_model
def test_a_reading_packs_the_model_and_leaves_its_gradients(real_probe):
    probe, text = real_probe("gpt2"), "The keys to the cabinet are here."
    pair = (text, text.replace("are", "is"))
    before = probe.trace(*pair, limit=3)
    assert_plain(probe.read(text).sentences[0].words, probe.record.model.name, text)
    assert probe.trace(*pair, limit=3) == before
