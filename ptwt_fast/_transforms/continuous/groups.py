"""Sorts a bank's filters into groups, and chooses the windows in which each group is filtered.

The kernels filter by overlap-save, which ``csrc/continuous/filters.h`` describes. A window of
``size`` keeps ``size - 2 * reach`` results, so a larger one wastes less, but costs more for each
point. Filters of about one reach form a *group*, which shares the FFTs of the signal.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import Final, NamedTuple

# A window's size must fit 31 bits, and be several times the reach.
MAX_REACH: Final = 1 << 28
# Windows begin at multiples of this, and so do the stores of a GPU's warp.
_ALIGNMENT: Final = 16


class Costs(NamedTuple):
    """Of a back end, for one dtype. The unit of time is one point of an FFT of 256."""

    smallest: int  # the sizes of its windows
    largest_short: int  # beyond this, a GPU takes a window through memory
    doubling: float  # what each doubling of the size adds to a point
    outer_pass: float  # what each pass through memory adds
    group: float  # the time of one more launch, or loop


CPU: Final = Costs(256, 4 * MAX_REACH, 0.11, 0, 2e3)


def gpu_costs(largest_short: int) -> Costs:
    return Costs(256, largest_short, 0.09, 3.0, 4e6)


class Group(NamedTuple):
    # For each filter, the indices of its two scales, or of its one and -1.
    scales: tuple[tuple[int, int], ...]
    reach: int  # no filter has taps beyond this lag
    size: int
    kept: int
    is_cut: bool = False  # whether a GPU filters it in pieces, instead of those windows


class Extent(NamedTuple):
    """What the choice of windows depends on, besides the filters."""

    length: int  # of a row
    rows: int  # only its order of magnitude matters
    # Whether the signal is zero beyond its ends. A row then fits a window of length + reach,
    # because the filters may wrap around to the zeros before it.
    may_wrap: bool
    costs: Costs
    margin: int = 0  # going up, a row has so many more results beyond each end

    def results(self, reach: int) -> int:
        """Those of a row that filters of this reach have to make. The rest of a margin is 0."""
        return self.length + 2 * min(self.margin, reach)

    def is_one_window(self, reach: int, size: int) -> bool:
        return size >= self.length + reach + (min(self.margin, reach) if self.may_wrap else reach)


def grouped(reaches: Sequence[int], is_paired: bool, extent: Extent) -> tuple[Group, ...]:
    """The cheapest groups of filters whose reaches the host knows."""
    filters = _filters(sorted(range(len(reaches)), key=reaches.__getitem__), is_paired)
    # Filters whose reaches are within an eighth of each other are never parted.
    classes = [
        (reach, len(tuple(members)))
        for reach, members in itertools.groupby(
            filters, lambda own: _rounded(max(reaches[scale] for scale in own if scale >= 0))
        )
    ]
    ends = [0, *itertools.accumulate(count for _, count in classes)]
    # Entry i has the cost and the groups of the first i classes.
    best: list[tuple[float, tuple[Group, ...]]] = [(0, ())]
    for stop, (reach, _) in enumerate(classes, 1):
        cost, size, kept = _best_windows(reach, extent)
        # The last group begins with the class `start`. Of equal costs, the latest is taken.
        totals = [best[start][0] + (ends[stop] - ends[start]) * cost for start in range(stop)]
        start = min(reversed(range(stop)), key=totals.__getitem__)
        # A group's own work is worth about two FFTs of its windows.
        total = totals[start] + _fixed_cost(size, extent) + 2 * cost
        group = Group(filters[ends[start] : ends[stop]], reach, size, kept)
        best.append((total, (*best[start][1], group)))
    return best[-1][1]


def for_any_reach(count: int, is_paired: bool, extent: Extent) -> tuple[Group, ...]:
    """Groups for scales that only their device knows. Every group lists every filter.

    The table of filters, which is made on the device, then leaves a scale out of all groups but the
    first that reaches far enough.
    """
    filters, widest = _filters(range(count), is_paired), _rounded(extent.length - 1)
    reaches = [extent.costs.smallest // 2, min(extent.costs.largest_short // 4, 1024)]
    while reaches[-1] < widest:
        reaches.append(8 * reaches[-1])
    reaches = [reach for reach in reaches if 2 * reach < widest] + [widest]
    groups = [Group(filters, reach, *_best_windows(reach, extent)[1:]) for reach in reaches]
    # A wide group is usually left with no filters, and long windows would still take all their
    # launches. Pieces take one. But their work grows with the reach, so a group is cut only if that
    # makes at most nine pieces.
    short = extent.costs.largest_short
    return tuple(
        group._replace(is_cut=group.size > short and group.reach <= 2 * short) for group in groups
    )


def _filters(scales: Sequence[int], is_paired: bool) -> tuple[tuple[int, int], ...]:
    if not is_paired:
        return tuple((scale, -1) for scale in scales)
    return tuple(itertools.zip_longest(scales[::2], scales[1::2], fillvalue=-1))


def _rounded(reach: int) -> int:
    if reach > MAX_REACH:
        raise ValueError(
            f"scales must have filters that extend at most {MAX_REACH} samples to each side, "
            f"unless the signal is shorter than that; got {reach}"
        )
    unit = max(_ALIGNMENT // 2, 1 << max(reach.bit_length() - 4, 0))
    return -(-reach // unit) * unit


def _outer_passes(size: int, costs: Costs) -> int:
    return max(0, math.ceil(math.log2(size / costs.largest_short) / 4))


def _fixed_cost(size: int, extent: Extent) -> float:
    return extent.costs.group * (1 + 4 * _outer_passes(size, extent.costs))


@functools.lru_cache(maxsize=4096)
def _best_windows(reach: int, extent: Extent) -> tuple[float, int, int]:
    """The time of one filter for all rows, the size of the windows, and what each keeps."""
    length, rows, costs = extent.results(reach), extent.rows, extent.costs
    options, size = [], costs.smallest
    while size <= 4 * MAX_REACH:
        is_whole = extent.is_one_window(reach, size)
        kept = length if is_whole else (size - 2 * reach) // _ALIGNMENT * _ALIGNMENT
        if kept > 0:
            passes = _outer_passes(size, costs)
            per_point = 1 + costs.doubling * math.log2(size / 16**passes / 256) + 32 / size
            points = rows * -(-length // kept) * size
            options.append((points * (per_point + passes * costs.outer_pass), size, kept))
        # A still larger window would save less than a sixteenth, and take more memory.
        if is_whole or size >= 32 * max(reach, 32):
            break
        size *= 2
    return min(options, key=lambda option: option[0] + _fixed_cost(option[1], extent) / 8)
