"""torch.compile with CUDA graphs, whose private pool must hold nothing that outlives a call."""

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast

from ..support.oracle import assert_close

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("fresh_compiler")]
every_mode = pytest.mark.parametrize("mode", ["reduce-overhead", "max-autotune"])


def check_warm_up_capture_and_replays(function, mode, make_inputs):
    """The compiled call comes first, so it is the one that makes the constants."""
    compiled = torch.compile(function, mode=mode, fullgraph=True)
    for step in range(5):
        torch.compiler.cudagraph_mark_step_begin()
        data, *others = make_inputs(step)
        found = []
        for each in compiled, function:
            result = each(data.requires_grad_(), *others)
            (gradient,) = torch.autograd.grad(result.square().sum(), data)
            found.append((result.detach().clone(), gradient.clone()))
            del result, gradient
        assert_close(*found)


def signal(device):
    return torch.randn(4, 600, dtype=torch.float64, device=device)


@every_mode
def test_long_filters(cuda, mode):
    taps = np.random.default_rng(len(mode)).normal(size=(4, 130)) / 10
    wavelet = pywt.Wavelet("long", taps.tolist())
    check_warm_up_capture_and_replays(
        lambda x: ptwt_fast.dwt(x * 2, wavelet)[1] + 1, mode, lambda _: [signal(cuda)]
    )


@every_mode
def test_the_filters_of_cwt(cuda, mode):
    scales = [2.5, 9.0, 40.0 + len(mode)]
    check_warm_up_capture_and_replays(
        lambda x: ptwt_fast.cwt(x * 2, scales, "morl")[0] + 1, mode, lambda _: [signal(cuda)]
    )


@pytest.mark.parametrize("home", ["cpu", "cuda"])
def test_scales_that_change(cuda, home):
    check_warm_up_capture_and_replays(
        lambda x, scales: ptwt_fast.cwt(x * 2, scales, "morl")[0] + 1,
        "reduce-overhead",
        lambda step: [signal(cuda), torch.tensor([2.0 + step, 11.0 + 3 * step], device=home)],
    )
