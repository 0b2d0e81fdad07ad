"""No study and no probe is lost to a second writer, a refit, a trial run, a kill or a deletion."""

import os
import shutil
import subprocess
import sys
from functools import partial

import pytest

from ipbp_core import InputError, NotFoundError, Probe, ProbeError, delete_probe, delete_treebank, list_probes
from ipbp_core.settings import Settings
from ipbp_core.staging import staged
from ipbp_core.store import catalog
from ipbp_core.store.files import read_files, unpack
from ipbp_core.store.holds import HeldError, Holds
from ipbp_core.store.shelves import TreebankStore
from ipbp_core.studies.stored import attach_in_place, require_attachable
from tests.core.store import processes
from tests.core.store.processes import attach, killed_at_each_step, together
from tests.formats.keep import HERE
from tests.stored import files_of, write_files, zipped

HOME = HERE / "version-2" / "home"
FIT = HOME / "probes" / "kept"
REFIT = HERE / "version-1" / "home" / "probes" / "kept"
"""Another fit of the same model."""
OTHER_MODEL = HOME / "probes" / "causal"
STUDY_FILES = ("baselines.json", "controls.json", "sufficient.study.json", "use.study.json", "pairs.study.json")
LITTER = (".DS_Store", "._probe.json", "Thumbs.db", "desktop.ini", "probe.json~", ".probe.json.swp", "#probe.json#")


def store(source, path, *studies):
    """A copy as a folder or an archive, with only these studies."""
    files = {name: x for name, x in files_of(source).items() if name not in STUDY_FILES or name in studies}
    if path.suffix == ".zip":
        path.write_bytes(zipped(files))
        return path
    return write_files(path, files)


def everything_in(path):
    return unpack(path, "it", 10**9, bool) if path.suffix == ".zip" else files_of(path)


def set_aside_in(path):
    return sorted(content for name, content in everything_in(path).items() if "set-aside" in name)


def hidden_in(folder):
    return [path.name for path in folder.rglob(".*")]


def resized(study, sentences):
    return study.model_copy(update={"train": study.train.model_copy(update={"sentences": sentences})})


@pytest.fixture(scope="module")
def fit():
    return Probe.load(FIT)


@pytest.fixture(scope="module")
def refit(tmp_path_factory):
    return store(REFIT, tmp_path_factory.mktemp("refit") / "bare")


@pytest.fixture(params=["mine", "mine.zip"])
def path(request, tmp_path):
    return tmp_path / request.param


@pytest.mark.parametrize("in_place", [True, False])
def test_processes_that_attach_at_once_keep_every_study(fit, path, in_place):
    studies = [fit.baseline_study(), fit.control_study(), fit.sufficient_study()]
    store(FIT, path)
    if in_place:
        together(*((attach, study, path) for study in studies))
    else:
        all_loaded = processes.CONTEXT.Barrier(len(studies))
        together(*((processes.load_attach_and_save, study, path, all_loaded) for study in studies))
    found = Probe.load(path)
    assert [found.baseline_study(), found.control_study(), found.sufficient_study()] == studies
    assert hidden_in(path.parent) == []


def test_an_attach_writes_only_its_own_file(fit, tmp_path):
    folder = store(REFIT, tmp_path / "mine", "controls.json")
    before = {file: (file.stat().st_ino, file.read_bytes()) for file in folder.iterdir()}
    attach(fit.baseline_study(), folder)
    assert {file: (file.stat().st_ino, file.read_bytes()) for file in before} == before
    assert set(folder.iterdir()) - set(before) == {folder / "baselines.json"}


def test_a_save_does_not_undo_a_rerun_by_another(fit, path):
    mine = Probe.load(store(FIT, path, "baselines.json"))
    rerun = fit.baseline_study().model_copy(update={"package_version": "rerun"})
    attach(rerun, path)
    mine.attach(fit.control_study())
    mine.save(path, overwrite=True)
    assert (Probe.load(path).baseline_study(), Probe.load(path).control_study()) == (rerun, fit.control_study())
    assert set_aside_in(path) == [(FIT / "baselines.json").read_bytes()]


def test_a_save_across_a_refit_keeps_the_new_fit_and_the_studies(fit, refit, path, caplog):
    mine = Probe.load(store(FIT, path))
    processes.overwrite(refit, path)
    with pytest.raises(ProbeError, match="saving would undo that"):
        mine.save(path, overwrite=True)
    with pytest.raises(InputError, match="holds for one probe"):
        attach(fit.sufficient_study(), path)
    mine.attach(fit.baseline_study())
    mine.attach(fit.sufficient_study())
    mine.save(path, overwrite=True)
    found = Probe.load(path)
    assert (found.fit_id, found.baseline_study()) == (catalog.read_fit_id(REFIT), fit.baseline_study())
    assert set_aside_in(path) == [fit.sufficient_study().model_dump_json().encode()]
    assert "That fit stays" in caplog.text


