"""Functions of coefficients that are not linear, run without keeping the coefficients.

A *job* is defined by its composition of the maps and torch's operators, which is what tracers,
``torch.func`` and forward mode see. A plain eager call takes one fused kernel if the back end has
one, and else goes through the batch in *chunks*. Autograd then keeps only the inputs, and the
backward pass composes each chunk again.
"""

import itertools
from collections.abc import Sequence
from typing import Any, Final, NamedTuple, Protocol

import torch
from torch import Tensor

from .._runtime import routing, torch_private
from .._runtime.cuda import CudaBackend
from .map import Tensors

Index = tuple[slice, ...]

# A chunk's coefficients stay in the caches of a CPU. Elsewhere they hide the cost of the launches.
CHUNK_BYTES_PER_THREAD: Final = 2**20
CHUNK_BYTES_OFF_CPU: Final = 2**27


class Chunk(NamedTuple):
    inputs: Sequence[Index]  # the inputs of different chunks may overlap
    result: Index


class Job(Protocol):
    """The first input is the data. The items of its batch do not affect each other."""

    def compose(self, inputs: Tensors) -> Tensor:
        """The result, of all inputs or of one chunk of them."""

    def fuse(self, kernels: CudaBackend, inputs: Tensors) -> Tensor | None:
        """The same result, or None if the kernels cannot make it."""

    def chunks(self, inputs: Tensors, coefficients: int) -> list[Chunk]:
        """Each has at most about so many coefficients, or else one item."""

    def empty_result(self, data: Tensor) -> Tensor: ...


def run_job(job: Job, inputs: Tensors) -> Tensor:
    if torch.compiler.is_compiling() or not torch_private.may_skip_dispatcher(inputs):
        return job.compose(inputs)
    if not (torch.is_grad_enabled() and any(tensor.requires_grad for tensor in inputs)):
        return _compute(job, inputs)
    if _fusing_kernels(inputs[0]) is None and len(_chunks(job, inputs)) <= 1:
        return job.compose(inputs)
    result: Tensor = _Recomputed.apply(job, *inputs)
    return result


def is_unwatched(tensors: Tensors) -> bool:
    """Whether intermediate results are plain memory, which nothing traces or differentiates."""
    return (
        not torch.compiler.is_compiling()
        and torch_private.may_skip_dispatcher(tensors)
        and not any(tensor.requires_grad for tensor in tensors)
    )


def split_batch(batch: Tensor, axes: Sequence[int], items: int) -> list[Index]:
    """Cuts ``batch`` along ``axes`` into parts of at most ``items`` items, outermost axes first."""
    cuts = [[slice(None)] for _ in batch.shape]
    for axis in sorted(axes, key=batch.stride):
        size, step = batch.shape[axis], max(items, 1)
        cuts[axis] = [slice(start, min(start + step, size)) for start in range(0, size, step)]
        items //= max(size, 1)
    return list(itertools.product(*cuts))


def _fusing_kernels(data: Tensor) -> CudaBackend | None:
    kernels = routing.kernels_for(data.device, routing.chosen_backend())
    return kernels if isinstance(kernels, CudaBackend) else None


def _chunks(job: Job, inputs: Tensors) -> list[Chunk]:
    data = inputs[0]
    room = CHUNK_BYTES_PER_THREAD * torch.get_num_threads() if data.is_cpu else CHUNK_BYTES_OFF_CPU
    return job.chunks(inputs, room // max(data.element_size(), 4))


def _part(tensor: Tensor, index: Index) -> Tensor:
    # Batched gradients have no rule for an index that selects everything.
    return tensor.view_as(tensor) if all(cut == slice(None) for cut in index) else tensor[index]


def _cut(inputs: Tensors, chunk: Chunk) -> list[Tensor]:
    return [_part(tensor, index) for tensor, index in zip(inputs, chunk.inputs, strict=True)]


def _compute(job: Job, inputs: Tensors) -> Tensor:
    kernels = _fusing_kernels(inputs[0])
    if kernels is not None and (fused := job.fuse(kernels, inputs)) is not None:
        return fused
    chunks = _chunks(job, inputs)
    if len(chunks) <= 1:
        return job.compose(inputs)
    result = job.empty_result(inputs[0])
    for chunk in chunks:
        result[chunk.result] = job.compose(_cut(inputs, chunk))
    return result


class _Recomputed(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, job: Job, *inputs: Tensor) -> Tensor:
        ctx.job, ctx.backend = job, routing.chosen_backend()
        ctx.save_for_backward(*inputs)
        # A view, even of a tensor that nobody else has, could not be edited in place.
        return _compute(job, inputs).detach()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        inputs, needed = ctx.saved_tensors, ctx.needs_input_grad[1:]
        wanted = [i for i, is_needed in enumerate(needed) if is_needed]

        def gradients_of(own: Tensors, gradient: Tensor) -> Sequence[Tensor]:
            result = ctx.job.compose(own)
            return torch.autograd.grad(
                result, [own[i] for i in wanted], gradient, create_graph=is_differentiated
            )

        # The derivatives are by views, so that they stay partial if one input depends on another,
        # and the hooks of the inputs see only the sum.
        is_differentiated = torch.is_grad_enabled()
        chunks = _chunks(ctx.job, inputs)
        with torch.enable_grad(), routing.backend(ctx.backend):
            if len(chunks) <= 1:
                found = gradients_of([tensor.view_as(tensor) for tensor in inputs], gradient)
                totals = dict(zip(wanted, found, strict=True))
            else:
                # Many chunks may add to one sample, and a sum in a half type would stall.
                dtypes = {i: torch.promote_types(inputs[i].dtype, torch.float32) for i in wanted}
                totals = {i: gradient.new_zeros(inputs[i].shape, dtype=dtypes[i]) for i in wanted}
                for chunk in chunks:
                    found = gradients_of(_cut(inputs, chunk), _part(gradient, chunk.result))
                    for i, part in zip(wanted, found, strict=True):
                        _part(totals[i], chunk.inputs[i]).add_(part)
                totals = {i: total.to(inputs[i].dtype) for i, total in totals.items()}
        return None, *[totals.get(i) for i in range(len(inputs))]
