"""The dual tree as the ``transform`` of a function that takes a wavelet, a mode and a level."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from ..._arguments.default_level import check_not_short
from ..._arguments.integers import Axes, axes_tuple, checked_level, max_level
from ..._arguments.modes import SYMMETRIC, Modes, mode_code
from ..._arguments.per_axis import per_axis
from ..._cascade.containers import spell
from ..._runtime.torch_private import constant
from . import filters
from .dtcwt import dtcwt, idtcwt, tree_axes
from .filters import DEFAULT_FIRST, DEFAULT_QSHIFT, Numbers
from .tree import ORIENTATIONS


class DualTree(NamedTuple):
    """The checked arguments of ``dtcwt``."""

    first: str | tuple[Numbers, Numbers]
    qshift: str | Numbers
    levels: int
    axes: Axes

    def down(self, signal: Tensor) -> list[Tensor]:
        return dtcwt(signal, self.levels, self.axes, first=self.first, qshift=self.qshift)

    def up(self, bands: Sequence[Tensor], shape: Sequence[int]) -> Tensor:
        sizes = [shape[axis] for axis in self.axes]
        signal: Tensor = idtcwt(bands, self.axes, first=self.first, qshift=self.qshift, shape=sizes)
        return signal

    def oriented(self, tensor: Tensor) -> Tensor:
        """Gives a tensor with the signal's axes those of a high band."""
        return tensor.unsqueeze(min(self.axes)) if len(self.axes) > 1 else tensor

    def high_axes(self) -> Axes:
        """The transformed axes of a high band."""
        return tuple([axis + (len(self.axes) > 1) for axis in self.axes])

    def noise_gains(self) -> tuple[Numbers, ...]:
        """For each high band and orientation, the root mean square that unit white noise gives."""
        return _noise_gains(self.first, self.qshift, self.levels, len(self.axes))


def dual_tree_of(
    wavelet: Any, mode: Modes, level: Any, axes: Any, signal: Tensor, spared: int = 0
) -> DualTree:
    """By default it leaves out the ``spared`` deepest levels."""
    if signal.is_complex():
        raise TypeError(f'data must be real for transform="dtcwt", got {signal.dtype}')
    chosen, (first, qshift) = tree_axes(axes_tuple(axes), signal.shape), filters_named(wavelet)
    check_mode(mode, len(chosen))
    count = checked_level(level)
    if count is None:
        check_not_short(signal.shape, chosen, "axes", "pass a level")
        length = len(filters.checked_qshift(qshift))
        count = max(1, min([max_level(signal.shape[axis], length) for axis in chosen]) - spared)
    return DualTree(first, qshift, count, chosen)


def filters_named(wavelet: Any) -> tuple[Any, Any]:
    """``first`` and ``qshift``, from the name of either or from the pair of both."""
    if isinstance(wavelet, str) and wavelet in filters.FIRST:
        return wavelet, DEFAULT_QSHIFT
    if isinstance(wavelet, str) and (wavelet in filters.QSHIFT or wavelet in filters.STAND_INS):
        wavelet = DEFAULT_FIRST, wavelet
    if not isinstance(wavelet, (tuple, list)) or len(wavelet) != 2:
        raise ValueError(
            f'with transform="dtcwt", wavelet must be one of '
            f"{', '.join([*filters.FIRST, *filters.QSHIFT])}, or the pair (first, qshift) of "
            f"dtcwt; got {repr(wavelet) if isinstance(wavelet, str) else spell(wavelet)}"
        )
    first, qshift = wavelet
    (h0, g0), h0a = filters.checked_first(first), filters.checked_qshift(qshift)
    if any([isinstance(each, Tensor) for each in (h0, g0, h0a)]):
        raise TypeError('with transform="dtcwt", the taps in wavelet must be numbers, not tensors')
    return first if isinstance(first, str) else (h0, g0), qshift if isinstance(qshift, str) else h0a


def check_mode(mode: Modes, rank: int) -> None:
    if any([mode_code(each) != SYMMETRIC for each in per_axis("mode", mode, rank)]):
        raise ValueError(f'mode must be "symmetric" for transform="dtcwt", got {mode!r}')


@constant
def _noise_gains(first: Any, qshift: Any, levels: int, rank: int) -> tuple[Numbers, ...]:
    return _remembered_gains(first, qshift, levels, rank)


@functools.lru_cache(maxsize=64)
def _remembered_gains(first: Any, qshift: Any, levels: int, rank: int) -> tuple[Numbers, ...]:
    """Each tree is a decimated transform, and both give the noise the same autocorrelation."""
    (h0, g0), h0a = filters.checked_first(first), filters.checked_qshift(qshift)
    pair, correlation, gains = (h0, filters.first_high_pass(g0)), np.ones(1), []
    for _ in range(levels):
        low, high = [np.convolve(correlation, np.correlate(each, each, "full")) for each in pair]
        variances = low[len(low) // 2], high[len(high) // 2]
        oriented: dict[int, float] = {}
        for band, orientations in enumerate(ORIENTATIONS[rank], 1):
            # On average, each of a coefficient's two parts has the variance of a corner.
            variance = 2 * math.prod([variances[band >> axis & 1] for axis in range(rank)])
            oriented |= dict.fromkeys(orientations, math.sqrt(variance))
        gains.append(tuple([oriented[i] for i in range(len(oriented))]))
        pair, correlation = (h0a, filters.qshift_high_pass(h0a)), low[len(low) // 2 % 2 :: 2]
    return tuple(gains[::-1])
