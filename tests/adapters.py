"""PEFT adapters with random weights, saved as training would leave them."""

import warnings

import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM


def lora(*modules, **settings):
    return LoraConfig(r=4, lora_alpha=8, target_modules=list(modules), **settings)


def save_adapter(folder, base, config, builder=AutoModelForCausalLM, *, spread=0.05, seed=0):
    """Gives the adapted model, unmerged."""
    torch.manual_seed(seed)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        adapted = get_peft_model(builder.from_pretrained(base), config)
        for weight in adapted.parameters():
            if weight.requires_grad:
                weight += spread * torch.randn_like(weight)
        adapted.save_pretrained(folder, save_embedding_layers=False)
    return adapted.eval().requires_grad_(False)
