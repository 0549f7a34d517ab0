"""Multiresolution analysis: the signal as a sum of components, one for each band."""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.integers import (
    Axes,
    axes_tuple,
    checked_level,
    fixed_axes,
    integer,
    resolve_axes,
)
from ..._arguments.modes import PERIODIZATION, Mode, Modes, mode_code
from ..._arguments.per_axis import per_axis
from ..._arguments.wavelets import Wavelet, Wavelets
from ..._cascade import containers, decimated, stationary
from ..._cascade.containers import spell


def mra(
    data: Array,
    wavelet: Wavelet,
    level: int | None = None,
    axis: int = -1,
    transform: str = "swt",
    mode: Mode = "periodization",
) -> list[Array]:
    """Components that have the shape of ``data`` and add up to it: ``[A_n, D_n, ..., D_1]``.

    Each is the inverse transform of one band alone. ``transform`` is ``"swt"``, with ``norm`` and
    in periodization mode only, or ``"dwt"``. ``level`` defaults to the deepest of that transform.
    """
    axes = (integer("axis", axis),)
    return _components(data, wavelet, level, axes, _is_stationary(transform, ""), mode)[0]


def imra(mra_coeffs: Sequence[Array | None]) -> Array:
    """The inverse of ``mra``: the sum of the components. None stands for zeros."""
    return _total(containers.unstacked(mra_coeffs))


def mra2(
    data: Array,
    wavelet: Wavelets,
    level: int | None = None,
    axes: Sequence[int] = (-2, -1),
    transform: str = "swt2",
    mode: Modes = "periodization",
) -> list[Any]:
    """``mra`` along two axes, by ``"swt2"`` or ``"dwt2"``, in the container of ``wavedec2``."""
    is_stationary = _is_stationary(transform, "2")
    components, _ = _components(data, wavelet, level, fixed_axes(axes, 2), is_stationary, mode)
    return containers.to_triples(components)


def imra2(mra_coeffs: Sequence[Any]) -> Array:
    """The inverse of ``mra2``: the sum of the components. None stands for zeros."""
    containers.check_levels(mra_coeffs)
    triples = [containers.unstacked_details(each, mra_coeffs[0]) for each in mra_coeffs[1:]]
    return _total(
        [mra_coeffs[0], *[part for triple in triples for part in containers.from_triple(triple)]]
    )


def mran(
    data: Array,
    wavelet: Wavelets,
    level: int | None = None,
    axes: int | Sequence[int] | None = None,
    transform: str = "swtn",
    mode: Modes = "periodization",
) -> list[Any]:
    """``mra`` along ``axes``, by ``"swtn"`` or ``"dwtn"``, in the container of ``wavedecn``."""
    is_stationary = _is_stationary(transform, "n")
    return containers.to_dicts(
        *_components(data, wavelet, level, axes_tuple(axes), is_stationary, mode, any_axes=True)
    )


def imran(mra_coeffs: Sequence[Any]) -> Array:
    """The inverse of ``mran``: the sum of the components. None stands for zeros."""
    containers.check_levels(mra_coeffs)
    components = [mra_coeffs[0]]
    for details in mra_coeffs[1:]:
        if not isinstance(details, Mapping):
            raise ValueError(f"mra_coeffs must hold its details in dicts, got {spell(details)}")
        components += details.values()
    return _total(components)


def _is_stationary(transform: Any, suffix: str) -> bool:
    if transform not in ("swt" + suffix, "dwt" + suffix):
        raise ValueError(f"transform must be 'swt{suffix}' or 'dwt{suffix}', got {transform!r}")
    return bool(transform == "swt" + suffix)


def _components(
    data: Array,
    wavelet: Wavelets,
    level: int | None,
    axes: Axes | None,
    is_stationary: bool,
    mode: Modes,
    *,
    any_axes: bool = False,
) -> tuple[list[Array], int]:
    """One component for each entry of the flat list of bands, and the number of axes."""
    data = arrays.as_array("data", data)
    chosen, level = resolve_axes(axes, data.shape), checked_level(level)
    sizes = tuple([data.shape[axis] for axis in chosen])
    invert: Callable[[list[Any]], Array]
    if is_stationary:
        if any([mode_code(each) != PERIODIZATION for each in per_axis("mode", mode, len(chosen))]):
            raise ValueError(f"mode must be 'periodization' with the swt, got {mode!r}")
        level = _stationary_level(sizes, level)
        bands = stationary.decompose(data, wavelet, level, chosen, norm=True)
        stationary.warn_unless_orthogonal(wavelet, len(chosen), of_swtn=any_axes)
        invert = functools.partial(stationary.reconstruct, wavelet=wavelet, axes=chosen, norm=True)
    else:
        bands, _ = decimated.decompose(data, wavelet, mode, level, chosen)
        invert = functools.partial(
            decimated.reconstruct, wavelet=wavelet, mode=mode, axes=chosen, sizes=sizes
        )

    components, per_level = [], 2 ** len(chosen) - 1
    for index in range(len(bands)):
        # The levels that are coarser than this band's would only invert zeros.
        skipped = max(index - 1, 0) // per_level * per_level
        alone = [None] * (len(bands) - skipped)
        alone[index - skipped], bands[index] = bands[index], None
        components.append(invert(alone))
    return components, len(chosen)


def _stationary_level(sizes: Sequence[int], level: int | None) -> int:
    if level is None:
        level = max(stationary.factors_of_two(sizes), 1)
    if any([size % 2**level != 0 for size in sizes]):
        raise ValueError(
            f"with the swt, data must have a multiple of 2^level = {2**level} samples along each "
            f"transformed axis, got {tuple(sizes)}. The dwt takes any length."
        )
    return level


def _total(components: Sequence[Array | None]) -> Array:
    present = [component for component in components if component is not None]
    if not present:
        raise ValueError("mra_coeffs must hold at least one component that is not None")
    convert = arrays.to_tensors if isinstance(present[0], Tensor) else arrays.as_arrays
    first, *others = convert("mra_coeffs", present)
    for other in others:
        if other.shape != first.shape:
            raise ValueError(
                f"the components in mra_coeffs must have one shape, got {tuple(first.shape)} and "
                f"{tuple(other.shape)}"
            )
    if not others:
        return arrays.untransformed(first, first)
    if not isinstance(first, Tensor):
        return functools.reduce(operator.add, others, first)
    wide = first.to(torch.promote_types(first.dtype, torch.float32))
    return functools.reduce(operator.add, others, wide).to(first.dtype)
