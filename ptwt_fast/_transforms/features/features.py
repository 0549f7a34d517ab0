"""Statistics of every band, for whole signals or for sliding windows."""

import itertools
import math
import types
from collections.abc import Iterable, Sequence
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays, memory
from ..._arguments.arrays import Array
from ..._arguments.choices import choice
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for
from ..._arguments.default_level import check_not_short
from ..._arguments.integers import checked_level, integer, resolve_axes, size
from ..._arguments.modes import Mode
from ..._arguments.wavelets import FilterBank, Wavelet
from ..._cascade import stationary
from ..._cascade.cascade import Cascade
from ..._cascade.description import cascade_of
from ..._ops.dispatch import run
from ..._runtime.dtypes import accumulation_dtype
from ..._runtime.routing import chosen_backend
from .jobs import Features, Windows, margins_of
from .native import STATISTICS

TRANSFORMS: Final = ("dwt", "packet", "modwt")
DEFAULT_STATS: Final = ("energy", "std", "entropy")
_OF_REAL_DATA: Final = ("mean", "skew", "kurtosis", "zero_crossings")
_MAX_NAMED_PACKET_LEVEL: Final = 24
_MAX_HOP: Final = 2**63 - 1
_SAFE_HOP: Final = 2**24


def features(
    data: Array,
    wavelet: Wavelet,
    mode: Mode = "symmetric",
    level: int | None = None,
    axis: int = DEFAULT_AXIS,
    *,
    stats: str | Sequence[str] = DEFAULT_STATS,
    transform: str = "dwt",
    window: int | None = None,
    hop: int | None = None,
) -> Array:
    """Statistics of each band along ``axis``, in the shape ``(..., [windows,] bands, stats)``.

    The leading axes are the other axes of ``data``. ``stats`` are any of ``energy``,
    ``relative_energy``, ``mean``, ``mean_abs``, ``std``, ``rms``, ``max_abs``, ``skew``,
    ``kurtosis``, ``entropy`` and ``zero_crossings``. The bands are those of ``wavedec``, ``wpdec``
    or ``modwt``, in their order, for a ``transform`` of ``"dwt"``, ``"packet"`` or ``"modwt"``.
    All three extend the signal by ``mode``, so the last has the values of ``modwt`` itself in the
    mode ``"periodic"``. ``level`` defaults to ``dwt_max_level``, and at least 1.

    With ``window``, each whole window of so many samples is transformed on its own. Windows begin
    every ``hop`` samples; by default they do not overlap.

    The result is real, and float32 for half types, in which an energy would overflow.
    """
    signal = arrays.to_tensor("data", _shareable(data))
    names = _checked_stats(stats, signal.is_complex())
    transform = choice("transform", transform, TRANSFORMS)
    (axis,) = resolve_axes((integer("axis", axis_for(data, axis)),), signal.shape)
    if level is None:
        check_not_short(signal.shape, (axis,), "axis", "pass a level")
    if axis != signal.ndim - 1:
        signal = signal.movedim(axis, -1)
    windows = _checked_windows(window, hop, signal.shape[-1])
    if windows is not None and isinstance(wavelet, FilterBank):
        wavelet = _shared_by_windows(wavelet)

    if transform == "modwt":
        stationary.warn_unless_orthogonal(wavelet, 1)
    shape = signal.shape if windows is None else windows.shape_of(signal)
    warns = transform != "packet"
    cascade = cascade_of(wavelet, mode, (-1,), shape, level, spared=0, warn_if_deep=warns)
    if transform == "packet" and not torch.compiler.is_compiling():
        _check_room(signal, shape, cascade.levels, len(names))
    if transform == "modwt" and not torch.compiler.is_compiling():
        _check_room_for_margins(signal, shape, cascade)

    job = Features(wavelet, cascade, transform, names, windows, chosen_backend())
    # The filters of a bank are not among the job's inputs, so autograd must see the composition.
    table = run(job, [signal]) if cascade.taps[0] else job.compose([signal], ())
    return arrays.like(data, table)[0]


def feature_names(
    level: int, *, stats: str | Sequence[str] = DEFAULT_STATS, transform: str = "dwt"
) -> list[str]:
    """A label such as ``"cD2_energy"`` for each entry of the last two axes of ``features``.

    The labels are in the order of those axes once they are flattened. A packet is named by its
    path, as in ``"aad_energy"``.
    """
    names = _checked_stats(stats, is_complex=False)
    levels = checked_level(integer("level", level)) or 0
    if choice("transform", transform, TRANSFORMS) != "packet" or levels == 0:
        bands = [f"cA{levels}", *[f"cD{each}" for each in range(levels, 0, -1)]]
    elif levels > _MAX_NAMED_PACKET_LEVEL:
        raise ValueError(
            f"level must be at most {_MAX_NAMED_PACKET_LEVEL} to name every packet, got {levels}"
        )
    else:
        bands = ["".join(path) for path in itertools.product("ad", repeat=levels)]
    return [f"{band}_{name}" for band in bands for name in names]


def _shareable(data: Array) -> Array:
    """The data, or a writable alias of it if it is a read-only array such as a mapped file.

    The conversion to a tensor would copy such an array.
    """
    if torch.compiler.is_compiling() or type(data) not in (np.ndarray, np.memmap):
        return data
    if data.flags.writeable or data.dtype.kind not in "fc":
        return data
    # Nothing writes to the alias, and no result is a view of it.
    interface = {**data.__array_interface__, "data": (data.ctypes.data, False)}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface, owner=data))


def _checked_stats(stats: Any, is_complex: bool) -> tuple[str, ...]:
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


def _checked_windows(window: Any, hop: Any, length: int) -> Windows | None:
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


def _check_room(signal: Tensor, shape: Sequence[int], levels: int, stat_count: int) -> None:
    """Refuses a table of packets that cannot fit in memory.

    Their number doubles with each level.
    """
    if all(type(each) is int for each in shape):
        values = max(math.prod(shape[:-1]), 1) * stat_count << levels
        byte_count = values * accumulation_dtype(signal.dtype).itemsize
        if not memory.fits(byte_count, on_cpu=signal.is_cpu):
            request = f"level {levels} asks for 2^{levels} bands"
            raise memory.too_large(request, byte_count, on_cpu=signal.is_cpu)


def _check_room_for_margins(signal: Tensor, shape: Sequence[int], cascade: Cascade) -> None:
    """Refuses margins that cannot fit in memory.

    In modes that do not repeat the signal, they double with each level.
    """
    if type(shape[-1]) is int:
        margins = sum(margins_of(shape[-1], cascade))
        byte_count = margins * (cascade.levels + 1) * accumulation_dtype(signal.dtype).itemsize
        if not memory.fits(byte_count, on_cpu=signal.is_cpu):
            request = f"level {cascade.levels} extends the signal by {margins} samples in this mode"
            raise memory.too_large(request, byte_count, on_cpu=signal.is_cpu)


def _shared_by_windows(bank: FilterBank) -> FilterBank:
    """Gives the filters an axis for the windows, so that their other axes still meet the data's."""
    return FilterBank(
        *[
            taps.unsqueeze(-2) if isinstance(taps, Tensor) and taps.ndim > 1 else taps
            for taps in bank
        ]
    )
