"""The two maps of the dual tree, each of which is the other's gradient.

Their data is float32 or float64. The only extra is a tap tensor, if the taps are not fixed. It has
an axis for each batch axis, which may have size 1, and then the taps in the order of ``Tree.taps``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Final, Self

import torch
from torch import Tensor

from ..._arguments.limits import MAX_LEVELS
from ..._cascade.schema import check_bands
from ..._ops.library import register, write_sizes
from ..._ops.map import Map, Shapes
from ..._ops.operation import Application
from ..._runtime.plans import Backend, Compute, Tensors
from . import native, reference
from .tree import MAX_FILTER_LENGTH, MAX_RANK, Shape, Tree, band_shapes

_SHARED: Final = (
    "Tensor[] tap_tensors, int rank, int[] kept, bool has_first, bool repeats, "
    "int[] filter_lengths, float[] taps, str backend"
)


@dataclass(eq=False)
class _TreeMap(Map):
    is_down: ClassVar[bool]

    tree: Tree
    signal_shape: Shape
    choice: str

    def native(self, backend: Backend, data: Tensors, taps: Tensors, /) -> Compute | None:
        return native.transform(backend, data, taps, self.signal_shape, self.tree, self.is_down)

    def data_shapes(self) -> Shapes:
        return self._shapes(of_bands=not self.is_down)

    def result_shapes(self) -> Shapes:
        return self._shapes(of_bands=self.is_down)

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        return [data[0].new_empty(shape) for shape in self.result_shapes()]

    def data_gradient(self, gradients: Tensors, taps: Tensors, /) -> Application:
        transpose = TreeUp if self.is_down else TreeDown
        return transpose(self.tree, self.signal_shape, self.choice), gradients, taps

    def batched(self, size: int) -> Self:
        return type(self)(self.tree, (size, *self.signal_shape), self.choice)

    def batch_axes(self) -> tuple[Sequence[int], Sequence[int]]:
        axes = range(len(self.signal_shape) - self.tree.rank)
        return axes, axes

    def with_batch_of(self, data: Tensor) -> Self:
        rank = self.tree.rank
        return type(self)(self.tree, (*data.shape[:-rank], *self.signal_shape[-rank:]), self.choice)

    def _shapes(self, *, of_bands: bool) -> Shapes:
        return band_shapes(self.signal_shape, self.tree) if of_bands else [self.signal_shape]

    def _shared_arguments(self, tap_tensors: Tensors) -> tuple[Any, ...]:
        rank, kept, has_first, repeats, lengths, taps = self.tree
        flags = [int(each) for each in kept]
        return tap_tensors, rank, flags, has_first, repeats, list(lengths), list(taps), self.choice


@register
class TreeDown(_TreeMap):
    """Takes the signal to the low band and the kept high bands, from the coarsest."""

    schema = f"dtcwt_down(Tensor signal, {_SHARED}) -> Tensor[]"
    is_down = True

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        signal, tap_tensors, *flat_tree, choice = arguments
        tree = read_tree(signal, signal.shape, tap_tensors, *flat_tree)
        return cls(tree, signal.shape, choice), [signal], tap_tensors

    def to_arguments(self, data: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        return data[0], *self._shared_arguments(taps)

    def reference(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        return reference.down(data[0], self.tree, taps)


@register
class TreeUp(_TreeMap):
    """Takes the bands to the signal, whose transformed sizes are the operator's ``lengths``."""

    schema = f"dtcwt_up(Tensor[] bands, SymInt[] lengths, {_SHARED}) -> Tensor"
    is_down = False

    @classmethod
    def from_arguments(cls, *arguments: Any) -> Application:
        bands, lengths, tap_tensors, rank, *flat_tree, choice = arguments
        if not bands or len(lengths) != rank:
            raise ValueError(f"{len(bands)} bands and {lengths=} are no signal of {rank=}")
        shape = (*bands[0].shape[:-rank], *lengths)
        tree = read_tree(bands[0], shape, tap_tensors, rank, *flat_tree)
        check_bands(bands, bands[0], band_shapes(shape, tree))
        return cls(tree, shape, choice), bands, tap_tensors

    def to_arguments(self, data: Tensors, taps: Tensors, /) -> tuple[Any, ...]:
        lengths = write_sizes(self.signal_shape[-self.tree.rank :])
        return data, lengths, *self._shared_arguments(taps)

    def reference(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        return [reference.up(data, self.signal_shape[-self.tree.rank :], self.tree, taps)]


def read_tree(data: Tensor, shape: Sequence[int], tap_tensors: Tensors, *flat_tree: Any) -> Tree:
    """The tree that an operator's arguments stand for, with all checked that addresses rely on."""
    rank, kept, has_first, repeats, lengths, taps = flat_tree
    tree = Tree(rank, tuple(map(bool, kept)), has_first, repeats, tuple(lengths), tuple(taps))
    if data.dtype not in (torch.float32, torch.float64):
        raise TypeError(f"the data's dtype must be float32 or float64, got {data.dtype}")
    if not (
        1 <= rank <= min(MAX_RANK, len(shape))
        and 1 <= len(kept) <= MAX_LEVELS
        and [length % 2 for length in lengths] == [1, 1, 0]
        and all(0 <= length <= MAX_FILTER_LENGTH for length in lengths)
        and (lengths[2] > 0 or (rank > 1 and has_first and len(kept) == 1))
        and (len(taps), len(tap_tensors)) in ((tree.tap_count(), 0), (0, 1))
        and all(size > 0 and (has_first or size % 2 == 0) for size in shape[-rank:])
    ):
        raise ValueError(
            f"{rank=}, {kept=}, filter_lengths={lengths} and {len(taps)} taps are not a dual tree "
            f"of a signal of shape {tuple(shape)}"
        )
    for tensor in tap_tensors:
        batch = shape[:-rank]
        if (
            (tensor.dtype, tensor.device, tensor.ndim) != (data.dtype, data.device, len(batch) + 1)
            or tensor.shape[-1] != tree.tap_count()
            or any(size not in (1, batch[i]) for i, size in enumerate(tensor.shape[:-1]))
        ):
            raise ValueError(
                f"the tap tensor must be {data.dtype} on {data.device}, with the shape "
                f"(*batch, {tree.tap_count()}) for batch = {tuple(batch)} or ones, got "
                f"{tensor.dtype} on {tensor.device} of shape {tuple(tensor.shape)}"
            )
    return tree
