"""The one linear map that every back end computes, and its geometry.

Along one axis, a level of the *down* map turns N samples x into two bands of K coefficients::

    band[b][k] = sum(taps[b][j] * e[2 * k + shift + j] for j in range(F))

where e is x extended by the mode, b is 0 for the low-pass and 1 for the high-pass filter, and
``shift`` is 2 - F, or 1 - F / 2 in the two periodization modes. A level filters every axis, and the
next level starts from the band that is low-pass along all of them. The *up* map is the exact
transpose of the down map of the same cascade. So:

* analysis is down, with the decomposition filters reversed;
* synthesis is up, with the reconstruction filters and the mode ``ZERO`` (or ``PERIODIZATION_ZERO``
  to invert periodization);
* the gradient of either is the other direction of the same cascade.

A *stationary* cascade does not decimate. It spreads the taps of its level number s instead::

    band[b][n] = sum(taps[b][j] * e[n + 2**s * (shift + j)] for j in range(F))

It has two modes. ``PERIODIZATION`` wraps at any length, with a ``shift`` of 1 - F / 2. ``ZERO`` has
a ``shift`` of 1 - F, and so reads no later sample.

Bands travel as one flat list: the approximation, then the 2^d - 1 details of each level, coarsest
level first. Within a level, bit d - 1 - i of a band's number says that it is high-pass along
``axes[i]``, which is the order of ``dwtn``'s keys.
"""

from collections.abc import Sequence
from typing import NamedTuple

from .._arguments.modes import is_periodized


class Cascade(NamedTuple):
    """Several levels of a separable two-channel filter bank. Every tuple has one entry per axis.

    An axis whose ``taps`` entry is empty reads them from a tensor instead. Those *tap tensors* are
    passed beside the cascade, in the order of their axes. Each lies on the data's device, has the
    real dtype in which the data is accumulated (float32 or float64), and has the shape
    ``(*batch, 2, F)``, where ``batch`` has one entry per untransformed axis of the data: its size,
    or 1.
    """

    axes: tuple[int, ...]  # distinct, not negative, in any order
    modes: tuple[int, ...]
    filter_lengths: tuple[int, ...]  # F: even, at most MAX_TAPS
    taps: tuple[tuple[float, ...], ...]  # F low-pass taps, then F high-pass taps
    levels: int  # 1 to MAX_LEVELS
    start_level: int | None = None  # s of a stationary cascade's first level; None decimates


def band_length(length: int, filter_length: int, mode: int) -> int:
    """K, the number of coefficients that one level makes of ``length`` samples."""
    return (length + (1 if is_periodized(mode) else filter_length - 1)) // 2


def band_shapes(signal_shape: Sequence[int], cascade: Cascade) -> list[tuple[int, ...]]:
    """The shape of every band, in the order of the flat list."""
    shape = list(signal_shape)
    details_per_level = 2 ** len(cascade.axes) - 1
    if cascade.start_level is not None:
        return [tuple(shape)] * (1 + cascade.levels * details_per_level)
    shapes: list[tuple[int, ...]] = []
    for _ in range(cascade.levels):
        for axis, filter_length, mode in zip(
            cascade.axes, cascade.filter_lengths, cascade.modes, strict=True
        ):
            shape[axis] = band_length(shape[axis], filter_length, mode)
        shapes = [tuple(shape)] * details_per_level + shapes
    return [tuple(shape), *shapes]
