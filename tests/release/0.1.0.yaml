# Written by `python -m tests.release.keep 0.1.0`. surface.py explains the notation.
route GET /api/v1/health:
  takes: {}
  gives:
    200 application/json: {type: [$schema Health]}
    403 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes:
  takes: {}
  gives:
    200 application/json: {type: [$schema ProbeList]}
    403 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route POST /api/v1/probes:
  takes:
    body: {type: [{multipart/form-data: [[$schema Body_upload_probe]]}], required: true}
  gives:
    201 application/json: {type: [$schema ProbeDetail]}
    400 application/json: {type: [$schema ErrorBody]}
    401 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    413 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes/{id}:
  takes:
    path id: {type: [string], required: true}
  gives:
    200 application/json: {type: [$schema ProbeDetail]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route DELETE /api/v1/probes/{id}:
  takes:
    path id: {type: [string], required: true}
  gives:
    204 empty: {}
    401 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes/{id}/mi:
  takes:
    path id: {type: [string], required: true}
    query measure: {type: [=binary, =positive, =mixed, =beyond-position, =all], default: binary}
    query normalized: {type: [boolean], default: true}
    query format: {type: [=json, =svg, =csv], default: json}
  gives:
    200 application/json: {type: [$schema MutualInformation]}
    200 image/svg+xml: {type: [string]}
    200 text/csv: {type: [string]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes/{id}/density:
  takes:
    path id: {type: [string], required: true}
    query layer: {type: [integer], required: true}
    query head: {type: [integer], required: true}
    query label: {type: [string], required: true}
  gives:
    200 application/json: {type: [$schema Density]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes/{id}/depth:
  takes:
    path id: {type: [string], required: true}
  gives:
    200 application/json: {type: [$schema Depth]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes/{id}/compare/{other}:
  takes:
    path other: {type: [string], required: true}
    path id: {type: [string], required: true}
    query measure: {type: [=binary, =positive], default: binary}
    query pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint}
    query format: {type: [=json, =svg, =csv], default: json}
  gives:
    200 application/json: {type: [$schema Comparison]}
    200 image/svg+xml: {type: [string]}
    200 text/csv: {type: [string]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes/{id}/archive:
  takes:
    path id: {type: [string], required: true}
  gives:
    200 application/zip: {type: [string]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes/{id}/baselines:
  takes:
    path id: {type: [string], required: true}
    query format: {type: [=json, =markdown, =csv], default: json}
  gives:
    200 application/json: {type: [$schema BaselineStudy]}
    200 text/markdown: {type: [string]}
    200 text/csv: {type: [string]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes/{id}/controls:
  takes:
    path id: {type: [string], required: true}
    query format: {type: [=json, =markdown, =csv], default: json}
  gives:
    200 application/json: {type: [$schema ControlStudy]}
    200 text/markdown: {type: [string]}
    200 text/csv: {type: [string]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/probes/{id}/controls/ranking:
  takes:
    path id: {type: [string], required: true}
    query relation: {type: [string], required: true}
    query control: {type: [{array: [[=rws, =rlm, =rand, =none]]}], default: [rws, rlm]}
    query weight: {type: [number], default: 1.0}
  gives:
    200 application/json: {type: [$schema Ranking]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route POST /api/v1/parse:
  takes:
    query format: {type: [=json, =svg, =latex, =conllu], default: json}
    body: {type: [{application/json: [[$schema ParseRequest]]}], required: true}
  gives:
    200 application/json: {type: [$schema Parse]}
    200 image/svg+xml: {type: [string]}
    200 text/x-tex: {type: [string]}
    200 text/plain: {type: [string]}
    400 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    413 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route POST /api/v1/scores:
  takes:
    body: {type: [{application/json: [[$schema ScoresRequest]]}], required: true}
  gives:
    200 application/json: {type: [$schema HeadScores]}
    400 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    413 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route POST /api/v1/explain:
  takes:
    body: {type: [{application/json: [[$schema ExplainRequest]]}], required: true}
  gives:
    200 application/json: {type: [$schema Explanation]}
    400 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    413 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route POST /api/v1/mask:
  takes:
    body: {type: [{application/json: [[$schema MaskRequest]]}], required: true}
  gives:
    200 application/json: {type: [$schema Masking]}
    400 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    413 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route POST /api/v1/draw:
  takes:
    query format: {type: [=svg, =latex, =conllu], default: svg}
    body: {type: [{application/json: [[$schema DrawRequest]]}], required: true}
  gives:
    200 image/svg+xml: {type: [string]}
    200 text/x-tex: {type: [string]}
    200 text/plain: {type: [string]}
    400 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    413 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/treebanks:
  takes: {}
  gives:
    200 application/json: {type: [$schema TreebankList]}
    403 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route POST /api/v1/treebanks:
  takes:
    body: {type: [{multipart/form-data: [[$schema Body_add_treebank]]}], required: true}
  gives:
    201 application/json: {type: [$schema StoredTreebank]}
    400 application/json: {type: [$schema ErrorBody]}
    401 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    413 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/treebanks/{id}:
  takes:
    path id: {type: [string], required: true}
  gives:
    200 application/json: {type: [$schema StoredTreebank]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route DELETE /api/v1/treebanks/{id}:
  takes:
    path id: {type: [string], required: true}
  gives:
    204 empty: {}
    401 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/jobs:
  takes: {}
  gives:
    200 application/json: {type: [$schema JobList]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route POST /api/v1/jobs:
  takes:
    body: {type: [{application/json: [[$schema FitOrder, $schema EvaluateOrder, $schema BaselinesOrder, $schema ControlsOrder]]}], required: true}
  gives:
    202 application/json: {type: [$schema Job]}
    400 application/json: {type: [$schema ErrorBody]}
    401 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    413 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/jobs/{id}:
  takes:
    path id: {type: [string], required: true}
  gives:
    200 application/json: {type: [$schema Job]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route DELETE /api/v1/jobs/{id}:
  takes:
    path id: {type: [string], required: true}
  gives:
    204 empty: {}
    401 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route POST /api/v1/jobs/{id}/cancel:
  takes:
    path id: {type: [string], required: true}
  gives:
    200 application/json: {type: [$schema Job]}
    401 application/json: {type: [$schema ErrorBody]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/jobs/{id}/result:
  takes:
    path id: {type: [string], required: true}
    query format: {type: [=json, =markdown, =csv], default: json}
  gives:
    200 application/json: {type: [$schema Evaluation, $schema BaselineStudy, $schema ControlStudy]}
    200 text/markdown: {type: [string]}
    200 text/csv: {type: [string]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/jobs/{id}/sentences:
  takes:
    path id: {type: [string], required: true}
    query word: {type: [string, 'null']}
    query label: {type: [string, 'null']}
    query predicted: {type: [string, 'null']}
    query error: {type: [=any, =governor, =label, =none, 'null']}
    query min_words: {type: [integer], default: 1}
    query max_words: {type: [integer, 'null']}
    query offset: {type: [integer], default: 0}
    query limit: {type: [integer], default: 20}
  gives:
    200 application/json: {type: [$schema Found]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/jobs/{id}/pairs:
  takes:
    path id: {type: [string], required: true}
    query layer: {type: [integer], required: true}
    query head: {type: [integer], required: true}
    query label: {type: [string, 'null']}
  gives:
    200 application/json: {type: [$schema PairList]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
route GET /api/v1/jobs/{id}/result/ranking:
  takes:
    path id: {type: [string], required: true}
    query relation: {type: [string], required: true}
    query control: {type: [{array: [[=rws, =rlm, =rand, =none]]}], default: [rws, rlm]}
    query weight: {type: [number], default: 1.0}
  gives:
    200 application/json: {type: [$schema Ranking]}
    403 application/json: {type: [$schema ErrorBody]}
    404 application/json: {type: [$schema ErrorBody]}
    409 application/json: {type: [$schema ErrorBody]}
    422 application/json: {type: [$schema ErrorBody]}
    503 application/json: {type: [$schema ErrorBody]}
    507 application/json: {type: [$schema ErrorBody]}
schema Accuracy:
  fields:
    pooling: {type: [=joint, =ipbp, =ipbp-mixed, 'null'], required: true}
    decoder: {type: [=eisner, =mst, 'null'], required: true}
    control: {type: [=next-word, =position, =random-weights, 'null']}
    uas: {type: [number], required: true}
    las: {type: [number, 'null'], required: true}
    uas_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    las_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    uas_no_punct: {type: [number, 'null'], required: true}
    las_no_punct: {type: [number, 'null'], required: true}
    words: {type: [integer], required: true}
    sentences: {type: [integer], required: true}
    calibration_error: {type: [number, 'null']}
    reliability: {type: [{array: [[$schema ReliabilityBin]]}], default: []}
    by_label: {type: [{array: [[$schema Slice]]}], required: true}
    by_length: {type: [{array: [[$schema Slice]]}], required: true}
    confusion: {type: [{map: [[], [{map: [[], [integer]]}]]}]}
    reasons: {type: [{map: [[], [string]]}]}
schema AccuracyRow:
  fields:
    probe: {type: [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi], required: true}
    condition: {type: [string], required: true}
    relation: {type: [string], required: true}
    set: {type: [=real, =uncommon, =rws, =rlm, =rand], required: true}
    acc_at_3: {type: [number, 'null'], required: true}
    interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    change: {type: [number, 'null'], required: true}
    change_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    instances: {type: [integer], required: true}
    reason: {type: [string, 'null'], required: true}
schema Agreement:
  fields:
    condition: {type: [string], required: true}
    rho: {type: [number, 'null'], required: true}
    interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    change: {type: [number, 'null'], required: true}
    change_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    least: {type: [number, 'null'], required: true}
    most: {type: [number, 'null'], required: true}
    matrix: {type: [{array: [[{array: [[number, 'null']]}]]}], required: true}
schema Arc:
  fields:
    form: {type: [string], required: true}
    head: {type: [integer], required: true}
    deprel: {type: [string], required: true}
    probability: {type: [number, 'null']}
schema Attachment:
  fields:
    head: {type: [integer], required: true}
    deprel: {type: [string], required: true}
    probability: {type: [number], required: true}
schema BaselineSettings:
  fields:
    pieces: {type: [=first, =last, =mean], required: true}
    scores: {type: [=raw, =centred], required: true}
    subtypes: {type: [boolean], required: true}
    budget: {type: [integer], required: true}
    alpha: {type: [number], required: true}
    decoder: {type: [=eisner, =mst], required: true}
    limit: {type: [integer, 'null'], required: true}
    seed: {type: [integer], required: true}
schema BaselineStudy:
  fields:
    format_version: {type: [=1], default: 1}
    study: {type: [=baselines], default: baselines}
    package_version: {type: [string], required: true}
    model: {type: [$schema ModelRecord], required: true}
    train: {type: [$schema TreebankRecord], required: true}
    held_out: {type: [$schema TreebankRecord], required: true}
    settings: {type: [$schema BaselineSettings], required: true}
    rows: {type: [{array: [[$schema MethodRow]]}], required: true}
    variants: {type: [{array: [[$schema MethodRow]]}], required: true}
    budget_curve: {type: [{array: [[$schema BudgetPoint]]}], required: true}
    classes: {type: [{array: [[string]]}], required: true}
    rare: {type: [{array: [[string]]}], required: true}
    importances: {type: [{array: [[$schema HeadImportance]]}], required: true}
    direction: {type: [$schema Direction], required: true}
    depth: {type: [$schema Depth], required: true}
    claims: {type: [{array: [[$schema Claim]]}], required: true}
schema BaselinesOrder:
  fields:
    pieces: {type: [=first, =last, =mean, =auto], default: auto}
    scores: {type: [=raw, =centred, =auto], default: auto}
    subtypes: {type: [boolean], default: false}
    treebank: {type: [string, {array: [[string]]}], required: true}
    strict: {type: [boolean], default: false}
    held_out: {type: [string, 'null']}
    split: {type: [number, 'null']}
    limit: {type: [integer, 'null']}
    seed: {type: [integer], default: 0}
    probe: {type: [string, 'null']}
    model: {type: [string, 'null']}
    kind: {type: [=baselines], required: true}
    budget: {type: [integer, 'null']}
    alpha: {type: [number], default: 0.5}
    decoder: {type: [=eisner, =mst], default: eisner}
    random_weights: {type: [boolean], default: true}
schema Body_add_treebank:
  fields:
    file: {type: [string], required: true}
schema Body_upload_probe:
  fields:
    file: {type: [string], required: true}
    name: {type: [string, 'null']}
schema BudgetPoint:
  fields:
    method: {type: [string], required: true}
    budget: {type: [integer], required: true}
    uas: {type: [number], required: true}
    las: {type: [number], required: true}
schema Claim:
  fields:
    claim: {type: [string], required: true}
    verdict: {type: [=held, =failed, =not shown], required: true}
    evidence: {type: [string], required: true}
schema Comparison:
  fields:
    first: {type: [string], required: true}
    second: {type: [string], required: true}
    measure: {type: [=binary, =positive], required: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], required: true}
    labels: {type: [{array: [[string]]}], required: true}
    heads: {type: [$schema HeadComparison, 'null'], required: true}
    depth: {type: [{tuple: [[$schema DepthProfile], [$schema DepthProfile]]}], required: true}
    accuracy: {type: [{array: [[$schema LabelAccuracy]]}], required: true}
    notes: {type: [{array: [[string]]}], required: true}
schema ControlSettings:
  fields:
    weight: {type: [number], required: true}
    direction: {type: [=to-governor, =from-governor], required: true}
    forms: {type: [=wordnet, =treebank], required: true}
    grammar_checked: {type: [boolean], required: true}
    corpus: {type: [string], required: true}
    mask_token: {type: [string], required: true}
    limit: {type: [integer, 'null'], required: true}
    seed: {type: [integer], required: true}
schema ControlStudy:
  fields:
    format_version: {type: [=1], default: 1}
    study: {type: [=controls], default: controls}
    package_version: {type: [string], required: true}
    model: {type: [$schema ModelRecord], required: true}
    train: {type: [$schema TreebankRecord], required: true}
    held_out: {type: [$schema TreebankRecord], required: true}
    coreference: {type: [$schema TreebankRecord, 'null'], required: true}
    settings: {type: [$schema ControlSettings], required: true}
    relations: {type: [{array: [[string]]}], required: true}
    probes: {type: [{array: [[=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi]]}], required: true}
    skipped: {type: [{map: [[], [string]]}], required: true}
    notes: {type: [{array: [[string]]}], required: true}
    rows: {type: [{array: [[$schema AccuracyRow]]}], required: true}
    agreement: {type: [{array: [[$schema Agreement]]}], required: true}
    robustness: {type: [{array: [[$schema Robustness]]}], required: true}
    coverage: {type: [{array: [[$schema Coverage]]}], required: true}
    claims: {type: [{array: [[$schema Claim]]}], required: true}
    samples: {type: [{array: [[$schema Sample]]}], required: true}
    samples_from: {type: [=treebank, =built-in], required: true}
    heads: {type: [{array: [[$schema HeadFigures]]}], required: true}
schema ControlsOrder:
  fields:
    treebank: {type: [string, {array: [[string]]}], required: true}
    strict: {type: [boolean], default: false}
    held_out: {type: [string, 'null']}
    split: {type: [number, 'null']}
    limit: {type: [integer, 'null']}
    seed: {type: [integer], default: 0}
    probe: {type: [string, 'null']}
    model: {type: [string, 'null']}
    kind: {type: [=controls], required: true}
    relations: {type: [{array: [[string]]}], default: [nsubj, obj, nmod, advmod, coref]}
    coreference: {type: [string, 'null']}
    weight: {type: [number], default: 1.0}
    direction: {type: [=to-governor, =from-governor], default: to-governor}
    forms: {type: [=auto, =wordnet, =treebank], default: auto}
    treebank_samples: {type: [boolean], default: true}
schema ControlsRecord:
  fields:
    random_weights_sentences: {type: [integer], required: true}
schema Correlation:
  fields:
    over: {type: [string], required: true}
    labels: {type: [integer], required: true}
    pearson_r: {type: [number, 'null']}
    pearson_p: {type: [number, 'null']}
    pearson_interval: {type: [{tuple: [[number], [number]]}, 'null']}
    spearman_rho: {type: [number, 'null']}
    spearman_p: {type: [number, 'null']}
    spearman_interval: {type: [{tuple: [[number], [number]]}, 'null']}
    leave_one_out: {type: [{tuple: [[number], [number]]}, 'null']}
    reason: {type: [string, 'null']}
schema Coverage:
  fields:
    relation: {type: [string], required: true}
    split: {type: [=train, =held-out], required: true}
    set: {type: [=real, =uncommon, =rws, =rlm, =rand], required: true}
    instances: {type: [integer], required: true}
    share: {type: [number], required: true}
    chance: {type: [number, 'null'], required: true}
schema Curve:
  fields:
    name: {type: [string], required: true}
    count: {type: [integer], required: true}
    likelihood: {type: [{array: [[number]]}, 'null'], required: true}
    bandwidth: {type: [number, 'null'], required: true}
    reason: {type: [string, 'null']}
schema Density:
  fields:
    layer: {type: [integer], required: true}
    head: {type: [integer], required: true}
    label: {type: [string], required: true}
    grid: {type: [{array: [[number]]}], required: true}
    curves: {type: [{array: [[$schema Curve]]}], required: true}
    posterior: {type: [{array: [[number]]}], required: true}
    prior: {type: [number], required: true}
    overflows: {type: [integer], required: true}
schema Depth:
  fields:
    points: {type: [{array: [[$schema DepthPoint]]}], required: true}
    correlations: {type: [{array: [[$schema Correlation]]}], required: true}
schema DepthPoint:
  fields:
    label: {type: [string], required: true}
    count: {type: [integer], required: true}
    rare: {type: [boolean], required: true}
    depth: {type: [number], required: true}
    layer: {type: [number], required: true}
    best_predicted: {type: [boolean], required: true}
schema DepthProfile:
  fields:
    depths: {type: [{array: [[number]]}], required: true}
    best: {type: [{array: [[{array: [[number]]}]]}], required: true}
schema Direction:
  fields:
    points: {type: [{array: [[$schema DirectionPoint]]}], required: true}
    look_ahead_original: {type: [integer], required: true}
    look_ahead_transposed: {type: [integer], required: true}
    advantage: {type: [number, 'null'], required: true}
    advantage_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    reason: {type: [string, 'null'], required: true}
schema DirectionPoint:
  fields:
    label: {type: [string], required: true}
    words: {type: [integer], required: true}
    ahead_share: {type: [number], required: true}
    look_ahead: {type: [boolean], required: true}
    original: {type: [number], required: true}
    transposed: {type: [number], required: true}
    best_original: {type: [boolean], required: true}
    best_transposed: {type: [boolean], required: true}
schema DrawRequest:
  fields:
    words: {type: [{array: [[$schema Arc]]}], required: true}
    marked: {type: [{array: [[integer]]}]}
    caption: {type: [string], default: ''}
schema ErrorBody:
  fields:
    error: {type: [$schema Problem], required: true}
schema EvaluateOrder:
  fields:
    treebank: {type: [string, {array: [[string]]}], required: true}
    strict: {type: [boolean], default: false}
    kind: {type: [=evaluate], required: true}
    probe: {type: [string], required: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint}
    decoder: {type: [=eisner, =mst], default: eisner}
schema Evaluation:
  fields:
    probe: {type: [string], required: true}
    budget: {type: [integer, 'null'], required: true}
    alpha: {type: [number, 'null'], required: true}
    orientation: {type: [=original, =transposed, 'null'], required: true}
    precision: {type: [string], default: float32}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed, 'null'], required: true}
    decoder: {type: [=eisner, =mst, 'null'], required: true}
    control: {type: [=next-word, =position, =random-weights, 'null']}
    uas: {type: [number], required: true}
    las: {type: [number, 'null'], required: true}
    uas_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    las_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    uas_no_punct: {type: [number, 'null'], required: true}
    las_no_punct: {type: [number, 'null'], required: true}
    words: {type: [integer], required: true}
    sentences: {type: [integer], required: true}
    calibration_error: {type: [number, 'null']}
    reliability: {type: [{array: [[$schema ReliabilityBin]]}], default: []}
    by_label: {type: [{array: [[$schema Slice]]}], required: true}
    by_length: {type: [{array: [[$schema Slice]]}], required: true}
    confusion: {type: [{map: [[], [{map: [[], [integer]]}]]}]}
    reasons: {type: [{map: [[], [string]]}]}
    treebank: {type: [$schema TreebankRecord], required: true}
    controls: {type: [{array: [[$schema Accuracy]]}], required: true}
    random_weights_sentences: {type: [integer, 'null'], required: true}
schema ExplainRequest:
  fields:
    probe: {type: [string], default: roberta-base}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint}
    budget: {type: [integer, 'null']}
    alpha: {type: [number, 'null']}
    orientation: {type: [=original, =transposed, 'null']}
    words: {type: [{array: [[string]]}], required: true}
    dependent: {type: [integer], required: true}
    governor: {type: [integer], required: true}
schema Explanation:
  fields:
    dependent: {type: [integer], required: true}
    governor: {type: [integer], required: true}
    label: {type: [string], required: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], required: true}
    score: {type: [number], required: true}
    method: {type: [string], required: true}
    heads: {type: [{array: [[$schema HeadEffect]]}], required: true}
schema FitOrder:
  fields:
    pieces: {type: [=first, =last, =mean, =auto], default: auto}
    scores: {type: [=raw, =centred, =auto], default: auto}
    subtypes: {type: [boolean], default: false}
    treebank: {type: [string, {array: [[string]]}], required: true}
    strict: {type: [boolean], default: false}
    held_out: {type: [string, 'null']}
    split: {type: [number, 'null']}
    limit: {type: [integer, 'null']}
    seed: {type: [integer], default: 0}
    kind: {type: [=fit], required: true}
    model: {type: [string], required: true}
    name: {type: [string, 'null']}
    controls: {type: [boolean], default: false}
    control_limit: {type: [integer, 'null']}
    precision: {type: [=auto, =float32, =bfloat16, 'null']}
    language: {type: [string, 'null']}
    licence: {type: [string, 'null']}
    credit: {type: [string, 'null']}
schema FitSettings:
  fields:
    pieces: {type: [=first, =last, =mean], required: true}
    scores: {type: [=raw, =centred], required: true}
    subtypes: {type: [boolean], required: true}
    precision: {type: [string], required: true}
    limit: {type: [integer, 'null'], required: true}
    seed: {type: [integer], required: true}
    budget: {type: [integer], required: true}
schema Found:
  fields:
    total: {type: [integer], required: true}
    sentences: {type: [{array: [[$schema ScoredSentence]]}], required: true}
schema HeadComparison:
  fields:
    first: {type: [{array: [[{array: [[{array: [[number]]}]]}]]}], required: true}
    second: {type: [{array: [[{array: [[{array: [[number]]}]]}]]}], required: true}
    difference: {type: [{array: [[{array: [[{array: [[number]]}]]}]]}], required: true}
    standard_error: {type: [{array: [[{array: [[{array: [[number]]}]]}]]}], required: true}
    threshold: {type: [number], required: true}
    beyond_noise: {type: [integer], required: true}
    moved: {type: [{array: [[$schema MovedHead]]}], required: true}
schema HeadEffect:
  fields:
    layer: {type: [integer], required: true}
    head: {type: [integer], required: true}
    effect: {type: [number], required: true}
schema HeadFigures:
  fields:
    relation: {type: [string], required: true}
    probe: {type: [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi], required: true}
    train: {type: [{map: [[=real, =uncommon, =rws, =rlm, =rand], [{array: [[number]]}]]}], required: true}
    slices: {type: [{map: [[], [{map: [[=real, =uncommon, =rws, =rlm, =rand], [{array: [[number]]}]]}]]}], required: true}
    held_out: {type: [{map: [[=real, =uncommon, =rws, =rlm, =rand], [{array: [[number]]}]]}], required: true}
schema HeadImportance:
  fields:
    method: {type: [string], required: true}
    values: {type: [{array: [[{array: [[{array: [[number]]}]]}]]}], required: true}
    agreement: {type: [{array: [[number, 'null']]}], required: true}
    shared_top_five: {type: [{array: [[integer]]}], required: true}
    mean_agreement: {type: [number, 'null'], required: true}
schema HeadScores:
  fields:
    layer: {type: [integer], required: true}
    head: {type: [integer], required: true}
    words: {type: [{array: [[string]]}], required: true}
    scores: {type: [{array: [[{array: [[number]]}]]}], required: true}
    kind: {type: [=raw, =centred], required: true}
    causal: {type: [boolean], required: true}
schema Health:
  fields:
    status: {type: [=ok], required: true}
    version: {type: [string], required: true}
    writes: {type: [=open, =token, =off], required: true}
    models: {type: [{map: [[], [$schema ModelState]]}], required: true}
schema HeldOut:
  fields:
    treebank: {type: [$schema TreebankRecord], required: true}
    from_training: {type: [boolean], required: true}
    scores: {type: [{array: [[$schema Accuracy]]}], required: true}
schema Job:
  fields:
    id: {type: [string], required: true}
    kind: {type: [string], required: true}
    state: {type: [=queued, =running, =done, =failed, =cancelled], required: true}
    request: {type: [$schema FitOrder, $schema EvaluateOrder, $schema BaselinesOrder, $schema ControlsOrder], required: true}
    probe: {type: [string, 'null'], required: true}
    created: {type: [string], required: true}
    finished: {type: [string, 'null'], required: true}
    stage: {type: [string, 'null'], required: true}
    progress: {type: [number], required: true}
    seconds_left: {type: [number, 'null'], required: true}
    resumed_from: {type: [number, 'null'], required: true}
    crashes: {type: [integer], required: true}
    error: {type: [string, 'null'], required: true}
    warnings: {type: [{array: [[string]]}], required: true}
    has_result: {type: [boolean], required: true}
schema JobList:
  fields:
    jobs: {type: [{array: [[$schema Job]]}], required: true}
    unreadable: {type: [{map: [[], [string]]}], required: true}
    stalled: {type: [string, 'null'], required: true}
schema LabelAccuracy:
  fields:
    label: {type: [string, 'null'], required: true}
    words: {type: [{tuple: [[integer], [integer]]}], required: true}
    uas: {type: [{tuple: [[number], [number]]}], required: true}
    las: {type: [{tuple: [[number, 'null'], [number, 'null']]}], required: true}
schema LabelRecord:
  fields:
    name: {type: [string], required: true}
    count: {type: [integer], required: true}
    rare: {type: [boolean], required: true}
    height: {type: [number], required: true}
schema MaskRequest:
  fields:
    probe: {type: [string], default: roberta-base}
    words: {type: [{array: [[string]]}], required: true}
    word: {type: [integer], required: true}
schema Masking:
  fields:
    words: {type: [{array: [[string]]}], required: true}
    masked: {type: [integer], required: true}
    mask_token: {type: [string], required: true}
    attention: {type: [{array: [[{array: [[{array: [[number]]}]]}]]}], required: true}
    norm: {type: [{array: [[{array: [[{array: [[number]]}]]}]]}, 'null'], required: true}
    notes: {type: [{array: [[string]]}], required: true}
schema MethodRow:
  fields:
    method: {type: [string], required: true}
    kind: {type: [=baseline, =paper, =ours, =control, =variant], required: true}
    uas: {type: [number], required: true}
    las: {type: [number, 'null'], required: true}
    uas_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    las_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    uas_difference: {type: [number], required: true}
    las_difference: {type: [number, 'null'], required: true}
    uas_difference_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    las_difference_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    uas_no_punct: {type: [number, 'null'], required: true}
    las_no_punct: {type: [number, 'null'], required: true}
    reason: {type: [string, 'null'], required: true}
schema ModelRecord:
  fields:
    name: {type: [string], required: true}
    revision: {type: [string, 'null'], required: true}
    architecture: {type: [string], required: true}
    layers: {type: [integer], required: true}
    heads: {type: [integer], required: true}
    causal: {type: [boolean], required: true}
    fingerprint: {type: [{array: [[number]]}], required: true}
schema ModelState:
  fields:
    state: {type: [=loading, =ready, =failed], required: true}
    message: {type: [string, 'null']}
schema MovedHead:
  fields:
    label: {type: [string], required: true}
    layer: {type: [integer], required: true}
    head: {type: [integer], required: true}
    first: {type: [number], required: true}
    second: {type: [number], required: true}
    difference: {type: [number], required: true}
    standard_error: {type: [number], required: true}
    beyond_noise: {type: [boolean], required: true}
schema MutualInformation:
  fields:
    probe: {type: [string], required: true}
    measure: {type: [=binary, =positive, =mixed, =beyond-position, =all], required: true}
    normalized: {type: [boolean], required: true}
    unit: {type: [string], required: true}
    labels: {type: [{array: [[string]]}], required: true}
    values: {type: [{array: [[{array: [[{array: [[number, 'null']]}]]}]]}], required: true}
    entropy: {type: [{array: [[number]]}], required: true}
    noise_floor: {type: [{array: [[number, 'null']]}, 'null'], required: true}
    selected: {type: [{array: [[{array: [[{array: [[integer]]}]]}]]}], required: true}
    selected_by: {type: [=joint, =ipbp, =ipbp-mixed], required: true}
    reasons: {type: [{map: [[], [string]]}]}
schema Overlap:
  fields:
    probes: {type: [{tuple: [[=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi], [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi]]}], required: true}
    shared: {type: [{array: [[number]]}], required: true}
schema PairList:
  fields:
    pairs: {type: [{array: [[$schema StrongPair]]}], required: true}
schema Parse:
  fields:
    probe: {type: [string], required: true}
    budget: {type: [integer, 'null'], required: true}
    alpha: {type: [number, 'null'], required: true}
    orientation: {type: [=original, =transposed, 'null'], required: true}
    precision: {type: [string], default: float32}
    sentences: {type: [{array: [[$schema ParsedSentence]]}], required: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], required: true}
    decoder: {type: [=eisner, =mst], required: true}
    notes: {type: [{array: [[string]]}], required: true}
schema ParseRequest:
  fields:
    probe: {type: [string], default: roberta-base}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint}
    budget: {type: [integer, 'null']}
    alpha: {type: [number, 'null']}
    orientation: {type: [=original, =transposed, 'null']}
    text: {type: [string, 'null']}
    words: {type: [{array: [[string]]}, 'null']}
    split: {type: [=auto, =spaces], default: auto}
    decoder: {type: [=eisner, =mst], default: eisner}
schema ParsedSentence:
  fields:
    words: {type: [{array: [[$schema Word]]}], required: true}
    right_to_left: {type: [boolean], required: true}
schema ProbeDetail:
  fields:
    format_version: {type: [integer], required: true}
    package_version: {type: [string], required: true}
    model: {type: [$schema ModelRecord], required: true}
    treebank: {type: [$schema TreebankRecord], required: true}
    language: {type: [string, 'null'], required: true}
    script: {type: [string, 'null'], required: true}
    licence: {type: [string, 'null'], required: true}
    credit: {type: [string, 'null'], required: true}
    settings: {type: [$schema FitSettings], required: true}
    labels: {type: [{array: [[$schema LabelRecord]]}], required: true}
    temperatures: {type: [{array: [[$schema Temperature]]}], required: true}
    held_out: {type: [$schema HeldOut, 'null'], required: true}
    controls: {type: [$schema ControlsRecord, 'null'], required: true}
    id: {type: [string], required: true}
schema ProbeList:
  fields:
    probes: {type: [{array: [[$schema ProbeSummary]]}], required: true}
    unreadable: {type: [{map: [[], [string]]}], required: true}
schema ProbeRanking:
  fields:
    probe: {type: [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi], required: true}
    scores: {type: [{array: [[number]]}], required: true}
    real: {type: [{array: [[number]]}], required: true}
    control: {type: [{array: [[number]]}, 'null'], required: true}
    order: {type: [{array: [[integer]]}], required: true}
    uncontrolled_order: {type: [{array: [[integer]]}], required: true}
    held_out: {type: [{map: [[=real, =uncommon, =rws, =rlm, =rand], [number]]}], required: true}
    uncontrolled_held_out: {type: [{map: [[=real, =uncommon, =rws, =rlm, =rand], [number]]}], required: true}
    slice_heads: {type: [{map: [[], [{array: [[integer]]}]]}], required: true}
schema ProbeSummary:
  fields:
    id: {type: [string], required: true}
    model: {type: [string], required: true}
    layers: {type: [integer], required: true}
    heads: {type: [integer], required: true}
    treebank: {type: [string], required: true}
    sentences: {type: [integer], required: true}
    bundled: {type: [boolean], required: true}
    studies: {type: [{array: [[=baselines, =controls]]}], required: true}
schema Problem:
  fields:
    code: {type: [string], required: true}
    message: {type: [string], required: true}
schema Ranking:
  fields:
    relation: {type: [string], required: true}
    controls: {type: [{array: [[=rws, =rlm, =rand]]}], required: true}
    weight: {type: [number], required: true}
    probes: {type: [{array: [[$schema ProbeRanking]]}], required: true}
    agreement: {type: [{array: [[{array: [[number, 'null']]}]]}], required: true}
    overlaps: {type: [{array: [[$schema Overlap]]}], required: true}
schema ReliabilityBin:
  fields:
    words: {type: [integer], required: true}
    probability: {type: [number], required: true}
    accuracy: {type: [number], required: true}
schema Remark:
  fields:
    line: {type: [integer, 'null'], required: true}
    message: {type: [string], required: true}
schema Robustness:
  fields:
    condition: {type: [string], required: true}
    rho: {type: [number, 'null'], required: true}
    interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    change: {type: [number, 'null'], required: true}
    change_interval: {type: [{tuple: [[number], [number]]}, 'null'], required: true}
    least: {type: [number, 'null'], required: true}
    most: {type: [number, 'null'], required: true}
    probe: {type: [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi], required: true}
    layer_shares: {type: [{array: [[number]]}], required: true}
schema Sample:
  fields:
    relation: {type: [string], required: true}
    set: {type: [=real, =uncommon, =rws, =rlm, =rand], required: true}
    words: {type: [{array: [[string]]}], required: true}
    governor: {type: [integer], required: true}
    dependent: {type: [integer], required: true}
schema ScoredSentence:
  fields:
    number: {type: [integer], required: true}
    place: {type: [string], required: true}
    gold: {type: [{array: [[$schema Arc]]}], required: true}
    predicted: {type: [{array: [[$schema Arc]]}], required: true}
    wrong: {type: [{array: [[integer]]}], required: true}
    matched: {type: [{array: [[integer]]}], default: []}
schema ScoresRequest:
  fields:
    probe: {type: [string], default: roberta-base}
    words: {type: [{array: [[string]]}], required: true}
    layer: {type: [integer], required: true}
    head: {type: [integer], required: true}
schema Slice:
  fields:
    name: {type: [string], required: true}
    words: {type: [integer], required: true}
    uas: {type: [number], required: true}
    las: {type: [number, 'null'], required: true}
    label_accuracy: {type: [number, 'null'], required: true}
schema StoredTreebank:
  fields:
    name: {type: [string], required: true}
    sentences: {type: [integer], required: true}
    words: {type: [integer], required: true}
    documents: {type: [integer], required: true}
    skipped: {type: [integer], required: true}
    labels: {type: [{map: [[], [integer]]}], required: true}
    script: {type: [string, 'null'], required: true}
    has_coreference: {type: [boolean], required: true}
    warnings: {type: [{array: [[$schema Remark]]}], required: true}
    errors: {type: [{array: [[$schema Remark]]}], required: true}
    format_version: {type: [=1], default: 1}
    id: {type: [string], required: true}
    sha256: {type: [string], required: true}
    licence: {type: [string, 'null']}
    credit: {type: [string, 'null']}
    language: {type: [string, 'null']}
schema StrongPair:
  fields:
    sentence: {type: [integer], required: true}
    words: {type: [{array: [[string]]}], required: true}
    dependent: {type: [integer], required: true}
    governor: {type: [integer], required: true}
    label: {type: [string], required: true}
    score: {type: [number], required: true}
schema Temperature:
  fields:
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], required: true}
    decoder: {type: [=eisner, =mst], required: true}
    value: {type: [number], required: true}
schema TreebankList:
  fields:
    treebanks: {type: [{array: [[$schema StoredTreebank]]}], required: true}
    unreadable: {type: [{map: [[], [string]]}], required: true}
schema TreebankRecord:
  fields:
    name: {type: [string], required: true}
    checksum: {type: [string], required: true}
    sentences: {type: [integer], required: true}
    words: {type: [integer], required: true}
    skipped: {type: [integer], required: true}
schema Word:
  fields:
    id: {type: [integer], required: true}
    form: {type: [string], required: true}
    head: {type: [integer], required: true}
    deprel: {type: [string], required: true}
    probability: {type: [number], required: true}
    pieces: {type: [{array: [[string]]}], required: true}
    runner_up: {type: [$schema Attachment, 'null'], required: true}
command ipbp:
  takes: {}
command ipbp serve:
  takes:
    --host: {type: [text], default: 127.0.0.1}
    --port: {type: [integer], default: 8050}
    --api-only: {type: [flag], default: false}
    --api: {type: [text]}
command ipbp parse:
  takes:
    text: {type: [text], position: 0}
    --input: {type: [text]}
    --split: {type: [=auto, =spaces], default: auto}
    --probe: {type: [text], default: roberta-base}
    --pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint}
    --decoder: {type: [=eisner, =mst], default: eisner}
    --budget: {type: [integer]}
    --alpha: {type: [number]}
    --orientation: {type: [=original, =transposed]}
    --format: {type: [=conllu, =json, =svg, =latex], default: conllu}
    --model: {type: [text]}
    --device: {type: [=auto, =cpu, =cuda, =mps]}
    --precision: {type: [=auto, =float32, =bfloat16]}
command ipbp fit:
  takes:
    treebanks: {type: [text], required: true, position: 0, repeats: true}
    --model: {type: [text], required: true}
    --out: {type: [text], required: true}
    --eval: {type: [text], repeats: true}
    --split: {type: [number]}
    --limit: {type: [integer]}
    --controls: {type: [flag], default: false}
    --control-limit: {type: [integer]}
    --pieces: {type: [=auto, =first, =last, =mean], default: auto}
    --scores: {type: [=auto, =raw, =centred], default: auto}
    --subtypes: {type: [flag], default: false}
    --language: {type: [text]}
    --licence: {type: [text]}
    --credit: {type: [text]}
    --seed: {type: [integer], default: 0}
    --strict: {type: [flag], default: false}
    --overwrite: {type: [flag], default: false}
    --device: {type: [=auto, =cpu, =cuda, =mps]}
    --precision: {type: [=auto, =float32, =bfloat16]}
    --scheduler: {type: [text]}
command ipbp evaluate:
  takes:
    treebank: {type: [text], required: true, position: 0}
    --probe: {type: [text], default: roberta-base}
    --pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint}
    --decoder: {type: [=eisner, =mst], default: eisner}
    --budget: {type: [integer]}
    --alpha: {type: [number]}
    --orientation: {type: [=original, =transposed]}
    --json: {type: [flag], default: false}
    --strict: {type: [flag], default: false}
    --model: {type: [text]}
    --device: {type: [=auto, =cpu, =cuda, =mps]}
    --precision: {type: [=auto, =float32, =bfloat16]}
command ipbp check-device:
  takes:
    treebank: {type: [text], required: true, position: 0}
    --model: {type: [text], default: roberta-base}
    --limit: {type: [integer], default: 1000}
    --device: {type: [=auto, =cpu, =cuda, =mps]}
    --precision: {type: [=auto, =float32, =bfloat16]}
command ipbp probes:
  takes:
    --json: {type: [flag], default: false}
command ipbp study:
  takes: {}
command ipbp study baselines:
  takes:
    --train: {type: [text], required: true, repeats: true}
    --eval: {type: [text], required: true, repeats: true}
    --model: {type: [text], required: true}
    --limit: {type: [integer]}
    --budget: {type: [integer]}
    --alpha: {type: [number], default: 0.5}
    --decoder: {type: [=eisner, =mst], default: eisner}
    --pieces: {type: [=auto, =first, =last, =mean], default: auto}
    --scores: {type: [=auto, =raw, =centred], default: auto}
    --subtypes: {type: [flag], default: false}
    --random-weights: {type: [flag], default: true}
    --no-random-weights: {type: [flag], default: true}
    --seed: {type: [integer], default: 0}
    --strict: {type: [flag], default: false}
    --device: {type: [=auto, =cpu, =cuda, =mps]}
    --format: {type: [=markdown, =csv, =json], default: markdown}
    --json: {type: [flag], default: false}
    --out: {type: [text]}
    --overwrite: {type: [flag], default: false}
    --attach: {type: [text]}
command ipbp study controls:
  takes:
    --train: {type: [text], required: true, repeats: true}
    --eval: {type: [text], required: true, repeats: true}
    --model: {type: [text], required: true}
    --limit: {type: [integer]}
    --relation: {type: [text], repeats: true}
    --coref: {type: [text], repeats: true}
    --weight: {type: [number], default: 1.0}
    --direction: {type: [=to-governor, =from-governor], default: to-governor}
    --forms: {type: [=auto, =wordnet, =treebank], default: auto}
    --corpus: {type: [text]}
    --languagetool: {type: [text]}
    --treebank-samples: {type: [flag], default: true}
    --no-treebank-samples: {type: [flag], default: true}
    --seed: {type: [integer], default: 0}
    --strict: {type: [flag], default: false}
    --device: {type: [=auto, =cpu, =cuda, =mps]}
    --format: {type: [=markdown, =csv, =json], default: markdown}
    --json: {type: [flag], default: false}
    --out: {type: [text]}
    --overwrite: {type: [flag], default: false}
    --attach: {type: [text]}
command ipbp treebank:
  takes: {}
command ipbp treebank get:
  takes:
    name: {type: [text], required: true, position: 0}
    --release: {type: [text], default: '2.16'}
command ipbp treebank check:
  takes:
    file: {type: [text], required: true, position: 0}
    --json: {type: [flag], default: false}
command ipbp treebank add:
  takes:
    file: {type: [text], required: true, position: 0}
command ipbp treebank list:
  takes:
    --json: {type: [flag], default: false}
command ipbp treebank delete:
  takes:
    treebank: {type: [text], required: true, position: 0}
settings:
  takes:
    IPBP_HOME: {type: [string]}
    IPBP_DEVICE: {type: [string], default: auto}
    IPBP_PRECISION: {type: [=auto, =float32, =bfloat16], default: float32}
    IPBP_DEVICE_MAP: {type: [=auto, =balanced, =sequential, 'null']}
    IPBP_MAX_WORDS: {type: [integer], default: 300}
    IPBP_MAX_PIECES: {type: [integer], default: 1024}
    IPBP_MAX_FILE_BYTES: {type: [integer], default: 500000000}
    IPBP_UD_ADDRESS: {type: [string], default: 'https://github.com/UniversalDependencies'}
    IPBP_WORDNET: {type: [string], default: /usr/share/wordnet}
    IPBP_LANGUAGETOOL: {type: [string, 'null']}
    IPBP_LANGUAGETOOL_LANGUAGE: {type: [string], default: auto}
    IPBP_TOKEN: {type: [string, 'null']}
    IPBP_READ_ONLY: {type: [boolean], default: false}
    IPBP_ALLOWED_HOSTS: {type: [{array: [[string]]}], default: []}
    IPBP_ALLOWED_ORIGINS: {type: [{array: [[string]]}], default: []}
    IPBP_MODEL_FOLDERS: {type: [{array: [[string]]}], default: []}
    IPBP_LOG_LEVEL: {type: [=debug, =info, =warning], default: info}
    IPBP_MAX_SENTENCES: {type: [integer], default: 500}
    IPBP_MAX_REQUEST_BYTES: {type: [integer], default: 1000000}
    IPBP_MAX_WAITING: {type: [integer], default: 64}
    IPBP_MAX_JOBS: {type: [integer], default: 20}
    IPBP_MAX_MODELS: {type: [integer], default: 2}
    IPBP_MODEL_IDLE_SECONDS: {type: [number], default: 900}
    IPBP_CHECKPOINT_SECONDS: {type: [number], default: 60}
    IPBP_PRELOAD: {type: [boolean], default: true}
package ipbp_core:
  gives:
    InputError: {type: [$class InputError]}
    IpbpError: {type: [$class IpbpError]}
    LimitError: {type: [$class LimitError]}
    ModelError: {type: [$class ModelError]}
    NotFoundError: {type: [$class NotFoundError]}
    Probe: {type: [$class Probe]}
    ProbeError: {type: [$class ProbeError]}
    StorageError: {type: [$class StorageError]}
    check_treebank: {type: [$function check_treebank]}
    split_treebank: {type: [$function split_treebank]}
    study_baselines: {type: [$function study_baselines]}
    study_controls: {type: [$function study_controls]}
class InputError:
  gives:
    base IpbpError: {}
    base ValueError: {}
    base Exception: {}
    base BaseException: {}
class IpbpError:
  gives:
    base Exception: {}
    base BaseException: {}
class LimitError:
  gives:
    base InputError: {}
    base IpbpError: {}
    base ValueError: {}
    base Exception: {}
    base BaseException: {}
class ModelError:
  gives:
    base IpbpError: {}
    base Exception: {}
    base BaseException: {}
class NotFoundError:
  gives:
    base IpbpError: {}
    base LookupError: {}
    base Exception: {}
    base BaseException: {}
class Probe:
  gives:
    id: {}
    record: {type: [$class ProbeRecord]}
    load: {type: [$function Probe.load]}
    fit: {type: [$function Probe.fit]}
    save: {type: [$function Probe.save]}
    load_model: {type: [$function Probe.load_model]}
    unload_model: {type: [$function Probe.unload_model]}
    mutual_information: {type: [$function Probe.mutual_information]}
    density: {type: [$function Probe.density]}
    depth: {type: [$function Probe.depth]}
    attach: {type: [$function Probe.attach]}
    baseline_study: {type: [$function Probe.baseline_study]}
    control_study: {type: [$function Probe.control_study]}
    parse: {type: [$function Probe.parse]}
    parse_file: {type: [$function Probe.parse_file]}
    head_scores: {type: [$function Probe.head_scores]}
    mask: {type: [$function Probe.mask]}
    explain: {type: [$function Probe.explain]}
    evaluate: {type: [$function Probe.evaluate]}
    inspect: {type: [$function Probe.inspect]}
    compare: {type: [$function Probe.compare]}
class ProbeRecord:
  gives:
    base BaseModel: {}
    format_version: {type: [int]}
    package_version: {type: [str]}
    model: {type: [$class ModelRecord]}
    treebank: {type: [$class TreebankRecord]}
    language: {type: [str, None]}
    script: {type: [str, None]}
    licence: {type: [str, None]}
    credit: {type: [str, None]}
    settings: {type: [$class FitSettings]}
    labels: {type: [{tuple: [[$class LabelRecord]]}]}
    temperatures: {type: [{tuple: [[$class Temperature]]}]}
    held_out: {type: [$class HeldOut, None]}
    controls: {type: [$class ControlsRecord, None]}
    temperature: {type: [$function ProbeRecord.temperature]}
    label_names: {type: [{tuple: [[str]]}]}
class ModelRecord:
  gives:
    base BaseModel: {}
    name: {type: [str]}
    revision: {type: [str, None]}
    architecture: {type: [str]}
    layers: {type: [int]}
    heads: {type: [int]}
    causal: {type: [bool]}
    fingerprint: {type: [{tuple: [[float]]}]}
    same_as: {type: [$function ModelRecord.same_as]}
function ModelRecord.same_as:
  takes:
    other: {required: true, position: 0, keyword: true}
  gives:
    result: {type: [bool]}
class TreebankRecord:
  gives:
    base BaseModel: {}
    name: {type: [str]}
    checksum: {type: [str]}
    sentences: {type: [int]}
    words: {type: [int]}
    skipped: {type: [int]}
class FitSettings:
  gives:
    base BaseModel: {}
    pieces: {type: [=first, =last, =mean]}
    scores: {type: [=raw, =centred]}
    subtypes: {type: [bool]}
    precision: {type: [str]}
    limit: {type: [int, None]}
    seed: {type: [int]}
    budget: {type: [int]}
class LabelRecord:
  gives:
    base BaseModel: {}
    name: {type: [str]}
    count: {type: [int]}
    rare: {type: [bool]}
    height: {type: [float]}
class Temperature:
  gives:
    base BaseModel: {}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed]}
    decoder: {type: [=eisner, =mst]}
    value: {type: [float]}
class HeldOut:
  gives:
    base BaseModel: {}
    treebank: {type: [$class TreebankRecord]}
    from_training: {type: [bool]}
    scores: {type: [{tuple: [[$class Accuracy]]}]}
    find: {type: [$function HeldOut.find]}
class Accuracy:
  gives:
    base BaseModel: {}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed, None]}
    decoder: {type: [=eisner, =mst, None]}
    control: {type: [=next-word, =position, =random-weights, None]}
    uas: {type: [float]}
    las: {type: [float, None]}
    uas_interval: {type: [{tuple: [[float], [float]]}, None]}
    las_interval: {type: [{tuple: [[float], [float]]}, None]}
    uas_no_punct: {type: [float, None]}
    las_no_punct: {type: [float, None]}
    words: {type: [int]}
    sentences: {type: [int]}
    calibration_error: {type: [float, None]}
    reliability: {type: [{tuple: [[$class ReliabilityBin]]}]}
    by_label: {type: [{tuple: [[$class Slice]]}]}
    by_length: {type: [{tuple: [[$class Slice]]}]}
    confusion: {type: [{dict: [[str], [{dict: [[str], [int]]}]]}]}
    reasons: {type: [{dict: [[str], [str]]}]}
