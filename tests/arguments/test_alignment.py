"""Custom banks whose zeros were dropped or moved are aligned or refused."""

from unittest import mock

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast._arguments import alignment, verdicts

from ..support.oracle import assert_close, filter_bank

LEGALL = np.array(pywt.Wavelet("bior2.2").filter_bank)
CENTRED = np.array([np.pad(np.trim_zeros(taps), int(taps[-2:].any() == 0)) for taps in LEGALL])
ODD_BANKS = {"leading zero removed": LEGALL[:, 1:], "centred": CENTRED}


def round_trips(signal, wavelet):
    operator = ptwt_fast.WaveletOperator(len(signal), wavelet, level=2)
    return [
        lambda: ptwt_fast.waverec(ptwt_fast.wavedec(signal, wavelet, level=2), wavelet),
        lambda: ptwt_fast.wprec(ptwt_fast.wpdec(signal, wavelet), wavelet),
        lambda: ptwt_fast.iswt(ptwt_fast.swt(signal, wavelet, 2), wavelet),
        lambda: operator.inverse(operator(signal)),
    ]


@pytest.mark.parametrize("name", ODD_BANKS)
def test_a_fixed_odd_bank_gets_its_zeros_where_it_reconstructs(device, name):
    signal = torch.randn(32, dtype=torch.float64).to(device)
    bank = ptwt_fast.FilterBank(*torch.tensor(ODD_BANKS[name], device=device))
    for call in round_trips(signal, bank):
        assert_close(call(), signal)


def test_each_channel_gets_its_own_zeros(device):
    signal = torch.randn(2, 32, dtype=torch.float64).to(device)
    bank = ptwt_fast.FilterBank(*torch.tensor(np.stack([*ODD_BANKS.values()], 1), device=device))
    assert_close(ptwt_fast.idwt(*ptwt_fast.dwt(signal, bank), bank), signal)


@pytest.mark.parametrize("name", ODD_BANKS)
def test_a_misaligned_bank_is_refused_by_every_inverse(name):
    signal, wavelet = torch.randn(32), pywt.Wavelet("mine", ODD_BANKS[name].tolist())
    for misaligned in (
        wavelet,
        ptwt_fast.FilterBank(*torch.tensor(wavelet.filter_bank)),
        ptwt_fast.FilterBank(*torch.tensor(ODD_BANKS[name], requires_grad=True)),
    ):
        for call in round_trips(signal, misaligned):
            with pytest.raises(
                ValueError, match=r"misaligned.*delay a signal by 5.*Move the zeros"
            ):
                call()
    assert_close(ptwt_fast.dwt(signal.numpy(), wavelet), pywt.dwt(signal.numpy(), wavelet))


def test_aliases_matter_only_where_bands_are_decimated():
    filters = [LEGALL[0], np.roll(LEGALL[1], 1), LEGALL[2], np.roll(LEGALL[3], -1)]
    signal = np.random.default_rng(0).normal(size=32)
    decimated, _, stationary, _ = round_trips(signal, pywt.Wavelet("mine", filters))
    assert_close(stationary(), signal)
    with pytest.raises(ValueError, match="one sample off"):
        decimated()


@pytest.mark.parametrize("kind", [np.array, torch.tensor, lambda taps: torch.tensor(taps).half()])
def test_named_wavelets_pass_and_their_shifts_do_not(kind):
    for name in pywt.wavelist(kind="discrete"):
        filters = np.array(pywt.Wavelet(name).filter_bank)
        assert not alignment.is_misaligned(kind(filters), True), name
        assert alignment.is_misaligned(kind(np.pad(filters, ((0, 0), (2, 0)))), True), name
    for others in np.random.default_rng(0).normal(size=(999, 4, 2)), np.full((4, 4), np.inf):
        assert not alignment.is_misaligned(kind(others), True)


