"""Reading a text word by word."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response

from ipbp_core.errors import InputError, LimitError
from ipbp_core.inference.given import Passage, require_causal, tree_words
from ipbp_core.options import TextOptions
from ipbp_core.probe import Probe
from ipbp_core.results.reading import Reading
from ipbp_server.errors import documented
from ipbp_server.formats import MEDIA_TYPES, exported, media
from ipbp_server.library import LibraryDependency
from ipbp_server.routes.model_work import ModelWorkDependency
from ipbp_server.schemas import ReadRequest

router = APIRouter(tags=["sentences"], responses=documented(400, 404, 409, 413, 422, 503))

_MOST_TREE_WORDS = 200_000


@router.post(
    "/read",
    summary="Each word's surprisal in a causal model, and the tree of each prefix",
    response_model=Reading,
    responses=media("csv", "svg"),
)
async def read(
    body: ReadRequest,
    library: LibraryDependency,
    models: ModelWorkDependency,
    format: Literal["json", "csv", "svg"] = "json",
    step: Annotated[int | None, Query(ge=1, description="Draw only the step after this many words.")] = None,
) -> Response:
    passages: list[Passage] = []

    def check() -> int:
        if step and format != "svg":
            raise InputError("`step` says which step a picture shows. Add `format=svg`.")
        probe = library.probe(body.probe)
        require_causal(probe.record.model)
        sentences = probe.sentences(body.given, library.settings.max_sentences, **TextOptions.among(body))
        if (size := tree_words(sentences)) > _MOST_TREE_WORDS:
            raise LimitError(
                f"The trees of these sentences' prefixes would have {size:,} words, and one request may have "
                f"{_MOST_TREE_WORDS:,}. Send them in parts."
            )
        passages.extend(Passage([each]) for each in sentences)
        return 2 * sum(len(each.words) for each in sentences)

    def work(probe: Probe) -> Response:
        reading = probe.reading(passages)
        return Response(reading.to_svg(step), media_type=MEDIA_TYPES["svg"]) if step else exported(reading, format)

    return await models.call(body, check, lambda counter: counter.of_reading(passages), work, intervenes=True)