def test_a_refit_keeps_the_studies_that_hold_and_sets_the_others_aside(fit, refit, path, tmp_path, caplog):
    stored = {name: content for name, content in files_of(FIT).items() if name in STUDY_FILES}
    processes.overwrite(refit, store(FIT, path, *stored))
    found = Probe.load(path)
    assert (found.baseline_study(), found.control_study()) == (fit.baseline_study(), fit.control_study())
    with pytest.raises(NotFoundError):
        found.sufficient_study()
    assert set_aside_in(path) == [stored["sufficient.study.json"]]
    [name] = (name for name in everything_in(path) if "set-aside" in name)
    assert f"It is kept as {name} in {path}." in caplog.text

    processes.overwrite(store(OTHER_MODEL, tmp_path / "other"), path)
    assert set_aside_in(path) == sorted(stored.values())
    assert set(read_files(path, Settings.read())).isdisjoint(STUDY_FILES)


def test_a_trial_displaces_a_fuller_study_only_on_request(fit, path):
    full = fit.baseline_study()
    trial, larger = resized(full, 5), resized(full, 5000)
    store(FIT, path, "baselines.json")
    for attempt in (Probe.load(path).attach, partial(attach, path=path)):
        with pytest.raises(InputError, match="--replace"):
            attempt(trial)
    assert Probe.load(path).baseline_study() == full
    attach_in_place(trial, path, Settings.read(), replace=True)
    assert Probe.load(path).baseline_study() == trial
    attach(larger, path)
    assert (Probe.load(path).baseline_study(), len(set_aside_in(path))) == (larger, 2)


@pytest.mark.parametrize("replace", [False, True])
def test_nor_does_a_trial_that_is_saved_with_a_refit(fit, refit, path, replace):
    store(FIT, path, "baselines.json")
    trial = resized(fit.baseline_study(), 5)
    mine = Probe.load(refit)
    mine.attach(trial, replace=replace)
    mine.save(path, overwrite=True)
    assert Probe.load(path).baseline_study() == (trial if replace else fit.baseline_study())
    assert len(set_aside_in(path)) == 1


def test_a_refusal_can_be_had_before_the_run(fit, refit, path):
    require_attachable(refit, Settings.read(), model=fit.record.model)
    with pytest.raises(InputError, match="gives other scores"):
        require_attachable(store(OTHER_MODEL, path), Settings.read(), model=fit.record.model)


def test_a_reader_sees_one_whole_fit_or_the_other(refit, tmp_path):
    folder = store(FIT, tmp_path / "probes" / "mine")
    writer = processes.started(processes.overwrite_in_turn, [refit, store(FIT, tmp_path / "bare")], folder, 8)
    seen = {catalog.read_fit_id(folder)}
    while writer.is_alive():
        seen.add(Probe.load(catalog.folder_of("mine", tmp_path)).fit_id)
    assert writer.exitcode == 0
    assert seen <= {catalog.read_fit_id(FIT), catalog.read_fit_id(REFIT)}


def test_a_refit_that_is_killed_at_any_step_loses_nothing(refit, path):
    def prepare(step):
        (path.parent / str(step)).mkdir()
        return store(FIT, path.parent / str(step) / path.name, *STUDY_FILES)

    studies = {content for name, content in files_of(FIT).items() if name in STUDY_FILES}
    fits = []
    for mine in killed_at_each_step(prepare, partial(processes.overwrite, refit)):
        fits.append(Probe.load(mine).fit_id)
        assert studies <= set(everything_in(mine).values())
        catalog.tidy(mine.parent)
        assert list(mine.parent.iterdir()) == [mine]
    assert list(dict.fromkeys(fits)) == [catalog.read_fit_id(FIT), catalog.read_fit_id(REFIT)]


def test_a_rerun_that_is_killed_at_any_step_loses_nothing(fit, tmp_path):
    def prepare(step):
        return store(FIT, tmp_path / str(step) / "mine", "baselines.json")

    rerun = resized(fit.baseline_study(), 5000)
    for mine in killed_at_each_step(prepare, partial(attach, rerun)):
        assert Probe.load(mine).baseline_study() in (fit.baseline_study(), rerun)
        assert (FIT / "baselines.json").read_bytes() in files_of(mine).values()
        attach(fit.sufficient_study(), mine)
        assert hidden_in(mine.parent) == []


def test_a_deletion_that_is_killed_at_any_step_leaves_all_or_nothing(tmp_path):
    def prepare(step):
        store(FIT, tmp_path / str(step) / "probes" / "mine", *STUDY_FILES)
        return tmp_path / str(step)

    for home in killed_at_each_step(prepare, processes.delete_probe):
        if "mine" in catalog.probe_folders(home):
            assert files_of(home / "probes" / "mine") == files_of(FIT)
        catalog.tidy(home)
        assert hidden_in(home) == []


