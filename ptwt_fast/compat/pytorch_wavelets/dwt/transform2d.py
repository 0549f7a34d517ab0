"""The transform of (N, C, H, W) images."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .._layouts import stacked_levels
from .._module import FilterModule, split_coeffs

__all__ = ["DWTForward", "DWTInverse"]


class DWTForward(FilterModule):
    """``J`` levels along the last two axes.

    ``wave`` is a name, a Wavelet, ``(dec_lo, dec_hi)``, or that pair for the width followed by one
    for the height.
    """

    _BUFFERS = ("h0_col", "h1_col", "h0_row", "h1_row")
    _IS_ANALYSIS = True

    def __init__(self, J: int = 1, wave: Any = "db1", mode: str = "zero") -> None:
        super().__init__(wave, mode)
        self.J = J

    def forward(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """cA and a list, finest first, of each level's cH, cV and cD as (N, C, 3, H', W')."""
        approximation, *levels = self._filters().decompose(x, self.J, stacked_levels)
        return approximation, levels[::-1]


class DWTInverse(FilterModule):
    """The inverse of ``DWTForward``. Custom filters in ``wave`` are ``rec_lo`` and ``rec_hi``."""

    _BUFFERS = ("g0_col", "g1_col", "g0_row", "g1_row")
    _IS_ANALYSIS = False

    def __init__(self, wave: Any = "db1", mode: str = "zero") -> None:
        super().__init__(wave, mode)

    def forward(self, coeffs: tuple[Tensor, Sequence[Tensor | None]]) -> Tensor:
        """Details that are None stand for zeros. Odd sizes come back one longer."""
        return self._filters().reconstruct_stacked(*split_coeffs(coeffs))
