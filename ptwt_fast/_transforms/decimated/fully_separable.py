"""The transform that takes each axis through all its levels before it turns to the next."""

import itertools
from collections.abc import Sequence
from numbers import Real
from typing import Any

import pywt
import torch
from numpy.exceptions import AxisError
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.integers import (
    Axes,
    axes_tuple,
    checked_level,
    has_entries,
    resolve_axes,
    shape_sizes,
)
from ..._arguments.modes import CODES, SMOOTH, Modes, mode_code
from ..._arguments.operands import operand, run_on
from ..._arguments.per_axis import per_axis
from ..._arguments.warn import warn
from ..._arguments.wavelets import FilterBank, Wavelet, Wavelets
from ..._cascade import description
from ..._cascade.cascade import Cascade, band_shapes
from ..._cascade.containers import parts, spell
from ..._cascade.decimated import decompose, reconstruct, tap_tensors_of
from ..._cascade.placed_maps import PlacedDown, PlacedUp
from ..._cascade.placement import CONCATENATE, Join
from ..._runtime.routing import chosen_backend

_MODE_NAMES = {code: name for name, code in CODES.items()}

# Bound now, because compat.install() puts our class in its place.
_PyWaveletsResult = pywt.FswavedecnResult


class FswavedecnResult:
    """The bands of ``fswavedecn``, side by side in one array or tensor.

    ``result[i, j]`` is a view of one band, and can be assigned to. There is an index for each
    transformed axis: 0 is the approximation along it, and 1 the coarsest details.
    """

    __module__ = "ptwt_fast"

    def __init__(
        self,
        coeffs: Array,
        coeff_slices: list[list[slice]],
        wavelets: Sequence[Wavelet],
        mode_enums: Sequence[int],
        axes: Sequence[int],
    ) -> None:
        self._coeffs = arrays.as_array("coeffs", coeffs)
        self._coeff_slices = coeff_slices
        self._wavelets = list(wavelets)
        self._mode_enums = [mode_code(mode) for mode in mode_enums]
        self._axes = axes
        counts = len(coeff_slices), len(self._wavelets), len(self._mode_enums)
        if counts != (len(axes),) * 3:
            raise ValueError(
                f"coeff_slices, wavelets and mode_enums must have an entry for each of the axes "
                f"{axes}, got {counts} entries"
            )

    @property
    def coeffs(self) -> Array:
        """All bands. It may be replaced by an array or tensor of the same shape."""
        return self._coeffs

    @property
    def coeff_slices(self) -> list[list[slice]]:
        """For each transformed axis, where its bands lie along it."""
        return self._coeff_slices

    @property
    def ndim(self) -> int:
        return int(self._coeffs.ndim)

    @property
    def ndim_transform(self) -> int:
        return len(self._axes)

    @property
    def axes(self) -> Sequence[int]:
        return self._axes

    @property
    def levels(self) -> list[int]:
        return [len(places) - 1 for places in self._coeff_slices]

    @property
    def wavelets(self) -> list[Any]:
        """A ``Wavelet`` or a ``FilterBank`` for each transformed axis."""
        # The Wavelets are made only here, since torch.compile cannot construct one.
        return [pywt.Wavelet(each) if isinstance(each, str) else each for each in self._wavelets]

    @property
    def wavelet_names(self) -> list[str]:
        """A ``FilterBank``, like a custom ``Wavelet``, has the empty name."""
        return [getattr(wavelet, "name", "") for wavelet in self.wavelets]

    @property
    def modes(self) -> list[str]:
        return [_MODE_NAMES[code] for code in self._mode_enums]

    @property
    def approx(self) -> Array:
        """The band that is the approximation along every axis. It can be assigned to."""
        return self[(0,) * self.ndim_transform]

    def __setattr__(self, name: str, value: Any) -> None:
        # We do not use setters of the properties, which the compiler of torch 2.11 silently skips.
        if name == "approx":
            self[(0,) * self.ndim_transform] = value
        elif name == "coeffs":
            coeffs = arrays.as_array("coeffs", value)
            _check_shape("coeffs", coeffs, self._coeffs)
            self._coeffs = coeffs
        else:
            object.__setattr__(self, name, value)

    def detail_keys(self) -> list[tuple[int, ...]]:
        """The indices of all other bands, in order."""
        return list(itertools.product(*[range(level + 1) for level in self.levels]))[1:]

    def __getitem__(self, levels: Sequence[int]) -> Array:
        return self._coeffs[self._place(levels)]

    def __setitem__(self, levels: Sequence[int], x: Array) -> None:
        place = self._place(levels)
        _, band = arrays.as_arrays("the coefficients and a new band", [self._coeffs, x])
        _check_shape(f"the band {levels}", band, self._coeffs[place])
        if band.dtype != self._coeffs.dtype:
            # These are PyWavelets' words and spacing, by which callers filter the warning.
            warn(
                f"dtype mismatch:  converting the provided array todtype {self._coeffs.dtype}",
                UserWarning,
            )
        self._coeffs[place] = band

    def _place(self, levels: Any) -> tuple[slice, ...]:
        indices = tuple(levels) if has_entries(levels) else (levels,)
        if len(indices) != self.ndim_transform or not all(
            isinstance(index, (int, Real)) and index in range(level + 1)
            for index, level in zip(indices, self.levels, strict=True)
        ):
            raise ValueError(
                f"a band's index must have a whole number for each transformed axis, from 0 to "
                f"{self.levels}; got {levels!r}"
            )
        place = [slice(None)] * self.ndim
        for axis, places, index in zip(self._axes, self._coeff_slices, indices, strict=True):
            place[axis] = places[int(index)]
        return tuple(place)


