"""The function that callers see, around the one that knows only arrays."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from .._arguments.default_axis import DEFAULT_AXIS, is_default
from .._arguments.labels import is_dataset, is_labelled, labels_of
from .._transforms.timefreq.result import Result
from . import conversion, groups, lazy
from .call import Call, Rule
from .trees import leaves

_OTHER_NAME: Final = {"axis": "axes", "axes": "axis"}


def with_series(function: Callable[..., Any], rule: Rule) -> Callable[..., Any]:
    signature = inspect.signature(function)
    first = next(iter(signature.parameters))
    own = next((name for name in _OTHER_NAME if name in signature.parameters), "")
    other, takes_bands = _OTHER_NAME.get(own, ""), rule.takes_bands
    is_of_pair = bool(rule.other_signals)

    def public(*args: Any, **kwargs: Any) -> Any:
        if other in kwargs:
            kwargs = _renamed(kwargs, other, own)
        data = args[0] if args else kwargs.get(first)
        if is_of_pair and isinstance(data, np.ndarray) and not torch.compiler.is_compiling():
            kwargs = {**kwargs, **_axis_of_second(signature, rule, args, kwargs)}
        if (type(data) is Tensor and data.is_floating_point()) or _is_ordinary(data, takes_bands):
            return function(*args, **kwargs)
        bound = signature.bind(*args, **kwargs)
        is_left_out = own not in bound.arguments
        bound.apply_defaults()
        if is_left_out and bound.arguments.get(own) == -1:
            bound.arguments[own] = DEFAULT_AXIS
        call = Call(function, rule, bound.arguments)
        return groups.computed(call._replace(rule=rule.for_call(call)))

    # torch.compile keeps its graphs, and counts them, for each code object.
    public.__code__ = public.__code__.replace(co_name=function.__name__)
    return functools.wraps(function)(public)


def _renamed(kwargs: dict[str, Any], other: str, own: str) -> dict[str, Any]:
    if own in kwargs:
        raise TypeError("axis and axes are two names of one argument: pass only one of them")
    value = kwargs[other]
    if own == "axis" and isinstance(value, (tuple, list)):
        if len(value) != 1:
            raise ValueError(f"axes must name one axis, got {value!r}")
        value = value[0]
    return {**{name: each for name, each in kwargs.items() if name != other}, own: value}


def _axis_of_second(
    signature: inspect.Signature, rule: Rule, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> dict[str, int]:
    """Beside a plain array, a second signal with labels chooses the default axis."""
    given = signature.bind(*args, **kwargs).arguments
    second = given[rule.other_signals[0]]
    if "axis" in given or not is_labelled(second) or is_dataset(second) or second.ndim == 0:
        return {}
    labels = labels_of(second)
    axis = labels.default_axis("axis", DEFAULT_AXIS)
    labels.check_times(axis)
    return {} if is_default(axis) else {"axis": axis % second.ndim - second.ndim}


def _is_ordinary(data: Any, takes_bands: bool) -> bool:
    """Whether the layer has nothing to do. For tensors, torch.compile follows this."""
    if isinstance(data, (Tensor, np.ndarray)):
        return torch.compiler.is_compiling() or not conversion.is_costly(data)
    if not takes_bands:
        return not (is_labelled(data) or lazy.is_lazy(data) or groups.is_labelled_list(data))
    lead = data[0] if isinstance(data, (list, tuple)) and data else None
    lead = data.values if isinstance(data, Result) else lead
    if isinstance(lead, Tensor) or torch.compiler.is_compiling():
        return True
    return not any([is_labelled(each) or lazy.is_lazy(each) for each in leaves(data)])
