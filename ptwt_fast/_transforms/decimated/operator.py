"""The decimated transform as a matrix: flat coefficients, the adjoint and the inverse."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.integers import axes_tuple, checked_level, sizes
from ..._arguments.modes import Modes, synthesis_mode
from ..._arguments.operands import operand, run_on
from ..._arguments.per_axis import is_per_axis, per_axis
from ..._arguments.verdicts import check_fixed_aligned
from ..._arguments.wavelets import Wavelets, taps_of
from ..._cascade import description
from ..._cascade.cascade import Cascade, band_shapes
from ..._cascade.containers import band_keys, to_triple
from ..._cascade.decimated import tap_tensors_of
from ..._cascade.description import warn_too_deep
from ..._cascade.placed_maps import PlacedDown, PlacedUp
from ..._cascade.placement import RAVEL, Join
from ..._runtime.routing import chosen_backend


class WaveletOperator:
    """``wavedecn`` as a linear map from signals of one shape to vectors of coefficients.

    Signals have the shape ``(*batch, *shape)`` and coefficients ``(*batch, size)``, for any batch
    axes or none. The order is that of ``ravel_coeffs``. Every method takes tensors or NumPy arrays,
    real or complex, and is differentiable. The filters are real, so adjoints are transposes.

    Args:
        shape: The shape of one signal, without batch axes.
        wavelet: As for ``wavedecn``.
        mode: As for ``wavedecn``.
        level: The number of levels, by default ``dwtn_max_level``.
        axes: The axes of ``shape`` to transform, by default all.

    Attributes:
        shape: The shape of one signal.
        size: The number of coefficients of one signal.
        level: The number of levels.
    """

    __module__ = "ptwt_fast"

    def __init__(
        self,
        shape: int | Sequence[int],
        wavelet: Wavelets,
        mode: Modes = "symmetric",
        level: int | None = None,
        axes: int | Sequence[int] | None = None,
    ) -> None:
        shape = sizes("shape", (shape,) if isinstance(shape, (int, np.integer)) else shape)
        if any(size < 1 for size in shape):
            raise ValueError(f"shape must have positive sizes, got {shape}")
        cascade, too_deep = description.analysis(
            wavelet, mode, axes_tuple(axes), shape, checked_level(level)
        )
        if too_deep:
            warn_too_deep(cascade, shape)
        wavelets = per_axis("wavelet", wavelet, len(cascade.axes))

        self._shape = shape
        self._wavelet: Wavelets = tuple(wavelets) if is_per_axis(wavelet) else wavelet
        self._mode: Modes = tuple(mode) if is_per_axis(mode) else mode
        self._band_shapes = band_shapes(shape, cascade)
        self._band_sizes = [math.prod(band_shape) for band_shape in self._band_shapes]
        self._analysis = cascade
        self._synthesis = Cascade(
            cascade.axes,
            tuple([synthesis_mode(code) for code in cascade.modes]),
            cascade.filter_lengths,
            tuple([taps_of(entry).synthesis for entry in wavelets]),
            cascade.levels,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def size(self) -> int:
        return sum(self._band_sizes)

    @property
    def level(self) -> int:
        return self._analysis.levels

    def __call__(self, data: Array) -> Array:
        """The coefficients of ``data``."""
        return self._down(data, analysis=True)

    def adjoint(self, coeffs: Array) -> Array:
        """The transpose of the transform.

        It equals ``inverse`` for an orthogonal wavelet in the mode ``"zero"``, or in
        ``"periodization"`` where 2^level divides the transformed sizes. In general it does not.
        """
        return self._up(coeffs, analysis=True)

    def inverse(self, coeffs: Array) -> Array:
        """``waverecn``, to exactly ``shape``. It is a left inverse, not the pseudo-inverse."""
        return self._up(coeffs, analysis=False)

    def inverse_adjoint(self, data: Array) -> Array:
        """The transpose of ``inverse``."""
        return self._down(data, analysis=False)

    def unflatten(
        self,
        coeffs: Array,
        output_format: Literal["wavedec", "wavedec2", "wavedecn"] = "wavedecn",
    ) -> list[Any]:
        """The bands in ``coeffs``, as the function named ``output_format`` returns them.

        They are views of ``coeffs``, of any dtype: writing to a band writes to ``coeffs``.
        """
        axis_count = len(self._analysis.axes)
        formats = ["wavedecn", *{1: ["wavedec"], 2: ["wavedec2"]}.get(axis_count, [])]
        if output_format not in formats:
            raise ValueError(
                f"output_format must be one of {formats} for {axis_count} transformed axes, "
                f"got {output_format!r}"
            )
        bands = self._bands(arrays.as_array("coeffs", coeffs))
        if output_format == "wavedec":
            return bands
        keys = band_keys(axis_count)[1:]
        levels = [bands[i : i + len(keys)] for i in range(1, len(bands), len(keys))]
        if output_format == "wavedec2":
            return [bands[0], *[to_triple(details) for details in levels]]
        return [bands[0], *[dict(zip(keys, details, strict=True)) for details in levels]]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        # We store only the arguments, so that a pickle does not depend on what is derived from
        # them.
        return type(self), (self.shape, self._wavelet, self._mode, self.level, self._analysis.axes)

    def __repr__(self) -> str:
        return (
            f"WaveletOperator({self.shape}, {self._wavelet!r}, {self._mode!r}, "
            f"level={self.level}, axes={self._analysis.axes})"
        )

    def _down(self, data: Array, *, analysis: bool) -> Array:
        signal = operand("data", data, self._wavelet)
        batch = _batch_shape("data", signal, self.shape)
        cascade = self._cascade(len(batch), analysis=analysis)
        if cascade.levels == 0:
            return _copied(data, signal.reshape((*batch, self.size)))
        taps = tap_tensors_of(self._wavelet, cascade, signal, analysis=analysis)
        down = PlacedDown(cascade, signal.shape, self._placements(len(batch)), chosen_backend())
        return run_on(data, down, [signal], taps)[0]

    def _up(self, coeffs: Array, *, analysis: bool) -> Array:
        flat = operand("coeffs", coeffs, self._wavelet)
        batch = _batch_shape("coeffs", flat, (self.size,))
        cascade = self._cascade(len(batch), analysis=analysis)
        signal_shape = (*batch, *self.shape)
        if cascade.levels == 0:
            return _copied(coeffs, flat.reshape(signal_shape))
        taps: Sequence[Tensor] = ()
        if not all(cascade.taps):
            taps = tap_tensors_of(self._wavelet, cascade, self._bands(flat)[0], analysis=analysis)
        up = PlacedUp(cascade, signal_shape, self._placements(len(batch)), chosen_backend())
        return run_on(coeffs, up, [flat], taps)[0]

    def _placements(self, batch_rank: int) -> tuple[Join]:
        return (Join(RAVEL, batch_rank, tuple(range(len(self._band_sizes)))),)

    def _cascade(self, batch_rank: int, *, analysis: bool) -> Cascade:
        cascade = self._analysis if analysis else self._synthesis
        if not analysis:
            check_fixed_aligned(per_axis("wavelet", self._wavelet, len(cascade.axes)))
        return Cascade(tuple([axis + batch_rank for axis in cascade.axes]), *cascade[1:])

    def _bands(self, flat: Array) -> list[Array]:
        batch = _batch_shape("coeffs", flat, (self.size,))
        rows, start = [], 0
        for size in self._band_sizes:
            rows.append(flat[..., start : start + size])
            start += size
        pairs = zip(rows, self._band_shapes, strict=True)
        return [row.reshape((*batch, *shape)) for row, shape in pairs]


torch.serialization.add_safe_globals([WaveletOperator])


def _copied(original: Array, view: Array) -> Array:
    return arrays.like(original, [view.clone()])[0] if isinstance(view, Tensor) else view.copy()


def _batch_shape(name: str, array: Array, item_shape: tuple[int, ...]) -> tuple[int, ...]:
    shape = tuple(array.shape)
    if shape[-len(item_shape) :] != item_shape:
        raise ValueError(
            f"{name} must have the shape {item_shape}, after any batch axes, got {shape}"
        )
    return shape[: -len(item_shape)]
