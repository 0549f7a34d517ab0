"""The two maps of the continuous transform. Each is the other's gradient.

``right`` is empty, or holds the scales as a tensor (*batch or ones, scales). The maps are not
linear in those, so scales that vary leave the operators for torch's own.

Exported programs store the operators' names and schemas, which therefore never change.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Final, Self, TypeVar

import torch
from torch import Tensor

from ..._cascade import reference as plain_torch
from ..._cascade import schema
from ..._ops import library
from ..._ops.map import Call, Run, Tensors
from ..._runtime import torch_private
from ..._runtime.dtypes import Kernels
from ..._runtime.torch_private import is_plain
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


class _BankMap:
    def __init__(
        self, bank: Bank, shape: Sequence[int], dtype: torch.dtype, scale_count: int, backend: str
    ) -> None:
        """``shape`` and ``dtype`` are the signal's."""
        self.bank, self.shape, self.dtype = bank, shape, dtype
        self.scale_count, self.backend = scale_count, backend

    def as_cascade(self) -> None:
        return None

    def is_bilinear(self) -> bool:
        return False

    def batched(self, size: int) -> Self:
        return self._of(type(self), (size, *self.shape))

    def with_batch_of(self, data: Tensor) -> Self:
        return self._of(type(self), (*data.shape[: len(self.shape) - 1], self.shape[-1]))

    def right_gradient(self, gradients: Tensors, left: Tensors, right: Tensors) -> Call:
        raise NotImplementedError("scales that vary are computed in steps")

    def in_steps(self, run: Run, left: Tensors, right: Tensors) -> list[Tensor]:
        if self.bank.method != "exact":
            raise ValueError(
                f"scales can be differentiated only with method='exact', got {self.bank.method!r}"
            )
        return [self._of_scale_tensor(left[0], right[0])]

    def call_kernels(self, kernels: Kernels, left: Tensors, right: Tensors) -> list[Tensor]:
        bank = self.bank
        is_traced = torch.compiler.is_compiling() or not torch_private.may_skip_dispatcher(
            (*left, *right)
        )
        # A device without native kernels is given the reference, but ``fixed`` runs anywhere.
        is_reference = kernels is plain_torch and (is_traced or self.backend == "reference")
        if right:
            scales = right[0]
            if is_reference or not (scales.is_cpu and _is_one_row(scales)):
                return [self._of_scale_tensor(left[0], scales)]
            bank = bank._replace(scales=tuple(scales[(0,) * (scales.ndim - 1)].tolist()))
        return [self._of_values(reference if is_reference else fixed, left[0], bank)]

    def _of_scale_tensor(self, data: Tensor, scales: Tensor) -> Tensor:
        length = self.shape[-1]
        widest = length - 1
        are_plain = is_plain(scales.detach())
        if are_plain and scales.is_cpu:
            spans = [span(self.bank, scale) for scale in scales.flatten().tolist()]
            widest = reach(max(spans, default=0), length)
        # Only a copy to an accelerator may be left to finish by itself.
        scales = scales.to(data.device, non_blocking=scales.is_cpu)
        return self._vary(data, scales, widest, are_plain)

    def _of_values(self, module: Any, data: Tensor, bank: Bank) -> Tensor:
        raise NotImplementedError

    def _vary(self, data: Tensor, scales: Tensor, reach: int, may_cache: bool) -> Tensor:
        raise NotImplementedError

    def _of(self, kind: type[_Kind], shape: Sequence[int]) -> _Kind:
        return kind(self.bank, shape, self.dtype, self.scale_count, self.backend)

    def _coefficient_shape(self) -> tuple[int, ...]:
        return (*self.shape[:-1], self.scale_count, coefficient_count(self.bank, self.shape[-1]))

    def _write(self, right: Tensors) -> tuple[Any, ...]:
        (family, parameters, lower, upper), method, precision, hop, scales = self.bank
        wavelet = family, list(parameters), [lower, upper]
        return list(right), list(scales), *wavelet, method, precision, hop, self.backend

    @classmethod
    def _read(cls, shape: Sequence[int], dtype: torch.dtype, *arguments: Any) -> Self:
        tensors, scales, family, parameters, bounds, method, precision, hop, backend = arguments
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
        return cls(
            Bank(mother, method, precision, hop, tuple(scales)), shape, dtype, count, backend
        )


class Down(_BankMap):
    """[signal] -> [coefficients]."""

    schema: ClassVar[str] = f"cwt_down(Tensor signal, {_BANK}) -> Tensor"

    @property
    def axes(self) -> tuple[int, ...]:
        return (len(self.shape) - 1,)

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
        signal, *rest = arguments
        return cls._read(signal.shape, signal.dtype, *rest), [signal], rest[0]

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        return [torch.ops.ptwt_fast.cwt_down.default(left[0], *self._write(right))]

    def left_shapes(self) -> Sequence[Sequence[int]]:
        return [self.shape]

    def result_shapes(self) -> Sequence[Sequence[int]]:
        return [self._coefficient_shape()]

    def empty_results(self, left: Tensors) -> list[Tensor]:
        dtype = coefficient_dtype(self.bank, self.dtype)
        return [empty_coefficients(left[0], self._coefficient_shape(), dtype)]

    def left_gradient(self, gradients: Tensors, right: Tensors) -> Call:
        return self._of(Up, self.shape), gradients, right

    def _of_values(self, module: Any, data: Tensor, bank: Bank) -> Tensor:
        result: Tensor = module.down(data, bank)
        return result

    def _vary(self, data: Tensor, scales: Tensor, reach: int, may_cache: bool) -> Tensor:
        return varying.down(data, scales, self.bank, reach, may_cache)


class Up(_BankMap):
    """[coefficients] -> [signal] of ``length``. ``real`` keeps only its real part."""

    schema: ClassVar[str] = (
        f"cwt_up(Tensor coefficients, SymInt length, bool real, {_BANK}) -> Tensor"
    )

    @property
    def axes(self) -> tuple[int, ...]:
        return len(self.shape) - 1, len(self.shape)

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Call:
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

    def call_operator(self, left: Tensors, right: Tensors) -> list[Tensor]:
        signal = *schema.write_sizes(self.shape[-1:]), not self.dtype.is_complex
        return [torch.ops.ptwt_fast.cwt_up.default(left[0], *signal, *self._write(right))]

    def left_shapes(self) -> Sequence[Sequence[int]]:
        return [self._coefficient_shape()]

    def result_shapes(self) -> Sequence[Sequence[int]]:
        return [self.shape]

    def empty_results(self, left: Tensors) -> list[Tensor]:
        return [left[0].new_empty(self.shape, dtype=self.dtype)]

    def left_gradient(self, gradients: Tensors, right: Tensors) -> Call:
        return self._of(Down, self.shape), gradients, right

    def _of_values(self, module: Any, data: Tensor, bank: Bank) -> Tensor:
        result: Tensor = module.up(data, bank, self.shape[-1], self.dtype)
        return result

    def _vary(self, data: Tensor, scales: Tensor, reach: int, may_cache: bool) -> Tensor:
        return varying.up(data, scales, self.bank, reach, self.shape[-1], self.dtype, may_cache)


library.register(Down)
library.register(Up)
