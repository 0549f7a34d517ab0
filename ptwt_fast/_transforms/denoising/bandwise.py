"""The jobs behind those calls of ``shrink`` and ``denoise`` for which there is no fused kernel.

Those are cycle spinning, thresholds for single coefficients, SURE, FDR and coloured noise. The maps
are native, and the thresholds are found and applied one band at a time.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

import torch
from torch import Tensor

from ..._arguments.per_axis import is_per_axis
from ..._arguments.wavelets import Wavelets
from ..._cascade.cascade import Cascade
from ..._cascade.decimated import decompose, reconstruct
from ..._ops.dispatch import run
from ..._ops.job import Chunk, Job, split_batch
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.plans import Tensors
from ..._runtime.routing import chosen_backend
from ..._runtime.strides import result_format
from . import composed
from .arguments import PerInstance, per_instance
from .band_noise import Evidence, sigma_in_band, straddlers
from .bayes import bayesian_threshold, unflat_share
from .coarse import is_coarse
from .gains import band_gains
from .marks import axes_last, may_have_gaps
from .methods import FIXED_METHODS, fixed_factor, threshold_by_rank
from .noise import finest_level
from .single_thresholds import per_coefficient
from .spinning import Spinning

TRANSFORMS: Final = ("dwt", "modwt", "dtcwt")


def shrunk_bandwise(
    signal: Tensor, wavelet: Wavelets, cascade: Cascade, transform: str, kind: str, threshold: Any
) -> Tensor:
    """``shrink``. All arguments but the threshold have been checked."""
    thresholds = per_coefficient(threshold, signal, cascade, transform)
    numbers = tuple([None if isinstance(each, Tensor) else each for each in thresholds])
    tensors = [each for each in thresholds if isinstance(each, Tensor)]
    job = GivenThresholds(wavelet, cascade, transform, kind, chosen_backend(), numbers)
    return job.applied(signal, [each.detach() if kind == "hard" else each for each in tensors])


def denoised_bandwise(
    signal: Tensor,
    wavelet: Wavelets,
    cascade: Cascade,
    transform: str,
    kind: str,
    *,
    method: str,
    sigma: Any,
    estimates: str,
) -> Tensor:
    """``denoise``. ``sigma`` is that of white noise, and has not been checked."""
    white = per_instance("sigma", sigma, signal, cascade.axes)
    if not isinstance(white, Tensor):
        dtype = accumulation_dtype(signal.dtype)
        white = signal.new_full([1] * signal.ndim, min(white, torch.finfo(dtype).max), dtype=dtype)
    # SURE's threshold is one of the magnitudes, which a small change of sigma does not change.
    white = white.detach() if kind == "hard" or method == "SURE" else white
    job = NoiseThresholds(wavelet, cascade, transform, kind, chosen_backend(), method, estimates)
    return job.applied(signal, [white])


@dataclass(eq=False)
class _Bandwise(Job):
    """The data is the signal. Every extra has its number of axes, and broadcasts over its batch."""

    wavelet: Wavelets
    cascade: Cascade
    transform: str
    kind: str
    choice: str

    def __post_init__(self) -> None:
        self.wavelet = tuple(self.wavelet) if is_per_axis(self.wavelet) else self.wavelet

    def applied(self, signal: Tensor, extras: Tensors) -> Tensor:
        if self.cascade.levels == 0:
            return signal.clone()
        # A bank's filters are not among the job's inputs, so autograd must see the composition.
        has_bank = not all(self.cascade.taps)
        return (self.compose([signal], extras) if has_bank else run(self, [signal], extras))[0]

    def chunks(self, data: Tensors, extras: Tensors, coefficients: int, /) -> list[Chunk]:
        signal, axes = data[0], self.cascade.axes
        batch_axes = [axis for axis in range(signal.ndim) if axis not in axes]
        instance_size = math.prod([signal.shape[axis] for axis in axes])
        if self.transform == "modwt":
            instance_size *= 1 + self.cascade.levels * (2 ** len(axes) - 1)
        return [
            Chunk([_broadcast(index, tensor) for tensor in (signal, *extras)], [index])
            for index in split_batch(signal, batch_axes, coefficients // instance_size)
        ]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [torch.empty_like(data[0], memory_format=result_format(data[0]))]

    def _shrunk(
        self, signal: Tensor, spinning: Spinning, thresholds_of: composed.ThresholdsOf
    ) -> list[Tensor]:
        axes, modes, levels = self.cascade.axes, self.cascade.modes, self.cascade.levels
        sizes = tuple([signal.shape[axis] for axis in axes])
        transform = composed.Transform(
            lambda wide: decompose(wide, self.wavelet, modes, levels, axes, warn_if_deep=False)[0],
            lambda bands: reconstruct(bands, self.wavelet, modes, axes, sizes),
        )
        if self.transform == "modwt":
            transform = composed.Transform(spinning.down, spinning.up)
        result = composed.shrunk(signal, transform, self.kind, thresholds_of)
        if self.transform == "modwt":
            # A view of the extended result would hold on to its margins.
            result = result.clone(memory_format=result_format(signal))
        return [result]


@dataclass(eq=False)
class GivenThresholds(_Bandwise):
    """``numbers`` has the threshold of each detail band, or None if that is the next extra."""

    numbers: tuple[float | None, ...]

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        spinning = Spinning(self.wavelet, self.cascade, data[0].shape, norm=True)
        tensors = [spinning.widened(each) if self.transform == "modwt" else each for each in extras]
        values = [tensors.pop(0) if number is None else number for number in self.numbers]
        return self._shrunk(data[0], spinning, lambda *_: values)


@dataclass(eq=False)
class NoiseThresholds(_Bandwise):
    """The one extra is the sigma of white noise.

    ``estimates`` says which bands give their own sigma instead: ``"none"``, ``"all"``, or the
    ``"finest"`` for all others.
    """

    method: str
    estimates: str

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        # Without the norm, each band has the same gain in both transforms.
        spinning = Spinning(self.wavelet, self.cascade, data[0].shape, norm=False)

        def thresholds_of(signal: Tensor, bands: list[Tensor]) -> "Sequence[PerInstance]":
            if self.transform == "modwt":
                bands = [spinning.inside(band) for band in bands]
            return self._thresholds(signal, bands, self._sigmas(signal, bands[1:], extras[0]))

        return self._shrunk(data[0], spinning, thresholds_of)

    def _sigmas(self, signal: Tensor, details: Tensors, white: Tensor) -> list[Tensor]:
        """The noise in each detail band."""
        gains = band_gains(signal, self.wavelet, self.cascade)
        if self.estimates == "none":
            return [white * gain for gain in gains]
        estimate = self._estimator(signal)
        finest = white * gains[-1]
        if self.transform == "modwt":
            # The estimate of white noise has seen only one of the shifts.
            finest = estimate(details[-1], 1, finest)
        if self.estimates == "finest":
            return [finest * (gain / gains[-1]) for gain in gains]
        per_level = len(details) // self.cascade.levels
        others = [
            estimate(band, self.cascade.levels - i // per_level, white * gains[i])
            for i, band in enumerate(details[:-1])
        ]
        return [*others, finest]

    def _estimator(self, signal: Tensor) -> Callable[[Tensor, int, Tensor], Tensor]:
        """Takes a band, its level and its sigma if the noise were white, to its own sigma."""
        axes, count = self.cascade.axes, len(self.cascade.axes)
        coarse = is_coarse(axes_last(signal, axes), count)
        peak = signal.detach().abs().nan_to_num(0, 0).amax(axes)
        leak = sum(finest_level(signal, self.wavelet, axes).leaks)
        is_decimated = self.transform == "dwt"

        def estimate(band: Tensor, level: int, white: Tensor) -> Tensor:
            borders = [
                straddlers(length, level, is_decimated=is_decimated)
                for length in self.cascade.filter_lengths
            ]
            growth = 2.0 ** (level * count / 2)
            evidence = Evidence(white.squeeze(axes), coarse, growth * peak, leak, borders)
            sigma = sigma_in_band(axes_last(band, axes), evidence, is_finest=level == 1)
            return self._for_each_instance(sigma, signal)

        return estimate

    def _thresholds(self, signal: Tensor, bands: Tensors, sigmas: Tensors) -> list[Tensor]:
        axes, pairs = self.cascade.axes, list(zip(bands[1:], sigmas, strict=True))
        if self.method in FIXED_METHODS:
            factor = fixed_factor(self.method, math.prod([signal.shape[axis] for axis in axes]))
            return [sigma * factor for sigma in sigmas]
        has_gaps = may_have_gaps(signal)
        if self.method == "SURE":
            return [threshold_by_rank(*pair, None, axes, has_gaps=has_gaps) for pair in pairs]
        finest = bands[-1]
        if self.transform == "modwt":
            # These are the coefficients of one shift.
            finest = finest[tuple([slice(0, None, 1 + (i in axes)) for i in range(finest.ndim)])]
        share = unflat_share(signal, [bands[0], finest], sigmas[-1], axes)
        if self.method == "FDR":
            return [threshold_by_rank(*pair, share, axes, has_gaps=has_gaps) for pair in pairs]
        return [bayesian_threshold(*pair, share, axes, has_gaps=has_gaps) for pair in pairs]

    def _for_each_instance(self, values: Tensor, like: Tensor) -> Tensor:
        """Gives values in the shape of the batch the transformed axes, with the size 1."""
        axes = self.cascade.axes
        return values.reshape([1 if i in axes else size for i, size in enumerate(like.shape)])


def _broadcast(index: Sequence[slice], tensor: Tensor) -> tuple[slice, ...]:
    pairs = zip(index, tensor.shape, strict=True)
    return tuple([slice(None) if size == 1 else cut for cut, size in pairs])
