"""The transform on the flat list of bands, with filters as pytorch_wavelets holds them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._arguments.arrays import to_tensor, to_tensors
from ..._arguments.integers import checked_level, integer
from ..._arguments.wavelets import FilterBank
from ..._cascade import description
from ..._cascade.containers import in_their_places, spell
from ..._cascade.maps import DwtDown, DwtUp
from ..._ops.dispatch import run
from ..._ops.map import fill_absent
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.routing import chosen_backend
from ..._runtime.torch_private import is_plain
from .._tables import from_text, table
from . import _odd_taps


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
        self.filters = [checked_tensor(f"each of {name}", taps).flatten() for taps in filters]
        self.mode = "periodization" if mode == "per" else mode
        self.is_analysis, self.exact_taps = is_analysis, exact_taps

    def decompose(self, x: Tensor, levels: int) -> list[Tensor]:
        signal = to_tensor("x", checked_tensor("x", x))
        levels = checked_level(integer("J", levels)) or 0
        if levels and (lengths := self._lengths_to_cut()):
            return _odd_taps.decompose(lambda low: self._down(low, 1), signal, levels, lengths)
        return self._down(signal, levels)

    def reconstruct(self, bands: Sequence[Tensor | None]) -> Tensor:
        bands = [b if b is None else checked_tensor("each band of coeffs", b) for b in bands]
        if len(bands) > 1 and (lengths := self._lengths_to_cut()):
            return _odd_taps.reconstruct(self._up, bands, len(self.axes), lengths)
        return self._up(bands)

    def _down(self, signal: Tensor, levels: int) -> list[Tensor]:
        banks, taps = self._taps(signal)
        arguments = (self.axes, signal.shape, levels)
        cascade = description.analysis(banks, self.mode, *arguments).cascade
        if cascade.levels == 0:
            return [signal.clone()]
        return run(DwtDown(cascade, signal.shape, chosen_backend()), [signal], taps)

    def _up(self, bands: Sequence[Tensor | None]) -> Tensor:
        present = [band for band in bands if band is not None]
        if not present:
            raise ValueError("coeffs must hold at least one band that is not None")
        present = to_tensors("coeffs", present)
        banks, taps = self._taps(present[0])
        shapes = tuple([None if band is None else band.shape for band in bands])
        cascade, shape, band_shapes, trim = description.synthesis(
            banks, self.mode, self.axes, shapes, None, True, "coeffs"
        )
        if cascade.levels == 0:
            return present[0].clone()
        if len(present) < len(bands):
            present = fill_absent(in_their_places(bands, present), band_shapes)
        if trim:
            present[0] = present[0][tuple([slice(size) for size in band_shapes[0]])]
        return run(DwtUp(cascade, shape, chosen_backend()), present, taps)[0]

    def _lengths_to_cut(self) -> dict[int, int]:
        """The number of taps of each axis on which an odd number makes other sizes than ours."""
        if self.mode == "periodization":
            return {}
        lengths = [low.shape[0] for low in self.filters[::2]]
        pairs = zip(self.axes[::-1], lengths, strict=True)
        return {axis: length for axis, length in pairs if length % 2}

    def _taps(self, data: Tensor) -> tuple[list[FilterBank], list[Tensor]]:
        """For each axis a bank, of which only the length counts, and the tap tensor.

        The filters are in a cascade's orientation. Passing them to ``wavedec`` as banks would
        double the launches of a call.
        """
        filters = self.filters
        lengths = [each.shape[0] for each in filters]
        check_lengths(self.name, lengths)
        taps = torch.cat(filters).to(accumulation_dtype(data.dtype))
        if taps.device != data.device:
            raise ValueError(
                f"{self.name} must be on the data's device, {data.device}, got {taps.device}"
            )
        if self.exact_taps:
            taps = unrounded(taps, self.exact_taps)

        batch = [1] * (data.ndim - len(filters) // 2)
        at_end = self.is_analysis and self.mode == "periodization"
        pairs = [
            _odd_taps.completed(pair.view(*batch, 2, -1), at_end=at_end)
            for pair in taps.split_with_sizes([2 * length for length in lengths[::2]])
        ]
        # A bank counts as its length rounded up to an even one.
        banks = [FilterBank(low, low, low, low) for low in filters[::2]]
        return banks[::-1], pairs[::-1]


def checked_tensor(name: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, got {spell(value)}")
    return value


def as_numbers(taps: Any, *, is_analysis: bool) -> list[float]:
    """A filter in PyWavelets' orientation, as pytorch_wavelets holds it."""
    flat = np.ravel(taps.tolist() if isinstance(taps, Tensor) else taps).astype(float)
    return (flat[::-1] if is_analysis else flat).tolist()  # type: ignore[no-any-return]


def check_lengths(name: str, lengths: list[int]) -> None:
    if lengths[::2] != lengths[1::2] or min(lengths) < 2:
        raise ValueError(
            f"the two filters of a pair in {name} must have one length of at least 2, got "
            f"{lengths}: complete them with zeros"
        )


def unrounded(taps: Tensor, exact_taps: str) -> Tensor:
    """Gives their digits back to taps that a cast or a checkpoint has only rounded.

    The device decides whether they are such taps, so that the host need not wait for it.
    """
    known = table(_roundings, (exact_taps,), taps)
    if known.shape[1] != taps.shape[0]:
        return taps
    restored = torch.where((known == taps).all(1).any(), known[0], taps)
    # Derivatives by the buffers must not end here.
    return restored if is_plain(taps) else taps + (restored - taps).detach()


def _roundings(text: str) -> NDArray[np.float64]:
    """The taps, and what float32, float16 and bfloat16 make of them."""
    exact = np.concatenate(from_text(text))
    single = exact.astype(np.float32)
    # bfloat16 is the upper half of a float32, rounded to the nearest or else to even.
    bits = single.view(np.uint32)
    brain = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    with np.errstate(over="ignore"):
        return np.stack([exact, single, single.astype(np.float16), brain])
