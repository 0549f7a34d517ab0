"""Objects that hold several arrays, each of which gets a call of its own.

Those are the variables of a Dataset, and the series of a *long table*, whose index has a level for
time and others that tell its series apart. The entries of a list share one call instead.
"""

import sys
from typing import Any

import numpy as np

from .._arguments.default_axis import holds_times, is_default
from .._arguments.labels import ArrayLabels, is_dataset, is_labelled, is_table, labels_of
from . import labelled
from .call import Call
from .trees import leaves, mapped


def is_labelled_list(data: Any) -> bool:
    is_listed = isinstance(data, (list, tuple)) and len(data) > 0
    return is_listed and is_labelled(data[0]) and not is_dataset(data[0])


def computed(call: Call) -> Any:
    if not call.rule.takes_bands and is_labelled_list(call.data):
        return _of_list(call)
    first: Any = next((each for each in leaves(call.data) if is_labelled(each)), None)
    if is_dataset(first):
        return _of_dataset(call, first)
    if is_table(first) and first.index.nlevels > 1 and not call.rule.unfolds:
        axis = call.arguments.get(call.axis_name)
        if isinstance(axis, str) and axis in first.index.names:
            return _of_long_table(call, first, axis)
        if is_default(axis) and _may_be_long(first) and call.rule.takes_labels(call):
            raise ValueError(
                f"{call.axis_name} must be given for an index with the levels "
                f"{tuple(first.index.names)}: name that of time if the others tell series apart, "
                f"or pass {call.axis_name}=0 if all rows are one series"
            )
    return labelled.computed(call)


def _may_be_long(table: Any) -> bool:
    """A DataFrame whose levels hold no times is asked for its axis later, as any other is."""
    return table.ndim == 1 or any(map(holds_times, table.index.levels))


def _of_list(call: Call) -> Any:
    """The list is axis 0 of an array, and gives arrays. Labels only choose and match the axes."""
    argument, (first, *_) = call.axis_name, call.data
    if call.rule.unfolds or argument not in call.arguments or not call.rule.takes_labels(call):
        return call()
    labels, given = labels_of(first), call.arguments[argument]
    if is_default(given) and is_table(first) and first.ndim == 2 and not holds_times(first.index):
        raise ValueError(
            f"{argument} must be given for a list of DataFrames whose index holds no times: pass "
            f'{argument}="index" if each column is a signal, or "columns" if each row is one'
        )

    def in_list(axis: Any) -> Any:
        if not (is_default(axis) or isinstance(axis, str)):
            return axis
        own = labels.axes(argument, axis)
        return own if own < 0 else own + 1

    call = call.changed({argument: mapped(in_list, given)})
    axes = [axis - 1 for axis in call.axes((len(call.data), *first.shape)) if axis > 0]
    of_any_length, is_causal = labels.ignoring(axes), bool(call.arguments.get("causal"))

    def values_of(name: str, entry: Any) -> Any:
        if not is_labelled(entry):
            return entry
        if entry.ndim != first.ndim:
            raise ValueError(
                f"{name} must have the dimensions of the first entry, {labels.dims}, got the "
                f"shape {entry.shape}"
            )
        values, own = of_any_length.values_of(name, entry), labels_of(entry)
        for axis in axes:
            dim = labels.dims[axis]
            own.check_times(own.dims.index(dim) if dim in own.dims else axis, is_causal=is_causal)
        return values

    for name in call.data_name, *call.rule.other_signals:
        signal = call.arguments[name]
        if is_labelled_list(signal):
            values = [values_of(f"{name}[{i}]", entry) for i, entry in enumerate(signal)]
        else:
            values = values_of(name, signal)
        call = call.changed({name: values})
    return call()


