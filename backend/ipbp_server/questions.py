"""A question about a stored treebank or text, for a request and for a job alike."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from ipbp_core.corpus.treebank import Treebank, read_treebank
from ipbp_core.options import AskOptions
from ipbp_core.probe import Probe
from ipbp_core.store.shelves import TextStore, TreebankStore
from ipbp_server.jobs.orders import listed
from ipbp_server.settings import ServerSettings

if TYPE_CHECKING:
    from ipbp_core.questions.question import Question


def question_of(asked: AskOptions, probe: Probe, settings: ServerSettings) -> "Question":
    options = AskOptions.among(asked)
    question: Question
    if asked.marked is not None:
        with TextStore(settings).open(asked.marked) as file:
            question = probe.question(**options | {"marked": file})
    else:
        treebank = kept_treebank(asked.treebank, settings, strict=asked.strict)
        question = probe.question(**options | {"treebank": treebank})
    return question


def kept_treebank(ids: str | Sequence[str] | None, settings: ServerSettings, *, strict: bool = False) -> Treebank:
    """The latest few stay in memory, since a pattern is matched at every pause in its typing."""
    kept = map(TreebankStore(settings).get, dict.fromkeys(listed(ids)))
    return _read(settings, tuple((each.id, each.name, each.sha256) for each in kept), strict)


@lru_cache(maxsize=2)
def _read(settings: ServerSettings, kept: tuple[tuple[str, str, str], ...], strict: bool) -> Treebank:
    """Its faults were reported when it was added, and the server's log must not quote it."""
    parts = [TreebankStore(settings).read(each, strict=strict, quiet=True) for each, *_ in kept]
    return read_treebank(parts, settings, strict=strict, purpose="scoring")
