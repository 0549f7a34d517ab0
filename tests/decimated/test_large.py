"""Batches beyond a two-dimensional grid, and tensors beyond 32-bit indices."""

import types

import pytest
import torch
from torch.utils._pytree import tree_map

import ptwt_fast
from ptwt_fast import _native
from ptwt_fast._arguments.modes import ZERO
from ptwt_fast._cascade.cascade import Cascade
from ptwt_fast._cascade.native import prepare_cascade
from ptwt_fast._runtime.plans import Request
from ptwt_fast._runtime.strides import dense_layout

from .. import emulation
from ..support.oracle import TOLERANCE, assert_close, pywavelets

pytestmark = pytest.mark.filterwarnings("ignore:Level value")


def assert_close_everywhere(actual, expected):
    """As assert_close, but on the device and without a temporary as large as the tensors."""
    assert actual.shape == expected.shape
    pieces = zip(*(each.detach().view(-1).split(2**26) for each in (actual, expected)), strict=True)
    errors, sizes = zip(*[((a - b).abs().max(), b.abs().max()) for a, b in pieces], strict=True)
    assert torch.stack(errors).max() <= TOLERANCE[actual.dtype] * torch.stack(sizes).max()


def check_round_trip(data, wavelet, mode, level, count, check_bands):
    """Runs all four maps over the last ``count`` axes, and compares every sample."""
    axes = tuple(range(-count, 0))
    bands = ptwt_fast.wavedecn(data.requires_grad_(), wavelet, mode, level, axes)
    check_bands(bands)
    restored = ptwt_fast.waverecn(bands, wavelet, mode, axes, shape=data.shape[-count:])
    del bands
    assert_close_everywhere(restored, data)

    # The transpose of the identity is the identity. With the old sign, memory that was freed above
    # and is now left unwritten could pass for the answer.
    probe = data.detach().neg_()
    assert_close_everywhere(torch.autograd.grad(restored, data, probe)[0], probe)


