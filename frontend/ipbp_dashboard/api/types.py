"""These are the REST API's schemas. `make api-types` generates this file, so do not edit it."""

from __future__ import annotations

from typing import Any, Literal, NotRequired, TypedDict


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
    label_probability: NotRequired[float | None]
    upos: NotRequired[str | None]
    subtype: NotRequired[str | None]


class Attachment(TypedDict):
    head: int
    deprel: str
    probability: float | None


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
    treebank: str | list[str]
    strict: NotRequired[bool]
    seed: NotRequired[int]
    limit: NotRequired[int | None]
    held_out: NotRequired[str | list[str] | None]
    split: NotRequired[float | None]
    pieces: NotRequired[Literal["first", "last", "mean", "auto"]]
    scores: NotRequired[Literal["raw", "centred", "auto"]]
    subtypes: NotRequired[bool]
    budget: NotRequired[int | None]
    alpha: NotRequired[float | None]
    decoder: NotRequired[Literal["eisner", "mst"]]
    random_weights: NotRequired[bool]
    tokenizer: NotRequired[str | None]
    base: NotRequired[str | None]
    as_built_in: NotRequired[bool]
    model: NotRequired[str | None]
    revision: NotRequired[str | None]
    kind: Literal["baselines"]
    probe: NotRequired[str | None]
    replace: NotRequired[bool]


class BodyAddPairFile(TypedDict):
    file: bytes
    good: NotRequired[str | None]
    bad: NotRequired[str | None]


class BodyAddText(TypedDict):
    file: bytes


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


class Cell(TypedDict):
    label: str
    layer: int
    head: int


class CheckedCell(TypedDict):
    label: str
    layer: int
    head: int
    estimate: float
    exact: float
    exact_interval: tuple[float, float] | None


class Claim(TypedDict):
    claim: str
    verdict: Literal["held", "failed", "not shown"]
    evidence: str


class ComparedAccuracy(TypedDict):
    uas: float
    uas_interval: tuple[float, float] | None
    las: float | None
    las_interval: tuple[float, float] | None
    sentences: int


class Construction(TypedDict):
    pattern: str
    scored: list[str]
    words: int
    sentences: int
    uas: float
    las: float
    uas_interval: tuple[float, float] | None
    las_interval: tuple[float, float] | None
    elsewhere_uas: float | None
    elsewhere_las: float | None
    summary: str
    notes: list[str]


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
    seed: NotRequired[int]
    limit: NotRequired[int | None]
    held_out: NotRequired[str | list[str] | None]
    split: NotRequired[float | None]
    relations: NotRequired[list[str]]
    coreference: NotRequired[str | list[str] | None]
    weight: NotRequired[float]
    direction: NotRequired[Literal["to-governor", "from-governor"]]
    forms: NotRequired[Literal["auto", "wordnet", "treebank"]]
    treebank_samples: NotRequired[bool]
    tokenizer: NotRequired[str | None]
    base: NotRequired[str | None]
    as_built_in: NotRequired[bool]
    model: NotRequired[str | None]
    revision: NotRequired[str | None]
    kind: Literal["controls"]
    probe: NotRequired[str | None]
    replace: NotRequired[bool]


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


class CurvePoint(TypedDict):
    uas: float
    uas_interval: tuple[float, float] | None
    las: float
    las_interval: tuple[float, float] | None
    k: int
    ranking: Literal["greedy", "mi", "random"]
    uas_against_mi: NotRequired[float | None]
    uas_against_mi_interval: NotRequired[tuple[float, float] | None]
    draws_interval: NotRequired[tuple[float, float] | None]


class Density(TypedDict):
    layer: int
    head: int
    label: str
    orientation: Literal["original", "transposed", "visible"]
    grid: list[float]
    curves: list[Curve]
    posterior: list[float]
    prior: float
    overflows: int
    rare: bool
    notes: NotRequired[list[str]]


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


class FetchRequest(TypedDict):
    name: str
    release: NotRequired[str]
    licence: NotRequired[str | None]


class FitOrder(TypedDict):
    tokenizer: NotRequired[str | None]
    base: NotRequired[str | None]
    as_built_in: NotRequired[bool]
    model: str
    revision: NotRequired[str | None]
    treebank: str | list[str]
    strict: NotRequired[bool]
    seed: NotRequired[int]
    limit: NotRequired[int | None]
    held_out: NotRequired[str | list[str] | None]
    split: NotRequired[float | None]
    pieces: NotRequired[Literal["first", "last", "mean", "auto"]]
    scores: NotRequired[Literal["raw", "centred", "auto"]]
    subtypes: NotRequired[bool]
    precision: NotRequired[Literal["auto", "float32", "bfloat16"] | None]
    controls: NotRequired[bool | None]
    control_limit: NotRequired[int | None]
    words_each: NotRequired[int | None]
    language: NotRequired[str | None]
    licence: NotRequired[str | None]
    credit: NotRequired[str | None]
    kind: Literal["fit"]
    name: NotRequired[str | None]


class FitSettings(TypedDict):
    pieces: Literal["first", "last", "mean"]
    scores: Literal["raw", "centred"]
    subtypes: bool
    precision: str
    limit: int | None
    seed: int
    budget: int
    words_each: NotRequired[int | None]
    spaces_in_words: NotRequired[bool]
    ignores_mask: NotRequired[bool]


class Flow(TypedDict):
    layer: int
    head: int
    query: int
    key: int
    value: float


class FlowCheck(TypedDict):
    k: int
    accuracy: float
    accuracy_change_interval: tuple[float, float] | None
    margin: float
    random_accuracy: float
    random_accuracy_change_interval: tuple[float, float] | None
    random_margin: float


class FlowId(TypedDict):
    layer: int
    head: int
    query: int
    key: int


