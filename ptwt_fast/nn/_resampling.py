"""The layers that trade resolution for channels, as published networks do."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, ClassVar

import torch
from torch import Tensor

from .._arguments import arrays
from .._arguments.arrays import Array
from .._arguments.choices import choice
from .._arguments.integers import checked_level, has_entries, integer, shape_sizes
from .._arguments.limits import MAX_AXES
from .._arguments.modes import Modes
from .._cascade.containers import band_keys, spell
from .._runtime.torch_private import settled
from .._transforms.packets.channels import LAYOUTS, Channels, from_channels, to_channels
from .._transforms.packets.orders import band_order
from .._transforms.packets.pyramid import from_pyramid, to_pyramid
from ._base import LayerWavelets, WaveletModule


class _Resampling(WaveletModule):
    """The arguments that the layers share."""

    _FEWEST_LEVELS: ClassVar[int] = 0

    def __init__(
        self,
        wavelet: LayerWavelets = "haar",
        ndim: int = 2,
        level: int = 1,
        mode: Modes = "symmetric",
        *,
        bands: Sequence[str] | None = None,
        layout: str = "channel",
        gain: float = 1.0,
    ) -> None:
        count = integer("ndim", ndim)
        if not 1 <= count <= MAX_AXES:
            raise ValueError(
                f"ndim must be the number of axes after the channels, 1 to {MAX_AXES}; got {count}"
            )
        super().__init__(wavelet, range(2, 2 + count))
        self.level = checked_level(integer("level", level)) or 0
        if self.level < self._FEWEST_LEVELS:
            raise ValueError(f"level must be at least {self._FEWEST_LEVELS}, got {self.level}")
        self.mode = self._checked_mode(mode)
        self.bands = _checked_bands(bands, count)
        self.layout = choice("layout", layout, LAYOUTS)
        self.gain = _checked_gain(gain)

    @property
    def ndim(self) -> int:
        return len(self.axes)

    def extra_repr(self) -> str:
        return super().extra_repr().replace(f"axes={self.axes}", f"ndim={self.ndim}")

    def _channels(self) -> Channels:
        return Channels(self.axes, self.level, self.bands, self.layout, settled(self.gain))


class WaveletDown(_Resampling):
    """Takes (B, C, ...) to (B, 2^(ndim * level) * C, ...): each band becomes a channel.

    Args:
        wavelet: A name, a ``Wavelet``, or a module that returns a ``FilterBank``; or one per axis.
        ndim: The number of axes after the channels, all of which are transformed.
        level: The number of levels. The result is that of the layer applied so many times.
        mode: The boundary mode, or one per axis. With Haar it matters only for odd sizes.
        bands: The keys of ``dwtn`` in the order in which they become channels. A minus in front
            changes that band's sign. The default is ``("aa", "ad", "da", "dd")`` for images.
        layout: ``"channel"`` keeps the bands of one channel together, and ``"band"`` the channels
            of one band.
        gain: A factor on the bands of each level.
    """

    __module__ = "ptwt_fast.nn"

    def forward(self, data: Array) -> Array:
        tensor = arrays.to_tensor("data", data)
        bands = to_channels(tensor, self._wavelets(), self.mode, self._channels())
        return bands if type(data) is Tensor else arrays.like(data, [bands])[0]


class _Inverse(_Resampling):
    """A layer that makes a signal, whose sizes it may be given."""

    def __init__(
        self,
        wavelet: LayerWavelets = "haar",
        ndim: int = 2,
        level: int = 1,
        mode: Modes = "symmetric",
        *,
        bands: Sequence[str] | None = None,
        layout: str = "channel",
        gain: float = 1.0,
        shape: int | Sequence[int] | None = None,
    ) -> None:
        super().__init__(wavelet, ndim, level, mode, bands=bands, layout=layout, gain=gain)
        self.shape = self._checked_shape(shape)

    def _checked_shape(self, shape: Any) -> tuple[int, ...] | None:
        if type(shape) is torch.Size and len(shape) == len(self.axes):
            return tuple(shape)  # This is the usual case, and a small call would notice the checks.
        sizes = shape_sizes(shape if shape is None or has_entries(shape) else (shape,))
        if sizes is not None and len(sizes) != len(self.axes):
            raise ValueError(
                f"shape must have the {len(self.axes)} sizes after the channels, such as "
                f"data.shape[2:]; got {sizes}"
            )
        return sizes


class WaveletUp(_Inverse):
    """The inverse of the ``WaveletDown`` that has the same arguments.

    ``shape`` has the sizes after the channels, for calls that give none. Without one, the result is
    the largest that has such bands. With Haar, its sizes are multiples of 2^level.
    """

    __module__ = "ptwt_fast.nn"

    def forward(self, bands: Array, shape: int | Sequence[int] | None = None) -> Array:
        """``shape`` has the original's sizes after the channels. Odd sizes need it."""
        sizes = self.shape if shape is None else self._checked_shape(shape)
        tensor = arrays.to_tensor("bands", bands)
        signal = from_channels(tensor, self._wavelets(), self.mode, self._channels(), sizes)
        return signal if type(bands) is Tensor else arrays.like(bands, [signal])[0]


class WaveletPyramid(_Resampling):
    """A list of ``level`` tensors, finest first, each with all bands of one level as its channels.

    The first is the result of ``WaveletDown`` with these arguments and one level. Each later one is
    that layer applied to the approximation of the one before. This is the first half of WTConv.
    """

    __module__ = "ptwt_fast.nn"
    _FEWEST_LEVELS = 1

    def forward(self, data: Array) -> list[Array]:
        tensor = arrays.to_tensor("data", data)
        return arrays.like(data, to_pyramid(tensor, self._wavelets(), self.mode, self._channels()))


class WaveletCollapse(_Inverse):
    """Adds up the ``level`` tensors of a pyramid, which is the second half of WTConv.

    From the coarsest level on, it applies ``WaveletUp`` and adds the result to the approximation of
    the next level. So it does not invert ``WaveletPyramid``, whose finest level alone has the whole
    signal. ``shape`` is as for ``WaveletUp``.
    """

    __module__ = "ptwt_fast.nn"
    _FEWEST_LEVELS = 1

    def forward(self, levels: Sequence[Array], shape: int | Sequence[int] | None = None) -> Array:
        if not isinstance(levels, (list, tuple)) or len(levels) != self.level:
            raise ValueError(
                f"levels must be a list of {self.level} arrays, finest first; got {spell(levels)}"
            )
        sizes = self.shape if shape is None else self._checked_shape(shape)
        tensors = arrays.to_tensors("levels", list(levels))
        signal = from_pyramid(tensors, self._wavelets(), self.mode, self._channels(), sizes)
        return arrays.like(levels[0], [signal])[0]


def _checked_bands(bands: Any, ndim: int) -> tuple[str, ...]:
    if bands is None:
        return tuple(band_keys(ndim))
    if not isinstance(bands, (tuple, list)) or not all(isinstance(key, str) for key in bands):
        raise TypeError(
            f"bands must be a sequence of keys, such as {tuple(band_keys(ndim))}; got {bands!r}"
        )
    band_order(bands, ndim, last_level_first=False)
    return tuple(bands)


def _checked_gain(gain: Any) -> float:
    if not isinstance(gain, numbers.Real):
        raise TypeError(f"gain must be a real number, got {gain!r}")
    if gain == 0 or not math.isfinite(gain):
        raise ValueError(f"gain must be finite and not 0, so that it can be undone; got {gain}")
    return float(gain)
