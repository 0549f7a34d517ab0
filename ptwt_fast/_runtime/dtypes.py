"""The dtypes that the back ends take, and small operations that hold for all of them."""

from typing import Final

import torch
from torch import Tensor

from .. import _native

DTYPES: Final = (
    torch.float32,
    torch.float64,
    torch.float16,
    torch.bfloat16,
    torch.complex64,
    torch.complex128,
)
HALF_TYPES: Final = (torch.float16, torch.bfloat16)

# The extension's name for each real dtype. It sees a complex number as two real ones.
SCALAR_TYPES: Final = {
    torch.float16: _native.ScalarType.float16,
    torch.bfloat16: _native.ScalarType.bfloat16,
    torch.float32: _native.ScalarType.float32,
    torch.float64: _native.ScalarType.float64,
}

# Apple's GPUs have no float64.
_DEVICES_WITHOUT_FLOAT64: Final = ("mps",)


def widest_dtype(device: torch.device) -> torch.dtype:
    """The most precise real dtype that tensors on ``device`` can have."""
    return torch.float32 if device.type in _DEVICES_WITHOUT_FLOAT64 else torch.float64


def accumulation_dtype(dtype: torch.dtype) -> torch.dtype:
    """The real dtype in which data of ``dtype`` is summed, and in which tap tensors come."""
    return torch.float64 if dtype in (torch.float64, torch.complex128) else torch.float32


def widened(data: Tensor) -> Tensor:
    """Half types as float32, so that a computation of several steps rounds only at its end."""
    return data.float() if data.dtype in HALF_TYPES else data


def squared_magnitude(values: Tensor) -> Tensor:
    if values.is_complex():
        return values.real * values.real + values.imag * values.imag
    return values * values


def flipped(tensor: Tensor) -> Tensor:
    """The last axis backwards, for code that may be compiled.

    Inductor fuses a flip with an earlier roll or reshape. For a GPU, the Inductor of torch 2.11 may
    then take C's remainder of a negative index, and read wrong values. It cannot see through ``~``.
    """
    if not torch.compiler.is_compiling():
        return tensor.flip(-1)
    return tensor.index_select(-1, ~torch.arange(-tensor.shape[-1], 0, device=tensor.device))