class HeadCourse(TypedDict):
    sweep: str
    layer: int
    head: int
    measure: Literal["binary", "matched", "beyond-position"]
    orientation: Literal["either", "original", "transposed", "visible"]
    labels: list[str]
    steps: list[int]
    values: list[list[float]]
    errors: list[list[float]] | None
    directions: list[list[Literal["original", "transposed"]]] | None
    notes: NotRequired[list[str]]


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


class HeadLabel(TypedDict):
    label: str
    share: float
    interval: tuple[float, float] | None
    direction: Literal["original", "transposed"] | None
    bits: float
    rank: int
    tied: bool | None
    best_share: float
    noise_floor: float | None
    hidden_share: float | None
    coverage: float | None
    caveat: Literal["uncommon", "rare", "root", "no-arc", "noise"] | None


class HeadUse(TypedDict):
    label: str
    value: float
    matched: float | None
    rank: int
    common: bool


class Job(TypedDict):
    id: str
    kind: str
    state: Literal["queued", "running", "done", "failed", "cancelled"]
    request: dict[str, Any]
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
    words: list[int]
    uas: list[float]
    las: list[float | None]


class LabelCourse(TypedDict):
    label: str
    measure: Literal["binary", "matched", "beyond-position"]
    orientation: Literal["either", "original", "transposed", "visible"]
    bits: list[float]
    errors: NotRequired[list[float] | None]
    heads: list[tuple[int, int]]
    directions: NotRequired[list[Literal["original", "transposed"]] | None]
    coverage: NotRequired[float | None]
    noise_floor: list[float | None]
    half_step: int | None


class LabelRecord(TypedDict):
    name: str
    count: int
    rare: bool
    height: float


class LabelUse(TypedDict):
    label: str
    common: bool
    rho: float | None
    most_readable: list[tuple[int, int]]
    directions: list[Literal["original", "transposed"]] | None
    most_used: list[tuple[int, int]]
    summary: str


class LayerPoint(TypedDict):
    uas: float
    uas_interval: tuple[float, float] | None
    las: float
    las_interval: tuple[float, float] | None
    layer: int
    span: Literal["alone", "up-to"]
    k: int


class ListedSweep(TypedDict):
    id: str
    subject: str
    treebank: str
    checkpoints: int
    bundled: bool


class LoneHead(TypedDict):
    layer: int
    head: int
    orientation: Literal["original", "transposed", "visible"]
    probability: float
    prior: float


class MadePair(TypedDict):
    good: str
    bad: str
    form: str
    new_form: str
    value: str
    new_value: str
    agrees_with: str | None
    place: str


class MadePairs(TypedDict):
    name: str
    treebank: str
    pattern: str
    change: str
    agrees_with: str | None
    feature: str
    label: str | None
    matches: int
    made: int
    dropped: dict[str, int]
    pairs: list[MadePair]
    summary: str
    notes: list[str]


class MakePairsRequest(TypedDict):
    treebank: str | list[str]
    strict: NotRequired[bool]
    seed: NotRequired[int]
    agreement: NotRequired[Literal["subject-verb", "determiner-noun", "adjective-noun"] | None]
    pattern: NotRequired[str | None]
    change: NotRequired[str | None]
    agrees_with: NotRequired[str | None]
    feature: NotRequired[str]
    max_words: NotRequired[int | None]
    limit: NotRequired[int | None]


class MethodRow(TypedDict):
    method: str
    kind: Literal["baseline", "paper", "ours", "rival", "control", "variant"]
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
    uuas: NotRequired[float | None]
    uuas_interval: NotRequired[tuple[float, float] | None]
    uuas_difference: NotRequired[float | None]
    uuas_difference_interval: NotRequired[tuple[float, float] | None]
    note: NotRequired[str | None]


class MinimalPair(TypedDict):
    good: str
    bad: str
    place: NotRequired[str]


class ModelChoice(TypedDict):
    tokenizer: NotRequired[str | None]
    base: NotRequired[str | None]
    as_built_in: NotRequired[bool]
    model: str
    revision: NotRequired[str | None]


class ModelPlace(TypedDict):
    name: str
    revision: str | None


class ModelState(TypedDict):
    state: Literal["loading", "ready", "failed"]
    message: NotRequired[str | None]


class MovedHead(TypedDict):
    label: str
    layer: int
    head: int
    direction: Literal["original", "transposed"] | None
    first: float
    second: float
    difference: float
    standard_error: float | None
    beyond_noise: bool | None


class Mover(TypedDict):
    word: int
    mean: float
    head: tuple[int, int]
    most: float


class MultiwordToken(TypedDict):
    first: int
    last: int
    form: str


class OffsetShare(TypedDict):
    share: float
    even: float
    offset: int


class Overlap(TypedDict):
    probes: tuple[
        Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"],
        Literal["attention", "norm", "leave-one-out", "leave-one-out-norm", "mi"],
    ]
    shared: list[float]


class PairFile(TypedDict):
    format_version: NotRequired[Literal[1]]
    id: str
    name: str
    pairs: int
    skipped: int
    checksum: str
    notes: NotRequired[list[str]]


class PairFileList(TypedDict):
    pair_files: list[PairFile]
    unreadable: dict[str, str]


class PairsOrder(TypedDict):
    seed: NotRequired[int]
    pairs: str | list[str]
    strict: NotRequired[bool]
    orientation: NotRequired[Literal["either", "original", "transposed", "visible"] | None]
    label: NotRequired[str | list[str]]
    limit: NotRequired[int | None]
    sizes: NotRequired[list[int]]
    kind: Literal["pairs"]
    probe: str
    replace: NotRequired[bool]


class PairsScore(TypedDict):
    name: str
    pairs: int
    accuracy: float
    accuracy_interval: tuple[float, float] | None


class PairsSettings(TypedDict):
    orientation: Literal["either", "original", "transposed", "visible"]
    means: NotRequired[Literal["treebank", "samples", "pairs"]]
    limit: int | None
    seed: int


