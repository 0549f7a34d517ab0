"""The transforms as modules. The number of axes chooses the function, and so the container."""

from collections.abc import Callable, Sequence
from typing import Any

from .._arguments.arrays import Array
from .._arguments.integers import checked_level, has_entries, integer, shape_sizes
from .._arguments.modes import Modes
from .._transforms.decimated import multilevel
from .._transforms.packets.arguments import checked_order
from .._transforms.packets.stacked import wpdec, wprec
from .._transforms.stationary.swt import iswt, iswt2, iswtn, swt, swt2, swtn
from ._base import LayerWavelets, WaveletModule


class DWT(WaveletModule):
    """``wavedec`` for one axis, ``wavedec2`` for two, and ``wavedecn`` for more.

    Args:
        wavelet: A name, a ``Wavelet``, or a module that returns a ``FilterBank``, such as a
            ``LearnableWavelet``; or one of these per axis. The same holds for every layer.
        mode: The boundary mode, or one per axis.
        level: The number of levels. None means the maximum for each input.
        axes: The transformed axes of the input. All others are the batch.
    """

    __module__ = "ptwt_fast.nn"

    def __init__(
        self,
        wavelet: LayerWavelets,
        mode: Modes = "symmetric",
        level: int | None = 1,
        axes: int | Sequence[int] = -1,
    ) -> None:
        super().__init__(wavelet, axes)
        self.mode = self._checked_mode(mode)
        self.level = checked_level(level)

    def forward(self, data: Array) -> list[Any]:
        function, axes = _for_axes(
            self.axes, multilevel.wavedec, multilevel.wavedec2, multilevel.wavedecn
        )
        return list(function(data, self._wavelets(), self.mode, self.level, axes))


class IDWT(WaveletModule):
    """The inverse of ``DWT``."""

    __module__ = "ptwt_fast.nn"

    def __init__(
        self, wavelet: LayerWavelets, mode: Modes = "symmetric", axes: int | Sequence[int] = -1
    ) -> None:
        super().__init__(wavelet, axes)
        self.mode = self._checked_mode(mode)

    def forward(self, coeffs: Sequence[Any], shape: Sequence[int] | None = None) -> Array:
        """Odd sizes come back one longer, unless ``shape`` gives the sizes along ``axes``."""
        function, axes = _for_axes(
            self.axes, multilevel.waverec, multilevel.waverec2, multilevel.waverecn
        )
        sizes = shape_sizes(shape)
        if sizes is None or len(self.axes) > 1:
            wanted: dict[str, Any] = {} if sizes is None else {"shape": sizes}
        elif len(sizes) == 1:
            wanted = {"length": sizes[0]}
        else:
            raise ValueError(f"shape must have one size, that along axis {axes}, got {sizes}")
        return function(coeffs, self._wavelets(), self.mode, axes, **wanted)


class WPT(WaveletModule):
    """The wavelet packet transform, ``wpdec``: all bands of one level, in one tensor."""

    __module__ = "ptwt_fast.nn"

    def __init__(
        self,
        wavelet: LayerWavelets,
        mode: Modes = "symmetric",
        level: int | None = 1,
        axes: int | Sequence[int] = -1,
        *,
        order: str = "natural",
        band_axis: int | None = None,
    ) -> None:
        super().__init__(wavelet, axes)
        self.mode = self._checked_mode(mode)
        self.level = checked_level(level)
        self.order = checked_order(order)
        self.band_axis = None if band_axis is None else integer("band_axis", band_axis)

    def forward(self, data: Array) -> Array:
        arguments = (self._wavelets(), self.mode, self.level, self.axes)
        return wpdec(data, *arguments, order=self.order, band_axis=self.band_axis)


class IWPT(WaveletModule):
    """The inverse of ``WPT``: ``wprec``.

    With a ``level``, another number of bands is refused. ``shape`` has the signal's sizes along
    ``axes`` for calls that give none, such as those of a ``Sequential``.
    """

    __module__ = "ptwt_fast.nn"

    def __init__(
        self,
        wavelet: LayerWavelets,
        mode: Modes = "symmetric",
        axes: int | Sequence[int] = -1,
        *,
        order: str = "natural",
        band_axis: int | None = None,
        shape: int | Sequence[int] | None = None,
        level: int | None = None,
    ) -> None:
        super().__init__(wavelet, axes)
        self.mode = self._checked_mode(mode)
        self.order = checked_order(order)
        self.band_axis = None if band_axis is None else integer("band_axis", band_axis)
        self.shape = shape_sizes(shape if shape is None or has_entries(shape) else (shape,))
        self.level = checked_level(level)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        # Pickles of version 0.1.0 lack these two attributes, and so read the class's values.
        self.shape, self.level = state.get("shape"), state.get("level")

    def forward(self, bands: Array, shape: Sequence[int] | None = None) -> Array:
        """``shape`` has the signal's sizes along ``axes``. See ``wprec`` for when it is needed."""
        arguments = (self._wavelets(), self.mode, self.axes)
        return wprec(
            bands,
            *arguments,
            order=self.order,
            band_axis=self.band_axis,
            shape=self.shape if shape is None else shape,
            level=self.level,
        )


class SWT(WaveletModule):
    """``swt`` for one axis, ``swt2`` for two, and ``swtn`` for more."""

    __module__ = "ptwt_fast.nn"

    def __init__(
        self,
        wavelet: LayerWavelets,
        level: int = 1,
        axes: int | Sequence[int] = -1,
        *,
        trim_approx: bool = False,
        norm: bool = False,
    ) -> None:
        super().__init__(wavelet, axes)
        self.level = checked_level(integer("level", level))
        self.trim_approx = bool(trim_approx)
        self.norm = bool(norm)

    def forward(self, data: Array) -> list[Any]:
        function, axes = _for_axes(self.axes, swt, swt2, swtn)
        arguments = (self._wavelets(), self.level, 0, axes)
        return list(function(data, *arguments, trim_approx=self.trim_approx, norm=self.norm))


class ISWT(WaveletModule):
    """The inverse of ``SWT``, with or without ``trim_approx``."""

    __module__ = "ptwt_fast.nn"

    def __init__(
        self, wavelet: LayerWavelets, axes: int | Sequence[int] = -1, *, norm: bool = False
    ) -> None:
        super().__init__(wavelet, axes)
        self.norm = bool(norm)

    def forward(self, coeffs: Sequence[Any]) -> Array:
        function, axes = _for_axes(self.axes, iswt, iswt2, iswtn)
        where = {"axis" if len(self.axes) == 1 else "axes": axes}
        return function(coeffs, self._wavelets(), norm=self.norm, **where)


def _for_axes(
    axes: tuple[int, ...], *functions: Callable[..., Any]
) -> tuple[Callable[..., Any], int | tuple[int, ...]]:
    """Picks among the functions for one, two and any axes. Also gives the axes as it takes them."""
    return functions[min(len(axes), 3) - 1], axes[0] if len(axes) == 1 else axes
