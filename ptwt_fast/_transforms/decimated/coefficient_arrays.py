"""All bands of a multilevel transform in one array, flat or nested, and back."""

import functools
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
from ..._cascade.placement import RAVEL, Join, Placement
from ..._ops.dispatch import run
from ..._runtime.routing import chosen_backend
from ..._runtime.torch_private import is_watched
from .joining import JoinPieces
from .nesting import Nest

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

_recall_nest = functools.lru_cache(maxsize=256)(Nest)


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

    bands = [approximation, *[band for level in levels for band in level.values()]]
    keys = tuple([tuple(level) for level in levels])
    # Working the places out takes longer than the copy. But traced sizes cannot be remembered.
    nest = (Nest if is_watched() else _recall_nest)(tuple([b.shape for b in bands]), keys, chosen)
    if padding is None and any([math.prod(gap) > 0 for gap in nest.gaps]):
        raise ValueError(
            f"padding must be a number, since the bands do not fill an array of shape "
            f"{nest.shape}; got None"
        )
    if isinstance(approximation, Tensor):
        filler = (
            approximation.new_full((), 0 if padding is None else padding)
            if nest.gaps
            else approximation
        )
        return _joined(
            nest.placement, bands + [filler.expand(gap) for gap in nest.gaps]
        ), nest.slices()

    array = arrays.namespace(approximation).empty(nest.shape, approximation.dtype)
    if nest.gaps and padding is not None:
        array[...] = padding
    for place, band in zip(nest.places, bands, strict=True):
        array[place] = band
    return array, nest.slices()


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


def _joined(placement: Placement, pieces: list[Tensor]) -> Tensor:
    shapes = tuple([piece.shape for piece in pieces])
    return run(JoinPieces(placement, shapes, chosen_backend()), pieces)[0]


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
