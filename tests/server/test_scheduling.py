"""How requests share a model. The tests hold the model at gates and count its work, so they need no clock."""

import json
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from threading import Condition, Event, Thread, current_thread
from types import SimpleNamespace

import psutil
import pytest
import uvicorn

from ipbp_core import ModelError
from ipbp_core.attention import capture
from ipbp_core.inference.parsing import Parsing
from ipbp_dashboard.proxy import Proxy
from ipbp_server.app import create_api
from ipbp_server.routes import model_work
from ipbp_server.scheduling import admission, scheduler
from ipbp_server.scheduling.scheduler import _Lane
from ipbp_server.scheduling.tasks import Task
from ipbp_server.settings import ServerSettings
from tests import grammar
from tests.servers import WORDS, as_json, client, connect, post, problem, serving, until

LONG = [WORDS * 20] * 60
ENDLESS = """
import sys
from ipbp_cli.main import main
from ipbp_core.inference.parsing import Parsing

def endless(*arguments, parse=Parsing.parse):
    print("At work.", file=sys.stderr, flush=True)
    while True:
        parse(*arguments)

Parsing.parse = endless
main()
"""


class Watch:
    """It notes each batch that is parsed and each task that is queued. The first batch waits at a gate."""

    def __init__(self, monkeypatch):
        self.batches = []
        self.tasks = []
        self.gate = Event()
        parse, submit = Parsing.parse, _Lane.submit

        def watched(parsing, sentences, **options):
            self.batches.append([each.words for each in sentences])
            if len(self.batches) == 1:
                assert self.gate.wait(120)
            return parse(parsing, sentences, **options)

        monkeypatch.setattr(Parsing, "parse", watched)
        monkeypatch.setattr(_Lane, "submit", lambda lane, task: (submit(lane, task), self.tasks.append((lane, task))))

    def queue(self, pool, api, **body):
        """Send a request, and return once the scheduler has it."""
        before = len(self.tasks)
        answer = pool.submit(post, api, "/parse", **body)
        until(lambda: len(self.tasks) > before and self.batches)
        return answer


@pytest.fixture
def api(probe):
    with client() as started:
        yield started


@pytest.fixture
def pool():
    with ThreadPoolExecutor(16) as threads:
        yield threads


@contextmanager
def listening(app):
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off"))
    thread = Thread(target=server.run, args=([listener],))
    thread.start()
    try:
        yield listener.getsockname()
    finally:
        server.should_exit = True
        thread.join()


def test_requests_share_batches_and_get_the_answers_of_lone_ones(api, pool, stored_probe, monkeypatch):
    sentences = [[form for form, _, _ in rows] for rows in grammar.sentences(14, seed=3)]
    bodies = [{"words": words, "decoder": "mst" if at == 5 else "eisner"} for at, words in enumerate(sentences)]
    alone = [as_json(stored_probe.parse(body["words"], decoder=body["decoder"])) for body in bodies]
    watch = Watch(monkeypatch)
    answers = [watch.queue(pool, api, **body) for body in bodies]
    watch.gate.set()
    for answer, expected in zip(answers, alone, strict=True):
        found = answer.result().json()
        assert found["decoder"] == expected["decoder"]
        for one, other in zip(found["sentences"][0]["words"], expected["sentences"][0]["words"], strict=True):
            assert (one["form"], one["head"], one["deprel"]) == (other["form"], other["head"], other["deprel"])
            assert one["probability"] == pytest.approx(other["probability"], abs=0.001)
    assert sum(map(len, watch.batches)) == 14
    assert len(watch.batches) <= 5
    assert [tuple(sentences[5])] in watch.batches


def test_one_requests_failure_spares_those_in_its_batch(api, pool, monkeypatch):
    def failing(parsing, sentences, parse=Parsing.parse):
        if any("owl" in each.words for each in sentences):
            raise ModelError("No owls.")
        return parse(parsing, sentences)

    monkeypatch.setattr(Parsing, "parse", failing)
    watch = Watch(monkeypatch)
    answers = [watch.queue(pool, api, words=["the", word]) for word in ("fox", "hen", "owl", "fox")]
    watch.gate.set()
    assert [each.result().status_code for each in answers] == [200, 200, 503, 200]
    assert len(watch.batches[1]) == 3


@pytest.mark.slow
def test_short_requests_are_served_before_long_ones_end(api, pool, monkeypatch):
    watch = Watch(monkeypatch)
    longest = [watch.queue(pool, api, sentences=LONG * 3) for _ in range(2)]
    assert post(api, "/parse", words=WORDS).is_success
    assert post(api, "/parse", sentences=[WORDS] * 100).is_success
    assert not any(each.done() for each in longest)

    # Within a lane too, the shorter request goes first although it came last.
    hens = watch.queue(pool, api, sentences=[["hen"] * 100] * 60)
    watch.gate.set()
    assert all(each.result().is_success for each in (*longest, hens))
    last_of_hens = max(at for at, batch in enumerate(watch.batches) if ("hen",) * 100 in batch)
    assert last_of_hens < len(watch.batches) / 2


