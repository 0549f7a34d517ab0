"""The transform that extends the signal by a mode, on the flat list of bands."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from ..._arguments.integers import Axes, checked_level
from ..._cascade import decimated
from ._arguments import checked_mode, checked_tensor, first_band, our_wavelet


def decompose(data: Tensor, wavelet: Any, mode: Any, level: int | None, axes: Axes) -> list[Tensor]:
    wavelet = our_wavelet(wavelet, checked_tensor("data", data), analysis=True)
    mode, level = checked_mode("mode", mode), checked_level(level)
    return decimated.decompose(data, wavelet, mode, level, axes, warn_if_deep=False)[0]


def reconstruct(bands: Sequence[Tensor | None], wavelet: Any, axes: Axes) -> Tensor:
    wavelet = our_wavelet(wavelet, first_band(bands), analysis=False)
    # All of ptwt's modes have one inverse.
    signal: Tensor = decimated.reconstruct(bands, wavelet, "zero", axes, None, may_trim=True)
    return signal
