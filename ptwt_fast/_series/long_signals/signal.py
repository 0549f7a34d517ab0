"""The finest levels of one long signal, a piece at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.wavelets import Wavelets
from ..._cascade.cascade import Cascade
from ..._cascade.decimated import decompose, reconstruct
from .. import conversion
from ..call import Halo
from ..pieces import Stretch, stretch_for


class Piece(NamedTuple):
    """A stretch with its halo. It begins at a multiple of 2^levels, and so does each source.

    So its coefficient k of level j is the whole signal's k + start / 2^j, except in the halo.
    """

    stretch: Stretch
    samples: Tensor
    bands: list[Tensor]  # the approximation, and then the details, coarsest first
    is_last: bool

    def own_bands(self) -> list[Tensor]:
        """The bands without the halo. Those of all pieces, joined, are the whole signal's."""
        levels = len(self.bands) - 1
        return [
            band[own_part(self.stretch, level, is_last=self.is_last)]
            for band, level in zip(self.bands, [levels, *range(levels, 0, -1)], strict=True)
        ]

    def part_of(self, approximation: Tensor) -> Tensor:
        """What corresponds to the piece's approximation in that of the whole signal."""
        *earlier, last = self.stretch.sources
        levels, count = len(self.bands) - 1, len(self.bands[0])
        parts = [approximation[each.start >> levels : each.stop >> levels] for each in earlier]
        return torch.cat([*parts, approximation[last.start >> levels :][:count]])[:count]


class LongSignal(NamedTuple):
    values: Array  # with one axis
    wavelet: Wavelets
    cascade: Cascade  # of the levels that the pieces go through

    def samples(self) -> Iterator[tuple[Stretch, Tensor]]:
        length, levels = len(self.values), self.cascade.levels
        step, reach = 1 << levels, self.cascade.filter_lengths[0] << levels
        halo = Halo(reach, reach, 1, step, wraps=True)
        size = max(conversion.PIECE_ON_CPU // step * step, reach)
        for start in range(0, length, size):
            stretch = stretch_for(halo, length, start, min(start + size, length))
            yield stretch, arrays.to_tensor("data", conversion.gathered(self.values, (stretch,)))

    def pieces(self) -> Iterator[Piece]:
        for stretch, samples in self.samples():
            bands = self.analysed(samples, self.cascade.levels)
            yield Piece(stretch, samples, bands, stretch.target.stop == len(self.values))

    def finest_part(self) -> "LongSignal":
        """Stops at the first level whose approximation is no longer than a piece."""
        levels = min(
            (len(self.values) // conversion.PIECE_ON_CPU).bit_length(), self.cascade.levels
        )
        return self._replace(cascade=self.cascade._replace(levels=levels))

    def has_short_halo(self) -> bool:
        return self.cascade.filter_lengths[0] << self.cascade.levels <= conversion.PIECE_ON_CPU

    def analysed(self, samples: Tensor, levels: int) -> list[Tensor]:
        modes = self.cascade.modes
        return decompose(samples, self.wavelet, modes, levels, (0,), warn_if_deep=False)[0]

    def restored(self, piece: Piece, bands: list[Tensor]) -> Tensor:
        """The piece's own samples, from other values in its bands."""
        shape = (len(piece.samples),)
        samples: Tensor = reconstruct(bands, self.wavelet, self.cascade.modes, (0,), shape)
        return samples[piece.stretch.kept]


def own_part(stretch: Stretch, level: int, *, is_last: bool) -> slice:
    """Of a decimated band. The last piece also owns the coefficients beyond the signal's end."""
    return slice(stretch.kept.start >> level, None if is_last else stretch.kept.stop >> level)
