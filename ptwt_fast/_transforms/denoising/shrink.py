"""Analysis, a threshold on the details, and synthesis."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.choices import choice
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for
from ..._arguments.default_level import check_not_short, default_level
from ..._arguments.gains import check_stable
from ..._arguments.integers import axes_tuple
from ..._arguments.modes import Modes
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import Wavelets, taps_of
from ..._cascade.cascade import Cascade
from ..._cascade.cascades import cascade_of
from ..._cascade.containers import band_keys
from ..._cascade.decimated import decompose, reconstruct
from ..._ops.job import Chunk, is_unwatched, run_job, split_batch
from ..._ops.map import Tensors
from ..._runtime.cuda import CudaBackend
from ..._runtime.dtypes import accumulation_dtype, result_format, widened
from ..features.native import KINDS, fused_shrink
from ..features.reference import squared_magnitude
from .arguments import PerSample, per_band
from .rules import RULES


def shrink(
    data: Array,
    wavelet: Wavelets,
    threshold: Any,
    mode: Modes = "symmetric",
    level: int | None = None,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    kind: str = "soft",
) -> Array:
    """Transforms ``data``, thresholds the details, and reconstructs it in its own shape.

    ``kind`` is ``"soft"``, ``"hard"`` or ``"garrote"``, as in ``threshold``. Complex data shrinks
    by magnitude. ``level`` defaults to ``dwtn_max_level``, and at least 1. ``threshold`` is one of:

    * a number;
    * an array with a value per sample, which broadcasts to the untransformed axes of ``data``, or
      which keeps the transformed axes too, with size 1;
    * a list with one of these per level, coarsest first. An entry may also give one per band, as a
      dict with the keys of ``wavedecn`` or as a triple (cH, cV, cD).

    Thresholds are not negative. Those that are tensors get gradients, unless ``kind`` is hard.
    A wavelet that amplifies what thresholds change, as bior3.1 and rbio3.1 do, is refused for more
    than one level.
    """
    signal = arrays.to_tensor("data", data)
    kind = choice("kind", kind, KINDS)
    cascade = shrinkage_cascade(wavelet, mode, axis_for(data, axes, "axes"), signal.shape, level)
    if cascade.levels > 1:
        check_stable(wavelet, len(cascade.axes))
    keys = band_keys(len(cascade.axes))[1:]
    thresholds = per_band(threshold, signal, cascade.axes, cascade.levels, keys)
    return arrays.like(data, [shrunk(signal, wavelet, cascade, kind, thresholds)])[0]


def shrinkage_cascade(
    wavelet: Wavelets, mode: Modes, axes: Any, shape: tuple[int, ...], level: Any, spared: int = 0
) -> Cascade:
    """The analysis of a call. By default it leaves out the ``spared`` deepest levels."""
    if level is not None:
        return cascade_of(wavelet, mode, axes_tuple(axes), shape, level)
    cascade = cascade_of(wavelet, mode, axes_tuple(axes), shape, None)
    check_not_short(shape, cascade.axes, "axes", "pass a level")
    levels = default_level([shape[axis] for axis in cascade.axes], cascade.filter_lengths, spared)
    if levels == cascade.levels:
        return cascade
    return cascade_of(wavelet, cascade.modes, cascade.axes, shape, levels, warn_if_deep=False)


def shrunk(
    signal: Tensor,
    wavelet: Wavelets,
    cascade: Cascade,
    kind: str,
    thresholds: Sequence[PerSample],
    *,
    is_bayesian: bool = False,
) -> Tensor:
    """``shrink`` of checked arguments. If it is Bayesian, the thresholds are the noise's sigma."""
    if cascade.levels == 0:
        return signal.clone()
    # torch refuses a number that is finite, but not in the dtype.
    largest = torch.finfo(accumulation_dtype(signal.dtype)).max
    numbers = tuple([None if isinstance(t, Tensor) else min(t, largest) for t in thresholds])
    tensors = [each for each in thresholds if isinstance(each, Tensor)]
    inputs = (signal, *[each.detach() if kind == "hard" else each for each in tensors])
    job = _Shrinkage(wavelet, cascade, kind, numbers, is_bayesian)
    # The filters of a bank are inputs too, of which a job does not know.
    return run_job(job, inputs) if all(cascade.taps) else job.compose(inputs)


