"""What the ``Matrix*`` classes do alike for one, two and three axes."""

import operator
from collections.abc import Sequence
from typing import Any

import pywt
import torch
from torch import Tensor

from ..._arguments.arrays import to_tensor, to_tensors
from ..._arguments.integers import Axes, checked_level, max_level, resolve_axes
from ..._arguments.warn import warn
from . import _boundary, _boundary_matrices
from ._arguments import checked_mode, checked_tensor


class MatrixTransform:
    # A pickle of 0.1.0 lacks the instance's value, and so reads this one. A model was trained on
    # that object's bands, which it keeps: cH before cV, and no completion without a level.
    _has_ptwts_bands = False

    def __init__(self, wavelet: Any, axes: Axes, method: str, separable: bool = True) -> None:
        # We keep a Boundary as a plain tuple, since pickles should name no private class.
        self._boundary: tuple[Any, ...] = tuple(
            _boundary.boundary_of(wavelet, method, separable=separable)
        )
        self.axes = axes
        self._has_ptwts_bands = True
        # The sparse operator needs the sizes of each level of the last call, finest first.
        self._sizes: list[list[int]] = []
        self._options: dict[str, Any] = {}

    @property
    def wavelet(self) -> pywt.Wavelet:
        wavelet = self._filters.wavelet
        return pywt.Wavelet(wavelet) if isinstance(wavelet, str) else wavelet

    @property
    def orthogonalization(self) -> str:
        return self._filters.method

    @property
    def separable(self) -> bool:
        return self._filters.separable

    @property
    def padded(self) -> bool:
        """Whether the last call met an odd size."""
        return any(size % 2 for sizes in self._sizes for size in sizes)

    @property
    def _filters(self) -> _boundary.Boundary:
        return _boundary.Boundary(*self._boundary)

    @property
    def _cv_first(self) -> bool:
        """Whether cV comes before cH, as it does only in ptwt's separable transform of images."""
        return self.separable and self._has_ptwts_bands

    def _remember(self, sizes: list[list[int]], data: Tensor) -> None:
        # A tracer's sizes must not outlive it.
        if not torch.compiler.is_compiling() and all(type(s) is int for n in sizes for s in n):
            self._sizes, self._options = sizes, {"dtype": data.dtype, "device": data.device}

    def _operator(self) -> Tensor:
        if len(self.axes) > 1 and self.separable:
            raise NotImplementedError("the sparse operator needs separable=False")
        if not self._sizes:
            raise ValueError("the sparse operator is that of the last call: transform data first")
        if self.padded and len(self._sizes) > 1:
            raise NotImplementedError(
                f"the sparse operator needs even sizes at every level, got {self._sizes}"
            )
        sizes = [[size + size % 2 for size in level] for level in self._sizes]
        return _boundary_matrices.of_levels(self._filters, sizes, **self._options)


class BaseMatrixWaveDec(MatrixTransform):
    """The base of the analysis classes."""

    def __init__(
        self,
        wavelet: Any,
        level: int | None,
        axes: Axes,
        method: str,
        odd_coeff_padding_mode: str,
        separable: bool = True,
    ) -> None:
        super().__init__(wavelet, axes, method, separable)
        self.level = level
        self.odd_coeff_padding_mode = checked_mode("odd_coeff_padding_mode", odd_coeff_padding_mode)

    def _decompose(self, input_signal: Tensor) -> list[Tensor]:
        signal = to_tensor("input_signal", checked_tensor("input_signal", input_signal))
        axes = resolve_axes(self.axes, signal.shape)
        sizes = self._level_sizes([signal.shape[axis] for axis in axes])
        self._remember(sizes, signal)
        completion = self.odd_coeff_padding_mode
        if not sizes and len(axes) == 1 and self._has_ptwts_bands:
            signal = _boundary.complete(signal, axes[0], completion)
        return _boundary.decompose(signal, self._filters, len(sizes), axes, completion)

    def _level_sizes(self, sizes: list[int]) -> list[list[int]]:
        filter_length = self._filters.filter_length
        if min(sizes) < 1:
            raise ValueError(f"input_signal must not be empty along the axes, got sizes {sizes}")
        # ptwt completes a signal before it counts the levels, but not an image or a volume.
        least = sizes[0] + sizes[0] % 2 if len(sizes) == 1 else min(sizes)
        level = checked_level(self.level)
        if level is None:
            # As in ptwt, later calls keep the number of bands of the first.
            level = max_level(least, operator.index(filter_length))
            self.level = level or None
        elif level == 0:
            raise ValueError("level must be positive or None, got 0")

        levels: list[list[int]] = []
        while len(levels) < level and least >= filter_length:
            levels.append(sizes)
            sizes = [(size + 1) // 2 for size in sizes]
            least = min(sizes)
        if len(levels) < level:
            warn(
                f"only {len(levels)} of {level} levels are computed: the next would start from "
                f"the sizes {sizes}, and the wavelet has {filter_length} taps",
                UserWarning,
            )
        return levels


class MatrixSynthesis(MatrixTransform):
    def _reconstruct(self, bands: Sequence[Any]) -> Tensor:
        tensors = [checked_tensor("each band of coefficients", band) for band in bands]
        tensors = to_tensors("coefficients", tensors)
        axes = resolve_axes(self.axes, tensors[0].shape)
        signal = _boundary.reconstruct(tensors, self._filters, axes)

        # The details of a level are as large as the signal of the next.
        count = 2 ** len(axes) - 1
        inputs = [signal, *tensors[:count:-count]] if len(tensors) > 1 else []
        self._remember([[each.shape[axis] for axis in axes] for each in inputs], signal)
        return signal
