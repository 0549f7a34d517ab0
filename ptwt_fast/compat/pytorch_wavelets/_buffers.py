"""From filters as pytorch_wavelets holds them to tap tensors."""

import math
from dataclasses import dataclass
from typing import Final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ... import _native
from ..._ops.operation import Operation
from ..._runtime import plans
from ..._runtime.dtypes import SCALAR_TYPES
from ..._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from ..._runtime.strides import Sizes, dense_layout
from ..._runtime.torch_private import is_plain
from .._tables import from_text, table
from . import _odd_taps

_PLANNERS: Final = plans.Planners(cuda=_native.plan_buffers)


@dataclass(eq=False)
class TapTensors(Operation):
    """Its data is a low-pass and a high-pass filter for each axis. Its results have one per axis.

    Taps that a cast or a checkpoint has only rounded get their digits back. The device decides
    whether they are such taps, so that the host need not wait for it. On a GPU one kernel does all
    that. Autograd and tracers see torch's operators.
    """

    name: str  # what errors call the filters
    exact_taps: str  # the unrounded taps as text, or empty if they are not known
    dtype: torch.dtype
    batch_rank: int
    completes_at_end: bool  # where an odd filter gets its zero
    choice: str

    def has_gradients_for(self, _: Tensors, /) -> bool:
        return False

    def reference(self, filters: Tensors, _: Tensors, /) -> list[Tensor]:
        lengths = self._lengths(filters)
        taps = torch.cat([each.flatten() for each in filters]).to(self.dtype)
        taps = unrounded(taps, self.exact_taps) if self.exact_taps else taps
        batch = [1] * self.batch_rank
        return [
            _odd_taps.completed(pair.view(*batch, 2, -1), at_end=self.completes_at_end)
            for pair in taps.split_with_sizes([2 * length for length in lengths])
        ]

    def native(self, backend: Backend, filters: Tensors, _: Tensors, /) -> Compute | None:
        lengths = self._lengths(filters)
        if any([length % 2 for length in lengths]):
            return None
        shapes = tuple([(*[1] * self.batch_rank, 2, length) for length in lengths])
        return _in_one_launch(backend, filters, shapes, self.exact_taps, self.dtype)

    def _lengths(self, filters: Tensors) -> tuple[int, ...]:
        lengths = [each.numel() for each in filters]
        check_lengths(self.name, lengths)
        return tuple(lengths[::2])


@dataclass(eq=False)
class TreeTaps(Operation):
    """The same for the filters of a dual tree, which make one tap tensor for two batch axes."""

    exact_taps: str
    dtype: torch.dtype
    choice: str

    def has_gradients_for(self, _: Tensors, /) -> bool:
        return False

    def reference(self, filters: Tensors, _: Tensors, /) -> list[Tensor]:
        taps = torch.cat([each.flatten() for each in filters]).to(self.dtype)
        return [(unrounded(taps, self.exact_taps) if self.exact_taps else taps).view(1, 1, -1)]

    def native(self, backend: Backend, filters: Tensors, _: Tensors, /) -> Compute | None:
        shape = 1, 1, sum([each.numel() for each in filters])
        return _in_one_launch(backend, filters, (shape,), self.exact_taps, self.dtype)


def unrounded(taps: Tensor, exact_taps: str) -> Tensor:
    """Gives their digits back to taps that are ``exact_taps`` but for rounding."""
    known = table(_roundings, (exact_taps,), taps)
    if known.shape[1] != taps.shape[0]:
        return taps
    restored = torch.where((known == taps).all(1).any(), known[0], taps)
    # Derivatives by the buffers must not end here.
    return restored if is_plain(taps) else taps + (restored - taps).detach()


def check_lengths(name: str, lengths: list[int]) -> None:
    if lengths[::2] != lengths[1::2] or min(lengths) < 2:
        raise ValueError(
            f"the two filters of a pair in {name} must have one length of at least 2, got "
            f"{lengths}: complete them with zeros"
        )


def _in_one_launch(
    backend: Backend,
    filters: Tensors,
    shapes: tuple[Sizes, ...],
    exact_taps: str,
    dtype: torch.dtype,
) -> Compute | None:
    """Each of the tap tensors, which have ``shapes``, joins equally many filters."""
    first = filters[0]
    are_alike = all([(f.dtype, f.device) == (first.dtype, first.device) for f in filters])
    are_dense = all([each.is_contiguous() for each in filters])
    if not (are_alike and are_dense and first.dtype in SCALAR_TYPES):
        return None
    return backend.prepare(_prepare, (shapes, exact_taps, dtype), filters)


def _prepare(
    backend: Backend,
    request: Request,
    shapes: tuple[Sizes, ...],
    exact_taps: str,
    dtype: torch.dtype,
) -> PreparedCall | None:
    lengths = [math.prod(each.shape) for each in request.layouts]
    known = _roundings(exact_taps) if exact_taps else np.empty((0, 0))
    rows = len(known) if known.shape[1] == sum(lengths) else 0
    types, joined = (SCALAR_TYPES[request.dtype], SCALAR_TYPES[dtype]), len(lengths) // len(shapes)
    plan = backend.plan(_PLANNERS, request.ordinal, *types, lengths, joined, rows)
    if plan is None:
        return None
    results = [Buffer(*dense_layout(shape), dtype) for shape in shapes]
    return PreparedCall(results, plan, extras=[(_known_taps, exact_taps, dtype)] if rows else ())


def _known_taps(text: str, dtype: torch.dtype) -> Tensor:
    return torch.tensor(_roundings(text), dtype=dtype, device="cpu")


def _roundings(text: str) -> NDArray[np.float64]:
    """The taps, and what float32, float16 and bfloat16 make of them."""
    exact = np.concatenate(from_text(text))
    single = exact.astype(np.float32)
    # bfloat16 is the upper half of a float32, rounded to the nearest or else to even.
    bits = single.view(np.uint32)
    brain = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(np.float32)
    with np.errstate(over="ignore"):
        return np.stack([exact, single, single.astype(np.float16), brain])
