"""A call as the kernels take it: a list of *steps*, each of which is some levels of one map.

Steps name their tensors by slots. csrc/dualtree/problem.hpp says what the fields mean.
"""

import math
from collections.abc import Sequence
from typing import Final

from ... import _native
from .tree import Shape, Tree, level_inputs

_ENDINGS: Final = _native.TreeEnding
# The gradient of a scattering layer goes through a large batch in pieces, to need less scratch. A
# piece has at least so many samples, or its launches would not fill a GPU.
SAMPLES_PER_PIECE: Final = 2**22
_MOST_PIECES: Final = 6
# The slot, the offset and the batch stride of some channels of a tensor.
Channels = tuple[int, int, int]


class Steps:
    """The steps of a call, and the scratch tensors between them, whose slots follow ``given``."""

    def __init__(self, given: int) -> None:
        self.given = given
        self.scratch_sizes: list[int] = []
        self.steps: list[_native.TreeStep] = []

    def scratch(self, size: int) -> int:
        self.scratch_sizes.append(size)
        return self.given + len(self.scratch_sizes) - 1

    def add(
        self,
        is_down: bool,
        has_first: bool,
        shape: Shape,
        signal: int,
        low: int | None,
        highs: Sequence[int | None],
        ending: _native.TreeEnding = _ENDINGS.complex,
        channels: int = 1,
        means: Channels | None = None,
        magnitudes: Channels | None = None,
        *,
        offset: int = 0,
    ) -> None:
        """``shape`` has the number of items, and then the transformed sizes of the signal."""
        placed = [
            None if each is None else _native.TreeChannels(*each) for each in (means, magnitudes)
        ]
        signal_and_bands = shape[0], shape[1:], signal, low, highs, offset
        self.steps.append(
            _native.TreeStep(is_down, has_first, *signal_and_bands, ending, channels, *placed)
        )


def add_tree(steps: Steps, is_down: bool, signal_shape: Shape, tree: Tree, fused: int) -> None:
    """A map, with up to ``fused`` levels in a step. Slot 0 is the signal, and the bands follow."""
    items, count = math.prod(signal_shape[: -tree.rank]), len(tree.kept)
    sizes = level_inputs(signal_shape[-tree.rank :], tree)
    highs = [1 + sum(tree.kept[level:]) if tree.kept[level] else None for level in range(count)]
    starts = range(0, count, fused)
    lows = [0, *[steps.scratch(items * math.prod(sizes[start])) for start in starts[1:]], 1]
    for i, start in list(enumerate(starts))[:: 1 if is_down else -1]:
        shape, is_first = (items, *sizes[start]), tree.is_first(start)
        steps.add(is_down, is_first, shape, lows[i], lows[i + 1], highs[start : start + fused])


def add_scattering(steps: Steps, shape: Shape, order: int, is_gradient: bool) -> None:
    """A scattering layer of images (batch, channels, height, width), or its gradient.

    Slot 0 is the images, and slot 1 the layer's result or the gradient of that. Slot 2 is then the
    gradient of the images. The gradient makes the bands again, replaces them by their own
    gradients as it stores them, and takes those up.
    """
    batch, channels, height, width = shape
    half = (height + 1) // 2, (width + 1) // 2
    cells = math.prod(half)
    pieces = min(math.prod(shape) // SAMPLES_PER_PIECE, _MOST_PIECES) if is_gradient else 1
    most = -(-batch // max(pieces, 1))
    band_size = most * channels * cells
    # The largest bands are those of the images, or those of their six times as many magnitudes.
    low_gradients = steps.scratch((4 if order == 1 else 6) * band_size) if is_gradient else None
    high_gradients = steps.scratch((12 if order == 1 else 18) * band_size) if is_gradient else None

    def in_result(start: int, first: int) -> Channels:
        plane = channels * cells // 4 ** (order - 1)
        return 1, (start * 7**order + first) * plane, 7**order * plane

    def level(
        start: int,
        is_first: bool,
        signal: int,
        shape: Shape,
        means: Channels | None,
        magnitudes: Channels,
        low: int | None = None,
        gradient: int | None = None,
    ) -> None:
        """A level of the piece that begins at ``start``, whose entries each have ``shape``.

        With a slot for the signal's ``gradient``, this is the level's backward pass.
        """
        offset = start * math.prod(shape) if signal == 0 else 0
        head = is_first, (min(most, batch - start) * shape[0], *shape[1:])
        ending = _ENDINGS.magnitude if gradient is None else _ENDINGS.magnitude_gradient
        highs = [None if gradient is None else high_gradients]
        low = low_gradients if means else low
        steps.add(
            True, *head, signal, low, highs, ending, shape[0], means, magnitudes, offset=offset
        )
        if gradient is not None:
            steps.add(False, *head, gradient, low, highs, offset=offset)

    images, starts = shape[1:], range(0, batch, most)
    if order == 1:
        for start in starts:
            placed = in_result(start, 0), in_result(start, 1)
            level(start, True, 0, images, *placed, gradient=2 if is_gradient else None)
        return

    low, magnitudes = steps.scratch(4 * band_size), steps.scratch(6 * band_size)
    in_scratch = magnitudes, 0, 6 * channels * cells
    for start in starts:
        level(start, True, 0, images, None, in_scratch, low)
        # The gradients of these two signals take their places.
        for is_first, signal, sizes, means, first in (
            (True, magnitudes, (6 * channels, *half), 1, 13),
            (False, low, images, 0, 7),
        ):
            placed = in_result(start, means), in_result(start, first)
            level(start, is_first, signal, sizes, *placed, gradient=signal if is_gradient else None)
        if is_gradient:
            level(start, True, 0, images, None, in_scratch, low, gradient=2)
