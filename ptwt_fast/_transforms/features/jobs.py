"""The jobs behind ``features``."""

from dataclasses import dataclass
from typing import Final, NamedTuple

import torch
from torch import Tensor

from ..._arguments.gains import fixed_leak
from ..._arguments.modes import ANTISYMMETRIC, PERIODIC, PERIODIZATION, REFLECT, SYMMETRIC
from ..._arguments.wavelets import Wavelet
from ..._cascade import stationary
from ..._cascade.cascade import Cascade
from ..._cascade.decimated import decompose
from ..._ops.dispatch import run
from ..._ops.job import Chunk, Job, split_batch
from ..._runtime.dtypes import accumulation_dtype, widened
from ..._runtime.plans import Backend, Compute, Tensors
from ..._runtime.torch_private import is_plain
from ..decimated.padding import pad
from ..packets.stacked import wpdec
from .native import fused_features, tabulate
from .reference import table_of

# Rounding leaves at most this in a detail band of a constant, in epsilons of the approximation.
_ROUNDING: Final = 2
# A filter that leaks more than this does so by design, and its details are no rounding errors.
_MAX_LEAK: Final = 1e-10


class Windows(NamedTuple):
    length: int
    hop: int

    def shape_of(self, signal: Tensor) -> tuple[int, ...]:
        return (*signal.shape[:-1], (signal.shape[-1] - self.length) // self.hop + 1, self.length)


@dataclass(eq=False)
class Table(Job):
    """Takes bands to the table of their statistics, as ``reference.table_of`` does."""

    names: tuple[str, ...]
    band_count: int
    is_stacked: bool  # whether the bands are one tensor, and lie along its last axis but one
    rounding: float
    choice: str

    def compose(self, bands: Tensors, extras: Tensors, /) -> list[Tensor]:
        stacks = bands if self.is_stacked else [band.unsqueeze(-2) for band in bands]
        return [table_of(stacks, self.names, self.rounding)]

    def native(self, backend: Backend, bands: Tensors, extras: Tensors, /) -> Compute | None:
        return tabulate(backend, bands, self.names, self.is_stacked, self.rounding)


@dataclass(eq=False)
class Features(Job):
    """Takes a signal, whose last axis is the transformed one, to the statistics of its bands."""

    wavelet: Wavelet
    cascade: Cascade  # of the rows: the windows, or else the signal
    transform: str
    names: tuple[str, ...]
    windows: Windows | None
    choice: str

    def compose(self, data: Tensors, extras: Tensors, /) -> list[Tensor]:
        rows = self._rows(widened(data[0]))
        modes, levels = self.cascade.modes, self.cascade.levels
        if levels == 0:
            bands = [rows]
        elif self.transform == "packet":
            bands = [wpdec(rows, self.wavelet, modes, levels, -1)]
        elif self.transform == "modwt":
            bands = self._modwt(rows)
        else:
            bands, _ = decompose(rows, self.wavelet, modes, levels, (-1,), warn_if_deep=False)
        is_stacked = levels > 0 and self.transform == "packet"
        job = Table(self.names, len(bands), is_stacked, self._rounding(rows), self.choice)
        # Bands that autograd follows exist anyway, so nothing is saved by computing them twice.
        return run(job, bands) if is_plain(*bands) else job.compose(bands, ())

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        if self.transform != "dwt":
            return None
        rows = self._rows(data[0])
        fused = fused_features(backend, rows, self.cascade, self.names, self._rounding(rows))
        if fused is None or self.windows is None:
            return fused
        return lambda data, _: fused([self._rows(data[0])], ())

    def chunks(self, data: Tensors, extras: Tensors, coefficients: int, /) -> list[Chunk]:
        rows = self._rows(data[0])
        per_row = rows.shape[-1]
        if self.transform == "modwt":
            per_row = (per_row + sum(margins_of(per_row, self.cascade))) * self._band_count()
        elif self.transform == "packet":
            per_row += self._band_count() * (self.cascade.filter_lengths[0] - 1)

        chunks = []
        for *batch, _ in split_batch(rows, range(rows.ndim - 1), coefficients // per_row):
            source = list(batch)
            if self.windows is not None:
                length, hop = self.windows
                source[-1] = slice(batch[-1].start * hop, (batch[-1].stop - 1) * hop + length)
            chunks.append(Chunk([tuple(source)], [tuple(batch)]))
        return chunks

    def empty_results(self, data: Tensors, /) -> list[Tensor]:
        shape = (*self._rows(data[0]).shape[:-1], self._band_count(), len(self.names))
        return [data[0].new_empty(shape, dtype=accumulation_dtype(data[0].dtype))]

    def _modwt(self, rows: Tensor) -> list[Tensor]:
        """The bands of the MODWT. It wraps around, so any other mode is padded first."""
        length = rows.shape[-1]
        before, after = margins_of(length, self.cascade)
        if self.cascade.modes[0] not in (PERIODIC, PERIODIZATION):
            widths = [*[(0, 0)] * (rows.ndim - 1), (before, after)]
            rows = pad(rows, widths, self.cascade.modes[0])
        bands = stationary.decompose(rows, self.wavelet, self.cascade.levels, (-1,), norm=True)
        return [band.narrow(-1, before, length) for band in bands]

    def _rounding(self, signal: Tensor) -> float:
        """The most that the details of a constant have, as a share of the approximation's norm."""
        leak = fixed_leak(self.wavelet) if self.cascade.taps[0] else 0.0
        return _ROUNDING * (
            torch.finfo(accumulation_dtype(signal.dtype)).eps + min(leak, _MAX_LEAK)
        )

    def _rows(self, signal: Tensor) -> Tensor:
        return signal if self.windows is None else signal.unfold(-1, *self.windows)

    def _band_count(self) -> int:
        return 1 << self.cascade.levels if self.transform == "packet" else self.cascade.levels + 1


def margins_of(length: int, cascade: Cascade) -> tuple[int, int]:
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