# A pickle of the result holds its slices.
torch.serialization.add_safe_globals([FswavedecnResult, slice])


def fswavedecn(
    data: Array,
    wavelet: Wavelets,
    mode: Modes = "symmetric",
    levels: int | Sequence[int | None] | None = None,
    axes: int | Sequence[int] | None = None,
) -> FswavedecnResult:
    """A whole ``wavedec`` along each of ``axes`` in turn, by default along all.

    ``levels``, the wavelet and the mode may be given per axis. A level of None is that axis's own
    ``dwt_max_level``.
    """
    coeffs = arrays.as_array("data", data)
    given = axes_tuple(axes)
    chosen = _distinct_axes(given, coeffs.shape)
    depths: Any = levels if has_entries(levels) else [levels] * len(chosen)
    if len(depths) != len(chosen):
        raise ValueError(f"levels must have an entry for each of the axes {chosen}, got {levels}")
    depths = [checked_level(depth) for depth in depths]
    wavelets = per_axis("wavelet", wavelet, len(chosen))
    codes = [mode_code(each) for each in per_axis("mode", mode, len(chosen))]

    slices, steps = [], []
    for axis, each, code, depth in zip(chosen, wavelets, codes, depths, strict=True):
        shape, along = coeffs.shape, _along(axis, each, chosen, coeffs.ndim)
        coeffs, cascade = _down(coeffs, along, code, depth, axis)
        slices.append(_side_by_side([band[axis] for band in band_shapes(shape, cascade)]))
        steps.append((cascade, shape, depth))
    for cascade, shape, depth in steps:
        description.warn_if_too_deep(cascade, shape, depth)
    return FswavedecnResult(coeffs, slices, wavelets, codes, given or chosen)


def fswaverecn(fswavedecn_result: FswavedecnResult, *, shape: Sequence[int] | None = None) -> Array:
    """The inverse of ``fswavedecn``.

    Odd sizes come back one longer, unless ``shape`` gives the sizes along the transformed axes.
    """
    result = fswavedecn_result
    if not isinstance(result, (FswavedecnResult, _PyWaveletsResult)):
        raise TypeError(f"fswavedecn_result must come from fswavedecn, got {spell(result)}")
    signal, sizes = result.coeffs, shape_sizes(shape)
    chosen = _distinct_axes(axes_tuple(result.axes), signal.shape)
    if sizes is not None and len(sizes) != len(chosen):
        raise ValueError(f"shape must have one size per transformed axis, {chosen}, got {sizes}")
    wavelets = result._wavelets if isinstance(result, FswavedecnResult) else result.wavelets
    for i, axis in enumerate(chosen):
        along = _along(axis, wavelets[i], chosen, signal.ndim)
        length = None if sizes is None else (sizes[i],)
        signal = _up(signal, result.coeff_slices[i], along, result.modes[i], axis, length)
    return signal


