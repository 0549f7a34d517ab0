"""What the four modules share: filters in buffers, and the containers of their bands."""

from typing import Any, ClassVar

import numpy as np
import pywt
import torch
from torch import Tensor, nn

from ..._arguments.wavelets import taps_of
from ..._cascade.containers import spell
from .._tables import to_text
from ._buffers import check_lengths
from ._filters import Filters, as_numbers


class FilterModule(nn.Module):
    """The base of the four modules.

    It reads its buffers on every call, since an edit through ``.data`` cannot be noticed.
    """

    # The buffers are a low-pass and a high-pass filter for each axis, from the last axis to the
    # first. So "col" filters along a row, as in pytorch_wavelets.
    _BUFFERS: ClassVar[tuple[str, ...]]
    _IS_ANALYSIS: ClassVar[bool]
    # A pickle of the original's module, loaded as one of ours, has only its buffers.
    _exact_taps = ""

    def __init__(self, wave: Any, mode: str) -> None:
        super().__init__()
        self.mode = mode
        filters = _taps_of_wave(wave, len(self._BUFFERS), self._IS_ANALYSIS)
        shapes = [(1, 1, -1)] if len(filters) == 2 else [(1, 1, -1, 1), (1, 1, 1, -1)]
        for index, name in enumerate(self._BUFFERS):
            self.register_buffer(name, torch.tensor(filters[index]).reshape(shapes[index // 2]))
        self._exact_taps = to_text(filters)

    def _filters(self) -> Filters:
        return Filters(
            "the module's buffers",
            [getattr(self, name) for name in self._BUFFERS],
            tuple(range(-len(self._BUFFERS) // 2, 0)),
            self.mode,
            is_analysis=self._IS_ANALYSIS,
            exact_taps=self._exact_taps,
        )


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


def _taps_of_wave(wave: Any, count: int, analysis: bool) -> list[list[float]]:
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
    filters = [as_numbers(taps, is_analysis=analysis) for taps in wave]
    check_lengths("wave", [len(taps) for taps in filters])
    return filters * (count // len(filters))
