"""The manual's generated text is current, and what its prose names exists."""

import re

import pytest

from docs import generate
from tests.manual.pages import PAGES, ROOT, anchors, code_spans, links
from tests.manual.reader import make_targets

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
OTHER_PROGRAMS_FLAGS = {"--constraint", "--nthreads", "--memory-limit", "--repeats"}


def test_the_generated_text_is_what_the_code_and_the_records_give():
    for page, text in generate.pages().items():
        assert page.read_text(encoding="utf-8") == text, f"{page.name} is out of date. Run `make docs`."


def test_the_reference_says_what_everything_is():
    reference = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")
    assert not re.findall(r"^.*\| +(?:(?:Choices|Default): [^|]*)?\|$", reference, re.MULTILINE)


@each_page
def test_every_link_leads_somewhere(page):
    for link in links(page):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("page", [page for page in PAGES if page.name != "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_flags_settings_and_targets_in_the_prose_exist(page):
    code = "\n".join(code_spans(page))
    flags = {flag for option in generate.options() for flag in option["flags"]}
    assert set(re.findall(r"--[a-z-]+", code)) <= flags | {"--help"} | OTHER_PROGRAMS_FLAGS
    assert set(re.findall(r"IPBP_[A-Z_]+", code)) <= {setting["name"] for setting in generate.settings()}
    assert set(re.findall(r"\bmake ([\w-]+)", code)) <= make_targets()
    assert all((ROOT / script).exists() for script in re.findall(r"python (\S+\.py)", code))
