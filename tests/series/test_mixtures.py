"""Labels count in lists too, and between pandas and xarray."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ptwt_fast as pw

from ..support.oracle import assert_close

VALUES = np.random.default_rng(0).normal(size=(64, 6))
TIMES = pd.date_range("2024", periods=64, name="time")
TABLE = pd.DataFrame(VALUES, TIMES, pd.Index(list("abcdef"), name="sensor"))
LIBRARIES = {"pandas": lambda table: table, "xarray": xr.DataArray}
every_library = pytest.mark.parametrize("made", LIBRARIES.values(), ids=LIBRARIES)


@every_library
@pytest.mark.parametrize("start", [0, 24])
@pytest.mark.parametrize("axis", [{}, {"axis": "time"}, {"axis": 1}, {"axes": [-2]}])
def test_the_entries_of_a_list_choose_the_axis_and_match_their_columns(made, start, axis):
    found = pw.features([made(TABLE), made(TABLE.iloc[start:, ::-1])], "db2", level=2, **axis)
    wanted = [pw.features(each, "db2", level=2, axis=0) for each in (VALUES, VALUES[start:])]
    assert_close(found, np.stack(wanted))


@every_library
def test_any_function_runs_along_the_times_of_a_list(made):
    later, stack = TABLE.shift(5, freq="D"), np.stack([VALUES] * 2)
    assert_close(pw.denoise([made(TABLE), made(later)], "db2"), pw.denoise(stack, "db2", axes=1))
    assert_close(pw.dtcwt((made(TABLE.a), made(later.a)), 2), pw.dtcwt(stack[..., 0], 2))


def test_a_function_of_pywavelets_reads_a_list_by_position():
    wanted = pw.cwt(np.stack([VALUES] * 2), [1], "mexh")
    assert_close(pw.cwt([TABLE, TABLE], [1], "mexh"), wanted)


@every_library
def test_an_entry_that_does_not_fit_is_refused(made):
    with pytest.raises(ValueError, match=r"data\[1\] must have the data's labels along 'sensor'"):
        pw.features([made(TABLE), made(TABLE.rename(columns={"a": "z"}))], "db2")
    with pytest.raises(ValueError, match="the times along 'time' must be in order"):
        pw.features([made(TABLE), made(TABLE.sort_values("a"))], "db2")
    with pytest.raises(ValueError, match=r"data\[1\] must have the dimensions of the first"):
        pw.features([made(TABLE), made(TABLE.a)], "db2")


@every_library
def test_a_second_signal_is_matched_to_the_entries_of_a_list(made):
    y = made(TABLE.iloc[:, ::-1])
    for second in y, [y, y]:
        found = pw.wavelet_correlation([made(TABLE)] * 2, second, "db2", 2)
        assert_close(found.values, np.ones((2, 6, 2)))


def test_a_list_of_tables_without_times_needs_an_axis():
    tables = [TABLE.reset_index(drop=True)] * 2
    with pytest.raises(ValueError, match='pass axis="index" if each column is a signal'):
        pw.features(tables, "db2")
    assert_close(pw.features(tables, "db2", axis="index"), pw.features([TABLE] * 2, "db2"))


@pytest.mark.parametrize("name", ["sensor", None])
def test_arguments_of_the_other_library_are_matched_by_their_labels(name):
    values = pd.Series(np.arange(6.0), TABLE.columns.rename(name))
    wanted = pw.shrink(VALUES, "db2", values.to_numpy(), axes=0)
    assert_close(pw.shrink(xr.DataArray(TABLE), "db2", values[::-1]).values, wanted)
    assert_close(pw.shrink(TABLE, "db2", xr.DataArray(values[::-1])).to_numpy(copy=True), wanted)
    with pytest.raises(ValueError, match="threshold must have the data's labels along 'sensor'"):
        pw.shrink(xr.DataArray(TABLE), "db2", values.rename({"a": "z"}))


def test_a_second_signal_of_the_other_library_is_matched_by_its_labels():
    for x, y in (TABLE, xr.DataArray(TABLE.iloc[:, ::-1])), (xr.DataArray(TABLE), TABLE.T[::-1]):
        assert_close(np.array(pw.wavelet_correlation(x, y, "db2", 2).values), np.ones((6, 2)))


@every_library
def test_beside_an_array_the_second_signal_chooses_the_axis(made):
    other = np.random.default_rng(1).normal(size=VALUES.shape)
    wanted = pw.wavelet_correlation(other, VALUES, "haar", 2, axis=0)
    assert_close(pw.wavelet_correlation(other, made(TABLE), "haar", 2), wanted)
    found = pw.timefreq.coherence(other, y=made(TABLE))
    assert_close(found.values, pw.timefreq.coherence(other, VALUES, axis=0).values)
    with pytest.raises(ValueError, match="must be in order"):
        pw.wavelet_correlation(other, made(TABLE.sort_values("a")), "haar", 2)


@pytest.mark.parametrize("name", ["time", "Time", "TIME", "times"])
def test_a_dimension_is_that_of_time_by_its_name(name):
    data = xr.DataArray(VALUES, {name: np.arange(64) / 10}, (name, "sensor"))
    assert_close(pw.denoise(data, "db2").values, pw.denoise(VALUES, "db2", axes=0))
    with pytest.raises(ValueError, match="must be in order"):
        pw.denoise(data.roll({name: 5}, roll_coords=True), "db2")
