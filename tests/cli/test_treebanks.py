"""`ipbp treebank get`, against a local server that lays releases out as GitHub does."""

import io
import json
import tarfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from tests import grammar

FILES = {
    "README.md": "# Summary\n\nLicense: CC BY-SA 4.0\nContributors: a toy grammar\n",
    "LICENSE.txt": "You may share it alike.\x1b[2J\n",
    "xx_toy-ud-train.conllu": grammar.conllu(grammar.sentences(300)),
    "xx_toy-ud-dev.conllu": grammar.conllu(grammar.sentences(5, seed=1)),
    "not-to-release/draft.conllu": "x",
    "../../outside.conllu": "x",
}


@pytest.fixture
def release(probe, tmp_path, monkeypatch):
    path = tmp_path / "site" / "UD_Old_Toy-TOY" / "archive" / "refs" / "tags" / "r2.16.tar.gz"
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz") as archive:
        for name, text in FILES.items():
            member = tarfile.TarInfo(f"UD_Old_Toy-TOY-r2.16/{name}")
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("IPBP_UD_ADDRESS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("IPBP_HOME", str(tmp_path / "home"))
        yield path
        server.shutdown()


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
