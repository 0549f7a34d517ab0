"""Copies tensors between devices, without making the host wait where that is safe."""

import torch
from torch import Tensor


def to_device(tensor: Tensor, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """``tensor.to(device, dtype)``. The source may be freed or overwritten once this returns.

    Only a copy from the CPU to a CUDA device is left to finish by itself, because CUDA has read
    pageable memory by the time the call returns. Other devices make no such promise: Apple's MPS
    reads the source later, even if it has been freed (pytorch issue 189690).
    """
    dtype = dtype or tensor.dtype
    if not (tensor.is_cpu and device.type == "cuda"):
        # The CPU converts, in the backward pass too, since the other device may lack its dtype.
        return tensor.to(dtype).to(device) if tensor.is_cpu else tensor.to(device).to(dtype)
    # The caller's tensor may be pinned, and CUDA reads pinned memory only when the stream gets to
    # the copy. So we upload a pageable copy, except in a CUDA graph, which needs pinned memory.
    if not (torch.compiler.is_compiling() or is_capturing(device)):
        tensor = tensor.to(dtype, copy=True)
    return tensor.to(device, dtype, non_blocking=True)


def is_capturing(device: torch.device) -> bool:
    """Whether work on ``device`` is being recorded in a CUDA graph, instead of being run."""
    return (
        device.type == "cuda"
        and torch.cuda.is_initialized()
        and torch.cuda.is_current_stream_capturing()
    )
