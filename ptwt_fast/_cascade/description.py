"""The cascade that a call asks for, checked against the shapes that it is given."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import pywt
import torch

from .._arguments.integers import Axes, checked_level, max_level, resolve_axes
from .._arguments.limits import MAX_LEVELS
from .._arguments.modes import CODES, Modes, is_periodized, mode_code, synthesis_mode
from .._arguments.per_axis import per_axis
from .._arguments.verdicts import check_fixed_aligned
from .._arguments.warn import warn
from .._arguments.wavelets import AnyBank, FilterBank, Wavelets, taps_of
from .._runtime.torch_private import is_jit_tracing
from .cascade import Cascade, band_shapes
from .schema import check_lengths

Shape = tuple[int, ...]
Description = TypeVar("Description")


class Analysis(NamedTuple):
    cascade: Cascade  # may have 0 levels
    too_deep: bool  # whether the extension touches every coefficient of the last level


class Synthesis(NamedTuple):
    cascade: Cascade  # may have 0 levels
    signal_shape: Shape
    band_shapes: Sequence[Shape]
    trim: bool  # whether the approximation must be cut to its entry of band_shapes


def recall(
    function: Callable[..., Description], wavelet: Wavelets, mode: Modes, *arguments: Any
) -> Description:
    """``function(wavelet, mode, *arguments)``, from a cache, as checks cost as much as a launch.

    Answers are kept only if the arguments are immutable and cause no warning. A description does
    not read the taps of a FilterBank, so all banks of one length share their answers.
    """
    if (
        not torch.compiler.is_compiling()
        and (type(wavelet) is str or type(wavelet) in (pywt.Wavelet, FilterBank))
        and (mode in CODES if type(mode) is str else _are_codes(mode))
        and not is_jit_tracing()
    ):
        key = AnyBank(taps_of(wavelet).filter_length) if type(wavelet) is FilterBank else wavelet
        try:
            return _recall(function, key, mode, *arguments)  # type: ignore[no-any-return]
        except TypeError:
            pass  # Symbolic sizes cannot be hashed.
    return function(wavelet, mode, *arguments)


def are_fixed(wavelet: Wavelets, mode: Modes) -> bool:
    """Whether these arguments cannot be changed and cause no warning, as ``run_again`` needs."""
    return type(wavelet) in (str, pywt.Wavelet) and type(mode) is str and mode in CODES


def fixed_arguments(
    function: Hashable, wavelet: Wavelets, mode: Modes, *others: Hashable
) -> Hashable:
    """The arguments for ``run_again``, or None if they could change unnoticed."""
    return (function, wavelet, mode, *others) if are_fixed(wavelet, mode) else None


def _are_codes(modes: Any) -> bool:
    """A job passes the modes of its cascade, which are a tuple of integers."""
    return type(modes) is tuple and all([type(mode) is int for mode in modes])


@functools.lru_cache(maxsize=1024)
def _recall(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


def cascade_of(
    wavelet: Wavelets,
    mode: Modes,
    axes: Axes | None,
    shape: Shape,
    level: Any,
    *,
    spared: int | None = None,
) -> Cascade:
    """The cascade of an analysis, for a function that needs to know it before running it.

    With ``spared``, the default level is so much less than the deepest, but at least 1, so that
    there are details to work on. A level that is too deep is left to ``warn_if_too_deep``.
    """
    cascade = recall(analysis, wavelet, mode, axes, shape, checked_level(level)).cascade
    if level is None and spared is not None and (spared or cascade.levels == 0):
        levels = max(cascade.levels - spared, 1)
        return recall(analysis, wavelet, cascade.modes, cascade.axes, shape, levels).cascade
    return cascade


def is_too_deep(cascade: Cascade, shape: Sequence[int]) -> bool:
    """Whether the extension touches every coefficient of the last level.

    Compiled code is told no: it gives no warning, and asking would tie it to the sizes.
    """
    if torch.compiler.is_compiling():
        return False
    lengths = [shape[axis] for axis in cascade.axes]
    return cascade.levels > min(map(max_level, lengths, cascade.filter_lengths))


def warn_if_too_deep(cascade: Cascade, shape: Sequence[int], level: Any) -> None:
    """Warns if the user has asked for too deep a ``level``. The default, None, never is.

    Call this after the checks of the level and the axes: a warning that is turned into an error
    would hide their refusal.
    """
    if level is not None and is_too_deep(cascade, shape):
        warn_too_deep(cascade, shape)


def warn_too_deep(cascade: Cascade, shape: Sequence[int]) -> None:
    # The message begins with PyWavelets' words, by which callers filter the warning. It leaves out
    # the batch, which is not the user's own if the call runs in pieces.
    lengths = " x ".join([str(shape[axis]) for axis in cascade.axes])
    warn(
        f"Level value of {cascade.levels} is too high: all coefficients will experience boundary "
        f"effects. Along the transformed axes, the size of the data is {lengths}.",
        UserWarning,
    )


def analysis(
    wavelet: Wavelets, mode: Modes, axes: Axes | None, shape: Shape, level: int | None
) -> Analysis:
    axes = resolve_axes(axes, shape)
    taps = [taps_of(entry) for entry in per_axis("wavelet", wavelet, len(axes))]
    modes = tuple([mode_code(entry) for entry in per_axis("mode", mode, len(axes))])
    filter_lengths = tuple([entry.filter_length for entry in taps])

    too_deep = False
    # Compiled code gives no warning, and should not be tied to the sizes that would cause none.
    if level is None or not torch.compiler.is_compiling():
        deepest = min(map(max_level, [shape[axis] for axis in axes], filter_lengths))
        level = deepest if level is None else level
        too_deep = level > deepest

    cascade = Cascade(axes, modes, filter_lengths, tuple([entry.analysis for entry in taps]), level)
    check_lengths(cascade, shape)
    return Analysis(cascade, too_deep)


def synthesis(
    wavelet: Wavelets,
    mode: Modes,
    axes: Axes,
    shapes: tuple[Shape | None, ...],
    sizes: Shape | None,
    may_trim: bool,
    name: str,
) -> Synthesis:
    """The cascade that inverts these bands, and the shape of their signal.

    ``shapes`` are those of the flat list of bands, with None for an absent band. At least one is
    present.

    ``sizes`` are those wanted along the axes, and ``name`` is what the caller calls the bands.
    """
    finest = max([index for index, shape in enumerate(shapes) if shape is not None])
    signal_shape = list(shapes[finest] or ())
    axes = resolve_axes(axes, signal_shape)
    details_per_level = 2 ** len(axes) - 1
    levels = (len(shapes) - 1) // details_per_level
    if levels > MAX_LEVELS:
        raise ValueError(f"{name} must have at most {MAX_LEVELS} levels, got {levels}")

    wavelets = per_axis("wavelet", wavelet, len(axes))
    taps = [taps_of(entry) for entry in wavelets]
    check_fixed_aligned(wavelets)
    modes = tuple([synthesis_mode(mode_code(entry)) for entry in per_axis("mode", mode, len(axes))])
    filter_lengths = tuple([entry.filter_length for entry in taps])
    cascade = Cascade(axes, modes, filter_lengths, tuple([e.synthesis for e in taps]), levels)

    # An approximation may be one too long, but only the details of its level can show that.
    may_trim = may_trim and any(shape is not None for shape in shapes[1 : 1 + details_per_level])

    # The finest band fixes the signal, and the signal fixes every other band.
    finest_level = levels - max(finest - 1, 0) // details_per_level
    for i, axis in enumerate(axes):
        signal_shape[axis] = _longest_signal(signal_shape[axis], cascade, i, finest_level, name)
    expected = band_shapes(signal_shape, cascade)
    misfit = _first_misfit(shapes, expected, axes, may_trim)
    if misfit is not None:
        raise ValueError(
            f"{name} must be the bands of one signal: beside a band of shape "
            f"{tuple(shapes[finest] or ())} at level {finest_level}, {misfit}"
        )

    if sizes is not None:
        longest = tuple([signal_shape[axis] for axis in axes])
        if len(sizes) != len(axes):
            raise ValueError(f"shape must have one size per transformed axis, {axes}, got {sizes}")
        for axis, size in zip(axes, sizes, strict=True):
            signal_shape[axis] = size
        expected = band_shapes(signal_shape, cascade)
        if any(size < 1 for size in sizes) or _first_misfit(shapes, expected, axes, may_trim):
            raise ValueError(
                f"length or shape must be that of a signal with these bands, which is {longest} "
                f"or, along an axis of odd size, one less; got {sizes}"
            )
    trim = shapes[0] is not None and tuple(shapes[0]) != expected[0]
    return Synthesis(cascade, tuple(signal_shape), expected, trim)


def _longest_signal(length: int, cascade: Cascade, i: int, levels: int, name: str) -> int:
    """The samples along the cascade's axis number ``i`` that give ``length`` after ``levels``."""
    overlap = 0 if is_periodized(cascade.modes[i]) else cascade.filter_lengths[i] - 2
    for _ in range(levels):
        if 2 * length <= overlap:
            raise ValueError(
                f"{name} must have at least {overlap // 2 + 1} coefficients along axis "
                f"{cascade.axes[i]} for this wavelet and mode, got {length}"
            )
        length = 2 * length - overlap
    return length


def _first_misfit(
    shapes: Sequence[Shape | None], expected: Sequence[Shape], axes: Axes, may_trim: bool
) -> str | None:
    details_per_level = 2 ** len(axes) - 1
    for index, (shape, wanted) in enumerate(zip(shapes, expected, strict=True)):
        if shape is None or tuple(shape) == wanted:
            continue
        if index > 0:
            level = (len(shapes) - 1 - index) // details_per_level + 1
            return f"the details of level {level} need the shape {wanted}, got {tuple(shape)}"
        # An approximation that came out of a synthesis may be one too long.
        if not (
            may_trim
            and len(shape) == len(wanted)
            and all(
                size == wanted[axis] or (axis in axes and size == wanted[axis] + 1)
                for axis, size in enumerate(shape)
            )
        ):
            return f"the approximation needs the shape {wanted}, got {tuple(shape)}"
    return None
