"""The continuous wavelet transform at frequencies in hertz."""

import math
from typing import Any, Final, Literal

from torch import Tensor

from ..._arguments import memory
from ..._arguments.arrays import Array, like
from ..._arguments.choices import choice
from ..._arguments.default_axis import DEFAULT_AXIS
from ..._arguments.integers import integer, resolve_axes
from ..._runtime.dtypes import accumulation_dtype, widened
from ..continuous.jobs import around_gaps
from .analysis import Analysis, check_is_complex, describe, signal_of
from .operations import items_per_chunk
from .result import Origin, Result
from .wavelets import Morse, Wavelet

_OUTPUTS: Final = ("coef", "abs", "power", "phase")


def transform(
    data: Array,
    fs: float = 1.0,
    freqs: Any = None,
    wavelet: Wavelet = Morse(),  # noqa: B008
    *,
    axis: int = DEFAULT_AXIS,
    norm: Literal["amplitude", "energy"] = "amplitude",
    mode: Literal["reflect", "zero", "periodic"] = "reflect",
    voices: int = 10,
    hop: int = 1,
    output: Literal["coef", "abs", "power", "phase"] = "coef",
    average: int | None = None,
) -> Result:
    """The continuous wavelet transform of data that is sampled at the rate ``fs`` along ``axis``.

    ``freqs`` are in the unit of ``fs``, and at most half of it. By default they fall from near that
    limit to the tip of the cone of influence, with ``voices`` in each octave. A tone gives its
    largest value in the row of its own frequency. Gradients reach the data, and ``freqs`` and the
    wavelet's parameters if those are tensors.

    With ``norm="amplitude"``, a cosine gives its own amplitude and phase. With ``"energy"``, white
    noise gives its variance as the mean power of every row, as for Torrence and Compo.

    ``mode`` says how the signal goes on beyond its ends. ``hop`` keeps every hop-th time.
    ``output`` chooses the coefficients, their magnitudes, the squares of those, or their angles.

    ``average`` names an axis of trials, which the result then lacks. It gives the mean power, or
    with ``output="abs"`` the mean magnitude, and with ``"phase"`` the inter-trial coherence. The
    values of the single trials are not stored.
    """
    signal, axis = signal_of("data", data, axis)
    analysis = describe(signal, fs, freqs, wavelet, norm, mode, voices, hop)
    if choice("output", output, _OUTPUTS) == "phase":
        check_is_complex(analysis, "output='phase'")
    is_real = not signal.is_complex()
    if average is None:
        has_pairs = output in ("coef", "phase") and (analysis.bank.is_complex or not is_real)
        check_size(analysis.shape_for(signal), signal, 1 + has_pairs)
        values = analysis.apply(signal, "coef" if output == "phase" else output)
        values = around_gaps(Tensor.angle, values) if output == "phase" else values
        origin = Origin(analysis, output, axis, is_real)
    else:
        shape = signal.movedim(-1, axis).shape
        (index,) = resolve_axes((integer("average", average),), shape)
        if index == axis or shape[index] == 0:
            raise ValueError(
                f"average must name an axis of trials that is not empty, got {average} for data of "
                f"shape {tuple(shape)} with time along axis {axis}"
            )
        index -= index > axis
        kind = {"coef": "power", "phase": "trial coherence"}.get(output, output)
        values = _mean(analysis, signal.movedim(index, 0), kind)
        origin = Origin(analysis, kind, axis, is_real, index, signal.shape[index])
    values, hertz, times, cone = like(data, [values, *analysis.axes(signal)])
    return Result(values, hertz, times, cone, origin)


def check_size(shape: tuple[int, ...], signal: Tensor, reals: int) -> None:
    """Refuses a result that cannot exist, which has so many real numbers for each coefficient."""
    bytes_each = reals * accumulation_dtype(signal.dtype).itemsize
    memory.check_result(
        math.prod(shape) * bytes_each // signal.dtype.itemsize,
        signal,
        lambda: f"freqs and hop ask for {' x '.join(map(str, shape))} coefficients",
    )


def _mean(analysis: Analysis, trials: Tensor, kind: str) -> Tensor:
    """Over the first axis, a chunk of trials at a time."""
    count, shape = trials.shape[0], analysis.shape_for(trials)[1:]
    check_size(shape, trials, 2)
    ending = "direction" if kind == "trial coherence" else kind
    step = items_per_chunk(trials, count, math.prod(shape))
    first, *others = [trials] if step >= count else trials.split(step)
    total = analysis.apply(widened(first), ending).sum(0)
    for chunk in others:
        values = analysis.apply(widened(chunk), ending)
        total += values[0] if step == 1 else values.sum(0)
    mean = (around_gaps(Tensor.abs, total) if ending == "direction" else total) / count
    return mean if trials.is_complex() else mean.to(trials.dtype)
