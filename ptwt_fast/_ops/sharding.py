"""DTensor: every process transforms its own part of the batch."""

import sys
from typing import Any

import torch
from torch import Tensor

from .map import Map, Run, Tensors


def is_distributed(tensors: Tensors) -> bool:
    # Importing DTensor is slow, and whoever has one has done it.
    if all(type(tensor) in (Tensor, torch.nn.Parameter) for tensor in tensors):
        return False
    module = sys.modules.get("torch.distributed.tensor")
    return module is not None and any(isinstance(tensor, module.DTensor) for tensor in tensors)


def gathered(tensor: Any) -> Any:
    return tensor.full_tensor() if is_distributed([tensor]) else tensor


def run_locally(run: Run, map_: Map, data: Tensors, taps: Tensors) -> list[Tensor]:
    """Shards of a batch axis stay, and any other placement is replicated first.

    The tap tensors are plain, and equal in all processes.
    """
    from torch.distributed.tensor import DTensor, Partial, Replicate, Shard

    if not all(isinstance(tensor, DTensor) for tensor in data):
        raise TypeError("data and bands must all be DTensors if one of them, or a filter, is")
    tensors: Any = data
    mesh = tensors[0].device_mesh
    batch_axes = [axis for axis in range(data[0].ndim) if axis not in map_.axes]

    # An absent band is replicated, so any sharded band decides.
    sharded_axes: list[int | None] = []
    for offered in zip(*[tensor.placements for tensor in tensors], strict=True):
        axes = [p.dim for p in offered if type(p) is Shard and p.dim in batch_axes]
        sharded_axes.append(axes[0] if axes else None)
    placements = [Replicate() if axis is None else Shard(axis) for axis in sharded_axes]

    def local_taps(whole: Tensor) -> Tensor:
        tensor = DTensor.from_local(whole, mesh, [Replicate()] * mesh.ndim, run_check=False)
        values: list[Any] = [Replicate()] * mesh.ndim
        gradients: list[Any] = [Replicate()] * mesh.ndim
        for i, axis in enumerate(sharded_axes):
            if axis is not None and tensor.shape[batch_axes.index(axis)] == 1:
                # Shared taps get from each process the part of their gradient that it can see.
                gradients[i] = Partial()
            elif axis is not None:
                values[i] = gradients[i] = Shard(batch_axes.index(axis))
        local: Tensor = tensor.redistribute(mesh, values).to_local(grad_placements=gradients)
        return local

    local_data = [tensor.redistribute(mesh, placements).to_local() for tensor in tensors]
    local_map = map_.with_batch_of(local_data[0])
    results = run(local_map, local_data, [local_taps(tensor) for tensor in taps])
    return [
        DTensor.from_local(
            result.contiguous(), mesh, placements, shape=torch.Size(shape), stride=_strides(shape)
        )
        for result, shape in zip(results, map_.result_shapes(), strict=True)
    ]


def _strides(shape: Any) -> tuple[int, ...]:
    strides = [1]
    for size in reversed(shape[1:]):
        strides.insert(0, strides[0] * max(size, 1))
    return tuple(strides)
