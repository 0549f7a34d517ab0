"""The native taps of method="exact" against those that torch computes."""

import math
from unittest import mock

import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast._runtime import constants
from ptwt_fast._transforms.continuous import bank as banks
from ptwt_fast._transforms.continuous.arguments import describe_bank
from ptwt_fast._transforms.continuous.sampled import sampled_taps
from ptwt_fast._transforms.continuous.taps import taps

from ..support.oracle import assert_close
from .test_cwt import on_route

WAVELETS = [
    *("morl", "mexh", "gaus1", "gaus2", "gaus8", "cgau1", "cgau8", "cmor1.5-1.0", "cmor0.3-2.5"),
    *("shan1.5-1.0", "fbsp1-1-0.75", "fbsp3-1.5-1.0"),
]
# The first four would alias for most wavelets. At 1 and 2, nodes fall on lags or close to them.
SCALES = [0.05, 1.0, 2.0, 3.3, 17.0, 400.0]
REACH = 140


def every_second(values, device):
    return torch.tensor(values, dtype=torch.float64, device=device).repeat_interleave(2)[::2]


@pytest.mark.parametrize("wavelet", WAVELETS)
def test_taps_slopes_and_spans(device, backends_for, wavelet):
    scales = every_second(SCALES, device)
    for precision, is_slope in (None, False), (None, True), (10, False), (10, True):
        bank = describe_bank((), wavelet, "exact", precision, 1)
        wanted = taps(bank, scales, REACH, is_slope=is_slope)
        dtype = torch.float32 if precision and is_slope else torch.float64
        for backend in backends_for()[:2]:
            found, spans = sampled_taps(backend, bank, scales, REACH, is_slope, dtype)
            assert spans.tolist() == [banks.span(bank, scale) for scale in SCALES]
            # The filter of the smallest scale is what rounding leaves of much larger terms.
            for row, wanted_row in zip(found, wanted, strict=True):
                assert_close(row, wanted_row, scale=0.01)
            lags = torch.arange(-REACH, REACH + 1, device=device)
            assert not found[2 * lags.abs() > spans[:, None]].any()


def test_a_scale_without_a_filter_gets_zeros(device, backends_for):
    scales = every_second([0.0, 6.0, -1.0, math.nan, math.inf, 2e12], device)
    bank = describe_bank((), "morl", "exact", None, 1)
    for backend in backends_for()[:2]:
        found, spans = sampled_taps(backend, bank, scales, 3, False, torch.float32)
        assert spans.tolist() == [-1, 96, -1, -1, -1, -1]
        assert found.count_nonzero(1).tolist() == [0, 7, 0, 0, 0, 0]


def test_the_filters_of_learnt_scales_are_not_kept(device):
    """They would push the filters that do come again out of the cache."""
    signal = torch.randn(2, 300).to(device)
    scales = torch.tensor([2.0, 9.0], dtype=torch.float64, requires_grad=True)

    def step():
        with torch.no_grad():
            scales.mul_(1.001)
        ptwt_fast.cwt(signal, scales, "morl", method="exact")[0].sum().backward()

    step()
    with mock.patch.object(constants, "_upload", side_effect=constants._upload) as made:
        step()
    assert made.call_count == 0


@pytest.mark.parametrize("widest", [30.0, 300.0])
def test_a_step_with_scales_that_only_the_device_knows(device, widest):
    """On a GPU the last group is cut into pieces, and only the wider scale belongs to it."""
    signal = torch.randn(2, 2500).to(device).requires_grad_()
    scales = torch.tensor([1.3, widest, 9.0], device=device, requires_grad=True)
    gradient = torch.randn(3, 2, 2500).to(device)

    def step():
        coefs, _ = ptwt_fast.cwt(signal, scales, "morl", method="exact")
        return coefs, *torch.autograd.grad(coefs, (signal, scales), gradient)

    with on_route("scales_on_device"):
        found = step()
    with ptwt_fast.backend("reference"):
        wanted = step()
    for each in zip(found, wanted, strict=True):
        assert_close(*each)


def test_a_table_of_samples_lifts_the_limit_on_cycles():
    """With a precision nothing is band-limited, so no work grows with the wavelet's bounds."""
    signal, wide = torch.randn(200, dtype=torch.float64), pywt.ContinuousWavelet("morl")
    wide.lower_bound, wide.upper_bound = -1e9, 1e9
    options = {"method": "exact", "precision": 12}
    wanted, _ = ptwt_fast.cwt(signal, [2.0, 5.0], "morl", **options)
    assert_close(ptwt_fast.cwt(signal, [2.0, 5.0], wide, **options)[0], wanted)