class ParseOrder(TypedDict):
    split: NotRequired[Literal["auto", "lines", "spaces"]]
    language: NotRequired[str | None]
    pooling: NotRequired[Literal["refined", "joint", "ipbp", "ipbp-mixed"] | None]
    budget: NotRequired[int | None]
    alpha: NotRequired[float | None]
    orientation: NotRequired[Literal["original", "transposed", "visible"] | None]
    heads: NotRequired[str | list[str | tuple[int, int]] | None]
    layers: NotRequired[str | list[int | str] | None]
    decoder: NotRequired[Literal["eisner", "mst"]]
    kind: Literal["parse"]
    probe: str
    text: str


class ParseRequest(TypedDict):
    pooling: NotRequired[Literal["refined", "joint", "ipbp", "ipbp-mixed"] | None]
    budget: NotRequired[int | None]
    alpha: NotRequired[float | None]
    orientation: NotRequired[Literal["original", "transposed", "visible"] | None]
    heads: NotRequired[str | list[str | tuple[int, int]] | None]
    layers: NotRequired[str | list[int | str] | None]
    decoder: NotRequired[Literal["eisner", "mst"]]
    split: NotRequired[Literal["auto", "lines", "spaces"]]
    language: NotRequired[str | None]
    probe: NotRequired[str]
    apply_to: NotRequired[ModelChoice | None]
    text: NotRequired[str | None]
    words: NotRequired[list[str] | None]
    sentences: NotRequired[list[list[str]] | None]


class PartOfSpeechShare(TypedDict):
    share: float
    even: float
    tag: str


class PathFlow(TypedDict):
    layer: int
    head: int
    query: list[str]
    key: list[str]
    value: float
    share: float
    sentence: str


class PathFlows(TypedDict):
    ranked_on: int
    scored_on: int
    accuracy: float
    margin: float
    best: list[PathFlow]
    checks: list[FlowCheck]
    summary: str


class PrefixArc(TypedDict):
    head: int | None
    deprel: str
    probability: float
    revised: bool


class PrefixSettings(TypedDict):
    pieces: Literal["first", "last", "mean"]
    centred: bool
    precision: str
    temperature: float
    control_sentences: int | None
    limit: int | None
    seed: int


class PrefixesOrder(TypedDict):
    treebank: str | list[str]
    strict: NotRequired[bool]
    seed: NotRequired[int]
    limit: NotRequired[int | None]
    held_out: NotRequired[str | list[str] | None]
    split: NotRequired[float | None]
    precision: NotRequired[Literal["auto", "float32", "bfloat16"] | None]
    controls: NotRequired[bool]
    control_limit: NotRequired[int]
    tokenizer: NotRequired[str | None]
    base: NotRequired[str | None]
    as_built_in: NotRequired[bool]
    model: NotRequired[str | None]
    revision: NotRequired[str | None]
    kind: Literal["prefixes"]
    probe: NotRequired[str | None]
    replace: NotRequired[bool]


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
    studies: list[str]
    languages: NotRequired[list[str]]


class Problem(TypedDict):
    code: str
    message: str


class RankedHead(TypedDict):
    layer: int
    head: int
    rank_beside: int | None
    value: NotRequired[float | None]
    interval: NotRequired[tuple[float, float] | None]
    tied: NotRequired[bool | None]
    direction: NotRequired[Literal["original", "transposed"] | None]


class Ranking(TypedDict):
    relation: str
    controls: list[Literal["rws", "rlm", "rand"]]
    weight: float
    heads: int
    layer_numbers: list[int]
    probes: list[ProbeRanking]
    agreement: list[list[float | None]]
    overlaps: list[Overlap]


class ReadAgainstUsed(TypedDict):
    probe: str
    orientation: Literal["either", "original", "transposed", "visible"]
    labels: list[LabelUse]
    median_rho: float | None
    median_rho_commonest: float | None
    summary: str
    notes: NotRequired[list[str]]


class ReadRequest(TypedDict):
    split: NotRequired[Literal["auto", "lines", "spaces"]]
    language: NotRequired[str | None]
    probe: NotRequired[str]
    apply_to: NotRequired[ModelChoice | None]
    text: NotRequired[str | None]
    words: NotRequired[list[str] | None]
    sentences: NotRequired[list[list[str]] | None]


class ReadWord(TypedDict):
    id: int
    form: str
    surprisal: float
    pieces: int
    moved: float | None


class ReferencePoint(TypedDict):
    uas: float
    uas_interval: tuple[float, float] | None
    las: float
    las_interval: tuple[float, float] | None
    name: Literal["all-heads", "whole-probe", "position"]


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


class ScoreOrder(TypedDict):
    seed: NotRequired[int]
    pairs: str | list[str]
    strict: NotRequired[bool]
    precision: NotRequired[Literal["auto", "float32", "bfloat16"] | None]
    limit: NotRequired[int | None]
    tokenizer: NotRequired[str | None]
    base: NotRequired[str | None]
    as_built_in: NotRequired[bool]
    model: NotRequired[str | None]
    revision: NotRequired[str | None]
    kind: Literal["score"]
    probe: NotRequired[str | None]
    replace: NotRequired[bool]


class ScoreSettings(TypedDict):
    limit: int | None
    seed: int
    precision: NotRequired[str]


class ScoredPair(TypedDict):
    place: str
    words: list[str]
    pair: tuple[int, int]
    weight: float


class ScoredSentence(TypedDict):
    number: int
    place: str
    gold: list[Arc]
    predicted: list[Arc]
    wrong: list[int]
    matched: NotRequired[list[int]]
    multiword_tokens: NotRequired[list[MultiwordToken]]
    no_space_after: NotRequired[list[int]]
    seen: NotRequired[bool | None]


class ScoresRequest(TypedDict):
    probe: NotRequired[str]
    apply_to: NotRequired[ModelChoice | None]
    words: list[str]
    layer: int
    head: int
    weights: NotRequired[bool]


