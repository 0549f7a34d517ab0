"""The labels of pandas and xarray objects: taken off the data, and put on its results.

A result is described by one *place* for each of its axes, which says what that axis runs over.

Both libraries are optional. Whoever has one of their objects has imported it, so they are looked
up in ``sys.modules``.
"""

import copy
import sys
from collections.abc import Hashable, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

from . import arrays
from .arrays import Array
from .default_axis import axis_for, holds_times, is_default, names_time
from .integers import has_entries, integer

# A new dimension gets this before its name if the data has one of that name, as rasters have bands.
_PREFIX: Final = "wavelet_"


class Along(NamedTuple):
    """An axis of the result that has the labels of one of the data, at every hop-th position."""

    axis: int
    hop: int = 1


class Resampled(NamedTuple):
    """An axis of the result that runs along one of the data, but not through its positions."""

    axis: int


class New(NamedTuple):
    """An axis that the data does not have."""

    name: str
    labels: Any = None


Place: TypeAlias = Along | Resampled | New


def is_instance(value: Any, module: str, *kinds: str) -> bool:
    """``isinstance``, for classes of a module that may not have been imported."""
    library = sys.modules.get(module)
    return library is not None and isinstance(value, tuple([getattr(library, k) for k in kinds]))


def is_table(value: Any) -> bool:
    return is_instance(value, "pandas", "DataFrame", "Series")


def is_dataset(value: Any) -> bool:
    return is_instance(value, "xarray", "Dataset")


def is_labelled(value: Any) -> bool:
    return is_table(value) or is_instance(value, "xarray", "DataArray", "Dataset")


def axis_or_name(argument: str, value: Any) -> int | str:
    return value if isinstance(value, str) else integer(argument, value)


def labels_of(data: Any) -> "Labels":
    """Those of a Series, a DataFrame or a DataArray."""
    return TableLabels(data) if is_table(data) else ArrayLabels(data)


class Labels:
    """The names of an object's axes, and the index of each."""

    def __init__(self, owner: Any, dims: Sequence[Hashable]) -> None:
        self.owner, self.dims = owner, tuple(dims)

    def index(self, axis: int) -> Any:
        """The pandas index of an axis, or None if it has none."""
        raise NotImplementedError

    def default_axis(self, argument: str, default: Any) -> Any:
        """The axis for a caller who names none."""
        raise NotImplementedError

    def values_of(self, name: str, other: Any, along: Sequence[int] = ()) -> Array:
        """The values of the owner or of a like object, with the owner's axes and order of labels.

        Axes that ``other`` lacks get the size 1. A Series runs ``along`` an axis, unless the name
        of its index is that of a DataArray's dimension.
        """
        raise NotImplementedError

    def ignoring(self, axes: Sequence[int]) -> "Labels":
        """The labels for an object that has other positions along ``axes``."""
        raise NotImplementedError

    def on(self, values: Array, places: Sequence[Place], *, keeps_unit: bool = False) -> Any:
        """A labelled result. With ``keeps_unit`` it gets the attributes, which may name a unit."""
        raise NotImplementedError

    def on_like(self, values: Array) -> Any:
        """``on`` for a result with the owner's axes and unit."""
        return self.on(values, [Along(axis) for axis in range(len(self.dims))], keeps_unit=True)

    def axes(self, argument: str, given: Any) -> Any:
        """The value of an argument such as ``axis``, with numbers in place of names."""
        if is_default(given):
            return self.default_axis(argument, given)
        if isinstance(given, str):
            return self._axis_named(argument, given)
        if has_entries(given):
            return tuple([self.axes(argument, each) for each in given])
        return given

    def check_times(self, axis: int, *, is_causal: bool = False) -> None:
        """Refuses times that are out of order, since neighbours would not be neighbours in time."""
        if not self._has_times(axis):
            return
        index = self.index(axis)
        if not (index.is_monotonic_increasing or (index.is_monotonic_decreasing and not is_causal)):
            raise ValueError(
                f"the times along {self.dims[axis]!r} must be "
                f"{'rising for a causal transform' if is_causal else 'in order'}, with none "
                "missing: sort the data by them, or drop them if its own order is the right one"
            )

    def _has_times(self, axis: int) -> bool:
        """Numbers are times too, such as seconds or years, if the name of their axis says so."""
        index = self.index(axis)
        is_numeric = index is not None and index.dtype.kind in "fiu"
        return holds_times(index) or (is_numeric and names_time(self.dims[axis]))

    def _axis_named(self, argument: str, name: str) -> int:
        if name not in self.dims:
            raise unknown_dimension(argument, name, self.dims)
        return self.dims.index(name)

    def _axes_of_table(self, name: str, table: Any, along: Sequence[int]) -> Sequence[int]:
        count = len(self.dims)
        if table.ndim not in (count, len(along)):
            raise ValueError(
                f"{name} must have {len(along)} or {count} axes, got a {type(table).__name__}"
            )
        return range(count) if table.ndim == count else along

    def _order(self, name: str, axis: int, theirs: Any) -> Any:
        """The index that brings another object's labels into the order of those of ``axis``."""
        own = self.index(axis)
        if own is None or theirs is None or own.equals(theirs):
            return slice(None)
        if len(own) == len(theirs) and theirs.is_unique and own.isin(theirs).all():
            return theirs.get_indexer(own)
        raise ValueError(
            f"{name} must have the data's labels along {self.dims[axis]!r}, {_listed(own)}, got "
            f"{_listed(theirs)}: select the same from both, or pass an array to go by position"
        )


