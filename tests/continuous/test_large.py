"""The kernels of a bank on results beyond 32-bit indices, and from run to run."""

import numpy as np
import pytest
import torch

import ptwt_fast

from ..support.oracle import assert_close

# The last scale takes long windows.
SCALES = [2.0, 9.0, 40.0, 400.0]
REACH = 3200


@pytest.mark.parametrize("rows", [1, 7], ids=["one-row", "rows"])
def test_more_than_2_to_the_31_elements(spacious_cuda, rows):
    """Repeats of a pattern give repeats of its results, away from the ends of a row."""
    # The period divides no power of two, so an index that wraps around meets other values.
    pattern = torch.randn(7001, dtype=torch.float16, device=spacious_cuda)
    repeats = 2**31 // (len(SCALES) * rows * len(pattern)) + 77

    def both_maps(count, rows):
        signal = pattern.repeat(rows, count).requires_grad_()
        coefs, _ = ptwt_fast.cwt(signal, SCALES, "mexh")
        (gradient,) = torch.autograd.grad(coefs, signal, coefs)
        return [
            each.detach().unflatten(-1, (count, -1))[..., 1:-1, :] for each in (coefs, gradient)
        ]

    assert len(pattern) > 2 * REACH
    with ptwt_fast.backend("reference"):
        wanted = both_maps(3, 1)
    for found, one in zip(both_maps(repeats, rows), wanted, strict=True):
        assert_close([found.amin((-3, -2)), found.amax((-3, -2))], [one[..., 0, 0, :]] * 2)


@pytest.mark.parametrize("output", ["coef", "power"])
def test_every_run_gives_the_same_bits(cuda, output):
    signal = torch.randn(9, 70001, device=cuda)
    signal[1, 30000], signal[2, 5000:40000] = 1e6, 0
    signal.requires_grad_()

    def bits():
        result, _ = ptwt_fast.cwt(signal, np.geomspace(2, 600, 24), "cmor1.5-1.0", output=output)
        values = result, *torch.autograd.grad(result, signal, result)
        return torch.cat([each.detach().flatten().view(torch.int32) for each in values])

    first = bits()
    assert first.view(torch.float32).isfinite().all()
    for _ in range(20):
        assert torch.equal(bits(), first)
