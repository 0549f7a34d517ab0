"""The form in which the reference holds its data and taps.

While a map runs, the transformed axes lead and the batch axes trail, so that one tap of a tap
tensor broadcasts against the data.
"""

import functools
import operator
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.routing import is_exporting_onnx
from ..._runtime.strides import result_format
from ..cascade import Cascade

Filter = Sequence[float] | Sequence[Tensor]
Filters = tuple[Filter, Filter]


def enter(tensor: Tensor, cascade: Cascade) -> Tensor:
    return tensor.to(accumulation_dtype(tensor.dtype)).permute(_order(tensor, cascade))


def leave(tensor: Tensor, cascade: Cascade) -> Tensor:
    order = _order(tensor, cascade)
    return tensor.permute([order.index(axis) for axis in range(tensor.ndim)])


def _order(tensor: Tensor, cascade: Cascade) -> list[int]:
    return [*cascade.axes, *(axis for axis in range(tensor.ndim) if axis not in cascade.axes)]


def as_result(tensor: Tensor, first_argument: Tensor) -> Tensor:
    # We always copy, as autograd forbids editing in place a view that a custom function returned.
    if result_format(first_argument) == torch.contiguous_format:
        return tensor.to(first_argument.dtype, copy=True, memory_format=torch.contiguous_format)
    # This makes the tensor channels_last, in the only spelling that vmap accepts.
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1).to(first_argument.dtype, copy=True)


def filters_of(cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Filters]:
    tensors = iter(tap_tensors)
    filters: list[Filters] = []
    for taps, filter_length in zip(cascade.taps, cascade.filter_lengths, strict=True):
        if taps:
            # The exporter to ONNX would round Python's numbers to float32, whatever the data.
            fixed = [_exact(tap) for tap in taps] if is_exporting_onnx() else taps
            filters.append((fixed[:filter_length], fixed[filter_length:]))
        else:
            low, high = next(tensors).unbind(-2)
            filters.append((low.unbind(-1), high.unbind(-1)))
    return filters


def _exact(tap: float) -> Tensor:
    return torch.tensor(tap, dtype=torch.float64, device="cpu")


def total(terms: Iterable[Tensor]) -> Tensor:
    return functools.reduce(operator.add, terms)
