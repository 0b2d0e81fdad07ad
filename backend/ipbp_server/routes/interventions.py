"""Changing a probe's model for one request. No other request sees the change."""

from functools import cache

from fastapi import APIRouter

from ipbp_core.corpus.given import from_words
from ipbp_core.corpus.sentence import Sentence
from ipbp_core.inference.given import Change, heads_off, pair_sentence, traced_sentences
from ipbp_core.model_record import ModelRecord
from ipbp_core.options import TraceOptions
from ipbp_core.results.interventions import Attribution, Intervention
from ipbp_core.results.trace import Trace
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
        lambda work: 2 * work.of_predictions(from_words(body.words, library.settings)),
        lambda probe: probe.intervene(body.words, off=body.off, cut=body.cut, heads=body.heads),
        intervenes=True,
    )


@router.post("/attribute", summary="A good sentence's margin over a bad one, and each head's share in it")
async def attribute(body: AttributeRequest, library: LibraryDependency, models: ModelWorkDependency) -> Attribution:
    passes = 2 if body.off else 1

    @cache
    def pair() -> list[str | Sentence]:
        return [pair_sentence(getattr(body, side), side, library.settings) for side in ("good", "bad")]

    def check() -> int:
        words = [len(x.split() if isinstance(x, str) else x.words) for x in pair()]
        model = library.probe(body.probe).record.model
        heads_off(model, body.off)
        return passes * sum(_scoring_work(each, model) for each in words)

    return await models.call(
        body,
        check,
        lambda work: passes * work.of_pair(*pair()),
        lambda probe: probe.attribute(body.good, body.bad, off=body.off),
        intervenes=True,
    )


@router.post("/trace", summary="Which head, at which word, reads which word, and how much of a margin that carries")
async def trace(body: TraceRequest, library: LibraryDependency, models: ModelWorkDependency) -> Trace:
    passes = 2 if body.off else 1

    @cache
    def pair() -> tuple[Sentence, Sentence]:
        languages = Languages(library.probe(body.probe).record.languages)
        return traced_sentences(body.good, body.bad, library.settings, languages)

    def check() -> int:
        heads_off(library.probe(body.probe).record.model, [(each.layer, each.head) for each in body.off])
        return passes * sum(len(each.words) for each in pair())

    return await models.call(
        body,
        check,
        lambda work: passes * work.of_trace(*pair()),
        lambda probe: probe.trace(body.good, body.bad, **TraceOptions.among(body)),
        intervenes=True,
    )


def _scoring_work(words: int, model: ModelRecord) -> int:
    """An encoder scores a sentence by running it once for each word."""
    return words if model.causal else words**2