class ReliabilityBin:
  gives:
    base BaseModel: {}
    words: {type: [int]}
    probability: {type: [float]}
    accuracy: {type: [float]}
class Slice:
  gives:
    base BaseModel: {}
    name: {type: [str]}
    words: {type: [int]}
    uas: {type: [float]}
    las: {type: [float, None]}
    label_accuracy: {type: [float, None]}
function HeldOut.find:
  takes:
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], required: true, position: 0, keyword: true}
    decoder: {type: [=eisner, =mst], required: true, position: 1, keyword: true}
    control: {type: [=next-word, =position, =random-weights], position: 2, keyword: true}
  gives:
    result: {type: [$class Accuracy, None]}
class ControlsRecord:
  gives:
    base BaseModel: {}
    random_weights_sentences: {type: [int]}
function ProbeRecord.temperature:
  takes:
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], required: true, position: 0, keyword: true}
    decoder: {type: [=eisner, =mst], required: true, position: 1, keyword: true}
  gives:
    result: {type: [float]}
function Probe.load:
  takes:
    probe: {default: roberta-base, position: 0, keyword: true}
    device: {keyword: true}
    precision: {type: [=auto, =float32, =bfloat16], keyword: true}
    model: {keyword: true}
  gives:
    result: {type: [$class Probe]}
