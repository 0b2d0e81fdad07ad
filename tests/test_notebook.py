"""The example notebook, in a real kernel, with a tiny model in place of its own."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from ipbp_core import Probe
from tests.references import save_language_model

NOTEBOOK = Path(__file__).parents[1] / "examples" / "tour.ipynb"
VIEWS = {"text/html", "image/svg+xml", "text/markdown"}


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def test_it_stores_no_output_that_could_go_stale():
    notebook = nbformat.read(NOTEBOOK, 4)
    nbformat.validate(notebook)
    assert not any(cell.outputs or cell.execution_count for cell in code_cells(notebook))


@pytest.mark.slow
def test_it_runs_and_every_cell_shows_a_table_or_a_picture(dev_file, tmp_path, monkeypatch):
    model = save_language_model(tmp_path / "model", "bert")
    Probe.fit(dev_file, model).save(tmp_path / "probes" / "tour")
    for name in ("IPBP_HOME", "IPYTHONDIR", "JUPYTER_DATA_DIR"):  # nor are the user's kernels and profiles seen
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    notebook = nbformat.read(NOTEBOOK, 4)
    parameters, *cells = code_cells(notebook)
    assert parameters.metadata.tags == ["parameters"]
    parameters.source = f"MODEL = {str(model)!r}\nPROBE = 'tour'"

    NotebookClient(notebook, timeout=300, startup_timeout=300).execute(cwd=str(tmp_path))

    for cell in cells:
        [shown] = [output.data for output in cell.outputs if output.output_type == "execute_result"]
        assert VIEWS & set(shown), cell.source
