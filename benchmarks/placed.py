"""Jobs whose bands end up within one tensor, or within the stacks of pytorch_wavelets."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

import ptwt_fast
from ptwt_fast.compat import pytorch_wavelets

from .jobs import Job
from .libraries import import_pytorch_wavelets

WAVELET, LEVELS, SIZE = "db4", 3, 512


def _random(*shape: int) -> Callable[[str], list[Tensor]]:
    return lambda device: [torch.randn(shape, device=device)]


def _separable(images: Tensor) -> Any:
    return ptwt_fast.fswavedecn(images, WAVELET, levels=LEVELS, axes=(-2, -1)).coeffs


def _separable_in_ptwt(images: Tensor) -> Tensor:
    import ptwt

    for axis in -2, -1:
        bands = ptwt.wavedec(images, WAVELET, mode="symmetric", level=LEVELS, axis=axis)
        images = torch.cat(bands, axis)
    return images


def _vector_in_ptwt(images: Tensor) -> Tensor:
    import ptwt

    low, *levels = ptwt.wavedec2(images, WAVELET, mode="symmetric", level=LEVELS)
    bands = [low, *(band for high_y, high_x, both in levels for band in (high_x, high_y, both))]
    return torch.cat([band.flatten(1) for band in bands], 1)


def _nested(images: Tensor) -> Any:
    coeffs = ptwt_fast.wavedec2(images, WAVELET, "periodization", LEVELS)
    return ptwt_fast.coeffs_to_array(coeffs, axes=(-2, -1))[0]


def _nested_in_ptwt(images: Tensor, levels: int = LEVELS) -> Tensor:
    """ptwt lacks periodization. Its bands are the start of the periodic ones of a shifted image."""
    import ptwt

    if levels == 0:
        return images
    shift, half = 1 - ptwt_fast.Wavelet(WAVELET).dec_len // 2, images.shape[-1] // 2
    low, details = ptwt.wavedec2(
        images.roll((shift, shift), (-2, -1)), WAVELET, mode="periodic", level=1
    )
    low, high_y, high_x, both = (band[..., :half, :half] for band in (low, *details))
    rows = [_nested_in_ptwt(low, levels - 1), high_x], [high_y, both]
    return torch.cat([torch.cat(row, -1) for row in rows], -2)


def _jobs(batch: int, channels: int) -> list[Job]:
    images, planes = f"{batch}x{channels}x{SIZE}x{SIZE}", f"{batch * channels}x{SIZE}x{SIZE}"
    cascade = f"{WAVELET}, {LEVELS} levels"
    return [
        Job(
            "separable-2d",
            f"`fswavedecn`, {images}, {cascade}",
            _random(batch, channels, SIZE, SIZE),
            _separable,
            _separable_in_ptwt,
            is_linear=True,
        ),
        Job(
            "operator-2d",
            f"`WaveletOperator`, {planes}, {cascade}",
            _random(batch * channels, SIZE, SIZE),
            ptwt_fast.WaveletOperator((SIZE, SIZE), WAVELET, level=LEVELS),
            _vector_in_ptwt,
            is_linear=True,
        ),
        Job(
            "mallat-array",
            f"`coeffs_to_array` of `wavedec2`, {images}, {cascade}, periodization",
            _random(batch, channels, SIZE, SIZE),
            _nested,
            _nested_in_ptwt,
            is_linear=True,
        ),
    ]


@functools.cache
def _module(is_original: bool, device: torch.device) -> Any:
    library = import_pytorch_wavelets() if is_original else pytorch_wavelets
    return library.DWTForward(1, "db2", "zero").to(device)


JOBS = _jobs(64, 3)
CPU_JOBS = _jobs(4, 4)
SMALL_JOBS = [
    Job(
        "stacked-small-call",
        "`DWTForward`, 8x3x64x64, db2, zero",
        _random(8, 3, 64, 64),
        lambda x: _module(False, x.device)(x),
        lambda x: _module(True, x.device)(x),
    ),
]
