import gzip
import io

import pytest

from ipbp_core import InputError
from ipbp_core.corpus import files
from ipbp_core.corpus.files import TextFile

TEXT = "Owls hunt\n\nmice 🦉\nthé end\n"


@pytest.fixture(autouse=True, params=[4, 5, 7, 10, 1000])
def chunk_size(request, monkeypatch):
    monkeypatch.setattr(files, "_BLOCK_BYTES", request.param)


def text_of(content):
    return "".join(TextFile(io.BytesIO(content), "mine", None).chunks())


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_every_encoding_and_line_end_gives_the_same_text(encoding, ending):
    content = TEXT.replace("\n", ending).encode(encoding)
    assert text_of(content) == text_of(gzip.compress(content)) == TEXT


def test_the_marks_of_joined_files_and_of_a_files_end_are_dropped():
    assert text_of(TEXT.encode("utf-8-sig") * 2 + b"\x1a") == TEXT * 2


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"a\nb\n\xe9\n", "line 3: byte 0xE9 is not valid UTF-8"),
        (b"a\rb\r\xe9\r", "line 3: byte 0xE9 is not valid UTF-8"),
        (b"a\r\nb\xc3", "line 2: byte 0xC3 is not valid UTF-8"),
        ("a\n上\n".encode("utf-16-le") + b"\x01\xd8a\x00", "line 3: byte 0x01 is not valid UTF-16"),
        (b"ab\nc\x00", "holds NUL bytes"),
    ],
)
def test_what_is_not_text_is_refused_with_its_cause(content, reason):
    with pytest.raises(InputError, match=reason):
        text_of(content)


def test_a_file_can_be_read_again_after_a_reading_is_given_up():
    file = TextFile(io.BytesIO(TEXT.encode()), "mine", None)
    assert next(file.lines()) == "Owls hunt"
    assert list(file.lines()) == TEXT.splitlines()
