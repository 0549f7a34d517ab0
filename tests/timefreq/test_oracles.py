"""Torrence and Compo's published numbers, and the libraries that researchers use."""

import importlib
import importlib.resources
import subprocess
import sys

import numpy as np
import pytest

from ptwt_fast import timefreq
from ptwt_fast.timefreq import DOG, Morlet, Morse, Paul

# The Fourier period of Morlet's wavelet, in scales.
PERIOD = 4 * np.pi / (6 + 38**0.5)


def series(name):
    return np.loadtxt(importlib.resources.files("pycwt") / "sample" / name)


def test_the_table_of_torrence_and_compo():
    """From the output of their program wavetest. Its first four rows lie above half of fs."""
    data = series("sst_nino3.dat")
    data -= data.mean()
    scales = 0.25 * 2 ** (np.arange(4, 44) / 4)
    result = timefreq.transform(
        data, 4, 1 / (PERIOD * scales), Morlet(), norm="energy", mode="zero"
    )
    row = {number: number - 5 for number in (5, 16, 18)}

    def tested(over):
        return timefreq.red_noise_level(result, data, lag1=0.72, over=over)

    assert 1 / result.freqs[row[16]] == pytest.approx(3.475, abs=5e-4)
    assert tested("time").power[[row[5], row[16]]] == pytest.approx([0.029, 2.569], abs=1e-3)
    assert tested(None).level[row[16], 0] == pytest.approx(3.481, abs=5e-4)
    # They take the scale, in years, off the number of samples. That adds 0.002.
    assert tested("time").level[row[16]] == pytest.approx(1.676 - 0.002, abs=1e-3)
    value = result.values[row[18], 251]
    assert (abs(value) ** 2, np.angle(value, deg=True)) == pytest.approx(
        (2.964, -146.529), abs=1e-3
    )
    assert tested((1 / (7.9 * PERIOD), 1 / (1.99 * PERIOD))).level == pytest.approx(0.439, abs=5e-4)
    # Their sum has four more rows, and its slowest ones wrap around the padded series.
    assert tested((0, 2)).power.mean() == pytest.approx(0.51547, rel=0.01)
    # With those rows, their reconstruction is 0.0023 off.
    assert np.sqrt(np.mean((timefreq.inverse(result) - data) ** 2)) < 0.003


@pytest.mark.parametrize("wavelet", [Morlet(), Paul(), DOG(), DOG(6)], ids=repr)
def test_the_transform_of_pycwt(wavelet):
    pycwt = importlib.import_module("pycwt")
    theirs = getattr(pycwt, type(wavelet).__name__)(int(*vars(wavelet).values()))
    data = np.random.default_rng(0).normal(size=512)
    wanted, _, freqs, cone, *_ = pycwt.cwt(data, 0.1, 0.5, 0.8, 4, theirs)
    result = timefreq.transform(data, 10, freqs, wavelet, norm="energy", mode="periodic")
    np.testing.assert_allclose(result.values, wanted, atol=2e-5)
    np.testing.assert_allclose(1 / result.coi, cone)


def test_the_coherence_of_pycwt():
    pycwt = importlib.import_module("pycwt")
    x, y = np.random.default_rng(0).normal(size=(2, 700))
    x, y = x - x.mean(), (x + y) - (x + y).mean()
    # Its box is twice as wide as Grinsted's, and off centre. This one has 7 rows and two halves.
    theirs = pycwt.Morlet()
    theirs.deltaj0 = 9 / 24
    wanted, phase, _, freqs, _ = pycwt.wct(x, y, 1, 1 / 12, 4, 40, False, wavelet=theirs)
    result = timefreq.coherence(x, y, 1, freqs, mode="zero", octaves=7 / 12)
    np.testing.assert_allclose(result.values, wanted, atol=1e-5)
    np.testing.assert_allclose(np.exp(1j * result.phase), np.exp(1j * phase), atol=1e-3)


def test_the_morlet_transform_of_mne():
    morlet = importlib.import_module("mne.time_frequency").tfr_array_morlet
    data = np.random.default_rng(0).normal(size=(6, 2, 400))
    freqs, cycles = np.array([8.0, 14, 30]), np.array([5.0, 7, 12])
    # MNE's wavelets have the energy 2, and ours have the peak 2.
    gains = (2 * np.pi**0.5 * 200 * cycles / (2 * np.pi * freqs) / 2)[:, None]
    for name, options, gain in [
        ("complex", {}, gains**0.5),
        ("avg_power", {"average": 0}, gains),
        ("itc", {"average": 0, "output": "phase"}, 1),
    ]:
        wanted = morlet(data, 200, freqs, cycles, decim=2, output=name, verbose=False)
        found = timefreq.transform(data, 200, freqs, Morlet(cycles), mode="zero", hop=2, **options)
        np.testing.assert_allclose(found.values * gain, wanted, atol=1e-4 * abs(wanted).max())


_SSQUEEZEPY = """
import os, sys
os.environ.update(NUMBA_DISABLE_JIT="1", SSQ_PARALLEL="0", SSQ_GPU="0")
import numpy as np, ssqueezepy
data, freqs, peak = np.load(sys.argv[1]).values()
wavelet = ssqueezepy.Wavelet(("gmw", {"beta": 60, "dtype": "float64"}))
squeezed, plain, *_ = ssqueezepy.ssq_cwt(
    data, wavelet, peak / (2 * np.pi * freqs), ssq_freqs=freqs[::-1].copy(), preserve_transform=True
)
np.savez(sys.argv[1], squeezed, plain)
"""


def test_the_synchrosqueezing_of_ssqueezepy(tmp_path):
    """It runs in a process of its own, where numba does not spend a minute on compiling it."""
    times, freqs = np.arange(512), 0.3 * 2 ** (-np.arange(64) / 16)
    data = np.cos(0.2 * times + 2e-4 * times**2) + np.cos(times + 3 * np.sin(times / 40))
    np.savez(tmp_path / "exchange.npz", data, freqs, 20 ** (1 / 3))
    subprocess.run([sys.executable, "-c", _SSQUEEZEPY, tmp_path / "exchange.npz"], check=True)
    squeezed, plain = np.load(tmp_path / "exchange.npz").values()
    # Its slowest wavelets wrap around its padding, so their rows are left out.
    wavelet, kept = Morse(3, 60), np.s_[:48]
    found = timefreq.transform(data, 1, freqs, wavelet).values
    np.testing.assert_allclose(found[kept], plain[kept], atol=1e-6)
    # It leaves the constant of the inverse out of its values.
    u = np.linspace(1e-3, 3, 3000)
    constant = np.sum(u**59 * np.exp(20 * (1 - u**3))) * (u[1] - u[0])
    found = timefreq.synchrosqueeze(data, 1, freqs, wavelet).values * constant
    np.testing.assert_allclose(found[:48, 100:-100], squeezed[:48, 100:-100], atol=1e-6)
