"""What a probe reads from a user's sentences. The first request for a probe waits for its model."""

from fastapi import APIRouter, Response

from ipbp_core.controls.masking import Masking
from ipbp_core.corpus.sentence import is_right_to_left, refuse_long, tree_defect
from ipbp_core.corpus.splitting import sentences_of
from ipbp_core.drawing import draw_tree, to_svg
from ipbp_core.errors import InputError, LimitError
from ipbp_core.parses import Parse
from ipbp_core.results import Explanation, HeadScores
from ipbp_server.errors import documented
from ipbp_server.library import LibraryDependency
from ipbp_server.schemas import DrawRequest, ExplainRequest, MaskRequest, ParseRequest, ScoresRequest
from ipbp_server.settings import ServerSettings

router = APIRouter(tags=["sentences"], responses=documented(400, 413, 422))
_MODEL_ERRORS = documented(404, 409, 503)
_SVG = "image/svg+xml"


def _check(text: str | list[str], settings: ServerSettings) -> None:
    sentences = sentences_of(text)
    if len(sentences) > settings.max_sentences:
        raise LimitError(
            f"The text has {len(sentences):,} sentences, and one request may have {settings.max_sentences:,} "
            "(IPBP_MAX_SENTENCES). Send it in parts."
        )
    refuse_long(sentences, settings.too_many_words)


@router.post("/parse", summary="The labelled tree of each sentence", responses=_MODEL_ERRORS)
async def parse(body: ParseRequest, library: LibraryDependency) -> Parse:
    text = body.words if body.words is not None else body.text or ""
    return await library.run(
        body.probe,
        lambda: _check(text, library.settings),
        lambda probe: probe.parse(text, decoder=body.decoder, **body.method),
    )


@router.post("/scores", summary="One head's word-by-word scores for a sentence", responses=_MODEL_ERRORS)
async def scores(body: ScoresRequest, library: LibraryDependency) -> HeadScores:
    return await library.run(
        body.probe,
        lambda: _check(body.words, library.settings),
        lambda probe: probe.head_scores(body.words, body.layer, body.head),
    )


@router.post("/explain", summary="The heads for and against one arc", responses=_MODEL_ERRORS)
async def explain(body: ExplainRequest, library: LibraryDependency) -> Explanation:
    return await library.run(
        body.probe,
        lambda: _check(body.words, library.settings),
        lambda probe: probe.explain(body.words, body.dependent, body.governor, **body.method),
    )


@router.post("/mask", summary="Whose attention moves when one word is masked", responses=_MODEL_ERRORS)
async def mask(body: MaskRequest, library: LibraryDependency) -> Masking:
    return await library.run(
        body.probe, lambda: _check(body.words, library.settings), lambda probe: probe.mask(body.words, body.word)
    )


@router.post(
    "/draw",
    summary="One tree as SVG",
    response_class=Response,
    responses={200: {"content": {_SVG: {"schema": {"type": "string"}}}}},
)
def draw(body: DrawRequest, library: LibraryDependency) -> Response:
    forms = [word.form for word in body.words]
    _check(forms, library.settings)
    if defect := tree_defect([word.head for word in body.words]):
        raise InputError(f"These words are not a tree: {defect}.")
    drawing = draw_tree(body.words, right_to_left=is_right_to_left(forms), marked=body.marked)
    return Response(to_svg([drawing]), media_type=_SVG)
