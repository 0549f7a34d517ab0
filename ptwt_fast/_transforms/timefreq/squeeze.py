"""The map that adds each coefficient to the row of its own frequency, and its transpose.

``csrc/timefreq/arguments.h`` describes both. The data is complex, as (..., rows, time). There are
three extras, which have no gradients:

- the *guide*, the coefficients that decide where the data goes;
- the *slopes*, which are the guide's derivatives by time;
- the *table*, as (..., rows, 2), with the edge between each row and the next, and the row's weight.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Final, Self

import torch
from torch import Tensor

from ... import _native
from ..._ops.dispatch import run
from ..._ops.library import register
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.dtypes import SCALAR_TYPES
from ..._runtime.plans import Backend, Compute, Planners, PreparedCall, Request, Tensors

_PLANNERS: Final = Planners(_native.plan_squeeze_on_cpu, _native.plan_squeeze_on_gpu)


@dataclass(eq=False)
class _Rows(Map):
    shape: tuple[int, ...]
    choice: str
    gathers: ClassVar[bool]

    def data_shapes(self) -> Shapes:
        return [self.shape]

    def result_shapes(self) -> Shapes:
        return [self.shape]

    def batched(self, size: int) -> Self:
        return replace(self, shape=(size, *self.shape))

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute:
        shape, gathers = self.shape, self.gathers

        def compute(data: Tensors, extras: Tensors) -> list[Tensor]:
            count, result = math.prod(shape[:-2]), data[0].new_empty(shape)
            items = [each.reshape(count, *each.shape[-2:]) for each in (result, *data, *extras)]
            launch(backend, gathers, *items)
            return [result]

        return compute


@register
class Squeeze(_Rows):
    schema = (
        "timefreq_squeeze(Tensor values, Tensor guide, Tensor slopes, Tensor table, str backend)"
        " -> Tensor"
    )
    follows_layout = False
    gathers = False

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        targets, weights = _targets(*extras), extras[2][..., 1:]
        parts = data[0].real * weights, data[0].imag * weights
        real, imag = [each.new_zeros(each.shape).scatter_add(-2, targets, each) for each in parts]
        return [torch.complex(real, imag)]

    def data_gradient(self, gradients: Tensors, extras: Tensors, /) -> Application:
        return _Gather(self.shape, self.choice), gradients, extras

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        values, guide, slopes, table, backend = arguments
        if not (
            values.dtype == guide.dtype == slopes.dtype
            and values.is_complex()
            and (values.real.dtype, values.ndim > 1) == (table.dtype, True)
            and table.dtype in (torch.float32, torch.float64)
            and values.shape == guide.shape == slopes.shape
            and table.shape == (*values.shape[:-1], 2)
        ):
            raise ValueError(
                "values, guide and slopes must be complex and alike, as (..., rows, time), and "
                "the table must be real, as (..., rows, 2)"
            )
        return cls(tuple(values.shape), backend), [values], [guide, slopes, table]

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        return data[0], *extras, self.choice

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(self.shape)]


class _Gather(_Rows):
    gathers = True

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        return [data[0].gather(-2, _targets(*extras)) * extras[2][..., 1:]]

    def data_gradient(self, gradients: Tensors, extras: Tensors, /) -> Application:
        return Squeeze(self.shape, self.choice), gradients, extras


def squeezed(values: Tensor, guide: Tensor, slopes: Tensor, table: Tensor, choice: str) -> Tensor:
    """The map, with one table (rows, 2) for the whole batch."""
    extras = [guide.detach(), slopes.detach(), table.detach().expand(*values.shape[:-1], 2)]
    return run(Squeeze(tuple(values.shape), choice), [values], extras)[0]


def _targets(guide: Tensor, slopes: Tensor, table: Tensor) -> Tensor:
    """The row to which each value goes."""
    turns = (slopes / guide).imag.abs() * table[..., :1, :1].sign()
    found = torch.searchsorted(table[..., :-1, 0].contiguous(), turns.flatten(-2).contiguous())
    own = torch.arange(guide.shape[-2], device=guide.device)[:, None]
    return torch.where(turns.isnan() | (guide == 0), own, found.view(guide.shape))


def launch(
    backend: Backend,
    gathers: bool,
    result: Tensor,
    values: Tensor,
    guide: Tensor,
    slopes: Tensor,
    table: Tensor,
) -> None:
    """Fills ``result``, whose times are adjacent. Each tensor has one axis of items."""
    # Mostly all items share one table, which need not be repeated for them.
    table = table[:1].contiguous().expand_as(table) if table.stride(0) == 0 else table.contiguous()
    backend.execute(_prepare, (gathers,), [values, result], [guide, slopes, table])


def _prepare(backend: Backend, request: Request, gathers: bool) -> PreparedCall:
    *operands, table = request.layouts
    items, rows, times = operands[0].shape
    if 0 in (items, rows, times):
        return PreparedCall([])
    # The kernels count the table's strides in rows.
    strides = *[each.strides for each in operands], (table.strides[0] // 2, 1, 0)
    scalar = SCALAR_TYPES[request.dtype.to_real()]
    problem = _native.SqueezeProblem(gathers, scalar, items, rows, times, strides)
    return PreparedCall([], backend.plan(_PLANNERS, request.ordinal, problem))
