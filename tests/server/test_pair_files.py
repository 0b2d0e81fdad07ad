"""Uploading files of minimal pairs, and reading those that are stored."""

import hashlib
import io
import json
import zipfile

import pytest
from fastapi.testclient import TestClient

from ipbp_core import StorageError
from ipbp_core.settings import Settings
from ipbp_core.store.shelves import PairFileStore
from ipbp_server.app import create_api
from ipbp_server.guards.access import Access, guarded
from ipbp_server.settings import ServerSettings
from tests.agreement import PLAIN
from tests.servers import add, client, problem

PAIRS = [("the owl naps", "the owl nap"), ("the owls nap", "the owls naps")]


@pytest.fixture
def api(tmp_path, monkeypatch):
    monkeypatch.setenv("IPBP_HOME", str(tmp_path))
    return client()


def stored(file_id):
    return [(pair.good, pair.bad) for pair in PairFileStore(Settings.read()).read(file_id).pairs]


def test_both_remedies_for_an_ambiguous_upload_work(api):
    rows = "".join(f"plain\t{bad}\t{good}\n" for good, bad in PAIRS)
    files = {"file": ("mine.tsv", rows)}
    message = problem(api.post("/pairs", files=files), 422)
    assert "good=2 and bad=3" in message
    assert "names the columns good and bad" in message
    assert "both `good` and `bad`" in problem(api.post("/pairs", files=files, data={"good": "3"}), 422)
    assert stored(api.post("/pairs", files=files, data={"good": "3", "bad": "2"}).json()["id"]) == PAIRS
    assert stored(api.post("/pairs", files={"file": ("named.tsv", f"kind\tbad\tgood\n{rows}")}).json()["id"]) == PAIRS


def test_an_archives_files_are_all_kept_or_none_is(api):
    def upload(last):
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            archive.writestr("set/de/a.txt", "".join(f"True\t{good}\nFalse\t{bad}\n" for good, bad in PAIRS))
            archive.writestr("set/en/a.txt", last)
        return api.post("/pairs", files={"file": ("set.zip", packed.getvalue())})

    assert "en/a.txt" in problem(upload("No pairs"), 422)
    assert api.get("/pairs").json()["pair_files"] == []
    answer = upload("".join(f"{good}\t*{bad}\n" for good, bad in PAIRS)).json()
    assert (answer["id"], answer["notes"]) == ("de-a", ["en/a.txt was kept too, as en-a."])
    assert stored("de-a") == stored("en-a") == PAIRS


def test_pairs_that_are_made_can_be_kept_and_still_say_how_they_were_made(api):
    add(api, PLAIN)
    order = {"treebank": "trees", "agreement": "subject-verb"}
    made = api.post("/pairs/make", json=order).json()
    assert api.get("/pairs").json()["pair_files"] == []
    kept = api.post("/pairs", files={"file": (made["name"], api.post("/pairs/make?format=jsonl", json=order).content)})
    assert (kept.json()["id"], kept.json()["notes"]) == ("trees-subject-verb-Number", made["notes"])
    assert stored(kept.json()["id"]) == [(each["good"], each["bad"]) for each in made["pairs"]]
    assert "no feature 'Case'" in problem(api.post("/pairs/make", json=order | {"feature": "Case"}), 422)
    assert "no treebank" in problem(api.post("/pairs/make", json=order | {"treebank": "gone"}), 404)


def test_a_visitor_with_no_token_gets_an_uploads_counts_and_none_of_its_sentences(api):
    add(api, PLAIN)
    settings = ServerSettings(preload=False, token="secret")
    visitor = TestClient(guarded(create_api(settings), Access(settings)), "http://localhost/api/v1")
    order = {"treebank": "trees", "agreement": "subject-verb"}
    counts = visitor.post("/pairs/make", json=order)
    assert (counts.json()["made"], "owl" in counts.text) == (12, False)
    assert "token" in problem(visitor.post("/pairs/make?format=jsonl", json=order), 403)
    assert "owl" in visitor.post("/pairs/make", json=order, headers={"Authorization": "Bearer secret"}).text


UNRELATED = [("owls hunt", "mice dig"), ("cats nap", "we run")]


@pytest.mark.parametrize(
    ("kept", "meant"),
    [
        ([(good, f"*{bad}") for good, bad in PAIRS], PAIRS),
        ([row for good, bad in PAIRS for row in (("True", good), ("False", bad))], PAIRS),
        (UNRELATED, UNRELATED),
    ],
)
def test_what_an_earlier_release_stored_opens_as_it_was_meant(api, tmp_path, kept, meant):
    (folder := tmp_path / "pairs" / "old").mkdir(parents=True)
    checksum = hashlib.sha256("".join(f"{good}\t{bad}\n" for good, bad in kept).encode()).hexdigest()
    about = {"format_version": 1, "name": "old.tsv", "pairs": len(kept), "skipped": 0, "checksum": checksum}
    (folder / "about.json").write_text(json.dumps(about))
    lines = "".join(json.dumps({"sentence_good": good, "sentence_bad": bad}) + "\n" for good, bad in kept)
    (folder / "pairs.jsonl").write_text(lines)
    assert [each["id"] for each in api.get("/pairs").json()["pair_files"]] == ["old"]
    assert stored("old") == meant
    (folder / "pairs.jsonl").write_text(lines.replace("owl", "elk"))
    with pytest.raises(StorageError, match="damaged"):
        stored("old")
