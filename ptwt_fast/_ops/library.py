"""Registers maps as the operators ``torch.ops.ptwt_fast.*``."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._runtime import torch_private
from .._runtime.routing import check_backend
from . import dispatch
from .map import Map, Run, Tensors

_LEGACY_VMAP_LEVELS = range(1, 64)

_library = torch.library.Library("ptwt_fast", "DEF")


def register(kind: type[Map]) -> None:
    returns_list = kind.schema.endswith("[]")

    def kernel(body: Run) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            # No argument is optional, but AOTInductor passes None for an empty list.
            given: list[Any] = [[] if argument is None else argument for argument in arguments]
            map_, left, right = kind.from_arguments(*given)
            check_backend(map_.backend)
            results = body(map_, left, right)
            return results if returns_list else results[0]

        return call

    def vmap_rule(info: Any, in_dims: Sequence[Any], *arguments: Any) -> tuple[Any, Any]:
        # A map reads the shapes of one item; its tensors are then swapped for the whole batch.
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

        map_, *items = kind.from_arguments(*map(item, arguments, in_dims))
        left, right = ([batches[id(tensor)] for tensor in tensors] for tensors in items)
        results = dispatch.run(map_.batched(info.batch_size), left, right)
        return (results, [0] * len(results)) if returns_list else (results[0], 0)

    # The layout of the results follows that of the data, so a compiler must leave it alone.
    tags = (torch.Tag.pt2_compliant_tag, torch.Tag.needs_exact_strides)
    name = _library.define(kind.schema, tags=tags)
    _library.impl(name, kernel(dispatch.compute), "CompositeExplicitAutograd")
    _library.impl(name, kernel(dispatch.differentiate_operator), "Autograd")
    _library.impl(name, kernel(_run_legacy_batch), "Batched")
    fake = kernel(lambda map_, left, _: map_.empty_results(left))
    torch.library.register_fake(f"ptwt_fast::{name}", fake, lib=_library)
    torch.library.register_vmap(f"ptwt_fast::{name}", vmap_rule, lib=_library)


def _in_front(tensor: Tensor, axis: int | None, size: int) -> Tensor:
    return tensor.expand(size, *tensor.shape) if axis is None else tensor.movedim(axis, 0)


def _run_legacy_batch(map_: Map, left: Tensors, right: Tensors) -> list[Tensor]:
    """The rule for the older vmap behind ``is_grads_batched`` and ``jacobian(vectorize=True)``."""
    unbatch = torch_private.remove_legacy_batch_axis
    for level in _LEGACY_VMAP_LEVELS:
        # That vmap tells neither level nor size. A tensor without the level gets the size we offer.
        size = max(unbatch(tensor, level, 0, 0).shape[0] for tensor in (*left, *right))
        if size:
            left, right = ([unbatch(t, level, size, 0) for t in side] for side in (left, right))
            results = dispatch.run(map_.batched(size), left, right)
            return [torch_private.add_legacy_batch_axis(result, 0, level) for result in results]
    raise ValueError("a batch of gradients must not be empty")
