"""The job behind ``shrink`` and ``denoise``."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from operator import le, lt
from typing import Final

import torch
from torch import Tensor

from ..._arguments.per_axis import per_axis
from ..._arguments.verdicts import check_fixed_aligned
from ..._arguments.wavelets import Wavelets, taps_of
from ..._cascade.cascade import Cascade
from ..._cascade.decimated import decompose, reconstruct
from ..._ops.job import Chunk, Job, split_batch
from ..._runtime.dtypes import squared_magnitude, widened
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.strides import result_format
from .arguments import PerSample
from .coarse import is_coarse, live_share
from .marks import axes_last, compared, counted, is_readable, may_be_any, may_have_gaps
from .native import fused_shrink
from .noise import FLAT_SHARE
from .rules import RULES

# A flat detail is below the first of these shares of the approximation's peak, which covers
# rounding and the leak of the symlets' tables. It is also below the second share of sigma, as noise
# seldom is.
_FLAT_OF_PEAK: Final = {torch.float32: 1e-6, torch.float64: 1e-10}
_FLAT_OF_SIGMA: Final = 0.01


@dataclass(eq=False)
class Shrinkage(Job):
    """Analysis, thresholds and synthesis. The data is the signal, and the extras are thresholds.

    ``numbers`` has the threshold of each detail band, or None if that is the next extra.
    """

    wavelet: Wavelets
    cascade: Cascade
    kind: str
    numbers: tuple[float | None, ...]
    is_bayesian: bool  # whether what is given is not the threshold, but the sigma of the noise
    choice: str

    def compose(self, data: Tensors, thresholds: Tensors, /) -> list[Tensor]:
        signal, tensors = data[0], list(thresholds)
        wide = widened(signal)
        axes, modes, levels = self.cascade.axes, self.cascade.modes, self.cascade.levels
        bands, _ = decompose(wide, self.wavelet, modes, levels, axes, warn_if_deep=False)
        values = [tensors.pop(0) if number is None else number for number in self.numbers]
        if self.is_bayesian:
            share, has_gaps = _live_share(wide, bands, values[-1], axes), may_have_gaps(wide)
            values = [
                _bayesian_threshold(band, sigma, share, axes, has_gaps=has_gaps)
                for band, sigma in zip(bands[1:], values, strict=True)
            ]
        for index, value in enumerate(values, 1):
            bands[index] = _thresholded(bands[index], value, self.kind)
            if isinstance(value, Tensor) and (self.kind != "soft" or signal.is_complex()):
                # A threshold of NaN must give NaN. The hard rule would always lose it, and the
                # others would lose it on details that are 0.
                bands[index] = bands[index].masked_fill(value.isnan(), torch.nan)
        sizes = tuple([signal.shape[axis] for axis in axes])
        restored: Tensor = reconstruct(bands, self.wavelet, modes, axes, sizes)
        return [restored.to(signal.dtype)]

    def native(self, backend: Backend, data: Tensors, thresholds: Tensors, /) -> Compute | None:
        if self.is_bayesian or len(self.cascade.axes) > 1:
            return None
        wavelets = per_axis("wavelet", self.wavelet, 1)
        check_fixed_aligned(wavelets)
        taps = taps_of(wavelets[0]).synthesis
        arguments = self.cascade, taps, self.kind, self.numbers
        return fused_shrink(backend, data[0], *arguments, thresholds)

    def chunks(self, data: Tensors, thresholds: Tensors, coefficients: int, /) -> list[Chunk]:
        signal, axes = data[0], self.cascade.axes
        batch_axes = [axis for axis in range(signal.ndim) if axis not in axes]
        per_item = math.prod([signal.shape[axis] for axis in axes])
        return [
            Chunk([_broadcast(index, tensor) for tensor in (signal, *thresholds)], [index])
            for index in split_batch(signal, batch_axes, coefficients // per_item)
        ]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [torch.empty_like(data[0], memory_format=result_format(data[0]))]


def _broadcast(index: Sequence[slice], tensor: Tensor) -> tuple[slice, ...]:
    pairs = zip(index, tensor.shape, strict=True)
    return tuple([slice(None) if size == 1 else cut for cut, size in pairs])


def _thresholded(band: Tensor, threshold: PerSample, kind: str) -> Tensor:
    is_soft = kind == "soft" and not band.is_complex()
    if is_soft and isinstance(threshold, Tensor) and is_readable(band, threshold):
        # These are the rule's values without its masks, which are slow on the CPU and which only
        # its derivatives need.
        return band.abs().sub_(threshold).relu_().mul_(band.sign())
    # A gap would put NaN into the gradient of a threshold, which is a sum over the band, and into
    # that of a rule that multiplies the details by a factor.
    is_learned = isinstance(threshold, Tensor) and threshold.requires_grad
    if not (is_learned or (band.requires_grad and (kind == "garrote" or band.is_complex()))):
        return RULES[kind](band, threshold)
    is_finite = band.isfinite()
    return RULES[kind](band.where(is_finite, 0), threshold).where(is_finite, band)


def _live_share(signal: Tensor, bands: Tensors, sigma: PerSample, axes: Sequence[int]) -> Tensor:
    """The share of each sample that is not flat, or 1 if it has no flat regions.

    It is judged by the finest details, whose noise is ``sigma``. Those of gaps do not count.
    """
    peak = bands[0].detach().abs().nan_to_num(0, 0).amax(tuple(axes), keepdim=True)
    rounding = (peak * _FLAT_OF_PEAK[peak.dtype]).clamp(max=_FLAT_OF_SIGMA * sigma).detach()
    sizes, count = bands[-1].detach().abs(), len(axes)
    for axis in axes:
        # At the end of an odd axis, the extension can make a detail flat.
        sizes = sizes.narrow(axis, 0, signal.shape[axis] // 2)
    is_flat = axes_last(compared(sizes, le, rounding), axes)
    if not may_be_any(is_flat):
        return torch.ones_like(peak)
    finite_count = counted(axes_last(compared(sizes, lt, torch.inf), axes), count).clamp(min=1)
    share = 1 - counted(is_flat, count) / finite_count.to(peak.dtype)
    if may_be_any(has_many := share <= 1 - FLAT_SHARE):
        # Coarse data has flat details all over, and they are part of its noise.
        values = axes_last(signal, axes)
        if may_be_any(coarse := has_many & is_coarse(values, count)):
            share = torch.where(coarse, live_share(values, count), share)
    return share.masked_fill(share > 1 - FLAT_SHARE, 1).reshape(peak.shape)


def _bayesian_threshold(
    band: Tensor, sigma: PerSample, share: Tensor, axes: Sequence[int], *, has_gaps: bool
) -> Tensor:
    """The noise's variance over the standard deviation that is left for the signal."""
    # Coefficients that are NaN or infinite do not count, and of the rest only the live ``share``.
    count: Tensor | int = math.prod([band.shape[axis] for axis in axes])
    if has_gaps:
        is_finite = band.detach().abs() < torch.inf
        count = is_finite.sum(tuple(axes), keepdim=True)
        band = band.where(is_finite, 0)
    count = (count * share).clamp(min=1)
    # Squares are taken in a unit in which they fit, and the floor follows the noise. So the result
    # does not depend on the data's own unit.
    peak = band.detach().abs().amax(tuple(axes), keepdim=True)
    limits = torch.finfo(peak.dtype)
    unit = (peak + sigma).detach().clamp(limits.tiny, limits.max)
    level = (sigma / unit).clamp(max=1)
    noise = level * level
    excess = squared_magnitude(band / unit).sum(tuple(axes), keepdim=True) / count - noise
    return sigma * level / excess.clamp(min=limits.eps * noise + limits.tiny).sqrt()
