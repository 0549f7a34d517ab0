"""The dual-tree complex wavelet transform, and its inverse."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.default_axis import DEFAULT_AXIS, check_default_axis
from ..._arguments.integers import (
    Axes,
    axes_tuple,
    checked_level,
    has_entries,
    max_level,
    resolve_axes,
    shape_sizes,
)
from ..._cascade.containers import spell
from ..._ops.dispatch import run_again
from ..._runtime.dtypes import widened
from ..._runtime.torch_private import is_watched
from . import levels
from .filters import DEFAULT_FIRST, DEFAULT_QSHIFT, First, Qshift, filters_for
from .maps import TreeDown, TreeUp
from .tree import MAX_RANK, Shape


def dtcwt(
    data: Array,
    level: int | None = None,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    first: First = DEFAULT_FIRST,
    qshift: Qshift = DEFAULT_QSHIFT,
) -> list[Array]:
    """The dual-tree complex wavelet transform of real data, along one to three axes.

    Returns ``[low, high_n, ..., high_1]``. ``high_j`` is complex, and has ceil(size / 2^j) values
    along each of ``axes``. Two axes give it 6 orientations and three give it 28, on a new axis
    before the first transformed one. ``low`` is real, and twice as long as ``high_n``. Half types
    give float32 and complex64.

    Args:
        data: Real data of any size. It is extended by half-sample symmetry.
        level: The number of levels. None means the deepest at which the Q-shift filter is no longer
            than the data, and at least 1.
        axes: The transformed axes. They default to the last, but are required if that has at most
            4 values in a batch.
        first: The filters of the first level: ``"near_sym_a"``, ``"near_sym_b"``, ``"legall"``,
            ``"antonini"``, or the low-pass filters of analysis and of synthesis. Those are
            symmetric, have odd lengths, and sum to 1.
        qshift: The filters of later levels: ``"quarter10"``, ``"quarter14"``, ``"quarter16"``,
            ``"quarter18"``, ``"quarter32"``, ``"qshift_06"``, or the orthonormal low-pass filter
            of tree a. Filters that are tensors lie on the data's device, and may need gradients.
    """
    arguments: Any = TreeDown, level, axes, axes is DEFAULT_AXIS, first, qshift
    is_fixed = _are_fixed(axes, first, qshift) and (level is None or type(level) is int)
    if is_fixed and (bands := run_again(arguments, (data,))):
        return [bands[0], *map(torch.view_as_complex, bands[1:])]
    signal = arrays.to_tensor("data", data)
    if signal.is_complex():
        raise TypeError(
            f"data must be real, got {signal.dtype}: transform its real and imaginary parts, "
            "stacked on a batch axis"
        )
    if axes is DEFAULT_AXIS:
        check_default_axis(axes, signal.shape)
        axes = -1
    chosen = tree_axes(axes_tuple(axes), signal.shape)
    rank, count = len(chosen), checked_level(level)
    moved = _to_end(widened(signal), chosen)
    filters = filters_for(first, qshift, moved, moved.ndim - rank, True)
    if count is None:
        count = max(1, min([max_level(size, filters.lengths[2]) for size in moved.shape[-rank:]]))
    if count == 0:
        return [arrays.untransformed(data, widened(signal))]

    is_repeatable = is_fixed and moved is data
    low, *highs = levels.decompose(
        moved, rank, (True,) * count, filters, True, arguments if is_repeatable else None
    )
    places = _high_axes(chosen)
    bands = [_from_end(torch.view_as_complex(high), places) for high in highs]
    return arrays.like(data, [_from_end(low, chosen), *bands])


def idtcwt(
    coeffs: Sequence[Array | None],
    axes: int | Sequence[int] | None = -1,
    *,
    first: First = DEFAULT_FIRST,
    qshift: Qshift = DEFAULT_QSHIFT,
    shape: int | Sequence[int] | None = None,
) -> Array:
    """The inverse of ``dtcwt``, with the same arguments. A band that is None is read as zeros.

    ``axes`` are those of the signal, and ``shape`` has its sizes along them. Without ``shape``, an
    odd size comes back one longer. It is required if the finest band is None, since signals of
    several sizes have the other bands, each in another position.
    """
    arguments: Any = TreeUp, axes, shape, first, qshift
    plain = _plain_bands(coeffs)
    is_fixed = plain and _are_fixed(axes, first, qshift) and (shape is None or _are_ints(shape))
    if is_fixed and (signals := run_again(arguments, plain)):
        return signals[0]
    original, given = _read_bands(coeffs)
    named = axes_tuple(axes)
    chosen = tree_axes(named, _signal_like(given, named))
    rank, places = len(chosen), _high_axes(chosen)
    sizes = shape_sizes(shape if shape is None or has_entries(shape) else (shape,))
    if sizes is not None and len(sizes) != rank:
        raise ValueError(f"shape must have one size for each of the {rank} axes, got {sizes}")

    bands = [None if given[0] is None else _to_end(given[0], chosen)]
    bands += [None if b is None else torch.view_as_real(_to_end(b, places)) for b in given[1:]]
    if len(bands) == 1:
        (only,) = [band for band in bands if band is not None]
        if sizes is not None and tuple(only.shape[-rank:]) != sizes:
            raise ValueError(f"coeffs of no levels and shape {tuple(only.shape)} lack {sizes=}")
        return arrays.untransformed(original, _from_end(only, chosen))
    if sizes is None and bands[-1] is None:
        raise ValueError(
            "shape must be given if the finest band of coeffs is None: the other bands do not tell "
            "the signal's size, nor where it begins"
        )
    signal_shape = levels.longest_signal(bands, rank)
    if sizes is not None:
        signal_shape = (*signal_shape[:-rank], *sizes)
    if wrong := levels.misfit(bands, signal_shape, rank):
        place, wanted = wrong
        wanted = _in_place(wanted[:-1], places) if place else _in_place(wanted, chosen)
        raise ValueError(
            f"coeffs[{place}] must have the shape {wanted}, got {arrays.shape_of(coeffs[place])}: "
            f"coeffs are [low, high_n, ..., high_1] of a signal of shape "
            f"{_in_place(signal_shape, chosen)} along axes {chosen}"
        )

    like = next(band for band in bands if band is not None)
    filters = filters_for(first, qshift, like, len(signal_shape) - rank, False)
    is_repeatable = is_fixed and bands[0] is coeffs[0] and chosen == _last_axes(like.ndim, rank)
    signal = levels.reconstruct(
        bands, signal_shape, rank, filters, arguments if is_repeatable else None
    )
    return arrays.like(original, [_from_end(signal, chosen)])[0]


def tree_axes(axes: Axes | None, shape: Sequence[int]) -> Axes:
    count = len(shape) if axes is None else len(axes)
    if not 1 <= count <= MAX_RANK:
        raise ValueError(
            f"axes must name 1 to {MAX_RANK} axes for the dual tree, got {axes} for an array of "
            f"shape {tuple(shape)}"
        )
    return resolve_axes(axes, shape)


def _are_fixed(axes: Any, first: Any, qshift: Any) -> bool:
    """Whether the arguments cannot change, so that they may stand for a call's operation."""
    return type(first) is str and type(qshift) is str and (axes is None or _are_ints(axes))