def check_batch(data, wavelet, mode, level):
    """The bands of the items at both ends and around each power of two are PyWavelets'."""
    size, count = len(data), data.ndim - 1
    per_item = data[0].numel()
    middles = [2**bit // unit for bit in range(1, 33) for unit in (1, per_item)]
    items = {0, size - 2, size - 1, *(each + step for each in middles for step in (-1, 0, 1))}
    items = sorted(item for item in items if 0 <= item < size)

    def chosen(tensor):
        return torch.stack([tensor.detach()[item] for item in items])

    def check_bands(bands):
        expected = pywavelets("wavedecn", chosen(data), wavelet, mode, level, range(-count, 0))
        assert_close(tree_map(chosen, bands), expected)

    check_round_trip(data, wavelet, mode, level, count, check_bands)


def check_row(row, wavelet, mode, level, starts):
    """The bands of a window at each start, and of one at the very end, are PyWavelets'."""
    window, margin = 4096, ptwt_fast.Wavelet(wavelet).dec_len

    def check_bands(bands):
        bands = [bands[0], *(details["d"] for details in bands[1:])]
        for start in [*starts, (len(row) - window // 2) >> level << level]:
            expected = pywavelets("wavedec", row[start : start + window], wavelet, mode, level)
            for band, wanted, depth in zip(
                bands, expected, [level, *range(level, 0, -1)], strict=True
            ):
                # Where the window was cut from the row, it has a boundary that the row lacks.
                inside = slice(margin if start else 0, -margin if start in starts else None)
                stop = (start >> depth) + len(wanted) if start in starts else None
                assert_close(band[start >> depth : stop][inside], wanted[inside])

    check_round_trip(row, wavelet, mode, level, 1, check_bands)


@pytest.mark.parametrize(
    ("shape", "wavelet", "mode", "level"),
    [
        ((65536, 32), "db4", "reflect", 4),
        ((3_000_001, 9), "haar", "symmetric", 1),
        ((70001, 17, 20), "db2", "symmetric", 2),
        ((70001, 16, 16), "haar", "periodization", 2),
        ((66001, 6, 7, 9), "db2", "reflect", 2),
        ((66001, 4, 6, 8), "haar", "zero", 1),
    ],
    ids=str,
)
def test_a_batch_above_65535(cuda, shape, wavelet, mode, level):
    check_batch(torch.randn(shape, device=cuda), wavelet, mode, level)


@pytest.mark.parametrize(
    ("shape", "wavelet", "mode", "level"),
    [
        ((2**21 + 77, 1024), "db4", "symmetric", 3),
        ((2**15 + 77, 256, 256), "db2", "reflect", 2),
        ((2**17 + 77, 128, 128), "haar", "periodization", 1),
        ((2**13 + 77, 64, 64, 64), "db2", "periodization", 1),
    ],
    ids=["rows", "images", "haar-images", "volumes"],
)
def test_a_batch_of_more_than_2_to_the_31_elements(spacious_cuda, shape, wavelet, mode, level):
    data = torch.randn(shape, dtype=torch.float16, device=spacious_cuda)
    assert data.numel() > 2**31
    check_batch(data, wavelet, mode, level)


def test_one_row_of_more_than_2_to_the_31_samples(spacious_cuda):
    row = torch.randn(2**31 + 10001, dtype=torch.float16, device=spacious_cuda)
    check_row(row, "db4", "symmetric", 3, starts=[0, 2**30 - 2048, 2**31 - 2048])


@pytest.mark.parametrize(
    ("shape", "axes", "wavelet", "level"),
    [
        ((5, 14, 15), (1, 2), "haar", 1),
        ((3, 14, 40), (1,), "haar", 1),
        ((5, 300), (1,), "db4", 2),
        ((70, 30), (1,), "db4", 2),
        ((3, 60, 50), (1,), "db4", 1),
        ((3, 14, 15), (1, 2), "db4", 2),
        ((3, 90, 100), (1, 2), "db4", 3),
    ],
    ids=["cells", "cells-with-lanes", "rows", "short-rows", "columns", "boxes", "strips"],
)
def test_elements_more_than_2_to_the_32_apart(spacious_cuda, shape, axes, wavelet, level):
    memory = torch.empty(2**32 + 2**27, dtype=torch.float16, device=spacious_cuda)

    def spread(tensor, axis):
        strides = list(tensor.stride())
        strides[axis] = 2**32 // (tensor.shape[axis] - 1) + tensor.numel()
        return memory.as_strided(tensor.shape, strides).copy_(tensor)

    data = torch.randn(shape, dtype=torch.float16, device=spacious_cuda)
    expected = pywavelets("wavedecn", data, wavelet, "symmetric", level, axes)
    for axis in range(data.ndim):
        bands = ptwt_fast.wavedecn(spread(data, axis), wavelet, "symmetric", level, axes)
        assert_close(bands, expected)
        bands[0] = spread(bands[0], axis)
        lengths = [shape[each] for each in axes]
        restored = ptwt_fast.waverecn(bands, wavelet, axes=axes, shape=lengths)
        assert_close_everywhere(restored, data)


@pytest.mark.parametrize(
    ("shape", "launches"), [((3, 2**20, 2048), 1), ((80, 2**15, 2048), 1), ((2**27, 64, 1), 4)]
)
def test_two_taps_beyond_32_bit_offsets_keep_their_lanes_together(shape, launches):
    limits = _native.Device(emulation.stub_driver(), emulation.IDLE).limits
    backend = types.SimpleNamespace(
        plan=lambda planners, _, problem: planners.cuda(problem, limits)
    )
    request = Request(0, torch.bfloat16, torch.contiguous_format, True, [dense_layout(shape)])
    cascade = Cascade((1,), (ZERO,), (2,), ((0.5, 0.5, 0.5, -0.5),), 1)
    plan = prepare_cascade(backend, request, True, shape, cascade).plan
    assert [each.kernel.startswith("ptwt::cells") for each in plan.launches] == [True] * launches
