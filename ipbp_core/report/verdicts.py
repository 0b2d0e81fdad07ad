"""What each of a probe's studies concluded."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ipbp_core.analysis.use import misfit
from ipbp_core.errors import NotFoundError, ProbeError, counted
from ipbp_core.options import OrientationName
from ipbp_core.probe import Probe
from ipbp_core.studies.result import Claim, HeldOutStudyResult, StudyResult


@dataclass(frozen=True)
class Findings:
    basis: str
    """What the study was run on."""
    sentences: Sequence[str] = ()
    by_file: Sequence[tuple[str, str]] = ()
    claims: Sequence[Claim] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Studies:
    """Each is under its title."""

    found: dict[str, Findings]
    unreadable: dict[str, str]
    not_run: list[str]


def studies_of(probe: Probe, orientation: OrientationName) -> Studies:
    readers: dict[str, Callable[[], Findings]] = {
        "Readable against used": lambda: _use(probe, orientation),
        "Minimal pairs": lambda: _pairs(probe),
        "Few heads": lambda: _sufficient(probe),
        "Baselines and rivals": lambda: _baselines(probe),
        "Control tasks": lambda: _controls(probe),
    }
    studies = Studies({}, {}, [])
    for title, read in readers.items():
        try:
            studies.found[title] = read()
        except NotFoundError:
            studies.not_run.append(title)
        except ProbeError as error:
            studies.unreadable[title] = str(error)
    return studies


def _use(probe: Probe, orientation: OrientationName) -> Findings:
    study = probe.use_study()
    basis = f"Arcs were cut in {counted(study.train.sentences, 'sentence')} of {study.train.name}."
    sentences = [misfit(study, probe.record) or probe.read_against_used(orientation=orientation).summary]
    if study.agreement is not None:
        sentences.append(
            f"In {counted(len(study.checked), 'cell')} that were really cut, the rank correlation between the "
            f"estimate and the cut is {study.agreement:.2f}."
        )
    return Findings(basis, sentences)


def _pairs(probe: Probe) -> Findings:
    study = probe.pairs_study()
    basis = "Heads were ranked on one half of each file’s pairs, and switched off on the other."
    return Findings(basis, by_file=[(each.name, each.summary) for each in study.paradigms], notes=study.notes)


def _sufficient(probe: Probe) -> Findings:
    study = probe.sufficient_study()
    basis = f"Scored on {counted(study.treebank.sentences, 'sentence')} of {study.treebank.name}."
    if study.settings.orientation != "visible":
        basis += _hidden_scores(study)
    return Findings(basis, [study.summary], notes=study.notes)


def _baselines(probe: Probe) -> Findings:
    study = probe.baseline_study()
    key = "`ipbp` is the paper’s pooling, whose claims these are. The other names are methods that it is set against."
    return Findings(_on_both(study) + _hidden_scores(study), claims=study.claims, notes=[key])


def _controls(probe: Probe) -> Findings:
    study = probe.control_study()
    key = (
        "The claims are those of Ma et al. (2023). ACC@3 is the percent of instances in which a head puts the "
        "dependent among its top three words. Of the control tasks, `rws` substitutes a word form, `rlm` picks an "
        "unrelated word as the dependent, and `rand` picks one by an arbitrary rule."
    )
    return Findings(_on_both(study), claims=study.claims, notes=[key, *study.skipped.values(), *study.notes])


def _hidden_scores(study: StudyResult) -> str:
    return " It reads hidden scores too." if study.model.causal else ""


def _on_both(study: HeldOutStudyResult) -> str:
    return (
        f"Fitted on {counted(study.train.sentences, 'sentence')} of {study.train.name}, and scored on "
        f"{study.held_out.sentences:,} of {study.held_out.name}."
    )
