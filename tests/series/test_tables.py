"""pandas objects come back labelled."""

import numpy as np
import pandas as pd
import pytest

import ptwt_fast as pw

from ..support.oracle import assert_close

VALUES = np.random.default_rng(0).normal(size=(96, 3)) * [1, 2, 3]
TIMES = pd.date_range("2024-03-30", periods=96, freq="h", tz="Europe/Paris", name="time")
TABLE = pd.DataFrame(VALUES, TIMES, pd.Index(["x", "y", "z"], name="sensor"))
FILTERS = {
    "denoise": lambda data, **axes: pw.denoise(data, "db2", **axes),
    "shrink": lambda data, **axes: pw.shrink(data, "db2", 0.5, **axes),
    "lowpass": lambda data, **axes: pw.lowpass(data, "db2", 2, **axes),
    "modwt": lambda data, **axes: pw.modwt(data, "db2", 2, **axes)[1],
}
every_filter = pytest.mark.parametrize("call", FILTERS.values(), ids=FILTERS)


def assert_table(found, values, index, columns):
    pd.testing.assert_frame_equal(found, pd.DataFrame(values, index, columns), rtol=1e-9)


@every_filter
def test_a_filtered_table_keeps_its_labels(call):
    wanted = call(VALUES, axes=0)
    for axes in {}, {"axes": 0}, {"axis": "time"}, {"axes": ["index"]}:
        assert_table(call(TABLE, **axes), wanted, TIMES, TABLE.columns)
    assert_table(call(TABLE.T, axis="time"), wanted.T, TABLE.columns, TIMES)
    pd.testing.assert_series_equal(call(TABLE.y), pd.Series(wanted[:, 1], TIMES, name="y"))


@every_filter
def test_a_result_can_be_edited_and_keeps_the_unit(call):
    table = TABLE.copy()
    table.attrs["unit"] = "mV"
    found = call(table)
    found.iloc[0, 0] = 7
    assert (found.attrs, found.iloc[0, 0]) == ({"unit": "mV"}, 7)
    pd.testing.assert_frame_equal(table, TABLE)


@pytest.mark.parametrize(
    "dtypes",
    [
        ("Int64", "Float64", "boolean"),
        ("int16[pyarrow]", "double[pyarrow]", "bool[pyarrow]"),
        ("category", "object", "bool"),
        ("Sparse[int]", "float64", "Int8"),
    ],
)
def test_columns_of_any_dtype(dtypes):
    values = np.stack([(10 * VALUES[:, 0]).round(), VALUES[:, 1], VALUES[:, 2] > 0], 1)
    values[40, 1] = np.nan
    table = pd.DataFrame(values, TIMES).astype(dict(enumerate(dtypes)))
    wanted = pw.shrink(values, "haar", 1, level=2, axes=0)
    assert_table(pw.shrink(table, "haar", 1, level=2), wanted, TIMES, None)


@pytest.mark.parametrize("dtype", ["float32", "Float32", "float32[pyarrow]"])
def test_single_precision_stays(dtype):
    assert set(pw.denoise(TABLE.astype(dtype), "haar").dtypes) == {np.dtype("float32")}


def test_an_index_of_arrow_times_is_the_default_axis():
    table = TABLE.set_axis(TIMES.astype("timestamp[us, tz=UTC][pyarrow]"))
    assert_close(np.array(pw.denoise(table, "db2")), pw.denoise(VALUES, "db2", axes=0))


@pytest.mark.parametrize("text", ["object", "str", "string[pyarrow]", "category"])
def test_columns_that_are_no_numbers_are_named(text):
    table = TABLE.assign(note=pd.Series("1", TIMES, text)).reset_index()
    with pytest.raises(TypeError, match=r"columns 'time' \(datetime.*'note' \(.*set_index"):
        pw.features(table, "db2", axis=0)


def test_an_unknown_dimension_is_named():
    with pytest.raises(ValueError, match=r"dimensions, \('time', 'sensor'\), got 'tim'"):
        pw.denoise(TABLE, "db2", axis="tim")
    with pytest.raises(TypeError, match="axes must be an integer, got 'time'"):
        pw.denoise(VALUES, "db2", axis="time")


