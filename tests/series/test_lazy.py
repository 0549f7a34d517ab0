"""Dask arrays stay lazy, and give the result of the whole computation."""

import numpy as np
import pytest
import xarray as xr

import ptwt_fast as pw

from ..support.oracle import assert_close
from .problems import generated, seeds

dask, da = pytest.importorskip("dask"), pytest.importorskip("dask.array")

NOISE = np.random.default_rng(0).normal(size=(4, 900)).astype(np.float32)


def _refuse(*arguments, **keywords):
    raise AssertionError("something was computed")


@pytest.fixture(autouse=True)
def nothing_is_computed():
    with dask.config.set(scheduler=_refuse):
        yield


def computed(result):
    return dask.compute(result, scheduler="synchronous")[0]


@seeds(range(100, 250), quick=30)
def test_chunks_give_the_result_of_the_whole(seed):
    data, axis, call = generated(seed)
    edges = np.random.default_rng(seed).integers(0, data.shape[axis], 4)
    chunks = [2] * data.ndim
    chunks[axis] = tuple(np.diff([0, *sorted(edges), data.shape[axis] - 1, data.shape[axis]]))
    found, wanted = call(da.from_array(data, chunks)), call(data)
    first, known = (found, wanted) if isinstance(found, da.Array) else (found[0], wanted[0])
    assert (first.shape, first.dtype) == (known.shape, known.dtype)
    assert first.npartitions > 1
    assert_close(computed(found), wanted, scale=500)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: pw.denoise(x, "db2"),
        lambda x: pw.denoise(x, "db2", sigma=1.0),
        lambda x: pw.denoise(x, "db2", sigma=1.0, method="FDR"),
        lambda x: pw.denoise(x, "db2", method="VisuShrink", noise="level"),
        lambda x: pw.estimate_sigma(x),
        lambda x: pw.features(x, "db2"),
        lambda x: pw.wavelet_variance(x, "db2").lower,
        lambda x: pw.imodwt([x, None], "haar", mode="zero"),
    ],
)
def test_what_needs_whole_signals_says_how_to_rechunk(call):
    data = da.from_array(NOISE, (2, 300))
    with pytest.raises(ValueError, match=r"whole signal.* data.rechunk\(\{0: 'auto', 1: -1\}\)"):
        call(data)
    assert_close(computed(call(data.rechunk({1: -1}))), call(NOISE))
    assert_close(computed(call(data[0].rechunk(-1))), call(NOISE[0]))


def test_lengths_and_gaps():
    data, lengths = np.where(NOISE > 3, np.nan, NOISE), np.array([900, 100, 512, 77])
    for options in {}, {"window": 64}, {"transform": "packet", "order": "freq"}:
        found, wanted = [
            pw.features(each, "db2", lengths=lengths, nan="omit", **options)
            for each in (da.from_array(data, (2, -1)), data)
        ]
        assert_close(computed(found), wanted)


def test_the_default_level_is_that_of_the_whole():
    data = da.from_array(NOISE, (2, 100))
    for call in lambda x: pw.modwt(x, "db2"), lambda x: pw.shrink(x, "db2", 0.5):
        assert_close(computed(call(data)), call(NOISE))


@pytest.mark.parametrize("options", [{}, {"align": True}, {"causal": True}], ids=str)
@pytest.mark.parametrize("band_axis", [None, 0, 1, -1])
def test_the_inverse_stays_lazy(band_axis, options):
    options = {**options, "band_axis": band_axis}
    for data in NOISE, NOISE[0]:
        # Bands of noise are those of no signal, so a wrong halo cannot go unnoticed.
        bands = [data, None, data[..., ::-1]]
        lazy = [da.from_array(data, 200), None, data[..., ::-1]]
        if band_axis is not None:
            bands = np.stack([data, data**2, data[..., ::-1]], band_axis)
            lazy = da.from_array(bands, [2 if size == 3 else 200 for size in bands.shape])
        found = pw.imodwt(lazy, "db3", **options)
        assert found.numblocks[-1] == 5
        assert_close(computed(found), pw.imodwt(bands, "db3", **options))


def test_a_halo_that_would_not_fit_is_refused():
    with pytest.raises(ValueError, match=r"a lower level reads less.*rechunk"):
        pw.modwt(da.zeros(2**32, chunks=2**22), "db2")
    assert pw.modwt(da.zeros(2**28, chunks=2**22), "db2", 8)[0].chunksize == (2**22,)


def test_a_refusal_that_names_a_shape_gives_that_of_the_data():
    with pytest.raises(ValueError, match=r"(?s)length of only 4.*data has the shape \(900, 4\)"):
        pw.denoise(da.from_array(NOISE.T, 300), "db2")


def test_unknown_sizes_are_refused():
    data = da.from_array(NOISE[0], 300)
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        pw.modwt(data[data > 0], "db2", 2)


def test_thresholds_may_be_lazy_too():
    def call(data, whole):
        return pw.shrink(data, "db2", [2 * pw.estimate_sigma(whole), 0.1], level=2)

    found = call(da.from_array(NOISE, (3, 300)), da.from_array(NOISE, (2, -1)))
    assert_close(computed(found), call(NOISE, NOISE))


def test_different_calls_have_different_tasks():
    data = da.from_array(NOISE, (2, 300))
    found = [pw.shrink(data, "db2", np.full(4, each), level=2) for each in (0.5, 0.5, 1.0)]
    assert found[0].name == found[1].name != found[2].name


def test_tiles_of_images():
    images = NOISE.reshape(1, 60, 60)
    found = pw.modwt(da.from_array(images, (1, 25, 20)), "db2", 1, (1, 2))
    assert found[1]["dd"].numblocks == (1, 3, 3)
    assert_close(computed(found), pw.modwt(images, "db2", 1, (1, 2)))
    assert_close(computed(pw.imodwt(found, "db2", (1, 2))), images)


@pytest.mark.parametrize(
    "call",
    [
        lambda x: pw.features(x, "db2", window=100, hop=70),
        lambda x: pw.denoise(x.chunk(time=-1) if x.chunks else x, "db2"),
        lambda x: pw.shrink(x, "db2", 0.5, level=2),
        lambda x: pw.modwt(x, "db2", 2)[1],
        lambda x: pw.imodwt(pw.modwt(x, "db2", 2), "db2"),
        lambda x: pw.imodwt(pw.modwt(x, "db2", 2, band_axis=1), "db2", band_axis=1),
        lambda x: pw.cwt(x, [2, 3], "morl", axis="time", hop=4)[0],
    ],
)
def test_xarray_stays_lazy(call):
    data = xr.DataArray(NOISE.T, {"time": np.arange(900) / 10, "site": list("abcd")})
    for each in data, data.to_dataset(name="wind"):
        found = call(each.chunk(time=250, site=2))
        assert found.chunks
        xr.testing.assert_allclose(computed(found), call(each), atol=1e-4)
    assert call(data.chunk()).name is None
