import gzip
import json
import re
import shutil

import pytest

from ipbp_core import InputError
from ipbp_core.corpus.minimal_pairs import read_paradigms
from ipbp_core.corpus.pair_layouts import Sides
from ipbp_core.settings import Settings

PAIRS = [("Owls hunt, and mice hide.", "Owls hunts, and mice hide."), ('She says "café".', 'She say "café".')]


def each(line, pairs=PAIRS):
    return "".join(line.format(good=good, bad=bad) + "\n" for good, bad in pairs)


def objects(good, bad):
    return [{"id": 1, bad: wrong, good: right, "correct": True} for right, wrong in PAIRS]


def json_lines(good, bad):
    return "".join(json.dumps(fields) + "\n" for fields in objects(good, bad))


LINES = json_lines("sentence_good", "sentence_bad")
CSV = '"Owls hunt, and mice hide.","Owls hunts, and mice hide."\n"She says ""café"".","She say ""café""."\n'
TSV = each("{good}\t{bad}")
SAVES = {
    "JSON Lines": LINES,
    "packed, with blank lines": gzip.compress(LINES.replace("\n", "\n\n").encode()),
    "other keys": json_lines("good_sentence", "bad_sentence"),
    "an array": json.dumps(objects("sentence_good", "sentence_bad")),
    "an indented array": json.dumps(objects("good", "bad"), indent=2),
    "CSV": CSV,
    "Excel's CSV": f"Good,Bad\n{CSV},\n".replace("\n", "\r\n").encode("utf-8-sig"),
    "a line that names the separator": f"sep=,\ngood,bad\n{CSV}",
    "titles above the header": f'"Agreement, part 1",\nMade in May,2024\n,\ngood,bad\n{CSV}',
    "a title with no tab": f"Agreement; part 1\ngood\tbad\n{TSV}",
    "joined end to end": each("good\tbad\n{good}\t{bad}"),
    "an empty first column": each("\t{good}\t{bad}"),
    "semicolons": TSV.replace("\t", ";"),
    "TSV in UTF-16": f"grammatical\tungrammatical\n{TSV}".encode("utf-16"),
    "bad first, among other columns": "x\tBad sentence\tGood sentence\n" + each("x\t{bad}\t{good}"),
    "MultiBLiMP's columns": "sen\tverb\twrong_sen\n" + each("{good}\tx\t{bad}"),
    "loose spaces, decomposed accents": TSV.replace(" ", "  ").replace("\t", " \t ").replace("é", "e\u0301"),
    "True and False": each("True\t{good}\nFalse\t{bad}"),
    "a title above True and False": "My items\n\n" + each("True\t{good}\nFalse\t{bad}"),
    "False first": each("FALSE;{bad}\nTRUE;{good}"),
    "judgements last, under a header": "item\tsentence\tgrammatical\n" + each("7\t{good}\tyes\n7\t{bad}\tno"),
    "judgements in JSON": json.dumps([{"text": x, "label": not at} for pair in PAIRS for at, x in enumerate(pair)]),
    "starred lines": each("{good}\n*{bad}\n"),
    "a handout's lines": each("(1) a. {good}\n    b. *{bad}"),
    **{f"marked {mark}": each(f"{{good}}\t{mark}{{bad}}") for mark in ("*", "* ", "＊", "??", "?*", "#", "%", "(*)")},
    "both marked": each("?{good}\t*{bad}"),
    "a star at the end": each("{good}\t{bad} *"),
    "a star on the word": TSV.replace("hunts", "*hunts").replace("say ", "*say "),
}


@pytest.fixture
def read(tmp_path):
    def from_content(content, *sides):
        (path := tmp_path / "mine").write_bytes(content.encode() if isinstance(content, str) else content)
        [paradigm] = read_paradigms(path, Settings.read(), Sides(*sides) if sides else None)
        return paradigm

    return from_content


def sentences(paradigm):
    return [(pair.good, pair.bad) for pair in paradigm.pairs]


@pytest.mark.parametrize("kind", SAVES)
def test_a_file_reads_the_same_however_it_was_saved(read, kind):
    paradigm = read(SAVES[kind])
    assert (sentences(paradigm), paradigm.skipped, paradigm.notes) == (PAIRS, 0, ())


