"""A signal of many pieces is walked in passes, with the result of the whole."""

import numpy as np
import pytest
import torch

import ptwt_fast as pw
from ptwt_fast._series import conversion
from ptwt_fast._transforms.features.recipe import STATISTICS

from ..support.oracle import assert_close
from .problems import seeds


@pytest.fixture
def whole(monkeypatch):
    """Makes pieces tiny, and lists the signals that were converted whole nevertheless."""
    found, to_numpy = [], pw._arguments.arrays.to_numpy

    def noted(name, data):
        if np.size(data) > 2000 and data.dtype != np.float64:
            found.append(data.shape)
        return to_numpy(name, data)

    monkeypatch.setattr(conversion, "PIECE_ON_CPU", 500)
    monkeypatch.setattr("ptwt_fast._series.long_signals.census._BITS", 14)
    monkeypatch.setattr("ptwt_fast._arguments.arrays.to_numpy", noted)
    return found


def recording(rng, length, noise=20):
    return (rng.normal(0, 9, length).cumsum() + rng.normal(0, noise, length)).round()


@seeds(range(180), quick=27)
def test_passes_give_the_result_of_the_whole(seed, whole):
    rng = np.random.default_rng(seed)
    length = int(rng.choice([3000, 3001, 3002, rng.integers(2100, 4000)]))
    data = np.stack([recording(rng, length), recording(rng, length, 60)], 1)
    data[1000:1200] = 7
    options = {
        "wavelet": str(rng.choice(["haar", "db2", "sym4", "bior2.2"])),
        "mode": pw.Modes.modes[seed % 9],
        "level": [None, 1, 3, 7][rng.integers(4)],
        "method": str(rng.choice(["BayesShrink", "BayesShrink", "VisuShrink", "Minimax"])),
        "kind": str(rng.choice(["soft", "hard", "garrote"])),
        "sigma": [None, None, np.array([21.3, 55.1])][rng.integers(3)],
    }
    found = pw.denoise(data.astype(np.int16), axes=0, **options)
    assert_close(found, pw.denoise(data, axes=0, **options))
    assert not whole


@pytest.mark.parametrize("wavelet", ["haar", "sym4"])
def test_gaps_offsets_and_tensors(wavelet, whole):
    data = recording(np.random.default_rng(0), 3333)
    holed = data.copy()
    holed[[0, 499, 1500]], holed[2000:2600] = np.inf, np.nan
    for values in holed.astype(">f8"), (data + 2**22).astype(">f4"):
        native = values.astype(values.dtype.newbyteorder())
        found = pw.denoise(values, wavelet), pw.estimate_sigma(values, wavelet)
        assert not whole
        assert_close(found[0], pw.denoise(native, wavelet))
        assert_close(found[1], pw.estimate_sigma(native, wavelet))
        whole.clear()
    tensor = torch.tensor(data).short()
    assert_close(pw.denoise(tensor, wavelet), pw.denoise(tensor.float(), wavelet))


@pytest.mark.parametrize("sigma", [None, 3.0])
def test_flat_regions_and_coarse_data_get_the_full_estimate(sigma, whole):
    rng = np.random.default_rng(0)
    silent = np.append(recording(rng, 2000), np.zeros(1500))
    for data in silent, rng.poisson(0.3, 3000), np.full(3000, np.nan):
        found = pw.denoise(data.astype(">f8"), "db2", sigma=sigma)
        assert_close(found, pw.denoise(data.astype(float), "db2", sigma=sigma))


def assert_same_features(found, wanted):
    assert found.dtype == wanted.dtype
    for column, name in enumerate(STATISTICS):
        # The mean of a detail band is far less than what is summed, and so is its skew.
        scale = {"mean": 100, "skew": 1}.get(name, 0)
        assert_close(found[..., column], wanted[..., column], scale=scale)


@seeds(range(108), quick=18)
def test_features_of_a_whole_recording(seed, whole):
    rng = np.random.default_rng(seed)
    data = np.stack([recording(rng, 3000 + seed % 4) + rng.random(3000 + seed % 4)] * 2, 1)
    data[1234, 1] = np.nan
    transform, nan = ["dwt", "packet", "modwt"][seed // 2 % 3], ["propagate", "omit"][seed % 2]
    if nan == "omit":
        data[:1100, 1] = data[1490:2100, 1] = np.nan
    options = {
        "wavelet": str(rng.choice(["haar", "db2", "sym4"])),
        "mode": str(rng.choice(pw.Modes.modes)),
        "level": [None, 2][rng.integers(2)] if transform == "dwt" else int(rng.integers(1, 5)),
        "order": "freq" if transform == "packet" else "natural",
    }
    options |= {"axis": 0, "stats": STATISTICS, "transform": transform, "nan": nan}
    assert_same_features(pw.features(data.astype(">f8"), **options), pw.features(data, **options))
    assert not whole


def test_features_of_odd_recordings(whole):
    alternating, steps = np.resize([300, 100], 3000), np.arange(3000) // 700
    for data in alternating, steps, np.full(3000, 5), np.zeros(3000), np.full(3000, np.nan):
        options = {"wavelet": "haar", "level": 4, "stats": STATISTICS, "nan": "omit"}
        found = pw.features(data.astype(">f8"), **options)
        assert_same_features(found, pw.features(data.astype(float), **options))
    tensor = torch.tensor(recording(np.random.default_rng(0), 3000)).short()
    assert_same_features(pw.features(tensor, **options), pw.features(tensor.float(), **options))


def test_a_wrong_sigma_is_refused(whole):
    with pytest.raises(ValueError, match="sigma must be at least 0"):
        pw.denoise(np.ones((2, 3000), np.int16), "db2", method="Minimax", sigma=[1, -1])
