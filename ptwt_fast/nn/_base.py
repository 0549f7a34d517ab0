"""What the modules share: the wavelet that they hold, and arguments checked at construction.

A pickle of a module stores the names of its attributes, so those never change.
"""

from collections.abc import Sequence
from typing import Any, TypeAlias

import pywt
import torch

from .._arguments.integers import axes_tuple
from .._arguments.modes import CODES, Modes, mode_code
from .._arguments.per_axis import is_per_axis, per_axis
from .._arguments.wavelets import FilterBank, Wavelets, taps_of

# A wavelet may also be a module, which is called without arguments and gives a FilterBank.
LayerWavelet: TypeAlias = str | pywt.Wavelet | torch.nn.Module
LayerWavelets: TypeAlias = LayerWavelet | Sequence[LayerWavelet]

_MODE_NAMES = {code: name for name, code in CODES.items()}


class WaveletModule(torch.nn.Module):
    """The base of the layers.

    A fixed wavelet is not a tensor, so ``state_dict``, ``half`` and ``to`` leave it alone.
    """

    def __init__(self, wavelet: LayerWavelets, axes: int | Sequence[int]) -> None:
        super().__init__()
        chosen = axes_tuple(axes)
        if not chosen or len(set(chosen)) < len(chosen):
            raise ValueError(f"axes must be one axis or several distinct ones, got {axes!r}")
        self.axes = chosen
        self.wavelet: Any
        if not is_per_axis(wavelet):
            self.wavelet = _held(wavelet)
            return
        entries = [_held(entry) for entry in per_axis("wavelet", wavelet, len(chosen))]
        # Unlike a ModuleList, a ParameterList takes names beside the modules that it registers.
        has_module = any(isinstance(entry, torch.nn.Module) for entry in entries)
        self.wavelet = torch.nn.ParameterList(entries) if has_module else tuple(entries)

    def _wavelets(self) -> Wavelets:
        """The wavelet as the functions take it."""
        if not isinstance(self.wavelet, (tuple, torch.nn.ParameterList)):
            return _current(self.wavelet)
        entries = [_current(entry) for entry in self.wavelet]
        return entries if len(entries) > 1 else entries[0]

    def _checked_mode(self, mode: Modes) -> Modes:
        modes = per_axis("mode", mode, len(self.axes))
        names = tuple([_MODE_NAMES[mode_code(entry)] for entry in modes])
        return names if len(set(names)) > 1 else names[0]

    def extra_repr(self) -> str:
        names = [name for name in vars(self) if name != "training" and not name.startswith("_")]
        names.sort(key=lambda name: name != "wavelet")
        values = [getattr(self, name) for name in names]
        return ", ".join(
            f"{name}={getattr(value, 'name', value)!r}"
            for name, value in zip(names, values, strict=True)
        )


def _held(wavelet: Any) -> LayerWavelet:
    if isinstance(wavelet, torch.nn.Module):
        return wavelet
    if isinstance(wavelet, FilterBank):
        raise TypeError(
            "wavelet must be a name, a Wavelet or a module, got a FilterBank, whose tensors would "
            "not move or train with the layer. Pass a module that returns it when called, such "
            "as a LearnableWavelet itself"
        )
    taps = taps_of(wavelet)
    # A built-in Wavelet forgets its family and properties when it is copied or pickled.
    name = getattr(wavelet, "name", None)
    return name if name in pywt.wavelist(kind="discrete") and taps_of(name) == taps else wavelet


def _current(wavelet: LayerWavelet) -> Any:
    return wavelet() if isinstance(wavelet, torch.nn.Module) else wavelet