class Settings(TypedDict):
    home: NotRequired[str]
    device: NotRequired[str]
    precision: NotRequired[Literal["auto", "float32", "bfloat16"] | None]
    device_map: NotRequired[Literal["auto", "balanced", "sequential"] | None]
    allow_pickle: NotRequired[bool]
    max_words: NotRequired[int]
    max_pieces: NotRequired[int]
    max_file_bytes: NotRequired[int]
    max_cache_bytes: NotRequired[int]
    ud_address: NotRequired[str]
    wordnet: NotRequired[str]
    languagetool: NotRequired[str | None]
    languagetool_language: NotRequired[str]


class SimilarHead(TypedDict):
    layer: int
    head: int
    similarity: float


class Slice(TypedDict):
    name: str
    words: int
    uas: float
    las: float | None
    label_accuracy: float | None


class SpecialShare(TypedDict):
    share: float
    even: float
    token: Literal["first", "closing", "other"]


class Standout(TypedDict):
    label: str
    layer: int
    head: int
    direction: Literal["original", "transposed"] | None
    share: float
    interval: tuple[float, float] | None
    tied: list[tuple[int, int]] | None
    median_share: float
    rank_matched: NotRequired[int | None]
    survives: NotRequired[bool | None]
    matched_leader: NotRequired[tuple[int, int] | None]
    coverage: float | None
    rank_beyond_position: int | None
    rank_by_use: int | None


class StepAccuracy(TypedDict):
    uas: float
    las: float | None
    uas_interval: tuple[float, float] | None
    las_interval: tuple[float, float] | None


class StepInformation(TypedDict):
    sweep: str
    step: int
    measure: Literal["binary", "matched", "beyond-position"]
    orientation: Literal["either", "original", "transposed", "visible"]
    labels: list[str]
    layer_numbers: list[int]
    values: list[list[list[float]]]
    errors: list[list[list[float]]] | None
    directions: list[list[list[Literal["original", "transposed"]]]] | None
    notes: NotRequired[list[str]]


class StoredText(TypedDict):
    format_version: NotRequired[Literal[1]]
    id: str
    name: str
    characters: int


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
    orientation: Literal["original", "transposed", "visible"]
    notes: list[str]


class SufficientOrder(TypedDict):
    treebank: str | list[str]
    strict: NotRequired[bool]
    seed: NotRequired[int]
    limit: NotRequired[int | None]
    decoder: NotRequired[Literal["eisner", "mst"]]
    sizes: NotRequired[list[int]]
    orientation: NotRequired[Literal["original", "visible"] | None]
    kind: Literal["sufficient"]
    probe: str
    replace: NotRequired[bool]


class SufficientSettings(TypedDict):
    decoder: Literal["eisner", "mst"]
    orientation: Literal["original", "visible"]
    limit: int | None
    seed: int
    precision: NotRequired[str]


class SweepList(TypedDict):
    sweeps: list[ListedSweep]
    unreadable: dict[str, str]


class SweepOrder(TypedDict):
    tokenizer: NotRequired[str | None]
    base: NotRequired[str | None]
    as_built_in: NotRequired[bool]
    treebank: str | list[str]
    strict: NotRequired[bool]
    seed: NotRequired[int]
    limit: NotRequired[int | None]
    held_out: NotRequired[str | list[str] | None]
    split: NotRequired[float | None]
    pieces: NotRequired[Literal["first", "last", "mean", "auto"]]
    scores: NotRequired[Literal["raw", "centred", "auto"]]
    subtypes: NotRequired[bool]
    precision: NotRequired[Literal["auto", "float32", "bfloat16"] | None]
    controls: NotRequired[bool | None]
    control_limit: NotRequired[int | None]
    words_each: NotRequired[int | None]
    language: NotRequired[str | None]
    licence: NotRequired[str | None]
    credit: NotRequired[str | None]
    run: NotRequired[str | None]
    model: NotRequired[str | None]
    revisions: NotRequired[list[str] | None]
    pairs: NotRequired[str | list[str] | None]
    pairs_limit: NotRequired[int | None]
    keep_probes: NotRequired[bool]
    kind: Literal["sweep"]


class SwitchedOff(TypedDict):
    paradigm: str
    ranking: Literal["attribution", "mi", "use", "random"]
    matched_to: Literal["attribution", "mi", "use"] | None
    k: int
    heads: list[tuple[int, int]]
    accuracy: float
    accuracy_interval: tuple[float, float] | None
    margin: float
    margin_interval: tuple[float, float] | None
    accuracy_change: float
    accuracy_change_interval: tuple[float, float] | None
    margin_change: float
    margin_change_interval: tuple[float, float] | None
    accuracy_against_random: float | None
    accuracy_against_random_interval: tuple[float, float] | None
    margin_against_random: float | None
    margin_against_random_interval: tuple[float, float] | None


class Tagset(TypedDict):
    upos: list[str]
    subtyped: list[str]


class Temperature(TypedDict):
    pooling: Literal["refined", "joint", "ipbp", "ipbp-mixed"]
    decoder: Literal["eisner", "mst"]
    value: float
    label: NotRequired[float | None]


class TextList(TypedDict):
    texts: list[StoredText]
    unreadable: dict[str, str]


class TraceRequest(TypedDict):
    probe: NotRequired[str]
    apply_to: NotRequired[ModelChoice | None]
    good: str | list[str]
    bad: str | list[str]
    off: NotRequired[list[FlowId | str]]
    limit: NotRequired[int]


class TrainedTreebank(TypedDict):
    name: str
    language: str | None
    sentences: int
    words: int
    counts: dict[str, int]


class TreebankList(TypedDict):
    treebanks: list[StoredTreebank]
    unreadable: dict[str, str]


class TreebankRecord(TypedDict):
    name: str
    checksum: str
    sentences: int
    words: int
    skipped: int