@pytest.mark.parametrize(
    "pairs",
    [
        [('"Stop," she says.', '"Stop," she say.'), ('"Owls hunt.', '"Owls hunts.'), ('Go on."', 'Go on on."')],
        [("#MeToo matters.", "#MeToo matter."), ("2 * 3 is six.", "2 * 3 am six."), ("¿Vino él?", "Vino él él?")],
        [("他来了。", "他了来。"), ("갔다.", "갔다다."), ("Geldim.", "Geldin."), ("แมวกินปลา.", "แมวปลากิน.")],
    ],
)
def test_sentences_keep_what_is_their_own(read, pairs):
    assert sentences(read(each("{good}\t{bad}", pairs))) == pairs


def test_a_good_line_is_paired_with_each_of_its_bad_ones(read):
    found = read("True\the naps\nFalse\the nap\nFalse\the napping\nTrue\twe nap\nFalse\twe naps\n")
    assert sentences(found) == [("he naps", "he nap"), ("he naps", "he napping"), ("we nap", "we naps")]


BARE = [("today , the owl naps", "today , the owl nap"), ("often , the owls nap", "often , the owls naps")]
TWO_CLAUSES = [("The more I nap, the more I eat.", "The more I naps, the more I eat."), *PAIRS[:1]]


@pytest.mark.parametrize(
    ("content", "pairs"),
    [
        (each("{good}\n{bad}"), PAIRS),
        (each("{good}\n{bad}", BARE), BARE),
        (each("{good}\n{bad}", TWO_CLAUSES), TWO_CLAUSES),
        (each("agreement_across_a_relative_clause\tplural\t{good}\t{bad}", BARE), BARE),
        (each("True\t{good}\t{bad}\nFalse\t{good}\t{bad}"), PAIRS),
        (f"first\tsecond\n{TSV}", PAIRS),
        ("id\tsource\ttarget\n" + each("3\t{good}\t{bad}"), PAIRS),
        (json_lines("source", "target").replace('"id": 1', '"a": 1'), [pair[::-1] for pair in PAIRS]),
        (each("{good}\t1\n{bad}\t0"), PAIRS),
        ("text\thas_error\n" + each("{good}\tFalse\n{bad}\tTrue"), PAIRS),
    ],
)
def test_an_ambiguous_file_is_refused_with_options_that_read_it_either_way(read, content, pairs):
    with pytest.raises(InputError) as refusal:
        read(content)
    good, bad = re.search(r"\(--good (\w+) --bad (\w+)\)", str(refusal.value)).groups()
    assert sentences(read(content, good, bad)) == pairs
    assert sentences(read(content, bad, good)) == [pair[::-1] for pair in pairs]


def test_numbers_count_columns_and_pass_over_a_header(read):
    assert sentences(read("bad\tgood\n" + each("{bad}\t{good}"), "2", "1")) == PAIRS
    for content, sides, message in (
        (TSV, ("1", "3"), "no columns '1' and '3'"),
        (f"good\tbad\n{TSV}", ("god", "bad"), "no columns 'god' and 'bad'"),
        (SAVES["True and False"], ("1", "2"), "column 1 holds judgements"),
        ("Title\n" + each("{good}\n{bad}"), ("odd", "even"), "one has no partner"),
        (TSV, ("odd", "even"), "it has columns"),
    ):
        with pytest.raises(InputError, match=message):
            read(content, *sides)


@pytest.mark.parametrize(
    ("line", "doubt"),
    [
        ("In all:\tforty items", "nothing in common"),
        ("*Cats naps.\tCats nap.", "the good sentence has a star"),
        ("Who do you say left?\tWho do you say (*that) left?", "shorthand"),
    ],
)
def test_a_doubtful_pair_is_named_and_is_kept_only_if_the_user_said_which_is_which(read, line, doubt, caplog):
    left, kept = read(f"{TSV}{line}\n"), read(f"{TSV}{line}\n", "1", "2")
    assert (sentences(left), left.skipped, len(kept.pairs)) == (PAIRS, 1, 3)
    for [note] in (left.notes, kept.notes):
        assert re.search(f"line 3: .*{doubt}", note)
        assert note in caplog.text


