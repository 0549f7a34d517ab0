"""wavelet_variance and wavelet_correlation, and how the transforms relate to R's waveslim."""

import pickle

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast._transforms.stationary.intervals import variance_factors

from ..support.oracle import assert_close, filter_bank

pytestmark = pytest.mark.dispatch

TIMES = np.arange(300)
X = TIMES**2 % 101 / 10 + TIMES % 32 / 4
Y = TIMES**3 % 103 / 10 + TIMES % 32 / 4 - X / 3

# For each of waveslim's names, our wavelet and the sign of its details.
_DB2 = pywt.Wavelet("db2").filter_bank
NAMES = {
    "haar": ("haar", -1),
    "la8": ("sym4", -1),
    "d4": (pywt.Wavelet("d4", _DB2[2:] + _DB2[:2]), 1),
}

# What waveslim 1.8.5 gives for three levels of X and Y, here coarsest first. These two tables have
# the values and the bounds of wave.variance(type="eta3") and of wave.correlation.
VARIANCES = {
    "haar": [
        [2.503909983, 2.470664983, 4.594822324],
        [1.661129293, 1.835043149, 3.708227365],
        [4.203482559, 3.506749962, 5.844128936],
    ],
    "la8": [
        [1.773572405, 1.980935808, 4.676208504],
        [1.142611681, 1.458544404, 3.766128288],
        [3.122612228, 2.845990303, 5.963132632],
    ],
    "d4": [
        [1.979454115, 2.139409109, 4.555239899],
        [1.301318272, 1.584536682, 3.673778763],
        [3.371795569, 3.048487714, 5.798756494],
    ],
}
CORRELATIONS = {
    "haar": [
        [0.2360782627, -0.09502362409, -0.1644020017],
        [-0.09522484362, -0.3151878948, -0.3163291051],
        [0.5202976866, 0.1348464183, -0.004252517879],
    ],
    "la8": [
        [0.2260972837, -0.1521096492, -0.1897705403],
        [-0.1056625256, -0.3664214935, -0.3397007753],
        [0.5125658008, 0.07752872691, -0.03043461965],
    ],
    "d4": [
        [0.1949297424, -0.145913833, -0.1821716198],
        [-0.1377923437, -0.3609230359, -0.3327193702],
        [0.4881186995, 0.08382400095, -0.0225689978],
    ],
}
# The rows are entry 5 of modwt's bands, the same after phase.shift, entry 1 after phase.shift with
# boundary="reflection", and entry 1 of mra's components with that boundary.
ENTRIES = {
    "haar": [
        [2.325, -0.1, 0.95, 0.575],
        [4.925, 2.7, 1.35, 0.575],
        [1.2, 1.025, 0.55, 0.175],
        [1.61328125, -0.96640625, -0.246875, -0.05],
    ],
    "la8": [
        [11.7769294, 0.07513493568, 2.249717917, 0.1789300271],
        [3.80434032, 0.4274603584, -0.1913998628, 0],
        [0.3337790185, -0.8676584934, 0.02215691828, 0.02096518043],
        [0.7133634784, -0.4230200806, 0.04328697324, 0.01636962891],
    ],
    "d4": [
        [3.039426342, 2.338660834, -1.867263149, -0.08660254038],
        [5.00337716, 0.5350106653, -0.3464101615, -0.08660254038],
        [1.141846319, -1.271845047, -0.3857490905, -0.08660254038],
        [0.9686309814, -0.6203887939, -0.0123046875, 0.0140625],
    ],
}


@pytest.mark.parametrize("name", NAMES)
def test_the_statistics_are_those_of_waveslim(device, name):
    x, y, (wavelet, _) = torch.tensor(X, device=device), torch.tensor(Y, device=device), NAMES[name]
    variance = torch.stack(ptwt_fast.wavelet_variance(x, wavelet, 3))
    np.testing.assert_allclose(variance.cpu(), VARIANCES[name], rtol=1e-8)
    correlation = torch.stack(ptwt_fast.wavelet_correlation(x, y, wavelet, 3))
    np.testing.assert_allclose(correlation.cpu(), CORRELATIONS[name], rtol=1e-8)


@pytest.mark.parametrize("name", NAMES)
def test_the_transforms_relate_to_those_of_waveslim_as_the_manual_says(name):
    wavelet, sign = NAMES[name]
    signs, half = np.array([1, sign, sign, sign]), {"haar": 1, "la8": 4, "d4": 2}[name]
    pairs = zip(ptwt_fast.modwt(X, wavelet, 3), [3, 3, 2, 1], strict=True)
    found = [
        signs * [np.roll(band, (2**j - 1) * half)[5] for band, j in pairs],
        signs * ptwt_fast.modwt(X, wavelet, 3, align=True, band_axis=0)[:, 5],
        signs * ptwt_fast.modwt(X, wavelet, 3, mode="symmetric", align=True, band_axis=0)[:, 1],
        [each[1] for each in ptwt_fast.mra(X, wavelet, 3, transform="modwt", mode="symmetric")],
    ]
    np.testing.assert_allclose(found, ENTRIES[name], rtol=0, atol=1e-8)


