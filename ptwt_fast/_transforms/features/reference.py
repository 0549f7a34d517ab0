"""The statistics of bands. docs/features.md defines them."""

from collections.abc import Sequence
from typing import Final

import torch
from torch import Tensor

from ..._runtime.dtypes import squared_magnitude

_GRADIENT_HEADROOM: Final = 2.0**18
# Rounding leaves at most this in a detail band of a constant, in epsilons of the approximation.
_ROUNDING: Final = 2
# A filter that leaks more than this does so by design, and its details are no rounding errors.
_MAX_LEAK: Final = 1e-10


def statistics(bands: Tensor, names: Sequence[str]) -> Tensor:
    """Replaces the last axis by its statistics. ``relative_energy`` is still the energy."""
    found: dict[str, Tensor] = {}

    def wants(*group: str) -> bool:
        return any(name in names for name in group)

    if wants("energy", "relative_energy", "rms", "entropy", "zero_crossings"):
        energy = found["energy"] = found["relative_energy"] = squared_magnitude(bands).sum(-1)
        if wants("rms"):
            found["rms"] = _root(energy / bands.shape[-1])
        if wants("entropy"):
            scaled = squared_magnitude(_standardised(bands, energy))
            shares = _shares(scaled, scaled.sum(-1))
            logarithms = shares.clamp(min=torch.finfo(shares.dtype).tiny).log()
            found["entropy"] = 0 - (shares * logarithms).sum(-1)
        if wants("zero_crossings"):
            is_negative = bands < 0
            count = (is_negative[..., 1:] ^ is_negative[..., :-1]).sum(-1)
            found["zero_crossings"] = energy.where(energy.isnan(), count.to(energy.dtype))

    if wants("mean"):
        found["mean"] = bands.mean(-1)
    if wants("mean_abs", "max_abs"):
        magnitudes = bands.abs()
        found["mean_abs"], found["max_abs"] = magnitudes.mean(-1), magnitudes.amax(-1)

    if wants("std", "skew", "kurtosis"):
        # The first subtraction takes off an offset without rounding, so a constant band becomes 0.
        shifted = bands - bands[..., :1].detach()
        centred = shifted - shifted.mean(-1, keepdim=True)
        variance = squared_magnitude(centred).mean(-1)
        found["std"] = _root(variance)
        if wants("skew", "kurtosis"):
            scores = _standardised(centred, variance)
            squares = scores * scores
            second = squares.mean(-1)
            is_flat = second == 0
            second = second.masked_fill(is_flat, 1)
            found["skew"] = (squares * scores).mean(-1) / second**1.5
            kurtosis = (squares * squares).mean(-1) / (second * second) - 3
            found["kurtosis"] = kurtosis.masked_fill(is_flat, 0)
    return torch.stack([found[name] for name in names], -1)


def clear_rounding(table: Tensor, columns: Sequence[int], energies: Tensor, leak: float) -> None:
    """Sets ``columns`` to 0 in the detail bands of rows whose details are all rounding errors.

    Statistics that ignore the scale would describe those errors, and give a dead channel the
    highest entropy of all. ``leak`` is the share of a constant that the high-pass filter passes.
    """
    tolerance = _ROUNDING * (torch.finfo(table.dtype).eps + min(leak, _MAX_LEAK))
    energies = energies.detach()
    # An approximation whose energy has overflowed says nothing about the details.
    limit = energies[..., :1].nan_to_num(0, 0) * tolerance**2
    is_constant = energies[..., 1:].amax(-1, keepdim=True) < limit
    for column in columns:
        table[..., 1:, column].masked_fill_(is_constant, 0)


def with_relative_energy(table: Tensor, names: Sequence[str]) -> Tensor:
    """Completes the statistics of all bands, which lie along the last two axes of ``table``."""
    if "relative_energy" not in names:
        return table
    columns, index = list(table.unbind(-1)), names.index("relative_energy")
    energies = columns[index]
    if energies.requires_grad:
        # The derivative by an energy is about 1 / total, which must not overflow.
        least = torch.finfo(energies.dtype).tiny * _GRADIENT_HEADROOM
        energies = energies.where(energies.sum(-1, keepdim=True) >= least, energies.detach())
    columns[index] = _shares(energies, energies.sum(-1))
    return torch.stack(columns, -1)


def _standardised(values: Tensor, squares: Tensor) -> Tensor:
    """Divides by the root of ``squares``, for statistics that ignore the scale.

    The divisor counts as a constant.

    Powers of the result stay in range in any unit, and so do the derivatives by them.
    """
    return values * _divisor(squares.detach()).rsqrt()


def _shares(parts: Tensor, total: Tensor) -> Tensor:
    return parts / _divisor(total)


def _divisor(squares: Tensor) -> Tensor:
    """Makes ``squares`` a safe divisor of a last axis.

    The quotient is 0 where the squares have underflowed, and NaN where they have overflowed.
    """
    is_empty = squares < torch.finfo(squares.dtype).tiny
    loud = squares.masked_fill(squares == torch.inf, torch.nan)
    return loud.masked_fill(is_empty, torch.inf).unsqueeze(-1)


def _root(values: Tensor) -> Tensor:
    """The square root, with derivatives of 0 at 0."""
    is_zero = values == 0
    return values.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0)
