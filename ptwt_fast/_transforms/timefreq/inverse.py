"""The signal from its coefficients, as a weighted sum of their real parts over the rows.

The sum is a quadrature of an integral by the logarithm of the scale, which gives every tone the
same gain. It needs no neighbouring times, so a band may change from one time to the next.
"""

import math
from typing import Any, Final

import torch
from torch import Tensor

from ..._arguments.arrays import Array, like, to_tensor
from ..._runtime.dtypes import widened, widest_dtype
from ..continuous.arguments import moved
from . import reference
from .analysis import Analysis
from .filters import Filters, centred
from .forms import quadrature
from .result import Origin, Result, opened

_ABSENT_ROWS: Final = 256
_BOOST_REACH: Final = 160
_MOST_BOOST: Final = 25
# A band's ends include a row that misses them by a rounding error.
_SLACK: Final = 1e-6


def inverse(result: Result, band: tuple[Any, Any] | None = None) -> Array:
    """The real signal that a result of ``transform`` or ``synchrosqueeze`` stands for.

    What no row sees is not recovered: the mean, and frequencies beyond the ends of ``freqs``. The
    default ``freqs`` cover all that is faster than a few cycles in the whole signal. The rows must
    lie close enough for their wavelets to overlap, as they do by default.

    ``band=(low, high)`` keeps only the rows between those frequencies, both included. Each is a
    number, or an array (..., time) for a band that moves. The signal is linear in the values, so
    editing them filters it.
    """
    values, origin = opened(result, ("coef", "squeezed"), "synchrosqueeze, or output='coef'")
    check_is_invertible(values, origin)
    is_kept = None if band is None else in_band(origin.analysis.axes(values)[0], band)
    signal = restored(values, origin, is_kept)
    if origin.axis < signal.ndim:
        signal = signal.movedim(-1, origin.axis)
    return like(result.values, [signal])[0]


def check_is_invertible(values: Tensor, origin: Origin) -> None:
    analysis = origin.analysis
    if origin.kind not in ("coef", "squeezed"):
        raise ValueError(f"result must hold coefficients, but its values are {origin.kind!r}")
    if analysis.hop != 1 or analysis.row_count < 2 or not origin.is_real:
        raise ValueError("result must come from real data, with hop=1 and at least two freqs")
    if analysis.bank.is_complex and not values.is_complex():
        raise ValueError(f"values must be complex, got {values.dtype}: magnitudes have no inverse")
    if not analysis.bank.is_complex and any(row[1] % 2 for row in analysis.bank.rows):
        raise ValueError("wavelet must have an even order: the rows of an odd DOG have no such sum")


def in_band(hertz: Tensor, band: Any) -> Tensor:
    """(..., rows, time or 1)"""
    if not isinstance(band, (tuple, list)) or len(band) != 2:
        raise TypeError(f"band must be a pair of frequencies, (low, high), got {band!r}")
    low, high = band
    if isinstance(low, (int, float)) and isinstance(high, (int, float)):
        if not low <= high:
            raise ValueError(f"band must be (low, high) in that order, got {band}")
    else:
        ends = [moved(to_tensor("band", end), hertz.device) for end in band]
        low, high = [torch.atleast_1d(end)[..., None, :] for end in ends]
    column = hertz[:, None]
    return (column >= low * (1 - _SLACK)) & (column <= high * (1 + _SLACK))  # type: ignore[no-any-return]


def restored(values: Tensor, origin: Origin, is_kept: Tensor | None) -> Tensor:
    analysis, parts = origin.analysis, widened(values.real)
    if origin.kind != "squeezed":
        parts = parts * analysis.row_table(values, weights).to(parts.dtype)
    total = (parts if is_kept is None else torch.where(is_kept, parts, 0)).sum(-2)
    taps = analysis.row_table(values, _boost)
    spans = torch.full((1,), 2 * _BOOST_REACH, device=values.device)
    signal = reference.down(total, taps, spans, analysis.mode, 1)[..., 0, :]
    return signal.to(values.real.dtype)


def cells(freqs: Tensor) -> tuple[Tensor, Tensor]:
    """The two ends of each row's share of the logarithm of frequency, for rows in any order."""
    logs, order = freqs[:, 0].log().sort()
    if len(logs) == 1:
        return logs[:, None] - 0.5, logs[:, None] + 0.5
    padded = torch.cat([2 * logs[:1] - logs[1:2], logs, 2 * logs[-1:] - logs[-2:-1]])
    edges, place = (padded[:-1] + padded[1:]) / 2, order.argsort()
    return edges[:-1][place, None], edges[1:][place, None]


def weights(analysis: Analysis) -> Tensor:
    """(rows, 1)"""
    filters = analysis.filters()
    low, high = cells(filters.freqs)
    return (high - low) / _total_gains(filters)


def _total_gains(filters: Filters) -> Tensor:
    """The integral of the real part that a unit cosine gives, by the logarithm of the scale."""
    u, widths = quadrature(filters.form)
    both = (filters.form.spectrum(u) + filters.form.spectrum(-u)).real / 2
    return (both * widths).sum(-1, keepdim=True) * filters.gains()  # type: ignore[no-any-return]


def _boost(analysis: Analysis) -> Tensor:
    """The taps (1, lags) that make up for the rows above half the sampling rate.

    Those cannot exist, but the fastest tones need them in the sum. If the rows end well below that
    rate, the caller has left those tones out, and the filter changes nothing.
    """
    filters = analysis.filters()
    top = filters.freqs[:, 0].argmax(0, keepdim=True)
    low, high = cells(filters.freqs)
    step = (high - low)[top].clamp(max=math.log(2))
    counts = torch.arange(1, _ABSENT_ROWS + 1, dtype=widest_dtype(top.device), device=top.device)
    freqs = filters.freqs[top] * (step * counts[:, None]).clamp(max=20).exp()
    absent = Filters(type(filters.form)(*[each[top] for each in filters.form]), freqs, filters.norm)
    size = 8 * _BOOST_REACH
    lost = (absent.responses(size).real * step / _total_gains(absent)).sum(0, keepdim=True)
    kept = 1 - (lost + lost.flip(-1).roll(1, -1)) / 2
    kept = torch.where(kept.amin() * _MOST_BOOST > 1, kept, 1)
    taps: Tensor = torch.fft.fft(1 / kept, norm="forward").real
    return centred(taps, _BOOST_REACH, _BOOST_REACH)