@pytest.mark.slow
def test_long_work_waits_between_layers_for_a_short_request(api, pool, monkeypatch):
    assert post(api, "/parse", words=WORDS).is_success
    layers = []
    end_layer = capture._Pass.end_layer

    def noted(current, attended):
        result = end_layer(current, attended)
        layers.append(current_thread())
        return result

    monkeypatch.setattr(capture._Pass, "end_layer", noted)
    watch = Watch(monkeypatch)
    short = watch.queue(pool, api, words=WORDS)
    long = watch.queue(pool, api, sentences=LONG)
    until(lambda: watch.tasks[1][0]._changed._waiters)
    assert layers == []
    watch.gate.set()
    assert (short.result().status_code, long.result().status_code) == (200, 200)
    assert layers[0] is not layers[-1]


def test_a_lane_that_has_waited_gets_a_turn_before_it_waits_again(monkeypatch):
    """Decoding a long sentence has a thousand pauses. To wait for a short batch at each would take minutes."""
    waits, changed = [], Condition()
    monkeypatch.setattr(changed, "wait_for", lambda *_: waits.append(now))
    monkeypatch.setattr(scheduler, "monotonic", lambda: now)
    short = _Lane((), changed)
    short._busy = True
    long = _Lane((short,), changed)
    for now in (0, 0.01, 0.1, 0.2, 0.21):  # noqa: B007 (the clock reads it)
        long._give_way([Task(300)])
    assert waits == [0, 0.2]


@pytest.mark.parametrize("by_proxy", [False, True])
def test_abandoned_work_stops_within_its_batch(probe, monkeypatch, by_proxy):
    app = create_api(ServerSettings(preload=False))
    with listening(app) as direct, listening(Proxy("http://{}:{}".format(*direct))) as proxy:
        with connect("http://{}:{}".format(*direct)) as api:
            assert post(api, "/parse", words=WORDS).is_success
        watch = Watch(monkeypatch)
        body = json.dumps({"probe": "tiny", "sentences": LONG})
        head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        try:
            with socket.create_connection(proxy if by_proxy else direct) as leaving:
                leaving.sendall(f"POST /api/v1/parse HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
                until(lambda: watch.batches and watch.tasks)
            [(lane, task)] = watch.tasks
            until(task.outcome.cancelled)
        finally:
            watch.gate.set()
        until(lambda: not lane._busy and not app.state.library.admission.waiting)
    assert len(watch.batches) == 1
    assert len(task.waiting) == len(LONG) > len(watch.batches[0])
    assert app.state.library._entries["tiny"].idle


@pytest.mark.slow
def test_one_interrupt_ends_the_process_during_long_work(probe, home, pool):
    with serving(home, "--api-only", program=(sys.executable, "-c", ENDLESS), preload=False) as server:
        answer = pool.submit(post, server.api, "/parse", sentences=LONG)
        until(lambda: "At work." in server.log.read_text())
        os.kill(server.pid, signal.SIGINT)
        assert "stopping" in problem(answer.result(), 503)
        until(lambda: psutil.Process(server.pid).status() == psutil.STATUS_ZOMBIE)


def test_a_large_requests_text_is_split_with_rests_only_while_others_wait(api, monkeypatch):
    rests = []
    monkeypatch.setattr(admission, "time", SimpleNamespace(monotonic=count().__next__, sleep=rests.append))
    large = [WORDS] * 499 + [[""]]  # it is refused at its last sentence, so the model does not run
    monkeypatch.setattr(model_work, "_LARGE_BYTES", 1000)
    problem(post(api, "/parse", sentences=large), 422)
    assert not rests
    monkeypatch.setattr(api.app.state.library.admission, "waiting", {"another request"})
    assert post(api, "/parse", words=WORDS).is_success
    assert not rests
    problem(post(api, "/parse", sentences=large), 422)
    assert len(rests) >= 499


def test_a_server_can_bound_the_work_of_one_request(probe):
    api = client(max_request_words=20)
    assert post(api, "/parse", sentences=[WORDS] * 2).is_success
    assert "subword pieces through the model" in problem(post(api, "/parse", sentences=[WORDS] * 4), 422)
    for path, body, words in (
        ("/parse", {"sentences": [WORDS] * 5}, 25),
        ("/mask", {"words": WORDS * 3, "word": 1}, 30),
        ("/intervene", {"words": WORDS, "off": [[0, 1]]}, 50),
        ("/attribute", {"good": "the fox saw hens", "bad": "fox the saw"}, 25),
        ("/trace", {"good": "the fox saw a hen.", "bad": "the fox saw a fox.", "off": ["0.1:2:1"]}, 24),
    ):
        assert f"send {words} words through the model, and IPBP_MAX_REQUEST_WORDS" in problem(
            post(api, path, **body), 422
        )
