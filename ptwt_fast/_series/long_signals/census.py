"""The estimate of ``estimate_sigma``, from two passes over the finest details of a long signal.

The bits of a positive float rise with its value. So the first pass counts the magnitudes in *bins*
of equal leading bits, which tells the bin of the median. The second looks into that bin alone.

That serves for *plain* noise. Flat regions and coarse data need the full estimate.
"""

from typing import Any, Final

import numpy as np
import torch
from numpy.typing import NDArray

from ..._transforms.denoising.bayes import _FLAT_OF_SIGMA
from ..._transforms.denoising.coarse import has_many_repeats, repeat_counts
from ..._transforms.denoising.noise import (
    FLAT_SHARE,
    FinestLevel,
    are_rounding_errors,
    finest_level,
    flat_tolerance,
    median_of_unit_noise,
)
from .signal import LongSignal, Piece

# With so many leading bits, about one magnitude in 500 shares the median's bin.
_BITS: Final = 19


class Census:
    """Making it is the first pass."""

    def __init__(self, signal: LongSignal) -> None:
        self._signal = signal._replace(cascade=signal.cascade._replace(levels=1))
        # The details within the tolerance are counted apart, until we know whether they are noise.
        small, other = np.zeros((2, 1 << _BITS), np.int64)
        near = zeros = 0
        repeats = torch.zeros(2, dtype=torch.int64)
        for piece in self._signal.pieces():
            sizes, tolerance = self._finite_details(piece)
            is_small, bins = sizes <= tolerance, _bins(sizes)
            small += np.bincount(bins[is_small & (sizes > 0)], minlength=len(small))
            other += np.bincount(bins[~is_small], minlength=len(other))
            near += int(np.count_nonzero(sizes <= 2 * tolerance))
            zeros += int(np.count_nonzero(sizes == 0))
            repeats += _own_repeat_counts(piece)

        within = torch.tensor([zeros + small.sum(), near])
        self._omits_small = bool(are_rounding_errors(*within))
        self._counts = other if self._omits_small else other + small
        self._flat_count = zeros + int(small.sum()) * self._omits_small
        self._is_coarse = bool(has_many_repeats(*repeats))
        self._dtype, self._gain = sizes.dtype, self._finest(piece).gain
        self._unit = median_of_unit_noise(piece.samples.dtype)

    def sigma(self) -> float | None:
        """The second pass. It gives None unless the noise is plain."""
        if self._is_coarse or self._has_many_flat(self._flat_count):
            return None
        ends = self._counts.cumsum()
        ranks = np.array([ends[-1] - 1, ends[-1]]) // 2
        first, last = np.searchsorted(ends, ranks, "right")
        values = np.empty(0, self._dtype)
        counts: NDArray[Any] = np.empty(0)
        for piece in self._signal.pieces():
            sizes, tolerance = self._finite_details(piece)
            bins, least = _bins(sizes), tolerance if self._omits_small else 0
            found = sizes[(bins >= first) & (bins <= last) & (sizes > least)]
            # Whole numbers have many equal details, so each value is kept once, with its count.
            values, places = np.unique(np.append(values, found), return_inverse=True)
            counts = np.bincount(places, np.append(counts, np.ones(len(found))))
        below = ends[first] - self._counts[first]
        median = values[np.searchsorted(below + counts.cumsum(), ranks, "right")].mean()
        return float(median / (self._unit * self._gain))

    def may_have_flat_regions(self, sigma: float) -> bool:
        """Whether BayesShrink might find any, with this noise."""
        largest = min(_FLAT_OF_SIGMA * sigma * self._gain, float(np.finfo(self._dtype).max))
        (last,) = _bins(np.array([largest], self._dtype))
        # BayesShrink leaves out the details that lie beyond the end, which are fewer than F.
        beyond = self._signal.cascade.filter_lengths[0]
        return self._has_many_flat(self._flat_count + self._counts[: last + 1].sum() + beyond)

    def _has_many_flat(self, count: int) -> bool:
        return bool(count >= FLAT_SHARE * (self._flat_count + self._counts.sum()))

    def _finest(self, piece: Piece) -> FinestLevel:
        return finest_level(piece.samples, self._signal.wavelet, (0,))

    def _finite_details(self, piece: Piece) -> tuple[NDArray[Any], NDArray[Any]]:
        """Their magnitudes, and the most that each may have if it is flat."""
        sizes = [band.abs() for band in piece.own_bands()]
        details = sizes[-1].numpy()
        tolerance = flat_tolerance(sizes, self._finest(piece).leaks).numpy()
        if (is_finite := details < np.inf).all():
            return details, tolerance
        return details[is_finite], tolerance[is_finite]


def _bins(sizes: NDArray[Any]) -> NDArray[Any]:
    """The leading bits of each magnitude, after that of the sign."""
    bins: NDArray[Any] = sizes.view(f"i{sizes.itemsize}") >> (8 * sizes.itemsize - 1 - _BITS)
    return bins


def _own_repeat_counts(piece: Piece) -> torch.Tensor:
    """``repeat_counts`` of the changes that begin at the piece's own samples."""
    kept = piece.stretch.kept
    # A change and its repeat span three samples. The changes of the last two are the next piece's.
    samples = piece.samples[kept.start : kept.stop + 2]
    beyond = samples[kept.stop - kept.start :]
    return torch.stack(repeat_counts(samples, 1)) - torch.stack(repeat_counts(beyond, 1))
