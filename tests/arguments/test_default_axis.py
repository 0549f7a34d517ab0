"""The axis of a DataFrame, if the caller names none."""

import numpy as np
import pandas as pd
import pytest
import torch

import ptwt_fast
from ptwt_fast._arguments.default_axis import DEFAULT_AXIS, axis_for

from ..support.oracle import assert_close

DAYS = pd.date_range("2020-01-01", periods=3)
TIMES = [DAYS, DAYS.tz_localize("UTC"), DAYS.to_period(), DAYS - DAYS[0], DAYS.date]


@pytest.mark.parametrize("index", TIMES)
def test_a_table_runs_down_an_index_of_times(index):
    table = pd.DataFrame(np.ones((3, 2)), index)
    assert axis_for(table, DEFAULT_AXIS) == 0
    assert axis_for(table, -1) == -1


@pytest.mark.parametrize(
    ("index", "columns"), [(None, None), (list("abc"), None), (None, DAYS), (DAYS, DAYS)]
)
def test_any_other_table_needs_its_axis(index, columns):
    table = pd.DataFrame(np.ones((3, 3)), index, columns)
    with pytest.raises(ValueError, match=r"axes=0 if each column .* axes=1 if each row"):
        axis_for(table, DEFAULT_AXIS, "axes")
    for axis in -1, 0, None, (0, 1):
        assert axis_for(table, axis) == axis


def test_other_data_runs_along_its_last_axis():
    for data in [[1, 2]], np.ones((3, 2)), torch.ones(3, 2), pd.Series([1, 2], ["columns", "b"]):
        axis = axis_for(data, DEFAULT_AXIS)
        assert (axis, type(axis)) == (-1, int)


@pytest.mark.usefixtures("fresh_compiler")
@pytest.mark.parametrize(
    "function",
    [
        pytest.param(lambda x: ptwt_fast.modwt(2 * x, "haar", 1), id="modwt"),
        pytest.param(lambda x: ptwt_fast.imodwt([x, 2 * x], "haar"), id="imodwt"),
        pytest.param(lambda x: ptwt_fast.wpdec(2 * x, "haar", level=1), id="wpdec"),
    ],
)
def test_compiled_code_takes_the_default_for_values_that_it_made(function):
    data = torch.randn(3, 8)
    assert_close(torch.compile(function, fullgraph=True, backend="eager")(data), function(data))
