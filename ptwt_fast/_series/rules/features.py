"""The rule of ``features``."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.default_level import check_not_short
from ..._arguments.integers import Axes, integer, max_level
from ..._arguments.labels import Along, Labels, New, Place, TableLabels, is_table
from ..._arguments.wavelets import taps_of
from ..._transforms.features.features import feature_names
from ..call import Call, Division, Halo, Rule, Shape, batch_places
from ..lazy import is_lazy
from ..long_signals.calls import is_walkable, signal_of
from ..long_signals.features import features_of


class Features(Rule):
    takes_long_tables = True
    per_signal = ("lengths",)
    is_divisible = True
    keeps_unit = False

    def for_call(self, call: Call) -> Rule:
        data = call.data
        is_column = is_table(data) and data.ndim == 1 and data.dtype == object and len(data) > 0
        return _OfColumn() if is_column and np.ndim(data.iloc[0]) > 0 else self

    def converts_in_pieces(self, call: Call) -> bool:
        return True

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        windows = [Along(axes[0], hop)] if (hop := self._hop(call)) else []
        names, stats = self._names(call, shape[-2]), self._stats(call)
        bands = [name.removesuffix(f"_{stats[0]}") for name in names[:: len(stats)]]
        return [*batch_places(ndim, axes), *windows, New("band", bands), New("stat", stats)]

    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        (axis,), hop = call.axes(labels.owner.shape), self._hop(call)
        if not isinstance(labels, TableLabels):
            found = super().labelled(call, labels, result)
            if hop and labels.index(axis) is None:
                dim = labels.dims[axis]
                return found.assign_coords({dim: np.arange(found.sizes[dim]) * hop})
            return found
        names = New("feature", self._names(call, result.shape[-2]))
        places = [*self.places(call, len(labels.dims), (axis,), result.shape)[:-2], names]
        values = result.reshape(*result.shape[:-2], len(names.labels))
        if values.ndim == 3 and axis == 0:
            # Time keeps the rows to itself, so that each holds all that is known of its window.
            return labels.on(values.swapaxes(0, 1), [places[1], places[0], names], rows=1)
        return labels.on(values, places)

    def settled(self, call: Call) -> Call:
        lengths, level, window = [call.arguments[name] for name in ("lengths", "level", "window")]
        if lengths is None or level is not None or window is not None or is_lazy(lengths):
            return call
        shape, taps = call.data.shape, taps_of(call.arguments["wavelet"]).filter_length
        check_not_short(shape, call.axes(shape), "axis", "pass a level")
        lengths = arrays.as_array("lengths", lengths)
        if (isinstance(lengths, Tensor) and not lengths.is_cpu) or 0 in lengths.shape:
            return call
        return call.changed({"level": max(max_level(int(lengths.min()), taps), 1)})

    def division(self, call: Call, shape: Shape, axes: Axes, empty: Any) -> Division:
        if not (hop := self._hop(call)):
            return Division(reason="without a window, each statistic covers a whole signal")
        if call.arguments["lengths"] is not None:
            return Division(reason="lengths count from the start of each signal")
        window = integer("window", call.arguments["window"])
        return Division({}, {axes[0]: Halo(0, window - 1, hop, hop)}, "that is its window")

    def walks(self, call: Call) -> bool:
        given = call.arguments
        return given["window"] is None and given["lengths"] is None and is_walkable(call)

    def walked(self, call: Call, result: Array) -> bool:
        given, signal = call.arguments, signal_of(call, call.arguments["level"])
        # Only the levels of the decimated transform can be divided in fine and deep ones.
        if given["transform"] != "dwt" and not signal.has_short_halo():
            return False
        options = given["transform"], given["order"], given["nan"], self._stats(call)
        if (table := features_of(signal, *options)) is not None:
            result[...] = torch.from_numpy(table) if isinstance(result, Tensor) else table
        return table is not None

    def _hop(self, call: Call) -> int | None:
        window, hop = call.arguments["window"], call.arguments["hop"]
        return None if window is None else integer("hop", window if hop is None else hop)

    def _stats(self, call: Call) -> list[str]:
        stats = call.arguments["stats"]
        return [stats] if isinstance(stats, str) else list(stats)

    def _names(self, call: Call, bands: int) -> list[str]:
        given = call.arguments
        options = {name: given[name] for name in ("stats", "transform", "order")}
        is_packet = given["transform"] == "packet"
        return feature_names(bands.bit_length() - 1 if is_packet else bands - 1, **options)


class _OfColumn(Features):
    """For a Series whose entries are themselves signals, as ``groupby(...).agg(list)`` makes it."""

    unfolds = True

    def takes_labels(self, call: Call) -> bool:
        """A table has no room for the channels of an entry, and holds no tensors."""
        first = call.data.iloc[0]
        return np.ndim(first) == 1 and arrays.is_numpy(first)

    def bare(self, call: Call, labels: Labels) -> Call:
        return call.changed({"data": call.data.to_numpy()})

    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        hop, names = self._hop(call), self._names(call, result.shape[-2])
        starts = [New("start", hop * np.arange(result.shape[1]))] if hop else []
        values = result.reshape(*result.shape[:-2], len(names))
        return labels.on(values, [Along(0), *starts, New("feature", names)])
