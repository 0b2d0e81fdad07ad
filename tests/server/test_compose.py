"""docker-compose.yml, with its commands run as plain processes. No image is built."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest
import yaml
from distributed import Client

from ipbp_core import Probe
from tests import grammar
from tests.inputs.cases import CLEAN
from tests.servers import WORDS, add, connect, post, problem, running, until

FILE = Path(__file__).parents[2] / "docker-compose.yml"
SERVICES = yaml.safe_load(FILE.read_text())["services"]
GIVEN = {"IPBP_TOKEN": "for-this-test"}


def test_the_file_is_valid_and_every_service_is_confined():
    if not shutil.which("docker-compose"):
        pytest.skip("docker-compose is not installed.")
    command = ["docker-compose", "--file", FILE, "--profile", "gpu", "--profile", "dask", "config"]
    services = yaml.safe_load(subprocess.check_output(command))["services"]
    assert set(services) == {"api", "dashboard", "api-gpu", "dashboard-gpu", "scheduler", "worker"}
    for service in services.values():
        assert (service["user"], bool(service["healthcheck"]["test"])) == ("1000", True)
        assert all("127.0.0.1" in str(port) for port in service.get("ports", ()))


@pytest.fixture
def start_service(own_home):
    """Services' names become loopback, and their ports free ones. It returns once the health check passes."""
    ports = {}
    for port in ("8000", "8050", "8786"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            ports[port] = str(free.getsockname()[1])

    def local(command):
        parts = [re.sub(r"//(api|scheduler):", "//127.0.0.1:", part) for part in command]
        parts = [re.sub("|".join(ports), lambda port: ports[port[0]], part) for part in parts]
        # Dask has no token, so outside a container it must not listen on every address.
        confined = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"] * (parts[0] == "dask")
        return [shutil.which(parts[0], path=Path(sys.executable).parent), *parts[1:], *confined]

    def start(name):
        service, log = SERVICES[name], own_home / f"{name}.log"
        settings = {
            key: re.sub(r"\$\{(\w+):-(\w*)\}", lambda named: GIVEN.get(named[1], named[2]), value)
            for key, value in service.get("environment", {}).items()
        }
        home = {} if "volumes" in service else {"IPBP_HOME": str(own_home / "unused")}
        environment = os.environ | settings | home | {"IPBP_PRELOAD": "false"}
        process = psutil.Process(stack.enter_context(running(local(service["command"]), log, environment)).pid)
        stack.callback(lambda: [child.kill() for child in process.children(recursive=True)] if name == "worker" else 0)

        def healthy():
            assert process.status() != psutil.STATUS_ZOMBIE, log.read_text()
            return not subprocess.run(local(service["healthcheck"]["test"][1:]), capture_output=True).returncode

        until(healthy)
        return process

    with ExitStack() as stack:
        start.ports = ports
        yield start


def page(http, address, path, search, status=200):
    """The components of a page, as JSON, from the callback that a browser runs when it opens the address."""
    route = {"path": path, "search": search, "panel": "", "by_tab": False, "visit": 1}
    call = {
        "output": "frame.children",
        "outputs": {"id": "frame", "property": "children"},
        "inputs": [{"id": "route", "property": "data", "value": route}],
        "changedPropIds": ["route.data"],
    }
    response = http.post(f"{address}/_dash-update-component", json=call)
    assert response.status_code == status, response.text
    return json.dumps(response.json(), ensure_ascii=False)


@pytest.mark.slow
def test_the_dashboard_reaches_the_api_in_another_process(start_service, own_home, probe):
    service, _ = start_service("api"), start_service("dashboard")
    address = f"http://127.0.0.1:{start_service.ports['8050']}"
    with connect(address) as api:
        heads = page(api, address, "/", "?probe=tiny")
        assert "What each head knows" in heads
        assert f"{probe.record.model.name}, 2 layers of 4 heads" in heads
        assert "There is no page at this address" in page(api, address, "/nothing", "?probe=tiny")
        assert problem(api.get(f"{address}/", headers={"Host": "rebound.test"}), 403)
        assert post(api, "/parse?format=conllu", words=WORDS).text.count("\troot\t") == 1
        assert "There is no probe 'a b'" in problem(api.get("/probes/a%20b"), 404)
        assert api.get("/probes/", follow_redirects=True).url == f"{address}/api/v1/probes"
        assert problem(api.post("/treebanks", files={"file": ("x", CLEAN)}), 401)
        api.headers["Authorization"] = f"Bearer {GIVEN['IPBP_TOKEN']}"
        assert add(api, CLEAN * 9000)["sentences"] == 18_000
        assert api.post("/probes", files={"file": ("copy.zip", api.get("/probes/tiny/archive").content)}).is_success
        assert (own_home / "probes" / "copy").is_dir()
        assert not (own_home / "unused").exists()
        service.kill()
        assert "does not answer" in problem(api.get("/health"), 503)
        assert "does not answer" in page(api, address, "/", "?probe=tiny", 503)


@pytest.mark.slow
def test_the_dask_profile_runs_a_fit(start_service, tiny_bert, tmp_path):
    start_service("scheduler")
    start_service("worker")
    (tmp_path / "trees.conllu").write_text(grammar.conllu(grammar.sentences(600)))
    fitted = Probe.fit(tmp_path / "trees.conllu", tiny_bert, scheduler=f"tcp://127.0.0.1:{start_service.ports['8786']}")
    assert fitted.density(0, 0, "root").curves[0].count == 600
    with Client(f"tcp://127.0.0.1:{start_service.ports['8786']}", set_as_default=False) as client:
        threads = client.submit(lambda: __import__("torch").get_num_threads()).result()
    assert threads >= min(2, psutil.cpu_count(logical=False))


@pytest.mark.parametrize("index", ["", "file:///wheels/for an older card"])
def test_the_image_takes_torch_from_the_chosen_index_before_anything_asks_for_it(index):
    """The shell runs the image's two installing commands, with a `pip` that only prints its arguments."""
    commands = re.findall(r"pip install .*?(?= \\)", FILE.with_name("Dockerfile").read_text())
    script = 'pip() { printf "%s|" "$@"; echo; }; ' + " && ".join(commands)
    first, second = subprocess.check_output(
        ["/bin/sh", "-c", script], env={"TORCH_INDEX": index}, text=True
    ).splitlines()
    assert first.endswith(f"--no-deps|--index-url|{index}|torch|" if index else "--no-deps|torch|")
    assert "--index-url" not in second
    assert all("TORCH_INDEX" in service["build"]["args"] for service in SERVICES.values())
