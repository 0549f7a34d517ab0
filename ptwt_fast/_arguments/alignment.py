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
from numpy.typing import NDArray
from torch import Tensor

# The tolerance admits taps that were copied from a table with four digits.
_TOLERANCE: Final = 1e-3


def check_aligned(banks: NDArray[Any], *, decimated: bool) -> None:
    """Refuses misaligned banks. ``banks`` has the shape ``(count, 4, F)``."""
    dec_lo, dec_hi, rec_lo, rec_hi = banks.swapaxes(0, 1)
    # Nearly all banks end here, since they either have the pattern's middle or are no wavelets.
    own, crossed = (dec_lo[:, ::-1] * rec_lo).sum(-1), (dec_lo[:, ::-1] * rec_hi).sum(-1)
    other = (dec_hi[:, ::-1] * rec_hi).sum(-1)
    misfit = abs(own - 1) + abs(other - 1) + abs(crossed)
    for bank in banks[(misfit > _TOLERANCE) & (abs(dec_hi.sum(-1)) < _TOLERANCE)]:
        if fault := _misalignment(bank, decimated):
            raise ValueError(
                f"the filters of wavelet are misaligned, so this would not invert the transform: "
                f"{fault}. Move the zeros that fill each filter to {bank.shape[-1]} taps, as in "
                "Wavelet('bior2.2').filter_bank. Filters of odd length got their zero at the end; "
                "they may need it in front."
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


def _misalignment(bank: NDArray[Any], decimated: bool) -> str | None:
    dec_lo, dec_hi, rec_lo, rec_hi = bank
    low, high = _delays(np.convolve(dec_lo, rec_lo)), _delays(np.convolve(dec_hi, rec_hi))
    if not low or not high:
        return None
    wanted = len(dec_lo) - 1
    if wanted not in low or wanted not in high:
        return (
            f"the two low-pass filters together delay a signal by {low[0]} samples and the two "
            f"high-pass filters by {high[0]}, where both must delay it by {wanted}"
        )
    # Without decimation there are no aliases that the two bands must cancel.
    crossed = abs(np.convolve(dec_lo, rec_hi))
    if decimated and crossed[0::2].max() < _TOLERANCE < crossed[1::2].max():
        return "the high-pass filters lie one sample off the low-pass filters"
    return None


def _delays(response: NDArray[Any]) -> list[int]:
    """The indices at which the response is 1 or -1, and is 0 at every even distance from there."""
    ones = np.flatnonzero(abs(abs(response) - 1) < _TOLERANCE)
    return [int(i) for i in ones if (abs(response[i % 2 :: 2]) > _TOLERANCE).sum() == 1]
