"""A call on a *piece* of its data: some signals of the batch, and some stretch of their samples.

The function extends a piece by its mode at both ends. Where an end is that of the signal, this is
right. Where it is a cut, it spoils some results, so the piece has a halo whose results are dropped.

In a mode that wraps around, the results at one end of a signal read the other end. A piece at an
end is then the signal with its middle left out. What is left out is a multiple of the halo's step,
so that the piece wraps just as the signal does, at odd lengths and on every level.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from .._arguments.arrays import Array
from .._arguments.labels import New, Place
from .call import Call, Halo
from .trees import leaves, mapped, rebuilt


class Stretch(NamedTuple):
    """A piece along one axis."""

    sources: tuple[slice, ...]  # of the data, to be joined
    kept: slice  # of the piece's result
    target: slice  # of the whole result

    @property
    def length(self) -> int:
        return sum(source.stop - source.start for source in self.sources)


class Extra(NamedTuple):
    """An array among the other arguments that differs between the signals, such as a threshold."""

    values: Array
    axes: tuple[int | None, ...]  # for each of its own, that of the data along which it is cut

    def cut(self, cuts: Sequence[slice]) -> Array:
        """The part that belongs to a slice of each axis of the data."""
        index = [slice(None) if axis is None else cuts[axis] for axis in self.axes]
        return self.values[(*index, ...)]


class Pieces:
    """The geometry of a call. Making it checks the arguments, and reads none of the data."""

    def __init__(self, call: Call, concrete: Callable[[Array], Array] = lambda each: each) -> None:
        """``concrete`` gives an array that may be read in place of any of the call's."""
        call = call.rule.settled(call)
        self.shape = shape = tuple(call.data.shape)
        self.axes = axes = call.axes(shape)
        self.batch = [axis for axis in range(len(shape)) if axis not in axes]
        self.extras: list[Extra] = []
        self._varies_in_time = False
        # In these trees, a number stands for each extra.
        self._trees = {
            name: self._with_numbers(name, call.arguments[name])
            for name in ("wavelet", *call.rule.per_signal)
            if name in call.arguments
        }

        empty = self._of_no_signals(call, concrete)
        part, self.completed = call.rule.varying(empty)
        self._container, self.empties = mapped(lambda _: None, part), leaves(part)
        added = 0 if self.batch else 1
        found, moved = tuple(self.empties[0].shape), tuple([axis + added for axis in axes])
        places = call.rule.places(call, len(shape) + added, moved, found)
        # All arrays of a result have these places and this shape.
        self.places: list[Place] = []
        self.result_shape: list[int] = []
        for place, size in zip(places, found, strict=True):
            if not isinstance(place, New):
                place = place._replace(axis=place.axis - added)
                if place.axis < 0:
                    continue
                size = size if place.axis in axes else shape[place.axis]
            self.places.append(place)
            self.result_shape.append(size)

        fixed, self.halos, self.reason = call.rule.division(call, shape, axes, empty)
        if self._varies_in_time:
            self.halos, self.reason = {}, "it has thresholds for single coefficients"
        own = axes if call.axis_name == "axes" else axes[0]
        # The call must hold no array, since Dask sends it to every task.
        self._call = call.changed(
            {**fixed, **self._trees, call.axis_name: own, call.data_name: None}
        )

    def count_along(self, axis: int) -> int:
        """The size of the results along an axis of the data. It is 1 if they lack that axis."""
        pairs = zip(self.places, self.result_shape, strict=True)
        return next((size for place, size in pairs if axis_of(place) == axis), 1)

    def stretches(self, axis: int, starts: Sequence[int]) -> list[Stretch]:
        """Those whose results begin at ``starts``, which rise from 0."""
        length, count = self.shape[axis], self.count_along(axis)
        pairs = list(zip(starts, [*starts[1:], count], strict=True))
        if axis in self.batch:
            return [Stretch((slice(*pair),), slice(None), slice(*pair)) for pair in pairs]
        if len(pairs) == 1:
            return [Stretch((slice(0, length),), slice(None), slice(0, count))]
        return [stretch_for(self.halos[axis], length, *pair) for pair in pairs]

    def work(self, stretches: Sequence[Stretch]) -> "Work":
        count = math.prod([stretches[axis].length for axis in self.axes])
        share = count, math.prod([self.shape[axis] for axis in self.axes])
        kept = self.index([each.kept for each in stretches])
        return Work(self._call, tuple(self._trees), share, kept)

    def index(self, cuts: Sequence[slice]) -> tuple[slice, ...]:
        """An index into the results, from a slice for each axis of the data."""
        axes = [axis_of(place) for place in self.places]
        return tuple([slice(None) if axis is None else cuts[axis] for axis in axes])

    def result(self, arrays: list[Array]) -> Any:
        return self.completed(rebuilt(self._container, arrays))

    def _with_numbers(self, name: str, value: Any) -> Any:
        if isinstance(value, torch.nn.ParameterList):
            value = list(value)
        # A list of thresholds runs over levels, and any other over signals.
        if name not in ("threshold", "wavelet") and isinstance(value, (list, tuple)):
            value = np.asarray(value)
        return mapped(lambda each: self._numbered(name, each), value)

    def _numbered(self, name: str, values: Any) -> Any:
        is_taps = name == "wavelet"
        if not hasattr(values, "shape") or (is_taps and not isinstance(values, torch.Tensor)):
            return values
        values = values.to_numpy() if hasattr(values, "to_numpy") else values
        sizes = values.shape[:-1] if is_taps else values.shape
        known = self.batch if len(sizes) <= len(self.batch) else range(len(self.shape))
        axes: list[int | None] = []
        for size, axis in zip(sizes[::-1], known[::-1], strict=False):
            is_cut = size != 1 and axis in self.batch
            if len(sizes) > len(known) or (is_cut and size != self.shape[axis]):
                batch = tuple([self.shape[each] for each in self.batch])
                raise ValueError(
                    f"{name} must broadcast to {batch}, the untransformed axes of the data, got "
                    f"shape {tuple(sizes)}"
                )
            self._varies_in_time |= size != 1 and not is_cut
            axes.insert(0, axis if is_cut else None)
        self.extras.append(Extra(values, tuple(axes)))
        return _Number(len(self.extras) - 1)

    def _of_no_signals(self, call: Call, concrete: Callable[[Array], Array]) -> Any:
        """The result for an empty batch, which has the dtypes and all other sizes of the real one.

        Data that is a single signal gets a batch axis in front for this.
        """
        cuts = [slice(0 if axis in self.batch else None) for axis in range(len(self.shape))]
        data = concrete(call.data)[tuple(cuts)]
        extras = [Extra(concrete(each.values), each.axes).cut(cuts) for each in self.extras]
        changes = {call.data_name: data}
        if not self.batch:
            axes = tuple([axis + 1 for axis in self.axes])
            changes = {call.data_name: data[None][:0]}
            changes[call.axis_name] = axes if call.axis_name == "axes" else axes[0]
            extras = [each[None] if each.ndim else each for each in extras]
        empty = _filled(call.changed({**self._trees, **changes}), tuple(self._trees), extras)
        try:
            return empty()
        except ValueError as error:
            if (seen := str(tuple(empty.data.shape))) in str(error):
                error.add_note(
                    f"The data has the shape {self.shape}. The call would run in pieces, so its "
                    f"arguments were checked on an empty batch of shape {seen}."
                )
            raise


