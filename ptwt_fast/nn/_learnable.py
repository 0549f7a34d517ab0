"""A wavelet that can be trained and stays orthogonal."""

from collections.abc import Callable
from typing import Any, Final, Self

import pywt
import torch
from torch import Tensor

from .._arguments.integers import integer
from .._arguments.wavelets import FilterBank, taps_of
from .._runtime.dtypes import HALF_TYPES, widened
from . import _lattice, _sharing

# The initial wavelet's taps may be this far from orthogonal ones. That admits dmey, whose table is
# orthogonal only to 2e-3.
_TOLERANCE: Final = 2e-3
# The kernels in csrc/lattice/ have room for this many.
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
        dtype: The dtype of the parameter. The filters are computed from it in float64. A half type
            would round small steps of the optimiser away, so only this argument gives one: in a
            model that is cast to a half type, the parameter is float32.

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
        dtype = dtype or torch.promote_types(torch.get_default_dtype(), torch.float32)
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
        return _lattice.filter_bank(self.angles)

    def extra_repr(self) -> str:
        channels = f"channels={len(self.angles)}, " if self.angles.ndim > 1 else ""
        return f"{channels}filter_length={2 * self.angles.shape[-1] + 2}"

    # All casts, saving and loading go through the next three methods of torch's modules.

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        def without_halving(tensor: Tensor) -> Tensor:
            result = fn(tensor)
            is_halved = result.dtype in HALF_TYPES and tensor.dtype not in HALF_TYPES
            return tensor.to(result.device, torch.float32) if is_halved else result

        return super()._apply(without_halving, recurse)  # type: ignore[no-any-return]

    def _save_to_state_dict(self, state: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        super()._save_to_state_dict(state, prefix, keep_vars)
        if not keep_vars:
            _sharing.copy_if_listed(state, prefix, "angles")

    def _load_from_state_dict(
        self,
        state: dict[str, Any],
        prefix: str,
        metadata: dict[str, Any],
        strict: bool,
        missing: list[str],
        *others: list[str],
    ) -> None:
        key = prefix + "angles"
        if isinstance(state.get(key), Tensor) and self.angles.dtype not in HALF_TYPES:
            state[key] = widened(state[key])  # With ``assign=True`` this becomes the parameter.
        if _sharing.is_loaded(self, key, key in state, missing):
            return
        super()._load_from_state_dict(state, prefix, metadata, strict, missing, *others)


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
