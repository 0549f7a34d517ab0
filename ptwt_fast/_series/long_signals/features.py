"""``features`` of one long signal, without a window."""

from collections.abc import Iterator
from typing import Any, Final

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..._transforms.packets.stacked import wpdec
from ..._transforms.stationary.bands import analyse
from .signal import LongSignal, own_part
from .summaries import Summary, merged, summary_of, table_of

# Details below this share of the approximation's norm may be the rounding errors of a dead channel.
_FAINT: Final = {torch.float32: 1e-6, torch.float64: 1e-9}


def features_of(
    signal: LongSignal, transform: str, order: str, nan: str, names: list[str]
) -> NDArray[Any] | None:
    """The table ``(bands, names)``, or None if the channel may be dead."""
    found: dict[int, Summary] = {}
    parts = _of_dwt(signal) if transform == "dwt" else _of_stacks(signal, transform, order)
    # Infinity gives NaN, as it does in the whole signal.
    with np.errstate(invalid="ignore", over="ignore"):
        for place, bands in parts:
            found[place] = merged(found.get(place), summary_of(bands, nan))
        summary = Summary(*np.concatenate([found[place] for place in sorted(found)], 1))
        norms = summary.rms * np.sqrt(summary.number)
        may_be_dead = len(norms) > 1 and (norms[1:] < _FAINT[bands.dtype] * norms[0]).all()
        return None if may_be_dead else table_of(summary, names)


def _of_dwt(signal: LongSignal) -> Iterator[tuple[int, Tensor]]:
    """Parts of bands, each with its place in the table."""
    finest, parts = signal.finest_part(), []
    deep = signal.cascade.levels - finest.cascade.levels
    for piece in finest.pieces():
        low, *details = piece.own_bands()
        parts.append(low.clone())
        yield from enumerate([band[None] for band in details], deep + 1)
    yield from enumerate([band[None] for band in signal.analysed(torch.cat(parts), deep)])


def _of_stacks(signal: LongSignal, transform: str, order: str) -> Iterator[tuple[int, Tensor]]:
    """The same for the transforms whose bands have one length."""
    wavelet, modes, levels = signal.wavelet, signal.cascade.modes, signal.cascade.levels
    for stretch, samples in signal.samples():
        if transform == "modwt":
            yield 0, analyse(samples, wavelet, levels, (0,), modes, band_axis=0)[0][:, stretch.kept]
        else:
            own = own_part(stretch, levels, is_last=stretch.target.stop == len(signal.values))
            yield 0, wpdec(samples, wavelet, modes, levels, 0, order=order)[:, own]