def test_the_fused_shrink_refuses_it_too(device):
    wavelet = pywt.Wavelet("mine", np.roll(LEGALL, -1, 1).tolist())
    with pytest.raises(ValueError, match="misaligned"):
        ptwt_fast.shrink(torch.randn(3, 64, device=device), wavelet, 0.1, level=1)


def test_a_bank_is_judged_once_for_each_version():
    taps, band = torch.tensor(LEGALL), torch.ones(8, dtype=torch.float64)
    learnable = ptwt_fast.nn.LearnableWavelet("db2")
    with mock.patch.object(verdicts, "_on_host", side_effect=verdicts._on_host) as read:
        for _ in range(3):
            ptwt_fast.idwt(band, band, ptwt_fast.FilterBank(*taps))
            ptwt_fast.idwt(band, band, learnable())
    assert read.call_count == 1
    taps.copy_(taps.roll(-1, 1))
    with pytest.raises(ValueError, match="misaligned"):
        ptwt_fast.idwt(band, band, ptwt_fast.FilterBank(*taps))
    taps.numpy()[:] = LEGALL
    assert ptwt_fast.idwt(band, band, ptwt_fast.FilterBank(*taps)).isfinite().all()


def test_filters_that_a_synthesis_does_not_read_need_not_fit():
    _, _, low, high = filter_bank("db2")
    band, others = torch.ones(3, 8, dtype=torch.float64), [torch.ones(2, 4), torch.ones(5, 4)]
    found = ptwt_fast.idwt(band, band, ptwt_fast.FilterBank(*others, low, high))
    assert_close(found, ptwt_fast.idwt(band, band, "db2"))


def round_trip(signal, *filters):
    bank = ptwt_fast.FilterBank(*filters)
    return ptwt_fast.idwt(*ptwt_fast.dwt(signal, bank), bank)


def assert_only_misaligned_banks_give_nan(function, device):
    signal = torch.randn(2, 32, dtype=torch.float64).to(device)
    for taps, is_trained in (np.roll(LEGALL, -1, 1), False), (LEGALL[:, 1:], True):
        filters = torch.tensor(taps, device=device, requires_grad=is_trained)
        for _ in range(2):
            assert function(signal, *filters).isnan().all()
    for is_trained in False, True:
        filters = torch.tensor(LEGALL, device=device, requires_grad=is_trained)
        assert_close(function(signal, *filters), signal)
    assert torch.autograd.grad(function(signal, *filters).sum(), filters)[0].isfinite().all()


def test_a_misaligned_bank_gives_nan_on_a_gpu(cuda):
    def without_waiting(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            return round_trip(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    assert_only_misaligned_banks_give_nan(without_waiting, cuda)


def test_a_device_keeps_its_verdict_unless_autograd_computes_the_filters():
    taps = torch.tensor(np.roll(LEGALL, -1, 1), requires_grad=True)

    def mark(filters):
        bank = ptwt_fast.FilterBank(*filters)
        return verdicts._kept_mark_of(bank, True, verdicts._kept_for(bank))

    first = mark(taps)
    assert first.isnan()
    with torch.no_grad():
        taps += 0.001
    assert mark(taps) is first
    assert mark(2 * taps) is None
    assert mark(torch.tensor(LEGALL)) == 0


def test_a_misaligned_bank_gives_nan_in_compiled_code():
    compiled = torch.compile(round_trip, fullgraph=True, backend="eager", dynamic=False)
    assert_only_misaligned_banks_give_nan(compiled, "cpu")


def test_a_misaligned_wavelet_is_refused_in_compiled_code():
    def inverse(taps):
        wavelet = pywt.Wavelet("mine", taps.tolist())
        return torch.compile(
            lambda band: ptwt_fast.idwt(band, band, wavelet), fullgraph=True, backend="eager"
        )(torch.ones(8))

    assert inverse(LEGALL).isfinite().all()
    torch.compiler.reset()
    with pytest.raises(Exception, match="misaligned"):
        inverse(np.roll(LEGALL, -1, 1))
