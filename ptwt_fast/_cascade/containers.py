"""PyWavelets' containers of bands, to and from the order of the flat list."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from torch import Tensor

from .._arguments.arrays import Array, shape_of
from .._arguments.limits import MAX_AXES

Triple: TypeAlias = tuple[Array, Array, Array]


def band_keys(axis_count: int) -> list[str]:
    """The keys of one level's bands: "aa", "ad", "da" and "dd" for two axes."""
    if not 1 <= axis_count <= MAX_AXES:
        raise ValueError(f"coeffs must be bands of 1 to {MAX_AXES} axes, got {axis_count}")
    return list(_USUAL_KEYS[axis_count] if axis_count < len(_USUAL_KEYS) else _keys(axis_count))


def _keys(axis_count: int) -> tuple[str, ...]:
    keys = [""]
    for _ in range(axis_count):
        keys = [key + letter for key in keys for letter in "ad"]
    return tuple(keys)


_USUAL_KEYS = tuple(_keys(axis_count) for axis_count in range(4))


def to_triple(details: Sequence[Array]) -> Triple:
    """Reorders a level's details from (ad, da, dd) to (cH, cV, cD), which is (da, ad, dd)."""
    return details[1], details[0], details[2]


def to_triples(bands: Sequence[Array]) -> list[Any]:
    """The flat list as ``wavedec2`` returns it."""
    return [bands[0], *[to_triple(bands[i : i + 3]) for i in range(1, len(bands), 3)]]


def from_triple(triple: Any) -> list[Array | None]:
    if type(triple) is not tuple and getattr(triple, "ndim", 0) > 2:
        raise wrong_details("triples (cH, cV, cD), so split stacked ones into a tuple", triple)
    if not isinstance(triple, (tuple, list)) or len(triple) != 3:
        raise wrong_details("triples (cH, cV, cD)", triple)
    return [triple[1], triple[0], triple[2]]


def unstacked_details(details: Any, low: Array | None) -> Any:
    """A triple for details that are stacked along a first axis, as ``threshold`` returns them.

    ``low`` is the approximation beside them. Anything but a stacked array is passed on.
    """
    if getattr(details, "ndim", 0) <= 2:
        return details
    shape = tuple(details.shape)
    # pytorch_wavelets stacks them behind the channels: (batch, channels, 3, height, width).
    may_lie_third = (
        isinstance(details, Tensor)
        and len(shape) == 5
        and shape[2] == 3
        and (low is None or shape_of(low) == (*shape[:2], *shape[3:]))
    )
    if shape[0] != 3:
        raise ValueError(
            "stacked details must have the three bands (cH, cV, cD) along their first axis, got "
            f"the shape {shape}. For those of pytorch_wavelets, pass details.unbind(2)."
        )
    if may_lie_third:
        raise ValueError(
            f"stacked details of shape {shape} are ambiguous. If (cH, cV, cD) lie along the first "
            "axis, pass details.unbind(0). If they lie along the third, as in pytorch_wavelets, "
            "pass details.unbind(2)."
        )
    return tuple(details)


def to_dicts(bands: Sequence[Any], axis_count: int) -> list[Any]:
    """The flat list as ``wavedecn`` returns it."""
    keys = band_keys(axis_count)[1:]
    starts = range(1, len(bands), len(keys))
    return [bands[0], *[dict(zip(keys, bands[i : i + len(keys)], strict=True)) for i in starts]]


def from_dict(bands: Any, keys: list[str]) -> list[Array | None]:
    if not isinstance(bands, Mapping):
        raise wrong_details("dicts", bands)
    known = set(keys)
    for key in bands:
        if key not in known:
            raise ValueError(
                f"the keys in coeffs must have one letter, a or d, per transformed axis, from "
                f"{keys[0]!r} to {keys[-1]!r}; got {key!r}"
            )
    return [bands.get(key) for key in keys]


def unstacked(coeffs: Any) -> Sequence[Any]:
    """The checked list of levels. They may come stacked in one array, if all have one shape."""
    levels = list(coeffs) if getattr(coeffs, "ndim", 0) > 1 else coeffs
    check_levels(levels)
    return levels


def trimmed(levels: Sequence[Any]) -> Sequence[Any]:
    """The first approximation and all details, of a pair ``(cA, details)`` for each level."""
    for pair in levels:
        if not isinstance(pair, (tuple, list)) or len(pair) != 2:
            raise ValueError(
                f"each level in coeffs must be a pair of cA and the details, got {spell(pair)}"
            )
    return [levels[0][0], *[details for _, details in levels]]


def from_arrays(coeffs: Sequence[Any]) -> Sequence[Array | None]:
    """The flat list of the levels of one axis."""
    for band in coeffs:
        if isinstance(band, (tuple, dict)):
            raise ValueError(
                f"for one axis, the bands in coeffs must be arrays, got {spell(band)}. "
                "For several, pass the axes to imodwt, iswt2 or iswtn."
            )
    return coeffs


def from_dicts(coeffs: Sequence[Any], axis_count: int) -> list[Array | None]:
    """The flat list of an approximation and a dict of details for each level."""
    keys = band_keys(axis_count)[1:]
    return [coeffs[0], *[band for level in coeffs[1:] for band in from_dict(level, keys)]]


def in_their_places(bands: Sequence[Any], present: Sequence[Array]) -> Sequence[Array | None]:
    """A copy of ``bands`` in which each entry that is not None is the next one of ``present``."""
    remaining = iter(present)
    return [None if band is None else next(remaining) for band in bands]


def ndim_of_bands(coeffs: Sequence[Any]) -> int:
    """The number of axes of the first band in ``coeffs``, which holds bands and dicts of bands."""
    for entry in coeffs:
        for band in entry.values() if isinstance(entry, Mapping) else [entry]:
            if band is not None:
                return len(shape_of(band, "coeffs"))
    raise ValueError("coeffs must hold at least one band that is not None")


def parts(array: Array, places: Sequence[Any], axis: int) -> Sequence[Array]:
    """Views of the bands that lie at these slices of an axis, which is counted from the front."""
    # The gradient of a split is one concatenation. That of each slice is as large as the whole.
    if isinstance(array, Tensor):
        end, sizes = 0, []
        for place in places:
            if not isinstance(place, slice) or place.step or place.stop is None:
                break
            if (0 if place.start is None else place.start) != end:
                break
            sizes.append(place.stop - end)
            end = place.stop
        if len(sizes) == len(places) and end == array.shape[axis]:
            return array.split_with_sizes(sizes, axis)
    return [array[(*[slice(None)] * axis, place)] for place in places]


def check_levels(coeffs: Any) -> None:
    if not isinstance(coeffs, (list, tuple)) or len(coeffs) == 0:
        raise ValueError(
            "coeffs must be a list of the approximation and each level's details, "
            f"got {spell(coeffs)}"
        )


def wrong_details(wanted: str, found: Any) -> ValueError:
    # The message begins with PyWavelets' words, which its users search for.
    return ValueError(
        f"Unexpected detail coefficient type: the details in coeffs must be {wanted}, "
        f"got {spell(found)}"
    )


def spell(value: Any) -> str:
    """The type of a wrong argument, in words for an error message."""
    kind = type(value).__name__
    return f"a {kind} of {len(value)}" if isinstance(value, (list, tuple, dict)) else kind
