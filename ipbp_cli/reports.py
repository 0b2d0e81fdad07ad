"""Results as tables for a terminal."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.markup import escape
from rich.table import Table
from rich.text import Text

from ipbp_core.corpus.pattern import PatternError
from ipbp_core.corpus.report import TreebankReport
from ipbp_core.export.scores import tags_and_doubts
from ipbp_core.names import DEFAULT_DECODER
from ipbp_core.options import FlowId
from ipbp_core.record import Accuracy, HeldOut, ProbeRecord
from ipbp_core.store.catalog import ProbeSummary, user_probes
from ipbp_core.store.shelves import StoredTreebank, TreebankStore

if TYPE_CHECKING:  # it brings in torch, which listing the probes does not need
    from ipbp_core.analysis.comparison.result import Comparison
    from ipbp_core.results.evaluation import Evaluation
    from ipbp_core.results.reading import Reading
    from ipbp_core.results.trace import Trace

_FLOWS_PRINTED = 15
_FILES_NAMED = 3


def print_evaluation(result: "Evaluation") -> None:
    treebank = result.treebank
    print(f"Scored with {result.origin}.")
    sentences = f"{treebank.sentences:,} {'seen ' if result.seen else ''}sentences"
    print(f"{_briefly(treebank.name)}: {sentences}, {treebank.words:,} words, {treebank.skipped:,} skipped")
    _print_scores([result, *result.controls])
    if reason := result.reasons.get("random-weights"):
        print(f"Untrained model: {reason}")
    for note in result.notes:
        print(printable(note))
    if construction := result.construction:
        print(*map(printable, (construction.summary, *construction.notes)), sep="\n")
    for sentence in tags_and_doubts(result):
        print(sentence)
    if result.calibration_error is None:
        print(result.reasons["calibration_error"])
    rows = [(row.name, f"{row.words:,}", _figure(row.uas), _figure(row.las)) for row in result.by_label]
    _print_table(("Label", "Words", "UAS", "LAS"), rows)


def print_trace(result: "Trace", most: int | None) -> None:
    good, bad = map(printable, result.compared)
    print(f"The margin of “{good}” over “{bad}” is {result.margin:+.2f} nats.")
    if result.margin_off is not None:
        print(f"With the chosen flows off, it is {result.margin_off:+.2f}.")
    between_words = [flow for flow in result.flows if flow.query and flow.key]
    if not (largest := sorted(between_words, key=lambda flow: -abs(flow.value))[: most or _FLOWS_PRINTED]):
        return
    forms = ("ROOT", *result.words)
    rows = [
        (f"{x.layer}.{x.head}", forms[x.query], forms[x.key], str(FlowId.model_validate(x)), f"{x.value:+.3f}")
        for x in largest
    ]
    _print_table(("Head", "At", "Reads", "For --off", "Nats"), rows, text_columns=4)
    print("These are the largest flows between words. --json also gives the smaller ones, and those of ROOT.")


def print_reading(result: "Reading") -> None:
    for sentence in result.sentences:
        forms = [word.form for word in sentence.words]
        endings = {None: ", waits", 0: ""} | {at: f" of {form}" for at, form in enumerate(forms, 1)}
        rows = [[word.form, "", "", f"{word.surprisal:.2f}"] for word in sentence.words]
        for row, prefix in zip(rows, sentence.prefixes, strict=False):
            arcs = [each.deprel + endings[each.head] for each in prefix]
            row[1] = arcs[-1]
            row[2] = "; ".join(f"{forms[at]}: {arcs[at]}" for at, each in enumerate(prefix) if each.revised)
        _print_table(("Word", "As it arrives", "Earlier words become", "Bits"), rows, text_columns=3)
    if result.accuracy:
        print(printable(result.accuracy))


def print_comparison(result: "Comparison") -> None:
    print(*map(printable, result.findings), sep="\n")
    header, *rows = result.side_by_side()
    _print_table([escape(printable(name)) for name in header], rows, text_columns=len(header))
    print(*map(printable, (result.legend(), *result.notes)), sep="\n")


def print_fit(record: ProbeRecord, out: Path, home: Path) -> None:
    treebank = record.treebank
    sentences = f"{treebank.sentences:,} sentences of {_briefly(treebank.name)}"
    print(f"Fitted {record.model} on {sentences} ({treebank.skipped:,} skipped).")
    for sentence in record.treatment:
        print(printable(sentence))
    if rare := [label.name for label in record.labels if label.rare]:
        print(f"Rare labels, whose statistics are unreliable: {', '.join(rare)}.")
    if held_out := record.under().held_out:
        source = f"{held_out.kind} sentences of {_briefly(held_out.treebank.name)}"
        print(
            f"Scores on {held_out.treebank.sentences:,} "
            f"{'held-back training sentences' if held_out.from_training else source}, decoder {DEFAULT_DECODER}, "
            f"orientation {record.orientation}:"
        )
        _print_scores(score for score in held_out.scores if score.decoder in (None, DEFAULT_DECODER))
        if (default := held_out.default()) and (said := tags_and_doubts(default)):
            print(f"Under the default pooling, {record.pooling}:", *said, sep="\n")
        if held_out.treebanks:
            print(f"By treebank, pooling {record.pooling}:")
            _print_treebank_scores(held_out)
        if record.visible and (papers := record.under("original").held_out):
            print("In the paper's orientation, original.", *record.notes_on("original"))
            _print_scores(x for x in papers.scores if x.pooling and x.decoder == DEFAULT_DECODER)
        for note in held_out.notes:
            print(printable(note))
    else:
        print("No scores: one sentence leaves none to hold back. Name a file with --eval.")
    if record.controls:
        print(f"The untrained control was fitted on {record.controls.random_weights_sentences:,} sentences.")
    else:
        print("The probe has no untrained control.")
    print(f"Saved to {out}. The dashboard lists the probes in {user_probes(home)}.")


def _print_treebank_scores(held_out: HeldOut) -> None:
    rows = []
    for each in held_out.treebanks:
        own = held_out.model_copy(update={"scores": each.scores})
        score, untrained = own.default(), own.default("random-weights")
        assert score
        figures = (score.uas, score.las, score.upos, untrained.uas if untrained else None)
        rows.append((printable(each.name), f"{score.words:,}", *map(_figure, figures)))
    _print_table(("Treebank", "Words", "UAS", "LAS", "UPOS", "Untrained model, UAS"), rows)


def print_probes(probes: Sequence[ProbeSummary]) -> None:
    rows = [(x.id, x.model, _briefly(x.treebank), f"{x.layers} × {x.heads}", f"{x.sentences:,}") for x in probes]
    _print_table(("Id", "Model", "Treebank", "Layers × heads", "Sentences"), rows, text_columns=3)


def print_treebanks(kept: Sequence[StoredTreebank], store: TreebankStore) -> None:
    rows = [(each.id, str(store.path_of(each.id)), each.licence or "–", f"{each.sentences:,}") for each in kept]
    _print_table(("Id", "File", "Licence", "Sentences"), rows, text_columns=3)


def print_report(report: TreebankReport) -> None:
    print(
        f"{printable(report.name)}: {report.sentences:,} sentences, {report.words:,} words, {len(report.labels)} "
        "labels, "
        f"{report.skipped:,} skipped."
    )
    for kind, remarks in (("Warning", report.warnings), ("Skipped", report.errors)):
        for each in remarks:
            place = f"{kind}, line {each.line}" if each.line else kind
            print(f"{place}: {printable(each.message)}")


def pointed_to(error: PatternError, pattern: str) -> str:
    """The message, with the pattern's line and a pointer under the mistake."""
    _, line, column, text = error.spot
    shown = printable(pattern.split("\n")[line - 1])
    return f"{error}\n    {shown}\n    {' ' * cell_len(shown[: column - 1])}{'^' * max(1, cell_len(text))}"


def printable(text: str) -> str:
    """A file's text cannot move the cursor or recolour the terminal."""
    return "".join(each if each.isprintable() else " " for each in text)


def _briefly(treebank: str) -> str:
    """A treebank that was read from several files is named after them all."""
    files = treebank.split(" + ")
    return printable(treebank) if len(files) <= _FILES_NAMED else f"{len(files)} files"


def _print_scores(scores: Iterable[Accuracy]) -> None:
    rows = [
        (
            ", ".join(filter(None, [score.control and f"control: {score.control}", score.pooling])),
            _figure(score.uas, score.uas_interval),
            _figure(score.las, score.las_interval),
            f"{_figure(score.uas_no_punct)} / {_figure(score.las_no_punct)}",
        )
        for score in scores
    ]
    _print_table(("", "UAS (95% interval)", "LAS (95% interval)", "No punctuation"), rows)


def _figure(value: float | None, interval: tuple[float, float] | None = None) -> str:
    if value is None:
        return "–"
    return f"{value:.2f}" + (f" ({interval[0]:.1f}–{interval[1]:.1f})" if interval else "")


def _print_table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for index, name in enumerate(header):
        table.add_column(name, justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(Text, map(printable, row)))  # as Text, a label in brackets is not taken for markup
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)
