"""The one way from the arrays of a public function to a map, and back.

An *operand* is an array in the form in which a map reads it. NumPy data stays NumPy if the CPU's
kernels can take it as it is, because a tensor cannot be read-only or run backwards, and torch would
copy such an array. Everything else becomes a tensor.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from torch import Tensor

from .. import _runtime
from .._ops.dispatch import run
from .._ops.map import Map, Shapes, fill_absent
from .._runtime.plans import Tensors
from .._runtime.routing import takes_arrays
from . import arrays
from .arrays import Array
from .per_axis import is_per_axis
from .wavelets import FilterBank, Wavelets


def operand(name: str, data: Array, wavelet: Wavelets) -> Array:
    if type(data) is not Tensor and _stays_numpy(data, wavelet):
        return arrays.to_numpy(name, data)
    return arrays.to_tensor(name, data)


def present_operands(
    name: str, bands: Sequence[Array | None], wavelet: Wavelets
) -> tuple[Array, list[Array]]:
    """The first band that is not None, as it came, and the operands of all those bands."""
    present = [band for band in bands if band is not None]
    if not present:
        raise ValueError(f"{name} must hold at least one band that is not None")
    if type(present[0]) is not Tensor and _stays_numpy(present[0], wavelet):
        return present[0], arrays.to_numpy_arrays(name, present)
    return present[0], arrays.to_tensors(name, present)


def with_zeros(operands: Sequence[Array | None], shapes: Shapes) -> list[Array]:
    """Replaces every None by one zero, broadcast to its shape."""
    first = next(each for each in operands if each is not None)
    if isinstance(first, Tensor):
        return fill_absent(operands, shapes)
    zero = np.zeros((), first.dtype)
    return [
        np.broadcast_to(zero, shape) if each is None else each
        for each, shape in zip(operands, shapes, strict=True)
    ]


def run_on(original: Array, map_: Map, operands: list[Array], extras: Tensors = ()) -> list[Array]:
    """The results of a map, as the kind of array that ``original`` is."""
    if type(operands[0]) is np.ndarray:
        backend: Any = _runtime.NATIVE["cpu"]
        return map_.on_arrays(backend, operands)
    results = run(map_, operands, extras)
    return results if type(original) is Tensor else arrays.like(original, results)


def _stays_numpy(data: Array, wavelet: Wavelets) -> bool:
    """The taps of a FilterBank are tensors, so with one the data must be a tensor too."""
    if type(wavelet) is not str:
        wavelets: Any = wavelet if is_per_axis(wavelet) else [wavelet]
        if any(isinstance(each, FilterBank) for each in wavelets):
            return False
    return (type(data) is np.ndarray or arrays.is_numpy(data)) and takes_arrays()
