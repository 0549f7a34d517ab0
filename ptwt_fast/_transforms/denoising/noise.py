"""The standard deviation of white noise, from those finest details that hold any."""

import math
from collections.abc import Sequence
from operator import eq, le, lt
from typing import Any, Final, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._arguments.gains import leak, noise_gains
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import Wavelets
from ..._cascade.cascade import Cascade
from ..._cascade.decimated import decompose
from ..._runtime.dtypes import widened
from .coarse import is_coarse, sigma_of_neighbours
from .marks import axes_last, compared, counted, eroded, is_readable, may_be_any

# These are the median magnitudes of Gaussian noise with a standard deviation of 1.
_REAL_MEDIAN: Final = 0.6744897501960817
_COMPLEX_MEDIAN: Final = math.sqrt(math.log(2))
# Rounding leaves at most this of a detail of 0, in epsilons of the coefficients at its place.
_ROUNDING: Final = 4
# Even with the shortest filters, fewer neighbouring details than this are no patch of noise.
_LEAST_PATCH: Final = 4
# If at least this share of a band is flat, the data has flat regions. Fewer flat details also arise
# by chance in whole numbers, such as the pixels of a photograph.
FLAT_SHARE: Final = 0.25


class FinestLevel(NamedTuple):
    """What the estimate must know of the wavelets. These are numbers, or tensors for a bank."""

    gain: Any  # of the band that is high-pass along all axes
    leaks: tuple[Any, ...]  # of each axis


def finest_level(signal: Tensor, wavelet: Wavelets, axes: Sequence[int]) -> FinestLevel:
    wavelets = per_axis("wavelet", wavelet, len(axes))
    gain: Any = 1.0
    for each in wavelets:
        gain = gain * noise_gains(each, 1, signal, axes)[0][1]
    return FinestLevel(gain, tuple([leak(each, signal, axes) for each in wavelets]))


def median_of_unit_noise(dtype: torch.dtype) -> float:
    return _COMPLEX_MEDIAN if dtype.is_complex else _REAL_MEDIAN


def sigma_of(signal: Tensor, wavelet: Wavelets, cascade: Cascade) -> Tensor:
    """The noise's sigma for each instance, in the shape of the axes that are not transformed."""
    values, axes = widened(signal), cascade.axes
    bands, _ = decompose(values, wavelet, cascade.modes, 1, axes, warn_if_deep=False)
    return sigma_of_bands(values, bands, cascade, finest_level(signal, wavelet, axes))


def sigma_of_bands(
    values: Tensor, bands: Sequence[Tensor], cascade: Cascade, finest: FinestLevel
) -> Tensor:
    """``sigma_of``, given the widened signal and all the bands of its level 1."""
    axes, count = cascade.axes, len(cascade.axes)
    # From here on the transformed axes are the last ones.
    values, *bands = [axes_last(each, axes) for each in (values, *bands)]

    sizes = [band.detach().abs() for band in bands]
    is_gap = ~compared(sizes[-1], lt, torch.inf)
    is_flat = ~is_gap & flat_details(sizes, finest.leaks)
    is_left_out = is_gap | is_flat
    size = math.prod(is_gap.shape[-count:])
    finite_count = size - counted(is_gap, count)

    # A detail whose filter reaches into a flat region holds only part of the noise. Of F taps, the
    # F / 2 - 1 details next to a flat one may do so. They are left out if a patch of noise
    # remains. An edge or a short burst leaves none.
    has_flat_regions = counted(is_flat, count) >= FLAT_SHARE * finite_count
    has_no_patch = has_flat_regions
    if may_be_any(has_flat_regions):
        is_inner = eroded(~is_left_out, [length - 1 for length in cascade.filter_lengths])
        widths = [max(_LEAST_PATCH + 2 - length, 1) for length in cascade.filter_lengths]
        has_patch = counted(eroded(is_inner, widths), count) > 0
        has_no_patch = has_flat_regions & ~has_patch
        drops_borders = (has_flat_regions & has_patch)[(..., *[None] * count)]
        is_left_out = is_left_out | (drops_borders & ~is_inner)

    # Details that do not count are set to 0, so that they come first in the sorted order.
    details = bands[-1].masked_fill(is_left_out, 0) if may_be_any(is_left_out) else bands[-1]
    median = median_of_largest(details.abs().flatten(-count), size - counted(is_left_out, count))
    sigma: Tensor = median / (median_of_unit_noise(values.dtype) * finest.gain)

    # The median fails for coarse data, and for bursts or edges that are shorter than the filter.
    coarse = is_coarse(values, count)
    if may_be_any(fails := coarse | has_no_patch):
        sigma = torch.where(fails, sigma_of_neighbours(values, count, coarse, sigma), sigma)
    return sigma.masked_fill(finite_count == 0, torch.nan)


def flat_details(sizes: Sequence[Tensor], leaks: Sequence[Any]) -> Tensor:
    """Which details are 0, or 0 but for rounding. ``sizes`` are the magnitudes of a level's bands.

    Flat regions have such details, and so have the straight lines that fill gaps.
    """
    count, details, tolerance = len(leaks), sizes[-1], flat_tolerance(sizes, leaks)
    is_small = compared(details, le, tolerance)
    if not may_be_any(is_small):
        return is_small
    is_near = compared(details, le, 2 * tolerance)
    is_rounding = are_rounding_errors(counted(is_small, count), counted(is_near, count))
    return compared(details, eq, 0) | (is_small & is_rounding[(..., *[None] * count)])


def flat_tolerance(sizes: Sequence[Tensor], leaks: Sequence[Any]) -> Tensor:
    """The most that rounding and the leaks leave of each finest detail that should be 0."""
    count = len(leaks)
    epsilon = _ROUNDING * torch.finfo(sizes[-1].dtype).eps
    tolerance = epsilon * sizes[0]
    for size in sizes[1:-1]:
        tolerance = tolerance.add(size, alpha=epsilon)
    for i, share in enumerate(leaks):
        # Data that is flat along axis i leaks from the band that is low-pass along that axis alone.
        source = sizes[-1 - (1 << (count - 1 - i))]
        if isinstance(share, Tensor):
            tolerance = tolerance + 2 * share[(..., *[None] * count)] * source
        elif share > epsilon / 8:
            tolerance = tolerance.add(source, alpha=2 * share)
    return tolerance


def are_rounding_errors(within_tolerance: Tensor, within_twice: Tensor) -> Tensor:
    """Judges the details within the tolerance by two counts.

    Faint noise on a large offset has such details too, and those must count. But noise has about
    as many again within twice the tolerance, and rounding errors have none.
    """
    return 3 * within_tolerance > 2 * within_twice


def median_of_largest(magnitudes: Tensor, count: Tensor) -> Tensor:
    """The median of the ``count`` largest along the last axis, or the largest if that is 0."""
    ordered = in_order(magnitudes)
    twice_middle = (2 * ordered.shape[-1] - 1 - count.clamp(min=1)).unsqueeze(-1)
    lower = ordered.gather(-1, twice_middle // 2)
    upper = ordered.gather(-1, (twice_middle + 1) // 2)
    return ((lower + upper) / 2).squeeze(-1)


def in_order(values: Tensor) -> Tensor:
    """The values, sorted along the last axis."""
    # NumPy's vectorised sort is many times as fast as torch's on the CPU.
    if is_readable(values):
        return torch.from_numpy(np.sort(values.detach().numpy()))
    return values.sort().values
