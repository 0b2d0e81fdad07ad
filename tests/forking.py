"""Starts `python -m MODULE` at once, as a fork of one process that has imported torch and IPBP and run nothing.

A new interpreter would spend seconds on those imports. A fork gets the environment, folder and streams that it is
given, but not its caller's limits. multiprocessing's fork server would not do, since a forked server starts workers.
"""

import gc
import importlib
import json
import os
import runpy
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from threading import Thread
from types import SimpleNamespace

_ADDRESS = "FORKING_ADDRESS"
_PRELOADED = (
    "a2wsgi",
    "ipbp_cli.main",
    "ipbp_cli.serving",
    "ipbp_dashboard.app",
    "ipbp_core.inference.work",
    "ipbp_server.app",
    "ipbp_server.jobs.work",
    *(f"transformers.models.{name}.modeling_{name}" for name in ("auto", "bert", "gpt2", "roberta")),
    "transformers.models.auto.tokenization_auto",
)


class Forked:
    """As much of `subprocess.Popen` as the tests and the server's runner use."""

    def __init__(self, command, *, stdin=None, stderr=None, env=None, cwd=None, start_new_session=False):
        order = {
            "arguments": [str(each) for each in command[command.index("-m") + 1 :]],
            "environment": dict(os.environ if env is None else env),
            "folder": str(cwd or Path.cwd()),
            "new_session": start_new_session,
        }
        self.returncode = None
        read, self._stdin = os.pipe()  # it stays open for as long as the caller lives, as with `stdin=PIPE`
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(os.environ[_ADDRESS])
        socket.send_fds(connection, [b"\n"], [read, 1, stderr.fileno() if stderr else 2])
        os.close(read)
        connection.sendall(json.dumps(order).encode() + b"\n")
        answers = connection.makefile()
        self.pid = int(answers.readline())

        def await_end():
            with connection, answers:
                self.returncode = int(answers.readline())
            os.close(self._stdin)

        self._waiter = Thread(target=await_end, daemon=True)
        self._waiter.start()

    def poll(self):
        return self.returncode

    def wait(self):
        self._waiter.join()
        return self.returncode

    def kill(self):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait()


FOR_RUNNER = SimpleNamespace(Popen=Forked, PIPE=subprocess.PIPE)
"""In place of the runner's `subprocess`, it makes each job's worker a fork."""


@contextmanager
def forks():
    """`Forked` works within this block. The imports wait for the first fork, since a short run may need none."""
    with ExitStack() as stack:
        address = str(Path(stack.enter_context(tempfile.TemporaryDirectory()), "socket"))
        listener = stack.enter_context(socket.create_server(address, family=socket.AF_UNIX))
        os.environ[_ADDRESS] = address
        stack.callback(os.environ.pop, _ADDRESS)
        command = [sys.executable, "-m", __name__, str(listener.fileno())]
        parent = subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[listener.fileno()], cwd=Path(__file__).parents[1]
        )
        listener.close()
        stack.enter_context(parent)
        stack.callback(parent.kill)
        yield


def _serve(listener):
    """Returns only in a fork, with its order."""
    Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()  # it ends with the tests
    while True:
        connection, _ = listener.accept()
        gc.disable()
        for name in _PRELOADED:
            importlib.import_module(name)
        gc.freeze()
        gc.enable()
        _, streams, *_ = socket.recv_fds(connection, 1, 3)
        with connection.makefile() as lines:
            order = json.loads(lines.readline())
        if (pid := os.fork()) == 0:
            for number, stream in enumerate(streams):
                os.dup2(stream, number)
        for stream in streams:
            os.close(stream)
        if pid == 0:
            connection.close()
            listener.close()
            return order
        Thread(target=_report, args=(connection, pid), daemon=True).start()


def _report(connection, pid):
    with connection, suppress(OSError):  # the caller may have been killed
        connection.sendall(b"%d\n" % pid)
        connection.sendall(b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def _become(arguments, environment, folder, new_session):
    if new_session:
        os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    importlib.reload(sys.modules["huggingface_hub.constants"])  # it reads the environment as it is imported
    sys.modules["ipbp_server.jobs.runner"].subprocess = FOR_RUNNER
    sys.argv = arguments
    runpy.run_module(arguments[0], run_name="__main__")


if __name__ == "__main__":
    _become(**_serve(socket.socket(fileno=int(sys.argv[1]))))
