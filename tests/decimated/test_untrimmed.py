"""``trim_approx=False``: the approximation of every level."""

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast

from ..support.oracle import assert_close, pywavelets

pytestmark = pytest.mark.dispatch

# The transform, its inverse, the function of one level, and that function's axes.
KINDS = {
    "wavedec": ("waverec", "dwt", {}),
    "wavedec2": ("waverec2", "dwt2", {}),
    "wavedec3": ("waverec3", "dwtn", {"axes": (0, 1, 2)}),
    "wavedecn": ("waverecn", "dwtn", {}),
}


@pytest.mark.parametrize("mode", ["symmetric", "periodization"])
@pytest.mark.parametrize("name", KINDS)
def test_each_level_is_one_level_of_the_last_approximation(device, name, mode):
    inverse, one_level, axes = KINDS[name]
    data = torch.randn(13, 14, 15, dtype=torch.float64).to(device)
    levels = getattr(ptwt_fast, name)(data, "db2", mode, 2, trim_approx=False)

    fine = pywavelets(one_level, data, "db2", mode, **axes)
    low = fine["aaa"] if one_level == "dwtn" else fine[0]
    assert_close(levels, [getattr(pywt, one_level)(low, "db2", mode, **axes), fine])
    size = {"wavedec": {"length": 15}, "wavedec2": {"shape": (14, 15)}}
    size = size.get(name, {"shape": data.shape})
    assert_close(getattr(ptwt_fast, inverse)(levels, "db2", mode, **size), data)
    assert_close(getattr(ptwt_fast, inverse)(levels[1:], "db2", mode, **size), data)


def test_levels_are_chosen_and_checked_as_for_a_trimmed_list():
    data = np.arange(40.0)
    levels = ptwt_fast.wavedec(data, "db2", trim_approx=False)
    assert_close([levels[0][0], *[high for _, high in levels]], pywt.wavedec(data, "db2"))
    assert ptwt_fast.wavedec(data, "db2", level=0, trim_approx=False) == []
    with pytest.warns(UserWarning, match="Level value") as warnings:
        assert len(ptwt_fast.wavedec(data, "db2", level=6, trim_approx=False)) == 6
    assert len(warnings) == 1


def test_an_approximation_may_still_be_a_tuple_of_numbers():
    coeffs = [(1.0, 2.0), np.array([3.0, 4.0])]
    assert_close(ptwt_fast.waverec(coeffs, "haar"), pywt.idwt(*coeffs, "haar"))


def test_a_list_of_both_forms_is_refused():
    (low, high), (_, fine) = ptwt_fast.wavedec(torch.randn(16), "haar", level=2, trim_approx=False)
    with pytest.raises(ValueError, match="must be a pair of cA and the details"):
        ptwt_fast.waverec([(low, high), fine], "haar")
