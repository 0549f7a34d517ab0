"""The code of docs/recipes.md against each network's own formula, written here in plain torch."""

import itertools
import math
from types import SimpleNamespace

import pytest
import pywt
import torch
from torch.nn import functional

from ..support.oracle import assert_close
from ..test_docs import BLOCK, ROOT


@pytest.fixture(scope="module")
def recipes():
    names = {}
    for block in BLOCK.finditer((ROOT / "docs" / "recipes.md").read_text()):
        exec(block[2], names)
    return SimpleNamespace(**names)


def randn(*shape):
    return torch.randn(shape, dtype=torch.float64, requires_grad=True)


def assert_same(found, expected, *leaves):
    """Both the values and the gradients."""
    probe = torch.randn_like(expected)
    assert_close(*[[each, *torch.autograd.grad(each, leaves, probe)] for each in (found, expected)])


def halves(tensor, axis):
    """The sums and the differences of neighbours, at Haar's scale. An odd axis is reflected."""
    tensor = tensor.movedim(axis, 0)
    tensor = torch.cat([tensor, tensor[-2:-1]]) if len(tensor) % 2 else tensor
    first, second = tensor[::2].movedim(0, axis), tensor[1::2].movedim(0, axis)
    return (first + second) / math.sqrt(2), (first - second) / math.sqrt(2)


def split(tensor, axes):
    """All bands of one level. The first of ``axes`` changes slowest."""
    bands = [tensor]
    for axis in axes:
        bands = [half for band in bands for half in halves(band, axis)]
    return bands


def test_wtconv(recipes):
    # The layer's four kernels, for a depthwise convolution of stride 2 and for its transpose.
    kernels = [[[1, 1], [1, 1]], [[1, 1], [-1, -1]], [[1, -1], [1, -1]], [[1, -1], [-1, 1]]]
    weight = torch.tensor(kernels * 3, dtype=torch.float64).unsqueeze(1) / 2
    filters = [torch.nn.Conv2d(12, 12, 3, padding=1, groups=12).double() for _ in range(3)]
    images = randn(2, 3, 14, 11)

    low, levels = images, []
    for convolve in filters:
        height, width = low.shape[2:]
        even = functional.pad(low, (0, width % 2, 0, height % 2))
        bands = functional.conv2d(even, weight, stride=2, groups=3)
        levels.append((convolve(bands).unflatten(1, (3, 4)), height, width))
        low = bands.unflatten(1, (3, 4))[:, :, 0]
    result = 0
    for bands, height, width in reversed(levels):
        joined = torch.stack([bands[:, :, 0] + result, *bands.unbind(2)[1:]], 2).flatten(1, 2)
        result = functional.conv_transpose2d(joined, weight, stride=2, groups=3)
        result = result[..., :height, :width]
    assert_same(recipes.wtconv(images, filters), result, images, *[f.weight for f in filters])


def test_mwcnn(recipes):
    images = randn(2, 3, 6, 8)
    top_left, bottom_left, top_right, bottom_right = (
        images[..., row::2, column::2] / 2 for column in (0, 1) for row in (0, 1)
    )
    expected = [
        top_left + bottom_left + top_right + bottom_right,
        (top_right + bottom_right) - (top_left + bottom_left),
        (bottom_left + bottom_right) - (top_left + top_right),
        (top_left + bottom_right) - (bottom_left + top_right),
    ]
    assert_close(recipes.mwcnn_up(torch.cat(expected, 1)), images)
    assert_same(recipes.mwcnn_down(images), torch.cat(expected, 1), images)


def test_wavediff(recipes):
    # The matrices of the two filters multiply the image from both sides.
    images = randn(2, 3, 8, 8)
    low, high = (
        torch.block_diag(*[torch.tensor([taps], dtype=torch.float64)] * 4) / math.sqrt(2)
        for taps in ([1, 1], [1, -1])
    )
    bands = [left @ images @ right.T for left, right in itertools.product([low, high], repeat=2)]
    assert_close(recipes.wavediff_up(torch.cat(bands, 1) / 2), images)
    assert_same(recipes.wavediff_down(images), torch.cat(bands, 1) / 2, images)


@pytest.mark.parametrize("width", [8, 13])
def test_cosmos(recipes, width):
    video, images = randn(2, 3, 8, 4, width), randn(2, 3, 8, width)
    of_video, of_images = video, images
    for _ in range(2):
        of_video = torch.cat(split(of_video, (2, 3, 4)), 1) / math.sqrt(8)
        of_images = torch.cat(split(of_images, (3, 2)), 1) / 2
    assert_close(recipes.cosmos_up(of_video)[..., :width], video)
    assert_same(recipes.cosmos_down(video), of_video, video)
    assert_same(recipes.cosmos_image_down(images), of_images, images)


def test_the_frechet_wavelet_distance(recipes):
    images = randn(3, 2, 16, 13)
    tree = pywt.WaveletPacket2D(images.detach().numpy(), "haar", "reflect", 3)
    paths = ["".join(path) for path in itertools.product("ahvd", repeat=3)]
    expected = torch.stack([torch.from_numpy(tree[path].data) for path in paths], 1)
    assert_close(recipes.fwd_packets(images, 3), expected.flatten(2))


def wrapped_filter(signal, taps, step, before):
    """Correlates each channel with its taps, ``step`` apart, from ``before`` taps earlier on."""
    shifted = [signal.roll((before - i) * step, -1) for i in range(taps.shape[-1])]
    return sum(tap * each for tap, each in zip(taps.unbind(-1), shifted, strict=True))


@pytest.mark.parametrize("length", [2, 4])
def test_simpletm(recipes, length):
    tokens, h0, h1 = randn(2, 3, 16), randn(3, 1, length), randn(3, 1, length)
    low, details = tokens, []
    for step in 1, 2, 4:
        low, high = (wrapped_filter(low, taps, step, length // 2 - 1) for taps in (h0, h1))
        details.insert(0, high)
    expected = torch.stack([low, *details], -2)
    assert_same(recipes.simpletm_down(tokens, h0, h1, 3), expected, tokens, h0, h1)

    bands = randn(2, 3, 4, 16)
    low, *details = bands.unbind(2)
    for step, high in zip((4, 2, 1), details, strict=True):
        low = (
            sum(wrapped_filter(b, taps, step, length // 2) for b, taps in [(low, h0), (high, h1)])
            / 2
        )
    assert_same(recipes.simpletm_up(bands, h0, h1), low, bands, h0, h1)


def test_the_loss_for_diffusion_models(recipes):
    prediction, target = randn(2, 4, 13, 19), randn(2, 4, 13, 19)
    filters = torch.tensor(pywt.Wavelet("db4").filter_bank[:2], dtype=torch.float64).flip(-1)
    low, expected = prediction - target, 0
    for step in 1, 2, 4:
        rows = [wrapped_filter(low, taps, step, 3).mT for taps in filters]
        low, *details = (wrapped_filter(row, taps, step, 3).mT for row in rows for taps in filters)
        for weight, band in zip((0.01, 0.01, 0.05), details, strict=True):
            expected = expected + weight * band.square().mean()
    expected = expected + 0.1 * low.square().mean()
    assert_same(recipes.diffusion_loss(prediction, target), expected, prediction)
