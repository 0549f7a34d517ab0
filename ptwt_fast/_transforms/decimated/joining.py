"""The copy of bands that exist already into one tensor, as a map. It takes any dtype."""

from dataclasses import dataclass
from typing import Any, Final, Self

import torch
from torch import Tensor

from ... import _native
from ..._cascade.placement import (
    CONCATENATE,
    Placement,
    join,
    joined_shape,
    joins_of,
    locate,
    read_placements,
    split,
    with_batch_axis,
    write_placements,
)
from ..._ops.library import register
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime import plans
from ..._runtime.cpu import CpuBackend
from ..._runtime.plans import Backend, Buffer, Compute, PreparedCall, Request, Tensors
from ..._runtime.strides import Layout, Sizes, axis_order, dense_layout, laid_out, result_format

_PLANNERS: Final = plans.Planners(cuda=_native.pieces_plan)


@dataclass(eq=False)
class _Copy(Map):
    placement: Placement
    shapes: tuple[Sizes, ...]  # of the pieces
    choice: str

    def on_shards(self, data: Tensors, _: Tensors, /) -> list[Tensor]:
        return self.compose(data, ())


@register
class JoinPieces(_Copy):
    """Takes the pieces to the tensor that holds them, in one pass."""

    schema = "join_pieces(Tensor[] pieces, int[] placement, str backend) -> Tensor"

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        pieces, numbers, choice = arguments
        shapes = tuple([piece.shape for piece in pieces])
        placements = read_placements(numbers, shapes)
        if len(placements) != 1 or len({(each.dtype, each.device) for each in pieces}) != 1:
            raise ValueError("pieces must have one placement, one dtype and one device")
        return cls(placements[0], shapes, choice), pieces, ()

    def to_arguments(self, pieces: Tensors, _: Tensors, /) -> tuple[Any, ...]:
        return pieces, write_placements([self.placement]), self.choice

    def compose(self, pieces: Tensors, _: Tensors, /) -> list[Tensor]:
        return [join(self.placement, pieces)]

    def reference(self, pieces: Tensors, _: Tensors, /) -> list[Tensor]:
        return [laid_out(join(self.placement, pieces), self._order(pieces))]

    def native(self, backend: Backend, pieces: Tensors, _: Tensors, /) -> Compute | None:
        # An empty piece has no address, so the plan must not know of it.
        layout = dense_layout(self.result_shapes()[0], self._order(pieces))
        places = sorted(locate(self.placement, self.shapes, layout.strides))
        places = [place for place in places if pieces[place[0]].numel() > 0]
        if not places:
            return None

        def by_torch(pieces: Tensors, _: Tensors) -> list[Tensor]:
            # On the CPU a launch costs nothing, and torch's own copy has the speed of memory.
            result = pieces[0].new_empty_strided(*layout)
            for i, offset, strides in places:
                result.as_strided(pieces[i].shape, strides, offset).copy_(pieces[i])
            return [result]

        if isinstance(backend, CpuBackend):
            return by_torch
        kept = [place[0] for place in places]
        copy = backend.prepare(_prepare, (layout, tuple(places)), [pieces[i] for i in kept])
        assert copy is not None
        return lambda pieces, _: copy([pieces[i] for i in kept], ())

    def data_shapes(self) -> Shapes:
        return self.shapes

    def result_shapes(self) -> Shapes:
        return [joined_shape(self.placement, self.shapes)]

    def data_gradient(self, gradients: Tensors, _: Tensors, /) -> Application:
        return _ViewPieces(self.placement, self.shapes, self.choice), gradients, ()

    def empty_results(self, pieces: Tensors, /) -> list[Tensor]:
        (shape,), dtype, device = self.result_shapes(), pieces[0].dtype, pieces[0].device
        return [torch.empty_permuted(shape, self._order(pieces), dtype=dtype, device=device)]

    def batched(self, size: int) -> Self:
        shapes = tuple([(size, *shape) for shape in self.shapes])
        return type(self)(with_batch_axis(self.placement), shapes, self.choice)

    def _order(self, pieces: Tensors) -> Sizes:
        """The result's axes, outermost first. Like a concatenation, it keeps channels_last."""
        if all([each.how == CONCATENATE for each in joins_of([self.placement])]):
            return axis_order(pieces[0].ndim, result_format(pieces[0]))
        return tuple(range(len(self.result_shapes()[0])))


class _ViewPieces(_Copy):
    """The transpose of ``JoinPieces``. It copies nothing, and autograd and tracers see torch's."""

    def reference(self, data: Tensors, _: Tensors, /) -> list[Tensor]:
        return split([self.placement], data, self.shapes)

    def native(self, backend: Backend, data: Tensors, _: Tensors, /) -> Compute:
        places = sorted(locate(self.placement, self.shapes, data[0].stride()))
        views = [(tuple(self.shapes[i]), strides, offset) for i, offset, strides in places]

        def compute(data: Tensors, _: Tensors) -> list[Tensor]:
            view, start = data[0].as_strided, data[0].storage_offset()
            return [view(shape, strides, start + offset) for shape, strides, offset in views]

        return compute

    def has_gradients_for(self, _: Tensors, /) -> bool:
        return False


def _prepare(
    backend: Backend, request: Request, layout: Layout, places: tuple[tuple[int, int, Sizes], ...]
) -> PreparedCall:
    pieces = [
        _native.Piece(*source, strides, offset)
        for source, (_, offset, strides) in zip(request.layouts, places, strict=True)
    ]
    plan = backend.plan(_PLANNERS, request.ordinal, pieces, request.dtype.itemsize, request.aligned)
    return PreparedCall([Buffer(*layout, request.dtype)], plan)