class _Shrinkage(NamedTuple):
    """A job of the signal, and of a tensor for each detail band that has no number."""

    wavelet: Wavelets
    cascade: Cascade
    kind: str
    numbers: tuple[float | None, ...]
    is_bayesian: bool

    def compose(self, inputs: Tensors) -> Tensor:
        signal, tensors = inputs[0], list(inputs[1:])
        axes, modes, levels = self.cascade.axes, self.cascade.modes, self.cascade.levels
        bands, _ = decompose(widened(signal), self.wavelet, modes, levels, axes, warn_if_deep=False)
        for index, number in enumerate(self.numbers, 1):
            value = tensors.pop(0) if number is None else number
            if self.is_bayesian:
                value = _bayesian_threshold(bands[index], value, axes)
            bands[index] = _thresholded(bands[index], value, self.kind)
            if isinstance(value, Tensor) and (self.kind != "soft" or signal.is_complex()):
                # These rules lose a threshold of NaN: hard always, the others on details of 0.
                bands[index] = bands[index].masked_fill(value.isnan(), torch.nan)
        sizes = tuple([signal.shape[axis] for axis in axes])
        restored: Tensor = reconstruct(bands, self.wavelet, modes, axes, sizes)
        return restored.to(signal.dtype)

    def fuse(self, kernels: CudaBackend, inputs: Tensors) -> Tensor | None:
        if self.is_bayesian or len(self.cascade.axes) > 1:
            return None
        signal, *tensors = inputs
        taps = taps_of(per_axis("wavelet", self.wavelet, 1)[0]).synthesis
        return fused_shrink(kernels, signal, self.cascade, taps, self.kind, self.numbers, tensors)

    def chunks(self, inputs: Tensors, coefficients: int) -> list[Chunk]:
        signal, axes = inputs[0], self.cascade.axes
        batch_axes = [axis for axis in range(signal.ndim) if axis not in axes]
        per_item = math.prod([signal.shape[axis] for axis in axes])
        return [
            Chunk([_broadcast(index, tensor) for tensor in inputs], index)
            for index in split_batch(signal, batch_axes, coefficients // per_item)
        ]

    def empty_result(self, data: Tensor) -> Tensor:
        return torch.empty_like(data, memory_format=result_format(data))


def _broadcast(index: Sequence[slice], tensor: Tensor) -> tuple[slice, ...]:
    pairs = zip(index, tensor.shape, strict=True)
    return tuple([slice(None) if size == 1 else cut for cut, size in pairs])


def _thresholded(band: Tensor, threshold: PerSample, kind: str) -> Tensor:
    # A gap would put NaN into the gradient of a threshold, which is a sum over the band, and into
    # that of a rule that multiplies the details by a factor.
    is_learned = isinstance(threshold, Tensor) and threshold.requires_grad
    if not (is_learned or (band.requires_grad and (kind == "garrote" or band.is_complex()))):
        return RULES[kind](band, threshold)
    is_finite = band.isfinite()
    return RULES[kind](band.where(is_finite, 0), threshold).where(is_finite, band)


def _may_have_gaps(band: Tensor) -> bool:
    """On the CPU it costs much less to look for gaps than to mask them."""
    return not (band.is_cpu and is_unwatched((band,)) and bool(band.sum().isfinite()))


def _bayesian_threshold(band: Tensor, sigma: PerSample, axes: Sequence[int]) -> Tensor:
    """The noise's variance over the standard deviation that is left for the signal."""
    # Gaps do not count.
    count: Tensor | int = math.prod([band.shape[axis] for axis in axes])
    if _may_have_gaps(band):
        is_finite = band.detach().abs() < torch.inf
        count = is_finite.sum(tuple(axes), keepdim=True).clamp(min=1)
        band = band.where(is_finite, 0)
    # Squares are taken in a unit in which they fit, and the floor follows the noise. So the result
    # does not depend on the data's own unit.
    peak = band.detach().abs().amax(tuple(axes), keepdim=True)
    limits = torch.finfo(peak.dtype)
    unit = (peak + sigma).detach().clamp(limits.tiny, limits.max)
    level = (sigma / unit).clamp(max=1)
    noise = level * level
    excess = squared_magnitude(band / unit).sum(tuple(axes), keepdim=True) / count - noise
    return sigma * level / excess.clamp(min=limits.eps * noise + limits.tiny).sqrt()
