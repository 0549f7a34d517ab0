"""How much of the signal's white noise each band of a decimated transform receives."""

from typing import Any

from torch import Tensor

from ..._arguments.gains import checked_stability, noise_gains
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import FilterBank, Wavelets
from ..._cascade.cascade import Cascade
from ..._cascade.containers import band_keys
from .arguments import PerInstance, per_instance


def band_gains(signal: Tensor, wavelet: Wavelets, cascade: Cascade) -> list[PerInstance]:
    """The gain of each detail band of the flat list. Only a FilterBank gives tensors."""
    axes = cascade.axes
    wavelets = per_axis("wavelet", wavelet, len(axes))
    gains = [noise_gains(each, cascade.levels, signal, axes) for each in wavelets]
    start: Any = 1.0
    for each in wavelets:
        if isinstance(each, FilterBank):
            start = start * checked_stability(each, signal, axes)

    values = []
    for level in reversed(range(cascade.levels)):
        for key in band_keys(len(axes))[1:]:
            gain = start
            for letter, along_axis in zip(key, gains, strict=True):
                gain = gain * along_axis[level]["ad".index(letter)]
            is_tensor = isinstance(gain, Tensor)
            values.append(per_instance("gain", gain, signal, axes) if is_tensor else gain)
    return values
