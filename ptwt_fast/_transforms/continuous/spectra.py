"""Filters as the kernels read them: a table of their scales and supports, and their spectra.

Nothing here knows of wavelets, and any taps will do. ``csrc/continuous/filters.h`` defines the
table, and ``cpu/loops.hpp`` and ``cuda/long.cuh`` the order of the frequencies. The host makes both
for any device, unless the taps lie on a GPU: see ``on_gpu``.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Final, NamedTuple

import torch
from torch import Tensor

from ... import _native
from ..._runtime.dtypes import SCALAR_TYPES
from ..._runtime.plans import Backend, Buffer, Planners, PreparedCall, Request
from ..._runtime.strides import dense_layout
from .groups import Group

# The taps of some scales, by their indices, as (scales, 2 * reach + 1) from the lag -reach on.
Taps = Callable[[Sequence[int], int], Tensor]

_POINTS_AT_ONCE: Final = 1 << 20
_TABLE_COLUMNS: Final = 6
_PLANNERS: Final = Planners(cuda=_native.plan_spectra)


class Layout(NamedTuple):
    """All that decides where the kernels look for a filter."""

    groups: tuple[Group, ...]
    is_down: bool
    is_paired: bool
    dtype: torch.dtype  # the complex one in which the kernels compute
    vector_bytes: int  # of the CPU's instruction set, or 0 for a GPU

    @property
    def for_gpu(self) -> bool:
        return self.vector_bytes == 0

    @property
    def real_bytes(self) -> int:
        return self.dtype.itemsize // 2

    def pieces(self, group: Group) -> tuple[int, int]:
        """How many pieces a GPU cuts each filter of a long group into, and their window's size."""
        size = _native.largest_short_window(self.real_bytes)
        is_long = self.for_gpu and (group.is_cut or group.size > size)
        return (-(-(2 * group.reach + 1) // (size // 2)) if is_long else 0), size

    def whole_size(self, group: Group) -> int:
        """The size of a filter's spectrum as a whole, which a cut group does not have."""
        return 0 if group.is_cut else group.size

    def spectrum_count(self, group: Group) -> int:
        return len(group.scales) * (self.whole_size(group) + math.prod(self.pieces(group)))

    def native_groups(self) -> list[_native.BankGroup]:
        found, first_filter, first_spectrum = [], 0, 0
        for group in self.groups:
            found.append(
                _native.BankGroup(first_filter, len(group.scales), *group[1:], first_spectrum)
            )
            first_filter += len(group.scales)
            first_spectrum += self.spectrum_count(group)
        return found


def table(layout: Layout, spans: Sequence[int]) -> Tensor:
    """A row for each filter: its two scales, and the first and the last tap of each.

    A scale of span L has taps at the lags from -ceil(L / 2) to floor(L / 2).
    """
    rows = []
    for group in layout.groups:
        for scales in group.scales:
            rows.append([*scales])
            for scale in scales:
                behind, ahead = (spans[scale] + 1) // 2, spans[scale] // 2
                # Going up, the taps are reversed.
                left, right = (behind, ahead) if layout.is_down else (ahead, behind)
                rows[-1] += [max(group.reach - left, 0), group.reach + min(right, group.reach)]
    return torch.tensor(rows, dtype=torch.int32, device="cpu")


def spectra(layout: Layout, taps: Taps) -> Tensor:
    """The spectra of all groups, as one flat tensor of real numbers."""
    result = torch.empty(
        sum(map(layout.spectrum_count, layout.groups)), dtype=layout.dtype, device="cpu"
    )
    parts = result.split([layout.spectrum_count(group) for group in layout.groups])
    for group, own in zip(layout.groups, parts, strict=True):
        count, (pieces, piece_size) = len(group.scales), layout.pieces(group)
        size = layout.whole_size(group)
        whole = own[: count * size].view(count, size)
        cut = own[count * size :].view(count, pieces, piece_size)
        for rows, filters in _filters(layout, group, taps):
            # A correlation multiplies by the inverse transform of the taps. That also divides by
            # the size, which the kernels' FFTs do not.
            if not group.is_cut:
                _store_in_order(whole[rows], torch.fft.ifft(filters, group.size), layout)
            if pieces:
                padded = torch.nn.functional.pad(
                    filters, (0, -filters.shape[1] % (piece_size // 2))
                )
                cut[rows] = torch.fft.ifft(padded.unflatten(1, (pieces, -1)), piece_size)
    return torch.view_as_real(result)


def on_gpu(backend: Backend, layout: Layout, taps: Tensor, spans: Tensor) -> list[Tensor]:
    """The table and the spectra of groups that each list every filter, without reading anything.

    ``taps`` has all scales, as ``Taps`` describes them, and ``spans`` a 64-bit integer for each.
    """
    return backend.execute(_prepare, (layout,), [taps.contiguous(), spans.contiguous()])


def _prepare(backend: Backend, request: Request, layout: Layout) -> PreparedCall:
    (scales, width), real = request.layouts[0].shape, layout.dtype.to_real()
    bank = _native.DeviceFilters(
        scales, width // 2, request.dtype.is_complex, layout.is_paired, layout.is_down
    )
    filters = sum(len(group.scales) for group in layout.groups)
    results = [
        Buffer(*dense_layout((filters, _TABLE_COLUMNS)), torch.int32),
        Buffer(*dense_layout((sum(map(layout.spectrum_count, layout.groups)), 2)), real),
    ]
    plan = backend.plan(
        _PLANNERS, request.ordinal, SCALAR_TYPES[real], bank, layout.native_groups()
    )
    return PreparedCall(results, plan)


def roots(size: int, dtype: torch.dtype) -> Tensor:
    """The roots of unity that the CPU's FFTs of up to ``size`` read, as (2, size)."""
    lengths = [1 << bits for bits in range(size.bit_length() - 1)]
    # Entry 0 is never read.
    shares = [torch.arange(n, dtype=torch.float64, device="cpu") / n for n in (1, *lengths)]
    angles = math.pi * torch.cat(shares)
    return torch.stack([angles.cos(), angles.sin()]).to(dtype)


def _filters(layout: Layout, group: Group, taps: Taps) -> Iterator[tuple[slice, Tensor]]:
    """The taps of a group's filters as the kernels apply them, a few filters at a time."""
    step = max(1, _POINTS_AT_ONCE // group.size)
    for start in range(0, len(group.scales), step):
        members = group.scales[start : start + step]
        filters = taps([scale for own in members for scale in own if scale >= 0], group.reach)
        if layout.is_paired:
            filters = torch.nn.functional.pad(filters, (0, 0, 0, len(filters) % 2))
            filters = torch.complex(filters[::2], filters[1::2])
        if not layout.is_down:
            filters = filters.flip(-1).conj_physical()
        yield slice(start, start + step), filters


def _store_in_order(target: Tensor, values: Tensor, layout: Layout) -> None:
    size = values.shape[1]
    if layout.for_gpu:
        # Each outer pass sorts the frequencies by one more hexadecimal digit, from the last.
        inner = _native.inner_window(size, layout.real_bytes)
        digits = values.view(len(values), inner, *[16] * ((size // inner).bit_length() // 4))
        digits = digits.permute(0, *range(digits.ndim - 1, 0, -1))
        target.view(digits.shape).copy_(digits)
    else:
        # The CPU has all real parts of a spectrum before its imaginary parts.
        ordered = _in_bit_reversed_order(values.to(layout.dtype))
        lanes = layout.vector_bytes // layout.real_bytes
        parts = torch.view_as_real(ordered).view(len(values), -1, lanes, lanes, 2)
        parts = parts.permute(0, 4, 1, 3, 2)
        torch.view_as_real(target).view(parts.shape).copy_(parts)


def _in_bit_reversed_order(values: Tensor) -> Tensor:
    """Reverses each half of an index's bits by moving whole rows, which spares the cache."""
    count, size = values.shape
    rows = 1 << size.bit_length() // 2
    by_high_bits = values.view(count, rows, -1).index_select(1, _bits_reversed(rows))
    by_low_bits = by_high_bits.mT.contiguous().index_select(1, _bits_reversed(size // rows))
    return by_low_bits.view(count, size)


def _bits_reversed(count: int) -> Tensor:
    """The numbers below a power of two, each with its bits backwards."""
    numbers = torch.zeros(1, dtype=torch.int64, device="cpu")
    while len(numbers) < count:
        numbers = torch.cat([2 * numbers, 2 * numbers + 1])
    return numbers
