"""The two maps of the continuous transform. Each is the other's gradient.

The extras are empty, or hold the scales as a tensor (*batch or ones, scales). The maps are not
linear in the scales, so scales that are differentiated are composed of torch's own operators.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final, Self, TypeVar

import torch
from torch import Tensor

from ..._ops.library import register, write_sizes
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.torch_private import is_plain, may_skip_dispatcher
from ..._runtime.transfer import to_device
from . import fixed, reference, varying
from .bank import (
    MAX_PRECISION,
    METHODS,
    Bank,
    coefficient_count,
    coefficient_dtype,
    empty_coefficients,
    reach,
    span,
)
from .mother import Mother, is_well_formed

_BANK: Final = (
    "Tensor[] scale_tensors, float[] scales, str family, float[] parameters, float[] bounds, "
    "str method, int precision, int hop, str backend"
)
_DTYPES: Final = (torch.float32, torch.float64, torch.complex64, torch.complex128)
_Kind = TypeVar("_Kind", bound="_BankMap")


def _is_one_row(scales: Tensor) -> bool:
    """vmap expands scales that it does not map."""
    batch = zip(scales.shape[:-1], scales.stride(), strict=False)
    return all(size == 1 or (size > 1 and stride == 0) for size, stride in batch)


@dataclass(eq=False)
class _BankMap(Map):
    reads_extras_on_host = True

    bank: Bank
    shape: Sequence[int]  # of the signal
    dtype: torch.dtype  # of the signal
    scale_count: int
    choice: str

    def batch_axes(self) -> tuple[Sequence[int], Sequence[int]]:
        return range(len(self.shape) - 1), range(len(self.shape) - 1)

    def batched(self, size: int) -> Self:
        return self._of(type(self), (size, *self.shape))

    def with_batch_of(self, data: Tensor) -> Self:
        return self._of(type(self), (*data.shape[: len(self.shape) - 1], self.shape[-1]))

    def compose(self, data: Tensors, scales: Tensors, /) -> list[Tensor]:
        if self.bank.method != "exact":
            raise ValueError(
                f"scales can be differentiated only with method='exact', got {self.bank.method!r}"
            )
        return [self._of_scale_tensor(data[0], scales[0])]

    def reference(self, data: Tensors, scales: Tensors, /) -> list[Tensor]:
        is_traced = torch.compiler.is_compiling() or not may_skip_dispatcher((*data, *scales))
        # A device without native kernels is given the reference, but ``fixed`` runs anywhere.
        if not is_traced and self.choice != "reference":
            return self._of_plain_tensors(data, scales)
        if scales:
            return [self._of_scale_tensor(data[0], scales[0])]
        return [self._of_values(reference, data[0], self.bank)]

    def native(self, backend: Backend, data: Tensors, scales: Tensors, /) -> Compute | None:
        return self._of_plain_tensors

    def _of_plain_tensors(self, data: Tensors, extras: Tensors) -> list[Tensor]:
        bank = self.bank
        if extras:
            (scales,) = extras
            if not (scales.is_cpu and _is_one_row(scales)):
                return [self._of_scale_tensor(data[0], scales)]
            bank = bank._replace(scales=tuple(scales[(0,) * (scales.ndim - 1)].tolist()))
        return [self._of_values(fixed, data[0], bank)]

    def _of_scale_tensor(self, data: Tensor, scales: Tensor) -> Tensor:
        length = self.shape[-1]
        widest = length - 1
        are_plain = is_plain(scales.detach())
        if are_plain and scales.is_cpu:
            spans = [span(self.bank, scale) for scale in scales.flatten().tolist()]
            widest = reach(max(spans, default=0), length)
        return self._vary(data, to_device(scales, data.device), widest, are_plain)

    def _of_values(self, module: Any, data: Tensor, bank: Bank) -> Tensor:
        raise NotImplementedError

    def _vary(self, data: Tensor, scales: Tensor, reach: int, may_cache: bool) -> Tensor:
        raise NotImplementedError

    def _of(self, kind: type[_Kind], shape: Sequence[int]) -> _Kind:
        return kind(self.bank, shape, self.dtype, self.scale_count, self.choice)

    def _coefficient_shape(self) -> tuple[int, ...]:
        return (*self.shape[:-1], self.scale_count, coefficient_count(self.bank, self.shape[-1]))

    def _write(self, tensors: Tensors) -> tuple[Any, ...]:
        (family, parameters, lower, upper), method, precision, hop, scales = self.bank
        wavelet = family, list(parameters), [lower, upper]
        return list(tensors), list(scales), *wavelet, method, precision, hop, self.choice

    @classmethod
    def _read(cls, shape: Sequence[int], dtype: torch.dtype, *arguments: Any) -> Self:
        tensors, scales, family, parameters, bounds, method, precision, hop, choice = arguments
        mother = Mother(family, tuple(parameters), *bounds)
        if not (
            method in METHODS
            and 0 <= precision <= MAX_PRECISION
            and hop >= 1
            and is_well_formed(mother, precision)
            and len(tensors) + bool(scales) == 1
            and all(tensor.ndim == len(shape) for tensor in tensors)
            and dtype in _DTYPES
            and len(shape) > 0
            and shape[-1] > 0
        ):
            raise ValueError(
                f"{family=}, {bounds=}, {method=}, {precision=}, {hop=} and the scales do not "
                f"describe a transform of a {dtype} signal of shape {tuple(shape)}"
            )
        count = tensors[0].shape[-1] if tensors else len(scales)
        return cls(Bank(mother, method, precision, hop, tuple(scales)), shape, dtype, count, choice)


@register
class CwtDown(_BankMap):
    """Takes the signal to its coefficients."""

    schema = f"cwt_down(Tensor signal, {_BANK}) -> Tensor"

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, *rest = arguments
        return cls._read(signal.shape, signal.dtype, *rest), [signal], rest[0]

    def to_arguments(self, data: Tensors, scales: Tensors, /) -> tuple[Any, ...]:
        return data[0], *self._write(scales)

    def data_shapes(self) -> Shapes:
        return [self.shape]

    def result_shapes(self) -> Shapes:
        return [self._coefficient_shape()]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        dtype = coefficient_dtype(self.bank, self.dtype)
        return [empty_coefficients(data[0], self._coefficient_shape(), dtype)]

    def data_gradient(self, gradients: Tensors, scales: Tensors, /) -> Application:
        return self._of(CwtUp, self.shape), gradients, scales

    def _of_values(self, module: Any, data: Tensor, bank: Bank) -> Tensor:
        result: Tensor = module.down(data, bank)
        return result

    def _vary(self, data: Tensor, scales: Tensor, reach: int, may_cache: bool) -> Tensor:
        return varying.down(data, scales, self.bank, reach, may_cache)


@register
class CwtUp(_BankMap):
    """Takes coefficients to a signal of ``length``. ``real`` keeps only its real part."""

    schema = f"cwt_up(Tensor coefficients, SymInt length, bool real, {_BANK}) -> Tensor"

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        data, length, real, *rest = arguments
        dtype = data.dtype.to_real() if real else data.dtype
        map_ = cls._read((*data.shape[:-2], length), dtype, *rest)
        wanted = coefficient_dtype(map_.bank, dtype), map_._coefficient_shape()
        if (data.dtype, tuple(data.shape)) != wanted:
            raise ValueError(
                f"coefficients must have the dtype and shape {wanted}, "
                f"got {(data.dtype, tuple(data.shape))}"
            )
        return map_, [data], rest[0]

    def to_arguments(self, data: Tensors, scales: Tensors, /) -> tuple[Any, ...]:
        signal = *write_sizes(self.shape[-1:]), not self.dtype.is_complex
        return data[0], *signal, *self._write(scales)

    def data_shapes(self) -> Shapes:
        return [self._coefficient_shape()]

    def result_shapes(self) -> Shapes:
        return [self.shape]

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(self.shape, dtype=self.dtype)]

    def data_gradient(self, gradients: Tensors, scales: Tensors, /) -> Application:
        return self._of(CwtDown, self.shape), gradients, scales

    def _of_values(self, module: Any, data: Tensor, bank: Bank) -> Tensor:
        result: Tensor = module.up(data, bank, self.shape[-1], self.dtype)
        return result

    def _vary(self, data: Tensor, scales: Tensor, reach: int, may_cache: bool) -> Tensor:
        return varying.up(data, scales, self.bank, reach, self.shape[-1], self.dtype, may_cache)
