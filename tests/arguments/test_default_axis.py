"""The axis of a DataFrame, if the caller names none."""

import numpy as np
import pandas as pd
import pytest
import torch

from ptwt_fast._arguments.default_axis import DEFAULT_AXIS, axis_for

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