class TableLabels(Labels):
    """Those of a Series or a DataFrame. A result of more than two axes is *folded* into a table."""

    def __init__(self, owner: Any, indexes: Sequence[Any] | None = None) -> None:
        self.indexes = list(owner.axes if indexes is None else indexes)
        names = ["index", "columns"] if indexes is None else [None] * len(indexes)
        super().__init__(
            owner, [index.name or name for index, name in zip(self.indexes, names, strict=False)]
        )

    def index(self, axis: int) -> Any:
        return self.indexes[axis]

    def default_axis(self, argument: str, default: Any) -> Any:
        self._check_one_series(argument)
        if self.owner.ndim == 1:
            return default
        try:
            return axis_for(self.owner, default, argument)
        except ValueError as error:
            if self.owner.index.inferred_type != "string" or len(self.owner) == 0:
                raise
            raise ValueError(
                f"{error}. The index holds text, from {self.owner.index[0]!r} to "
                f"{self.owner.index[-1]!r}: if that means times, convert it with pandas.to_datetime"
            ) from None

    def values_of(self, name: str, other: Any, along: Sequence[int] = ()) -> Array:
        if is_instance(other, "xarray", "DataArray") and other.indexes and other.ndim <= 2:
            other = other.to_pandas()
        if not is_table(other):
            return other
        values, count = arrays.as_array(name, other), len(self.indexes)
        if other is self.owner and count != other.ndim:
            return values.reshape([len(index) for index in self.indexes])
        axes = self._axes_of_table(name, other, along)
        for place, (axis, theirs) in enumerate(zip(axes, other.axes, strict=True)):
            values = values[(*[slice(None)] * place, self._order(name, axis, theirs))]
        return np.expand_dims(values, tuple([axis for axis in range(count) if axis not in axes]))

    def on(
        self, values: Array, places: Sequence[Place], *, keeps_unit: bool = False, rows: int = -1
    ) -> Any:
        """The first ``rows`` axes share the index, and the others share the columns."""
        pandas = sys.modules["pandas"]
        indexes = [self._index_at(*each) for each in zip(places, values.shape, strict=True)]
        if not indexes:
            return values
        if len(indexes) == 1:
            name = self.owner.name if self.owner.ndim == 1 else None
            result = pandas.Series(values, indexes[0], name=name, copy=False)
        else:
            index, columns = _product(indexes[:rows]), _product(indexes[rows:])
            table = values.reshape(len(index), len(columns))
            result = pandas.DataFrame(table, index, columns, copy=False)
        result.attrs = self.owner.attrs if keeps_unit else {}
        return result

    def ignoring(self, axes: Sequence[int]) -> "TableLabels":
        labels = copy.copy(self)
        labels.indexes = [None if i in axes else index for i, index in enumerate(self.indexes)]
        return labels

    def unfolded(self, name: str) -> "TableLabels":
        """The labels of the result that ``on`` folded, if the index has the level ``name``."""
        index = self.indexes[0]
        level = new_dimension(name, index.names)
        if level is None or index.nlevels == 1 or self.owner.ndim == 1:
            return self
        at, own = index.names.index(level), index.get_level_values(level)
        count, inner = own.nunique(), int(np.argmax(own != own[0])) or len(own)
        inner = inner if at < index.nlevels - 1 else 1
        parts = [
            index[cut].droplevel([each for each in range(index.nlevels) if each not in levels])
            for levels, cut in [
                (range(at), slice(None, None, count * inner)),
                ([at], slice(None, count * inner, inner)),
                (range(at + 1, index.nlevels), slice(inner)),
            ]
            if levels
        ]
        if not _product(parts).equals(index):
            raise ValueError(
                f"the rows must stay in their order, with every {name} for each signal; got "
                f"{_listed(index)}"
            )
        return TableLabels(self.owner, [*parts, self.indexes[1]])

    def _check_one_series(self, argument: str) -> None:
        """Times repeat where the rows of several series are mixed, as in a table of many sites."""
        index = self.indexes[0]
        if not self._has_times(0):
            return
        # Once pandas has found an index to be in order, it needs no hash table to look for repeats.
        is_in_order = index.is_monotonic_increasing or index.is_monotonic_decreasing
        if (is_in_order or not index.hasnans) and not index.is_unique:
            raise ValueError(
                f"{argument} must be given, since times repeat along {self.dims[0]!r}, as "
                f"{index[index.duplicated()][0]} does. If the rows hold several series, add what "
                "tells them apart to the index with set_index(..., append=True), and name the "
                f'level of time; if they are one series, pass {argument}="index"'
            )

    def _axis_named(self, argument: str, name: str) -> int:
        if name in ("index", "columns")[: self.owner.ndim]:
            return int(name == "columns")
        return super()._axis_named(argument, name)

    def _index_at(self, place: Place, size: int) -> Any:
        pandas = sys.modules["pandas"]
        if isinstance(place, Along):
            return self.indexes[place.axis][:: place.hop][:size]
        if isinstance(place, Resampled):
            return pandas.RangeIndex(size, name=self.indexes[place.axis].name)
        name = _free_name(place.name, [name for index in self.indexes for name in index.names])
        return pandas.Index(range(size) if place.labels is None else place.labels, name=name)


