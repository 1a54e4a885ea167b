"""The notebooks show their outputs, run from top to bottom, and warn of nothing."""

import re

import nbformat
import pytest
from matplotlib import font_manager  # noqa: F401 (builds the font cache, which a kernel announces)
from nbclient import NotebookClient
from samples import PACKAGE, ROOT

NOTEBOOKS = sorted((ROOT / "docs" / "notebooks").glob("*.ipynb"))
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def read(path):
    notebook = nbformat.read(path, as_version=4)
    return notebook, [cell for cell in notebook.cells if cell.cell_type == "code"]


def check_outputs(cells):
    outputs = [output for cell in cells for output in cell.outputs]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    n_pictures = sum("image/png" in output.get("data", {}) for output in outputs)
    assert n_pictures == sum(cell.source.count("Display.from_") for cell in cells) >= 3


def test_both_jobs_have_a_notebook():
    assert {"classify_pages", "grade_articles"} <= {path.stem for path in NOTEBOOKS}


@each_notebook
def test_is_stored_with_the_outputs_of_one_clean_run(path):
    notebook, cells = read(path)
    nbformat.validate(notebook)
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    check_outputs(cells)
    assert [cell.id for cell in cells if cell.metadata] == []  # such as timings
    assert not re.search(r"site-packages|\s/(home|tmp|Users)/| at 0x", path.read_text("utf-8"))
    assert path.stat().st_size < 300_000


@pytest.mark.slow
@each_notebook
def test_runs_and_draws_without_a_warning(path, tmp_path, monkeypatch):
    monkeypatch.delenv("MPLBACKEND", raising=False)  # the kernel then picks its inline backend
    monkeypatch.delenv("PYTHONWARNINGS", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE.parent))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook, cells = read(path)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()

    check_outputs(cells)
    assert len(list(tmp_path.glob("*.sslda"))) == 1
