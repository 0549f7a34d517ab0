"""Every private name of torch that this package uses.

A torch that lacks one still gives right results: ``MISSING`` says so, and the maps then run on the
reference, which torch differentiates and batches by itself.

Others cost no result if they vanish. One is that of ``guard_of``, and the back ends, which lie
below this module, use these:

- the allocators of ``allocation.py``, which falls back on the public call;
- ``_C._cuda_getCurrentRawStream`` in ``cuda/backend.py``, which falls back on the public call;
- ``_dynamo_marked_constant``, the mark of ``constants.constant``. Without it, torch.compile breaks
  the graph at such a function. A test compares it with the mark that torch itself sets.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.autograd import forward_ad

MISSING: list[str] = []


def _find(path: str) -> Any:
    try:
        return functools.reduce(getattr, path.split("."), torch)
    except AttributeError:
        MISSING.append(f"torch.{path}")
        return None


below_autograd = _find("_C._AutoDispatchBelowAutograd")
func_is_active = _find("_C._are_functorch_transforms_active")
allow_function_under_func = _find("_functorch.utils.enable_single_level_autograd_function")
single_level_function = _find("autograd.function._SingleLevelFunction")
set_forward_grad_enabled = _find("autograd.forward_ad._set_fwd_grad_enabled")
add_legacy_batch_axis = _find("_add_batch_dim")
remove_legacy_batch_axis = _find("_remove_batch_dim")
_dispatch_mode_count = _find("_C._len_torch_dispatch_stack")
_has_storage = _find("_C._has_storage")
_is_zero_tensor = _find("Tensor._is_zerotensor")
_find("autograd.forward_ad._current_level")

PLAIN_TYPES = (Tensor, torch.nn.Parameter)


def may_skip_dispatcher(tensors: Sequence[Tensor]) -> bool:
    return not is_watched() and hold_their_values(tensors)


def is_watched() -> bool:
    """Whether anything but reverse mode and torch.compile may want to see the calls."""
    return bool(
        MISSING
        or func_is_active()
        or _dispatch_mode_count()
        or forward_ad._current_level >= 0
        or torch.jit.is_tracing()
    )


def hold_their_values(tensors: Sequence[Tensor]) -> bool:
    """Whether the tensors' values are what lies in their memory."""
    for tensor in tensors:
        if (
            type(tensor) not in PLAIN_TYPES
            or not _has_storage(tensor)
            or tensor.is_neg()
            or tensor.is_conj()
            or _is_zero_tensor(tensor)
        ):
            return False
    return not tensors[0].is_meta


def guard_of(tensors: Sequence[Tensor]) -> Callable[..., bool] | None:
    """The test by which Dynamo knows that as many other tensors differ from these only in values.

    It compares type, dispatch keys (with the negative and the conjugate bit), dtype, device,
    ``requires_grad``, shape and strides. There is none for a list that has a tensor twice.
    """
    try:
        guards: Any = torch._C._dynamo.guards
        guard = guards.TensorGuards(*tensors, dynamic_dims_sizes=None, dynamic_dims_strides=None)
        return guard.check if guard.check(*tensors) else None
    except (AttributeError, TypeError):
        return None


def is_plain(tensor: Tensor) -> bool:
    """Whether nothing traces, batches or differentiates the tensor, so that it may be read."""
    if torch.compiler.is_compiling() or (tensor.requires_grad and torch.is_grad_enabled()):
        return False
    return may_skip_dispatcher([tensor])
