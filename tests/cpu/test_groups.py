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


@pytest.mark.parametrize("wavelet", ["haar", "db2", "db3", "db10"])
@pytest.mark.parametrize("mode", ["zero", "symmetric", "antireflect", "periodization"])
@pytest.mark.parametrize("size", [48, 201])
def test_the_ends_of_lines_are_rounded_as_their_middles_are(size, mode, wavelet):
    """Going up, the ends take another loop. Lanes take that loop for the whole line."""
    signal = torch.randn(21, size)
    cotangents = [torch.randn_like(band) for band in ptwt_fast.dwt(signal, wavelet, mode)]

    def gradient(data, cotangents, axis):
        bands = ptwt_fast.dwt(data.requires_grad_(), wavelet, mode, axis)
        return torch.autograd.grad(bands, data, cotangents)[0]

    as_lanes = gradient(signal.T.contiguous(), [each.T.contiguous() for each in cotangents], 0)
    assert torch.equal(gradient(signal, cotangents, 1), as_lanes.T)


@pytest.mark.parametrize("mode", ["symmetric", "smooth", "periodic", "periodization"])
@pytest.mark.parametrize("place", [0, 2, -3, -1])
def test_a_nan_at_an_end_reaches_the_samples_that_it_would_in_the_reference(mode, place):
    signal = torch.randn(21, 101, requires_grad=True)

    def gradient():
        low, high = ptwt_fast.dwt(signal, "db4", mode)
        cotangent = torch.ones_like(high)
        cotangent[5, place] = torch.nan
        return torch.autograd.grad([low, high], signal, [torch.ones_like(low), cotangent])[0]

    with ptwt_fast.backend("reference"):
        expected = gradient()
    assert expected.isnan().any(1).nonzero().tolist() == [[5]]
    assert torch.equal(gradient().isnan(), expected.isnan())