function Probe.fit:
  takes:
    treebank: {required: true, position: 0, keyword: true}
    model: {required: true, position: 1, keyword: true}
    held_out: {keyword: true}
    limit: {keyword: true}
    pieces: {type: [=first, =last, =mean, =auto], default: auto, keyword: true}
    scores: {type: [=raw, =centred, =auto], default: auto, keyword: true}
    subtypes: {default: false, keyword: true}
    controls: {default: false, keyword: true}
    control_limit: {keyword: true}
    strict: {default: false, keyword: true}
    seed: {default: 0, keyword: true}
    language: {keyword: true}
    licence: {keyword: true}
    credit: {keyword: true}
    device: {keyword: true}
    precision: {type: [=auto, =float32, =bfloat16], keyword: true}
    scheduler: {keyword: true}
    progress: {default: false, keyword: true}
  gives:
    result: {type: [$class Probe]}
function Probe.save:
  takes:
    path: {required: true, position: 0, keyword: true}
    overwrite: {default: false, keyword: true}
  gives:
    result: {type: [None]}
function Probe.load_model:
  takes: {}
  gives:
    result: {type: [None]}
function Probe.unload_model:
  takes: {}
  gives:
    result: {type: [None]}
function Probe.mutual_information:
  takes:
    measure: {type: [=binary, =positive, =mixed, =beyond-position, =all], default: binary, position: 0, keyword: true}
    normalized: {default: true, keyword: true}
  gives:
    result: {type: [$class MutualInformation]}
