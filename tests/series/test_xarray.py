"""xarray objects come back labelled, and so do the results of timefreq."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import ptwt_fast as pw
from ptwt_fast import timefreq

from ..support.oracle import assert_close

VALUES = np.random.default_rng(0).normal(size=(2, 64, 3))
DATES = pd.date_range("2020", periods=64)
DATA = xr.DataArray(
    VALUES,
    {"date": DATES, "site": list("abc"), "height": ("site", [5, 6, 7]), "run": 4},
    ("trial", "date", "site"),
    "wind",
    {"units": "m/s"},
)
FREQS = np.geomspace(0.45, 0.05, 12)


def test_filters_run_along_the_times_and_keep_all_labels():
    wanted = DATA.copy(data=pw.denoise(VALUES, "db2", axes=1))
    for axes in {}, {"axis": "date"}, {"axes": 1}:
        xr.testing.assert_identical(pw.denoise(DATA, "db2", **axes), wanted)
    bands = pw.modwt(DATA, "haar", 1, ("site", "date"))
    xr.testing.assert_identical(
        bands[1]["ad"], DATA.copy(data=pw.modwt(VALUES, "haar", 1, (2, 1))[1]["ad"])
    )
    bands[1]["dd"] = bands[1]["dd"].T
    xr.testing.assert_allclose(pw.imodwt(bands, "haar", ("site", "date")), DATA)


def test_the_default_axis():
    plain = xr.DataArray(VALUES[0].T, dims=("site", "step"))
    assert pw.estimate_sigma(plain).dims == ("site",)
    assert pw.estimate_sigma(plain.T.rename(step="time")).dims == ("site",)
    with pytest.raises(ValueError, match="has a length of only 3"):
        pw.denoise(plain.T, "db2")
    with pytest.raises(ValueError, match=r"\('time', 'date'\) all hold times"):
        pw.denoise(DATA.rename(trial="time"), "db2")
    with pytest.raises(ValueError, match=r"\('trial', 'date', 'site'\), got 'time'"):
        pw.features(DATA, "db2", axis="time")


def test_values_for_each_signal_go_by_their_names():
    sigma = pw.estimate_sigma(DATA)
    assert (sigma.dims, set(sigma.coords)) == (("trial", "site"), {"site", "height", "run"})
    for given, values in (sigma.T[::-1], sigma.data), (sigma[:, 0], sigma.data[:, :1]):
        wanted = pw.denoise(VALUES, "db2", axes=1, sigma=values)
        assert_close(pw.denoise(DATA, "db2", sigma=given).data, wanted)
    with pytest.raises(ValueError, match=r"each dimension of sigma .* got 'station'"):
        pw.denoise(DATA, "db2", sigma=sigma.rename(site="station"))


def test_features_have_named_dimensions():
    options = {"level": 2, "stats": ("mean_abs", "std"), "window": 24, "hop": 16}
    found = pw.features(DATA, "db2", **options)
    assert (found.dims, found.name, found.attrs) == (
        ("trial", "site", "date", "band", "stat"),
        "wind",
        {},
    )
    assert list(found.band) == ["cA2", "cD2", "cD1"]
    assert found.indexes["date"].equals(DATES[:33:16])
    wanted = pw.features(VALUES[1, 16:40, 2], "db2", level=2, stats="std")[2, 0]
    assert_close(found.sel(site="c", date=DATES[16], band="cD1", stat="std").data[1], wanted)
    bare = DATA.drop_vars("date").rename(site="band")
    found = pw.features(bare, "db2", axis="date", **options)
    assert found.dims == ("trial", "band", "date", "wavelet_band", "stat")
    assert list(found.date) == [0, 16, 32]


def test_stacked_dimensions_stay():
    stacked = DATA.stack(signal=("trial", "site"))
    found = pw.features(stacked, "db2", level=1).unstack().transpose("trial", "site", ...)
    assert_close(found.data, pw.features(VALUES, "db2", level=1, axis=1))


def test_a_dataset_goes_by_its_variables():
    dataset = xr.Dataset({"u": DATA, "v": DATA[0].T, "name": ("site", list("xyz"))}, attrs={"a": 1})
    found = pw.denoise(dataset, "db2", sigma=pw.estimate_sigma(dataset))
    assert found.attrs == {"a": 1}
    xr.testing.assert_identical(found.name, dataset.name)
    xr.testing.assert_allclose(found.v, pw.denoise(dataset.v, "db2"))
    table = pw.features(dataset, "db2", window=32)
    xr.testing.assert_identical(table.u, pw.features(dataset.u, "db2", window=32))
    xr.testing.assert_allclose(pw.imodwt(pw.modwt(dataset, "db2", 2), "db2"), dataset)
    restored = timefreq.inverse(timefreq.transform(dataset, 1, FREQS))
    xr.testing.assert_allclose(restored.u, timefreq.inverse(timefreq.transform(DATA, 1, FREQS)))
    with pytest.raises(TypeError, match="variable 'note' has the dtype"):
        pw.denoise(dataset.assign(note=("date", ["x"] * 64)), "db2")
    with pytest.raises(ValueError, match="must name a dimension of the Dataset"):
        pw.denoise(dataset, "db2", axis=0)


def test_decimated_bands_lose_only_the_labels_of_time():
    bands = pw.wpdec(DATA, "db2", level=2)
    assert bands.dims == ("trial", "band", "date", "site")
    assert set(bands.coords) == {"band", "site", "height", "run"}
    wanted = DATA.drop_vars("date")
    xr.testing.assert_allclose(pw.wprec(bands, "db2", shape=64), wanted)
    moved = bands.transpose("date", ..., "band")
    xr.testing.assert_allclose(
        pw.wprec(moved, "db2", axis="date", shape=64).T, wanted.T, check_dim_order=False
    )
    with pytest.raises(ValueError, match="axes must be given"):
        pw.wprec(moved, "db2")
    volume = pw.waverec3(pw.wavedec3(DATA, "haar", level=1), "haar", shape=DATA.shape)
    xr.testing.assert_allclose(volume, DATA.drop_vars(["date", "site", "height"]))


def test_a_dual_tree_names_its_orientations():
    axes = "date", "site"
    low, high = pw.dtcwt(DATA, 1, axes)
    assert (low.dims, high.dims) == (DATA.dims, ("trial", "orientation", *axes))
    wanted = DATA.drop_vars(["date", "site", "height"])
    xr.testing.assert_allclose(pw.idtcwt([low, high.T], axes, shape=(64, 3)), wanted)
    without_low = pw.idtcwt([None, high], axes)
    assert_close(without_low.data, pw.idtcwt([None, high.data], (1, 2)))


def test_stacked_bands_and_their_statistics():
    bands = pw.modwt(DATA, "haar", 1, ("date", "site"), band_axis=-1)
    assert list(bands.band) == ["aa1", "ad1", "da1", "dd1"]
    xr.testing.assert_allclose(pw.imodwt(bands, "haar", ("date", "site"), band_axis=-1), DATA)
    bands = pw.modwt(DATA, "haar", 2, band_axis=0)
    xr.testing.assert_allclose(pw.imodwt(bands, "haar", band_axis=0), DATA)

    found = pw.wavelet_correlation(DATA, DATA[0].T, "haar", 2).values
    assert (found.dims, list(found.level)) == (("trial", "site", "level"), [2, 1])
    assert_close(found.data, pw.wavelet_correlation(VALUES, VALUES[:1], "haar", 2, 1).values)
    variance = pw.wavelet_variance(DATA.to_dataset(), "haar", 2).values.wind
    assert_close(variance.data, pw.wavelet_variance(VALUES, "haar", 2, 1).values)


def test_cwt_has_labels_if_its_axis_is_named():
    wanted, freqs = pw.cwt(VALUES, [2, 4], "morl", axis=1, hop=3)
    found, _ = pw.cwt(DATA, [2, 4], "morl", axis="date", hop=3)
    assert found.dims == ("scale", *DATA.dims)
    assert found.indexes["date"].equals(DATES[::3])
    assert_close((found.data, found.freq.data), (wanted, freqs))
    assert type(pw.cwt(DATA, [2, 4], "morl", axis=1)[0]) is np.ndarray

    coefs = pw.cwt(DATA, [2, 4], "morl", axis="date")[0]
    restored = pw.icwt(coefs.T, [2, 4], "morl", axis="date", iterations=2).T
    wanted = pw.icwt(coefs.data, [2, 4], "morl", axis=1, iterations=2)
    xr.testing.assert_allclose(restored, DATA.copy(data=wanted))


def test_time_frequency_maps():
    found = timefreq.transform(DATA, 1, FREQS, hop=2, average="trial")
    wanted = timefreq.transform(VALUES, 1, FREQS, axis=1, hop=2, average=0)
    assert found.values.dims == ("site", "freq", "date")
    assert found.values.indexes["date"].equals(DATES[::2])
    values = found.values
    assert_close(
        (values.data, values.freq.data, values.coi.data), (wanted.values, FREQS, wanted.coi)
    )


@pytest.mark.parametrize("kind", ["array", "table", "transposed", "series"])
def test_results_are_taken_back(kind):
    table = DATA[0].to_pandas()
    data = {"array": DATA, "table": table, "transposed": table.T, "series": table.a}[kind]
    axis = 1 if kind in ("array", "transposed") else 0
    found = timefreq.transform(data, 1, FREQS, axis="date")
    wanted = timefreq.transform(np.asarray(data), 1, FREQS, axis=axis)
    assert_close(np.asarray(found.values).reshape(wanted.values.shape), wanted.values)
    if kind == "array":
        found = dataclasses.replace(found, values=found.values.transpose("date", "freq", ...))

    restored = timefreq.inverse(found, (0.1, 0.3))
    assert type(restored) is type(data)
    assert_close(np.asarray(restored), timefreq.inverse(wanted, (0.1, 0.3)))
    for over in None, "time", (0.1, 0.3):
        power, level = timefreq.red_noise_level(found, data, over=over)
        plain = timefreq.red_noise_level(wanted, np.asarray(data), over=over)
        assert (np.asarray(power > level).ravel() == (plain.power > plain.level).ravel()).all()
    freqs = timefreq.ridges(found).freqs
    assert_close(np.asarray(freqs).ravel(), timefreq.ridges(wanted).freqs.ravel())


def test_a_band_that_follows_a_ridge():
    found, wanted = [timefreq.synchrosqueeze(x, 1, FREQS, axis=1) for x in (DATA, VALUES)]
    ridge = timefreq.ridges(found).freqs.sel(ridge=0, drop=True)
    restored = timefreq.inverse(found, (0.8 * ridge.T, 1.2 * ridge))
    band = 0.8 * ridge.data, 1.2 * ridge.data
    xr.testing.assert_allclose(restored, DATA.copy(data=timefreq.inverse(wanted, band)))


def test_two_signals_are_paired_by_their_labels():
    x, y = DATA[0], DATA[1].T[::-1]
    wanted = timefreq.coherence(VALUES[0], VALUES[1], 1, FREQS, axis=0)
    assert_close(timefreq.coherence(x, y, 1, FREQS).phase.data, wanted.phase)
    found = timefreq.coherence(x.to_pandas(), y.T.to_pandas(), 1, FREQS).values
    assert_close(found.loc["b"].to_numpy(), wanted.values[1])
    found = timefreq.coherence(x.to_pandas().b, y.T.to_pandas(), 1, FREQS).values
    assert_close(found.loc["b"].to_numpy(), wanted.values[1])

    pairs = timefreq.coherence(x, y.rename(site="other").drop_vars("height"), 1, FREQS).values
    assert pairs.dims == ("site", "other", "freq", "date")
    assert_close(pairs.sel(site="b", other="b").data, wanted.values[1])
    with pytest.raises(ValueError, match="y must have the data's labels along 'date'"):
        timefreq.coherence(x[1:], DATA[1, :-1], 1, FREQS)


def test_a_labelled_result_is_drawn():
    from matplotlib.figure import Figure

    from ptwt_fast import plot

    def drawn(data):
        result = timefreq.transform(data, 1, FREQS, axis=0)
        tests = [timefreq.red_noise_level(result, data, over=over) for over in (None, "time")]
        ax = Figure().add_subplot()
        plot.time_frequency(result, index=1, significance=tests[0], spectrum=tests[1], ax=ax)
        return ax.collections[0].get_array().data

    for data in DATA[0], DATA[0].to_pandas():
        assert_close(drawn(data), drawn(VALUES[0]))
