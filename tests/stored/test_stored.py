"""The objects of ptwt_fast.compat and the programs that a release stored keep their results."""

import pickle
import re
import zipfile
from pathlib import Path

import pytest
import torch

import ptwt_fast

from .uses import DATA, TAPS, results_of

FOLDERS = sorted(path.parent for path in Path(__file__).parent.glob("*/objects.pt"))
OPERATORS = {
    *[f"{family}_{way}" for family in ("dwt", "swt", "wp", "cwt") for way in ("down", "up")],
    *["dwt_correlate", "swt_correlate"],
}

each_release = pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)


def contents_of(folder):
    return torch.load(folder / "objects.pt", weights_only=False)


def assert_unchanged(found, wanted):
    torch.testing.assert_close(found, wanted, rtol=1e-10, atol=1e-10)


@each_release
def test_objects(folder):
    stored = contents_of(folder)
    assert_unchanged(results_of(stored["objects"]), stored["results of the objects"])


@each_release
@pytest.mark.filterwarnings("ignore:`torch.jit.load` is deprecated")
@pytest.mark.parametrize("name", ["exported.pt2", "traced.pt"])
def test_programs(folder, name):
    stored = contents_of(folder)
    if torch.__version__ < stored["torch"].partition("+")[0]:
        pytest.skip("torch does not promise to open the programs of a later torch")
    if name == "exported.pt2":
        program = torch.export.load(folder / name).module()
        graph = program.graph
    else:
        program = torch.jit.load(folder / name)
        graph = program.inlined_graph
    assert set(re.findall(r"ptwt_fast(?:::|\.)(\w+)", str(graph))) >= OPERATORS
    assert_unchanged(program(DATA, TAPS), stored["results of the programs"])


@each_release
def test_functions(folder):
    stored = torch.load(folder / "functions.pt", weights_only=False)
    assert len(stored) >= 56
    for name, function in stored.items():
        assert function is getattr(ptwt_fast, name)
        assert b"ptwt_fast._" not in pickle.dumps(function)


def test_the_files_are_there_and_name_no_source_file():
    assert "0.1.0" in [folder.name for folder in FOLDERS]
    for path in [path for folder in FOLDERS for path in folder.iterdir()]:
        with zipfile.ZipFile(path) as file:
            assert not any(re.search(rb"/\w+\.py\b", file.read(name)) for name in file.namelist())
