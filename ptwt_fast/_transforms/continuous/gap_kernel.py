"""Marks what gaps reach with a CUDA kernel. Unlike the passes of ``gaps``, it can stop early."""

import torch
from torch import Tensor

from ... import _native
from ..._runtime import NATIVE
from ..._runtime.constants import cached
from ..._runtime.cuda import CudaBackend
from ..._runtime.dtypes import SCALAR_TYPES
from ..._runtime.plans import Backend, Planners, PreparedCall, Request
from .plan import Group


def backend_for(data: Tensor) -> CudaBackend | None:
    backend = NATIVE.get(data.device.type)
    if isinstance(backend, CudaBackend) and backend.obstacle(data.device) is None:
        return backend
    return None


def cleaned(data: Tensor) -> Tensor:
    return data.nan_to_num(0.0, 0.0, 0.0)


def mark(
    backend: Backend, source: Tensor, target: Tensor, groups: tuple[Group, ...], is_up: bool
) -> None:
    """Writes to ``target``. Both are (scales, rows, length), and a signal has one scale."""
    spans = cached(source.device, _spans, tuple([group.spans for group in groups]))
    tensors = [torch.view_as_real(t) if t.is_complex() else t[..., None] for t in (source, target)]
    description = (tensors[1].dtype, is_up, groups[0].bank.hop)
    backend.execute(_prepare, description, (*tensors, spans))


def _spans(groups: tuple[tuple[int, ...], ...]) -> Tensor:
    return torch.tensor(
        [span for group in groups for span in group], dtype=torch.int64, device="cpu"
    )


def _prepare(
    backend: Backend, request: Request, target_dtype: torch.dtype, is_up: bool, hop: int
) -> PreparedCall:
    operands = [
        _native.GapOperand(SCALAR_TYPES[dtype], *layout)
        for dtype, layout in zip((request.dtype, target_dtype), request.layouts, strict=False)
    ]
    planners = Planners(cuda=_native.plan_gaps)
    return PreparedCall([], backend.plan(planners, request.ordinal, *operands, is_up, hop))
