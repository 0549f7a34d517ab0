"""features, beside the same job done with ptwt and torch's reductions."""

import importlib
from collections.abc import Sequence

import pywt
import torch
from torch import Tensor

import ptwt_fast

from .jobs import Job


def _ptwt_bands(
    signal: Tensor, transform: str, wavelet: str, mode: str, level: int
) -> list[Tensor]:
    """Stacks of bands, as (..., count, length)."""
    ptwt = importlib.import_module("ptwt")
    if transform == "dwt":
        return [
            band[..., None, :] for band in ptwt.wavedec(signal, wavelet, mode=mode, level=level)
        ]
    if transform == "packet":
        tree = ptwt.WaveletPacket(signal, wavelet, mode=mode, maxlevel=level)
        return [torch.stack([tree[path] for path in tree.get_level(level, "natural")], -2)]

    # ptwt's stationary transform wraps around and does not keep the energy.
    filters = [[tap * 0.5**0.5 for tap in taps] for taps in pywt.Wavelet(wavelet).filter_bank]
    steps, half, length = 2**level - 1, len(filters[0]) // 2, signal.shape[-1]
    before, after = steps * (half - 1), steps * half
    extended = torch.cat([signal[..., :before].flip(-1), signal, signal[..., -after:].flip(-1)], -1)
    bands = ptwt.swt(extended, pywt.Wavelet(wavelet, filters), level)
    return [band[..., None, before : before + length] for band in bands]


def _reduced(stacks: Sequence[Tensor]) -> Tensor:
    tables = []
    for bands in stacks:
        squares = bands * bands
        energy = squares.sum(-1)
        shares = squares / energy[..., None]
        entropy = -(shares * (shares + 1e-30).log()).sum(-1)
        tables.append(torch.stack([energy, bands.std(-1, correction=0), entropy], -1))
    return torch.cat(tables, -2)


def _job(
    name: str,
    shape: tuple[int, ...],
    transform: str = "dwt",
    wavelet: str = "db4",
    mode: str = "symmetric",
    level: int = 4,
) -> Job:
    """The transformed axis is axis 1."""
    sizes = "x".join(map(str, shape)) + " along axis 1" * (len(shape) > 2)
    return Job(
        name,
        f"{transform} of {sizes}, {wavelet}, {mode}, {level} levels",
        lambda device: [torch.randn(shape, device=device)],
        lambda signal: ptwt_fast.features(signal, wavelet, mode, level, 1, transform=transform),
        lambda signal: _reduced(
            _ptwt_bands(signal.movedim(1, -1), transform, wavelet, mode, level)
        ),
    )


GPU_JOBS = [
    _job("features-dwt", (65536, 1024)),
    _job("features-packet", (32768, 2048), "packet"),
    _job("features-modwt", (32768, 2048), "modwt"),
    _job("features-odd", (65536, 1001), mode="periodic"),
    _job("features-sym8", (16384, 4096), wavelet="sym8", level=5),
    _job("features-short", (2097152, 32), mode="reflect"),
    _job("features-channels", (512, 2048, 64)),
    _job("features-long", (64, 1048576), level=6),
]
CPU_JOBS = [
    _job("features-dwt", (4096, 1024)),
    _job("features-packet", (2048, 2048), "packet"),
    _job("features-modwt", (2048, 2048), "modwt"),
    _job("features-long", (32, 65536), level=5),
]
