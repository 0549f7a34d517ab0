"""Arrays in and out: tensors keep to torch's dtype rules, everything else to PyWavelets'."""

import sys
from collections.abc import Callable, Iterable, Sequence
from numbers import Number
from typing import Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._runtime.dtypes import DTYPES
from . import cupy_arrays
from .cupy_arrays import is_cupy

# A tensor gives tensors, and CuPy gives CuPy. Whatever else NumPy can read gives NumPy arrays.
Array: TypeAlias = Any

_REAL_NUMPY_DTYPES = (np.dtype(np.float32), np.dtype(np.float64))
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


def as_array(name: str, data: Array) -> Array:
    """A checked array in its own dtype, for functions that only move or compare values."""
    if isinstance(data, Tensor):
        _check_tensor(name, data)
        return data
    array = _numbers(name, data, data) if is_cupy(data) else _read_by_numpy(name, data)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def as_arrays(name: str, arrays: list[Array]) -> list[Array]:
    """Calls ``as_array`` on each, after checking that all are of one kind and on one device."""
    _check_one_kind(name, arrays)
    if not is_numpy(arrays[0]):
        for array in arrays:
            if array.device != arrays[0].device:
                raise ValueError(
                    f"{name} must be on one device, got {arrays[0].device} and {array.device}"
                )
    return [as_array(name, array) for array in arrays]


def is_numpy(data: Array) -> bool:
    """Whether ``data`` counts as NumPy, as lists and pandas objects do."""
    return type(data) is np.ndarray or not (isinstance(data, Tensor) or is_cupy(data))


def namespace(array: Array) -> Any:
    """The library of an array that is not a tensor."""
    return cupy_arrays.library() if is_cupy(array) else np


def shape_of(data: Array, name: str = "data") -> tuple[int, ...]:
    return tuple((data if hasattr(data, "shape") else _read_by_numpy(name, data)).shape)


def is_complex(array: Array) -> bool:
    return array.is_complex() if isinstance(array, Tensor) else bool(array.dtype.kind == "c")


def concatenate(arrays: Sequence[Array], axis: int) -> Array:
    if isinstance(arrays[0], Tensor):
        return _join(torch.cat, arrays, axis)
    return namespace(arrays[0]).concatenate(arrays, axis)


def stack(arrays: Sequence[Array], axis: int = 0) -> Array:
    if isinstance(arrays[0], Tensor):
        return _join(torch.stack, arrays, axis)
    return namespace(arrays[0]).stack(arrays, axis)


def to_tensor(name: str, array: Array) -> Tensor:
    """``array`` in a dtype that the back ends take; without a copy where that is possible."""
    if not isinstance(array, Tensor):
        return _from_cupy(name, [array])[0] if is_cupy(array) else _shared(to_numpy(name, array))
    _check_tensor(name, array)
    return array if array.dtype in DTYPES else array.to(torch.get_default_dtype())


def to_tensors(name: str, arrays: list[Array]) -> list[Tensor]:
    """Arrays that go into one transform, on one device and promoted to one dtype."""
    if _are_ready(arrays):
        return arrays
    if not isinstance(arrays[0], Tensor):
        if is_cupy(arrays[0]):
            return _from_cupy(name, arrays)
        return [_shared(array) for array in to_numpy_arrays(name, arrays)]
    tensors = [to_tensor(name, array) for array in as_arrays(name, arrays)]
    dtype = tensors[0].dtype
    for tensor in tensors:
        if tensor.dtype != dtype:
            dtype = torch.promote_types(dtype, tensor.dtype)
    return [tensor if tensor.dtype == dtype else tensor.to(dtype) for tensor in tensors]


def to_numpy(name: str, data: Array) -> NDArray[Any]:
    """Data that counts as NumPy, as an array of a dtype that the back ends take.

    It is copied only if its dtype or alignment must change.
    """
    if type(data) is np.ndarray and data.dtype in _REAL_NUMPY_DTYPES and data.flags.aligned:
        return data
    array = _read_by_numpy(name, data)
    return _usable(array, _transform_dtype(array.dtype))