class Work(NamedTuple):
    """Takes a piece of the data, and the same of each extra, to the arrays of its results."""

    call: Call
    names: tuple[str, ...]  # of the arguments that hold extras
    share: tuple[int, int]  # the samples of a signal that the piece has, and all of them
    kept: tuple[slice, ...]

    def ready(self, data: Array, extras: Sequence[Array]) -> Call:
        call = _filled(self.call.changed({self.call.data_name: data}), self.names, extras)
        return call.rule.for_piece(call, self.share)

    def cropped(self, result: Any) -> list[Array]:
        return [array[self.kept or ...] for array in leaves(self.call.rule.varying(result)[0])]


class _Number(int):
    """The place of an extra in the list of all."""


def axis_of(place: Place) -> int | None:
    return None if isinstance(place, New) else place.axis


def _filled(call: Call, names: Sequence[str], extras: Sequence[Array]) -> Call:
    def filled(each: Any) -> Any:
        return extras[each] if isinstance(each, _Number) else each

    return call.changed({name: mapped(filled, call.arguments[name]) for name in names})


def stretch_for(halo: Halo, length: int, first: int, end: int) -> Stretch:
    """The stretch that gives the results from ``first`` to before ``end``."""
    step = halo.step
    start, stop = first * halo.hop - halo.before, (end - 1) * halo.hop + halo.after + 1
    wraps_back, wraps_on = halo.wraps and start < 0, halo.wraps and stop > length
    start = max(start // step * step, 0)
    stop = min(-(-stop // step) * step if wraps_back else stop, length)
    head = -(-(halo.after + 1) // step) * step if wraps_on else 0
    tail = (length - halo.before - 1) // step * step if wraps_back else length
    start, stop = 0 if head >= start else start, length if tail <= stop else stop
    head, tail = min(head, start), max(tail, stop)
    sources = [slice(0, head), slice(start, stop), slice(tail, length)]
    skipped = (start - head) // halo.hop
    return Stretch(
        tuple([source for source in sources if source.stop > source.start]),
        slice(first - skipped, end - skipped),
        slice(first, end),
    )
