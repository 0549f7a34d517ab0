"""Makes every public function and module a *leaf* of ``torch.fx.symbolic_trace``.

That tracer passes proxies, which have no shape to check or to plan with. So a leaf records one node
for its whole call, as torch's own layers do. The names come from each namespace's ``__all__``, so
a new function or module needs no entry here.
"""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, Final, NoReturn

import numpy as np
import pywt
import torch
from torch import fx

from .._runtime.torch_private import is_fx_tracing

# fx cannot write these into a graph's code, so the traced module holds them as attributes.
_HELD: Final = (pywt.Wavelet, pywt.ContinuousWavelet, np.ndarray, np.generic)
# torch.jit.script calls this attribute first. Every leaf has it, and so is known by it.
_MARK: Final = "__prepare_scriptable__"


def make_leaves(package: str) -> None:
    """Call this when a package has been imported. It covers the public modules that it imported."""
    leaves: dict[Any, Any] = {}
    for path, namespace in sorted(sys.modules.copy().items()):
        if not f"{path}.".startswith(f"{package}.") or "._" in path:
            continue
        for name in getattr(namespace, "__all__", ()):
            value: Any = vars(namespace).get(name)
            is_ours = str(getattr(value, "__module__", "")).startswith("ptwt_fast")
            if not is_ours or _MARK in getattr(value, "__dict__", ()):
                continue
            if inspect.isclass(value) and issubclass(value, torch.nn.Module):
                _make_module_a_leaf(value)
            elif inspect.isfunction(value):
                # A function that two modules export stays one function.
                if value not in leaves:
                    leaves[value] = _leaf_function(value, path, name)
                setattr(namespace, name, leaves[value])


def _leaf_function(function: Callable[..., Any], path: str, name: str) -> Callable[..., Any]:
    def leaf(*args: Any, **kwargs: Any) -> Any:
        if is_fx_tracing() and (tracer := _tracer_of(args, kwargs)):
            return _record(tracer, "call_function", leaf, args, kwargs)
        return function(*args, **kwargs)

    functools.update_wrapper(_with_own_code(leaf, name), function)
    # Pickles, and the code that fx writes, find the leaf by these names.
    leaf.__module__, leaf.__name__, leaf.__qualname__ = path, name, name
    setattr(leaf, _MARK, _refuse_script)
    return leaf


def _make_module_a_leaf(kind: Any) -> None:
    compute = kind.forward

    # A leaf must be recorded ahead of its hooks, which run when the traced module calls it.
    def call(self: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        # A module without arguments, such as a LearnableWavelet, has proxies for its parameters.
        if is_fx_tracing() and (tracer := _tracer_of(args, kwargs) or _tracer_of_parameters(self)):
            return _record(tracer, "call_module", tracer.path_of_module(self), args, kwargs)
        return super(kind, self).__call__(*args, **kwargs)

    # fx calls the module that it was given by its ``forward``, and a graph cannot call its own
    # root. So the traced module gets a root of its own, whose one layer this is.
    def forward(self: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        if is_fx_tracing() and type(self).forward is forward:
            tracer = _tracer_of(args, kwargs)
            if tracer and tracer.root is self:
                tracer.root = torch.nn.ModuleDict({"layer": self}).train(self.training)
                return _record(tracer, "call_module", "layer", args, kwargs)
        return compute(self, *args, **kwargs)

    kind.__call__ = _with_own_code(call, f"{kind.__name__}.__call__")
    kind.forward = functools.wraps(compute)(_with_own_code(forward, f"{kind.__name__}.forward"))
    setattr(kind, _MARK, _refuse_script)


def _with_own_code(wrapper: Callable[..., Any], name: str) -> Callable[..., Any]:
    """torch.compile keeps only a few graphs for each code object, so wrappers must share none."""
    wrapper.__code__ = wrapper.__code__.replace(co_name=name)
    return wrapper


def _tracer_of(*values: Any) -> Any:
    """The tracer of any proxy in the nest. make_fx and torch.export use fx too, but pass none."""
    found: list[Any] = []
    fx.node.map_aggregate(values, found.append)
    return next((each.tracer for each in found if isinstance(each, fx.Proxy)), None)


def _tracer_of_parameters(module: torch.nn.Module) -> Any:
    return _tracer_of([getattr(module, name) for name, _ in module.named_parameters(recurse=False)])


def _record(tracer: Any, kind: str, target: Any, *arguments: Any) -> Any:
    def written(value: Any) -> Any:
        if not isinstance(value, _HELD):
            return value
        name = tracer.get_fresh_qualname("_wavelet_constant")
        setattr(tracer.root, name, value)
        return tracer.create_proxy("get_attr", name, (), {})

    return tracer.create_proxy(kind, target, *fx.node.map_aggregate(arguments, written))


def _refuse_script(*_: Any) -> NoReturn:
    raise RuntimeError(
        "torch.jit.script cannot compile the functions and modules of ptwt_fast. Trace the part "
        "that calls them with torch.jit.trace: scripted code can call the result."
    )
