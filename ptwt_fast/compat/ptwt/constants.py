"""The types of ptwt's arguments and results."""

from collections.abc import Sequence
from typing import Final, Literal, NamedTuple, Protocol, TypeAlias

import torch
from torch import Tensor

from ..._runtime.dtypes import DTYPES

SUPPORTED_DTYPES: Final = set(DTYPES)

BoundaryMode: TypeAlias = Literal["constant", "zero", "reflect", "periodic", "symmetric"]
ExtendedBoundaryMode: TypeAlias = Literal["boundary"] | BoundaryMode
PaddingMode: TypeAlias = Literal["full", "valid", "same", "sameshift"]
OrthogonalizeMethod: TypeAlias = Literal["qr", "gramschmidt"]
PacketNodeOrder: TypeAlias = Literal["freq", "natural"]


class Wavelet(Protocol):
    """Anything like ``pywt.Wavelet``. The transforms read only ``filter_bank``."""

    name: str
    dec_lo: Sequence[float]
    dec_hi: Sequence[float]
    rec_lo: Sequence[float]
    rec_hi: Sequence[float]
    dec_len: int
    rec_len: int
    filter_bank: tuple[Sequence[float], Sequence[float], Sequence[float], Sequence[float]]

    def __len__(self) -> int:
        return len(self.dec_lo)


class WaveletTensorTuple(NamedTuple):
    """A wavelet as four tensors of taps, which may require gradients."""

    dec_lo: Tensor
    dec_hi: Tensor
    rec_lo: Tensor
    rec_hi: Tensor

    @property
    def dec_len(self) -> int:
        return len(self.dec_lo)

    @property
    def rec_len(self) -> int:
        return len(self.rec_lo)

    @property
    def filter_bank(self) -> "WaveletTensorTuple":
        return self

    @classmethod
    def from_wavelet(cls, wavelet: Wavelet, dtype: torch.dtype) -> "WaveletTensorTuple":
        return cls(*[torch.tensor(taps, dtype=dtype) for taps in wavelet.filter_bank])


class WaveletDetailTuple2d(NamedTuple):
    """PyWavelets' (cH, cV, cD): high-pass along the first axis, along the second, along both.

    A separable ``MatrixWavedec2`` exchanges the first two.
    """

    horizontal: Tensor
    vertical: Tensor
    diagonal: Tensor


torch.serialization.add_safe_globals([WaveletTensorTuple, WaveletDetailTuple2d])

WaveletDetailDict: TypeAlias = dict[str, Tensor]

# The approximation, then each level's details, coarsest first.
WaveletCoeff1d: TypeAlias = Sequence[Tensor]
WaveletCoeff2d: TypeAlias = tuple[Tensor, *tuple[WaveletDetailTuple2d, ...]]
WaveletCoeffNd: TypeAlias = tuple[Tensor, *tuple[WaveletDetailDict, ...]]
WaveletCoeff2dSeparable: TypeAlias = WaveletCoeffNd
