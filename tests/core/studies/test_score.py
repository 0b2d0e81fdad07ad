import json
import shutil
from math import comb

import pytest

from ipbp_core import InputError, Probe, study_model
from ipbp_core.corpus.minimal_pairs import MinimalPair, Paradigm
from ipbp_core.results.report_card import FileScore, ReportCard
from tests import grammar

PAIRS = grammar.pairs(4)


def scored(*margins):
    pairs = [MinimalPair(f"good {at}", f"bad {at}") for at in range(len(margins))]
    return FileScore.of(Paradigm("file", tuple(pairs)), dict(zip(pairs, margins, strict=True)))


def test_every_pair_has_the_models_own_margin_in_the_order_of_its_file(language_model, pairs_file):
    card = language_model.probe.score_pairs(pairs_file)
    expected = [language_model.reference.margin(good.split(), bad.split()).item() for good, bad in grammar.pairs(16)]
    [file] = card.files
    assert file.margins == pytest.approx(expected, abs=1e-3)
    assert [(pair.good, pair.bad) for pair in file.pairs] == grammar.pairs(16)
    assert card.accuracy == file.accuracy == pytest.approx(100 * sum(each > 0 for each in expected) / 16, abs=0.01)
    for (_, bad), margin in sorted(zip(grammar.pairs(16), expected, strict=True), key=lambda each: each[1])[:10]:
        assert (f"| {bad} |" in card.to_markdown()) == (margin <= 0)


@pytest.mark.parametrize(
    ("right", "pairs", "chance"),
    [(5, 5, "not shown"), (6, 6, "above"), (60, 100, "not shown"), (61, 100, "above"), (2, 20, "below")],
)
def test_the_interval_and_the_verdict_are_the_binomials(right, pairs, chance):
    def at_least(count, percent):
        return sum(
            comb(pairs, k) * (percent / 100) ** k * (1 - percent / 100) ** (pairs - k) for k in range(count, pairs + 1)
        )

    file = scored(*[1.0] * right, *[0.0] * (pairs - right))  # a tie fails
    low, high = file.interval
    assert (file.chance, file.accuracy) == (chance, 100 * right / pairs)
    assert at_least(right, low) == pytest.approx(0.025, abs=2e-4)
    assert high == 100 if right == pairs else 1 - at_least(right + 1, high) == pytest.approx(0.025, abs=2e-4)
    assert file.p_value == pytest.approx(2 * at_least(max(right, pairs - right), 50), rel=0.01)


def test_files_count_by_their_pairs():
    assert ReportCard.of([scored(1, 2, 3), scored(-2)]).accuracy == 75


def test_one_pair_has_a_report_card_but_no_study_and_no_probe_is_needed(causal_probe, tmp_path):
    (path := tmp_path / "one.tsv").write_text("good\tbad\n" + "\t".join(PAIRS[0]))
    card = causal_probe.score_pairs(path)
    assert (card.scored, card.chance) == (1, "not shown")
    assert study_model("score", causal_probe.record.model.name, pairs=path).files == card.files
    with pytest.raises(InputError, match="only one pair"):
        causal_probe.study_pairs(path)


def test_a_probe_keeps_a_report_card_without_its_sentences(causal_probe, pairs_file, tmp_path):
    causal_probe.save(tmp_path / "copy")
    probe = Probe.load(tmp_path / "copy")
    probe.attach(card := probe.score_pairs(pairs_file))
    kept = probe.attached("score")
    assert kept.files[0].margins == card.files[0].margins
    assert not any(good in kept.model_dump_json() + kept.to_csv() for good, _ in grammar.pairs(16))


def test_the_command_gives_each_layout_of_a_folder_or_an_archive_the_same_margins(ipbp, causal_probe, tmp_path):
    def lines(layout):
        return "".join(layout.format(good, bad) for good, bad in PAIRS)

    def files(*arguments):
        code, printed = ipbp("pairs", "score", *arguments, "--probe", tmp_path / "probe", "--json")
        assert code == 0
        return {each["name"]: each["margins"] for each in json.loads(printed)["files"]}

    causal_probe.save(tmp_path / "probe")
    (folder := tmp_path / "set").mkdir()
    (folder / "plain.tsv").write_text(lines("{0}\t{1}\n"))
    (folder / "starred.tsv").write_text(lines("{0}\t*{1}\n"))
    (folder / "judged.txt").write_text(lines("True\t{0}\nFalse\t{1}\n"))
    (turns := tmp_path / "turns.txt").write_text(lines("{1}\n{0}\n"))
    margins = files(folder)["plain.tsv"]
    every = dict.fromkeys(("judged.txt", "plain.tsv", "starred.tsv"), margins)
    assert files(shutil.make_archive(folder, "zip", folder)) == every
    assert "--good odd --bad even" in ipbp("pairs", "score", turns, "--probe", tmp_path / "probe")[0]
    assert files(turns, "--good", "even", "--bad", "odd") == {"turns.txt": margins}