class UseOrder(TypedDict):
    treebank: str | list[str]
    strict: NotRequired[bool]
    seed: NotRequired[int]
    limit: NotRequired[int | None]
    subtypes: NotRequired[bool | None]
    draws: NotRequired[int]
    checks: NotRequired[int]
    cells: NotRequired[list[Cell]]
    pattern: NotRequired[str | None]
    pair: NotRequired[str | list[str] | None]
    heads: NotRequired[str | list[str | tuple[int, int]] | None]
    tokenizer: NotRequired[str | None]
    base: NotRequired[str | None]
    as_built_in: NotRequired[bool]
    model: NotRequired[str | None]
    revision: NotRequired[str | None]
    kind: Literal["use"]
    probe: NotRequired[str | None]
    replace: NotRequired[bool]


class UseSettings(TypedDict):
    subtypes: bool
    draws: int
    limit: int | None
    seed: int
    pattern: NotRequired[str | None]


class Word(TypedDict):
    id: int
    form: str
    head: int
    deprel: str
    probability: float | None
    label_probability: NotRequired[float | None]
    upos: NotRequired[str | None]
    subtype: NotRequired[str | None]
    pieces: list[str]
    runner_up: Attachment | None


class WordChange(TypedDict):
    form: str
    before: float
    after: float


class Accuracy(TypedDict):
    pooling: Literal["refined", "joint", "ipbp", "ipbp-mixed"] | None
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
    labelled_calibration_error: NotRequired[float | None]
    doubtful: NotRequired[float | None]
    errors_doubted: NotRequired[float | None]
    upos: NotRequired[float | None]
    subtypes: NotRequired[float | None]
    reliability: NotRequired[list[ReliabilityBin]]
    by_label: list[Slice]
    by_length: list[Slice]
    confusion: NotRequired[dict[str, dict[str, int]]]
    reasons: NotRequired[dict[str, str]]


class AdapterRecord(TypedDict):
    base: ModelPlace
    method: str
    checksum: str


class AskOrder(TypedDict):
    treebank: NotRequired[str | list[str] | None]
    strict: NotRequired[bool]
    seed: NotRequired[int]
    limit: NotRequired[int | None]
    pattern: NotRequired[str | None]
    pair: NotRequired[str | list[str] | None]
    against: NotRequired[str | None]
    marked: NotRequired[str | None]
    orientation: NotRequired[Literal["either", "original", "transposed", "visible"] | None]
    head: NotRequired[str | tuple[int, int] | None]
    kind: Literal["ask"]
    probe: str


class AskRequest(TypedDict):
    treebank: NotRequired[str | list[str] | None]
    strict: NotRequired[bool]
    seed: NotRequired[int]
    limit: NotRequired[int | None]
    pattern: NotRequired[str | None]
    pair: NotRequired[str | list[str] | None]
    against: NotRequired[str | None]
    marked: NotRequired[str | None]
    orientation: NotRequired[Literal["either", "original", "transposed", "visible"] | None]
    head: NotRequired[str | tuple[int, int] | None]
    probe: NotRequired[str]


class AttributeRequest(TypedDict):
    probe: NotRequired[str]
    apply_to: NotRequired[ModelChoice | None]
    off: NotRequired[list[tuple[int, int]]]
    good: str | list[str]
    bad: str | list[str]


class ControlledAccuracy(TypedDict):
    uas: float
    las: float | None
    uas_interval: tuple[float, float] | None
    las_interval: tuple[float, float] | None
    controls: dict[Literal["next-word", "position", "random-weights"], StepAccuracy]


class Depth(TypedDict):
    orientation: NotRequired[Literal["either", "original", "transposed", "visible"]]
    points: list[DepthPoint]
    correlations: list[Correlation]
    notes: NotRequired[list[str]]
    verdict: Literal["held", "failed", "not shown"]
    summary: str


class Direction(TypedDict):
    points: list[DirectionPoint]
    look_ahead_original: int
    look_ahead_transposed: int
    advantage: float | None
    advantage_interval: tuple[float, float] | None
    reason: str | None


class DrawnPair(TypedDict):
    place: str
    words: list[str]
    pair: tuple[int, int]
    named: dict[str, int]
    tree: list[Arc] | None
    upos: list[str]
    multiword_tokens: list[MultiwordToken]
    no_space_after: list[int]


class DrawnSentence(TypedDict):
    words: list[Arc]
    multiword_tokens: NotRequired[list[MultiwordToken]]
    no_space_after: NotRequired[list[int]]
    marked: NotRequired[list[int]]


class ErrorBody(TypedDict):
    error: Problem


class EvaluateOrder(TypedDict):
    treebank: str | list[str]
    strict: NotRequired[bool]
    pooling: NotRequired[Literal["refined", "joint", "ipbp", "ipbp-mixed"] | None]
    budget: NotRequired[int | None]
    alpha: NotRequired[float | None]
    orientation: NotRequired[Literal["original", "transposed", "visible"] | None]
    heads: NotRequired[str | list[str | tuple[int, int]] | None]
    layers: NotRequired[str | list[int | str] | None]
    decoder: NotRequired[Literal["eisner", "mst"]]
    pattern: NotRequired[str | None]
    scored: NotRequired[str | list[str] | None]
    kind: Literal["evaluate"]
    probe: str
    apply_to: NotRequired[ModelChoice | None]


class ExplainRequest(TypedDict):
    pooling: NotRequired[Literal["refined", "joint", "ipbp", "ipbp-mixed"] | None]
    budget: NotRequired[int | None]
    alpha: NotRequired[float | None]
    orientation: NotRequired[Literal["original", "transposed", "visible"] | None]
    heads: NotRequired[str | list[str | tuple[int, int]] | None]
    layers: NotRequired[str | list[int | str] | None]
    probe: NotRequired[str]
    apply_to: NotRequired[ModelChoice | None]
    words: list[str]
    dependent: int
    governor: int


class Fetched(TypedDict):
    treebanks: list[StoredTreebank]


