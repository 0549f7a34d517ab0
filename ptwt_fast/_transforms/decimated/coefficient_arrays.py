"""All bands of a multilevel transform in one array, flat or nested, and back."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.integers import Axes, axes_tuple, resolve_axes
from ..._cascade.containers import band_keys, check_levels, from_dict, parts, spell
from ..._cascade.placement import CONCATENATE, RAVEL, Join, Placement
from ..._ops.dispatch import run
from ..._runtime.routing import chosen_backend
from .joining import JoinPieces

Level = dict[str, Any]
Shape = tuple[int, ...]

# The keys of a level's details in each format. None stands for a dict of any keys.
_KEYS_OF_FORMAT: Final = {
    "wavedec": ("d",),
    "wavedec2": ("da", "ad", "dd"),
    "wavedecn": None,
    "swt": ("d",),
    "swt2": ("da", "ad", "dd"),
    "swtn": None,
}


def ravel_coeffs(
    coeffs: Sequence[Any], axes: int | Sequence[int] | None = None
) -> tuple[Array, list[Any], list[Any]]:
    """All bands in one 1-D array: ``(array, slices, shapes)``, which ``unravel_coeffs`` takes.

    ``coeffs`` comes from ``wavedec*``, or from ``swt*`` with ``trim_approx``. The approximation is
    first, then each level in the order of its sorted keys, so cV precedes cH. ``axes`` must be
    given if not all axes were transformed. Batch axes are flattened with the rest.
    """
    approximation, levels, _ = _checked_bands(coeffs, axes)
    end = math.prod(approximation.shape)
    bands = [approximation]
    slices: list[Any] = [slice(end)]
    shapes: list[Any] = [tuple(approximation.shape)]
    for level in levels:
        slices.append({})
        shapes.append({})
        for key in sorted(level):
            size = math.prod(level[key].shape)
            bands.append(level[key])
            slices[-1][key], shapes[-1][key] = slice(end, end + size), tuple(level[key].shape)
            end = end + size
    if isinstance(approximation, Tensor):
        return _joined(Join(RAVEL, 0, tuple(range(len(bands)))), bands), slices, shapes
    return arrays.concatenate([band.reshape(-1) for band in bands], 0), slices, shapes


def unravel_coeffs(
    arr: Array,
    coeff_slices: Sequence[Any],
    coeff_shapes: Sequence[Any],
    output_format: str = "wavedecn",
) -> list[Any]:
    """The inverse of ``ravel_coeffs``, in the container of the function named ``output_format``.

    The bands of an array are views of it. Those of a tensor are copies.
    """
    flat = arrays.as_array("arr", arr)
    if flat.ndim == 0:
        raise ValueError("arr must be a 1-D array, got a single number")
    places = _entries("coeff_slices", coeff_slices)
    shapes = _entries("coeff_shapes", coeff_shapes)
    if places.keys() != shapes.keys():
        raise ValueError(
            f"coeff_slices and coeff_shapes must list the same bands, got {list(places)} "
            f"and {list(shapes)}"
        )
    bands = {}
    for name, part in zip(places, parts(flat, list(places.values()), 0), strict=True):
        if math.prod(part.shape) != math.prod(shapes[name]):
            raise ValueError(
                f"arr must have a band of shape {shapes[name]} at {places[name]}, "
                f"got an array of shape {tuple(flat.shape)}"
            )
        bands[name] = part.reshape(shapes[name])
    return _in_format(bands, len(coeff_slices), output_format)


def coeffs_to_array(
    coeffs: Sequence[Any], padding: Any = 0, axes: int | Sequence[int] | None = None
) -> tuple[Array, list[Any]]:
    """All bands nested in one array: ``(array, slices)``, which ``array_to_coeffs`` takes.

    The approximation lies in the first corner. A band that is high-pass along an axis lies beyond
    the coarser levels along it. Gaps are filled with the number ``padding``; if that is None, there
    must be none. ``axes`` must be given if not all axes were transformed.
    """
    approximation, levels, chosen = _checked_bands(coeffs, axes)
    if not levels:
        alone = arrays.untransformed(approximation, approximation)
        return alone, [(slice(None),) * alone.ndim]

    # corners[n] is the shape of all that is coarser than levels[n].
    corners = [tuple(approximation.shape)]
    slices: list[Any] = [tuple([slice(size) for size in approximation.shape])]
    for level in levels:
        corner = corners[-1]
        slices.append({key: _place(key, band.shape, corner, chosen) for key, band in level.items()})
        corners.append(_grown(corner, level, chosen))

    bands = [approximation, *[band for level in levels for band in level.values()]]
    is_tight = sum([math.prod(band.shape) for band in bands]) == math.prod(corners[-1])
    if padding is None and not is_tight:
        raise ValueError(
            f"padding must be a number, since the bands do not fill an array of shape "
            f"{corners[-1]}; got None"
        )
    if isinstance(approximation, Tensor):
        nest = _Nest(approximation, chosen, 0 if padding is None else padding)
        for level, corner, outer in zip(levels, corners[:-1], corners[1:], strict=True):
            nest.add_level(level, corner, outer)
        return _joined(nest.placement, nest.pieces), slices

    array = arrays.namespace(approximation).empty(corners[-1], approximation.dtype)
    if not is_tight:
        array[...] = padding
    for place, band in zip(_entries("slices", slices).values(), bands, strict=True):
        array[place] = band
    return array, slices


def array_to_coeffs(
    arr: Array, coeff_slices: Sequence[Any], output_format: str = "wavedecn"
) -> list[Any]:
    """The inverse of ``coeffs_to_array``, in the container of the function named ``output_format``.

    The bands of an array are views of it. Those of a tensor are copies.
    """
    array = arrays.as_array("arr", arr)
    places = _entries("coeff_slices", coeff_slices)
    for place in places.values():
        if not _is_inside(place if isinstance(place, tuple) else (place,), array.shape):
            raise ValueError(
                f"arr must have a band at {place}, got an array of shape {tuple(array.shape)}"
            )
    bands = {name: array[place] for name, place in places.items()}
    return _in_format(bands, len(coeff_slices), output_format)


def _checked_bands(coeffs: Any, axes: Any) -> tuple[Array, list[Level], Axes]:
    """The approximation and the details in dicts, all of one dtype, and the transformed axes."""
    check_levels(coeffs)
    levels = [_as_dict(details) for details in coeffs[1:]]
    given = [coeffs[0], *[band for level in levels for band in level.values()]]
    for band in given:
        if not hasattr(band, "shape"):
            raise ValueError(f"the bands in coeffs must be arrays, got {spell(band)}")
    bands = iter(_of_one_dtype(arrays.as_arrays("coeffs", given)))
    approximation = next(bands)
    levels = [{key: next(bands) for key in level} for level in levels]

    keys = [key for level in levels for key in level]
    if not keys:
        return approximation, levels, ()
    chosen = resolve_axes(axes_tuple(axes), approximation.shape)
    if len(chosen) != len(keys[0]):
        raise ValueError(
            f"axes must name the {len(keys[0])} transformed axes of bands of shape "
            f"{tuple(approximation.shape)}, got {axes}"
        )
    for level in levels:
        from_dict(level, band_keys(len(chosen))[1:])
    return approximation, levels, chosen


def _as_dict(details: Any) -> Level:
    if isinstance(details, Mapping):
        return dict(details)
    if not isinstance(details, (tuple, list)):
        return {"d": details}
    if len(details) != 3:
        raise ValueError(
            f"the details in coeffs must be arrays, triples or dicts, got {spell(details)}"
        )
    return {"ad": details[1], "da": details[0], "dd": details[2]}


def _of_one_dtype(bands: list[Array]) -> list[Array]:
    dtype = bands[0].dtype
    if all([band.dtype == dtype for band in bands]):
        return bands
    if isinstance(bands[0], Tensor):
        for band in bands:
            dtype = torch.promote_types(dtype, band.dtype)
        return [band.to(dtype) for band in bands]
    # PyWavelets takes the approximation's dtype, even if that drops fractions or imaginary parts.
    if not all(np.can_cast(band.dtype, dtype, "same_kind") for band in bands):
        dtype = np.result_type(*[band.dtype for band in bands])
    return [band.astype(dtype, copy=False) for band in bands]


def _place(key: str, shape: Shape, corner: Shape, axes: Axes) -> tuple[slice, ...]:
    letters = dict(zip(axes, key, strict=True))
    place = []
    for axis, (size, taken) in enumerate(zip(shape, corner)):  # noqa: B905
        if letters.get(axis) == "d":
            place.append(slice(taken, taken + size))
        elif axis in letters and size <= taken:
            place.append(slice(size))
        elif size == taken:
            place.append(slice(None))
    if not len(place) == len(shape) == len(corner):
        raise ValueError(
            f"coeffs must be the bands of one signal: a band {key!r} of shape {tuple(shape)} does "
            f"not fit beside coarser bands that take up {corner}"
        )
    return tuple(place)


def _grown(corner: Shape, level: Level, axes: Axes) -> Shape:
    if not level:
        raise ValueError("each level in coeffs must have a band, got an empty dict")
    shape = list(corner)
    for axis in axes:
        shape[axis] = corner[axis] + max([band.shape[axis] for band in level.values()])
    return tuple(shape)


def _joined(placement: Placement, pieces: list[Tensor]) -> Tensor:
    shapes = tuple([piece.shape for piece in pieces])
    return run(JoinPieces(placement, shapes, chosen_backend()), pieces)[0]


class _Nest:
    """Collects the pieces of a nested tensor, which are its bands and its gaps, and their places.

    Along each axis a level has a low and a high half. That makes one *cell* for each key. The cell
    that is low along all axes holds the coarser levels.
    """

    def __init__(self, approximation: Tensor, axes: Axes, padding: Any) -> None:
        self.pieces, self.axes, self.padding = [approximation], axes, padding
        self.placement: Placement = 0
        self._filler: Tensor | None = None

    def add_level(self, level: Level, corner: Shape, outer: Shape) -> None:
        cells = [self.placement]
        for key in band_keys(len(self.axes))[1:]:
            shape = list(corner)
            for axis, letter in zip(self.axes, key, strict=True):
                if letter == "d":
                    shape[axis] = outer[axis] - corner[axis]
            cells.append(self._cell(level[key], shape) if key in level else self._gap(shape))
        # Neighbours in the order of the keys differ along the last axis.
        for axis in self.axes[::-1]:
            pairs = [(cells[i], cells[i + 1]) for i in range(0, len(cells), 2)]
            cells = [Join(CONCATENATE, axis, pair) for pair in pairs]
        self.placement = cells[0]

    def _cell(self, band: Tensor, full: list[int]) -> Placement:
        """The band, with a gap after it along each axis that it does not fill."""
        placement, shape = self._piece(band), list(band.shape)
        for axis in self.axes:
            gap = full[axis] - shape[axis]
            if not (type(gap) is int and gap == 0):
                shape[axis] = gap
                placement = Join(CONCATENATE, axis, (placement, self._gap(shape)))
                shape[axis] = full[axis]
        return placement

    def _gap(self, shape: list[int]) -> Placement:
        if self._filler is None:
            self._filler = self.pieces[0].new_full((), self.padding)
        return self._piece(self._filler.expand(shape))

    def _piece(self, tensor: Tensor) -> Placement:
        self.pieces.append(tensor)
        return len(self.pieces) - 1


def _entries(name: str, nested: Any) -> dict[tuple[int, str], Any]:
    """The slices or shapes of all bands, under their position in the list and their key."""
    if not isinstance(nested, (list, tuple)) or len(nested) == 0:
        raise ValueError(f"{name} must be a list with an entry per level, got {spell(nested)}")
    entries = {(0, ""): nested[0]}
    for index, level in enumerate(nested[1:], 1):
        if not isinstance(level, Mapping):
            raise ValueError(f"{name} must have a dict for each level, got {spell(level)}")
        for key, entry in level.items():
            entries[index, key] = entry
    return entries


def _is_inside(place: tuple[Any, ...], shape: Shape) -> bool:
    """Whether the slices lie within ``shape``. Slicing itself would silently cut a band short."""
    stops = [entry.stop if isinstance(entry, slice) else None for entry in place]
    return len(place) <= len(shape) and all(
        [stop is None or stop <= size for stop, size in zip(stops, shape)]  # noqa: B905
    )


def _in_format(bands: dict[tuple[int, str], Array], count: int, output_format: str) -> list[Any]:
    if output_format not in _KEYS_OF_FORMAT:
        raise ValueError(
            f"output_format must be one of {', '.join(_KEYS_OF_FORMAT)}; got {output_format!r}"
        )
    levels: list[Level] = [{} for _ in range(count)]
    for (index, key), band in bands.items():
        levels[index][key] = band.clone() if isinstance(band, Tensor) else band
    keys = _KEYS_OF_FORMAT[output_format]
    coeffs = [levels[0][""]]
    for level in levels[1:]:
        if keys is None:
            coeffs.append(level)
        elif sorted(level) != sorted(keys):
            raise ValueError(
                f"output_format {output_format!r} needs the bands {keys}, got {tuple(level)}"
            )
        else:
            coeffs.append(level["d"] if len(keys) == 1 else tuple([level[key] for key in keys]))
    return coeffs
