"""NumPy input is read where it lies, whatever a tensor could not share."""

import tracemalloc

import numpy as np
import pytest
from torch.utils._pytree import tree_leaves, tree_map

import ptwt_fast

from ..support.oracle import assert_close, pywavelets


def read_only(array, directory):
    array.flags.writeable = False
    return array


def memory_mapped(array, directory):
    path = directory / f"{len(list(directory.iterdir()))}.npy"
    np.save(path, array)
    return np.load(path, mmap_mode="r")


def backwards(array, directory):
    return np.flip(np.flip(array).copy())


def fortran_order(array, directory):
    return np.asfortranarray(array)


def call_with_extra_bytes(function, *arguments):
    """The result, and how much more than it NumPy allocated at the peak."""
    function(*arguments)
    tracemalloc.start()
    try:
        result = function(*arguments)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    extra = peak - sum(leaf.nbytes for leaf in tree_leaves(result))
    assert extra >= 0, "the result was not allocated where this test can see it"
    return result, extra


@pytest.mark.parametrize("layout", [read_only, memory_mapped, backwards, fortran_order])
@pytest.mark.parametrize("dtype", [np.float32, np.complex128])
@pytest.mark.parametrize("suffix", ["", "2"])
def test_no_copy_is_made(layout, dtype, suffix, tmp_path):
    parts = np.random.default_rng(0).normal(size=(2, 40, 50, 61))
    clean = (parts[0] + 1j * parts[1] if dtype is np.complex128 else parts[0]).astype(dtype)
    data = layout(clean.copy(), tmp_path)

    bands, extra = call_with_extra_bytes(getattr(ptwt_fast, "wavedec" + suffix), data, "db3")
    assert_close(bands, pywavelets("wavedec" + suffix, clean, "db3"))
    assert extra < data.nbytes / 20

    stored = tree_map(lambda band: layout(band.copy(), tmp_path), bands)
    restored, extra = call_with_extra_bytes(getattr(ptwt_fast, "waverec" + suffix), stored, "db3")
    assert_close(restored, pywavelets("waverec" + suffix, bands, "db3"))
    assert extra < data.nbytes / 20
    assert type(restored) is np.ndarray
    assert restored.flags.c_contiguous
