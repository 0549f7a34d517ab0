"""As much of CuPy as the package touches, in host memory, and streams that only take notes.

Like CuPy's, these arrays refuse to become NumPy arrays, or to mix with them.
"""

import ctypes
import sys
import types

import numpy as np
import torch
from torch.utils._pytree import tree_map


def _through_numpy(function, *arguments, **keywords):
    def unwrapped(value):
        if isinstance(value, np.ndarray) and value.ndim > 0:
            raise TypeError("a NumPy array met a CuPy array")
        return value.host if isinstance(value, Array) else value

    result = function(*tree_map(unwrapped, arguments), **tree_map(unwrapped, keywords))
    return asarray(result) if isinstance(result, (np.ndarray, np.generic)) else result


def asarray(values, dtype=None):
    array = object.__new__(Array)
    array.host = np.asarray(values.host if isinstance(values, Array) else values, dtype)
    return array


class Array(np.lib.mixins.NDArrayOperatorsMixin):
    device = types.SimpleNamespace(id=0)
    __cuda_array_interface__ = property(lambda self: self.host.__array_interface__)

    def __init__(self, shape, dtype, memptr, strides):
        buffer = (ctypes.c_char * memptr.size).from_address(memptr.ptr)
        buffer.owner = memptr.owner
        # NumPy checks that the array lies inside the buffer.
        self.host = np.ndarray(shape, dtype, buffer, 0, strides)

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        value = getattr(self.host, name)
        return _wrapped(value) if callable(value) else value

    def __array__(self, *arguments, **keywords):
        raise TypeError("Implicit conversion to a NumPy array is not allowed.")

    def __array_ufunc__(self, ufunc, method, *arguments, **keywords):
        return _through_numpy(getattr(ufunc, method), *arguments, **keywords)

    def __array_function__(self, function, types, arguments, keywords):
        return _through_numpy(function, *arguments, **keywords)

    def __getitem__(self, index):
        return asarray(self.host[index])

    def __setitem__(self, index, value):
        _through_numpy(self.host.__setitem__, index, value)

    def __bool__(self):
        return bool(self.host)

    def __len__(self):
        return len(self.host)

    def get(self):
        return self.host.copy()


def _wrapped(function):
    return lambda *arguments, **keywords: _through_numpy(function, *arguments, **keywords)


def install(monkeypatch):
    """Returns the module. Tests set its ``streams`` by handle, and read its ``waits``."""
    cupy = types.ModuleType("cupy")
    cupy.streams, cupy.waits = {"cupy": 0, "torch": 0}, []

    class Stream:
        def __init__(self, handle, ordinal=0):
            self.ptr = self.cuda_stream = handle

        def is_capturing(self):
            return False

        def wait_stream(self, other):
            cupy.waits.append((self.ptr, other.ptr))

    def as_tensor(data, *arguments, real=torch.as_tensor, **keywords):
        if not isinstance(data, Array):
            return real(data, *arguments, **keywords)
        assert keywords == {"device": torch.device("cuda", 0)}
        return torch.from_numpy(data.host)

    cupy.ndarray, cupy.asarray = Array, asarray
    for name in "concatenate", "empty", "maximum", "stack", "where", "zeros":
        setattr(cupy, name, _wrapped(getattr(np, name)))
    cupy.cuda = types.SimpleNamespace(
        get_current_stream=lambda ordinal: Stream(cupy.streams["cupy"]),
        UnownedMemory=lambda ptr, size, owner, ordinal: types.SimpleNamespace(**locals()),
        MemoryPointer=lambda memory, offset: memory,
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    monkeypatch.setattr(torch, "as_tensor", as_tensor)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda _: Stream(cupy.streams["torch"]))
    monkeypatch.setattr(torch.cuda, "default_stream", lambda _: Stream(0))
    monkeypatch.setattr(torch.cuda, "ExternalStream", Stream)
    return cupy
