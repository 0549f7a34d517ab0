"""The MODWT as a transform for shrinkage, which then is *cycle spinning*.

Its result is the mean of the decimated shrinkage over all shifts of the extended signal. The signal
is extended once, by all that analysis and synthesis read, so that the result is exact in any mode.
"""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from ..._arguments import modes
from ..._arguments.wavelets import Wavelets
from ..._cascade import stationary
from ..._cascade.cascade import Cascade
from ..decimated.padding import pad

Margins = tuple[int, int]


class Spinning(NamedTuple):
    """The bands are *wide*: they have the shape of the extended signal."""

    wavelet: Wavelets
    cascade: Cascade
    shape: Sequence[int]  # of the signal
    norm: bool  # whether the bands are scaled as those of modwt, or as the decimated ones

    def down(self, signal: Tensor) -> list[Tensor]:
        axes, levels = self.cascade.axes, self.cascade.levels
        for axis, mode, margins in zip(axes, self.cascade.modes, self.margins(), strict=True):
            signal = _padded(signal, axis, margins, mode)
        return stationary.decompose(signal, self.wavelet, levels, axes, norm=self.norm)

    def up(self, bands: list[Tensor]) -> Tensor:
        wide = stationary.reconstruct(bands, self.wavelet, self.cascade.axes, norm=self.norm)
        return self.inside(wide).contiguous()

    def inside(self, band: Tensor) -> Tensor:
        """The part of a wide band that belongs to the signal's own positions."""
        for axis, (before, _) in zip(self.cascade.axes, self.margins(), strict=True):
            band = band.narrow(axis, before, self.shape[axis])
        return band

    def widened(self, thresholds: Tensor) -> Tensor:
        """Thresholds for the signal's own positions, mirrored into the margins."""
        for axis, margins in zip(self.cascade.axes, self.margins(), strict=True):
            if thresholds.shape[axis] != 1:
                thresholds = _padded(thresholds, axis, margins, modes.SYMMETRIC)
        return thresholds

    def margins(self) -> list[Margins]:
        found = []
        for mode, taps in zip(self.cascade.modes, self.cascade.filter_lengths, strict=True):
            reach = ((1 << self.cascade.levels) - 1) * (taps - 1)
            found.append(
                (0, 0) if mode in (modes.PERIODIC, modes.PERIODIZATION) else (reach, reach)
            )
        return found


def _padded(values: Tensor, axis: int, margins: Margins, mode: int) -> Tensor:
    if margins == (0, 0):
        return values
    widths = [margins if each == axis else (0, 0) for each in range(values.ndim)]
    padded: Tensor = pad(values, widths, mode)
    return padded
