"""The stationary transform in any mode, aligned or stacked, on the flat list of bands."""

import operator
from collections.abc import Sequence
from typing import Any

import torch

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.integers import Axes, integer
from ..._arguments.modes import Modes
from ..._arguments.operands import operand, run_on
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import Wavelets, taps_of
from ..._cascade import description, stationary
from ..._cascade.cascade import Cascade
from ..._cascade.containers import spell
from ..._ops.map import Map
from ..._runtime.plans import Tensors
from ..._runtime.routing import chosen_backend
from .delays import delays
from .extension import Margins, check_room, extensions, margins_for, mode_codes, with_margins
from .maps import SelectionMap
from .selection import ALL, TRIMMED, UNSTACKED, Selection, signal_shape_of
from .succession import in_succession


def analyse(
    data: Array,
    wavelet: Wavelets,
    levels: int,
    axes: Axes,
    mode: Modes = "periodic",
    *,
    start_level: int = 0,
    norm: bool = True,
    causal: bool = False,
    align: bool = False,
    band_axis: int | None = None,
) -> list[Array]:
    """The flat list of bands, or with ``band_axis`` a list of the one array that holds them.

    A ``start_level`` or ``causal`` goes with neither another mode nor ``align``.
    """
    if isinstance(mode, str) and mode == "periodic" and not align and band_axis is None:
        options: dict[str, Any] = {"start_level": start_level, "norm": norm, "causal": causal}
        return stationary.decompose(data, wavelet, levels, axes, **options)
    signal = operand("data", data, wavelet)
    at = resolve_band_axis(band_axis, signal.ndim + 1)
    cascade, taps = stationary.analysis(wavelet, signal, levels, axes, start_level, norm, causal)
    margins, selection = crops_for(wavelet, mode, cascade, signal.shape, align)
    if levels == 0:
        whole = arrays.untransformed(data, signal)
        return [whole if at == UNSTACKED else arrays.stack([whole], at)]
    return select(data, signal, margins, cascade, selection._replace(band_axis=at), taps)


def untrimmed(
    data: Array, wavelet: Wavelets, levels: int, axes: Axes, start_level: int, norm: bool
) -> list[list[Array]]:
    """All bands of each level, its approximation included, coarsest first."""
    signal = operand("data", data, wavelet)
    cascade, taps = stationary.analysis(wavelet, signal, levels, axes, start_level, norm, False)
    last, *others = select(data, signal, (), cascade, Selection(ALL), taps)
    count = (1 << len(axes)) - 1
    lows = [last, *others[levels * count :]]
    return [[low, *others[i * count : (i + 1) * count]] for i, low in enumerate(lows)]


def select(
    original: Array,
    signal: Array,
    all_margins: Sequence[Margins],
    cascade: Cascade,
    selection: Selection,
    taps: Tensors = (),
) -> list[Array]:
    """Some bands of an operand with margins, as the kind of array that ``original`` is."""
    if taps:
        signal, all_margins = with_margins(signal, all_margins), ()
    maps = maps_of(signal, all_margins, cascade, selection)
    return run_on(original, in_succession(maps), [signal], taps)


def maps_of(
    signal: Array, all_margins: Sequence[Margins], cascade: Cascade, selection: Selection
) -> list[Map]:
    choice = chosen_backend()
    maps, shape = extensions(signal.shape, all_margins, choice)
    if maps:
        check_room(signal, shape)
    return [*maps, SelectionMap(True, cascade, selection, shape, choice)]


def merge(
    original: Array, held: list[Array], cascade: Cascade, selection: Selection, taps: Tensors = ()
) -> Array:
    """The transpose of ``select``."""
    shape = signal_shape_of(held[0].shape, cascade.axes, selection)
    map_ = SelectionMap(False, cascade, selection, shape, chosen_backend())
    return run_on(original, map_, held, taps)[0]


def synthesise(
    coeffs: Any,
    wavelet: Wavelets,
    axes: Axes,
    *,
    norm: bool = True,
    causal: bool = False,
    align: bool = False,
    band_axis: int | None = None,
) -> Array:
    """The inverse of ``analyse`` for a signal that wraps, or with ``causal``.

    ``coeffs`` is the flat list, in which None stands for zeros, or with ``band_axis`` one array.
    """
    if not align and band_axis is None:
        return stationary.reconstruct(coeffs, wavelet, axes, norm=norm, causal=causal)
    original, held, band, levels, at = operands_of(coeffs, wavelet, len(axes), band_axis)
    cascade, taps = stationary.synthesis(wavelet, band, levels, axes, norm, causal)
    if levels == 0:
        return arrays.untransformed(original if at == UNSTACKED else band, band)
    _, selection = crops_for(wavelet, "periodic", cascade, band.shape, align)
    return merge(original, held, cascade, selection._replace(band_axis=at), taps)


