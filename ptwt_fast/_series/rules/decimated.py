"""The rules of the transforms whose bands are shorter than their signals."""

from typing import Any

import numpy as np

from ..._arguments.arrays import Array
from ..._arguments.integers import Axes
from ..._arguments.labels import (
    Along,
    Labels,
    New,
    Place,
    Resampled,
    TableLabels,
    is_table,
    labels_of,
    new_dimension,
)
from ..call import Call, Rule, Shape
from ..trees import leaves, mapped


class Decimating(Rule):
    """Bands or a signal, of other sizes than the data along the transformed axes."""

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        return [Resampled(axis) if axis in axes else Along(axis) for axis in range(ndim)]


class DecimatedSynthesis(Decimating):
    takes_bands = True


class Wpdec(Decimating):
    def bare(self, call: Call, labels: Labels) -> Call:
        if isinstance(labels, TableLabels) and call.arguments["band_axis"] is not None:
            raise ValueError("band_axis must be None for a table, whose index names the bands")
        return super().bare(call, labels)

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        places, given = super().places(call, ndim, axes, shape), call.arguments["band_axis"]
        at = min(axes) if given is None else given % (ndim + 1)
        paths = None
        if len(axes) == 1 and shape[at] > 1:
            numbers = np.arange(shape[at])
            # The packets rise in frequency in the order of Gray's code.
            numbers = numbers ^ (numbers >> 1) if call.arguments["order"] == "freq" else numbers
            letters, levels = str.maketrans("01", "ad"), shape[at].bit_length() - 1
            paths = [f"{number:0{levels}b}".translate(letters) for number in numbers]
        return [*places[:at], New("band", paths), *places[at:]]


class Dtcwt(Decimating):
    """Along several axes, the high bands have a further one for their orientations."""

    def takes_labels(self, call: Call) -> bool:
        """A table has no room for the orientations."""
        given = call.arguments["axes"]
        is_one = isinstance(given, str) or (given is not None and np.size(given) == 1)
        return is_one or not any([is_table(each) and each.ndim > 1 for each in leaves(call.data)])

    def places(self, call: Call, ndim: int, axes: Axes, shape: Shape) -> list[Place]:
        places = super().places(call, ndim, axes, shape)
        if len(shape) > ndim:
            places.insert(min(axes), New("orientation"))
        return places


class Idtcwt(Dtcwt):
    takes_bands = True

    def opened(self, call: Call, data: Any) -> Labels:
        name = None if is_table(data) else new_dimension("orientation", data.dims)
        return labels_of(data if name is None else data.isel({name: 0}, drop=True))

    def bare(self, call: Call, labels: Labels) -> Call:
        call = call.changed({"axes": labels.axes("axes", call.arguments["axes"])})
        axes = call.axes(labels.owner.shape)

        def of_band(band: Any) -> Array:
            if isinstance(labels, TableLabels):
                return labels.ignoring(axes).values_of("coeffs", band)
            name = new_dimension("orientation", getattr(band, "dims", ()))
            like = labels if name is None else labels_of(labels.owner.expand_dims(name, min(axes)))
            return like.values_of("coeffs", band)

        return call.changed({"coeffs": mapped(of_band, call.data)})
