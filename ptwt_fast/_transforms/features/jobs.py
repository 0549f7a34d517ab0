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
from .reference import clear_rounding, statistics, with_relative_energy

# The statistics that do not change if a band is multiplied by a number.
_SCALE_FREE: Final = ("skew", "kurtosis", "entropy", "zero_crossings")


class Windows(NamedTuple):
    length: int
    hop: int

    def shape_of(self, signal: Tensor) -> tuple[int, ...]:
        return (*signal.shape[:-1], (signal.shape[-1] - self.length) // self.hop + 1, self.length)


@dataclass(eq=False)
class Table(Job):
    """Takes bands to their statistics: the last axis is replaced by one for each.

    Its ``relative_energy`` is still the energy.
    """

    names: tuple[str, ...]
    band_count: int
    choice: str

    def compose(self, bands: Tensors, extras: Tensors, /) -> list[Tensor]:
        return [torch.stack([statistics(band, self.names) for band in bands], -2)]

    def native(self, backend: Backend, bands: Tensors, extras: Tensors, /) -> Compute | None:
        return tabulate(backend, bands, self.names)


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
            bands = [wpdec(rows, self.wavelet, modes, levels)]
        elif self.transform == "modwt":
            bands = self._modwt(rows)
        else:
            bands, _ = decompose(rows, self.wavelet, modes, levels, (-1,), warn_if_deep=False)
        job = Table(self._measured(), len(bands), self.choice)
        # Bands that autograd follows exist anyway, so nothing is saved by computing them twice.
        (table,) = run(job, bands) if is_plain(*bands) else job.compose(bands, ())
        # The stacked packets were one band, with one more batch axis.
        is_stacked = levels > 0 and self.transform == "packet"
        return [self._completed(table.squeeze(-2) if is_stacked else table)]

    def native(self, backend: Backend, data: Tensors, extras: Tensors, /) -> Compute | None:
        if self.transform != "dwt":
            return None
        fused = fused_features(backend, self._rows(data[0]), self.cascade, self._measured())
        if fused is None:
            return None
        return lambda data, _: [self._completed(fused([self._rows(data[0])], ())[0])]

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
