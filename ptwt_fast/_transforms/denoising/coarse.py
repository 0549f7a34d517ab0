"""The noise of coarse data, from the differences between neighbouring values.

Data is *coarse* if its values often repeat right after they have changed, as low counts, whole
numbers with faint noise and clean steps do. Its details take a few values, or are mostly 0, so
their median says little. But noise comes back at once, and an edge does not: only noise makes
*spikes*, which are values above both their neighbours, or below both.

The transformed axes are the last ``count`` ones. Nothing here has a gradient, since the least
change of the data would undo its repeats.
"""

from operator import eq, lt, ne
from typing import Final

import torch
from torch import Tensor

from .marks import compared, counted, eroded, may_have_gaps

# Data is coarse if more than this share of its changes is followed by a repeat. Counts with a mean
# of 3 have 0.16, and beyond them the median serves.
_REPEAT_SHARE: Final = 0.15
# A box of about so many values without a change is a flat region. Shorter runs are part of the
# noise: counts with a mean of 0.05 have runs of 100.
_FLAT_BOX: Final = 256
# There is no noise unless the spikes are more than this number, plus this share of the values.
_FEW_SPIKES: Final = 4
_SPIKE_SHARE: Final = 0.01
# In Gaussian noise of variance 1, this is the mean square of the spikes' heights above their nearer
# neighbours, where every other value counts as 0. Sparse noise has up to 1.
_SPIKE_VARIANCE: Final = 0.782
# The differences are those of white noise if the spikes explain this share of their variance.
# Photographs have about a half or less.
_WHITE_SHARE: Final = 0.8


def is_coarse(signal: Tensor, count: int) -> Tensor:
    """One boolean for each instance."""
    return has_many_repeats(*repeat_counts(signal, count))


def repeat_counts(signal: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """The number of each instance's changes that a repeat follows, and that of all its changes."""
    values = signal.detach()
    repeats = compared(values[..., 1:], eq, values[..., :-1])
    changes = ~repeats & _has_no_gap(values)
    return counted(changes[..., :-1] & repeats[..., 1:], count), counted(changes, count)


def has_many_repeats(held: Tensor, changes: Tensor) -> Tensor:
    return held > _REPEAT_SHARE * changes


def live_share(signal: Tensor, count: int) -> Tensor:
    """The share of each coarse instance's finite values that lie outside its flat regions."""
    values = signal.detach()
    live = _live_count(values, _differences(values, -1), count)
    return live / counted(_has_no_gap(values), count).clamp(min=1)


def sigma_of_neighbours(signal: Tensor, count: int, coarse: Tensor, ceiling: Tensor) -> Tensor:
    """The noise's sigma for each instance. It exceeds ``ceiling`` only if the data looks white.

    In an instance that is not ``coarse`` the noise is in bursts, and no repeat is part of it.
    """
    values, axes = signal.detach(), tuple(range(-count, 0))
    if values.shape[-1] < 3:
        return ceiling
    differences = _differences(values, -1)
    changes = counted(compared(differences, ne, 0), count)
    live = torch.where(coarse, _live_count(values, differences, count), changes).clamp(min=1)

    # Squares are taken in a unit in which they fit.
    sizes = differences.abs()
    unit = sizes.amax(axes).clamp(min=torch.finfo(sizes.dtype).tiny)
    squares = (sizes / unit[(..., *[None] * count)]).square()
    heights = torch.minimum(squares[..., 1:], squares[..., :-1]) * _turns(differences, -1)
    # White noise gives a difference twice its variance. Edges and slopes add to that, but not to
    # the spikes.
    of_differences = squares.sum(axes) / (2 * live)
    of_spikes = heights.sum(axes) / (_SPIKE_VARIANCE * live)
    sigma = unit * torch.minimum(of_differences, of_spikes).sqrt()
    sigma = sigma.where(of_spikes > _WHITE_SHARE * of_differences, torch.minimum(sigma, ceiling))
    return sigma.where(_spike_count(values, count) > _FEW_SPIKES + _SPIKE_SHARE * live, 0)


def _has_no_gap(values: Tensor) -> Tensor:
    """Which pairs of neighbours along the last axis are finite."""
    if not may_have_gaps(values):
        return torch.ones_like(values[..., 1:], dtype=torch.bool)
    is_finite = values.isfinite()
    return is_finite[..., 1:] & is_finite[..., :-1]


def _differences(values: Tensor, axis: int) -> Tensor:
    """Each value's step to the next along ``axis``, or 0 beside a gap."""
    differences = values.diff(dim=axis)
    return differences.where(differences.isfinite(), 0) if may_have_gaps(values) else differences


def _live_count(values: Tensor, differences: Tensor, count: int) -> Tensor:
    """The number of differences that lie neither beside a gap nor in a flat region."""
    is_flat = eroded(compared(differences, eq, 0), [round(_FLAT_BOX ** (1 / count))] * count)
    return counted(_has_no_gap(values) & ~is_flat, count)


def _turns(differences: Tensor, axis: int) -> Tensor:
    """Which inner values are spikes along ``axis``: the differences beside them are opposed."""
    signs, length = differences.sgn(), differences.shape[axis] - 1
    products = signs.narrow(axis, 0, length) * signs.narrow(axis, 1, length).conj()
    return compared(products.real, lt, 0)


def _spike_count(values: Tensor, count: int) -> Tensor:
    """The number of values that are spikes along every axis, which leaves out a grid's lines."""
    spikes = torch.ones_like(values, dtype=torch.bool)
    for axis in range(-count, 0):
        if values.shape[axis] >= 3:
            widths = [0, 0] * (-1 - axis) + [1, 1]
            turns = _turns(_differences(values, axis), axis)
            spikes = spikes & torch.nn.functional.pad(turns, widths)
    return counted(spikes, count)
