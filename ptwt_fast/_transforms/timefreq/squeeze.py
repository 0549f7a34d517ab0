"""The map that adds each coefficient to another row, and its transpose.

Many coefficients of a time go to one row. A GPU would add floats in an order that changes from run
to run, so they are added as integers: multiples of a small share of that time's total.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import torch
from torch import Tensor

from ..._ops.library import register
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.plans import Backend, Compute, Tensors


@dataclass(eq=False)
class _Rows(Map):
    """The data is complex, as (..., rows, time). The one extra has the new row of each value."""

    shape: tuple[int, ...]
    choice: str

    def data_shapes(self) -> Shapes:
        return [self.shape]

    def result_shapes(self) -> Shapes:
        return [self.shape]

    def batched(self, size: int) -> Self:
        return replace(self, shape=(size, *self.shape))


@register
class Squeeze(_Rows):
    schema = "timefreq_squeeze(Tensor values, Tensor rows, str backend) -> Tensor"

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        parts = data[0].real, data[0].imag
        real, imag = [each.new_zeros(each.shape).scatter_add(-2, extras[0], each) for each in parts]
        return [torch.complex(real, imag)]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute:
        return _in_integers

    def data_gradient(self, gradients: Tensors, extras: Tensors, /) -> Application:
        return _Gather(self.shape, self.choice), gradients, extras

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        values, rows, backend = arguments
        if not (values.is_complex() and values.ndim > 1 and values.shape == rows.shape):
            raise ValueError(
                "values must be complex, (..., rows, time), and have the shape of rows"
            )
        return cls(tuple(values.shape), backend), [values], [rows]

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        return data[0], extras[0], self.choice

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(self.shape)]


class _Gather(_Rows):
    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        return [data[0].gather(-2, extras[0])]

    def data_gradient(self, gradients: Tensors, extras: Tensors, /) -> Application:
        return Squeeze(self.shape, self.choice), gradients, extras


def _in_integers(data: Tensors, extras: Tensors) -> list[Tensor]:
    """A time with a value that is not finite becomes NaN in all rows."""
    result = data[0].new_empty(data[0].shape)
    if result.numel() == 0:
        return [result]
    parts, rows = torch.view_as_real(data[0]), extras[0][..., None]
    integers, bits = (torch.int32, 30) if parts.dtype == torch.float32 else (torch.int64, 62)
    total = parts.abs().sum(-3, keepdim=True)
    unit = (total * 2.0**-bits).clamp(min=torch.finfo(parts.dtype).tiny)
    counts = (parts / unit).round_().to(integers, memory_format=torch.contiguous_format)
    # Two parts of 32 bits are added as one integer. The carries from one into the other change it
    # by at most one unit for each value, which is about as little as the rounding does.
    words = counts.view(torch.int64)
    sums = torch.zeros_like(words).scatter_add_(-3, rows.expand_as(words), words)
    torch.mul(sums.view(integers), unit, out=torch.view_as_real(result))
    return [result]
