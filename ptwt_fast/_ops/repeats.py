"""A short way to the kernels for a call that *repeats* an earlier one with other values.

Checking each band and finding the plan can take the host longer than a GPU takes to filter, most of
all in a backward pass. For a repeat, one guard checks all that the long way looks at.
"""

from collections.abc import Callable, Hashable
from typing import Final, TypeAlias

from .. import _runtime
from .._runtime import torch_private
from .._runtime.plans import PLANS_KEPT, Compute, Tensors

# All that decides a call's results besides its tensors, the state of autograd included. A guard
# does not count its tensors, so the key has their numbers too.
Key: TypeAlias = tuple[Hashable, ...]

# One key may be met with several dtypes, strides or devices. So many are kept for each.
_VARIANTS_KEPT: Final = 8
# A call is kept under the key of its operation, and may be under that of its arguments too.
_KEYS_KEPT: Final = 2 * PLANS_KEPT

# A variant has the guards of the data and of any extras, the device's type, the back end and the
# function. It is void if another back end has taken that one's place. Python unpacks a plain tuple
# faster than a named one.
_Guard: TypeAlias = Callable[..., bool]
_Variant: TypeAlias = tuple[_Guard, _Guard | None, str, object, Compute]

# Each operation on the dict is atomic, so threads need no lock. A race loses at most a variant.
_variants: dict[Key, tuple[_Variant, ...]] = {}


def find(key: Key, data: Tensors, extras: Tensors) -> Compute | None:
    """The function that computed an earlier call like this one, if there was one."""
    for fits_data, fits_extras, device_type, backend, compute in _variants.get(key, ()):
        if (
            fits_data(*data)
            and _runtime.NATIVE.get(device_type) is backend
            and (fits_extras is None or fits_extras(*extras))
        ):
            return compute
    return None


def remember(key: Key, data: Tensors, extras: Tensors, compute: Compute) -> None:
    fits_data = torch_private.guard_of(data)
    fits_extras = torch_private.guard_of(extras) if extras else None
    if fits_data is None or (extras and fits_extras is None):
        return
    if len(_variants) >= _KEYS_KEPT:
        _variants.clear()
    device_type = data[0].device.type
    variant = fits_data, fits_extras, device_type, _runtime.NATIVE.get(device_type), compute
    _variants[key] = (variant, *_variants.get(key, ()))[:_VARIANTS_KEPT]
