"""NumPy input as people really have it, for every function that takes data."""

import functools

import numpy as np
import pytest
import pywt
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.call import DATA
from ..support.every_function import CALLS, IN_CONTAINERS
from ..support.oracle import assert_close

every_function = pytest.mark.parametrize("name", CALLS)


def _read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def _in_a_record(array):
    records = np.zeros(array.shape, dtype=[("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def _windows(array):
    """The rows of DATA overlap in memory. Any other array repeats its first entry."""
    if array.shape == DATA.shape and (array == DATA).all():
        return np.lib.stride_tricks.sliding_window_view(np.append(DATA[0], DATA[1:, -1]), 16)
    return _stride_of_zero(array)


def _stride_of_zero(array):
    return np.broadcast_to(array[:1], array.shape)


DISGUISES = [
    np.ndarray.tolist,
    np.asfortranarray,
    np.ma.masked_array,
    _read_only,
    _in_a_record,
    _windows,
    _stride_of_zero,
    lambda array: array.astype(array.dtype.newbyteorder()),
    lambda array: np.flip(np.flip(array).copy()),
]


def _assert_as_for_a_clean_array(name, disguise):
    found = CALLS[name](disguise)
    wanted = CALLS[name](lambda array: np.array(disguise(array), np.float64, order="C"))
    for ours, clean in zip(tree_leaves(found), tree_leaves(wanted), strict=True):
        if hasattr(ours, "iloc"):
            # The functions that PyWavelets lacks give tables, and a level for every time.
            assert not hasattr(pywt, name)
            ours = np.array(ours).reshape(*clean.shape[:-1], -1)
            clean = np.broadcast_to(clean, ours.shape)
        assert type(ours) is type(clean)
        if isinstance(clean, np.ndarray):
            assert ours.dtype == clean.dtype
            assert_close(ours, clean, scale=DATA.max(), dtype=torch.float64)
        else:
            assert ours == clean


@pytest.mark.filterwarnings("error")
@every_function
def test_awkward_arrays_give_the_result_of_a_clean_one(name):
    for disguise in DISGUISES[name in IN_CONTAINERS :]:
        _assert_as_for_a_clean_array(name, disguise)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("disguise", DISGUISES)
def test_awkward_complex_arrays(disguise):
    data = disguise(DATA * (1 + 2j))
    assert_close(ptwt_fast.dwt(data, "db2"), pywt.dwt(np.array(data, complex), "db2"))


@pytest.mark.filterwarnings("error")
@every_function
def test_pandas_objects_give_the_result_of_a_clean_array(name):
    pandas = pytest.importorskip("pandas")

    def labelled(array, dtype):
        # With labels in reverse, indexing by label and by position differ.
        kind = pandas.Series if array.ndim == 1 else pandas.DataFrame
        return kind(array, index=range(len(array), 0, -1), dtype=dtype)

    for dtype in "float64", "Float64":
        _assert_as_for_a_clean_array(name, functools.partial(labelled, dtype=dtype))


def test_mixed_and_missing_pandas_values():
    pandas = pytest.importorskip("pandas")
    table = pandas.DataFrame({"on": [True, False], "count": pandas.array([3, None], "Int64")})
    wanted = pywt.dwt([[1, 3], [0, np.nan]], "haar")
    assert_close(ptwt_fast.dwt(table, "haar"), wanted)
    with pytest.raises(TypeError, match="data must hold numbers, got DataFrame"):
        ptwt_fast.dwt(table.assign(label=["1", "2"]), "haar")


@every_function
def test_masked_values_are_refused(name):
    with pytest.raises(ValueError, match="must not have masked values"):
        CALLS[name](lambda array: np.ma.masked_array(array, array == array.max()))


def test_masked_rows_in_a_list_are_refused():
    with pytest.raises(ValueError, match="must not have masked values"):
        ptwt_fast.dwt([DATA[0], np.ma.masked_greater(DATA[1], 3)], "db2")
