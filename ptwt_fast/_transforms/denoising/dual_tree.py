"""``shrink`` and ``denoise`` in the dual tree, whose complex coefficients shrink by magnitude."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..._ops.dispatch import run
from ..._ops.job import Chunk, Job, split_batch
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.plans import Tensors
from ..._runtime.routing import chosen_backend
from ..._runtime.strides import result_format
from ..dualtree.as_option import DualTree
from . import composed
from .arguments import PerInstance, per_instance
from .bayes import bayesian_threshold, unflat_share
from .marks import may_have_gaps
from .methods import FIXED_METHODS, fixed_factor, threshold_by_rank
from .single_thresholds import has_single_thresholds


def shrunk_in_tree(signal: Tensor, tree: DualTree, kind: str, threshold: Any) -> Tensor:
    """``shrink``. All arguments but the threshold have been checked."""
    is_list = isinstance(threshold, (list, tuple, torch.nn.ParameterList))
    if is_list and len(threshold) != tree.levels:
        raise ValueError(
            f"a list as threshold must have one entry for each of the {tree.levels} levels, "
            f"coarsest first, got {len(threshold)} (thresholds per instance are an array)"
        )
    entries = threshold if is_list else [threshold] * tree.levels
    values = [_of_level(each, signal, tree, tree.levels - i) for i, each in enumerate(entries)]
    numbers = tuple([None if isinstance(each, Tensor) else each for each in values])
    tensors = [each for each in values if isinstance(each, Tensor)]
    return _applied(_GivenThresholds(tree, kind, chosen_backend(), numbers), signal, tensors)


def denoised_in_tree(signal: Tensor, tree: DualTree, kind: str, method: str, sigma: Any) -> Tensor:
    """``denoise``. ``sigma`` is that of white noise, and has not been checked."""
    white = per_instance("sigma", sigma, signal, tree.axes)
    if not isinstance(white, Tensor):
        dtype = accumulation_dtype(signal.dtype)
        white = signal.new_full([1] * signal.ndim, min(white, torch.finfo(dtype).max), dtype=dtype)
    # SURE's threshold is one of the magnitudes, which a small change of sigma does not change.
    white = white.detach() if method == "SURE" else white
    return _applied(_NoiseThresholds(tree, kind, chosen_backend(), method), signal, [white])


def _of_level(entry: Any, signal: Tensor, tree: DualTree, level: int) -> PerInstance:
    if isinstance(entry, (list, tuple, dict)):
        raise ValueError(
            'with transform="dtcwt", the threshold of a level must be a number or an array, which '
            f"its orientations share; got a {type(entry).__name__}"
        )
    if not has_single_thresholds(entry, signal.ndim, tree.axes):
        return per_instance("threshold", entry, signal, tree.axes)
    shape = [-(-n // 2**level) if axis in tree.axes else n for axis, n in enumerate(signal.shape)]
    name = f"a threshold for the single coefficients of level {level}"
    return per_instance(name, entry, signal.new_empty(()).expand(shape), ())


def _applied(job: "_InTree", signal: Tensor, extras: Tensors) -> Tensor:
    if job.tree.levels == 0:
        return signal.clone()
    return run(job, [signal], [each.detach() if job.kind == "hard" else each for each in extras])[0]


@dataclass(eq=False)
class _InTree(Job):
    """The data is the signal. Every extra has its number of axes, and broadcasts over its batch."""

    tree: DualTree
    kind: str
    choice: str

    def thresholds(self, signal: Tensor, bands: Tensors, extras: Tensors) -> list[PerInstance]:
        raise NotImplementedError

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        (signal,) = data
        transform = composed.Transform(self.tree.down, lambda b: self.tree.up(b, signal.shape))
        result = composed.shrunk(
            signal, transform, self.kind, lambda wide, bands: self.thresholds(wide, bands, extras)
        )
        return [result.contiguous(memory_format=result_format(signal))]

    def chunks(self, data: Tensors, extras: Tensors, coefficients: int, /) -> list[Chunk]:
        signal, axes = data[0], self.tree.axes
        batch_axes = [axis for axis in range(signal.ndim) if axis not in axes]
        per_instance = math.prod([2 * max(signal.shape[axis], 1) for axis in axes])

        def part(tensor: Tensor, index: tuple[slice, ...]) -> tuple[slice, ...]:
            return tuple([cut if n > 1 else slice(None) for cut, n in zip(index, tensor.shape)])  # noqa: B905

        return [
            Chunk([part(tensor, index) for tensor in (signal, *extras)], [index])
            for index in split_batch(signal, batch_axes, coefficients // per_instance)
        ]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [torch.empty_like(data[0], memory_format=result_format(data[0]))]


@dataclass(eq=False)
class _GivenThresholds(_InTree):
    """``numbers`` has the threshold of each level, or None if that is the next extra."""

    numbers: tuple[float | None, ...]

    def thresholds(self, signal: Tensor, bands: Tensors, extras: Tensors) -> list[PerInstance]:
        tensors = [self.tree.oriented(each) for each in extras]
        return [tensors.pop(0) if number is None else number for number in self.numbers]


@dataclass(eq=False)
class _NoiseThresholds(_InTree):
    """The one extra is the sigma of white noise. Each orientation has a threshold of its own."""

    method: str

    def thresholds(self, signal: Tensor, bands: Tensors, extras: Tensors) -> list[PerInstance]:
        tree, (white,) = self.tree, extras
        sigmas = [self._in_band(white, gains) for gains in tree.noise_gains()]
        if self.method in FIXED_METHODS:
            # The factors are for real noise, and each part of a coefficient has half the variance.
            count = math.prod([signal.shape[axis] for axis in tree.axes])
            return [sigma * fixed_factor(self.method, count) * math.sqrt(0.5) for sigma in sigmas]

        axes, pairs = tree.high_axes(), list(zip(bands[1:], sigmas, strict=True))
        if self.method == "SURE":
            return [threshold_by_rank(*pair, None, axes, has_gaps=True) for pair in pairs]
        # Orientation 1 of two axes, and the last of three, is high-pass along all of them.
        rank = len(axes)
        finest = bands[-1].select(min(tree.axes), 1 if rank == 2 else -1) if rank > 1 else bands[-1]
        share = tree.oriented(unflat_share(signal, [bands[0], finest], white, tree.axes))
        if self.method == "FDR":
            return [threshold_by_rank(*pair, share, axes, has_gaps=True) for pair in pairs]
        has_gaps = may_have_gaps(signal)
        return [bayesian_threshold(*pair, share, axes, has_gaps=has_gaps) for pair in pairs]

    def _in_band(self, white: Tensor, gains: tuple[float, ...]) -> Tensor:
        scaled = [white * gain for gain in gains]
        return torch.stack(scaled, min(self.tree.axes)) if len(gains) > 1 else scaled[0]