class MutualInformation:
  gives:
    base BaseModel: {}
    probe: {type: [str]}
    measure: {type: [=binary, =positive, =mixed, =beyond-position, =all]}
    normalized: {type: [bool]}
    unit: {type: [str]}
    labels: {type: [{tuple: [[str]]}]}
    values: {type: [{list: [[{list: [[{list: [[float, None]]}]]}]]}]}
    entropy: {type: [{tuple: [[float]]}]}
    noise_floor: {type: [{tuple: [[float, None]]}, None]}
    selected: {type: [{list: [[{list: [[{list: [[int]]}]]}]]}]}
    selected_by: {type: [=joint, =ipbp, =ipbp-mixed]}
    reasons: {type: [{dict: [[str], [str]]}]}
    to_svg: {type: [$function MutualInformation.to_svg]}
    to_csv: {type: [$function MutualInformation.to_csv]}
function MutualInformation.to_svg:
  takes: {}
  gives:
    result: {type: [str]}
function MutualInformation.to_csv:
  takes: {}
  gives:
    result: {type: [str]}
function Probe.density:
  takes:
    layer: {required: true, position: 0, keyword: true}
    head: {required: true, position: 1, keyword: true}
    label: {required: true, position: 2, keyword: true}
  gives:
    result: {type: [$class Density]}
