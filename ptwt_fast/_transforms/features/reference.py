"""The statistics of bands. docs/features.md defines them.

csrc/features/statistics.h has the same rules for units and for dead channels.
"""

from collections.abc import Sequence
from typing import Final

import torch
from torch import Tensor

from ..._runtime.dtypes import squared_magnitude
from .bands import Stack

# These statistics do not change if a band is multiplied by a number.
_SCALE_FREE: Final = ("skew", "kurtosis", "entropy", "zero_crossings")
# Squares need twice the range of the coefficients. So a band whose energy is below the first number
# or above the second is measured in another *unit*: 1 over the third number, or that number.
_RANGES: Final = {
    torch.float32: (2.0**-64, 2.0**96, 2.0**80),
    torch.float64: (2.0**-512, 2.0**768, 2.0**640),
}
# A statistic that ignores the scale has derivatives of about 1 / norm, which must not overflow. So
# it has none if the norm is within this factor of the least normal number.
_GRADIENT_HEADROOM: Final = 2.0**36


def table_of(stacks: Sequence[Stack], names: Sequence[str], rounding: float) -> Tensor:
    """Takes stacks of bands to the table ``(..., bands, names)``.

    The first band is the approximation. If the norm of every other is below ``rounding`` times its
    norm, the details are rounding errors. Scale-free statistics would describe those errors, and
    give a dead channel the highest entropy of all, so they are set to 0.

    A band of which no coefficient counts has NaN.
    """
    parts = [_statistics(*stack, names) for stack in stacks]
    found = {key: torch.cat([part[key] for part in parts], -1) for key in parts[0]}
    columns = _compared(found, names, rounding) if "unit" in found else [found[n] for n in names]
    table = torch.stack(columns, -1)
    return (
        table.masked_fill(found["count"][..., None] == 0, torch.nan) if "count" in found else table
    )


def _compared(found: dict[str, Tensor], names: Sequence[str], rounding: float) -> list[Tensor]:
    """The columns, in the data's own unit, and with what depends on all bands of a row."""
    units = found["unit"]
    norms = found["total"].detach().sqrt() * units
    limit = rounding * norms[..., :1]
    # An infinite approximation says nothing about the details.
    is_dead = (norms[..., 1:] < limit.nan_to_num(0, 0)).all(-1, keepdim=True)
    is_rounding = torch.nn.functional.pad(is_dead.expand_as(norms[..., 1:]), (1, 0))
    columns = []
    for name in names:
        if name == "relative_energy":
            factors = units / units.amax(-1, keepdim=True)
            energies = found["total"] * factors * factors
            column = _unless_faint(_shares(energies, energies.sum(-1)), norms.amax(-1, True))
        elif name in _SCALE_FREE:
            column = _unless_faint(found[name], norms).masked_fill(is_rounding, 0)
        else:
            column = found[name] * units if name in ("std", "rms") else found[name]
        columns.append(column)
    return columns


def _statistics(bands: Tensor, counted: Tensor | None, names: Sequence[str]) -> dict[str, Tensor]:
    """What each band tells by itself. ``std``, ``rms`` and the energy ``total`` are in its unit."""
    found: dict[str, Tensor] = {}

    def wants(*group: str) -> bool:
        return any(name in names for name in group)

    def kept(values: Tensor) -> Tensor:
        return values if counted is None else values.where(counted, 0)

    def mean(values: Tensor) -> Tensor:
        return values.mean(-1) if counted is None else values.sum(-1) / count

    count: Tensor | int = bands.shape[-1]
    if counted is not None:
        counted = counted.expand(bands.shape)
        found["count"] = counted.sum(-1)
        bands, count = kept(bands), found["count"].clamp(min=1)

    if wants("mean"):
        found["mean"] = mean(bands)
    if wants("mean_abs", "max_abs"):
        magnitudes = bands.abs()
        found["mean_abs"], found["max_abs"] = mean(magnitudes), magnitudes.amax(-1)
    needs_unit = wants("relative_energy", "std", "rms", *_SCALE_FREE)
    if needs_unit or wants("energy"):
        energy = found["energy"] = squared_magnitude(bands).sum(-1)
    if not needs_unit:
        return found

    if wants("zero_crossings"):
        crossings = _crossings(bands < 0, counted)
        found["zero_crossings"] = energy.where(energy.isnan(), crossings.to(energy.dtype))

    least, most, step = _RANGES[energy.dtype]
    unit = torch.ones_like(energy).masked_fill(energy < least, 1 / step)
    unit = found["unit"] = unit.masked_fill(energy > most, step)
    bands = bands * unit.reciprocal().unsqueeze(-1)
    squares = squared_magnitude(bands)
    total = found["total"] = squares.sum(-1)
    if wants("rms"):
        found["rms"] = _root(total / count)
    if wants("entropy"):
        shares = _shares(squares, total)
        logarithms = shares.clamp(min=torch.finfo(shares.dtype).tiny).log()
        found["entropy"] = 0 - (shares * logarithms).sum(-1)

    if wants("std", "skew", "kurtosis"):
        # The first subtraction takes off an offset without rounding, so a constant band becomes 0.
        first = (
            bands[..., :1] if counted is None else bands.gather(-1, counted.int().argmax(-1, True))
        )
        shifted = kept(bands - first.detach())
        centred = kept(shifted - mean(shifted).unsqueeze(-1))
        variance = mean(squared_magnitude(centred))
        found["std"] = _root(variance)
        if wants("skew", "kurtosis"):
            # The divisor counts as a constant. It keeps powers and their derivatives in range.
            scores = centred * _divisor(variance.detach()).rsqrt()
            squares = scores * scores
            second = mean(squares)
            is_flat = second == 0
            second = second.masked_fill(is_flat, 1)
            found["skew"] = mean(squares * scores) / second**1.5
            kurtosis = mean(squares * squares) / (second * second) - 3
            found["kurtosis"] = kurtosis.masked_fill(is_flat, 0)
    return found


def _crossings(is_negative: Tensor, counted: Tensor | None) -> Tensor:
    """How often the sign changes. The values on the two sides of a gap count as neighbours."""
    if counted is None:
        return (is_negative[..., 1:] ^ is_negative[..., :-1]).sum(-1)
    # Codes rise with the position, so their running maximum carries a sign across a gap.
    positions = torch.arange(counted.shape[-1], device=counted.device)
    codes = torch.where(counted, 2 * positions + is_negative, -1).cummax(-1).values
    return ((codes[..., :-1] >= 0) & (codes.diff() % 2 == 1)).sum(-1)


def _unless_faint(values: Tensor, norms: Tensor) -> Tensor:
    """The values, without derivatives where those would overflow."""
    if not values.requires_grad:
        return values
    least = torch.finfo(norms.dtype).tiny * _GRADIENT_HEADROOM
    return torch.where(norms < least, values.detach(), values)


def _shares(parts: Tensor, total: Tensor) -> Tensor:
    return parts / _divisor(total)


def _divisor(squares: Tensor) -> Tensor:
    """Makes ``squares`` a divisor of a last axis, whose quotient is 0 where they are."""
    return squares.masked_fill(squares < torch.finfo(squares.dtype).tiny, torch.inf).unsqueeze(-1)


def _root(values: Tensor) -> Tensor:
    """The square root, with derivatives of 0 at 0."""
    is_zero = values == 0
    return values.masked_fill(is_zero, 1).sqrt().masked_fill(is_zero, 0)
