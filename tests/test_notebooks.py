"""Every notebook runs from top to bottom in a fresh kernel, and every docstring example holds."""

import doctest
import importlib
import os
import pkgutil
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from traitlets.config import Config

import nmf_nb
from nmf_nb.docstrings import Entry

NBS = Path(__file__).parents[1] / "nbs"
NOTEBOOKS = sorted(path for path in NBS.rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)
MODULES = [module.name for module in pkgutil.walk_packages(nmf_nb.__path__, "nmf_nb.")]
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda p: str(p.relative_to(NBS)))


@pytest.fixture
def own_sockets():
    """Kernels that start at once can pick the same TCP port, so each gets socket files instead."""
    with TemporaryDirectory() as folder:  # tmp_path can be too long for a socket's name
        yield Config(KernelManager={"transport": "ipc", "ip": f"{folder}/kernel"})


@each_notebook
def test_notebook_runs(path, own_sockets):
    """Without a download, the cells before the one that needs it still run."""
    notebook = nbformat.read(path, as_version=4)
    if any(cell.cell_type == "code" for cell in notebook.cells):
        # Two kernels run at once, and BLAS's spinning threads would slow both.
        env = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        try:
            NotebookClient(notebook, timeout=600, config=own_sockets).execute(
                cwd=path.parent, env=env
            )
        except CellExecutionError as error:
            if error.ename == "DataUnavailable":
                raise nmf_nb.datasets.DataUnavailable(error.evalue) from None
            raise


@each_notebook
def test_notebook_is_small_and_its_links_lead_somewhere(path):
    assert path.stat().st_size < 500_000
    text = "\n".join(c.source for c in nbformat.read(path, 4).cells if c.cell_type == "markdown")
    for target in re.findall(r"\]\((?!http)([^)#]+\.(?:ipynb|png))", text):
        assert (path.parent / target).exists(), target


@pytest.mark.parametrize("name", ["", ".stages", ".datasets", ".metrics", ".plots"])
def test_every_public_name_has_a_whole_entry(name):
    module = importlib.import_module(f"nmf_nb{name}")
    for thing in filter(callable, (getattr(module, public) for public in module.__all__)):
        entry, words = repr(Entry(thing)), set(re.findall(r"\w+", thing.__doc__)) - {"Examples"}
        assert "**Example**" in entry and words <= set(re.findall(r"\w+", entry)), thing


@pytest.mark.parametrize("name", MODULES)
def test_docstring_examples(name):
    assert not doctest.testmod(importlib.import_module(name)).failed
