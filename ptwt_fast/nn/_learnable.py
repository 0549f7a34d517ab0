"""A wavelet that can be trained and stays orthogonal."""

from typing import Final

import pywt
import torch

from .._arguments.integers import integer
from .._arguments.wavelets import FilterBank, taps_of
from .._runtime.dtypes import widest_dtype
from . import _lattice

# The initial wavelet's taps may be this far from orthogonal ones. That admits dmey, whose table is
# orthogonal only to 2e-3.
_TOLERANCE: Final = 2e-3
# Every two taps cost a few small operations in each call.
_MAX_TAPS: Final = 128


class LearnableWavelet(torch.nn.Module):
    """An orthogonal wavelet with trainable filters. Calling it gives its ``FilterBank``.

    Whatever values the parameters take, the bank is orthogonal, so it reconstructs perfectly, and
    its high-pass filters sum to 0. Further vanishing moments are not kept.

    Args:
        wavelet: The orthogonal wavelet to start from.
        channels: Gives this many independent wavelets, one for each index of the data's last
            untransformed axis. By default there is one for all.
        filter_length: The number of taps: even, from the wavelet's own, which is the default, to
            128. The wavelet is padded with zeros on both sides; if by an odd number, its
            details change sign. Two taps leave nothing to learn.
        device: The device of the parameter.
        dtype: The dtype of the parameter. The filters are computed from it in float64.

    Attributes:
        angles: The only parameter: ``filter_length / 2 - 1`` lattice angles for each channel.
    """

    __module__ = "ptwt_fast.nn"

    def __init__(
        self,
        wavelet: str | pywt.Wavelet,
        *,
        channels: int | None = None,
        filter_length: int | None = None,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__()
        if channels is not None and integer("channels", channels) < 1:
            raise ValueError(f"channels must be positive or None, got {channels}")
        if dtype is not None and not dtype.is_floating_point:
            raise TypeError(f"dtype must be a real floating-point type, got {dtype}")
        self._initial_angles = _initial_angles(wavelet, filter_length)
        shape = (*([] if channels is None else [channels]), len(self._initial_angles))
        self.angles = torch.nn.Parameter(torch.empty(shape, device=device, dtype=dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Goes back to the initial wavelet."""
        with torch.no_grad():
            self.angles.copy_(
                torch.tensor(self._initial_angles, dtype=self.angles.dtype, device="cpu")
            )

    def forward(self) -> FilterBank:
        """The filters of the present angles, of the shape ``(F,)`` or ``(channels, F)``."""
        return _lattice.filter_bank(self.angles.to(widest_dtype(self.angles.device)))

    def extra_repr(self) -> str:
        channels = f"channels={len(self.angles)}, " if self.angles.ndim > 1 else ""
        return f"{channels}filter_length={2 * self.angles.shape[-1] + 2}"


def _initial_angles(wavelet: str | pywt.Wavelet, filter_length: int | None) -> list[float]:
    if not isinstance(wavelet, (str, pywt.Wavelet, pywt.ContinuousWavelet)):
        raise TypeError(f"wavelet must be a name or a Wavelet, got {type(wavelet).__name__}")
    own_length, analysis, synthesis = taps_of(wavelet)
    length = own_length if filter_length is None else integer("filter_length", filter_length)
    if length % 2 or not own_length <= length <= _MAX_TAPS:
        raise ValueError(
            f"filter_length must be even, from the wavelet's {own_length} to {_MAX_TAPS}, "
            f"got {length}"
        )

    given = torch.tensor([analysis, synthesis], dtype=torch.float64, device="cpu").view(2, 2, -1)
    # An orthogonal wavelet has the same taps for analysis and for synthesis.
    if (given[0] - given[1]).abs().max() <= _TOLERANCE:
        angles = _lattice.angles_of(given[1, 0])
        bank = _lattice.filter_bank(angles)
        if (torch.stack([bank.rec_lo, bank.rec_hi]) - given).abs().max() <= _TOLERANCE:
            padding = (length - own_length) // 2
            padded = torch.nn.functional.pad(bank.rec_lo, (padding, padding))
            return (_lattice.angles_of(padded) if padding else angles).tolist()
    raise ValueError(
        "wavelet must be orthogonal, with the signs and scale of the families haar, db, sym, coif "
        f"and dmey; got {getattr(wavelet, 'name', wavelet)!r}"
    )
