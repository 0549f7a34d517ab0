"""A *map* is an operation that is linear in its data, so that its gradient is another map."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeAlias

import torch
from numpy.typing import NDArray
from torch import Tensor

from .._runtime import torch_private
from .._runtime.cpu import CpuBackend
from .._runtime.plans import Compute, Tensors
from . import sharding
from .dispatch import run, run_again
from .operation import Application, Operation

Shapes: TypeAlias = Sequence[Sequence[int]]


class Map(Operation):
    """A map only describes its gradients: it names the maps that give them, and those are run.

    So autograd keeps no data for it, and it has derivatives of any order in both modes.
    """

    # Whether it defines ``joint_gradients``, which reverse mode then takes for extras that vary.
    has_joint_gradients: ClassVar[bool] = False

    def data_shapes(self) -> Shapes:
        raise NotImplementedError

    def result_shapes(self) -> Shapes:
        raise NotImplementedError

    def data_gradient(self, gradients: Tensors, extras: Tensors, /) -> Application:
        """The transpose of the map, applied to the gradients of its results."""
        raise NotImplementedError

    def is_bilinear(self) -> bool:
        """Whether the map is linear in its extras too.

        If not, extras that are differentiated send the call to ``compose``, unless it has joint
        gradients and only autograd's reverse mode differentiates them.
        """
        return False

    def extras_gradient(self, gradients: Tensors, data: Tensors, extras: Tensors, /) -> Application:
        """The transpose of a bilinear map as a function of its extras."""
        raise NotImplementedError

    def joint_gradients(
        self, gradients: Tensors, data: Tensors, extras: Tensors, with_data: bool, /
    ) -> tuple[Tensors, Tensors]:
        """The gradients of the data, or none without ``with_data``, and those of all extras."""
        raise NotImplementedError

    def batch_axes(self) -> tuple[Sequence[int], Sequence[int]]:
        """The untransformed axes of the data, and the axis that each of them is in the results.

        The extras begin with one axis for each, which may have size 1.
        """
        raise NotImplementedError

    def with_batch_of(self, data: Tensor) -> Self:
        """The same map of data that has the batch sizes of ``data``."""
        raise NotImplementedError

    def on_arrays(self, backend: CpuBackend, data: list[NDArray[Any]], /) -> list[NDArray[Any]]:
        """The results of NumPy arrays that are read in place. ``operands.run_on`` calls this."""
        raise NotImplementedError

    # The engine's side of a map follows. Families leave it as it is.

    def on_shards(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        def run_local(data: Tensors, extras: Tensors) -> list[Tensor]:
            return run(self.with_batch_of(data[0]), data, extras)

        return sharding.run_locally(
            run_local, data, extras, *self.batch_axes(), self.result_shapes()
        )

    def has_gradients_for(self, extras: Tensors, /) -> bool:
        is_covered = self.has_joint_gradients or self.is_bilinear()
        return is_covered or not any(each.requires_grad for each in extras)

    def recorder(self, compute: Compute, data: Tensors, extras: Tensors, /) -> Compute:
        extras_vary = any(each.requires_grad for each in extras)
        call = _Call(self, compute, len(data), len(extras), extras_vary)
        return lambda data, extras: list(_apply(call, *data, *extras))

    def record_operator(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        # We record even if nothing requires a gradient, or dual tensors would lose their tangents.
        extras_vary = any(map(torch_private.is_differentiated, extras))
        is_plain_reverse = not (
            torch_private.func_is_active() or any(map(torch_private.has_tangent, extras))
        )
        if extras_vary and not (
            self.is_bilinear() or (self.has_joint_gradients and is_plain_reverse)
        ):
            return self.compose(data, extras)
        counts = len(data), len(extras), extras_vary
        if not torch_private.func_is_active():
            return list(_apply(_Call(self, self.call_below_autograd, *counts), *data, *extras))
        # torch.func calls this kernel once for each grad or jvp transform. Like the kernel of a
        # built-in operator, it then records for that transform alone.
        with torch_private.allow_function_under_func():
            call = _Call(self, self._below_one_transform, *counts)
            return list(_apply_under_func(call, *data, *extras))

    def _below_one_transform(self, data: Tensors, extras: Tensors) -> list[Tensor]:
        # A Function switches both modes of differentiation off, but the outer transforms need them.
        with torch.enable_grad(), torch_private.set_forward_grad_enabled(True):
            return self.call_below_autograd(data, extras)


def fill_absent(tensors: Sequence[Tensor | None], shapes: Shapes) -> list[Tensor]:
    """Replaces every None by one zero, expanded. At least one tensor must be present."""
    zero = next(tensor for tensor in tensors if tensor is not None).new_zeros(())
    return [
        zero.expand(shape) if tensor is None else tensor
        for tensor, shape in zip(tensors, shapes, strict=True)
    ]


def _complete(derivatives: Sequence[Tensor | None], shapes: Shapes) -> list[Tensor]:
    """The derivatives with zeros for those that are absent, or an empty list if all are."""
    return fill_absent(derivatives, shapes) if any(t is not None for t in derivatives) else []


class _Call:
    """All that a map's node knows besides tensors. The repeats of a call share one."""

    __slots__ = "compute", "count", "extra_count", "extras_vary", "map", "transpose"

    def __init__(
        self, map_: Map, compute: Compute, count: int, extra_count: int, extras_vary: bool
    ) -> None:
        self.map, self.compute = map_, compute
        self.count, self.extra_count, self.extras_vary = count, extra_count, extras_vary
        self.transpose = "transpose", map_.key()  # what ``run_again`` knows the backward pass by


