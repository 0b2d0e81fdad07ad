"""What a probe reads from a user's sentences. The first request for a probe waits for its model."""

from collections.abc import Callable
from functools import cache, partial
from typing import Literal

from fastapi import APIRouter, Response

from ipbp_core.corpus.given import from_words, refuse_many
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.options import PoolingOptions, TextOptions
from ipbp_core.probe import Probe
from ipbp_core.results.explanation import Explanation
from ipbp_core.results.head_scores import HeadScores
from ipbp_core.results.masking import Masking
from ipbp_core.results.parses import GivenTrees, Parse
from ipbp_server.errors import documented
from ipbp_server.formats import exported, media
from ipbp_server.library import Library, LibraryDependency
from ipbp_server.routes.dependencies import SettingsDependency
from ipbp_server.routes.model_work import ModelWork, ModelWorkDependency, Result
from ipbp_server.schemas import DrawRequest, ExplainRequest, MaskRequest, ParseRequest, ScoresRequest

router = APIRouter(tags=["sentences"], responses=documented(400, 413, 422))
_MODEL_ERRORS = documented(404, 409, 503)
_TREE_FORMATS = media("svg", "latex", "conllu")

TreeFormat = Literal["svg", "latex", "conllu"]


@router.post(
    "/parse",
    summary="The labelled tree of each sentence",
    response_model=Parse,
    responses=_MODEL_ERRORS | _TREE_FORMATS,
)
async def parse(
    body: ParseRequest,
    library: LibraryDependency,
    models: ModelWorkDependency,
    format: Literal["json", TreeFormat] = "json",
) -> Response:
    return await parsed(body, library, models, lambda found: exported(found, format))


async def parsed(body: ParseRequest, library: Library, models: ModelWork, finish: Callable[[Parse], Result]) -> Result:
    def split() -> list[Sentence]:
        probe = library.probe(body.probe)
        return probe.sentences(body.given, library.settings.max_sentences, **TextOptions.among(body))

    return await models.parse(body, split, finish)


@router.post("/scores", summary="One head's word-by-word scores or weights for a sentence", responses=_MODEL_ERRORS)
async def scores(body: ScoresRequest, library: LibraryDependency, models: ModelWorkDependency) -> HeadScores:
    return await _on_words(
        body, library, models, lambda x: x.head_scores(body.words, body.layer, body.head, weights=body.weights)
    )


@router.post("/explain", summary="The heads for and against one arc", responses=_MODEL_ERRORS)
async def explain(body: ExplainRequest, library: LibraryDependency, models: ModelWorkDependency) -> Explanation:
    asked = (body.words, body.dependent, body.governor)
    return await _on_words(body, library, models, lambda probe: probe.explain(*asked, **PoolingOptions.among(body)))


@router.post("/mask", summary="Whose attention moves when one word is masked", responses=_MODEL_ERRORS)
async def mask(body: MaskRequest, library: LibraryDependency, models: ModelWorkDependency) -> Masking:
    return await _on_words(body, library, models, lambda probe: probe.mask(body.words, body.word), passes=2)


async def _on_words(
    body: ScoresRequest | ExplainRequest | MaskRequest,
    library: Library,
    models: ModelWork,
    call: Callable[[Probe], Result],
    passes: int = 1,
) -> Result:
    sentence = cache(partial(from_words, body.words, library.settings))
    return await models.call(
        body, lambda: passes * len(sentence().words), lambda work: passes * work.of_scores(sentence()), call
    )


@router.post("/draw", summary="Given trees as SVG, LaTeX or CoNLL-U", response_class=Response, responses=_TREE_FORMATS)
def draw(body: DrawRequest, settings: SettingsDependency, format: TreeFormat = "svg") -> Response:
    refuse_many(1 + len(body.following), settings.max_sentences)
    given = [body, *body.following]
    trees = GivenTrees.of(given, body.sent_id, body.caption, settings, origin=body.origin, notes=body.notes)
    return exported(trees, format)
