"""The scattering layers of the dual tree, of the first and the second order.

A *level* here takes images (batch, C, height, width) to their low band and the 6C *magnitudes* of
their high band, ordered by orientation. The magnitude of z is sqrt(|z|^2 + bias^2) - bias. A result
has the *means* of a low band's cells, which are as many as the magnitudes of one orientation.

- The first order is the first level: [means, magnitudes], with 7C channels.
- The second order also takes the low band through the second level, and the magnitudes through the
  first again. It has 49C channels: [the second level's means, the magnitudes' means, the second
  level's magnitudes, the magnitudes' magnitudes].
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from ..._ops.dispatch import run
from ..._ops.job import Job
from ..._runtime import torch_private
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.routing import chosen_backend
from . import native
from .filters import Filters
from .levels import check_sizes
from .maps import TreeDown
from .tree import Tree

# Takes images and whether the level is the first one, and returns the low and the high band.
Split = Callable[[Tensor, bool], Sequence[Tensor]]


def scatter(images: Tensor, order: int, filters: Filters, bias: float) -> Tensor:
    """For the second order, the height and the width must be multiples of 4."""
    check_sizes(images.shape[-2:])
    tree = Tree(2, (True,) * order, True, True, filters.lengths, filters.taps)
    return run(Scatter(tree, bias, chosen_backend()), [images], filters.tensors)[0]


def composed(images: Tensor, order: int, split: Split, bias: float, joins: bool = False) -> Tensor:
    """With ``joins``, the channels of the images are one vector, which has one magnitude."""

    def level(images: Tensor, is_first: bool, joins: bool) -> tuple[Tensor, Tensor]:
        low, high = split(images, is_first)
        squares = high.square().sum((1, -1) if joins else -1, keepdim=True)[..., 0] + bias * bias
        # Without a bias, the gradient at 0 is 0 and not NaN.
        is_zero = squares == 0
        radii = torch.where(is_zero, 0.0, torch.where(is_zero, 1.0, squares).sqrt())
        return low, (radii - bias).transpose(1, 2).flatten(1, 2)

    def means(low: Tensor) -> Tensor:
        rows, columns = low.shape[2] // 2, low.shape[3] // 2
        return low.reshape(*low.shape[:2], rows, 2, columns, 2).mean((3, 5))

    low, magnitudes = level(images, True, joins)
    if order == 1:
        return torch.cat([means(low), magnitudes], 1)
    low, coarse = level(low, False, joins)
    smooth, fine = level(magnitudes, True, False)
    return torch.cat([means(low), means(smooth), coarse, fine], 1)


@dataclass(eq=False)
class Scatter(Job):
    """The tree has as many levels as the layer has orders. All images share the tap tensor."""

    tree: Tree
    bias: float
    choice: str

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        def split(images: Tensor, is_first: bool) -> list[Tensor]:
            level = self.tree._replace(kept=(True,), has_first=is_first)
            return run(TreeDown(level, images.shape, self.choice), [images], taps)

        return [composed(data[0], len(self.tree.kept), split, self.bias)]

    def native(self, backend: Backend, data: Tensors, taps: Tensors, /) -> Compute | None:
        return native.scattering(backend, data, taps, self.tree, self.bias)

    def gradients(
        self, gradients: Tensors, data: Tensors, taps: Tensors, wanted: Sequence[int], /
    ) -> Sequence[Tensor]:
        is_plain = torch_private.may_skip_dispatcher((*gradients, *data, *taps))
        if torch.is_grad_enabled() or list(wanted) != [0] or not is_plain:
            return super().gradients(gradients, data, taps, wanted)
        return run(_ScatterGradient(self.tree, self.bias, self.choice), [*data, *gradients], taps)


class _ScatterGradient(Scatter):
    """Takes the images and the gradient of the result to the gradient of the images."""

    def compose(self, data: Tensors, taps: Tensors, /) -> list[Tensor]:
        layer = Scatter(self.tree, self.bias, self.choice)
        return list(Job.gradients(layer, data[1:], data[:1], taps, [0]))