def _are_ints(value: Any) -> bool:
    entries = value if isinstance(value, tuple) else (value,)
    return all([type(each) is int or each is DEFAULT_AXIS for each in entries])


def _plain_bands(coeffs: Any) -> list[Tensor]:
    """The bands as the up map takes them if they need no more than a view, and else none."""
    if type(coeffs) not in (list, tuple) or len(coeffs) < 2 or is_watched():
        return []
    if not all([type(band) is Tensor for band in coeffs]):
        return []
    if not all([band.is_complex() and not band.is_conj() for band in coeffs[1:]]):
        return []
    return [coeffs[0], *map(torch.view_as_real, coeffs[1:])]


def _read_bands(coeffs: Any) -> tuple[Array, list[Tensor | None]]:
    """The first band as it came, and all as tensors of one precision, complex but for the first."""
    if not isinstance(coeffs, (list, tuple, torch.nn.ParameterList)):
        raise TypeError(f"coeffs must be the list [low, high_n, ..., high_1], got {spell(coeffs)}")
    checked_level(max(len(coeffs) - 1, 0))
    present = [band for band in coeffs if band is not None]
    if not present:
        raise ValueError("coeffs must hold at least one band that is not None")
    if any([isinstance(band, (list, tuple)) for band in present]):
        raise TypeError("coeffs must be one flat list of arrays, [low, high_n, ..., high_1]")
    tensors = [arrays.to_tensor("coeffs", band) for band in arrays.as_arrays("coeffs", present)]
    if coeffs[0] is not None and tensors[0].is_complex():
        raise TypeError(
            f"coeffs[0] is the low band and must be real, got {tensors[0].dtype}: the order is "
            "[low, high_n, ..., high_1]"
        )
    is_double = any([each.dtype in (torch.float64, torch.complex128) for each in tensors])
    real, whole = (torch.float64, torch.complex128) if is_double else (torch.float32, torch.cfloat)
    bands = [None if band is None else tensors.pop(0) for band in coeffs]
    highs = [None if band is None else band.to(whole).resolve_conj() for band in bands[1:]]
    return present[0], [None if bands[0] is None else bands[0].to(real), *highs]


def _signal_like(bands: Sequence[Tensor | None], axes: Axes | None) -> Shape:
    """A shape with the signal's number of axes, after checking that all bands agree on that."""
    ranks = []
    for place, band in enumerate(bands):
        if band is not None:
            is_oriented = place > 0 and (band.ndim > 1 if axes is None else len(axes) > 1)
            ranks.append(band.ndim - is_oriented)
    if min(ranks) != max(ranks):
        shapes = [None if band is None else tuple(band.shape) for band in bands]
        raise ValueError(
            f"coeffs of the shapes {shapes} are no dual tree along {axes=}. Pass the axes that "
            "dtcwt had: for more than one, the high bands have a further axis of orientations"
        )
    return tuple(next(band for band in bands if band is not None).shape[: ranks[0]])


def _high_axes(axes: Axes) -> Axes:
    """Where a high band has its orientations, if any, and the transformed axes."""
    return axes if len(axes) == 1 else (min(axes), *[axis + 1 for axis in axes])


def _last_axes(ndim: int, count: int) -> Axes:
    return tuple(range(ndim - count, ndim))


def _to_end(tensor: Tensor, axes: Axes) -> Tensor:
    last = _last_axes(tensor.ndim, len(axes))
    return tensor if axes == last else tensor.movedim(axes, last)


def _from_end(tensor: Tensor, axes: Axes) -> Tensor:
    last = _last_axes(tensor.ndim, len(axes))
    return tensor if axes == last else tensor.movedim(last, axes)


def _in_place(shape: Shape, axes: Axes) -> Shape:
    """The shape that ``_from_end`` makes of ``shape``."""
    return tuple(_from_end(torch.empty(()).expand([max(size, 0) for size in shape]), axes).shape)
