"""CuPy arrays in and out. Tests that take ``cupy`` run on a stand-in, and on a GPU with CuPy."""

import sys

import numpy as np
import pytest
import pywt
import torch
from torch.utils._pytree import tree_leaves, tree_map

import ptwt_fast
from ptwt_fast._arguments import arrays

from ..support.call import DATA
from ..support.every_function import CALLS
from ..support.oracle import assert_close
from . import stand_in_cupy


@pytest.fixture
def stand_in(monkeypatch):
    return stand_in_cupy.install(monkeypatch)


@pytest.fixture
def real_cupy(cuda):
    return pytest.importorskip("cupy")


@pytest.fixture(params=["stand_in", "real_cupy"])
def cupy(request):
    return request.getfixturevalue(request.param)


def on_host(tree):
    return tree_map(lambda array: array.get(), tree)


@pytest.mark.parametrize("name", CALLS)
def test_every_function_returns_cupy_with_the_dtypes_and_values_of_numpy(cupy, name):
    for dtype in "f8", "f4", "f2", "i4", "u1":
        found = CALLS[name](lambda array, dtype=dtype: cupy.asarray(array.astype(dtype)))
        wanted = CALLS[name](lambda array, dtype=dtype: array.astype(dtype))
        for ours, on_cpu in zip(tree_leaves(found), tree_leaves(wanted), strict=True):
            if not isinstance(on_cpu, np.ndarray):
                assert ours == on_cpu
                continue
            assert (type(ours), ours.dtype) == (cupy.ndarray, on_cpu.dtype)
            precision = None if on_cpu.dtype.kind in "fc" else torch.float64
            assert_close(ours.get(), on_cpu, scale=DATA.max(), dtype=precision)


def test_complex_bool_and_mixed_dtypes_follow_pywavelets(cupy):
    for dtypes in ("c8", "c8"), ("?", "?"), ("f4", "f8"), ("f4", "c8"), ("f2", "f4"):
        bands = [DATA.astype(dtype) for dtype in dtypes]
        ours, theirs = ptwt_fast.idwt(*map(cupy.asarray, bands), "db2"), pywt.idwt(*bands, "db2")
        assert ours.dtype == theirs.dtype
        assert_close(ours.get(), theirs)


def test_any_view_and_an_empty_batch(cupy):
    for index in np.s_[::-1], np.s_[1:, ::-2], np.s_[::3, 1:], np.s_[:0]:
        bands = ptwt_fast.dwt(cupy.asarray(DATA)[index], "db2")
        assert_close(on_host(bands), pywt.dwt(DATA[index], "db2"))


def test_nothing_is_copied_and_results_own_their_memory(cupy):
    array = cupy.asarray(DATA.copy())[1:, ::2]
    arrays.to_tensor("data", array).fill_(3)
    assert (array.get() == 3).all()

    tensor = arrays.to_tensor("data", array).clone()
    (result,) = arrays.like(array, [tensor.T[1:]])
    tensor.fill_(5)
    shape, device = tensor.shape, tensor.device
    del tensor
    torch.zeros(shape, dtype=torch.float64, device=device)
    assert_close(result.get(), np.full((7, 7), 5.0))
    assert ptwt_fast.wavedec(array, "db2", level=0)[0] is array


def test_thresholds_that_are_arrays(cupy):
    limits = np.arange(16.0)
    for value in limits, cupy.asarray(limits):
        result = ptwt_fast.threshold(cupy.asarray(DATA), value, "hard", 1)
        assert_close(result.get(), pywt.threshold(DATA, limits, "hard", 1))
        result = ptwt_fast.threshold_firm(cupy.asarray(DATA), value, 20)
        assert_close(result.get(), ptwt_fast.threshold_firm(DATA, limits, 20))
    low, details = ptwt_fast.dwt2(cupy.asarray(DATA), "haar")
    restored = ptwt_fast.idwt2((low, ptwt_fast.threshold(details, 0)), "haar")
    assert_close(restored.get(), DATA)


def test_kinds_do_not_mix(cupy):
    for other in DATA, torch.tensor(DATA):
        for bands in (cupy.asarray(DATA), other), (other, cupy.asarray(DATA)):
            with pytest.raises(TypeError, match=r"all CuPy arrays, got.*cupy\.ndarray"):
                ptwt_fast.idwt(*bands, "db2")
        with pytest.raises(TypeError, match="value may be a CuPy array only"):
            ptwt_fast.threshold(other, cupy.asarray(DATA))


def test_cupy_is_never_imported(monkeypatch):
    # Any import of it now raises.
    monkeypatch.setitem(sys.modules, "cupy", None)
    assert_close(ptwt_fast.dwt(DATA.tolist(), "db2"), pywt.dwt(DATA, "db2"))


@pytest.mark.parametrize(("callers", "ours"), [(0, 0), (1, 0), (64, 64), (64, 0), (0, 64), (2, 64)])
def test_each_stream_waits_for_the_other(stand_in, callers, ours):
    stand_in.streams.update(cupy=callers, torch=ours)
    low, high = ptwt_fast.dwt(stand_in.asarray(DATA), "db2")
    if callers == ours or (callers, ours) == (1, 0):
        del low, high
        assert stand_in.waits == []
        return
    assert stand_in.waits == [(ours, callers), (callers, ours)]
    # torch may reuse a result's memory only when CuPy has dropped its last view and finished.
    view = low[1:]
    del low
    assert len(stand_in.waits) == 2
    del view
    assert stand_in.waits[2:] == [(ours, callers)]


def _delay(stream):
    with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
        torch.cuda._sleep(200_000_000)


@pytest.mark.parametrize("late", ["cupy", "torch"])
@pytest.mark.parametrize("torch_on_a_side_stream", [False, True])
def test_work_is_ordered_with_the_callers_stream(real_cupy, late, torch_on_a_side_stream):
    values, data = real_cupy.asarray(DATA), real_cupy.zeros(DATA.shape)
    # Compiling a kernel takes longer than the delay.
    _ = [band * 2 for band in ptwt_fast.dwt(data + values * 0, "db2")]
    torch.cuda.synchronize()
    side = torch.cuda.Stream() if torch_on_a_side_stream else None
    with real_cupy.cuda.Stream(non_blocking=True) as stream, torch.cuda.stream(side):
        _delay(stream) if late == "cupy" else torch.cuda._sleep(200_000_000)
        data += values
        doubled = tuple(band * 2 for band in ptwt_fast.dwt(data, "db2"))
    torch.cuda.synchronize()
    assert_close(on_host(doubled), pywt.dwt(2 * DATA, "db2"))


def test_a_dropped_result_is_not_reused_while_cupy_reads_it(real_cupy):
    with real_cupy.cuda.Stream(non_blocking=True) as stream:
        bands = ptwt_fast.dwt(real_cupy.asarray(DATA), "db2")
        _ = bands[0] * 2
        _delay(stream)
        doubled, shape = tuple(band * 2 for band in bands), bands[0].shape
        del bands
        _ = [torch.zeros(shape, dtype=torch.float64, device="cuda") for _ in range(8)]
    torch.cuda.synchronize()
    assert_close(on_host(doubled), pywt.dwt(2 * DATA, "db2"))


def test_managed_memory(real_cupy):
    with real_cupy.cuda.using_allocator(real_cupy.cuda.malloc_managed):
        data = real_cupy.asarray(DATA)
    assert_close(on_host(ptwt_fast.dwt(data, "db2")), pywt.dwt(DATA, "db2"))