@pytest.mark.parametrize("tail", [0.4999, 0.025, 1e-4, 1e-12])
def test_each_bound_leaves_its_chance_beyond_it(tail):
    for length in 2, 3, 7, 1000, 10**7:
        levels = length.bit_length() - 1
        steps = 2.0 ** torch.arange(levels, 0, -1, dtype=torch.float64)
        half = ((length - steps + 1) / steps).clamp(min=1) / 2
        lower, upper = variance_factors(torch.float64, steps.device, length, levels, tail, 2)
        np.testing.assert_allclose(torch.special.gammaincc(half, half / lower), tail, rtol=1e-7)
        np.testing.assert_allclose(torch.special.gammainc(half, half / upper), tail, rtol=1e-7)


def test_white_noise_halves_its_variance_from_level_to_level_within_the_bounds():
    noise = np.random.default_rng(0).normal(size=(400, 256))
    values, lower, upper = ptwt_fast.wavelet_variance(noise, "db2", 3, confidence=0.9)
    truth = np.array([1 / 8, 1 / 4, 1 / 2])
    np.testing.assert_allclose(values.mean(0), truth, rtol=0.03)
    assert (((lower < truth) & (truth < upper)).mean(0) > 0.88).all()


def test_a_trend_has_no_variance_since_no_end_is_read():
    found = ptwt_fast.wavelet_variance(np.arange(100.0), "db2")
    assert found.values.shape == (5,)
    assert found.upper.max() < 1e-20


def test_batches_axes_and_broadcasting(device):
    x, y = torch.randn(40, 3, device=device), torch.randn(2, 40, 1, device=device)
    variance = ptwt_fast.wavelet_variance(x, "db2", 2, 0)
    correlation = ptwt_fast.wavelet_correlation(x, y, "db2", 2, -2)
    assert (variance.lower.shape, correlation.lower.shape) == ((3, 2), (2, 3, 2))
    assert_close([each[1] for each in variance], [*ptwt_fast.wavelet_variance(x[:, 1], "db2", 2)])
    one = ptwt_fast.wavelet_correlation(x[:, 2], y[1, :, 0], "db2", 2)
    assert_close([each[1, 2] for each in correlation], [*one])
    assert_close(ptwt_fast.wavelet_variance(x, filter_bank("db2", device), 2, 0), variance)
    assert ptwt_fast.wavelet_variance(x.half() * 1000, "db2", 2, 0).upper.isfinite().all()
    assert type(pickle.loads(pickle.dumps(variance))) is ptwt_fast.Estimate


def test_extreme_correlations():
    values, lower, upper = ptwt_fast.wavelet_correlation(X[:30], -2 * X[:30], "haar")
    assert_close(values, np.full(4, -1.0))
    # Levels 4 and 3 have too few pairs for any bound.
    assert_close([lower, upper], [np.full(4, -1.0), np.array([1.0, 1, -1, -1])])
    assert np.isnan(ptwt_fast.wavelet_correlation(X, np.ones(300), "haar")).all()


@pytest.mark.parametrize(
    ("arguments", "keywords", "error", "message"),
    [
        ((X, Y[1:], "haar"), {}, ValueError, r"one length .* \(300,\) and \(299,\)"),
        ((X, Y[:1], "haar"), {}, ValueError, "one length"),
        ((X, Y, "db4", 6), {}, ValueError, "level 6 .* more than 441 samples.* got 300"),
        ((X[:5], Y[:5], "db4"), {}, ValueError, "level 1 .* more than 7 samples"),
        ((X, Y, "haar", 0), {}, ValueError, "at least 1"),
        ((X, Y, "haar"), {"confidence": 95}, ValueError, "between 0 and 1"),
        ((X, Y, "haar"), {"confidence": "high"}, TypeError, "confidence must be a number"),
        ((X, 1j * Y, "haar"), {}, TypeError, "must be real"),
    ],
)
def test_bad_arguments(arguments, keywords, error, message):
    with pytest.raises(error, match=message):
        ptwt_fast.wavelet_correlation(*arguments, **keywords)


@pytest.mark.parametrize("wavelet", ["db2", "sym4"])
def test_a_constant_series_has_no_correlation(device, wavelet):
    x = torch.randn(3, 80, device=device)
    x[:2] = 0.7
    y = torch.cat([x[:1] + 1, x[2:], x[2:]])
    for each in ptwt_fast.wavelet_correlation(x, y, wavelet, 2):
        assert each[:2].isnan().all()
        assert_close(each[2], torch.ones_like(each[2]))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("wavelet", ["db2", "sym4", "sym8", "coif3"])
def test_a_straight_line_has_no_correlation(device, wavelet, dtype):
    steps = torch.arange(300, dtype=dtype, device=device)
    assert ptwt_fast.wavelet_correlation(steps / 10, 0.3 * steps + 7, wavelet).values.isnan().all()


@pytest.mark.parametrize(("unit", "offset"), [(1e-30, 0), (1e-22, 0), (1e25, 0), (1, 1e4)])
def test_the_unit_does_not_change_a_correlation(device, unit, offset):
    x, y = [torch.tensor(each * unit + offset, device=device).float() for each in (X, Y)]
    found = torch.stack(ptwt_fast.wavelet_correlation(x, y, "sym4", 3))
    np.testing.assert_allclose(found.cpu(), CORRELATIONS["la8"], atol=1e-3 if offset else 1e-6)
