"""``import ptwt_fast as pywt``: the names and signatures."""

import importlib
import inspect
import tomllib
from pathlib import Path

import pytest
import pywt

import ptwt_fast

from .pywavelets_suite.rebinding import OURS
from .support.every_function import CALLS


def _assert_same_signature(ours, theirs):
    """Additions are keyword-only, and have defaults."""
    wanted = inspect.signature(theirs).parameters
    found = [
        (each.name, each.kind, each.default)
        for each in inspect.signature(ours).parameters.values()
        if each.name in wanted or each.kind != each.KEYWORD_ONLY or each.default is each.empty
    ]
    # Only a precision that is given asks for PyWavelets' table of a wavelet.
    defaults = {
        name: None if name == "precision" else each.default for name, each in wanted.items()
    }
    assert found == [(name, each.kind, defaults[name]) for name, each in wanted.items()], ours


@pytest.mark.parametrize("name", OURS)
def test_signatures_are_those_of_pywavelets(name):
    ours, theirs = getattr(ptwt_fast, name), getattr(pywt, name)
    _assert_same_signature(ours, theirs)
    for member, value in inspect.getmembers(theirs) if inspect.isclass(theirs) else ():
        if inspect.isfunction(value) and not member.startswith("_"):
            _assert_same_signature(getattr(ours, member), value)
        elif isinstance(value, property):
            assert hasattr(ours, member), member


def test_every_name_is_there():
    assert set(pywt.__all__) <= set(dir(ptwt_fast))


def test_every_function_that_takes_data_is_tried_with_each_kind_of_array():
    sizes = {name for name in OURS if name.endswith(("_level", "_len", "_shapes", "_size"))}
    sizes |= {name for name in OURS if "frequency" in name or name.endswith("frq")}
    results = {"BaseNode", "Node", "Node2D", "NodeND", "FswavedecnResult"}
    assert set(OURS) - sizes - results <= set(CALLS)


def test_data_is_a_module():
    from ptwt_fast.data import ecg

    assert importlib.import_module("ptwt_fast.data") is ptwt_fast.data is pywt.data
    assert ecg().shape == (1024,)


def test_the_version_is_the_projects():
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
    assert ptwt_fast.__version__ == project["version"]
