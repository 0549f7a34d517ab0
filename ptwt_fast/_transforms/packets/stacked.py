"""Wavelet packets as one array, and their inverse."""

from collections.abc import Sequence

from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.default_axis import DEFAULT_AXIS, check_default_axis, is_table
from ..._arguments.integers import axes_tuple, checked_level, has_entries, integer, shape_sizes
from ..._arguments.modes import Modes
from ..._arguments.operands import operand, run_on
from ..._arguments.wavelets import Wavelets
from ..._cascade.decimated import tap_tensors_of
from ..._cascade.description import recall
from ..._runtime.routing import chosen_backend
from . import arguments
from .maps import PacketsDown, PacketsUp


def wpdec(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    level: int | None = 1,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    order: str = "natural",
    band_axis: int | None = None,
) -> Array:
    """All wavelet packets of one level, stacked in one array.

    Every level splits every band along all ``axes``, so d axes give 2^(d * level) bands. They lie
    along ``band_axis`` of the result, by default just before the first transformed axis. Level 1
    is the stacked ``dwtn``: images (B, C, H, W) give (B, C, 4, h, w), or (B, 4, C, h, w) with
    ``band_axis=1``. ``level=None`` means ``dwtn_max_level``.

    In ``"natural"`` order the bands follow their paths, made of the keys of ``dwtn``. In ``"freq"``
    order they rise in frequency, and the band axis unflattens to 2^level bands for each of
    ``axes``. The wavelet and the mode may be given per axis.

    ``axes`` defaults to the last axis. It is required if that has at most 4 values in a batch, and
    for a DataFrame that is no time series, since the bands could not tell ``wprec`` which axis was
    taken.
    """
    signal = operand("data", data, wavelet)
    if axes is DEFAULT_AXIS:
        if is_table(data):
            raise ValueError(
                f"axes must be given for a {type(data).__name__}: pass axes=0 if each column is a "
                "signal, or axes=1 if each row is one, here and to wprec"
            )
        check_default_axis(axes, signal.shape)
        axes = -1
    packets = recall(
        arguments.analysis,
        wavelet,
        mode,
        axes_tuple(axes),
        signal.shape,
        checked_level(level),
        arguments.checked_order(order),
        None if band_axis is None else integer("band_axis", band_axis),
        signal.dtype.itemsize,
        not isinstance(signal, Tensor) or signal.is_cpu,
    )
    cascade = packets.cascade
    if cascade.levels == 0:
        stack = arrays.to_tensor("data", data).unsqueeze(packets.band_axis)
        return arrays.like(data, [stack.clone()])[0]
    taps = () if all(cascade.taps) else tap_tensors_of(wavelet, cascade, signal, analysis=True)
    return run_on(data, PacketsDown(packets, signal.shape, chosen_backend()), [signal], taps)[0]


def wprec(
    bands: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    axes: int | Sequence[int] | None = -1,
    *,
    order: str = "natural",
    band_axis: int | None = None,
    shape: int | Sequence[int] | None = None,
    level: int | None = None,
) -> Array:
    """The inverse of ``wpdec``, with the same arguments.

    The number of bands gives the level, and must agree with ``level`` if that is given. ``axes``
    are those of the signal, and ``shape`` has its sizes along them. Without it, the result is the
    longest signal that has such bands, up to 2^level - 1 samples longer than the original, with
    which it begins. Periodization beyond level 1 requires ``shape``, unless the wavelet has 2 taps.
    """
    stacked = operand("bands", bands, wavelet)
    packets, signal_shape = recall(
        arguments.synthesis,
        wavelet,
        mode,
        axes_tuple(axes),
        stacked.shape,
        shape_sizes(shape if shape is None or has_entries(shape) else (shape,)),
        checked_level(level),
        arguments.checked_order(order),
        None if band_axis is None else integer("band_axis", band_axis),
    )
    cascade = packets.cascade
    if cascade.levels == 0:
        only_band = arrays.to_tensor("bands", bands).squeeze(packets.band_axis)
        return arrays.like(bands, [only_band.clone()])[0]
    taps: Sequence[Tensor] = ()
    if not all(cascade.taps):
        # In torch 2.9, select() spoils the description of a DTensor that it is given.
        one_band = stacked.narrow(packets.band_axis, 0, 1).squeeze(packets.band_axis)
        taps = tap_tensors_of(wavelet, cascade, one_band, analysis=False)
    return run_on(bands, PacketsUp(packets, signal_shape, chosen_backend()), [stacked], taps)[0]
