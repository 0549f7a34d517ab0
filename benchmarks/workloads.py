"""The wavelet parts of published networks, beside the same steps written by hand in torch."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ptwt_fast import nn

from . import denoising, stationary
from .jobs import Job

WTCONV_LEVELS = 5
_PYRAMID = nn.WaveletPyramid(level=WTCONV_LEVELS, mode="zero", bands=("aa", "da", "ad", "dd"))
_COLLAPSE = nn.WaveletCollapse(level=WTCONV_LEVELS, mode="zero", bands=("aa", "da", "ad", "dd"))
_COSMOS_DOWN = nn.WaveletDown(ndim=3, level=2, layout="band", gain=8**-0.5)


def _wtconv_tensors(device: str) -> list[Tensor]:
    scales = [torch.rand(4 * 96, 1, 1, device=device) for _ in range(WTCONV_LEVELS)]
    return [torch.randn(64, 96, 56, 56, device=device), *scales]


def _wtconv(images: Tensor, *scales: Tensor) -> Any:
    levels = [bands * scale for bands, scale in zip(_PYRAMID(images), scales, strict=True)]
    return _COLLAPSE(levels, images.shape[2:])


@functools.cache
def _haar_filters(channels: int, device: torch.device, dtype: torch.dtype) -> Tensor:
    """The low-pass and the high-pass filter of each channel."""
    pair = torch.tensor([[1, 1], [1, -1]], device=device, dtype=dtype) * math.sqrt(0.5)
    return pair.expand(channels, 2, 2).contiguous()


@functools.cache
def _wtconv_filters(channels: int, device: torch.device) -> Tensor:
    pair = _haar_filters(channels, device, torch.float32)
    return torch.einsum("cyi,cxj->cxyij", pair, pair).reshape(4 * channels, 1, 2, 2)


def _down_by_hand(images: Tensor) -> Tensor:
    _, channels, height, width = images.shape
    if height % 2 or width % 2:
        images = functional.pad(images, (0, width % 2, 0, height % 2))
    filters = _wtconv_filters(channels, images.device)
    return functional.conv2d(images, filters, stride=2, groups=channels)


def _up_by_hand(bands: Tensor, shape: Sequence[int]) -> Tensor:
    channels = bands.shape[1] // 4
    filters = _wtconv_filters(channels, bands.device)
    images = functional.conv_transpose2d(bands, filters, stride=2, groups=channels)
    return images[..., : shape[0], : shape[1]]


def _wtconv_by_hand(low: Tensor, *scales: Tensor) -> Tensor:
    """Scales the bands of each level, and adds each coarser result to the next approximation."""
    levels = []
    for scale in scales:
        bands = _down_by_hand(low)
        levels.append((bands * scale, low.shape[2:]))
        low = bands[:, ::4]
    restored = _up_by_hand(*levels.pop())
    for bands, shape in reversed(levels):
        bands[:, ::4].add_(restored)
        restored = _up_by_hand(bands, shape)
    return restored


def _cosmos_by_hand(video: Tensor) -> Tensor:
    """One grouped convolution for each band of each axis."""
    for _ in range(2):
        channels, bands = video.shape[1], [video]
        pair = _haar_filters(channels, video.device, video.dtype)
        for stride in (2, 1, 1), (1, 2, 1), (1, 1, 2):
            filters = [taps.reshape(channels, 1, *stride) for taps in pair.unbind(1)]
            bands = [
                functional.conv3d(band, taps, stride=stride, groups=channels)
                for band in bands
                for taps in filters
            ]
        video = torch.cat(bands, 1) / math.sqrt(8)
    return video


WORKLOADS = [
    Job(
        "wtconv",
        "WTConv's cascade: 64x96x56x56, Haar, 5 levels down and up, a scale on each level's bands",
        _wtconv_tensors,
        _wtconv,
        _wtconv_by_hand,
    ),
    Job(
        "cosmos",
        "Cosmos' patcher: 1x3x20x512x512 bfloat16, 2 levels in its order and gain",
        lambda device: [torch.randn(1, 3, 20, 512, 512, dtype=torch.bfloat16, device=device)],
        _COSMOS_DOWN,
        _cosmos_by_hand,
        error_growth=1,
    ),
    *stationary.WORKLOADS,
    *denoising.WORKLOADS,
]