def to_numpy_arrays(name: str, arrays: list[Array]) -> list[NDArray[Any]]:
    """Arrays that go into one transform, promoted to one dtype as PyWavelets does it."""
    first = arrays[0]
    if type(first) is np.ndarray and (dtype := first.dtype) in _REAL_NUMPY_DTYPES:
        for array in arrays:
            if not (type(array) is np.ndarray and array.dtype is dtype and array.flags.aligned):
                break
        else:
            return arrays
    _check_one_kind(name, arrays)
    clean = [to_numpy(name, array) for array in arrays]
    dtype = _common_dtype(clean)
    return [array if array.dtype == dtype else array.astype(dtype) for array in clean]


def like(original: Array, tensors: list[Tensor]) -> list[Array]:
    """Converts the results to the kind of array that ``original`` is."""
    if isinstance(original, Tensor):
        return tensors
    if is_cupy(original):
        return cupy_arrays.from_tensors(original, tensors)
    return [tensor.numpy(force=True) for tensor in tensors]


def untransformed(original: Array, tensor: Array) -> Array:
    """The result of zero levels. PyWavelets hands the array back; a tensor is never aliased."""
    return tensor.clone() if isinstance(original, Tensor) else as_array("data", original)


def _join(function: Callable[..., Tensor], tensors: Sequence[Tensor], axis: int) -> Tensor:
    # The CPU's autocast refuses to join tensors of the half type that is not its own.
    if torch.is_autocast_enabled("cpu"):
        with torch.autocast("cpu", enabled=False):
            return function(list(tensors), axis)
    return function(list(tensors), axis)


def _check_tensor(name: str, tensor: Tensor) -> None:
    if tensor.layout is not torch.strided or tensor.is_nested:
        kind = "nested" if tensor.is_nested else tensor.layout
        raise TypeError(f"{name} must be dense, got a {kind} tensor")
    if tensor.dtype not in DTYPES and tensor.dtype not in _INTEGERS:
        raise TypeError(f"{name} must be integer, bool or one of {DTYPES}, got {tensor.dtype}")


def _read_by_numpy(name: str, data: Array) -> NDArray[Any]:
    if hasattr(data, "to_numpy") and hasattr(data, "iloc"):
        return _from_table(name, data)
    try:
        array = np.asarray(data)
    except ValueError as error:
        if "inhomogeneous" not in str(error):
            raise
        raise _ragged(name) from None
    if array is not data and _is_masked(data, array.ndim):
        raise ValueError(f"{name} must not have masked values: fill them first")
    return _numbers_or_objects(name, data, array)


