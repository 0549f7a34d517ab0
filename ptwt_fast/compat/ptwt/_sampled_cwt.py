"""PyWavelets' continuous transform for what ``ptwt_fast.cwt`` does not take: an FFT per scale.

These are discrete wavelets, and wavelets whose samples are tensors with gradients.
"""

from typing import Any, Final

import numpy as np
import pywt
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._arguments import memory
from ..._arguments.integers import has_entries
from ..._runtime.dtypes import accumulation_dtype, widened
from ..._transforms.continuous.cwt import transformed_axis

# A filter of this many taps and its spectrum take several gigabytes.
_MAX_TAPS: Final = 2**26
# Each scale is a step of a Python loop, so this many already take minutes.
_MAX_SCALES: Final = 2**20


def check_size(signal: Tensor, scales: Any) -> None:
    """Counts the scales without reading them, since a range may be too long to become an array."""
    count = len(scales) if has_entries(scales) else 1
    if count > _MAX_SCALES:
        raise ValueError(f"scales must have at most {_MAX_SCALES:,} entries, got {count:,}")
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or signal.is_meta:
        return
    byte_count = count * signal.nbytes
    if not memory.fits(byte_count, on_cpu=signal.is_cpu):
        request = f"scales ask for {count} x {signal.numel()} coefficients"
        raise memory.too_large(request, byte_count, on_cpu=signal.is_cpu)


def transform(
    signal: Tensor, scales: NDArray[np.float64], wavelet: Any, precision: int
) -> tuple[Tensor, float]:
    """The coefficients, and the wavelet's centre frequency."""
    samples, times = _samples(wavelet, precision)
    step, width = times[1] - times[0], times[-1] - times[0]
    if not (len(scales) and ((scales * width >= 1) & (scales * width <= _MAX_TAPS)).all()):
        raise ValueError(
            f"scales must be between 1 / {width:g} and {_MAX_TAPS:,} / {width:g} for this wavelet, "
            f"got {scales}"
        )
    length = signal.shape[transformed_axis("data", -1, signal.shape)]

    dtype = accumulation_dtype(signal.dtype).to_complex()
    integral = (samples.cumsum(0) * step).conj()
    is_complex = signal.is_complex() or samples.is_complex()
    # We add one row, since an FFT refuses an empty batch.
    lines = torch.nn.functional.pad(widened(signal).reshape(-1, length), (0, 0, 0, 1))
    rows = []
    for scale in scales:
        indices = (np.arange(scale * width + 1) / (scale * step)).astype(int)
        kernel = integral[torch.from_numpy(indices[indices < len(integral)])]
        taps = -(scale**0.5) * torch.nn.functional.pad(kernel.flip(0), (1, 1)).diff()
        size = _fft_size(length + len(taps))
        spectrum = torch.fft.fft(taps, size).to(dtype).to(signal.device)
        full = torch.fft.ifft(torch.fft.fft(lines, size) * spectrum)
        row = full[:-1].narrow(-1, len(kernel) // 2, length).reshape(signal.shape)
        rows.append(row.clone() if is_complex else row.real.to(signal.dtype, copy=True))

    # The centre frequency is the peak of the spectrum, in whole cycles per support.
    peak = int(torch.fft.fft(samples.detach())[1:].abs().argmax()) + 1
    return torch.stack(rows), min(peak, len(samples) - peak) / width


def _fft_size(least: int) -> int:
    # torch.jit.trace follows a size as a tensor, and its program must serve other lengths too.
    return least if torch.jit.is_tracing() else 1 << least.bit_length()


def _samples(wavelet: Any, precision: int) -> tuple[Tensor, NDArray[np.float64]]:
    if not isinstance(wavelet, pywt.Wavelet):
        samples, times = wavelet.wavefun(precision)
        return samples, times.numpy(force=True)
    if not wavelet.orthogonal:
        raise ValueError(
            f"wavelet must be continuous or orthogonal, got {wavelet.name!r}, which has one "
            "wavelet function for analysis and another for synthesis"
        )
    _, samples, times = wavelet.wavefun(precision)
    return torch.from_numpy(samples), times
