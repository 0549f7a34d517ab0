"""Each module of PyWavelets' tests becomes a class here: ``-k TestSwt`` runs its test_swt.py."""

import dis
import functools
import importlib
import inspect
from pathlib import Path

import numpy as np
import pytest
import pywt
from pywt import _multilevel, _thresholding

from .rebinding import OURS, compiled_transforms_held_by, rebound

# A test that must fail -> its exception, and the call on docs/differences.md that shows why.
_REPEATED_AXIS = ValueError, 'dwt2(ones((4, 4)), "haar", axes=(1, 1))'
DIFFERENCES = {
    "test_dwtn_axes": _REPEATED_AXIS,
    "test_idwtn_axes": _REPEATED_AXIS,
    "test_idwt2_axes": _REPEATED_AXIS,
    "test_negative_axes": _REPEATED_AXIS,
    "test_idwt2_none_coeffs": _REPEATED_AXIS,
    "test_idwtn_none_coeffs": _REPEATED_AXIS,
    "test_iswtn_errors": (
        ValueError,
        'iswtn([ones((4, 4)), dict(ad=ones((4, 4)), da=ones((4, 4)), dd=ones((3, 4)))], "haar")',
    ),
}

# These two take longer than all the others together, and wait for --thorough.
LONGEST = ("test_perfect_reconstruction", "test_swt2_iswt2_integration")

pytestmark = pytest.mark.filterwarnings("ignore:NumPy warning suppression:DeprecationWarning")

_ROOT = Path(__file__).parents[2]


def _with_listed_cases(test):
    """pytest is ending its support for parameters that come from an iterator."""
    marks = getattr(test, "pytestmark", [])
    for index, mark in enumerate(marks):
        if mark.name == "parametrize":
            names, cases = mark.args
            marks[index] = pytest.mark.parametrize(names, list(cases), **mark.kwargs).mark
    return test


def _tests_by_module():
    found = {}
    # One module sets NumPy's print options, and others hold functions in their parameters.
    with np.printoptions(), rebound():
        for path in sorted(Path(pywt.__file__).with_name("tests").glob("test_*.py")):
            members = vars(importlib.import_module(f"pywt.tests.{path.stem}"))
            tests = {name: test for name, test in members.items() if name.lower()[:4] == "test"}
            found[path.stem] = {name: _with_listed_cases(test) for name, test in tests.items()}
    return found


_TESTS = _tests_by_module()


@functools.cache
def _named_in(code):
    """The names of ours that a test's own code looks up as attributes."""
    loads = ("LOAD_ATTR", "LOAD_METHOD")
    names = {each.argval for each in dis.get_instructions(code) if each.opname in loads}
    nested = [_named_in(each) for each in code.co_consts if inspect.iscode(each)]
    return names.union(*nested) & set(OURS)


@pytest.fixture(scope="class")
def called():
    with rebound() as names:
        yield names


class _Rebound:
    @pytest.fixture(autouse=True)
    def _ours_are_called(self, called, request):
        if difference := DIFFERENCES.get(request.node.name):
            error, call = difference
            request.applymarker(pytest.mark.xfail(raises=error, reason=call, strict=True))
        called.clear()
        yield
        if named := _named_in(request.function.__code__):
            assert named & called, f"none of {named} was called"


for _module, _tests in _TESTS.items():
    for _longest in _tests.keys() & LONGEST:
        pytest.mark.thorough(_tests[_longest])
    _name = _module.title().replace("_", "")
    globals()[_name] = type(_name, (_Rebound,), {k: staticmethod(v) for k, v in _tests.items()})


def test_the_suite_is_there_and_reaches_our_functions():
    tests = [test for tests in _TESTS.values() for test in tests.values()]
    assert all(inspect.isfunction(test) for test in tests)
    assert len(tests) > 200
    unnamed = set(OURS).difference(*[_named_in(test.__code__) for test in tests])
    # Other functions return these classes.
    assert unnamed <= {"BaseNode", "Node", "Node2D", "NodeND", "FswavedecnResult"}


def test_only_helpers_without_data_are_left_to_pywavelets():
    assert set(pywt.__all__) - set(OURS) == {
        *("Wavelet", "ContinuousWavelet", "DiscreteContinuousWavelet", "Modes", "data"),
        *("families", "wavelist", "qmf", "orthogonal_filter_bank", "orthfilt"),
        *("integrate_wavelet", "intwave"),
    }


def test_a_call_of_pywavelets_own_code_would_show():
    theirs = _multilevel.wavedec, _thresholding.threshold, pywt.WaveletPacket2D
    with rebound():
        for function in theirs:
            with pytest.raises(pytest.fail.Exception, match="PyWavelets itself"):
                function(np.ones((2, 2)), "haar")
    assert pywt.wavedec is theirs[0]
    assert len(pywt.wavedec(np.ones(2), "haar")) == 2
    assert compiled_transforms_held_by("pywt")
    assert compiled_transforms_held_by("ptwt_fast") == []


def test_each_difference_is_a_test_and_is_documented():
    page = (_ROOT / "docs" / "differences.md").read_text()
    names = {name for tests in _TESTS.values() for name in tests}
    for test, (_, call) in DIFFERENCES.items():
        assert test.partition("[")[0] in names
        assert f"`{call}`" in page
