"""A call with one Series, DataFrame or DataArray, or with bands that are such."""

from typing import Any

from .._arguments.labels import is_labelled
from . import conversion, lazy
from .call import Call
from .trees import leaves


def computed(call: Call) -> Any:
    labelled = [each for each in leaves(call.data) if is_labelled(each)]
    if not labelled:
        return _of_arrays(call)
    if not call.rule.takes_labels(call):
        return call()
    labels = call.rule.opened(call, labelled[0])
    bare = call.rule.bare(call, labels)
    return call.rule.labelled(bare, labels, _of_arrays(bare))


def _of_arrays(call: Call) -> Any:
    if any(map(lazy.is_lazy, leaves(call.data))) and (divisible := call.rule.for_dask(call)):
        return lazy.deferred(divisible)
    return conversion.computed(call)