class ArrayLabels(Labels):
    """Those of a DataArray. The names and times of a Dataset's dimensions are found here too."""

    def __init__(self, owner: Any) -> None:
        super().__init__(owner, owner.dims)

    def index(self, axis: int) -> Any:
        return self.owner.indexes.get(self.dims[axis])

    def default_axis(self, argument: str, default: Any) -> Any:
        found = [
            i for i, dim in enumerate(self.dims) if names_time(dim) or holds_times(self.index(i))
        ]
        if len(found) > 1:
            raise ValueError(
                f"{argument} must be given, since the dimensions "
                f"{_listed([self.dims[i] for i in found])} all hold times"
            )
        return found[0] if found else default

    def values_of(self, name: str, other: Any, along: Sequence[int] = ()) -> Array:
        if is_table(other):
            dims = [index.name for index in other.axes]
            if not set(dims) <= set(self.dims):
                dims = [self.dims[axis] for axis in self._axes_of_table(name, other, along)]
            coords = list(zip(dims, [index.to_flat_index() for index in other.axes], strict=True))
            other = sys.modules["xarray"].DataArray(arrays.as_array(name, other), coords)
        if not is_instance(other, "xarray", "DataArray"):
            return other
        for dim in other.dims:
            axis = self._axis_named(f"each dimension of {name}", dim)
            other = other.isel({dim: self._order(name, axis, other.indexes.get(dim))})
        values = other.transpose(*[dim for dim in self.dims if dim in other.dims]).data
        if other.ndim == len(self.dims):
            return values
        return values[tuple([slice(None) if dim in other.dims else None for dim in self.dims])]

    def ignoring(self, axes: Sequence[int]) -> "ArrayLabels":
        along = {self.dims[axis] for axis in axes}
        names = [name for name, each in self.owner.coords.items() if along & set(each.dims)]
        return ArrayLabels(self.owner.drop_vars(names))

    def on(self, values: Array, places: Sequence[Place], *, keeps_unit: bool = False) -> Any:
        dims, cuts, added = [], {}, {}
        for place, size in zip(places, values.shape, strict=True):
            if isinstance(place, New):
                dim: Hashable = _free_name(place.name, [*self.dims, *self.owner.coords])
                if place.labels is not None:
                    added[dim] = place.labels
            else:
                dim = self.dims[place.axis]
            if isinstance(place, Along):
                cuts[dim] = slice(0, size * place.hop, place.hop)
                if place.hop > 1 and self.index(place.axis) is None:
                    added[dim] = np.arange(size) * place.hop
            dims.append(dim)
        coords = self.owner.coords.to_dataset()
        coords = coords.drop_dims([dim for dim in coords.dims if dim not in cuts])
        coords = coords.isel(cuts, missing_dims="ignore").assign_coords(added)
        attrs = self.owner.attrs if keeps_unit else None
        result = sys.modules["xarray"].DataArray(values, coords.coords, dims, attrs=attrs)
        # Without a name, a DataArray would take that of a Dask array.
        result.name = self.owner.name
        return result


def new_dimension(name: str, names: Sequence[Hashable]) -> str | None:
    """Which of ``names`` a result gave to its new axis ``name``, if any."""
    return next((each for each in (_PREFIX + name, name) if each in names), None)


def unknown_dimension(argument: str, name: Hashable, dims: Sequence[Hashable]) -> ValueError:
    return ValueError(
        f"{argument} must be one of the data's dimensions, {_listed(dims)}, got {name!r}"
    )


def _free_name(name: str, taken: Sequence[Hashable]) -> str:
    return _free_name(_PREFIX + name, taken) if name in taken else name


def _product(indexes: Sequence[Any]) -> Any:
    """Every combination of the labels, the last fastest. Each index may have several levels."""
    if len(indexes) == 1:
        return indexes[0]
    grids = np.indices([len(index) for index in indexes])
    return sys.modules["pandas"].MultiIndex.from_arrays(
        [
            index.get_level_values(level).take(grid.ravel())
            for index, grid in zip(indexes, grids, strict=True)
            for level in range(index.nlevels)
        ]
    )


def _listed(labels: Sequence[Any]) -> str:
    shown = ", ".join(repr(each) for each in labels[:6])
    return f"({shown}, and {len(labels) - 6} more)" if len(labels) > 6 else f"({shown})"
