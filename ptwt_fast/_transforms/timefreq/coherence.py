"""Wavelet coherence, after Grinsted, Moore and Jevrejeva (2004)."""

import math
from typing import Any, Final, Literal

import torch
from torch import Tensor

from ..._arguments.arrays import Array, like, to_tensors
from ..._arguments.default_axis import DEFAULT_AXIS
from ..._arguments.integers import integer
from ..._runtime.dtypes import squared_magnitude, widened, widest_dtype
from ..._runtime.transfer import to_device
from ..continuous.bank import conjugate
from ..continuous.fourier import fft_of_rows
from .analysis import (
    Analysis,
    check_is_complex,
    check_is_ordered,
    describe,
    distances,
    number,
    signal_of,
)
from .inverse import cells
from .operations import items_per_chunk
from .red_noise import autoregression
from .result import Coherence, Origin
from .transform import check_size
from .wavelets import Morlet, Wavelet

# The coherence of the surrogates is counted in so many bins.
_BINS: Final = 1000
# A value is a gap if gaps have more than this share of the weights that smooth it.
_MOST_GAPS: Final = 1e-3
# Below this share of its row's largest, a smoothed power is lost in the errors of the FFT.
_SILENCE: Final = 1e-14


def coherence(
    x: Array,
    y: Array,
    fs: float = 1.0,
    freqs: Any = None,
    wavelet: Wavelet = Morlet(),  # noqa: B008
    *,
    axis: int = DEFAULT_AXIS,
    mode: Literal["reflect", "zero", "periodic"] = "reflect",
    voices: int = 12,
    octaves: float = 0.6,
    surrogates: int = 0,
    confidence: float = 0.95,
    generator: torch.Generator | None = None,
) -> Coherence:
    """How closely two signals vary together, at each frequency and time.

    The cross spectrum and both powers are smoothed along time by the wavelet's bell, and along
    frequency by a box that is ``octaves`` wide. The other axes of ``x`` and ``y`` broadcast, so
    ``coherence(data[:, None], data[None])`` gives all pairs of channels and transforms no channel
    more than twice. The other arguments are those of ``transform``.

    With ``surrogates``, such as 300, the result has a ``level``. So many pairs of independent red
    noises are drawn from ``generator``, with the lag-1 correlations of ``x`` and ``y``. Within the
    cone of influence, the share ``confidence`` of their coherence lies below the level.
    """
    (first, index), (second, _) = signal_of("x", x, axis), signal_of("y", y, axis)
    if first.shape[-1] != second.shape[-1]:
        raise ValueError(
            f"x and y must have the same length, got {first.shape[-1]} and {second.shape[-1]}: "
            "cut both to the times that they share"
        )
    if isinstance(x, Tensor) != isinstance(y, Tensor):
        raise TypeError("x and y must both be tensors, or both be arrays")
    first, second = [widened(each) for each in to_tensors("x and y", [first, second])]
    pairs = zip(first.shape[::-1], second.shape[::-1])  # noqa: B905
    if any(a != b and a != 1 and b != 1 for a, b in pairs):
        raise ValueError(
            "x and y must have other axes that broadcast, got "
            f"{tuple(first.shape[:-1])} and {tuple(second.shape[:-1])}"
        )
    analysis = describe(first, fs, freqs, wavelet, "energy", mode, voices, 1)
    check_is_complex(analysis, "coherence")
    check_is_ordered(analysis)
    width, chance = number("octaves", octaves, 0, math.inf), number("confidence", confidence, 0, 1)
    count = integer("surrogates", surrogates)
    if count < 0 or (count and first.is_complex()):
        raise ValueError(f"surrogates must not be negative, and need real data; got {count}")
    shape = analysis.shape_for(torch.broadcast_tensors(first, second)[0])
    check_size(shape, first, 4)

    values, cross = _coherence(analysis, first, second, width)
    found = like(x, [values, *analysis.axes(first), cross.angle(), cross])
    level = None
    if count:
        signals = [
            each.detach()[(None,) * (len(shape) - 1 - each.ndim)] for each in (first, second)
        ]
        with torch.no_grad():
            counts = _histogram(analysis, signals, shape, width, count, generator)
        (level,) = like(x, [_quantile(counts, chance).to(values.dtype)])
    origin = Origin(analysis, "coherence", index, not first.is_complex())
    return Coherence(found[0], found[1], found[2], found[3], origin, found[4], found[5], level)


def _coherence(
    analysis: Analysis, x: Tensor, y: Tensor, width: float, may_have_gaps: bool = True
) -> tuple[Tensor, Tensor]:
    """The values, and the cross spectrum."""
    # A dead channel has only the rounding errors of its offset, and those of two would agree.
    first, second = [
        analysis.apply(each.masked_fill((each == each[..., :1]).all(-1, keepdim=True), 0))
        for each in (x, y)
    ]
    cross = first * conjugate(second)
    if cross.numel() == 0:
        return cross.real.clone(), cross
    size = _padded_length(analysis)
    bells, box = analysis.table(x, _bells, size), analysis.row_table(x, _box, width)
    scales = analysis.row_table(x, _scales)

    def smoothed(values: Tensor) -> Tensor:
        along_time = torch.fft.irfft(fft_of_rows(values, size) * bells, size)
        return box @ along_time[..., : analysis.length]  # type: ignore[no-any-return]

    # Powers span twice as many decades as the data, and an FFT's error follows the largest. So
    # they are smoothed in double precision, which also keeps TF32 and autocast away.
    sides, gaps = [], []
    for each in first, second:
        if may_have_gaps:
            is_gap = ~each.isfinite()
            gaps.append(smoothed(is_gap.to(scales.dtype)) > _MOST_GAPS)
            each = each.masked_fill(is_gap, 0)
        sides.append(each * scales.rsqrt())
    product = sides[0] * conjugate(sides[1])
    shared = smoothed(product.real) ** 2 + smoothed(product.imag) ** 2
    powers = [smoothed(squared_magnitude(each)) for each in sides]
    silent = [each <= _SILENCE * each.detach().amax(-1, keepdim=True) for each in powers]
    values = shared / (powers[0].masked_fill(silent[0], 1) * powers[1].masked_fill(silent[1], 1))
    values = values.masked_fill(silent[0] | silent[1], 0).clamp(max=1).to(cross.real.dtype)
    return values.masked_fill(gaps[0] | gaps[1], math.nan) if gaps else values, cross