def _down(
    data: Array, wavelet: Wavelet, code: int, level: int | None, axis: int
) -> tuple[Array, Cascade]:
    """The bands of one axis side by side, and their cascade."""
    signal, mode = operand("data", data, wavelet), _MODE_NAMES[code]
    shape = signal.shape
    cascade = description.cascade_of(wavelet, mode, (axis,), shape, level)
    # ``decompose`` knows when NumPy data needs more precision to be extrapolated.
    if cascade.levels > 0 and (code != SMOOTH or isinstance(signal, Tensor)):
        taps = tap_tensors_of(wavelet, cascade, signal, analysis=True)
        down = PlacedDown(cascade, shape, _placements(cascade), chosen_backend())
        return run_on(data, down, [signal], taps)[0], cascade
    bands, _ = decompose(data, wavelet, mode, level, (axis,), warn_if_deep=False)
    return arrays.concatenate(bands, axis), cascade


def _up(
    data: Array,
    places: Sequence[slice],
    wavelet: Wavelet,
    mode: str,
    axis: int,
    length: tuple[int, ...] | None,
) -> Array:
    """The signal of the bands that lie at ``places`` along one axis."""
    bands = parts(data, places, axis)
    # The kernels could read the views, but putting their gradients together would take a pass.
    if isinstance(data, Tensor):
        shapes = tuple([band.shape for band in bands])
        cascade, shape, _, trim = description.recall(
            description.synthesis, wavelet, mode, (axis,), shapes, length, True, "coeffs"
        )
        lengths = [each[axis] for each in shapes]
        ends = [(place.start or 0, place.stop) for place in places]
        is_tight = ends == [(place.start, place.stop) for place in _side_by_side(lengths)]
        if cascade.levels > 0 and not trim and is_tight and sum(lengths) == data.shape[axis]:
            taps = tap_tensors_of(wavelet, cascade, data, analysis=False)
            up = PlacedUp(cascade, shape, _placements(cascade), chosen_backend())
            return run_on(data, up, [data], taps)[0]
    return reconstruct(bands, wavelet, mode, (axis,), length, may_trim=True)


def _placements(cascade: Cascade) -> tuple[Join]:
    return (Join(CONCATENATE, cascade.axes[0], tuple(range(cascade.levels + 1))),)


def _side_by_side(lengths: Sequence[int]) -> list[slice]:
    places, end = [], 0
    for length in lengths:
        places.append(slice(end, end + length))
        end = end + length
    return places


def _distinct_axes(axes: Axes | None, shape: Sequence[int]) -> Axes:
    # PyWavelets raises an AxisError for a repeated axis in this function, and in no other.
    if axes is not None and len(set(axes)) < len(axes):
        raise AxisError(f"axes must be distinct, got {axes}")
    return resolve_axes(axes, shape)


def _along(axis: int, wavelet: Any, axes: Axes, ndim: int) -> Any:
    """The wavelet for a pass along ``axis``, to which the other ``axes`` are batch axes too."""
    if not isinstance(wavelet, FilterBank):
        return wavelet
    others = sorted([other - (other > axis) for other in axes if other != axis])
    filters = []
    for taps in wavelet:
        if isinstance(taps, Tensor) and taps.ndim > 1:
            shape = [1] * (ndim - len(axes) + 1 - taps.ndim) + list(taps.shape)
            for other in others:
                shape.insert(other, 1)
            taps = taps.reshape(shape)
        filters.append(taps)
    return FilterBank(*filters)


def _check_shape(name: str, new: Array, old: Array) -> None:
    if new.shape != old.shape:
        raise ValueError(f"{name} must keep the shape {tuple(old.shape)}, got {tuple(new.shape)}")
