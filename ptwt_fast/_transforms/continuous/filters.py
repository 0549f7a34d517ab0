"""The filters of a wavelet's scales, handed to the native bank of filters."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.transfer import to_device
from . import native
from .bank import Bank, on_the_host, span, spans
from .native import Filtering
from .taps import taps


def prepare(
    backend: Backend, call: Filtering, bank: Bank, data: Tensor, scales: Tensors
) -> Compute | None:
    """What the ``native`` of an operation returns, whose extras are ``scales``."""
    if not scales:
        return KnownScales.of(bank).prepare(backend, call, data, ())
    if not is_one_row(scales[0]):
        return None

    def compute(data: Tensors, scales: Tensors) -> list[Tensor]:
        return filters_of(bank, data[0], scales).prepare(backend, call, data[0], ())(data, ())

    return compute


def is_one_row(scales: Tensor) -> bool:
    """Whether the whole batch has the same scales. vmap expands those that it does not map."""
    batch = zip(scales.shape[:-1], scales.stride(), strict=False)
    return all(size == 1 or (size > 1 and stride == 0) for size, stride in batch)


def filters_of(bank: Bank, data: Tensor, scales: Tensors) -> "KnownScales | ScalesOnDevice":
    """The filters of one call. The host reads its scales if that makes it wait for nothing."""
    if not scales:
        return KnownScales.of(bank)
    row = scales[0].detach()[(0,) * (scales[0].ndim - 1)]
    if is_on_the_host(row):
        known = KnownScales.of(bank._replace(scales=tuple(row.tolist())))
        # Scales that are being learnt are new in each call, and a GPU makes their filters faster.
        if data.is_cpu or not scales[0].requires_grad:
            return known
        known.spans()  # refuses the scales that have no filter
    return ScalesOnDevice(bank, to_device(row, data.device))


def is_on_the_host(scales: Tensor) -> bool:
    return scales.is_cpu


class KnownScales(NamedTuple):
    """A ``native.Source``. With ``is_slope``, its filters are the derivatives by the scales."""

    bank: Bank
    is_slope: bool = False

    @classmethod
    def of(cls, bank: Bank) -> "KnownScales":
        """Banks that differ only in what does not change their filters share their spectra."""
        mother, method, precision, _, scales = bank
        return cls(Bank(mother, "exact" if method == "exact" else "conv", precision, 1, scales))

    def spans(self) -> Sequence[int]:
        return [span(self.bank, scale) for scale in self.bank.scales]

    def taps(self, indices: Sequence[int], reach: int, /) -> Tensor:
        bank = self.bank._replace(scales=tuple(self.bank.scales[index] for index in indices))
        return taps(bank, on_the_host(bank.scales), reach, is_slope=self.is_slope)

    def slopes(self) -> "KnownScales":
        return self._replace(is_slope=True)

    def prepare(
        self, backend: Backend, call: Filtering, data: Tensor, gradient: Tensors
    ) -> Compute:
        return native.of_known_filters(backend, call, self, data, gradient)


class ScalesOnDevice:
    """Filters that are made on the device for one call, and then serve all of its launches."""

    def __init__(self, bank: Bank, scales: Tensor, is_slope: bool = False) -> None:
        self._bank, self._scales, self._is_slope = bank, scales, is_slope
        self._taps: Tensor | None = None
        self._prepared: dict[Filtering, Compute] = {}

    def slopes(self) -> "ScalesOnDevice":
        return ScalesOnDevice(self._bank, self._scales, is_slope=True)

    def prepare(
        self, backend: Backend, call: Filtering, data: Tensor, gradient: Tensors
    ) -> Compute:
        if self._taps is None:
            # Any filter may be as long as the signal. The table marks a scale that is not valid,
            # so its NaN need not reach the other scale of its pair.
            reach, dtype = call.length - 1, accumulation_dtype(data.dtype)
            whole = taps(
                self._bank, self._scales, reach, True, is_slope=self._is_slope, dtype=dtype
            )
            self._taps, self._spans = whole.nan_to_num_(), spans(self._bank, self._scales).long()
        if call not in self._prepared:
            self._prepared[call] = native.of_filters_on_the_device(
                backend,
                call,
                self._spans,
                functools.partial(_middle, self._taps),
                data.shape[: -1 if call.is_down else -2].numel(),
            )
        return self._prepared[call]


def _middle(whole: Tensor, indices: Sequence[int], reach: int) -> Tensor:
    """``spectra.Taps`` from the taps of all scales, for indices that are consecutive."""
    more = reach - whole.shape[1] // 2
    return torch.nn.functional.pad(whole[indices[0] : indices[-1] + 1], (more, more))
