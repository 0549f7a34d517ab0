"""Filter banks as parameters, with penalties that are zero for a wavelet.

The conditions are those of Strang and Nguyen, "Wavelets and Filter Banks", chapter 4, with H for
the analysis filters and F for the synthesis filters. Each penalty is a sum of squared errors.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

__all__ = ["ProductFilter", "SoftOrthogonalWavelet", "WaveletFilter"]


class WaveletFilter(ABC):
    """A bank that the transforms take as their ``wavelet``."""

    @property
    @abstractmethod
    def filter_bank(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """``(dec_lo, dec_hi, rec_lo, rec_hi)``."""

    @abstractmethod
    def wavelet_loss(self) -> Tensor:
        """The penalty to add to a training loss."""

    @abstractmethod
    def __len__(self) -> int:
        """The number of taps."""

    def pf_alias_cancellation_loss(self) -> tuple[Tensor, Tensor, Tensor]:
        """The penalty for F0(z) = H1(-z) and F1(z) = -H0(-z), and the errors of the two."""
        dec_lo, dec_hi, rec_lo, rec_hi = self.filter_bank
        low, high = rec_lo - _alternate(dec_hi), rec_hi + _alternate(dec_lo)
        return low.square().sum() + high.square().sum(), low, high

    def alias_cancellation_loss(self) -> tuple[Tensor, Tensor, Tensor]:
        """The penalty for F0(z) H0(-z) + F1(z) H1(-z) = 0, and that equation's two sides."""
        dec_lo, dec_hi, rec_lo, rec_hi = self.filter_bank
        alias = _convolve(_alternate(dec_lo), rec_lo) + _convolve(_alternate(dec_hi), rec_hi)
        return _penalty(alias, torch.zeros_like(alias))

    def perfect_reconstruction_loss(self) -> tuple[Tensor, Tensor, Tensor]:
        """The penalty for F0(z) H0(z) + F1(z) H1(z) = 2 z^-l, and that equation's two sides."""
        dec_lo, dec_hi, rec_lo, rec_hi = self.filter_bank
        response = _convolve(dec_lo, rec_lo) + _convolve(dec_hi, rec_hi)
        return _penalty(response, 2 * _impulse(response, len(response) // 2))


class ProductFilter(WaveletFilter, nn.Module):
    """Four free filters, which the penalty draws towards a biorthogonal bank."""

    def __init__(self, dec_lo: Tensor, dec_hi: Tensor, rec_lo: Tensor, rec_hi: Tensor) -> None:
        super().__init__()
        self.dec_lo = nn.Parameter(dec_lo)
        self.dec_hi = nn.Parameter(dec_hi)
        self.rec_lo = nn.Parameter(rec_lo)
        self.rec_hi = nn.Parameter(rec_hi)

    @property
    def filter_bank(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        return self.dec_lo, self.dec_hi, self.rec_lo, self.rec_hi

    def __len__(self) -> int:
        return self.dec_lo.shape[-1]

    def product_filter_loss(self) -> Tensor:
        """The penalties for perfect reconstruction and for alias cancellation, added."""
        return self.perfect_reconstruction_loss()[0] + self.alias_cancellation_loss()[0]

    def wavelet_loss(self) -> Tensor:
        return self.product_filter_loss()


class SoftOrthogonalWavelet(ProductFilter):
    """Four free filters, which the penalty draws towards an orthogonal bank."""

    def rec_lo_orthogonality_loss(self) -> Tensor:
        """The penalty for orthonormal even shifts of ``dec_lo``: ptwt's filter, not the name's."""
        even_lags = _convolve(self.dec_lo, self.dec_lo.flip(0))[len(self) - 1 :: 2]
        return _penalty(even_lags, _impulse(even_lags, 0))[0]

    def filt_bank_orthogonality_loss(self) -> Tensor:
        """The penalty for synthesis filters that are the analysis filters reversed."""
        low, high = self.dec_lo - self.rec_lo.flip(0), self.dec_hi - self.rec_hi.flip(0)
        return low.square().sum() + high.square().sum()

    def wavelet_loss(self) -> Tensor:
        return self.product_filter_loss() + self.filt_bank_orthogonality_loss()


def _alternate(taps: Tensor) -> Tensor:
    """Every second tap negated, but not the last."""
    distance_to_last = torch.arange(len(taps) - 1, -1, -1, device=taps.device)
    return torch.where(distance_to_last % 2 == 1, -taps, taps)


def _convolve(first: Tensor, second: Tensor) -> Tensor:
    # Not conv1d, whose TF32 or autocast would put a floor under the penalties. Read in rows that
    # are one shorter, row i of the padded products moves i places to the right.
    count = len(first)
    products = nn.functional.pad(first[:, None] * second, (0, count))
    return products.flatten()[:-count].reshape(count, -1).sum(0)


def _impulse(like: Tensor, position: int) -> Tensor:
    return (torch.arange(len(like), device=like.device) == position).to(like.dtype)


def _penalty(found: Tensor, wanted: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return (found - wanted).square().sum(), found[None, None], wanted[None, None]
