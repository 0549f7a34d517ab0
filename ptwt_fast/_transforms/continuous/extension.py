"""A bank of filters on the native back ends, for a signal that is reflected or wrapped.

The signal is small beside its coefficients, so its margins are made, or folded back, in a pass of
their own.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..._arguments.modes import REFLECT
from ..._runtime.plans import Backend, Compute, Tensors
from ..stationary.extension import ExtensionMap, Margins
from .native import Filtering, Source, of_known_filters


class _Wrapped(NamedTuple):
    """The filters of ``source``, none of which is longer than the period of the extended signal."""

    source: Source
    period: int

    def spans(self) -> Sequence[int]:
        limit = self.period // 2 * 2
        return [span if span <= self.period else limit for span in self.source.spans()]

    def taps(self, scales: Sequence[int], reach: int, /) -> Tensor:
        spans = self.source.spans()
        if all(spans[scale] <= self.period for scale in scales):
            return self.source.taps(scales, reach)
        # Whole filters can be far longer than ``reach``, so they are made one at a time.
        return torch.cat([self._taps_of(scale, spans[scale], reach) for scale in scales])

    def _taps_of(self, scale: int, span: int, reach: int) -> Tensor:
        if span <= self.period:
            return self.source.taps([scale], reach)
        own, kept = (span + 1) // 2, self.period // 2
        taps = wrapped(self.source.taps([scale], own), -own, self.period)
        return torch.nn.functional.pad(taps, (reach - kept, reach - kept))


def period_of(length: int, mode: str) -> int:
    return length if mode == "periodic" else 2 * length - 2


def wrapped(taps: Tensor, first_lag: int, period: int) -> Tensor:
    """The sums of the taps that lie whole periods apart, for the lags up to half a period.

    Such taps meet the same sample of the extended signal, so their sum can stand for them. The work
    then follows the length of the signal, however long a filter is.
    """
    before = (first_lag + period // 2) % period
    padded = torch.nn.functional.pad(taps, (before, -(before + taps.shape[-1]) % period))
    sums: Tensor = padded.unflatten(-1, (-1, period)).sum(-2)
    # In an even period, the first lag and the last meet the same sample, and share its weight. A
    # branch on that would be compiled anew for the other parity, and so would a plain divisor.
    end = sums[..., :1] / torch.full((), 2 - period % 2, device=sums.device)
    return torch.cat([end, sums[..., 1:], end], -1).narrow(-1, 0, period // 2 * 2 + 1)


def extended(backend: Backend, call: Filtering, source: Source, mode: str) -> Compute:
    """A function of the data, and of a gradient if the ending takes one.

    ``mode`` is "zero", "reflect" or "periodic".
    """
    if mode != "zero" and max(source.spans()) > period_of(call.length, mode):
        source = _Wrapped(source, period_of(call.length, mode))
    margin = 0 if mode == "zero" else (max(source.spans()) + 1) // 2
    call = call._replace(margin=margin, is_mirrored=mode == "reflect")

    def filtering(data: Tensors, gradient: Tensors) -> Compute:
        return of_known_filters(backend, call, source, data[0], gradient)

    def margins(data: Tensors, _: Tensors) -> Compute:
        if mode == "periodic":
            change = _with_wrapped_margins if call.is_down else _without_wrapped_margins
            return lambda data, _: [change(data[0], margin)]
        shape = (*data[0].shape[:-1], call.length)
        both = Margins(len(shape) - 1, REFLECT, margin, margin)
        map_ = ExtensionMap(call.is_down, both, shape, "native")
        return map_.native(backend, data, ()) or map_.reference

    bank, ends = _once_for_each_shape(filtering), _once_for_each_shape(margins)
    if not margin:
        return bank
    if call.is_down:
        return lambda data, gradient: bank(ends(data, ()), gradient)
    return lambda data, gradient: ends(bank(data, gradient), ())


def _once_for_each_shape(prepare: Callable[[Tensors, Tensors], Compute]) -> Compute:
    """The engine keeps a function for tensors of one layout, or for the chunks of such tensors."""
    prepared: dict[torch.Size, Compute] = {}

    def compute(data: Tensors, extras: Tensors) -> list[Tensor]:
        shape = data[0].shape
        if shape not in prepared:
            prepared[shape] = prepare(data, extras)
        return prepared[shape](data, extras)

    return compute


def _with_wrapped_margins(signal: Tensor, margin: int) -> Tensor:
    """The filters are no longer than a period, so a margin is no longer than the signal."""
    return torch.cat([signal[..., -margin:], signal, signal[..., :margin]], -1)


def _without_wrapped_margins(whole: Tensor, margin: int) -> Tensor:
    """The transpose: each margin is added to the far end of the signal."""
    before, middle, after = whole.split_with_sizes(
        [margin, whole.shape[-1] - 2 * margin, margin], -1
    )
    signal = middle.clone(memory_format=torch.contiguous_format)
    signal[..., :margin].add_(after)
    signal[..., -margin:].add_(before)
    return signal