class FileScore(TypedDict):
    scored: int
    accuracy: float
    interval: tuple[float, float]
    p_value: float
    chance: Literal["above", "below", "not shown"]
    margin: float
    summary: str
    name: str
    skipped: int
    margins: list[float]
    pairs: list[MinimalPair]


class Found(TypedDict):
    total: int
    sentences: list[ScoredSentence]
    orientation: Literal["original", "transposed", "visible"] | None
    notes: list[str]
    construction: NotRequired[Construction | None]


class HeadAnswer(TypedDict):
    layer: int
    head: int
    rank_beside: int | None
    value: NotRequired[float | None]
    interval: NotRequired[tuple[float, float] | None]
    tied: NotRequired[bool | None]
    direction: NotRequired[Literal["original", "transposed"] | None]
    grid: list[float]
    densities: tuple[list[float], list[float]]
    medians: tuple[float, float]
    highest: list[ScoredPair]
    lowest: list[ScoredPair]


class HeadComparison(TypedDict):
    probes: tuple[int, int]
    origin: str
    first: list[list[list[float]]]
    second: list[list[list[float]]]
    directions: list[list[list[Literal["original", "transposed"]]]] | None
    difference: list[list[list[float]]]
    standard_error: list[list[list[float]]] | None
    threshold: float | None
    beyond_noise: int | None
    moved: list[MovedHead]
    reasons: dict[str, str]


class HeadProfile(TypedDict):
    probe: str
    layer: int
    head: int
    heads: int
    orientation: Literal["either", "original", "transposed", "visible"]
    treebank: NotRequired[str | None]
    summary: str
    labels: dict[Literal["binary", "matched", "positive", "mixed", "beyond-position", "all"], list[HeadLabel]]
    use: list[HeadUse] | None
    offsets: list[OffsetShare] | None
    parts_of_speech: list[PartOfSpeechShare] | None
    special: list[SpecialShare] | None
    similar: list[SimilarHead] | None
    similar_by: Literal["attention", "labels"]
    reasons: dict[str, str]
    notes: NotRequired[list[str]]


class Health(TypedDict):
    status: Literal["ok"]
    version: str
    writes: Literal["open", "token", "off"]
    models: dict[str, ModelState]


class InterveneRequest(TypedDict):
    probe: NotRequired[str]
    apply_to: NotRequired[ModelChoice | None]
    off: NotRequired[list[tuple[int, int]]]
    words: list[str]
    cut: NotRequired[list[tuple[int, int]]]
    heads: NotRequired[list[tuple[int, int]] | None]


class MaskRequest(TypedDict):
    probe: NotRequired[str]
    apply_to: NotRequired[ModelChoice | None]
    words: list[str]
    word: int


class ModelRecord(TypedDict):
    name: str
    revision: str | None
    architecture: str
    layers: int
    layer_numbers: list[int]
    total_layers: int
    heads: int
    causal: bool
    fingerprint: list[float]
    adapter: NotRequired[AdapterRecord | None]
    tokenizer: NotRequired[ModelPlace | None]
    ignores_mask_bias: NotRequired[bool]
    root_token: NotRequired[str | None]
    dequantised: NotRequired[str | None]


class MutualInformation(TypedDict):
    probe: str
    measure: Literal["binary", "matched", "positive", "mixed", "beyond-position", "all"]
    normalized: bool
    unit: str
    labels: list[str]
    layer_numbers: list[int]
    values: list[list[list[float | None]]]
    errors: list[list[list[float | None]]] | None
    directions: list[list[list[Literal["original", "transposed"]]]] | None
    entropy: list[float]
    noise_floor: list[float | None] | None
    selected: list[list[list[int]]]
    selected_by: Literal["refined", "joint", "ipbp", "ipbp-mixed"]
    orientation: Literal["either", "original", "transposed", "visible"]
    best: list[list[RankedHead]]
    ties: list[int | None] | None
    ranked_beside: Literal["binary", "matched", "positive", "mixed", "beyond-position", "all"] | None
    measures: list[Literal["binary", "matched", "positive", "mixed", "beyond-position", "all"]]
    hidden_share: list[float] | None
    coverage: NotRequired[list[float] | None]
    contrasts: NotRequired[list[int] | None]
    reasons: NotRequired[dict[str, str]]
    cautions: NotRequired[dict[str, str]]
    treebank: NotRequired[str | None]
    treebanks_counted: NotRequired[list[int] | None]
    rare: list[str]
    notes: NotRequired[list[str]]


class Overview(TypedDict):
    probe: str
    measure: Literal["binary", "matched", "positive", "mixed", "beyond-position", "all"]
    unit: str
    orientation: Literal["either", "original", "transposed", "visible"]
    treebank: str | None
    common_labels: list[str]
    standouts: list[Standout]
    findings: list[str]
    strongest_first: list[tuple[int, int]]
    clustered: list[tuple[int, int]]
    reasons: NotRequired[dict[str, str]]


class PairList(TypedDict):
    pairs: list[StrongPair]


class ParadigmResult(TypedDict):
    name: str
    checksum: str
    label: str
    ranked_on: int
    scored_on: int
    skipped: int
    accuracy: float
    accuracy_interval: tuple[float, float] | None
    margin: float
    margin_interval: tuple[float, float] | None
    attribution: list[list[float]]
    summary: str
    flows: NotRequired[PathFlows | None]


class ParsedSentence(TypedDict):
    words: list[Word]
    right_to_left: bool
    multiword_tokens: NotRequired[list[MultiwordToken]]
    no_space_after: NotRequired[list[int]]
    language: NotRequired[str | None]
    set_aside: NotRequired[str]


class PrefixScore(TypedDict):
    weights: Literal["trained", "untrained"]
    scored: Literal["all", "newest", "waiting"]
    words: int
    uas: float
    uas_interval: tuple[float, float] | None
    las: float | None
    calibration_error: float | None
    reliability: list[ReliabilityBin]


