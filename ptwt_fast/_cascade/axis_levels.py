"""A cascade as a composition of *axis levels*: cascades of one level along one axis.

An axis level is linear in its taps, so this is the way by which taps get their gradients.
"""

from collections.abc import Callable, Sequence

from torch import Tensor

from .._runtime.dtypes import widened
from .._runtime.plans import Tensors
from .cascade import Cascade, band_shapes

Split = Callable[[Tensor, Cascade, Tensors], list[Tensor]]
Merge = Callable[[Tensors, Sequence[int], Cascade, Tensors], Tensor]


def down(split: Split, signal: Tensor, cascade: Cascade, tap_tensors: Tensors) -> list[Tensor]:
    bands = [widened(signal)]
    for done in range(cascade.levels):
        level = bands[:1]
        for axis_level, taps in _axis_levels(cascade, tap_tensors, done):
            level = [band for parent in level for band in split(parent, axis_level, taps)]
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
        for axis_level, taps in reversed(
            _axis_levels(cascade, tap_tensors, cascade.levels - 1 - done)
        ):
            shape = list(level[0].shape)
            shape[axis_level.axes[0]] = target[axis_level.axes[0]]
            level = [
                merge(level[b : b + 2], tuple(shape), axis_level, taps)
                for b in range(0, len(level), 2)
            ]
        pending = level + pending[per_level:]
    return pending[0].to(bands[0].dtype)


def _axis_levels(
    cascade: Cascade, tap_tensors: Tensors, finer: int
) -> list[tuple[Cascade, list[Tensor]]]:
    """The axis levels, with their tap tensors, of the level that follows ``finer`` others."""
    start_level = None if cascade.start_level is None else cascade.start_level + finer
    tensors = iter(tap_tensors)
    found = []
    for axis, mode, filter_length, taps in zip(*cascade[:4], strict=True):
        axis_level = Cascade((axis,), (mode,), (filter_length,), (taps,), 1, start_level)
        found.append(
            (axis_level, [] if taps else [_for_one_axis(next(tensors), cascade.axes, axis)])
        )
    return found


def _for_one_axis(taps: Tensor, axes: Sequence[int], axis: int) -> Tensor:
    """To an axis level the other transformed axes are batch axes, which share the taps."""
    for other in sorted(axes):
        if other != axis:
            taps = taps.unsqueeze(other - (other > axis))
    return taps
