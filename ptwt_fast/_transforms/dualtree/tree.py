"""The two maps of the dual tree, in Kingsbury's Q-shift form. csrc/dualtree/level.h is its twin.

Along one axis, a level turns each *group* of samples into a *pair* of the low band and a pair of
the high band. A pair holds one coefficient of each tree.

- The *first* level has groups of 2 samples, and so does not decimate. Its two filters are symmetric
  and have odd lengths.
- A *later* level has groups of 4. One tree reads the even samples and the other the odd ones, with
  the same taps in reverse.

An axis that is not a whole number of groups is *padded*: by one sample at its end for the first
level, and by one at each end for a later level. The padded axis is extended by half-sample
symmetry. Both kinds of level commute with that reflection. So the up map, which is the transpose of
the down map, extends the bands in the same way and has no margins to fold.

Along d axes, the pairs make *cells* of 2^d coefficients. The *butterfly* turns a cell of each high
band into 2^(d - 1) complex numbers, which belong to different *orientations*. It is orthogonal.

The maps transform the last axes of their data. They hold a complex number as a last axis of two.
"""

from collections.abc import Sequence
from typing import Final, NamedTuple

Shape = tuple[int, ...]

MAX_RANK: Final = 3
MAX_FILTER_LENGTH: Final = 64
# Kernels count the positions of an axis and of its reflection in 32 bits.
MAX_LENGTH: Final = 2**29

# For each rank and high band, the orientations of the complex numbers that the butterfly gives.
# Bands count from 1, and bit 0 of a band's number says high-pass along the last axis.
ORIENTATIONS: Final = {
    1: ((0,),),
    2: ((2, 3), (0, 5), (1, 4)),
    3: tuple([tuple(range(first, first + 4)) for first in (12, 0, 16, 4, 20, 8, 24)]),
}


class Tree(NamedTuple):
    """Some levels of the dual tree. Its bands are the low band and then the kept high bands."""

    rank: int  # the number of transformed axes
    # For each level from the finest, whether it has a high band. The up map reads zeros if not.
    kept: tuple[bool, ...]
    has_first: bool  # whether the finest of these levels is the first level
    # Whether padding repeats the samples at the ends, as in analysis. If not, it is zeros.
    repeats: bool
    # Of the first level's low-pass and high-pass filter, and of the Q-shift filter. A single first
    # level along several axes may go without the last.
    lengths: tuple[int, ...]
    # The first level's two filters, and then the low-pass and the high-pass filter of tree a. Only
    # the first half of a symmetric filter is read. This is empty if the taps come as a tensor.
    taps: tuple[float, ...]

    def is_first(self, level: int) -> bool:
        return self.has_first and level == 0

    def tap_count(self) -> int:
        return sum(self.lengths) + self.lengths[2]


def group_size(is_first: bool) -> int:
    return 2 if is_first else 4


def terms(lengths: Sequence[int], is_first: bool, band: int, half: int) -> list[tuple[int, int]]:
    """What makes one half of a pair: for each term, its offset from the group's start and its tap.

    ``band`` is 0 for the low band and 1 for the high band.
    """
    if is_first:
        count, start = lengths[band], band * lengths[0]
        return [(half + i - count // 2, start + min(i, count - 1 - i)) for i in range(count)]
    count, start = lengths[2], lengths[0] + lengths[1] + band * lengths[2]
    # The high band has its trees in the other order.
    if half != band:
        return [(count + 1 - 2 * i, start + i) for i in range(count)]
    return [(count - 2 * i, start + count - 1 - i) for i in range(count)]


def butterfly_sign(turn: int, corner: int) -> int:
    """The sign with which a corner of a cell enters the complex number ``turn`` of that cell.

    A corner is multiplied by i for each axis along which it is the second of its pair, or by -i if
    ``turn`` has the bit of that axis. Bit 0 of a corner is the last axis, which ``turn`` lacks. So
    corners with an even number of bits make the real part, and the others the imaginary part.
    """
    return -1 if (bit_count(corner // 2 & turn) + bit_count(corner) // 2) % 2 else 1


def bit_count(corner: int) -> int:
    return corner % 2 + corner // 2 % 2 + corner // 4


def orientation_shape(rank: int) -> Shape:
    """The axis of the orientations, which a single axis goes without."""
    return ((), (6,), (28,))[rank - 1]


def level_inputs(sizes: Sequence[int], tree: Tree) -> list[Shape]:
    """The transformed sizes of what each level reads, from the finest, and of the last low band."""
    found = [tuple(sizes)]
    for level in range(len(tree.kept)):
        group = group_size(tree.is_first(level))
        found.append(tuple([(size + group - 1) // group * 2 for size in found[-1]]))
    return found


def band_shapes(signal_shape: Sequence[int], tree: Tree) -> list[Shape]:
    """The shapes of the low band and of the kept high bands, from the coarsest."""
    batch = tuple(signal_shape[: -tree.rank])
    lows = level_inputs(signal_shape[-tree.rank :], tree)[1:]
    highs = [
        (*batch, *orientation_shape(tree.rank), *[size // 2 for size in lows[level]], 2)
        for level in range(len(lows))
        if tree.kept[level]
    ]
    return [(*batch, *lows[-1]), *highs[::-1]]


def scattered_shape(shape: Sequence[int], order: int) -> Shape:
    """The shape of a scattering layer's result for images (batch, channels, height, width)."""
    batch, channels, *sizes = shape
    return batch, channels * 7**order, *[-(-size // 2**order) for size in sizes]
