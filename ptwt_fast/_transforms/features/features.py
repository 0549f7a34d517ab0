"""Statistics of every band, for whole signals or for sliding windows."""

import itertools
import math
import types
from collections.abc import Iterable, Sequence
from typing import Any, Final, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..._arguments import arrays, memory
from ..._arguments.arrays import Array
from ..._arguments.choices import choice
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for
from ..._arguments.default_level import check_not_short, default_level
from ..._arguments.gains import fixed_leak
from ..._arguments.integers import checked_level, integer, resolve_axes, size
from ..._arguments.modes import Mode
from ..._arguments.wavelets import FilterBank, Wavelet
from ..._cascade import stationary as undecimated
from ..._cascade.cascade import ANTISYMMETRIC, PERIODIC, PERIODIZATION, REFLECT, SYMMETRIC, Cascade
from ..._cascade.cascades import cascade_of
from ..._cascade.decimated import decompose
from ..._ops.job import Chunk, run_job, split_batch
from ..._ops.map import Tensors
from ..._runtime.cuda import CudaBackend
from ..._runtime.dtypes import accumulation_dtype, widened
from ..decimated.padding import pad
from ..packets.stacked import wpdec
from .native import STATISTICS, fused_features
from .reference import clear_rounding, table_of, with_relative_energy

TRANSFORMS: Final = ("dwt", "packet", "modwt")
DEFAULT_STATS: Final = ("energy", "std", "entropy")
_OF_REAL_DATA: Final = ("mean", "skew", "kurtosis", "zero_crossings")
_SCALE_FREE: Final = ("skew", "kurtosis", "entropy", "zero_crossings")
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
        undecimated.warn_unless_orthogonal(wavelet, 1)
    shape = signal.shape if windows is None else windows.shape_of(signal)
    cascade = cascade_of(wavelet, mode, (-1,), shape, level, warn_if_deep=transform != "packet")
    if level is None and cascade.levels == 0:
        levels = default_level(shape[-1:], cascade.filter_lengths)
        cascade = cascade_of(wavelet, cascade.modes, (-1,), shape, levels, warn_if_deep=False)
    if transform == "packet" and not torch.compiler.is_compiling():
        _check_room(signal, shape, cascade.levels, len(names))
    if transform == "modwt" and not torch.compiler.is_compiling():
        _check_room_for_margins(signal, shape, cascade)

    job = _Features(wavelet, cascade, transform, names, windows)
    # The filters of a bank are inputs too, of which a job does not know.
    table = run_job(job, (signal,)) if cascade.taps[0] else job.compose((signal,))
    return arrays.like(data, [table])[0]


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


