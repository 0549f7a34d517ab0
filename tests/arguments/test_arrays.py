"""What kind of array, of which dtype and layout, comes out for what goes in."""

import numpy as np
import pytest
import pywt
import torch
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.oracle import assert_close, assert_like_pywavelets, pywavelets, widened

NUMPY_DTYPES = ["?", "u1", "i4", "i8", "f2", "f4", "f8", "g", "c8", "c16"]


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_numpy_follows_the_dtypes_of_pywavelets(dtype):
    data = (np.arange(40).reshape(2, 20) % 7).astype(dtype)
    ours, theirs = ptwt_fast.wavedec(data, "db2"), pywt.wavedec(data, "db2")
    assert [(type(band), band.dtype) for band in ours] == [(type(b), b.dtype) for b in theirs]
    assert_close(ours, theirs)


@pytest.mark.parametrize("first", ["i4", "f2", "f4", "f8", "c8"])
@pytest.mark.parametrize("second", ["f4", "f8", "c8", "c16"])
def test_mixed_numpy_bands_follow_pywavelets(first, second):
    bands = np.arange(6).astype(first), np.arange(6, 0, -1).astype(second)
    ours, theirs = ptwt_fast.idwt(*bands, "db2"), pywt.idwt(*bands, "db2")
    assert ours.dtype == theirs.dtype
    assert_close(ours, theirs)


@pytest.mark.parametrize(
    "dtype",
    [
        torch.float16,
        torch.bfloat16,
        torch.float32,
        torch.float64,
        torch.complex64,
        torch.complex128,
    ],
)
def test_tensors_keep_their_dtype(device, dtype):
    data = torch.randn(3, 41, dtype=dtype).to(device)
    assert_like_pywavelets("waverec", assert_like_pywavelets("wavedec", data, "db2"), "db2")


@pytest.mark.parametrize("default", [torch.float32, torch.float64])
@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int16, torch.int64])
def test_integer_tensors_take_the_default_dtype(device, dtype, default):
    data = torch.randint(0, 5, (2, 20)).to(device, dtype)
    torch.set_default_dtype(default)
    try:
        bands = ptwt_fast.dwt(data, "db2")
    finally:
        torch.set_default_dtype(torch.float32)
    assert bands[0].dtype == default
    assert_close(bands, pywavelets("dwt", data, "db2"))


@pytest.mark.parametrize(
    ("first", "second", "promoted"),
    [
        (torch.float16, torch.bfloat16, torch.float32),
        (torch.float32, torch.float64, torch.float64),
        (torch.float32, torch.complex64, torch.complex64),
        (torch.int32, torch.float64, torch.float64),
    ],
)
def test_mixed_tensor_bands_are_promoted(device, first, second, promoted):
    low, high = (torch.randint(1, 9, (2, 8)).to(device, dtype) for dtype in (first, second))
    restored = ptwt_fast.idwt(low, high, "db2")
    assert restored.dtype == promoted
    assert_close(restored, pywavelets("idwt", low, high, "db2"))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_types_accumulate_in_float32(device, dtype):
    # The high-pass taps sum to zero, so half-precision sums or taps would leave about 1000 eps.
    _, high = ptwt_fast.dwt(torch.full((2, 64), 1000.0, dtype=dtype, device=device), "db2")
    assert high.abs().max() < 1000 * 4 * torch.finfo(torch.float32).eps


def test_subnormal_numbers_are_not_flushed(device):
    data = torch.full((2, 16), 1e-40).to(device)
    np.testing.assert_allclose(widened(ptwt_fast.dwt(data, "db2")[0]), 2**0.5 * 1e-40, rtol=1e-3)


def test_real_and_imaginary_parts_are_filtered_separately(device):
    data = torch.randn(20, dtype=torch.complex128)
    data[7] = complex(float("inf"), 1.0)
    low, _ = ptwt_fast.dwt(data.to(device), "db2")
    assert_close(low.imag, pywavelets("dwt", data.imag, "db2")[0])


def test_channels_last_is_kept(device):
    data = torch.randn(2, 3, 12, 14).to(device, memory_format=torch.channels_last)
    bands = assert_like_pywavelets("wavedec2", data, "haar", level=2)
    for tensor in [*tree_leaves(bands), assert_like_pywavelets("waverec2", bands, "haar")]:
        assert tensor.is_contiguous(memory_format=torch.channels_last)


def test_other_layouts_give_contiguous_results(device):
    bands = ptwt_fast.wavedec(torch.randn(40, 3, device=device).T, "db2")
    assert all(band.is_contiguous() for band in [*bands, ptwt_fast.waverec(bands, "db2")])


def test_level_zero_hands_a_numpy_array_back():
    data = np.arange(4)
    assert ptwt_fast.wavedec(data, "db4")[0] is data
    assert ptwt_fast.waverec([data], "db4") is data


def test_level_zero_of_a_tensor_is_its_own_tensor(device):
    data = torch.ones(4, device=device)
    for result in ptwt_fast.wavedec(data, "db4")[0], ptwt_fast.waverec([data], "db4"):
        assert_close(result, data)
        result.zero_()
    assert data.sum() == 4
    assert ptwt_fast.wavedec(data.long(), "db4")[0].dtype == torch.float32


def test_a_freed_storage_is_refused(device):
    data = torch.ones(1000, device=device)
    data.untyped_storage().resize_(0)
    with pytest.raises(ValueError, match="storage was freed"):
        ptwt_fast.dwt(data, "db2")
