"""One level of the transform, with the filters as arguments.

A filter that is a tensor is *prepared*: it is used as it is, so for analysis it is already
reversed. Any other sequence of taps is in PyWavelets' orientation. "row" filters run along the
width, and "col" filters along the height.
"""

from collections.abc import Sequence
from typing import Any, Final

import numpy as np
import pywt
import torch
import torch.nn.functional as F
from torch import Tensor
from torch.autograd import Function

from ...._arguments import arrays
from ...._cascade.containers import from_triple
from ...._runtime.dtypes import accumulation_dtype
from ...._runtime.transfer import to_device
from .._filters import Filters, as_numbers, checked_tensor
from .._layouts import four_channels, stacked_levels, two_channels

# The original has no such list, so a star import of it also brings F, Function, np, pywt and torch.
# Published models rely on that.
__all__ = [
    "AFB1D",
    "AFB2D",
    "SFB1D",
    "SFB2D",
    "F",
    "Function",
    "afb1d",
    "afb2d",
    "int_to_mode",
    "mode_to_int",
    "np",
    "prep_filt_afb1d",
    "prep_filt_afb2d",
    "prep_filt_sfb1d",
    "prep_filt_sfb2d",
    "pywt",
    "sfb1d",
    "sfb2d",
    "torch",
]

# A mode's code is its index here.
_MODES: Final = (
    "zero",
    "symmetric",
    "periodization",
    "constant",
    "reflect",
    "replicate",
    "periodic",
)


def mode_to_int(mode: str) -> int:
    """The code of a mode, as ``AFB2D`` and its kin take it."""
    name = "periodization" if mode == "per" else mode
    if name not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(_MODES)}; got {mode!r}")
    return _MODES.index(name)


def int_to_mode(mode: int) -> str:
    """The name of the mode with this code."""
    if mode not in range(len(_MODES)):
        raise ValueError(f"mode must be a code from mode_to_int, 0 to 6, got {mode!r}")
    return _MODES[mode]


def prep_filt_afb1d(h0: Any, h1: Any, device: Any = None) -> tuple[Tensor, ...]:
    """``dec_lo`` and ``dec_hi``, reversed, as (1, 1, F) tensors of the default dtype."""
    return _prepared((h0, h1), (1, 1, -1), device, is_analysis=True)


def prep_filt_sfb1d(g0: Any, g1: Any, device: Any = None) -> tuple[Tensor, ...]:
    """``rec_lo`` and ``rec_hi`` as (1, 1, F) tensors of the default dtype."""
    return _prepared((g0, g1), (1, 1, -1), device, is_analysis=False)


def prep_filt_afb2d(
    h0_col: Any, h1_col: Any, h0_row: Any = None, h1_row: Any = None, device: Any = None
) -> tuple[Tensor, ...]:
    """The col pair as (1, 1, F, 1), and the row pair, by default the same, as (1, 1, 1, F)."""
    return _prepared_2d((h0_col, h1_col), (h0_row, h1_row), device, is_analysis=True)


def prep_filt_sfb2d(
    g0_col: Any, g1_col: Any, g0_row: Any = None, g1_row: Any = None, device: Any = None
) -> tuple[Tensor, ...]:
    """As ``prep_filt_afb2d``, for ``rec_lo`` and ``rec_hi``, which are not reversed."""
    return _prepared_2d((g0_col, g1_col), (g0_row, g1_row), device, is_analysis=False)


def afb1d(x: Tensor, h0: Any, h1: Any, mode: str = "zero", dim: int = -1) -> Tensor:
    """Splits (N, C, H, W) along ``dim``. Of the 2 C channels, each cA is followed by its cD."""
    filters = _filters((h0, h1), _checked_images("x", x), (_axis(dim),), mode, is_analysis=True)
    return filters.decompose(x, 1, two_channels)[0].flatten(1, 2)


def sfb1d(lo: Tensor, hi: Tensor, g0: Any, g1: Any, mode: str = "zero", dim: int = -1) -> Tensor:
    """Merges cA and cD, each (N, C, H, W), along ``dim``."""
    filters = _filters((g0, g1), _checked_images("lo", lo), (_axis(dim),), mode, is_analysis=False)
    return filters.reconstruct([lo, hi])


def afb2d(x: Tensor, filts: Sequence[Any], mode: str = "zero") -> Tensor:
    """Splits (N, C, H, W) into 4 C channels: cA, cH, cV and cD of each.

    ``filts`` is a low-pass and a high-pass filter, or the col pair followed by the row pair.
    """
    filters = _filters(
        _rows_first(filts), _checked_images("x", x), (-2, -1), mode, is_analysis=True
    )
    return filters.decompose(x, 1, four_channels)[0].flatten(1, 2)


