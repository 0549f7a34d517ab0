"""Thresholds and noise levels from a caller: for all data, or per instance, level and band."""

from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.integers import Axes
from ..._ops.sharding import stacked
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.transfer import to_device

# A value for each instance is a number or a tensor. The tensor has the data's device and number of
# axes, and size 1 along the transformed axes.
PerInstance: TypeAlias = float | Tensor
Check: TypeAlias = Callable[[str, Any, Tensor, Axes], PerInstance]


def per_instance(name: str, value: Any, data: Tensor, axes: Axes) -> PerInstance:
    """A number, or an array that broadcasts to the untransformed axes of ``data``."""
    if isinstance(value, (int, float, Real)):
        if not float(value) >= 0:
            raise ValueError(f"{name} must be at least 0, got {value}")
        return float(value)

    tensor = arrays.to_tensor(name, value)
    if tensor.is_complex():
        raise TypeError(f"{name} must be real, got {tensor.dtype}")
    if not isinstance(value, Tensor):
        # We do not check the values of a tensor, because the host would have to wait for its
        # device.
        if np.any(np.less(value, 0)):
            raise ValueError(f"{name} must be at least 0, got {np.min(value)}")
    elif tensor.device != data.device and not _is_scalar(tensor):
        raise ValueError(f"{name} must be on the data's device, {data.device}, got {tensor.device}")

    batch = [size for axis, size in enumerate(data.shape) if axis not in axes]
    kept = [1 if axis in axes else size for axis, size in enumerate(data.shape)]
    omits_axes = tensor.ndim <= len(batch)
    target = batch if omits_axes else kept
    if tensor.ndim > len(kept) or any(
        size != 1 and size != full
        for size, full in zip(tensor.shape[::-1], target[::-1])  # noqa: B905
    ):
        raise ValueError(
            f"{name} must be a number, or broadcast to {tuple(batch)}, the untransformed axes of "
            f"the data, or to {tuple(kept)}; got shape {tuple(tensor.shape)}"
        )
    shape = [1] * (len(target) - tensor.ndim) + list(tensor.shape)
    for axis in sorted(axes) if omits_axes else ():
        shape.insert(axis, 1)
    tensor = tensor.reshape(shape)
    return to_device(tensor, data.device, accumulation_dtype(data.dtype))


def per_band(
    threshold: Any,
    data: Tensor,
    axes: Axes,
    levels: int,
    keys: Sequence[str],
    checked: Check = per_instance,
) -> list[PerInstance]:
    """One entry for each detail band of the flat list. ``keys`` are those of a level's details."""
    if not isinstance(threshold, (list, tuple, torch.nn.ParameterList)):
        return _of_level(threshold, data, axes, keys, checked) * levels
    if len(threshold) != levels:
        raise ValueError(
            f"a list as threshold must have one entry for each of the {levels} levels, coarsest "
            f"first, got {len(threshold)} (thresholds per instance are an array)"
        )
    return [each for entry in threshold for each in _of_level(entry, data, axes, keys, checked)]


def tabulated(values: Sequence[PerInstance], axes: Axes) -> tuple[tuple[float, ...], list[Tensor]]:
    """The values of the bands as a job takes them: numbers, and a table that they multiply."""
    tensors = [value for value in values if isinstance(value, Tensor)]
    if not tensors:
        return tuple(values), []  # type: ignore[arg-type]
    table, columns = tensors[0], 1
    if any([value is not table for value in values]):
        every = [each if isinstance(each, Tensor) else _as_tensor(each, table) for each in values]
        table, columns = stacked(torch.broadcast_tensors(*every), -1), len(values)
    batch = [size for axis, size in enumerate(table.shape[: tensors[0].ndim]) if axis not in axes]
    return (1.0,) * len(values), [table.reshape(*batch, columns)]


def _as_tensor(number: float, like: Tensor) -> Tensor:
    # torch refuses a number that is finite, but not in the dtype.
    return like.new_full((), min(number, torch.finfo(like.dtype).max))


def _of_level(
    entry: Any, data: Tensor, axes: Axes, keys: Sequence[str], checked: Check
) -> list[PerInstance]:
    if isinstance(entry, Mapping):
        if len(entry) != len(keys) or any(key not in entry for key in keys):
            raise ValueError(f"a dict in threshold must have the keys {keys}, got {list(entry)}")
        values = [entry[key] for key in keys]
    elif not isinstance(entry, (list, tuple)):
        return [checked("threshold", entry, data, axes)] * len(keys)
    elif len(entry) == len(keys) == 3:
        values = [entry[1], entry[0], entry[2]]
    else:
        raise ValueError(
            f"the threshold of a level must be a number, an array, a dict with the keys {keys} or, "
            f"for two axes, a triple (cH, cV, cD); got a {type(entry).__name__} of {len(entry)}"
        )
    return [checked("threshold", value, data, axes) for value in values]


def _is_scalar(tensor: Tensor) -> bool:
    """Whether torch itself would take the tensor beside one on any device."""
    return tensor.ndim == 0 and tensor.is_cpu
