"""The code in the README, in the manual and in its notebooks runs, and the reference is whole."""

import importlib
import json
import logging
import re
import textwrap
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("docs/examples/*.ipynb"))
BLOCK = re.compile(r"^( *)```(?:python|py)\b[^\n]*\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def name_of(path):
    return path.relative_to(ROOT).as_posix()


@pytest.fixture
def namespace(monkeypatch, tmp_path, fresh_compiler):
    """The globals of a script, which leaves no files, figures or log settings behind."""
    pyplot = importlib.import_module("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    # Draws the figure, since that may fail too.
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.gcf().draw_without_rendering())
    logger = logging.getLogger("ptwt_fast")
    level = logger.level
    yield {"__name__": "__main__"}
    logger.setLevel(level)
    pyplot.close("all")


@pytest.mark.parametrize("page", [p for p in PAGES if BLOCK.search(p.read_text())], ids=name_of)
def test_the_code_blocks_run(page, namespace):
    text = page.read_text()
    for block in BLOCK.finditer(text):
        # With the page's line numbers, for the traceback.
        source = "\n" * text.count("\n", 0, block.start(2)) + textwrap.dedent(block[2])
        exec(compile(source, page, "exec"), namespace)


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=name_of)
def test_the_notebook_runs_and_is_stored_without_outputs(notebook, namespace):
    cells = [c for c in json.loads(notebook.read_text())["cells"] if c["cell_type"] == "code"]
    assert cells
    for number, cell in enumerate(cells, 1):
        assert (cell["outputs"], cell["execution_count"]) == ([], None)
        exec(compile("".join(cell["source"]), f"{notebook.name}, cell {number}", "exec"), namespace)


@pytest.mark.parametrize("module", ["", ".nn", ".plot", ".sklearn", ".timefreq"])
def test_the_reference_has_every_public_name(module):
    module = importlib.import_module(f"ptwt_fast{module}")
    reference = (ROOT / "docs" / "reference.md").read_text()
    missing = []
    for name, value in vars(module).items():
        is_public = name in module.__all__ or (module.__name__ == "ptwt_fast" and name[0] != "_")
        if not is_public or name[0] == "_" or isinstance(value, types.ModuleType):
            continue
        is_ours = getattr(value, "__module__", "").startswith("ptwt_fast")
        if (f"::: {module.__name__}.{name}\n" if is_ours else f"`{name}`") not in reference:
            missing.append(name)
    assert not missing
