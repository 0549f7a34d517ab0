"""mra, its relatives and their inverses."""

import numpy as np
import pytest
import pywt
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._pytree import tree_leaves

import ptwt_fast

from ..support.oracle import MODES, assert_close, assert_like_pywavelets, filter_bank, magnitude
from .test_modes import padded_for_swt

# test_selection_kernels.py tests the kernels of these functions, so emulation would only repeat it.
pytestmark = [
    pytest.mark.dispatch,
    pytest.mark.filterwarnings("ignore:norm=True", "ignore:Level value"),
]


@pytest.mark.parametrize("family", ["swt", "dwt"])
@pytest.mark.parametrize("suffix", ["", "2", "n"])
@given(draws=st.data())
def test_tensors_equal_pywavelets_and_add_up(device, family, suffix, draws):
    draw = draws.draw
    count = {"": 1, "2": 2}.get(suffix) or draw(st.integers(1, 3))
    lengths = st.sampled_from([4, 8, 12]) if family == "swt" else st.integers(2, 13)
    shape = draw(st.lists(lengths, min_size=count, max_size=3))
    axes = tuple(draw(st.permutations(range(len(shape))))[:count])
    data = torch.randn(shape, dtype=torch.float64).to(device)
    wavelet = draw(st.sampled_from(["db2", "bior2.2"]))
    level = draw(st.sampled_from([2, 1] if family == "swt" else [2, 1, 0, None]))
    mode = "periodization" if family == "swt" else draw(st.sampled_from(MODES))

    arguments = wavelet, level, axes if suffix else axes[0], family + suffix, mode
    components = assert_like_pywavelets("mra" + suffix, data, *arguments)
    restored = assert_like_pywavelets("imra" + suffix, components)
    assert_close(restored, data, scale=magnitude(components))


def test_the_default_level_follows_the_transformed_axes(device):
    images = torch.randn(3, 8, 12, dtype=torch.float64).to(device)
    assert len(assert_like_pywavelets("mra", images, "db2", axis=1)) == 4
    assert len(assert_like_pywavelets("mra2", images[0], "db2")) == 3
    assert len(assert_like_pywavelets("mra2", images[0], "db2", 0)) == 1
    assert len(ptwt_fast.mra2(images, "db2")) == 3
    assert len(ptwt_fast.mran(images, "db2", axes=[1])) == 4


@given(draws=st.data())
def test_modwt_components_are_those_of_the_extended_signal_and_add_up(device, draws):
    draw, count = draws.draw, draws.draw(st.integers(1, 2))
    shape = draw(st.lists(st.integers(2, 15), min_size=count, max_size=2))
    axes = draw(st.permutations(range(len(shape))))[:count]
    modes = [draw(st.sampled_from(MODES)) for _ in axes]
    wavelet, level = draw(st.sampled_from(["haar", "db2", "bior2.2"])), draw(st.integers(1, 2))
    data = torch.randn(shape, dtype=torch.float64)

    endless = [mode.replace("periodization", "periodic") for mode in modes]
    longer, index = padded_for_swt(data.numpy(), axes, endless, 15, level)
    expected = [each[index] for each in tree_leaves(pywt.mran(longer, wavelet, level, axes))]
    for each in data.to(device), data.numpy():
        components = ptwt_fast.mran(each, wavelet, level, axes, "modwt", modes)
        assert_close(tree_leaves(components), expected)
        assert_close(ptwt_fast.imran(components), each, scale=magnitude(components))
        low = ptwt_fast.lowpass(each, wavelet, level, axes, mode=modes)
        assert_close(low, expected[0], scale=magnitude(components))


def test_every_wavelet_equals_pywavelets_and_with_modwt_adds_up():
    signal = np.random.default_rng(0).normal(size=48)
    for name in pywt.wavelist(kind="discrete"):
        assert_close(ptwt_fast.mra(signal, name, 2), pywt.mra(signal, name, 2))
        # This holds even for dmey, which does not reconstruct.
        assert_close(sum(ptwt_fast.mra(signal[1:], name, 2, -1, "modwt", "reflect")), signal[1:])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
