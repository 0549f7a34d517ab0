"""inverse, synchrosqueeze and ridges: from the values back to the signal and its parts."""

import dataclasses
import math
from unittest import mock

import numpy as np
import pytest
import torch

import ptwt_fast
from ptwt_fast._ops import job
from ptwt_fast._transforms.timefreq import squeezing
from ptwt_fast.timefreq import DOG, Morlet, Morse, Paul, inverse, ridges, synchrosqueeze, transform

from ..support.oracle import assert_close

TIMES = torch.arange(1024, dtype=torch.float64)
MIDDLE = slice(150, -150)


def cosine(freq, phase=0.0):
    return torch.cos(2 * math.pi * freq * TIMES + phase)


def fast_noise():
    """White from 40 cycles in the whole signal up to half the sampling rate."""
    spectrum = torch.fft.rfft(torch.randn(2, 1024, dtype=torch.float64))
    spectrum[:, :40] = 0
    return torch.fft.irfft(spectrum)


def error(found, wanted):
    return float((found.cpu() - wanted).norm() / wanted.norm())


@pytest.mark.parametrize("wavelet", [Morse(), Morlet(), Morlet(2), Paul(), DOG()], ids=repr)
@pytest.mark.parametrize("norm", ["amplitude", "energy"])
def test_the_default_rows_restore_all_but_the_slowest_tones(wavelet, norm):
    data = fast_noise()
    result = transform(data.T + 5, 7, wavelet=wavelet, axis=0, norm=norm, mode="periodic")
    assert error(inverse(result), data.T) < 1e-4


def test_reflection_restores_the_ends(device):
    data = cosine(50 / 2046) + cosine(999 / 2046)
    assert error(inverse(transform(data.float().to(device))), data) < 1e-4


def test_rows_may_be_evenly_spaced_and_in_any_order():
    freqs = np.random.default_rng(0).permutation(np.arange(0.02, 0.2, 0.002))
    assert (
        error(inverse(transform(cosine(1 / 16), 1, freqs, mode="periodic")), cosine(1 / 16)) < 1e-3
    )


def test_bands_part_the_signal_and_add_up():
    slow, fast = cosine(1 / 64), cosine(1 / 4, 1)
    result = transform(slow + fast, 64, mode="periodic")
    low, high = inverse(result, (0, 4)), inverse(result, (4, math.inf))
    assert max(error(low, slow), error(high, fast)) < 1e-4
    assert_close(low + high, inverse(result))
    edited = dataclasses.replace(result, values=result.values * (result.freqs[:, None] < 4))
    assert_close(inverse(edited), low)
    moving = inverse(result, (torch.where(TIMES < 512, 0, 4), torch.where(TIMES < 512, 4, 32)))
    assert error(moving[30:480], slow[30:480]) < 1e-3
    assert error(moving[550:-30], fast[550:-30]) < 1e-3


def test_the_inverse_has_gradients():
    data = torch.randn(30, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: inverse(transform(x)), [data], fast_mode=True)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_squeezed_cosine_has_one_row(device, direction):
    freqs = (2 ** (np.arange(-20, 21) / 16) / 16)[::direction]
    values = synchrosqueeze(3 * cosine(1 / 16, 1).to(device), 1, freqs, mode="periodic").values
    wanted = torch.zeros(41, 1024, dtype=torch.complex128)
    wanted[20] = 3 * torch.exp(1j * (2 * math.pi / 16 * TIMES + 1))
    assert_close(values, wanted, dtype=torch.float32)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("unit", [1e-20, 1e20])
def test_squeezing_loses_nothing_in_any_unit(device, dtype, unit):
    data = fast_noise()
    result = synchrosqueeze((data * unit).to(device, dtype), mode="periodic", voices=10)
    assert error(inverse(result) / unit, data) < 1e-4


def test_squeezing_equals_the_reference(device):
    data = fast_noise().to(device)
    found = synchrosqueeze(data, voices=4).values
    with ptwt_fast.backend("reference"):
        assert_close(found, synchrosqueeze(data, voices=4).values)


