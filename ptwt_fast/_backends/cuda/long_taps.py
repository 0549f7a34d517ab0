"""Moves filters that do not fit a kernel's parameters into device memory, once."""

import functools
from collections.abc import Sequence

import torch
from torch import Tensor

from ... import _native
from ..cascade import Cascade
from ..interface import accumulation_dtype

# A CUDA graph keeps the address of the taps, so they must outlive their place in the cache.
_CAPTURED: dict[int, Tensor] = {}


@functools.lru_cache(maxsize=64)
def _uploaded(taps: tuple[float, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    return torch.tensor(taps, dtype=dtype, device=device)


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
            tensor = _uploaded(taps, dtype, data.device)
            if tensor.is_cuda:
                tensor.record_stream(torch.cuda.current_stream(data.device))
                if torch.cuda.is_current_stream_capturing():
                    _CAPTURED[id(tensor)] = tensor
            tensors.append(tensor.view(*batch, 2, length))
            all_taps[i] = ()
    return cascade._replace(taps=tuple(all_taps)), tensors
