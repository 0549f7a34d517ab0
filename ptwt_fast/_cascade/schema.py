"""A cascade as operator arguments, and back.

Operators are also called by saved programs, with tensors that no public function has seen. So
reading their arguments checks everything on which the kernels' addresses depend.
"""

from collections.abc import Sequence
from typing import Final

from torch import Tensor

from .._arguments.limits import MAX_AXES, MAX_LEVELS, MAX_STATIONARY_LEVELS, MAX_TAPS
from .._arguments.modes import ANTIREFLECT, PERIODIZATION, PERIODIZATION_ZERO, REFLECT, ZERO
from .._runtime.dtypes import DTYPES, accumulation_dtype
from .._runtime.plans import Tensors
from .cascade import Cascade, band_length

# ``taps`` joins those of all axes. An axis with filter length 0 reads the next tap tensor instead.
CASCADE: Final = "int[] axes, int[] modes, int[] filter_lengths, float[] taps, int levels"
_EVEN_LENGTHS: Final = range(2, MAX_TAPS + 1, 2)


def write_cascade(cascade: Cascade) -> tuple[list[int], list[int], list[int], list[float], int]:
    filter_lengths = [len(taps) // 2 for taps in cascade.taps]
    joined = [tap for taps in cascade.taps for tap in taps]
    return list(cascade.axes), list(cascade.modes), filter_lengths, joined, cascade.levels


def read_signal_shape(bands: Tensors, lengths: list[int], axes: list[int]) -> tuple[int, ...]:
    if not bands or len(lengths) != len(axes):
        raise ValueError(f"{len(bands)} bands and {lengths=} do not describe a signal with {axes=}")
    shape = enumerate(bands[0].shape)
    return tuple(lengths[axes.index(axis)] if axis in axes else size for axis, size in shape)


def read_cascade(
    data: Tensor,
    signal_shape: Sequence[int],
    tap_tensors: Tensors,
    axes: list[int],
    modes: list[int],
    filter_lengths: list[int],
    taps: list[float],
    levels: int,
    may_be_odd: bool = False,
) -> Cascade:
    if len(taps) != 2 * sum(filter_lengths) or len(tap_tensors) != filter_lengths.count(0):
        raise ValueError(
            f"filter_lengths {filter_lengths} do not describe {len(taps)} taps and "
            f"{len(tap_tensors)} tap tensors"
        )
    for tensor in tap_tensors:
        if tensor.dtype != accumulation_dtype(data.dtype) or tensor.device != data.device:
            raise ValueError(
                f"tap tensors must be {accumulation_dtype(data.dtype)} on {data.device}, "
                f"got {tensor.dtype} on {tensor.device}"
            )

    tensor_lengths = [_filter_length(tensor.shape, signal_shape, axes) for tensor in tap_tensors]
    lengths, taps_per_axis, start = [], [], 0
    for length in filter_lengths:
        lengths.append(length or tensor_lengths.pop(0))
        taps_per_axis.append(tuple(taps[start : start + 2 * length]))
        start += 2 * length
    cascade = Cascade(tuple(axes), tuple(modes), tuple(lengths), tuple(taps_per_axis), levels)
    _check(cascade, data, signal_shape, may_be_odd)
    return cascade


def read_axis_level(signal: Tensor, taps_shape: Sequence[int], axis: int, mode: int) -> Cascade:
    filter_length = _filter_length(taps_shape, signal.shape, [axis])
    cascade = Cascade((axis,), (mode,), (filter_length,), ((),), 1)
    _check(cascade, signal, signal.shape)
    return cascade


def read_stationary(cascade: Cascade, start_level: int) -> Cascade:
    """Makes a stationary cascade of one that ``read_cascade`` has read as a decimated one."""
    if not (
        0 <= start_level <= MAX_STATIONARY_LEVELS - cascade.levels
        and all(mode in (ZERO, PERIODIZATION) for mode in cascade.modes)
    ):
        raise ValueError(
            f"{start_level=}, levels={cascade.levels} and modes={cascade.modes} are not a "
            "stationary cascade"
        )
    return cascade._replace(start_level=start_level)


def check_bands(bands: Tensors, data: Tensor, shapes: list[tuple[int, ...]]) -> None:
    found = [tuple(band.shape) for band in bands]
    if found != shapes:
        raise ValueError(f"bands must have the shapes {shapes}, got {found}")
    for band in bands:
        if band.dtype != data.dtype or band.device != data.device:
            raise ValueError(
                f"bands must be {data.dtype} on {data.device}, got {band.dtype} on {band.device}"
            )


def _filter_length(taps_shape: Sequence[int], signal_shape: Sequence[int], axes: list[int]) -> int:
    batch = [size for axis, size in enumerate(signal_shape) if axis not in axes]
    if (
        len(taps_shape) != len(batch) + 2
        or taps_shape[-2] != 2
        or any(size not in (1, full) for size, full in zip(taps_shape, batch, strict=False))
    ):
        raise ValueError(
            f"a tap tensor must have the shape (*batch, 2, F) with batch = {batch} or ones, "
            f"got {tuple(taps_shape)}"
        )
    return int(taps_shape[-1])


def _check(
    cascade: Cascade, data: Tensor, signal_shape: Sequence[int], may_be_odd: bool = False
) -> None:
    axes, modes, filter_lengths, _, levels = cascade[:5]
    if data.dtype not in DTYPES:
        raise TypeError(f"the data's dtype must be one of {DTYPES}, got {data.dtype}")
    if not (
        1 <= levels <= MAX_LEVELS
        and 1 <= len(axes) == len(set(axes)) == len(modes) == len(filter_lengths) <= MAX_AXES
        and all(0 <= axis < len(signal_shape) for axis in axes)
        and all(ZERO <= mode <= PERIODIZATION_ZERO for mode in modes)
        # A filter of odd length is the product of two others, and so almost twice as long.
        and all(
            2 <= length < 2 * MAX_TAPS if may_be_odd and length % 2 else length in _EVEN_LENGTHS
            for length in filter_lengths
        )
    ):
        raise ValueError(
            f"{axes=}, {modes=}, {filter_lengths=} and {levels=} are not a cascade of a signal "
            f"with {len(signal_shape)} axes"
        )
    check_lengths(cascade, signal_shape)


def check_lengths(cascade: Cascade, signal_shape: Sequence[int]) -> None:
    """Every level must have enough samples for its mode to extend."""
    for axis, mode, filter_length in zip(
        cascade.axes, cascade.modes, cascade.filter_lengths, strict=True
    ):
        length = signal_shape[axis]
        if length < 1:
            raise ValueError(
                f"data must not be empty along a transformed axis, got shape "
                f"{tuple(signal_shape)} and axis {axis}"
            )
        if mode in (REFLECT, ANTIREFLECT):
            for level in range(1, cascade.levels + 1):
                if length < 2:
                    raise ValueError(
                        f"mode 'reflect' or 'antireflect' needs at least 2 samples, but data of "
                        f"shape {tuple(signal_shape)} has 1 along axis {axis} at level {level}"
                    )
                length = band_length(length, filter_length, mode)
