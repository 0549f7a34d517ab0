"""What the four modules share: filters in buffers, and the transform on the flat list of bands."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
import pywt
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..._arguments.arrays import to_tensor, to_tensors
from ..._arguments.integers import checked_level, integer
from ..._arguments.wavelets import FilterBank, taps_of
from ..._cascade import description
from ..._cascade.containers import in_their_places, spell
from ..._cascade.maps import DwtDown, DwtUp
from ..._ops.dispatch import run
from ..._ops.map import fill_absent
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.routing import chosen_backend
from ..._runtime.torch_private import is_plain
from .._tables import from_text, table, to_text
from . import _odd_taps


class FilterModule(nn.Module):
    """The base of the four modules.

    It reads its buffers on every call, since an edit through ``.data`` cannot be noticed.
    """

    # The buffers are a low-pass and a high-pass filter for each axis, from the last axis to the
    # first. So "col" filters along a row, as in pytorch_wavelets.
    _BUFFERS: ClassVar[tuple[str, ...]]
    _IS_ANALYSIS: ClassVar[bool]

    def __init__(self, wave: Any, mode: str) -> None:
        super().__init__()
        self.mode = mode
        filters = _filters(wave, len(self._BUFFERS), self._IS_ANALYSIS)
        shapes = [(1, 1, -1)] if len(filters) == 2 else [(1, 1, -1, 1), (1, 1, 1, -1)]
        for index, name in enumerate(self._BUFFERS):
            self.register_buffer(name, torch.tensor(filters[index]).reshape(shapes[index // 2]))
        self._exact_taps = to_text(filters)

    def _decompose(self, x: Tensor, levels: int) -> list[Tensor]:
        signal = to_tensor("x", _checked_tensor("x", x))
        levels = checked_level(integer("J", levels)) or 0
        if levels and (lengths := self._lengths_to_cut()):
            return _odd_taps.decompose(lambda low: self._down(low, 1), signal, levels, lengths)
        return self._down(signal, levels)

    def _reconstruct(self, bands: Sequence[Tensor | None]) -> Tensor:
        bands = [b if b is None else _checked_tensor("each band of coeffs", b) for b in bands]
        if len(bands) > 1 and (lengths := self._lengths_to_cut()):
            return _odd_taps.reconstruct(self._up, bands, len(self._axes()), lengths)
        return self._up(bands)

    def _down(self, signal: Tensor, levels: int) -> list[Tensor]:
        banks, taps = self._taps(signal)
        arguments = (self._axes(), signal.shape, levels)
        cascade = description.analysis(banks, self._mode(), *arguments).cascade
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
            banks, self._mode(), self._axes(), shapes, None, True, "coeffs"
        )
        if cascade.levels == 0:
            return present[0].clone()
        if len(present) < len(bands):
            present = fill_absent(in_their_places(bands, present), band_shapes)
        if trim:
            present[0] = present[0][tuple([slice(size) for size in band_shapes[0]])]
        return run(DwtUp(cascade, shape, chosen_backend()), present, taps)[0]

    def _axes(self) -> tuple[int, ...]:
        return tuple(range(-len(self._BUFFERS) // 2, 0))

    def _mode(self) -> str:
        return "periodization" if self.mode == "per" else self.mode

    def _lengths_to_cut(self) -> dict[int, int]:
        """The number of taps of each axis on which an odd number makes other sizes than ours."""
        if self._mode() == "periodization":
            return {}
        lengths = [getattr(self, name).numel() for name in self._BUFFERS[::2]]
        return {-1 - index: length for index, length in enumerate(lengths) if length % 2}

    def _taps(self, data: Tensor) -> tuple[list[FilterBank], list[Tensor]]:
        """For each axis a bank, of which only the length counts, and the tap tensor.

        The buffers are in a cascade's orientation. Passing them to ``wavedec`` as banks would
        double the launches of a call.
        """
        filters = [getattr(self, name).flatten() for name in self._BUFFERS]
        lengths = [each.shape[0] for each in filters]
        _check_lengths("the buffers", lengths)
        taps = torch.cat(filters).to(accumulation_dtype(data.dtype))
        if taps.device != data.device:
            raise ValueError(
                f"the module must be on the data's device, {data.device}, got {taps.device}"
            )
        # Taps that are the wavelet's own, only rounded by a cast or a checkpoint, get their digits
        # back. The device decides that, so that the host need not wait for it.
        known = table(_roundings, (self._exact_taps,), taps)
        if known.shape[1] == taps.shape[0]:
            restored = torch.where((known == taps).all(1).any(), known[0], taps)
            # Derivatives by the buffers must not end here.
            taps = restored if is_plain(taps) else taps + (restored - taps).detach()

        batch = [1] * (data.ndim - len(filters) // 2)
        at_end = self._IS_ANALYSIS and self._mode() == "periodization"
        pairs = [
            _odd_taps.completed(pair.view(*batch, 2, -1), at_end=at_end)
            for pair in taps.split_with_sizes([2 * length for length in lengths[::2]])
        ]
        # A bank counts as its length rounded up to an even one.
        banks = [FilterBank(low, low, low, low) for low in filters[::2]]
        return banks[::-1], pairs[::-1]


def split_coeffs(coeffs: Any) -> tuple[Any, list[Any]]:
    """The approximation, and each level's details from the coarsest."""
    if not (
        isinstance(coeffs, (tuple, list))
        and len(coeffs) == 2
        and isinstance(coeffs[1], (tuple, list, nn.ParameterList))
    ):
        raise ValueError(
            f"coeffs must be a pair of the approximation and a list of details, got {spell(coeffs)}"
        )
    return coeffs[0], list(coeffs[1])[::-1]


def _checked_tensor(name: str, value: Any) -> Tensor:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, got {spell(value)}")
    return value


def _filters(wave: Any, count: int, analysis: bool) -> list[list[float]]:
    """The taps as the buffers hold them, which for analysis is reversed."""
    if isinstance(wave, (str, pywt.Wavelet, pywt.ContinuousWavelet)):
        length, *pairs = taps_of(wave)
        taps = list(pairs[0 if analysis else 1])
        return [taps[:length], taps[length:]] * (count // 2)

    if not isinstance(wave, (tuple, list, np.ndarray, Tensor)) or len(wave) not in (2, count):
        raise ValueError(
            "wave must be a name, a Wavelet or a low-pass and a high-pass filter, in 2-D also two "
            f"such pairs; got {spell(wave)}"
        )
    filters = [np.ravel(f.tolist() if isinstance(f, Tensor) else f).astype(float) for f in wave]
    _check_lengths("wave", [len(taps) for taps in filters])
    return [(f[::-1] if analysis else f).tolist() for f in filters] * (count // len(filters))


def _check_lengths(name: str, lengths: list[int]) -> None:
    if lengths[::2] != lengths[1::2] or min(lengths) < 2:
        raise ValueError(
            f"the two filters of a pair in {name} must have one length of at least 2, got "
            f"{lengths}: complete them with zeros"
        )


def _roundings(text: str) -> NDArray[np.float64]:
    """The taps, and what float32, float16 and bfloat16 make of them."""
    exact = np.concatenate(from_text(text))
    single = exact.astype(np.float32)
    # bfloat16 is the upper half of a float32, rounded to the nearest or else to even.
    bits = single.view(np.uint32)
    brain = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    with np.errstate(over="ignore"):
        return np.stack([exact, single, single.astype(np.float16), brain])