class _Windows(NamedTuple):
    length: int
    hop: int

    def shape_of(self, signal: Tensor) -> tuple[int, ...]:
        return (*signal.shape[:-1], (signal.shape[-1] - self.length) // self.hop + 1, self.length)


class _Features(NamedTuple):
    """A job of one input, the signal, whose last axis is the transformed one."""

    wavelet: Wavelet
    cascade: Cascade  # of the rows: the windows, or else the signal
    transform: str
    names: tuple[str, ...]
    windows: _Windows | None

    def compose(self, inputs: Tensors) -> Tensor:
        rows = self._rows(widened(inputs[0]))
        mode, levels, names = self.cascade.modes[0], self.cascade.levels, self._measured()
        if levels == 0:
            table = table_of([rows], names)
        elif self.transform == "packet":
            table = table_of([wpdec(rows, self.wavelet, mode, levels)], names).squeeze(-2)
        else:
            bands = (
                self._modwt(rows)
                if self.transform == "modwt"
                else decompose(rows, self.wavelet, mode, levels, (-1,), warn_if_deep=False)[0]
            )
            table = table_of(bands, names)
        return self._completed(table)

    def fuse(self, kernels: CudaBackend, inputs: Tensors) -> Tensor | None:
        if self.transform != "dwt":
            return None
        table = fused_features(kernels, self._rows(inputs[0]), self.cascade, self._measured())
        return None if table is None else self._completed(table)

    def chunks(self, inputs: Tensors, coefficients: int) -> list[Chunk]:
        rows = self._rows(inputs[0])
        per_row = rows.shape[-1]
        if self.transform == "modwt":
            per_row = (per_row + sum(_margins(per_row, self.cascade))) * self._band_count()
        elif self.transform == "packet":
            per_row += self._band_count() * (self.cascade.filter_lengths[0] - 1)

        chunks = []
        for *batch, _ in split_batch(rows, range(rows.ndim - 1), coefficients // per_row):
            source = list(batch)
            if self.windows is not None:
                length, hop = self.windows
                source[-1] = slice(batch[-1].start * hop, (batch[-1].stop - 1) * hop + length)
            chunks.append(Chunk([tuple(source)], tuple(batch)))
        return chunks

    def empty_result(self, data: Tensor) -> Tensor:
        shape = (*self._rows(data).shape[:-1], self._band_count(), len(self.names))
        return data.new_empty(shape, dtype=accumulation_dtype(data.dtype))

    def _modwt(self, rows: Tensor) -> list[Tensor]:
        """The transform wraps around, so the extension by any other mode is attached first."""
        length = rows.shape[-1]
        before, after = _margins(length, self.cascade)
        if self.cascade.modes[0] not in (PERIODIC, PERIODIZATION):
            widths = [*[(0, 0)] * (rows.ndim - 1), (before, after)]
            rows = pad(rows, widths, self.cascade.modes[0])
        bands = undecimated.decompose(rows, self.wavelet, self.cascade.levels, (-1,), norm=True)
        return [band.narrow(-1, before, length) for band in bands]

    def _measured(self) -> tuple[str, ...]:
        """The statistics that were asked for, and then the energy if ``_completed`` needs it."""
        is_needed = any([name in _SCALE_FREE for name in self.names])
        return (*self.names, "energy") if is_needed and "energy" not in self.names else self.names

    def _completed(self, table: Tensor) -> Tensor:
        """The result, from a table of the statistics that are measured."""
        columns = [i for i, name in enumerate(self.names) if name in _SCALE_FREE]
        if columns and self.cascade.levels > 0:
            energies = table[..., self._measured().index("energy")]
            leak = fixed_leak(self.wavelet) if self.cascade.taps[0] else 0.0
            clear_rounding(table, columns, energies, leak)
        if table.shape[-1] > len(self.names):
            table = table[..., :-1].clone(memory_format=torch.contiguous_format)
        return with_relative_energy(table, self.names).contiguous()

    def _rows(self, signal: Tensor) -> Tensor:
        return signal if self.windows is None else signal.unfold(-1, *self.windows)

    def _band_count(self) -> int:
        return 1 << self.cascade.levels if self.transform == "packet" else self.cascade.levels + 1


def _margins(length: int, cascade: Cascade) -> tuple[int, int]:
    """How many samples of the extension the MODWT needs before and after a row of ``length``."""
    mode, half = cascade.modes[0], cascade.filter_lengths[0] // 2
    if mode in (PERIODIC, PERIODIZATION):
        return 0, 0
    steps = (1 << cascade.levels) - 1
    before, after = steps * (half - 1), steps * half
    # A mirrored signal repeats, so one period serves however far the filters reach.
    if mode in (SYMMETRIC, ANTISYMMETRIC, REFLECT) and not torch.compiler.is_exporting():
        mirrored = max(length - 2, 0) if mode == REFLECT else length
        if before + after > mirrored:
            return 0, mirrored
    return before, after


def _shareable(data: Array) -> Array:
    """A tensor would copy a read-only array, such as a mapped file or a view of windows."""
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


def _checked_windows(window: Any, hop: Any, length: int) -> _Windows | None:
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
    return _Windows(window, hop)


def _check_room(signal: Tensor, shape: Sequence[int], levels: int, stat_count: int) -> None:
    """The number of packets doubles with each level."""
    if all(type(each) is int for each in shape):
        values = max(math.prod(shape[:-1]), 1) * stat_count << levels
        byte_count = values * accumulation_dtype(signal.dtype).itemsize
        if not memory.fits(byte_count, on_cpu=signal.is_cpu):
            request = f"level {levels} asks for 2^{levels} bands"
            raise memory.too_large(request, byte_count, on_cpu=signal.is_cpu)


def _check_room_for_margins(signal: Tensor, shape: Sequence[int], cascade: Cascade) -> None:
    """In the modes that do not repeat, the extension of a row doubles with each level."""
    if type(shape[-1]) is int:
        margins = sum(_margins(shape[-1], cascade))
        byte_count = margins * (cascade.levels + 1) * accumulation_dtype(signal.dtype).itemsize
        if not memory.fits(byte_count, on_cpu=signal.is_cpu):
            request = f"level {cascade.levels} extends the signal by {margins} samples in this mode"
            raise memory.too_large(request, byte_count, on_cpu=signal.is_cpu)


def _shared_by_windows(bank: FilterBank) -> FilterBank:
    """The leading axes of the filters go on meaning those of the data."""
    return FilterBank(
        *[
            taps.unsqueeze(-2) if isinstance(taps, Tensor) and taps.ndim > 1 else taps
            for taps in bank
        ]
    )
