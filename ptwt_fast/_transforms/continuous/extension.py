"""A bank of filters on the native back ends, for a signal that is reflected or wrapped.

The signal is small beside its coefficients, so its margins are made, or folded back, in torch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ..._runtime.constants import cached
from ..._runtime.plans import Backend, Compute, Tensors
from .native import Filtering, Source, of_known_filters


class _Wrapped(NamedTuple):
    """The filters of ``source``, none of which is longer than the period of the extended signal.

    Taps that lie a period apart meet the same sample, so their sum can stand for them. The work
    then follows the length of the signal, however long a filter is.
    """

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
        whole = self.source.taps([scale], own)
        # Place 0 of a period is the lag -kept.
        places = (torch.arange(-own, own + 1, device="cpu") + kept) % self.period
        taps = whole.new_zeros(1, 2 * kept + 1).index_add_(1, places, whole)
        if self.period % 2 == 0:
            # The lags -kept and kept meet the same sample, and share its weight.
            taps[:, [0, -1]] = taps[:, :1] / 2
        return torch.nn.functional.pad(taps, (reach - kept, reach - kept))


def extended(backend: Backend, call: Filtering, source: Source, mode: str) -> Compute:
    """A function of the data, and of a gradient if the ending takes one.

    ``mode`` is "zero", "reflect" or "periodic".
    """
    length = call.length
    if mode != "zero" and max(source.spans()) > _period(length, mode):
        source = _Wrapped(source, _period(length, mode))
    margin = 0 if mode == "zero" else (max(source.spans()) + 1) // 2
    call = call._replace(margin=margin, is_mirrored=mode == "reflect")
    # The engine keeps this function for tensors of one layout, or for the chunks of such tensors.
    prepared: dict[torch.Size, Compute] = {}

    def compute(data: Tensors, gradient: Tensors) -> list[Tensor]:
        (given,) = data
        if margin and call.is_down:
            sources = cached(given.device, _sources, length, margin, mode)
            given = given.gather(-1, sources.expand(*given.shape[:-1], -1))
        if given.shape not in prepared:
            prepared[given.shape] = of_known_filters(backend, call, source, given, gradient)
        results = prepared[given.shape]([given], gradient)
        return results if call.is_down or not margin else [_folded(results[0], length, mode)]

    return compute


def _period(length: int, mode: str) -> int:
    return length if mode == "periodic" else 2 * length - 2


def _sources(length: int, margin: int, mode: str) -> Tensor:
    """The sample at each position of the extended signal."""
    period = _period(length, mode)
    at = torch.arange(-margin, length + margin, device="cpu") % period
    return torch.where(at < length, at, period - at)


def _images(length: int, margin: int, mode: str) -> Tensor:
    """(images, length): the positions that repeat each sample. A -1 fills up a column."""
    period, samples = _period(length, mode), torch.arange(length, device="cpu")
    turns = -(-margin // period)
    starts = period * torch.arange(-turns, turns + 2, device="cpu")[:, None]
    at = starts + samples
    if mode == "reflect":
        # The two ends are their own mirror images.
        at = torch.cat(
            [at, (starts - samples).masked_fill(samples % (length - 1) == 0, -margin - 1)]
        )
    at = (at + margin).masked_fill((at < -margin) | (at >= length + margin), -1)
    at = at.sort(0, descending=True).values
    return at[: int((at >= 0).sum(0).max())]


def _taken(length: int, margin: int, mode: str) -> Tensor:
    return _images(length, margin, mode).clamp(min=0).flatten()


def _absent(length: int, margin: int, mode: str) -> Tensor:
    return _images(length, margin, mode) < 0


def _folded(extended: Tensor, length: int, mode: str) -> Tensor:
    """The transpose of the extension: each sample gets the sum of the positions that repeat it."""
    arguments = length, (extended.shape[-1] - length) // 2, mode
    taken, absent = [cached(extended.device, each, *arguments) for each in (_taken, _absent)]
    images: Tensor = extended.index_select(-1, taken).unflatten(-1, absent.shape)
    return images.masked_fill_(absent, 0).sum(-2)
