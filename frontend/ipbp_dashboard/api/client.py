"""The pages read the REST API through this client, whose results have the generated types."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

import httpx

from ipbp_dashboard.api.leaving import hang_up_on_leaving
from ipbp_dashboard.api.types import (
    Answer,
    Arc,
    AskRequest,
    BaselineStudy,
    Comparison,
    ControlStudy,
    Density,
    Depth,
    Evaluation,
    ExplainRequest,
    Explanation,
    Found,
    HeadCourse,
    HeadProfile,
    HeadScores,
    Health,
    InterveneRequest,
    Intervention,
    JobList,
    MadePairs,
    MakePairsRequest,
    Masking,
    MaskRequest,
    MultiwordToken,
    MutualInformation,
    Overview,
    PairFileList,
    PairList,
    PairsStudy,
    Parse,
    ParseRequest,
    Preview,
    ProbeDetail,
    ProbeList,
    Ranking,
    ReadAgainstUsed,
    ReadRequest,
    ScoresRequest,
    ScoreStudy,
    StepInformation,
    SufficientStudy,
    Sweep,
    SweepList,
    TextList,
    Trace,
    TraceRequest,
    TreebankList,
    UseStudy,
    Word,
)

Schema = dict[str, Any]
"""This is a JSON Schema in which every reference has been replaced by what it refers to."""

_OWN_PATH = re.compile(r"(?:/(?!\.\.(?:/|$))[^/\x00-\x1f\x7f]+)+")


class ApiError(Exception):
    """Its message is fit to show."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NoAnswerError(Exception):
    """The API cannot be reached. No page catches this, because the browser waits for the API and asks again."""


def probe_path(probe: str, resource: str = "") -> str:
    return f"/probes/{quote(probe, safe='')}/{resource}".rstrip("/")


def job_path(job: str, resource: str) -> str:
    return f"/jobs/{quote(job, safe='')}/{resource}"


def sweep_path(sweep: str, resource: str = "") -> str:
    return f"/sweeps/{quote(sweep, safe='')}/{resource}".rstrip("/")


def study_path(kind: str, probe: str, job: str | None) -> str:
    """A study is the result of a job, if one is named, and otherwise the one attached to the probe."""
    return job_path(job, "result") if job else probe_path(probe, kind)


def connection_options(kept_open: int = 20) -> dict[str, Any]:
    """Reads never time out, since a first parse waits for a download. The API is ours, and bounds its own load."""
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=kept_open, keepalive_expiry=2)
    return {"timeout": httpx.Timeout(60, read=None), "limits": limits, "trust_env": False}


def no_answer(error: Exception) -> str:
    return f"The IPBP service does not answer ({str(error) or type(error).__name__}). Check that it is running."


