"""Makes the tensors that kernels write."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .strides import Sizes

# Shape, strides, dtype.
Allocate = Callable[[Sizes, Sizes, torch.dtype], Tensor]

# The code that Inductor generates allocates with these. They skip the dispatcher, and so take less
# than half the time, which tells when there are many bands. The second uses the current GPU.
_PRIVATE: Any = getattr(getattr(torch._C, "_dynamo", None), "guards", None)
_on_cpu: Allocate | None = getattr(_PRIVATE, "_empty_strided_cpu", None)
_on_gpu: Allocate | None = getattr(_PRIVATE, "_empty_strided_cuda", None)
_current_gpu: Callable[[], int] = getattr(torch._C, "_cuda_getDevice", torch.cuda.current_device)


def allocator_beside(tensor: Tensor) -> Allocate:
    """Allocates on the device of a plain tensor, for as long as the current GPU stays the same."""
    if tensor.is_cuda:
        if _on_gpu and tensor.get_device() == _current_gpu():
            return _on_gpu
    elif _on_cpu and tensor.is_cpu:
        return _on_cpu
    return lambda shape, strides, dtype: tensor.new_empty_strided(shape, strides, dtype=dtype)
