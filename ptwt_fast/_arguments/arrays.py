"""Arrays in and out: tensors keep to torch's dtype rules, everything else to PyWavelets'."""

from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor

from .._backends.interface import DTYPES

# A tensor gives tensors. Whatever else NumPy can read gives NumPy arrays.
Array: TypeAlias = Any

_INTEGERS = (
    torch.bool,
    torch.uint8,
    torch.uint16,
    torch.uint32,
    torch.uint64,
    torch.int8,
    torch.int16,
    torch.int32,
    torch.int64,
)


def to_tensor(name: str, array: Array) -> Tensor:
    """``array`` in a dtype that the back ends take; without a copy where that is possible."""
    if not isinstance(array, Tensor):
        return _from_numpy(name, array)
    if array.layout is not torch.strided or array.is_nested:
        kind = "nested" if array.is_nested else array.layout
        raise TypeError(f"{name} must be dense, got a {kind} tensor")
    if array.dtype in DTYPES:
        return array
    if array.dtype not in _INTEGERS:
        raise TypeError(f"{name} must be integer, bool or one of {DTYPES}, got {array.dtype}")
    return array.to(torch.get_default_dtype())


def to_tensors(name: str, arrays: list[Array]) -> list[Tensor]:
    """Arrays that go into one transform, on one device and promoted to one dtype."""
    if _are_ready(arrays):
        return arrays
    are_tensors = isinstance(arrays[0], Tensor)
    for array in arrays:
        if isinstance(array, Tensor) != are_tensors:
            raise TypeError(
                f"{name} must be all tensors or all NumPy arrays, "
                f"got {type(arrays[0]).__name__} and {type(array).__name__}"
            )

    tensors = [to_tensor(name, array) for array in arrays]
    dtype, device = tensors[0].dtype, tensors[0].device
    for tensor in tensors:
        if tensor.device != device:
            raise ValueError(f"{name} must be on one device, got {device} and {tensor.device}")
        if tensor.dtype != dtype:
            dtype = torch.promote_types(dtype, tensor.dtype)
            dtype = dtype if are_tensors else torch.promote_types(dtype, torch.float64)
    return [tensor if tensor.dtype == dtype else tensor.to(dtype) for tensor in tensors]


def like(original: Array, tensors: list[Tensor]) -> list[Array]:
    """Results as the kind of array that came in."""
    if isinstance(original, Tensor):
        return tensors
    return [tensor.numpy(force=True) for tensor in tensors]


def untransformed(original: Array, tensor: Tensor) -> Array:
    """The result of zero levels. PyWavelets hands the array back; a tensor is never aliased."""
    return tensor.clone() if isinstance(original, Tensor) else np.asarray(original)


def _are_ready(arrays: list[Array]) -> bool:
    """The usual case, which must cost little: tensors as an analysis returned them."""
    if type(arrays[0]) is not Tensor:
        return False
    dtype, device = arrays[0].dtype, arrays[0].device
    for array in arrays:
        if not (
            type(array) is Tensor
            and array.dtype == dtype
            and array.device == device
            and array.layout is torch.strided
            and not array.is_nested
        ):
            return False
    return dtype in DTYPES


def _from_numpy(name: str, data: Array) -> Tensor:
    if isinstance(data, np.ndarray) and type(data) is not np.ndarray and np.ma.is_masked(data):
        raise ValueError(f"{name} must not have masked values: fill them first")
    array = np.asarray(data)
    kind, itemsize = array.dtype.kind, array.dtype.itemsize
    if kind == "c":
        dtype: type = np.complex64 if itemsize == 8 else np.complex128
    elif kind in "fiub":
        dtype = np.float32 if kind == "f" and itemsize <= 4 else np.float64
    else:
        raise TypeError(
            f"{name} must hold numbers, got {type(data).__name__} of dtype {array.dtype}"
        )

    # A tensor can share only memory that is writable, and that it can step through forwards.
    shareable = (
        array.dtype == dtype
        and array.flags.writeable
        and array.ctypes.data % itemsize == 0
        and all(stride >= 0 and stride % itemsize == 0 for stride in array.strides)
    )
    return torch.from_numpy(array if shareable else np.array(array, dtype=dtype, order="C"))
