"""These are the REST API's schemas. `make api-types` generates this file, so do not edit it."""

from __future__ import annotations

from typing import Literal, NotRequired, TypedDict


class AccuracyRow(TypedDict):
    probe: Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"]
    condition: str
    relation: str
    set: Literal["real", "uncommon", "rws", "rlm", "rand"]
    acc_at_3: float | None
    interval: tuple[float, float] | None
    change: float | None
    change_interval: tuple[float, float] | None
    instances: int
    reason: str | None


class Agreement(TypedDict):
    condition: str
    rho: float | None
    interval: tuple[float, float] | None
    change: float | None
    change_interval: tuple[float, float] | None
    least: float | None
    most: float | None
    matrix: list[list[float | None]]


class Arc(TypedDict):
    form: str
    head: int
    deprel: str
    probability: NotRequired[float | None]


class Attachment(TypedDict):
    head: int
    deprel: str
    probability: float


class BaselineSettings(TypedDict):
    pieces: Literal["first", "last", "mean"]
    scores: Literal["raw", "centred"]
    subtypes: bool
    budget: int
    alpha: float
    decoder: Literal["eisner", "mst"]
    limit: int | None
    seed: int


class BaselinesOrder(TypedDict):
    pieces: NotRequired[Literal["first", "last", "mean"] | Literal["auto"]]
    scores: NotRequired[Literal["raw", "centred"] | Literal["auto"]]
    subtypes: NotRequired[bool]
    treebank: str | list[str]
    strict: NotRequired[bool]
    held_out: NotRequired[str | None]
    split: NotRequired[float | None]
    limit: NotRequired[int | None]
    seed: NotRequired[int]
    probe: NotRequired[str | None]
    model: NotRequired[str | None]
    kind: Literal["baselines"]
    budget: NotRequired[int | None]
    alpha: NotRequired[float]
    decoder: NotRequired[Literal["eisner", "mst"]]
    random_weights: NotRequired[bool]


class BodyAddTreebank(TypedDict):
    file: bytes


class BodyUploadProbe(TypedDict):
    file: bytes
    name: NotRequired[str | None]


class BudgetPoint(TypedDict):
    method: str
    budget: int
    uas: float
    las: float


class Claim(TypedDict):
    claim: str
    verdict: Literal["held", "failed", "not shown"]
    evidence: str


class ControlSettings(TypedDict):
    weight: float
    direction: Literal["to-governor", "from-governor"]
    forms: Literal["wordnet", "treebank"]
    grammar_checked: bool
    corpus: str
    mask_token: str
    limit: int | None
    seed: int


class ControlsOrder(TypedDict):
    treebank: str | list[str]
    strict: NotRequired[bool]
    held_out: NotRequired[str | None]
    split: NotRequired[float | None]
    limit: NotRequired[int | None]
    seed: NotRequired[int]
    probe: NotRequired[str | None]
    model: NotRequired[str | None]
    kind: Literal["controls"]
    relations: NotRequired[list[str]]
    coreference: NotRequired[str | None]
    weight: NotRequired[float]
    direction: NotRequired[Literal["to-governor", "from-governor"]]
    forms: NotRequired[Literal["auto", "wordnet", "treebank"]]
    treebank_samples: NotRequired[bool]


class ControlsRecord(TypedDict):
    random_weights_sentences: int


class Correlation(TypedDict):
    over: str
    labels: int
    pearson_r: NotRequired[float | None]
    pearson_p: NotRequired[float | None]
    pearson_interval: NotRequired[tuple[float, float] | None]
    spearman_rho: NotRequired[float | None]
    spearman_p: NotRequired[float | None]
    spearman_interval: NotRequired[tuple[float, float] | None]
    leave_one_out: NotRequired[tuple[float, float] | None]
    reason: NotRequired[str | None]


class Coverage(TypedDict):
    relation: str
    split: Literal["train", "held-out"]
    set: Literal["real", "uncommon", "rws", "rlm", "rand"]
    instances: int
    share: float
    chance: float | None


class Curve(TypedDict):
    name: str
    count: int
    likelihood: list[float] | None
    bandwidth: float | None
    reason: NotRequired[str | None]


class Density(TypedDict):
    layer: int
    head: int
    label: str
    grid: list[float]
    curves: list[Curve]
    posterior: list[float]
    prior: float
    overflows: int


class DepthPoint(TypedDict):
    label: str
    count: int
    rare: bool
    depth: float
    layer: float
    best_predicted: bool


class DepthProfile(TypedDict):
    depths: list[float]
    best: list[list[float]]


class DirectionPoint(TypedDict):
    label: str
    words: int
    ahead_share: float
    look_ahead: bool
    original: float
    transposed: float
    best_original: bool
    best_transposed: bool


