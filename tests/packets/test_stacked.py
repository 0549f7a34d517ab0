"""wpdec and wprec."""

import itertools

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast

from ..support.oracle import MODES, assert_close, filter_bank, magnitude
from .oracle import stacked_packets

ORDERS = ["natural", "freq"]


@pytest.mark.parametrize(
    ("shape", "axes", "wavelet", "level"),
    [
        ((3, 37), (-1,), "db3", 3),
        ((2, 9, 3, 10), (3, 1), ("db2", "haar"), 2),
        ((5, 4, 6), (0, 1, 2), "haar", 2),
    ],
)
def test_bands_equal_those_of_pywavelets_and_invert(shape, axes, wavelet, level):
    signal = torch.randn(shape, dtype=torch.float64)
    places = itertools.cycle([None, *range(-1, len(shape))])
    for (mode, order), band_axis in zip(itertools.product(MODES, ORDERS), places, strict=False):
        options = {"order": order, "band_axis": band_axis}
        bands = ptwt_fast.wpdec(signal, wavelet, mode, level, axes, **options)
        assert bands.is_contiguous()
        assert_close(bands, stacked_packets(signal, wavelet, mode, level, axes, **options))
        sizes = [shape[axis] for axis in axes]
        restored = ptwt_fast.wprec(bands, wavelet, mode, axes, shape=sizes, **options)
        assert_close(restored, signal, scale=magnitude(bands))


def test_level_1_is_the_stacked_dwt(device):
    images = torch.randn(2, 3, 8, 10, device=device)
    bands = list(ptwt_fast.dwtn(images, "haar", axes=(-2, -1)).values())
    assert_close(ptwt_fast.wpdec(images, "haar", axes=(-2, -1)), torch.stack(bands, 2))
    assert_close(ptwt_fast.wpdec(images, "haar", axes=(2, 3), band_axis=1), torch.stack(bands, 1))


def test_frequency_order_is_the_grid_of_pywavelets():
    image = np.random.default_rng(0).standard_normal((8, 8))
    grid = pywt.WaveletPacket2D(image, "db2", "symmetric", 2).get_level(2, "freq")
    expected = np.array([[node.data for node in row] for row in grid])
    bands = ptwt_fast.wpdec(image, "db2", level=2, axes=None, order="freq")
    assert_close(bands.reshape(4, 4, 4, 4), expected)


@pytest.mark.parametrize("backend", ["auto", "reference"])
def test_numpy_arrays_of_any_layout(backend):
    data = np.random.default_rng(0).standard_normal((3, 40))[::-1, ::-2]
    data.flags.writeable = False
    with ptwt_fast.backend(backend):
        bands = ptwt_fast.wpdec(data, "db2", level=2, order="freq")
        assert_close(bands, stacked_packets(data, "db2", "symmetric", 2, (1,), "freq"))
        reversed_bands = bands[:, ::-1].copy()[:, ::-1]
        assert_close(ptwt_fast.wprec(reversed_bands, "db2", order="freq", shape=20), data)
        assert ptwt_fast.wpdec([1, 2, 3], "haar").dtype == np.float64


@pytest.mark.parametrize("as_kind", [torch.tensor, np.array])
def test_level_0_is_a_copy_and_none_the_deepest(as_kind):
    signal = as_kind([[1.0] * 13] * 2)
    bands = ptwt_fast.wpdec(signal, "db2", level=0)
    restored = ptwt_fast.wprec(bands, "db2")
    bands *= 0
    assert (bands.shape, signal.sum(), restored.sum()) == ((2, 1, 13), 26, 26)
    assert ptwt_fast.wpdec(signal, "db2", level=None).shape == (2, 4, 5)


def test_without_a_shape_the_signal_is_the_longest():
    signal = torch.randn(2048, dtype=torch.float64)
    restored = ptwt_fast.wprec(ptwt_fast.wpdec(signal, "db4", level=4), "db4")
    assert restored.shape == (2054,)
    assert_close(restored[:2048], signal)


