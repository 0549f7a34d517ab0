"""The job that synchrosqueezes a signal with filters that the host knows."""

import math

from torch import Tensor

from ..._ops.dispatch import run
from ..._ops.job import Chunk, Job, split_batch
from ..._runtime.plans import Backend, Compute, Tensors
from . import squeeze
from .filters import Bank
from .operations import BankOperation, Down, items_per_chunk


class Squeezing(BankOperation, Job):
    """The signal has no half type. The one extra is the table of ``squeeze``, as (rows, 2).

    Only a chunk's coefficients and slopes exist at a time, and each chunk is squeezed straight into
    its part of the result.
    """

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        (signal,) = data
        (values,) = run(self._down(signal, False), [signal])
        (slopes,) = run(self._down(signal, True), [signal.detach()])
        return [squeeze.squeezed(values, values, slopes, extras[0], self.choice)]

    def has_gradients_for(self, extras: Tensors, /) -> bool:
        """Autograd keeps the coefficients and the slopes, which take long to compute again."""
        return False

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute:
        banks = [self._down(data[0], each).launcher(backend, True) for each in (False, True)]
        count, item_shape = math.prod(self.shape[:-1]), self.coefficient_shape()[-2:]
        most = max(items_per_chunk(data[0], count, math.prod(item_shape)), 1)
        # Chunks of about one size leave no small rest, which would not fill a GPU.
        chunk_count = max(-(-count // most), 1)

        def fill(result: Tensor, signal: Tensor, table: Tensor) -> None:
            values, slopes = [bank([signal], ())[0] for bank in banks]
            tables = table.expand(len(signal), -1, -1)
            squeeze.launch(backend, False, result, values, values, slopes, tables)

        def compute(data: Tensors, extras: Tensors) -> list[Tensor]:
            (result,) = self.empty_results(data)
            items = result.view(count, *item_shape), data[0].reshape(count, self.shape[-1])
            for part, signal in zip(
                *[each.tensor_split(chunk_count) for each in items], strict=True
            ):
                fill(part, signal, extras[0])
            return [result]

        return compute

    def chunks(self, data: Tensors, extras: Tensors, coefficients: int, /) -> list[Chunk]:
        items = coefficients // (2 * math.prod(self.coefficient_shape()[-2:]))
        indices = split_batch(data[0], range(data[0].ndim - 1), items)
        return [Chunk([index, ()], [index[:-1]]) for index in indices]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(self.coefficient_shape(), dtype=self.call(True).result_dtype)]

    def _down(self, signal: Tensor, is_derivative: bool) -> Down:
        bank = Bank(*self.bank[:3], is_derivative)
        return Down(bank, self.mode, self.hop, signal.shape, self.dtype, self.choice)