class DrawRequest(TypedDict):
    words: list[Arc]
    marked: NotRequired[list[int]]
    caption: NotRequired[str]


class EvaluateOrder(TypedDict):
    treebank: str | list[str]
    strict: NotRequired[bool]
    kind: Literal["evaluate"]
    probe: str
    pooling: NotRequired[Literal["joint", "ipbp", "ipbp-mixed"]]
    decoder: NotRequired[Literal["eisner", "mst"]]


class ExplainRequest(TypedDict):
    probe: NotRequired[str]
    pooling: NotRequired[Literal["joint", "ipbp", "ipbp-mixed"]]
    budget: NotRequired[int | None]
    alpha: NotRequired[float | None]
    orientation: NotRequired[Literal["original", "transposed"] | None]
    words: list[str]
    dependent: int
    governor: int


class FitOrder(TypedDict):
    pieces: NotRequired[Literal["first", "last", "mean"] | Literal["auto"]]
    scores: NotRequired[Literal["raw", "centred"] | Literal["auto"]]
    subtypes: NotRequired[bool]
    treebank: str | list[str]
    strict: NotRequired[bool]
    held_out: NotRequired[str | None]
    split: NotRequired[float | None]
    limit: NotRequired[int | None]
    seed: NotRequired[int]
    kind: Literal["fit"]
    model: str
    name: NotRequired[str | None]
    controls: NotRequired[bool]
    control_limit: NotRequired[int | None]
    precision: NotRequired[Literal["auto", "float32", "bfloat16"] | None]
    language: NotRequired[str | None]
    licence: NotRequired[str | None]
    credit: NotRequired[str | None]


class FitSettings(TypedDict):
    pieces: Literal["first", "last", "mean"]
    scores: Literal["raw", "centred"]
    subtypes: bool
    precision: str
    limit: int | None
    seed: int
    budget: int


class HeadEffect(TypedDict):
    layer: int
    head: int
    effect: float


class HeadFigures(TypedDict):
    relation: str
    probe: Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"]
    train: dict[Literal["real", "uncommon", "rws", "rlm", "rand"], list[float]]
    slices: dict[str, dict[Literal["real", "uncommon", "rws", "rlm", "rand"], list[float]]]
    held_out: dict[Literal["real", "uncommon", "rws", "rlm", "rand"], list[float]]


class HeadImportance(TypedDict):
    method: str
    values: list[list[list[float]]]
    agreement: list[float | None]
    shared_top_five: list[int]
    mean_agreement: float | None


class HeadScores(TypedDict):
    layer: int
    head: int
    words: list[str]
    scores: list[list[float]]
    kind: Literal["raw", "centred"]
    causal: bool


class Job(TypedDict):
    id: str
    kind: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    request: FitOrder | EvaluateOrder | BaselinesOrder | ControlsOrder
    probe: str | None
    created: str
    finished: str | None
    stage: str | None
    progress: float
    seconds_left: float | None
    resumed_from: float | None
    crashes: int
    error: str | None
    warnings: list[str]
    has_result: bool


class JobList(TypedDict):
    jobs: list[Job]
    unreadable: dict[str, str]
    stalled: str | None


class LabelAccuracy(TypedDict):
    label: str | None
    words: tuple[int, int]
    uas: tuple[float, float]
    las: tuple[float | None, float | None]


class LabelRecord(TypedDict):
    name: str
    count: int
    rare: bool
    height: float


class MaskRequest(TypedDict):
    probe: NotRequired[str]
    words: list[str]
    word: int


class Masking(TypedDict):
    words: list[str]
    masked: int
    mask_token: str
    attention: list[list[list[float]]]
    norm: list[list[list[float]]] | None
    notes: list[str]


class MethodRow(TypedDict):
    method: str
    kind: Literal["baseline", "paper", "ours", "control", "variant"]
    uas: float
    las: float | None
    uas_interval: tuple[float, float] | None
    las_interval: tuple[float, float] | None
    uas_difference: float
    las_difference: float | None
    uas_difference_interval: tuple[float, float] | None
    las_difference_interval: tuple[float, float] | None
    uas_no_punct: float | None
    las_no_punct: float | None
    reason: str | None


class ModelRecord(TypedDict):
    name: str
    revision: str | None
    architecture: str
    layers: int
    heads: int
    causal: bool
    fingerprint: list[float]


class ModelState(TypedDict):
    state: Literal["loading", "ready", "failed"]
    message: NotRequired[str | None]


class MovedHead(TypedDict):
    label: str
    layer: int
    head: int
    first: float
    second: float
    difference: float
    standard_error: float
    beyond_noise: bool


