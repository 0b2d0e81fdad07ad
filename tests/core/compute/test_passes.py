import pytest

from ipbp_core import Probe, study_baselines, study_controls
from ipbp_core.compute.passes import Supervisor, supervised
from tests import grammar
from tests.tiny_models import save_model


@pytest.mark.slow
@pytest.mark.parametrize("work", ["inspect", "baselines", "controls"])
def test_every_kind_of_pass_resumes_from_its_checkpoints_to_the_same_result(
    work, probe, tiny_bert, tmp_path, monkeypatch
):
    # Small steps and a small pilot give a few sentences several steps in every pass.
    monkeypatch.setattr("ipbp_core.attention.model._GROUP_PAIRS", 1500)
    monkeypatch.setattr("ipbp_core.training.accumulating._PILOT_SENTENCES", 30)
    (path := tmp_path / "trees.conllu").write_text(grammar.conllu([grammar.DERIVED, *grammar.sentences(100)]))
    run, stages = {
        "inspect": (lambda: probe.inspect(path), ["Evaluating"]),
        "baselines": (lambda: study_baselines(path, path, tiny_bert, random_weights=False), ["Fitting", "Scoring"]),
        "controls": (lambda: study_controls(path, path, tiny_bert, limit=30), ["Ranking heads", "Scoring heads"]),
    }[work]

    def attempt(crash_in):
        reports = []

        def report(supervisor):
            reports.append(supervisor.stage)
            if reports.count(crash_in) == 2:  # its start, then its first step
                raise KeyboardInterrupt

        with supervised(supervisor := Supervisor(report, tmp_path / "checkpoints", 0)):
            return run(), supervisor

    for stage in stages:
        with pytest.raises(KeyboardInterrupt):
            attempt(stage)
    resumed, supervisor = attempt(None)
    assert 0 < supervisor.restored < supervisor.done
    assert resumed == run()


@pytest.mark.slow
def test_a_checkpoint_of_other_weights_is_not_used_and_seen_sentences_get_a_warning(tmp_path, train_file, caplog):
    restored = []
    for seed in (0, 0, 1):
        with supervised(supervisor := Supervisor(lambda _: None, tmp_path / "checkpoints", 0)):
            Probe.fit(
                train_file, save_model(tmp_path / "model", "bert", seed=seed), held_out=train_file, controls=False
            )
        restored.append(supervisor.restored > 0)
    assert restored == [False, True, False]
    assert "those of seen sentences" in caplog.text


def test_work_goes_on_when_no_checkpoint_can_be_saved(tmp_path, probe, dev_file, caplog):
    (tmp_path / "file").touch()
    with supervised(Supervisor(lambda _: None, tmp_path / "file" / "checkpoints", 0)):
        found = probe.evaluate(dev_file)
    assert found == probe.evaluate(dev_file)
    assert "checkpoint cannot be saved" in caplog.text


def test_two_passes_with_one_label_each_give_their_own_result(tmp_path, probe, dev_file):
    poolings = ("joint", "ipbp")
    direct = [probe.evaluate(dev_file, pooling=name) for name in poolings]
    assert direct[0].uas != direct[1].uas
    for restored in (False, True):
        with supervised(supervisor := Supervisor(lambda _: None, tmp_path, 0)):
            assert [probe.evaluate(dev_file, pooling=name) for name in poolings] == direct
        assert (supervisor.restored > 0) == restored
