"""The standard deviation of white noise, from those finest details that hold any."""

import math
from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from ..._arguments.gains import leak, noise_gains
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import Wavelets
from ..._cascade.cascade import Cascade
from ..._cascade.decimated import decompose
from ..._runtime.dtypes import widened
from ..._runtime.torch_private import is_plain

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


def sigma_of(signal: Tensor, wavelet: Wavelets, cascade: Cascade) -> Tensor:
    """The noise's sigma for each sample, in the shape of the axes that are not transformed."""
    axes, count = cascade.axes, len(cascade.axes)
    wavelets = per_axis("wavelet", wavelet, count)
    bands, _ = decompose(widened(signal), wavelet, cascade.modes, 1, axes, warn_if_deep=False)
    # From here on the transformed axes are the last ones.
    order = [*[axis for axis in range(signal.ndim) if axis not in axes], *axes]
    bands = [band.permute(order) for band in bands]

    sizes = [band.detach().abs() for band in bands]
    is_finite = sizes[-1] < torch.inf
    is_noise = is_finite & ~_is_flat(sizes, [leak(each, signal, axes) for each in wavelets])
    finite_count, noise_count = _count(is_finite, count), _count(is_noise, count)

    # A detail whose filter reaches into a flat region holds only part of the noise. Of F taps, the
    # F / 2 - 1 details next to a flat one may do so. They are left out, if any others remain.
    is_inner = _eroded(is_noise, [length - 1 for length in cascade.filter_lengths])
    inner_count = _count(is_inner, count)
    takes_all = (inner_count == 0) | (finite_count - noise_count < FLAT_SHARE * finite_count)
    is_taken = is_inner | (is_noise & takes_all[(..., *[None] * count)])
    taken_count = torch.where(takes_all, noise_count, inner_count)

    # Details that do not count are set to 0, so that they come first in the sorted order.
    median = _median_of_largest(bands[-1].where(is_taken, 0).abs().flatten(-count), taken_count)
    # In flat data without noise, all details that count come from its edges. An edge gives a strip
    # that is half a filter wide, and so has no inner details.
    widths = [max(_LEAST_PATCH + 2 - length, 1) for length in cascade.filter_lengths]
    has_patch = _eroded(is_inner, widths).flatten(-count).any(-1)
    median = median.masked_fill((finite_count > 2 * noise_count) & ~has_patch, 0)
    median = median.masked_fill(finite_count == 0, torch.nan)

    unit = _COMPLEX_MEDIAN if signal.is_complex() else _REAL_MEDIAN
    for each in wavelets:
        unit = unit * noise_gains(each, 1, signal, axes)[0][1]
    return median / unit


def _is_flat(sizes: Sequence[Tensor], leaks: Sequence[Any]) -> Tensor:
    """Which details are 0, or 0 but for rounding. ``sizes`` are the magnitudes of a level's bands.

    Flat regions have such details, and so have the straight lines that fill gaps.
    """
    count, details = len(leaks), sizes[-1]
    epsilon = _ROUNDING * torch.finfo(details.dtype).eps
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

    # Faint noise on a large offset has details within the tolerance too, and those must count. But
    # noise has about as many again within twice the tolerance, and rounding errors have none.
    is_small = details <= tolerance
    is_rounding = 3 * _count(is_small, count) > 2 * _count(details <= 2 * tolerance, count)
    return (details == 0) | (is_small & is_rounding[(..., *[None] * count)])


def _eroded(marks: Tensor, widths: Sequence[int]) -> Tensor:
    """The marks that lie in the middle of a box full of marks, which wraps around the ends."""
    for axis, wanted in enumerate(widths, -len(widths)):
        # A mark stays if the ``width`` places up to it all have one. Each step doubles the width.
        width = 1
        while width < wanted:
            step = min(width, wanted - width)
            marks = marks & marks.roll(step, axis)
            width += step
        if wanted > 1:
            marks = marks.roll(-(wanted // 2), axis)
    return marks


def _count(marks: Tensor, axis_count: int) -> Tensor:
    return marks.sum(tuple(range(-axis_count, 0)))


def _median_of_largest(magnitudes: Tensor, count: Tensor) -> Tensor:
    """The median of the ``count`` largest along the last axis, or the largest if that is 0."""
    ordered = _sorted(magnitudes)
    twice_middle = (2 * ordered.shape[-1] - 1 - count.clamp(min=1)).unsqueeze(-1)
    lower = ordered.gather(-1, twice_middle // 2)
    upper = ordered.gather(-1, (twice_middle + 1) // 2)
    return ((lower + upper) / 2).squeeze(-1)


def _sorted(values: Tensor) -> Tensor:
    # NumPy's vectorised sort is many times as fast as torch's on the CPU.
    if values.is_cpu and is_plain(values):
        return torch.from_numpy(np.sort(values.detach().numpy()))
    return values.sort().values
