"""Running a request on its probe's model, or on the other checkpoint that it names.

A request is checked first, so bad input never waits for a download. Its work stops if its client leaves.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, TypeVar

from fastapi import Depends, Request

from ipbp_core.corpus.sentence import Sentence
from ipbp_core.errors import LimitError
from ipbp_core.options import TreeOptions
from ipbp_core.probe import Probe
from ipbp_core.results.parses import Parse
from ipbp_server.errors import ForbiddenError
from ipbp_server.guards.access import READS_ONLY
from ipbp_server.library import Library, LibraryDependency
from ipbp_server.scheduling.tasks import Call, ParseTask
from ipbp_server.schemas import ParseRequest, ProbeRequest

if TYPE_CHECKING:
    from ipbp_core.inference.work import Work


Result = TypeVar("Result")

_LARGE_BYTES = 20_000


@dataclass(frozen=True)
class ModelWork:
    request: Request
    library: Library

    async def call(
        self,
        body: ProbeRequest,
        check: Callable[[], int],
        pieces: Callable[["Work"], int],
        work: Callable[[Probe], Result],
        *,
        intervenes: bool = False,
    ) -> Result:
        """`check` gives the number of words that `work` will send through the model, and `pieces` their pieces."""
        in_thread = self.library.admission.in_thread

        async def steps() -> Result:
            self._require_permitted(await in_thread(check), "words")
            async with self.library.loaded(body.probe, body.apply_to) as (probe, scheduler):
                if intervenes:
                    await in_thread(partial(probe.load_model, for_interventions=True))
                size = await in_thread(lambda: pieces(probe.work()))
                self._require_permitted(size, "subword pieces")
                result: Result = await scheduler.run(Call(partial(work, probe), size))
                return result

        return await self._admitted(body, steps)

    async def parse(
        self, body: ParseRequest, split: Callable[[], list[Sentence]], finish: Callable[[Parse], Result]
    ) -> Result:
        admission = self.library.admission
        in_thread = admission.in_slow_thread if len(await self.request.body()) > _LARGE_BYTES else admission.in_thread

        async def steps() -> Result:
            sentences = await in_thread(split)
            self._require_permitted(sum(len(sentence.words) for sentence in sentences), "words")
            async with self.library.loaded(body.probe, body.apply_to) as (probe, scheduler):
                task = await in_thread(lambda: ParseTask(probe.parsing(sentences, **TreeOptions.among(body))))
                self._require_permitted(task.size, "subword pieces")
                parsed = await scheduler.run(task)
            return await in_thread(lambda: finish(task.parsing.result(parsed)))

        return await self._admitted(body, steps)

    async def _admitted(self, body: ProbeRequest, steps: Callable[[], Awaitable[Result]]) -> Result:
        if body.apply_to and self.request.scope.get(READS_ONLY):
            raise ForbiddenError(
                "`apply_to` makes the server load a model, so it needs the same access as a job: the server's token, "
                "on a server that is not read-only."
            )
        return await self.library.admission.run(steps, self.request.receive)

    def _require_permitted(self, size: int, unit: str) -> None:
        if size > (most := self.library.settings.max_request_words):
            raise LimitError(
                f"This request would send {size:,} {unit} through the model, and IPBP_MAX_REQUEST_WORDS allows "
                f"{most:,}. Send fewer or shorter sentences."
            )


async def _model_work(request: Request, library: LibraryDependency) -> ModelWork:
    return ModelWork(request, library)


ModelWorkDependency = Annotated[ModelWork, Depends(_model_work)]
