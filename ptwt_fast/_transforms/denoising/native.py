"""The CUDA kernel that fuses analysis, thresholds and synthesis along one axis."""

from typing import Final

from torch import Tensor

from ... import _native
from ..._cascade.cascade import Cascade
from ..._cascade.native import native_problem
from ..._runtime import plans
from ..._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from ..._runtime.strides import axis_order, dense_layout
from .rules import KINDS

_PLANNERS: Final = plans.Planners(cuda=_native.plan_shrink)


def fused_shrink(
    backend: Backend,
    signal: Tensor,
    cascade: Cascade,
    synthesis_taps: tuple[float, ...],
    kind: str,
    numbers: tuple[float | None, ...],
    tensors: Tensors,
) -> Compute | None:
    """``numbers`` has the threshold of each level, coarsest first, or None for the next tensor.

    The tensors have the accumulation dtype, and broadcast to the signal with size 1 along the axis.
    """
    description = cascade, synthesis_taps, kind, numbers
    return backend.prepare(_prepare_shrink, description, (signal,), tensors)


def _prepare_shrink(
    backend: Backend,
    request: Request,
    cascade: Cascade,
    synthesis_taps: tuple[float, ...],
    kind: str,
    numbers: tuple[float | None, ...],
) -> PreparedCall | None:
    (shape, signal_strides), dtype = request.layouts[0], request.dtype
    if cascade.levels == 0 or 0 in shape or dtype.is_complex:
        return None
    order = axis_order(len(shape), request.memory_format)
    result = dense_layout(shape, order)

    # No band is written. The problem has the result's strides in the place of the approximation's,
    # and those of each level's thresholds in the place of its details'.
    unused = iter(request.layouts[1:])
    strides = [signal_strides, result.strides]
    for number in numbers:
        own = next(unused) if number is None else dense_layout([1] * len(shape))
        strides.append(tuple(0 if size == 1 else stride for size, stride in zip(*own, strict=True)))
    problem = native_problem(
        _native.Direction.down, dtype, shape, strides, order, cascade, (), request.aligned
    )
    arguments = problem, synthesis_taps, KINDS.index(kind), numbers
    plan = backend.plan(_PLANNERS, request.ordinal, *arguments)
    if plan is None:
        return None
    return PreparedCall([Buffer(*result, dtype)], plan, plans.scratch_of(plan, dtype))
