"""A loss that leaves out what a gap has spoiled has the gradients of clean data."""

import math

import pytest
import torch

import ptwt_fast
from ptwt_fast import timefreq

from ..support.oracle import assert_close
from .test_cwt import on_route


def check_gradients(device, transform, *others):
    clean = torch.randn(2, 300, dtype=torch.float64).to(device)
    gaps = clean.clone()
    gaps[0, 100], gaps[1, 298] = math.nan, math.inf
    is_kept = ~transform(gaps, *others).isnan()
    assert 0 < is_kept.sum() < is_kept.numel()

    def gradients(signal):
        leaves = [each.clone().requires_grad_() for each in (signal, *others)]
        return torch.autograd.grad(transform(*leaves)[is_kept].abs().sum(), leaves)

    for found, wanted in zip(gradients(gaps), gradients(clean), strict=True):
        assert found.isfinite().all()
        assert_close(found, wanted)


@pytest.mark.parametrize("route", ["native", "scales_on_device", "no_kernels", "reference"])
@pytest.mark.parametrize("output", ["coef", "abs", "power"])
@pytest.mark.parametrize("wavelet", ["morl", "cmor1.5-1.0"])
def test_cwt_with_learnt_scales(device, wavelet, output, route):
    def transform(signal, scales):
        return ptwt_fast.cwt(signal, scales, wavelet, method="exact", output=output)[0]

    with on_route(route):
        check_gradients(
            device, transform, torch.tensor([2.0, 5.0], dtype=torch.float64, device=device)
        )


@pytest.mark.parametrize("route", ["native", "no_kernels", "reference"])
@pytest.mark.parametrize("output", ["abs", "power"])
def test_cwt_with_fixed_scales(device, output, route):
    def transform(signal):
        return ptwt_fast.cwt(signal, [2.0, 5.0], "cmor1.5-1.0", output=output)[0]

    with on_route(route):
        check_gradients(device, transform)


@pytest.mark.parametrize("route", ["native", "no_kernels", "reference"])
@pytest.mark.parametrize("output", ["abs", "power", "phase"])
def test_time_frequency_transform(device, output, route):
    def transform(signal):
        return timefreq.transform(signal, 1, [0.1, 0.2], output=output).values

    with on_route(route):
        check_gradients(device, transform)


def test_the_locking_of_phases(device):
    def transform(signal):
        return timefreq.transform(signal, 1, [0.1, 0.2], average=0, output="phase").values

    check_gradients(device, transform)


def test_a_gap_has_no_phase(device):
    trials = torch.randn(3, 300).to(device)
    trials[1, 100] = math.nan
    spoiled = timefreq.transform(trials[1], 1, [0.1, 0.2]).values.isnan()
    locking = timefreq.transform(trials, 1, [0.1, 0.2], average=0, output="phase").values
    assert spoiled.any()
    assert torch.equal(locking.isnan(), spoiled)
