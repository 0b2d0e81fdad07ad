"""Reading a tokenizer from a folder."""

from pathlib import Path
from typing import Any

from transformers import AutoTokenizer

from ipbp_core.attention.building import exclusively
from ipbp_core.errors import ModelError


def read_tokenizer(name: str, folder: Path) -> Any:
    with exclusively():
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise ModelError(f"{name} has no fast tokenizer, which aligning words needs. Add a tokenizer.json to it.")
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ModelError(f"{name} has no tokenizer files. Save its tokenizer beside it with save_pretrained.")
    return tokenizer
