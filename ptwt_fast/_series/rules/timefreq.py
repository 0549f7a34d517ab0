"""The rules of ``ptwt_fast.timefreq``.

The arrays of a result that have the data's batch get labels. ``freqs``, ``times`` and ``coi`` stay
arrays. The functions that take a result read the labels from its values, which may have been
edited.
"""

import dataclasses
from typing import Any

import numpy as np

from ..._arguments.arrays import Array
from ..._arguments.labels import (
    Along,
    ArrayLabels,
    Labels,
    New,
    Place,
    TableLabels,
    is_labelled,
    is_table,
    new_dimension,
)
from ..._transforms.timefreq.red_noise import Significance
from ..._transforms.timefreq.result import Coherence, Result
from ..._transforms.timefreq.ridges import Ridges
from ..call import Call, Rule, batch_places
from ..trees import mapped
from .kinds import Pair


class Transform(Rule):
    keeps_unit = False

    def bare(self, call: Call, labels: Labels) -> Call:
        if isinstance(average := call.arguments.get("average"), str):
            call = call.changed({"average": labels.axes("average", average)})
        return super().bare(call, labels)

    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        ndim, (axis,) = len(labels.dims), call.axes(labels.owner.shape)
        places = batch_places(ndim, (axis,))
        if result._origin.trial_axis is not None:
            del places[result._origin.trial_axis]
        places += [New("freq", result.freqs), Along(axis, result._origin.analysis.hop)]

        def labelled(values: Array) -> Any:
            found = labels.on(_spread(values, result.values.shape), places)
            if isinstance(labels, TableLabels):
                return found
            return found.assign_coords(coi=(labels.dims[axis], result.coi))

        return dataclasses.replace(result, **{k: labelled(v) for k, v in _maps(result).items()})


class TransformOfPair(Pair, Transform):
    pass


class OfResult(Rule):
    """A function whose first argument is a result."""

    takes_bands = True
    unfolds = True
    keeps_unit = False

    def takes_variable(self, variable: Any) -> bool:
        return new_dimension("freq", variable.dims) is not None

    def opened(self, call: Call, data: Any) -> Labels:
        return _opened(data, call.arguments.get("data"))

    def bare(self, call: Call, labels: Labels) -> Call:
        if not isinstance(call.data, Result):
            return call
        ndim = len(labels.dims)

        def beside(name: str, cut: tuple[Any, ...], along: list[int]) -> Any:
            def bare(value: Any) -> Any:
                found = labels.values_of(name, value, along)
                return value if found is value else found[cut]

            return mapped(bare, call.arguments[name])

        changes = {"result": dataclasses.replace(call.data, values=_values(labels))}
        batch = list(range(ndim - 2))
        for name in {"lag1", "variance"} & set(call.arguments):
            changes[name] = beside(name, (..., 0, 0), batch)
        if "band" in call.arguments:
            changes["band"] = beside("band", (..., 0, slice(None)), [*batch, ndim - 1])
        return call.changed(changes)


class Inverse(OfResult):
    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        places: list[Place] = [Along(axis) for axis in range(len(labels.dims) - 2)]
        places.insert(call.data._origin.axis, Along(len(labels.dims) - 1))
        found = labels.on(result, places)
        return found if isinstance(labels, TableLabels) else found.drop_vars("coi", errors="ignore")


class OfRidges(OfResult):
    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        places: list[Place] = [Along(axis) for axis in range(len(labels.dims))]
        places[-2] = New("ridge", np.arange(result.freqs.shape[-2]))
        return Ridges(*[None if each is None else labels.on(each, places) for each in result])


class RedNoiseLevel(OfResult):
    def labelled(self, call: Call, labels: Labels, result: Any) -> Any:
        places, over = [Along(axis) for axis in range(len(labels.dims))], call.arguments["over"]
        if over is not None:
            del places[-1 if isinstance(over, str) else -2]
        shape = result.power.shape
        return Significance(*[labels.on(_spread(each, shape), places) for each in result])


def without_labels(result: Result, *tests: Any) -> tuple[Any, ...]:
    """A result, and any ``Significance`` of it among ``tests``, as they are for an array."""
    if not is_labelled(result.values):
        return result, *tests
    labels = _opened(result.values, None)
    shape = _values(labels).shape

    def bare(values: Any) -> Any:
        if not is_labelled(values):
            return values
        if not is_table(values):
            return values.transpose(*[dim for dim in labels.dims if dim in values.dims]).data
        is_map = values.shape == labels.owner.shape
        return values.to_numpy().reshape(shape) if is_map else values.to_numpy()

    return mapped(bare, result), *[mapped(bare, each) for each in tests]


def _opened(values: Any, data: Any) -> Labels:
    """The labels of values as (..., freqs, time), with the batch in the order of ``data``."""
    if is_table(values):
        return TableLabels(values).unfolded("freq")
    freq = new_dimension("freq", values.dims) or values.dims[-2]
    others = [dim for dim in values.dims if dim != freq]
    time = values.coi.dims[0] if "coi" in values.coords and values.coi.ndim else others[-1]
    batch = [dim for dim in getattr(data, "dims", ()) if dim in others and dim != time]
    return ArrayLabels(values.transpose(*batch, ..., freq, time))


def _values(labels: Labels) -> Array:
    return labels.values_of("values", labels.owner)


def _maps(result: Result) -> dict[str, Array]:
    names = ("values", "phase", "cross", "level") if isinstance(result, Coherence) else ("values",)
    return {name: getattr(result, name) for name in names if getattr(result, name) is not None}


def _spread(values: Array, shape: tuple[int, ...]) -> Array:
    """A level gets the shape of what it is compared with, since labels do not broadcast."""
    return values if values.shape == shape else np.broadcast_to(values, shape)
