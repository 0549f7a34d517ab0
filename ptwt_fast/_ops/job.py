"""A *job* is an operation that is not linear, and that runs without keeping the coefficients.

A job is defined by its composition of maps and of torch's operators. A plain eager call takes one
fused kernel if the back end has one, and else goes through the batch in *chunks*. Autograd then
keeps only the inputs, and the backward pass composes each chunk again.
"""

import itertools
from collections.abc import Sequence
from typing import Any, Final, NamedTuple

import torch
from torch import Tensor

from .._runtime import routing, torch_private
from .._runtime.plans import Compute, Tensors
from .operation import Operation

Index = tuple[slice, ...]

# On the CPU, a chunk's coefficients should stay in the caches. On other devices a chunk must be
# large enough to hide the cost of its launches.
CHUNK_BYTES_PER_THREAD: Final = 2**20
CHUNK_BYTES_OFF_CPU: Final = 2**27


class Chunk(NamedTuple):
    inputs: Sequence[Index]  # into the data and then the extras; those of two chunks may overlap
    results: Sequence[Index]


class Job(Operation):
    """The items of a job's batch do not affect each other. Only ``compose`` must be defined.

    Tracers see the composition, unless the job has a schema and is registered: then torch.compile,
    torch.export and vmap see its operator. Forward mode and torch.func's derivatives compose.
    """

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        """The results of all inputs, or of one chunk of them."""
        raise NotImplementedError

    def chunks(self, data: Tensors, extras: Tensors, coefficients: int, /) -> list[Chunk]:
        """Parts of the batch with about so many coefficients each, or else with one item.

        A job that has chunks also defines ``empty_results``.
        """
        return []

    def gradients(
        self, gradients: Tensors, data: Tensors, extras: Tensors, wanted: Sequence[int], /
    ) -> Sequence[Tensor]:
        """The gradients of the inputs whose places in ``(*data, *extras)`` are ``wanted``.

        A job with a backward kernel of its own overrides this. If gradients are enabled, what it
        returns must be differentiable too.
        """
        if torch.is_inference_mode_enabled():
            # In that mode autograd would not record the composition.
            with torch.inference_mode(False), torch.no_grad():
                return Job.gradients(self, gradients, data, extras, wanted)
        inputs, create_graph = (*data, *extras), torch.is_grad_enabled()

        def of_views(views: Tensors, gradients: Tensors) -> Sequence[Tensor]:
            results = self.compose(views[: len(data)], views[len(data) :])
            pairs = [pair for pair in zip(results, gradients, strict=True) if pair[0].requires_grad]
            results, gradients = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
            # An input may have no part in the results, as the taps have none in 0 levels.
            by = [views[i] for i in wanted]
            return torch.autograd.grad(
                results, by, gradients, create_graph=create_graph, materialize_grads=True
            )

        # We differentiate by views of the inputs. So the derivatives stay partial if one input
        # depends on another, and the hooks of the inputs see only the sum over the chunks.
        chunks = self._chunks_that_fit(data, extras)
        with torch.enable_grad(), routing.backend(self.choice):  # type: ignore[arg-type]
            if len(chunks) <= 1:
                return of_views([tensor.view_as(tensor) for tensor in inputs], gradients)
            # Many chunks may add to one sample, and a sum in a half type would stall.
            dtypes = {i: torch.promote_types(inputs[i].dtype, torch.float32) for i in wanted}
            totals = {i: gradients[0].new_zeros(inputs[i].shape, dtype=dtypes[i]) for i in wanted}
            for chunk in chunks:
                found = of_views(_cut(inputs, chunk.inputs), _cut(gradients, chunk.results))
                for i, part in zip(wanted, found, strict=True):
                    _part(totals[i], chunk.inputs[i]).add_(part)
            return [total.to(inputs[i].dtype) for i, total in totals.items()]

    # The engine's side of a job follows. Families leave it as it is.

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        chunks = self._chunks_that_fit(data, extras)
        if len(chunks) <= 1:
            return self.compose(data, extras)
        results = self.empty_results(data)
        for chunk in chunks:
            inputs = _cut((*data, *extras), chunk.inputs)
            parts = self.compose(inputs[: len(data)], inputs[len(data) :])
            for result, index, part in zip(results, chunk.results, parts, strict=True):
                result[index] = part
        return results

    def recorder(self, compute: Compute, data: Tensors, extras: Tensors, /) -> Compute:
        call, is_composed = (self, compute, len(data)), compute == self.reference

        def record(data: Tensors, extras: Tensors) -> list[Tensor]:
            # The coefficients of a single chunk take little memory, so they are not made twice.
            if is_composed and len(self._chunks_that_fit(data, extras)) <= 1:
                return self.compose(data, extras)
            return list(_apply(call, *data, *extras))

        return record

    def record_operator(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        inputs = (*data, *extras)
        if not any(map(torch_private.is_differentiated, inputs)):
            return self.call_below_autograd(data, extras)
        if torch_private.func_is_active() or any(map(torch_private.has_tangent, inputs)):
            return self.compose(data, extras)
        return self.recorder(self.call_below_autograd, data, extras)(data, extras)

    def _chunks_that_fit(self, data: Tensors, extras: Tensors) -> list[Chunk]:
        """A tracer gets none: it should see one composition, whatever the size of the batch."""
        if not torch_private.may_skip_dispatcher((*data, *extras)):
            return []
        on_cpu = CHUNK_BYTES_PER_THREAD * torch.get_num_threads()
        room = on_cpu if data[0].is_cpu else CHUNK_BYTES_OFF_CPU
        return self.chunks(data, extras, room // max(data[0].element_size(), 4))


def split_batch(batch: Tensor, axes: Sequence[int], items: int) -> list[Index]:
    """Cuts ``batch`` along ``axes`` into parts of at most ``items`` items, outermost axes first."""
    cuts = [[slice(None)] for _ in batch.shape]
    for axis in sorted(axes, key=batch.stride):
        size, step = batch.shape[axis], max(items, 1)
        cuts[axis] = [slice(start, min(start + step, size)) for start in range(0, size, step)]
        items //= max(size, 1)
    return list(itertools.product(*cuts))


def _part(tensor: Tensor, index: Index) -> Tensor:
    # Batched gradients have no rule for an index that selects everything.
    return tensor.view_as(tensor) if all(cut == slice(None) for cut in index) else tensor[index]


def _cut(tensors: Tensors, indices: Sequence[Index]) -> list[Tensor]:
    return [_part(tensor, index) for tensor, index in zip(tensors, indices, strict=True)]


class _WaveletJob(torch.autograd.Function):
    """The node of every job. ``call`` has the job, its function, and the count of its data."""

    @staticmethod
    def forward(ctx: Any, call: tuple[Job, Compute, int], *inputs: Tensor) -> tuple[Tensor, ...]:
        _, compute, count = ctx.call = call
        ctx.save_for_backward(*inputs)
        results = compute(inputs[:count], inputs[count:])
        # A view could not be edited in place, even one of a tensor that nobody else has.
        return tuple([each.detach() if torch_private.is_view(each) else each for each in results])

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        (job, _, count), inputs = ctx.call, ctx.saved_tensors
        wanted = [i for i, is_needed in enumerate(ctx.needs_input_grad[1:]) if is_needed]
        found = job.gradients(gradients, inputs[:count], inputs[count:], wanted)
        if len(wanted) == len(inputs):
            return None, *found
        by_place = dict(zip(wanted, found, strict=True))
        return None, *[by_place.get(i) for i in range(len(inputs))]


_apply = torch_private.direct_apply(_WaveletJob)
