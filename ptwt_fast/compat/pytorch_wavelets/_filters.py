"""The transform on the flat list of bands, with filters as pytorch_wavelets holds them."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from torch import Tensor

from ..._arguments.arrays import to_tensor, to_tensors
from ..._arguments.integers import checked_level, integer
from ..._arguments.modes import CODES
from ..._arguments.wavelets import FilterBank
from ..._cascade import description
from ..._cascade.containers import from_triple, in_their_places, spell
from ..._cascade.maps import DwtDown, DwtUp
from ..._cascade.placed_maps import PlacedDown, PlacedUp
from ..._cascade.placement import join
from ..._ops.dispatch import run, run_again
from ..._ops.map import Map, fill_absent
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.routing import chosen_backend
from . import _odd_taps
from ._buffers import TapTensors
from ._layouts import Layout, stacked_levels


class Filters:
    """The filters of one call: a low-pass and a high-pass one for each axis, from the last axis.

    Those of analysis are reversed. ``axes`` are negative and ascending. ``name`` is what errors
    call the filters, and ``exact_taps`` are the unrounded taps as text, if they are known.
    """

    def __init__(
        self,
        name: str,
        filters: Sequence[Tensor],
        axes: tuple[int, ...],
        mode: str,
        *,
        is_analysis: bool,
        exact_taps: str = "",
    ) -> None:
        self.name, self.axes = name, axes
        self.filters = [checked_tensor(f"each of {name}", taps) for taps in filters]
        self.mode = "periodization" if mode == "per" else mode
        self.is_analysis, self.exact_taps = is_analysis, exact_taps

    def decompose(self, x: Tensor, levels: int, layout: Layout | None = None) -> list[Tensor]:
        """The flat list of bands, or the tensors of a layout."""
        signal = to_tensor("x", checked_tensor("x", x))
        levels = checked_level(integer("J", levels)) or 0
        if not (levels and (lengths := self._lengths_to_cut())):
            return self._down(signal, levels, layout)
        bands = _odd_taps.decompose(lambda low: self._down(low, 1, None), signal, levels, lengths)
        return [join(each, bands) for each in layout(levels, signal.ndim)] if layout else bands

    def reconstruct(self, bands: Sequence[Tensor | None]) -> Tensor:
        """The signal of the flat list of bands."""
        bands = [b if b is None else checked_tensor("each band of coeffs", b) for b in bands]
        if len(bands) > 1 and (lengths := self._lengths_to_cut()):
            return _odd_taps.reconstruct(self._up, bands, len(self.axes), lengths)
        return self._up(bands)

    def reconstruct_stacked(self, low: Tensor | None, levels: Sequence[Tensor | None]) -> Tensor:
        """The images of tensors in the layout ``stacked_levels``."""
        for level in levels:
            _check_stack(level)
        holders = [low, *levels]
        if all([isinstance(each, Tensor) for each in holders]) and not self._lengths_to_cut():
            return self._up(holders, is_stacked=True)
        triples = [(None,) * 3 if each is None else each.unbind(-3) for each in levels]
        return self.reconstruct([low, *[band for each in triples for band in from_triple(each)]])

    def _down(self, signal: Tensor, levels: int, layout: Layout | None) -> list[Tensor]:
        taps, known_by = self._taps(signal), self._known_by(DwtDown, levels, layout)
        if known_by and (results := run_again(known_by, [signal], taps)):
            return results
        arguments = (self.axes, signal.shape, levels)
        cascade = description.analysis(self._banks(), self.mode, *arguments).cascade
        if cascade.levels == 0:
            return [signal.clone()]
        down: Map = DwtDown(cascade, signal.shape, chosen_backend())
        if layout:
            down = PlacedDown(cascade, signal.shape, layout(levels, signal.ndim), down.choice)
        return run(down, [signal], taps, known_by)

    def _up(self, bands: Sequence[Tensor | None], *, is_stacked: bool = False) -> Tensor:
        present = [band for band in bands if band is not None]
        if not present:
            raise ValueError("coeffs must hold at least one band that is not None")
        present = to_tensors("coeffs", present)
        taps = self._taps(present[0])
        known_by = self._known_by(DwtUp, is_stacked) if len(present) == len(bands) else None
        if known_by and (results := run_again(known_by, present, taps)):
            return results[0]

        shapes = [None if band is None else tuple(band.shape) for band in bands]
        if is_stacked:
            details = [(*each.shape[:-3], *each.shape[-2:]) for each in present[1:]]
            shapes[1:] = [shape for shape in details for _ in range(3)]
        cascade, shape, band_shapes, trim = description.synthesis(
            self._banks(), self.mode, self.axes, tuple(shapes), None, True, "coeffs"
        )
        if cascade.levels == 0:
            return present[0].clone()
        if len(present) < len(bands):
            present = fill_absent(in_their_places(bands, present), band_shapes)
        if trim:
            present[0] = present[0][tuple([slice(size) for size in band_shapes[0]])]
        up: Map = DwtUp(cascade, shape, chosen_backend())
        if is_stacked:
            up = PlacedUp(cascade, shape, stacked_levels(cascade.levels, len(shape)), up.choice)
        return run(up, present, taps, None if trim else known_by)[0]

    def _known_by(self, *others: Hashable) -> Hashable:
        """The arguments for ``run_again``, or None if the mode is not a plain name."""
        is_fixed = type(self.mode) is str and self.mode in CODES
        return (Filters, self.axes, self.mode, *others) if is_fixed else None

    def _lengths_to_cut(self) -> dict[int, int]:
        """The number of taps of each axis on which an odd number makes other sizes than ours."""
        if self.mode == "periodization":
            return {}
        lengths = [low.numel() for low in self.filters[::2]]
        pairs = zip(self.axes[::-1], lengths, strict=True)
        return {axis: length for axis, length in pairs if length % 2}

    def _banks(self) -> list[FilterBank]:
        """For each axis a bank, of which only the length counts, rounded up to an even one."""
        lows = [low.flatten() for low in self.filters[::2]]
        return [FilterBank(low, low, low, low) for low in lows[::-1]]

    def _taps(self, data: Tensor) -> list[Tensor]:
        """The tap tensor of each axis.

        The filters are in a cascade's orientation. Passing them to ``wavedec`` as banks would
        double the launches of a call.
        """
        if (device := self.filters[0].device) != data.device:
            raise ValueError(
                f"{self.name} must be on the data's device, {data.device}, got {device}"
            )
        dtype, batch_rank = accumulation_dtype(data.dtype), data.ndim - len(self.axes)
        at_end = self.is_analysis and self.mode == "periodization"
        read = TapTensors(self.name, self.exact_taps, dtype, batch_rank, at_end, chosen_backend())
        return run(read, self.filters)[::-1]


def checked_tensor(name: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, got {spell(value)}")
    return value


def as_numbers(taps: Any, *, is_analysis: bool) -> list[float]:
    """A filter in PyWavelets' orientation, as pytorch_wavelets holds it."""
    flat = np.ravel(taps.tolist() if isinstance(taps, Tensor) else taps).astype(float)
    return (flat[::-1] if is_analysis else flat).tolist()  # type: ignore[no-any-return]


def _check_stack(level: Any) -> None:
    if level is None or (isinstance(level, Tensor) and level.ndim >= 3 and level.shape[-3] == 3):
        return
    found = f"shape {tuple(level.shape)}" if isinstance(level, Tensor) else spell(level)
    raise ValueError(f"the details in coeffs must be None or (..., 3, H, W), got {found}")
