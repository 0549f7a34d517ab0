"""Small constant tensors: made once in eager code, and constants of the graph in traced code."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from .._runtime import torch_private
from .._runtime.constants import cached
from .._runtime.torch_private import constant

Values = Callable[..., NDArray[np.float64]]


def table(values: Values, arguments: tuple[Any, ...], like: Tensor) -> Tensor:
    """``values(*arguments)`` in the dtype of ``like`` and on its device. Never write to it.

    The arguments are strings, integers, dtypes and tuples of those: a compiler may turn a float
    into a variable, so taps travel as text.
    """
    if torch_private.may_skip_dispatcher([like]):
        return cached(like.device, _tensor, values, arguments, like.dtype)
    entries = _entries(values, arguments)
    return torch.tensor(entries, dtype=like.dtype, device=like.device)


def to_text(filters: Sequence[Sequence[float]]) -> str:
    return repr([list(taps) for taps in filters])


def from_text(text: str) -> list[list[float]]:
    return json.loads(text)  # type: ignore[no-any-return]


def _tensor(values: Values, arguments: tuple[Any, ...], dtype: torch.dtype) -> Tensor:
    return torch.tensor(values(*arguments), dtype=dtype, device="cpu")


# This returns numbers, because one graph cannot hold two tensors from one constant function.
@constant
def _entries(values: Values, arguments: tuple[Any, ...]) -> Any:
    return values(*arguments).tolist()
