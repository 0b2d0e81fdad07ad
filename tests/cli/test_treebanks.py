"""`ipbp treebank get` and its route, against a local stand-in for the repositories."""

import json

import pytest

from tests.servers import client, problem
from tests.ud import FILES, NAME, repositories


@pytest.fixture
def release(probe, tmp_path, monkeypatch):
    with repositories(tmp_path / "site") as (environment, path):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("IPBP_HOME", str(tmp_path / "home"))
        yield path


def test_a_release_is_kept_with_its_licence(ipbp, release, tmp_path):
    code, printed = ipbp("treebank", "get", "UD_Old_Toy-TOY")
    assert code == 0
    assert "Licence: CC BY-SA 4.0" in printed
    assert "You may share it alike. [2J" in printed
    kept = json.loads(ipbp("treebank", "list", "--json")[1])["treebanks"]
    assert [(x["id"], x["sentences"], x["language"]) for x in kept] == [
        ("xx_toy-ud-dev", 5, "Old Toy"),
        ("xx_toy-ud-train", 300, "Old Toy"),
    ]
    assert kept[0]["credit"] == "UD_Old_Toy-TOY 2.16, by a toy grammar"
    folder = tmp_path / "home" / "treebanks" / "xx_toy-ud-dev"
    assert (folder / "LICENSE.txt").read_text() == FILES["LICENSE.txt"]
    assert "5 sentences" in ipbp("treebank", "check", folder / "treebank.conllu")[1]
    assert ipbp("treebank", "delete", folder.name)[0] == 0
    assert not folder.exists()


def test_a_wrong_name_or_a_broken_download_keeps_nothing(ipbp, release, tmp_path):
    assert "look like UD_English-EWT" in ipbp("treebank", "get", "../x")[0]
    assert "no release 2.1 " in ipbp("treebank", "get", "UD_Old_Toy-TOY", "--release", "2.1")[0]
    release.write_bytes(release.read_bytes()[:-6])
    assert "Cannot download" in ipbp("treebank", "get", "UD_Old_Toy-TOY")[0]
    assert not (tmp_path / "home").exists()


def test_the_route_keeps_a_release_once_and_only_under_the_licence_that_was_expected(release, tmp_path):
    api = client()

    def fetch(**body):
        return api.post("/treebanks/fetch", json={"name": NAME} | body)

    assert "licensed under 'CC BY-SA 4.0', and you expected 'MIT'" in problem(fetch(licence="MIT"), 422)
    assert "look like UD_English-EWT" in problem(fetch(name="../x"), 422)
    assert "no release 2.1 " in problem(fetch(release="2.1"), 422)
    assert not (tmp_path / "home").exists()
    for response in (fetch(licence="CC BY-SA 4.0"), fetch()):
        assert response.status_code == 201
        kept = [(x["id"], x["sentences"], x["licence"]) for x in response.json()["treebanks"]]
        assert kept == [("xx_toy-ud-train", 300, "CC BY-SA 4.0"), ("xx_toy-ud-dev", 5, "CC BY-SA 4.0")]
    assert len(api.get("/treebanks").json()["treebanks"]) == 2
