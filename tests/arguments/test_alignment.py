"""Custom banks whose zeros were dropped or moved are aligned or refused."""

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast._arguments.wavelets import check_aligned

from ..support.oracle import assert_close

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
    for round_trip in round_trips(signal, bank):
        assert_close(round_trip(), signal)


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
        for round_trip in round_trips(signal, misaligned):
            with pytest.raises(ValueError, match=r"misaligned.*must delay it by 5.*Move the zeros"):
                round_trip()
    assert_close(ptwt_fast.dwt(signal.numpy(), wavelet), pywt.dwt(signal.numpy(), wavelet))


def test_aliases_matter_only_where_bands_are_decimated():
    filters = [LEGALL[0], np.roll(LEGALL[1], 1), LEGALL[2], np.roll(LEGALL[3], -1)]
    signal = np.random.default_rng(0).normal(size=32)
    decimated, _, stationary, _ = round_trips(signal, pywt.Wavelet("mine", filters))
    assert_close(stationary(), signal)
    with pytest.raises(ValueError, match="one sample off"):
        decimated()


def test_named_wavelets_pass_and_their_shifts_do_not():
    for name in pywt.wavelist(kind="discrete"):
        check_aligned(pywt.Wavelet(name))
        if name != "dmey":
            late = np.pad(pywt.Wavelet(name).filter_bank, ((0, 0), (2, 0)))
            with pytest.raises(ValueError, match="misaligned"):
                check_aligned(pywt.Wavelet(name, late))
