"""The layer around the functions: what it takes, and that it hides nothing."""

import inspect
import pickle
import subprocess
import sys

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast as pw
from ptwt_fast import _series

from ..support.oracle import assert_close

DATA = torch.randn(40, 6, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
FUNCTIONS = [
    getattr(sys.modules[module], name) for module, rules in _series.RULES.items() for name in rules
]


@pytest.mark.parametrize(
    "call",
    [
        lambda **axis: pw.denoise(DATA, "db2", **axis),
        lambda **axis: pw.shrink(data=DATA, wavelet="db2", threshold=1, **axis),
        lambda **axis: pw.estimate_sigma(DATA.numpy(), **axis),
        lambda **axis: pw.features(DATA, "db2", **axis),
        lambda **axis: pw.imodwt(pw.modwt(DATA, "db2", **axis), "db2", **axis),
        lambda **axis: pw.wprec(pw.wpdec(DATA, "db2", **axis), "db2", **axis),
        lambda **axis: pw.idtcwt(pw.dtcwt(DATA, **axis), **axis),
        lambda **axis: pw.lowpass(DATA, "db2", 2, **axis),
        lambda **axis: pw.wavelet_variance(DATA, "db2", **axis),
        lambda **axis: pw.wavelet_correlation(DATA, DATA.cos(), "db2", **axis),
        lambda **axis: pw.timefreq.transform(DATA, **axis).values,
    ],
)
def test_axis_and_axes_are_one_argument(call):
    assert_close([call(axes=0), call(axes=(0,))], [call(axis=0)] * 2)
    with pytest.raises(TypeError, match="pass only one of them"):
        call(axis=0, axes=0)


def test_every_function_of_ours_with_an_axis_has_a_rule():
    for module in pw, pw.timefreq:
        for name in module.__all__:
            value = getattr(module, name)
            if inspect.isfunction(value) and not hasattr(pywt, name):
                has_axis = {"axis", "axes"} & set(inspect.signature(value).parameters)
                assert value in FUNCTIONS or not has_axis, name


def test_one_axis_is_not_several():
    with pytest.raises(ValueError, match=r"axes must name one axis, got \(0, 1\)"):
        pw.features(DATA, "db2", axes=(0, 1))


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_a_function_keeps_its_signature_and_its_name(function):
    assert inspect.signature(function) == inspect.signature(function.__wrapped__)
    assert function.__doc__ == function.__wrapped__.__doc__
    assert pickle.loads(pickle.dumps(function)) is function


def test_compiled_functions_do_not_share_their_graphs():
    wrappers = [*FUNCTIONS, *[function.__wrapped__ for function in FUNCTIONS]]
    assert len({id(each.__code__) for each in wrappers}) == len(wrappers)


def test_a_function_is_one_node_of_fx():
    traced = torch.fx.symbolic_trace(lambda data: pw.denoise(data, "db2", axis=0))
    assert [node.target for node in traced.graph.nodes][1:-1] == [pw.denoise]
    assert_close(traced(DATA), pw.denoise(DATA, "db2", axes=0))


def test_the_compiler_sees_through_the_layer(fresh_compiler):
    def function(data):
        return pw.imodwt(pw.modwt(data, "db2", 2, axis=0), "db2", axis=0)

    compiled = torch.compile(function, fullgraph=True, backend="eager")
    for data in DATA, DATA.to(torch.int16):
        assert_close(compiled(data), function(data))


def test_a_warning_points_at_the_caller():
    with pytest.warns(UserWarning, match="Level value") as caught:
        pw.shrink(np.ones(16), "db4", 1, level=5)
    assert caught[0].filename == __file__


def test_arrays_need_no_optional_library(monkeypatch):
    for name in "dask", "dask.array", "pandas", "xarray":
        monkeypatch.setitem(sys.modules, name, None)
    assert pw.features(np.zeros(2**21, "i2"), "haar", level=1, window=2**20).shape == (2, 2, 3)
    assert_close(pw.imodwt(pw.modwt([1.0] * 8, "haar"), "haar"), np.ones(8))


@pytest.mark.thorough
def test_no_optional_library_is_imported():
    script = """
import sys, numpy, ptwt_fast
ptwt_fast.features(numpy.zeros(2**21, "i2"), "haar", window=64)
ptwt_fast.imodwt(ptwt_fast.modwt([1.0] * 8, "haar"), "haar")
assert not {"dask", "pandas", "xarray"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
