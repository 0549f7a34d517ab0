"""Faults that users of other libraries report about cwt, each with its right value."""

import numpy as np
import pytest
import pywt
import torch
from torch.profiler import profile

import ptwt_fast

from ..support.oracle import assert_close, pywavelets, tabulated_cwt
from .test_cwt import ROUTES, on_route

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("wavelet", ["gaus4", "cgau4", "shan1.5-1.0", "fbsp2-1.5-1.0"])
def test_float32_stays_float32_and_close_to_float64(device, wavelet):
    signal = torch.randn(500).to(device)
    coefs, _ = tabulated_cwt(signal, range(1, 65), wavelet)
    assert coefs.real.dtype == torch.float32
    assert_close(coefs, pywavelets("cwt", signal, np.arange(1, 65), wavelet)[0])


def test_an_impulse_gives_the_centred_closed_form_with_exact(device):
    impulse = torch.zeros(2001, dtype=torch.float64, device=device)
    impulse[1000] = 1
    t = np.arange(-1000, 1001) / 100
    hat = 2 / (3**0.5 * np.pi**0.25) * (1 - t**2) * np.exp(-(t**2) / 2) / 10
    assert_close(ptwt_fast.cwt(impulse, 100, "mexh", method="exact")[0][0], hat)
    assert_close(tabulated_cwt(impulse, 100, "mexh"), pywavelets("cwt", impulse, 100, "mexh"))


@pytest.mark.parametrize("wavelet", ["db2", pywt.Wavelet("db2")])
def test_a_discrete_wavelet_is_refused_with_the_reason(wavelet):
    with pytest.raises(ValueError, match=r"must be continuous.*discrete wavelet 'db2'"):
        tabulated_cwt(np.ones(16), 2, wavelet)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("method", ["conv", "fft", "exact"])
def test_fill_values_of_any_size_stay_under_their_filters(device, route, method):
    clean = torch.stack([torch.randn(4096), torch.zeros(4096), torch.randn(4096)]).to(device)
    filled = clean.clone()
    filled[:2, 100], filled[0, 200], filled[2, :400] = 1e20, 9.97e36, -9999

    def both_maps(rows):
        signal = rows.clone().requires_grad_()
        with on_route(route) as wrap:
            coefs, _ = ptwt_fast.cwt(signal, wrap([2, 8, 32]), "morl", method=method)
            (gradient,) = torch.autograd.grad(coefs, signal, rows.expand_as(coefs))
        return coefs[..., 657:], gradient[..., 657:]

    found = both_maps(filled)
    assert_close(found, both_maps(clean))
    assert not found[0][:, 1].any()
    assert not found[1][1].any()


def peak_bytes(call):
    with profile(profile_memory=True) as profiler:
        result = call()
    events = sorted(profiler.profiler.kineto_results.events(), key=lambda event: event.start_ns())
    return np.cumsum([e.nbytes() for e in events if e.name() == "[memory]"]).max(), result


@pytest.mark.parametrize(("length", "hop"), [(3_000_000, 1024), (65_536, 1)])
def test_a_long_recording_needs_little_beyond_its_result(length, hop):
    signal, scales = torch.randn(length), np.arange(1, 129)

    def transform():
        return tabulated_cwt(signal, scales, "cmor1.5-1.0", hop=hop, output="power")[0]

    # The first call also makes the filters.
    transform()
    peak, power = peak_bytes(transform)
    assert power.shape == (128, -(-length // hop))
    assert power.nbytes <= peak < power.nbytes + 20e6
    wanted = pywavelets("cwt", signal[:6144], scales[::40], "cmor1.5-1.0", method="fft")[0]
    assert_close(power[::40, : 4096 // hop], abs(wanted[:, :4096:hop]) ** 2)
