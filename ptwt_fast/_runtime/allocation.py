"""Makes the tensors that kernels write."""

from collections.abc import Callable

import torch
from torch import Tensor

from . import torch_private
from .strides import Sizes

# A function of shape, strides and dtype.
Allocate = Callable[[Sizes, Sizes, torch.dtype], Tensor]

_on_cpu: Allocate | None = torch_private.empty_on_cpu
_on_gpu: Allocate | None = torch_private.empty_on_current_gpu


def allocator_beside(tensor: Tensor) -> Allocate:
    """Allocates on the device of a plain tensor, for as long as the current GPU stays the same."""
    if tensor.is_cuda:
        if _on_gpu and tensor.get_device() == torch_private.current_gpu():
            return _on_gpu
    elif _on_cpu and tensor.is_cpu:
        return _on_cpu
    return lambda shape, strides, dtype: tensor.new_empty_strided(shape, strides, dtype=dtype)
