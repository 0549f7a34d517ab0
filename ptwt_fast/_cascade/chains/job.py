"""The base class of the jobs that chains run, and the job of their backward pass."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Final, Self

import torch
from torch import Tensor

from ... import _native, _runtime
from ..._ops.dispatch import run, run_again
from ..._ops.job import Chunk, Job, split_batch
from ..._ops.operation import Application
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.routing import backend_for
from ..._runtime.strides import result_format
from ..._runtime.torch_private import is_watched
from ..cascade import Cascade

# A job's operator begins with these arguments. Given the gradient of its result, it returns the
# gradient of the signal instead, followed by that of the table if ``of_table`` is set.
TENSORS: Final = "Tensor signal, Tensor[] tables, Tensor[] gradients, bool of_table"

_MOST_AXES: Final = 3


@dataclass(eq=False)
class InstanceJob(Job):
    """Takes each instance of one signal on its own, through a cascade with fixed taps.

    The extras are at most one *table*. It has the shape (*batch, columns), where ``batch`` has an
    entry for each untransformed axis: its size, or 1.
    """

    # Whether the result is shaped as the signal. If not, it has a real number for each instance.
    gives_signal: ClassVar[bool]
    # Whether it defines ``native_gradients``.
    has_gradient_chain: ClassVar[bool] = True

    cascade: Cascade
    choice: str

    def own_arguments(self) -> tuple[Any, ...]:
        """The operator's arguments after ``TENSORS``."""
        raise NotImplementedError

    def native_gradients(
        self, backend: Backend, signal: Tensor, gradient: Tensor, tables: Tensors, of_table: bool
    ) -> Compute | None:
        """``native`` of this job's ``Gradient``."""
        raise NotImplementedError

    def suits_chains(self) -> bool:
        axes, _, filter_lengths, _, levels = self.cascade[:5]
        return (
            len(axes) <= _MOST_AXES
            and levels * (2 ** len(axes) - 1) < _native.MAX_SWEPT_BANDS
            and max(filter_lengths) <= _native.MAX_TAPS_BY_VALUE
        )

    def batch_of(self, signal: Tensor) -> list[int]:
        return [size for axis, size in enumerate(signal.shape) if axis not in self.cascade.axes]

    def application(
        self, signal: Tensor, tables: Tensors, gradients: Tensors, of_table: bool, columns: int
    ) -> Application:
        """What ``TENSORS`` stand for. A table has one column or so many, where 0 allows none."""
        batch, real = self.batch_of(signal), accumulation_dtype(signal.dtype)
        for table in tables:
            wanted = zip(table.shape, (*batch, columns))  # noqa: B905
            if not (
                (len(tables), table.ndim, table.dtype) == (min(columns, 1), len(batch) + 1, real)
                and table.device == signal.device
                and all([size == 1 or size == full for size, full in wanted])
            ):
                raise ValueError(
                    f"tables must be one {real} that broadcasts to {(*batch, columns)}"
                )
        if not gradients:
            return self, [signal], tables
        wanted_gradient = (
            (signal.shape, signal.dtype) if self.gives_signal else (tuple(batch), real)
        )
        found = [(each.shape, each.dtype) for each in gradients if each.device == signal.device]
        if len(gradients) > 1 or found != [wanted_gradient] or (of_table and not tables):
            raise ValueError(f"gradients must be one tensor like the result, got {found}")
        gradient = Gradient(self, tables[0].shape[-1] if of_table else 0, self.choice)
        return gradient, [signal], [*gradients, *tables]

    def to_arguments(self, data: Tensors, tables: Tensors, /) -> tuple[Any, ...]:
        return data[0], list(tables), [], False, *self.own_arguments()

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        if self.gives_signal:
            return [_empty_signal(data[0])]
        return [data[0].new_empty(self.batch_of(data[0]), dtype=accumulation_dtype(data[0].dtype))]

    def batched(self, size: int) -> Self:
        axes = tuple([axis + 1 for axis in self.cascade.axes])
        return replace(self, cascade=self.cascade._replace(axes=axes))

    def chunks(self, data: Tensors, tables: Tensors, coefficients: int, /) -> list[Chunk]:
        signal, axes = data[0], self.cascade.axes
        batch_axes = [axis for axis in range(signal.ndim) if axis not in axes]
        per_instance = math.prod([signal.shape[axis] for axis in axes])
        if self.cascade.start_level is not None:
            per_instance *= 1 + self.cascade.levels * (2 ** len(axes) - 1)
        chunks = []
        for index in split_batch(signal, batch_axes, coefficients // per_instance):
            in_batch = tuple([index[axis] for axis in batch_axes])
            inputs = [index, *[_broadcast(in_batch, table) for table in tables]]
            chunks.append(Chunk(inputs, [index if self.gives_signal else in_batch]))
        return chunks

    def gradients(
        self, gradients: Tensors, data: Tensors, tables: Tensors, wanted: Sequence[int], /
    ) -> Sequence[Tensor]:
        if torch.is_grad_enabled():
            return super().gradients(gradients, data, tables, wanted)
        columns = tables[0].shape[-1] if 1 in wanted else 0
        known_by, extras = (Gradient, self.key(), columns), [*gradients, *tables]
        found = run_again(known_by, data, extras)
        if found is None:
            if not self._takes_gradient_job(data[0]):
                return super().gradients(gradients, data, tables, wanted)
            found = run(Gradient(self, columns, self.choice), data, extras, known_by)
        if columns:
            found[1] = found[1].sum_to_size(tables[0].shape)
        return [found[i] for i in wanted]

    def _takes_gradient_job(self, signal: Tensor) -> bool:
        """A tracer should see one operator. Without kernels, an eager call composes in chunks."""
        if self.choice == "reference" or signal.device.type not in _runtime.NATIVE:
            return False
        if is_watched():
            return True
        has_chain = self.has_gradient_chain and self.suits_chains()
        return has_chain and backend_for(signal.device, self.choice) is not None


@dataclass(eq=False)
class Gradient(Job):
    """The backward pass of a job. Its extras are the gradient of the result, and the job's.

    The results are the gradient of the signal and, unless ``columns`` is 0, that of the table. That
    has its own row for each instance.
    """

    job: InstanceJob
    columns: int
    choice: str

    @property
    def schema(self) -> str:  # type: ignore[override]
        return self.job.schema

    def key(self) -> tuple[Any, ...]:
        return Gradient, self.job.key(), self.columns

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        (signal,), (gradient, *tables) = data, extras
        varied = [tables.pop().expand(*self.job.batch_of(signal), -1)] if self.columns else []

        def result(signal: Tensor, *varied: Tensor) -> Tensor:
            return self.job.compose([signal], [*varied, *tables])[0]

        # Unlike autograd, torch.func also works inside the kernel of an operator.
        of_signal, *of_table = torch.func.vjp(result, signal, *varied)[1](gradient)
        of_signal = of_signal.contiguous(memory_format=result_format(signal))
        return [of_signal, *[each.contiguous() for each in of_table]]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        if not (self.job.has_gradient_chain and self.job.suits_chains()):
            return None
        return self.job.native_gradients(backend, data[0], extras[0], extras[1:], self.columns > 0)

    def to_arguments(self, data: Tensors, extras: Tensors, /) -> tuple[Any, ...]:
        return data[0], list(extras[1:]), [extras[0]], self.columns > 0, *self.job.own_arguments()

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        shape = (*self.job.batch_of(data[0]), self.columns)
        of_table = data[0].new_empty(shape, dtype=accumulation_dtype(data[0].dtype))
        return [_empty_signal(data[0]), *([of_table] if self.columns else [])]

    def batched(self, size: int) -> Self:
        return replace(self, job=self.job.batched(size))


def _empty_signal(signal: Tensor) -> Tensor:
    return torch.empty_like(signal, memory_format=result_format(signal))


def _broadcast(index: Sequence[slice], table: Tensor) -> tuple[slice, ...]:
    pairs = zip((*index, slice(None)), table.shape, strict=True)
    return tuple([slice(None) if size == 1 else cut for cut, size in pairs])
