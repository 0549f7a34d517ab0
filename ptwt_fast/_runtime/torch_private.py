"""Every private name of torch that this package uses.

A torch that lacks one still gives right results. If it is one that the operators need, ``MISSING``
lists it, and the maps then run on the reference, which torch differentiates and batches by itself.
The others only save time, and the public function takes their place.
"""

import functools
import operator
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.autograd import forward_ad

_Function = TypeVar("_Function", bound=Callable[..., Any])

MISSING: list[str] = []


def _find(path: str, *, is_needed: bool = True) -> Any:
    try:
        return functools.reduce(getattr, path.split("."), torch)
    except AttributeError:
        if is_needed:
            MISSING.append(f"torch.{path}")
        return None


below_autograd = _find("_C._AutoDispatchBelowAutograd")
func_is_active = _find("_C._are_functorch_transforms_active")
allow_function_under_func = _find("_functorch.utils.enable_single_level_autograd_function")
_single_level_function = _find("autograd.function._SingleLevelFunction")
set_forward_grad_enabled = _find("autograd.forward_ad._set_fwd_grad_enabled")
add_legacy_batch_axis = _find("_add_batch_dim")
remove_legacy_batch_axis = _find("_remove_batch_dim")
_dispatch_mode_count = _find("_C._len_torch_dispatch_stack")
_has_storage = _find("_C._has_storage")
_is_zero_tensor = _find("Tensor._is_zerotensor")
_find("autograd.forward_ad._current_level")
_find("Tensor._version")
_find("Tensor._base")

# torch.jit.is_tracing reaches this through two more calls, which a small transform would notice.
is_jit_tracing = _find("_C._is_tracing", is_needed=False) or torch.jit.is_tracing
# Without this one, torch.fx.symbolic_trace would run into our functions, and raise.
is_fx_tracing = _find("fx._symbolic_trace.is_fx_symbolic_tracing", is_needed=False) or (
    lambda: False
)
# The code that Inductor generates allocates with these two. They skip the dispatcher and take less
# than half the time, which tells when there are many bands.
empty_on_cpu = _find("_C._dynamo.guards._empty_strided_cpu", is_needed=False)
empty_on_current_gpu = _find("_C._dynamo.guards._empty_strided_cuda", is_needed=False)
current_gpu = _find("_C._cuda_getDevice", is_needed=False) or torch.cuda.current_device
# The handle of a GPU's current stream, in a tenth of the time that the public function takes.
current_stream = _find("_C._cuda_getCurrentRawStream", is_needed=False) or (
    lambda ordinal: torch.cuda.current_stream(ordinal).cuda_stream
)

PLAIN_TYPES = (Tensor, torch.nn.Parameter)


def may_skip_dispatcher(tensors: Sequence[Tensor]) -> bool:
    """Whether kernels or the host may read the tensors' memory, leaving autograd aside."""
    return not is_watched() and hold_their_values(tensors)


def is_watched() -> bool:
    """Whether anything but reverse mode may want to see the calls."""
    return bool(
        torch.compiler.is_compiling()
        or MISSING
        or func_is_active()
        or _dispatch_mode_count()
        or forward_ad._current_level >= 0
        or is_jit_tracing()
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
    """A function that tells whether as many other tensors differ from these only in their values.

    It is Dynamo's guard, which compares type, dispatch keys (with the negative and the conjugate
    bit), dtype, device, ``requires_grad``, shape and strides.
    """
    # It refuses a tensor that it is given twice, as the axes of a cascade give their shared taps,
    # and a sum of bands its gradient. Then each tensor gets a guard of its own.
    if len(set(map(id, tensors))) < len(tensors):
        each: list[Any] = [guard_of([tensor]) for tensor in tensors]
        return (lambda *others: all(map(operator.call, each, others))) if all(each) else None
    try:
        guards: Any = torch._C._dynamo.guards
        guard = guards.TensorGuards(*tensors, dynamic_dims_sizes=None, dynamic_dims_strides=None)
        return guard.check if guard.check(*tensors) else None
    except (AttributeError, TypeError):
        return None


def is_plain(*tensors: Tensor) -> bool:
    """Whether nothing traces, batches or differentiates the tensors, so that they may be read."""
    return may_skip_dispatcher(tensors) and not (
        torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)
    )


def stamp_of(tensor: Tensor, *, with_version: bool) -> Hashable:
    """What is equal for views of the same values, and does not keep their memory alive.

    The version counts the edits in place. It misses those made through ``.data`` or NumPy, and
    those of inference tensors, so no result may be kept under a stamp: only the verdict of a check.
    """
    version = tensor._version if with_version and not tensor.is_inference() else None
    return weakref.ref(tensor.untyped_storage()), tensor.data_ptr(), tensor.shape, version


def is_view(tensor: Tensor) -> bool:
    return tensor._base is not None


def is_computed(tensor: Tensor) -> bool:
    """Whether autograd has recorded how the tensor was made, other than as a view."""
    return (tensor if tensor._base is None else tensor._base).grad_fn is not None


def unpack_dual(tensor: Tensor) -> Any:
    # There is only level 0, and compiled code opens it without telling forward_ad.
    return forward_ad.unpack_dual(tensor, level=0)


def has_tangent(tensor: Tensor) -> bool:
    return not tensor.is_inference() and unpack_dual(tensor).tangent is not None


def is_differentiated(tensor: Tensor) -> bool:
    """Whether reverse mode or forward mode wants a derivative by the tensor."""
    return (tensor.requires_grad and torch.is_grad_enabled()) or has_tangent(tensor)


def direct_apply(function: type[torch.autograd.Function]) -> Any:
    """``function.apply`` without its Python layer, which only torch.func needs.

    The node's backward pass goes without that layer too, which only looks for the method to call.
    """
    if node := getattr(function, "_backward_cls", None):
        node.apply = function.backward
    return super(torch.autograd.Function, function).apply  # type: ignore[misc]


def single_level_apply(function: type[torch.autograd.Function]) -> Any:
    """``function.apply`` for a kernel that torch.func has called for one of its transforms.

    A Function would start torch.func's dispatch again from the top. Its base class records for the
    current transform alone, but does not suit compiled autograd, so we need both.
    """
    methods = {name: vars(function)[name] for name in ("forward", "backward", "jvp")}
    base = _single_level_function or torch.autograd.Function
    single_level: Any = type(function.__name__, (base,), methods)
    return single_level.apply


def settled(value: float) -> float:
    """The value of a number that torch.compile may hold as a symbol, as ``constant`` needs it."""
    # In torch 2.10, an object's number becomes such a symbol only through float().
    number = float(value)
    if torch.compiler.is_dynamo_compiling():
        return float(torch.fx.experimental.symbolic_shapes.guard_scalar(number))
    return number


def constant(function: _Function) -> _Function:
    """Has torch.compile call ``function`` while it traces, and take the result as a constant."""
    # torch.compiler.assume_constant_result sets this mark, after seconds spent on importing Dynamo.
    # Without it torch.compile would break the graph. A test compares it with torch's own.
    vars(function)["_dynamo_marked_constant"] = True
    return function
