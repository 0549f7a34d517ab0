"""The rules of the MODWT, of its inverse and of what is built on it."""

from typing import Any

import numpy as np

from ..._arguments.arrays import Array
from ..._arguments.default_axis import check_default_axis, is_default
from ..._arguments.integers import Axes, integer, resolve_axes
from ..._arguments.labels import Along, ArrayLabels, Labels, New, Place, is_table, labels_of
from ..._cascade.containers import band_keys, from_arrays, from_dicts
from ..._transforms.stationary.extension import WRAPPING, mode_codes
from ..._transforms.stationary.modwt import imodwt
from ..call import Call, Division, Rule, Shape, batch_places
from ..lazy import is_lazy, stacked
from ..trees import leaves
from .kinds import Filtering, Pair, Unstacking, filtered


class Modwt(Filtering):
    def keeps_rows(self, call: Call) -> bool:
        return call.arguments["band_axis"] is None

    def bare(self, call: Call, labels: Labels) -> Call:
        if is_table(call.data) and call.data.ndim > 1 and call.arguments["band_axis"] is not None:
            raise ValueError(
                "band_axis must be None for a DataFrame, which has no room for a third axis: join "
                "the bands with pandas.concat, or pass one column"
            )
        return super().bare(call, labels)

    def settled(self, call: Call) -> Call:
        """Counted from the end, the band axis stays right when a batch axis is put in front."""
        if call.arguments["band_axis"] is None:
            return call
        ndim = len(call.data.shape) + 1
        return call.changed({"band_axis": _band_axis(call, ndim) - ndim})

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        places = super().places(call, ndim, axes, shape)
        if call.arguments["band_axis"] is not None:
            at, (low, *highs) = _band_axis(call, ndim + 1), band_keys(len(axes))
            low, highs = ("cA", ["cD"]) if len(axes) == 1 else (low, highs)
            levels = _levels(shape[at], axes)
            details = [f"{key}{level}" for level in range(levels, 0, -1) for key in highs]
            places.insert(at, New("band", [f"{low}{levels}", *details]))
        return places

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        at = call.arguments["band_axis"]
        levels = len(empty) - 1 if at is None else _levels(empty.shape[at], axes)
        return filtered(call, axes, levels, decimates=False)


class Imodwt(Rule):
    """Its bands are shaped as the signal."""

    takes_bands = True
    takes_long_tables = True

    def for_call(self, call: Call) -> Rule:
        return self if call.arguments["band_axis"] is None else _ImodwtOfStack()

    def keeps_rows(self, call: Call) -> bool:
        return not call.arguments["causal"]

    def for_dask(self, call: Call) -> Call | None:
        shape = next(band.shape for band in leaves(call.data) if is_lazy(band))
        axes = call.axes(shape)
        bands = from_arrays(call.data) if len(axes) == 1 else from_dicts(call.data, len(axes))
        return _of_one_array(call.changed({"coeffs": stacked(bands), "band_axis": 0}), added_axes=1)


class _ImodwtOfStack(Unstacking):
    def __init__(self) -> None:
        super().__init__("band", Along)

    def bare(self, call: Call, labels: Labels) -> Call:
        at = self._stacked_axis(call, labels) or 0
        if is_default(axes := call.arguments["axes"]) and isinstance(labels, ArrayLabels):
            of_one_band = labels_of(labels.owner.isel({labels.dims[at]: 0}))
            axes = of_one_band.default_axis("axes", axes)
        return super().bare(
            call.changed({"axes": -1 if len(labels.dims) == 2 and is_default(axes) else axes}),
            labels,
        )

    def for_dask(self, call: Call) -> Call | None:
        return _of_one_array(call, added_axes=0)


class _Inverse(Rule):
    """The rule of ``_inverse``."""

    def __init__(self, added_axes: int) -> None:
        self.added_axes = added_axes

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        return [Along(axis) for axis in range(ndim) if axis != axes[0]]

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        options, own = call.arguments["options"], axes[1:]
        if not options["causal"] and set(mode_codes(options["mode"], len(own))) - set(WRAPPING):
            return Division(reason="in a mode that does not wrap, the inverse needs whole signals")
        _, halos, reason = filtered(call, own, _levels(shape[axes[0]], own), decimates=False)
        wraps = not options["causal"]
        return Division({}, {axis: h._replace(wraps=wraps) for axis, h in halos.items()}, reason)


def _inverse(coeffs: Array, wavelet: Any, axes: Axes, options: dict[str, Any]) -> Array:
    """``imodwt`` of stacked bands. The first of ``axes`` is theirs, so no piece divides it."""
    at, *others = axes
    return imodwt(coeffs, wavelet, [axis - (axis > at) for axis in others], band_axis=at, **options)


def _of_one_array(call: Call, added_axes: int) -> Call:
    """A call of ``_inverse`` for one of ``imodwt`` with a Dask array of stacked bands."""
    shape, at = call.data.shape, _band_axis(call, call.data.ndim)
    of_signal = (*shape[:at], *shape[at + 1 :])
    check_default_axis(call.arguments["axes"], of_signal)
    arguments = {
        "coeffs": call.data.rechunk({at: -1}),
        "wavelet": call.arguments["wavelet"],
        "axes": (at, *[axis + (axis >= at) for axis in call.axes(of_signal)]),
        "options": {name: call.arguments[name] for name in ("mode", "align", "causal")},
    }
    return Call(_inverse, _Inverse(added_axes), arguments)


class Lowpass(Filtering):
    def converts_in_pieces(self, call: Call) -> bool:
        return True

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        if (transform := call.arguments["transform"]) == "swt":
            return Division(reason='"swt" takes only some lengths, unlike transform="modwt"')
        levels = integer("level", call.arguments["level"])
        return filtered(call, axes, levels, decimates=transform == "dwt")


class _OfLevels(Rule):
    """A statistic of each level."""

    keeps_unit = False

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        return [*batch_places(ndim, axes), New("level", np.arange(shape[-1], 0, -1))]


class Variance(_OfLevels):
    takes_long_tables = True
    is_divisible = True

    def converts_in_pieces(self, call: Call) -> bool:
        return True

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        return Division(reason="each variance covers a whole signal")


class Correlation(Pair, _OfLevels):
    pass


def _band_axis(call: Call, ndim: int) -> int:
    return resolve_axes((integer("band_axis", call.arguments["band_axis"]),), [1] * ndim)[0]


def _levels(band_count: int, axes: Axes) -> int:
    return (band_count - 1) // ((1 << len(axes)) - 1)
