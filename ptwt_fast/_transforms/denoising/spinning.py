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
from ..stationary.extension import Margins, margins_for, with_margins


class Spinning(NamedTuple):
    """The bands are *wide*: they have the shape of the extended signal."""

    wavelet: Wavelets
    cascade: Cascade
    shape: Sequence[int]  # of the signal
    norm: bool  # whether the bands are scaled as those of modwt, or as the decimated ones

    def down(self, signal: Tensor) -> list[Tensor]:
        axes, levels = self.cascade.axes, self.cascade.levels
        return stationary.decompose(
            with_margins(signal, self._margins()), self.wavelet, levels, axes, norm=self.norm
        )

    def up(self, bands: list[Tensor]) -> Tensor:
        wide = stationary.reconstruct(bands, self.wavelet, self.cascade.axes, norm=self.norm)
        return self.inside(wide)

    def inside(self, band: Tensor) -> Tensor:
        """The part of a wide band that belongs to the signal's own positions."""
        for axis, _, before, _ in self._margins():
            band = band.narrow(axis, before, self.shape[axis])
        return band

    def widened(self, thresholds: Tensor) -> Tensor:
        """Thresholds for the signal's own positions, mirrored into the margins."""
        varying = [each for each in self._margins() if thresholds.shape[each.axis] != 1]
        wide: Tensor = with_margins(thresholds, [m._replace(mode=modes.SYMMETRIC) for m in varying])
        return wide

    def _margins(self) -> list[Margins]:
        cascade = self.cascade
        reaches = [stationary.reach(taps, cascade.levels) for taps in cascade.filter_lengths]
        return [
            margins_for(axis, mode, self.shape[axis], reach, reach)
            for axis, mode, reach in zip(cascade.axes, cascade.modes, reaches, strict=True)
        ]