def test_times_that_are_text_are_pointed_out():
    table = TABLE.set_axis(TIMES.strftime("%d.%m.%Y %H:%M"))
    with pytest.raises(ValueError, match=r"axes must be given .* '30.03.2024 00:00' .*to_datetime"):
        pw.denoise(table, "db2")


def test_times_must_be_in_order():
    with pytest.raises(ValueError, match="times along 'time' must be in order"):
        pw.denoise(TABLE.sample(frac=1, random_state=0), "db2")
    newest_first = TABLE[::-1]
    assert pw.denoise(newest_first, "db2").index.equals(newest_first.index)
    with pytest.raises(ValueError, match="rising for a causal transform"):
        pw.modwt(newest_first, "db2", causal=True)


OTHER_TIMES = {
    "dates": pd.Index(pd.date_range("2024", periods=96).date, name="day"),
    "times of day": pd.Index(pd.date_range("2024", periods=96, freq="min").time),
    "seconds": pd.Index(np.arange(96) / 250, name="Time"),
}


@pytest.mark.parametrize("index", OTHER_TIMES.values(), ids=OTHER_TIMES)
def test_times_of_any_kind_must_be_in_order(index):
    series = TABLE.x.set_axis(index)
    assert_close(np.array(pw.denoise(series, "db2")), pw.denoise(VALUES[:, 0], "db2"))
    with pytest.raises(ValueError, match="must be in order"):
        pw.denoise(series.sort_values(), "db2")
    with pytest.raises(ValueError, match="rising for a causal transform"):
        pw.modwt(series[::-1], "db2", causal=True)


@every_filter
def test_times_that_repeat_need_an_axis(call):
    stacked = pd.concat([TABLE, 2 * TABLE])
    mixed = stacked.sort_index(kind="stable")
    for table in stacked, mixed, mixed.x:
        with pytest.raises(ValueError, match=r'times repeat along .*set_index.*axes="index"'):
            call(table)
    assert_close(np.array(call(mixed, axes="index")), call(mixed.to_numpy(), axes=0))
    told_apart = mixed.set_index(pd.Index(["a", "b"] * 96), append=True)
    assert_close(np.array(call(told_apart, axes="time"))[::2], call(VALUES, axes=0))


def test_a_series_with_several_levels_needs_an_axis_also_without_times():
    trials = pd.concat(dict(enumerate(map(pd.Series, VALUES.T))), names=["trial", "step"])
    with pytest.raises(ValueError, match=r"levels \('trial', 'step'\): name that of time"):
        pw.denoise(trials, "db2")
    found = pw.denoise(trials, "db2", axis="step")
    assert_close(np.array(found), pw.denoise(VALUES.T, "db2").ravel())
    assert_close(pw.cwt(trials, [2], "mexh"), pw.cwt(trials.to_numpy(), [2], "mexh"))


def test_values_for_each_signal_go_by_their_labels():
    sigma = pw.estimate_sigma(TABLE)
    pd.testing.assert_series_equal(sigma, pd.Series(pw.estimate_sigma(VALUES.T), TABLE.columns))
    wanted = pw.shrink(VALUES, "db2", [sigma.to_numpy(), 1.0], level=2, axes=0)
    found = pw.shrink(TABLE, "db2", [sigma[::-1], 1.0], level=2)
    assert_table(found, wanted, TIMES, TABLE.columns)
    with pytest.raises(ValueError, match=r"sigma must have the data's labels along 'sensor'"):
        pw.denoise(TABLE, "db2", sigma=sigma.rename({"x": "w"}))


@pytest.mark.parametrize("transform", ["dwt", "packet", "modwt"])
def test_features_of_whole_signals(transform):
    options = {"level": 2, "stats": ("max_abs", "std"), "transform": transform}
    names = pd.Index(pw.feature_names(**options), name="feature")
    wanted = pw.features(VALUES.T, "db2", **options).reshape(3, -1)
    assert_table(pw.features(TABLE, "db2", **options), wanted, TABLE.columns, names)
    assert_table(pw.features(TABLE.T, "db2", axes=1, **options), wanted, TABLE.columns, names)
    found = pw.features(TABLE.z, "db2", **options)
    pd.testing.assert_series_equal(found, pd.Series(wanted[2], names, name="z"))


