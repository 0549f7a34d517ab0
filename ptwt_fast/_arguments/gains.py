"""What the filters of a wavelet do to noise, and to changes of its coefficients.

The *gain* of a band is the norm of the one filter that leads from the signal to that band. White
noise with a standard deviation of 1 has the gain as its standard deviation there. All gains of an
orthogonal wavelet are 1.

Numbers describe a named wavelet or a ``Wavelet``. A ``FilterBank`` gives tensors, with an axis for
each untransformed axis of the data.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from .._runtime.torch_private import is_plain
from . import alignment
from .per_axis import per_axis
from .wavelets import FilterBank, Wavelet, Wavelets, constant_of_wavelet, tap_tensor, taps_of

# The low-pass and the high-pass gain of each level along one axis, finest level first.
Gains = Sequence[tuple[Any, Any]]

# The *amplification* of a band is its gain in analysis times its gain in synthesis: how much larger
# a change of its coefficients comes out than in an orthogonal basis. In a stable basis it settles
# as the levels get deeper. At level 10 it is 42 for bior3.1 and rbio3.1, where it grows by half
# with each level, and at most 2.6 for every other named wavelet.
_JUDGED_LEVEL: Final = 10
_MAX_AMPLIFICATION: Final = 4.0
# Rounding leaves at most this in a detail band of a constant, in epsilons of the approximation.
_ROUNDING: Final = 2
# A filter that leaks more than this does so by design, and its details are no rounding errors.
_MAX_LEAK: Final = 1e-10


def noise_gains(wavelet: Wavelet, levels: int, data: Tensor, axes: Sequence[int]) -> Gains:
    """The gains of one axis' analysis, in a transform of ``data`` along ``axes``."""
    if isinstance(wavelet, FilterBank):
        return _gains_of_tensor(tap_tensor(wavelet, data, axes, analysis=True), levels)
    # torch.compile may hold the level as a symbol, and a constant needs its value.
    return _noise_gains(wavelet, operator.index(levels))


def leak(wavelet: Wavelet, data: Tensor, axes: Sequence[int]) -> Any:
    """The *leak* of a wavelet: the detail of a constant signal, divided by its approximation.

    It would be 0 if taps were exact, but the symlets' tables give 1e-12, and dmey's 1e-3.
    """
    if isinstance(wavelet, FilterBank):
        sums = tap_tensor(wavelet, data, axes, analysis=True).detach().sum(-1)
        return (sums[..., 1] / sums[..., 0]).abs().nan_to_num(0, 0)
    return fixed_leak(wavelet)


@constant_of_wavelet
def fixed_leak(wavelet: Wavelet) -> float:
    """``leak`` of a name or a ``Wavelet``."""
    taps = taps_of(wavelet).analysis
    low, high = sum(taps[: len(taps) // 2]), sum(taps[len(taps) // 2 :])
    return abs(high / low) if low else 0.0


def rounding_share(dtype: torch.dtype, of_leak: float) -> float:
    """Details are rounding errors if all are below this share of their approximation."""
    return _ROUNDING * (torch.finfo(dtype).eps + min(of_leak, _MAX_LEAK))


def check_stable(wavelet: Wavelets, axis_count: int) -> None:
    """Refuses a basis in which thresholds add more error than they remove.

    A ``FilterBank`` is left to ``checked_stability``.
    """
    for entry in per_axis("wavelet", wavelet, axis_count):
        if not isinstance(entry, FilterBank):
            name = entry if isinstance(entry, str) else entry.name
            _check_amplification(f"wavelet {name!r}", _amplification(entry))


def checked_stability(bank: FilterBank, data: Tensor, axes: Sequence[int]) -> Tensor:
    """1 for each filter of a bank that passes the test of ``check_stable``.

    One that fails is refused. Where the host cannot read the taps without waiting, it gives NaN.
    """
    pairs = [tap_tensor(bank, data, axes, analysis=each).detach() for each in (True, False)]
    down, up = [_gains_of_tensor(pair, _JUDGED_LEVEL)[-1][1] for pair in pairs]
    factors = down * up
    if factors.is_cpu and is_plain(factors) and factors.numel():
        _check_amplification("wavelet", float(factors.max()))
    return torch.where(factors > _MAX_AMPLIFICATION, torch.nan, 1.0)


def _check_amplification(subject: str, factor: float) -> None:
    if factor > _MAX_AMPLIFICATION:
        raise ValueError(
            f"{subject} amplifies what thresholds change, {factor:.0f} times at level "
            f"{_JUDGED_LEVEL} where at most {_MAX_AMPLIFICATION:.0f} is allowed: take an "
            "orthogonal wavelet such as 'sym4', or a nearly orthogonal one such as 'bior4.4'"
        )


@constant_of_wavelet
def _noise_gains(wavelet: Wavelet, levels: int) -> Gains:
    _, analysis, synthesis = taps_of(wavelet)
    if _is_orthogonal(analysis, synthesis):
        return ((1.0, 1.0),) * levels
    return _gains_of_numbers(analysis, levels)


@constant_of_wavelet
def _amplification(wavelet: Wavelet) -> float:
    _, analysis, synthesis = taps_of(wavelet)
    if _is_orthogonal(analysis, synthesis):
        return 1.0
    down, up = [_gains_of_numbers(taps, _JUDGED_LEVEL)[-1][1] for taps in (analysis, synthesis)]
    return float(down * up)


@functools.lru_cache(maxsize=256)
def _is_orthogonal(analysis: tuple[float, ...], synthesis: tuple[float, ...]) -> bool:
    """Whether synthesis is the transpose of analysis, within a tolerance that admits dmey."""
    return analysis == synthesis and abs(sum(tap * tap for tap in analysis) - 2) < 0.01


@functools.lru_cache(maxsize=256)
def _gains_of_numbers(taps: tuple[float, ...], levels: int) -> Gains:
    pair = np.reshape(taps, (2, -1))
    gains = _gains(pair, levels, functools.partial(np.correlate, mode="full"))
    return tuple([(float(low), float(high)) for low, high in gains])


def _gains_of_tensor(pair: Tensor, levels: int) -> Gains:
    return _gains(pair, levels, alignment.correlate)


def _gains(pair: Any, levels: int, correlate: Callable[[Any, Any], Any]) -> Gains:
    """Follows the autocorrelation of white noise through the levels. ``pair`` is (..., 2, F).

    Filtering correlates it with the filter's own autocorrelation, and decimating keeps its even
    lags. So it always has the 2 F - 1 lags from 1 - F on, and lag 0 is the variance.
    """
    low, high = [correlate(pair[..., band, :], pair[..., band, :]) for band in (0, 1)]
    middle = pair.shape[-1] - 1
    gains = [(low[..., middle] ** 0.5, high[..., middle] ** 0.5)]
    # The autocorrelation of white noise is 1 at lag 0. This spelling serves arrays and tensors.
    noise = low * 0
    noise[..., middle] = 1
    for _ in range(levels - 1):
        noise = correlate(noise, low)[..., ::2]
        gains.append(((noise * low).sum(-1) ** 0.5, (noise * high).sum(-1) ** 0.5))
    return gains
