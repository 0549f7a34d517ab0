"""The way from a map to its kernels, and the derivatives on that way.

A plain eager call goes straight to the kernels, since the dispatcher would cost more than a small
transform does. Whatever else torch may be doing to the call, it sees a registered operator.
Derivatives come in through ``run`` again, so they get the same treatment, to any order.
"""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._cascade import reference
from .._runtime import torch_private
from .._runtime.plans import PlannedBackend
from .._runtime.routing import fall_back, kernels_for
from . import repeats, sharding
from .map import Map, Run, Tensors, fill_absent


def run(map_: Map, left: Tensors, right: Tensors) -> list[Tensor]:
    """The results of a map of checked arguments, with everything that torch expects of them."""
    if torch.compiler.is_compiling() or torch_private.is_watched():
        return _run_visibly(map_, left, right)
    if not right and (results := repeats.run(map_, left)):
        return results
    tensors = (*left, *right)
    if not torch_private.hold_their_values(tensors):
        return _run_visibly(map_, left, right)
    if torch.is_grad_enabled():
        for tensor in tensors:
            if tensor.requires_grad:
                return _record(_apply, compute, map_, left, right)
    kernels = kernels_for(left[0].device, map_.backend)
    results = map_.call_kernels(kernels, left, right)
    if not right and isinstance(kernels, PlannedBackend):
        repeats.remember(map_, left, kernels)
    return results


def compute(map_: Map, left: Tensors, right: Tensors) -> list[Tensor]:
    return map_.call_kernels(kernels_for(left[0].device, map_.backend), left, right)


def differentiate_operator(map_: Map, left: Tensors, right: Tensors) -> list[Tensor]:
    """The operators' Autograd kernel.

    Under torch.func it is called once for each grad or jvp transform, and like a built-in kernel it
    records for that transform alone. Skipping the record when nothing requires a gradient would
    lose the tangents of dual tensors.
    """
    if torch_private.func_is_active():
        with torch_private.allow_function_under_func():
            return _record(_apply_under_func, _compute_under_func, map_, left, right)
    return _record(_apply, _compute_below_autograd, map_, left, right)


def _run_visibly(map_: Map, left: Tensors, right: Tensors) -> list[Tensor]:
    if sharding.is_distributed((*left, *right)):
        return sharding.run_locally(run, map_, left, right)
    if (map_.backend == "reference" and torch.compiler.is_compiling()) or _is_exporting_onnx():
        return map_.call_kernels(reference, left, right)
    if torch_private.MISSING:
        obstacle = f"This torch lacks {torch_private.MISSING[0]}. Upgrade ptwt_fast."
        return map_.call_kernels(fall_back(obstacle, map_.backend), left, right)
    return map_.call_operator(left, right)


def _is_exporting_onnx() -> bool:
    if torch.compiler.is_dynamo_compiling():
        return False
    return "torch.onnx" in sys.modules and torch.onnx.is_in_onnx_export()


def _compute_below_autograd(map_: Map, left: Tensors, right: Tensors) -> list[Tensor]:
    with torch_private.below_autograd():
        return map_.call_operator(left, right)


def _compute_under_func(map_: Map, left: Tensors, right: Tensors) -> list[Tensor]:
    # A Function switches both kinds of differentiation off, but the outer transforms need them.
    with torch.enable_grad(), torch_private.set_forward_grad_enabled(True):
        return _compute_below_autograd(map_, left, right)


def _record(
    apply: Callable[..., Tensors], forward: Run, map_: Map, left: Tensors, right: Tensors
) -> list[Tensor]:
    right_varies = any(_varies(tensor) for tensor in right) if right else False
    if right_varies and not map_.is_bilinear():
        return map_.in_steps(run, left, right)
    return list(apply(forward, map_, (len(left), right_varies), *left, *right))


def _varies(tensor: Tensor) -> bool:
    if tensor.requires_grad and torch.is_grad_enabled():
        return True
    return not tensor.is_inference() and _unpack_dual(tensor).tangent is not None


def _unpack_dual(tensor: Tensor) -> Any:
    # There is only level 0, and compiled code opens it without telling forward_ad.
    return forward_ad.unpack_dual(tensor, level=0)


def _complete(tensors: Sequence[Tensor | None], shapes: Sequence[Sequence[int]]) -> list[Tensor]:
    """Derivatives without gaps, or an empty list if there are none at all."""
    return fill_absent(tensors, shapes) if any(t is not None for t in tensors) else []


class _WaveletMap(torch.autograd.Function):
    """Arguments: how to compute, the map, (count of left, whether right varies), left, right."""

    @staticmethod
    def forward(
        ctx: Any, forward: Run, map_: Map, layout: tuple[int, bool], *tensors: Tensor
    ) -> tuple[Tensor, ...]:
        count, right_varies = layout
        ctx.map, ctx.count, ctx.right_count = map_, count, len(tensors) - count
        ctx.set_materialize_grads(False)
        # The data is needed only for the derivative by what multiplies it.
        if ctx.right_count:
            saved = (*tensors[count:], *(tensors[:count] if right_varies else ()))
            ctx.save_for_backward(*saved)
            ctx.save_for_forward(*saved)
        return tuple(forward(map_, tensors[:count], tensors[count:]))

    @staticmethod
    def backward(ctx: Any, *partial_gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        map_ = ctx.map
        gradients: Any = partial_gradients
        for gradient in partial_gradients:
            if gradient is None:
                gradients = _complete(partial_gradients, map_.result_shapes())
                break
        if gradients and not ctx.right_count:
            return None, None, None, *run(*map_.left_gradient(gradients, ()))

        count, needed, saved = ctx.count, ctx.needs_input_grad[3:], ctx.saved_tensors
        right, left = saved[: ctx.right_count], saved[ctx.right_count :]
        results: list[Tensor | None] = [None] * len(needed)
        if gradients and any(needed[:count]):
            results[:count] = run(*map_.left_gradient(gradients, right))
        if gradients and any(needed[count:]):
            results[count:] = run(*map_.right_gradient(gradients, left, right))
        return None, None, None, *results

    @staticmethod
    def jvp(ctx: Any, *partial_tangents: Tensor | None) -> tuple[Tensor, ...]:
        map_, count, tangents = ctx.map, ctx.count, partial_tangents[3:]
        # An outer jvp must see this computation, and this one must not see it again.
        with torch_private.set_forward_grad_enabled(True):
            saved = [_unpack_dual(tensor).primal for tensor in ctx.saved_tensors]
            right, left = saved[: ctx.right_count], saved[ctx.right_count :]

            terms = []
            if left_tangents := _complete(tangents[:count], map_.left_shapes()):
                terms.append(run(map_, left_tangents, right))
            if right_tangents := _complete(tangents[count:], [t.shape for t in right]):
                terms.append(run(map_, left, right_tangents))
            return tuple(sum(parts[1:], parts[0]) for parts in zip(*terms, strict=True))


# Past the Python layer of Function.apply, which only torch.func needs.
_apply = super(torch.autograd.Function, _WaveletMap).apply

# A Function would start torch.func's dispatch from the top, in the middle of which we are. Its base
# class records for one transform alone, but does not suit compiled autograd.
_single_level: Any = type(
    "_WaveletMap",
    (torch_private.single_level_function or torch.autograd.Function,),
    {name: vars(_WaveletMap)[name] for name in ("forward", "backward", "jvp")},
)
_apply_under_func = _single_level.apply