class _WaveletMap(torch.autograd.Function):
    """The node of every map. Its tensors are the data and then the extras."""

    @staticmethod
    def forward(ctx: Any, call: _Call, *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.call = call
        ctx.set_materialize_grads(False)
        if not call.extra_count:
            return tuple(call.compute(tensors, ()))
        data, extras = tensors[: call.count], tensors[call.count :]
        # The data is needed only for the derivative by the extras, which multiply it.
        saved = (*extras, *data) if call.extras_vary else extras
        ctx.save_for_backward(*saved)
        ctx.save_for_forward(*saved)
        return tuple(call.compute(data, extras))

    @staticmethod
    def backward(ctx: Any, *partial_gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        call = ctx.call
        map_, count, extra_count = call.map, call.count, call.extra_count
        gradients: Any = partial_gradients
        if not extra_count and (found := run_again(call.transpose, gradients)):
            return None, *found
        if any([gradient is None for gradient in partial_gradients]):
            gradients = _complete(partial_gradients, map_.result_shapes())
        if gradients and not extra_count:
            transpose, data, extras = map_.data_gradient(gradients, ())
            is_direct = data is partial_gradients and not extras
            return None, *run(transpose, data, extras, call.transpose if is_direct else None)

        needed, saved = ctx.needs_input_grad[1:], ctx.saved_tensors
        extras, data = saved[:extra_count], saved[extra_count:]
        if gradients and map_.has_joint_gradients and any(needed[count:]):
            of_data, of_extras = map_.joint_gradients(gradients, data, extras, any(needed[:count]))
            return None, *(of_data or [None] * count), *of_extras
        results: list[Tensor | None] = [None] * len(needed)
        if gradients and any(needed[:count]):
            results[:count] = run(*map_.data_gradient(gradients, extras))
        if gradients and any(needed[count:]):
            results[count:] = run(*map_.extras_gradient(gradients, data, extras))
        return None, *results

    @staticmethod
    def jvp(ctx: Any, *partial_tangents: Tensor | None) -> tuple[Tensor, ...]:
        call, tangents = ctx.call, partial_tangents[1:]
        map_, count = call.map, call.count
        # An outer jvp must see this computation, and this one must not see it again.
        with torch_private.set_forward_grad_enabled(True):
            saved = [torch_private.unpack_dual(tensor).primal for tensor in ctx.saved_tensors]
            extras, data = saved[: call.extra_count], saved[call.extra_count :]

            terms = []
            if data_tangents := _complete(tangents[:count], map_.data_shapes()):
                terms.append(run(map_, data_tangents, extras))
            if extra_tangents := _complete(tangents[count:], [each.shape for each in extras]):
                terms.append(run(map_, data, extra_tangents))
            return tuple(sum(parts[1:], parts[0]) for parts in zip(*terms, strict=True))


_apply = torch_private.direct_apply(_WaveletMap)
_apply_under_func = torch_private.single_level_apply(_WaveletMap)
