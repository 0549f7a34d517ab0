"""Multiresolution analysis: the signal as a sum of components, one for each band."""

import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from ..._arguments import arrays
from ..._arguments.arrays import Array
from ..._arguments.choices import choice
from ..._arguments.default_axis import DEFAULT_AXIS, axis_for, check_default_axis
from ..._arguments.integers import (
    Axes,
    axes_tuple,
    checked_level,
    fixed_axes,
    integer,
    resolve_axes,
)
from ..._arguments.modes import PERIODIZATION, Mode, Modes
from ..._arguments.wavelets import Wavelet, Wavelets
from ..._cascade import containers, decimated, stationary
from ..._cascade.containers import spell
from ..._cascade.description import cascade_of, warn_if_too_deep
from .components import all_components, components_of_bank, first_component, inverted_one_by_one
from .extension import mode_codes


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
    in periodization mode only, ``"modwt"``, which is the same at any length and in any mode, or
    ``"dwt"``. ``level`` defaults to that of the transform.
    """
    axes = (integer("axis", axis),)
    return _components(data, wavelet, level, axes, _family(transform, ""), mode)[0]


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
    """``mra`` along two axes, in the container of ``wavedec2``.

    ``transform`` is ``"swt2"``, ``"modwt"`` or ``"dwt2"``.
    """
    family = _family(transform, "2")
    components, _ = _components(data, wavelet, level, fixed_axes(axes, 2), family, mode)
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
    """``mra`` along ``axes``, in the container of ``wavedecn``.

    ``transform`` is ``"swtn"``, ``"modwt"`` or ``"dwtn"``.
    """
    family = _family(transform, "n")
    return containers.to_dicts(
        *_components(data, wavelet, level, axes_tuple(axes), family, mode, any_axes=True)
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


def lowpass(
    data: Array,
    wavelet: Wavelets,
    level: int,
    axes: int | Sequence[int] | None = DEFAULT_AXIS,
    *,
    mode: Modes = "symmetric",
    transform: str = "modwt",
) -> Array:
    """The data without the details of ``level`` levels: the first component of ``mran``.

    No other component is made. ``transform`` is ``"modwt"``, ``"swt"`` or ``"dwt"``. With the first
    two and an orthogonal wavelet, this is a filter without delay, whose response is the square of
    the approximation's. ``axes`` defaults to the last axis, as in ``modwt``.
    """
    chosen, family = axis_for(data, axes, "axes"), _family(transform, "")
    data, level = arrays.as_array("data", data), integer("level", level)
    check_default_axis(axes, data.shape, chosen)
    (low,), _ = _components(data, wavelet, level, axes_tuple(chosen), family, mode, only_first=True)
    return low


def _family(transform: Any, suffix: str) -> str:
    accepted = ("swt" + suffix, "dwt" + suffix, "modwt")
    return choice("transform", transform, accepted).rstrip("2n")


def _components(
    data: Array,
    wavelet: Wavelets,
    level: int | None,
    axes: Axes | None,
    family: str,
    mode: Modes,
    *,
    any_axes: bool = False,
    only_first: bool = False,
) -> tuple[list[Array], int]:
    """One component for each entry of the flat list of bands, and the number of axes."""
    data = arrays.as_array("data", data)
    chosen, level = resolve_axes(axes, data.shape), checked_level(level)
    sizes, count = tuple([data.shape[axis] for axis in chosen]), len(chosen)
    if family == "dwt":
        bands, _ = decimated.decompose(data, wavelet, mode, level, chosen)
        invert = functools.partial(
            decimated.reconstruct, wavelet=wavelet, mode=mode, axes=chosen, sizes=sizes
        )
        return inverted_one_by_one(invert, bands, count, only_first), count

    codes = mode_codes(mode, count)
    if family == "swt":
        if any([code != PERIODIZATION for code in codes]):
            raise ValueError(
                f"mode must be 'periodization' with the swt, got {mode!r}. transform='modwt' takes "
                "any mode."
            )
        levels = _stationary_level(sizes, level)
    else:
        levels = cascade_of(wavelet, "zero", chosen, data.shape, level, spared=0).levels
    if levels == 0:
        return stationary.decompose(data, wavelet, 0, chosen), count
    plain = stationary.plain_cascade(wavelet, chosen, data.shape, levels)
    if not all(plain.taps):
        components = components_of_bank(data, wavelet, codes, plain, only_first)
    elif only_first:
        components = [first_component(data, wavelet, codes, plain)]
    else:
        components = all_components(data, wavelet, codes, plain, adds_up=family == "modwt")
    if family == "swt":
        stationary.warn_unless_orthogonal(wavelet, count, of_swtn=any_axes)
    else:
        warn_if_too_deep(plain, data.shape, level)
    return components, count


def _stationary_level(sizes: Sequence[int], level: int | None) -> int:
    if level is None:
        level = max(stationary.factors_of_two(sizes), 1)
    if any([size % 2**level != 0 for size in sizes]):
        raise ValueError(
            f"with the swt, data must have a multiple of 2^level = {2**level} samples along each "
            f"transformed axis, got {tuple(sizes)}. transform='modwt' takes any length."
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
