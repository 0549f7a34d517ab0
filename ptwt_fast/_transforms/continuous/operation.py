"""What the maps and the jobs of the continuous transform have in common.

Their scales are in the bank, or else in a tensor among their extras, as (*batch or ones, scales).
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Final, Self, TypeVar

import torch
from torch import Tensor

from ..._ops.operation import Operation
from ..._runtime.constants import cached
from ..._runtime.dtypes import DTYPES, accumulation_dtype
from ..._runtime.plans import Tensors
from ..._runtime.torch_private import is_plain
from ..._runtime.transfer import to_device
from .bank import (
    MAX_PRECISION,
    METHODS,
    Bank,
    coefficient_count,
    coefficient_dtype,
    on_the_host,
    reach,
    span,
    spans,
)
from .mother import Mother, is_complex, is_well_formed
from .native import Filtering, coefficient_strides
from .taps import taps

# The last arguments of every operator.
BANK_SCHEMA: Final = (
    "Tensor[] scale_tensors, float[] scales, str family, float[] parameters, float[] bounds, "
    "str method, int precision, int hop, str backend"
)

_Kind = TypeVar("_Kind", bound="BankOperation")


@dataclass(eq=False)
class BankOperation(Operation):
    reads_extras_on_host = True
    follows_layout = False

    bank: Bank
    shape: Sequence[int]  # of the signal
    dtype: torch.dtype  # of the signal
    scale_count: int
    choice: str

    def batched(self, size: int) -> Self:
        return replace(self, shape=(size, *self.shape))

    def as_kind(self, kind: type[_Kind], dtype: torch.dtype, *more: Any) -> _Kind:
        """Another operation of the same bank, for a signal of ``dtype``."""
        return kind(self.bank, self.shape, dtype, self.scale_count, self.choice, *more)

    def wide_dtype(self) -> torch.dtype:
        return self.dtype if self.dtype.is_complex else accumulation_dtype(self.dtype)

    def coefficient_shape(self) -> tuple[int, ...]:
        return (*self.shape[:-1], self.scale_count, coefficient_count(self.bank, self.shape[-1]))

    def empty_coefficients(self, data: Tensor, dtype: torch.dtype) -> Tensor:
        shape = self.coefficient_shape()
        return data.new_empty_strided(shape, coefficient_strides(shape), dtype=dtype)

    def filtering(self, is_down: bool, ending: str = "coef") -> Filtering:
        signal, count = (self.shape[-1], self.dtype), self.scale_count
        return Filtering(
            is_down, *signal, count, is_complex(self.bank.mother), self.bank.hop, ending
        )

    def check_scales_have_gradients(self) -> None:
        if self.bank.method != "exact":
            raise ValueError(
                f"scales can be differentiated only with method='exact', got {self.bank.method!r}"
            )

    def taps_and_spans(
        self, device: torch.device, scales: Tensors, is_slope: bool = False
    ) -> tuple[Tensor, Tensor]:
        """The filters as ``fourier`` takes them. Those of a tensor can be differentiated."""
        bank, length = self.bank, self.shape[-1]
        dtype = coefficient_dtype(bank, self.wide_dtype())
        if not scales:
            return cached(device, _known_taps, bank, length, dtype), cached(device, _spans, bank)
        # Unless the host can read the scales for free, any filter may be as long as the signal.
        widest, are_plain = length - 1, is_plain(scales[0].detach())
        if are_plain and scales[0].is_cpu:
            widest = _widest(bank, scales[0].flatten().tolist(), length)
        moved = to_device(scales[0], device)
        filters = taps(bank, moved, widest, are_plain, is_slope=is_slope)
        return filters.to(dtype), spans(bank, moved).long()

    def bank_arguments(self, scales: Tensors) -> tuple[Any, ...]:
        (family, parameters, lower, upper), method, precision, hop, values = self.bank
        wavelet = family, list(parameters), [lower, upper]
        return list(scales), list(values), *wavelet, method, precision, hop, self.choice

    @classmethod
    def of_bank_arguments(
        cls, shape: Sequence[int], dtype: torch.dtype, arguments: Sequence[Any], *more: Any
    ) -> Self:
        tensors, scales, family, parameters, bounds, method, precision, hop, choice = arguments
        mother = Mother(family, tuple(parameters), *bounds)
        if not (
            method in METHODS
            and 0 <= precision <= MAX_PRECISION
            and 1 <= hop < 1 << 31
            and is_well_formed(mother, precision)
            and len(tensors) + bool(scales) == 1
            and all(tensor.ndim == len(shape) for tensor in tensors)
            and dtype in DTYPES
            and len(shape) > 0
            and shape[-1] > 0
        ):
            raise ValueError(
                f"{family=}, {bounds=}, {method=}, {precision=}, {hop=} and the scales do not "
                f"describe a transform of a {dtype} signal of shape {tuple(shape)}"
            )
        count = tensors[0].shape[-1] if tensors else len(scales)
        bank = Bank(mother, method, precision, hop, tuple(scales))
        return cls(bank, shape, dtype, count, choice, *more)

    def check_coefficients(self, name: str, tensor: Tensor, dtype: torch.dtype) -> None:
        if (tensor.dtype, tuple(tensor.shape)) != (dtype, self.coefficient_shape()):
            raise ValueError(
                f"{name} must have the dtype and shape {(dtype, self.coefficient_shape())}, "
                f"got {(tensor.dtype, tuple(tensor.shape))}"
            )


def _widest(bank: Bank, scales: Sequence[float], length: int) -> int:
    return reach(max([span(bank, scale) for scale in scales], default=0), length)


def _known_taps(bank: Bank, length: int, dtype: torch.dtype) -> Tensor:
    return taps(bank, on_the_host(bank.scales), _widest(bank, bank.scales, length)).to(dtype)


def _spans(bank: Bank) -> Tensor:
    return spans(bank, on_the_host(bank.scales)).long()
