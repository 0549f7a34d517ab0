"""All that is the same for every row of a call of ``features``.

A *row* is what is transformed on its own: a signal, or one of its windows. The two jobs take the
signal with its transformed axis last. Their extras are the rows' lengths, if those differ, and
then the tap tensor, if there is one. Both have an axis for each batch axis of the rows.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

import torch

from ..._arguments.gains import rounding_share
from ..._arguments.modes import (
    ANTIREFLECT,
    ANTISYMMETRIC,
    PERIODIC,
    PERIODIZATION,
    REFLECT,
    SYMMETRIC,
)
from ..._cascade.cascade import Cascade
from ..._runtime.dtypes import accumulation_dtype

# The kernels know a transform and a statistic by their places. csrc/features has the same lists.
TRANSFORMS: Final = ("dwt", "packet", "modwt")
STATISTICS: Final = (
    "energy",
    "relative_energy",
    "mean",
    "mean_abs",
    "std",
    "rms",
    "max_abs",
    "skew",
    "kurtosis",
    "entropy",
    "zero_crossings",
)


class Windows(NamedTuple):
    length: int
    hop: int


class Recipe(NamedTuple):
    transform: str
    mode: int
    filter_length: int
    taps: tuple[float, ...]  # as in a cascade, and with the gain of the MODWT
    leak: float  # see gains.leak
    levels: int  # may be 0
    names: tuple[str, ...]  # of the statistics
    order: str  # of packets
    omits: bool  # whether coefficients that are not finite are left out
    windows: Windows | None
    has_lengths: bool

    def cascade(self, axis: int) -> Cascade:
        return Cascade((axis,), (self.mode,), (self.filter_length,), (self.taps,), self.levels)

    def band_count(self) -> int:
        return 1 << self.levels if self.transform == "packet" else self.levels + 1

    def table_shape(self, signal_shape: Sequence[int]) -> tuple[int, ...]:
        return (*rows_shape(signal_shape, self.windows)[:-1], self.band_count(), len(self.names))

    def rounding(self, dtype: torch.dtype) -> float:
        """The most that the details of a constant have, as a share of the approximation's norm."""
        return rounding_share(accumulation_dtype(dtype), self.leak)

    def margins(self, length: int) -> tuple[int, int]:
        """How much of the extension the composed MODWT needs before and after a row."""
        steps, half = (1 << self.levels) - 1, self.filter_length // 2
        before, after = steps * (half - 1), steps * half
        if self.has_lengths:
            return before, after
        if self.mode in (PERIODIC, PERIODIZATION):
            return 0, 0
        # A mirrored signal repeats, so one period serves however far the filters reach.
        if self.mode in (SYMMETRIC, ANTISYMMETRIC, REFLECT) and not torch.compiler.is_exporting():
            mirrored = max(length - 2, 0) if self.mode == REFLECT else length
            if before + after > mirrored:
                return 0, mirrored
        return before, after


def rows_shape(signal_shape: Sequence[int], windows: Windows | None) -> tuple[int, ...]:
    if windows is None:
        return tuple(signal_shape)
    count = (signal_shape[-1] - windows.length) // windows.hop + 1
    return (*signal_shape[:-1], count, windows.length)


def shortest_row(mode: int, filter_length: int, levels: int) -> int:
    """The fewest samples that a row may have. Reflecting takes two at every level."""
    if mode not in (REFLECT, ANTIREFLECT) or levels == 0:
        return 1
    return (1 << (levels - 1)) + 1 if filter_length == 2 else 2
