"""Filters given as tensors: their values, their broadcasting and their gradients."""

import itertools

import pytest
import pywt
import torch
from torch.utils._pytree import tree_leaves, tree_map

import ptwt_fast

from ..support.conformance import assert_conforms, with_gradients
from ..support.marks import more_variants
from ..support.oracle import MODES, assert_close, filter_bank, magnitude, pywavelets, random_like

pytestmark = pytest.mark.filterwarnings("ignore:Level value")

learnt_or_fixed = pytest.mark.parametrize("learnt", [False, True], ids=["fixed", "learnt"])


def random(*shape, device, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype).to(device)


def as_wavelet(filters):
    return pywt.Wavelet("custom", filter_bank=[taps.tolist() for taps in filters])


@pytest.mark.more_variants
@learnt_or_fixed
@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("taps", [3, 4])
def test_a_bank_equals_the_wavelet_of_its_filters(device, taps, mode, learnt):
    filters = random(4, taps, device=device).requires_grad_(learnt)
    bank, wavelet = ptwt_fast.FilterBank(*filters), as_wavelet(filters)
    data = random(2, 13, 18, device=device)
    bands = ptwt_fast.wavedec2(data, bank, mode)
    assert_close(bands, pywavelets("wavedec2", data, wavelet, mode))
    bands = random_like(bands)
    expected = pywavelets("waverec2", bands, wavelet, mode)
    assert_close(ptwt_fast.waverec2(bands, bank, mode), expected)


@learnt_or_fixed
@pytest.mark.parametrize("leading", [(3,), (2, 1), (2, 3), (1, 1)], ids=str)
@pytest.mark.parametrize("axes", [(2, 3), *map(more_variants, [(3, 0), (2, 1), (0, 1)])], ids=str)
def test_leading_axes_broadcast_against_the_untransformed_axes(device, axes, leading, learnt):
    filters = random(4, *leading, 4, device=device).requires_grad_(learnt)
    bank = ptwt_fast.FilterBank(*filters)
    items = random(2, 3, 9, 12, device=device)
    bands = ptwt_fast.wavedec2(items.movedim((2, 3), axes), bank, level=2, axes=axes)
    restored = ptwt_fast.waverec2(bands, bank, axes=axes).movedim(axes, (2, 3))

    for index in itertools.product(range(2), range(3)):
        wavelet = as_wavelet([taps.expand(2, 3, 4)[index] for taps in filters])
        expected = pywavelets("wavedec2", items[index], wavelet, level=2)
        assert_close(tree_map(lambda b, i=index: b.movedim(axes, (2, 3))[i], bands), expected)
        assert_close(restored[index], pywavelets("waverec2", expected, wavelet))


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("length", [2, 3, 16, 2501])
@pytest.mark.parametrize("leading", [(), (3,), (2, 1), (2, 3)], ids=str)
def test_tap_gradients(device, leading, length, mode):
    def round_trip(data, filters):
        bank = ptwt_fast.FilterBank(*filters / 2)
        bands = ptwt_fast.wavedec(data, bank, mode, 2, axis=1)
        return [*bands, ptwt_fast.waverec(bands, bank, mode, axis=1, length=length)]

    inputs = [random(2, length, 3, device=device), random(4, *leading, 6, device=device)]
    assert_conforms(with_gradients(round_trip), [tensor.requires_grad_() for tensor in inputs])


@pytest.mark.more_variants
def test_banks_and_names_mix_along_three_axes(device):
    def round_trip(data, first, last):
        wavelets = [ptwt_fast.FilterBank(*first), "db2", ptwt_fast.FilterBank(*last)]
        bands = ptwt_fast.wavedecn(data, wavelets, "reflect", 2, axes=(3, 0, 2))
        return [*tree_leaves(bands), ptwt_fast.waverecn(bands, wavelets, "reflect", (3, 0, 2))]

    inputs = [random(*shape, device=device) / 2 for shape in [(6, 2, 7, 5), (4, 2, 6), (4, 2)]]
    assert_conforms(round_trip, inputs)
    assert_conforms(with_gradients(round_trip), [tensor.requires_grad_() for tensor in inputs])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.complex64])
def test_the_data_decides_the_dtype(device, dtype):
    def gradients(data):
        bank = filter_bank("db2", data.device, torch.float32, requires_grad=True)
        bands = ptwt_fast.wavedec(data, bank, level=2)
        assert {band.dtype for band in bands} == {data.dtype}
        probes = [band.detach().to(dtype).to(data.dtype) for band in bands]
        return torch.autograd.grad(bands, bank[:2], probes)

    data = random(4, 300, device=device, dtype=dtype)
    with ptwt_fast.backend("reference"):
        expected = gradients(data.to("cpu", torch.promote_types(dtype, torch.float64)))
    assert_close(gradients(data), expected, scale=magnitude(data), dtype=dtype)


def test_fixed_banks_keep_only_their_taps_for_backward(device):
    data, kept = torch.randn(2, 64, 64, device=device, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(kept.append, lambda _: None):
        ptwt_fast.wavedec2(data, filter_bank("db2", device), level=3)
    assert [tensor.numel() for tensor in kept] == [8, 8]


def test_training_recovers_a_wavelet(device):
    data = random(8, 64, device=device)
    target = torch.cat(ptwt_fast.dwt(data, "db2"))
    filters = torch.zeros(4, 4, dtype=torch.float64, device=device, requires_grad=True)
    optimiser = torch.optim.SGD([filters], lr=0.9)
    for _ in range(40):
        optimiser.zero_grad()
        (
            torch.cat(ptwt_fast.dwt(data, ptwt_fast.FilterBank(*filters))) - target
        ).square().mean().backward()
        optimiser.step()
    assert_close(tuple(filters[:2]), filter_bank("db2")[:2])


def test_size_functions_take_a_bank():
    bank = filter_bank("db3")
    assert ptwt_fast.dwt_max_level(100, bank) == pywt.dwt_max_level(100, "db3")
    assert ptwt_fast.dwtn_max_level((100, 30), bank) == pywt.dwtn_max_level((100, 30), "db3")
    assert ptwt_fast.dwt_coeff_len(100, bank, "zero") == pywt.dwt_coeff_len(100, 6, "zero")
