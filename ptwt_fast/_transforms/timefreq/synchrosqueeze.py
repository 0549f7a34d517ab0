"""The synchrosqueezed transform: each coefficient moves to the frequency at which it turns."""

import math
from typing import Any, Literal

import torch
from torch import Tensor

from ..._arguments.arrays import Array, like
from ..._arguments.default_axis import DEFAULT_AXIS
from ..._ops.dispatch import run
from ..._runtime.dtypes import accumulation_dtype, widened
from ..._runtime.routing import chosen_backend
from .analysis import Analysis, check_is_complex, check_is_ordered, describe, signal_of
from .inverse import weights
from .operations import items_per_chunk
from .result import Origin, Result
from .squeeze import squeezed
from .squeezing import Squeezing
from .transform import check_size
from .wavelets import Morse, Wavelet


def synchrosqueeze(
    data: Array,
    fs: float = 1.0,
    freqs: Any = None,
    wavelet: Wavelet = Morse(),  # noqa: B008
    *,
    axis: int = DEFAULT_AXIS,
    mode: Literal["reflect", "zero", "periodic"] = "reflect",
    voices: int = 32,
    hop: int = 1,
) -> Result:
    """A sharper ``transform``, with each coefficient added to the row of its own frequency.

    That frequency is the rate at which the coefficient's phase turns. One beyond the ends of
    ``freqs`` counts as the nearer end, so nothing is lost, and ``inverse`` takes the result. A
    cosine gives its own amplitude and phase in one row. The arguments are those of ``transform``.

    Gradients flow through the values. The choice of the rows has none.
    """
    signal, axis = signal_of("data", data, axis)
    analysis = describe(signal, fs, freqs, wavelet, "amplitude", mode, voices, hop)
    check_is_complex(analysis, "synchrosqueezing")
    check_is_ordered(analysis)
    if analysis.row_count < 2:
        raise ValueError("freqs must have at least two frequencies, between which values can move")
    shape, count = analysis.shape_for(signal), math.prod(signal.shape[:-1])
    check_size(shape, signal, 2)
    signal = widened(signal)
    if analysis.columns:
        step = items_per_chunk(signal, count, math.prod(shape[-2:]))
        chunks = [signal] if step >= count else signal.flatten(0, -2).split(step)
        parts = [_of_tensors(analysis, chunk) for chunk in chunks]
        values = parts[0] if step >= count else torch.cat(parts).view(shape)
    else:
        table = analysis.row_table(signal, _table).to(accumulation_dtype(signal.dtype))
        job = Squeezing(
            analysis.bank, analysis.mode, analysis.hop, signal.shape, signal.dtype, chosen_backend()
        )
        (values,) = run(job, [signal], [table])
    values, hertz, times, cone = like(data, [values, *analysis.axes(signal)])
    return Result(
        values, hertz, times, cone, Origin(analysis, "squeezed", axis, not signal.is_complex())
    )


def _of_tensors(analysis: Analysis, signal: Tensor) -> Tensor:
    """For frequencies or parameters that come in tensors."""
    values = analysis.apply(signal)
    slopes = analysis.apply(signal.detach(), is_derivative=True)
    edges, factors = analysis.row_table(signal, _table).to(values.real.dtype).split(1, -1)
    # These weights may have a gradient, which the map would not give them.
    table = torch.cat([edges, torch.ones_like(factors)], -1)
    return squeezed(values * factors, values, slopes, table, chosen_backend())


def _table(analysis: Analysis) -> Tensor:
    return torch.cat([_edges(analysis), weights(analysis)], -1)


def _edges(analysis: Analysis) -> Tensor:
    """(rows, 1): after each row, in radians per sample. They are negated if they would fall."""
    freqs: Tensor = analysis.filters().freqs.detach()
    following = torch.cat([freqs[1:], freqs[-1:]])
    return 2 * math.pi * (freqs * following).sqrt() * (freqs[-1] - freqs[0]).sign()
