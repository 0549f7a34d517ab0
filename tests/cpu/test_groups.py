"""Lines that the CPU takes as a group get the same bits as each would alone."""

import pytest
import torch

import ptwt_fast

pytestmark = pytest.mark.sanitized


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("has_own_taps", [False, True])
@pytest.mark.parametrize("mode", ["symmetric", "zero", "smooth", "periodization", "stationary"])
@pytest.mark.parametrize("size", [56, 1000])
def test_a_batch_is_its_rows(size, mode, has_own_taps, dtype):
    """The 37 longer rows make several groups, of which the last is smaller."""
    generator = torch.Generator().manual_seed(size)
    signal = torch.randn(37, size, generator=generator).to(dtype)
    taps = torch.randn(2, 37 if has_own_taps else 1, 6, generator=generator)

    def down_and_up(rows, low, high):
        rows, bank = rows.detach().requires_grad_(), ptwt_fast.FilterBank(low, high)
        if mode == "stationary":
            bands = ptwt_fast.swt(rows, bank, 3, trim_approx=True)
        else:
            bands = ptwt_fast.wavedec(rows, bank, mode=mode, level=3)
        return *bands, *torch.autograd.grad(bands, rows, bands)

    together = down_and_up(signal, *taps)
    for row in range(37):
        alone = down_and_up(signal[row], *taps.expand(2, 37, 6)[:, row])
        torch.testing.assert_close(tuple(each[row] for each in together), alone, rtol=0, atol=0)
