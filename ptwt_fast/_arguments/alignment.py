"""Where the filters of a custom bank must lie within their F taps for it to reconstruct.

A synthesis undoes an analysis if each decomposition filter, convolved with the reconstruction
filter of its own band, has a 1 at index F - 1, and zeros at all other odd indices. With the filter
of the other band it must have zeros at all odd indices. A bank is *misaligned* if it has that
pattern at another place, as a wavelet does whose zeros have been dropped or moved. Banks without
the pattern, such as random or freely trained ones, are left alone.
"""

from typing import Any, Final

import numpy as np
import torch
from torch import Tensor

from .._runtime.dtypes import flipped

# This tolerance admits taps that were copied from a table with four digits.
_TOLERANCE: Final = 1e-3
# This one is for recognising a wavelet at all, and also admits dmey's table and bfloat16.
_PATTERN_TOLERANCE: Final = 0.02


def is_misaligned(banks: Any, decimated: bool) -> Any:
    """Whether any of the banks ``(..., 4, F)`` is misaligned, as an array or a tensor like them."""
    length, xp = banks.shape[-1], torch if isinstance(banks, Tensor) else np
    # The axes are the band of analysis, that of synthesis, half the index, and the index' parity.
    responses = abs(_responses(banks)).reshape(*banks.shape[:-2], 2, 2, length, 2)
    peaks = xp.amax(responses, -2)
    # Of the indices of one parity, one holds a 1 and all others hold 0.
    has_pattern = (abs(peaks - 1) + responses.sum(-2) - peaks < _PATTERN_TOLERANCE).any(-1)
    has_no_leak = abs(banks[..., 1, :].sum(-1)) < _PATTERN_TOLERANCE
    is_wavelet = has_pattern[..., 0, 0] & has_pattern[..., 1, 1] & has_no_leak

    middles = responses[..., length // 2 - 1, 1]
    is_off = abs(middles[..., 0, 0] + middles[..., 1, 1] - 2) > 2 * _PATTERN_TOLERANCE
    # Without decimation there are no aliases that the two bands must cancel.
    if decimated:
        is_zero = peaks[..., 0, 1, :] < _PATTERN_TOLERANCE
        is_off = is_off | (is_zero[..., 0] & ~is_zero[..., 1])
    return (is_wavelet & is_off).any()


def error(filter_length: int) -> ValueError:
    return ValueError(
        "the filters of wavelet are misaligned, so this would not invert the transform: the two "
        f"filters of each band together must delay a signal by {filter_length - 1} samples, and "
        "the high-pass filters must not lie one sample off the low-pass filters. Move the zeros "
        f"that fill each filter to {filter_length} taps, as in Wavelet('bior2.2').filter_bank. "
        "Filters of odd length got their zero at the end; they may need it in front."
    )


def completed(filters: Tensor) -> Tensor:
    """Banks of an odd length, ``(..., 4, F - 1)``, with a zero added to each filter.

    It goes in front of those filters that need it there to reconstruct, and otherwise at the end.
    The device makes that choice, so the host need not wait for the taps.
    """
    at_end, in_front = [torch.nn.functional.pad(filters, sides) for sides in ((0, 1), (1, 0))]
    both = torch.stack([at_end, in_front], -2)
    dec_lo, dec_hi, rec_lo, rec_hi = both.unbind(-3)

    def middle(analysis: Tensor, synthesis: Tensor) -> Tensor:
        """Entry F - 1 of the convolution, for both places of each filter's zero."""
        return (analysis.flip(-1).unsqueeze(-2) * synthesis.unsqueeze(-3)).sum(-1)

    # The last four axes stand for the place of the zero in each of the four filters.
    misfit = (
        (middle(dec_lo, rec_lo) - 1).abs()[..., :, None, :, None]
        + (middle(dec_hi, rec_hi) - 1).abs()[..., None, :, None, :]
        + middle(dec_lo, rec_hi).abs()[..., :, None, None, :]
        + middle(dec_hi, rec_lo).abs()[..., None, :, :, None]
    )
    # We take the first choice that fits. If none does, that is choice 0: every zero at the end.
    choice = (misfit.flatten(-4) < _TOLERANCE).int().argmax(-1)
    is_in_front = torch.stack([choice // bit % 2 == 1 for bit in (8, 4, 2, 1)], -1)
    return torch.where(is_in_front.unsqueeze(-1), in_front, at_end)


def correlate(first: Tensor, second: Tensor) -> Tensor:
    """NumPy's full correlation, along the last axis of a batch."""
    length = second.shape[-1]
    windows = torch.nn.functional.pad(first, (length - 1, length - 1)).unfold(-1, length, 1)
    return (windows * second.unsqueeze(-2)).sum(-1)


def _responses(banks: Any) -> Any:
    """Each decomposition filter convolved with each reconstruction filter: ``(..., 2, 2, 2 F)``."""
    if isinstance(banks, Tensor):
        found = correlate(banks[..., :2, None, :], flipped(banks[..., None, 2:, :]))
        return torch.nn.functional.pad(found, (0, 1))
    # Taps that are not finite give NaN, which has no pattern.
    spectra = np.fft.rfft(np.where(np.isfinite(banks), banks, np.nan), 2 * banks.shape[-1])
    return np.fft.irfft(spectra[..., :2, None, :] * spectra[..., None, 2:, :])
