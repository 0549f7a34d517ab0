"""DTensors: every process transforms its own part of the batch."""

import sys
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._runtime.plans import Compute, Tensors
from .._runtime.strides import dense_layout


def is_distributed(tensors: Tensors) -> bool:
    if all(type(tensor) in (Tensor, torch.nn.Parameter) for tensor in tensors):
        return False
    # Importing DTensor is slow, and a caller who has one has already done it.
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and any(isinstance(tensor, module.DTensor) for tensor in tensors)


def gathered(tensor: Any) -> Any:
    return tensor.full_tensor() if is_distributed([tensor]) else tensor


def replicated_beside(data: Any, table: Tensor) -> Tensor:
    """A table that is equal in all processes, in the form in which it can meet ``data``."""
    if not is_distributed([data]):
        return table
    from torch.distributed.tensor import DTensor

    return DTensor.from_local(table, data.device_mesh, run_check=False)


def stacked(tensors: Tensors, axis: int) -> Tensor:
    """``torch.stack`` along a negative ``axis``, for which torch 2.9 misplaces DTensors' shards."""
    return torch.stack(list(tensors), tensors[0].ndim + 1 + axis)


def run_locally(
    compute: Compute,
    data: Tensors,
    extras: Tensors,
    data_axes: Sequence[int],
    result_axes: Sequence[int],
    result_shapes: Sequence[Sequence[int]],
) -> list[Tensor]:
    """Shards of a batch axis stay, and any other placement is replicated first.

    Batch axis i is ``data_axes[i]`` of the data, ``result_axes[i]`` of the results and axis i of
    the extras. The extras are plain tensors, which are equal in all processes.
    """
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

    if not all(isinstance(tensor, DTensor) for tensor in data):
        raise TypeError("data and bands must all be DTensors if one of them, or a filter, is")
    tensors: Any = data
    mesh = tensors[0].device_mesh

    # For each axis of the mesh, this is the number of the batch axis that it shards, or None. An
    # absent band is replicated, so any band that is sharded decides.
    sharded: list[int | None] = []
    for offered in zip(*[tensor.placements for tensor in tensors], strict=True):
        axes = [p.dim for p in offered if type(p) is Shard and p.dim in data_axes]
        sharded.append(data_axes.index(axes[0]) if axes else None)

    def placements(axes: Sequence[int]) -> list[Any]:
        return [Replicate() if i is None else Shard(axes[i]) for i in sharded]

    def local_extra(whole: Tensor) -> Tensor:
        tensor = DTensor.from_local(whole, mesh, [Replicate()] * mesh.ndim, run_check=False)
        values: list[Any] = [Replicate()] * mesh.ndim
        gradients: list[Any] = [Replicate()] * mesh.ndim
        for mesh_axis, i in enumerate(sharded):
            if i is not None and tensor.shape[i] == 1:
                # An extra that the batch shares gets a part of its gradient from each process.
                gradients[mesh_axis] = Partial()
            elif i is not None:
                values[mesh_axis] = gradients[mesh_axis] = Shard(i)
        local: Tensor = tensor.redistribute(mesh, values).to_local(grad_placements=gradients)
        return local

    local_data = [each.redistribute(mesh, placements(data_axes)).to_local() for each in tensors]
    results = compute(local_data, [local_extra(tensor) for tensor in extras])
    return [
        DTensor.from_local(
            result.contiguous(),
            mesh,
            placements(result_axes),
            shape=torch.Size(shape),
            stride=dense_layout(shape).strides,
        )
        for result, shape in zip(results, result_shapes, strict=True)
    ]
