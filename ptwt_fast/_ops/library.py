"""Registers maps and jobs as the operators ``torch.ops.ptwt_fast.*``."""

from collections.abc import Callable, Sequence
from typing import Any, Final, TypeVar

import torch
from torch import Tensor

from .._runtime import torch_private
from .._runtime.plans import Tensors
from .._runtime.routing import check_choice
from . import dispatch
from .operation import Operation

_Kind = TypeVar("_Kind", bound=type[Operation])

_LEGACY_VMAP_LEVELS: Final = range(1, 64)

_library = torch.library.Library("ptwt_fast", "DEF")


def register(kind: _Kind) -> _Kind:
    """A class decorator. It defines the operator of ``kind.schema``, with all of its rules."""
    # This overload comes first. At exit torch fails to remove one of two overloads that have the
    # same arguments, and would abort on meeting it while it looked for a later one.
    if "SymInt" in kind.schema:
        _define_for_traces(kind)
    # A compiler must keep the strides of the data if the results follow them. Otherwise it should
    # not try to: that can take a copy, and Inductor cannot copy complex numbers on a GPU.
    layout = torch.Tag.needs_exact_strides if kind.follows_layout else torch.Tag.flexible_layout
    tags = torch.Tag.pt2_compliant_tag, layout
    _define(kind, kind.schema, tags)
    if kind.reads_extras_on_host:
        # A CUDA graph would replay what the host did with the values that it read at the capture.
        # The tag has torch.compile run this overload between its graphs.
        _define(kind, kind.schema.replace("(", ".host(", 1), (*tags, torch.Tag.cudagraph_unsafe))
    return kind


def _define_for_traces(kind: type[Operation]) -> None:
    """An overload that takes sizes as tensors, which is how torch.jit.trace follows them."""
    name, signature = kind.schema.split("(", 1)
    _library.define(f"{name}.traced({signature.replace('SymInt', 'Tensor')}")
    are_sizes = [each.startswith("SymInt") for each in signature.split(", ")]

    def call(*arguments: Any) -> Any:
        operator = getattr(torch.ops.ptwt_fast, name).default
        pairs = zip(arguments, are_sizes, strict=True)
        return operator(*[_numbers(each) if is_size else each for each, is_size in pairs])

    _library.impl(f"{name}.traced", call, "CompositeImplicitAutograd")


def _numbers(sizes: Tensor | list[Tensor]) -> int | list[int]:
    return int(sizes) if isinstance(sizes, Tensor) else [int(size) for size in sizes]


def _define(kind: type[Operation], schema: str, tags: Sequence[torch.Tag]) -> None:
    returns_list = schema.endswith("[]")

    def kernel(body: Callable[[Operation, Tensors, Tensors], list[Tensor]]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            # No argument is optional, but AOTInductor passes None for an empty list.
            given: list[Any] = [[] if argument is None else argument for argument in arguments]
            operation, data, extras = kind.from_arguments(*given)
            check_choice(operation.choice)
            results = body(operation, data, extras)
            return results if returns_list else results[0]

        return call

    def vmap_rule(info: Any, in_dims: Sequence[Any], *arguments: Any) -> tuple[Any, Any]:
        # ``from_arguments`` must see the shapes of one item. So it is given stand-ins of those
        # shapes, and each stand-in is then exchanged for its whole batch.
        batches: dict[int, Tensor] = {}

        def item(argument: Any, axis: Any) -> Any:
            if isinstance(argument, list) and argument and isinstance(argument[0], Tensor):
                return [item(*pair) for pair in zip(argument, axis, strict=True)]
            if not isinstance(argument, Tensor):
                return argument
            batch = _in_front(argument, axis, info.batch_size)
            stand_in = batch.new_empty(()).expand(batch.shape[1:])
            batches[id(stand_in)] = batch
            return stand_in

        operation, *items = kind.from_arguments(*map(item, arguments, in_dims))
        data, extras = ([batches[id(tensor)] for tensor in tensors] for tensors in items)
        results = dispatch.run(operation.batched(info.batch_size), data, extras)
        return (results, [0] * len(results)) if returns_list else (results[0], 0)

    name = schema.split("(")[0]
    _library.define(schema, tags=tags)
    _library.impl(name, kernel(dispatch.compute), "CompositeExplicitAutograd")
    _library.impl(name, kernel(kind.record_operator), "Autograd")
    _library.impl(name, kernel(_run_legacy_batch), "Batched")
    fake = kernel(lambda operation, data, _: operation.empty_results(data))
    torch.library.register_fake(f"ptwt_fast::{name}", fake, lib=_library)
    torch.library.register_vmap(f"ptwt_fast::{name}", vmap_rule, lib=_library)


def write_sizes(sizes: Sequence[int]) -> list[Any]:
    """Sizes for an argument of the type ``SymInt``. Under torch.jit.trace, all become tensors."""
    if not torch.jit.is_tracing():
        return list(sizes)
    return [
        size if isinstance(size, Tensor) else torch.full((), size, dtype=torch.int64, device="cpu")
        for size in sizes
    ]


def _in_front(tensor: Tensor, axis: int | None, size: int) -> Tensor:
    return tensor.expand(size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)


def _run_legacy_batch(operation: Operation, data: Tensors, extras: Tensors) -> list[Tensor]:
    """The rule for the older vmap behind ``is_grads_batched`` and ``jacobian(vectorize=True)``."""
    unbatch = torch_private.remove_legacy_batch_axis
    for level in _LEGACY_VMAP_LEVELS:
        # That vmap tells us neither its level nor its size, so we try each level. A tensor that is
        # not batched at a level is expanded to the size that we offer, which is 0 here.
        size = max(unbatch(tensor, level, 0, 0).shape[0] for tensor in (*data, *extras))
        if size:
            data, extras = ([unbatch(t, level, size, 0) for t in side] for side in (data, extras))
            results = dispatch.run(operation.batched(size), data, extras)
            return [torch_private.add_legacy_batch_axis(result, 0, level) for result in results]
    raise ValueError("a batch of gradients must not be empty")
