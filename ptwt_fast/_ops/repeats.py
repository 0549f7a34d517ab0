"""A short way to the kernels for a call that *repeats* an earlier one with other values.

Checking each band and finding the plan can take the host longer than a GPU takes to filter, most of
all in a backward pass. A repeat has one check instead, of all that the long way looks at.
"""

from collections.abc import Callable, Hashable
from typing import Final, NamedTuple

import torch
from torch import Tensor

from .. import _runtime
from .._runtime import torch_private
from .._runtime.plans import PLANS_KEPT, Call, PlannedBackend, are_aligned
from .map import Map, Tensors

# Of one map: for other dtypes, strides or devices.
_VARIANTS_KEPT: Final = 8


class _Variant(NamedTuple):
    fits: Callable[..., bool]
    aligned: bool
    device_type: str
    backend: object  # tests put others in its place
    call: Call


# Each step on it is atomic, so threads need no lock. A race loses at most a variant.
_variants: dict[Hashable, tuple[_Variant, ...]] = {}


def _key(map_: Map) -> Hashable:
    # Tensors that require gradients are remembered only while those are switched off.
    return map_.as_cascade(), map_.backend, torch.is_grad_enabled()


def run(map_: Map, left: Tensors) -> list[Tensor] | None:
    """The results, or None unless the call is a repeat. Nothing may be watching it."""
    # Only the shapes of a plain tensor can be hashed.
    if type(left[0]) not in torch_private.PLAIN_TYPES:
        return None
    for fits, aligned, device_type, backend, call in _variants.get(_key(map_), ()):
        if fits(*left) and _runtime.NATIVE.get(device_type) is backend:
            addresses = list(map(Tensor.data_ptr, left))
            if are_aligned(addresses) == aligned:
                return call.run(left[0], addresses)
    return None


def remember(map_: Map, left: Tensors, backend: PlannedBackend) -> None:
    """Of a call that went straight to ``backend``, and that autograd did not record."""
    directed = map_.as_cascade()
    call = directed and backend.call_for_cascade(directed, left)
    if call is None or (fits := torch_private.guard_of(left)) is None:
        return
    if len(_variants) >= PLANS_KEPT:
        _variants.clear()
    aligned = are_aligned(list(map(Tensor.data_ptr, left)))
    variant, key = _Variant(fits, aligned, left[0].device.type, backend, call), _key(map_)
    _variants[key] = (variant, *_variants.get(key, ()))[:_VARIANTS_KEPT]
