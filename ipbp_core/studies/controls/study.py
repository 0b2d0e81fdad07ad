"""The control-task paper's study: rank heads on one split, and score the best of them on another."""

import logging
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import torch

from ipbp_core.attention.model import AttentionModel, load_model
from ipbp_core.attention.patterns import PatternReader
from ipbp_core.attention.scorer import Scorer, describe, runnable
from ipbp_core.compute.passes import announce, expect
from ipbp_core.corpus.held_out import split_treebank
from ipbp_core.corpus.treebank import Example, Treebank, read_treebank, sample_treebank
from ipbp_core.errors import InputError, quoted
from ipbp_core.estimation.densities import Grid
from ipbp_core.inference.masking import model_notes
from ipbp_core.names import (
    ALL_RELATIONS,
    COREF,
    RANKING_SETS,
    RANKINGS,
    ROOT_LABEL,
    SETS,
    DirectionName,
    SetName,
)
from ipbp_core.scores import pair_scores, rows_drift
from ipbp_core.studies.controls.experiments import Experiments
from ipbp_core.studies.controls.options import ControlOptions
from ipbp_core.studies.controls.result import ControlSettings, ControlStudy, Sample
from ipbp_core.studies.controls.substitutes import Forms, GrammarChecker, Strangers
from ipbp_core.studies.controls.tally import Schedule, Tally
from ipbp_core.studies.controls.tasks import ControlTasks, Instance, real_instances
from ipbp_core.studies.table import Subject
from ipbp_core.text.sentences import read_sentences
from ipbp_core.training.accumulating import leading
from ipbp_core.training.preparing import prepare, sampled, shuffled

logger = logging.getLogger(__name__)

_PILOT_SENTENCES = 100
_SAMPLES = 4
_SAMPLE_WORDS = 20

Split = tuple[Treebank, Treebank]


def run_controls(subject: Subject, options: ControlOptions) -> ControlStudy:
    context = subject.context
    settings = context.settings
    train, held_out = options.parts(settings)
    coreference = options.coreference
    corpus = options.corpus
    seed = options.seed
    whole = read_treebank(train, settings, strict=options.strict)
    documents = None if coreference is None else read_treebank(coreference, settings, strict=options.strict)
    texts = whole.examples if corpus is None else read_sentences(corpus, settings)
    address = options.languagetool or settings.languagetool
    controls = ControlTasks(
        Forms(whole.examples, options.forms, settings.wordnet),
        Strangers(whole.examples, (each.words for each in texts)),
        GrammarChecker(address, settings.languagetool_language) if address else None,
        seed,
    )
    prepared = prepare(whole, held_out, partial(load_model, subject.source, context), options, context)
    network = prepared.model
    assert prepared.held_out

    def usable(split: Split) -> Split:
        one, other = (sampled(runnable(each, network, strict=options.strict), options) for each in split)
        return one, other

    main = (prepared.train, sampled(prepared.held_out, options))
    splits = dict.fromkeys(_named(options.relations, main[0]), main)
    unsplit = {}
    if documents and COREF in splits:
        if len({example.document for example in documents.examples}) > 1:
            splits[COREF] = usable(split_treebank(documents, 0.5, seed=seed))
        else:
            unsplit[COREF] = f"coref is left out: splitting {documents.name} takes two `# newdoc` comments or more."
    skipped = {relation: why for relation, split in splits.items() if (why := _why_not(relation, split))} | unsplit
    splits = {relation: split for relation, split in splits.items() if relation not in skipped}
    if not splits:
        raise InputError(" ".join(skipped.values()) or "No relation was named. Name at least one.")

    announce("Making the controls")
    instances = [_instances(splits, side, sets, controls, network) for side, sets in enumerate((RANKING_SETS, SETS))]
    reader = PatternReader(network)
    notes = [*prepared.notes, *_notes(network, options.direction, controls, instances[0]), *model_notes(reader)]
    for message in (*skipped.values(), *notes):
        logger.warning(message)
    schedules = [Schedule(each, reader) for each in instances]
    expect(sum(sum(schedule.words) for schedule in schedules))

    methods = [name for name in RANKINGS if reader.projections or "norm" not in name]
    scorer, grid = _pilot(main[0].examples, network, seed, progress=context.progress)
    tallies: list[Tally] = []
    for what, schedule, own in zip(("Ranking heads", "Scoring heads"), schedules, instances, strict=True):
        tallies.append(Tally(own, methods, grid, tallies[0].posteriors() if tallies else None))
        for candidates in schedule.run(scorer, what, tallies[-1], toward=options.direction == "to-governor"):
            tallies[-1].add(candidates)

    announce("Summing up")
    experiments = Experiments(tallies[0], tallies[1], list(splits), network, options.weight, seed)
    if apart := [relation for relation in splits if relation not in experiments.averaged]:
        notes.append(f"The means over relations leave out {', '.join(apart)}, for which a control has no instance.")
        logger.warning(notes[-1])
    shown = instances[1] if options.treebank_samples else _built_in(list(splits), controls)
    return ControlStudy(
        model=network.record,
        train=describe(main[0]),
        held_out=describe(main[1]),
        coreference=describe(documents) if documents else None,
        settings=ControlSettings(
            weight=options.weight,
            direction=options.direction,
            forms=controls.forms.source,
            grammar_checked=bool(controls.checker),
            corpus=whole.name if corpus is None else corpus.name,
            mask_token=network.mask_token,
            limit=options.limit,
            seed=seed,
        ),
        relations=tuple(splits),
        probes=tuple(methods),
        skipped=skipped,
        notes=tuple(notes),
        rows=tuple(experiments.rows()),
        agreement=tuple(experiments.agreement()),
        robustness=tuple(experiments.robustness()),
        coverage=tuple(experiments.coverage()),
        claims=tuple(experiments.claims()),
        samples=tuple(each for relation in splits for each in _samples(shown, relation, seed)),
        samples_from="treebank" if options.treebank_samples else "built-in",
        heads=tuple(experiments.heads),
    )


