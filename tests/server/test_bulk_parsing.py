"""A long text as a job, with a file of trees as its result."""

import gzip

import pytest

from ipbp_core import StorageError
from ipbp_core.attention.model import AttentionModel
from ipbp_core.compute.passes import Supervisor, supervised
from tests import grammar
from tests.inputs.cases import MULTIWORD_AND_EMPTY
from tests.servers import client, finished, problem, start, wait

PROSE = "The fox saw the hen. Café doors creak!\nThe hen saw the fox.\n"


def upload(api, content, name="my story.txt"):
    return api.post("/texts", files={"file": (name, content)})


def test_a_job_gives_the_file_that_parsing_it_in_python_gives(own_home, stored_probe):
    (path := own_home / "story.txt").write_text(PROSE * 3)
    with client(max_sentences=2) as api:
        kept = upload(api, gzip.compress((PROSE * 3).replace("\n", "\r\n").encode("utf-16"))).json()
        assert (kept["id"], kept["characters"]) == ("my-story", 3 * len(PROSE))
        job = start(api, kind="parse", probe="tiny", text="my-story", split="lines", decoder="mst", language="fr")
        assert "still needs" in problem(api.delete("/texts/my-story"), 409)
        assert "no result" in problem(api.get(f"/jobs/{job}/trees"), 409)
        done = wait(api, job)
        assert (done["state"], done["has_result"]) == ("done", True)
        assert "French" in done["warnings"][0]
        assert api.delete("/texts/my-story").status_code == 204
    trees = api.get(f"/jobs/{job}/trees")
    assert trees.text == stored_probe.parse_file(path, split="lines", decoder="mst", language="fr").to_conllu()
    assert "my-story.conllu" in trees.headers["content-disposition"]
    assert "/trees" in problem(api.get(f"/jobs/{job}/result"), 422)


@pytest.mark.slow
def test_conllu_keeps_its_rows_and_a_stopped_job_goes_on_where_it_was(own_home, stored_probe, monkeypatch):
    (path := own_home / "words.conllu").write_text(MULTIWORD_AND_EMPTY + grammar.conllu(grammar.sentences(500)))
    api = client()
    order = {"kind": "parse", "probe": "tiny", "text": upload(api, path.read_bytes(), path.name).json()["id"]}
    scores = AttentionModel.scores
    parsed = []

    def counted(model, sentences, *more, **options):
        parsed.append(len(sentences))
        if len(parsed) == 2:
            raise KeyboardInterrupt
        return scores(model, sentences, *more, **options)

    def saving():
        return supervised(Supervisor(lambda _: None, own_home / "saved", 0))

    expected = stored_probe.parse_file(path).to_conllu()
    monkeypatch.setattr(AttentionModel, "scores", counted)
    with saving(), pytest.raises(KeyboardInterrupt):
        finished(api, **order)
    with saving():
        assert api.get(f"/jobs/{finished(api, **order)}/trees").text == expected
    assert parsed[0] + sum(parsed[2:]) == expected.count("\n\n")


def test_a_text_that_cannot_be_parsed_is_refused_with_its_cause(own_home, probe):
    api = client()
    assert "is empty" in problem(upload(api, b" \n"), 422)
    assert "UTF-8" in problem(upload(api, PROSE.encode("latin-1")), 422)
    assert "no text 'lost'" in problem(api.post("/jobs", json={"kind": "parse", "probe": "tiny", "text": "lost"}), 404)
    assert [upload(api, PROSE).json()["id"] for _ in range(2)] == ["my-story", "my-story-2"]
    (own_home / "texts" / "my-story" / "text.txt").write_text(PROSE[:10])
    with pytest.raises(StorageError, match="damaged"):
        finished(api, kind="parse", probe="tiny", text="my-story")
    (own_home / "texts" / "my-story" / "about.json").write_text("{")
    assert list(api.get("/texts").json()["unreadable"]) == ["my-story"]