def sfb2d(
    ll: Tensor, lh: Tensor, hl: Tensor, hh: Tensor, filts: Sequence[Any], mode: str = "zero"
) -> Tensor:
    """Merges cA, cH, cV and cD. ``filts`` is laid out as in ``afb2d``."""
    filters = _filters(_rows_first(filts), ll, (-2, -1), mode, is_analysis=False)
    return filters.reconstruct([ll, *from_triple((lh, hl, hh))])


# In the original these four are functions of autograd. Our maps bring their own derivatives, so all
# that is left of them is the spelling ``AFB2D.apply(...)``.
class AFB1D:
    @staticmethod
    def apply(x: Tensor, h0: Tensor, h1: Tensor, mode: int) -> tuple[Tensor, Tensor]:
        """cA and cD of (N, C, L) signals."""
        filters = _filters((h0, h1), x, (-1,), int_to_mode(mode), is_analysis=True)
        low, high = filters.decompose(x, 1)
        return low, high


class SFB1D:
    @staticmethod
    def apply(low: Tensor, high: Tensor, g0: Tensor, g1: Tensor, mode: int) -> Tensor:
        """The inverse of ``AFB1D``."""
        filters = _filters((g0, g1), low, (-1,), int_to_mode(mode), is_analysis=False)
        return filters.reconstruct([low, high])


class AFB2D:
    @staticmethod
    def apply(
        x: Tensor, h0_row: Tensor, h1_row: Tensor, h0_col: Tensor, h1_col: Tensor, mode: int
    ) -> tuple[Tensor, Tensor]:
        """cA of (N, C, H, W) images, and their cH, cV and cD as (N, C, 3, H', W')."""
        given = h0_row, h1_row, h0_col, h1_col
        filters = _filters(given, x, (-2, -1), int_to_mode(mode), is_analysis=True)
        low, highs = filters.decompose(x, 1, stacked_levels)
        return low, highs


class SFB2D:
    @staticmethod
    def apply(
        low: Tensor,
        highs: Tensor,
        g0_row: Tensor,
        g1_row: Tensor,
        g0_col: Tensor,
        g1_col: Tensor,
        mode: int,
    ) -> Tensor:
        """The inverse of ``AFB2D``."""
        given = g0_row, g1_row, g0_col, g1_col
        filters = _filters(given, low, (-2, -1), int_to_mode(mode), is_analysis=False)
        return filters.reconstruct_stacked(low, [highs])


def _prepared(
    pair: Sequence[Any], shape: Sequence[int], device: Any, *, is_analysis: bool
) -> tuple[Tensor, ...]:
    numbers = [as_numbers(taps, is_analysis=is_analysis) for taps in pair]
    return tuple([torch.tensor(taps, device=device).reshape(shape) for taps in numbers])


def _prepared_2d(
    col: Sequence[Any], row: Sequence[Any], device: Any, *, is_analysis: bool
) -> tuple[Tensor, ...]:
    return (
        *_prepared(col, (1, 1, -1, 1), device, is_analysis=is_analysis),
        *_prepared(col if row[0] is None else row, (1, 1, 1, -1), device, is_analysis=is_analysis),
    )


def _filters(
    given: Sequence[Any], data: Tensor, axes: tuple[int, ...], mode: str, *, is_analysis: bool
) -> Filters:
    """Prepares those of the ``given`` filters that are not, in the precision of the data."""
    dtype = accumulation_dtype(arrays.to_tensor("data", checked_tensor("the data", data)).dtype)
    filters = list(given)
    for index, taps in enumerate(given):
        if not isinstance(taps, Tensor):
            numbers = as_numbers(taps, is_analysis=is_analysis)
            filters[index] = to_device(
                torch.tensor(numbers, dtype=dtype, device="cpu"), data.device
            )
    return Filters("the filters", filters, axes, mode, is_analysis=is_analysis)


def _rows_first(filts: Sequence[Any]) -> list[Any]:
    if len(filts) not in (2, 4):
        raise ValueError(f"filts must hold 2 or 4 filters, got {len(filts)}")
    return [*filts[-2:], *filts[:2]]


def _checked_images(name: str, images: Any) -> Tensor:
    tensor = checked_tensor(name, images)
    if tensor.ndim != 4:
        raise ValueError(f"{name} must be (N, C, H, W), got shape {tuple(tensor.shape)}")
    return tensor


def _axis(dim: int) -> int:
    if dim not in (2, 3, -2, -1):
        raise ValueError(f"dim must be the height or the width: 2, 3, -2 or -1; got {dim!r}")
    return dim % 4 - 4
