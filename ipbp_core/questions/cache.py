"""Every head's log weight for every pair of words of some sentences, kept under `IPBP_HOME/cache`.

The sentences are cut into parts, and each part is a file that is named by a hash of its words and of all that its
scores depend on. So no file is ever out of date, and a reading that was cut off goes on from its last whole part.
"""

import hashlib
import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Float16, Int

from ipbp_core.attention.scorer import Scorer
from ipbp_core.compute.passes import expect, steps
from ipbp_core.corpus.treebank import Treebank
from ipbp_core.errors import LimitError, StorageError
from ipbp_core.scores import log_weights
from ipbp_core.settings import Settings
from ipbp_core.staging import staged

_FORMAT = 1
_PART_SCORES = 1 << 25
_TYPE = np.dtype("<f2")
_LEAST = -60_000.0  # within float16


class _Part(NamedTuple):
    sentences: range
    file: Path
    shape: tuple[int, int]


class ScoreCache:
    """A sentence's rows run query by query, from ROOT. Those of one that the model cannot take whole are NaN."""

    def __init__(self, treebank: Treebank, reader: str, heads: int, settings: Settings) -> None:
        """`reader` tells the model, and the way that it is read, from any other."""
        self._name = treebank.name
        self._words = [example.words for example in treebank.examples]
        self._root = settings.home / "cache"
        self._room = settings.max_cache_bytes
        self._widths = np.array([len(words) + 1 for words in self._words])
        self._starts = np.cumsum([0, *self._widths**2])
        self._bytes = int(self._starts[-1]) * heads * _TYPE.itemsize
        _, firsts, self._part_of = np.unique(self._starts[:-1] * heads // _PART_SCORES, True, True)
        self._parts = []
        for start, end in zip(firsts, [*firsts[1:], len(self._words)], strict=True):
            digest = hashlib.sha256(json.dumps([_FORMAT, reader, self._words[start:end]]).encode()).hexdigest()
            shape = (int(self._starts[end] - self._starts[start]), heads)
            self._parts.append(_Part(range(start, end), self._root / f"{digest[:32]}.npy", shape))
        # A file that is open stays readable, whoever removes it.
        self._tables = {at: table for at, part in enumerate(self._parts) if (table := _opened(part)) is not None}

    @property
    def is_whole(self) -> bool:
        return len(self._tables) == len(self._parts)

    def require_room(self) -> None:
        if self._bytes > self._room and not self.is_whole:
            fitting = int(0.9 * len(self._words) * self._room / self._bytes)
            raise LimitError(
                f"The scores of {self._name} would take {self._bytes:,} bytes, and IPBP_MAX_CACHE_BYTES allows "
                f"{self._room:,}. Raise that, or set a limit of about {max(fitting, 1):,} sentences."
            )

    def fill(self, scorer: Scorer) -> None:
        """Run the model on the parts that are not kept."""
        work: list[tuple[int, list[int]]] = []
        for at, part in enumerate(self._parts):
            if at not in self._tables:
                usable = [index for index in part.sentences if not scorer.model.too_long(self._words[index])]
                groups = list(scorer.model.groups([self._words[index] for index in usable])) or [[]]
                work += [(at, [usable[place] for place in group]) for group in groups]
        words = [sum(len(self._words[index]) for index in group) for _, group in work]
        expect(sum(words))
        table = None
        for step in steps(f"Reading {self._name}", words, (), (), show=scorer.progress):
            at, group = work[step]
            part = self._parts[at]
            table = np.full(part.shape, np.nan, _TYPE) if table is None else table
            for index, captured in zip(group, scorer.model.scores([self._words[x] for x in group]), strict=True):
                rows = log_weights(scorer.read(captured), visible=scorer.model.causal).flatten(0, 1).clamp(min=_LEAST)
                start = self._starts[index] - self._starts[part.sentences.start]
                table[start : start + len(rows)] = rows.to("cpu", torch.float16).numpy()
            if step + 1 == len(work) or work[step + 1][0] != at:
                self._keep(part, table)
                self._tables[at] = table if (kept := _opened(part)) is None else kept
                table = None

    def _keep(self, part: _Part, table: np.ndarray) -> None:
        try:
            self._make_room(table.nbytes)
            with staged(part.file, replace=True) as draft, draft.open("wb") as stream:
                np.save(stream, table)
        except OSError as error:
            raise StorageError(
                f"Cannot keep the scores in {self._root}: {error.strerror or error}. Make room there, or lower "
                "IPBP_MAX_CACHE_BYTES."
            ) from None

    def _make_room(self, needed: int) -> None:
        """The files that were used longest ago go first."""
        own = {part.file for part in self._parts}
        files = []
        for file in self._root.glob("*.npy"):
            with suppress(FileNotFoundError):
                files.append((file.stat(), file))
        excess = sum(status.st_size for status, _ in files) + needed - self._room
        for status, file in sorted(files, key=lambda each: each[0].st_mtime_ns):
            if excess > 0 and file not in own:
                with suppress(FileNotFoundError, PermissionError):  # Windows keeps a file that is open
                    file.unlink()
                    excess -= status.st_size

    def scores(self, places: Int[np.ndarray, "pair 3"], head: int | None = None) -> Float16[np.ndarray, "pair head"]:
        """For each sentence, query and key, in one head or in all."""
        sentences, queries, keys = places.T
        rows = self._starts[sentences] + queries * self._widths[sentences] + keys
        found = np.empty((len(rows), self._parts[0].shape[1] if head is None else 1), np.float16)
        heads = slice(None) if head is None else slice(head, head + 1)
        for at, part in enumerate(self._parts):
            own = self._part_of[sentences] == at
            found[own] = self._tables[at][rows[own] - self._starts[part.sentences.start], heads]
        return found

    def unread(self) -> Sequence[int]:
        """The sentences that the model could not take."""
        sentences = np.arange(len(self._words))
        firsts = self.scores(np.stack([sentences, 0 * sentences, 0 * sentences], 1), 0)
        unread: list[int] = sentences[np.isnan(firsts[:, 0])].tolist()
        return unread


def _opened(part: _Part) -> np.ndarray | None:
    """A damaged file is as good as none."""
    try:
        table: np.ndarray = np.lib.format.open_memmap(part.file, "r")
    except (OSError, ValueError, EOFError):
        return None
    with suppress(OSError):
        os.utime(part.file)
    return table if (table.shape, table.dtype) == (part.shape, _TYPE) else None
