"""The continuous transform along the last axis."""

import math
from typing import Any

import numpy as np
import pywt
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..._arguments.arrays import to_tensor
from ..._arguments.integers import integer
from ..._transforms.continuous.arguments import checked_period, checked_precision, mother_of
from ..._transforms.continuous.cwt import cwt as continuous_transform
from ..._transforms.continuous.mother import centre_frequency
from . import _sampled_cwt
from ._arguments import checked_tensor

__all__ = ["cwt"]

_DISCRETE = frozenset(pywt.wavelist(kind="discrete"))


def cwt(
    data: Tensor, scales: Any, wavelet: Any, sampling_period: float = 1.0, precision: int = 12
) -> tuple[Tensor, NDArray[np.float64]]:
    """PyWavelets' coefficients at this ``precision``, and their frequencies as a NumPy array.

    ``wavelet`` may also be discrete and orthogonal, or a module whose ``wavefun`` gives tensors.
    """
    signal = to_tensor("data", checked_tensor("data", data))
    # ptwt always reads the wavelet from a table, so a precision of None is not one of its.
    precision = checked_precision(integer("precision", precision))
    period = checked_period(sampling_period)
    if isinstance(wavelet, str) and wavelet.lower() in _DISCRETE:
        wavelet = pywt.Wavelet(wavelet)
    if isinstance(wavelet, (pywt.Wavelet, nn.Module)):
        _sampled_cwt.check_size(signal, scales)
        coefs, centre = _sampled_cwt.transform(signal, _on_the_host(scales), wavelet, precision)
    else:
        coefs, _ = continuous_transform(signal, scales, wavelet, precision=precision)
        centre = centre_frequency(precision, *mother_of(wavelet, precision))
    return coefs, centre / _on_the_host(scales) / period


def _on_the_host(scales: Any) -> NDArray[np.float64]:
    if isinstance(scales, Tensor):
        scales = scales.detach().cpu().double().numpy()
    return np.asarray(scales, dtype=np.float64).reshape(-1)


class _DifferentiableContinuousWavelet(nn.Module):
    """A wavelet for ``cwt`` that starts as the one named, and learns its bandwidth and centre.

    The parameters are their square roots. The names are private in ptwt, but in common use.
    """

    def __init__(self, name: str) -> None:
        super().__init__()
        start = pywt.ContinuousWavelet(name)
        self.name, self.lower_bound, self.upper_bound = name, start.lower_bound, start.upper_bound
        roots = [math.sqrt(value) for value in (start.bandwidth_frequency, start.center_frequency)]
        self.bandwidth_par, self.center_par = [
            nn.Parameter(torch.tensor(root, dtype=torch.float64)) for root in roots
        ]

    @property
    def bandwidth(self) -> Tensor:
        return self.bandwidth_par.square()

    @property
    def center(self) -> Tensor:
        return self.center_par.square()

    def wavefun(self, precision: int, dtype: torch.dtype = torch.float64) -> tuple[Tensor, Tensor]:
        """The wavelet at 2^precision times, and those times."""
        bounds, device = (self.lower_bound, self.upper_bound), self.center_par.device
        times = torch.linspace(*bounds, 2**precision, dtype=dtype, device=device)
        return self(times), times

    def _carrier(self, times: Tensor) -> Tensor:
        return torch.exp(2j * math.pi * self.center * times)


class _ShannonWavelet(_DifferentiableContinuousWavelet):
    def forward(self, grid_values: Tensor) -> Tensor:
        envelope = self.bandwidth.sqrt() * torch.sinc(self.bandwidth * grid_values)
        return envelope * self._carrier(grid_values)


class _ComplexMorletWavelet(_DifferentiableContinuousWavelet):
    def forward(self, grid_values: Tensor) -> Tensor:
        bell = torch.exp(-grid_values.square() / self.bandwidth)
        return bell * (math.pi * self.bandwidth).rsqrt() * self._carrier(grid_values)
