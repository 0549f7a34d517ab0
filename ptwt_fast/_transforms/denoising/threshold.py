"""Thresholds. Arrays stay with their own library, whose promotion rules PyWavelets passes on."""

from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.cupy_arrays import is_cupy
from ..._runtime.dtypes import accumulation_dtype, widened
from ..._runtime.transfer import to_device
from . import rules

_MODES: Final = (*rules.RULES, "greater", "less")


def threshold(data: Array, value: Any, mode: str = "soft", substitute: Any = 0) -> Array:
    """Shrinks or replaces the samples x of ``data`` by the threshold t, which is ``value``.

    * ``"soft"``: ``x * max(0, 1 - t / |x|)``
    * ``"garrote"``: ``x * max(0, 1 - t² / |x|²)``
    * ``"hard"``: keeps x unless ``|x| < t``
    * ``"greater"`` and ``"less"``, for real data: keep x unless ``x < t``, or ``x > t``

    Samples strictly on the wrong side of t become ``substitute``. That and ``value`` are numbers,
    or broadcast against the data. With a tensor as data they may be tensors, and get gradients.
    """
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(_MODES)}; got {mode!r}")
    data = _data(data)
    if mode not in rules.RULES and arrays.is_complex(data):
        raise ValueError(f"data must be real in mode {mode!r}, got {data.dtype}")
    value = _operand("value", value, data)
    substitute = _operand("substitute", substitute, data, may_be_complex=True)
    if not isinstance(data, Tensor):
        return _threshold_array(data, value, mode, substitute)

    wide = widened(data)
    result = rules.RULES[mode](wide, value) if mode in rules.RULES else wide
    if mode not in rules.RULES or not _is_zero(substitute):
        result = torch.where(_is_replaced(wide, value, mode), substitute, result)
    return result.to(data.dtype)


def threshold_firm(data: Array, value_low: Any, value_high: Any) -> Array:
    """0 where ``|x| <= value_low``, x where ``|x| >= value_high``, and linear in between.

    Equal limits give the hard threshold, and an infinite ``value_high`` the soft one. The limits
    are numbers or broadcast against the data, and ``0 <= value_low <= value_high``. Tensors get
    gradients. Their values are not read on the host: where they break the rule, the result is NaN.
    """
    data = _data(data)
    low, high = _operand("value_low", value_low, data), _operand("value_high", value_high, data)
    if not isinstance(value_low, Tensor) and not isinstance(value_high, Tensor):
        _check_limits(*((value_low, value_high) if isinstance(data, Tensor) else (low, high)))
    if not isinstance(data, Tensor):
        return _firm_array(data, low, high)

    wide = widened(data)
    low, high = [
        limit if isinstance(limit, Tensor) else wide.real.new_full((), limit)
        for limit in (low, high)
    ]
    return rules.firm(wide, low, high).to(data.dtype)


def _data(data: Array) -> Array:
    # NumPy stacks a triple of details by itself, and callers of PyWavelets rely on that.
    if isinstance(data, (tuple, list)) and data:
        if isinstance(data[0], Tensor):
            return arrays.stack(arrays.to_tensors("data", list(data)))
        if (xp := arrays.namespace(data[0])) is not np:
            return xp.stack(data)
    return (arrays.to_tensor if isinstance(data, Tensor) else arrays.as_array)("data", data)


def _operand(name: str, value: Any, data: Array, *, may_be_complex: bool = False) -> Any:
    """A number, or an array of the data's kind that broadcasts against it."""
    if type(value) is float or type(value) is int:
        return value
    is_tensor = isinstance(data, Tensor)
    if isinstance(value, Tensor) and not is_tensor:
        raise TypeError(f"{name} may be a tensor only if data is one, got {type(data).__name__}")
    # Only a result that is a CuPy array makes CuPy's stream wait until the value has been read.
    if is_cupy(value) and not is_cupy(data):
        raise TypeError(
            f"{name} may be a CuPy array only if data is one, got {type(data).__name__}"
        )
    operand = arrays.as_array(name, value)
    # NumPy makes the result complex for a complex substitute. A tensor keeps its dtype.
    if arrays.is_complex(operand) and not (may_be_complex and (not is_tensor or data.is_complex())):
        raise TypeError(f"{name} must be real for data of {data.dtype}, got {operand.dtype}")
    for size, full in zip(operand.shape[::-1], data.shape[::-1]):  # noqa: B905
        if size != full and size != 1 and full != 1:
            raise ValueError(
                f"{name} must broadcast against data of shape {tuple(data.shape)}, "
                f"got shape {tuple(operand.shape)}"
            )
    if not is_tensor:
        return value if np.isscalar(value) else arrays.namespace(data).asarray(operand)

    if not isinstance(operand, Tensor):
        if operand.ndim == 0:
            return operand.item()
        operand = arrays.to_tensor(name, operand)
    elif operand.device != data.device and not (operand.ndim == 0 and operand.is_cpu):
        raise ValueError(f"{name} must be on the data's device, {data.device}, got {value.device}")
    is_like_data = may_be_complex and data.is_complex()
    operand = operand.to(data.dtype if is_like_data else accumulation_dtype(data.dtype))
    return to_device(operand, data.device)


def _check_limits(low: Any, high: Any) -> None:
    if isinstance(low, (int, float)) and isinstance(high, (int, float)):
        are_in_order = 0 <= low <= high
    else:
        are_in_order = bool(np.all(np.greater_equal(low, 0) & np.less_equal(low, high)))
    if not are_in_order:
        raise ValueError(
            f"value_low must be non-negative and at most value_high, got {low} and {high}"
        )


def _is_zero(value: Any) -> bool:
    return isinstance(value, (int, float, np.number)) and bool(value == 0)


def _is_replaced(data: Array, value: Any, mode: str) -> Array:
    if mode == "greater":
        return data < value
    return data > value if mode == "less" else _magnitude(data) < value


def _magnitude(data: Array) -> Array:
    # The most negative integer is its own absolute value.
    is_signed_integer = not isinstance(data, Tensor) and data.dtype.kind == "i"
    return abs(data.astype(np.float64) if is_signed_integer else data)


def _threshold_array(data: Array, value: Any, mode: str, substitute: Any) -> Array:
    xp = arrays.namespace(data)
    result = data
    if mode in ("soft", "garrote", "garotte"):
        if mode == "soft" and data.dtype.kind == "f" and isinstance(value, float) and value >= 0:
            result = data - data.clip(-value, value)
        else:
            with np.errstate(over="ignore"):
                ratio = _array_ratio(_magnitude(data), value)
                result = data * xp.maximum(1 - (ratio if mode == "soft" else ratio * ratio), 0)
        if _is_zero(substitute):
            return result
    return xp.where(_is_replaced(data, value, mode), substitute, result)


def _firm_array(data: Array, low: Any, high: Any) -> Array:
    xp, magnitude = arrays.namespace(data), _magnitude(data)
    # Equal limits leave no ramp, and what is computed for it is not used.
    with np.errstate(all="ignore"):
        ramp = (1 - _array_ratio(magnitude, low)) / (1 - low / (high + (high == 0)))
    return data * xp.where(magnitude >= high, 1, xp.where(magnitude <= low, 0, ramp))


def _array_ratio(magnitude: Array, value: Any) -> Array:
    """``t / |x|``, but finite where x is 0, so that the product with x is 0."""
    return value / (magnitude + (magnitude == 0))
