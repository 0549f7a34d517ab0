"""A call that is refused does not first warn that its level is too high."""

from functools import partial

import pytest
import torch

import ptwt_fast as pw

pytestmark = pytest.mark.filterwarnings("error")

STATIONARY = {
    "modwt": pw.modwt,
    "lowpass": pw.lowpass,
    "mra": partial(pw.mra, transform="modwt"),
    "shrink": partial(pw.shrink, threshold=1.0, transform="modwt"),
    "denoise": partial(pw.denoise, transform="modwt"),
    "features": partial(pw.features, transform="modwt"),
}


@pytest.mark.parametrize("function", [pw.modwt, pw.lowpass, partial(pw.lowpass, transform="dwt")])
def test_a_short_default_axis_is_refused_without_a_warning(function):
    with pytest.raises(ValueError, match="length of only 2"):
        function(torch.ones(64, 2), "haar", 2)


@pytest.mark.parametrize("name", STATIONARY)
def test_a_level_past_a_limit_is_refused_without_a_warning(name):
    call = partial(STATIONARY[name], torch.ones(16), "db2")
    with pytest.raises(ValueError, match="level 48 or before"):
        call(level=49)
    with pytest.raises(ValueError, match="memory"):
        call(level=45, mode="smooth")
    with pytest.warns(UserWarning, match="Level value of 3 is too high") as caught:
        call(level=3)
    assert [each.filename for each in caught] == [__file__]


def test_a_later_axis_is_refused_without_a_warning_about_an_earlier_one():
    with pytest.raises(ValueError, match="at least 2 samples"):
        pw.fswavedecn(torch.ones(4, 4), "haar", ["zero", "reflect"], 3)
    with pytest.warns(UserWarning, match="Level value of 3 is too high"):
        pw.fswavedecn(torch.ones(4, 8), "haar", "zero", 3)
