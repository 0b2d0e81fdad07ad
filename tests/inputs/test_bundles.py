"""A treebank's folder, zip or tar.gz, through the commands, Python and an upload."""

import gzip
import json

import pytest

from ipbp_core import InputError, LimitError, Probe, check_treebank, list_treebanks, split_treebank
from ipbp_core.corpus.bundles import split_of
from ipbp_core.corpus.treebank import read_treebank
from ipbp_core.settings import Settings
from tests.inputs.cases import CLEAN, NO_WORDS, as_tar, as_zip, ud_files
from tests.servers import client, problem


def packed(folder, kind, files):
    if kind == "folder":
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return folder / "UD_English-Toy"
    (path := folder / f"toy.{kind}").write_bytes(as_zip(files) if kind == "zip" else as_tar(files))
    return path


def upload(content):
    return client().post("/treebanks", files={"file": ("toy", content)})


@pytest.mark.parametrize("kind", ["folder", "zip", "tar.gz"])
def test_each_command_takes_its_own_split_and_says_which(ipbp, own_home, tiny_bert, kind):
    path = packed(own_home, kind, ud_files())
    assert not ipbp("fit", path, "--model", tiny_bert, "--out", own_home / "out")[0]
    assert "fitting uses en_toy-ud-train.conllu." in ipbp.errors
    record = Probe.load(own_home / "out").record
    assert (record.treebank.name, record.treebank.sentences) == ("en_toy-ud-train.conllu", 12)
    assert (record.held_out.treebank.name, record.held_out.treebank.sentences) == ("en_toy-ud-dev.conllu", 3)
    assert json.loads(ipbp("evaluate", path, "--probe", "tiny", "--json")[1])["sentences"] == 3
    assert "scoring uses en_toy-ud-dev.conllu." in ipbp.errors
    assert sum(len(part.examples) for part in split_treebank(path)) == 12
    assert "en_toy-ud-test.conllu is the test split, with 2 sentences." in ipbp("treebank", "check", path)[1]
    assert check_treebank(path).sentences == 17
    assert not ipbp("treebank", "add", path)[0]
    kept = {each.id: each.sentences for each in list_treebanks().treebanks}
    assert kept == {"en_toy-ud-train": 12, "en_toy-ud-dev": 3, "en_toy-ud-test": 2}


@pytest.mark.slow
def test_a_sweep_fits_on_train_and_scores_on_dev(ipbp, own_home, training_run):
    assert not ipbp("sweep", packed(own_home, "zip", ud_files()), "--run", training_run, "--out", own_home / "out")[0]
    assert "fitting uses en_toy-ud-train.conllu." in ipbp.errors
    assert "scoring uses en_toy-ud-dev.conllu." in ipbp.errors


def test_dev_and_test_are_never_fitted_on_in_silence(ipbp, own_home, tiny_bert):
    fit = ("--model", tiny_bert, "--out", own_home / "out")
    only_test = packed(own_home, "zip", ud_files(train=0, dev=0))
    assert "no train split for fitting, only en_toy-ud-test.conllu" in ipbp("fit", only_test, *fit)[0]
    assert json.loads(ipbp("evaluate", only_test, "--probe", "tiny", "--json")[1])["sentences"] == 2
    only_train = packed(own_home, "tar.gz", ud_files(dev=0, test=0))
    assert "no dev or test split" in ipbp("evaluate", only_train, "--probe", "tiny")[0]
    assert not ipbp("fit", *sorted(packed(own_home, "folder", ud_files()).glob("en_*")), *fit)[0]
    assert "also uses en_toy-ud-dev.conllu, en_toy-ud-test.conllu" in ipbp.errors


def test_a_split_is_told_by_a_whole_word_of_the_name():
    names = ["cs_pdt-ud-train-a.conllu", "test_set.DEV.conll.gz", "valid2.conllu", "contest.conllu", "medieval.conll"]
    assert list(map(split_of, names)) == ["train", "dev", "dev", None, None]


def test_files_that_are_named_for_no_split_are_one_treebank(tmp_path):
    path = packed(tmp_path, "zip", {"a.conllu": CLEAN, "b.conllu.gz": gzip.compress(CLEAN.encode())})
    assert len(read_treebank(path, Settings.read()).examples) == 4


@pytest.mark.parametrize("pack", [as_zip, as_tar])
def test_an_upload_keeps_every_split_or_none(own_home, pack):
    wordless = ud_files() | {"UD_English-Toy/en_toy-ud-test.conllu": NO_WORDS}
    assert "en_toy-ud-test.conllu has no words" in problem(upload(pack(wordless)), 422)
    assert "damaged" in problem(upload(pack(ud_files())[:-30]), 422)
    assert "in 2 folders" in problem(upload(pack({"a/train.conllu": CLEAN, "b/train.conllu": CLEAN})), 422)
    assert "holds no file whose name ends in .conllu" in problem(upload(pack({"README.md": "Toy"})), 422)
    assert not list_treebanks().treebanks
    answer = upload(pack({f"../{name}": text for name, text in ud_files().items()})).json()
    assert (answer["id"], answer["sentences"]) == ("en_toy-ud-train", 12)
    assert answer["warnings"][0]["message"] == "en_toy-ud-dev.conllu was kept too, as en_toy-ud-dev."
    assert len(list_treebanks().treebanks) == 3


def test_a_spreadsheets_own_format_is_named(own_home):
    assert "office document" in problem(upload(as_zip({"[Content_Types].xml": "<Types/>"})), 422)


@pytest.mark.parametrize("kind", ["folder", "zip", "tar.gz"])
def test_the_size_limit_counts_all_the_files_unpacked(tmp_path, monkeypatch, kind):
    text = CLEAN * 100
    path = packed(tmp_path, kind, {f"UD_English-Toy/train-{part}.conllu": text for part in "abc"})
    monkeypatch.setenv("IPBP_MAX_FILE_BYTES", str(4 * len(text)))
    assert check_treebank(path).sentences == 600
    monkeypatch.setenv("IPBP_MAX_FILE_BYTES", str(2 * len(text)))
    with pytest.raises(LimitError, match="IPBP_MAX_FILE_BYTES"):
        check_treebank(path)


def test_a_treebanks_text_in_place_of_its_path_is_not_echoed(probe):
    for call in (check_treebank, split_treebank, probe.evaluate, probe.parse_file):
        for text in (CLEAN, CLEAN.replace("\t", " "), CLEAN.split("\n")[0]):
            with pytest.raises(InputError, match="This is a treebank's text") as refusal:
                call(text)
            assert "Bees" not in str(refusal.value)
