"""cwt against PyWavelets and against the closed forms, on every route."""

import contextlib
import itertools
from unittest import mock

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast._backends.continuous import fixed, plan

from .oracle import assert_close, inner_product, pywavelets, random_like, widened

WAVELETS = [
    *(name for name in pywt.wavelist(kind="continuous") if name not in ("cmor", "shan", "fbsp")),
    *("cmor1.5-1.03", "shan1.5-1.0", "fbsp2-1.5-1.0", "fbsp3-1-0.7"),
]
SCALES = [0.3, 1, 2.5, 40, 7, 3.1]
ROUTES = ["planned", "small_chunks", "small_matrices", "scale_tensor", "reference"]


@contextlib.contextmanager
def on_route(route):
    """Small signals take the ways of large ones. Yields what to wrap the scales in."""
    costs = {
        "small_chunks": plan.Costs(0, 8, 0.5, 0, 0, 256),
        "small_matrices": plan.Costs(0, 8, 0, 0, 1000, 64),
    }
    with contextlib.ExitStack() as stack:
        if route in costs:
            stack.enter_context(
                mock.patch.multiple(fixed, CPU=costs[route], ACCELERATOR=costs[route])
            )
        if route == "reference":
            stack.enter_context(ptwt_fast.backend("reference"))
        if route == "scale_tensor":
            # As if the scales lay on an accelerator.
            stack.enter_context(mock.patch("ptwt_fast._ops.cwt._is_one_row", return_value=False))
            for module in "_arguments.continuous", "_ops.cwt":
                stack.enter_context(mock.patch(f"ptwt_fast.{module}.is_plain", return_value=False))
            yield lambda scales: torch.tensor(scales, dtype=torch.float64)
        else:
            yield list


@pytest.mark.parametrize("precision", [10, 12])
def test_every_wavelet_equals_pywavelets(device, precision):
    signal = torch.randn(2, 150, dtype=torch.float64).to(device)
    for wavelet, method in itertools.product(WAVELETS, ["conv", "fft"]):
        arguments = signal, SCALES, wavelet, 0.25, method
        coefs, frequencies = ptwt_fast.cwt(*arguments, precision=precision)
        wanted = pywavelets("cwt", *arguments, precision=precision)
        assert_close(coefs, wanted[0])
        np.testing.assert_allclose(widened(frequencies), wanted[1], rtol=1e-15)
        assert frequencies.device == signal.device


@pytest.mark.parametrize("route", ROUTES)
def test_values_and_adjoints_for_any_length_and_hop(device, route):
    kinds = itertools.cycle(
        itertools.product(["gaus1", "cmor1.5-1.0"], [torch.float64, torch.complex128])
    )
    for length, hop in itertools.product([1, 2, 3, 17, 64, 301], [1, 2, 3, 50, 1000]):
        wavelet, dtype = next(kinds)
        signal = torch.randn(3, length, dtype=dtype).to(device).requires_grad_()
        with on_route(route) as wrap:
            coefs, _ = ptwt_fast.cwt(signal, wrap(SCALES), wavelet, hop=hop)
            probe = random_like(coefs)
            (gradient,) = torch.autograd.grad(coefs, signal, probe)
        assert_close(coefs, pywavelets("cwt", signal, SCALES, wavelet)[0][..., ::hop])
        assert coefs.is_contiguous()
        other = random_like(signal)
        wanted = inner_product(pywavelets("cwt", other, SCALES, wavelet)[0][..., ::hop], probe)
        assert inner_product(other, gradient).real == pytest.approx(wanted.real, abs=1e-10)


@pytest.mark.parametrize("route", ROUTES)
def test_gaps_spread_exactly_as_far_as_in_pywavelets(device, route):
    scales = [1, 30, 0.35, 2.06, 1.5, 50]
    for wavelet, hop, output in [("mexh", 1, "coef"), ("cgau2", 3, "coef"), ("cgau2", 2, "abs")]:
        signal = torch.randn(4, 200, dtype=torch.float64)
        signal[0, 100], signal[1, [0, 60, 61]], signal[2, -1] = np.nan, np.inf, -np.inf
        signal = signal.to(device)
        with on_route(route) as wrap:
            coefs, _ = ptwt_fast.cwt(signal, wrap(scales), wavelet, hop=hop, output=output)
        wanted = pywavelets("cwt", signal, scales, wavelet)[0][..., ::hop]
        wanted, finite = abs(wanted) if output == "abs" else wanted, np.isfinite(wanted)
        np.testing.assert_array_equal(coefs.isfinite().cpu(), finite)
        assert_close(coefs.cpu()[finite], wanted[finite])


@pytest.mark.parametrize("route", ROUTES[:-1])
def test_gaps_in_a_gradient_stay_local(device, route):
    signal = torch.randn(3, 200, dtype=torch.float64).to(device).requires_grad_()
    probe = torch.randn(3, 3, 100, dtype=torch.complex128).to(device)
    probe[0, 0, 50], probe[1, 1, 0], probe[2, 1, 70], probe[0, 1, 71] = [np.nan] * 4

    def gradient(route):
        with on_route(route) as wrap:
            coefs, _ = ptwt_fast.cwt(signal, wrap([1, 2.06, 3.5]), "cgau1", hop=2)
            return torch.autograd.grad(coefs, signal, probe)[0]

    assert_close(gradient(route), gradient("reference"))
    assert gradient(route)[0].isnan().sum() == 12


@pytest.mark.parametrize("route", ["planned", "scale_tensor"])
def test_exact_is_the_closed_form(device, route):
    for name in WAVELETS:
        wavelet = pywt.ContinuousWavelet(name)
        reach = round(4 * wavelet.upper_bound)
        impulse = torch.zeros(2 * reach + 1, dtype=torch.float64)
        impulse[reach] = 1
        with on_route(route) as wrap:
            coefs, _ = ptwt_fast.cwt(impulse.to(device), wrap([4]), name, method="exact")
        assert_close(coefs[0], wavelet.wavefun(length=2 * reach + 1)[0][::-1].conj() / 2)


@pytest.mark.parametrize("wavelet", ["morl", "gaus3", "cgau2", "cmor1.5-1.0", "fbsp2-1.5-1.0"])
def test_gradients_of_the_scales(device, wavelet):
    signal = torch.randn(2, 30, dtype=torch.float64).to(device).requires_grad_()
    scales = torch.tensor([1.37, 4.21], dtype=torch.float64).to(device).requires_grad_()

    def function(signal, scales):
        return ptwt_fast.cwt(signal, scales, wavelet, method="exact", hop=2)

    assert_close(function(signal, scales), function(signal, scales.tolist()))
    assert torch.autograd.gradcheck(function, (signal, scales), fast_mode=True)
    assert torch.autograd.gradgradcheck(function, (signal, scales), fast_mode=True)
