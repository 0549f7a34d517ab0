"""Several maps in a row, as one node of autograd's graph.

A transform in a mode takes a map for each axis that it extends. The host would need longer for so
many nodes than a GPU needs for their kernels.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from torch import Tensor

from ..._ops.dispatch import run
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.cpu import CpuBackend
from ..._runtime.plans import Backend, Compute, Tensors


def in_succession(maps: Sequence[Map]) -> Map:
    return maps[0] if len(maps) == 1 else Succession(tuple(maps), maps[0].choice)


@dataclass(eq=False)
class Succession(Map):
    """Each map takes the results of the one before, and none has extras.

    It has no operator, so tracers see those of its maps.
    """

    maps: tuple[Map, ...]
    choice: str

    def key(self) -> tuple[Any, ...]:
        return tuple([map_.key() for map_ in self.maps])

    def reference(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        for map_ in self.maps:
            data = run(map_, data)
        return list(data)

    def on_shards(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        return self.reference(data, extras)

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute:
        # A map can be prepared only once its data exists. That has the same layout in every repeat.
        prepared: dict[int, Compute] = {}

        def compute(data: Tensors, extras: Tensors) -> list[Tensor]:
            for i, map_ in enumerate(self.maps):
                if i not in prepared:
                    prepared[i] = map_.native(backend, data, ()) or map_.reference
                data = prepared[i](data, ())
            return list(data)

        return compute

    def on_arrays(self, backend: CpuBackend, data: list[NDArray[Any]], /) -> list[NDArray[Any]]:
        for map_ in self.maps:
            data = map_.on_arrays(backend, data)
        return data

    def data_shapes(self) -> Shapes:
        return self.maps[0].data_shapes()

    def result_shapes(self) -> Shapes:
        return self.maps[-1].result_shapes()

    def data_gradient(self, gradients: Tensors, extras: Tensors, /) -> Application:
        maps: list[Any] = [map_.data_gradient(gradients, ())[0] for map_ in reversed(self.maps)]
        return Succession(tuple(maps), self.choice), gradients, ()
