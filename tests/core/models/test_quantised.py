"""Quantised weights, against plain transformers on the values that they stand for."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from tests.core.attention.test_families import plain
from tests.core.attention.test_model import assert_gives_own_attention
from tests.tiny_models import on_cpu, save_model

_FP4 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
_SIZES = {"intermediate_size": 32, "initializer_range": 0.2, "num_key_value_heads": 2, "head_dim": 8}


def as_fp8(name, weight):
    """Each block of 16 × 16 has a scale."""
    if not name.endswith("_proj.weight"):
        return {name: weight}, weight
    scales = torch.rand(len(weight) // 16, weight.shape[1] // 16) + 0.5
    spread = scales.repeat_interleave(16, 0).repeat_interleave(16, 1)
    rounded = (weight / spread).to(torch.float8_e4m3fn)
    return {name: rounded, f"{name}_scale_inv": scales}, rounded.float() * spread


def as_mxfp4(name, weight):
    """An expert's column is 32 values of four bits, two to a byte, with a power of two as their scale."""
    if not name.endswith(("experts.gate_up_proj", "experts.down_proj")):
        return {name: weight}, weight
    codes = torch.randint(16, weight.mT.shape)
    powers = torch.randint(-5, -2, (*codes.shape[:2], 1))
    blocks = (codes[..., ::2] + 16 * codes[..., 1::2])[:, :, None]
    packed = {f"{name}_blocks": blocks.byte(), f"{name}_scales": (powers + 127).byte()}
    return packed, (_FP4[codes] * 2.0**powers).mT.contiguous()


FORMATS = {
    "FP8": ("llama", {}, as_fp8, {"quant_method": "fp8", "weight_block_size": [16, 16]}),
    "MXFP4": ("gpt_oss", _SIZES | {"num_local_experts": 4}, as_mxfp4, {"quant_method": "mxfp4"}),
}


@pytest.mark.parametrize("kind", FORMATS)
def test_quantised_weights_are_expanded_even_beside_a_gpu_and_the_summary_says_so(tmp_path, monkeypatch, kind):
    family, sizes, quantise, settings = FORMATS[kind]
    small, full = (save_model(tmp_path / x, family, builder=AutoModelForCausalLM, **sizes) for x in ("small", "full"))
    both = {name: quantise(name, weight) for name, weight in load_file(full / "model.safetensors").items()}
    stored = {name: tensor for tensors, _ in both.values() for name, tensor in tensors.items()}
    save_file(stored, small / "model.safetensors", {"format": "pt"})
    save_file({name: values for name, (_, values) in both.items()}, full / "model.safetensors", {"format": "pt"})
    config = small / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"quantization_config": settings}))

    with monkeypatch.context() as gpu:
        gpu.setattr(torch.cuda, "is_available", lambda: True)
        gpu.setattr(torch.cuda, "get_device_capability", lambda *_: (9, 0))
        model = on_cpu(small)
    assert_gives_own_attention(model, plain(full))
    assert f"saved as {kind} and were dequantised" in model.record.treatment(centred=True, precision="float32")[0]
    assert on_cpu(full).record.dequantised is None
