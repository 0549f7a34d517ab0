"""icwt, with the errors that the manual states, and the cone of influence."""

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast

from ..support.oracle import assert_close
from .test_cwt import on_route

pytestmark = pytest.mark.slow


def scales_for(wavelet, longest_period):
    """Eight an octave, from the Nyquist frequency down."""
    count = round(8 * np.log2(longest_period / 2)) + 1
    return pywt.frequency2scale(wavelet, 1 / np.geomspace(2, longest_period, count))


def error(found, wanted):
    return float((found - wanted).norm() / wanted.norm())


@pytest.mark.parametrize("filters", [{}, {"method": "exact"}, {"precision": 12}], ids=str)
@pytest.mark.parametrize("wavelet", ["morl", "mexh", "cmor1.5-1.0", "cgau4"])
def test_the_el_nino_series_comes_back(device, wavelet, filters):
    series = pywt.data.nino()[1]
    if wavelet in ("morl", "mexh") and not filters:
        # A filter that is even about the middle of two samples is blind at half the sampling
        # rate, where a tenth of this series lies. Sums of neighbours remove that part.
        series = np.convolve(series, [1, 4, 6, 4, 1])
    signal = torch.tensor(series, dtype=torch.float32, device=device)
    scales = scales_for(wavelet, len(signal))
    coefs, _ = ptwt_fast.cwt(signal, scales, wavelet, **filters)
    restored = ptwt_fast.icwt(coefs, scales, wavelet, **filters)
    assert restored.dtype == torch.float32
    assert error(restored, signal) < 2e-3


def test_zeroing_scales_filters_the_signal():
    at = np.arange(1000)
    # An abrupt end would hold frequencies below the band, whose absence rings far into the signal.
    slow, fast = np.sin([at / 10, at / 1.5]) * np.hanning(1000)
    scales = np.random.default_rng(0).permutation(scales_for("cmor1.5-1.0", 200))
    coefs, frequencies = ptwt_fast.cwt(
        np.stack([slow + fast] * 2, 1), scales, "cmor1.5-1.0", axis=0
    )
    coefs[frequencies > 0.04] = 0
    restored = ptwt_fast.icwt(coefs, scales, "cmor1.5-1.0", axis=0)
    np.testing.assert_allclose(restored[:, 1], slow, atol=0.01)


def test_complex_signals(device):
    at = torch.arange(300.0, device=device)
    signal = torch.exp(0.5j * at - ((at - 150) / 40) ** 2)
    for wavelet, real in ("morl", None), ("cmor1.5-1.0", False):
        scales = scales_for(wavelet, 64)
        coefs, _ = ptwt_fast.cwt(signal, scales, wavelet)
        assert error(ptwt_fast.icwt(coefs, scales, wavelet, real=real), signal) < 2e-3


def test_any_scales_converge_and_give_the_same_as_a_tensor(device):
    signal = torch.randn(2, 90, dtype=torch.float64).to(device)
    for scales in [3.0], [0.2, 1, 1, 5], [1.5, 2000.0]:
        coefs, _ = ptwt_fast.cwt(signal, scales, "cgau2")
        restored = ptwt_fast.icwt(coefs, scales, "cgau2", iterations=12)
        assert error(ptwt_fast.cwt(restored, scales, "cgau2")[0], coefs) < 0.1
        with on_route("scales_on_device") as wrap:
            again = ptwt_fast.icwt(coefs, wrap(scales), "cgau2", iterations=12)
        assert_close(again, restored)


def test_bad_coefficients():
    with pytest.raises(ValueError, match=r"with 3 scales, got \(2, 8\)"):
        ptwt_fast.icwt(np.ones((2, 8)), [1, 2, 3], "morl")
    with pytest.raises(ValueError, match="magnitudes cannot be inverted"):
        ptwt_fast.icwt(np.ones((2, 8)), [1, 2], "cgau1")
    with pytest.raises(ValueError, match="iterations must be positive"):
        ptwt_fast.icwt(np.ones((2, 8)), [1, 2], "morl", iterations=0)


def test_the_cone_of_a_morlet_wavelet_lies_at_the_e_folding_time():
    # This one has the envelope exp(-t^2 / 2), and the frequency 1 / scale.
    cone = ptwt_fast.cone_of_influence(101, "cmor2.0-1.0", 0.25)
    distances = np.minimum(np.arange(101), np.arange(101)[::-1]) + 0.5
    np.testing.assert_allclose(2**0.5 / (cone * 0.25), distances, rtol=2e-3)
    hopped = ptwt_fast.cone_of_influence(101, "cmor2.0-1.0", 0.25, hop=7)
    np.testing.assert_array_equal(hopped, cone[::7])