class MutualInformation(TypedDict):
    probe: str
    measure: Literal["binary", "positive", "mixed", "beyond-position", "all"]
    normalized: bool
    unit: str
    labels: list[str]
    values: list[list[list[float | None]]]
    entropy: list[float]
    noise_floor: list[float | None] | None
    selected: list[list[list[int]]]
    selected_by: Literal["joint", "ipbp", "ipbp-mixed"]
    reasons: NotRequired[dict[str, str]]


class Overlap(TypedDict):
    probes: tuple[
        Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"],
        Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"],
    ]
    shared: list[float]


class ParseRequest(TypedDict):
    probe: NotRequired[str]
    pooling: NotRequired[Literal["joint", "ipbp", "ipbp-mixed"]]
    budget: NotRequired[int | None]
    alpha: NotRequired[float | None]
    orientation: NotRequired[Literal["original", "transposed"] | None]
    text: NotRequired[str | None]
    words: NotRequired[list[str] | None]
    split: NotRequired[Literal["auto", "spaces"]]
    decoder: NotRequired[Literal["eisner", "mst"]]


class ProbeRanking(TypedDict):
    probe: Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"]
    scores: list[float]
    real: list[float]
    control: list[float] | None
    order: list[int]
    uncontrolled_order: list[int]
    held_out: dict[Literal["real", "uncommon", "rws", "rlm", "rand"], float]
    uncontrolled_held_out: dict[Literal["real", "uncommon", "rws", "rlm", "rand"], float]
    slice_heads: dict[str, list[int]]


class ProbeSummary(TypedDict):
    id: str
    model: str
    layers: int
    heads: int
    treebank: str
    sentences: int
    bundled: bool
    studies: list[Literal["baselines", "controls"]]


class Problem(TypedDict):
    code: str
    message: str


class Ranking(TypedDict):
    relation: str
    controls: list[Literal["rws", "rlm", "rand"]]
    weight: float
    probes: list[ProbeRanking]
    agreement: list[list[float | None]]
    overlaps: list[Overlap]


class ReliabilityBin(TypedDict):
    words: int
    probability: float
    accuracy: float


class Remark(TypedDict):
    line: int | None
    message: str


class Robustness(TypedDict):
    condition: str
    rho: float | None
    interval: tuple[float, float] | None
    change: float | None
    change_interval: tuple[float, float] | None
    least: float | None
    most: float | None
    probe: Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"]
    layer_shares: list[float]


class Sample(TypedDict):
    relation: str
    set: Literal["real", "uncommon", "rws", "rlm", "rand"]
    words: list[str]
    governor: int
    dependent: int


class ScoredSentence(TypedDict):
    number: int
    place: str
    gold: list[Arc]
    predicted: list[Arc]
    wrong: list[int]
    matched: NotRequired[list[int]]


class ScoresRequest(TypedDict):
    probe: NotRequired[str]
    words: list[str]
    layer: int
    head: int


class Slice(TypedDict):
    name: str
    words: int
    uas: float
    las: float | None
    label_accuracy: float | None


class StoredTreebank(TypedDict):
    name: str
    sentences: int
    words: int
    documents: int
    skipped: int
    labels: dict[str, int]
    script: str | None
    has_coreference: bool
    warnings: list[Remark]
    errors: list[Remark]
    format_version: NotRequired[Literal[1]]
    id: str
    sha256: str
    licence: NotRequired[str | None]
    credit: NotRequired[str | None]
    language: NotRequired[str | None]


class StrongPair(TypedDict):
    sentence: int
    words: list[str]
    dependent: int
    governor: int
    label: str
    score: float


class Temperature(TypedDict):
    pooling: Literal["joint", "ipbp", "ipbp-mixed"]
    decoder: Literal["eisner", "mst"]
    value: float


class TreebankList(TypedDict):
    treebanks: list[StoredTreebank]
    unreadable: dict[str, str]


class TreebankRecord(TypedDict):
    name: str
    checksum: str
    sentences: int
    words: int
    skipped: int


class Word(TypedDict):
    id: int
    form: str
    head: int
    deprel: str
    probability: float
    pieces: list[str]
    runner_up: Attachment | None


class Accuracy(TypedDict):
    pooling: Literal["joint", "ipbp", "ipbp-mixed"] | None
    decoder: Literal["eisner", "mst"] | None
    control: NotRequired[Literal["next-word", "position", "random-weights"] | None]
    uas: float
    las: float | None
    uas_interval: tuple[float, float] | None
    las_interval: tuple[float, float] | None
    uas_no_punct: float | None
    las_no_punct: float | None
    words: int
    sentences: int
    calibration_error: NotRequired[float | None]
    reliability: NotRequired[list[ReliabilityBin]]
    by_label: list[Slice]
    by_length: list[Slice]
    confusion: NotRequired[dict[str, dict[str, int]]]
    reasons: NotRequired[dict[str, str]]