def _numbers_or_objects(name: str, data: Array, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind == "O":
        array = _from_objects(name, data, array)
    return _numbers(name, data, array)  # type: ignore[no-any-return]


def _from_table(name: str, table: Array) -> NDArray[Any]:
    """The values of a pandas object. A missing value, of whichever dtype, becomes NaN."""
    dtypes = list(table.dtypes) if table.ndim == 2 else [table.dtype]
    kinds = {dtype.kind for dtype in dtypes}
    is_nullable = not all(isinstance(dtype, np.dtype) for dtype in dtypes)
    # NumPy would read nullable columns, and bool columns beside others, slowly and as objects.
    if kinds <= set("fiub") and (is_nullable or ("b" in kinds and len(kinds) > 1)):
        is_single = kinds == {"f"} and all(dtype.itemsize <= 4 for dtype in dtypes)
        return np.asarray(table.to_numpy(np.float32 if is_single else np.float64, na_value=np.nan))
    if kinds <= set("fiubc") or table.ndim == 1:
        return _numbers_or_objects(name, table, np.asarray(table))

    columns, wrong = [], []
    for label, column in table.items():
        try:
            columns.append(_from_table(name, column))
        except TypeError:
            wrong.append(f"{label!r} ({column.dtype})")
    if wrong:
        raise TypeError(
            f"{name} must hold numbers, got DataFrame with other values in the "
            f"column{'s' * (len(wrong) > 1)} {', '.join(wrong)}: move labels and times into the "
            "index with set_index, and convert text with pandas.to_numeric"
        )
    return np.stack(columns, 1)


def _from_objects(name: str, data: Array, array: NDArray[Any]) -> NDArray[Any]:
    """Converts numbers that are held as objects, as in a table with mixed columns."""
    # Whoever has pandas' missing value has imported pandas.
    missing = getattr(sys.modules.get("pandas"), "NA", np.nan)
    values = [np.nan if value is missing else value for value in array.flat]
    kinds = dict.fromkeys(map(type, values))
    for kind in kinds:
        # NumPy counts its time spans as integers.
        if issubclass(kind, (Number, np.bool_)) and not issubclass(kind, np.timedelta64):
            continue
        if array.ndim > 0 and issubclass(kind, (list, tuple, np.ndarray, Tensor)):
            raise _ragged(name)
        if array.ndim > 0:
            found = (
                f"{type(data).__name__} with values of type {kind.__name__}: convert those, and "
                "write NaN for a missing value"
            )
        elif isinstance(data, Iterable):
            found = f"{kind.__name__}, which is no sequence: pass a list of its values"
        else:
            found = kind.__name__
        raise TypeError(f"{name} must hold numbers, got {found}")
    has_complex = any(issubclass(kind, (complex, np.complexfloating)) for kind in kinds)
    return np.array(values, np.complex128 if has_complex else np.float64).reshape(array.shape)


def _ragged(name: str) -> ValueError:
    return ValueError(
        f"{name} must be one rectangular array, got separate rows or rows of unequal lengths: "
        "pad them to one length and stack them, or transform each by itself"
    )


def _is_masked(data: Array, ndim: int) -> bool:
    """Whether the data, or a row in a list, has masked values.

    NumPy would drop the mask silently.
    """
    if isinstance(data, (list, tuple)):
        return ndim > 1 and any(_is_masked(row, ndim - 1) for row in data)
    return isinstance(data, np.ndarray) and type(data) is not np.ndarray and np.ma.is_masked(data)


def _numbers(name: str, data: Array, array: Array) -> Array:
    if array.dtype.kind not in "cfiub":
        raise TypeError(
            f"{name} must hold numbers, got {type(data).__name__} of dtype {array.dtype}"
        )
    return array


def _usable(array: NDArray[Any], dtype: Any) -> NDArray[Any]:
    """The array in ``dtype`` and with every element aligned. It is copied only if it must be."""
    itemsize = array.dtype.itemsize
    is_usable = (
        array.dtype == dtype
        and array.ctypes.data % itemsize == 0
        and all(stride % itemsize == 0 for stride in array.strides)
    )
    return array if is_usable else np.array(array, dtype=dtype, order="C")


def _common_dtype(arrays: list[Array]) -> np.dtype[Any]:
    dtypes = {_transform_dtype(array.dtype) for array in arrays}
    return np.dtype(dtypes.pop()) if len(dtypes) == 1 else np.result_type(np.float64, *dtypes)


def _transform_dtype(dtype: np.dtype[Any]) -> type:
    """The dtype in which PyWavelets transforms an array of ``dtype``."""
    if dtype.kind == "c":
        return np.complex64 if dtype.itemsize == 8 else np.complex128
    return np.float32 if dtype.kind == "f" and dtype.itemsize <= 4 else np.float64


def _check_one_kind(name: str, arrays: list[Array]) -> None:
    for array in arrays:
        if type(array) is not type(arrays[0]) and _kind(array) != _kind(arrays[0]):
            raise TypeError(
                f"{name} must be all tensors or all NumPy arrays or all CuPy arrays, "
                f"got {_kind(arrays[0])} and {_kind(array)}"
            )


def _kind(array: Array) -> str:
    if isinstance(array, Tensor):
        return "Tensor"
    return "cupy.ndarray" if is_cupy(array) else "ndarray"


def _are_ready(arrays: list[Array]) -> bool:
    """Whether the bands need no conversion, as those that an analysis returned do not."""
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


def _from_cupy(name: str, arrays: list[Array]) -> list[Tensor]:
    arrays = as_arrays(name, arrays)
    dtype = getattr(torch, _common_dtype(arrays).name)
    return [cupy_arrays.to_tensor(array).to(dtype) for array in arrays]


def _shared(array: NDArray[Any]) -> Tensor:
    # A tensor can share only memory that is writable, and that it can step through forwards.
    shareable = array.flags.writeable and all(stride >= 0 for stride in array.strides)
    return torch.from_numpy(array if shareable else array.copy())