@pytest.mark.parametrize("band_axis", [1, 2])
@pytest.mark.parametrize(
    ("backend", "place"), [("auto", "cpu"), ("reference", "cpu"), ("auto", "meta")]
)
def test_channels_last_stays(band_axis, backend, place):
    images = torch.randn(2, 3, 8, 12, device=place).to(memory_format=torch.channels_last)
    options = {"axes": (2, 3), "band_axis": band_axis}
    with ptwt_fast.backend(backend):
        bands = ptwt_fast.wpdec(images, "haar", level=2, **options)
        restored = ptwt_fast.wprec(bands, "haar", **options)
    assert bands.view(2, 48, 2, 3).is_contiguous(memory_format=torch.channels_last)
    assert restored.stride() == images.stride()
    if place == "cpu":
        assert_close(bands, stacked_packets(images, "haar", "symmetric", 2, **options))
        assert_close(restored, images)


@pytest.mark.parametrize("requires_grad", [False, True])
def test_each_channel_may_have_its_own_filters(requires_grad):
    names, options = ["db2", "bior3.1"], {"axes": (2, 3), "order": "freq", "band_axis": 1}
    banks = zip(*[filter_bank(name) for name in names], strict=True)
    bank = ptwt_fast.FilterBank(*[torch.stack(f).requires_grad_(requires_grad) for f in banks])
    images = torch.randn(3, 2, 7, 9, dtype=torch.float64)
    bands = ptwt_fast.wpdec(images, bank, level=2, **options)
    for channel, name in enumerate(names):
        expected = stacked_packets(images, name, "symmetric", 2, **options)
        assert_close(bands[:, :, channel], expected[:, :, channel])
    assert_close(ptwt_fast.wprec(bands, bank, shape=(7, 9), **options), images, scale=100)

    def synthesis(*filters):
        return ptwt_fast.wprec(bands.detach(), ptwt_fast.FilterBank(*filters), **options)

    assert not requires_grad or torch.autograd.gradcheck(synthesis, (*bank,), fast_mode=True)