def test_haar_details_of_a_constant_are_zero(device, dtype):
    _, *details = ptwt_fast.mra(torch.full((16,), 0.3, dtype=dtype).to(device), "haar")
    assert not any(each.any() for each in details)


@pytest.mark.parametrize("transform", ["modwt", "swt", "dwt"])
def test_lowpass_is_the_first_component(device, transform):
    images = torch.randn(2, 3, 16, 24, device=device).to(memory_format=torch.channels_last)
    mode = "periodization" if transform == "swt" else "constant"
    wanted = ptwt_fast.mra2(
        images, "db2", 2, (2, 3), transform + "2" * (transform != "modwt"), mode
    )
    for wavelet in "db2", filter_bank("db2", device):
        low = ptwt_fast.lowpass(images, wavelet, 2, (2, 3), mode=mode, transform=transform)
        assert_close(low, wanted[0])
        assert low.stride() == images.stride()
    assert torch.equal(ptwt_fast.lowpass(images, "db2", 0, mode=mode, transform=transform), images)


def test_lowpass_with_haar_is_the_blur_of_a_colour_fix(device):
    image = blurred = torch.rand(3, 1, 37, 50, dtype=torch.float64).to(device)
    taps = image.new_tensor([0.25, 0.5, 0.25])
    for step in 1, 2, 4:
        padded = torch.nn.functional.pad(blurred, (step,) * 4, mode="reflect")
        blurred = torch.conv2d(padded, torch.outer(taps, taps)[None, None], dilation=step)
    assert_close(ptwt_fast.lowpass(image, "haar", 3, (-2, -1), mode="reflect"), blurred)
    assert ptwt_fast.lowpass(image.half(), "haar", 3, (-2, -1)).dtype == torch.float16


@pytest.mark.parametrize("transform", ["swt", "modwt", "dwt"])
def test_a_filter_bank_gets_gradients(device, transform):
    data = torch.randn(16, dtype=torch.float64).to(device)
    bank = filter_bank("db2", device, requires_grad=True)
    options = 2, -1, transform, "periodization" if transform == "swt" else "smooth"
    components = ptwt_fast.mra(data, bank, *options)
    assert_close(components, ptwt_fast.mra(data, "db2", *options))
    assert all(grad.any() for grad in torch.autograd.grad(components[1].square().sum(), bank))


@pytest.mark.parametrize("suffix", ["", "2", "n"])
def test_the_inverses_leave_their_arguments_alone(suffix):
    data = np.sin(np.arange(64.0)).reshape(8, 8)
    components = getattr(ptwt_fast, "mra" + suffix)(data, "db2", 1)
    assert_close(getattr(ptwt_fast, "imra" + suffix)(components), data)
    assert_close(components, getattr(pywt, "mra" + suffix)(data, "db2", 1))


def test_sums_of_stacked_absent_and_half_components():
    parts = torch.tensor([[2048.0], [1.0], [1.0]], dtype=torch.float16)
    assert ptwt_fast.imra(parts).item() == 2050
    assert ptwt_fast.imra([None, parts[1], parts[2]]).item() == 2
    assert ptwt_fast.imra2([torch.ones(2, 2), torch.ones(3, 2, 2)]).tolist() == [[4, 4], [4, 4]]


def test_bad_arguments():
    data = torch.ones(6)
    for words, function, *arguments in [
        ("transform must be one of swt, dwt, modwt", ptwt_fast.mra, data, "haar", 1, -1, "swt2"),
        ("mode must be 'periodization'", ptwt_fast.mra, data, "haar", 1, -1, "swt", "zero"),
        ("multiple of 2.level = 4", ptwt_fast.mra, data, "haar", 2),
        ("multiple of 2.level = 2", ptwt_fast.mra, data[1:], "haar"),
        ("must not be empty", ptwt_fast.mra, data[:0], "haar"),
        ("one shape", ptwt_fast.imra, [data, data[1:]]),
        ("not None", ptwt_fast.imra, [None]),
        ("triples", ptwt_fast.imra2, [data, data]),
        ("dicts", ptwt_fast.imran, [data, data]),
    ]:
        with pytest.raises(ValueError, match=words):
            function(*arguments)