def _padded_length(analysis: Analysis) -> int:
    """With enough zeros that the smoothing does not wrap around."""
    bank, length = analysis.bank, analysis.length
    needed = 2 * length
    if bank.rows:
        longest = max([bank.filter(row).durations() for row in bank.rows])
        needed = length + min(int(7.5 * longest), length)
    if torch.compiler.is_compiling() or not isinstance(length, int):
        return needed
    unit = 1 << max(1, needed.bit_length() - 3)
    return -(-needed // unit) * unit


def _scales(analysis: Analysis) -> Tensor:
    return analysis.filters().scales()  # type: ignore[no-any-return]


def _durations(analysis: Analysis) -> Tensor:
    return analysis.filters().durations()  # type: ignore[no-any-return]


def _bells(analysis: Analysis, size: int) -> Tensor:
    """The spectrum of each row's smoothing along time."""
    like = analysis.columns[0] if analysis.columns else torch.empty(0, device="cpu")
    durations = analysis.row_table(like, _durations)
    at = torch.arange(size, dtype=durations.dtype, device=durations.device)
    bells = torch.exp(-((torch.minimum(at, size - at) / durations) ** 2) / 2)
    spectra: Tensor = torch.fft.rfft(bells / (durations * (2 * math.pi) ** 0.5)).real
    return spectra.contiguous()


def _box(analysis: Analysis, octaves: float) -> Tensor:
    """(rows, rows): the weight of each row in another's mean, which is its share of the box."""
    freqs = analysis.filters().freqs.detach()
    low, high = cells(freqs)
    step = (high - low).mean()
    # Grinsted's box has 2 round(h) - 1 whole rows, and the fraction of h of one more at each end.
    h = (octaves / 2 * math.log(2) / step).round(decimals=4)
    half = ((h + 0.5).floor() - 0.5 + h.frac()).clamp(min=0.5) * step
    shares = torch.minimum(high.mT, freqs.log() + half) - torch.maximum(low.mT, freqs.log() - half)
    return shares.clamp(min=0) / (2 * half)


def _histogram(
    analysis: Analysis,
    signals: list[Tensor],
    shape: tuple[int, ...],
    width: float,
    count: int,
    generator: torch.Generator | None,
) -> Tensor:
    """(..., rows, bins): how often red noises have each coherence within the cone."""
    like, lags = signals[0], [autoregression(each)[0].nan_to_num() for each in signals]
    is_clear = analysis.table(like, _is_clear).long()
    counts = like.new_zeros((*shape[:-1], _BINS), dtype=torch.int64)
    if counts.numel() == 0:
        return counts
    step = items_per_chunk(like, count, math.prod(shape))
    for start in range(0, count, step):
        size = min(step, count - start)
        x, y = [_red_noise(lag, size, like, generator) for lag in lags]
        values = _coherence(analysis, x, y, width, may_have_gaps=False)[0]
        bins = (values * _BINS).long().clamp(0, _BINS - 1).movedim(0, -2)
        # Sums of integers do not depend on their order.
        counts.scatter_add_(-1, bins.flatten(-2), is_clear.repeat(1, size).expand(*shape[:-1], -1))
    return counts


def _is_clear(analysis: Analysis) -> Tensor:
    """(rows, time). A row that feels the ends everywhere is judged by its middle."""
    needed = analysis.filters().folding_times().detach()
    room = distances(analysis, needed)
    return (room >= torch.minimum(needed, room.amax())).to(needed.dtype)


def _red_noise(lag1: Tensor, count: int, like: Tensor, generator: torch.Generator | None) -> Tensor:
    """(count, *lag1.shape, time). It is the start of a longer period, so its ends are unrelated."""
    length, device = like.shape[-1], like.device if generator is None else generator.device
    size = (count, *lag1.shape, 2 * length)
    white = torch.randn(size, generator=generator, dtype=like.dtype, device=device)
    angles = torch.arange(length + 1, dtype=widest_dtype(like.device), device=like.device)
    response = 1 / (1 - lag1[..., None] * torch.exp(angles * (-1j * math.pi / length)))
    spectrum = torch.fft.rfft(to_device(white, like.device))
    noise: Tensor = torch.fft.irfft(spectrum * response.to(spectrum.dtype))[..., :length]
    return noise - noise.mean(-1, keepdim=True)


def _quantile(counts: Tensor, chance: float) -> Tensor:
    """Each bin adds the share of its width that lies below the quantile."""
    totals = counts.cumsum(-1).to(widest_dtype(counts.device))
    missing = chance * totals[..., -1:] - (totals - counts)
    return (missing / counts.clamp(min=1e-9)).clamp(0, 1).mean(-1, keepdim=True)
