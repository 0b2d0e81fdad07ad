"""Changing a probe's model for one request. No other request sees the change."""

from fastapi import APIRouter

from ipbp_core.corpus.given_words import from_words
from ipbp_core.inference.interventions import Attribution, Change, Intervention, heads_off, pair_sentence
from ipbp_server.errors import documented
from ipbp_server.library import LibraryDependency
from ipbp_server.routes.model_work import ModelWorkDependency
from ipbp_server.schemas import AttributeRequest, InterveneRequest

router = APIRouter(tags=["sentences"], responses=documented(400, 404, 409, 413, 422, 503))


@router.post("/intervene", summary="Each word's log probability before and after heads are off or arcs are cut")
async def intervene(body: InterveneRequest, library: LibraryDependency, models: ModelWorkDependency) -> Intervention:
    def check() -> None:
        words = from_words(body.words, library.settings).words
        Change.read(library.probe(body.probe).record.model, len(words), body.off, body.cut, body.heads)

    return await models.run(
        body, check, lambda probe: probe.intervene(body.words, off=body.off, cut=body.cut, heads=body.heads)
    )


@router.post("/attribute", summary="A good sentence's margin over a bad one, and each head's share in it")
async def attribute(body: AttributeRequest, library: LibraryDependency, models: ModelWorkDependency) -> Attribution:
    def check() -> None:
        pair_sentence(body.good, "good", library.settings)
        pair_sentence(body.bad, "bad", library.settings)
        heads_off(library.probe(body.probe).record.model, body.off)

    return await models.run(body, check, lambda probe: probe.attribute(body.good, body.bad, off=body.off))