class Density:
  gives:
    base BaseModel: {}
    layer: {type: [int]}
    head: {type: [int]}
    label: {type: [str]}
    grid: {type: [{tuple: [[float]]}]}
    curves: {type: [{tuple: [[$class Curve]]}]}
    posterior: {type: [{tuple: [[float]]}]}
    prior: {type: [float]}
    overflows: {type: [int]}
class Curve:
  gives:
    base BaseModel: {}
    name: {type: [str]}
    count: {type: [int]}
    likelihood: {type: [{tuple: [[float]]}, None]}
    bandwidth: {type: [float, None]}
    reason: {type: [str, None]}
function Probe.depth:
  takes: {}
  gives:
    result: {type: [$class Depth]}
class Depth:
  gives:
    base BaseModel: {}
    points: {type: [{tuple: [[$class DepthPoint]]}]}
    correlations: {type: [{tuple: [[$class Correlation]]}]}
class DepthPoint:
  gives:
    base BaseModel: {}
    label: {type: [str]}
    count: {type: [int]}
    rare: {type: [bool]}
    depth: {type: [float]}
    layer: {type: [float]}
    best_predicted: {type: [bool]}
class Correlation:
  gives:
    base BaseModel: {}
    over: {type: [str]}
    labels: {type: [int]}
    pearson_r: {type: [float, None]}
    pearson_p: {type: [float, None]}
    pearson_interval: {type: [{tuple: [[float], [float]]}, None]}
    spearman_rho: {type: [float, None]}
    spearman_p: {type: [float, None]}
    spearman_interval: {type: [{tuple: [[float], [float]]}, None]}
    leave_one_out: {type: [{tuple: [[float], [float]]}, None]}
    reason: {type: [str, None]}
