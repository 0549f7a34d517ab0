"""What a native back end offers, and how its results lie in memory."""

from collections.abc import Sequence
from typing import Protocol

import torch
from torch import Tensor

from .._cascade.cascade import Cascade

DTYPES = (
    torch.float32,
    torch.float64,
    torch.float16,
    torch.bfloat16,
    torch.complex64,
    torch.complex128,
)


class Kernels(Protocol):
    """The three maps, as every back end computes them. The reference module is one."""

    def down(self, signal: Tensor, cascade: Cascade, tap_tensors: Sequence[Tensor]) -> list[Tensor]:
        """All bands of ``signal``."""

    def up(
        self,
        bands: Sequence[Tensor],
        signal_shape: Sequence[int],
        cascade: Cascade,
        tap_tensors: Sequence[Tensor],
    ) -> Tensor:
        """The transpose of ``down``. An absent band is passed as one zero, expanded."""

    def correlate(
        self, signal: Tensor, bands: Sequence[Tensor], cascade: Cascade, taps_shape: Sequence[int]
    ) -> Tensor:
        """The transpose of ``down`` as a map of its taps: their gradient, given that of the bands.

        The cascade has one axis, one level and empty taps. ``result[..., b, j]`` is the sum of
        ``Re(conj(bands[b][k]) * e[2 * k + shift + j])`` over k, and over the batch axes where
        ``taps_shape`` has 1. It is contiguous, of shape ``taps_shape``, in ``accumulation_dtype``.
        """


class NativeBackend(Kernels, Protocol):
    """Kernels for one device type.

    Arguments are plain tensors (real storage, no negative or conjugate bit) with any strides, on
    one device and of one dtype: float16, bfloat16, float32, float64, complex64 or complex128.
    Batches may be empty. Results are new tensors in ``result_format`` of the first argument.
    Autograd is not involved.
    """

    def obstacle(self, device: torch.device) -> str | None:
        """Why the kernels cannot run on ``device`` and what to do about it, or None if they can."""


def accumulation_dtype(dtype: torch.dtype) -> torch.dtype:
    """The real dtype in which data of ``dtype`` is summed, and in which tap tensors come."""
    return torch.float64 if dtype in (torch.float64, torch.complex128) else torch.float32


def widened(data: Tensor) -> Tensor:
    """Half types as float32, so that a computation of several steps rounds only at its end."""
    return data.float() if data.dtype in (torch.float16, torch.bfloat16) else data


def flipped(tensor: Tensor) -> Tensor:
    """The last axis backwards, for code that may be compiled.

    Inductor fuses a flip with an earlier roll or reshape. For a GPU, that of torch 2.11 may then
    take C's remainder of a negative index, and read wrong values. It does not look into ``~``.
    """
    if not torch.compiler.is_compiling():
        return tensor.flip(-1)
    return tensor.index_select(-1, ~torch.arange(-tensor.shape[-1], 0, device=tensor.device))


def result_format(tensor: Tensor) -> torch.memory_format:
    """Results keep channels_last, as those of a convolution do, and are otherwise contiguous."""
    # Under vmap, where the reference may run, a tensor cannot be asked for its memory format.
    if (
        tensor.ndim in (4, 5)
        and not tensor.is_contiguous()
        and tensor.movedim(1, -1).is_contiguous()
    ):
        return torch.channels_last if tensor.ndim == 4 else torch.channels_last_3d
    return torch.contiguous_format
