"""Keeps traced code from being wrong, or compiled anew, at other sizes than those it met."""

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


def is_open(size: int) -> bool:
    """Whether a tracer follows ``size`` as a symbol or a tensor, to serve other values too."""
    # To the code that torch.compile traces, a symbol is an int. Its bit_length() would fix it.
    if torch.compiler.is_dynamo_compiling():
        return not torch.fx.experimental.symbolic_shapes.has_static_value(size)
    return not isinstance(size, int)
