import gzip
import json

import pytest

from ipbp_core import InputError
from ipbp_core.corpus.minimal_pairs import read_paradigm
from ipbp_core.settings import Settings

PAIRS = [("Owls hunt, and mice hide.", "Owls hunts, and mice hide."), ('She says "café".', 'She say "café".')]
LINES = "".join(json.dumps({"id": 1, "sentence_bad": bad, "sentence_good": good}) + "\n" for good, bad in PAIRS)
CSV = '"Owls hunt, and mice hide.","Owls hunts, and mice hide."\n"She says ""café"".","She say ""café""."\n'
TSV = "".join(f"{good}\t{bad}\n" for good, bad in PAIRS)
SAVES = {
    "JSON Lines": LINES.encode(),
    "packed, with blank lines": gzip.compress(LINES.replace("\n", "\n\n").encode()),
    "CSV": CSV.encode(),
    "Excel's CSV": f"Good,Bad\n{CSV},\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "semicolons": TSV.replace("\t", ";").encode(),
    "TSV in UTF-16": f"grammatical\tungrammatical\n{TSV}".encode("utf-16"),
    "bad first, among other columns": "".join(
        f"x\t{bad}\t{good}\n" for good, bad in [("Good sentence", "Bad sentence"), *PAIRS]
    ).encode(),
    "loose spaces, decomposed accents": TSV.replace(" ", "  ").replace("\t", " \t ").replace("é", "e\u0301").encode(),
}


@pytest.fixture
def read(tmp_path):
    def from_content(content):
        (path := tmp_path / "mine").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_paradigm(path, Settings.read())

    return from_content


@pytest.mark.parametrize("kind", SAVES)
def test_a_file_reads_the_same_however_it_was_saved(read, kind):
    assert [(pair.good, pair.bad) for pair in read(SAVES[kind]).pairs] == PAIRS


def test_repeated_pairs_are_kept_once_so_that_none_is_in_both_halves(read, caplog):
    paradigm = read(f"{TSV}{TSV}Same.\tSame.\n")
    assert (len(paradigm.pairs), paradigm.skipped) == (2, 3)
    assert "left out 3 pairs" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "fewer than two different pairs"),
        ("good,bad\nA cat naps.,A cat nap.\n", "fewer than two different pairs"),
        (LINES + '{"sentence_good": "Cats nap."}', "line 3: the bad sentence is missing"),
        (LINES + '{"sentence_good": 1, "sentence_bad": "x"}', "line 3: the good sentence is missing"),
        (LINES + '{"sentence_good": "\\ud83d cats", "sentence_bad": "x"}', "line 3: Character 1"),
        (LINES[:-9], "line 2: it is not one whole JSON object"),
        ('[{"sentence_good": "a", "sentence_bad": "b"}]', "line 1: it is not one whole JSON object"),
        (f"{CSV}Yes, it is.,Yes, it are.\n", "line 3: it has 4 columns where 2 were expected"),
        (f"{TSV}Cats nap.\n", "line 3: it has 1 column"),
        (f'{TSV}"Stop," she says.\t"Stop," she say.\n', "line 3: it cannot be read"),
        (f"Sentence A\tSentence B\n{TSV}", "may be a header"),
        ("Cats nap.,1\nCats naps.,0\n", "line 1: the bad sentence is missing, or has no letters"),
        (f"sentence (bad)\tsentence (good)\n{TSV}", "may be a header"),
        ("bad sentences,good sentences\ncats naps,cats nap\nowls hunts,owls hunt\n", "may be a header"),
        (f"My pairs\n{TSV}", "is not clearly two columns"),
        ("Yes, it is;It are\n" * 2, "is not clearly two columns"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line_and_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)