def _named(relations: Sequence[str], train: Treebank) -> list[str]:
    every = sorted({label for x in train.examples for label in x.tree.without_subtypes().labels} - {ROOT_LABEL})
    named = (each for relation in relations for each in (every if relation == ALL_RELATIONS else [relation]))
    return [relation for relation in dict.fromkeys(named) if relation != ALL_RELATIONS]


def _why_not(relation: str, split: Split) -> str | None:
    if relation == ROOT_LABEL:
        return "root is left out: its governor is not a word."
    for treebank in split:
        if not any(next(real_instances(example, 0, relation), None) for example in treebank.examples):
            if relation == COREF:
                return (
                    f"coref is left out: the sentences taken from {treebank.name} have no coreference within a "
                    "sentence. It needs CorefUD's Entity= brackets, in the treebank or in a file named for it."
                )
            return f"{quoted(relation)} is left out: the sentences taken from {treebank.name} have no instance of it."
    return None


def _instances(
    splits: dict[str, Split], side: int, sets: Sequence[SetName], controls: ControlTasks, model: "AttentionModel"
) -> list[Instance]:
    """Sentence by sentence, so that the versions of one sentence lie together."""
    sentences: dict[int, tuple[Example, list[str]]] = {}
    for relation, split in splits.items():
        for example in split[side].examples:
            sentences.setdefault(id(example), (example, []))[1].append(relation)
    return [
        instance
        for number, (example, relations) in enumerate(sentences.values())
        for relation in relations
        for instance in controls.instances(example, number, relation, sets)
        if instance.words is example.words or not model.too_long(instance.words)
    ]


def _pilot(examples: Sequence[Example], model: "AttentionModel", seed: int, *, progress: bool) -> tuple[Scorer, Grid]:
    """How scores are read for `mi`, and the grid that they are binned on."""
    scorer = Scorer(model, model.usual_pieces, "raw", progress)
    captured = model.scores([each.words for each in leading(shuffled(examples, seed), _PILOT_SENTENCES, model)])
    if rows_drift(list(map(scorer.read, captured))):
        scorer = replace(scorer, kind="centred")
    return scorer, Grid.covering_all(pair_scores(scorer.read(each)) for each in captured).to(torch.device("cpu"))


def _notes(
    model: "AttentionModel", direction: DirectionName, controls: ControlTasks, made: Sequence[Instance]
) -> list[str]:
    notes = []
    if not any(instance.set == "rws" for instance in made):
        notes.append(
            "No word could be substituted for rws, so the conditions that use it are undefined. It needs UPOS tags, "
            "and words that have forms in other parts of speech."
        )
    elif not controls.checker:
        notes.append("The rws sentences are unchecked: no LanguageTool server confirmed that they are ungrammatical.")
    if model.causal:
        side = "after" if direction == "to-governor" else "before"
        notes.append(
            f"The model is causal. attention and norm see only the words {side} the governor, and the leave-one-out "
            "probes only those after it; the others tie. mi reads scores before the mask, so it sees both sides."
        )
    return notes


def _built_in(relations: Sequence[str], controls: ControlTasks) -> list[Instance]:
    examples = enumerate(sample_treebank().examples)
    return [x for at, each in examples for name in relations for x in controls.instances(each, at, name, SETS)]


def _samples(instances: Sequence[Instance], relation: str, seed: int) -> Iterator[Sample]:
    """A few random instances with their counterparts: short ones that have every counterpart, if there are such."""
    families: list[list[Instance]] = []
    for instance in (each for each in instances if each.relation == relation):
        if instance.set == "real":
            families.append([])
        families[-1].append(instance)
    random.Random(seed).shuffle(families)
    for family in sorted(families, key=lambda each: (-len(each), len(each[0].words) > _SAMPLE_WORDS))[:_SAMPLES]:
        for each in family:
            yield Sample(**{name: getattr(each, name) for name in Sample.model_fields})
