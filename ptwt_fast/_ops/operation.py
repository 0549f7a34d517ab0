"""The base class of maps and jobs: what the engine asks of both."""

from typing import Any, ClassVar, Self, TypeAlias

import torch
from torch import Tensor

from .._runtime import torch_private
from .._runtime.plans import Backend, Compute, Tensors

# An operation with its data and its extras: the three arguments of ``dispatch.run``.
Application: TypeAlias = tuple["Operation", Tensors, Tensors]


class Operation:
    """A function of two lists of tensors, with everything else about the call fixed.

    The *data* are the signal or its bands, which have one dtype and one device. The *extras* are
    any other tensors, such as taps, scales or thresholds; often there are none.

    A family derives from ``Map`` or ``Job``. The attributes of an instance must be hashable, and
    must decide how many tensors each list has.
    """

    # The schema of the operator ``torch.ops.ptwt_fast.<name>``, which returns Tensor or Tensor[].
    # Exported programs store it, so it never changes. Without one, tracers record ``reference``.
    schema: ClassVar[str] = ""
    # Whether the extras may lie on the CPU while the data does not, so that the host reads them.
    reads_extras_on_host: ClassVar[bool] = False
    # Whether the strides of the results depend on those of the data.
    follows_layout: ClassVar[bool] = True

    # What the caller passed to ``ptwt_fast.backend``. Derivatives inherit it.
    choice: str

    def key(self) -> tuple[Any, ...]:
        """Operations with equal keys compute the same function."""
        return type(self), *vars(self).values()

    # How to compute it.

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        """The results in plain torch, on any device and under any tracer."""
        raise NotImplementedError

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        """A function that runs the kernels of ``backend``, or None if there are none for this call.

        The engine keeps the function, and calls it again for tensors that differ from these only
        in their values. So it must not hold on to these tensors, or depend on their values.
        """
        return None

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        """The results, composed of other operations and of torch's, all of which autograd sees."""
        return self.reference(data, extras)

    def on_shards(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        """The results if some of the tensors are DTensors."""
        return self.compose(data, extras)

    # How autograd records it. ``Map`` and ``Job`` define these.

    def has_gradients_for(self, extras: Tensors, /) -> bool:
        """Whether a node can give the gradients that the extras require. If not, we compose."""
        return True

    def recorder(self, compute: Compute, data: Tensors, extras: Tensors, /) -> Compute:
        """``compute`` as one node of autograd's graph, for these plain tensors and repeats."""
        raise NotImplementedError

    def record_operator(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        """The operator's Autograd kernel, which forward mode and torch.func reach too."""
        raise NotImplementedError

    # How it becomes an operator. An operation with a schema defines these.

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        """What the operator's arguments stand for. Anyone may have written them, so check them."""
        raise NotImplementedError

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        """The operator's arguments: the inverse of ``from_arguments``.

        Those of the type ``SymInt`` go through ``library.write_sizes``.
        """
        raise NotImplementedError

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        """Tensors with the shapes, dtypes and strides of the results."""
        raise NotImplementedError

    def batched(self, size: int) -> Self:
        """The same operation of tensors that all have one more batch axis, in front."""
        raise NotImplementedError

    def call_operator(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        overloads = getattr(torch.ops.ptwt_fast, self.schema.split("(")[0])
        is_on_host = self.reads_extras_on_host and any([each.is_cpu for each in extras])
        operator = overloads.host if is_on_host and not data[0].is_cpu else overloads.default
        if "SymInt" in self.schema and torch.jit.is_tracing():
            operator = overloads.traced
        results = operator(*self.to_arguments(data, extras))
        return [results] if isinstance(results, Tensor) else list(results)

    def call_below_autograd(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        with torch_private.below_autograd():
            return self.call_operator(data, extras)
