"""The job behind ``shrink`` and ``denoise``."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..._arguments.per_axis import per_axis
from ..._arguments.verdicts import check_fixed_aligned
from ..._arguments.wavelets import Wavelets, taps_of
from ..._cascade.cascade import Cascade
from ..._cascade.decimated import decompose, reconstruct
from ..._ops.job import Chunk, Job, split_batch
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.strides import result_format
from . import composed
from .arguments import PerSample
from .bayes import bayesian_thresholds
from .native import fused_shrink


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
        values = [tensors.pop(0) if number is None else number for number in self.numbers]
        axes, modes, levels = self.cascade.axes, self.cascade.modes, self.cascade.levels
        sizes = tuple([signal.shape[axis] for axis in axes])
        transform = composed.Transform(
            lambda wide: decompose(wide, self.wavelet, modes, levels, axes, warn_if_deep=False)[0],
            lambda bands: reconstruct(bands, self.wavelet, modes, axes, sizes),
        )

        def thresholds_of(wide: Tensor, bands: list[Tensor]) -> Sequence[PerSample]:
            return bayesian_thresholds(wide, bands, values, axes) if self.is_bayesian else values

        return [composed.shrunk(signal, transform, self.kind, thresholds_of)]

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
