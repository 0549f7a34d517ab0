"""Haar's detail of equal samples is exactly 0, which a fused multiply-add would spoil.

Counts of zeros, signs and entropies depend on it. The shapes lead to each family of CUDA kernels.
"""

from unittest import mock

import numpy as np
import pytest
import pywt
import torch

import ptwt_fast
from ptwt_fast._runtime import NATIVE


@pytest.fixture(params=[torch.float32, torch.float64], ids=str)
def dtype(request):
    return request.param


@pytest.fixture
def on_each_backend(backends_for, device):
    """Returns what a function gives with each instruction set, or with the GPU's kernels."""

    def results(function, *arguments, **keywords):
        for backend in backends_for():
            with mock.patch.dict(NATIVE, {device: backend}), ptwt_fast.backend("native"):
                yield function(*arguments, **keywords)

    return results


def flat(shape, axes, dtype, device):
    """Random values that are constant along the axes."""
    sizes = [1 if axis in axes else size for axis, size in enumerate(shape)]
    return torch.randn(sizes, dtype=dtype).expand(shape).contiguous().to(device)


def test_two_equal_samples(on_each_backend, device, dtype):
    data = torch.tensor([3.3, 3.3], dtype=dtype, device=device)
    for low, high in on_each_backend(ptwt_fast.dwt, data, "haar"):
        assert high.item() == 0
        assert ptwt_fast.idwt(low, low, "haar")[1].item() == 0


@pytest.mark.parametrize("level", [1, 2])
def test_a_photograph_has_the_zeros_of_pywavelets(on_each_backend, device, dtype, level):
    image = torch.tensor(pywt.data.camera(), dtype=dtype)
    expected = np.stack(pywt.dwt2(image.numpy(), "haar")[1]) == 0
    assert dtype != torch.float64 or expected.sum() == 30_517
    for bands in on_each_backend(ptwt_fast.wavedec2, image.to(device), "haar", level=level):
        assert np.array_equal(torch.stack(bands[-1]).cpu() == 0, expected)


# Reflection at an odd end keeps a single level from the cells.
@pytest.mark.parametrize(
    ("shape", "axes", "level", "dtype"),
    [
        pytest.param((3, 6, 8, 40), (1, 2, 3), 1, torch.float32, id="cells"),
        pytest.param((3, 1000), (1,), 3, torch.float32, id="rows"),
        pytest.param((2, 64, 5), (1,), 2, torch.float64, id="rows_with_lanes"),
        pytest.param((70, 16), (1,), 2, torch.float32, id="short_rows"),
        pytest.param((4, 21, 32), (1,), 1, torch.bfloat16, id="columns"),
        pytest.param((2, 72, 80), (1, 2), 2, torch.float32, id="planes"),
        pytest.param((3, 11, 13), (1, 2), 1, torch.float32, id="boxes"),
        pytest.param((2, 71, 81), (1, 2), 1, torch.float64, id="strips"),
    ],
)
def test_decimated(on_each_backend, device, shape, axes, level, dtype):
    data = flat(shape, axes, dtype, device).requires_grad_()
    for low, *details in on_each_backend(ptwt_fast.wavedecn, data, "haar", "reflect", level, axes):
        assert not any(band.any() for each in details for band in each.values())

        # The gradient goes up. Equal bands cancel in every other sample, along each of the axes.
        coarsest = [low, *details[0].values()]
        (signal,) = torch.autograd.grad(coarsest, data, [torch.randn_like(low)] * len(coarsest))
        for axis in axes:
            is_second = torch.arange(shape[axis], device=device) >> (level - 1) & 1 == 1
            assert not signal.movedim(axis, 0)[is_second].any()


@pytest.mark.parametrize(("shape", "axes"), [((3, 64), (1,)), ((2, 16, 24), (1, 2))])
def test_stationary(on_each_backend, device, dtype, shape, axes):
    data = flat(shape, axes, dtype, device)
    for bands in on_each_backend(ptwt_fast.swtn, data, "haar", 2, axes=axes, trim_approx=True):
        assert not any(band.any() for details in bands[1:] for band in details.values())

    # Equal bands cancel in one of the two reconstructions that a level averages.
    spike = torch.zeros_like(data)
    spike[(..., *[4] * len(axes))] = 3.3
    bands = [spike, dict.fromkeys(bands[1], spike)]
    for signal in on_each_backend(ptwt_fast.iswtn, bands, "haar", axes=axes):
        assert torch.equal(signal != 0, spike != 0)


@pytest.mark.parametrize(("shape", "axes"), [((3, 64), (1,)), ((2, 16, 24), (1, 2))])
def test_packets(on_each_backend, device, dtype, shape, axes):
    data = flat(shape, axes, dtype, device)
    for bands in on_each_backend(ptwt_fast.wpdec, data, "haar", level=2, axes=axes):
        assert bands.count_nonzero() == data.numel() // 4 ** len(axes)
    equal_bands = torch.randn_like(bands[:, :1]).expand_as(bands).contiguous()
    for signal in on_each_backend(ptwt_fast.wprec, equal_bands, "haar", axes=axes):
        assert signal.count_nonzero() == data.numel() // 4 ** len(axes)


def test_the_features_of_a_dead_channel(on_each_backend, device, dtype):
    data = flat((3, 256), (1,), dtype, device)
    keywords = {"level": 3, "stats": ["energy", "entropy"]}
    for table in on_each_backend(ptwt_fast.features, data, "haar", **keywords):
        assert not table[:, 1:].any()


def test_shrink_leaves_a_flat_signal_flat(on_each_backend, device, dtype):
    data = flat((3, 256), (1,), dtype, device)
    for result in on_each_backend(ptwt_fast.shrink, data, "haar", 0.0, level=3):
        assert torch.equal(result, result[:, :1].expand_as(result))
