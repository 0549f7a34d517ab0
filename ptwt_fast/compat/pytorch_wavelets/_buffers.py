"""From filters as pytorch_wavelets holds them to the tap tensors of a cascade."""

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
from ..._runtime.strides import dense_layout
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
        first, lengths = filters[0], self._lengths(filters)
        are_alike = all([(f.dtype, f.device) == (first.dtype, first.device) for f in filters])
        are_dense = all([each.is_contiguous() for each in filters])
        are_even = all([length % 2 == 0 for length in lengths])
        if not (are_alike and are_dense and are_even and first.dtype in SCALAR_TYPES):
            return None
        description = lengths, self.exact_taps, self.dtype, self.batch_rank
        return backend.prepare(_prepare, description, filters)

    def _lengths(self, filters: Tensors) -> tuple[int, ...]:
        lengths = [each.numel() for each in filters]
        check_lengths(self.name, lengths)
        return tuple(lengths[::2])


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


def _prepare(
    backend: Backend,
    request: Request,
    lengths: tuple[int, ...],
    exact_taps: str,
    dtype: torch.dtype,
    batch_rank: int,
) -> PreparedCall | None:
    known = _roundings(exact_taps) if exact_taps else np.empty((0, 0))
    rows = len(known) if known.shape[1] == 2 * sum(lengths) else 0
    types = SCALAR_TYPES[request.dtype], SCALAR_TYPES[dtype]
    plan = backend.plan(_PLANNERS, request.ordinal, *types, lengths, rows)
    if plan is None:
        return None
    results = [Buffer(*dense_layout((*[1] * batch_rank, 2, length)), dtype) for length in lengths]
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
