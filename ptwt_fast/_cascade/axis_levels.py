"""A cascade as a composition of steps of one level along one axis, each linear in its taps."""

from collections.abc import Callable, Sequence

from torch import Tensor

from .._ops.map import Tensors
from .._runtime.dtypes import widened
from .cascade import Cascade, band_shapes

Split = Callable[[Tensor, Cascade, Tensors], list[Tensor]]
Merge = Callable[[Tensors, Sequence[int], Cascade, Tensors], Tensor]


def down(split: Split, signal: Tensor, cascade: Cascade, tap_tensors: Tensors) -> list[Tensor]:
    bands = [widened(signal)]
    for done in range(cascade.levels):
        level = bands[:1]
        for step, taps in _steps(cascade, tap_tensors, done):
            level = [band for parent in level for band in split(parent, step, taps)]
        bands = level + bands[1:]
    return [band.to(signal.dtype) for band in bands]


def up(
    merge: Merge,
    bands: Tensors,
    signal_shape: Sequence[int],
    cascade: Cascade,
    tap_tensors: Tensors,
) -> Tensor:
    per_level = 2 ** len(cascade.axes)
    pending = [widened(band) for band in bands]
    targets = [*band_shapes(signal_shape, cascade)[per_level :: per_level - 1], signal_shape]
    for done, target in enumerate(targets):
        level = pending[:per_level]
        for step, taps in reversed(_steps(cascade, tap_tensors, cascade.levels - 1 - done)):
            shape = list(level[0].shape)
            shape[step.axes[0]] = target[step.axes[0]]
            level = [
                merge(level[b : b + 2], tuple(shape), step, taps) for b in range(0, len(level), 2)
            ]
        pending = level + pending[per_level:]
    return pending[0].to(bands[0].dtype)


def _steps(
    cascade: Cascade, tap_tensors: Tensors, finer: int
) -> list[tuple[Cascade, list[Tensor]]]:
    """Those of the level that has ``finer`` levels before it."""
    start_level = None if cascade.start_level is None else cascade.start_level + finer
    tensors = iter(tap_tensors)
    steps = []
    for axis, mode, filter_length, taps in zip(*cascade[:4], strict=True):
        step = Cascade((axis,), (mode,), (filter_length,), (taps,), 1, start_level)
        steps.append((step, [] if taps else [_for_one_axis(next(tensors), cascade.axes, axis)]))
    return steps


def _for_one_axis(taps: Tensor, axes: Sequence[int], axis: int) -> Tensor:
    """To a step, the cascade's other axes are batch axes, along which the taps are shared."""
    for other in sorted(axes):
        if other != axis:
            taps = taps.unsqueeze(other - (other > axis))
    return taps
