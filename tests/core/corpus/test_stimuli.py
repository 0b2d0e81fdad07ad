import io

import pytest

from ipbp_core import InputError
from ipbp_core.corpus.files import TextFile
from ipbp_core.corpus.stimuli import stimuli_in

ROWS = [{"item": "1", "code": "-0.5", "sentence": "Owls, we hear, hunt."}, {"item": "2", "code": "", "sentence": "Né"}]
CSV = 'item,code,sentence\n1,-0.5,"Owls, we hear, hunt."\n2,,Né\n'


def read(content, name="items.csv", column=None):
    content = content.encode() if isinstance(content, str) else content
    return stimuli_in(TextFile(io.BytesIO(content), name, None), column)


@pytest.mark.parametrize("name", ["items.csv", "items.txt", "-"])
@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        f"My study,,\n,,\n{CSV}",
        "item;code;sentence;\n1;-0.5;Owls, we hear, hunt.;\n2;;Né;\n",
        "item\tcode\tsentence\n1\t-0.5\tOwls, we hear, hunt.\n2\t\tNé\n".encode("utf-16"),
        '{"item": 1, "code": -0.5, "sentence": "Owls, we hear, hunt."}\n{"item": 2, "sentence": "Né"}\n',
    ],
)
def test_a_table_gives_the_same_rows_however_it_was_saved(content, name):
    assert [(each.text, each.cells) for each in read(content, name)] == [(row["sentence"], row) for row in ROWS]


def test_a_column_can_be_named_and_one_column_needs_no_name():
    assert [each.text for each in read("Nr;Satz\n1;Eulen jagen.\n", column="satz")] == ["Eulen jagen."]
    assert [each.text for each in read('Owls hunt\n"Mice, too"\n')] == ["Owls hunt", "Mice, too"]
    assert read('"","text"\n"1","Owls hunt."\n')[0].cells == {"column_1": "1", "text": "Owls hunt."}


@pytest.mark.parametrize(
    "content",
    ["Owls hunt, and\nmice hide, so\n", "It cost 1,000 pounds.\n", 'Text, they say, is "text".\n', "1\tHi" + "\t_" * 8],
)
def test_prose_and_conllu_are_no_tables(content):
    assert read(content, "some.txt") is None


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,a,Owls hunt.\n2,b,Mice hide.\n", "no column called 'sentence'"),
        ("Nr,Art,Satz\n1,text,Eulen jagen.\n2,audio,Mäuse fliehen.\n", "no column called"),
        ("item,sentence\n", "no rows"),
        ("item,sentence\n1,\n", "line 2: its 'sentence' is blank"),
        ("item,sentence\n1,Owls, we hear, hunt.\n", "line 2: it has 4 cells"),
        ("a,a,sentence\n1,2,Owls hunt.\n", "two columns are called 'a'"),
        ("text,sentence\nMy tale,Owls hunt.\n", "could be in 'text' and 'sentence'"),
        ("sentence,word\n1,Owls\n1,hunt\n", "holds no words"),
    ],
)
def test_a_table_that_could_be_misread_is_refused(content, message):
    with pytest.raises(InputError, match=message):
        read(content)
