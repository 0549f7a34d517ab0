"""The one way from a map or a job to its results, and the choice between kernels and reference.

A plain eager call goes straight to the kernels, because torch's dispatcher would cost more than a
small transform does. If torch is tracing, batching or otherwise watching the call, it sees a
registered operator instead. Derivatives come in through ``run`` again, to any order.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._runtime import torch_private
from .._runtime.plans import Compute, Tensors
from .._runtime.routing import backend_for, chosen_backend, is_exporting_onnx, report_obstacle
from .._runtime.torch_private import PLAIN_TYPES, is_watched
from . import repeats, sharding
from .operation import Operation


def run(
    operation: Operation, data: Tensors, extras: Tensors = (), arguments: Hashable = None
) -> list[Tensor]:
    """The results of an operation on checked tensors, with all that torch expects of them.

    If ``arguments`` are given, ``run_again`` will know the next call that has the same.
    """
    # Only a plain tensor is sure to have a shape that can be hashed, as the key needs.
    if is_watched() or type(data[0]) not in PLAIN_TYPES:
        return _run_visibly(operation, data, extras)
    is_grad_enabled = torch.is_grad_enabled()
    key = operation.key(), is_grad_enabled, len(data), len(extras)
    if repeat := repeats.find(key, data, extras):
        if arguments is not None:
            repeats.remember(_key_of(arguments, data, extras), data, extras, repeat)
        return repeat(data, extras)

    tensors = (*data, *extras)
    if not torch_private.hold_their_values(tensors):
        return _run_visibly(operation, data, extras)
    is_recorded = is_grad_enabled and any(tensor.requires_grad for tensor in tensors)
    if is_recorded and not operation.has_gradients_for(extras):
        return operation.compose(data, extras)
    return _choose(operation, data, extras, key, is_recorded)(data, extras)


def run_again(
    arguments: Any, data: Sequence[Any], extras: Sequence[Any] = ()
) -> list[Tensor] | None:
    """The results if the call repeats one whose ``arguments`` were given to ``run``, else None.

    A public function asks this before it checks anything, to spare a small call the checks and the
    making of its operation. So ``data`` and ``extras`` may be anything, and ``arguments`` need not
    be hashable. They must name the function, and have all that decides its operation besides the
    tensors and the choice of back end. The function gives them to ``run`` only if they cannot be
    changed and caused no warning, and if the tensors are the very ones that it asked about.
    """
    if not isinstance(data[0], Tensor) or is_watched():
        return None
    try:
        repeat = repeats.find(_key_of(arguments, data, extras), data, extras)
    except (TypeError, RuntimeError):
        return None  # A list cannot be hashed, and a nested tensor has no shape.
    return None if repeat is None else repeat(data, extras)


def _key_of(arguments: Hashable, data: Tensors, extras: Tensors) -> repeats.Key:
    state = torch.is_grad_enabled(), chosen_backend()
    return arguments, data[0].shape, len(data), len(extras), state


def compute(operation: Operation, data: Tensors, extras: Tensors) -> list[Tensor]:
    """The kernel of every operator. By now torch has dealt with autograd and with tracers."""
    key = operation.key(), "operator", len(data), len(extras)
    chosen = repeats.find(key, data, extras) or _choose(operation, data, extras, key, False)
    return chosen(data, extras)


def _choose(
    operation: Operation, data: Tensors, extras: Tensors, key: repeats.Key, is_recorded: bool
) -> Compute:
    """The native kernels if the caller allows them and they take this call, else the reference."""
    backend = backend_for(data[0].device, operation.choice)
    chosen = (backend and operation.native(backend, data, extras)) or operation.reference
    if is_recorded:
        chosen = operation.recorder(chosen, data, extras)
    # Without a back end there may be an obstacle to report, which a repeat would skip.
    if backend is not None:
        repeats.remember(key, data, extras, chosen)
    return chosen


def _run_visibly(operation: Operation, data: Tensors, extras: Tensors) -> list[Tensor]:
    if sharding.is_distributed((*data, *extras)):
        return operation.on_shards(data, extras)
    is_traced = torch.compiler.is_compiling() or torch_private.is_jit_tracing()
    if (
        not operation.schema
        or (operation.choice == "reference" and is_traced)
        or is_exporting_onnx()
    ):
        return operation.reference(data, extras)
    if torch_private.MISSING:
        obstacle = f"This torch lacks {torch_private.MISSING[0]}. Upgrade ptwt_fast."
        report_obstacle(obstacle, operation.choice)
        return operation.reference(data, extras)
    return operation.call_operator(data, extras)