def _of_dataset(call: Call, dataset: Any) -> Any:
    """Variables that lack a transformed dimension are passed on, as xarray's own methods do it."""
    dims = _transformed_dims(call, dataset)
    if dims:
        call = call.changed({call.axis_name: dims if call.axis_name == "axes" else dims[0]})
    results = {}
    for name, variable in dataset.data_vars.items():
        if not all(dim in variable.dims for dim in dims) or not call.rule.takes_variable(variable):
            continue
        if variable.dtype.kind not in "cfiub":
            raise TypeError(
                f"{call.data_name} must hold numbers, got a Dataset whose variable {name!r} has "
                f"the dtype {variable.dtype}: make it a coordinate with set_coords, or drop it"
            )
        arguments = {
            key: mapped(lambda each, k=key, n=name: _variable(k, each, n), value)
            for key, value in call.arguments.items()
            if any(map(is_dataset, leaves(value)))
        }
        results[name] = labelled.computed(call.changed(arguments))
    if not results:
        raise ValueError(f"{call.data_name} must have a variable along the dimensions {dims}")

    def joined(*parts: Any) -> Any:
        if not is_labelled(parts[0]):
            return parts[0]
        attrs = dataset.attrs if call.rule.keeps_unit else None
        found = sys.modules["xarray"].Dataset(dict(zip(results, parts, strict=True)), attrs=attrs)
        # A variable along a dimension that the results lack, or have changed, has no place there.
        return found.assign(
            {
                name: variable
                for name, variable in dataset.data_vars.items()
                if name not in results
                and all(found.sizes.get(dim) == dataset.sizes[dim] for dim in variable.dims)
            }
        )

    return mapped(joined, *results.values())


def _transformed_dims(call: Call, dataset: Any) -> tuple[Any, ...]:
    """A Dataset's variables each have their own order of axes, so a number would mean nothing."""
    if call.axis_name not in call.arguments:
        return ()
    labels, given = ArrayLabels(dataset), call.arguments[call.axis_name]
    names = [given] if isinstance(given, str) else given
    if is_default(given):
        axis = labels.default_axis(call.axis_name, 0 if len(labels.dims) == 1 else None)
        names = None if axis is None else [labels.dims[axis]]
    if not isinstance(names, (tuple, list)) or not all(isinstance(name, str) for name in names):
        raise ValueError(
            f"{call.axis_name} must name a dimension of the Dataset, one of {labels.dims}, got "
            f"{'none' if is_default(given) else repr(given)}"
        )
    return tuple([labels.dims[axis] for axis in labels.axes(call.axis_name, names)])


def _variable(argument: str, value: Any, name: Any) -> Any:
    if not is_dataset(value):
        return value
    if name not in value:
        raise ValueError(f"{argument} must have the variable {name!r} too, got {list(value)}")
    return value[name]


def _of_long_table(call: Call, table: Any, level: str) -> Any:
    """Results with a row for each sample keep the table's rows. Others are stacked by series."""
    pandas = sys.modules["pandas"]
    others = [name or i for i, name in enumerate(table.index.names) if name != level]
    is_cropped = call.rule.takes_bands and not call.rule.keeps_rows(call)
    if not call.rule.takes_long_tables or is_cropped or len(table) == 0:
        raise ValueError(
            f"{call.axis_name} names the level {level!r} of a MultiIndex, which this call does not "
            f"take: give each series its own column, with unstack({others})"
        )
    series = table.index.droplevel(level)
    codes, keys = series.factorize(use_na_sentinel=False)
    keys, order = keys.set_names(series.names), np.argsort(codes, kind="stable")

    def of_rows(rows: Any) -> Any:
        def cut(each: Any) -> Any:
            if each is not None and not (is_table(each) and each.index.equals(table.index)):
                raise ValueError(f"all bands in {call.data_name} must have the same index")
            return None if each is None else each.iloc[rows].droplevel(others)

        changes = {call.data_name: mapped(cut, call.data), call.axis_name: 0}
        return labelled.computed(call.changed(changes))

    results = [of_rows(rows) for rows in np.split(order, np.cumsum(np.bincount(codes))[:-1])]
    # The default level decides the number of bands, which are arrays of their own or columns.
    is_aligned = call.rule.keeps_rows(call)
    outlines = {tuple([is_aligned or each.shape[-1:] for each in leaves(r)]) for r in results}
    if len(outlines) > 1:
        raise ValueError("level must be given, since series of these lengths have different ones")

    def joined(*parts: Any) -> Any:
        if not is_table(parts[0]):
            return pandas.Series(np.array(parts), keys, name=table.name)
        if is_aligned:
            return pandas.concat(parts).iloc[np.argsort(order)].set_axis(table.index)
        if parts[0].ndim == 1:
            return pandas.DataFrame(np.stack(parts), keys, parts[0].index)
        return pandas.concat(parts, keys=keys, names=[*keys.names, *parts[0].index.names])

    return mapped(joined, *results)
