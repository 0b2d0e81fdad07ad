"""What `--eval` and `--split` make of the treebanks that a fit or a sweep is given."""

from pathlib import Path
from typing import TYPE_CHECKING

from ipbp_core.errors import InputError

if TYPE_CHECKING:
    from ipbp_core.corpus.treebank import Files


def fitting_parts(
    treebanks: list[Path], held_out: list[Path] | None, split: float | None, *, seed: int, strict: bool
) -> tuple["Files", "Files | None"]:
    """The sentences to fit on, and those to score on if any were named."""
    if split is None:
        return treebanks, held_out or None
    if held_out:
        raise InputError("Give --eval or --split, and not both.")
    from ipbp_core import split_treebank

    return split_treebank(treebanks, split, seed=seed, strict=strict)
