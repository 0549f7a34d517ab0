"""The checks of what only ``features`` takes."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Final

import torch
from torch import Tensor

from ..._arguments import memory
from ..._arguments.choices import choice
from ..._arguments.integers import size
from ..._arguments.limits import MAX_STATIONARY_LEVELS
from ..._runtime.dtypes import accumulation_dtype
from ..packets.orders import ORDERS
from .recipe import STATISTICS, Recipe, Windows

_OF_REAL_DATA: Final = ("mean", "skew", "kurtosis", "zero_crossings")
_MAX_HOP: Final = 2**63 - 1
_SAFE_HOP: Final = 2**24


def checked_stats(stats: Any, is_complex: bool) -> tuple[str, ...]:
    if isinstance(stats, (set, frozenset)) or not isinstance(stats, Iterable):
        raise TypeError(f"stats must be a name or a sequence of names, got {stats!r}")
    names = (stats,) if isinstance(stats, str) else tuple(stats)
    for name in names:
        choice("each entry of stats", name, STATISTICS)
        if is_complex and name in _OF_REAL_DATA:
            accepted = [each for each in STATISTICS if each not in _OF_REAL_DATA]
            choice("for complex data, each entry of stats", name, accepted)
    if not names or len(set(names)) < len(names):
        raise ValueError(
            f"stats must name one or more of {', '.join(STATISTICS)}, each once; got {names}"
        )
    return names


def checked_windows(window: Any, hop: Any, length: int) -> Windows | None:
    if window is None:
        if hop is not None:
            raise ValueError(f"hop must be None if window is, got {hop!r}")
        return None
    window = size("window", window)
    if not 1 <= window <= length:
        raise ValueError(
            f"window must be between 1 and the length of the data, {length}, got {window}"
        )
    hop = window if hop is None else size("hop", hop)
    if hop < 1:
        raise ValueError(f"hop must be at least 1, got {hop}")
    if type(hop) is int and hop > _SAFE_HOP:
        if hop > _MAX_HOP:
            raise ValueError(
                f"hop must be a number of samples below 2^63, got {hop}: a hop of {length}, the "
                "length of the data, already gives the first window alone"
            )
        # torch multiplies the hop by a stride, which must not overflow.
        hop = min(hop, length)
    return Windows(window, hop)


def checked_order(order: Any, transform: str) -> str:
    if choice("order", order, ORDERS) != "natural" and transform != "packet":
        raise ValueError(
            f"order must be 'natural' unless transform is 'packet', got {order!r}: the bands of "
            f"{transform!r} rise in frequency as they are"
        )
    return str(order)


def check_depth(transform: str, levels: int) -> None:
    if transform == "modwt" and levels > MAX_STATIONARY_LEVELS:
        raise ValueError(
            f"a stationary transform must end at level {MAX_STATIONARY_LEVELS} or before, "
            f"got {levels}"
        )


def check_room(signal: Tensor, shape: Sequence[int], recipe: Recipe) -> None:
    """Refuses a level that cannot fit in memory, for rows of ``shape``.

    The number of packets doubles with each level, and so may the margins of the MODWT.
    """
    if recipe.transform == "dwt" or torch.compiler.is_compiling():
        return
    if not all(type(each) is int for each in shape):
        return
    if recipe.transform == "packet":
        values = max(math.prod(shape[:-1]), 1) * len(recipe.names) * recipe.band_count()
        request = f"asks for 2^{recipe.levels} bands"
    else:
        margins = sum(recipe.margins(shape[-1]))
        values = margins * recipe.band_count()
        request = f"extends the signal by {margins} samples in this mode"
    byte_count = values * accumulation_dtype(signal.dtype).itemsize
    if not memory.fits(byte_count, on_cpu=signal.is_cpu):
        raise memory.too_large(f"level {recipe.levels} {request}", byte_count, on_cpu=signal.is_cpu)
