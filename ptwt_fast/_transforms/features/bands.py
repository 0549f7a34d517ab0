"""The bands of the three transforms, composed of maps. They define what the kernels measure."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..._arguments.modes import PERIODIC, PERIODIZATION, ZERO, is_periodized
from ..._cascade import boundary
from ..._cascade.cascade import band_length
from ..._cascade.maps import DwtDown
from ..._cascade.stationary_maps import SwtDown
from ..._ops.dispatch import run
from ..._ops.sharding import stacked
from ..._runtime.plans import Tensors
from ..decimated.padding import pad
from ..packets.maps import PacketsDown
from ..packets.reference import Packets
from .recipe import Recipe


class Stack(NamedTuple):
    """Bands of one length, as ``(..., count, length)``."""

    bands: Tensor
    counted: Tensor | None = None  # the coefficients that the statistics take, unless they take all


def stacks_of(
    rows: Tensor, lengths: Tensor | None, taps: Tensors, recipe: Recipe, choice: str
) -> list[Stack]:
    """The bands in the order of the table. ``lengths`` must be those that rows may have."""

    def transformed(rows: Tensor, taps: Tensors) -> list[Stack]:
        if lengths is None:
            return [Stack(bands) for bands in _of_whole_rows(rows, taps, recipe, choice)]
        own_taps = [each.unsqueeze(-3) for each in taps]
        return _of_cut_rows(rows.unsqueeze(-2), lengths[..., None, None], own_taps, recipe, choice)

    if not recipe.omits:
        return transformed(rows, taps)
    stacks = transformed(rows.detach(), [each.detach() for each in taps]) if taps else []
    # The gradient of the taps reads every sample, so it has to see zeros in place of the gaps.
    values = transformed(rows.where(rows.isfinite(), 0) if taps else rows, taps)
    return [
        Stack(own.bands, bands.isfinite() if counted is None else bands.isfinite() & counted)
        for own, (bands, counted) in zip(values, stacks or values, strict=True)
    ]


def _of_whole_rows(rows: Tensor, taps: Tensors, recipe: Recipe, choice: str) -> list[Tensor]:
    axis, length = rows.ndim - 1, rows.shape[-1]
    if recipe.levels == 0:
        bands = [rows]
    elif recipe.transform == "packet":
        packets = Packets(recipe.cascade(axis), axis, recipe.order)
        return run(PacketsDown(packets, rows.shape, choice), [rows], taps)
    elif recipe.transform == "dwt":
        bands = run(DwtDown(recipe.cascade(axis), rows.shape, choice), [rows], taps)
    else:
        before, after = recipe.margins(length)
        if recipe.mode not in (PERIODIC, PERIODIZATION):
            rows = pad(rows, [*[(0, 0)] * axis, (before, after)], recipe.mode)
        bands = _stationary(rows, before, length, taps, recipe, choice)
    return [band.unsqueeze(-2) for band in bands]


def _stationary(
    extended: Tensor, before: int, length: int, taps: Tensors, recipe: Recipe, choice: str
) -> list[Tensor]:
    """The MODWT of extended rows, cut to the rows themselves."""
    cascade = recipe.cascade(extended.ndim - 1)._replace(modes=(PERIODIZATION,), start_level=0)
    bands = run(SwtDown(cascade, extended.shape, choice), [extended], taps)
    return [band.narrow(-1, before, length) for band in bands]


def _of_cut_rows(
    rows: Tensor, lengths: Tensor, taps: Tensors, recipe: Recipe, choice: str
) -> list[Stack]:
    """Each row is extended at its own end. The rows come as stacks of one band."""

    def stack(bands: Tensor, lengths: Tensor) -> Stack:
        return Stack(bands, torch.arange(bands.shape[-1], device=bands.device) < lengths)

    if recipe.transform == "modwt" and recipe.levels > 0:
        before, after = recipe.margins(rows.shape[-1])
        mode = PERIODIC if recipe.mode == PERIODIZATION else recipe.mode
        extended = _extended(rows, lengths, before, after, mode)
        bands = _stationary(extended, before, rows.shape[-1], taps, recipe, choice)
        return [stack(band, lengths) for band in bands]

    details: list[Stack] = []
    for _ in range(recipe.levels):
        low, high = _split(rows, lengths, taps, recipe, choice)
        lengths = band_length(lengths, recipe.filter_length, recipe.mode)  # type: ignore[arg-type, assignment]
        if recipe.transform == "packet":
            rows = stacked([low, high], -2).flatten(-3, -2)
        else:
            rows, details = low, [stack(high, lengths), *details]
    if recipe.transform == "packet" and recipe.order == "freq":
        places = torch.arange(recipe.band_count(), device=rows.device)
        rows = rows.index_select(-2, places ^ (places // 2))
    return [stack(rows, lengths), *details]


def _split(
    rows: Tensor, lengths: Tensor, taps: Tensors, recipe: Recipe, choice: str
) -> list[Tensor]:
    """One decimated level: the coefficients whose filters lie wholly within the extended rows."""
    history = recipe.filter_length // 2 - 1
    before = history if is_periodized(recipe.mode) else 2 * history
    extended = _extended(rows, lengths, before, recipe.filter_length - 1, recipe.mode)
    level = recipe.cascade(rows.ndim - 1)._replace(modes=(ZERO,), levels=1)
    bands = run(DwtDown(level, extended.shape, choice), [extended], taps)
    count = band_length(rows.shape[-1], recipe.filter_length, recipe.mode)
    return [band.narrow(-1, history, count) for band in bands]


def _extended(rows: Tensor, lengths: Tensor, before: int, after: int, mode: int) -> Tensor:
    """The left margin, a row's own samples, its right margin, and zeros."""
    positions = torch.arange(rows.shape[-1] + after, device=rows.device)
    left, right = boundary.margins_of_rows(rows, lengths, before, after, mode).split_with_sizes(
        [before, after], -1
    )
    body = torch.nn.functional.pad(rows, (0, after)).where(positions < lengths, 0)
    body = body.scatter(-1, (lengths + positions[:after]).expand(right.shape), right)
    return torch.cat([left, body], -1)
