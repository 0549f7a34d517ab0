"""Cuts a call into groups of scales, and each group's signal into blocks for the FFT.

The blocks overlap (overlap-save). Block b has ``size`` samples from ``b * kept * hop - reach`` on,
and gives ``kept`` coefficients. A single block needs only ``length + reach`` samples, since its
end wraps around to the zeros before the signal.
"""

import functools
import itertools
import math
from typing import Final, NamedTuple

from .bank import Bank, coefficient_count, reach, span

# The most numbers in the filters of a group, unless those of one scale are more.
_GROUP_NUMBERS: Final = 1 << 21
_ODD_FACTORS: Final = (1, 3, 5, 9)
_LONGEST_MERGE: Final = 32


class Costs(NamedTuple):
    """Of a kind of device. The unit of time is one point of a short FFT, with its other passes."""

    group: float  # the host's time for one more group
    fast_size: int  # up to which a longer FFT costs no more per point
    doubling: float  # what each doubling beyond that adds
    odd_factor: float  # what a size adds that is no power of two
    matrix_count: int  # the most coefficients a row for which a matrix product is the faster
    chunk: int  # the points that are in flight at once


# The CPU's are measured. Its chunks stay in the cache. A GPU is bound by its memory while a block
# fits one kernel, and chunks that fit its L2 would take longer to launch than to run.
CPU: Final = Costs(4e4, 256, 0.08, 0.08, 96, 1 << 19)
ACCELERATOR: Final = Costs(4e6, 4096, 0.3, 0.05, 256, 1 << 24)


class Blocks(NamedTuple):
    reach: int
    size: int
    kept: int
    number: int


class Group(NamedTuple):
    start: int  # of its scales among those of the call
    bank: Bank
    spans: tuple[int, ...]  # at most 2 * length - 2, which covers every sample from anywhere
    blocks: Blocks | None  # None for a matrix product


@functools.lru_cache(maxsize=256)
def plan(bank: Bank, length: int, rows: int, costs: Costs, may_multiply: bool) -> tuple[Group, ...]:
    """``rows`` need only be the right order of magnitude."""
    spans = tuple(min(span(bank, scale), 2 * length - 2) for scale in bank.scales)
    count = coefficient_count(bank, length)
    runs: list[tuple[int, int, Blocks | None]]
    if may_multiply and count <= costs.matrix_count and length * count <= _GROUP_NUMBERS // 8:
        runs = [(0, len(spans), None)]
    else:
        runs = [*_runs([reach(each, length) for each in spans], length, bank.hop, rows, costs)]

    groups = []
    for start, stop, blocks in runs:
        most = max(1, _GROUP_NUMBERS // (blocks.size if blocks else length * count))
        for first in range(start, stop, most):
            own = slice(first, min(first + most, stop))
            groups.append(Group(first, bank._replace(scales=bank.scales[own]), spans[own], blocks))
    return tuple(groups)


def _runs(
    reaches: list[int], length: int, hop: int, rows: int, costs: Costs
) -> list[tuple[int, int, Blocks]]:
    """The cheapest way to join neighbouring scales, so that they share the signal's FFT."""
    best_blocks = functools.cache(lambda widest: _best_blocks(widest, length, hop, costs))
    octaves = [list(run) for _, run in itertools.groupby(reaches, lambda r: (r - 1).bit_length())]
    edges = [0, *itertools.accumulate(map(len, octaves))]

    # Entry i is for the first i octaves: their cost, and the start and blocks of their last run.
    best: list[tuple[float, int, Blocks]] = [(0, 0, Blocks(0, 0, 0, 0))]
    for stop in range(1, len(edges)):
        options, widest = [], 0
        for start in reversed(range(max(0, stop - _LONGEST_MERGE), stop)):
            widest = max(widest, *octaves[start])
            cost, blocks = best_blocks(widest)
            transforms = edges[stop] - edges[start] + 1
            options.append((best[start][0] + costs.group + rows * transforms * cost, start, blocks))
        best.append(min(options))

    runs, stop = [], len(octaves)
    while stop:
        _, start, blocks = best[stop]
        runs.append((edges[start], edges[stop], blocks))
        stop = start
    return runs[::-1]


def _best_blocks(reach: int, length: int, hop: int, costs: Costs) -> tuple[float, Blocks]:
    total = -(-length // hop)
    options = []
    for factor, power in itertools.product(_ODD_FACTORS, range(1, length.bit_length() + 2)):
        size = factor << power
        if size > 2 * reach:
            kept = total if size >= length + reach else (size - 2 * reach - 1) // hop + 1
            number = -(-total // kept)
            per_point = 1 + costs.doubling * max(0, math.log2(size / costs.fast_size))
            per_point += costs.odd_factor * (factor > 1) + 16 / size
            blocks = Blocks(reach, size, -(-total // number), number)
            options.append((number * size * per_point, blocks))
    return min(options)
