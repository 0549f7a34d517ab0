"""Moves filters that do not fit a kernel's parameters into device memory, once."""

from collections.abc import Sequence

import torch
from torch import Tensor

from .. import _native
from .._runtime.constants import cached
from .._runtime.dtypes import accumulation_dtype
from .cascade import Cascade


def _tensor_of(taps: tuple[float, ...], dtype: torch.dtype) -> Tensor:
    return torch.tensor(taps, dtype=dtype, device="cpu")


def with_long_taps_in_memory(
    cascade: Cascade, tap_tensors: Sequence[Tensor], data: Tensor
) -> tuple[Cascade, list[Tensor]]:
    """The same cascade, with a tap tensor for each filter that is too long to pass by value."""
    dtype = accumulation_dtype(data.dtype)
    batch = (1,) * (data.ndim - len(cascade.axes))
    given = iter(tap_tensors)
    all_taps, tensors = list(cascade.taps), []
    for i, (taps, length) in enumerate(zip(cascade.taps, cascade.filter_lengths, strict=True)):
        if not taps:
            tensors.append(next(given))
        elif length > _native.MAX_TAPS_BY_VALUE:
            tensors.append(cached(data.device, _tensor_of, taps, dtype).view(*batch, 2, length))
            all_taps[i] = ()
    return cascade._replace(taps=tuple(all_taps)), tensors