def test_a_column_of_unequal_series():
    column = pd.Series({"long": VALUES[:, 0], "short": list(VALUES[:50, 1])})
    found, wanted = pw.features(column, "db2", level=2), pw.features(TABLE.y[:50], "db2", level=2)
    pd.testing.assert_series_equal(found.loc["short"], wanted.rename("short"))
    found = pw.features(column, "db2", level=2, window=40).dropna()
    assert list(found.index) == [("long", 0), ("long", 40), ("short", 0)]
    wanted = pw.features(VALUES[40:80, 0], "db2", level=2).ravel()
    assert_close(np.array(found.loc["long", 40]), wanted)


def test_lengths_go_by_their_labels():
    lengths = pd.Series({"z": 96, "x": 30, "y": 51})
    found = pw.features(TABLE, "db2", lengths=lengths, transform="packet", order="freq")
    wanted = pw.features(TABLE.y[:51], "db2", level=3, transform="packet", order="freq")
    pd.testing.assert_series_equal(found.loc["y"], wanted)
    assert list(found.columns[::3][:4]) == ["aaa_energy", "aad_energy", "add_energy", "ada_energy"]


def test_thresholds_for_single_coefficients_go_by_their_labels():
    thresholds = TABLE.abs() / 2
    wanted = pw.shrink(VALUES, "db2", np.abs(VALUES) / 2, level=2, axes=0, transform="modwt")
    found = pw.shrink(TABLE, "db2", thresholds[["z", "x", "y"]], level=2, transform="modwt")
    assert_table(found, wanted, TIMES, TABLE.columns)


def test_features_of_windows_have_their_starts():
    options = {"level": 1, "stats": "rms", "window": 32, "hop": 20}
    wanted = pw.features(VALUES.T, "db2", **options)[..., 0]
    starts, names = TIMES[:61:20], pd.Index(["cA1_rms", "cD1_rms"], name="feature")
    assert_table(pw.features(TABLE.y, "db2", **options), wanted[1], starts, names)

    down = pw.features(TABLE, "db2", **options)
    assert down.columns.names == ["sensor", "feature"]
    assert_table(down["y"], wanted[1], starts, names)
    across = pw.features(TABLE.T, "db2", axis="time", **options)
    assert across.index.names == ["sensor", "time"]
    assert_close(np.array(across.loc["y"]), wanted[1])
    assert list(across.loc["y"].index) == list(starts)


def test_columns_of_several_levels():
    columns = pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["site", "depth"])
    table = TABLE.set_axis(columns, axis=1)
    assert pw.denoise(table, "db2").columns.equals(columns)
    found = pw.features(table, "db2", level=1, window=48)
    assert found.columns.names == ["site", "depth", "feature"]
    wanted = pw.features(VALUES[:, 1], "db2", level=1, window=48)[:, 1, 1]
    assert_close(np.array(found["a", 2, "cD1_std"]), wanted)


@pytest.fixture
def long():
    """Two series of unequal lengths, whose rows alternate."""
    parts = {"b": TABLE, "a": 2 * TABLE[:70]}
    return parts, pd.concat(parts, names=["site"]).sort_index(level="time", sort_remaining=False)


@every_filter
def test_each_series_of_a_long_table_is_filtered_by_itself(call, long):
    parts, table = long
    found = call(table, axis="time")
    assert found.index.equals(table.index)
    for site, part in parts.items():
        assert_close(found.loc[site].to_numpy(), call(part).to_numpy())
    with pytest.raises(ValueError, match=r"levels \('site', 'time'\): name that of time"):
        call(table.x)


def test_other_results_of_a_long_table(long):
    parts, table = long
    whole = pw.features(table.x, "db2", level=2, axis="time")
    assert_close(whole.loc["a"].to_numpy(), pw.features(parts["a"].x, "db2", level=2).to_numpy())
    windows = pw.features(table, "db2", window=32, axis="time")
    assert windows.index.names == ["site", "time"]
    assert_close(windows.loc["a"].to_numpy(), pw.features(parts["a"], "db2", window=32).to_numpy())
    assert pw.estimate_sigma(table.x, axis="time")["a"] == pw.estimate_sigma(parts["a"].x)
    restored = pw.imodwt(pw.modwt(table, "db2", 2, "time"), "db2", "time")
    pd.testing.assert_frame_equal(restored, table)
    with pytest.raises(ValueError, match="level must be given"):
        pw.features(table, "db2", axis="time")
    with pytest.raises(ValueError, match=r"unstack\(\['site'\]\)"):
        pw.timefreq.transform(table, axis="time")