class PrefixStudy(TypedDict):
    format_version: NotRequired[Literal[1]]
    study: NotRequired[Literal["prefixes"]]
    package_version: NotRequired[str]
    model: ModelRecord
    train: TreebankRecord
    held_out: TreebankRecord
    settings: PrefixSettings
    scores: list[PrefixScore]
    notes: list[str]
    labels: list[str]
    tensors: str


class Preview(TypedDict):
    treebank: str
    sentences: int
    pattern: str | None
    against: str | None
    pair: tuple[str, str]
    matches: int
    contrasts: int
    coverage: float | None
    notes: list[str]
    names: list[str]
    shown: list[DrawnPair]
    shown_contrasts: list[DrawnPair]
    refusal: str | None
    is_read: bool


class ProbeList(TypedDict):
    probes: list[ProbeSummary]
    unreadable: dict[str, str]


class ReadText(TypedDict):
    words: list[ReadWord]
    prefixes: list[list[PrefixArc]]
    right_to_left: bool
    columns: dict[str, str]


class Reading(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    sentences: list[ReadText]
    probe: str
    accuracy: str | None
    notes: list[str]


class ReportCard(TypedDict):
    scored: int
    accuracy: float
    interval: tuple[float, float]
    p_value: float
    chance: Literal["above", "below", "not shown"]
    margin: float
    summary: str
    files: list[FileScore]


class ReportRequest(TypedDict):
    orientation: NotRequired[Literal["either", "original", "transposed", "visible"] | None]
    probe: NotRequired[str]
    questions: NotRequired[list[AskRequest]]
    traces: NotRequired[list[TraceRequest]]
    sentences: NotRequired[list[ParseRequest]]


class ScoreStudy(TypedDict):
    scored: int
    accuracy: float
    interval: tuple[float, float]
    p_value: float
    chance: Literal["above", "below", "not shown"]
    margin: float
    summary: str
    files: list[FileScore]
    format_version: NotRequired[Literal[1]]
    study: NotRequired[Literal["score"]]
    package_version: NotRequired[str]
    model: ModelRecord
    settings: ScoreSettings
    notes: list[str]


class ScoredTreebank(TypedDict):
    name: str
    language: str | None
    scores: list[Accuracy]


class SufficientStudy(TypedDict):
    format_version: NotRequired[Literal[1]]
    study: NotRequired[Literal["sufficient"]]
    package_version: NotRequired[str]
    model: ModelRecord
    probe_checksum: str
    treebank: TreebankRecord
    settings: SufficientSettings
    heads: list[tuple[int, int]]
    heads_by_mi: list[tuple[int, int]]
    curve: list[CurvePoint]
    layers: list[LayerPoint]
    references: list[ReferencePoint]
    summary: str
    notes: list[str]


class SweepRow(TypedDict):
    uas: float
    las: float | None
    uas_interval: tuple[float, float] | None
    las_interval: tuple[float, float] | None
    controls: dict[Literal["next-word", "position", "random-weights"], StepAccuracy]
    model: str
    checkpoint: str
    step: int
    loaded: ModelRecord
    settings: FitSettings
    visible: ControlledAccuracy | None
    pairs: list[PairsScore]


class Trace(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    probe: str
    margin: float
    margin_off: float | None
    words: list[str]
    word: int
    compared: tuple[str, str]
    flows: list[Flow]
    omitted: int
    attribution: list[list[float]]
    layer_numbers: list[int]
    means: Literal["treebank", "samples"]
    notes: list[str]


class UseStudy(TypedDict):
    model: ModelRecord
    labels: list[str]
    arcs: list[int]
    values: list[list[list[float]]]
    matched: list[list[list[float | None]]]
    format_version: NotRequired[Literal[1]]
    study: NotRequired[Literal["use"]]
    package_version: NotRequired[str]
    train: TreebankRecord
    settings: UseSettings
    all_labels: bool
    intervals: list[list[list[tuple[float, float] | None]]]
    excess_intervals: list[list[list[tuple[float, float] | None]]]
    checked: list[CheckedCell]
    agreement: float | None


class Answer(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    treebank: str
    sentences: int
    pattern: str | None
    against: str | None
    pair: tuple[str, str]
    matches: int
    contrasts: int
    coverage: float | None
    notes: list[str]
    probe: str
    precision: NotRequired[str]
    orientation: Literal["either", "original", "transposed", "visible"]
    layer_numbers: list[int]
    values: list[list[float]]
    errors: list[list[float]]
    directions: list[list[Literal["original", "transposed"]]] | None
    noise_floor: float
    best: list[RankedHead]
    ties: int
    chosen: HeadAnswer
    summary: str


class Attribution(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    margin: float
    margin_off: float | None
    values: list[list[float]]
    layer_numbers: list[int]
    best: list[tuple[int, int]]
    means: Literal["treebank", "samples"]
    notes: list[str]


class BaselineStudy(TypedDict):
    format_version: NotRequired[Literal[1]]
    study: NotRequired[Literal["baselines"]]
    package_version: NotRequired[str]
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
    notes: NotRequired[list[str]]


class ComparedProbe(TypedDict):
    id: str
    name: str
    model: ModelRecord
    values: list[list[list[float]]]
    errors: list[list[list[float]]] | None
    directions: list[list[list[Literal["original", "transposed"]]]] | None
    best: list[list[RankedHead]]
    ties: list[int] | None
    accuracy: ComparedAccuracy | None
    control: ComparedAccuracy | None
    reasons: dict[str, str]


class Comparison(TypedDict):
    findings: list[str]
    probes: list[ComparedProbe]
    measure: Literal["binary", "matched", "positive"]
    unit: str
    orientations: list[Literal["either", "original", "transposed", "visible"]]
    pooling: Literal["refined", "joint", "ipbp", "ipbp-mixed"]
    accuracy_orientations: list[Literal["original", "transposed", "visible"]]
    labels: list[str]
    common_labels: list[str]
    differences: list[HeadComparison]
    depth: list[DepthProfile]
    accuracy: list[LabelAccuracy]
    notes: list[str]
    table: Literal["summary", "maps", "depth", "differences"]
    first: str
    second: str
    heads: HeadComparison | None


class ControlStudy(TypedDict):
    format_version: NotRequired[Literal[1]]
    study: NotRequired[Literal["controls"]]
    package_version: NotRequired[str]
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


class DrawRequest(TypedDict):
    words: list[Arc]
    multiword_tokens: NotRequired[list[MultiwordToken]]
    no_space_after: NotRequired[list[int]]
    marked: NotRequired[list[int]]
    caption: NotRequired[str]
    origin: NotRequired[str]
    notes: NotRequired[list[str]]
    sent_id: NotRequired[int]
    following: NotRequired[list[DrawnSentence]]


class Evaluation(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    probe: str
    budget: int | None
    alpha: float | None
    orientation: Literal["original", "transposed", "visible"]
    heads: NotRequired[list[tuple[int, int]] | None]
    precision: NotRequired[str]
    pooling: Literal["refined", "joint", "ipbp", "ipbp-mixed"] | None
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
    labelled_calibration_error: NotRequired[float | None]
    doubtful: NotRequired[float | None]
    errors_doubted: NotRequired[float | None]
    upos: NotRequired[float | None]
    subtypes: NotRequired[float | None]
    reliability: NotRequired[list[ReliabilityBin]]
    by_label: list[Slice]
    by_length: list[Slice]
    confusion: NotRequired[dict[str, dict[str, int]]]
    reasons: NotRequired[dict[str, str]]
    treebank: TreebankRecord
    seen: NotRequired[bool]
    seen_sentences: NotRequired[int | None]
    unseen: NotRequired[Accuracy | None]
    controls: list[Accuracy]
    random_weights_sentences: int | None
    construction: NotRequired[Construction | None]
    notes: NotRequired[list[str]]


class Explanation(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    dependent: int
    governor: int
    label: str
    pooling: Literal["refined", "joint", "ipbp", "ipbp-mixed"]
    orientation: Literal["original", "transposed", "visible"]
    score: float
    method: str
    heads: list[HeadEffect]
    best_heads: NotRequired[list[LoneHead]]
    notes: NotRequired[list[str]]


class HeadScores(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    layer: int
    head: int
    words: list[str]
    scores: list[list[float]]
    kind: Literal["raw", "centred", "weights"]
    causal: bool


class HeldOut(TypedDict):
    treebank: TreebankRecord
    from_training: bool
    seen: NotRequired[bool]
    seen_sentences: NotRequired[int | None]
    notes: NotRequired[list[str]]
    scores: list[Accuracy]
    treebanks: NotRequired[list[ScoredTreebank]]


class Intervention(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    words: list[WordChange]
    means: Literal["treebank", "samples"] | None
    instead: NotRequired[list[tuple[int, int]]]
    notes: list[str]


class Masking(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    words: list[str]
    masked: int
    mask_token: str
    layer_numbers: list[int]
    attention: list[list[list[float]]]
    norm: list[list[list[float]]] | None
    attention_movers: list[Mover]
    norm_movers: list[Mover] | None
    notes: list[str]


class PairsStudy(TypedDict):
    format_version: NotRequired[Literal[1]]
    study: NotRequired[Literal["pairs"]]
    package_version: NotRequired[str]
    model: ModelRecord
    settings: PairsSettings
    accuracy: float
    report_card: NotRequired[ReportCard | None]
    paradigms: list[ParadigmResult]
    rows: list[SwitchedOff]
    notes: list[str]


class Parse(TypedDict):
    applied_to: NotRequired[ModelRecord | None]
    probe: str
    budget: int | None
    alpha: float | None
    orientation: Literal["original", "transposed", "visible"]
    heads: NotRequired[list[tuple[int, int]] | None]
    precision: NotRequired[str]
    sentences: list[ParsedSentence]
    pooling: Literal["refined", "joint", "ipbp", "ipbp-mixed"]
    decoder: Literal["eisner", "mst"]
    notes: list[str]
    suggested_probe: NotRequired[str | None]
    origin: str


class Sweep(TypedDict):
    format_version: NotRequired[Literal[1]]
    package_version: str
    id: str
    subject: str
    steps: Literal["training steps", "places in the list"]
    train: TreebankRecord
    held_out: TreebankRecord
    from_training: bool
    seen: NotRequired[bool]
    licence: str | None
    credit: str | None
    labels: list[LabelRecord]
    common_labels: list[str]
    rows: list[SweepRow]
    courses: list[LabelCourse]
    failures: dict[str, str]
    summary: str
    notes: list[str]
    orientation: Literal["original", "visible"]
    map_orientation: Literal["either", "original", "transposed", "visible"]
    kept_maps: dict[
        Literal["either", "original", "transposed", "visible"], list[Literal["binary", "matched", "beyond-position"]]
    ]


class Fitted(TypedDict):
    temperatures: list[Temperature]
    held_out: HeldOut | None


class ProbeDetail(TypedDict):
    format_version: NotRequired[int]
    package_version: str
    model: ModelRecord
    treebank: TreebankRecord
    treebanks: NotRequired[list[TrainedTreebank]]
    language: str | None
    languages: NotRequired[list[str]]
    script: str | None
    licence: str | None
    credit: str | None
    settings: FitSettings
    labels: list[LabelRecord]
    temperatures: list[Temperature]
    held_out: HeldOut | None
    controls: ControlsRecord | None
    visible: NotRequired[Fitted | None]
    in_runs: NotRequired[list[str]]
    untagged: NotRequired[list[str]]
    pooling: NotRequired[Literal["refined", "joint"]]
    tagset: NotRequired[Tagset | None]
    id: str
    orientation: Literal["original", "transposed", "visible"]
    map_orientation: Literal["either", "original", "transposed", "visible"]
    treatment: list[str]