class ControlStudy(TypedDict):
    format_version: NotRequired[Literal[1]]
    study: NotRequired[Literal["controls"]]
    package_version: str
    model: ModelRecord
    train: TreebankRecord
    held_out: TreebankRecord
    coreference: TreebankRecord | None
    settings: ControlSettings
    relations: list[str]
    probes: list[Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"]]
    skipped: dict[str, str]
    notes: list[str]
    rows: list[AccuracyRow]
    agreement: list[Agreement]
    robustness: list[Robustness]
    coverage: list[Coverage]
    claims: list[Claim]
    samples: list[Sample]
    samples_from: Literal["treebank", "built-in"]
    heads: list[HeadFigures]


class Depth(TypedDict):
    points: list[DepthPoint]
    correlations: list[Correlation]


class Direction(TypedDict):
    points: list[DirectionPoint]
    look_ahead_original: int
    look_ahead_transposed: int
    advantage: float | None
    advantage_interval: tuple[float, float] | None
    reason: str | None


class ErrorBody(TypedDict):
    error: Problem


class Evaluation(TypedDict):
    probe: str
    budget: int | None
    alpha: float | None
    orientation: Literal["original", "transposed"] | None
    precision: NotRequired[str]
    pooling: Literal["joint", "ipbp", "ipbp-mixed"] | None
    decoder: Literal["eisner", "mst"] | None
    control: NotRequired[Literal["next-word", "position", "random-weights"] | None]
    uas: float
    las: float | None
    uas_interval: tuple[float, float] | None
    las_interval: tuple[float, float] | None
    uas_no_punct: float | None
    las_no_punct: float | None
    words: int
    sentences: int
    calibration_error: NotRequired[float | None]
    reliability: NotRequired[list[ReliabilityBin]]
    by_label: list[Slice]
    by_length: list[Slice]
    confusion: NotRequired[dict[str, dict[str, int]]]
    reasons: NotRequired[dict[str, str]]
    treebank: TreebankRecord
    controls: list[Accuracy]
    random_weights_sentences: int | None


class Explanation(TypedDict):
    dependent: int
    governor: int
    label: str
    pooling: Literal["joint", "ipbp", "ipbp-mixed"]
    score: float
    method: str
    heads: list[HeadEffect]


class Found(TypedDict):
    total: int
    sentences: list[ScoredSentence]


class HeadComparison(TypedDict):
    first: list[list[list[float]]]
    second: list[list[list[float]]]
    difference: list[list[list[float]]]
    standard_error: list[list[list[float]]]
    threshold: float
    beyond_noise: int
    moved: list[MovedHead]


class Health(TypedDict):
    status: Literal["ok"]
    version: str
    writes: Literal["open", "token", "off"]
    models: dict[str, ModelState]


class HeldOut(TypedDict):
    treebank: TreebankRecord
    from_training: bool
    scores: list[Accuracy]


class PairList(TypedDict):
    pairs: list[StrongPair]


class ParsedSentence(TypedDict):
    words: list[Word]
    right_to_left: bool


class ProbeDetail(TypedDict):
    format_version: int
    package_version: str
    model: ModelRecord
    treebank: TreebankRecord
    language: str | None
    script: str | None
    licence: str | None
    credit: str | None
    settings: FitSettings
    labels: list[LabelRecord]
    temperatures: list[Temperature]
    held_out: HeldOut | None
    controls: ControlsRecord | None
    id: str


class ProbeList(TypedDict):
    probes: list[ProbeSummary]
    unreadable: dict[str, str]


class BaselineStudy(TypedDict):
    format_version: NotRequired[Literal[1]]
    study: NotRequired[Literal["baselines"]]
    package_version: str
    model: ModelRecord
    train: TreebankRecord
    held_out: TreebankRecord
    settings: BaselineSettings
    rows: list[MethodRow]
    variants: list[MethodRow]
    budget_curve: list[BudgetPoint]
    classes: list[str]
    rare: list[str]
    importances: list[HeadImportance]
    direction: Direction
    depth: Depth
    claims: list[Claim]


class Comparison(TypedDict):
    first: str
    second: str
    measure: Literal["binary", "positive"]
    pooling: Literal["joint", "ipbp", "ipbp-mixed"]
    labels: list[str]
    heads: HeadComparison | None
    depth: tuple[DepthProfile, DepthProfile]
    accuracy: list[LabelAccuracy]
    notes: list[str]


class Parse(TypedDict):
    probe: str
    budget: int | None
    alpha: float | None
    orientation: Literal["original", "transposed"] | None
    precision: NotRequired[str]
    sentences: list[ParsedSentence]
    pooling: Literal["joint", "ipbp", "ipbp-mixed"]
    decoder: Literal["eisner", "mst"]
    notes: list[str]
