"""The filters of a wavelet's scales, handed to the native bank of filters."""

import abc
from collections.abc import Sequence
from typing import Final, NamedTuple, Protocol

from torch import Tensor

from ..._runtime.cpu import CpuBackend
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.transfer import to_device
from . import native
from .bank import Bank, on_the_host, span, spans
from .native import Filtering
from .sampled import sampled_taps
from .taps import taps

# The CPU makes the taps of known scales, whichever device then filters with them.
_HOST: Final = CpuBackend()


def prepare(
    backend: Backend, call: Filtering, bank: Bank, data: Tensor, scales: Tensors
) -> Compute | None:
    """What the ``native`` of an operation returns, whose extras are ``scales``."""
    if not scales:
        return KnownScales.of(bank).prepare(backend, call, data, ())
    if not is_one_row(scales[0]):
        return None

    def compute(data: Tensors, scales: Tensors) -> list[Tensor]:
        return filters_of(backend, bank, data[0], scales).prepare(backend, call, data[0], ())(
            data, ()
        )

    return compute


def is_one_row(scales: Tensor) -> bool:
    """Whether the whole batch has the same scales. vmap expands those that it does not map."""
    batch = zip(scales.shape[:-1], scales.stride(), strict=False)
    return all(size == 1 or (size > 1 and stride == 0) for size, stride in batch)


def filters_of(backend: Backend, bank: Bank, data: Tensor, scales: Tensors) -> "Filters":
    """The filters of one call. The host reads its scales, unless they and the data lie on a GPU."""
    if not scales:
        return KnownScales.of(bank)
    row = scales[0].detach()[(0,) * (scales[0].ndim - 1)]
    on_cpu = isinstance(backend, CpuBackend)
    if on_cpu or is_on_the_host(row):
        known = KnownScales.of(bank._replace(scales=tuple(row.tolist())))
        if not scales[0].requires_grad:
            return known
        # Scales that are being learnt are new in each call, so their filters are not worth keeping.
        # A GPU makes them faster than the host.
        if on_cpu:
            return TransientScales(known)
        known.spans()  # refuses the scales that have no filter
    return ScalesOnDevice(bank, to_device(row, data.device))


def is_on_the_host(scales: Tensor) -> bool:
    return scales.is_cpu


class Filters(Protocol):
    """The filters of a call's scales, wherever those lie."""

    def slopes(self) -> "Filters":
        """The derivatives of the filters by their scales."""

    def prepare(
        self, backend: Backend, call: Filtering, data: Tensor, gradient: Tensors
    ) -> Compute: ...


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
        scales = on_the_host(bank.scales)
        if bank.method == "exact":
            return sampled_taps(_HOST, bank, scales, reach, self.is_slope, scales.dtype)[0]
        return taps(bank, scales, reach)

    def slopes(self) -> "KnownScales":
        return self._replace(is_slope=True)

    def prepare(
        self, backend: Backend, call: Filtering, data: Tensor, gradient: Tensors
    ) -> Compute:
        return native.of_known_filters(backend, call, self, data, gradient)


class _OfOneCall(abc.ABC):
    """Filters that are made for one call, and then serve all of its launches."""

    def __init__(self) -> None:
        self._prepared: dict[Filtering, Compute] = {}

    def prepare(
        self, backend: Backend, call: Filtering, data: Tensor, gradient: Tensors
    ) -> Compute:
        if call not in self._prepared:
            rows = data.shape[: -1 if call.is_down else -2].numel()
            self._prepared[call] = self._made_for(backend, call, rows)
        return self._prepared[call]

    @abc.abstractmethod
    def _made_for(self, backend: Backend, call: Filtering, rows: int) -> Compute: ...


class TransientScales(_OfOneCall):
    """Scales that the host knows but will not meet again, for data on the CPU."""

    def __init__(self, known: KnownScales) -> None:
        super().__init__()
        self._known = known

    def slopes(self) -> "TransientScales":
        return TransientScales(self._known.slopes())

    def _made_for(self, backend: Backend, call: Filtering, rows: int) -> Compute:
        return native.of_transient_filters(backend, call, self._known, rows)


class ScalesOnDevice(_OfOneCall):
    """Scales that the host must not read, for data on a GPU."""

    def __init__(self, bank: Bank, scales: Tensor, is_slope: bool = False) -> None:
        super().__init__()
        self._bank, self._scales, self._is_slope = bank, scales, is_slope
        self._taps_and_spans: list[Tensor] = []

    def slopes(self) -> "ScalesOnDevice":
        return ScalesOnDevice(self._bank, self._scales, is_slope=True)

    def _made_for(self, backend: Backend, call: Filtering, rows: int) -> Compute:
        self._taps_and_spans = self._taps_and_spans or self._sample(backend, call)
        whole, own_spans = self._taps_and_spans
        return native.of_filters_on_gpu(backend, call, whole, own_spans, rows)

    def _sample(self, backend: Backend, call: Filtering) -> list[Tensor]:
        # Any filter may be as long as the signal.
        bank, scales, reach = self._bank, self._scales, call.length - 1
        dtype = accumulation_dtype(call.signal_dtype)
        if bank.method == "exact":
            return sampled_taps(backend, bank, scales, reach, self._is_slope, dtype)
        # The table marks a scale that is not valid, so its NaN need not reach the other scale of
        # its pair.
        whole = taps(bank, scales, reach, True, dtype=dtype).nan_to_num_()
        return [whole, spans(bank, scales).long()]
