"""The two maps of the continuous transform. Each is the other's gradient.

They are not linear in the scales. ``cwt`` gives a tensor of scales to a job. If scales that
need gradients reach a map all the same, it is composed of torch's own operators.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import torch
from torch import Tensor

from ..._ops.library import register, write_sizes
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.dtypes import accumulation_dtype, widened
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.torch_private import may_skip_dispatcher
from . import filters, fourier, reference
from .bank import coefficient_dtype
from .operation import BANK_SCHEMA, BankOperation


class _BankMap(BankOperation, Map):
    def batch_axes(self) -> tuple[Sequence[int], Sequence[int]]:
        return range(len(self.shape) - 1), range(len(self.shape) - 1)

    def with_batch_of(self, data: Tensor) -> Self:
        return replace(self, shape=(*data.shape[: len(self.shape) - 1], self.shape[-1]))

    def compose(self, data: Tensors, scales: Tensors, /) -> list[Tensor]:
        self.check_scales_have_gradients()
        return self.reference(data, scales)

    def _sums_directly(self, data: Tensors, scales: Tensors) -> bool:
        """A direct sum needs the scales' values, and is too slow for a device without kernels."""
        is_traced = torch.compiler.is_compiling() or not may_skip_dispatcher(data)
        return not scales and (is_traced or self.choice == "reference")


@register
class CwtDown(_BankMap):
    """Takes the signal to its coefficients."""

    schema = f"cwt_down(Tensor signal, {BANK_SCHEMA}) -> Tensor"

    def native(self, backend: Backend, data: Tensors, scales: Tensors, /) -> Compute | None:
        return filters.prepare(backend, self.filtering(True), self.bank, data[0], scales)

    def reference(self, data: Tensors, scales: Tensors, /) -> list[Tensor]:
        signal = widened(data[0])
        if self._sums_directly(data, scales):
            result = reference.down(signal, self.bank)
        else:
            result = fourier.down(
                signal, *self.taps_and_spans(signal.device, scales), self.bank.hop
            )
        return [result.to(coefficient_dtype(self.bank, self.dtype))]

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, *bank = arguments
        return cls.of_bank_arguments(signal.shape, signal.dtype, bank), [signal], bank[0]

    def to_arguments(self, data: Tensors, scales: Tensors, /) -> tuple[Any, ...]:
        return data[0], *self.bank_arguments(scales)

    def data_shapes(self) -> Shapes:
        return [self.shape]

    def result_shapes(self) -> Shapes:
        return [self.coefficient_shape()]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [self.empty_coefficients(data[0], coefficient_dtype(self.bank, self.dtype))]

    def data_gradient(self, gradients: Tensors, scales: Tensors, /) -> Application:
        return self.as_kind(CwtUp, self.wide_dtype()), gradients, scales


@register
class CwtUp(_BankMap):
    """Takes coefficients to a signal of ``length``. ``real`` keeps only its real part.

    The coefficients may have a half type, but the signal never has: autograd rounds a gradient.
    """

    schema = f"cwt_up(Tensor coefficients, SymInt length, bool real, {BANK_SCHEMA}) -> Tensor"

    def native(self, backend: Backend, data: Tensors, scales: Tensors, /) -> Compute | None:
        return filters.prepare(backend, self.filtering(False), self.bank, data[0], scales)

    def reference(self, data: Tensors, scales: Tensors, /) -> list[Tensor]:
        coefficients, length = widened(data[0]), self.shape[-1]
        if self._sums_directly(data, scales):
            signal = reference.up(coefficients, self.bank, length)
        else:
            own = self.taps_and_spans(coefficients.device, scales)
            signal = fourier.up(coefficients, *own, self.bank.hop, length)
        signal = signal if self.dtype.is_complex else signal.real
        return [signal.clone(memory_format=torch.contiguous_format)]

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        data, length, real, *bank = arguments
        dtype = accumulation_dtype(data.dtype) if real else data.dtype
        map_ = cls.of_bank_arguments((*data.shape[:-2], length), dtype, bank)
        wanted = coefficient_dtype(map_.bank, dtype if data.is_complex() else data.dtype)
        map_.check_coefficients("coefficients", data, wanted)
        return map_, [data], bank[0]

    def to_arguments(self, data: Tensors, scales: Tensors, /) -> tuple[Any, ...]:
        signal = *write_sizes(self.shape[-1:]), not self.dtype.is_complex
        return data[0], *signal, *self.bank_arguments(scales)

    def data_shapes(self) -> Shapes:
        return [self.coefficient_shape()]

    def result_shapes(self) -> Shapes:
        return [self.shape]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(self.shape, dtype=self.dtype)]

    def data_gradient(self, gradients: Tensors, scales: Tensors, /) -> Application:
        return self.as_kind(CwtDown, self.dtype), gradients, scales
