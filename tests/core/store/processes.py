"""Real processes that write to a store, and that can be killed before any one step of a write."""

import multiprocessing
import os
import signal
import sys
from itertools import count

from ipbp_core.corpus.files import TextFile
from ipbp_core.errors import NotFoundError
from ipbp_core.probe import Probe
from ipbp_core.settings import Settings
from ipbp_core.store import catalog
from ipbp_core.store.holds import HeldError, Holds
from ipbp_core.store.shelves import TreebankStore
from ipbp_core.studies.stored import attach_in_place
from ipbp_core.studies.table import STUDIES

_CHANGES = ("os.mkdir", "os.rename", "os.remove", "os.rmdir")

# Each is forked from one process that has imported torch and run nothing, so it starts at once.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload([__name__, "pytest", *(study.result.__module__ for study in STUDIES.values())])


def started(work, *arguments):
    process = CONTEXT.Process(target=work, args=arguments, daemon=True)
    process.start()
    return process


def exit_code(process):
    process.join(240)
    return process.exitcode


def together(*tasks):
    """Each task is a function and its arguments. They set off at the same moment, and all must succeed."""
    barrier = CONTEXT.Barrier(len(tasks))
    processes = [started(_after, barrier, *task) for task in tasks]
    assert list(map(exit_code, processes)) == [0] * len(tasks)


def _after(barrier, work, *arguments):
    barrier.wait(240)
    work(*arguments)


def killed_at_each_step(prepare, work):
    """Gives a new folder for each step at which `work(folder)` was killed, and at last one in which it ended."""
    for step in count():
        folder = prepare(step)
        code = exit_code(started(_killed_before, step, work, folder))
        assert code in (0, -signal.SIGKILL)
        yield folder
        if code == 0:
            assert step > 3
            return


def _killed_before(step, work, folder):
    steps = count()

    def hook(event, arguments):
        changes = event in _CHANGES or (event == "open" and arguments[2] & os.O_CREAT)
        if changes and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)
    work(folder)


def attach(study, path):
    attach_in_place(study, path, Settings.read())


def load_attach_and_save(study, path, all_loaded):
    probe = Probe.load(path)
    probe.attach(study)
    all_loaded.wait(240)
    probe.save(path, overwrite=True)


def overwrite(source, path):
    Probe.load(source).save(path, overwrite=True)


def overwrite_in_turn(sources, path, times):
    for source in sources * times:
        overwrite(source, path)


def delete_probe(home):
    catalog.delete_probe("mine", home)


def add_treebank(file, home):
    with file.open("rb") as stream:
        TreebankStore(Settings(home=home)).add(TextFile(stream, "trees.conllu", None), credit="Mine")


def delete_if_free(home):
    try:
        TreebankStore(Settings(home=home)).delete("dev")
    except HeldError:
        (home / "refused").touch()


def hold_if_there(home):
    try:
        Holds(home).place("job", "Wait for the job.", [home / "treebanks" / "dev"])
    except NotFoundError:
        (home / "too-late").touch()
