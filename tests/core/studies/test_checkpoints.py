"""Which of a run's folders a sweep takes. No model is loaded, so the files are empty."""

import pytest

from ipbp_core import InputError
from ipbp_core.models.source import ModelSource
from ipbp_core.sweeps.checkpoints import find_checkpoints


@pytest.fixture
def find(tmp_path):
    def in_run(models, files=()):
        for name in (*(f"{model}/{file}" for model in models for file in ("config.json", "model.safetensors")), *files):
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        found, notes = find_checkpoints(ModelSource(str(tmp_path)), None)
        return [(each.source.name.removeprefix(f"{tmp_path}/"), each.step) for each in found], notes

    return in_run


@pytest.mark.parametrize(
    "steps",
    [
        {"step0": 0, "step200-unsharded": 200, "step1000-tokens4B": 1000},
        {"seed_0-step_0": 0, "seed_0-step_20k": 20_000, "seed_0-step_100k": 100_000},
        {"chck_1M": 10**6, "chck_2.5M": 2_500_000, "chck_10M": 10**7, "chck_1B": 10**9},
        {"global_step_20/actor/huggingface": 20, "global_step_100/actor/huggingface": 100},
        {"checkpoints/iter_0000900": 900, "checkpoints/iter_0001000": 1000},
        {"epoch=2-step=90": 90, "epoch=10-step=300": 300},
        {"stage2-step50": 50, "stage2-step900": 900, "stage10-step50": 50},
        {"900": 900, "1000": 1000},
    ],
)
def test_every_folder_with_a_step_is_taken_in_order(find, steps):
    assert find(steps) == (list(steps.items()), [])


def test_epochs_stand_for_steps_only_where_there_are_none(find):
    found, [note] = find(["epoch_10", "epoch_2"])
    assert (found, "epochs" in note) == ([("epoch_2", 2), ("epoch_10", 10)], True)
    found, [note] = find(["step_500"])
    assert (found, "epoch_2, epoch_10" in note) == ([("step_500", 500)], True)


@pytest.mark.parametrize(
    ("models", "files", "named"),
    [
        (["final", "best"], [], "best, final"),
        (["."], [], "the run's own folder"),
        (["checkpoint-500-merged"], [], "checkpoint-500-merged"),
        (["best-checkpoint-500"], [], "best-checkpoint-500"),
        (["checkpoint-500/ema"], [], "checkpoint-500/ema"),
        (["old/checkpoint-100"], [], "old/checkpoint-100"),
        ([], ["lora/adapter_config.json", "lora/adapter_model.safetensors"], "lora"),
        ([], ["epoch=0-step=100.ckpt"], "save_pretrained"),
        ([], ["step900-unsharded/model.pt"], "step900-unsharded/model.pt"),
    ],
)
def test_every_other_model_is_named_as_left_out(find, caplog, models, files, named):
    found, [note] = find(["checkpoint-500", *models], files)
    assert found == [("checkpoint-500", 500)]
    assert named in note
    assert note in caplog.text


def test_what_is_no_other_model_is_passed_over(find, tmp_path):
    (tmp_path / "latest").symlink_to(tmp_path / "checkpoint-5")
    files = ["config.json", "training_args.bin", "eval_step5/scores.json", "checkpoint-5/global_step5/states.pt"]
    files += ["sweep/checkpoints/checkpoint-5/information.safetensors"]
    assert find(["checkpoint-5"], files) == ([("checkpoint-5", 5)], [])


@pytest.mark.parametrize(
    ("models", "files", "advice"),
    [
        ([], ["epoch=0-step=100.ckpt"], "export it with save_pretrained"),
        ([], ["lightning_logs/version_0/checkpoints/last.ckpt"], "export it with save_pretrained"),
        (["best", "final"], [], "no step in their names: best, final"),
        (["a/checkpoint-5", "b/checkpoint-5"], [], "holds 2 runs"),
    ],
)
def test_a_run_that_cannot_be_swept_gets_its_own_advice(find, models, files, advice):
    with pytest.raises(InputError, match=advice):
        find(models, files)
