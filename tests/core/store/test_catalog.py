"""Listing and deleting from Python."""

import pandas
import pytest

from ipbp_core import InputError, NotFoundError, Probe, delete_probe, delete_treebank, list_probes, list_treebanks
from tests.servers import as_json, client


def own_probes():
    return [each.id for each in list_probes().probes if not each.bundled]


def test_probes_are_listed_as_over_rest_and_deleted_one_at_a_time(own_home):
    Probe.load("tiny").save(own_home / "probes" / "gpt2")
    (own_home / "probes" / "broken").mkdir()
    (mark := own_home / "probes" / ".uploaded" / "tiny").parent.mkdir()
    mark.touch()
    api = client()
    assert as_json(list_probes()) == api.get("/probes").json()
    assert pandas.DataFrame(list_probes().to_records()).set_index("id").loc["tiny", "heads"] == 4
    assert (own_probes(), list(list_probes().unreadable)) == (["gpt2-local", "tiny"], ["broken"])
    assert api.get("/probes/tiny").status_code == 200

    delete_probe("tiny")
    assert (own_probes(), mark.exists()) == (["gpt2-local"], False)
    assert api.get("/probes/tiny").status_code == 404
    delete_probe("gpt2-local")
    delete_probe("broken")
    assert [path.name for path in (own_home / "probes").iterdir()] == [".uploaded"]


def test_only_the_id_of_a_probe_of_ones_own_deletes_anything(own_home, monkeypatch):
    monkeypatch.setattr("ipbp_core.store.holds.remove", pytest.fail)
    with pytest.raises(InputError, match="gpt2 is part of IPBP"):
        delete_probe("gpt2")
    folder = own_home / "probes" / "tiny"
    for wrong in ("tin", "", ".", "..", "../probes/tiny", str(folder), folder, Probe.load("tiny")):
        with pytest.raises(NotFoundError, match=r"The probes are: .*tiny"):
            delete_probe(wrong)


def test_treebanks_are_listed_and_deleted(own_home, dev_file):
    assert list_treebanks().to_records() == []
    api = client()
    api.post("/treebanks", files={"file": ("dev.conllu", dev_file.read_bytes())})
    assert as_json(list_treebanks()) == api.get("/treebanks").json()
    assert [(row["id"], row["sentences"]) for row in list_treebanks().to_records()] == [("dev", 40)]
    assert Probe.load("tiny").evaluate(own_home / "treebanks" / "dev" / "treebank.conllu").sentences == 40
    with pytest.raises(NotFoundError, match="The treebanks are: dev"):
        delete_treebank(dev_file)
    delete_treebank("dev")
    assert (list_treebanks().treebanks, own_probes()) == ((), ["tiny"])


def test_a_users_probe_with_a_bundled_name_hides_no_other(own_home):
    for name in ("xlm-roberta-base", "gpt2", "gpt2-local"):
        Probe.load("tiny").save(own_home / "probes" / name)
    assert own_probes() == ["gpt2-local-2", "gpt2-local", "tiny", "xlm-roberta-base-local"]
    assert Probe.load("xlm-roberta-base-local").record == Probe.load("tiny").record
    assert len(Probe.load("xlm-roberta-base").record.treebanks) == 41