function Probe.attach:
  takes:
    study: {required: true, position: 0, keyword: true}
  gives:
    result: {type: [None]}
function Probe.baseline_study:
  takes: {}
  gives:
    result: {type: [$class BaselineStudy]}
class BaselineStudy:
  gives:
    base BaseModel: {}
    format_version: {type: [=1]}
    study: {type: [=baselines]}
    package_version: {type: [str]}
    model: {type: [$class ModelRecord]}
    train: {type: [$class TreebankRecord]}
    held_out: {type: [$class TreebankRecord]}
    settings: {type: [$class BaselineSettings]}
    rows: {type: [{tuple: [[$class MethodRow]]}]}
    variants: {type: [{tuple: [[$class MethodRow]]}]}
    budget_curve: {type: [{tuple: [[$class BudgetPoint]]}]}
    classes: {type: [{tuple: [[str]]}]}
    rare: {type: [{tuple: [[str]]}]}
    importances: {type: [{tuple: [[$class HeadImportance]]}]}
    direction: {type: [$class Direction]}
    depth: {type: [$class Depth]}
    claims: {type: [{tuple: [[$class Claim]]}]}
    to_csv: {type: [$function BaselineStudy.to_csv]}
    to_markdown: {type: [$function BaselineStudy.to_markdown]}
class BaselineSettings:
  gives:
    base BaseModel: {}
    pieces: {type: [=first, =last, =mean]}
    scores: {type: [=raw, =centred]}
    subtypes: {type: [bool]}
    budget: {type: [int]}
    alpha: {type: [float]}
    decoder: {type: [=eisner, =mst]}
    limit: {type: [int, None]}
    seed: {type: [int]}
class MethodRow:
  gives:
    base BaseModel: {}
    method: {type: [str]}
    kind: {type: [=baseline, =paper, =ours, =control, =variant]}
    uas: {type: [float]}
    las: {type: [float, None]}
    uas_interval: {type: [{tuple: [[float], [float]]}, None]}
    las_interval: {type: [{tuple: [[float], [float]]}, None]}
    uas_difference: {type: [float]}
    las_difference: {type: [float, None]}
    uas_difference_interval: {type: [{tuple: [[float], [float]]}, None]}
    las_difference_interval: {type: [{tuple: [[float], [float]]}, None]}
    uas_no_punct: {type: [float, None]}
    las_no_punct: {type: [float, None]}
    reason: {type: [str, None]}
class BudgetPoint:
  gives:
    base BaseModel: {}
    method: {type: [str]}
    budget: {type: [int]}
    uas: {type: [float]}
    las: {type: [float]}
class HeadImportance:
  gives:
    base BaseModel: {}
    method: {type: [str]}
    values: {type: [{list: [[{list: [[{list: [[float]]}]]}]]}]}
    agreement: {type: [{tuple: [[float, None]]}]}
    shared_top_five: {type: [{tuple: [[int]]}]}
    mean_agreement: {type: [float, None]}
class Direction:
  gives:
    base BaseModel: {}
    points: {type: [{tuple: [[$class DirectionPoint]]}]}
    look_ahead_original: {type: [int]}
    look_ahead_transposed: {type: [int]}
    advantage: {type: [float, None]}
    advantage_interval: {type: [{tuple: [[float], [float]]}, None]}
    reason: {type: [str, None]}
class DirectionPoint:
  gives:
    base BaseModel: {}
    label: {type: [str]}
    words: {type: [int]}
    ahead_share: {type: [float]}
    look_ahead: {type: [bool]}
    original: {type: [float]}
    transposed: {type: [float]}
    best_original: {type: [bool]}
    best_transposed: {type: [bool]}
class Claim:
  gives:
    base BaseModel: {}
    claim: {type: [str]}
    verdict: {type: [=held, =failed, =not shown]}
    evidence: {type: [str]}
function BaselineStudy.to_csv:
  takes: {}
  gives:
    result: {type: [str]}
function BaselineStudy.to_markdown:
  takes: {}
  gives:
    result: {type: [str]}
function Probe.control_study:
  takes: {}
  gives:
    result: {type: [$class ControlStudy]}
class ControlStudy:
  gives:
    base BaseModel: {}
    format_version: {type: [=1]}
    study: {type: [=controls]}
    package_version: {type: [str]}
    model: {type: [$class ModelRecord]}
    train: {type: [$class TreebankRecord]}
    held_out: {type: [$class TreebankRecord]}
    coreference: {type: [$class TreebankRecord, None]}
    settings: {type: [$class ControlSettings]}
    relations: {type: [{tuple: [[str]]}]}
    probes: {type: [{tuple: [[=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi]]}]}
    skipped: {type: [{dict: [[str], [str]]}]}
    notes: {type: [{tuple: [[str]]}]}
    rows: {type: [{tuple: [[$class AccuracyRow]]}]}
    agreement: {type: [{tuple: [[$class Agreement]]}]}
    robustness: {type: [{tuple: [[$class Robustness]]}]}
    coverage: {type: [{tuple: [[$class Coverage]]}]}
    claims: {type: [{tuple: [[$class Claim]]}]}
    samples: {type: [{tuple: [[$class Sample]]}]}
    samples_from: {type: [=treebank, =built-in]}
    heads: {type: [{tuple: [[$class HeadFigures]]}]}
    ranking: {type: [$function ControlStudy.ranking]}
    to_csv: {type: [$function ControlStudy.to_csv]}
    to_markdown: {type: [$function ControlStudy.to_markdown]}
