"""The maps of tree.py in plain torch."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._cascade.reference.form import total
from ..._runtime.plans import Tensors
from .tree import ORIENTATIONS, Tree, bit_count, butterfly_sign, group_size, level_inputs, terms


def down(signal: Tensor, tree: Tree, tap_tensors: Tensors) -> list[Tensor]:
    taps, low, highs = _taps(tree, tap_tensors), signal, []
    for level, is_kept in enumerate(tree.kept):
        bands = [low]
        for axis in range(-tree.rank, 0):
            bands = [
                band
                for parent in bands
                for band in _split(parent, axis, tree, tree.is_first(level), taps, 1 + is_kept)
            ]
        low = bands[0]
        if is_kept:
            highs.append(_to_complex(bands[1:], tree.rank))
    return [band.contiguous() for band in (low, *highs[::-1])]


def up(bands: Tensors, sizes: Sequence[int], tree: Tree, tap_tensors: Tensors) -> Tensor:
    """``sizes`` are those of the signal's transformed axes."""
    taps, low, highs = _taps(tree, tap_tensors), bands[0], list(bands[1:])
    inputs = level_inputs(sizes, tree)
    for level in reversed(range(len(tree.kept))):
        count, is_first = 1 + tree.kept[level], tree.is_first(level)
        parts = [low, *_from_complex(highs.pop(0), tree.rank)] if tree.kept[level] else [low]
        for axis in reversed(range(-tree.rank, 0)):
            parts = [
                _merge(parts[i : i + count], axis, inputs[level][axis], tree, is_first, taps)
                for i in range(0, len(parts), count)
            ]
        (low,) = parts
    return low.contiguous()


def _taps(tree: Tree, tap_tensors: Tensors) -> Sequence[Any]:
    """Each tap as a number, or as a tensor that broadcasts against the data."""
    if not tap_tensors:
        return tree.taps
    (tensor,) = tap_tensors
    return tensor.reshape(*tensor.shape[:-1], *[1] * tree.rank, tree.tap_count()).unbind(-1)


def _split(
    signal: Tensor, axis: int, tree: Tree, is_first: bool, taps: Sequence[Any], count: int
) -> list[Tensor]:
    """The first ``count`` bands of one level along ``axis``."""
    group, length = group_size(is_first), signal.shape[axis]
    groups, halo = (length + group - 1) // group, _halo(tree, is_first)
    phases = []
    for positions in _positions(groups, group, halo, signal.device):
        samples = positions - (groups * group - length) // 2
        clamped = samples.clamp(0, length - 1)
        phase = signal.index_select(axis, clamped)
        phases.append(phase if tree.repeats else _only(samples == clamped, phase, axis))

    def half_of(band: int, half: int) -> Tensor:
        return total(
            phases[offset % group].narrow(axis, halo + offset // group, groups) * taps[tap]
            for offset, tap in terms(tree.lengths, is_first, band, half)
        )

    return [_interleaved([half_of(band, 0), half_of(band, 1)], axis) for band in range(count)]


def _merge(
    bands: Tensors, axis: int, length: int, tree: Tree, is_first: bool, taps: Sequence[Any]
) -> Tensor:
    group, groups, halo = group_size(is_first), bands[0].shape[axis] // 2, _halo(tree, is_first)
    products: list[list[Tensor]] = [[] for _ in range(group)]
    for half, positions in enumerate(_positions(groups, 2, halo, bands[0].device)):
        for number, band in enumerate(bands):
            values = band.index_select(axis, positions)
            for offset, tap in terms(tree.lengths, is_first, number, half):
                window = values.narrow(axis, halo - offset // group, groups)
                products[offset % group].append(window * taps[tap])
    padded = _interleaved([total(each) for each in products], axis)

    # Sizes may be symbolic, so tensors decide which ends were padded.
    samples = torch.arange(length, device=padded.device)
    positions = samples + (groups * group - length) // 2
    signal = padded.index_select(axis, positions)
    if not tree.repeats:
        return signal
    front = _only((samples == 0) & (positions == 1), padded.narrow(axis, 0, 1), axis)
    has_back = (samples == length - 1) & (positions == groups * group - 2)
    return signal + front + _only(has_back, padded.narrow(axis, groups * group - 1, 1), axis)


def _halo(tree: Tree, is_first: bool) -> int:
    """How many groups a level reads to either side of its own."""
    return (max(tree.lengths[0], tree.lengths[1]) + 1) // 4 if is_first else tree.lengths[2] // 4


def _positions(groups: int, group: int, halo: int, device: torch.device) -> list[Tensor]:
    """For each place in a group, its position on the padded axis in each extended group."""
    period = 2 * groups * group
    # Whole periods keep the dividend positive, on which all compilers and exporters agree.
    starts = (torch.arange(groups + 2 * halo, device=device) - halo) * group + halo * period
    wrapped = [(starts + place) % period for place in range(group)]
    return [torch.minimum(each, period - 1 - each) for each in wrapped]


def _only(is_chosen: Tensor, values: Tensor, axis: int) -> Tensor:
    return torch.where(is_chosen.view(-1, *[1] * (-1 - axis)), values, 0.0)


def _interleaved(phases: list[Tensor], axis: int) -> Tensor:
    return torch.stack(phases, axis).flatten(axis - 1, axis)


def _to_complex(bands: Tensors, rank: int) -> Tensor:
    oriented = {}
    for number, band in enumerate(bands):
        corners = [band]
        for axis in range(-rank, 0):
            pairs = [each.unflatten(axis, (each.shape[axis] // 2, 2)) for each in corners]
            corners = [half for each in pairs for half in each.unbind(axis)]
        for turn, orientation in enumerate(ORIENTATIONS[rank][number]):
            signed = [butterfly_sign(turn, i) * corner for i, corner in enumerate(corners)]
            parts = [
                total(each for i, each in enumerate(signed) if bit_count(i) % 2 == part)
                for part in (0, 1)
            ]
            oriented[orientation] = torch.stack(parts, -1)
    if rank == 1:
        return oriented[0]
    stacked = torch.stack([oriented[i] for i in range(len(oriented))], -rank - 2)
    return stacked * _butterfly_gain(rank)


def _from_complex(high: Tensor, rank: int) -> list[Tensor]:
    oriented = (high * _butterfly_gain(rank)).unbind(-rank - 2) if rank > 1 else (high,)
    bands = []
    for orientations in ORIENTATIONS[rank]:
        corners = [
            total(
                butterfly_sign(turn, corner) * oriented[orientation][..., bit_count(corner) % 2]
                for turn, orientation in enumerate(orientations)
            )
            for corner in range(2**rank)
        ]
        for axis in reversed(range(-rank, 0)):
            corners = [_interleaved(corners[i : i + 2], axis) for i in range(0, len(corners), 2)]
        bands.append(corners[0])
    return bands


def _butterfly_gain(rank: int) -> float:
    return float(0.5 ** ((rank - 1) / 2))