def test_an_upload_that_is_killed_at_any_step_is_cleared_and_keeps_what_it_would_replace(tmp_path):
    work = partial(processes.add_treebank, HOME / "treebanks" / "dev" / "treebank.conllu")

    def prepare(step):
        work(tmp_path / str(step))
        return tmp_path / str(step)

    for home in killed_at_each_step(prepare, work):
        shelf = TreebankStore(Settings(home=home))
        assert [each.id for each in shelf.listing().treebanks] == ["trees"]
        assert len(shelf.read("trees").examples) == 12
        assert hidden_in(home / "treebanks") == []


def test_the_draft_of_a_live_process_is_not_cleared(tmp_path):
    with staged(tmp_path / "texts" / "long", replace=False) as draft:
        write_files(draft, {"text.txt": b"so far"})
        together((catalog.tidy, tmp_path))
    assert files_of(tmp_path / "texts" / "long") == {"text.txt": b"so far"}


def test_what_the_release_before_left_is_restored_or_cleared(tmp_path):
    probes = tmp_path / "probes"
    for name in (".saving-between/old", ".saving-between/new", ".saving-live/new", ".saving-dead/new"):
        store(FIT, probes / name, *STUDY_FILES)
    store(FIT, probes / ".deleting-0123456789ab")
    os.utime(probes / ".saving-dead", (0, 0))
    catalog.tidy(tmp_path)
    assert sorted(path.name for path in probes.iterdir()) == [".saving-live", "restored"]
    assert files_of(probes / "restored") == files_of(FIT)


def test_what_is_held_cannot_be_deleted_until_every_holder_lets_go(tmp_path, monkeypatch):
    home = shutil.copytree(HOME, tmp_path / "home")
    monkeypatch.setenv("IPBP_HOME", str(home))
    holds = Holds(home)
    for job in ("one", "two"):
        holds.place(job, f"Wait for {job}.", [home / "treebanks/dev", home / "probes/kept", catalog.BUNDLED / "gpt2"])
    delete_treebank("train")
    for job in holds.holders():
        for delete, name in ((delete_treebank, "dev"), (delete_probe, "kept")):
            with pytest.raises(HeldError, match=f"Cannot delete {name}.*Wait for {job}"):
                delete(name)
        holds.release(job)
    delete_treebank("dev")
    delete_probe("kept")
    with pytest.raises(NotFoundError, match="dev has just been deleted"):
        holds.place("three", "Wait.", [home / "treebanks/dev"])


@pytest.mark.parametrize("attempt", range(5))
def test_of_a_hold_and_a_deletion_at_once_exactly_one_succeeds(tmp_path, attempt):
    folder = shutil.copytree(HOME / "treebanks" / "dev", tmp_path / "treebanks" / "dev")
    together((processes.hold_if_there, tmp_path), (processes.delete_if_free, tmp_path))
    assert folder.exists() == (tmp_path / "refused").exists() != (tmp_path / "too-late").exists()


def test_what_a_system_or_an_editor_leaves_is_ignored(fit, refit, tmp_path):
    litter = dict.fromkeys(LITTER, b"unsaved")
    folder = write_files(tmp_path / "probes" / "mine", litter)
    Probe.load(store(FIT, tmp_path / "bare")).save(folder)
    (archive := tmp_path / "mine.zip").write_bytes(zipped(files_of(folder) | {"__MACOSX/._probe.json": b""}))
    for path in (folder, archive):
        attach(fit.baseline_study(), path)
        processes.overwrite(refit, path)
        assert Probe.load(path).baseline_study() == fit.baseline_study()
    assert litter.items() <= files_of(folder).items()
    for shelf in ("probes", "treebanks"):
        write_files(tmp_path / shelf / "__MACOSX", litter)
    assert list_probes(tmp_path).unreadable == TreebankStore(Settings(home=tmp_path)).listing().unreadable == {}


def test_a_fit_keeps_its_identity_in_a_copy_a_migration_and_an_archive(fit, tmp_path):
    assert len({catalog.read_fit_id(folder) for folder in (FIT, REFIT, OTHER_MODEL)}) == 3
    Probe.load(REFIT).save(tmp_path / "mine.zip")
    Probe.load(tmp_path / "mine.zip").save(tmp_path / "mine")
    attach(resized(fit.baseline_study(), 5000), tmp_path / "mine")
    assert catalog.read_fit_id(tmp_path / "mine") == catalog.read_fit_id(REFIT)


def test_listing_probes_and_telling_a_fit_need_no_torch():
    program = (
        "import sys; from ipbp_core import list_probes; from ipbp_core.store import catalog;"
        "assert list_probes().probes and catalog.read_fit_id(catalog.BUNDLED / 'gpt2') and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