class ControlSettings:
  gives:
    base BaseModel: {}
    weight: {type: [float]}
    direction: {type: [=to-governor, =from-governor]}
    forms: {type: [=wordnet, =treebank]}
    grammar_checked: {type: [bool]}
    corpus: {type: [str]}
    mask_token: {type: [str]}
    limit: {type: [int, None]}
    seed: {type: [int]}
class AccuracyRow:
  gives:
    base BaseModel: {}
    probe: {type: [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi]}
    condition: {type: [str]}
    relation: {type: [str]}
    set: {type: [=real, =uncommon, =rws, =rlm, =rand]}
    acc_at_3: {type: [float, None]}
    interval: {type: [{tuple: [[float], [float]]}, None]}
    change: {type: [float, None]}
    change_interval: {type: [{tuple: [[float], [float]]}, None]}
    instances: {type: [int]}
    reason: {type: [str, None]}
class Agreement:
  gives:
    base BaseModel: {}
    condition: {type: [str]}
    rho: {type: [float, None]}
    interval: {type: [{tuple: [[float], [float]]}, None]}
    change: {type: [float, None]}
    change_interval: {type: [{tuple: [[float], [float]]}, None]}
    least: {type: [float, None]}
    most: {type: [float, None]}
    matrix: {type: [{list: [[{list: [[float, None]]}]]}]}
class Robustness:
  gives:
    base BaseModel: {}
    condition: {type: [str]}
    rho: {type: [float, None]}
    interval: {type: [{tuple: [[float], [float]]}, None]}
    change: {type: [float, None]}
    change_interval: {type: [{tuple: [[float], [float]]}, None]}
    least: {type: [float, None]}
    most: {type: [float, None]}
    probe: {type: [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi]}
    layer_shares: {type: [{list: [[float]]}]}
class Coverage:
  gives:
    base BaseModel: {}
    relation: {type: [str]}
    split: {type: [=train, =held-out]}
    set: {type: [=real, =uncommon, =rws, =rlm, =rand]}
    instances: {type: [int]}
    share: {type: [float]}
    chance: {type: [float, None]}
class Sample:
  gives:
    base BaseModel: {}
    relation: {type: [str]}
    set: {type: [=real, =uncommon, =rws, =rlm, =rand]}
    words: {type: [{tuple: [[str]]}]}
    governor: {type: [int]}
    dependent: {type: [int]}
class HeadFigures:
  gives:
    base BaseModel: {}
    relation: {type: [str]}
    probe: {type: [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi]}
    train: {type: [{dict: [[=real, =uncommon, =rws, =rlm, =rand], [{list: [[float]]}]]}]}
    slices: {type: [{dict: [[str], [{dict: [[=real, =uncommon, =rws, =rlm, =rand], [{list: [[float]]}]]}]]}]}
    held_out: {type: [{dict: [[=real, =uncommon, =rws, =rlm, =rand], [{list: [[float]]}]]}]}
function ControlStudy.ranking:
  takes:
    relation: {required: true, position: 0, keyword: true}
    controls: {type: [=rws, =rlm, =rand], default: [rws, rlm], position: 1, keyword: true}
    weight: {default: 1.0, position: 2, keyword: true}
  gives:
    result: {type: [$class Ranking]}
class Ranking:
  gives:
    base BaseModel: {}
    relation: {type: [str]}
    controls: {type: [{tuple: [[=rws, =rlm, =rand]]}]}
    weight: {type: [float]}
    probes: {type: [{tuple: [[$class ProbeRanking]]}]}
    agreement: {type: [{list: [[{list: [[float, None]]}]]}]}
    overlaps: {type: [{tuple: [[$class Overlap]]}]}
class ProbeRanking:
  gives:
    base BaseModel: {}
    probe: {type: [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi]}
    scores: {type: [{list: [[float]]}]}
    real: {type: [{list: [[float]]}]}
    control: {type: [{list: [[float]]}, None]}
    order: {type: [{list: [[int]]}]}
    uncontrolled_order: {type: [{list: [[int]]}]}
    held_out: {type: [{dict: [[=real, =uncommon, =rws, =rlm, =rand], [float]]}]}
    uncontrolled_held_out: {type: [{dict: [[=real, =uncommon, =rws, =rlm, =rand], [float]]}]}
    slice_heads: {type: [{dict: [[str], [{list: [[int]]}]]}]}
class Overlap:
  gives:
    base BaseModel: {}
    probes: {type: [{tuple: [[=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi], [=attention, =norm, =leave-one-out, =leave-one-out-norm, =mi]]}]}
    shared: {type: [{list: [[float]]}]}
function ControlStudy.to_csv:
  takes: {}
  gives:
    result: {type: [str]}
function ControlStudy.to_markdown:
  takes: {}
  gives:
    result: {type: [str]}
function Probe.parse:
  takes:
    text: {required: true, position: 0, keyword: true}
    split: {type: [=auto, =spaces], default: auto, keyword: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint, keyword: true}
    decoder: {type: [=eisner, =mst], default: eisner, keyword: true}
    budget: {keyword: true}
    alpha: {keyword: true}
    orientation: {type: [=original, =transposed], keyword: true}
  gives:
    result: {type: [$class Parse]}
class Parse:
  gives:
    base BaseModel: {}
    probe: {type: [str]}
    budget: {type: [int, None]}
    alpha: {type: [float, None]}
    orientation: {type: [=original, =transposed, None]}
    precision: {type: [str]}
    sentences: {type: [{tuple: [[$class ParsedSentence]]}]}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed]}
    decoder: {type: [=eisner, =mst]}
    notes: {type: [{tuple: [[str]]}]}
    to_conllu: {type: [$function Parse.to_conllu]}
    to_svg: {type: [$function Parse.to_svg]}
    to_latex: {type: [$function Parse.to_latex]}
    origin: {type: [str]}
class ParsedSentence:
  gives:
    base BaseModel: {}
    words: {type: [{tuple: [[$class Word]]}]}
    right_to_left: {type: [bool]}
    source: {type: [str]}
class Word:
  gives:
    base BaseModel: {}
    id: {type: [int]}
    form: {type: [str]}
    head: {type: [int]}
    deprel: {type: [str]}
    probability: {type: [float]}
    pieces: {type: [{tuple: [[str]]}]}
    runner_up: {type: [$class Attachment, None]}
class Attachment:
  gives:
    base BaseModel: {}
    head: {type: [int]}
    deprel: {type: [str]}
    probability: {type: [float]}
function Parse.to_conllu:
  takes: {}
  gives:
    result: {type: [str]}
function Parse.to_svg:
  takes: {}
  gives:
    result: {type: [str]}
function Parse.to_latex:
  takes: {}
  gives:
    result: {type: [str]}
function Probe.parse_file:
  takes:
    path: {required: true, position: 0, keyword: true}
    split: {type: [=auto, =spaces], default: auto, keyword: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint, keyword: true}
    decoder: {type: [=eisner, =mst], default: eisner, keyword: true}
    budget: {keyword: true}
    alpha: {keyword: true}
    orientation: {type: [=original, =transposed], keyword: true}
    progress: {default: false, keyword: true}
  gives:
    result: {type: [$class Parse]}
function Probe.head_scores:
  takes:
    words: {required: true, position: 0, keyword: true}
    layer: {required: true, position: 1, keyword: true}
    head: {required: true, position: 2, keyword: true}
  gives:
    result: {type: [$class HeadScores]}
class HeadScores:
  gives:
    base BaseModel: {}
    layer: {type: [int]}
    head: {type: [int]}
    words: {type: [{tuple: [[str]]}]}
    scores: {type: [{list: [[{list: [[float]]}]]}]}
    kind: {type: [=raw, =centred]}
    causal: {type: [bool]}
    to_svg: {type: [$function HeadScores.to_svg]}
function HeadScores.to_svg:
  takes: {}
  gives:
    result: {type: [str]}
function Probe.mask:
  takes:
    words: {required: true, position: 0, keyword: true}
    word: {required: true, position: 1, keyword: true}
  gives:
    result: {type: [$class Masking]}
class Masking:
  gives:
    base BaseModel: {}
    words: {type: [{tuple: [[str]]}]}
    masked: {type: [int]}
    mask_token: {type: [str]}
    attention: {type: [{list: [[{list: [[{list: [[float]]}]]}]]}]}
    norm: {type: [{list: [[{list: [[{list: [[float]]}]]}]]}, None]}
    notes: {type: [{tuple: [[str]]}]}
function Probe.explain:
  takes:
    words: {required: true, position: 0, keyword: true}
    dependent: {required: true, position: 1, keyword: true}
    governor: {required: true, position: 2, keyword: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint, keyword: true}
    budget: {keyword: true}
    alpha: {keyword: true}
    orientation: {type: [=original, =transposed], keyword: true}
  gives:
    result: {type: [$class Explanation]}
class Explanation:
  gives:
    base BaseModel: {}
    dependent: {type: [int]}
    governor: {type: [int]}
    label: {type: [str]}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed]}
    score: {type: [float]}
    method: {type: [str]}
    heads: {type: [{tuple: [[$class HeadEffect]]}]}
class HeadEffect:
  gives:
    base BaseModel: {}
    layer: {type: [int]}
    head: {type: [int]}
    effect: {type: [float]}
function Probe.evaluate:
  takes:
    treebank: {required: true, position: 0, keyword: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint, keyword: true}
    decoder: {type: [=eisner, =mst], default: eisner, keyword: true}
    budget: {keyword: true}
    alpha: {keyword: true}
    orientation: {type: [=original, =transposed], keyword: true}
    strict: {default: false, keyword: true}
    progress: {default: false, keyword: true}
  gives:
    result: {type: [$class Evaluation]}
