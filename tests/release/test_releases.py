"""A program written against any release still works: its surface may grow, and must keep all that it had."""

import pytest

from tests.release.comparison import losses
from tests.release.keep import present_surface
from tests.release.surface import HERE, from_text, to_text

KEPT = sorted(HERE.glob("*.yaml"))


@pytest.fixture(scope="module")
def surface():
    return present_surface()


def test_a_release_is_kept():
    assert KEPT


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_nothing_that_was_released_is_taken_away(surface, path):
    found = losses(from_text(path.read_text(encoding="utf-8")), surface)
    assert not found, "\n".join(found)


def test_the_surface_reads_back_as_it_is_written(surface):
    assert from_text(to_text(surface)) == surface


def test_the_surface_does_not_depend_on_the_machine(surface, tmp_path, monkeypatch):
    for name in ("HOME", "XDG_DATA_HOME", "IPBP_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("IPBP_MAX_WORDS", "7")
    assert present_surface() == surface
