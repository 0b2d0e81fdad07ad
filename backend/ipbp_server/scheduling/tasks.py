"""What a request asks of a model. Its size is the number of pieces that it sends through the model."""

from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ipbp_core.pausing import pause
from ipbp_core.results.parses import ParsedSentence

if TYPE_CHECKING:
    from ipbp_core.inference.parsing import Parsing


class Task:
    def __init__(self, size: int) -> None:
        self.size = size
        self.outcome: Future[Any] = Future()
        """The request cancels it when its client leaves, and the work then stops."""

    def succeed(self, result: object) -> None:
        with suppress(InvalidStateError):
            self.outcome.set_result(result)

    def fail(self, error: Exception) -> None:
        with suppress(InvalidStateError):
            self.outcome.set_exception(error)


class Call(Task):
    """This is work that shares no batch with other requests."""

    def __init__(self, work: Callable[[], object], size: int) -> None:
        super().__init__(size)
        self.work = work


class ParseTask(Task):
    """Its sentences are parsed a few at a time, in batches with those of other requests. Its outcome is their trees."""

    def __init__(self, parsing: "Parsing") -> None:
        super().__init__(0)
        self.parsing = parsing
        self.waiting: dict[int, int] = {}
        """Each sentence that is still to be parsed has its number of pieces here, by its index."""
        self._parsed: dict[int, ParsedSentence] = {}
        for index, sentence in enumerate(parsing.sentences):
            pause()
            self.waiting[index] = parsing.model.count(sentence.words)
        self.size = sum(self.waiting.values())

    def add(self, index: int, parsed: ParsedSentence) -> None:
        del self.waiting[index]
        self._parsed[index] = parsed
        if not self.waiting:
            self.succeed([self._parsed[at] for at in range(len(self._parsed))])
