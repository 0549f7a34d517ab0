"""pad."""

import tracemalloc

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st

import ptwt_fast

from ..support.oracle import MODES, assert_close, assert_like_pywavelets, pywavelets

DTYPES = [torch.float64, torch.float32, torch.float16, torch.complex128]


@pytest.mark.parametrize("mode", MODES)
@given(
    axes=st.lists(
        st.tuples(st.integers(2, 5), st.integers(0, 13), st.integers(1, 13)), min_size=1, max_size=3
    ),
    dtype=st.sampled_from(DTYPES),
)
def test_tensors_and_arrays_equal_pywavelets(device, mode, axes, dtype):
    data = torch.randn([length for length, *_ in axes], dtype=dtype).to(device)
    padded = assert_like_pywavelets("pad", data, [widths for _, *widths in axes], mode)
    assert_close(ptwt_fast.pad(data.cpu().numpy(), [widths for _, *widths in axes], mode), padded)


@pytest.mark.parametrize("mode", MODES)
def test_every_dtype_is_kept_where_it_holds_the_result(device, mode):
    for dtype in ["u1", "u2", "u4", "u8", "i1", "i8", "f2", "f4", "c8"]:
        data = np.array([[40, 41, 43], [44, 42, 45]], dtype)
        is_widened = dtype[0] in "ui" and mode in ("smooth", "antisymmetric", "antireflect")
        kept = np.result_type(dtype, "i8") if is_widened else dtype
        wanted = pywt.pad(data.astype("c16"), 2, mode).real.astype(kept)
        np.testing.assert_array_equal(ptwt_fast.pad(data, 2, mode), wanted, strict=True)
        padded = ptwt_fast.pad(torch.from_numpy(data).to(device), 2, mode)
        np.testing.assert_array_equal(padded.cpu().numpy(), wanted, strict=True)


@pytest.mark.parametrize("mode", MODES)
def test_nan_reaches_only_what_is_made_from_it(device, mode):
    data = torch.tensor([1.0, 2.0, 4.0, 3.0, float("nan")], device=device)
    padded = assert_like_pywavelets("pad", data, 3, mode)
    assert_close(ptwt_fast.pad(data.cpu().numpy(), 3, mode), padded)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("length", [2, 7, 6000])
def test_wide_borders_follow_the_same_rule(device, mode, length, monkeypatch):
    data = torch.randint(-9, 9, (2, length), device=device).double().requires_grad_()
    widths = [(1, 2), (5003, 4100)]
    wide = ptwt_fast.pad(data, widths, mode)
    assert_close(ptwt_fast.pad(data.numpy(force=True), widths, mode), wide.detach())
    monkeypatch.setattr("ptwt_fast._transforms.decimated.padding._WIDEST_GATHER", 10**9)
    gathered, probe = ptwt_fast.pad(data, widths, mode), torch.randint_like(wide, 9)
    assert torch.equal(wide, gathered)
    assert torch.equal(*[torch.autograd.grad(each, data, probe)[0] for each in (wide, gathered)])


@pytest.mark.parametrize("mode", MODES)
def test_a_wide_border_takes_little_memory_beside_the_result(mode):
    tracemalloc.start()
    try:
        padded = ptwt_fast.pad(np.ones(100), 10**5, mode)
        assert padded.nbytes <= tracemalloc.get_traced_memory()[1] < 1.5 * padded.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("mode", ["smooth", "antireflect", "antisymmetric"])
@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.uint16, np.uint64])
def test_integers_do_not_wrap_around(mode, dtype):
    data = np.array([10, 100, 125], dtype)
    expected = pywt.pad(data.astype(float), 2, mode).tolist()
    for each in data, torch.from_numpy(data):
        assert ptwt_fast.pad(each, 2, mode).tolist() == expected
        assert ptwt_fast.pad(each, 2, "reflect").dtype == each.dtype


def test_large_integers_and_masks_are_exact():
    assert ptwt_fast.pad([2**60, 2**60 + 1], (0, 1), "smooth")[-1] == 2**60 + 2
    mask = ptwt_fast.pad(torch.tensor([True, False]), 1, "periodic")
    assert (mask.dtype, mask.tolist()) == (torch.bool, [False, True, False, True])


@pytest.mark.parametrize("mode", MODES)
def test_one_sample_and_widths_of_zero(device, mode):
    lone = torch.tensor([3.0], device=device)
    like = "constant" if mode == "smooth" else mode
    for each in lone, [3.0]:
        assert_close(ptwt_fast.pad(each, 4, mode), pywavelets("pad", lone, 4, like))

    data = torch.randn(2, 4, device=device)
    rows = np.stack([pywavelets("pad", row, (3, 1), mode)[:-1] for row in data])
    assert_close(ptwt_fast.pad(data, [(0, 0), (3, 0)], mode), rows)
    ptwt_fast.pad(data, 0, mode).zero_()
    assert data.all()


@pytest.mark.parametrize(
    "widths", [2, 1.6, (2,), (1, 2), [(1, 2)], [[1], [2]], np.array([[0, 1], [2, 3]]), np.int8(1)]
)
def test_every_spelling_of_the_widths(widths):
    assert_like_pywavelets("pad", torch.randn(3, 4), widths, "reflect")


@pytest.mark.parametrize(
    ("error", "words", "arguments"),
    [
        (ValueError, "must not be negative", ([1, 2], (1, -1), "zero")),
        (ValueError, "a pair for each of the 1 axes", ([1, 2], [(1, 1)] * 2, "zero")),
        (ValueError, "a pair for each", ([1, 2], (), "zero")),
        (TypeError, "each entry of pad_widths", ([1, 2], None, "zero")),
        (ValueError, "mode must be one of", ([1, 2], 1, "edge")),
        (ValueError, "must not be empty along axis 0", ([], 1, "periodic")),
        (TypeError, "got bool", ([True, False], 1, "smooth")),
    ],
)
def test_bad_arguments(error, words, arguments):
    with pytest.raises(error, match=words):
        ptwt_fast.pad(*arguments)
