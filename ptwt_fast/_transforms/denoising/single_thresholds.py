"""Thresholds for single coefficients: arrays that vary along a transformed axis.

Such an array has as many axes as the data, which tells it from one with a value for each instance.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._arguments.integers import Axes
from ..._cascade.cascade import Cascade, band_shapes
from ..._cascade.containers import band_keys
from .arguments import PerInstance, per_band, per_instance


def has_single_thresholds(threshold: Any, ndim: int, axes: Axes) -> bool:
    if isinstance(threshold, (int, float)):
        return False
    if isinstance(threshold, (list, tuple, Mapping, torch.nn.ParameterList)):
        entries = threshold.values() if isinstance(threshold, Mapping) else threshold
        return any([has_single_thresholds(each, ndim, axes) for each in entries])
    shape = getattr(threshold, "shape", ())
    return len(shape) == ndim and any([shape[axis] != 1 for axis in axes])


def per_coefficient(
    threshold: Any, data: Tensor, cascade: Cascade, transform: str
) -> list[PerInstance]:
    """As ``per_band``, but a tensor may also have its band's size along the transformed axes."""
    keys = band_keys(len(cascade.axes))[1:]
    thresholds = per_band(threshold, data, cascade.axes, cascade.levels, keys, _checked)
    shapes = band_shapes(
        data.shape, cascade._replace(start_level=None if transform == "dwt" else 0)
    )
    for i, (values, shape) in enumerate(zip(thresholds, shapes[1:], strict=True)):
        if isinstance(values, Tensor) and not _broadcasts(values.shape, shape):
            raise ValueError(
                f"a threshold for single coefficients must broadcast to its band, which at level "
                f"{cascade.levels - i // len(keys)} has the shape {shape}; got shape "
                f"{tuple(values.shape)}"
            )
    return thresholds


def _checked(name: str, value: Any, data: Tensor, axes: Axes) -> PerInstance:
    if not (hasattr(value, "shape") and has_single_thresholds(value, data.ndim, axes)):
        return per_instance(name, value, data, axes)
    # Each coefficient counts as an instance here, which leaves the check of the shape for later.
    return per_instance(name, value, data.new_empty(()).expand(value.shape), ())


def _broadcasts(shape: Sequence[int], target: Sequence[int]) -> bool:
    return all([size == 1 or size == full for size, full in zip(shape, target, strict=True)])
