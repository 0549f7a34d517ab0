"""red_noise_level and coherence. Their levels must be exceeded as often as they promise."""

import math

import numpy as np
import pytest
import scipy.signal
import scipy.stats
import torch

from ptwt_fast.timefreq import DOG, Morlet, Morse, Paul, coherence, red_noise_level, transform

from ..support.oracle import assert_close

FREQS = np.geomspace(0.2, 0.025, 25)


def red_noise(lag1, *shape, seed=0):
    """Of unit variance."""
    white = np.random.default_rng(seed).normal(size=(*shape[:-1], shape[-1] + 100))
    return scipy.signal.lfilter([(1 - lag1**2) ** 0.5], [1, -lag1], white)[..., 100:]


@pytest.mark.parametrize("wavelet", [Morse(), Morlet(), Morlet(9), Paul(8), DOG(8)], ids=repr)
@pytest.mark.parametrize("norm", ["amplitude", "energy"])
def test_red_noise_exceeds_its_level_by_chance(wavelet, norm):
    data = 3 * red_noise(0.3, 300, 512).astype(np.float32)
    result = transform(data, 1, FREQS, wavelet, norm=norm, output="power", mode="periodic")
    for over, shape in (None, (25, 1)), ("time", (300, 25)), ((0.05, 0.1), (1,)):
        power, level = red_noise_level(result, lag1=0.3, variance=9, over=over)
        assert level.shape == shape
        assert 0.035 < (power > level).mean() < 0.075, over


@pytest.mark.dispatch
def test_trials_add_degrees_of_freedom(device):
    data = torch.tensor(red_noise(0.3, 20, 20, 512), device=device)
    power, level = red_noise_level(transform(data, 1, FREQS, average=1), data, confidence=0.9)
    assert level.shape == (20, 25, 1)
    assert 0.085 < (power > level).double().mean() < 0.13


def test_the_level_is_the_quantile_of_chi_square():
    result = transform(np.zeros((7, 50)), 1, [0.1], norm="energy", average=0)
    level = red_noise_level(result, lag1=0, variance=1, confidence=0.999).level
    assert level.item() == pytest.approx(scipy.stats.chi2.ppf(0.999, 14) / 14, rel=1e-9)


def test_the_noise_is_estimated_for_each_signal_and_around_gaps():
    data = np.stack([red_noise(0.7, 20_000), 5 + 2 * red_noise(-0.2, 20_000)], 1)
    data[77] = np.nan
    result = transform(data, 1, FREQS[::8], axis=0)
    wanted = red_noise_level(result, lag1=[0.7, -0.2], variance=[1, 4], over="time")
    np.testing.assert_allclose(red_noise_level(result, data, over="time"), wanted, rtol=0.06)


def test_the_power_over_a_band_is_its_variance():
    data = 2 * np.cos(2 * np.pi * np.arange(280) / 14)
    result = transform(data, 1, FREQS, mode="periodic")
    power = red_noise_level(result, data, over=(0.02, 0.3)).power
    np.testing.assert_allclose(power, 2, rtol=1e-4)


def test_phase_is_positive_where_x_leads(device):
    angles = 2 * math.pi * 0.1 * torch.arange(400, device=device)
    result = coherence((angles + 1).cos(), 7 * angles.cos(), 1, [0.09, 0.1, 0.11], mode="periodic")
    np.testing.assert_allclose(result.phase.cpu(), 1, atol=1e-4)
    np.testing.assert_allclose(result.values.cpu(), 1, atol=1e-4)
    assert result.level is None


def test_all_pairs_are_one_call(device):
    data = torch.randn(3, 100, device=device)
    result = coherence(data[:, None], data[None], surrogates=3)
    assert result.level.shape == (3, 3, len(result.freqs), 1)
    assert_close(result.values[2, 0], coherence(data[2], data[0]).values)
    assert_close(result.cross, result.cross.transpose(0, 1).conj())


def test_coherence_has_no_unit_and_survives_a_loud_artefact():
    x, y = torch.randn(2, 1500)
    wanted = coherence(x, y, 1, FREQS[:9]).values
    assert_close(coherence(x * 1e-15, y * 1e-15, 1, FREQS[:9]).values, wanted)
    x[50] = 1e4
    np.testing.assert_allclose(
        coherence(x, y, 1, FREQS[:9]).values[:, 400:], wanted[:, 400:], atol=1e-4
    )
    x[50] = math.nan
    values = coherence(x, y, 1, FREQS[:9]).values
    assert values[:, 50].isnan().all()
    assert_close(values[:, 200:], wanted[:, 200:])


def test_dead_channels_and_silence_are_not_coherent(device):
    x, y = torch.randn(2, 1000, device=device)
    assert not coherence(0 * x + 5, 0 * y + 7, 1, FREQS[:9]).values.any()
    x[300:] = y[300:] = 0
    assert not coherence(x, y, 1, FREQS[:9]).values[:, 500:].any()
    assert coherence(x[None][:0], y, 1, FREQS[:9], surrogates=2).level.shape == (0, 9, 1)


@pytest.mark.dispatch
def test_independent_noises_exceed_the_level_by_chance(device):
    x, y = torch.tensor(red_noise(0.6, 2, 40, 256), device=device).float()

    def level():
        generator = torch.Generator().manual_seed(1)
        return coherence(x[0], y[0], surrogates=60, generator=generator).level

    result, found = coherence(x, y), level()
    assert torch.equal(found, level())
    # Grinsted's smoothing gives white and red noise a level near 0.7.
    np.testing.assert_allclose(found[6:40].cpu(), 0.71, atol=0.04)
    exceeds = (result.values > found)[:, result.freqs[:, None] >= result.coi]
    assert 0.04 < exceeds.double().mean() < 0.06


def test_bad_input_is_refused():
    x = np.arange(64.0) % 5
    result = transform(x)
    for message, call in {
        "same length, got 64 and 63": lambda: coherence(x, x[1:]),
        "axes that broadcast": lambda: coherence([x, x], [x, x, x]),
        "must be complex": lambda: coherence(x, x, wavelet=DOG()),
        "must not be negative": lambda: coherence(x, x, surrogates=-1),
        "confidence must be above 0 and below 1": lambda: red_noise_level(result, x, confidence=95),
        "needs the data": lambda: red_noise_level(result, lag1=0.5),
        "that of the result": lambda: red_noise_level(result, x[1:]),
        "lag1 must be above -1": lambda: red_noise_level(result, x, lag1=1),
        "must fit the batch": lambda: red_noise_level(result, x, variance=[1, 2]),
        "over must hold one": lambda: red_noise_level(result, x, over=(2, 8)),
        "over must be None": lambda: red_noise_level(result, x, over="scale"),
        "its values are 'coherence'": lambda: red_noise_level(coherence(x, x), x),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