def _resolved(schema: Any, named: Mapping[str, Schema]) -> Any:
    if isinstance(schema, list):
        return [_resolved(each, named) for each in schema]
    if not isinstance(schema, dict):
        return schema
    referred = named[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else {}
    return {key: _resolved(value, named) for key, value in (referred | schema).items() if key != "$ref"}


class Api:
    """It only reads. Changes go from the browser to the API, with the user's own token."""

    def __init__(self, root: str) -> None:
        self._http = httpx.Client(base_url=root, **connection_options())
        self._posting = httpx.Client(base_url=root, **connection_options(kept_open=0))
        self._sweeps_of_jobs: dict[str, str] = {}

    def health(self) -> Health:
        health: Health = self.get("/health")
        return health

    def probes(self) -> ProbeList:
        listing: ProbeList = self.get("/probes")
        return listing

    def probe(self, probe: str) -> ProbeDetail:
        record: ProbeDetail = self.get(probe_path(probe))
        return record

    def mutual_information(
        self, probe: str, measure: str, *, normalized: bool, orientation: str | None, treebank: str | None = None
    ) -> MutualInformation:
        mi: MutualInformation = self.get(
            probe_path(probe, "mi"), measure=measure, normalized=normalized, orientation=orientation, treebank=treebank
        )
        return mi

    def overview(self, probe: str, measure: str, orientation: str | None, treebank: str | None) -> Overview:
        overview: Overview = self.get(
            probe_path(probe, "overview"), measure=measure, orientation=orientation, treebank=treebank
        )
        return overview

    def density(self, probe: str, layer: int, head: int, label: str, orientation: str | None) -> Density:
        density: Density = self.get(
            probe_path(probe, "density"), layer=layer, head=head, label=label, orientation=orientation
        )
        return density

    def head(self, probe: str, layer: int, head: int, orientation: str | None, treebank: str | None) -> HeadProfile:
        path = probe_path(probe, f"heads/{layer:d}/{head:d}")
        profile: HeadProfile = self.get(path, orientation=orientation, treebank=treebank)
        return profile

    def depth(self, probe: str, orientation: str | None) -> Depth:
        depth: Depth = self.get(probe_path(probe, "depth"), orientation=orientation)
        return depth

    def compare(self, probes: list[str], measure: str, pooling: str | None, orientation: str | None) -> Comparison:
        comparison: Comparison = self.get(
            "/compare", probe=probes, measure=measure, pooling=pooling, orientation=orientation
        )
        return comparison

    def baseline_study(self, probe: str, job: str | None) -> BaselineStudy:
        study: BaselineStudy = self._study("baselines", probe, job)
        return study

    def control_study(self, probe: str, job: str | None) -> ControlStudy:
        study: ControlStudy = self._study("controls", probe, job)
        return study

    def control_ranking(
        self, probe: str, job: str | None, relation: str, controls: Sequence[str], weight: float
    ) -> Ranking:
        path = f"{study_path('controls', probe, job)}/ranking"
        ranking: Ranking = self.get(path, relation=relation, control=controls or "none", weight=weight)
        return ranking

    def use_study(self, probe: str, job: str | None) -> UseStudy:
        study: UseStudy = self._study("use", probe, job)
        return study

    def read_against_used(self, probe: str, job: str | None, orientation: str | None) -> ReadAgainstUsed:
        path = f"{study_path('use', probe, job)}/comparison"
        comparison: ReadAgainstUsed = self.get(path, probe=probe if job else None, orientation=orientation)
        return comparison

    def score_study(self, probe: str, job: str | None) -> ScoreStudy:
        study: ScoreStudy = self._study("score", probe, job)
        return study

    def pairs_study(self, probe: str, job: str | None) -> PairsStudy:
        study: PairsStudy = self._study("pairs", probe, job)
        return study

    def sufficient_study(self, probe: str, job: str | None) -> SufficientStudy:
        study: SufficientStudy = self._study("sufficient", probe, job)
        return study

    def sweeps(self) -> SweepList:
        listing: SweepList = self.get("/sweeps")
        return listing

    def sweep(self, sweep: str) -> Sweep:
        found: Sweep = self.get(sweep_path(sweep))
        return found

    def sweep_of_job(self, job: str) -> str:
        """This is the sweep's id. A later job may have added to that sweep."""
        if job not in self._sweeps_of_jobs:
            result = self.get(job_path(job, "result"))
            if "courses" not in result:
                raise ApiError(f"The job {job} is not a sweep.", 404)
            self._sweeps_of_jobs[job] = str(result["id"])
        return self._sweeps_of_jobs[job]

    def sweep_information(self, sweep: str, step: int, measure: str, orientation: str | None) -> StepInformation:
        table: StepInformation = self.get(sweep_path(sweep, "mi"), step=step, measure=measure, orientation=orientation)
        return table

    def sweep_head(self, sweep: str, layer: int, head: int, measure: str, orientation: str | None) -> HeadCourse:
        path = sweep_path(sweep, f"heads/{layer:d}/{head:d}")
        course: HeadCourse = self.get(path, measure=measure, orientation=orientation)
        return course

    def intervene(self, request: InterveneRequest) -> Intervention:
        intervention: Intervention = self._post("/intervene", request).json()
        return intervention

    def trace(self, request: TraceRequest) -> Trace:
        trace: Trace = self._post("/trace", request).json()
        return trace

    def parse(self, request: ParseRequest) -> Parse:
        parse: Parse = self._post("/parse", request).json()
        return parse

    def explain(self, request: ExplainRequest) -> Explanation:
        explanation: Explanation = self._post("/explain", request).json()
        return explanation

    def head_scores(self, request: ScoresRequest) -> HeadScores:
        scores: HeadScores = self._post("/scores", request).json()
        return scores

    def mask(self, request: MaskRequest) -> Masking:
        masking: Masking = self._post("/mask", request).json()
        return masking

    def draw(self, words: list[Arc] | list[Word], marked: list[int], tokens: list[MultiwordToken]) -> str:
        return self._post("/draw", {"words": words, "marked": marked, "multiword_tokens": tokens}).text

    def as_written(self, words: list[Word], tokens: list[MultiwordToken], no_space_after: list[int]) -> str:
        """This is a parsed sentence as CoNLL-U, which keeps both its words and its spacing."""
        arcs = [{name: word.get(name) for name in ("form", "head", "deprel")} for word in words]
        body = {"words": arcs, "multiword_tokens": tokens, "no_space_after": no_space_after}
        return self._post("/draw?format=conllu", body).text

    def draw_steps(self, request: ReadRequest) -> str:
        return self._post("/read?format=svg", request).text

    def matches(self, request: AskRequest, page: int) -> Preview:
        preview: Preview = self._post(f"/matches?page={page:d}", request).json()
        return preview

    def ask(self, request: AskRequest) -> Answer:
        """It starts no job, since only the browser has the user's token."""
        answer: Answer = self._post("/ask?start=false", request).json()
        return answer

    def treebanks(self) -> TreebankList:
        listing: TreebankList = self.get("/treebanks")
        return listing

    def texts(self) -> TextList:
        listing: TextList = self.get("/texts")
        return listing

    def pair_files(self) -> PairFileList:
        listing: PairFileList = self.get("/pairs")
        return listing

    def make_pairs(self, request: MakePairsRequest) -> MadePairs:
        made: MadePairs = self._post("/pairs/make", request).json()
        return made

    def jobs(self, *kinds: str, probe: str | None = None, limit: int | None = None) -> JobList:
        listing: JobList = self.get("/jobs", kind=kinds or None, probe=probe, limit=limit)
        return listing

    def job_kinds(self) -> dict[str, Schema]:
        """Each kind of job maps to the schema of its order, from the OpenAPI document."""
        document = self.get("/openapi.json")
        body = document["paths"]["/api/v1/jobs"]["post"]["requestBody"]["content"]["application/json"]["schema"]
        named = document["components"]["schemas"]
        return {kind: _resolved({"$ref": each}, named) for kind, each in body["discriminator"]["mapping"].items()}

    def evaluation(self, job: str) -> Evaluation:
        evaluation: Evaluation = self.get(job_path(job, "result"))
        return evaluation

    def job_sentences(self, job: str, filters: Mapping[str, str | int], offset: int, limit: int) -> Found:
        found: Found = self.get(job_path(job, "sentences"), offset=offset, limit=limit, **filters)
        return found

    def job_pairs(self, job: str, layer: int, head: int, label: str | None, orientation: str | None) -> PairList:
        pairs: PairList = self.get(job_path(job, "pairs"), layer=layer, head=head, label=label, orientation=orientation)
        return pairs

    def get(self, path: str, **parameters: Any) -> Any:
        """The result is untyped, so a page calls a method above instead. A parameter that is None is not sent."""
        given = {name: value for name, value in parameters.items() if value is not None}
        return self._send(self._http, "GET", path, params=given).json()

    def _study(self, kind: str, probe: str, job: str | None) -> Any:
        study = self.get(study_path(kind, probe, job))
        if study.get("study") != kind:
            raise ApiError(f"The job {job} is not a study of {kind}.", 404)
        return study

    def _post(self, path: str, body: Mapping[str, object]) -> httpx.Response:
        # ASCII escapes carry even a lone surrogate to the API, which explains what is wrong with it.
        options = {"headers": {"Content-Type": "application/json"}, "extensions": {"trace": hang_up_on_leaving}}
        return self._send(self._posting, "POST", path, content=json.dumps(body), **options)

    def _send(self, client: httpx.Client, method: str, path: str, **options: Any) -> httpx.Response:
        if not _OWN_PATH.fullmatch(path):  # a path can come from the browser, and httpx would follow a whole address
            raise ApiError("The IPBP service has nothing at this address.", 404)
        try:
            response = client.request(method, path, **options)
        except httpx.HTTPError as error:
            raise NoAnswerError(no_answer(error)) from error
        if response.is_success:
            return response
        try:
            message = response.json()["error"]["message"]
        except (ValueError, KeyError, TypeError):
            message = f"The IPBP service answered with status {response.status_code}."
        raise ApiError(message, response.status_code)
