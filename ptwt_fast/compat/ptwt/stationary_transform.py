"""The stationary transform along one axis."""

from torch import Tensor

from ..._arguments.integers import checked_level, resolve_axes
from ..._cascade import stationary
from ..._transforms.stationary.swt import swt_max_level
from ._arguments import checked_tensor, first_band, one_axis, our_wavelet
from ._containers import from_list
from .constants import Wavelet, WaveletCoeff1d

__all__ = ["iswt", "swt"]


def swt(
    data: Tensor, wavelet: Wavelet | str, level: int | None = None, axis: int = -1
) -> list[Tensor]:
    """``[cA_n, cD_n, ..., cD_1]``, as from ``ptwt_fast.swt`` with ``trim_approx``, for any length.

    ``level`` defaults to ``swt_max_level``.
    """
    axes = resolve_axes(one_axis(axis), checked_tensor("data", data).shape)
    levels = checked_level(level)
    if levels is None:
        levels = swt_max_level(data.shape[axes[0]])
    return stationary.decompose(data, our_wavelet(wavelet, data, analysis=True), levels, axes)


def iswt(coeffs: WaveletCoeff1d, wavelet: Wavelet | str, axis: int = -1) -> Tensor:
    """The inverse of ``swt``."""
    bands = from_list(coeffs)
    ours = our_wavelet(wavelet, first_band(bands), analysis=False)
    signal: Tensor = stationary.reconstruct(bands, ours, one_axis(axis))
    return signal
