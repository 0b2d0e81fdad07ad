"""Changing a probe's model for one request. No other request sees the change."""

from fastapi import APIRouter

from ipbp_core.corpus.given import from_words
from ipbp_core.inference.flows import Trace, traced_sentences
from ipbp_core.inference.interventions import Attribution, Change, Intervention, heads_off, pair_sentence
from ipbp_core.model_record import ModelRecord
from ipbp_core.options import TraceOptions
from ipbp_core.text.sentences import Languages
from ipbp_server.errors import documented
from ipbp_server.library import LibraryDependency
from ipbp_server.routes.model_work import ModelWorkDependency
from ipbp_server.schemas import AttributeRequest, InterveneRequest, TraceRequest

router = APIRouter(tags=["sentences"], responses=documented(400, 404, 409, 413, 422, 503))


@router.post("/intervene", summary="Each word's log probability before and after heads are off or arcs are cut")
async def intervene(body: InterveneRequest, library: LibraryDependency, models: ModelWorkDependency) -> Intervention:
    def check() -> int:
        words = len(from_words(body.words, library.settings).words)
        model = library.probe(body.probe).record.model
        Change.read(model, words, body.off, body.cut, body.heads)
        return 2 * _scoring_work(words, model)

    return await models.call(
        body,
        check,
        lambda probe: probe.intervene(body.words, off=body.off, cut=body.cut, heads=body.heads),
        intervenes=True,
    )


@router.post("/attribute", summary="A good sentence's margin over a bad one, and each head's share in it")
async def attribute(body: AttributeRequest, library: LibraryDependency, models: ModelWorkDependency) -> Attribution:
    def check() -> int:
        pair = (pair_sentence(body.good, "good", library.settings), pair_sentence(body.bad, "bad", library.settings))
        model = library.probe(body.probe).record.model
        passes = 2 if heads_off(model, body.off) else 1
        return passes * sum(_scoring_work(len(x.split() if isinstance(x, str) else x.words), model) for x in pair)

    return await models.call(
        body, check, lambda probe: probe.attribute(body.good, body.bad, off=body.off), intervenes=True
    )


@router.post("/trace", summary="Which head, at which word, reads which word, and how much of a margin that carries")
async def trace(body: TraceRequest, library: LibraryDependency, models: ModelWorkDependency) -> Trace:
    def check() -> int:
        probe = library.probe(body.probe)
        heads_off(probe.record.model, [(each.layer, each.head) for each in body.off])
        pair = traced_sentences(body.good, body.bad, library.settings, Languages(probe.record.languages))
        return (2 if body.off else 1) * sum(len(each.words) for each in pair)

    return await models.call(
        body, check, lambda probe: probe.trace(body.good, body.bad, **TraceOptions.among(body)), intervenes=True
    )


def _scoring_work(words: int, model: ModelRecord) -> int:
    """An encoder scores a sentence by running it once for each word."""
    return words if model.causal else words**2
