"""cwt without a ``precision``: right by the mathematics, where PyWavelets is no oracle."""

import datetime

import numpy as np
import pandas as pd
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast._transforms.continuous import taps

from ..support.oracle import assert_close, pywavelets

NAMES = ["morl", "mexh", "gaus1", "gaus8", "cgau3", "cmor1.5-1.0", "shan1.5-1.0", "fbsp2-1.5-1.0"]


def response(reach, scale, wavelet, **keywords):
    """The taps from lag -reach to reach, which an impulse gives in reverse."""
    impulse = np.zeros(2 * reach + 1)
    impulse[reach] = 1
    return ptwt_fast.cwt(impulse, scale, wavelet, **keywords)[0][0, ::-1].copy()


def gain(frequency, scale, wavelet, **keywords):
    """What becomes of a unit tone, far from the ends. The frequency is in cycles per sample."""
    at = np.arange(2 * round(170 * scale) + 401)
    tone = np.exp(2j * np.pi * frequency * (at - len(at) // 2))
    return ptwt_fast.cwt(tone, scale, wavelet, **keywords)[0][0, len(at) // 2]


def values_at(times, name):
    """PyWavelets evaluates a wavelet only on a grid, so each time is the start of one."""
    wavelet = pywt.ContinuousWavelet(name)
    wavelet.upper_bound = 100
    found = []
    for time in times.flat:
        wavelet.lower_bound = time
        found.append(wavelet.wavefun(length=2)[0][0])
    return np.reshape(found, times.shape)


@pytest.mark.parametrize("name", NAMES)
def test_each_tap_is_the_integral_over_its_sample(name):
    bound = pywt.ContinuousWavelet(name).upper_bound
    nodes, weights = np.polynomial.legendre.leggauss(32)
    for scale in 0.7, 3.3, 1e6:
        edges = np.clip(np.arange(-30, 32) / scale, -bound, bound)
        halves = np.diff(edges) / 2
        times = (edges[:-1] + halves)[:, None] + halves[:, None] * nodes
        wanted = scale**0.5 * halves * (values_at(times, name).conj() @ weights)
        # PyWavelets keeps bounds, and so these times, in float32.
        assert_close(response(30, scale, name), wanted, dtype=torch.float32)


def test_the_integrals_are_exact_to_rounding(monkeypatch):
    # The longest of these filters is then made in parts.
    monkeypatch.setattr(taps, "_NUMBERS_AT_ONCE", 3000)
    for scale in 0.1, 1, 2.7, 500:
        t = np.clip(np.arange(-4001, 4003) / scale, -8, 8)
        antiderivative = 2 / (3**0.5 * np.pi**0.25) * t * np.exp(-t * t / 2)
        assert_close(response(4001, scale, "mexh"), scale**0.5 * np.diff(antiderivative), scale=1)


@pytest.mark.parametrize("name", NAMES[:6])
def test_pywavelets_tends_to_the_default_as_its_precision_grows(name):
    ecg, scales = pywt.data.ecg().astype(float), [1, 2, 7, 32]
    found = ptwt_fast.cwt(ecg, scales, name)[0]
    for precision, share in (12, 0.03), (18, 0.001):
        wanted = pywt.cwt(ecg, scales, name, precision=precision)[0]
        assert abs(found - wanted).max() < share * abs(wanted).max()


def test_a_wavelet_of_samples_gives_what_its_closed_form_does():
    class Sampled(pywt.ContinuousWavelet):
        def wavefun(self, level):
            return super().wavefun(level)

    for name in "morl", "cgau2":
        found, wanted = [response(200, 20.5, each) for each in (Sampled(name), name)]
        np.testing.assert_allclose(found, wanted, atol=1e-8)


@pytest.mark.slow
def test_large_scales_invent_no_frequencies(device):
    tone = torch.cos(0.9 * np.pi * torch.arange(4096, dtype=torch.float64)).to(device)
    strengths = ptwt_fast.cwt(tone, range(1, 128), "morl", output="abs")[0][:, 1100:-1100].amax(1)
    assert strengths.argmax() == 1
    assert strengths[20:].max() < 1e-6
    assert abs(gain(0.25, 1028, "cmor1.5-1.0")) < 1e-6


def test_white_noise_has_the_same_power_at_every_scale():
    # The power of a scale is the energy of its taps.
    for scale in 256, 512, 1024, 2048:
        power = np.sum(abs(response(8 * scale, scale, "cmor1.5-1.0")) ** 2)
        assert power == pytest.approx((2 * np.pi * 1.5) ** -0.5, rel=1e-4)


@pytest.mark.parametrize(("method", "centre"), [("conv", 0.5), ("exact", 0)])
def test_an_impulse_has_one_centre_at_every_scale(method, centre):
    for scale in 3, 3.1, 3.3, 47.77:
        energies = abs(response(500, scale, "cmor1.5-1.0", method=method)[::-1]) ** 2
        assert np.average(np.arange(-500, 501), weights=energies) == pytest.approx(centre, abs=1e-9)


def test_exact_has_the_wavelets_spectrum_and_no_alias():
    for scale in 0.0387, 1, 2, 2.5, 5.3, 5.5:
        for frequency in -0.44, -0.3, 0, 0.1, 0.3, 0.44:
            bell = np.exp(-1.5 * (np.pi * (scale * frequency - 1)) ** 2)
            found = gain(frequency, scale, "cmor1.5-1.0", method="exact")
            assert found == pytest.approx(scale**0.5 * bell, abs=1e-8)
    assert abs(gain(0, 0.0387, "morl", method="exact")) < 1e-5
    assert abs(gain(-0.3, 2, "shan1.5-1.0", method="exact")) < 0.02


@pytest.mark.parametrize("method", ["conv", "exact"])
def test_the_bounds_follow_the_parameters(method):
    for name, peak in (
        ("cmor800-1", 4),
        ("shan0.04-1", 20),
        ("fbsp3-0.1-1", 4 * 0.75 * 3 / 0.1**0.5),
    ):
        for wavelet in name, pywt.ContinuousWavelet(name):
            found = abs(gain(1 / 16, 16, wavelet, method=method))
            assert found == pytest.approx(peak, rel=0.04 if "shan" in name else 0.01)


def test_edited_bounds_count():
    wavelet = pywt.ContinuousWavelet("cmor800-1")
    wavelet.lower_bound, wavelet.upper_bound = -3, 3
    assert np.sum(abs(response(100, 10, wavelet)) > 1e-9) == 60


@pytest.mark.parametrize(
    ("name", "centre"),
    [
        *[("cmor1.5-10", 10), ("cmor2-0.9549", 0.9549), ("cmor6-0.1", 0.1), ("cmor1-.5", 0.5)],
        *[("shan1.5-1.0", 1), ("fbsp2-1-0.7", 0.7), (f"cmor2-{3 / np.pi}", 3 / np.pi)],
        *[("morl", 0.8125), ("cgau3", 0.5)],
    ],
)
def test_one_frequency_from_cwt_and_every_helper(name, centre):
    assert ptwt_fast.central_frequency(name) == centre
    assert ptwt_fast.scale2frequency(name, [1, 2]).tolist() == [centre, centre / 2]
    scale = ptwt_fast.frequency2scale(name, 10 / 250)
    assert ptwt_fast.cwt(np.ones(8), scale, name, 1 / 250)[1] == pytest.approx([10], rel=1e-15)


def test_a_precision_gives_pywavelets_frequencies():
    for wavelet in "shan1.5-1.0", pywt.ContinuousWavelet("cmor1.5-10"), "db4", "bior2.2":
        assert ptwt_fast.scale2frequency(wavelet, 2, 9) == pywt.scale2frequency(wavelet, 2, 9)
    assert ptwt_fast.central_frequency("sym5") == pywt.central_frequency("sym5")
    with pytest.warns(DeprecationWarning, match="renamed to `central_frequency`"):
        assert ptwt_fast.centrfrq(pywt.ContinuousWavelet("shan1.5-1.1")) == 1.1
    found = ptwt_fast.cwt(np.ones(8), 1, "shan1.5-1.0", precision=12)
    assert_close(found, pywavelets("cwt", np.ones(8), 1, "shan1.5-1.0"))


def test_a_span_of_time_counts_in_seconds():
    spans = np.timedelta64(4, "ms"), np.timedelta64(4_000_000, "ns"), pd.Timedelta("4ms")
    for period in *spans, np.array(spans[1]), datetime.timedelta(milliseconds=4):
        assert ptwt_fast.cwt(np.ones(8), 25, "cmor1.5-1.0", period)[1] == pytest.approx([10])
    for period in np.timedelta64(1, "M"), np.datetime64(5, "ns"):
        with pytest.raises(TypeError, match="sampling_period must be a number, or a span"):
            ptwt_fast.cwt(np.ones(8), 25, "morl", period)


def test_requests_past_the_limits_are_refused_at_once():
    for scales in range(1, 10**9), range(1, 10**30), np.broadcast_to(1.0, 10**9):
        with pytest.raises(ValueError, match="scales must be at most 1048576 in number"):
            ptwt_fast.cwt(np.ones(8), scales, "morl")
    with pytest.raises(ValueError, match="at most 16384 cycles"):
        ptwt_fast.cwt(np.ones(8), 1, "cmor1000000-1000")
