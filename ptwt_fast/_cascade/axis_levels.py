"""A cascade as a composition of *axis levels*: cascades of one level along one axis.

An axis level is linear in its taps. So this is how taps get their derivatives wherever the kernels
of ``gradients.py`` do not serve: in forward mode, under torch.func and at higher orders.
"""

from collections.abc import Callable, Sequence

from torch import Tensor

from .._runtime.dtypes import widened
from .._runtime.plans import Tensors
from .cascade import Cascade, band_shapes

Split = Callable[[Tensor, Cascade, Tensors], list[Tensor]]
Merge = Callable[[Tensors, tuple[int, ...], Cascade, Tensors], Tensor]
Correlate = Callable[[Tensor, Tensors, Cascade, Tensors], Tensor]
# For each level and axis: the axis level, its tap tensor if any, and the bands that it splits.
Inputs = list[list[tuple[Cascade, Tensors, Tensors]]]


def down(split: Split, signal: Tensor, cascade: Cascade, tap_tensors: Tensors) -> list[Tensor]:
    bands = inputs(split, signal, cascade, tap_tensors, True)[1]
    return [band.to(signal.dtype) for band in bands]


def inputs(
    split: Split, signal: Tensor, cascade: Cascade, tap_tensors: Tensors, with_bands: bool
) -> tuple[Inputs, list[Tensor]]:
    """What each axis level of the down map reads, and the unrounded bands if they are wanted."""
    found: Inputs = []
    bands = [widened(signal)]
    for done in range(cascade.levels):
        level = bands[:1]
        found.append([])
        for axis_level, taps in _axis_levels(cascade, tap_tensors, done):
            found[-1].append((axis_level, taps, level))
            if not with_bands and (done + 1, len(found[-1])) == (cascade.levels, len(cascade.axes)):
                return found, []
            level = [band for parent in level for band in split(parent, axis_level, taps)]
        bands = level + bands[1:]
    return found, bands


def back(
    merge: Merge, correlate: Correlate, inputs: Inputs, bands: Tensors, with_signal: bool
) -> tuple[list[Tensor], list[Tensor]]:
    """The gradient of each tap tensor, and the unrounded up map of ``bands`` if it is wanted."""
    per_level = 2 ** len(inputs[0])
    terms: list[list[Tensor]] = [[] for _ in inputs[0]]
    pending = [widened(band) for band in bands]
    for finer, of_level in reversed(list(enumerate(inputs))):
        level = pending[:per_level]
        for i, (axis_level, taps, parents) in reversed(list(enumerate(of_level))):
            families = [(parent, level[2 * b : 2 * b + 2]) for b, parent in enumerate(parents)]
            if taps:
                terms[i] += [correlate(parent, pair, axis_level, taps) for parent, pair in families]
            if not (with_signal or finer or i):
                families = []
            level = [merge(pair, parent.shape, axis_level, taps) for parent, pair in families]
        pending = level + pending[per_level:]
    return [sum(each[1:], each[0]) for each in terms if each], pending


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
