"""``denoise`` of one long signal, by BayesShrink, VisuShrink or Minimax."""

import math

import torch
from torch import Tensor

from ..._arguments.arrays import Array
from ..._cascade.decimated import reconstruct
from ..._transforms.denoising.bayes import bayesian_threshold
from ..._transforms.denoising.composed import thresholded
from ..._transforms.denoising.gains import band_gains
from ..._transforms.denoising.methods import FIXED_METHODS, fixed_factor
from .census import Census
from .signal import LongSignal


def denoise_into(
    result: Array, whole: LongSignal, method: str, kind: str, sigma: float | None
) -> bool:
    """``result`` has one axis. Returns False, and writes nothing, unless the noise is plain."""
    (values, wavelet, cascade), signal = whole, whole.finest_part()
    fine = signal.cascade.levels
    if sigma is not None and not sigma >= 0:
        return False  # The call of the whole says what is wrong.
    if sigma is None or method not in FIXED_METHODS:
        census = Census(signal)
        sigma = census.sigma() if sigma is None else sigma
        if sigma is None or (method not in FIXED_METHODS and census.may_have_flat_regions(sigma)):
            return False

    parts, fine_sums = [], torch.zeros(fine, 2, dtype=torch.float64)
    for piece in signal.pieces():
        low, *details = piece.own_bands()
        parts.append(low.clone())
        fine_sums += torch.stack([_sums(band) for band in details])
    low, deep = torch.cat(parts), cascade.levels - fine
    lowest, *details = signal.analysed(low, deep)

    sigmas = [sigma * float(gain) for gain in band_gains(low, wavelet, cascade)]
    if method in FIXED_METHODS:
        thresholds = [each * fixed_factor(method, len(values)) for each in sigmas]
    else:
        sums = [*map(_sums, details), *fine_sums]
        thresholds = [_bayesian(*pair, low.dtype) for pair in zip(sums, sigmas, strict=True)]

    if deep:
        details = _thresholded(details, thresholds[:deep], kind)
        low = reconstruct([lowest, *details], wavelet, cascade.modes, (0,), (len(low),))
    for piece in signal.pieces():
        bands = [piece.part_of(low), *_thresholded(piece.bands[1:], thresholds[deep:], kind)]
        samples = signal.restored(piece, bands)
        result[piece.stretch.target] = samples if isinstance(result, Tensor) else samples.numpy()
    return True


def _sums(band: Tensor) -> Tensor:
    """The sum of the squares of the finite coefficients, and their number."""
    finite = band if math.isfinite(band.sum()) else band[band.isfinite()]
    squares = torch.linalg.vector_norm(finite, dtype=torch.float64).square()
    return torch.stack([squares, squares.new_full((), len(finite))])


def _bayesian(sums: Tensor, sigma: float, dtype: torch.dtype) -> float:
    """The threshold of a band is that of one coefficient with the same mean square."""
    stand_in = (sums[:1] / sums[1].clamp(min=1)).sqrt().to(dtype)
    return float(
        bayesian_threshold(stand_in, sigma, torch.ones_like(stand_in), (0,), has_gaps=False)
    )


def _thresholded(details: list[Tensor], thresholds: list[float], kind: str) -> list[Tensor]:
    return [thresholded(*pair, kind) for pair in zip(details, thresholds, strict=True)]
