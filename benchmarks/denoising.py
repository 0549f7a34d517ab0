"""shrink, denoise and the wavelet loss, beside the same jobs written with ptwt and torch."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import pywt
import torch
from torch import Tensor
from torch.nn import functional

import ptwt_fast

from .jobs import Function, Job

WAVELET = "db4"
THRESHOLD = 0.5
# The weight of the approximation, and for each level those of (cH, cV, cD).
BAND_WEIGHTS = [0.1, *[(0.01, 0.01, 0.05)] * 3]
ISTA_STEPS = 10


def _random(*shapes: Sequence[int], dtype: torch.dtype = torch.float32) -> Callable[[str], Any]:
    return lambda device: [torch.randn(shape, dtype=dtype, device=device) for shape in shapes]


def _axes(count: int) -> tuple[int, ...]:
    return tuple(range(-count, 0))


def _name(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


# What a user of ptwt writes. Its three transforms keep the details of a level in three ways.


def _ptwt_bands(signal: Tensor, count: int, level: int, mode: str = "symmetric") -> list[Any]:
    name = "wavedec" + str(count) * (count > 1)
    return list(
        getattr(importlib.import_module("ptwt"), name)(signal, WAVELET, mode=mode, level=level)
    )


def _details(level: Any) -> list[Tensor]:
    return (
        [level]
        if isinstance(level, Tensor)
        else list(level.values() if isinstance(level, dict) else level)
    )


def _ptwt_restored(bands: list[Any], rule: Function, signal: Tensor, count: int) -> Tensor:
    def changed(level: Any) -> Any:
        if isinstance(level, dict):
            return {key: rule(band) for key, band in level.items()}
        return rule(level) if isinstance(level, Tensor) else tuple(map(rule, level))

    inverse = getattr(importlib.import_module("ptwt"), "waverec" + str(count) * (count > 1))
    restored = inverse((bands[0], *map(changed, bands[1:])), WAVELET)
    return restored[tuple(map(slice, signal.shape))]


def _ptwt_shrink(signal: Tensor, count: int, level: int) -> Tensor:
    bands = _ptwt_bands(signal, count, level)
    return _ptwt_restored(bands, lambda band: functional.softshrink(band, THRESHOLD), signal, count)


def _ptwt_complex_shrink(images: Tensor, threshold: Any, level: int, mode: str) -> Tensor:
    """ptwt takes no complex numbers, so the two parts become a batch."""

    def rule(band: Tensor) -> Tensor:
        return band * (1 - threshold / band.square().sum(0).clamp(min=1e-30).sqrt()).relu()

    parts = torch.stack([images.real, images.imag])
    return torch.complex(*_ptwt_restored(_ptwt_bands(parts, 2, level, mode), rule, parts, 2))


def _ptwt_denoise(signal: Tensor, count: int) -> Tensor:
    axes, level = _axes(count), pywt.dwt_max_level(signal.shape[-1], WAVELET) - 3
    bands = _ptwt_bands(signal, count, level)
    sigma = _details(bands[-1])[-1].abs().flatten(-count).median(-1).values / 0.6744897501960817
    noise = sigma[(..., *[None] * count)].square()

    def rule(band: Tensor) -> Tensor:
        excess = band.square().mean(axes, keepdim=True) - noise
        threshold = noise / excess.clamp(min=torch.finfo(band.dtype).eps).sqrt()
        return band.sign() * (band.abs() - threshold).relu()

    return _ptwt_restored(bands, rule, signal, count)


def _ptwt_loss(first: Tensor, second: Tensor) -> Tensor:
    low, *levels = _ptwt_bands(first - second, 2, 3)
    return low.abs().mean() + sum(band.abs().mean() for level in levels for band in level) / 3


def _convolved_stationary_loss(first: Tensor, second: Tensor) -> Tensor:
    """ptwt has no stationary transform of images, so this is the usual dilated convolution."""
    wavelet = pywt.Wavelet(WAVELET)
    low, high = first.new_tensor([wavelet.dec_lo[::-1], wavelet.dec_hi[::-1]])
    pairs = (low, low), (high, low), (low, high), (high, high)
    filters, half = torch.stack([torch.outer(*pair) for pair in pairs])[:, None], len(low) // 2
    signal, loss = (first - second).flatten(0, 1)[:, None], first.new_zeros(())
    for level, weights in enumerate(BAND_WEIGHTS[:0:-1]):
        padded = functional.pad(signal, [(half - 1) << level, half << level] * 2, "circular")
        bands = functional.conv2d(padded, filters, dilation=1 << level)
        signal = bands[:, :1]
        loss = loss + bands[:, 1:].abs().mean((0, 2, 3)) @ first.new_tensor(weights)
    return loss + BAND_WEIGHTS[0] * signal.abs().mean()


# The jobs.


def _shrink(name: str, shape: Sequence[int], count: int, level: int) -> Job:
    return Job(
        name,
        f"{_name(shape)}, {WAVELET}, {level} levels",
        _random(shape),
        lambda signal: ptwt_fast.shrink(signal, WAVELET, THRESHOLD, level=level, axes=_axes(count)),
        lambda signal: _ptwt_shrink(signal, count, level),
    )


def _denoise(name: str, shape: Sequence[int], count: int) -> Job:
    return Job(
        name,
        f"{_name(shape)}, {WAVELET}, defaults",
        _random(shape),
        lambda signal: ptwt_fast.denoise(signal, WAVELET, axes=_axes(count)),
        lambda signal: _ptwt_denoise(signal, count),
        # Among millions of details, rounding decides for a few whether they count as flat. Each of
        # those moves its sample's median on to the next detail.
        error_growth=1000,
    )


def _loss(name: str, shape: Sequence[int]) -> Job:
    criterion = ptwt_fast.nn.WaveletLoss(WAVELET, level=3, axes=(-2, -1))
    description = f"`WaveletLoss`, two of {_name(shape)}, {WAVELET}, 3 levels"
    return Job(name, description, _random(shape, shape), criterion, _ptwt_loss)


def _ista(shrink: Function) -> Function:
    """Reconstructs images from every third line of their spectra."""

    def reconstructed(measured: Tensor, threshold: Tensor) -> Tensor:
        is_known = torch.arange(measured.shape[-1], device=measured.device) % 3 == 0
        images = torch.fft.ifft2(measured * is_known, norm="ortho")
        for _ in range(ISTA_STEPS):
            spectra = torch.where(is_known, measured, torch.fft.fft2(images, norm="ortho"))
            images = shrink(torch.fft.ifft2(spectra, norm="ortho"), threshold)
        return images

    return reconstructed


def _ista_tensors(device: str) -> list[Tensor]:
    measured = torch.randn(8, 320, 320, dtype=torch.complex64, device=device)
    return [measured, torch.tensor(THRESHOLD, device=device)]


JOBS = [
    _shrink("shrink-1d", (65536, 1024), 1, 4),
    _shrink("shrink-2d", (64, 3, 512, 512), 2, 3),
    _shrink("shrink-3d", (16, 128, 128, 128), 3, 2),
    _denoise("denoise-1d", (16384, 4096), 1),
    _denoise("denoise-2d", (64, 3, 512, 512), 2),
    _loss("loss-2d", (32, 3, 512, 512)),
]
SMALL_JOBS = [
    Job(
        "shrink-mri-call",
        f"320x320 complex64, {WAVELET}, zero, default level",
        _random((320, 320), dtype=torch.complex64),
        lambda image: ptwt_fast.shrink(image, WAVELET, THRESHOLD, "zero", axes=(-2, -1)),
        lambda image: _ptwt_complex_shrink(image, THRESHOLD, 5, "zero"),
    ),
]
WORKLOADS = [
    Job(
        "ista",
        f"{ISTA_STEPS} ISTA steps, 8x320x320 complex64, {WAVELET}, 3 levels, a learnt threshold",
        _ista_tensors,
        _ista(lambda images, t: ptwt_fast.shrink(images, WAVELET, t, level=3, axes=(-2, -1))),
        _ista(lambda images, t: _ptwt_complex_shrink(images, t, 3, "symmetric")),
    ),
    Job(
        "stationary-loss",
        f"two of 4x16x104x152, {WAVELET}, 3 stationary levels, a weight for each band",
        _random(*[(4, 16, 104, 152)] * 2),
        ptwt_fast.nn.WaveletLoss(WAVELET, axes=(-2, -1), weights=BAND_WEIGHTS, transform="swt"),
        _convolved_stationary_loss,
    ),
]
CPU_JOBS = [
    _shrink("shrink-1d", (4096, 1024), 1, 4),
    _shrink("shrink-2d", (16, 512, 512), 2, 3),
    _denoise("denoise-1d", (1024, 4096), 1),
    _denoise("denoise-2d", (16, 512, 512), 2),
    _loss("loss-2d", (16, 512, 512)),
]