def test_repeated_pairs_are_kept_once_so_that_none_is_in_both_halves(read, caplog):
    paradigm = read(f"{TSV}{TSV}Same.\t*Same.\n")
    assert (len(paradigm.pairs), paradigm.skipped) == (2, 3)
    assert "left out 3 pairs" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "has no pair"),
        ("good,bad\nA cat naps.,A cat naps.\n", "has no pair"),
        (LINES + '{"sentence_good": "Cats nap."}', "line 3: the bad sentence is missing"),
        (LINES + '{"sentence_good": 1, "sentence_bad": "x"}', "line 3: the good sentence is missing"),
        (LINES + '{"sentence_good": true, "sentence_bad": [1]}', "line 3: the bad sentence is missing"),
        (LINES + '{"sentence_good": "\\ud83d cats", "sentence_bad": "x"}', "line 3: Character 1"),
        ('{"sentence_bad": "Cats naps."}\n' + LINES, "line 1: the good sentence is missing"),
        (f"// My items\n{LINES}", "line 1: it is not one whole JSON object"),
        (LINES[:-9], "line 2: it is not one whole JSON object"),
        ('[{"good": "a", "bad": "b"}, 3]', "item 2: it is not one whole JSON object"),
        (f"{CSV}Yes, it is.,Yes, it are.\n", "line 3: it has 4 columns where 2 were expected"),
        (f"{TSV}Cats nap.\n", "line 3: it has 1 column"),
        (f'{CSV}"Stop," she says.,"Stop," she say.\n', "line 3: it cannot be read"),
        (f"Sentence A\tSentence B\n{TSV}", "may be a header"),
        ("Sentence A\tSentence B\n" + each("{good}\t{bad}", BARE), "may be a header"),
        (f"sentence (bad)\tsentence (good)\n{TSV}", "may be a header"),
        ("bad sentences,good sentences\ncats naps,cats nap\nowls hunts,owls hunt\n", "may be a header"),
        (f"{TSV}good\tbad\n{TSV}", "line 1: it has a pair above the header"),
        (f"good\tbad\n{TSV}bad\tgood\n{TSV}", "line 4: it is a second header"),
        (f"My pairs\n{TSV}", "line 1: it has 1 column"),
        ("Yes, it is;It are\n" * 2, "commas or semicolons"),
        (each("*{bad}\t{good}"), "line 1: the good sentence has a star"),
        (each("plural\t{good}\nsingular\t{bad}"), "nothing in common"),
        ("good\tbad\nThe owls hunt.\tThe baker smile.\nThe baker smiles.\tThe cook nap.\n", "a neighbour's"),
        ("The owls hunt at night.\tThe baker smile.\nThe cook naps.\tThe girls has a red kite.\n", "little in common"),
        (SAVES["True and False"] + "True\tCats nap.\n", "line 5: its good sentence has no partner"),
        (SAVES["True and False"] + "Ture\tCats nap.\n", "line 5: 'Ture' is not a judgement"),
        ("True,Cats nap\nFalse,Cats naps\nTrue,Yes, he is\nFalse,Yes, he am\n", "line 3: it has too many columns"),
        (each("True\t{good}"), "column 1 holds judgements"),
    ],
)
def test_a_malformed_file_is_refused_with_its_line_and_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize("packing", [None, "zip", "gztar"])
def test_each_file_of_a_folder_or_an_archive_is_a_paradigm(tmp_path, packing):
    files = {"eng/data.tsv": TSV, "nld/data.tsv": each("{good}\t{bad}", BARE), "more.jsonl": LINES}
    for name, text in (files | dict.fromkeys(("README.txt", "eng/._data.tsv", "items.xlsx"), "No pairs.")).items():
        (path := tmp_path / "all" / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def read_all():
        folder = tmp_path / "all"
        return read_paradigms(shutil.make_archive(folder, packing, folder) if packing else folder, Settings.read())

    found = read_all()
    assert {x.name: sentences(x) for x in found} == {"eng/data.tsv": PAIRS, "more.jsonl": PAIRS, "nld/data.tsv": BARE}
    [note] = [note for paradigm in found for note in paradigm.notes]
    assert "items.xlsx" in note
    (tmp_path / "all" / "set" / "nld" / "data.tsv").write_text(f"{TSV}Cats nap.")
    with pytest.raises(InputError, match=r"nld/data\.tsv, line 3"):
        read_all()
