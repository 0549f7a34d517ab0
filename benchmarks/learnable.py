"""Transforms whose taps are trained, beside ptwt's way of doing each."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import pywt
import torch
from torch import Tensor

import ptwt_fast

from .jobs import Job


def _tensors(shape: Sequence[int], wavelet: str, *channels: int) -> Callable[[str], list[Tensor]]:
    """The signal and the two decomposition filters."""

    def tensors(device: str) -> list[Tensor]:
        pair = torch.tensor(pywt.Wavelet(wavelet).filter_bank[:2], device=device)
        return [torch.randn(shape, device=device), *[taps.repeat(*channels, 1) for taps in pair]]

    return tensors


def _in_ptwt(name: str, signal: Tensor, low: Tensor, high: Tensor, **options: Any) -> Any:
    ptwt = importlib.import_module("ptwt")
    return getattr(ptwt, name)(signal, ptwt.WaveletTensorTuple(low, high, low, high), **options)


def _decimated(name: str, function: str, shape: Sequence[int], wavelet: str, level: int) -> Job:
    def ours(signal: Tensor, low: Tensor, high: Tensor) -> Any:
        return getattr(ptwt_fast, function)(signal, ptwt_fast.FilterBank(low, high), level=level)

    def peer(signal: Tensor, low: Tensor, high: Tensor) -> Any:
        return _in_ptwt(function, signal, low, high, mode="symmetric", level=level)

    description = f"`{function}`, {'x'.join(map(str, shape))}, {wavelet}, {level} levels"
    return Job(name, description, _tensors(shape, wavelet), ours, peer)


def _stationary(name: str, shape: Sequence[int], wavelet: str, level: int) -> Job:
    def ours(signal: Tensor, low: Tensor, high: Tensor) -> Any:
        return ptwt_fast.swt(signal, ptwt_fast.FilterBank(low, high), level, trim_approx=True)

    def peer(signal: Tensor, low: Tensor, high: Tensor) -> Any:
        # ptwt takes one wavelet a call.
        channels = zip(signal.unbind(1), low, high, strict=True)
        bands = [_in_ptwt("swt", *channel, level=level) for channel in channels]
        return [torch.stack(band, 1) for band in zip(*bands, strict=True)]

    description = f"`swt`, {'x'.join(map(str, shape))}, {wavelet} for each channel, {level} levels"
    return Job(name, description, _tensors(shape, wavelet, shape[1]), ours, peer)


JOBS = [
    _decimated("learn-dwt1", "wavedec", (65536, 1024), "db4", 4),
    _decimated("learn-dwt2", "wavedec2", (64, 64, 128, 128), "db2", 2),
    _stationary("learn-swt", (256, 321, 256), "haar", 3),
]
# These have about four million samples each.
CPU_JOBS = [
    _decimated("learn-dwt1", "wavedec", (4096, 1024), "db4", 4),
    _decimated("learn-dwt2", "wavedec2", (4, 64, 128, 128), "db2", 2),
    _stationary("learn-swt", (50, 321, 256), "haar", 3),
]
