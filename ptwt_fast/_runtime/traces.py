"""Keeps ``torch.jit.trace`` from being wrong at other sizes than those that it met."""

from collections.abc import Sequence

import torch
from torch import Tensor


def tied_to_sizes(tensor: Tensor, axes: Sequence[int]) -> Tensor:
    """``tensor``, in a way that makes a trace raise for other sizes along ``axes``.

    This is for code that computes tables from a size, or branches on it. A trace would keep both.
    """
    if torch.jit.is_tracing():
        for axis in axes:
            tensor = tensor.unflatten(axis, (int(tensor.shape[axis]),))
    return tensor