@pytest.mark.parametrize("choice", ["native", "reference"])
@pytest.mark.parametrize("learns", [False, True])
def test_squeezing_in_chunks_equals_the_whole(device, choice, learns):
    data = torch.randn(90, 5, 1, dtype=torch.float64, device=device).permute(1, 2, 0)
    freqs = torch.tensor([0.3, 0.2, 0.15, 0.1], dtype=torch.float64, requires_grad=learns)
    # A call that autograd records is composed whole.
    wanted = synchrosqueeze(data.clone().requires_grad_(), 1, freqs, hop=2).values
    with (
        mock.patch.object(squeezing, "items_per_chunk", return_value=2),
        mock.patch.dict(synchrosqueeze.__globals__, items_per_chunk=lambda *_: 2),
        mock.patch.multiple(job, CHUNK_BYTES_PER_THREAD=6000, CHUNK_BYTES_OFF_CPU=6000),
        ptwt_fast.backend(choice),
    ):
        found = synchrosqueeze(data, 1, freqs, hop=2).values
    assert found.is_contiguous()
    assert_close(found, wanted)


def test_gaps_stay_where_the_transform_has_them_and_zeros_stay_zeros(device):
    data = torch.cat([torch.randn(600), torch.zeros(600)]).to(device)
    data[200] = math.nan
    values = synchrosqueeze(data, 1, [0.3, 0.2, 0.1]).values
    assert torch.equal(values.isnan(), transform(data, 1, [0.3, 0.2, 0.1]).values.isnan())
    assert not values[:, 900:].any()


@pytest.mark.parametrize("function", [synchrosqueeze, transform])
def test_ridges_follow_two_components_of_one_amplitude(device, function):
    chirp, wobble = cosine(0.03 + TIMES / 1e5), cosine(0.2, 5 * torch.sin(TIMES / 60))
    result = function((chirp + wobble).expand(2, -1).to(device), 1, np.geomspace(0.015, 0.4, 100))
    freqs, modes = ridges(result, 2, octaves=1.4 if function is transform else 0.5)
    assert freqs.shape == modes.shape == (2, 2, 1024)
    order = freqs[1, :, 500].argsort()
    wanted = torch.stack([0.03 + TIMES / 5e4, 0.2 + torch.cos(TIMES / 60) / (24 * math.pi)])
    np.testing.assert_allclose(freqs[1, order, MIDDLE].cpu(), wanted[:, MIDDLE], rtol=0.03)
    assert error(modes[1, order, MIDDLE], torch.stack([chirp, wobble])[:, MIDDLE]) < 0.005


def test_ridges_of_power_have_no_modes_and_cross_gaps():
    data = cosine(0.1).numpy()
    data[500] = np.nan
    freqs, modes = ridges(transform(data, 1, [0.05, 0.1, 0.2], output="power", hop=4))
    assert modes is None
    assert (freqs[0, :90] == 0.1).all()
    assert (freqs[0, -90:] == 0.1).all()


def test_bad_input_is_refused():
    data = cosine(0.1)[:64]
    result = transform(data)
    for message, call in {
        "its values are 'power'": lambda: inverse(transform(data, output="power")),
        "hop=1": lambda: inverse(transform(data, hop=2)),
        "real data": lambda: inverse(transform(data * 1j)),
        "even order": lambda: inverse(transform(data, wavelet=DOG(1))),
        "in that order": lambda: inverse(result, (0.2, 0.1)),
        "must keep their": lambda: inverse(dataclasses.replace(result, values=result.values[1:])),
        "must be complex,": lambda: inverse(
            dataclasses.replace(result, values=result.values.abs())
        ),
        "rise or fall": lambda: synchrosqueeze(data, 1, [0.1, 0.3, 0.2]),
        "must be complex for": lambda: synchrosqueeze(data, wavelet=DOG()),
        "count must be between": lambda: ridges(result, 0),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
    with pytest.raises(TypeError, match="whole result"):
        inverse(result.values)