def operands_of(
    coeffs: Any, wavelet: Wavelets, axis_count: int, band_axis: int | None
) -> tuple[Array, list[Array], Array, int, int]:
    """One of the caller's arrays, all operands, one band, the levels and the axis of the stack."""
    per_level = (1 << axis_count) - 1
    if band_axis is None:
        original, held = stationary.band_operands(coeffs, wavelet)
        return original, held, held[0], (len(held) - 1) // per_level, UNSTACKED
    stack = operand("coeffs", checked_stack(coeffs), wavelet)
    at = resolve_band_axis(band_axis, stack.ndim)
    # The count fixes the levels, so a tracer has to take it as a constant.
    count = operator.index(stack.shape[at])
    if count < 1 or (count - 1) % per_level:
        raise ValueError(
            f"coeffs must have 1 + {per_level} * levels bands along band_axis {band_axis}, got the "
            f"shape {tuple(stack.shape)}"
        )
    band = (
        stack.select(at, 0)
        if isinstance(stack, torch.Tensor)
        else stack[(slice(None),) * at + (0,)]
    )
    return coeffs, [stack], band, (count - 1) // per_level, at


def checked_stack(coeffs: Any) -> Array:
    if not hasattr(coeffs, "shape"):
        raise ValueError(f"with band_axis, coeffs must be one array, got {spell(coeffs)}")
    return coeffs


def resolve_band_axis(band_axis: int | None, ndim: int) -> int:
    """The axis of a stack that has ``ndim`` axes, counted from the front."""
    if band_axis is None:
        return UNSTACKED
    at = integer("band_axis", band_axis)
    if not -ndim <= at < ndim:
        raise ValueError(
            f"band_axis must be one of the {ndim} axes of the stacked bands, got {band_axis}"
        )
    return at % ndim


def crops_for(
    wavelet: Wavelets, mode: Modes, cascade: Cascade, shape: Sequence[int], align: bool
) -> tuple[Sequence[Margins], Selection]:
    """The margins that a signal needs, and the crops that give its bands its own shape again."""
    axes, codes = cascade.axes, mode_codes(mode, len(cascade.axes))
    lengths = tuple([shape[axis] for axis in axes])
    if align and not all(cascade.taps):
        return _crops(wavelet, codes, axes, lengths, cascade.levels, align)
    return description.recall(_crops, wavelet, codes, axes, lengths, cascade.levels, align)


def _crops(
    wavelet: Wavelets,
    codes: Sequence[int],
    axes: Axes,
    lengths: Sequence[int],
    levels: int,
    align: bool,
) -> tuple[Sequence[Margins], Selection]:
    # These are the level and the number of each band, in the order of the flat list.
    bands = [(levels, 0)]
    bands += [(j, number) for j in range(levels, 0, -1) for number in range(1, 1 << len(axes))]
    all_margins, firsts = [], []
    for i, entry in enumerate(per_axis("wavelet", wavelet, len(axes))):
        lags = ((0, 0), *(delays(entry, levels) if align else [(0, 0)] * levels))
        shifts = [lags[j][number >> (len(axes) - 1 - i) & 1] for j, number in bands]
        # A coefficient of level j reads (2^j - 1) * (F / 2 - 1) earlier samples, and
        # (2^j - 1) * F / 2 later ones.
        half, pairs = taps_of(entry).filter_length // 2, list(zip(bands, shifts, strict=True))
        before = max([0, *[((1 << j) - 1) * (half - 1) - shift for (j, _), shift in pairs]])
        after = max([0, *[((1 << j) - 1) * half + shift for (j, _), shift in pairs]])
        all_margins.append(margins_for(axes[i], codes[i], lengths[i], before, after))
        firsts.append([all_margins[i].before + shift for shift in shifts])
    return tuple(all_margins), cropping(all_margins, list(zip(*firsts, strict=True)))


def cropping(
    all_margins: Sequence[Margins], firsts: Sequence[Sequence[int]], kept: int = TRIMMED
) -> Selection:
    """The selection that drops the margins, and begins each band at its ``firsts``."""
    dropped = tuple([each.before + each.after for each in all_margins])
    if not any(dropped) and not any([any(each) for each in firsts]):
        return Selection(kept)
    return Selection(kept, dropped, tuple([tuple(each) for each in firsts]))