class Evaluation:
  gives:
    base BaseModel: {}
    probe: {type: [str]}
    budget: {type: [int, None]}
    alpha: {type: [float, None]}
    orientation: {type: [=original, =transposed, None]}
    precision: {type: [str]}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed, None]}
    decoder: {type: [=eisner, =mst, None]}
    control: {type: [=next-word, =position, =random-weights, None]}
    uas: {type: [float]}
    las: {type: [float, None]}
    uas_interval: {type: [{tuple: [[float], [float]]}, None]}
    las_interval: {type: [{tuple: [[float], [float]]}, None]}
    uas_no_punct: {type: [float, None]}
    las_no_punct: {type: [float, None]}
    words: {type: [int]}
    sentences: {type: [int]}
    calibration_error: {type: [float, None]}
    reliability: {type: [{tuple: [[$class ReliabilityBin]]}]}
    by_label: {type: [{tuple: [[$class Slice]]}]}
    by_length: {type: [{tuple: [[$class Slice]]}]}
    confusion: {type: [{dict: [[str], [{dict: [[str], [int]]}]]}]}
    reasons: {type: [{dict: [[str], [str]]}]}
    treebank: {type: [$class TreebankRecord]}
    controls: {type: [{tuple: [[$class Accuracy]]}]}
    random_weights_sentences: {type: [int, None]}
    origin: {type: [str]}
function Probe.inspect:
  takes:
    treebank: {required: true, position: 0, keyword: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint, keyword: true}
    decoder: {type: [=eisner, =mst], default: eisner, keyword: true}
    strict: {default: false, keyword: true}
    progress: {default: false, keyword: true}
  gives:
    result: {type: [$class Inspection]}
class Inspection:
  gives:
    base BaseModel: {}
    format_version: {type: [=1]}
    evaluation: {type: [$class Evaluation]}
    model: {type: [$class ModelRecord]}
    sentences: {type: [{tuple: [[$class ScoredSentence]]}]}
    strongest: {type: [{dict: [[str], [{list: [[{list: [[{tuple: [[int], [int], [int], [float]]}]]}]]}]]}]}
    find: {type: [$function Inspection.find]}
    pairs: {type: [$function Inspection.pairs]}
class ScoredSentence:
  gives:
    base BaseModel: {}
    number: {type: [int]}
    place: {type: [str]}
    gold: {type: [{tuple: [[$class Arc]]}]}
    predicted: {type: [{tuple: [[$class Arc]]}]}
    wrong: {type: [{tuple: [[int]]}]}
    matched: {type: [{tuple: [[int]]}]}
    to_svg: {type: [$function ScoredSentence.to_svg]}
class Arc:
  gives:
    base BaseModel: {}
    form: {type: [str]}
    head: {type: [int]}
    deprel: {type: [str]}
    probability: {type: [float, None]}
function ScoredSentence.to_svg:
  takes: {}
  gives:
    result: {type: [str]}
function Inspection.find:
  takes:
    word: {keyword: true}
    label: {keyword: true}
    predicted: {keyword: true}
    error: {type: [=any, =governor, =label, =none], keyword: true}
    min_words: {default: 1, keyword: true}
    max_words: {keyword: true}
    offset: {default: 0, keyword: true}
    limit: {default: 20, keyword: true}
  gives:
    result: {type: [$class Found]}
class Found:
  gives:
    base BaseModel: {}
    total: {type: [int]}
    sentences: {type: [{tuple: [[$class ScoredSentence]]}]}
function Inspection.pairs:
  takes:
    layer: {required: true, position: 0, keyword: true}
    head: {required: true, position: 1, keyword: true}
    label: {position: 2, keyword: true}
  gives:
    result: {type: [{tuple: [[$class StrongPair]]}]}
class StrongPair:
  gives:
    base BaseModel: {}
    sentence: {type: [int]}
    words: {type: [{tuple: [[str]]}]}
    dependent: {type: [int]}
    governor: {type: [int]}
    label: {type: [str]}
    score: {type: [float]}
function Probe.compare:
  takes:
    other: {required: true, position: 0, keyword: true}
    measure: {type: [=binary, =positive], default: binary, keyword: true}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed], default: joint, keyword: true}
  gives:
    result: {type: [$class Comparison]}
class Comparison:
  gives:
    base BaseModel: {}
    first: {type: [str]}
    second: {type: [str]}
    measure: {type: [=binary, =positive]}
    pooling: {type: [=joint, =ipbp, =ipbp-mixed]}
    labels: {type: [{tuple: [[str]]}]}
    heads: {type: [$class HeadComparison, None]}
    depth: {type: [{tuple: [[$class DepthProfile], [$class DepthProfile]]}]}
    accuracy: {type: [{tuple: [[$class LabelAccuracy]]}]}
    notes: {type: [{tuple: [[str]]}]}
    to_svg: {type: [$function Comparison.to_svg]}
    to_csv: {type: [$function Comparison.to_csv]}
class HeadComparison:
  gives:
    base BaseModel: {}
    first: {type: [{list: [[{list: [[{list: [[float]]}]]}]]}]}
    second: {type: [{list: [[{list: [[{list: [[float]]}]]}]]}]}
    difference: {type: [{list: [[{list: [[{list: [[float]]}]]}]]}]}
    standard_error: {type: [{list: [[{list: [[{list: [[float]]}]]}]]}]}
    threshold: {type: [float]}
    beyond_noise: {type: [int]}
    moved: {type: [{tuple: [[$class MovedHead]]}]}
class MovedHead:
  gives:
    base BaseModel: {}
    label: {type: [str]}
    layer: {type: [int]}
    head: {type: [int]}
    first: {type: [float]}
    second: {type: [float]}
    difference: {type: [float]}
    standard_error: {type: [float]}
    beyond_noise: {type: [bool]}
class DepthProfile:
  gives:
    base BaseModel: {}
    depths: {type: [{tuple: [[float]]}]}
    best: {type: [{list: [[{list: [[float]]}]]}]}
class LabelAccuracy:
  gives:
    base BaseModel: {}
    label: {type: [str, None]}
    words: {type: [{tuple: [[int], [int]]}]}
    uas: {type: [{tuple: [[float], [float]]}]}
    las: {type: [{tuple: [[float, None], [float, None]]}]}
function Comparison.to_svg:
  takes: {}
  gives:
    result: {type: [str]}
function Comparison.to_csv:
  takes: {}
  gives:
    result: {type: [str]}
class ProbeError:
  gives:
    base IpbpError: {}
    base Exception: {}
    base BaseException: {}
class StorageError:
  gives:
    base IpbpError: {}
    base Exception: {}
    base BaseException: {}
function check_treebank:
  takes:
    path: {required: true, position: 0, keyword: true}
  gives:
    result: {type: [$class TreebankReport]}
class TreebankReport:
  gives:
    base BaseModel: {}
    name: {type: [str]}
    sentences: {type: [int]}
    words: {type: [int]}
    documents: {type: [int]}
    skipped: {type: [int]}
    labels: {type: [{dict: [[str], [int]]}]}
    script: {type: [str, None]}
    has_coreference: {type: [bool]}
    warnings: {type: [{tuple: [[$class Remark]]}]}
    errors: {type: [{tuple: [[$class Remark]]}]}
class Remark:
  gives:
    base BaseModel: {}
    line: {type: [int, None]}
    message: {type: [str]}
function split_treebank:
  takes:
    source: {required: true, position: 0, keyword: true}
    held_out: {default: 0.1, position: 1, keyword: true}
    seed: {default: 0, keyword: true}
    strict: {default: false, keyword: true}
  gives:
    result: {type: [{tuple: [[$class Treebank], [$class Treebank]]}]}
class Treebank:
  gives:
    name: {type: [str]}
    examples: {type: [{tuple: [[$class Example]]}]}
    skipped: {type: [int]}
    checksum: {type: [str]}
class Example:
  gives:
    words: {type: [{tuple: [[str]]}]}
    tree: {type: [$class Tree]}
    place: {type: [str]}
    tags: {type: [{tuple: [[$class Tag]]}]}
    entities: {type: [{tuple: [[{tuple: [[int]]}]]}]}
    document: {type: [int]}
class Tree:
  gives:
    governors: {type: [{tuple: [[int]]}]}
    labels: {type: [{tuple: [[str]]}]}
    without_subtypes: {type: [$function Tree.without_subtypes]}
    heights: {type: [$function Tree.heights]}
function Tree.without_subtypes:
  takes: {}
  gives:
    result: {type: [$class Tree]}
function Tree.heights:
  takes: {}
  gives:
    result: {type: [{list: [[int]]}]}
class Tag:
  gives:
    base tuple: {}
    lemma: {type: [str]}
    upos: {type: [str]}
    features: {type: [str]}
function study_baselines:
  takes:
    train: {required: true, position: 0, keyword: true}
    held_out: {required: true, position: 1, keyword: true}
    model: {required: true, position: 2, keyword: true}
    limit: {keyword: true}
    budget: {keyword: true}
    alpha: {default: 0.5, keyword: true}
    decoder: {type: [=eisner, =mst], default: eisner, keyword: true}
    pieces: {type: [=first, =last, =mean, =auto], default: auto, keyword: true}
    scores: {type: [=raw, =centred, =auto], default: auto, keyword: true}
    subtypes: {default: false, keyword: true}
    random_weights: {default: true, keyword: true}
    strict: {default: false, keyword: true}
    seed: {default: 0, keyword: true}
    device: {keyword: true}
    progress: {default: false, keyword: true}
  gives:
    result: {type: [$class BaselineStudy]}
function study_controls:
  takes:
    train: {required: true, position: 0, keyword: true}
    held_out: {required: true, position: 1, keyword: true}
    model: {required: true, position: 2, keyword: true}
    relations: {default: [nsubj, obj, nmod, advmod, coref], keyword: true}
    coreference: {keyword: true}
    limit: {keyword: true}
    weight: {default: 1.0, keyword: true}
    direction: {type: [=to-governor, =from-governor], default: to-governor, keyword: true}
    forms: {type: [=auto, =wordnet, =treebank], default: auto, keyword: true}
    corpus: {keyword: true}
    languagetool: {keyword: true}
    treebank_samples: {default: true, keyword: true}
    strict: {default: false, keyword: true}
    seed: {default: 0, keyword: true}
    device: {keyword: true}
    progress: {default: false, keyword: true}
  gives:
    result: {type: [$class ControlStudy]}
