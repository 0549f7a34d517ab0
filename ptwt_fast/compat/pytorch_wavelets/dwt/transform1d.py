"""The transform of (N, C, L) signals."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .._module import FilterModule, split_coeffs

__all__ = ["DWT1DForward", "DWT1DInverse"]


class DWT1DForward(FilterModule):
    """``J`` levels along the last axis. ``wave`` is a name, a Wavelet or ``(dec_lo, dec_hi)``."""

    _BUFFERS = ("h0", "h1")
    _IS_ANALYSIS = True

    def __init__(self, J: int = 1, wave: Any = "db1", mode: str = "zero") -> None:
        super().__init__(wave, mode)
        self.J = J

    def forward(self, x: Tensor) -> tuple[Tensor, list[Tensor]]:
        """``(cA_J, [cD_1, ..., cD_J])``: the finest details come first."""
        approximation, *details = self._filters().decompose(x, self.J)
        return approximation, details[::-1]


class DWT1DInverse(FilterModule):
    """The inverse of ``DWT1DForward``. ``wave`` is a name, a Wavelet or ``(rec_lo, rec_hi)``."""

    _BUFFERS = ("g0", "g1")
    _IS_ANALYSIS = False

    def __init__(self, wave: Any = "db1", mode: str = "zero") -> None:
        super().__init__(wave, mode)

    def forward(self, coeffs: tuple[Tensor, Sequence[Tensor | None]]) -> Tensor:
        """Details that are None stand for zeros. An odd signal comes back one sample longer."""
        approximation, details = split_coeffs(coeffs)
        return self._filters().reconstruct([approximation, *details])
