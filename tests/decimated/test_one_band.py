"""downcoef and upcoef."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import ptwt_fast

from ..support.oracle import MODES, assert_close, assert_like_pywavelets, filter_bank

# These functions have no kernels of their own, so emulation would only repeat other tests.
pytestmark = pytest.mark.dispatch

signals = st.builds(
    lambda length, dtype: torch.randn(length, dtype=dtype),
    st.integers(2, 40),
    st.sampled_from([torch.float64, torch.complex128]),
)
wavelets = st.sampled_from(["db2", "bior2.2"])


@pytest.mark.parametrize("part", "ad")
@given(data=signals, wavelet=wavelets, mode=st.sampled_from(MODES), level=st.integers(1, 3))
def test_downcoef_equals_pywavelets(device, part, data, wavelet, mode, level):
    assert_like_pywavelets("downcoef", part, data.to(device), wavelet, mode, level)


@pytest.mark.parametrize("part", "ad")
@given(band=signals, wavelet=wavelets, level=st.integers(1, 3), take=st.integers(0, 30))
def test_upcoef_equals_pywavelets(device, part, band, wavelet, level, take):
    assert_like_pywavelets("upcoef", part, band.to(device), wavelet, level, take)


@pytest.mark.parametrize("wavelet", ["haar", "db2"])
def test_upcoef_of_one_coefficient_and_of_nan(device, wavelet):
    for values in [1.0], [1.0, 2.0, float("nan"), 4.0, 5.0, 6.0, 7.0]:
        assert_like_pywavelets("upcoef", "d", torch.tensor(values, device=device), wavelet, 2)


@pytest.mark.parametrize("function", [ptwt_fast.downcoef, ptwt_fast.upcoef])
def test_axis_makes_a_batch(device, function):
    data = torch.randn(9, 3, dtype=torch.float64).to(device)
    columns = torch.stack([function("d", column, "db2", level=2) for column in data.T], 1)
    assert_close(function("d", data, "db2", level=2, axis=0), columns)
    assert_close(function("d", data.T, filter_bank("db2", device), level=2, axis=-1), columns.T)


@pytest.mark.parametrize("function", [ptwt_fast.downcoef, ptwt_fast.upcoef])
def test_bad_arguments(function):
    for words, part, shape, level in [
        ("part must be", "ad", 4, 1),
        ("1-D unless axis", "a", (4, 4), 1),
        ("level must be at least 1", "a", 4, 0),
        ("must not be empty", "a", 0, 1),
    ]:
        with pytest.raises(ValueError, match=words):
            function(part, torch.ones(shape), "db2", level=level)


def test_a_result_that_cannot_exist_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"level 50 asks for \d+ samples.*PiB"):
        ptwt_fast.upcoef("a", [1.0], "db2", level=50)


def test_one_sample_in_reflect_mode_is_refused():
    with pytest.raises(ValueError, match="at least 2 samples"):
        ptwt_fast.downcoef("a", [1.0], "db2", "reflect")
