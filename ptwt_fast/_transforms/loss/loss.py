"""The loss of each instance of an error signal, from a layer's checked arguments."""

from collections.abc import Sequence
from typing import Final

from torch import Tensor

from ..._arguments.integers import Axes, checked_level
from ..._arguments.modes import PERIODIC, PERIODIZATION, Modes
from ..._arguments.wavelets import Wavelets
from ..._cascade.cascade import Cascade
from ..._cascade.decimated import decompose
from ..._cascade.description import cascade_of, fixed_arguments, is_too_deep, warn_if_too_deep
from ..._cascade.schema import read_stationary
from ..._ops.dispatch import run, run_again
from ..._runtime.routing import chosen_backend
from ..stationary.bands import analyse
from .jobs import BandLoss
from .penalties import weighted_loss

# The weight of a level, or one for each of its bands in the order of the flat list.
LevelWeights = float | tuple[float, ...]

# With ``norm``, each level along each axis is scaled by this.
_NORM_GAIN: Final = 0.5**0.5


def loss_of_error(
    error: Tensor,
    wavelet: Wavelets,
    mode: Modes,
    level: int | None,
    axes: Axes,
    *,
    weights: Sequence[LevelWeights] | None,
    penalty: str,
    option: float,
    is_stationary: bool,
    norm: bool,
) -> Tensor:
    listed = tuple(axes), tuple(weights or ())
    others = checked_level(level), *listed, penalty, option, is_stationary, norm
    known_by = fixed_arguments(loss_of_error, wavelet, mode, *others)
    if known_by and (repeated := run_again(known_by, (error,))):
        return repeated[0]
    cascade = cascade_of(wavelet, mode, axes, error.shape, level)
    if not is_stationary:
        warn_if_too_deep(cascade, error.shape, level)
    band_weights = _band_weights(weights, cascade)
    wraps = all([mode in (PERIODIC, PERIODIZATION) for mode in cascade.modes])
    if cascade.levels == 0 or not all(cascade.taps) or (is_stationary and not wraps):
        bands = _bands(error, wavelet, cascade, is_stationary, norm)
        return weighted_loss(bands, cascade.axes, band_weights, penalty, option)

    # A repeat would not warn of a level that is too deep.
    if not is_stationary and is_too_deep(cascade, error.shape):
        known_by = None
    if is_stationary:
        cascade = read_stationary(cascade._replace(modes=(PERIODIZATION,) * len(axes)), 0)
    if norm:
        taps = tuple([tuple([_NORM_GAIN * tap for tap in each]) for each in cascade.taps])
        cascade = cascade._replace(taps=taps)
    job = BandLoss(cascade, chosen_backend(), band_weights, penalty, option)
    return run(job, [error], (), known_by)[0]


def _band_weights(weights: Sequence[LevelWeights] | None, cascade: Cascade) -> tuple[float, ...]:
    """The weight of each band of the flat list. The bands of a level share its one weight."""
    count, flat = 1, []
    for entry in weights or (1.0,) * (cascade.levels + 1):
        flat += list(entry) if isinstance(entry, tuple) else [entry / count] * count
        count = 2 ** len(cascade.axes) - 1
    return tuple(flat)


def _bands(
    error: Tensor, wavelet: Wavelets, cascade: Cascade, is_stationary: bool, norm: bool
) -> list[Tensor]:
    axes, modes, levels = cascade.axes, cascade.modes, cascade.levels
    if is_stationary:
        return analyse(error, wavelet, levels, axes, modes, norm=norm)
    bands, _ = decompose(error, wavelet, modes, levels, axes, warn_if_deep=False)
    if not norm:
        return bands
    gain, per_level = _NORM_GAIN ** len(axes), 2 ** len(axes) - 1
    return [band * gain ** (levels - max(i - 1, 0) // per_level) for i, band in enumerate(bands)]