def test_the_inverse_of_labelled_bands():
    bands = pw.modwt(TABLE, "db2", 2)
    edited = [bands[0].to_numpy(), bands[1], bands[2][["z", "x", "y"]]]
    pd.testing.assert_frame_equal(pw.imodwt(edited, "db2"), TABLE)
    causal = pw.imodwt(pw.modwt(TABLE.x, "haar", 2, causal=True), "haar", causal=True)
    pd.testing.assert_series_equal(causal, TABLE.x[:-3])


def test_stacked_bands_of_a_series():
    bands = pw.modwt(TABLE.x, "db2", 2, band_axis=1)
    wanted = np.stack(pw.modwt(VALUES[:, 0], "db2", 2), 1)
    assert_table(bands, wanted, TIMES, pd.Index(["cA2", "cD2", "cD1"], name="band"))
    pd.testing.assert_series_equal(pw.imodwt(bands, "db2", band_axis=1), TABLE.x.rename(None))
    with pytest.raises(ValueError, match="band_axis must be None for a DataFrame"):
        pw.modwt(TABLE, "db2", 2, band_axis=-1)


def test_statistics_of_levels(long):
    levels = pd.Index([2, 1], name="level")
    found, wanted = pw.wavelet_variance(TABLE, "db2", 2), pw.wavelet_variance(VALUES.T, "db2", 2)
    assert_table(found.lower, wanted.lower, TABLE.columns, levels)
    found = pw.wavelet_variance(long[1].y, "db2", 2, "time")
    assert_close(np.array(found.values.loc["b"]), wanted.values[1])
    wanted = pw.wavelet_correlation(VALUES.T, VALUES[:, 1], "db2", 2)
    for pair in (TABLE, TABLE.y[::-1]), (TABLE.y, TABLE):
        found = pw.wavelet_correlation(*pair, "db2", 2)
        assert_table(found.upper, wanted.upper, TABLE.columns, levels)


def test_a_dual_tree_of_a_table():
    bands = pw.dtcwt(TABLE, 2)
    assert_close([np.array(band) for band in bands], pw.dtcwt(VALUES, 2, 0))
    bands[1] = bands[1][["z", "x", "y"]]
    steps = pd.RangeIndex(96, name="time")
    assert_table(pw.idtcwt(bands, axis="time"), VALUES, steps, TABLE.columns)
    assert_close(pw.idtcwt(pw.dtcwt(TABLE, 1, (0, 1)), (0, 1), shape=(96, 3)), VALUES)


def test_a_stream_of_tables():
    stream = pw.StreamingMODWT("db2", 2, axes="time")
    found = pd.concat([stream(chunk)[1] for chunk in (TABLE[:40], TABLE[40:])])
    pd.testing.assert_frame_equal(found, pw.modwt(TABLE, "db2", 2, causal=True)[1])


@pytest.mark.parametrize("order", ["natural", "freq"])
def test_packets_are_named_by_their_paths(order):
    tree = pw.WaveletPacket(VALUES[:, 1], "db2")
    found = pw.wpdec(TABLE.y, "db2", level=3, order=order)
    assert list(found.index) == [node.path for node in tree.get_level(3, order)]
    assert_close(found.loc["ada"].to_numpy(), tree["ada"].data)
    for table, axes in (TABLE, {}), (TABLE.T, {"axis": "time"}), (TABLE.y, {}):
        bands = pw.wpdec(table, "db2", level=2, order=order, **axes)
        restored = pw.wprec(bands, "db2", order=order, shape=96, **axes)
        assert_close(restored.to_numpy(), table.to_numpy())
    with pytest.raises(ValueError, match="rows must stay in their order"):
        pw.wprec(pw.wpdec(TABLE, "db2").sort_index(level="time"), "db2")


def test_the_functions_of_pywavelets_give_arrays():
    assert type(pw.wavedec(TABLE.x, "db2")[0]) is np.ndarray
    assert type(pw.cwt(TABLE.x, [2, 3], "morl")[0]) is np.ndarray