def test_autograd_keeps_nothing():
    signal, kept = torch.randn(2, 64, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(kept.append, lambda x: x):
        assert ptwt_fast.wprec(ptwt_fast.wpdec(signal, "db2", level=3), "db2").requires_grad
    assert kept == []


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning")
def test_a_trace_follows_the_shape():
    def round_trip(signal):
        return ptwt_fast.wprec(ptwt_fast.wpdec(signal, "haar", level=2), "haar", shape=signal.shape)

    signal = torch.randn(10)
    assert_close(torch.jit.trace(round_trip, torch.randn(11))(signal), signal)


@pytest.mark.parametrize("data", [np.ones(64), torch.ones(64), torch.ones(64, device="meta")])
def test_packets_that_cannot_exist_are_refused_with_their_size(data):
    with pytest.raises(ValueError, match=r"level 40 asks for 2\^40 bands.* (28|56)\.0 TiB"):
        ptwt_fast.wpdec(data, "db4", level=40)
    with pytest.raises(ValueError, match=r"2\^128 bands.* at least 2\^13\d bytes"):
        ptwt_fast.wpdec(data.reshape(8, 8), "db4", level=64, axes=None)


@pytest.mark.parametrize(
    ("name", "shape", "options", "error", "message"),
    [
        ("wpdec", (8,), {"order": "gray"}, ValueError, "order must be one of .* got 'gray'"),
        ("wpdec", (8,), {"band_axis": 2}, IndexError, "band_axis 2 is out of range"),
        ("wpdec", (8,), {"band_axis": 0.0}, TypeError, "band_axis must be an integer"),
        ("wpdec", (8,), {"level": -1}, ValueError, "level must be between"),
        ("wpdec", (3, 0), {}, ValueError, "must not be empty"),
        ("wprec", (8,), {}, ValueError, "must have an axis of bands"),
        ("wprec", (3, 8), {}, ValueError, "a power of 2 bands along band_axis"),
        ("wprec", (0, 8), {}, ValueError, "a power of 2 bands along band_axis"),
        ("wprec", (8, 5, 5), {"axes": None}, ValueError, "a power of 4 bands along band_axis"),
        ("wprec", (4, 8), {"axes": 1}, IndexError, "axes must be axes of the signal, which has 1"),
        ("wprec", (4, 1), {}, ValueError, "at least 2 coefficients"),
        ("wprec", (4, 8), {"shape": [27]}, ValueError, r"from \(23,\) to \(26,\); got \(27,\)"),
        ("wprec", (4, 8), {"shape": [4, 26]}, ValueError, "one size per transformed axis"),
    ],
)
def test_bad_input(name, shape, options, error, message):
    with pytest.raises(error, match=message):
        getattr(ptwt_fast, name)(torch.ones(shape), "db2", **options)


@pytest.mark.parametrize("length", [9, 10, 11, 12, 17])
@pytest.mark.parametrize("level", [2, 3])
def test_deep_periodization_requires_the_shape(length, level):
    signal, arguments = np.random.default_rng(length).normal(size=length), ("db2", "periodization")
    bands = ptwt_fast.wpdec(signal, *arguments, level)
    for inverse in (
        lambda **options: ptwt_fast.wprec(bands, *arguments, **options),
        lambda **options: ptwt_fast.nn.IWPT(*arguments, **options)(bands),
        lambda **options: ptwt_fast.nn.IWPT(*arguments)(bands, **options),
    ):
        with pytest.raises(ValueError, match="shape is needed"):
            inverse()
        assert_close(inverse(shape=np.int64(length)), signal)

    def filled(data):
        tree = ptwt_fast.WaveletPacket(data, *arguments, level)
        for node in ptwt_fast.WaveletPacket(signal, *arguments, level).get_level(level):
            tree[node.path] = node.data
        return tree

    theirs = pywt.WaveletPacket(None, *arguments, level)
    for node in filled(None).get_level(level):
        theirs[node.path] = node.data
    assert_close(filled(None).reconstruct(), theirs.reconstruct())
    assert_close(filled(np.zeros(length)).reconstruct(), signal)


@pytest.mark.parametrize(("wavelet", "level"), [("haar", 3), ("db4", 1)])
def test_periodization_needs_no_shape_where_the_bands_decide_the_start(wavelet, level):
    for length in range(9, 17):
        signal = np.random.default_rng(length).normal(size=length)
        bands = ptwt_fast.wpdec(signal, wavelet, "periodization", level)
        assert_close(ptwt_fast.wprec(bands, wavelet, "periodization")[:length], signal)


def test_the_level_catches_bands_that_were_flattened_with_channels():
    images, axes = torch.randn(2, 64, 16, 16), (-2, -1)
    bands = ptwt_fast.wpdec(images, "haar", axes=axes)
    for inverse in (
        lambda bands: ptwt_fast.wprec(bands, "haar", axes=axes, level=1),
        ptwt_fast.nn.IWPT("haar", axes=axes, level=1),
    ):
        assert_close(inverse(bands), images)
        with pytest.raises(ValueError, match=r"4 bands .* for level 1, got 256 .* unflatten"):
            inverse(bands.flatten(1, 2))


def test_schemas_stay_as_saved_programs_know_them():
    shared = (
        "Tensor[] tap_tensors, int[] axes, int[] modes, int[] filter_lengths, float[] taps, "
        "int levels, int band_axis, str order, str backend) -> Tensor"
    )
    for name, own in ("wp_down", "Tensor signal"), ("wp_up", "Tensor bands, SymInt[] lengths"):
        found = getattr(torch.ops.ptwt_fast, name).default._schema
        assert str(found) == f"ptwt_fast::{name}({own}, {shared}"


@pytest.mark.parametrize(
    ("length", "levels", "band_axis", "order"),
    [(9, 2, 0, "freq"), (8, 3, 0, "freq"), (8, 2, 2, "freq"), (8, 2, -1, "freq"), (8, 2, 0, "")],
)
def test_the_operators_check_what_saved_programs_pass(length, levels, band_axis, order):
    def up(length, *rest):
        cascade = [0], [0], [2], [1.0] * 4
        return torch.ops.ptwt_fast.wp_up(torch.ones(4, 2), [length], [], *cascade, *rest, "auto")

    assert up(8, 2, 0, "freq").shape == (8,)
    with pytest.raises(
        ValueError, match=r"bands must have the shapes|are not the packets|order must"
    ):
        up(length, levels, band_axis, order)
