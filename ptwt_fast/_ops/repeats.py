"""A short way to the kernels for a call that *repeats* an earlier one with other values.

Checking each band and finding the plan can take the host longer than a GPU takes to filter, most of
all in a backward pass. For a repeat, one guard checks all that the long way looks at.
"""

from collections.abc import Callable, Hashable
from typing import Final, NamedTuple, TypeAlias

from .. import _runtime
from .._runtime import torch_private
from .._runtime.plans import PLANS_KEPT, Compute, Tensors

# The key of an operation, and the state of autograd in which it was called.
Key: TypeAlias = tuple[tuple[Hashable, ...], Hashable]

# One key may be met with several dtypes, strides or devices. So many are kept for each.
_VARIANTS_KEPT: Final = 8


class _Variant(NamedTuple):
    fits_data: Callable[..., bool]
    # A guard refuses a tensor that it is given twice, and the axes of a cascade often share one
    # tap tensor. So each extra has a guard of its own.
    fits_extras: tuple[Callable[..., bool], ...]
    device_type: str
    backend: object  # the variant is void if another back end has taken this one's place
    compute: Compute


# Each operation on the dict is atomic, so threads need no lock. A race loses at most a variant.
_variants: dict[Key, tuple[_Variant, ...]] = {}


def find(key: Key, data: Tensors, extras: Tensors) -> Compute | None:
    """The function that computed an earlier call like this one, if there was one."""
    for fits_data, fits_extras, device_type, backend, compute in _variants.get(key, ()):
        if (
            fits_data(*data)
            and _runtime.NATIVE.get(device_type) is backend
            and (not extras or all([fits(t) for fits, t in zip(fits_extras, extras, strict=True)]))
        ):
            return compute
    return None


def remember(key: Key, data: Tensors, extras: Tensors, backend: object, compute: Compute) -> None:
    groups = [data, *[(each,) for each in extras]]
    guards = [guard for group in groups if (guard := torch_private.guard_of(group))]
    if len(guards) < len(groups):
        return
    if len(_variants) >= PLANS_KEPT:
        _variants.clear()
    variant = _Variant(guards[0], tuple(guards[1:]), data[0].device.type, backend, compute)
    _variants[key] = (variant, *_variants.get(key, ()))[:_VARIANTS_KEPT]
