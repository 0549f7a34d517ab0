"""The kinds of rule that several families share."""

import sys
from collections.abc import Callable
from typing import Any

from ..._arguments.default_axis import is_default
from ..._arguments.integers import Axes, integer
from ..._arguments.labels import (
    Along,
    ArrayLabels,
    Labels,
    Place,
    TableLabels,
    is_instance,
    is_table,
    labels_of,
    new_dimension,
)
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import taps_of
from ..call import Call, Division, Halo, Rule


class Filtering(Rule):
    """Results that have a value for each sample."""

    takes_long_tables = True
    is_divisible = True

    def keeps_rows(self, call: Call) -> bool:
        return True


def filtered(call: Call, axes: Axes, levels: int, *, decimates: bool) -> Division:
    """No filter reads further than this, also with its inverse, in any mode and alignment."""
    wavelets = per_axis("wavelet", call.arguments["wavelet"], len(axes))
    halos = {}
    for axis, wavelet in zip(axes, wavelets, strict=True):
        reach = taps_of(wavelet).filter_length << levels
        halos[axis] = Halo(reach, reach, 1, 1 << levels if decimates else 1, wraps=True)
    return Division({"level": levels}, halos, f"it has {levels} levels; a lower level reads less")


class Pair(Rule):
    """A function of two signals, whose other axes broadcast. Labels pair them, not positions."""

    other_signals = ("y",)
    keeps_unit = False

    def opened(self, call: Call, data: Any) -> Labels:
        y = call.arguments["y"]
        if is_table(data):
            return labels_of(y if is_table(y) and y.ndim > data.ndim else data)
        if not is_instance(y, "xarray", "DataArray"):
            return labels_of(data)
        own = y.isel({dim: 0 for dim in y.dims if dim in data.dims}, drop=True)
        return labels_of(sys.modules["xarray"].broadcast(data, own)[0])

    def bare(self, call: Call, labels: Labels) -> Call:
        axis = call.arguments["axis"]
        if isinstance(labels, ArrayLabels) and not isinstance(axis, str):
            # A number counts the axes of x, behind which those that only y has were added.
            own = call.changed({"axis": labels_of(call.data).axes("axis", axis)})
            if call.data.ndim < len(labels.dims):
                call = call.changed({"axis": own.axes(call.data.shape)[0]})
        return super().bare(call, labels)


class Unstacking(Rule):
    """An inverse whose data has one axis more than the signal, which its axes do not count."""

    unfolds = True

    def __init__(self, name: str, place: Callable[[int], Place]) -> None:
        self.name, self.place = name, place

    def takes_variable(self, variable: Any) -> bool:
        return new_dimension(self.name, variable.dims) is not None

    def opened(self, call: Call, data: Any) -> Labels:
        if is_table(data):
            return TableLabels(data).unfolded(self.name)
        stacked = new_dimension(self.name, data.dims)
        is_first = self.name == "scale" and stacked is not None
        return labels_of(data.transpose(stacked, ...) if is_first else data)

    def bare(self, call: Call, labels: Labels) -> Call:
        argument, given = call.axis_name, call.arguments[call.axis_name]
        changes = {call.data_name: labels.values_of(call.data_name, labels.owner)}
        at = self._stacked_axis(call, labels)
        if at is not None and "band_axis" in call.arguments:
            changes["band_axis"] = at
            if is_default(given) and len(labels.dims) > 2:
                if call.arguments["band_axis"] is not None or at == len(labels.dims) - 1:
                    raise ValueError("axes must be given, since the bands were moved")
                # By default, wpdec has put the bands just before the axis that it took.
                changes[argument] = at
        names = [given] if isinstance(given, str) else given
        if isinstance(names, (list, tuple)) and all(isinstance(name, str) for name in names):
            if at is None:
                raise ValueError(f"{call.data_name} must have a dimension {self.name!r}")
            axes = tuple([axis - (axis > at) for axis in labels.axes(argument, names)])
            changes[argument] = axes if argument == "axes" else axes[0]
        return call.changed(changes)

    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        at, axes = self._stacked_axis(call, labels), call.axes(result.shape)
        at = min(axes) if at is None else at
        own = [axis + (axis >= at) for axis in range(result.ndim)]
        places = [self.place(each) if i in axes else Along(each) for i, each in enumerate(own)]
        return labels.on(result, places, keeps_unit=True)

    def _stacked_axis(self, call: Call, labels: Labels) -> int | None:
        if (name := new_dimension(self.name, labels.dims)) is not None:
            return labels.dims.index(name)
        given = call.arguments.get("band_axis", 0)
        return None if given is None else integer("band_axis", given) % len(labels.dims)
